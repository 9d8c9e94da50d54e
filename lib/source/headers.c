/* Finds the headers that a compilation depends on, and the places where a new header would hide an old one.
 * nvcc and clang report the files that they read, but not those that they looked for in vain, and NVRTC
 * reports nothing. So zl reads the text too, and errs on the side of too many: it takes every name whatever
 * the #if or the comment around it, and tries it in every folder. Under NVRTC it follows each file that it
 * finds. */
#include "source/inputs.h"

#include "os/folder.h"
#include "os/text.h"
#include "source/supplied.h"
#include "support/file.h"
#include "support/memory.h"

#include <ctype.h>
#include <stdio.h>

static const int64_t QUIET_NANOSECONDS = 60 * ZLI_SECOND;

typedef struct header {
    const char *path;
    bool is_system;
} header;

typedef struct scan {
    zli_inputs *inputs;
    zli_request *request;
    bool follows; // Each file that is found may have been read.
    zli_map seen;
    ZLI_VECTOR(header) found;
    zli_words defined; // Pairs: a folder, and a line in it from which a macro may make a header's name.
    bool has_macro_name, has_pasting, has_piece_of_clock;
} scan;

static bool is_first_sight(scan *state, char kind, const char *text) {
    char key[ZLI_PATH_BYTES + 1];
    snprintf(key, sizeof key, "%c%s", kind, text);
    if (zli_map_find(&state->seen, key, strlen(key))) return false;
    const char *kept = zli_request_format(state->request, "%s", key);
    state->request->out_of_memory |= !zli_map_put(&state->seen, kept, strlen(kept), 1);
    return !state->request->out_of_memory;
}

// The rest of the path, or NULL.
static const char *below(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return length && !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1 : NULL;
}

static bool is_system_path(const scan *state, const char *real) {
    const zli_words *own = &state->inputs->compiler->headers;
    for (size_t i = 0; i < own->count; i++)
        if (below(real, own->items[i])) return true;
    return !state->follows && below(real, "/usr/lib");
}

// The system's headers are many and seldom change, so their times stand for them.
static void add_file(scan *state, const char *path, bool was_read) {
    char real[ZLI_PATH_BYTES];
    // Only the folder is resolved: a header that is a link includes from beside the link.
    if (!zli_path_resolve(zli_request_folder_of(state->request, path), real)) *real = '\0';
    const char *whole = zli_request_format(state->request, "%s/%s", real, zli_path_name(path));
    header found = {zli_request_format(state->request, "%s", path), is_system_path(state, whole)};
    zli_watch_add(state->inputs, found.path,
                  (was_read ? ZLI_WATCH_READ : 0) | (found.is_system ? 0 : ZLI_WATCH_CONTENTS));
    if (was_read && is_first_sight(state, 'f', whole))
        state->request->out_of_memory |= !ZLI_PUSH(&state->found, found);
}

// One folder of the system stands for all the files that it lacks, unless it is in use.
static void add_absence(scan *state, const char *path, unsigned kinds) {
    char folder[ZLI_PATH_BYTES], real[ZLI_PATH_BYTES];
    zli_file_facts facts;
    snprintf(folder, sizeof folder, "%s", path);
    for (char *slash; !kinds && (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (!zli_path_examine_link(folder, &facts)) continue;
        if (!zli_path_examine(folder, &facts) || facts.changed > state->inputs->started - QUIET_NANOSECONDS)
            break;
        if (zli_map_find(&state->seen, folder, strlen(folder))) return;
        if (!zli_path_resolve(folder, real) ||
            !is_system_path(state, zli_request_format(state->request, "%s/", real)))
            break;
        const char *kept = zli_request_format(state->request, "%s", folder);
        state->request->out_of_memory |= *kept == '/' && !zli_map_put(&state->seen, kept, strlen(kept), 1);
        zli_watch_add(state->inputs, kept, 0);
        return;
    }
    zli_watch_add(state->inputs, zli_request_format(state->request, "%s", path), kinds);
}

static void try_folder(scan *state, const char *folder, const char *name, unsigned kinds) {
    char path[ZLI_PATH_BYTES];
    zli_file_facts facts;
    if (snprintf(path, sizeof path, "%s%s%s", *name == '/' ? "" : folder, *name == '/' ? "" : "/", name) >=
        (int)sizeof path)
        return;
    if (!zli_path_examine_link(path, &facts))
        add_absence(state, path, kinds);
    else if (zli_path_is_file(path))
        add_file(state, path, state->follows);
    else
        zli_watch_add(state->inputs, zli_request_format(state->request, "%s", path), 0);
}

static void scan_text(scan *state, header file, const char *folder, const char *text);

// zl's own headers for NVRTC include NVIDIA's.
static void scan_supplied(scan *state, const char *name) {
    const zli_supplied *each;
    for (size_t cursor = 0; (each = zli_supplied_next(ZLI_NVRTC, &cursor));)
        if (!strcmp(each->name, name)) scan_text(state, (header){name, .is_system = true}, NULL, each->text);
}

// `beside` is the folder that a quoted name is looked for in first, or NULL.
static void try_name(scan *state, const char *beside, const char *name, unsigned kinds) {
    if (beside) try_folder(state, beside, name, kinds);
    if (!is_first_sight(state, kinds ? 't' : 'n', name)) return;
    const zli_words *folders = &state->inputs->folders;
    for (size_t i = 0; i < folders->count; i++) try_folder(state, folders->items[i], name, kinds);
    if (state->follows && state->request->has_implicit_header) scan_supplied(state, name);
}

// False unless the text starts with "name" or <name>.
static bool try_spelling(scan *state, const char *folder, const char *text, unsigned kinds) {
    if (*text != '"' && *text != '<') return false;
    char name[ZLI_PATH_BYTES];
    size_t length = strcspn(text + 1, *text == '"' ? "\"\n" : ">\n");
    if (length && length < sizeof name) {
        snprintf(name, sizeof name, "%.*s", (int)length, text + 1);
        try_name(state, *text == '"' ? folder : NULL, name, kinds);
    }
    return true;
}

typedef struct tree {
    scan *state;
    const char *folder;
} tree;

static void watch_tree(scan *state, const char *folder);

static void watch_branch(void *user, const char *name) {
    const tree *parent = user;
    if (*name != '.')
        watch_tree(parent->state, zli_request_format(parent->state->request, "%s/%s", parent->folder, name));
}

static void watch_tree(scan *state, const char *folder) {
    if (!is_first_sight(state, 'd', folder)) return;
    zli_watch_add(state->inputs, folder, 0);
    zli_file opened;
    if (zli_folder_open(folder, &opened) != 0) return;
    state->inputs->is_unsure |= zli_folder_list(opened, watch_branch, &(tree){state, folder}) != 0;
    zli_file_close(opened);
}

// The system's libraries name a header by a macro only to choose among their own, as Thrust does.
static void meet_macro_name(scan *state, header file) {
    char real[ZLI_PATH_BYTES];
    const zli_words *own = &state->inputs->compiler->headers;
    state->has_macro_name = true;
    state->inputs->is_unsure |= !file.is_system;
    if (!file.is_system || !state->follows || !zli_path_resolve(file.path, real)) return;
    const char *name = real;
    for (size_t i = 0; i < own->count; i++) {
        const char *rest = below(real, own->items[i]);
        if (rest && rest > name) name = rest;
    }
    state->inputs->is_unsure |= name == real || !strchr(name, '/');
    int length = (int)(name - real) + (int)strcspn(name, "/");
    if (!state->inputs->is_unsure)
        watch_tree(state, zli_request_format(state->request, "%.*s", length, real));
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || letter == '$';
}

static const char *skip_blanks(const char *at) {
    for (at += strspn(at, " \t\f\v"); zli_starts_with(at, "/*"); at += strspn(at, " \t\f\v")) {
        const char *end = strstr(at + 2, "*/");
        if (!end) return at + strlen(at);
        at = end + 2;
    }
    return at;
}

static size_t word_length(const char *at) {
    size_t length = 0;
    while (is_in_word(at[length])) length++;
    return length;
}

static bool is_word(const char *at, size_t length, const char *word) {
    return length == strlen(word) && !memcmp(at, word, length);
}
#define IS(word) is_word(at, length, word)

// A condition may hand a name to __has_include through a macro of its own, so every ("name") in it counts.
static void scan_condition(scan *state, header file, const char *folder, const char *at) {
    for (at = skip_blanks(at); *at && *at != '\n'; at = skip_blanks(at + 1))
        if (*at == '(' || *at == ',')
            try_spelling(state, folder, skip_blanks(at + 1), file.is_system ? 0 : ZLI_WATCH_TESTED);
}

static void keep_macro_line(scan *state, header file, const char *folder, const char *line) {
    int length = (int)strcspn(line, "\n");
    if (file.is_system || !state->follows) return;
    zli_request_push(state->request, &state->defined, folder);
    zli_request_push(state->request, &state->defined,
                     zli_request_format(state->request, "%.*s", length, line));
}

// A macro may quote a name, or be given it bare and add the quotes.
static void try_macro_line(scan *state, const char *folder, const char *line) {
    try_spelling(state, folder, line, 0);
    for (const char *at = line; *at;) {
        size_t length = strcspn(at, " \t\"<>(),");
        if (memchr(at, '.', length))
            try_name(state, folder, zli_request_format(state->request, "%.*s", (int)length, at), 0);
        at += length ? length : 1;
    }
}

static void scan_directive(scan *state, header file, const char *folder, const char *at) {
    size_t length = word_length(at);
    const char *rest = skip_blanks(at + length);
    if (IS("include") || IS("include_next") || IS("import") || IS("embed")) {
        if (try_spelling(state, folder, rest, 0) || !is_in_word(*rest)) return;
        meet_macro_name(state, file);
        keep_macro_line(state, file, folder, rest);
    } else if (IS("if") || IS("elif")) {
        scan_condition(state, file, folder, rest);
    } else if (IS("define")) {
        keep_macro_line(state, file, folder, skip_blanks(rest + word_length(rest)));
    }
}

// `asks` says that the word before only asks whether this one is defined.
static void scan_word(scan *state, header file, const char *folder, const char *at, size_t length,
                      bool asks) {
    static const char clocks[] = "__DATE__ __TIME__ __TIMESTAMP__";
    if (length < strlen("__D") || (*at != '_' && !isupper((unsigned char)*at))) return;
    if (IS("__DATE__") || IS("__TIME__") || IS("__TIMESTAMP__")) {
        state->inputs->is_unsure = true;
    } else if (IS("__has_include") || IS("__has_include_next") || IS("__has_embed")) {
        const char *rest = skip_blanks(at + length);
        unsigned kinds = file.is_system ? 0 : ZLI_WATCH_TESTED;
        bool has_name = *rest == '(' && try_spelling(state, folder, skip_blanks(rest + 1), kinds);
        state->inputs->is_unsure |= !has_name && !asks && !file.is_system;
    } else if (!file.is_system && zli_find_bytes(clocks, strlen(clocks), at, length)) {
        state->has_piece_of_clock = true;
    }
}

static void scan_text(scan *state, header file, const char *folder, const char *text) {
    bool asks = false;
    for (const char *at = text; *at;) {
        size_t length = word_length(at);
        if (length) {
            scan_word(state, file, folder, at, length, asks);
            asks = IS("defined") || IS("ifdef") || IS("ifndef");
        } else if (*at == '#' || (*at == '%' && at[1] == ':')) {
            const char *rest = at + (*at == '#' ? 1 : 2);
            state->has_pasting |= *rest == *at && !file.is_system;
            scan_directive(state, file, folder, skip_blanks(rest));
        } else if (*at == '?' && at[1] == '?' && (at[2] == '=' || at[2] == '/')) {
            state->inputs->is_unsure |= !file.is_system; // A trigraph.
        }
        at += length ? length : 1;
    }
}

// Ends every line with a line feed, and joins those that a backslash continues.
static void join_lines(zli_text *text) {
    char *to = text->data;
    for (const char *at = text->data, *end = at + text->size; at < end;) {
        const char *after = *at == '\\' ? at + 1 + strspn(at + 1, " \t\f\v") : at;
        if (*after != '\r' && *after != '\n') {
            *to++ = *at ? *at : ' ';
            at++;
            continue;
        }
        if (after == at) *to++ = '\n';
        at = after + (after[0] == '\r' && after[1] == '\n' ? 2 : 1);
    }
    *to = '\0';
}

static void scan_and_free(scan *state, header file, const char *folder, zli_text *text) {
    state->inputs->is_unsure |= text->failed;
    if (text->data) {
        state->inputs->is_unsure |= strlen(text->data) != text->size; // UTF-16, perhaps.
        join_lines(text);
        scan_text(state, file, folder, text->data);
    }
    zli_text_free(text);
}

static void scan_request(scan *state) {
    const zli_request *request = state->request;
    zli_text text = {0};
    zli_text_add(&text, request->text);
    for (size_t i = 0; i < request->flags.count; i++) zli_text_format(&text, "%s\n", request->flags.items[i]);
    for (size_t i = 0; i < request->options.name_expression_count; i++)
        zli_text_format(&text, "%s\n", request->options.name_expressions[i]);
    scan_and_free(state, (header){0}, request->folder, &text);
}

// Any #define may name a header, once some #include has taken its name from a macro.
static void scan_headers(scan *state) {
    for (size_t next = 0, defined = 0; !state->request->out_of_memory;) {
        if (state->has_macro_name && defined + 1 < state->defined.count) {
            try_macro_line(state, state->defined.items[defined], state->defined.items[defined + 1]);
            defined += 2;
            continue;
        }
        if (next == state->found.count) return;
        header file = state->found.items[next++];
        zli_text text = {0};
        zl_status status = zli_path_is_file(file.path)
                               ? zli_file_read(file.path, ZLI_LARGEST_SOURCE_BYTES, &text, NULL)
                               : ZL_ERROR_IO;
        state->inputs->is_unsure |= status != ZL_OK;
        scan_and_free(state, file, zli_request_folder_of(state->request, file.path), &text);
    }
}

static void add_nvrtc_folders(zli_inputs *inputs) {
    zli_request *request = inputs->request;
    const zli_words *lists[] = {&request->include_paths, &inputs->compiler->headers};
    zli_request_push(request, &inputs->folders, request->folder);
    zli_request_push(request, &inputs->folders, ".");
    for (size_t list = 0; list < ZLI_COUNT(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            zli_request_push(request, &inputs->folders, lists[list]->items[i]);
}

// The path of a header that was read also gives its name, by whatever way the compiler came to it.
static void add_reported(scan *state, const char *path) {
    const zli_words *folders = &state->inputs->folders;
    add_file(state, path, true);
    for (size_t i = 0; i < folders->count; i++)
        if (below(path, folders->items[i])) try_name(state, NULL, below(path, folders->items[i]), 0);
}

void zli_watch_headers(zli_inputs *inputs) {
    scan state = {inputs, inputs->request, .follows = inputs->compiler->kind == ZLI_NVRTC};
    if (state.follows && !inputs->folders.count) add_nvrtc_folders(inputs);
    if (state.follows && inputs->request->has_implicit_header) scan_supplied(&state, ZLI_IMPLICIT_HEADER);
    for (size_t i = 0; i < inputs->read.count; i++) add_reported(&state, inputs->read.items[i]);
    for (size_t i = 0; i < inputs->forced.count; i++) try_name(&state, ".", inputs->forced.items[i], 0);
    scan_request(&state);
    scan_headers(&state);
    inputs->is_unsure |= state.has_pasting && state.has_piece_of_clock;
    zli_map_free(&state.seen);
    ZLI_VECTOR_FREE(&state.found);
    ZLI_VECTOR_FREE(&state.defined);
}
