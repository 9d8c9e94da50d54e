/* Tells whether files are as they were. An entry of the cache starts with its watches, each a byte of kinds
 * and a path with a NUL; then come a NUL, and a hash of the state of all the paths. */
#include "source/inputs.h"

#include "os/path.h"
#include "support/file.h"

#include <stdio.h>

static const int64_t SECOND = ZLI_SECOND, COARSEST_TIME_NANOSECONDS = 2 * ZLI_SECOND;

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

void zli_watch_start(zli_inputs *inputs) { inputs->is_unsure |= !zli_clock_mark_file_time(&inputs->started); }

// A time with no fraction comes from a file system that rounds it down.
static bool has_changed(const zli_inputs *inputs, const zli_file_facts *facts) {
    return facts->changed > inputs->started - (facts->changed % SECOND ? 0 : COARSEST_TIME_NANOSECONDS);
}

// Renaming a folder sets only its status time, whereas adding a file to it sets both times.
static bool is_folder_settled(const zli_inputs *inputs, const zli_file_facts *facts) {
    return !has_changed(inputs, facts) || (facts->is_folder && facts->changed <= facts->written);
}

// Whether the path has led to the same thing ever since the start.
static bool is_settled(const zli_inputs *inputs, zli_watch watch) {
    char path[ZLI_PATH_BYTES];
    zli_file_facts facts, folder;
    if (snprintf(path, sizeof path, "%s", watch.path) >= (int)sizeof path) return false;
    if (!zli_path_examine(*path == '/' ? "/" : ".", &folder)) return false;
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (zli_path_examine_link(path, &facts) && !is_folder_settled(inputs, &facts)) return false;
        if (zli_path_examine(path, &facts)) folder = facts;
        *slash = '/';
    }
    if (zli_path_examine_link(path, &facts) && has_changed(inputs, &facts)) return false;
    if (zli_path_examine(path, &facts)) return !has_changed(inputs, &facts);
    return !(watch.kinds & ZLI_WATCH_READ) &&
           !(watch.kinds & ZLI_WATCH_TESTED && has_changed(inputs, &folder));
}

void zli_watch_hash(zli_hash *hash, zli_watch watch) {
    zli_file_facts facts;
    zli_text contents = {0};
    if (!zli_path_examine(watch.path, &facts)) {
        zli_hash_add_number(hash, 0);
    } else if (watch.kinds & ZLI_WATCH_CONTENTS && facts.is_regular &&
               !zli_file_read(watch.path, ZLI_LARGEST_SOURCE_BYTES, &contents, NULL)) {
        zli_hash_add_number(hash, 1);
        zli_hash_add(hash, zli_text_string(&contents), contents.size);
    } else {
        uint64_t stamp[] = {facts.identity, facts.bytes, (uint64_t)facts.written, (uint64_t)facts.changed};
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
