/* Stream-ordered allocation. A released block becomes a spare, with an event that marks its last use. Only a
 * spare of the very size is used again, so that the checks of bounds stay exact.
 *
 * The device's lock guards a pool. A runtime may run the host's callbacks when it is asked about an event, so
 * a spare is first taken out of its lists, and its event is asked with no lock held. */
#include "exec/device/device.h"

#include "support/list.h"
#include "support/memory.h"
#include "support/sized.h"

#include <inttypes.h>

enum {
    MOST_SPARE_BYTES = 256 << 20, // Above `keep_bytes`, in a program that never waits for the device.
    MOST_TRIED = 16,              // Spares of one size, in the search for one of the same stream.
};

typedef struct block {
    void *start;
    size_t bytes;
    zl_event *last_use;
    bool is_shelved;
    ZLI_LINK(struct block) by_size, by_age;
} block;

typedef ZLI_LIST(struct block) blocks;

typedef struct shelf { // The spares of one size, the oldest first.
    zli_tree_node by_size;
    blocks spares;
} shelf;

struct zl_memory_pool {
    zl_device *device;
    atomic_size_t references; // The handle, each block, and a trim that is waiting.
    zl_memory_pool_options options;
    zl_memory_pool_usage usage;
    zli_tree shelves;
    blocks spares; // The oldest first.
    bool will_trim, is_freed;
};

static void lock(zl_memory_pool *pool) { zli_lock_acquire(&pool->device->lock); }
static void unlock(zl_memory_pool *pool) { zli_lock_release(&pool->device->lock); }

static void let_go(zl_memory_pool *pool) {
    if (--pool->references == 0) free(pool);
}

// ---- Spares. These want the lock held.

static shelf *find_shelf(const zl_memory_pool *pool, size_t bytes) {
    zli_tree_node *node = zli_tree_at_most(&pool->shelves, bytes);
    return node && node->key == bytes ? (shelf *)node : NULL;
}

static shelf *add_shelf(zl_memory_pool *pool, size_t bytes) {
    shelf *added = zli_calloc(1, sizeof *added);
    if (added) zli_tree_insert(&pool->shelves, &added->by_size, bytes);
    return added;
}

// Without memory for a shelf, the spare is never used again, and the next trim frees it.
static void add_spare(zl_memory_pool *pool, block *spare) {
    shelf *place = find_shelf(pool, spare->bytes);
    if (!place) place = add_shelf(pool, spare->bytes);
    spare->is_shelved = place;
    if (place) ZLI_LIST_APPEND(&place->spares, spare, by_size);
    ZLI_LIST_APPEND(&pool->spares, spare, by_age);
}

static void remove_spare(zl_memory_pool *pool, block *spare) {
    ZLI_LIST_REMOVE(&pool->spares, spare, by_age);
    if (!spare->is_shelved) return;
    shelf *place = find_shelf(pool, spare->bytes);
    ZLI_LIST_REMOVE(&place->spares, spare, by_size);
    if (place->spares.first) return;
    zli_tree_remove(&pool->shelves, &place->by_size);
    free(place);
}

// A recent one of this stream's, or else the oldest, which is the likeliest to be idle.
static block *choose_spare(const zl_memory_pool *pool, size_t bytes, const zl_stream *stream) {
    shelf *place = find_shelf(pool, bytes);
    if (!place) return NULL;
    block *each = place->spares.last;
    for (int i = 0; each && i < MOST_TRIED; i++, each = each->by_size.previous)
        if (each->last_use->stream == stream) return each;
    return pool->options.same_stream_only ? NULL : place->spares.first;
}

// ---- Trimming

// It asks the backend, so that a kernel's failure is left for the host's own wait.
static bool is_idle(const block *spare) {
    bool done = false;
    return !spare->last_use->device->backend->event_wait(spare->last_use, &done, NULL) && done;
}

static block *take_oldest(zl_memory_pool *pool, uint64_t keep_bytes) {
    lock(pool);
    block *spare = pool->usage.reserved_bytes > keep_bytes ? pool->spares.first : NULL;
    if (spare) remove_spare(pool, spare);
    unlock(pool);
    return spare;
}

static void trim(zl_memory_pool *pool, uint64_t keep_bytes, bool waits) {
    blocks busy = {0};
    for (block *spare; (spare = take_oldest(pool, keep_bytes));) {
        if (waits) spare->last_use->device->backend->event_wait(spare->last_use, NULL, NULL);
        if (waits || is_idle(spare))
            zli_memory_free_idle(pool->device, spare->start);
        else
            ZLI_LIST_APPEND(&busy, spare, by_age);
    }
    lock(pool);
    for (block *spare; (spare = busy.first);) {
        ZLI_LIST_REMOVE(&busy, spare, by_age);
        add_spare(pool, spare);
    }
    unlock(pool);
}

static void trim_when_idle(void *handle) {
    zl_memory_pool *pool = handle;
    zl_device *device = pool->device;
    lock(pool);
    pool->will_trim = false;
    uint64_t keep_bytes = pool->options.keep_bytes;
    unlock(pool);
    trim(pool, keep_bytes, false);
    let_go(pool);
    zl_device_free(device);
}

static void plan_trim(zl_memory_pool *pool) {
    lock(pool);
    bool is_due =
        !pool->will_trim && pool->spares.first && pool->usage.reserved_bytes > pool->options.keep_bytes;
    pool->will_trim |= is_due;
    unlock(pool);
    if (!is_due) return;
    pool->references++;
    zli_device_retain(pool->device);
    if (zli_defer(pool->device, trim_when_idle, pool)) return;
    lock(pool);
    pool->will_trim = false;
    unlock(pool);
    zl_device_free(pool->device);
    pool->references--;
}

zl_status zl_memory_pool_trim(zl_memory_pool *pool, uint64_t keep_bytes, zl_error **error) {
    if (!pool) return zli_null("the pool", error);
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    trim(pool, keep_bytes, false);
    return ZL_OK;
}

// ---- The pool itself

zl_status zl_memory_pool_configure(zl_memory_pool *pool, const zl_memory_pool_options *options,
                                   zl_error **error) {
    if (!pool) return zli_null("the pool", error);
    zl_memory_pool_options chosen;
    zl_status status =
        zli_read_options(ZLI_SIZED(zl_memory_pool_options, same_stream_only), options, &chosen, error);
    if (status) return status;
    if (!chosen.limit_bytes) chosen.limit_bytes = UINT64_MAX;
    lock(pool);
    pool->options = chosen;
    unlock(pool);
    plan_trim(pool);
    return ZL_OK;
}

zl_status zl_memory_pool_create(zl_device *device, const zl_memory_pool_options *options,
                                zl_memory_pool **pool, zl_error **error) {
    if (pool) *pool = NULL;
    if (!device || !pool) return zli_null("the device or the output", error);
    zl_memory_pool *made = zli_malloc(sizeof *made);
    if (!made) return zli_out_of_memory(error);
    *made = (zl_memory_pool){device, .references = 1, .usage.size = sizeof made->usage};
    zl_status status = zl_memory_pool_configure(made, options, error);
    if (status) {
        free(made);
        return status;
    }
    zli_device_retain(device);
    *pool = made;
    return ZL_OK;
}

static void free_pool(void *pool) { zl_memory_pool_free(pool); }

void zl_memory_pool_free(zl_memory_pool *pool) {
    if (!pool) return;
    zl_device *device = pool->device;
    lock(pool);
    pool->is_freed = true;
    bool has_spares = pool->spares.first;
    unlock(pool);
    if (has_spares && zli_must_defer_free(device)) {
        zli_defer(device, free_pool, pool);
        return;
    }
    trim(pool, 0, true);
    let_go(pool);
    zl_device_free(device);
}

zl_status zl_memory_pool_measure(zl_memory_pool *pool, zl_memory_pool_usage *usage, zl_error **error) {
    if (!pool || !usage) return zli_null("the pool or the output", error);
    lock(pool);
    zl_memory_pool_usage now = pool->usage;
    unlock(pool);
    return zli_write_facts(ZLI_SIZED(zl_memory_pool_usage, peak_reserved_bytes), usage, &now, error);
}

void zl_memory_pool_reset_peaks(zl_memory_pool *pool, bool used, bool reserved) {
    if (!pool) return;
    lock(pool);
    if (used) pool->usage.peak_used_bytes = pool->usage.used_bytes;
    if (reserved) pool->usage.peak_reserved_bytes = pool->usage.reserved_bytes;
    unlock(pool);
}

// ---- Allocating and releasing

static void forget_block(const zli_allocation *freed) {
    zl_memory_pool *pool = freed->pool;
    block *record = freed->record;
    zl_event_free(record->last_use);
    free(record);
    lock(pool);
    pool->usage.reserved_bytes -= freed->bytes;
    if (!freed->is_released) pool->usage.used_bytes -= freed->bytes;
    unlock(pool);
    let_go(pool);
}

// It wants the lock held.
static void count_use(zl_memory_pool *pool, size_t bytes) {
    zl_memory_pool_usage *usage = &pool->usage;
    usage->used_bytes += bytes;
    usage->peak_used_bytes = zli_max(usage->peak_used_bytes, usage->used_bytes);
    usage->peak_reserved_bytes = zli_max(usage->peak_reserved_bytes, usage->reserved_bytes);
}

static void *reuse(zl_memory_pool *pool, size_t bytes, const zl_stream *stream) {
    lock(pool);
    block *spare = choose_spare(pool, bytes, stream);
    if (spare) remove_spare(pool, spare);
    unlock(pool);
    if (!spare) return NULL;
    bool is_ready = spare->last_use->stream == stream || is_idle(spare);
    lock(pool);
    if (is_ready) {
        zli_allocation *entry = zli_memory_entry(pool->device, spare->start);
        pool->device->allocation_changes += *entry->name != 0;
        *entry =
            (zli_allocation){entry->start,    entry->start,          bytes, zli_memory_new_id(), .pool = pool,
                             .record = spare, .forget = forget_block};
        count_use(pool, bytes);
    } else {
        add_spare(pool, spare);
    }
    unlock(pool);
    return is_ready ? spare->start : NULL;
}

static zl_status grow(zl_memory_pool *pool, size_t bytes, void **memory, zl_error **error) {
    block *record = zli_calloc(1, sizeof *record);
    if (!record) return zli_out_of_memory(error);
    zl_status status = zli_memory_allocate(pool->device, ZL_MEMORY_DEVICE, bytes, NULL, memory, NULL);
    if (status) {
        trim(pool, 0, true);
        status = zli_memory_allocate(pool->device, ZL_MEMORY_DEVICE, bytes, NULL, memory, error);
    }
    if (status) {
        free(record);
        return status;
    }
    *record = (block){*memory, .bytes = bytes};
    pool->references++;
    lock(pool);
    zli_allocation *entry = zli_memory_entry(pool->device, *memory);
    entry->pool = pool;
    entry->record = record;
    entry->forget = forget_block;
    pool->usage.reserved_bytes += bytes;
    count_use(pool, bytes);
    unlock(pool);
    return ZL_OK;
}

zl_status zl_memory_pool_allocate(zl_memory_pool *pool, zl_stream *stream, size_t bytes, void **memory,
                                  zl_error **error) {
    if (memory) *memory = NULL;
    if (!pool || !memory) return zli_null("the pool or the output", error);
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    if (!bytes) return ZL_OK;
    if (stream && stream->recorder)
        return zli_hint(error, stream->recorder->refuse(stream, NULL, error),
                        "allocate before the capture, or add an allocation node to the graph");
    lock(pool);
    zl_memory_pool_options options = pool->options;
    uint64_t used_bytes = pool->usage.used_bytes, spare_bytes = pool->usage.reserved_bytes - used_bytes;
    unlock(pool);
    uint64_t room = options.limit_bytes - zli_min(used_bytes, options.limit_bytes);
    if (bytes > room)
        return zli_fail(error, ZL_ERROR_MEMORY,
                        "cannot allocate %zu bytes from a pool that uses %" PRIu64 " of its %" PRIu64, bytes,
                        used_bytes, options.limit_bytes);
    if (stream) *memory = reuse(pool, bytes, stream);
    if (*memory) return ZL_OK;
    if (spare_bytes > room - bytes) trim(pool, 0, true);
    if (spare_bytes > MOST_SPARE_BYTES) trim(pool, options.keep_bytes, true);
    return grow(pool, bytes, memory, error);
}

static zl_status mark_last_use(block *record, zl_stream *stream, zl_error **error) {
    if (record->last_use && record->last_use->device != stream->device) {
        zl_event_free(record->last_use);
        record->last_use = NULL;
    }
    zl_event_options options = {sizeof options, .untimed = true};
    zl_status status =
        record->last_use ? ZL_OK : zl_event_create(stream->device, &options, &record->last_use, error);
    return status ? status : zli_event_queue(record->last_use, stream, error);
}

zl_status zl_memory_pool_release(void *memory, zl_stream *stream, zl_error **error) {
    if (!stream) return zli_null("the stream", error);
    if (!memory) return ZL_OK;
    zli_allocation found;
    if (!zli_memory_owner(memory, &found) || found.start != memory || !found.pool || found.is_released)
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "%p is not an address from zl_memory_pool_allocate, or it was released already",
                        memory);
    zl_memory_pool *pool = found.pool;
    if (zli_in_callback()) return zl_memory_free(memory, error);
    zl_status status = mark_last_use(found.record, stream, error);
    if (status) return status;
    const zli_sharing_backend *sharing = pool->device->backend->sharing;
    if (found.has_ticket && sharing->revoke_memory) sharing->revoke_memory(pool->device, memory);
    // Another thread may trim the block, and with it the last references.
    zl_device *device = zli_device_retain(pool->device);
    pool->references++;
    lock(pool);
    zli_memory_entry(pool->device, memory)->is_released = true;
    pool->usage.used_bytes -= found.bytes;
    add_spare(pool, found.record);
    bool is_freed = pool->is_freed;
    unlock(pool);
    if (is_freed)
        trim(pool, 0, true);
    else
        plan_trim(pool);
    let_go(pool);
    zl_device_free(device);
    return ZL_OK;
}
