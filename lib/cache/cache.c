/* An entry is a file named by its key, with a hash of the key and the contents at its end. Reading takes no
 * lock. The file `usage` holds an upper bound of the bytes in use, so that the folder is listed only when it
 * may be full; writers lock it, and the system unlocks it if one dies.
 *
 * Whoever can write an entry can run code in this process. So the folder and each entry are examined after
 * they are opened, and then used only through their descriptors. */
#include "cache/cache.h"

#include "support/file.h"
#include "support/log.h"
#include "support/memory.h"
#include "support/sized.h"
#include "support/vector.h"
#include "zl/jit.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEY_DIGITS = 32, NAME_BYTES = 96 };
static const char SUFFIX[] = ".zl-cache";

static const char *setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

// Appends its path. False if the cache is off.
static bool find_folder(zli_text *folder) {
    const char *chosen = setting("ZL_CACHE_DIR"), *caches = setting("XDG_CACHE_HOME"),
               *home = setting("HOME");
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
    const char *chosen = setting("ZL_CACHE_SIZE");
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
    int folder;      // -1 if the cache is off, or its folder is absent or cannot be used.
    bool is_exposed; // Others can write the folder.
} store;

static zl_status folder_error(const char *verb, const store *cache, int number, zl_error **error) {
    if (number == ENOMEM) return zli_out_of_memory(error);
    char buffer[128];
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_IO, "cannot %s the cache in %s: %s", verb, cache->path.data,
                             strerror_r(number, buffer, sizeof buffer)),
                    "set ZL_CACHE_DIR to a folder of your own");
}

static zl_status refuse_folder(const char *path, const struct stat *facts, zl_error **error) {
    bool is_ours = facts->st_uid == geteuid();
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

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
}

// Close the store after a failure too. A folder that is absent is a failure only when writing.
static zl_status open_store(store *cache, bool writing, zl_error **error) {
    *cache = (store){.folder = -1};
    if (!find_folder(&cache->path)) return ZL_OK;
    if (cache->path.failed) return zli_out_of_memory(error);
    if (writing && access(cache->path.data, F_OK) != 0) make_folders(cache->path.data);
    int folder = open(cache->path.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno == ENOENT && !writing ? ZL_OK
                                           : folder_error(writing ? "write" : "read", cache, errno, error);
    struct stat facts = {0};
    cache->is_exposed = fstat(folder, &facts) != 0 || !zli_file_is_guarded(&facts);
    if (cache->is_exposed) {
        close(folder);
        return refuse_folder(cache->path.data, &facts, error);
    }
    cache->folder = folder;
    return ZL_OK;
}

static void close_store(store *cache) {
    if (cache->folder >= 0) close(cache->folder);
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
    int file = openat(cache->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return false;
    struct stat facts;
    bool trusted = fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && zli_file_is_guarded(&facts);
    if (!trusted && is_first_refusal())
        zli_log(ZL_LOG_ERROR,
                "an entry of the cache in %s is not used: others could have written it; zl cache clear "
                "removes all such entries",
                cache->path.data);
    bool found = trusted && !zli_file_read_open(file, name, (size_t)4 << 30, contents, NULL);
    bool whole = found && unseal(key, contents);
    if (found && !whole)
        zli_log(ZL_LOG_WARNING, "%s/%s is damaged, and will be made anew", cache->path.data, name);
    if (whole) futimens(file, NULL);
    close(file);
    return whole;
}

bool zli_cache_get(zli_hash key, zli_text *contents) {
    store cache;
    zl_error *error = NULL;
    open_store(&cache, false, &error);
    if (cache.is_exposed && is_first_refusal())
        zli_log(ZL_LOG_ERROR, "%s; %s", zl_error_message(error), zl_error_hint(error));
    bool found = cache.folder >= 0 && read_entry(&cache, key, contents);
    zl_error_free(error);
    close_store(&cache);
    return found;
}

typedef struct entry {
    char name[NAME_BYTES];
    uint64_t bytes, used_nanoseconds;
    bool is_partial; // Its writer died, or is at work.
} entry;

typedef ZLI_VECTOR(entry) entry_list;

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
static zl_status list_entries(DIR *folder, entry_list *entries, uint64_t *bytes, zl_error **error) {
    *bytes = 0;
    for (const struct dirent *each; (each = readdir(folder));) {
        const char *name = each->d_name;
        struct stat facts;
        entry found = {0};
        if (!is_own_name(name) || strlen(name) >= sizeof found.name ||
            fstatat(dirfd(folder), name, &facts, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(facts.st_mode))
            continue;
        memcpy(found.name, name, strlen(name) + 1);
        found.bytes = (uint64_t)facts.st_size;
        found.used_nanoseconds =
            (uint64_t)facts.st_mtim.tv_sec * 1000000000 + (uint64_t)facts.st_mtim.tv_nsec;
        found.is_partial = name[KEY_DIGITS + sizeof SUFFIX - 1] != 0;
        if (!ZLI_PUSH(entries, found)) return zli_out_of_memory(error);
        *bytes += found.bytes;
    }
    return ZL_OK;
}

static int by_last_use(const void *a, const void *b) {
    uint64_t first = ((const entry *)a)->used_nanoseconds, second = ((const entry *)b)->used_nanoseconds;
    return (first > second) - (first < second);
}

// Removes the oldest entries until at most `kept_bytes` are in use, and counts what is left.
static zl_status shrink(const store *cache, uint64_t kept_bytes, uint64_t *entry_count, uint64_t *bytes,
                        zl_error **error) {
    *entry_count = *bytes = 0;
    int copy = openat(cache->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = copy < 0 ? NULL : fdopendir(copy);
    if (!folder) {
        int number = errno;
        if (copy >= 0) close(copy);
        return folder_error("read", cache, number, error);
    }
    entry_list entries = {0};
    zl_status status = list_entries(folder, &entries, bytes, error);
    if (entries.count) qsort(entries.items, entries.count, sizeof *entries.items, by_last_use);
    for (size_t i = 0; i < entries.count && !status; i++) {
        const entry *each = &entries.items[i];
        if (kept_bytes && *bytes <= kept_bytes)
            *entry_count += !each->is_partial;
        else if (unlinkat(dirfd(folder), each->name, 0) == 0 || errno == ENOENT)
            *bytes -= each->bytes;
        else
            status = folder_error("clear", cache, errno, error);
    }
    ZLI_VECTOR_FREE(&entries);
    closedir(folder);
    return status;
}

// Gives the file, or -1 with errno set.
static int open_usage(const store *cache) {
    return openat(cache->folder, "usage.zl-cache", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

// Counts the entry before it is written, so that a crash can only make the figure too high.
static zl_status make_room(const store *cache, int usage, uint64_t bytes, zl_error **error) {
    uint64_t limit = limit_bytes(), used = 0, entry_count;
    if (bytes > limit)
        return zli_fail(error, ZL_ERROR_LIMIT,
                        "an entry has %" PRIu64 " bytes, and the cache's limit is %" PRIu64, bytes, limit);
    if (pread(usage, &used, sizeof used, 0) != sizeof used || used > limit - bytes) {
        zl_status status =
            shrink(cache, zli_min(limit - bytes, limit - limit / 8), &entry_count, &used, error);
        if (status) return status;
    }
    used += bytes;
    int number = zli_file_write_open(usage, &used, sizeof used);
    return number ? folder_error("write", cache, number, error) : ZL_OK;
}

static zl_status put(const store *cache, zli_hash key, const zli_text *sealed, zl_error **error) {
    int usage = open_usage(cache);
    if (usage < 0) return folder_error("write", cache, errno, error);
    char name[NAME_BYTES];
    name_entry(key, name);
    flock(usage, LOCK_EX);
    zl_status status = make_room(cache, usage, sealed->size, error);
    int number = status ? 0 : zli_file_write_private(cache->folder, name, sealed->data, sealed->size);
    flock(usage, LOCK_UN); // Closing is not enough if a fork has copied the descriptor.
    close(usage);
    return number ? folder_error("write", cache, number, error) : status;
}

zl_status zli_cache_store(zli_hash key, const void *data, size_t size, zl_error **error) {
    store cache;
    zl_status status = open_store(&cache, true, error);
    if (cache.folder >= 0) {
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
    if (cache.folder >= 0) status = shrink(&cache, kept_bytes, entry_count, bytes, error);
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
    int usage = status ? -1 : open_usage(&cache);
    if (!status && usage < 0) status = folder_error("write", &cache, errno, error);
    if (usage >= 0) close(usage);
    close_store(&cache);
    return status;
}
