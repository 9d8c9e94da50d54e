// Instances: a private copy of a graph, its plan, and the changes that keep its shape.
#include "exec/queue/graph.h"

#include "support/memory.h"
#include "support/sized.h"

struct zl_instance {
    zli_lock lock;
    zl_graph *graph;
    zl_graph *source; // Only of a graph with memory nodes.
    zli_plan plan;
    zl_event *done; // The end of the last launch, or NULL.
    bool free_on_launch;
    atomic_uint_least64_t checked_at; // zli_memory_losses when its addresses were last checked, or 0.
};

static zl_status check_order(const zl_graph *graph, zl_error **error) {
    zli_nodes sorted = {0};
    zl_status status = zli_graph_sort(graph, &sorted, error);
    ZLI_VECTOR_FREE(&sorted);
    for (size_t i = 0; i < graph->nodes.count && !status; i++) {
        const zl_graph *child = graph->nodes.items[i]->action.command.graph;
        if (child) status = check_order(child, error);
    }
    return status;
}

// Two instances would use the same addresses at once.
static zl_status claim_memory(zl_instance *instance, zl_graph *graph, zl_error **error) {
    if (graph == instance->source) return ZL_OK;
    if (graph && atomic_exchange(&graph->has_instance, true))
        return zli_fail(error, ZL_ERROR_UNSUPPORTED,
                        "a graph that allocates or frees memory can have only one instance at a time");
    if (graph) graph->references++;
    if (instance->source) instance->source->has_instance = false;
    zl_graph_free(instance->source);
    instance->source = graph;
    return ZL_OK;
}

zl_status zl_graph_instantiate(zl_graph *graph, const zl_instance_options *options, zl_instance **instance,
                               zl_error **error) {
    if (instance) *instance = NULL;
    if (!graph || !instance) return zli_null("the graph or the output", error);
    zl_instance_options chosen;
    zl_status status =
        zli_read_options(ZLI_SIZED(zl_instance_options, free_on_launch), options, &chosen, error);
    if (status) return status;
    zl_instance *made = zli_malloc(sizeof *made);
    if (!made) return zli_out_of_memory(error);
    *made = (zl_instance){.free_on_launch = chosen.free_on_launch};
    status = zli_graph_copy(graph, 0, &made->graph, error);
    if (!status) status = check_order(made->graph, error);
    if (!status && graph->info.memory_node_count) status = claim_memory(made, graph, error);
    if (status) zl_instance_free(made);
    *instance = status ? NULL : made;
    return status;
}

static void release_kept(void *kept) {
    zli_kept_release(kept);
    free(kept);
}

// Hands the graph's objects to a callback that follows the last launch. False if they are still the graph's.
static bool release_later(zl_event *done, zl_graph *graph) {
    zli_kept_objects *kept = zli_malloc(sizeof *kept);
    if (!kept) return false;
    *kept = graph->kept;
    zl_stream *stream = NULL;
    zl_stream_options options = {sizeof options, .independent = true};
    bool failed = zl_stream_create(done->device, &options, &stream, NULL) ||
                  zl_stream_after(stream, done, NULL) ||
                  done->device->backend->stream_call(stream, release_kept, kept, NULL); // Not for a profile.
    zli_stream_retire(stream);
    if (failed)
        free(kept);
    else
        graph->kept = (zli_kept_objects){0};
    return !failed;
}

static void outlast_work(zl_event *done, zl_graph *graph) {
    bool is_done = !graph->kept.count;
    if (!is_done) done->device->backend->event_wait(done, &is_done, NULL);
    if (!is_done && !release_later(done, graph)) done->device->backend->event_wait(done, NULL, NULL);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        zl_graph *child = graph->nodes.items[i]->action.command.graph;
        if (child) outlast_work(done, child);
    }
}

// Frees a graph whose objects the last launch may still use.
static void retire(const zl_instance *instance, zl_graph *graph) {
    if (graph && instance->done) outlast_work(instance->done, graph);
    zl_graph_free(graph);
}

static void free_instance(void *instance) { zl_instance_free(instance); }

void zl_instance_free(zl_instance *instance) {
    if (!instance) return;
    if (instance->done && zli_in_callback()) {
        zli_defer(instance->done->device, free_instance, instance);
        return;
    }
    zli_plan_free(&instance->plan);
    claim_memory(instance, NULL, NULL);
    retire(instance, instance->graph);
    zl_event_free(instance->done);
    zli_lock_destroy(&instance->lock);
    free(instance);
}

// ---- Launching

static zl_status unlock(zl_instance *instance, zl_status status) {
    zli_lock_release(&instance->lock);
    return status;
}

// The event also keeps the plan's device alive.
static zl_status prepare(zl_instance *instance, zl_device *device, zl_error **error) {
    if (instance->plan.device == device) return ZL_OK;
    zli_plan_free(&instance->plan);
    instance->checked_at = 0;
    zl_event *old = instance->done, *made = NULL;
    if (!old || old->device != device) {
        zl_event_options options = {sizeof options, .untimed = true};
        zl_status status = old ? zl_event_wait(old, error) : ZL_OK;
        if (!status) status = zl_event_create(device, &options, &made, error);
        if (status) return status;
        instance->done = made;
        zl_event_free(old);
    }
    return zli_plan_make(instance->graph, device, &instance->plan, error);
}

zl_status zl_instance_prepare(zl_instance *instance, zl_device *device, zl_error **error) {
    if (!instance || !device) return zli_null("the instance or the device", error);
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    zli_lock_acquire(&instance->lock);
    return unlock(instance, prepare(instance, device, error));
}

static zl_status check_allocations(const zl_instance *instance, zl_error **error) {
    const zl_graph *graph = instance->graph;
    for (size_t i = 0; instance->source && i < graph->nodes.count; i++) {
        const zli_action *action = &graph->nodes.items[i]->action;
        const zli_graph_memory *memory = action->memory;
        if (!memory) continue;
        bool is_own = memory->graph_id == instance->source->info.id;
        if (is_own && memory->is_allocated && !instance->free_on_launch)
            return zli_fail(error, ZL_ERROR_ARGUMENT,
                            "the graph's last launch allocated %p, which is not freed", memory->start);
        if (!is_own && !memory->is_allocated)
            return zli_fail(error, ZL_ERROR_ARGUMENT, "the graph frees %p, which is not allocated now",
                            memory->start);
    }
    return ZL_OK;
}

static zl_status check_addresses(const zl_graph *graph, zl_device *device, zl_error **error) {
    zl_status status = ZL_OK;
    for (size_t i = 0; i < graph->nodes.count && !status; i++) {
        zl_node *node = graph->nodes.items[i];
        if (node->action.command.graph)
            status = check_addresses(node->action.command.graph, device, error);
        else if (!node->is_disabled)
            status = zli_action_check_memory(&node->action, device, error);
    }
    return status;
}

// ZL_ERROR_ARGUMENT promises that the launch was refused and no work is lost, so it becomes `instead`.
static zl_status report(zl_status status, zl_error *cause, zl_status instead, const char *what,
                        zl_error **error) {
    if (status != ZL_ERROR_ARGUMENT && error) {
        *error = cause;
        return status;
    }
    if (status == ZL_ERROR_ARGUMENT)
        status = zli_fail(error, instead, "%s: %s", what, zl_error_message(cause));
    zl_error_free(cause);
    return status;
}

static zl_status check_if_memory_was_lost(zl_instance *instance, zl_error **error) {
    uint64_t losses = zli_memory_losses;
    if (instance->checked_at == losses) return ZL_OK;
    instance->checked_at = losses;
    zl_error *cause = NULL;
    zl_status status = check_addresses(instance->graph, instance->plan.device, &cause);
    if (!status) return ZL_OK;
    instance->checked_at = 0;
    return report(status, cause, ZL_ERROR_ADDRESS, "none of the graph was run", error);
}

static zl_status reset_conditions(const zl_graph *graph, zl_stream *stream, zl_error **error) {
    zl_status status = ZL_OK;
    for (size_t i = 0; i < graph->nodes.count && !status; i++) {
        const zl_command *each = &graph->nodes.items[i]->action.command;
        if (each->graph) status = reset_conditions(each->graph, stream, error);
        if (status || !zli_is_conditional(each) || !each->pattern_bytes) continue;
        status = zli_condition_check(each, error);
        if (!status)
            status =
                zl_stream_fill(stream, each->to, each->pattern, sizeof(uint32_t), sizeof(uint32_t), error);
    }
    return status;
}

static zl_status queue(zl_instance *instance, zl_stream *stream, zl_error **error) {
    zl_error *cause = NULL;
    zl_status status =
        instance->done->stream == stream ? ZL_OK : zl_stream_after(stream, instance->done, &cause);
    if (!status && instance->plan.has_conditions) status = reset_conditions(instance->graph, stream, &cause);
    if (!status) {
        status = zli_plan_queue(&instance->plan, stream, &cause);
        zl_status marked = zl_event_record(instance->done, stream, status ? NULL : &cause);
        if (!status) status = marked;
    }
    return status ? report(status, cause, ZL_ERROR_DEVICE, "not all of the graph was run", error) : ZL_OK;
}

zl_status zl_instance_launch(zl_instance *instance, zl_stream *stream, zl_error **error) {
    if (!instance || !stream) return zli_null("the instance or the stream", error);
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    if (stream->recorder) return stream->recorder->refuse(stream, NULL, error);
    zli_lock_acquire(&instance->lock);
    zl_status status = check_allocations(instance, error);
    if (!status) status = prepare(instance, stream->device, error);
    if (!status) status = check_if_memory_was_lost(instance, error);
    return unlock(instance, status ? status : queue(instance, stream, error));
}

// ---- Updating from another graph

static bool differ(zl_mismatch *mismatch, zl_mismatch_kind kind, zl_node *node, zl_node *dependency) {
    *mismatch = (zl_mismatch){sizeof *mismatch, kind, node, dependency};
    return false;
}

// Makes partners of an old node and a new one, unless either has another.
static bool pair(zl_node *old, zl_node *fresh) {
    if (old->partner || fresh->partner) return old->partner == fresh;
    old->partner = fresh;
    fresh->partner = old;
    return true;
}

static bool pair_last_nodes(const zl_graph *old, const zl_graph *fresh, zl_mismatch *mismatch) {
    size_t count = old->nodes.count, left = count;
    for (size_t i = 0; i < count; i++) old->nodes.items[i]->partner = fresh->nodes.items[i]->partner = NULL;
    for (size_t i = count; i-- > 0;) {
        zl_node *node = fresh->nodes.items[i];
        if (node->dependents.count) continue;
        while (left && old->nodes.items[left - 1]->dependents.count) left--;
        if (!left) return differ(mismatch, ZL_MISMATCH_SHAPE, node, NULL);
        pair(old->nodes.items[--left], node);
    }
    return true;
}

static bool pair_dependencies(zl_node *node, zl_mismatch *mismatch) {
    const zl_node *old = node->partner;
    if (old->dependencies.count != node->dependencies.count)
        return differ(mismatch, ZL_MISMATCH_SHAPE, node, NULL);
    for (size_t i = 0; i < node->dependencies.count; i++)
        if (!pair(old->dependencies.items[i], node->dependencies.items[i]))
            return differ(mismatch, ZL_MISMATCH_SHAPE, node, node->dependencies.items[i]);
    return true;
}

// Sets each node's partner, or else `mismatch`. Going backwards, a dependent has always paired a node.
static zl_status match(const zl_graph *old, const zl_graph *fresh, zl_mismatch *mismatch, zl_error **error) {
    zli_nodes sorted = {0};
    zl_status status = zli_graph_sort(fresh, &sorted, error);
    bool is_same = old->nodes.count == sorted.count ? pair_last_nodes(old, fresh, mismatch)
                                                    : differ(mismatch, ZL_MISMATCH_SHAPE, NULL, NULL);
    for (size_t i = sorted.count; is_same && i-- > 0;) is_same = pair_dependencies(sorted.items[i], mismatch);
    for (size_t i = 0; is_same && !status && i < sorted.count; i++) {
        const zl_command *now = &sorted.items[i]->action.command,
                         *was = &sorted.items[i]->partner->action.command;
        if (now->kind != was->kind)
            is_same = differ(mismatch, ZL_MISMATCH_COMMAND, sorted.items[i], NULL);
        else if (now->graph)
            status = match(was->graph, now->graph, mismatch, error);
    }
    ZLI_VECTOR_FREE(&sorted);
    if (status || is_same) return status;
    return zli_fail(error, ZL_ERROR_ARGUMENT, "the graph differs from the instance in %s",
                    mismatch->kind == ZL_MISMATCH_COMMAND ? "the kind of a node" : "its nodes or edges");
}

static bool needs_new_plan(const zli_action *old, const zli_action *fresh) {
    return old->device != fresh->device || (zli_action_may_wait(fresh) && !zli_action_may_wait(old));
}

// The old nodes stay, since they know their originals. `copy` is one of the graph that has their partners.
static void exchange(zl_instance *instance, zl_graph *old, zl_graph *copy) {
    for (size_t i = 0; i < old->nodes.count; i++) {
        zl_node *node = old->nodes.items[i], *fresh = zl_graph_find(copy, node->partner);
        zli_action was = node->action;
        if (was.command.graph) {
            zl_graph *copied = fresh->action.command.graph;
            exchange(instance, was.command.graph, copied);
            fresh->action.command.graph = was.command.graph;
            was.command.graph = copied;
        } else if (needs_new_plan(&was, &fresh->action)) {
            zli_plan_free(&instance->plan);
        }
        node->action = fresh->action;
        fresh->action = was;
    }
    zli_kept_objects kept = old->kept;
    old->kept = copy->kept;
    copy->kept = kept;
}

static zl_status update(zl_instance *instance, zl_graph *old, zl_graph *graph, zl_mismatch *mismatch,
                        zl_error **error) {
    zl_graph *copy = NULL;
    zl_status status = zli_graph_copy(graph, old->depth, &copy, error);
    if (!status) status = match(old, graph, mismatch, error);
    if (!status && graph->info.memory_node_count) status = claim_memory(instance, graph, error);
    if (!status) exchange(instance, old, copy);
    instance->checked_at = 0;
    retire(instance, copy);
    return status;
}

zl_status zl_instance_update(zl_instance *instance, zl_graph *graph, zl_mismatch *mismatch,
                             zl_error **error) {
    if (!instance || !graph) return zli_null("the instance or the graph", error);
    zl_mismatch found = {0};
    zli_sized type = ZLI_SIZED(zl_mismatch, dependency);
    zl_status status = mismatch ? zli_write_facts(type, mismatch, &found, error) : ZL_OK;
    if (!status) status = zli_refuse_in_callback(error);
    if (status) return status;
    zli_lock_acquire(&instance->lock);
    status = update(instance, instance->graph, graph, &found, error);
    if (mismatch) zli_write_facts(type, mismatch, &found, NULL);
    return unlock(instance, status);
}

// ---- Changing one node

static zl_node *find(const zl_graph *graph, const zl_node *original) {
    zl_node *found = zl_graph_find(graph, original);
    for (size_t i = 0; !found && i < graph->nodes.count; i++) {
        const zl_graph *child = graph->nodes.items[i]->action.command.graph;
        if (child) found = find(child, original);
    }
    return found;
}

static zl_status set(zl_instance *instance, zl_node *node, const zl_command *command, zl_error **error) {
    if (!node) return zli_fail(error, ZL_ERROR_ARGUMENT, "the instance was not made with that node");
    zl_graph *child = node->action.command.graph;
    if (zli_is_conditional(&node->action.command))
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "a conditional node of an instance changes only by an update");
    if (child && command->kind == ZL_COMMAND_GRAPH && command->graph)
        return update(instance, child, command->graph, &(zl_mismatch){0}, error);
    zl_device *device = node->action.device;
    bool could_wait = zli_action_may_wait(&node->action);
    zl_status status = zl_node_set(node, command, error);
    if (command->kind != ZL_COMMAND_KERNEL) instance->checked_at = 0;
    if (device != node->action.device || (zli_action_may_wait(&node->action) && !could_wait))
        zli_plan_free(&instance->plan);
    return status;
}

zl_status zl_instance_set(zl_instance *instance, const zl_node *node, const zl_command *command,
                          zl_error **error) {
    if (!instance) return zli_null("the instance", error);
    zl_command read;
    zl_status status = zli_command_read(command, &read, error);
    if (!status) status = zli_refuse_in_callback(error);
    if (status) return status;
    zli_lock_acquire(&instance->lock);
    return unlock(instance, set(instance, find(instance->graph, node), &read, error));
}

const zl_command *zl_instance_command(zl_instance *instance, const zl_node *node, bool *is_enabled) {
    const zl_node *own = instance ? find(instance->graph, node) : NULL;
    if (is_enabled) *is_enabled = own && !own->is_disabled;
    return own ? &own->action.command : NULL;
}

zl_status zl_instance_enable(zl_instance *instance, const zl_node *node, bool enable, zl_error **error) {
    if (!instance) return zli_null("the instance", error);
    zl_node *own = find(instance->graph, node);
    zl_command_kind kind = own ? own->action.command.kind : ZL_COMMAND_EMPTY;
    if (!own || (kind != ZL_COMMAND_KERNEL && kind != ZL_COMMAND_COPY && kind != ZL_COMMAND_FILL))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the node is no kernel, copy or fill of the instance's");
    own->is_disabled = !enable;
    if (enable && kind != ZL_COMMAND_KERNEL) instance->checked_at = 0;
    return ZL_OK;
}
