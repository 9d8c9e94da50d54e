/* Takes host code out of source for NVRTC, which has no host library. NVRTC's own errors say what must go: a
 * declaration is blanked if it has an error and nothing in it is marked for the device. Lines and columns
 * stay as they were. */
#include "source/parameters.h"

// Directives stay, and so do the lines that continue them.
static void blank(char *at, const char *end) {
    for (bool starts_line = false, is_directive = false; at < end; at++) {
        if (*at == '\n') {
            is_directive = is_directive && at[-1] == '\\';
            starts_line = true;
        } else if (*at != ' ' && *at != '\t') {
            is_directive |= starts_line && *at == '#';
            starts_line = false;
            if (!is_directive) *at = ' ';
        }
    }
}

static size_t count_lines(const char *at, const char *end) {
    size_t count = 0;
    for (; at < end; at++) count += *at == '\n';
    return count;
}

// Whether the log has an error in the lines from `first` to `last` of the source.
static bool has_error(const zli_request *request, const char *log, size_t first, size_t last) {
    for (const char *at = log; (at = strstr(at, request->name)); at++) {
        char *rest;
        const char *bracket = at + strlen(request->name);
        if ((at > log && at[-1] != '\n') || *bracket != '(') continue;
        size_t line = strtoul(bracket + 1, &rest, 10);
        if (first <= line && line <= last && zli_starts_with(rest, "): error")) return true;
    }
    return false;
}

bool zli_host_code_remove(zli_request *request, const char *log) {
    char *text = zli_arena_copy(&request->arena, request->text, strlen(request->text));
    request->out_of_memory |= !text;
    if (!text) return false;
    char *source = text + request->source_offset;
    zli_spans spans = {0};
    zli_find_host_declarations(request, source, &spans);
    bool has_changed = false;
    size_t line = 1, counted = 0;
    for (size_t i = 0; i < spans.count; i++) {
        zli_span each = spans.items[i];
        size_t first = line + count_lines(source + counted, source + each.start);
        line = first + count_lines(source + each.start, source + each.end);
        counted = each.end;
        if (!has_error(request, log, first, line)) continue;
        blank(source + each.start, source + each.end);
        has_changed = true;
    }
    ZLI_VECTOR_FREE(&spans);
    request->text = text;
    return has_changed;
}
