// Skims CUDA C++ for what look like definitions of kernels and variables. It gives names, never types.
#include "source/parameters.h"

#include "os/path.h"
#include "os/text.h"
#include "support/file.h"
#include "support/memory.h"

enum { MOST_HEADERS = 64, LARGEST_HEADER_BYTES = 1 << 22, LONGEST_SCOPE_BYTES = 1024 };

static const char word_letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$";

typedef struct scope {
    const char *name;
    bool is_unnamed;
} scope;

typedef struct search {
    zli_request *request;
    zli_candidates *found;
    ZLI_VECTOR(scope) scopes; // One for each open brace.
    zli_map kernel_macros;    // Those that have __global__ in them and take no arguments.
    zli_map device_macros;    // Those that have any mark of the device's code in them.
    zli_map headers;          // Those that were read.
} search;

typedef struct skimmer {
    search *search;
    const char *folder;
    const char *token; // A word, a literal or one other character. It is empty at the end.
    size_t length;
} skimmer;

static void skim(search *state, const char *folder, const char *text);

static bool is_token(const skimmer *s, const char *text) {
    return s->length == strlen(text) && !memcmp(s->token, text, s->length);
}

static bool is_identifier(const skimmer *s) {
    return s->length && strchr(word_letters, *s->token) && !strchr("0123456789", *s->token);
}

static bool is_among(const skimmer *s, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (is_token(s, words[i])) return true;
    return false;
}

static const char *token_text(const skimmer *s) {
    return zli_request_format(s->search->request, "%.*s", (int)s->length, s->token);
}

// False if there is no such file.
static bool skim_header(search *state, const char *folder, const char *name) {
    zli_request *request = state->request;
    const char *path = *name == '/' ? name : zli_request_format(request, "%s/%s", folder, name);
    if (!zli_path_is_file(path)) return false;
    if (zli_map_find(&state->headers, path, strlen(path))) return true;
    request->out_of_memory |= !zli_map_put(&state->headers, path, strlen(path), 0);
    zli_text text = {0};
    zl_status status = zli_file_read(path, LARGEST_HEADER_BYTES, &text, NULL);
    request->out_of_memory |= status == ZL_ERROR_MEMORY;
    if (!status && !request->out_of_memory)
        skim(state, zli_request_folder_of(request, path), zli_text_string(&text));
    zli_text_free(&text);
    return true;
}

static void follow_include(const skimmer *s, const char *directive) {
    const char *at = directive + strspn(directive, "# \t");
    if (!zli_starts_with(at, "include") || s->search->headers.count >= MOST_HEADERS) return;
    at += strlen("include");
    at += strspn(at, " \t");
    if (*at != '"') return;
    zli_request *request = s->search->request;
    const char *name = zli_request_format(request, "%.*s", (int)strcspn(at + 1, "\"\n"), at + 1);
    bool found = skim_header(s->search, s->folder, name);
    for (size_t i = 0; !found && i < request->include_paths.count; i++)
        found = skim_header(s->search, request->include_paths.items[i], name);
}

// The place of `end` or of the end of the line, whichever comes first with no backslash before it.
static const char *skip_to(const char *at, char end) {
    for (; *at && *at != end && *at != '\n'; at++)
        if (*at == '\\' && at[1]) at += at[1] == '\r' && at[2] ? 2 : 1;
    return at;
}

static bool marks_device(const search *state, const char *word, size_t length) {
    static const char *const marks[] = {"__global__", "__device__", "__constant__", "__managed__",
                                        "__shared__"};
    for (size_t i = 0; i < ZLI_COUNT(marks); i++)
        if (length == strlen(marks[i]) && zli_starts_with(word, marks[i])) return true;
    return zli_map_find(&state->device_macros, word, length);
}

static void add_macro(search *state, zli_map *macros, const char *name, size_t length) {
    const char *kept = zli_request_format(state->request, "%.*s", (int)length, name);
    state->request->out_of_memory |= !zli_map_put(macros, kept, strlen(kept), 0);
}

static void note_macro(const skimmer *s, const char *directive) {
    const char *name = directive + strspn(directive, "# \t"), *end = skip_to(directive, '\n');
    if (!zli_starts_with(name, "define")) return;
    name += strlen("define");
    name += strspn(name, " \t");
    size_t length = strspn(name, word_letters);
    for (const char *at = name + length; at < end; at += zli_max(strspn(at, word_letters), 1))
        if (marks_device(s->search, at, strspn(at, word_letters)))
            add_macro(s->search, &s->search->device_macros, name, length);
    if (name[length] != '(' && zli_find_bytes(name, (size_t)(end - name), "__global__", strlen("__global__")))
        add_macro(s->search, &s->search->kernel_macros, name, length);
}

static void next(skimmer *s) {
    const char *at = s->token + s->length;
    for (;;) {
        at += strspn(at, " \t\r\n\f\v");
        if (*at == '#') {
            follow_include(s, at);
            note_macro(s, at);
        }
        if (*at == '#' || zli_starts_with(at, "//")) {
            at = skip_to(at, '\n');
        } else if (zli_starts_with(at, "/*")) {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else {
            break;
        }
    }
    s->token = at;
    s->length = strspn(at, word_letters);
    if (s->length || !*at) return;
    const char *last = *at == '"' || *at == '\'' ? skip_to(at + 1, *at) : at;
    s->length = (size_t)(last - at) + (*last != '\0');
}

static bool ends_declaration(const skimmer *s) { return !s->length || strchr("{;", *s->token); }

// Reads up to the comma or the parenthesis after a parameter. Its name is a last word that is not its type.
static void add_parameter_name(skimmer *s, zli_text *names) {
    static const char *const qualifiers[] = {"const",      "volatile", "__restrict__",
                                             "__restrict", "struct",   "class",
                                             "enum",       "typename", "__grid_constant__"};
    static const char *const types[] = {"char", "short", "int", "long", "double", "signed", "unsigned"};
    skimmer name = {.token = ""};
    bool has_type = false, has_default = false;
    for (int depth = 0; !ends_declaration(s) && (depth > 0 || !strchr(",)", *s->token)); next(s)) {
        depth += (strchr("([<", *s->token) != NULL) - (strchr(")]>", *s->token) != NULL);
        if (depth || has_default) continue;
        has_default = is_token(s, "=");
        if (is_token(s, ":")) has_type = false;
        if (strchr(":*&", *s->token)) name.length = 0;
        if (!is_identifier(s) || is_among(s, qualifiers, ZLI_COUNT(qualifiers))) continue;
        if (has_type && !is_among(s, types, ZLI_COUNT(types))) name = *s;
        has_type = true;
    }
    zli_text_format(names, "%.*s,", (int)name.length, name.token);
}

static const char *read_parameter_names(skimmer *s) {
    zli_text names = {0};
    do {
        next(s);
        add_parameter_name(s, &names);
    } while (is_token(s, ","));
    const char *kept = zli_request_format(s->search->request, "%s", zli_text_string(&names));
    s->search->request->out_of_memory |= names.failed;
    zli_text_free(&names);
    return kept;
}

static scope current_scope(const search *state) {
    return state->scopes.count ? state->scopes.items[state->scopes.count - 1] : (scope){.name = ""};
}

// The kernel is the last word with parentheses after it, but for attributes such as __launch_bounds__.
static void read_kernel(skimmer *s) {
    scope around = current_scope(s->search);
    zli_candidate kernel = {around.name, .is_in_unnamed_namespace = around.is_unnamed};
    while (!ends_declaration(s)) {
        skimmer word = *s;
        next(s);
        if (!is_identifier(&word) || !is_token(s, "(")) continue;
        const char *names = read_parameter_names(s);
        if (zli_starts_with(word.token, "__") || is_token(&word, "noexcept") || is_token(&word, "requires"))
            continue;
        kernel.name = token_text(&word);
        kernel.parameter_names = names;
    }
    if (kernel.name && is_token(s, "{")) zli_candidates_add(s->search->request, s->search->found, kernel);
}

static bool starts_kernel(const skimmer *s) {
    return is_token(s, "__global__") || zli_map_find(&s->search->kernel_macros, s->token, s->length);
}

static bool starts_variable(const skimmer *s) {
    return is_token(s, "__device__") || is_token(s, "__constant__") || is_token(s, "__managed__");
}

static void skip_brackets(skimmer *s) {
    size_t depth = 0;
    do {
        if (strchr("([{", *s->token)) depth++;
        if (strchr(")]}", *s->token)) depth--;
        next(s);
    } while (depth && s->length);
}

// Reads `type a[4] = {...}, b;`. It stops where the declaration turns out to be a function's or a struct's.
static void read_variables(skimmer *s) {
    scope around = current_scope(s->search);
    zli_candidate variable = {around.name, .parameter_names = "", around.is_unnamed, .is_variable = true};
    bool wants_name = true;
    for (int depth = 0; !ends_declaration(s) && !starts_kernel(s) && !is_token(s, "operator");) {
        skimmer word = *s;
        next(s);
        if (wants_name) depth += is_token(&word, "<") - is_token(&word, ">");
        if (depth || !s->length) continue;
        if (wants_name && is_identifier(&word) && strchr("[=,;", *s->token)) {
            variable.name = token_text(&word);
            zli_candidates_add(s->search->request, s->search->found, variable);
            wants_name = false;
        }
        if (wants_name && is_token(s, "(") && !zli_starts_with(word.token, "__")) return;
        while (s->length && strchr(wants_name ? "([" : "([{", *s->token)) skip_brackets(s);
        wants_name |= is_token(s, ",");
    }
}

static scope read_namespace(skimmer *s) {
    scope inner = current_scope(s->search);
    next(s);
    inner.is_unnamed |= is_token(s, "{");
    for (; is_identifier(s) || is_token(s, ":"); next(s))
        if (is_identifier(s) && strlen(inner.name) + s->length < LONGEST_SCOPE_BYTES)
            inner.name = zli_request_format(s->search->request, "%s%s::", inner.name, token_text(s));
    return inner;
}

static void skim(search *state, const char *folder, const char *text) {
    skimmer s = {state, folder, .token = text};
    bool is_template = false;
    for (next(&s); s.length; next(&s)) {
        scope inner = current_scope(state);
        if (starts_variable(&s) && !is_template) read_variables(&s);
        is_template = is_template || is_token(&s, "template");
        if (starts_kernel(&s))
            read_kernel(&s);
        else if (is_token(&s, "namespace"))
            inner = read_namespace(&s);
        if (ends_declaration(&s)) is_template = false;
        if (is_token(&s, "{")) state->request->out_of_memory |= !ZLI_PUSH(&state->scopes, inner);
        if (is_token(&s, "}") && state->scopes.count) state->scopes.count--;
    }
}

static void free_search(search *state) {
    ZLI_VECTOR_FREE(&state->scopes);
    zli_map_free(&state->headers);
    zli_map_free(&state->kernel_macros);
    zli_map_free(&state->device_macros);
}

// A misspelt qualifier counts, so that its kernel is reported and not dropped.
static bool rules_out_host(const skimmer *s, size_t depth) {
    static const char *const words[] = {"static_assert", "constexpr", "threadIdx", "blockIdx"};
    return marks_device(s->search, s->token, s->length) || is_among(s, words, ZLI_COUNT(words)) ||
           (!depth && zli_starts_with(s->token, "__") && !is_token(s, "__host__"));
}

static bool names_host_library(const skimmer *s) {
    static const char *const words[] = {"std", "FILE", "string", "vector", "__host__"};
    return is_among(s, words, ZLI_COUNT(words)) || zli_starts_with(s->token, "cuda");
}

/* Reads up to the last token of a declaration, or to the brace that opens a namespace or a linkage block.
 * Host code has a function's body or a name of the host's libraries, and no mark of the device. */
static bool read_host_declaration(skimmer *s) {
    bool is_ruled_out = false, is_host = false, is_function = false, opens_scope = false,
         follows_call = false;
    for (size_t depth = 0; s->length; next(s)) {
        is_ruled_out = is_ruled_out || rules_out_host(s, depth);
        is_host = is_host || names_host_library(s) || (follows_call && is_token(s, "{"));
        follows_call = is_token(s, ")") || (follows_call && is_identifier(s));
        if (!depth && (is_token(s, "}") || (is_token(s, "{") && opens_scope))) return false;
        is_function = is_function || (!depth && is_token(s, "("));
        opens_scope = is_token(s, "namespace") || *s->token == '"' ||
                      (opens_scope && (is_identifier(s) || is_token(s, ":")));
        if (strchr("([{", *s->token)) depth++;
        if (depth && strchr(")]}", *s->token)) depth--;
        if (!depth && (is_token(s, ";") || (is_token(s, "}") && is_function)))
            return is_host && !is_ruled_out;
    }
    return false;
}

void zli_find_host_declarations(zli_request *request, const char *source, zli_spans *found) {
    zli_candidates unused = {0};
    search state = {request, .found = &unused};
    skimmer s = {&state, request->folder, .token = source};
    for (next(&s); s.length; next(&s)) {
        zli_span span = {.start = (size_t)(s.token - source)};
        if (!read_host_declaration(&s)) continue;
        span.end = (size_t)(s.token - source) + s.length;
        request->out_of_memory |= !ZLI_PUSH(found, span);
    }
    free_search(&state);
    zli_candidates_free(&unused);
}

void zli_candidates_find(zli_request *request, zli_candidates *found) {
    search state = {request, .found = found};
    skim(&state, request->folder, request->source);
    free_search(&state);
}

void zli_candidates_add(zli_request *request, zli_candidates *to, zli_candidate added) {
    const char *key = zli_request_format(request, "%s%s", added.scope, added.name);
    const uintptr_t *known = zli_map_find(&to->index, key, strlen(key));
    if (!known) {
        request->out_of_memory |=
            !ZLI_PUSH(&to->list, added) || !zli_map_put(&to->index, key, strlen(key), to->list.count - 1);
        return;
    }
    zli_candidate *earlier = &to->list.items[*known]; // An overload, or the other side of an #if.
    if (strcmp(earlier->parameter_names, added.parameter_names)) earlier->parameter_names = "";
}

void zli_candidates_free(zli_candidates *candidates) {
    ZLI_VECTOR_FREE(&candidates->list);
    zli_map_free(&candidates->index);
}
