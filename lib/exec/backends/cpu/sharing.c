/* What the cpu device shares with other processes. Allocations lie in private pages, which are the fastest
 * and which fork copies, until one is shared: then its chunk moves into shared memory, at the same address.
 * A shared event is a ring of counters: see ring.h. */
#include "exec/backends/cpu/cpu.h"

#include "os/text.h"
#include "support/memory.h"

#include <errno.h>
#include <string.h>

enum { MEMORY_TICKET = 0x316d6c7a, EVENT_TICKET = 0x31656c7a }; // "zlm1" and "zle1".

typedef struct ticket_fields {
    uint64_t kind;
    zli_shared_place place;
    uint64_t bytes;
} ticket_fields;

_Static_assert(sizeof(ticket_fields) <= sizeof(zl_ticket), "it must fit");

static zl_status cannot_share(int number, zl_error **error) {
    zl_status status = zli_fail(error, ZL_ERROR_MEMORY, "cannot share with other processes on cpu: %s",
                                zli_reason_of(number).text);
    if (number != EMFILE) return status;
    return zli_hint(error, status, "what is shared keeps a file open: raise the limit with `ulimit -n`");
}

// The whole pages around some bytes.
static zli_pages pages_around(char *start, size_t bytes) {
    size_t lead_bytes = (uintptr_t)start % ZLI_PAGE_BYTES;
    return (zli_pages){start - lead_bytes, .bytes = zli_align(lead_bytes + bytes, ZLI_PAGE_BYTES)};
}

static zl_status map_part(int descriptor, uint64_t offset, uint64_t bytes, void **start, zl_error **error) {
    size_t whole_bytes = zli_shared_size(descriptor), lead_bytes = offset % ZLI_PAGE_BYTES;
    if (!bytes || offset > whole_bytes || bytes > whole_bytes - offset)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the ticket is damaged");
    zli_pages pages = {.bytes = zli_align(lead_bytes + bytes, ZLI_PAGE_BYTES)};
    pages.start = zli_pages_reserve(pages.bytes, ZLI_PAGE_BYTES, NULL);
    if (!pages.start) return cannot_share(ENOMEM, error);
    int number = zli_shared_map(descriptor, offset - lead_bytes, pages.bytes, pages.start);
    if (number) zli_pages_unmap(&pages);
    *start = pages.start + lead_bytes;
    return number ? cannot_share(number, error) : ZL_OK;
}

static zl_status open_ticket(const zl_ticket *ticket, uint64_t kind, ticket_fields *fields, void **start,
                             zl_error **error) {
    memcpy(fields, ticket, sizeof *fields);
    if (fields->kind != kind ||
        (kind == EVENT_TICKET && (fields->place.offset || fields->bytes != sizeof(zli_ring))))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the ticket is not for %s of the cpu device",
                        kind == MEMORY_TICKET ? "memory" : "an event");
    if (zli_shared_is_own(&fields->place.name))
        return zli_fail(error, ZL_ERROR_UNSUPPORTED, "a process cannot open its own ticket");
    int descriptor = -1, number = zli_shared_open(&fields->place.name, &descriptor);
    if (number)
        return zli_hint(
            error,
            zli_fail(error, ZL_ERROR_ARGUMENT, "cannot open the ticket of process %d: %s",
                     fields->place.name.process, zli_reason_of(number).text),
            "that process must be running, as the same user and in the same container, and must not "
            "have freed what it shared");
    const zli_shared_place *place = &fields->place;
    bool is_stale = kind == MEMORY_TICKET &&
                    zli_shared_count(descriptor, place->generation_offset, 0) != place->generation;
    zl_status status = is_stale ? zli_fail(error, ZL_ERROR_ARGUMENT, "the ticket's memory has been freed")
                                : map_part(descriptor, place->offset, fields->bytes, start, error);
    zli_shared_close(descriptor);
    return status;
}

// ---- Memory

static zl_status share_memory(zl_device *device, void *start, size_t bytes, zl_ticket *ticket,
                              zl_error **error) {
    zli_cpu *cpu = device->native;
    ticket_fields fields = {MEMORY_TICKET, .bytes = bytes};
    int number = 0;
    if (!zli_allocator_find_shared(&cpu->allocator, start, &fields.place)) {
        zli_cpu_pause(cpu); // A write during the move would be lost.
        number = zli_allocator_share(&cpu->allocator, start);
        zli_cpu_resume(cpu);
        zli_allocator_find_shared(&cpu->allocator, start, &fields.place);
    }
    if (number) return cannot_share(number, error);
    memcpy(ticket, &fields, sizeof fields);
    return ZL_OK;
}

static zl_status open_memory(zl_device *device, const zl_ticket *ticket, void **start, size_t *bytes,
                             zl_error **error) {
    (void)device;
    ticket_fields fields;
    zl_status status = open_ticket(ticket, MEMORY_TICKET, &fields, start, error);
    *bytes = fields.bytes;
    return status;
}

static void close_memory(zl_device *device, void *start, size_t bytes) {
    (void)device;
    zli_pages pages = pages_around(start, bytes);
    zli_pages_unmap(&pages);
}

static void revoke_memory(zl_device *device, void *start) {
    zli_allocator_revoke(&((zli_cpu *)device->native)->allocator, start);
}

// ---- Events

static zl_status make_ring(zli_mark *mark, zl_error **error) {
    int number = zli_shared_create(sizeof(zli_ring), &mark->name);
    if (number) return cannot_share(number, error);
    void *start = NULL;
    zl_status status = map_part(mark->name.descriptor, 0, sizeof(zli_ring), &start, error);
    mark->ring = start;
    if (status) zli_shared_close(mark->name.descriptor);
    mark->owns_name = true;
    return status;
}

static zl_status create_event(zl_event *event, const zl_ticket *ticket, zl_error **error) {
    zli_mark *mark = event->native = zli_calloc(1, sizeof *mark);
    if (!mark) return zli_out_of_memory(error);
    mark->owners = 1;
    ticket_fields fields;
    void *opened = NULL;
    zl_status status =
        ticket ? open_ticket(ticket, EVENT_TICKET, &fields, &opened, error) : make_ring(mark, error);
    if (ticket) {
        mark->name = fields.place.name;
        mark->ring = opened;
    }
    if (status) free(mark);
    return status;
}

static zl_status share_event(zl_event *event, zl_ticket *ticket, zl_error **error) {
    (void)error;
    const zli_mark *mark = event->native;
    memcpy(ticket, &(ticket_fields){EVENT_TICKET, {.name = mark->name}, sizeof(zli_ring)},
           sizeof(ticket_fields));
    return ZL_OK;
}

const zli_sharing_backend zli_cpu_sharing = {share_memory, open_memory, close_memory,
                                             create_event, share_event, revoke_memory};

static zl_value_step step_of(const zli_mark *mark, uint64_t record, bool waits) {
    return (zl_value_step){(void *)&zli_ring_slot(mark->ring, record)->reached, sizeof record, record, waits,
                           ZL_COMPARISON_AT_LEAST};
}

zl_status zli_shared_event_queue(zl_stream *stream, zli_mark *mark, bool waits, zl_error **error) {
    uint64_t record = waits ? mark->ring->latest : zli_ring_add_record(mark->ring);
    zli_task task = {TASK_VALUE, .value = {step_of(mark, record, waits), mark}, .piece_count = 1};
    zl_status status = zli_cpu_submit(stream->device->native, stream->native, &task, error);
    if (status && !waits) zli_value_write(&task.value.step); // Others may be waiting for it already.
    return status;
}

bool zli_shared_event_reach(const zli_mark *mark, uint64_t *record, uint64_t nanoseconds) {
    if (!*record) *record = mark->ring->latest;
    zl_value_step step = step_of(mark, *record, true);
    uint64_t start = zli_clock_nanoseconds();
    for (uint64_t pause = ZLI_FIRST_POLL_NANOSECONDS; !zli_value_is_there(&step);
         pause = zli_next_poll(pause)) {
        bool is_late = zli_clock_nanoseconds() - start >= nanoseconds;
        if ((is_late || pause == ZLI_LONGEST_POLL_NANOSECONDS) && zli_ring_is_abandoned(mark->ring, *record))
            break;
        if (is_late) return false;
        zli_clock_sleep(pause);
    }
    return true;
}

zl_status zli_shared_event_wait(const zli_mark *mark, bool *done, zl_error **error) {
    uint64_t record = 0;
    bool is_over = zli_shared_event_reach(mark, &record, done ? 0 : UINT64_MAX);
    bool is_reached = zli_ring_slot(mark->ring, record)->reached >= record;
    if (done) *done = is_reached;
    return is_over && !is_reached ? zli_fail_abandoned(error) : ZL_OK;
}
