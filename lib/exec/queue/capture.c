/* Stream capture. A capturing stream has a list of last nodes, on which its next node depends. Recording an
 * event saves that list, and waiting for the event adds it to the list of the stream that waits. */
#include "exec/queue/graph.h"

#include "support/memory.h"

#include <string.h>

typedef struct member { // A stream's part in a capture.
    zli_recorder recorder;
    zl_capture_info info;
    struct capture *capture;
    zl_stream *stream; // NULL once it is freed.
    zli_nodes last;
    struct member *next;
} member;

typedef struct capture {
    struct capture *next;
    member *origin; // The head of the list of members.
} capture;

typedef struct point { // Where an event was recorded. The capture may have ended since.
    zli_recorder recorder;
    uint64_t capture_id;
    size_t count;
    zl_node *nodes[];
} point;

static zli_lock lock; // Guards the captures, and their graphs.
static capture *captures;
static const zli_recorder recorder;

static member *member_of(const zl_stream *stream) { return (member *)stream->recorder; }

static void invalidate(const capture *whole) {
    for (member *each = whole ? whole->origin : NULL; each; each = each->next) each->info.is_invalid = true;
}

// Ends a call that took the lock. Any failure invalidates the capture.
static zl_status finish(const capture *whole, zl_status status) {
    if (status) invalidate(whole);
    zli_lock_release(&lock);
    return status;
}

static zl_status check_valid(const member *own, zl_error **error) {
    if (!own) return zli_capture_fail(error, ZL_CAPTURE_STATE, "the stream is not capturing");
    if (!own->info.is_invalid) return ZL_OK;
    return zli_capture_fail(error, ZL_CAPTURE_INVALID, "an earlier error invalidated the capture");
}

static capture *capture_of(const member *own) { return own ? own->capture : NULL; }

static capture *find_capture(const point *recorded) {
    capture *each = recorded ? captures : NULL;
    while (each && each->origin->info.id != recorded->capture_id) each = each->next;
    return each;
}

static zl_status depend(member *own, zl_node *const *nodes, size_t count, bool replace, zl_error **error) {
    zli_nodes joined = {0};
    size_t old_count = replace ? 0 : own->last.count;
    if (!ZLI_RESERVE(&joined, old_count + count)) return zli_out_of_memory(error);
    uint64_t visit = zli_graph_new_id();
    for (size_t i = 0; i < old_count + count; i++) { // `nodes` may be the old list, so that is freed last.
        zl_node *node = i < old_count ? own->last.items[i] : nodes[i - old_count];
        if (node->visit != visit) joined.items[joined.count++] = node;
        node->visit = visit;
    }
    ZLI_VECTOR_FREE(&own->last);
    own->last = joined;
    own->info.last_nodes = joined.items;
    own->info.last_count = joined.count;
    return ZL_OK;
}

// ---- What a capturing stream does in place of queuing

static zl_status add_command(zl_stream *stream, const zl_command *command, zl_error **error) {
    zli_lock_acquire(&lock);
    member *own = member_of(stream);
    zl_node *node = NULL;
    zl_status status = check_valid(own, error);
    if (!status)
        status = zl_graph_add(own->info.graph, command, own->last.items, own->last.count, &node, error);
    if (!status) status = depend(own, &node, 1, true, error);
    return finish(capture_of(own), status);
}

static zl_status save_point(const member *own, zl_event *event, zl_error **error) {
    point *made = zli_malloc(sizeof *made + own->last.count * sizeof *made->nodes);
    if (!made) return zli_out_of_memory(error);
    *made = (point){recorder, own->info.id, own->last.count};
    for (size_t i = 0; i < made->count; i++) made->nodes[i] = own->last.items[i];
    free(atomic_exchange(&event->recorder, &made->recorder));
    return ZL_OK;
}

static zl_status record_event(zl_stream *stream, zl_event *event, zl_error **error) {
    zli_lock_acquire(&lock);
    member *own = member_of(stream);
    zl_status status = check_valid(own, error);
    if (!status) status = save_point(own, event, error);
    return finish(capture_of(own), status);
}

static zl_status enlist(capture *whole, zl_stream *stream, zl_error **error) {
    if (stream == &stream->device->stream)
        return zli_capture_fail(error, ZL_CAPTURE_OWN_STREAM, "the device's own stream cannot be captured");
    member *made = zli_malloc(sizeof *made), *origin = whole->origin;
    if (!made) return zli_out_of_memory(error);
    *made = (member){recorder, {sizeof made->info}, whole, .stream = stream};
    if (origin) {
        made->info.id = origin->info.id;
        made->info.graph = origin->info.graph;
        made->info.is_invalid = origin->info.is_invalid;
        made->next = origin->next;
    }
    *(origin ? &origin->next : &whole->origin) = made;
    stream->recorder = &made->recorder;
    return ZL_OK;
}

static zl_status refuse_stale_event(zl_error **error) {
    return zli_fail(error, ZL_ERROR_ARGUMENT, "the event was last recorded in a capture that has ended");
}

static zl_status join(zl_stream *stream, const zl_event *event, zl_error **error) {
    const point *recorded = (const point *)event->recorder;
    capture *whole = find_capture(recorded);
    if (!recorded && !event->recorded) return ZL_OK;
    if (!recorded)
        return zli_capture_fail(error, ZL_CAPTURE_ISOLATION, "the event was recorded outside the capture");
    if (!whole) return refuse_stale_event(error);
    zl_status status = stream->recorder ? ZL_OK : enlist(whole, stream, error);
    if (!status && member_of(stream)->capture != whole)
        status = zli_capture_fail(error, ZL_CAPTURE_MERGE, "the event was recorded in another capture");
    if (!status) status = check_valid(member_of(stream), error);
    if (!status) status = depend(member_of(stream), recorded->nodes, recorded->count, false, error);
    if (status) invalidate(whole);
    return status;
}

static zl_status follow_event(zl_stream *stream, zl_event *event, zl_error **error) {
    zli_lock_acquire(&lock);
    zl_status status = join(stream, event, error);
    return finish(capture_of(member_of(stream)), status);
}

static zl_status refuse(zl_stream *stream, zl_event *event, zl_error **error) {
    zli_lock_acquire(&lock);
    capture *whole = event ? find_capture((const point *)event->recorder) : NULL;
    if (whole)
        return finish(whole,
                      zli_capture_fail(error, ZL_CAPTURE_EVENT, "the event was last recorded in a capture"));
    if (event) return finish(NULL, refuse_stale_event(error));
    return finish(capture_of(member_of(stream)),
                  zli_capture_fail(error, ZL_CAPTURE_UNSUPPORTED,
                                   "the stream is capturing, and this call cannot be captured"));
}

// Gives the capture's reference to its graph, to be dropped once the lock is free.
static zl_graph *disband(capture *whole) {
    zl_graph *graph = whole->origin->info.graph;
    capture **link = &captures;
    while (*link != whole) link = &(*link)->next;
    *link = whole->next;
    for (member *each = whole->origin, *next; each; each = next) {
        next = each->next;
        if (each->stream) each->stream->recorder = NULL;
        ZLI_VECTOR_FREE(&each->last);
        free(each);
    }
    free(whole);
    graph->info.is_capturing = false;
    return graph;
}

static void leave(zl_stream *stream) {
    zli_lock_acquire(&lock);
    member *own = member_of(stream);
    if (own) own->stream = NULL;
    stream->recorder = NULL;
    zl_graph *graph = own && own->info.is_origin ? disband(own->capture) : NULL;
    zli_lock_release(&lock);
    zl_graph_free(graph);
}

static const zli_recorder recorder = {add_command, record_event, follow_event, refuse, leave};

// ---- The public calls

static zl_status begin(zl_stream *stream, zl_graph *graph, zl_error **error) {
    if (stream->recorder || graph->info.is_capturing)
        return zli_capture_fail(error, ZL_CAPTURE_STATE, "the stream or the graph is in a capture already");
    capture *whole = zli_calloc(1, sizeof *whole);
    if (!whole) return zli_out_of_memory(error);
    zl_status status = enlist(whole, stream, error);
    if (!whole->origin) {
        free(whole);
        return status;
    }
    whole->origin->info =
        (zl_capture_info){sizeof(zl_capture_info), zli_graph_new_id(), graph, .is_origin = true};
    whole->next = captures;
    captures = whole;
    graph->info.is_capturing = true;
    graph->references++;
    return ZL_OK;
}

zl_status zl_capture_begin(zl_stream *stream, zl_graph *graph, zl_node *const *after, size_t after_count,
                           zl_error **error) {
    if (!stream) return zli_null("the stream", error);
    zli_lock_acquire(&lock);
    zl_status status = zli_graph_check_nodes(graph, after, after_count, error);
    if (!status) status = begin(stream, graph, error);
    bool has_begun = !status;
    if (!status) status = depend(member_of(stream), after, after_count, true, error);
    zli_lock_release(&lock);
    if (status && has_begun) leave(stream);
    return status;
}

static zl_status check_joined(const member *origin, zl_error **error) {
    if (!origin->next) return ZL_OK;
    zli_nodes ancestors = {0};
    uint64_t visit = zli_graph_ancestors(origin->last.items, origin->last.count, SIZE_MAX, &ancestors);
    ZLI_VECTOR_FREE(&ancestors);
    if (!visit) return zli_out_of_memory(error);
    for (const member *each = origin->next; each; each = each->next)
        for (size_t i = 0; i < each->last.count; i++)
            if (each->last.items[i]->visit != visit)
                return zli_capture_fail(error, ZL_CAPTURE_UNJOINED,
                                        "the first stream has not waited for all the work of the others");
    return ZL_OK;
}

zl_status zl_capture_end(zl_stream *stream, zl_error **error) {
    if (!stream) return zli_null("the stream", error);
    zli_lock_acquire(&lock);
    member *own = member_of(stream);
    if (own && !own->info.is_origin)
        return finish(own->capture,
                      zli_capture_fail(error, ZL_CAPTURE_UNMATCHED, "another stream began the capture"));
    zl_status status = check_valid(own, error);
    if (own && !status) status = check_joined(own, error);
    zl_graph *graph = own ? disband(own->capture) : NULL;
    zli_lock_release(&lock);
    zl_graph_free(graph);
    return status;
}

zl_status zl_capture_depend(zl_stream *stream, zl_node *const *nodes, size_t count, bool replace,
                            zl_error **error) {
    if (!stream) return zli_null("the stream", error);
    zli_lock_acquire(&lock);
    member *own = member_of(stream);
    zl_status status = check_valid(own, error);
    if (own && !status) status = zli_graph_check_nodes(own->info.graph, nodes, count, error);
    if (own && !status) status = depend(own, nodes, count, replace, error);
    zli_lock_release(&lock);
    return status;
}

void zl_capture_invalidate(zl_stream *stream) {
    if (!stream) return;
    zli_lock_acquire(&lock);
    invalidate(capture_of(member_of(stream)));
    zli_lock_release(&lock);
}

const zl_capture_info *zl_capture_describe(const zl_stream *stream) {
    member *own = stream ? member_of(stream) : NULL;
    return own ? &own->info : NULL;
}
