/* Finds the first error in a compiler's output. NVRTC and nvcc write `file(3): error: text`, and then the
 * line and a caret, both indented by two. clang, and the preprocessor behind nvcc, write `file:3:14: error:
 * text`. */
#include "source/supplied.h"

#include "os/text.h"
#include "support/file.h"
#include "support/memory.h"

#include <ctype.h>

enum { QUOTE_INDENT = 2, LARGEST_QUOTED_FILE_BYTES = 1 << 24 };

typedef struct first_error {
    const char *start, *end; // Of its lines in the output.
    const char *message;
    size_t message_length, file_length;
    uint32_t line, column;
    const char *quote; // The line as NVRTC or nvcc shows it, which `column` then counts in.
} first_error;

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static bool line_has(const char *line, const char *part) {
    return zli_find_bytes(line, strcspn(line, "\n"), part, strlen(part)) != NULL;
}

static bool is_summary(const char *line) {
    return zli_starts_with(line, "compilation terminated") ||
           zli_starts_with(line, "Compilation terminated") ||
           zli_starts_with(line, "Remark: The warnings can be suppressed") ||
           (isdigit((unsigned char)*line) &&
            (line_has(line, " detected in the compilation") || line_has(line, " generated when compiling")));
}

void zli_source_add_messages(zli_text *to, const char *log, size_t size) {
    for (const char *line = log; line < log + size; line = next_line(line))
        if (*line != '\n' && !is_summary(line)) zli_text_format(to, "%.*s\n", (int)strcspn(line, "\n"), line);
}

// Takes `:12` or `(12` off the end of the first `*length` bytes. 0 if they end otherwise.
static uint32_t take_number(const char *text, size_t *length, char opener) {
    size_t start = *length;
    while (start && isdigit((unsigned char)text[start - 1])) start--;
    if (start == *length || !start || text[start - 1] != opener) return 0;
    *length = start - 1;
    return (uint32_t)strtoul(text + start, NULL, 10);
}

static void read_place(first_error *found, size_t length) {
    bool bracketed = length && found->start[length - 1] == ')';
    length -= bracketed;
    found->line = take_number(found->start, &length, bracketed ? '(' : ':');
    uint32_t before = bracketed ? 0 : take_number(found->start, &length, ':');
    if (before) found->column = found->line, found->line = before;
    found->file_length = found->line ? length : 0;

    const char *quote = next_line(found->start), *caret = next_line(quote);
    size_t indent = strspn(caret, " \t");
    if (bracketed && caret[indent] == '^' && indent >= QUOTE_INDENT && indent < strcspn(quote, "\n")) {
        found->quote = quote + QUOTE_INDENT;
        found->column = (uint32_t)(indent - QUOTE_INDENT + 1);
    }
    bool is_quoted = *quote == ' ' && *caret == ' ' && line_has(caret, "^");
    found->end = is_quoted ? next_line(caret) : quote;
}

static bool find_first_error(const char *log, first_error *found) {
    static const char *const markers[] = {": error", ": fatal error", ": catastrophic error", " fatal   "};
    for (const char *line = log; *line; line = next_line(line)) {
        size_t length = strcspn(line, "\n");
        for (size_t i = 0; *line != ' ' && i < ZLI_COUNT(markers); i++) {
            const char *marker = zli_find_bytes(line, length, markers[i], strlen(markers[i]));
            const char *colon = marker ? memchr(marker + 1, ':', length - (size_t)(marker + 1 - line)) : NULL;
            if (!colon) continue;
            *found = (first_error){line, .message = colon + 1 + (colon[1] == ' ')};
            found->message_length = strcspn(found->message, "\n");
            read_place(found, (size_t)(marker - line));
            return true;
        }
    }
    return false;
}

// nvcc quotes a line with its macros expanded, so the caret is placed from whichever end is unchanged.
static uint32_t column_in_source(const first_error *found, const char *line) {
    if (!found->quote || !strncmp(line, found->quote, found->column)) return found->column;
    const char *tail = found->quote + found->column - 1;
    size_t tail_length = strcspn(tail, "\r\n"), length = strcspn(line, "\r\n");
    bool same = tail_length <= length && !memcmp(line + length - tail_length, tail, tail_length);
    return same ? (uint32_t)(length - tail_length + 1) : 0;
}

static zl_status report(zli_request *request, const first_error *found, zl_error **error) {
    zli_place place = {request->name, .line = found->line};
    if (found->line) place.file = zli_request_format(request, "%.*s", (int)found->file_length, found->start);
    if (!strcmp(place.file, "__nv_name_map")) place = (zli_place){.file = "name expression"}; // NVRTC's own.
    zli_text header = {0};
    bool in_source = !strcmp(place.file, request->name);
    // A #line in the source may give a part of it a name of its own.
    const char *directive = zli_request_format(request, "#line 1 \"%s\"\n", place.file);
    const char *part = in_source || !*directive ? NULL : strstr(request->source, directive);
    if (!in_source && !part) zli_file_read(place.file, LARGEST_QUOTED_FILE_BYTES, &header, NULL);
    const char *line = in_source ? request->source : part ? next_line(part) : zli_text_string(&header);
    for (uint32_t number = 1; number < found->line && *line; number++) line = next_line(line);
    if (found->line && *line) place.source_line = line, place.source_length = strcspn(line, "\n");
    place.column = column_in_source(found, line);
    zl_status status =
        zli_fail_at(error, ZL_ERROR_COMPILE, &place, "%.*s", (int)found->message_length, found->message);
    zli_text_free(&header);
    return status;
}

#define GET_NVRTC                                                                                            \
    "install NVRTC and NVIDIA's headers (for Python: pip install '.[nvrtc]'), or a CUDA toolkit\n"

#define NEEDS_MASK(name)                                                                                     \
    {ZLI_FOR_ALL, name, name "(",                                                                            \
     "CUDA has no warp function without a mask since sm_70: write " name "_sync(~0U, ...)\n"}

// The first row whose compiler, message and line of source all fit. "" fits any.
static const struct {
    unsigned compilers;
    const char *message, *subject, *advice;
} advices[] = {
    NEEDS_MASK("__shfl"),
    NEEDS_MASK("__shfl_up"),
    NEEDS_MASK("__shfl_down"),
    NEEDS_MASK("__shfl_xor"),
    NEEDS_MASK("__ballot"),
    NEEDS_MASK("__any"),
    NEEDS_MASK("__all"),
    {ZLI_FOR_CLANG, "kernel launch", "",
     "to launch from a kernel, give -rdc=true, and use clang 22 or later, or NVRTC\n"},
    {ZLI_FOR_CLANG, "__global__ function", "<<<",
     "to launch from a kernel, give -rdc=true, and use clang 22 or later, or NVRTC\n"},
    {ZLI_FOR_NVRTC, "launch", "", "to launch from a kernel, give the flag -rdc=true\n"},
    {1 << ZLI_NVCC, "", "texture<",
     "CUDA 12 dropped texture references; zl has them under NVRTC and clang\n"},
    {ZLI_FOR_NVRTC, "open source file \"cu", "",
     "if that is one of CUDA's headers, its wheel is missing (for Python: pip install '.[nvrtc]'); "
     "if it is your own, add its folder to the include paths\n"},
    {ZLI_FOR_NVRTC, "open source file", "",
     "NVRTC has only the standard headers that kernels use, and clang and nvcc have the system's; "
     "for a header of your own, add its folder to the include paths\n"},
    {ZLI_FOR_NVRTC, "namespace \"std\"", "",
     "include its header; NVRTC has only a part of std, and more of it as cuda::std in <cuda/std/...>; "
     "clang and nvcc have the system's\n"},
    {ZLI_FOR_NVRTC, "annotation on lambda", "",
     "a lambda in a kernel is device code already: take __device__ off it\n"},
    {ZLI_FOR_ALL, "FLT_", "", "FLT_MAX and its kin need #include <float.h>\n"},
    {ZLI_FOR_ALL, "DBL_", "", "DBL_MAX and its kin need #include <float.h>\n"},
    {ZLI_FOR_CLANG, "supported for __shared__", "",
     "a __shared__ variable takes no initial value. If its type has a constructor, declare it in the source "
     "itself and not in a macro or a header, or give the type an empty one\n"},
    {ZLI_FOR_CLANG, "invalid % escape", "", "write a special register with two signs, as in %%laneid\n"},
    {ZLI_FOR_CLANG, "'__cuda_builtin_", "",
     "under clang threadIdx and its kin have types of their own: convert one to uint3 or dim3 first\n"},
    {ZLI_FOR_NVRTC, "JIT mode", "",
     "NVRTC takes no host code in a header. In your own, put it under #ifndef __CUDACC_RTC__, or use clang; "
     "Thrust's algorithms need nvcc\n"},
    {ZLI_FOR_CLANG, "file not found", "",
     "under clang zl has no CUB, Thrust, libcu++, mma.h or 8-bit floats. For those, " GET_NVRTC
     "for a header of your own, add its folder to the include paths\n"},
    {ZLI_FOR_CLANG, "identifier '__", "",
     "if CUDA has that name, zl's headers for clang lack it: " GET_NVRTC},
    {ZLI_FOR_CLANG, " 'cu", "",
     "if CUDA has that name, include its header; zl's headers for clang may lack it, and then " GET_NVRTC},
    {ZLI_FOR_CLANG, "cooperative_groups", "",
     "under clang zl has no clusters and no tiles of several warps. For those, " GET_NVRTC},
};

static const char *advice(const zli_compiler *compiler, const first_error *found) {
    for (size_t i = 0; i < ZLI_COUNT(advices); i++) {
        const char *subject = advices[i].subject;
        if (advices[i].compilers & 1U << compiler->kind &&
            (!*advices[i].message || line_has(found->message, advices[i].message)) &&
            (!*subject ||
             zli_find_bytes(found->message, (size_t)(found->end - found->message), subject, strlen(subject))))
            return advices[i].advice;
    }
    return "";
}

zl_status zli_source_rejected(zli_request *request, const zli_compiler *compiler, const char *log,
                              zl_error **error) {
    const char *compiler_name = zli_compiler_name(compiler->kind);
    first_error found = {log, .end = log};
    zl_status status =
        find_first_error(log, &found)
            ? report(request, &found, error)
            : zli_fail(error, ZL_ERROR_COMPILE, "%s could not compile %s", compiler_name, request->name);
    zli_text rest = {0}, hint = {0};
    zli_source_add_messages(&rest, log, (size_t)(found.start - log));
    zli_source_add_messages(&rest, found.end, strlen(found.end));
    zli_text_add(&hint, found.message ? advice(compiler, &found) : "");
    if (rest.size) zli_text_format(&hint, "%s also says:\n%s", compiler_name, rest.data);
    if (hint.size) status = zli_hint(error, status, "%.*s", (int)hint.size - 1, hint.data);
    zli_text_free(&rest);
    zli_text_free(&hint);
    return status;
}
