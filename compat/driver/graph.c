// Graphs that were captured, and their instances, which queue the nodes one after another.
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>

struct CUgraphExec_st {
    object head;
    recording *recording;
};

static recording *share(recording *shared) {
    shared->references++;
    return shared;
}

static void release(recording *shared) {
    if (!shared || --shared->references) return;
    CUcontext context = shared->holdings ? shared->last_context : NULL;
    // Its work may use them, and still runs in a context that has lost other work.
    if (context && zli_context_wait(context)) zl_device_drain(context->gpu->zl);
    for (size_t i = 0; i < shared->count; i++) free(shared->nodes[i]);
    for (temporary *next; shared->temporaries; shared->temporaries = next) {
        next = shared->temporaries->next;
        zl_memory_free(shared->temporaries->memory, NULL);
        free(shared->temporaries);
    }
    zli_holdings_release(shared->holdings);
    free((void *)shared->nodes);
    free(shared);
}

static void destroy_graph(void *self) { release(((CUgraph)self)->recording); }
static void destroy_instance(void *self) { release(((CUgraphExec)self)->recording); }

CUgraph zli_graph_new(recording *shared) {
    CUgraph graph = zli_object_new(KIND_GRAPH, sizeof *graph, NULL, destroy_graph);
    if (!graph) return NULL;
    if (!shared) shared = calloc(1, sizeof *shared);
    if (!shared) {
        zli_object_free(graph);
        return NULL;
    }
    graph->recording = share(shared);
    return graph;
}

// A kernel's arguments are packed right after the copy.
static work *copy_work(const work *item) {
    const zl_kernel *kernel = item->type == CU_GRAPH_NODE_TYPE_KERNEL ? item->kernel.function->kernel : NULL;
    size_t bytes = kernel ? zl_kernel_describe(kernel)->parameter_bytes : 0;
    work *copy = calloc(1, sizeof *copy + bytes);
    if (copy) *copy = *item;
    if (!copy || !kernel) return copy;
    char *packed = (char *)(copy + 1);
    const zl_parameter_info *parameter = NULL;
    for (size_t i = 0; (parameter = zl_kernel_parameter(kernel, i)); i++) {
        const void *value = item->kernel.pointers ? item->kernel.pointers[i]
                                                  : (char *)item->kernel.packed + parameter->offset;
        memcpy(packed + parameter->offset, value, parameter->bytes);
    }
    copy->kernel.pointers = NULL;
    copy->kernel.packed = packed;
    copy->kernel.packed_bytes = bytes;
    return copy;
}

CUresult zli_graph_add(CUgraph graph, const work *item) {
    recording *into = graph->recording;
    if (into->count == into->capacity) {
        size_t capacity = into->capacity * 2 + 16;
        work **grown = (work **)realloc((void *)into->nodes, capacity * sizeof *grown);
        if (!grown) return CUDA_ERROR_OUT_OF_MEMORY;
        into->nodes = grown;
        into->capacity = capacity;
    }
    into->nodes[into->count] = copy_work(item);
    if (!into->nodes[into->count]) return CUDA_ERROR_OUT_OF_MEMORY;
    into->count++;
    return CUDA_SUCCESS;
}

static CUresult check_finished(CUgraph graph) {
    REQUIRE(is_a(graph, KIND_GRAPH));
    return graph->stream_count ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}

CUresult zli_cuGraphClone(CUgraph *clone, CUgraph graph) {
    REQUIRE(clone);
    TRY(check_finished(graph));
    *clone = zli_graph_new(graph->recording);
    return *clone ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult zli_cuGraphDestroy(CUgraph graph) {
    TRY(check_finished(graph));
    zli_object_free(graph);
    return CUDA_SUCCESS;
}

CUresult zli_cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    REQUIRE(is_a(graph, KIND_GRAPH) && count);
    const recording *all = graph->recording;
    for (size_t i = 0; nodes && i < *count; i++) nodes[i] = i < all->count ? all->nodes[i] : NULL;
    if (!nodes || *count > all->count) *count = all->count;
    return CUDA_SUCCESS;
}

CUresult zli_cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
    REQUIRE(node && type);
    *type = node->type;
    return CUDA_SUCCESS;
}

// ---- Instances

CUresult zli_cuGraphInstantiateWithFlags(CUgraphExec *instance, CUgraph graph, unsigned long long flags) {
    REQUIRE(instance);
    *instance = NULL;
    TRY(check_finished(graph));
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "zl's kernels cannot launch graphs");
    *instance = zli_object_new(KIND_GRAPH_EXEC, sizeof **instance, NULL, destroy_instance);
    if (!*instance) return CUDA_ERROR_OUT_OF_MEMORY;
    (*instance)->recording = share(graph->recording);
    return CUDA_SUCCESS;
}

CUresult zli_cuGraphInstantiate_v2(CUgraphExec *instance, CUgraph graph, CUgraphNode *bad_node, char *log,
                                   size_t log_capacity) {
    if (bad_node) *bad_node = NULL;
    if (log && log_capacity) *log = '\0';
    return zli_cuGraphInstantiateWithFlags(instance, graph, 0);
}

CUresult zli_cuGraphInstantiateWithParams(CUgraphExec *instance, CUgraph graph,
                                          CUDA_GRAPH_INSTANTIATE_PARAMS *more) {
    REQUIRE(more);
    CUresult result = zli_cuGraphInstantiateWithFlags(instance, graph, more->flags);
    more->hErrNode_out = NULL;
    more->result_out = result != CUDA_SUCCESS;
    return result;
}

CUresult zli_cuGraphExecUpdate_v2(CUgraphExec instance, CUgraph graph, CUgraphExecUpdateResultInfo *outcome) {
    REQUIRE(is_a(instance, KIND_GRAPH_EXEC) && outcome);
    TRY(check_finished(graph));
    recording *before = instance->recording, *after = graph->recording;
    *outcome = (CUgraphExecUpdateResultInfo){0};
    if (before->count != after->count) outcome->result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t i = 0; !outcome->result && i < after->count; i++) {
        if (before->nodes[i]->type != after->nodes[i]->type)
            outcome->result = CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
        if (before->nodes[i]->ancestor_count != after->nodes[i]->ancestor_count)
            outcome->result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        if (outcome->result) outcome->errorNode = after->nodes[i];
    }
    if (outcome->result) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    instance->recording = share(after);
    release(before);
    return CUDA_SUCCESS;
}

CUresult zli_cuGraphExecDestroy(CUgraphExec instance) {
    REQUIRE(is_a(instance, KIND_GRAPH_EXEC));
    zli_object_free(instance);
    return CUDA_SUCCESS;
}

// An instance lives on the host, so there is nothing to send ahead.
CUresult zli_cuGraphUpload(CUgraphExec instance, CUstream stream) {
    REQUIRE(is_a(instance, KIND_GRAPH_EXEC));
    return zli_stream(stream, &stream);
}

static bool has_its_handle(const work *node) {
    if (!node->handle_id) return true;
    const object *handle =
        node->type == CU_GRAPH_NODE_TYPE_KERNEL ? &node->kernel.function->head : &node->event->head;
    return handle->kind != KIND_DEAD && handle->id == node->handle_id;
}

CUresult zli_cuGraphLaunch(CUgraphExec instance, CUstream stream) {
    if (!is_a(instance, KIND_GRAPH_EXEC)) zli_launched_nothing(zli_current());
    REQUIRE(is_a(instance, KIND_GRAPH_EXEC));
    TRY(zli_stream(stream, &stream));
    TRY(zli_capture_forbid(stream));
    recording *all = instance->recording;
    all->last_context = stream->head.context;
    for (size_t i = 0; i < all->count; i++)
        if (!has_its_handle(all->nodes[i]))
            return REFUSE(CUDA_ERROR_INVALID_HANDLE, "the graph uses a module or an event that is gone");
    for (size_t i = 0; i < all->count; i++) TRY(zli_submit(stream, all->nodes[i]));
    return CUDA_SUCCESS;
}
