/* The driver's objects, and what its files share. A row of api/driver.def, such as cuMemFree_v2, is written
 * as zli_cuMemFree_v2, and entry.c has checked the row's needs before that runs. */
#ifndef ZLI_DRIVER_H
#define ZLI_DRIVER_H

#include "api/driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <zl/zl.h>

#define CALL(name, suffix, since, ...) CUresult zli_##name##suffix(PARAMETERS(__VA_ARGS__));
#define PTSZ CALL
#define PTDS CALL
#define OLDER(...)
#include "api/driver.def"
#undef CALL
#undef PTSZ
#undef PTDS
#undef OLDER

enum {
    DEFAULT_SHARED_BYTES = 48 * 1024, // More than this for a block must be asked for.
    MOST_SHARED_BYTES = 227 * 1024,   // No GPU of NVIDIA's has more, and Triton aborts on one that does.
    URGENT_PRIORITY = -1,
    MAX_CONTEXT_DEPTH = 128,
    MAX_CAPTURE_STREAMS = 64,
};

// ---- entry.c, failure.c

typedef struct thread_state {
    const char *call; // For messages.
    bool per_thread_stream;
    bool in_host_function;
    CUstreamCaptureMode capture_mode;
    size_t depth;
    CUcontext contexts[MAX_CONTEXT_DEPTH];
} thread_state;
extern _Thread_local thread_state zli_thread;

/// Logs a message under the name of the call in progress.
__attribute__((format(printf, 2, 3))) void zli_report(zl_log_level level, const char *format, ...);
/// Logs the reason as an error, and is `result`.
#define REFUSE(result, ...) (zli_report(ZL_LOG_ERROR, __VA_ARGS__), (result))

/// Pass this for a zl call's `error`, and the call's status to zli_check.
extern _Thread_local zl_error *zli_error;
/// Logs and frees zli_error, and gives CUDA's code. A kernel's failure sticks to `context`, which may be
/// NULL.
CUresult zli_explain(CUcontext context, zl_status status);
static inline CUresult zli_check(CUcontext context, zl_status status) {
    return status ? zli_explain(context, status) : CUDA_SUCCESS;
}

// ---- refusal.c

/// Makes an error stick to the context, because work was left undone that NVIDIA would have done. Returns it.
CUresult zli_lose_work(CUcontext context, CUresult result);
/// Logs the reason, and is zli_lose_work.
#define LOSE(context, result, ...) zli_lose_work(context, REFUSE(result, __VA_ARGS__))
/// Keeps a call's result if it may mean that zl withheld a module or a graph that NVIDIA would have made.
void zli_note_result(CUresult result);
void zli_forget_refusals(void);
/// For a launch whose handle is no kernel or graph. After a refusal, that is taken for lost work.
void zli_launched_nothing(CUcontext context);

// ---- object.c

// A context that ends destroys its objects in this order.
typedef enum object_kind {
    KIND_DEAD,
    KIND_STREAM,
    KIND_EVENT,
    KIND_MODULE,
    KIND_FUNCTION,
    KIND_ALLOCATION,
    KIND_CONTEXT,
    KIND_LIBRARY,
    KIND_KERNEL,
    KIND_LINK,
    KIND_POOL,
    KIND_GRAPH,
    KIND_GRAPH_EXEC,
    KIND_USER_OBJECT,
    KIND_COUNT
} object_kind;

typedef struct object { // Every handle starts with this.
    object_kind kind;
    uint64_t id;
    CUcontext context; // That owns it, or NULL.
    struct object *previous, *next;
    void (*destroy)(void *self); // Frees what it holds. May be NULL.
} object;

/// Guards every list in the driver. It is recursive, and is not held while waiting for a device.
void zli_lock(void);
void zli_unlock(void);
/// Keeps the lists whole across a fork. Call it once a device is open, so that zl's locks are taken after
/// this one.
void zli_watch_fork(void);

/// Zeroed, but for its head. NULL when memory is out.
void *zli_object_new(object_kind kind, size_t size, CUcontext context, void (*destroy)(void *self));
/// Does nothing for NULL, or for an object that is dead already.
void zli_object_free(void *handle);
/// Frees all that the context owns.
void zli_object_free_owned(CUcontext context);
/// Starts the list of a kind's live objects. Hold the lock.
object *zli_objects(object_kind kind);
static inline bool is_a(const void *handle, object_kind kind) {
    return handle && ((const object *)handle)->kind == kind;
}
#define REQUIRE_A(handle, kind) TRY(is_a(handle, kind) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE)

// ---- device.c, context.c

typedef struct gpu {
    CUdevice ordinal;
    zl_device *zl;
    const zl_device_info *info;
    CUcontext primary;
    CUmemoryPool default_pool, pool;
} gpu;

extern atomic_bool zli_initialized;
CUresult zli_gpu(CUdevice ordinal, gpu **found);

struct CUctx_st {
    object head;
    gpu *gpu;
    unsigned flags, users;
    bool is_active;           // A primary context outlives its use.
    _Atomic CUresult failure; // A kernel's, or that of lost work. Every later call returns it.
    CUstream legacy_stream;
    CUfunc_cache cache_config;
    CUsharedconfig shared_config;
};

static inline CUcontext zli_current(void) {
    return zli_thread.depth ? zli_thread.contexts[zli_thread.depth - 1] : NULL;
}
/// cuCtxSynchronize for the driver's own needs, which disturbs no capture.
CUresult zli_context_wait(CUcontext context);
/// The current context if it is on that device, and otherwise the primary one.
CUresult zli_context_on(CUdevice device, CUcontext *context);
/// Why the context cannot take work, if it cannot.
static inline CUresult zli_usable(CUcontext context) {
    if (!context) return CUDA_ERROR_INVALID_CONTEXT;
    return is_a(context, KIND_CONTEXT) && context->is_active ? context->failure
                                                             : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

// ---- source.c, undefined.c, module.c, library.c

typedef struct jit_log { // Where the caller wants a compiler's messages. Any part may be NULL.
    char *errors, *notes;
    void **error_size, **note_size;
    size_t error_capacity;
} jit_log;

CUresult zli_jit_log_open(jit_log *log, unsigned count, const CUjit_option *options, void **values);
/// zli_check for the status of a step of loading, which also writes the error to the log.
CUresult zli_jit_check(const jit_log *log, zl_status status);
/// Reads PTX or a binary. A `size` of 0 means that the data itself tells where it ends.
CUresult zli_source_read(const void *data, size_t size, const char *name, const jit_log *log,
                         zl_module **module);
CUresult zli_source_read_file(const char *path, const jit_log *log, zl_module **module);

/// Gives a name that a kernel can reach and that nothing defines, or NULL.
CUresult zli_find_undefined(const zl_module *module, const char **name);

struct CUmod_st {
    object head;
    zl_program *program;
    zl_module *parsed; // Borrowed from the library, if there is one.
    CUlibrary library; // That it was loaded for, or NULL.
    void *functions;   // A tsearch tree, by name.
    size_t constant_bytes;
};

/// Unless `library` is given, a module that loads takes over `from`.
CUresult zli_module_load(CUcontext context, zl_module *from, CUlibrary library, const jit_log *log,
                         CUmodule *module);
CUresult zli_parameter_count(const zl_module *parsed, uint32_t function, size_t *count);
CUresult zli_parameter_place(const zl_module *parsed, uint32_t function, size_t index, size_t *offset,
                             size_t *bytes);

struct CUfunc_st {
    object head;
    const char *name;
    CUmodule module;
    const zl_kernel *kernel; // NULL if zl refuses it. Queries still succeed, and a launch gives the reason.
    uint32_t index;          // Among the module's functions.
    uint32_t max_threads;
    bool fails_to_compile;  // For any block, so queries do not try again.
    bool has_occupancy;     // The program has asked for it.
    int asked_shared_bytes; // The last limit on dynamic shared memory that was asked for, granted or not.
    uint64_t kernel_id;     // Of the CUkernel that stands for it, or 0.
    int max_dynamic_shared_bytes; // -1 until it is set.
    int carveout;
    // What the calls from before cuLaunchKernel have set.
    uint32_t block[3], shared_bytes, argument_bytes;
    char *arguments;
};

/// Takes a CUfunction, or a CUkernel, which stands for its function in `context`.
CUresult zli_function(CUfunction handle, CUcontext context, CUfunction *function);

// ---- stream.c, event.c, work.c, capture.c, graph.c, user_object.c

typedef struct capture_point { // How much of each stream's captured work lies behind a stream or an event.
    CUgraph graph;             // NULL outside a capture.
    uint64_t graph_id;
    uint32_t seen[MAX_CAPTURE_STREAMS];
} capture_point;

struct CUstream_st {
    object head;
    zl_stream *zl;
    unsigned flags;
    int priority;
    bool is_per_thread;
    pthread_t thread; // Whose default stream it is.
    capture_point capture;
    size_t capture_index;
};

/// Takes the null stream and the two special handles too, and checks that the stream's context is usable.
CUresult zli_stream(CUstream handle, CUstream *stream);

struct CUevent_st {
    object head;
    zl_event *zl;
    unsigned flags;
    bool is_recorded;
    capture_point *capture; // Where it was last recorded, if that was in a capture.
};

typedef struct rows { // `count` rows of `bytes` each.
    size_t bytes, count;
} rows;

typedef struct CUgraphNode_st { // One piece of a stream's work. In a graph, it is a node.
    CUgraphNodeType type;
    uint64_t handle_id;      // Of its function or its event, which a graph may outlive.
    uint32_t ancestor_count; // In a graph: the nodes that it depends on, directly or not.
    union {
        struct {
            CUfunction function;
            zl_launch_options options;
            void **pointers; // To each argument. Without them, the arguments are packed.
            void *packed;
            size_t packed_bytes;
        } kernel;
        struct {
            void *to;
            const void *from;
            size_t to_pitch, from_pitch;
            rows rows;
        } copy;
        struct {
            void *to;
            size_t pitch, pattern_bytes;
            uint32_t pattern;
            rows rows;
        } fill;
        struct {
            CUhostFn function;
            void *user;
        } host;
        CUevent event;
    };
} work;

/// Queues the work, or adds it to the graph that the stream is capturing.
CUresult zli_submit(CUstream stream, const work *item);

struct allocation;

typedef struct recording { // What was captured. It is then fixed, and graphs and their instances share it.
    atomic_size_t references;
    work **nodes; // In the order of capture, which keeps every dependency.
    size_t count, capacity;
    struct allocation *temporaries; // Allocated and freed in the capture.
    CUcontext last_context;         // That it ran in, or NULL.
    struct holding *holdings;       // Of the client's own objects.
} recording;

struct CUgraph_st {
    object head;
    recording *recording;
    // While it is being captured:
    CUstream streams[MAX_CAPTURE_STREAMS]; // The first began it.
    uint32_t added[MAX_CAPTURE_STREAMS];   // Nodes, by each.
    size_t stream_count;
    bool is_invalidated, is_relaxed;
    pthread_t thread;
};

/// Gives up a recording's references to the client's objects.
void zli_holdings_release(struct holding *holdings);

/// Starts a new recording if `shared` is NULL. NULL when memory is out.
CUgraph zli_graph_new(recording *shared);
/// Adds a copy of the work, with its arguments.
CUresult zli_graph_add(CUgraph graph, const work *item);

CUresult zli_capture_work(CUstream stream, const work *item);
CUresult zli_capture_record(CUstream stream, CUevent event);
CUresult zli_capture_wait(CUstream stream, CUevent event);
/// For a call that cannot be captured. If the stream is capturing, or is the legacy stream and would have to
/// wait for one that is, this spoils the capture and gives the error.
CUresult zli_capture_forbid(CUstream stream);
/// The same for a call that waits for all of a context.
CUresult zli_capture_forbid_all(CUcontext context);
/// The same for a call that asks about an event which was recorded in a capture.
CUresult zli_capture_forbid_event(CUevent event);
/// For a stream that is being destroyed.
void zli_capture_leave(CUstream stream);

// ---- memory.c, pool.c

typedef struct allocation {
    object head;
    void *start;
    size_t bytes;
    zl_memory_kind kind;
    unsigned flags;
    gpu *gpu;
    bool sync_memops;
    CUmemoryPool pool; // Or NULL.
    // Once cuMemFreeAsync has taken it:
    struct allocation *next_spare;
    bool is_spare;
    uint64_t last_stream_id;
    zl_event *last_use;
} allocation;

/// `owner` may be NULL, for memory that outlives every context.
CUresult zli_allocate(gpu *on, CUcontext owner, zl_memory_kind kind, size_t bytes, allocation **made);
/// The allocation that starts at this address, or NULL.
allocation *zli_allocation(const void *start);
/// Takes an allocation that is being destroyed off its pool's books.
void zli_pool_forget(allocation *memory);
/// Frees what the device's pools hold above their thresholds. The device should be idle.
void zli_pools_trim(const gpu *on);

#endif
