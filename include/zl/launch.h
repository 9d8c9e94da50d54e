/* Stage three: devices, their memory and streams, and launching code on them. It needs no LLVM and no parser.
 * See common.h for the rules. These hold here too:
 * Threads:  may share every handle in this file.
 * Waiting:  a call that says "waits" also hands the kernels' printf output on, and returns a kernel's
 *           failure (an assertion, a trap, a bad address). A stream or an event returns, once, one that its
 *           own work may have had, even if another wait saw it first. The device and its own stream also
 *           return any that no wait has. The device stays usable.
 * Callback: inside a stream's callback or a print function, a call that uses a device gives
 *           ZL_ERROR_ARGUMENT. The _free calls work: they take effect when the device is next waited for.
 * Fork:     waits up to two seconds for the cpu device's kernels and copies, and the child may go on using
 *           it. If they take longer it gives the child ZL_ERROR_NO_DEVICE, as does a GPU that the parent had
 *           opened. */
#ifndef ZL_LAUNCH_H
#define ZL_LAUNCH_H

#include "zl/code.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct zl_device zl_device;   ///< A GPU, or the CPU with all its cores.
typedef struct zl_stream zl_stream;   ///< A queue of work that runs in order.
typedef struct zl_event zl_event;     ///< A point in a stream, to wait for or to time.
typedef struct zl_program zl_program; ///< Code loaded on one device, with its own copy of the variables.
typedef struct zl_kernel zl_kernel;   ///< One entry point of a program.

// ---- Devices

/// The devices that can be opened, by index: "hip:0" and on, "cuda:0" and on, then "cpu". NULL past the end.
ZL_API const char *zl_device_enumerate(size_t index);

/// Opens "cpu", "hip", "hip:N", "cuda" or "cuda:N". NULL or "" takes ZL_DEVICE, and without that the first of
/// AMD, NVIDIA and the CPU; an AMD GPU that is there but unusable is then an error that gives the cause.
/// A device that is open already is shared, with its limits and its printf function. Free it once an open.
ZL_API zl_status zl_device_open(const char *name, zl_device **device, zl_error **error);
ZL_API void zl_device_free(zl_device *device);

typedef enum zl_device_kind ZL_OPEN_ENUM {
    ZL_DEVICE_CPU = 0,
    ZL_DEVICE_HIP = 1,
    ZL_DEVICE_CUDA = 2
} zl_device_kind;

/// PTX that runs on every device, but fast only on one that has hardware for it.
typedef enum zl_hardware ZL_OPEN_ENUM {
    ZL_HARDWARE_MATRIX_F16 = 0, ///< mma of f16, and of bf16 and bytes too.
    ZL_HARDWARE_MATRIX_TF32 = 1,
    ZL_HARDWARE_MATRIX_F64 = 2,
    ZL_HARDWARE_ASYNC_COPY = 3, ///< cp.async goes on while its thread does.
} zl_hardware;

typedef struct zl_device_info {
    size_t size;
    zl_device_kind kind;
    uint32_t index;         ///< Among the devices of its kind, as their runtime counts them.
    const char *name;       ///< As zl_device_open takes it: "hip:0".
    const char *product;    ///< "AMD Radeon RX 7900 XTX".
    const char *target;     ///< As zl_lower takes it: "gfx1100", "sm_90" or "cpu".
    const char *pci_bus_id; ///< "0000:03:00.0", or "".
    uint8_t uuid[16];       ///< A hash of its product and bus id, not the maker's UUID.
    uint64_t memory_bytes;
    uint32_t multiprocessors; ///< On the CPU, the cores in use.
    uint32_t clock_khz;       ///< The rate of %clock.
    uint32_t wave_size;       ///< The hardware's. A warp has 32 threads on every device.
    uint32_t max_threads;     ///< In a block.
    uint32_t max_block[3], max_grid[3];
    uint32_t max_shared_bytes; ///< On the chip, for a block, static and dynamic together.
    uint32_t max_threads_per_multiprocessor;
    uint32_t l2_cache_bytes;  ///< 0 if unknown.
    uint32_t runtime_version; ///< HIP's or the NVIDIA driver's own number. 0 on the CPU.
    bool integrated;          ///< Its memory is the host's memory.
    bool managed_memory;      ///< Managed memory moves on demand. Otherwise pinned memory stands in for it.
    bool cooperative_launch;
    // What it has of memory.h:
    uint64_t mapping_granularity; ///< 0 if it has no virtual memory.
    bool shares_memory;           ///< With other processes, and events too.
    bool stream_values;
    /// For a block. What passes max_shared_bytes lies in global memory, which is slower.
    uint64_t max_backed_shared_bytes;
    uint32_t max_cluster_blocks;
    uint64_t hardware; ///< Bit N is set if it has the zl_hardware N.
} zl_device_info;

ZL_API const zl_device_info *zl_device_describe(const zl_device *device);

/// Waits for all the work in all the device's streams.
ZL_API zl_status zl_device_wait(zl_device *device, zl_error **error);
/// Lets the queued work finish, and leaves its output and its failure for the next wait. For a host that is
/// about to free memory of its own. A callback cannot wait, so there it only logs an error.
ZL_API void zl_device_drain(zl_device *device);
/// The same, but it can be interrupted, and it says if the work may not have finished.
ZL_API zl_status zl_device_try_drain(zl_device *device, zl_error **error);

/// Asked on the thread that waits, after a millisecond and then every 20. True ends the wait. It may call zl.
typedef bool (*zl_interrupt_function)(void *user);
/// Lets the host end the calling thread's waits, as on Ctrl-C. NULL, the default, lets none end. The call
/// that waited gives ZL_ERROR_INTERRUPTED, and what it had queued goes on, but uses no host memory that zl
/// does not know. An interrupted zl_memory_free or zl_program_free succeeds, and takes effect when the work
/// is done.
ZL_API void zl_interrupt_set(zl_interrupt_function function, void *user);

/// Either output may be NULL.
ZL_API zl_status zl_device_memory(zl_device *device, uint64_t *free_bytes, uint64_t *total_bytes,
                                  zl_error **error);

/// The heap and the printf buffer are made when a kernel first needs them, and their sizes are then fixed.
typedef enum zl_limit ZL_OPEN_ENUM {
    ZL_LIMIT_STACK = 0,    ///< For a thread that recurses or uses alloca. Default: 8 KiB; on the CPU 256 KiB.
    ZL_LIMIT_HEAP = 1,     ///< For malloc in kernels. Default: 8 MiB.
    ZL_LIMIT_PRINTF = 2,   ///< For output between two waits. Default: 8 MiB. The log reports what is dropped.
    ZL_LIMIT_LAUNCHES = 3, ///< A count: the launches from kernels that may be pending. Default: 2,048.
} zl_limit;

/// In bytes, but for ZL_LIMIT_LAUNCHES. 0 for an unknown limit.
ZL_API size_t zl_device_limit(const zl_device *device, zl_limit limit);
/// Lets the queued work finish first.
ZL_API zl_status zl_device_set_limit(zl_device *device, zl_limit limit, size_t bytes, zl_error **error);

/// Gets the output of one printf, with a NUL after it, on the thread that waits. See Callback, above.
typedef void (*zl_print_function)(void *user, const char *text, size_t size);
/// NULL restores the default, which writes to stdout. Others may hold the device open, so restore it before
/// `function` or `user` goes away.
ZL_API void zl_device_set_print(zl_device *device, zl_print_function function, void *user);

// ---- Memory. An address is a plain pointer, and the host's own HIP or CUDA pointers serve as well.

typedef enum zl_memory_kind ZL_OPEN_ENUM {
    ZL_MEMORY_DEVICE = 0,     ///< For kernels and copies. The host may touch it only on the cpu device.
    ZL_MEMORY_PINNED = 1,     ///< Host memory that kernels can use too, and that is copied fastest.
    ZL_MEMORY_MANAGED = 2,    ///< For both the host and kernels.
    ZL_MEMORY_REGISTERED = 3, ///< The host's own, after zl_memory_register.
    ZL_MEMORY_VARIABLES = 4,  ///< A program's variables.
    ZL_MEMORY_MAPPED = 5,     ///< One mapping of zl_memory_map.
    ZL_MEMORY_OPENED = 6,     ///< Another process's, from zl_memory_open.
} zl_memory_kind;

/// Device, pinned or managed memory, aligned to 256 bytes and not cleared. 0 bytes give NULL.
ZL_API zl_status zl_memory_allocate(zl_device *device, zl_memory_kind kind, size_t bytes, void **memory,
                                    zl_error **error);
/// Lets the device's queued work finish first. Any other address than an allocation's start is an error.
ZL_API zl_status zl_memory_free(void *memory, zl_error **error);
/// Gives checked mode a name for the allocation that holds `address`. The first 47 bytes are kept.
ZL_API zl_status zl_memory_set_name(zl_device *device, const void *address, const char *name,
                                    zl_error **error);

/// Lets kernels use the host's own memory, at `*device_address`, which may differ from `host`. On the cpu
/// device they always can, and this only tells checked mode the bounds.
ZL_API zl_status zl_memory_register(zl_device *device, void *host, size_t bytes, void **device_address,
                                    zl_error **error);
/// Lets the device's queued work finish first.
ZL_API zl_status zl_memory_unregister(zl_device *device, void *host, zl_error **error);

typedef struct zl_memory_pool
    zl_memory_pool; ///< Memory that is reused in the order of a stream. See memory.h.

typedef struct zl_memory_info {
    size_t size;       ///< Set to sizeof(zl_memory_info).
    zl_device *device; ///< Borrowed for as long as the memory lives.
    zl_memory_kind kind;
    void *start;        ///< Of the whole allocation.
    void *device_start; ///< The same for kernels. It differs only for registered memory.
    size_t bytes;
    uint64_t id;          ///< No other allocation of this process ever has it.
    zl_memory_pool *pool; ///< That it came from, or NULL.
    void *user;           ///< These two are from zl_memory_set_user, or 0.
    uint64_t user_flags;
} zl_memory_info;

/// Whether the address lies anywhere in memory that zl allocated or registered. If so it fills `info`, which
/// may be NULL. An `info` whose size is not set gives false.
ZL_API bool zl_memory_find(const void *address, zl_memory_info *info);

/* Copies go between any two kinds of memory, the host's own included. One whose source and destination
 * overlap works as memmove does, through a buffer of its size, and waits for its stream. A fill repeats the
 * low 1, 2 or 4 bytes of `pattern`, at an address that is a multiple of that size. A range that starts in
 * memory that zl knows is refused if it runs past its end, or lies on another kind of GPU than `device`.
 * These four use the device's own stream, and wait. */
ZL_API zl_status zl_memory_copy(zl_device *device, void *to, const void *from, size_t bytes,
                                zl_error **error);
/// A pitch is the distance from one row to the next, in bytes.
ZL_API zl_status zl_memory_copy_2d(zl_device *device, void *to, size_t to_pitch, const void *from,
                                   size_t from_pitch, size_t row_bytes, size_t row_count, zl_error **error);
ZL_API zl_status zl_memory_fill(zl_device *device, void *to, uint32_t pattern, size_t pattern_bytes,
                                size_t bytes, zl_error **error);
ZL_API zl_status zl_memory_fill_2d(zl_device *device, void *to, size_t pitch, uint32_t pattern,
                                   size_t pattern_bytes, size_t row_bytes, size_t row_count,
                                   zl_error **error);

// ---- Streams and events

/// The device's own stream, borrowed for as long as the device lives. On a GPU it is the runtime's null
/// stream.
ZL_API zl_stream *zl_device_stream(zl_device *device);

typedef struct zl_stream_options {
    size_t size;      ///< Set to sizeof(zl_stream_options).
    int32_t priority; ///< Lower is more urgent, as in CUDA. It is a hint, and is clamped.
    /// By default its work and that of the device's own stream run in the order queued. This ends that.
    bool independent;
} zl_stream_options;

ZL_API zl_status zl_stream_create(zl_device *device, const zl_stream_options *options, zl_stream **stream,
                                  zl_error **error);
/// Uses the host's own hipStream_t or CUstream, which must outlive the result and is never destroyed by zl.
ZL_API zl_status zl_stream_wrap(zl_device *device, void *native, zl_stream **stream, zl_error **error);
/// The hipStream_t or CUstream. NULL for the device's own stream, and on the CPU.
ZL_API void *zl_stream_native(const zl_stream *stream);
/// Its queued work still runs.
ZL_API void zl_stream_free(zl_stream *stream);

/// Waits for the work in the stream. NULL names no device, so pass zl_device_stream for a device's own.
ZL_API zl_status zl_stream_wait(zl_stream *stream, zl_error **error);
/// Never blocks. When it gives true, it counts as a wait.
ZL_API zl_status zl_stream_is_done(zl_stream *stream, bool *done, zl_error **error);

/* As zl_memory_copy and its kin, but they only queue. As in CUDA, a copy from or to host memory that is not
 * pinned, managed or registered is finished with that memory when the call returns. */
ZL_API zl_status zl_stream_copy(zl_stream *stream, void *to, const void *from, size_t bytes,
                                zl_error **error);
ZL_API zl_status zl_stream_copy_2d(zl_stream *stream, void *to, size_t to_pitch, const void *from,
                                   size_t from_pitch, size_t row_bytes, size_t row_count, zl_error **error);
ZL_API zl_status zl_stream_fill(zl_stream *stream, void *to, uint32_t pattern, size_t pattern_bytes,
                                size_t bytes, zl_error **error);
ZL_API zl_status zl_stream_fill_2d(zl_stream *stream, void *to, size_t pitch, uint32_t pattern,
                                   size_t pattern_bytes, size_t row_bytes, size_t row_count,
                                   zl_error **error);

/// Runs on a thread of the device's, and holds up the stream until it returns. See Callback, above.
typedef void (*zl_host_function)(void *user);
ZL_API zl_status zl_stream_call(zl_stream *stream, zl_host_function function, void *user, zl_error **error);

/// Holds back the stream's later work until the point that `event` marks now has been reached.
ZL_API zl_status zl_stream_after(zl_stream *stream, zl_event *event, zl_error **error);

typedef struct zl_event_options {
    size_t size;  ///< Set to sizeof(zl_event_options).
    bool untimed; ///< Cheaper, and of no use to zl_event_elapsed.
} zl_event_options;

/// Until it is recorded, an event counts as reached.
ZL_API zl_status zl_event_create(zl_device *device, const zl_event_options *options, zl_event **event,
                                 zl_error **error);
/// Marks the present end of `stream`, or of the device's own stream if that is NULL.
ZL_API zl_status zl_event_record(zl_event *event, zl_stream *stream, zl_error **error);
/// Waits until the mark is reached.
ZL_API zl_status zl_event_wait(zl_event *event, zl_error **error);
/// Never blocks. When it gives true, it counts as a wait.
ZL_API zl_status zl_event_is_done(zl_event *event, bool *done, zl_error **error);
/// Waits for both. It is an error if either was never recorded.
ZL_API zl_status zl_event_elapsed(zl_event *start, zl_event *end, double *milliseconds, zl_error **error);
ZL_API void zl_event_free(zl_event *event);

// ---- Programs and kernels

/// Takes the objects in `code` that suit the device best. If none does, the PTX that it carries goes to
/// zl_jit, where that is linked. Otherwise ZL_ERROR_TARGET names the objects that it has.
ZL_API zl_status zl_program_load(zl_device *device, const zl_code *code, zl_program **program,
                                 zl_error **error);
/// Lets the device's queued work finish first.
ZL_API void zl_program_free(zl_program *program);

typedef struct zl_program_info {
    size_t size;
    zl_device *device;
    uint32_t ptx_version;      ///< 85 for `.version 8.5`.
    uint32_t ptx_architecture; ///< 80 for `.target sm_80`.
    uint32_t kernel_count, variable_count;
} zl_program_info;

ZL_API const zl_program_info *zl_program_describe(const zl_program *program);
/// NULL past the end.
ZL_API const char *zl_program_kernel_name(const zl_program *program, size_t index);
/// Of a .global or .const variable. NULL past the end.
ZL_API const char *zl_program_variable_name(const zl_program *program, size_t index);

/// Gives a variable's address in the device's memory, and its size. Either output may be NULL. The host may
/// touch a managed variable at that address. It takes names as zl_program_kernel does.
ZL_API zl_status zl_program_variable(zl_program *program, const char *name, void **address, size_t *bytes,
                                     zl_error **error);

/// Finds a kernel, borrowed for as long as `program` lives. `name` is its symbol, or as much of its C++ name
/// as tells it from the others: "space::sum", "space::sum<float>" or "space::sum<float>(float*, int)". On
/// ZL_ERROR_NOT_FOUND the hint gives the nearest names.
ZL_API zl_status zl_program_kernel(zl_program *program, const char *name, const zl_kernel **kernel,
                                   zl_error **error);

typedef struct zl_kernel_info {
    size_t size;
    const char *name; ///< Its symbol.
    zl_program *program;
    uint32_t parameter_count;
    uint32_t parameter_bytes;    ///< Of all the arguments, packed.
    uint32_t required_block[3];  ///< Its .reqntid, or zeros.
    uint32_t max_threads;        ///< In a block, on this device.
    const char *source_name;     ///< Its name in C++, such as "space::sum<float>", or else its symbol.
    uint32_t default_block[3];   ///< Zeros if any block serves. Else its .reqntid, or one that its code was
                                 ///< made for.
    size_t required_cluster[3];  ///< Its .reqnctapercluster, or zeros.
    uint32_t max_cluster_blocks; ///< In a cluster, on this device.
    bool needs_cluster;          ///< .explicitcluster: it or its launch must state a cluster.
    bool grid_counts_clusters;   ///< .blocksareclusters: a launch gives its grid in clusters.
} zl_kernel_info;

/// Later releases may add kinds.
typedef enum zl_element_kind ZL_OPEN_ENUM {
    ZL_ELEMENT_UNKNOWN = 0, ///< Also what a `void *` or a `char *` points to.
    ZL_ELEMENT_BOOL = 1,
    ZL_ELEMENT_SIGNED = 2,   ///< An integer. An enum counts as its underlying type.
    ZL_ELEMENT_UNSIGNED = 3, ///< Also the pointers that a pointer points to.
    ZL_ELEMENT_FLOAT = 4,    ///< IEEE 754 half, single or double.
    ZL_ELEMENT_BFLOAT = 5,   ///< bfloat16.
    ZL_ELEMENT_COMPLEX = 6,  ///< Two floats.
    ZL_ELEMENT_STRUCT = 7,
} zl_element_kind;

typedef struct zl_parameter_info {
    size_t size;
    const char *name;
    const char *type; ///< PTX's name for one element, such as "u64" or "f32". PTX has no pointer type.
    uint32_t offset;  ///< In the packed arguments.
    uint32_t bytes, alignment;
    bool is_array; ///< A struct is an array of "b8".
    /* The rest is what C++ has. It is known from a mangled symbol, and for PTX from zl_source_compile, and is
     * otherwise "" or 0. The element is what a pointer points to, or else the parameter itself. */
    const char *source_name; ///< "x"
    const char *source_type; ///< "float4 const*", with no typedefs.
    zl_element_kind element_kind;
    uint32_t scalar_bytes;  ///< Of one number in the element: 4 for a float4. For a struct, its alignment.
    uint32_t element_bytes; ///< 16 for a float4.
    bool is_pointer;
} zl_parameter_info;

ZL_API const zl_kernel_info *zl_kernel_describe(const zl_kernel *kernel);
/// NULL past the end.
ZL_API const zl_parameter_info *zl_kernel_parameter(const zl_kernel *kernel, size_t index);

/// Whether the kernel would read such elements as what they are, in an array for a pointer or as the bytes of
/// a value. It is true if either kind is unknown. Signs do not count, and floats serve for a float4. A record
/// whose fields have one type has that type's kind. A launch sees only bytes, so a caller that knows more
/// asks this.
ZL_API bool zl_parameter_takes(const zl_parameter_info *parameter, zl_element_kind kind,
                               uint32_t scalar_bytes, uint32_t element_bytes);

/// Describes a variable as a parameter that points to it. That is borrowed for as long as `program` lives.
ZL_API zl_status zl_program_variable_type(zl_program *program, const char *name,
                                          const zl_parameter_info **pointer, zl_error **error);

typedef struct zl_resources {
    size_t size;               ///< Set to sizeof(zl_resources).
    uint32_t shared_bytes;     ///< Static, for a block.
    uint32_t local_bytes;      ///< For a thread.
    uint32_t vector_registers; ///< For a thread. 0 on the CPU.
    uint32_t scalar_registers; ///< For a wave, on AMD.
    bool specialized;          ///< This variant serves only the block that was asked for.
    const char *slow_path;     ///< Why a scheduler runs its threads, or "". Borrowed while the program lives.
    /// On AMD: how many registers' worth of values the kernel, with all that is inlined, had no room for.
    /// Vector ones go to local memory, and scalar ones to the lanes of vector registers.
    uint32_t vector_spills, scalar_spills;
    /// The waves that one SIMD keeps resident, with no dynamic shared memory, and the most that it can. It is
    /// for the block that was asked for, or else for 256 threads. On NVIDIA a SIMD is a quarter of a
    /// multiprocessor. 0 on the CPU.
    uint32_t occupancy, max_occupancy;
} zl_resources;

/// Does now the compiling and loading that the first launch with this block would do. NULL prepares the
/// variant that serves any block. `resources` may be NULL.
ZL_API zl_status zl_kernel_prepare(const zl_kernel *kernel, const uint32_t block[3], zl_resources *resources,
                                   zl_error **error);

/// What the variant for any block uses. A small kernel is compiled to find out. A large one is not: until it
/// has that variant, shared memory and registers are upper bounds, and local memory is what the PTX declares.
ZL_API zl_status zl_kernel_resources(const zl_kernel *kernel, zl_resources *resources, zl_error **error);

/// How many blocks of `threads` threads one multiprocessor runs at once, going by zl_kernel_resources: 0 if
/// such a block cannot be launched. A cooperative launch can have that many for each multiprocessor.
ZL_API zl_status zl_kernel_occupancy(const zl_kernel *kernel, uint32_t threads, size_t shared_bytes,
                                     uint32_t *blocks, zl_error **error);

/// How many clusters of `blocks` such blocks the whole device runs at once: 0 if it cannot launch one.
ZL_API zl_status zl_kernel_cluster_occupancy(const zl_kernel *kernel, uint32_t threads, size_t shared_bytes,
                                             uint32_t blocks, uint32_t *clusters, zl_error **error);

// ---- Launching

typedef struct zl_launch_options {
    size_t size;                ///< Set to sizeof(zl_launch_options), so that the struct can grow.
    uint32_t grid[3], block[3]; ///< x is required. A zero y or z means 1.
    size_t shared_bytes;        ///< Dynamic shared memory for each block. Default: none.
    zl_stream *stream;          ///< Default: the device's own stream.
    bool cooperative;           ///< All blocks run at once, so that the grid can synchronise.
    /// The blocks that run together and reach each other's shared memory. It divides the grid, and a zero y
    /// or z means 1. Default: the kernel's .reqnctapercluster, or one block.
    size_t cluster[3];
} zl_launch_options;

typedef enum zl_arg_kind ZL_OPEN_ENUM {
    ZL_ARG_VALUE = 0, ///< The bytes are the argument: a number, a struct or a device's address.
    ZL_ARG_IN = 1,    ///< A host array. The kernel gets the address of a copy.
    ZL_ARG_OUT = 2,   ///< The kernel gets zeroed memory, which is then copied to the host array.
    ZL_ARG_INOUT = 3, ///< Copied both ways.
} zl_arg_kind;

typedef struct zl_arg {
    const void *data;
    size_t bytes; ///< Of the data.
    zl_arg_kind kind;
} zl_arg;

// clang-format off
#ifdef __cplusplus
#define ZL_ARG(data, size, kind) (zl_arg{(data), static_cast<size_t>(size), (kind)})
#define ZL_WRITABLE(array) static_cast<void *>(array)
#else
#define ZL_ARG(data, size, kind) ((zl_arg){(data), (size), (kind)})
#define ZL_WRITABLE(array) ((void *){array})
#endif
// clang-format on
/// Takes a variable, which is read at the launch.
#define ZL_VALUE(variable) ZL_ARG(&(variable), sizeof(__typeof__(variable)), ZL_ARG_VALUE)
#define ZL_IN(array, bytes) ZL_ARG(array, bytes, ZL_ARG_IN)
#define ZL_OUT(array, bytes) ZL_ARG(ZL_WRITABLE(array), bytes, ZL_ARG_OUT)
#define ZL_INOUT(array, bytes) ZL_ARG(ZL_WRITABLE(array), bytes, ZL_ARG_INOUT)

/// Checks `args` against the kernel's parameters, launches and waits. Host arrays (ZL_IN, ZL_OUT, ZL_INOUT)
/// are copied to and from the device, each on its own, so two that are written must not overlap. A GPU's
/// runtime may wait for other streams too when the copies are freed. In a hot loop use zl_launch, which only
/// queues and copies no array.
ZL_API zl_status zl_run(const zl_kernel *kernel, const zl_launch_options *options, const zl_arg *args,
                        size_t arg_count, zl_error **error);

/// Checks the sizes of the launch and of `args`, which must all be values, and queues the kernel.
ZL_API zl_status zl_launch(const zl_kernel *kernel, const zl_launch_options *options, const zl_arg *args,
                           size_t arg_count, zl_error **error);
/// Takes the arguments at their parameters' offsets. `size` may include padding up to a multiple of 16.
ZL_API zl_status zl_launch_packed(const zl_kernel *kernel, const zl_launch_options *options, const void *args,
                                  size_t size, zl_error **error);
/// Takes a pointer to each argument, as cuLaunchKernel does, and so cannot check their count or sizes.
ZL_API zl_status zl_launch_pointers(const zl_kernel *kernel, const zl_launch_options *options,
                                    void *const *args, zl_error **error);

/// For zl's Python package, which calls it with the interpreter's lock held. `python_library` is the handle
/// of CPython's library. Gives a new Python function `launch(options: bytes, args: tuple) -> bool`, or NULL.
/// `plan` is the tuple (kernel's address, device, array type, float, attribute, convert, parameters). That
/// attribute of an array is (device, dtype, address). A parameter is (int, float or None; a set of arrays'
/// dtypes), and `convert(index, argument)` gives the bytes of any other argument. The tuples are trusted.
ZL_API void *zl_python_launcher(void *python_library, void *plan);

#ifdef __cplusplus
}
#endif
#endif
