/* Launches whose shared memory lies in global memory. The grid runs in parts, one after another in the same
 * memory, so that its size does not matter. With clusters, all the blocks of a part fit the device at once.
 */
#include "exec/device/device.h"

#include "support/memory.h"

#include <string.h>

enum { ROUNDS_IN_PART = 4 }; // Without clusters. The device drains at the end of each part.

static uint32_t cluster_size(const zli_launch *launch, int axis) {
    return (uint32_t)zli_max(launch->cluster[axis], 1);
}

static uint32_t cluster_blocks(const zli_launch *launch) {
    return cluster_size(launch, 0) * cluster_size(launch, 1) * cluster_size(launch, 2);
}

static size_t power_of_two_from(size_t bytes) {
    size_t power = ZLI_BACKING_ALIGNMENT;
    while (power < bytes) power *= 2;
    return power;
}

// What a block takes, with `spare` bytes more.
static uint32_t room_of(const zli_launch *launch, size_t spare) {
    const zli_entry *entry = &launch->variant->entry;
    size_t bytes =
        zli_max(entry->backed_bytes + launch->shared_bytes, entry->shared_bytes + 1) - entry->shared_bytes;
    return (uint32_t)(entry->kind == ZLI_VARIANT_CLUSTER
                          ? power_of_two_from(zli_min(bytes + spare, ZLI_BACKED_SHARED_BYTES))
                          : zli_align(bytes, ZLI_BACKING_ALIGNMENT));
}

// mapa must not take the address just past a block's memory for the start of the next block's.
static uint32_t stride_of(const zli_launch *launch) { return room_of(launch, 1); }

// A multiprocessor counts as having ZLI_BACKED_SHARED_BYTES, which bounds the memory.
zl_status zli_placement_count(zl_device *device, const zli_launch *launch, uint32_t *slots,
                              zl_error **error) {
    uint32_t each = 0, threads = launch->block[0] * launch->block[1] * launch->block[2];
    zl_status status = device->backend->occupancy(device, launch->variant, threads, 0, &each, error);
    uint32_t multiprocessors = device->info.multiprocessors, blocks = cluster_blocks(launch);
    bool fits = each * multiprocessors >= blocks || device->backend->parks_blocks;
    uint64_t held = zli_min(each, ZLI_BACKED_SHARED_BYTES / room_of(launch, 0)) * multiprocessors;
    *slots = fits ? (uint32_t)zli_max(held / blocks, 1) : 0;
    return status;
}

// The clusters along each axis of a part. It holds whole rows or layers of the grid where it can, so that
// blocks start in their usual order.
static void choose_box(const zli_launch *launch, uint32_t box[3]) {
    uint32_t left = launch->slots * (launch->cluster[0] ? 1 : ROUNDS_IN_PART);
    for (int i = 0; i < 3; i++) {
        box[i] = (uint32_t)zli_min(launch->grid[i] / cluster_size(launch, i), left);
        left /= box[i];
    }
}

static bool advance(const zli_launch *whole, zli_launch *part) {
    for (int i = 0; i < 3; i++) {
        part->origin[i] += part->grid[i];
        if (part->origin[i] < whole->grid[i]) return true;
        part->origin[i] = 0;
    }
    return false;
}

static zl_status queue_parts(zl_stream *stream, const zli_launch *whole, const uint32_t box[3],
                             zli_placement *placement, const zli_rows *barriers, zl_error **error) {
    const zli_backend *backend = stream->device->backend;
    zli_launch part = *whole;
    part.shared_bytes = 0;
    part.cooperative |= whole->cluster[0] != 0;
    part.argument_bytes += sizeof *placement;
    part.arguments = zli_malloc(part.argument_bytes);
    if (!part.arguments) return zli_out_of_memory(error);
    memcpy(part.arguments, whole->arguments, whole->argument_bytes);
    zl_status status = ZL_OK;
    do {
        for (int i = 0; i < 3; i++) {
            part.grid[i] =
                (uint32_t)zli_min((uint64_t)box[i] * placement->cluster[i], whole->grid[i] - part.origin[i]);
            placement->origin[i] = part.origin[i];
        }
        memcpy((char *)part.arguments + whole->argument_bytes, placement, sizeof *placement);
        if (barriers->row_bytes) status = backend->write(stream, barriers, error);
        if (!status) status = backend->launch(stream, &part, error);
    } while (!status && advance(whole, &part));
    free(part.arguments);
    return status;
}

static size_t barrier_bytes(const zli_launch *launch, const uint32_t box[3]) {
    bool has_barriers = launch->variant->entry.kind == ZLI_VARIANT_CLUSTER;
    return has_barriers * sizeof(zli_cluster_barrier) * box[0] * box[1] * box[2];
}

size_t zli_placement_bytes(const zli_launch *launch) {
    uint32_t box[3];
    choose_box(launch, box);
    size_t blocks = (size_t)box[0] * box[1] * box[2] * cluster_blocks(launch);
    return barrier_bytes(launch, box) + ZLI_BACKING_ALIGNMENT + blocks * stride_of(launch);
}

zl_status zli_placement_queue(zl_stream *stream, const zli_launch *launch, char *memory, zl_error **error) {
    uint32_t box[3];
    choose_box(launch, box);
    zli_placement placement = {.row_slots = box[0],
                               .layer_slots = box[0] * box[1],
                               .stride = stride_of(launch),
                               .dynamic_shared_bytes = launch->shared_bytes};
    for (int i = 0; i < 3; i++) {
        placement.grid[i] = launch->grid[i];
        placement.cluster[i] = cluster_size(launch, i);
    }
    zli_rows barriers = {memory, .row_bytes = barrier_bytes(launch, box), .row_count = 1, .pattern_bytes = 4};
    placement.barriers = (uintptr_t)memory;
    placement.shared = zli_align(placement.barriers + barriers.row_bytes, ZLI_BACKING_ALIGNMENT);
    return queue_parts(stream, launch, box, &placement, &barriers, error);
}

zl_status zli_placement_launch(zl_stream *stream, const zli_launch *launch, zl_error **error) {
    zli_backing *backing = NULL;
    zl_status status =
        zli_backing_take(stream, power_of_two_from(zli_placement_bytes(launch)), &backing, error);
    if (!backing) return status;
    status = zli_placement_queue(stream, launch, backing->memory, error);
    // Some parts may be queued even after a failure.
    zl_status recorded = zli_event_queue(backing->done, stream, status ? NULL : error);
    return status ? status : recorded;
}
