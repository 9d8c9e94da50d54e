/* An entry is a file named by its key, with a hash of the key and the contents at its end. Reading takes no
 * lock. The file `usage` holds an upper bound of the bytes in use, so that the folder is listed only when it
 * may be full; writers lock it, and the system unlocks it if one dies. */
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
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEY_DIGITS = 32 };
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

static bool add_entry_name(zli_text *path, zli_hash key) {
    zli_text_format(path, "/%016" PRIx64 "%016" PRIx64 "%s", key.high, key.low, SUFFIX);
    return !path->failed;
}

static bool unseal(zli_hash key, zli_text *contents) {
    if (contents->size < sizeof key) return false;
    contents->size -= sizeof key;
    zli_hash_add(&key, contents->data, contents->size);
    bool whole = memcmp(&key, contents->data + contents->size, sizeof key) == 0;
    contents->data[contents->size] = 0;
    return whole;
}

bool zli_cache_get(zli_hash key, zli_text *contents) {
    zli_text path = {0};
    bool found = find_folder(&path) && add_entry_name(&path, key) &&
                 !zli_file_read(path.data, (size_t)4 << 30, contents, NULL);
    bool whole = found && unseal(key, contents);
    if (found && !whole) zli_log(ZL_LOG_WARNING, "%s is damaged, and will be made anew", path.data);
    if (whole) utimensat(AT_FDCWD, path.data, NULL, 0);
    zli_text_free(&path);
    return whole;
}

typedef struct entry {
    char name[96];
    uint64_t bytes, used_nanoseconds;
    bool is_partial; // Its writer died, or is at work.
} entry;

typedef ZLI_VECTOR(entry) entry_list;

static zl_status folder_error(const char *verb, const char *folder, zl_error **error) {
    if (errno == ENOMEM) return zli_out_of_memory(error);
    char buffer[128];
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_IO, "cannot %s the cache in %s: %s", verb, folder,
                             strerror_r(errno, buffer, sizeof buffer)),
                    "set ZL_CACHE_DIR to a folder of your own");
}

// Lists only zl's own files, as the folder may be shared with other things.
static zl_status list_entries(DIR *folder, entry_list *entries, uint64_t *bytes, zl_error **error) {
    *bytes = 0;
    for (const struct dirent *each; (each = readdir(folder));) {
        const char *name = each->d_name;
        struct stat facts;
        entry found = {0};
        if (strspn(name, "0123456789abcdef") != KEY_DIGITS || strlen(name) >= sizeof found.name ||
            strncmp(name + KEY_DIGITS, SUFFIX, sizeof SUFFIX - 1) != 0 ||
            fstatat(dirfd(folder), name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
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
static zl_status shrink(const char *path, uint64_t kept_bytes, uint64_t *entry_count, uint64_t *bytes,
                        zl_error **error) {
    *entry_count = *bytes = 0;
    DIR *folder = opendir(path);
    if (!folder) return errno == ENOENT ? ZL_OK : folder_error("read", path, error);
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
            status = folder_error("clear", path, error);
    }
    ZLI_VECTOR_FREE(&entries);
    closedir(folder);
    return status;
}

// Private, because whoever can write an entry can run code in this process.
static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
}

// Gives the file, or -1 with errno set.
static int open_usage(const zli_text *folder) {
    zli_text path = {0};
    zli_text_format(&path, "%s/usage%s", zli_text_string(folder), SUFFIX);
    int file = -1;
    for (int attempt = 0; attempt < 2 && file < 0 && !path.failed && !folder->failed; attempt++) {
        if (attempt) make_folders(path.data);
        file = open(path.data, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    }
    int number = path.failed || folder->failed ? ENOMEM : errno;
    zli_text_free(&path);
    errno = number;
    return file;
}

// Counts the entry before it is written, so that a crash can only make the figure too high.
static zl_status make_room(const zli_text *folder, int usage, uint64_t bytes, zl_error **error) {
    uint64_t limit = limit_bytes(), used = 0, entry_count;
    if (bytes > limit)
        return zli_fail(error, ZL_ERROR_LIMIT, "it has %" PRIu64 " bytes, and the limit is %" PRIu64, bytes,
                        limit);
    if (pread(usage, &used, sizeof used, 0) != sizeof used || used > limit - bytes) {
        zl_status status =
            shrink(folder->data, zli_min(limit - bytes, limit - limit / 8), &entry_count, &used, error);
        if (status) return status;
    }
    used += bytes;
    return pwrite(usage, &used, sizeof used, 0) == sizeof used ? ZL_OK
                                                               : folder_error("write", folder->data, error);
}

static zl_status put(zli_text *folder, zli_hash key, const zli_text *sealed, zl_error **error) {
    int usage = open_usage(folder);
    if (usage < 0) return folder_error("write", zli_text_string(folder), error);
    flock(usage, LOCK_EX);
    zl_status status = make_room(folder, usage, sealed->size, error);
    if (!status && !add_entry_name(folder, key)) status = zli_out_of_memory(error);
    if (!status) status = zli_file_write(folder->data, sealed->data, sealed->size, error);
    flock(usage, LOCK_UN); // Closing is not enough if a fork has copied the descriptor.
    close(usage);
    return status;
}

void zli_cache_put(zli_hash key, const void *data, size_t size) {
    zli_text folder = {0}, sealed = {0};
    if (!find_folder(&folder)) return;
    zli_hash seal = key;
    zli_hash_add(&seal, data, size);
    zli_text_append(&sealed, data, size);
    zli_text_append(&sealed, &seal, sizeof seal);
    zl_error *error = NULL;
    if (!sealed.failed && put(&folder, key, &sealed, &error))
        zli_log(ZL_LOG_WARNING, "an entry was not cached: %s", zl_error_message(error));
    zl_error_free(error);
    zli_text_free(&folder);
    zli_text_free(&sealed);
}

static zl_status shrink_cache(uint64_t kept_bytes, uint64_t *entry_count, uint64_t *bytes, zl_error **error) {
    zli_text folder = {0};
    *entry_count = *bytes = 0;
    if (!find_folder(&folder)) return ZL_OK;
    zl_status status =
        folder.failed ? zli_out_of_memory(error) : shrink(folder.data, kept_bytes, entry_count, bytes, error);
    zli_text_free(&folder);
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
    zli_text folder = {0};
    if (!find_folder(&folder))
        return zli_hint(error, zli_fail(error, ZL_ERROR_ARGUMENT, "the cache is off"),
                        "set ZL_CACHE_DIR to a folder");
    int usage = open_usage(&folder);
    zl_status status = usage < 0 ? folder_error("write", zli_text_string(&folder), error) : ZL_OK;
    if (usage >= 0) close(usage);
    zli_text_free(&folder);
    return status;
}
