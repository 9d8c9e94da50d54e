/* Turns a graph into a list of steps, and queues those. One stream in dependency order is the cheapest, and
 * is right unless a command waits for one in another branch. So only a graph with a command that may wait, or
 * with several devices, spreads its branches over streams of its own, which events keep in order. */
#include "exec/queue/graph.h"

#include "exec/device/observer.h"
#include "support/memory.h"

typedef struct progress { // How many of each lane's commands come before some point.
    uint32_t counts[ZLI_MOST_LANES];
} progress;

typedef struct lane {
    zl_device *device;
    progress seen;
    ZLI_VECTOR(size_t) records; // For each command, the step after it, which is kept free for an event.
} lane;

typedef struct planner {
    zli_plan *plan;
    bool runs_branches_at_once;
    uint32_t lane_count, shared_count;
    lane lanes[ZLI_MOST_LANES];
    zl_error **error;
} planner;

static bool may_wait(const zli_action *action) {
    const zl_graph *graph = action->command.graph;
    if (!graph) return zli_action_may_wait(action);
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (may_wait(&graph->nodes.items[i]->action)) return true;
    return false;
}

static void merge(progress *into, const progress *from) {
    for (size_t i = 0; i < ZLI_MOST_LANES; i++)
        if (from->counts[i] > into->counts[i]) into->counts[i] = from->counts[i];
}

// Appends a command, or with NULL just a point that other lanes can wait for.
static zl_status append(planner *p, uint32_t index, const zl_node *node) {
    lane *own = &p->lanes[index];
    bool is_added = ZLI_PUSH(&p->plan->steps, (zli_step){node, .lane = index}) &&
                    ZLI_PUSH(&own->records, p->plan->steps.count) &&
                    ZLI_PUSH(&p->plan->steps, (zli_step){.lane = index});
    own->seen.counts[index] = (uint32_t)own->records.count;
    return is_added ? ZL_OK : zli_out_of_memory(p->error);
}

static zl_status catch_up(planner *p, uint32_t index, const progress *needed) {
    lane *own = &p->lanes[index];
    for (uint32_t i = 0; i < p->lane_count; i++) {
        if (needed->counts[i] <= own->seen.counts[i]) continue;
        zli_step *record = &p->plan->steps.items[p->lanes[i].records.items[needed->counts[i] - 1]];
        zl_event_options options = {sizeof options, .untimed = true};
        zl_status status =
            record->event ? ZL_OK : zl_event_create(p->lanes[i].device, &options, &record->event, p->error);
        if (status) return status;
        record->event_count = needed->counts[i];
        zli_step wait = {NULL, record->event, index, i, needed->counts[i], .waits = true};
        if (!ZLI_PUSH(&p->plan->steps, wait)) return zli_out_of_memory(p->error);
        own->seen.counts[i] = needed->counts[i];
    }
    return ZL_OK;
}

// Prefers a lane that holds only ancestors, then a new lane, and then each of the device's lanes in turn.
static zl_status choose_lane(planner *p, zl_device *device, const progress *after, uint32_t *index) {
    for (*index = 0; *index < p->lane_count; ++*index) {
        const lane *each = &p->lanes[*index];
        bool is_free = !p->runs_branches_at_once || after->counts[*index] == each->records.count;
        if (each->device == device && is_free) return ZL_OK;
    }
    if (p->lane_count < ZLI_MOST_LANES) {
        p->lanes[p->lane_count++].device = device;
        zl_stream_options options = {sizeof options, .independent = true};
        return zl_stream_create(device, &options, &p->plan->lanes[*index], p->error);
    }
    for (uint32_t i = 0; i < ZLI_MOST_LANES; i++) {
        *index = p->shared_count++ % ZLI_MOST_LANES;
        if (p->lanes[*index].device == device) return ZL_OK;
    }
    return zli_fail(p->error, ZL_ERROR_LIMIT, "the graph needs more than %d streams", ZLI_MOST_LANES);
}

static zl_status place_graph(planner *p, const zl_graph *graph, progress *at);

static zl_status plan_node(const zl_node *node, zl_device *device, zli_plan *plan, zl_error **error);

// For the conditional node that was appended last.
static zl_status plan_branches(planner *p) {
    zli_step *step = &p->plan->steps.items[p->plan->steps.count - 2];
    const zli_nodes *nodes = &step->node->action.command.graph->nodes;
    p->plan->has_conditions = true;
    step->branches = zli_calloc(nodes->count + 1, sizeof *step->branches);
    if (!step->branches) return zli_out_of_memory(p->error);
    step->branch_count = nodes->count;
    zl_status status = ZL_OK;
    for (size_t i = 0; i < nodes->count && !status; i++)
        status = plan_node(nodes->items[i], p->plan->device, &step->branches[i], p->error);
    return status;
}

// These two move `at` from the start of the work to its end.
static zl_status place_node(planner *p, const zl_node *node, progress *at) {
    const zli_action *action = &node->action;
    if (action->command.kind == ZL_COMMAND_GRAPH) return place_graph(p, action->command.graph, at);
    if (action->command.kind == ZL_COMMAND_EMPTY) return ZL_OK;
    uint32_t index = 0;
    zl_status status = choose_lane(p, action->device ? action->device : p->plan->device, at, &index);
    if (!status) status = catch_up(p, index, at);
    if (!status) status = append(p, index, node);
    if (!status && action->command.graph) status = plan_branches(p);
    if (!status) at->counts[index] = p->lanes[index].seen.counts[index];
    return status;
}

static zl_status place_graph(planner *p, const zl_graph *graph, progress *at) {
    progress start = *at, *ends = zli_calloc(graph->nodes.count + 1, sizeof *ends);
    if (!ends) return zli_out_of_memory(p->error);
    zli_nodes sorted = {0};
    zl_status status = zli_graph_sort(graph, &sorted, p->error);
    for (size_t i = 0; i < sorted.count && !status; i++) {
        const zli_nodes *before = &sorted.items[i]->dependencies;
        ends[i] = start;
        for (size_t k = 0; k < before->count; k++) merge(&ends[i], &ends[before->items[k]->number]);
        status = place_node(p, sorted.items[i], &ends[i]);
        merge(at, &ends[i]);
    }
    ZLI_VECTOR_FREE(&sorted);
    free(ends);
    return status;
}

static void drop_unused_steps(zli_plan *plan) {
    size_t count = 0;
    for (size_t i = 0; i < plan->steps.count; i++)
        if (plan->steps.items[i].node || plan->steps.items[i].event)
            plan->steps.items[count++] = plan->steps.items[i];
    plan->steps.count = count;
}

// Every lane starts after a point in the caller's stream, and that stream ends by waiting for every lane.
static zl_status plan_node(const zl_node *node, zl_device *device, zli_plan *plan, zl_error **error) {
    *plan = (zli_plan){device};
    planner p = {plan, may_wait(&node->action), .lane_count = 1, .lanes[0].device = device, .error = error};
    zl_status status = append(&p, 0, NULL);
    progress at = p.lanes[0].seen;
    if (!status) status = place_node(&p, node, &at);
    if (!status) status = catch_up(&p, 0, &at);
    for (uint32_t i = 0; i < p.lane_count; i++) ZLI_VECTOR_FREE(&p.lanes[i].records);
    drop_unused_steps(plan);
    if (status) zli_plan_free(plan);
    return status;
}

zl_status zli_plan_make(const zl_graph *graph, zl_device *device, zli_plan *plan, zl_error **error) {
    zl_node whole = {.action.command = {.kind = ZL_COMMAND_GRAPH, .graph = (zl_graph *)graph}};
    return plan_node(&whole, device, plan, error);
}

void zli_plan_free(zli_plan *plan) {
    for (size_t i = 0; i < plan->steps.count; i++) {
        zli_step *step = &plan->steps.items[i];
        if (!step->waits) zl_event_free(step->event);
        for (size_t k = 0; k < step->branch_count; k++) zli_plan_free(&step->branches[k]);
        free(step->branches);
    }
    for (size_t i = 0; i < ZLI_MOST_LANES; i++) zli_stream_retire(plan->lanes[i]);
    ZLI_VECTOR_FREE(&plan->steps);
    *plan = (zli_plan){0};
}

// ---- Queuing

static bool is_direct_kernel(const zli_step *step) {
    return step->node && step->node->action.command.kernel && step->node->action.is_direct;
}

// Hands the backend a run of kernels in one call, and moves `index` past them.
static zl_status queue_kernels(const zli_plan *plan, size_t *index, zl_stream *stream, zl_error **error) {
    const zli_launch *batch[256];
    size_t count = 0;
    uint32_t needs = 0, first_lane = plan->steps.items[*index].lane;
    for (; *index < plan->steps.count && count < ZLI_COUNT(batch); ++*index) {
        const zli_step *step = &plan->steps.items[*index];
        if (step->lane != first_lane || !is_direct_kernel(step)) break;
        if (step->node->is_disabled) continue;
        batch[count++] = &step->node->action.launch;
        needs |= step->node->action.launch.variant->entry.needs;
    }
    zl_status status = ZL_OK;
    for (size_t done = 0, taken = 0; done < count && !status; done += taken) {
        taken = count - done;
        status = zli_await_room(stream, error);
        zli_launch_suspect(stream, needs);
        if (!status) status = stream->device->backend->launch_batch(stream, batch + done, &taken, error);
    }
    return status;
}

// The wait also ends a loop whose kernel has failed.
static zl_status queue_choice(const zli_step *step, zl_stream *stream, zl_error **error) {
    const zl_command *command = &step->node->action.command;
    for (;;) {
        uint32_t value = 0;
        zl_status status = zl_stream_wait(stream, error);
        if (!status) status = zli_condition_check(command, error);
        if (!status) status = zl_stream_copy(stream, &value, command->to, sizeof value, error);
        size_t index = command->kind == ZL_COMMAND_SWITCH ? value : !value;
        if (status || index >= step->branch_count || (command->kind == ZL_COMMAND_WHILE && !value))
            return status;
        status = zli_plan_queue(&step->branches[index], stream, error);
        if (status || command->kind != ZL_COMMAND_WHILE) return status;
    }
}

static zl_status queue_step(const zli_step *step, zl_stream *stream, zl_error **error) {
    if (step->branches) return queue_choice(step, stream, error);
    if (step->node)
        return step->node->is_disabled ? ZL_OK : zli_action_queue(stream, &step->node->action, error);
    return step->waits ? zl_stream_after(stream, step->event, error)
                       : zl_event_record(step->event, stream, error);
}

/* Some steps block the host until earlier work has ended, and that work may be waiting for a step of another
 * lane that is not queued yet. So a pass over the steps holds such a lane back, and goes on with the others.
 */
typedef struct replay {
    size_t next[ZLI_MOST_LANES];       // The lane's steps before this index are queued.
    uint32_t recorded[ZLI_MOST_LANES]; // The `event_count` of its last event that is queued.
    uint32_t blocked;                  // A bit for each lane that the last pass held at a blocking step.
    zl_status status;
} replay;

static bool would_block(const zli_step *step, zl_stream *stream) {
    const zli_backend *backend = stream->device->backend;
    const zl_node *node = step->node;
    zl_event *awaited = step->waits ? step->event : NULL;
    bool is_done = true;
    if (node && !node->is_disabled && zli_action_blocks(&node->action, stream))
        return !backend->stream_wait(stream, &is_done, NULL) && !is_done;
    if (awaited && awaited->device->backend != backend)
        return !awaited->device->backend->event_wait(awaited, &is_done, NULL) && !is_done;
    return false;
}

// Queues the step at `index`, or a run of kernels, and gives the index that follows. After a failure only the
// events are queued, so that the caller's stream still waits for what was.
static size_t advance(const zli_plan *plan, replay *r, size_t index, zl_stream *stream, zl_error **error) {
    const zli_step *step = &plan->steps.items[index];
    if (!r->status && is_direct_kernel(step) && stream->device->backend->launch_batch &&
        !zli_running_profiles) {
        r->status = queue_kernels(plan, &index, stream, error);
        return index;
    }
    if (!r->status)
        r->status = queue_step(step, stream, error);
    else if (!step->node)
        queue_step(step, stream, NULL);
    if (!step->node && !step->waits) r->recorded[step->lane] = step->event_count;
    return index + 1;
}

// Gives the first step that it held back, or the count of steps. `forced` has a lane whose next step may
// block.
static size_t queue_pass(const zli_plan *plan, replay *r, size_t first, uint32_t forced, zl_stream *stream,
                         zl_error **error) {
    size_t first_held = plan->steps.count;
    uint32_t held = r->blocked = 0;
    for (size_t i = first; i < plan->steps.count; i++) {
        const zli_step *step = &plan->steps.items[i];
        uint32_t bit = UINT32_C(1) << step->lane;
        if (held & bit || i < r->next[step->lane]) continue;
        zl_stream *own = step->lane ? plan->lanes[step->lane] : stream;
        bool is_early = step->waits && r->recorded[step->event_lane] < step->event_count;
        bool blocks = !is_early && plan->lanes[1] && !r->status && !(forced & bit) && would_block(step, own);
        if (blocks) r->blocked |= bit;
        if (is_early || blocks) {
            held |= bit;
            first_held = zli_min(first_held, i);
            continue;
        }
        r->next[step->lane] = advance(plan, r, i, own, error);
        i = r->next[step->lane] - 1;
        forced &= ~bit;
    }
    return first_held;
}

// If one lane alone is blocked, all that is left follows its step, so it is safe to wait there.
zl_status zli_plan_queue(const zli_plan *plan, zl_stream *stream, zl_error **error) {
    replay r = {0};
    for (size_t first = 0; first < plan->steps.count;) {
        bool several = r.blocked & (r.blocked - 1);
        if (several && !r.status) r.status = zli_await_briefly(plan->device, error);
        first = queue_pass(plan, &r, first, several ? 0 : r.blocked, stream, error);
    }
    return r.status;
}
