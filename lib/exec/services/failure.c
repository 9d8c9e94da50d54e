// Turns the report of a kernel's failure into an error.
#include "exec/device/device.h"

#include "support/memory.h"
#include "support/symbol.h"

#include <inttypes.h>

static const struct {
    zl_status status;
    const char *what, *hint;
} kinds[] = {
    [ZLI_FAILURE_TRAP] = {ZL_ERROR_TRAP, "trap", NULL},
    [ZLI_FAILURE_ASSERT] = {ZL_ERROR_ASSERT, "assertion failed", NULL},
    [ZLI_FAILURE_STACK] = {ZL_ERROR_ADDRESS, "stack overflow", "raise " ZLI_STACK_LIMIT_ADVICE},
    [ZLI_FAILURE_CALL] = {ZL_ERROR_ADDRESS, "call through a pointer that is no function of that signature",
                          NULL},
    [ZLI_FAILURE_DEADLOCK] = {ZL_ERROR_TRAP, "deadlock: every thread of the block waits for another",
                              "check that all the threads that a barrier or a mask names reach it"},
    [ZLI_FAILURE_NO_GRID] = {ZL_ERROR_TRAP, "trap",
                             "grid.sync() traps unless the launch is cooperative, and this one was not"},
    [ZLI_FAILURE_TENSOR_MAP] =
        {ZL_ERROR_TRAP, "a tensor copy does not fit its tensor map",
         "check the rank, the mode and a reduction's type; the box must start at a multiple of 16 bytes, "
         "for a store not before the tensor, and in shared memory at a multiple of 128"},
    [ZLI_FAILURE_ADDRESS] = {ZL_ERROR_ADDRESS, "bad address", NULL},
    [ZLI_FAILURE_SURFACE] = {ZL_ERROR_ADDRESS, "access outside a surface", "x counts bytes, not texels"},
    [ZLI_FAILURE_SURFACE_ALIGNMENT] = {ZL_ERROR_ADDRESS, "misaligned access to a surface",
                                       "x counts bytes, not texels"},
    [ZLI_FAILURE_HANDLE] = {ZL_ERROR_ADDRESS,
                            "a kernel read a texture through a handle that no texture can have", NULL},
#define OR_SKIP(name) "; ZL_CHECK_SKIP=" name " turns this check off"
    [ZLI_FAILURE_RACE_OF_LANES] =
        {ZL_ERROR_ADDRESS, "",
         "use atomics for an update such as +=, or let one thread write; otherwise put __syncthreads() "
         "between the two, or __syncwarp() if only one warp shares the data" OR_SKIP("races")},
    [ZLI_FAILURE_RACE_OF_WARPS] =
        {ZL_ERROR_ADDRESS, "",
         "put a barrier, __syncthreads(), between the two, let one thread write, or use atomics" OR_SKIP(
             "races")},
    [ZLI_FAILURE_RACE_OF_BLOCKS] = {ZL_ERROR_ADDRESS, "",
                                    "blocks run in no order: use a separate output, a second kernel or "
                                    "atomics, or __threadfence() before an atomic flag" OR_SKIP("races")},
    [ZLI_FAILURE_RACE_WITH_COPY] =
        {ZL_ERROR_ADDRESS, "",
         "the copy is in flight until its own thread has waited for it, with cp.async.wait_group or an "
         "mbarrier; other threads need a barrier after that" OR_SKIP("races")},
    [ZLI_FAILURE_UNWRITTEN] =
        {ZL_ERROR_ADDRESS, "",
         "shared memory does not start as zeros: write it first, and then call __syncthreads()" OR_SKIP(
             "unwritten")},
    [ZLI_FAILURE_OVERRUN] = {ZL_ERROR_ADDRESS, "",
                             "check the index against the array's size" OR_SKIP("arrays")},
    [ZLI_FAILURE_MISSED_BARRIER] = {ZL_ERROR_ADDRESS, "",
                                    "every thread that has not exited must reach it: move it out of the "
                                    "branch, or give the loop the same count for all" OR_SKIP("barriers")},
    [ZLI_FAILURE_NO_SHADOW] = {ZL_ERROR_MEMORY, "no memory is left to check for races",
                               "use a smaller input" OR_SKIP("races")},
#undef OR_SKIP
};

static uint64_t distance(zli_range range, uint64_t address) {
    if (address < range.start) return range.start - address;
    return address - range.start < range.bytes ? 0 : address - range.start - range.bytes;
}

// NULL if nothing is near enough to be what the kernel meant.
static const char *find_nearest(const zli_ranges *checked, const zli_report *report, zli_range *range) {
    static const char *const names[] = {[ZLI_REGION_SHARED] = "the block's shared memory",
                                        [ZLI_REGION_LOCAL] = "local memory",
                                        [ZLI_REGION_ARGUMENTS] = "the kernel's arguments",
                                        [ZLI_REGION_HEAP] = "a block from malloc"};
    *range = (zli_range){report->region_start, report->region_bytes};
    if (report->region != ZLI_REGION_GLOBAL)
        return report->region < ZLI_COUNT(names) && range->start ? names[report->region] : NULL;
    const char *name = NULL;
    uint64_t nearest = 1ULL << 36; // As far as a 32-bit index into 16-byte items reaches.
    for (size_t i = 0; i < checked->ranges.count; i++) {
        if (distance(checked->ranges.items[i], report->address) >= nearest) continue;
        *range = checked->ranges.items[i];
        name = checked->names.items[i];
        nearest = distance(*range, report->address);
    }
    return report->address < 4096 ? NULL : name;
}

static void describe_access(const zli_ranges *checked, const zli_report *report, zli_text *text) {
    if (report->access == ZLI_ACCESS_FREE) {
        zli_text_format(text, "free of 0x%" PRIx64 ", which is not from malloc or was freed already",
                        report->address);
        return;
    }
    zli_text_format(text, "%s %s ", report->misalignment ? "misaligned" : "out-of-bounds",
                    report->access == ZLI_ACCESS_WRITE ? "write" : "read");
    if (report->bytes) zli_text_format(text, "of %u bytes ", report->bytes);
    zli_text_add(text, "at ");
    zli_range range;
    const char *name = find_nearest(checked, report, &range);
    if (name)
        zli_text_format(text, "offset %" PRId64 " of %s (%" PRIu64 " bytes at 0x%" PRIx64 ")",
                        (int64_t)(report->address - range.start), name, range.bytes, range.start);
    else
        zli_text_format(text, "0x%" PRIx64 ", which is near no allocation", report->address);
    if (report->misalignment)
        zli_text_format(text, ", which must be aligned to %u bytes", report->misalignment);
}

static void name_kernel(const zli_report *report, zli_text *text) {
    zli_arena arena = {0};
    const char *kernel = zli_symbol_source_name(&arena, report->kernel);
    zli_text_format(text, ", in kernel %s", kernel ? kernel : report->kernel);
    zli_arena_free(&arena);
}

static void add_index(const char *what, const uint32_t index[3], zli_text *text) {
    zli_text_format(text, ", %s (%u, %u, %u)", what, index[0], index[1], index[2]);
}

static zl_status describe(const zl_device *device, uint32_t kind, zli_report *report, zl_error **error) {
    if (kind >= ZLI_COUNT(kinds))
        return zli_hint(error, zli_fail(error, ZL_ERROR_ADDRESS, "a kernel overwrote zl's own memory"),
                        "find the write with ZL_DEVICE=cpu ZL_CHECK=1");
    report->kernel[sizeof report->kernel - 1] = report->file[sizeof report->file - 1] = 0;
    report->function[sizeof report->function - 1] = report->message[sizeof report->message - 1] = 0;
    zli_text text = {0};
    if (kind == ZLI_FAILURE_ADDRESS && report->access)
        describe_access(&device->services.checked, report, &text);
    else
        zli_text_add(&text, kinds[kind].what);
    if (kind == ZLI_FAILURE_STACK)
        zli_text_format(&text, " past %zu bytes", zl_device_limit(device, ZL_LIMIT_STACK));
    bool is_worded = kind >= ZLI_FAILURE_RACE_OF_LANES; // By check/report.c.
    if (*report->message) zli_text_format(&text, is_worded ? "%s" : ": `%s`", report->message);
    if (*report->function && !is_worded) zli_text_format(&text, " in %s", report->function);
    if (kind != ZLI_FAILURE_HANDLE) {
        name_kernel(report, &text);
        add_index("block", report->block, &text);
        add_index("thread", report->thread, &text);
    }
    if (is_worded) zli_text_add(&text, report->function);
    zli_place place = {*report->file ? report->file : NULL, .line = report->line};
    zl_status status = text.failed ? zli_out_of_memory(error)
                                   : zli_fail_at(error, kinds[kind].status, &place, "%s", text.data);
    zli_text_free(&text);
    const char *hint = kinds[kind].hint;
    if (kind == ZLI_FAILURE_ADDRESS && report->access && report->region == ZLI_REGION_SHARED &&
        !report->misalignment)
        hint = "check the index; an extern __shared__ array has only the bytes that the launch gives it";
    return hint ? zli_hint(error, status, "%s", hint) : status;
}

static const struct {
    zl_status status;
    const char *what, *hint;
} faults[] = {
#define FIND_IT "ZL_CHECK=1 finds the first bad access, with its thread and line"
    [ZLI_FAULT_NO_MEMORY] = {ZL_ERROR_MEMORY, "no memory is left for a block's stack and shared memory",
                             "each block that waits for others needs 3 MiB of address space"},
    [ZLI_FAULT_ACCESS] = {ZL_ERROR_ADDRESS, NULL, FIND_IT},
    [ZLI_FAULT_UNKNOWN_ADDRESS] = {ZL_ERROR_ADDRESS, "misaligned or wild address", FIND_IT},
    [ZLI_FAULT_STACK] = {ZL_ERROR_ADDRESS, "stack overflow", FIND_IT},
    [ZLI_FAULT_INSTRUCTION] = {ZL_ERROR_ADDRESS, "illegal instruction, as after a write past a local array",
                               FIND_IT},
#undef FIND_IT
};

static zl_status describe_fault(zl_device *device, const zli_fault *fault, zl_error **error) {
    zli_text text = {0};
    zli_ranges listed = {0};
    if (fault->kind == ZLI_FAULT_ACCESS) {
        zli_ranges_list(device, &listed); // With a part of the list, the message only says less.
        listed.ranges.count = listed.names.count;
        describe_access(&listed, &fault->report, &text);
    } else {
        zli_text_add(&text, faults[fault->kind].what);
    }
    zli_ranges_free(&listed);
    name_kernel(&fault->report, &text);
    if (fault->kind != ZLI_FAULT_NO_MEMORY) add_index("block", fault->report.block, &text);
    zl_status status = text.failed
                           ? zli_out_of_memory(error)
                           : zli_hint(error, zli_fail(error, faults[fault->kind].status, "%s", text.data),
                                      "%s", faults[fault->kind].hint);
    zli_text_free(&text);
    return status;
}

zl_status zli_fail_abandoned(zl_error **error) {
    return zli_fail(error, ZL_ERROR_DEVICE,
                    "the process that recorded a shared event ended before reaching it");
}

zl_status zli_fault_report(zl_device *device, zl_stream *stream, zl_event *event, zl_error **error) {
    zli_fault fault;
    if (!device->backend->take_fault || !device->backend->take_fault(device, stream, event, &fault))
        return ZL_OK;
    return fault.kind == ZLI_FAULT_ABANDONED ? zli_fail_abandoned(error)
                                             : describe_fault(device, &fault, error);
}

// Any of them may have failed: a device drops the failures that come while it holds one.
static bool may_have_failed(const zli_services *services, uint64_t first, uint64_t last) {
    return first && first <= services->failed_by && last > services->failed_after;
}

void zli_suspects_add(const zli_services *services, zli_suspects *suspects, uint64_t first, uint64_t last) {
    if (!first) return;
    uint64_t old_first = suspects->first, old_last = suspects->last;
    bool cleared = old_last <= services->drained_at && !may_have_failed(services, old_first, old_last);
    if (!old_first || first < old_first || cleared) suspects->first = first;
    if (last > old_last) suspects->last = last;
}

static zl_status repeat(const zl_error *kept, zl_error **error) {
    zl_status status = zli_fail(error, zl_error_status(kept), "%s", zl_error_message(kept));
    return *zl_error_hint(kept) ? zli_hint(error, status, "%s", zl_error_hint(kept)) : status;
}

zl_status zli_failure_report(zl_device *device, uint64_t first, uint64_t last, bool takes_any,
                             zl_error **error) {
    zli_services *services = &device->services;
    zl_status status = zli_services_collect(device, error);
    if (status || !(may_have_failed(services, first, last) || (takes_any && services->unreported)))
        return status;
    zli_lock_acquire(&services->lock);
    services->unreported = false;
    status = services->last_family_error
                 ? repeat(services->last_family_error, error)
                 : describe(device, services->last_kind, &services->last_report, error);
    zli_lock_release(&services->lock);
    return status;
}
