// zl extract: some of a module's kernels, under their own names or others.
#include "input.h"

#include <stdlib.h>
#include <string.h>

static bool read_renaming(const zl_module *module, const char *given, uint32_t *function, const char **name) {
    const char *sign = strrchr(given, '=');
    if (!sign) return fail_usage("--rename takes OLD=NEW, not \"%s\"", given);
    char *old = format_text("%.*s", (int)(sign - given), given);
    bool ok = succeeds(zl_module_find_function(module, old, function, ERROR));
    free(old);
    *name = sign + 1;
    return ok;
}

static bool is_new_name(const string_list *renamings, const char *name) {
    for (size_t i = 0; i < renamings->count; i++) {
        const char *sign = strrchr(renamings->items[i], '=');
        if (sign && !strcmp(sign + 1, name)) return true;
    }
    return false;
}

// A function first gives up a name that another is to get, so that two can be swapped.
static bool rename_all(const zl_module *module, const string_list *renamings, zl_module **renamed) {
    zl_builder *builder = NULL;
    bool ok = succeeds(zl_module_edit(module, NULL, &builder, ERROR));
    for (size_t i = 0; ok && i < 2 * renamings->count; i++) {
        uint32_t function = 0;
        const char *name = NULL;
        char *passing = format_text("$renamed%zu", i);
        zl_function_info info = {.size = sizeof info};
        bool is_final = i >= renamings->count;
        ok = read_renaming(module, renamings->items[i % renamings->count], &function, &name) &&
             succeeds(zl_module_function(module, function, &info, ERROR));
        if (ok && (is_final || is_new_name(renamings, info.name)))
            ok = succeeds(zl_builder_rename(builder, function, is_final ? name : passing, ERROR));
        free(passing);
    }
    ok = ok && succeeds(zl_builder_finish(builder, renamed, ERROR));
    zl_builder_free(builder);
    return ok;
}

static bool write_extract(const command_line *line, const input *loaded, const char *path) {
    zl_module *part = NULL, *renamed = NULL;
    zl_bytes *text = NULL;
    bool ok = (!loaded->kernel_count ||
               succeeds(zl_module_extract(loaded->module, (const char *const *)loaded->kernels,
                                          loaded->kernel_count, &part, ERROR))) &&
              rename_all(part ? part : loaded->module, &line->values[OPTION_RENAME], &renamed) &&
              succeeds(zl_module_print(renamed, &text, ERROR)) &&
              write_file(path, NULL, 0, zl_bytes_data(text), zl_bytes_size(text));
    zl_bytes_free(text);
    zl_module_free(renamed);
    zl_module_free(part);
    return ok;
}

static bool extract(const command_line *line) {
    const char *path = has_option(line, OPTION_OUTPUT) ? option_value(line, OPTION_OUTPUT) : "-";
    input loaded;
    bool ok = input_load(line, line->operands.items, line->operands.count, &loaded) &&
              (loaded.module || fail("saved code is lowered already, so start from the PTX")) &&
              input_is_spared(path, line->operands.items, line->operands.count, &loaded) &&
              write_extract(line, &loaded, path);
    input_free(&loaded);
    return ok;
}

const command extract_command = {
    "extract",
    "take kernels out of a module, and rename them",
    "FILE... [--kernel NAME]... [--rename OLD=NEW]... [-o FILE]",
    "It writes the PTX of the kernels and of all that they reach. Without --kernel, that of the whole "
    "module.\n\n"
    "Example:\n"
    "  zl extract sum.cu --kernel 'sum<float>' --rename 'sum<float>=sum_f32' -o sum.ptx\n",
    {OPTION_KERNEL, OPTION_RENAME, OPTION_OUTPUT, OPTION_QUIET, SOURCE_OPTIONS},
    .run = extract,
};
