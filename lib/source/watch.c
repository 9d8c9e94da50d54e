/* Tells whether files are as they were. An entry of the cache starts with its watches, each a byte of kinds
 * and a path with a NUL; then come a NUL, and a hash of the state of all the paths. */
#include "source/inputs.h"

#include "support/file.h"

#include <limits.h>
#include <stdio.h>

enum { COARSEST_TIME_SECONDS = 2, TICK_WAIT_NANOSECONDS = 500000, MOST_TICK_WAITS = 100 };

void zli_watch_add(zli_inputs *inputs, const char *path, unsigned kinds) {
    const uintptr_t *known = zli_map_find(&inputs->watch_index, path, strlen(path));
    if (known)
        inputs->watches.items[*known].kinds |= kinds;
    else if (!ZLI_PUSH(&inputs->watches, (zli_watch){path, kinds}) ||
             !zli_map_put(&inputs->watch_index, path, strlen(path), inputs->watches.count - 1))
        inputs->request->out_of_memory = true;
}

void zli_inputs_free(zli_inputs *inputs) {
    ZLI_VECTOR_FREE(&inputs->watches);
    ZLI_VECTOR_FREE(&inputs->folders);
    ZLI_VECTOR_FREE(&inputs->read);
    ZLI_VECTOR_FREE(&inputs->forced);
    zli_map_free(&inputs->watch_index);
    *inputs = (zli_inputs){inputs->request, .compiler = inputs->compiler};
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

// Files get their times from the coarse clock, which lags by up to a tick.
void zli_watch_start(zli_inputs *inputs) {
    clock_gettime(CLOCK_REALTIME, &inputs->started);
    for (int i = 0; i < MOST_TICK_WAITS; i++) {
        struct timespec coarse;
        clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
        if (is_later(coarse, inputs->started)) return;
        nanosleep(&(struct timespec){.tv_nsec = TICK_WAIT_NANOSECONDS}, NULL);
    }
    inputs->is_unsure = true;
}

// A time with no fraction comes from a file system that rounds it down.
static bool has_changed(const zli_inputs *inputs, const struct stat *facts) {
    struct timespec changed = facts->st_ctim;
    if (!changed.tv_nsec) changed.tv_sec += COARSEST_TIME_SECONDS;
    return is_later(changed, inputs->started);
}

// Renaming a folder sets only its status time, whereas adding a file to it sets both times.
static bool is_folder_settled(const zli_inputs *inputs, const struct stat *facts) {
    return !has_changed(inputs, facts) ||
           (S_ISDIR(facts->st_mode) && !is_later(facts->st_ctim, facts->st_mtim));
}

// Whether the path has led to the same thing ever since the start.
static bool is_settled(const zli_inputs *inputs, zli_watch watch) {
    char path[PATH_MAX];
    struct stat facts, folder;
    if (snprintf(path, sizeof path, "%s", watch.path) >= (int)sizeof path) return false;
    if (stat(*path == '/' ? "/" : ".", &folder) != 0) return false;
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (lstat(path, &facts) == 0 && !is_folder_settled(inputs, &facts)) return false;
        if (stat(path, &facts) == 0) folder = facts;
        *slash = '/';
    }
    if (lstat(path, &facts) == 0 && has_changed(inputs, &facts)) return false;
    if (stat(path, &facts) == 0) return !has_changed(inputs, &facts);
    return !(watch.kinds & ZLI_WATCH_READ) &&
           !(watch.kinds & ZLI_WATCH_TESTED && has_changed(inputs, &folder));
}

void zli_watch_hash(zli_hash *hash, zli_watch watch) {
    struct stat facts;
    zli_text contents = {0};
    if (stat(watch.path, &facts) != 0) {
        zli_hash_add_number(hash, 0);
    } else if (watch.kinds & ZLI_WATCH_CONTENTS && S_ISREG(facts.st_mode) &&
               !zli_file_read(watch.path, ZLI_LARGEST_SOURCE_BYTES, &contents, NULL)) {
        zli_hash_add_number(hash, 1);
        zli_hash_add(hash, zli_text_string(&contents), contents.size);
    } else {
        int64_t stamp[] = {(int64_t)facts.st_ino, facts.st_size,        facts.st_mtim.tv_sec,
                           facts.st_mtim.tv_nsec, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
        zli_hash_add(hash, stamp, sizeof stamp);
    }
    zli_text_free(&contents);
}

static zli_hash state_of(const zli_inputs *inputs) {
    zli_hash state = {0};
    for (size_t i = 0; i < inputs->watches.count; i++) zli_watch_hash(&state, inputs->watches.items[i]);
    return state;
}

// The state is taken first, so that the check of the times vouches for it.
bool zli_watch_save(const zli_inputs *inputs, zli_text *entry) {
    zli_hash state = state_of(inputs);
    for (size_t i = 0; i < inputs->watches.count; i++) {
        zli_watch each = inputs->watches.items[i];
        if (!is_settled(inputs, each)) return false;
        zli_text_format(entry, "%c%s", '0' + (int)each.kinds, each.path);
        zli_text_append(entry, NULL, 1);
    }
    zli_text_append(entry, NULL, 1);
    zli_text_append(entry, &state, sizeof state);
    return true;
}

size_t zli_watch_load(zli_inputs *inputs, const zli_text *entry) {
    size_t at = 0;
    for (; at < entry->size && entry->data[at]; at += strlen(entry->data + at) + 1)
        zli_watch_add(inputs, zli_request_format(inputs->request, "%s", entry->data + at + 1),
                      (unsigned)(entry->data[at] - '0'));
    zli_hash state = state_of(inputs);
    size_t size = at + 1 + sizeof state;
    return size <= entry->size && !memcmp(&state, entry->data + at + 1, sizeof state) ? size : 0;
}
