// What a kernel finds when it starts: hidden arguments, the dispatch packet and the initial registers.
#include "wave.h"
#include <string.h>

// The HSA dispatch packet, then the part of AMD's queue that holds the apertures.
typedef struct packet {
    uint16_t header, dimensions, block[3], reserved0;
    uint32_t threads[3], scratch_bytes, lds_bytes;
    uint64_t descriptor, kernarg, reserved1, signal;
    struct {
        uint32_t reserved[16], shared_aperture, private_aperture;
    } queue;
} packet;

register_counts declared_registers(const descriptor *fields) {
    unsigned vgprs = ((fields->resources1 & 63) + 1) * gpu.chip->vgpr_granule, agprs = 0;
    unsigned first_agpr = ((fields->resources3 & 63) + 1) * 4;
    if (gpu.chip->accumulators && first_agpr < vgprs) {
        agprs = vgprs - first_agpr;
        vgprs = first_agpr;
    }
    unsigned sgprs = gpu.chip->generation > 9 ? SGPR_VCC : ((fields->resources1 >> 6 & 15) + 1) * 8;
    return (register_counts){sgprs, vgprs < 256 ? vgprs : 256, agprs < 256 ? agprs : 256};
}

static unsigned dimensions(const launch *work) {
    if (work->grid[2] > 1 || work->block[2] > 1) return 3;
    return work->grid[1] > 1 || work->block[1] > 1 ? 2 : 1;
}

// The rest are zero: offsets, remainders, and the buffers of AMD's own device library.
static uint64_t hidden_value(const dispatch *run, const char *kind) {
    const launch *work = run->launch;
    const struct {
        const char *kind;
        uint64_t value;
    } known[] = {
        {"hidden_block_count_x", work->grid[0]},
        {"hidden_block_count_y", work->grid[1]},
        {"hidden_block_count_z", work->grid[2]},
        {"hidden_group_size_x", work->block[0]},
        {"hidden_group_size_y", work->block[1]},
        {"hidden_group_size_z", work->block[2]},
        {"hidden_grid_dims", dimensions(work)},
        {"hidden_dynamic_lds_size", work->dynamic_lds_bytes},
        {"hidden_shared_base", SHARED_APERTURE},
        {"hidden_private_base", PRIVATE_APERTURE},
        {"hidden_queue_ptr", run->packet->address + offsetof(packet, queue)},
    };
    for (size_t i = 0; i < COUNT(known); i++)
        if (!strcmp(known[i].kind, kind)) return known[i].value;
    return 0;
}

bool prepare_arguments(dispatch *run) {
    const launch *work = run->launch;
    const kernel *entry = work->kernel;
    run->kernarg = memory_allocate(MEMORY_INTERNAL, round_up(entry->kernarg_bytes + 1, 16));
    run->packet = memory_allocate(MEMORY_INTERNAL, sizeof(packet));
    if (!run->kernarg || !run->packet) return false;
    memcpy(run->kernarg->bytes, work->arguments, entry->kernarg_bytes);
    for (const argument *slot = entry->arguments; slot < entry->arguments + entry->argument_count; slot++) {
        if (!slot->hidden) continue;
        uint64_t value = hidden_value(run, slot->kind);
        memcpy(run->kernarg->bytes + slot->offset, &value, slot->size < 8 ? slot->size : 8);
    }
    packet fields = {.header = 2,
                     .dimensions = dimensions(work),
                     .scratch_bytes = work->scratch_bytes,
                     .lds_bytes = run->lds_bytes,
                     .descriptor = entry->descriptor_address,
                     .kernarg = run->kernarg->address,
                     .queue = {.shared_aperture = SHARED_APERTURE, .private_aperture = PRIVATE_APERTURE}};
    for (int axis = 0; axis < 3; axis++) {
        fields.block[axis] = work->block[axis];
        fields.threads[axis] = work->grid[axis] * work->block[axis];
    }
    memcpy(run->packet->bytes, &fields, sizeof fields);
    return true;
}

static void set_user_sgprs(wave *w, const descriptor *fields) {
    const dispatch *run = w->dispatch;
    const struct {
        unsigned count;
        uint64_t value[2];
    } inputs[] = {
        {4, {SCRATCH_ADDRESS | 1ULL << 63, (uint64_t)BUFFER_ADD_LANE << 32 | UINT32_MAX}},
        {2, {run->packet->address}},
        {2, {run->packet->address + offsetof(packet, queue)}},
        {2, {run->kernarg->address}},
        {2, {run->kernarg->address >> 12}}, // The dispatch id: any number that differs between launches.
        {2, {SCRATCH_ADDRESS}},
        {1, {run->launch->scratch_bytes}},
    };
    unsigned next = 0;
    for (size_t i = 0; i < COUNT(inputs); i++) {
        if (!(fields->properties >> i & 1)) continue;
        memcpy(&w->sgpr[next], inputs[i].value, inputs[i].count * sizeof(uint32_t));
        next += inputs[i].count;
    }
    size_t preloaded = fields->preload & 31, first = fields->preload >> 7;
    if (!preloaded || (first + preloaded) * 4 > run->kernarg->size) return;
    memcpy(&w->sgpr[next], run->kernarg->bytes + first * 4, preloaded * 4);
    w->pc += 256; // Past the prologue that loads them on firmware that cannot.
}

static void set_system_sgprs(wave *w, const descriptor *fields) {
    unsigned next = fields->resources2 >> 1 & 31, wanted = fields->resources2 >> 7;
    const uint32_t *id = w->block->id;
    if (gpu.chip->generation >= 12) {
        w->sgpr[SGPR_TTMP + 7] = (id[1] & 0xffff) | (wanted & 4 ? id[2] << 16 : 0);
        w->sgpr[SGPR_TTMP + 8] = w->index << 25;
        w->sgpr[SGPR_TTMP + 9] = id[0];
        return;
    }
    for (int axis = 0; axis < 3; axis++)
        if (wanted >> axis & 1) w->sgpr[next++] = id[axis];
    if (wanted & 8)
        w->sgpr[next++] = (uint32_t)!w->index << 31 | w->index << 20 | w->dispatch->waves_per_block;
    if (fields->resources2 & 1 && !gpu.chip->packed_ids) w->sgpr[next] = SCRATCH_WAVE_OFFSET;
}

static void set_thread_ids(wave *w, const descriptor *fields) {
    const uint32_t *size = w->dispatch->launch->block;
    unsigned first = w->index * w->lanes, left = size[0] * size[1] * size[2] - first;
    unsigned count = left < w->lanes ? left : w->lanes, last_axis = fields->resources2 >> 11 & 3;
    for (unsigned lane = 0; lane < count; lane++) {
        unsigned thread = first + lane;
        unsigned id[3] = {thread % size[0], thread / size[0] % size[1], thread / size[0] / size[1]};
        w->vgpr[0][lane] = id[0];
        for (unsigned axis = 1; axis <= last_axis && axis < 3; axis++) {
            if (gpu.chip->packed_ids)
                w->vgpr[0][lane] |= id[axis] << 10 * axis;
            else
                w->vgpr[axis][lane] = id[axis];
        }
    }
    w->sgpr[SGPR_EXEC + 1] = 0;
    write_mask(w, SGPR_EXEC, low_bits(count));
}

void initialise_wave(wave *w) {
    const kernel *entry = w->dispatch->launch->kernel;
    const descriptor *fields = &entry->descriptor;
    fill_with_garbage(w->sgpr, sizeof w->sgpr);
    fill_with_garbage(w->vgpr, w->dispatch->limits.vgprs * sizeof *w->vgpr);
    fill_with_garbage(w->vgpr + FIRST_AGPR, w->dispatch->limits.agprs * sizeof *w->vgpr);
    w->sgpr[SGPR_SCC] &= 1;
    w->lanes = gpu.chip->lanes;
    w->code = entry->module;
    w->pc = entry->descriptor_address - w->code->image->address + fields->entry_offset;
    w->mode = fields->resources1 >> 12 & 0xff;
    if (gpu.chip->generation < 12) {
        w->mode |= fields->resources1 >> 21 & 1 ? MODE_DX10_CLAMP : 0;
        w->mode |= fields->resources1 >> 23 & 1 ? MODE_IEEE : 0;
    }
    set_user_sgprs(w, fields);
    set_system_sgprs(w, fields);
    set_thread_ids(w, fields);
}
