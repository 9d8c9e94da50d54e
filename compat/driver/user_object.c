// A client's own objects, counted, so that a graph can keep alive what its nodes use.
#include "driver/calls.h"
#include "driver/failure.h"
#include "driver/graph.h"
#include "driver/object.h"

#include <limits.h>
#include <stdlib.h>

struct CUuserObject_st {
    object head;
    void *data;
    CUhostFn destroy;
    _Atomic int64_t references;
};

static void destroy_object(void *self) {
    CUuserObject owned = self;
    owned->destroy(owned->data);
}

static CUresult check_count(unsigned count) {
    REQUIRE_THAT(count && count <= INT_MAX, "%u is no count of references", count);
    return CUDA_SUCCESS;
}

static CUresult check(CUuserObject owned, unsigned count) {
    REQUIRE_THAT(is_a(owned, KIND_USER_OBJECT), "the user object is NULL or destroyed");
    return check_count(count);
}

CUresult zli_cuUserObjectCreate(CUuserObject *owned, void *data, CUhostFn destroy, unsigned count,
                                unsigned flags) {
    REQUIRE(owned && destroy);
    TRY(check_count(count));
    REQUIRE_THAT(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC,
                 "the flags must be CU_USER_OBJECT_NO_DESTRUCTOR_SYNC");
    *owned = zli_object_new(KIND_USER_OBJECT, sizeof **owned, NULL, destroy_object);
    if (!*owned) return NO_HOST_MEMORY();
    (*owned)->data = data;
    (*owned)->destroy = destroy;
    (*owned)->references = count;
    return CUDA_SUCCESS;
}

CUresult zli_cuUserObjectRetain(CUuserObject owned, unsigned count) {
    TRY(check(owned, count));
    owned->references += count;
    return CUDA_SUCCESS;
}

CUresult zli_cuUserObjectRelease(CUuserObject owned, unsigned count) {
    TRY(check(owned, count));
    if ((owned->references -= count) <= 0) zli_object_free(owned);
    return CUDA_SUCCESS;
}

static void release_one(void *owned) { zli_cuUserObjectRelease(owned, 1); }

static holding *find_holding(CUgraph graph, CUuserObject owned) {
    holding *at = graph->holdings;
    while (at && at->held != owned) at = at->next;
    return at;
}

CUresult zli_cuGraphRetainUserObject(CUgraph graph, CUuserObject owned, unsigned count, unsigned flags) {
    REQUIRE_GRAPH(graph);
    TRY(check(owned, count));
    REQUIRE_THAT(flags <= CU_GRAPH_USER_OBJECT_MOVE, "the flags 0x%x are unknown", flags);
    holding *own = find_holding(graph, owned);
    if (!own) {
        own = malloc(sizeof *own);
        if (!own) return NO_HOST_MEMORY();
        *own = (holding){graph->holdings, .held = owned};
        graph->holdings = own;
    }
    if (!own->count) {
        TRY(zli_check(NULL, zl_graph_keep(graph->zl, owned, release_one, &zli_error)));
        owned->references++;
    }
    own->count += count;
    return flags ? zli_cuUserObjectRelease(owned, count) : CUDA_SUCCESS;
}

CUresult zli_cuGraphReleaseUserObject(CUgraph graph, CUuserObject owned, unsigned count) {
    REQUIRE_GRAPH(graph);
    TRY(check(owned, count));
    holding *own = find_holding(graph, owned);
    if (!own || !own->count) return CUDA_SUCCESS;
    own->count -= count < own->count ? count : own->count;
    if (!own->count) zl_graph_drop(graph->zl, owned);
    return CUDA_SUCCESS;
}
