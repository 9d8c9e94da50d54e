// Checks the caller's options and brings them into one form, whichever compiler then runs.
#include "source/source.h"

#include "support/encoding.h"
#include "support/environment.h"
#include "support/memory.h"
#include "support/sized.h"

const char *zli_request_format(zli_request *request, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *kept = zli_arena_format_list(&request->arena, format, arguments);
    va_end(arguments);
    request->out_of_memory |= !kept;
    return kept ? kept : "";
}

void zli_request_push(zli_request *request, zli_words *words, const char *word) {
    request->out_of_memory |= !ZLI_PUSH(words, word);
}

const char *zli_request_folder_of(zli_request *request, const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? zli_request_format(request, "%.*s", slash == path ? 1 : (int)(slash - path), path) : ".";
}

static zl_status check_list(const char *field, const char *const *items, size_t count, zl_error **error) {
    for (size_t i = 0; i < count; i++) {
        if (!items || !items[i] || !*items[i])
            return zli_fail(error, ZL_ERROR_ARGUMENT, "%s[%zu] is NULL or empty", field, i);
        if (strcmp(field, "include_paths") && strpbrk(items[i], "\r\n"))
            return zli_fail(error, ZL_ERROR_ARGUMENT, "%s[%zu] holds a line break", field, i);
    }
    return ZL_OK;
}

zl_status zli_request_start(zli_request *request, const zl_source_options *options, zl_error **error) {
    *request = (zli_request){0};
    const zl_source_options *read = &request->options;
    zl_status status =
        zli_read_options(ZLI_SIZED(zl_source_options, uncached), options, &request->options, error);
    if (!status) status = check_list("include_paths", read->include_paths, read->include_path_count, error);
    if (!status) status = check_list("defines", read->defines, read->define_count, error);
    if (!status) status = check_list("flags", read->flags, read->flag_count, error);
    if (!status)
        status = check_list("name_expressions", read->name_expressions, read->name_expression_count, error);
    return status;
}

void zli_request_free(zli_request *request) {
    ZLI_VECTOR_FREE(&request->include_paths);
    ZLI_VECTOR_FREE(&request->flags);
    ZLI_VECTOR_FREE(&request->passed_over);
    zli_arena_free(&request->arena);
}

/* Macros go into the text, because nvcc hands its arguments to a shell, and because a macro called N or T
 * would break the headers that the compiler includes first. NDEBUG is meant for those very headers. */
static void add_macro(zli_request *request, zli_text *text, const char *define) {
    int length = (int)strcspn(define, "=");
    if (length == (int)strlen("NDEBUG") && zli_starts_with(define, "NDEBUG"))
        zli_request_push(request, &request->flags, "-DNDEBUG");
    else
        zli_text_format(text, "#define %.*s %s\n\n", length, define,
                        define[length] ? define + length + 1 : "1");
}

// Gives the value of the flag at `*index` if it is `brief` or `full`, as in -Ix, -I x, or --include-path=x.
static const char *flag_value(const zl_source_options *options, size_t *index, const char *brief,
                              const char *full) {
    const char *flag = options->flags[*index];
    const char *name = zli_starts_with(flag, full) ? full : zli_starts_with(flag, brief) ? brief : NULL;
    if (!name) return NULL;
    const char *rest = flag + strlen(name);
    if (*rest) return rest + (*rest == '=');
    return *index + 1 < options->flag_count ? options->flags[++*index] : NULL;
}

static bool asks_for_lines(const zl_source_options *options) {
    static const char *const flags[] = {"-lineinfo", "--generate-line-info", "-G", "--device-debug"};
    for (size_t i = 0; i < options->flag_count; i++)
        for (size_t k = 0; k < ZLI_COUNT(flags); k++)
            if (strcmp(options->flags[i], flags[k]) == 0) return true;
    return false;
}

static void sort_flags(zli_request *request, zli_text *text) {
    const zl_source_options *options = &request->options;
    for (size_t i = 0; i < options->include_path_count; i++)
        zli_request_push(request, &request->include_paths, options->include_paths[i]);
    for (size_t i = 0; i < options->define_count; i++) add_macro(request, text, options->defines[i]);
    for (size_t i = 0; i < options->flag_count; i++) {
        const char *value;
        if ((value = flag_value(options, &i, "-I", "--include-path")))
            zli_request_push(request, &request->include_paths, value);
        else if ((value = flag_value(options, &i, "-D", "--define-macro")))
            add_macro(request, text, value);
        else if ((value = flag_value(options, &i, "-U", "--undefine-macro")))
            zli_text_format(text, "#undef %s\n", value);
        else if ((value = flag_value(options, &i, "-arch", "--gpu-architecture")))
            request->architecture = value;
        else
            zli_request_push(request, &request->flags, options->flags[i]);
    }
    // Checked mode's reports name the source's lines.
    if (zli_wants_checks() && !asks_for_lines(options))
        zli_request_push(request, &request->flags, "-lineinfo");
}

static zl_status read_architecture(zli_request *request, zl_error **error) {
    const char *given = request->architecture, *underscore = strchr(given, '_');
    size_t digits = underscore ? strspn(underscore + 1, "0123456789") : 0;
    const char *rest = digits ? underscore + 1 + digits : "";
    if ((!zli_starts_with(given, "sm_") && !zli_starts_with(given, "compute_")) || digits < 2 || digits > 3 ||
        strlen(rest) > (*rest >= 'a' && *rest <= 'z' ? 1U : 0U))
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_ARGUMENT, "\"%s\" is not an architecture of PTX", given),
                        "use one such as sm_80, whatever GPU is to run the code");
    request->architecture = underscore + 1;
    return ZL_OK;
}

static void add_line_directive(zli_text *text, const char *name) {
    zli_text_add(text, "#line 1 \"");
    for (const char *letter = name; *letter; letter++) {
        if (*letter == '"' || *letter == '\\') zli_text_add(text, "\\");
        if ((unsigned char)*letter >= 0x80) // NVRTC refuses bytes that are not UTF-8.
            zli_text_format(text, "\\%03o", (unsigned char)*letter);
        else
            zli_text_append(text, (unsigned char)*letter < ' ' ? "?" : letter, 1);
    }
    zli_text_add(text, "\"\n");
}

static zl_status keep_source(zli_request *request, const char *source, size_t size, zl_error **error) {
    if (size > ZLI_LARGEST_SOURCE_BYTES)
        return zli_fail(error, ZL_ERROR_LIMIT, "%s has %zu bytes, and the limit is %d", request->name, size,
                        ZLI_LARGEST_SOURCE_BYTES);
    size_t first = size >= 3 && !memcmp(source, "\xef\xbb\xbf", 3) ? 3 : 0;
    while (size > first && !source[size - 1]) size--;
    if (memchr(source, '\0', size))
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_COMPILE, "%s holds NUL bytes, as UTF-16 and binary files do",
                                 request->name),
                        "save the source as UTF-8");
    char *copy = zli_arena_copy(&request->arena, source + first, size - first);
    if (!copy) return zli_out_of_memory(error);
    zli_end_lines_alike(copy, size - first);
    request->source = copy;
    return ZL_OK;
}

zl_status zli_request_set_source(zli_request *request, const char *path, const char *text, size_t size,
                                 zl_error **error) {
    const zl_source_options *options = &request->options;
    request->name = options->name && *options->name ? options->name : path ? path : "source.cu";
    request->folder = path ? zli_request_folder_of(request, path) : ".";
    request->architecture = options->architecture && *options->architecture ? options->architecture : "sm_80";
    zl_status status = keep_source(request, text, size, error);
    if (status) return status;

    zli_text whole = {0};
    sort_flags(request, &whole);
    add_line_directive(&whole, request->name);
    request->source_offset = whole.size;
    request->text = zli_request_format(request, "%s%s\n\n", zli_text_string(&whole), request->source);
    request->out_of_memory |= whole.failed;
    zli_text_free(&whole);
    return request->out_of_memory ? zli_out_of_memory(error) : read_architecture(request, error);
}

// nvcc's flags without their dashes, and what the others take for them: NULL is the same, and "" is nothing.
static const struct {
    const char *start, *nvrtc, *clang;
} spellings[] = {
    {"use_fast_math", NULL, "-fgpu-flush-denormals-to-zero"},
    {"ftz=true", NULL, "-fgpu-flush-denormals-to-zero"},
    {"ftz=false", NULL, "-fno-gpu-flush-denormals-to-zero"},
    {"fmad=true", NULL, "-ffp-contract=fast"},
    {"fmad=false", NULL, "-ffp-contract=off"},
    {"lineinfo", NULL, "-gline-directives-only"},
    {"generate-line-info", NULL, "-gline-directives-only"},
    {"G", NULL, "-gline-directives-only"},
    {"device-debug", NULL, "-gline-directives-only"},
    {"rdc=true", NULL, "-fgpu-rdc"},
    {"relocatable-device-code=true", NULL, "-fgpu-rdc"},
    {"disable-warnings", NULL, "-w"},
    {"prec-div=", NULL, ""},
    {"prec-sqrt=", NULL, ""},
    {"maxrregcount=", NULL, ""},
    {"restrict", NULL, ""},
    {"extra-device-vectorization", NULL, ""},
    {"expt-relaxed-constexpr", "", ""},
    {"expt-extended-lambda", "", ""},
    {"extended-lambda", "", ""},
    {"O", "", NULL},
};

static const char *spell(const char *flag, zli_compiler_kind kind) {
    for (size_t i = 0; kind != ZLI_NVCC && *flag == '-' && i < ZLI_COUNT(spellings); i++) {
        if (!zli_starts_with(flag + strspn(flag, "-"), spellings[i].start)) continue;
        const char *other = kind == ZLI_NVRTC ? spellings[i].nvrtc : spellings[i].clang;
        return other ? other : flag;
    }
    return flag;
}

void zli_request_add_flags(zli_request *request, zli_compiler_kind kind, zli_words *arguments) {
    if (request->options.relocatable) zli_request_push(request, arguments, spell("-rdc=true", kind));
    for (size_t i = 0; i < request->flags.count; i++) {
        const char *flag = spell(request->flags.items[i], kind);
        if (*flag) zli_request_push(request, arguments, flag);
    }
}
