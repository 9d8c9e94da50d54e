// What the hip and cuda devices share. HIP's module API follows NVIDIA's driver, so one backend drives both.
#ifndef ZLI_GPU_H
#define ZLI_GPU_H

#include "exec/device/device.h"

typedef struct zli_gpu_calls {
#define CALL(field, hip, cuda, parameters) int(*field) parameters; // NOLINT(bugprone-macro-parentheses)
#include "exec/backends/gpu_calls.def"
#undef CALL
} zli_gpu_calls;

enum { ZLI_GPU_NOT_READY = 600 }; // What both runtimes answer when asked about unfinished work.

typedef struct zli_import {
    const char *name; // With ? before it if it may be absent.
    void *slot;       // The address of a pointer to a function.
} zli_import;

typedef struct zli_attribute { // A uint32_t of zl_device_info, and the runtime's number for it.
    size_t offset;
    int which;
} zli_attribute;

typedef struct zli_vendor { // One for each runtime, which once loaded stays for the life of the process.
    const char *title;      // "HIP" or "CUDA".
    zli_gpu_calls calls;
    const char *path; // Set when it is loaded.
    int version, count, start_result;
    unsigned fork_depth;
    atomic_bool has_ended; // The process is exiting, and the runtime has destroyed its own state.

    const char *(*explain)(int result);
    /// Makes the device current on this thread, and gives 0 or an error's number. `previous` gets 0, or what
    /// `leave` needs to give the host its own device back.
    int (*enter)(const zl_device *device, intptr_t *previous);
    void (*leave)(intptr_t previous);
    /// Optional. Takes a result other than 0 out of the error that the runtime keeps for the host's thread.
    void (*forget)(int result);
    int (*copy)(const zli_rows *rows, void *stream);
    uintptr_t end_of_extra;
    bool imports_by_pointer; // It takes the address of a file descriptor.
} zli_vendor;

typedef struct zli_gpu { // A device's `native`.
    const zli_vendor *vendor;
    void *context;
    uint64_t largest_stack_bytes;
    bool has_fewer_registers; // An AMD chip that passes for one with a larger register file, or may.
} zli_gpu;

/// NULL, or the name of the first required import that the library lacks.
const char *zli_gpu_import(void *library, const zli_import *imports, size_t count);
/// Starts a runtime whose calls are imported, unless that is done, and counts its devices.
zl_status zli_gpu_count(zli_vendor *vendor, void *library, uint32_t *count, zl_error **error);
/// At exit: refuses further calls, and gives those that other threads have begun two seconds to return.
void zli_gpu_end(zli_vendor *vendor);
/// Gives the device its zli_gpu, or NULL if memory is out.
zli_gpu *zli_gpu_create(zl_device *device, const zli_vendor *vendor);
/// Reads the name, the memory and the listed attributes.
zl_status zli_gpu_describe(zl_device *device, const zli_attribute *attributes, size_t count,
                           zl_error **error);
/// 0 if the runtime does not know it.
int zli_gpu_attribute(const zl_device *device, int which);

/// Calls that concern a device stand between these. `result` is the runtime's, and `what` follows "cannot".
bool zli_gpu_enter(const zl_device *device, intptr_t *previous, int *result);
zl_status zli_gpu_leave(const zl_device *device, intptr_t previous, int result, const char *what,
                        zl_error **error);

/// Evaluates `call`, which gives the runtime's result, with the device current, and returns the status.
#define ZLI_GPU_RETURN(device, what, error, call)                                                            \
    do {                                                                                                     \
        intptr_t previous;                                                                                   \
        int result;                                                                                          \
        if (zli_gpu_enter(device, &previous, &result)) result = (call);                                      \
        return zli_gpu_leave(device, previous, result, what, error);                                         \
    } while (0)

/// Clears the runtime's last error, for a result that is not passed to zli_gpu_leave.
void zli_gpu_forget(const zl_device *device, int result);
/// Frees a handle. Callers ignore a failure, since the next wait reports a runtime that has failed.
zl_status zli_gpu_dispose(const zl_device *device, int (*call)(void *), void *handle);

zl_status zli_gpu_drain(zl_device *device, zl_error **error);
zl_status zli_gpu_memory(zl_device *device, uint64_t *free_bytes, uint64_t *total_bytes, zl_error **error);
zl_status zli_gpu_allocate(zl_device *device, zl_memory_kind kind, size_t bytes, void **memory,
                           zl_error **error);
zl_status zli_gpu_attach(zl_device *device, void *host, size_t bytes, void **address, zl_error **error);
void zli_gpu_release(zl_device *device, zl_memory_kind kind, void *memory);
zl_status zli_gpu_write(zl_stream *stream, const zli_rows *rows, zl_error **error);
zl_status zli_gpu_stream_create(zl_stream *stream, const zl_stream_options *options, zl_error **error);
void zli_gpu_stream_free(zl_stream *stream);
zl_status zli_gpu_stream_wait(zl_stream *stream, bool *done, zl_error **error);
zl_status zli_gpu_stream_call(zl_stream *stream, zl_host_function function, void *user, zl_error **error);
zl_status zli_gpu_stream_after(zl_stream *stream, zl_event *event, zl_error **error);
zl_status zli_gpu_event_create(zl_event *event, zl_error **error);
void zli_gpu_event_free(zl_event *event);
zl_status zli_gpu_event_record(zl_event *event, zl_stream *stream, zl_error **error);
zl_status zli_gpu_event_wait(zl_event *event, bool *done, zl_error **error);
zl_status zli_gpu_event_elapsed(zl_event *start, zl_event *end, double *milliseconds, zl_error **error);
void zli_gpu_unload(zl_device *device, void *module);
zl_status zli_gpu_find(zl_device *device, void *module, zli_variant *variant, zl_error **error);
zl_status zli_gpu_reserve(zl_device *device, uint64_t stack_bytes, uint64_t frame_bytes, zl_error **error);
zl_status zli_gpu_occupancy(zl_device *device, const zli_variant *variant, uint32_t threads,
                            size_t shared_bytes, uint32_t *blocks, zl_error **error);
zl_status zli_gpu_launch_batch(zl_stream *stream, const zli_launch *const *launches, size_t *count,
                               zl_error **error);
zl_status zli_gpu_launch(zl_stream *stream, const zli_launch *launch, zl_error **error);

static inline const zli_vendor *zli_gpu_vendor_of(const zl_device *device) {
    return ((const zli_gpu *)device->native)->vendor;
}
static inline const zli_gpu_calls *zli_gpu_calls_of(const zl_device *device) {
    return &zli_gpu_vendor_of(device)->calls;
}

// gpu_memory.c
/// Fills in what the device has of memory.h, from what its attributes claim and the calls that the runtime
/// has.
void zli_gpu_describe_memory(zl_device *device, bool maps, bool shares, bool has_values);

// gpu_virtual.c, gpu_sharing.c, gpu_peers.c, gpu_values.c
/// 0 if the runtime has no virtual memory.
size_t zli_gpu_granularity(const zl_device *device);
zl_status zli_gpu_stream_value(zl_stream *stream, const zl_value_step *value, zl_error **error);
/// zli_gpu_write for a runtime that takes each mapping for an allocation of its own.
zl_status zli_gpu_write_by_mapping(zl_stream *stream, const zli_rows *rows, zl_error **error);
extern const zli_mapping_backend zli_gpu_mapping;
extern const zli_sharing_backend zli_gpu_sharing;
extern const zli_peer_backend zli_gpu_peers;

/// The entries of a zli_backend that are the same for both.
#define ZLI_GPU_BACKEND                                                                                      \
    .drain = zli_gpu_drain, .memory = zli_gpu_memory, .allocate = zli_gpu_allocate,                          \
    .attach = zli_gpu_attach, .release = zli_gpu_release, .mapping = &zli_gpu_mapping,                       \
    .sharing = &zli_gpu_sharing, .peers = &zli_gpu_peers, .stream_value = zli_gpu_stream_value,              \
    .stream_create = zli_gpu_stream_create, .stream_free = zli_gpu_stream_free,                              \
    .stream_wait = zli_gpu_stream_wait, .stream_call = zli_gpu_stream_call,                                  \
    .stream_after = zli_gpu_stream_after, .event_create = zli_gpu_event_create,                              \
    .event_free = zli_gpu_event_free, .event_record = zli_gpu_event_record,                                  \
    .event_wait = zli_gpu_event_wait, .event_elapsed = zli_gpu_event_elapsed, .unload = zli_gpu_unload,      \
    .reserve = zli_gpu_reserve

/// For the diagnosis. Their `path` is NULL until the runtime is loaded.
const zli_vendor *zli_hip_vendor(void);
const zli_vendor *zli_cuda_vendor(void);

#endif
