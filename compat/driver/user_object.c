// A client's own objects, counted, so that a graph can keep alive what its nodes use.
#include "driver/driver.h"

#include <limits.h>
#include <stdlib.h>

struct CUuserObject_st {
    object head;
    void *data;
    CUhostFn destroy;
    _Atomic int64_t references;
};

typedef struct holding {
    struct holding *next;
    CUuserObject held;
    unsigned count;
} holding;

static void destroy_object(void *self) {
    CUuserObject owned = self;
    owned->destroy(owned->data);
}

CUresult zli_cuUserObjectCreate(CUuserObject *owned, void *data, CUhostFn destroy, unsigned count,
                                unsigned flags) {
    REQUIRE(owned && destroy && count && count <= INT_MAX && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    *owned = zli_object_new(KIND_USER_OBJECT, sizeof **owned, NULL, destroy_object);
    if (!*owned) return CUDA_ERROR_OUT_OF_MEMORY;
    (*owned)->data = data;
    (*owned)->destroy = destroy;
    (*owned)->references = count;
    return CUDA_SUCCESS;
}

CUresult zli_cuUserObjectRetain(CUuserObject owned, unsigned count) {
    REQUIRE(is_a(owned, KIND_USER_OBJECT) && count);
    owned->references += count;
    return CUDA_SUCCESS;
}

CUresult zli_cuUserObjectRelease(CUuserObject owned, unsigned count) {
    REQUIRE(is_a(owned, KIND_USER_OBJECT) && count);
    if ((owned->references -= count) <= 0) zli_object_free(owned);
    return CUDA_SUCCESS;
}

CUresult zli_cuGraphRetainUserObject(CUgraph graph, CUuserObject owned, unsigned count, unsigned flags) {
    REQUIRE(is_a(graph, KIND_GRAPH) && is_a(owned, KIND_USER_OBJECT) && count &&
            flags <= CU_GRAPH_USER_OBJECT_MOVE);
    holding *added = malloc(sizeof *added);
    if (!added) return CUDA_ERROR_OUT_OF_MEMORY;
    if (!flags) owned->references += count;
    zli_lock();
    *added = (holding){graph->recording->holdings, owned, count};
    graph->recording->holdings = added;
    zli_unlock();
    return CUDA_SUCCESS;
}

// An instance or a clone that shares the recording still needs the object, which then goes with the last of
// them.
CUresult zli_cuGraphReleaseUserObject(CUgraph graph, CUuserObject owned, unsigned count) {
    REQUIRE(is_a(graph, KIND_GRAPH) && is_a(owned, KIND_USER_OBJECT) && count);
    unsigned released = 0;
    zli_lock();
    for (holding *at = graph->recording->holdings; at && graph->recording->references == 1; at = at->next) {
        if (at->held != owned) continue;
        unsigned taken = at->count < count - released ? at->count : count - released;
        at->count -= taken;
        released += taken;
    }
    zli_unlock();
    return released ? zli_cuUserObjectRelease(owned, released) : CUDA_SUCCESS;
}

void zli_holdings_release(holding *holdings) {
    for (holding *next; holdings; holdings = next) {
        next = holdings->next;
        if (holdings->count) zli_cuUserObjectRelease(holdings->held, holdings->count);
        free(holdings);
    }
}
