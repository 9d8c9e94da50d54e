#include "profile/observe.h"

#include "exec/device/observer.h"
#include "exec/program/program.h"
#include "profile/timing.h"
#include "support/compiling.h"

static float occupancy_of(zl_device *device, const zli_launch *launch) {
    const zl_device_info *info = &device->info;
    if (info->kind == ZL_DEVICE_CPU) return 0;
    uint32_t threads = launch->block[0] * launch->block[1] * launch->block[2], blocks = 0;
    if (launch->slots) // The grid runs in parts of so many clusters.
        blocks =
            (uint32_t)(launch->slots *
                       zli_max((uint64_t)launch->cluster[0] * launch->cluster[1] * launch->cluster[2], 1));
    else if (!device->backend->occupancy(device, launch->variant, threads, launch->shared_bytes, &blocks,
                                         NULL))
        blocks *= info->multiprocessors;
    uint64_t lanes = zli_align(zli_launched_threads(&launch->variant->entry, threads),
                               launch->variant->image->object->wave_size);
    uint64_t room = (uint64_t)info->multiprocessors * info->max_threads_per_multiprocessor;
    return (float)zli_min(blocks * lanes, room) / (float)room;
}

static zli_record describe_launch(zl_device *device, const zli_launch *launch) {
    const zli_entry *entry = &launch->variant->entry;
    zli_record record = {zli_record_name(NULL, launch->variant->signature->name),
                         zli_record_name(device->name, NULL),
                         .bytes = (uint64_t)zli_static_shared_bytes(entry) + launch->shared_bytes,
                         .registers = entry->vector_registers,
                         .occupancy = occupancy_of(device, launch),
                         .activity = ZL_ACTIVITY_KERNEL,
                         .is_scheduled = entry->slow_path != NULL};
    memcpy(record.grid, launch->grid, sizeof record.grid);
    memcpy(record.block, launch->block, sizeof record.block);
    return record;
}

static bool is_on_device(const void *address) {
    zli_allocation found;
    return zli_memory_owner(address, &found) &&
           (zli_is_device_memory(found.kind) || found.kind == ZL_MEMORY_MANAGED);
}

static zli_record describe_write(const zl_device *device, const zli_rows *rows) {
    static const char *const copies[2][2] = {{"copy within host", "copy to device"},
                                             {"copy to host", "copy within device"}};
    const char *verb =
        rows->pattern_bytes ? "fill" : copies[is_on_device(rows->from)][is_on_device(rows->to)];
    return (zli_record){zli_record_name(verb, NULL), zli_record_name(device->name, NULL),
                        .bytes = rows->row_bytes * rows->row_count, .activity = ZL_ACTIVITY_COPY};
}

static zl_status finish(zl_status queued, zli_timing *timing, zl_stream *stream, zli_record *record) {
    if (timing) zli_timing_end(timing, stream, queued ? NULL : record);
    if (!timing && !queued) zli_record_lose();
    return queued;
}

// Each is described first, since the time between the two events counts as the work's.
static zl_status observe_launch(zli_launcher *queue, zl_stream *stream, const zli_launch *launch,
                                zl_error **error) {
    zli_record record = describe_launch(stream->device, launch);
    zli_timing *timing = zli_timing_begin(stream);
    return finish(queue(stream, launch, error), timing, stream, &record);
}

static zl_status observe_write(zli_writer *queue, zl_stream *stream, const zli_rows *rows, zl_error **error) {
    zli_record record = describe_write(stream->device, rows);
    zli_timing *timing = zli_timing_begin(stream);
    return finish(queue(stream, rows, error), timing, stream, &record);
}

static zl_status observe_call(zl_stream *stream, zl_host_function function, void *user, zl_error **error) {
    const zl_device *device = stream->device;
    zli_record record = {zli_record_name("host function", NULL), zli_record_name(device->name, NULL),
                         .activity = ZL_ACTIVITY_CALL};
    zli_timing *timing = zli_timing_begin(stream);
    return finish(device->backend->stream_call(stream, function, user, error), timing, stream, &record);
}

static void observe_compiling(uint64_t start, const char *verb, const char *kernel) {
    static atomic_uint thread_count;
    static _Thread_local uint32_t thread;
    if (!zli_running_profiles) return;
    if (!thread) thread = ++thread_count;
    zli_record_add(&(zli_record){zli_record_name(verb, kernel), zli_record_name(NULL, NULL), start,
                                 zli_clock_nanoseconds() - start, .track = thread,
                                 .activity = ZL_ACTIVITY_COMPILE, .is_timed = true});
}

static void start(void) {
    static const zli_observer observer = {observe_launch, observe_write, observe_call, zli_timings_leave};
    static zli_compile_listener listener = {.end = observe_compiling};
    zli_work_observer = &observer;
    zli_listen_to_compiling(&listener);
}

void zli_observe_process(void) {
    static zli_once is_started;
    zli_run_once(&is_started, start);
}
