/* Graphs. A CUgraphNode is a zl_node. Every edge is a full dependency, which is at least as strong as any
 * that CUgraphEdgeData can ask for, so that data is ignored. */
#ifndef ZLI_DRIVER_GRAPH_H
#define ZLI_DRIVER_GRAPH_H

#include "driver/object.h"

#include <zl/zl.h>

typedef struct holding { // A graph's references to one user object. Together they are one of the object's.
    struct holding *next;
    CUuserObject held;
    uint64_t count;
} holding;

struct CUgraph_st { // It is the `user` of its zl_graph.
    object head;
    zl_graph *zl;
    CUgraph parent; // If it is set, one of its nodes owns the zl_graph.
    CUgraph first_child, next_sibling;
    CUstream origin; // That is capturing it, or NULL.
    holding *holdings;
};

struct CUgraphExec_st {
    object head;
    zl_instance *zl;
    cuuint64_t flags;
    CUcontext context;   // That was current when it was made, or NULL.
    uint64_t context_id; // Which changes when that is reset.
};

#define REQUIRE_GRAPH(graph)                                                                                 \
    REQUIRE_THAT(is_a(graph, KIND_GRAPH), "`%s` is NULL, destroyed, or no graph", #graph)
#define REQUIRE_INSTANCE(instance)                                                                           \
    REQUIRE_THAT(is_a(instance, KIND_GRAPH_EXEC), "`%s` is NULL, destroyed, or no graph's instance",         \
                 #instance)

static inline zl_node *as_node(CUgraphNode node) { return (zl_node *)node; }
static inline zl_node *const *as_nodes(const CUgraphNode *nodes) { return (zl_node *const *)nodes; }
static inline const zl_command *command_of(CUgraphNode node) {
    return zl_node_describe(as_node(node))->command;
}

/// Gives the handle of the node's graph, and makes it if need be.
CUresult zli_child_handle(CUgraphNode node, CUgraph *handle);
/// Frees the handle, if there is one, of a graph that its node no longer has.
void zli_forget_child(CUgraph handle);
/// The handle of the node's graph, or NULL.
CUgraph zli_known_child(CUgraphNode node);

#endif
