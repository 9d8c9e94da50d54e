// Streams, graphs and memory: the driver's objects, and what their files share.
#ifndef ZLI_DRIVER_H
#define ZLI_DRIVER_H

#include "driver/calls.h"
#include "driver/context.h"
#include "driver/failure.h"
#include "driver/library.h"
#include "driver/refusal.h"

#include <pthread.h>
#include <stdatomic.h>
#include <zl/zl.h>

enum { URGENT_PRIORITY = -1 };

// ---- stream.c, event.c

struct CUstream_st {
    object head;
    zl_stream *zl;
    unsigned flags;
    int priority;
    bool is_per_thread;
    pthread_t thread; // Whose default stream it is.
    // Of a capture that it began:
    CUgraph captured;
    bool owns_captured; // The capture made the graph.
    CUstreamCaptureMode capture_mode;
    pthread_t capture_thread;
    CUgraphEdgeData *edges; // What cuStreamGetCaptureInfo last lent.
};

/// Takes the null stream and the two special handles too, and checks that the stream's context is usable.
CUresult zli_stream(CUstream handle, CUstream *stream);
/// How many streams have a `captured`.
extern atomic_size_t zli_capture_count;
/// Forgets a capture that has ended. A graph that it made is freed unless it `is_handed_over`.
void zli_capture_detach(CUstream stream, bool is_handed_over);

struct CUevent_st {
    object head;
    zl_event *zl;
    unsigned flags;
};

/// Gives an event a handle in the current context, or frees it.
CUresult zli_event_adopt(zl_event *adopted, unsigned flags, CUevent *event);

// ---- memory.c, pool.c

/* zl's address table knows every allocation. Its `user` is the context that owns it, or NULL, and its
 * `user_flags` are these. */
enum {
    HOST_FLAGS_MASK = 0xf, // What the program passed for pinned or registered memory.
    SYNCS_MEMOPS = 0x10,
};

static inline bool zli_find_memory(CUdeviceptr address, zl_memory_info *info) {
    *info = (zl_memory_info){.size = sizeof *info};
    return zl_memory_find(as_pointer(address), info);
}
static inline CUmemAccess_flags zli_access_flags(zl_access access) {
    if (access == ZL_ACCESS_WRITE) return CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    return access == ZL_ACCESS_READ ? CU_MEM_ACCESS_FLAGS_PROT_READ : 0;
}
/// Frees the memory that a context owns.
void zli_free_owned_memory(CUcontext context);

struct CUmemPoolHandle_st {
    object head;
    gpu *gpu;
    zl_memory_pool *zl;
    zl_memory_pool_options options;
    int policies[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]; // Of reuse, by attribute.
    _Atomic(zl_peering *) users[MAX_GPUS];           // The other GPUs that have access.
};

#endif
