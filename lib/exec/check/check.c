// The state of a checked launch, and of its blocks from their start to their end.
#include "exec/check/watcher.h"

#include "os/context.h"
#include "support/memory.h"

#include <string.h>

static unsigned wanted_checks(void) {
    static const struct {
        const char *name;
        unsigned checks;
    } kinds[] = {{"races", CHECKS_RACES},       {"unwritten", CHECKS_UNWRITTEN}, {"arrays", CHECKS_ARRAYS},
                 {"barriers", CHECKS_BARRIERS}, {"lanes", CHECKS_LANES},         {"all", UINT8_MAX}};
    unsigned checks = UINT8_MAX;
    for (const char *at = getenv("ZL_CHECK_SKIP"); at && *at; at += *at == ',') {
        size_t length = strcspn(at, ",");
        for (size_t i = 0; i < ZLI_COUNT(kinds); i++)
            if (strlen(kinds[i].name) == length && zli_starts_with(at, kinds[i].name))
                checks &= ~kinds[i].checks;
        at += length;
    }
    return checks;
}

zli_check *zli_check_create(zl_device *device, const zli_launch *launch) {
    zli_check *check = zli_malloc(sizeof *check);
    if (!check) return NULL;
    *check = (zli_check){device, launch, wanted_checks()};
    zli_lock_init(&check->lock, ZLI_LOCK_BRIEF);
    return check;
}

static void free_watcher(watcher *w) {
    zli_order_reset(w);
    for (size_t i = 0; w->copies && i < MOST_WARPS; i++) ZLI_VECTOR_FREE(&w->copies[i].in_flight);
    free(w->copies);
    ZLI_VECTOR_FREE(&w->deferred);
    ZLI_VECTOR_FREE(&w->unwritten);
    zli_store_free(&w->block_memory);
    zli_store_free(&w->memory);
    free(w);
}

void zli_check_free(zli_check *check) {
    if (!check) return;
    for (watcher *each = check->all, *next; each; each = next) {
        next = each->next;
        each->has_passers = false; // The kernel's code may be gone.
        free_watcher(each);
    }
    zli_signals_free(&check->signals);
    zli_map_free(&check->cluster_states);
    zli_store_free(&check->memory);
    zli_lock_destroy(&check->lock);
    free(check);
}

void zli_check_stop(zli_check *check) { check->stopped = true; }
bool zli_check_has_stopped(const zli_check *check) { return check->stopped; }

static watcher *take_watcher(zli_check *check) {
    watcher *w = check->idle;
    if (w) {
        check->idle = w->next_idle;
        return w;
    }
    const uint32_t *grid = check->launch->grid, *sizes = check->launch->block;
    if (!check->all) {
        check->threads = sizes[0] * sizes[1] * sizes[2];
        check->history_height =
            zli_history_height(history_key(zli_min((uint64_t)grid[0] * grid[1] * grid[2], UINT32_MAX), 0));
    }
    w = zli_calloc(1, sizeof *w);
    if (!w) return NULL;
    w->check = check;
    w->seeks_trusted = check->checks & CHECKS_LANES;
    w->next = check->all;
    return check->all = w;
}

bool zli_check_begin_block(zli_check *check, zli_cpu_block *block) {
    zli_lock_acquire(&check->lock);
    watcher *w = take_watcher(check);
    zli_lock_release(&check->lock);
    if (!w) return false;
    block->watcher = w;
    w->block = block;
    w->number = (block->index[2] * block->grid[1] + block->index[1]) * block->grid[0] + block->index[0];
    w->number %= 1U << (32 - SPREAD_BITS);
    return true;
}

void zli_check_end_block(const zli_cpu_block *block) {
    watcher *w = block->watcher;
    if (w->misuse.read.site) zli_report_misuse(w);
    if (w->trusted.later.site && !w->check->stopped) zli_warn_of_lockstep(w);
    w->trusted.later.site = NULL;
    zli_lock_acquire(&w->check->lock);
    w->next_idle = w->check->idle;
    w->check->idle = w;
    zli_lock_release(&w->check->lock);
}

// For the watcher's first block. It wants the lock held.
static bool prepare(watcher *w, const zli_watched_kernel *kernel, uint32_t static_bytes) {
    zli_check *check = w->check;
    if (!check->sites)
        check->sites = zli_store_take(&check->memory, (kernel->access_count + 1) * sizeof *check->sites);
    w->passers = zli_store_take(&check->memory, (kernel->barrier_count + 1) * sizeof *w->passers);
    w->arrays = zli_store_take(&check->memory, (kernel->array_count + 1) * sizeof *w->arrays);
    if (!check->sites || !w->passers || !w->arrays) return false;
    for (uint32_t i = 0; i <= kernel->array_count; i++) {
        const zli_shared_array *array = i && check->checks & CHECKS_ARRAYS ? &kernel->arrays[i - 1] : NULL;
        w->arrays[i] = !array         ? (zli_range){0, w->shared_bytes}
                       : array->bytes ? (zli_range){array->offset, array->bytes}
                                      : (zli_range){static_bytes, w->shared_bytes - static_bytes};
    }
    w->kernel = kernel;
    return true;
}

// The blocks of a cluster share them. It wants the lock held.
static uint8_t *cluster_states(watcher *w) {
    zli_check *check = w->check;
    const void *key = (const void *)(uintptr_t)w->window; // NOLINT(performance-no-int-to-ptr)
    const uintptr_t *found = zli_map_find_pointer(&check->cluster_states, key);
    if (found) return (uint8_t *)*found; // NOLINT(performance-no-int-to-ptr)
    uint8_t *made = zli_store_take(&check->memory, (size_t)w->cluster_blocks * w->stride);
    return made && zli_map_put_pointer(&check->cluster_states, key, (uintptr_t)made) ? made : NULL;
}

__attribute__((noinline)) static bool begin(watcher *w, const zli_watched_kernel *kernel,
                                            uint32_t static_bytes) {
    bool has_memory = true;
    if (!w->kernel || w->cluster_blocks > 1) {
        zli_lock_acquire(&w->check->lock);
        has_memory = w->kernel || prepare(w, kernel, static_bytes);
        if (w->cluster_blocks > 1) has_memory &= (w->states = cluster_states(w)) != NULL;
        zli_lock_release(&w->check->lock);
    }
    if (w->cluster_blocks == 1 && w->shared_bytes) {
        zli_store_clear(&w->block_memory);
        w->states = zli_store_take(&w->block_memory, w->shared_bytes + sizeof(uint64_t));
        w->shared_cells = zli_store_take(&w->block_memory, (w->shared_bytes / LINE_BYTES + 1) * sizeof(cell));
        has_memory &= w->states && w->shared_cells;
    }
    if (!has_memory) return zli_report_no_memory(w);
    zli_order_reset(w);
    for (uint32_t i = 0; w->copies && i < warp_count(w); i++) w->copies[i].in_flight.count = 0;
    w->defers = w->cluster_blocks == 1 && w->shared_bytes && w->check->checks & CHECKS_RACES;
    w->deferred.count = w->unwritten.count = 0;
    w->deferred_high = w->written_high = w->unwritten_count = w->stored_taint = 0;
    w->deferred_low = w->written_low = UINT32_MAX;
    w->has_flushed = w->is_all_settled = false;
    w->misuse.read.site = NULL;
    return true;
}

void zli_watch_begin(zli_lanes *lanes, const zli_watched_kernel *kernel, uint64_t window,
                     uint32_t static_bytes, uint32_t dynamic_bytes, uint32_t stride,
                     uint32_t cluster_blocks) {
    watcher *w = (watcher *)lanes;
    w->window = window;
    w->shared_bytes = static_bytes + dynamic_bytes;
    w->stride = stride;
    w->cluster_blocks = cluster_blocks;
    if (!begin(w, kernel, static_bytes)) zli_context_end();
}
