// Tells what each file on the line holds, and brings it as far as a module or code.
#include "input.h"

#include <stdlib.h>
#include <string.h>

enum { MAGIC_BYTES = 16, LARGEST_TEXT_BYTES = 1 << 30 };

typedef struct parts { // What the files gave, before they are joined.
    zl_module **modules;
    zl_code **codes;
    size_t module_count, code_count;
    bool several_files;
    const zl_format *format; // That a target's IR is to become, or NULL for code.
    zl_bytes *emitted;
} parts;

static bool ends_with(const char *text, const char *end) {
    size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && !strcasecmp(text + length - end_length, end);
}

bool input_is_file_name(const char *word) {
    static const char *const endings[] = {".ptx", ".cu", ".zlc", ".ll", ".bc", ".fatbin", ".o", ".a", ".so"};
    for (size_t i = 0; i < COUNT(endings); i++)
        if (ends_with(word, endings[i])) return true;
    return false;
}

static bool add_ptx(const char *name, const char *text, size_t size, parts *found) {
    zl_parse_options options = {.size = sizeof options, .name = name};
    if (!succeeds(zl_parse(text, size, &options, &found->modules[found->module_count], ERROR))) return false;
    found->module_count++;
    return true;
}

// Only the compiler can instantiate a template. A name with its parameters is one that exists already.
static bool needs_compiler(const char *kernel) { return strchr(kernel, '<') && !strchr(kernel, '('); }

// With line information, checked mode names the line of the source and not that of the PTX.
static string_list source_flags(const command_line *line) {
    const string_list *given = &line->values[OPTION_FLAG];
    string_list flags = {allocate(given->count + 1, sizeof(char *)), given->count};
    memcpy(flags.items, given->items, given->count * sizeof(char *));
    const char *lines =
        has_option(line, OPTION_LINES) ? option_value(line, OPTION_LINES) : getenv("ZL_LINES");
    bool wants_lines = lines && *lines && strcmp(lines, "none");
    if (wants_lines || has_option(line, OPTION_CHECKED) || environment_wants_checks())
        flags.items[flags.count++] = "-lineinfo";
    return flags;
}

static void add_headers(const zl_compilation *compilation, input *loaded) {
    size_t count = 0;
    while (zl_compilation_input(compilation, count)) count++;
    loaded->headers = or_exit(realloc(loaded->headers, (loaded->header_count + count + 1) * sizeof(char *)));
    for (size_t i = 0; i < count; i++)
        loaded->headers[loaded->header_count++] = format_text("%s", zl_compilation_input(compilation, i));
}

// The C++ names among the kernels are looked up in the first source file, and replaced by their symbols.
static bool add_source(const command_line *line, const char *path, parts *found, input *loaded) {
    const char **expressions = allocate(loaded->kernel_count, sizeof *expressions);
    string_list flags = source_flags(line);
    zl_source_options options = {
        .size = sizeof options,
        .compiler = option_value(line, OPTION_COMPILER),
        .architecture = option_value(line, OPTION_ARCH),
        .include_paths = line->values[OPTION_INCLUDE].items,
        .include_path_count = line->values[OPTION_INCLUDE].count,
        .defines = line->values[OPTION_DEFINE].items,
        .define_count = line->values[OPTION_DEFINE].count,
        .flags = flags.items,
        .flag_count = flags.count,
        .name_expressions = expressions,
        .relocatable = found->several_files,
    };
    for (size_t i = 0; i < loaded->kernel_count; i++)
        if (needs_compiler(loaded->kernels[i]))
            expressions[options.name_expression_count++] = loaded->kernels[i];
    zl_compilation *compilation = NULL;
    bool ok = succeeds(zl_source_compile_file(path, &options, &compilation, ERROR));
    free(expressions);
    free(flags.items);
    if (!ok) return false;
    add_headers(compilation, loaded);
    if (!has_option(line, OPTION_QUIET)) fputs(zl_compilation_warnings(compilation), stderr);
    for (size_t i = 0, next = 0; i < loaded->kernel_count; i++) {
        if (!needs_compiler(loaded->kernels[i])) continue;
        free(loaded->kernels[i]);
        loaded->kernels[i] = format_text("%s", zl_compilation_lowered_name(compilation, next++));
    }
    // The parser's lines are those of the PTX, not of the source.
    char *name = format_text("PTX of %s", path);
    const char *ptx = zl_compilation_ptx(compilation);
    ok = add_ptx(name, ptx, strlen(ptx), found);
    if (!found->several_files) loaded->compiled_ptx = format_text("%s", ptx);
    free(name);
    zl_compilation_free(compilation);
    return ok;
}

static bool add_code(const char *path, zl_status status, parts *found) {
    if (!status) return ++found->code_count;
    fprintf(stderr, "%s: ", path);
    return succeeds(status);
}

// The name only decides for text that is plainly neither IR nor PTX, so that the right reader explains it.
static bool is_ir(const char *path, const char *data, size_t size) {
    bool is_named_so = ends_with(path, ".ll") || ends_with(path, ".bc");
    return zl_is_ir(data, size) || (is_named_so && !strstr(data, ".version"));
}

// IR for nvptx64 becomes a module. What zl made for a target becomes code.
static bool add_ir(const command_line *line, const char *name, const char *data, size_t size, parts *found) {
    zl_lower_options lowering = {sizeof lowering};
    if (!read_isolation(line, &lowering)) return false;
    zl_ir_options options = {.size = sizeof options,
                             .name = name,
                             .architecture = option_value(line, OPTION_ARCH),
                             .unoptimized = has_option(line, OPTION_UNOPTIMIZED),
                             .isolated = lowering.isolated,
                             .time_limit_milliseconds = lowering.time_limit_milliseconds,
                             .memory_limit_bytes = lowering.memory_limit_bytes};
    zl_status status = zl_parse_ir(data, size, &options, &found->modules[found->module_count], ERROR);
    if (status != ZL_ERROR_TARGET) return succeeds(status) && ++found->module_count;
    zl_error_free(pending_error);
    pending_error = NULL;
    if (!read_pass_options(line, &lowering)) return false;
    if (found->format && !found->several_files)
        return succeeds(zl_emit_llvm(data, size, &lowering, *found->format, &found->emitted, ERROR));
    return add_code(name, zl_lower_llvm(data, size, &lowering, &found->codes[found->code_count], ERROR),
                    found);
}

static bool add_image(zl_status status, zl_image **image, parts *found) {
    bool ok =
        succeeds(status) && succeeds(zl_image_link(*image, &found->modules[found->module_count], ERROR));
    found->module_count += ok;
    zl_image_free(*image);
    return ok;
}

static bool add_contents(const command_line *line, const char *path, parts *found) {
    char *data;
    size_t size;
    bool ok = read_file(path, LARGEST_TEXT_BYTES, &data, &size);
    zl_code **code = &found->codes[found->code_count];
    const char *name = strcmp(path, "-") ? path : "<stdin>";
    zl_parse_options named = {.size = sizeof named, .name = path};
    zl_image *image = NULL;
    if (ok && (zl_is_code(data, size) || ends_with(path, ".zlc")))
        ok = add_code(path, zl_code_open(data, size, code, ERROR), found);
    else if (ok && zl_is_image(data, size))
        ok = add_image(zl_image_open(data, size, &named, &image, ERROR), &image, found);
    else if (ok && is_ir(path, data, size))
        ok = add_ir(line, name, data, size, found);
    else if (ok)
        ok = add_ptx(name, data, size, found);
    free(data);
    return ok;
}

// Saved code and binaries may be larger than text, and the library reads those files under its own limits.
static bool add_file(const command_line *line, const char *path, parts *found, input *loaded) {
    if (ends_with(path, ".cu")) return add_source(line, path, found, loaded);
    char start[MAGIC_BYTES];
    FILE *file = file_bytes(path) ? fopen(path, "rb") : NULL;
    size_t size = file ? fread(start, 1, sizeof start, file) : 0;
    if (file) fclose(file);
    zl_image *image = NULL;
    if (zl_is_code(start, size))
        return add_code(path, zl_code_open_file(path, &found->codes[found->code_count], ERROR), found);
    if (zl_is_image(start, size))
        return add_image(zl_image_open_file(path, NULL, &image, ERROR), &image, found);
    return add_contents(line, path, found);
}

static bool join(parts *found, input *loaded) {
    loaded->emitted = found->emitted;
    if (found->emitted) return true;
    if (found->module_count && found->code_count) {
        fail("PTX, NVVM IR and CUDA C++ cannot be linked with code that is lowered already");
        return hint("link the sources, and lower the result");
    }
    if (found->code_count)
        return succeeds(
            zl_code_merge((const zl_code *const *)found->codes, found->code_count, &loaded->code, ERROR));
    if (found->module_count > 1)
        return succeeds(
            zl_link((const zl_module *const *)found->modules, found->module_count, &loaded->module, ERROR));
    loaded->module = found->modules[--found->module_count];
    return true;
}

// Takes "scale" for "_Z5scalePff". A name that fails is left for the stage that uses it to explain.
static void find_symbol(const zl_module *module, char **name) {
    uint32_t index = 0;
    zl_function_info function = {.size = sizeof function};
    if (zl_module_find_function(module, *name, &index, NULL) ||
        zl_module_function(module, index, &function, NULL))
        return;
    free(*name);
    *name = format_text("%s", function.name);
}

static bool load(const command_line *line, const char *const *paths, size_t path_count,
                 const zl_format *format, input *loaded) {
    const string_list *kernels = &line->values[OPTION_KERNEL];
    *loaded = (input){.kernels = allocate(kernels->count, sizeof(char *)), .kernel_count = kernels->count};
    for (size_t i = 0; i < kernels->count; i++) loaded->kernels[i] = format_text("%s", kernels->items[i]);
    if (!path_count) return fail_usage("no file is given");

    parts found = {.modules = allocate(path_count, sizeof(zl_module *)),
                   .codes = allocate(path_count, sizeof(zl_code *)),
                   .several_files = path_count > 1,
                   .format = format};
    bool ok = true;
    for (size_t i = 0; ok && i < path_count; i++) ok = add_file(line, paths[i], &found, loaded);
    ok = ok && join(&found, loaded);
    for (size_t i = 0; ok && loaded->module && i < loaded->kernel_count; i++)
        find_symbol(loaded->module, &loaded->kernels[i]);

    for (size_t i = 0; i < found.module_count; i++) zl_module_free(found.modules[i]);
    for (size_t i = 0; i < found.code_count; i++) zl_code_free(found.codes[i]);
    free(found.modules);
    free(found.codes);
    return ok;
}

bool input_load(const command_line *line, const char *const *paths, size_t path_count, input *loaded) {
    return load(line, paths, path_count, NULL, loaded);
}

bool input_emit(const command_line *line, const zl_format *format, input *loaded) {
    return load(line, line->operands.items, line->operands.count, format, loaded);
}

bool input_is_spared(const char *output, const char *const *paths, size_t path_count, const input *loaded) {
    for (size_t i = 0; i < path_count; i++)
        if (is_same_file(strcmp(paths[i], "-") ? paths[i] : "/dev/stdin", output))
            return fail_usage("%s is an input, so give the output another name", output);
    for (size_t i = 0; loaded && i < loaded->header_count; i++)
        if (is_same_file(loaded->headers[i], output))
            return fail_usage("%s is an input, which the source includes, so give the output another name",
                              output);
    return true;
}

void input_free(input *loaded) {
    for (size_t i = 0; i < loaded->header_count; i++) free(loaded->headers[i]);
    free(loaded->headers);
    zl_module_free(loaded->module);
    zl_code_free(loaded->code);
    zl_bytes_free(loaded->emitted);
    free(loaded->compiled_ptx);
    for (size_t i = 0; i < loaded->kernel_count; i++) free(loaded->kernels[i]);
    free(loaded->kernels);
}
