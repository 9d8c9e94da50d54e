/* Rewrites two things that nvcc takes and clang has no flag for: a __shared__ variable whose type has a
 * constructor, which nvcc does not run, and a special register with a single % in inline PTX. clang's own
 * errors say where they are. Lines stay as they were. */
#include "source/source.h"

#include <ctype.h>

#define SHARED "__shared__"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$"

enum { UNMARKED, AT_SHARED_NAME, IN_ASSEMBLY };

// Where a file starts in the text, or NULL. A #line may give a part of the source a name of its own.
static const char *start_of_file(zli_request *request, const char *name, int length) {
    if (!strncmp(name, request->name, (size_t)length) && !request->name[length])
        return request->text + request->source_offset;
    const char *directive = zli_request_format(request, "#line 1 \"%.*s\"\n", length, name);
    const char *found = *directive ? strstr(request->text, directive) : NULL;
    return found ? found + strlen(directive) : NULL;
}

// Sets `marks` at the offset of each error that has this message. One reads `file:3:14: error: message`.
static void mark_errors(zli_request *request, const char *log, const char *message, char mark, char *marks) {
    for (const char *at = log; (at = strstr(at, message)); at++) {
        const char *start = at, *numbers = at;
        while (start > log && start[-1] != '\n') start--;
        for (int colons = 0; numbers > start && colons < 2;) colons += *--numbers == ':';
        const char *place = numbers > start ? start_of_file(request, start, (int)(numbers - start)) : NULL;
        char *rest;
        size_t line = strtoul(numbers + 1, &rest, 10), column = strtoul(rest + 1, NULL, 10);
        for (; place && line > 1; line--)
            if ((place = strchr(place, '\n'))) place++;
        if (place && column && column <= strcspn(place, "\n"))
            marks[place + column - 1 - request->text] = mark;
    }
}

/* The declaration becomes one of types, and each name then a reference into a union that constructs nothing.
 * Gives the length that it has rewritten, or 0. */
static size_t rewrite_shared(const char *text, const char *marks, zli_text *to) {
    size_t start = zli_starts_with(text, "static " SHARED) ? strlen("static " SHARED)
                   : zli_starts_with(text, SHARED)         ? strlen(SHARED)
                                                           : 0;
    size_t end = start ? strcspn(text, ";{}=") : 0;
    if (text[end] != ';' || !memchr(marks, AT_SHARED_NAME, end)) return 0;
    const char *later = strstr(text + start, SHARED); // Then this one is in a comment.
    if (later && later < text + end) return 0;
    zli_text_add(to, "typedef");
    for (size_t i = start; i <= end; i++) {
        if (marks[i] == AT_SHARED_NAME) zli_text_add(to, "zl_type_of_");
        zli_text_append(to, text + i, 1);
    }
    for (size_t i = start; i < end; i++)
        if (marks[i] == AT_SHARED_NAME)
            zli_text_format(to, " ZL_UNCONSTRUCTED(%.*s);", (int)strspn(text + i, NAME_LETTERS), text + i);
    return end + 1;
}

// For a string that has the error. Gives the length that it has rewritten, or 0.
static size_t rewrite_assembly(const char *text, const char *marks, zli_text *to) {
    size_t end = *text == '"' ? 1 + strcspn(text + 1, "\"\n") : 0;
    if (!end || text[end] != '"' || !memchr(marks, IN_ASSEMBLY, end)) return 0;
    bool is_escaped = false;
    for (size_t i = 0; i <= end; i++) {
        if (text[i] == '%' && !is_escaped && isalpha((unsigned char)text[i + 1])) zli_text_add(to, "%");
        is_escaped = text[i] == '%' && !is_escaped;
        zli_text_append(to, text + i, 1);
    }
    return end + 1;
}

bool zli_dialect_rewrite(zli_request *request, const char *log) {
    const char *text = request->text;
    size_t size = strlen(text);
    char *marks = zli_arena_copy(&request->arena, text, size);
    request->out_of_memory |= !marks;
    if (!marks) return false;
    memset(marks, UNMARKED, size);
    mark_errors(request, log, ": error: initialization is not supported for " SHARED, AT_SHARED_NAME, marks);
    mark_errors(request, log, ": error: invalid % escape in inline assembly", IN_ASSEMBLY, marks);
    zli_text changed = {0};
    for (size_t at = 0, length; at < size; at += length) {
        length = rewrite_shared(text + at, marks + at, &changed);
        if (!length) length = rewrite_assembly(text + at, marks + at, &changed);
        if (!length) zli_text_append(&changed, text + at, length = 1);
    }
    request->out_of_memory |= changed.failed;
    bool has_changed = !changed.failed && changed.size != size;
    if (has_changed) request->text = zli_request_format(request, "%s", changed.data);
    zli_text_free(&changed);
    return has_changed && !request->out_of_memory;
}
