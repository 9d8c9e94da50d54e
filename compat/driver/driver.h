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

enum {
    URGENT_PRIORITY = -1,
    MAX_CAPTURE_STREAMS = 64,
};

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

typedef struct temporary {
    struct temporary *next;
    void *memory;
} temporary;

typedef struct recording { // What was captured. It is then fixed, and graphs and their instances share it.
    atomic_size_t references;
    work **nodes; // In the order of capture, which keeps every dependency.
    size_t count, capacity;
    temporary *temporaries;   // Allocated and freed in the capture.
    CUcontext last_context;   // That it ran in, or NULL.
    struct holding *holdings; // Of the client's own objects.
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

/* zl's address table knows every allocation. Its `user` is the context that owns it, or NULL, and its
 * `user_flags` are these. */
enum {
    HOST_FLAGS_MASK = 0xf, // What the program passed for pinned or registered memory.
    SYNCS_MEMOPS = 0x10,
    FREED_IN_CAPTURE = 0x20,
};

static inline bool zli_find_memory(CUdeviceptr address, zl_memory_info *info) {
    *info = (zl_memory_info){.size = sizeof *info};
    return zl_memory_find(as_pointer(address), info);
}
/// Frees the memory that a context owns.
void zli_free_owned_memory(CUcontext context);

struct CUmemPoolHandle_st {
    object head;
    gpu *gpu;
    zl_memory_pool *zl;
    zl_memory_pool_options options;
    int policies[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]; // Of reuse, by attribute.
};

#endif
