/* An entry is a file named by its key, with a hash of the key and the contents at its end. Reading takes no
 * lock. The file `usage` holds an upper bound of the bytes in use, so that the folder is listed only when it
 * may be full; writers lock it, and the system unlocks it if one dies.
 *
 * Whoever can write an entry can run code in this process. So the folder and each entry are examined after
 * they are opened, and then used only through their handles. */
#include "cache/cache.h"

#include "os/environment.h"
#include "os/folder.h"
#include "os/text.h"
#include "support/file.h"
#include "support/log.h"
#include "support/memory.h"
#include "support/sized.h"
#include "support/vector.h"
#include "zl/jit.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { KEY_DIGITS = 32, NAME_BYTES = 96 };
static const char SUFFIX[] = ".zl-cache";

// Appends its path. False if the cache is off.
static bool find_folder(zli_text *folder) {
    const char *chosen = zli_trusted_setting("ZL_CACHE_DIR"), *caches = zli_trusted_setting("XDG_CACHE_HOME"),
               *home = zli_trusted_setting("HOME");
    if (chosen ? strcmp(chosen, "off") == 0 : !caches && !home) return false;
    if (chosen)
        zli_text_add(folder, chosen);
    else
        zli_text_format(folder, caches ? "%s/zl" : "%s/.cache/zl", caches ? caches : home);
    return true;
}

bool zli_cache_is_on(void) {
    zli_text folder = {0};
    bool is_on = find_folder(&folder);
    zli_text_free(&folder);
    return is_on;
}

static uint64_t limit_bytes(void) {
    static const char units[] = "KkMmGgTt";
    const char *chosen = zli_trusted_setting("ZL_CACHE_SIZE");
    if (!chosen) return 1 << 30;
    char *end;
    uint64_t count = strtoull(chosen, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    unsigned shift = unit ? 10 * (1 + (unsigned)(unit - units) / 2) : 0;
    if (*chosen >= '0' && *chosen <= '9' && (!*end || unit) && count < 1ULL << (62 - shift))
        return count << shift;
    zli_log(ZL_LOG_WARNING, "ZL_CACHE_SIZE=%s is not a size such as 500M, so the limit is 1G", chosen);
    return 1 << 30;
}

typedef struct store {
    zli_text path;
    zli_file folder; // ZLI_NO_FILE if the cache is off, or its folder is absent or cannot be used.
    bool is_exposed; // Others can write the folder.
} store;

static zl_status folder_error(const char *verb, const store *cache, int number, zl_error **error) {
    if (number == ENOMEM) return zli_out_of_memory(error);
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_IO, "cannot %s the cache in %s: %s", verb, cache->path.data,
                             zli_reason_of(number).text),
                    "set ZL_CACHE_DIR to a folder of your own");
}

static zl_status refuse_folder(const char *path, bool is_ours, zl_error **error) {
    zl_status status =
        zli_fail(error, ZL_ERROR_IO, "the cache in %s is not used: it holds native code, and %s", path,
                 is_ours ? "others can write the folder" : "another user owns the folder");
    return is_ours
               ? zli_hint(error, status, "run chmod go-w on it, or set ZL_CACHE_DIR to a folder of your own")
               : zli_hint(error, status, "set ZL_CACHE_DIR to a folder of your own");
}

// The user must learn why every start is slow, but one line is enough.
static bool is_first_refusal(void) {
    static atomic_flag refused = ATOMIC_FLAG_INIT;
    return !atomic_flag_test_and_set(&refused);
}

// Close the store after a failure too. A folder that is absent is a failure only when writing.
static zl_status open_store(store *cache, bool writing, zl_error **error) {
    *cache = (store){.folder = ZLI_NO_FILE};
    if (!find_folder(&cache->path)) return ZL_OK;
    if (cache->path.failed) return zli_out_of_memory(error);
    if (writing) zli_folder_make(cache->path.data);
    zli_file folder;
    int number = zli_folder_open(cache->path.data, &folder);
    if (number == ENOENT && !writing) return ZL_OK;
    if (number) return folder_error(writing ? "write" : "read", cache, number, error);
    zli_file_facts facts;
    cache->is_exposed = !zli_file_examine(folder, &facts) || !facts.is_guarded;
    if (cache->is_exposed) {
        zli_file_close(folder);
        return refuse_folder(cache->path.data, facts.is_ours, error);
    }
    cache->folder = folder;
    return ZL_OK;
}

static void close_store(store *cache) {
    zli_file_close(cache->folder);
    zli_text_free(&cache->path);
}

static void name_entry(zli_hash key, char name[NAME_BYTES]) {
    snprintf(name, NAME_BYTES, "%016" PRIx64 "%016" PRIx64 "%s", key.high, key.low, SUFFIX);
}

static bool unseal(zli_hash key, zli_text *contents) {
    if (contents->size < sizeof key) return false;
    contents->size -= sizeof key;
    zli_hash_add(&key, contents->data, contents->size);
    bool whole = memcmp(&key, contents->data + contents->size, sizeof key) == 0;
    contents->data[contents->size] = 0;
    return whole;
}

static bool read_entry(const store *cache, zli_hash key, zli_text *contents) {
    char name[NAME_BYTES];
    name_entry(key, name);
    zli_file file;
    if (zli_folder_open_entry(cache->folder, name, &file) != 0) return false;
    zli_file_facts facts;
    bool trusted = zli_file_examine(file, &facts) && facts.is_regular && facts.is_guarded;
    if (!trusted && is_first_refusal())
        zli_log(ZL_LOG_ERROR,
                "an entry of the cache in %s is not used: others could have written it; zl cache clear "
                "removes all such entries",
                cache->path.data);
    bool found = trusted && !zli_file_read_open(file, name, (size_t)4 << 30, contents, NULL);
    bool whole = found && unseal(key, contents);
    if (found && !whole)
        zli_log(ZL_LOG_WARNING, "%s/%s is damaged, and will be made anew", cache->path.data, name);
    if (whole) zli_file_touch(file);
    zli_file_close(file);
    return whole;
}

bool zli_cache_get(zli_hash key, zli_text *contents) {
    store cache;
    zl_error *error = NULL;
    open_store(&cache, false, &error);
    if (cache.is_exposed && is_first_refusal())
        zli_log(ZL_LOG_ERROR, "%s; %s", zl_error_message(error), zl_error_hint(error));
    bool found = cache.folder != ZLI_NO_FILE && read_entry(&cache, key, contents);
    zl_error_free(error);
    close_store(&cache);
    return found;
}

typedef struct entry {
    char name[NAME_BYTES];
    uint64_t bytes, used_nanoseconds;
    bool is_partial; // Its writer died, or is at work.
} entry;

typedef struct listing {
    zli_file folder;
    ZLI_VECTOR(entry) entries;
    uint64_t bytes;
    bool out_of_memory;
} listing;

// An entry's name, or that name with the ending ".PROCESS-COUNT.part" that it has while it is written.
static bool is_own_name(const char *name) {
    if (strspn(name, "0123456789abcdef") != KEY_DIGITS || !zli_starts_with(name + KEY_DIGITS, SUFFIX))
        return false;
    const char *rest = name + KEY_DIGITS + strlen(SUFFIX);
    int length = 0;
    sscanf(rest, ".%*[0-9]-%*[0-9].part%n", &length);
    return !rest[length];
}

// Lists only zl's own files, as the folder may be shared with other things.
static void list_entry(void *user, const char *name) {
    listing *list = user;
    zli_file_facts facts;
    if (!is_own_name(name) || strlen(name) >= NAME_BYTES ||
        !zli_folder_examine_entry(list->folder, name, &facts) || !facts.is_regular)
        return;
    entry found = {.bytes = facts.bytes, .used_nanoseconds = (uint64_t)facts.written};
    memcpy(found.name, name, strlen(name) + 1);
    found.is_partial = name[KEY_DIGITS + sizeof SUFFIX - 1] != 0;
    list->out_of_memory |= !ZLI_PUSH(&list->entries, found);
    list->bytes += found.bytes;
}

static int by_last_use(const void *a, const void *b) {
    uint64_t first = ((const entry *)a)->used_nanoseconds, second = ((const entry *)b)->used_nanoseconds;
    return (first > second) - (first < second);
}

// Removes the oldest entries until at most `kept_bytes` are in use, and counts what is left.
static zl_status shrink(const store *cache, uint64_t kept_bytes, uint64_t *entry_count, uint64_t *bytes,
                        zl_error **error) {
    listing list = {.folder = cache->folder};
    int number = zli_folder_list(cache->folder, list_entry, &list);
    if (list.out_of_memory) number = ENOMEM;
    zl_status status = number ? folder_error("read", cache, number, error) : ZL_OK;
    *entry_count = 0;
    *bytes = list.bytes;
    if (list.entries.count) qsort(list.entries.items, list.entries.count, sizeof(entry), by_last_use);
    for (size_t i = 0; i < list.entries.count && !status; i++) {
        const entry *each = &list.entries.items[i];
        if (kept_bytes && *bytes <= kept_bytes) {
            *entry_count += !each->is_partial;
            continue;
        }
        number = zli_folder_remove_entry(cache->folder, each->name);
        if (number)
            status = folder_error("clear", cache, number, error);
        else
            *bytes -= each->bytes;
    }
    ZLI_VECTOR_FREE(&list.entries);
    return status;
}

static zl_status open_usage(const store *cache, zli_file *usage, zl_error **error) {
    int number = zli_folder_update_entry(cache->folder, "usage.zl-cache", usage);
    return number ? folder_error("write", cache, number, error) : ZL_OK;
}

// Counts the entry before it is written, so that a crash can only make the figure too high.
static zl_status make_room(const store *cache, zli_file usage, uint64_t bytes, zl_error **error) {
    uint64_t limit = limit_bytes(), used = 0, entry_count;
    if (bytes > limit)
        return zli_fail(error, ZL_ERROR_LIMIT,
                        "an entry has %" PRIu64 " bytes, and the cache's limit is %" PRIu64, bytes, limit);
    if (!zli_file_peek(usage, &used, sizeof used) || used > limit - bytes) {
        zl_status status =
            shrink(cache, zli_min(limit - bytes, limit - limit / 8), &entry_count, &used, error);
        if (status) return status;
    }
    used += bytes;
    int number = zli_file_write_all(usage, &used, sizeof used);
    return number ? folder_error("write", cache, number, error) : ZL_OK;
}

static zl_status put(const store *cache, zli_hash key, const zli_text *sealed, zl_error **error) {
    zli_file usage;
    zl_status status = open_usage(cache, &usage, error);
    if (status) return status;
    char name[NAME_BYTES];
    name_entry(key, name);
    zli_file_lock(usage);
    status = make_room(cache, usage, sealed->size, error);
    int number = status ? 0 : zli_folder_replace_entry(cache->folder, name, sealed->data, sealed->size);
    zli_file_unlock(usage); // Closing is not enough if a fork has copied the descriptor.
    zli_file_close(usage);
    return number ? folder_error("write", cache, number, error) : status;
}

zl_status zli_cache_store(zli_hash key, const void *data, size_t size, zl_error **error) {
    store cache;
    zl_status status = open_store(&cache, true, error);
    if (cache.folder != ZLI_NO_FILE) {
        zli_text sealed = {0};
        zli_hash seal = key;
        zli_hash_add(&seal, data, size);
        zli_text_append(&sealed, data, size);
        zli_text_append(&sealed, &seal, sizeof seal);
        status = sealed.failed ? zli_out_of_memory(error) : put(&cache, key, &sealed, error);
        zli_text_free(&sealed);
    }
    close_store(&cache);
    return status;
}

void zli_cache_put(zli_hash key, const void *data, size_t size) {
    zl_error *error = NULL;
    if (zli_cache_store(key, data, size, &error))
        zli_log(ZL_LOG_WARNING, "an entry was not cached: %s", zl_error_message(error));
    zl_error_free(error);
}

static zl_status shrink_cache(uint64_t kept_bytes, uint64_t *entry_count, uint64_t *bytes, zl_error **error) {
    store cache;
    *entry_count = *bytes = 0;
    zl_status status = open_store(&cache, false, error);
    if (cache.folder != ZLI_NO_FILE) status = shrink(&cache, kept_bytes, entry_count, bytes, error);
    close_store(&cache);
    return status;
}

zl_status zl_cache_measure(zl_bytes **folder, zl_cache_info *info, zl_error **error) {
    if (folder) *folder = NULL;
    if (info) {
        zl_cache_info whole = {.limit_bytes = limit_bytes()};
        zl_status status = shrink_cache(UINT64_MAX, &whole.entry_count, &whole.bytes, error);
        if (!status) status = zli_write_facts(ZLI_SIZED(zl_cache_info, limit_bytes), info, &whole, error);
        if (status) return status;
    }
    if (!folder) return ZL_OK;
    zli_text path = {0};
    find_folder(&path);
    return zli_text_finish(&path, folder, error);
}

zl_status zl_cache_clear(zl_error **error) {
    uint64_t entry_count, bytes;
    return shrink_cache(0, &entry_count, &bytes, error);
}

zl_status zli_cache_check_writable(zl_error **error) {
    if (!zli_cache_is_on())
        return zli_hint(error, zli_fail(error, ZL_ERROR_ARGUMENT, "the cache is off"),
                        "set ZL_CACHE_DIR to a folder");
    store cache;
    zl_status status = open_store(&cache, true, error);
    zli_file usage = ZLI_NO_FILE;
    if (!status) status = open_usage(&cache, &usage, error);
    zli_file_close(usage);
    close_store(&cache);
    return status;
}
