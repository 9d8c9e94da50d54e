#include "profile/records.h"

#include "exec/device/observer.h"
#include "os/hooks.h"
#include "support/map.h"
#include "support/memory.h"
#include "support/symbol.h"

#include <string.h>

static zli_lock lock; // No other lock is taken under it, and it guards the rest.
static ZLI_VECTOR(zli_record) kept;
static uint64_t first_kept, losses;
static zli_arena arena;
static zli_map names; // From a verb and a symbol.
static unsigned fork_depth;

static const char *make_name(const char *verb, const char *symbol, const zli_text *key) {
    const char *kernel = zli_symbol_source_name(&arena, symbol);
    zli_text name = {0};
    zli_text_format(&name, "%s%s%s", verb, *verb && *symbol ? " " : "", kernel ? kernel : symbol);
    const char *made = name.failed ? NULL : zli_arena_copy(&arena, name.data, name.size);
    zli_text_free(&name);
    // Overloads of a kernel have one name in C++, and keep their own rows.
    const char *kept_key = zli_arena_copy(&arena, key->data, key->size);
    return made && kept_key && zli_map_put(&names, kept_key, key->size, (uintptr_t)made) ? made : NULL;
}

const char *zli_record_name(const char *verb, const char *symbol) {
    if (!verb) verb = "";
    if (!symbol) symbol = "";
    zli_text key = {0};
    zli_text_add(&key, verb);
    zli_text_add(&key, "\n");
    zli_text_add(&key, symbol);
    zli_lock_acquire(&lock);
    const uintptr_t *known = key.failed ? NULL : zli_map_find(&names, key.data, key.size);
    const char *name = known ? (const char *)*known : key.failed ? NULL : make_name(verb, symbol, &key);
    zli_lock_release(&lock);
    zli_text_free(&key);
    return name;
}

uint64_t zli_record_add(const zli_record *record) {
    zli_lock_acquire(&lock);
    uint64_t number = first_kept + kept.count;
    bool is_added = zli_running_profiles && record->name && record->device && ZLI_PUSH(&kept, *record);
    losses += !is_added;
    zli_lock_release(&lock);
    return is_added ? number : ZLI_NO_RECORD;
}

void zli_record_set_time(uint64_t number, uint64_t start, uint64_t duration) {
    zli_lock_acquire(&lock);
    if (number - first_kept < kept.count) {
        zli_record *record = &kept.items[number - first_kept];
        record->start = start;
        record->duration = duration;
        record->is_timed = true;
    }
    zli_lock_release(&lock);
}

void zli_record_lose(void) {
    zli_lock_acquire(&lock);
    losses++;
    zli_lock_release(&lock);
}

static void forget(void) {
    first_kept += kept.count;
    ZLI_VECTOR_FREE(&kept);
}

static void before_fork(void) { zli_lock_acquire(&lock); }
static void in_parent(void) { zli_lock_release(&lock); }

// The profiles that were running are the parent's.
static void in_child(void) {
    zli_lock_init(&lock, ZLI_LOCK_PLAIN);
    forget();
    zli_running_profiles = 0;
    fork_depth++;
}

static void watch_forks(void) { zli_on_fork(before_fork, in_parent, in_child); }

zli_record_range zli_records_open(void) {
    static zli_once is_watching;
    zli_run_once(&is_watching, watch_forks);
    zli_lock_acquire(&lock);
    zli_running_profiles++;
    zli_record_range range = {first_kept + kept.count, .losses = losses, .fork_depth = fork_depth};
    zli_lock_release(&lock);
    return range;
}

uint64_t zli_records_end(void) {
    zli_lock_acquire(&lock);
    uint64_t end = first_kept + kept.count;
    zli_lock_release(&lock);
    return end;
}

static zl_status copy(const zli_record_range *range, zli_record **records, zl_error **error) {
    if (range->fork_depth != fork_depth)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the profile belongs to the process that forked this one");
    if (range->losses != losses)
        return zli_fail(error, ZL_ERROR_MEMORY, "the profile is not whole, for want of memory or of events");
    size_t count = range->end - range->first;
    *records = zli_calloc(count + 1, sizeof **records);
    if (!*records) return zli_out_of_memory(error);
    if (count) memcpy(*records, kept.items + (range->first - first_kept), count * sizeof **records);
    return ZL_OK;
}

zl_status zli_records_close(const zli_record_range *range, zli_record **records, zl_error **error) {
    zli_lock_acquire(&lock);
    zl_status status = records ? copy(range, records, error) : ZL_OK;
    if (range->fork_depth == fork_depth && !--zli_running_profiles) forget();
    zli_lock_release(&lock);
    return status;
}
