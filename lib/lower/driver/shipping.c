// zl_lower, and its two targets that are no processor: every processor at once, and the PTX itself.
#include "lower/driver/lower.h"

#include "lower/math/library.h"
#include "lower/targets/target.h"
#include "parser/outline.h"
#include "support/compiling.h"
#include "support/sized.h"

#include <stdlib.h>
#include <string.h>

static zl_status add_ptx(const zl_module *module, zl_code *code, zl_error **error) {
    zl_bytes *text = NULL;
    zl_status status = zl_module_print(module, &text, error);
    if (status) return status;
    size_t size = zl_bytes_size(text);
    zli_object *object = zli_arena_allocate(&code->arena, 1, sizeof *object);
    const char *data = zli_arena_copy(&code->arena, zl_bytes_data(text), size);
    zl_bytes_free(text);
    if (!object || !data) return zli_out_of_memory(error);
    *object = (zli_object){ZLI_TARGET_PTX, "", 32, .data = (const uint8_t *)data, .size = size + 1};
    code->objects = object;
    code->object_count = 1;
    return ZL_OK;
}

static zl_status carry_ptx(const zl_module *module, zl_code **code, zl_error **error) {
    if (module->is_outline) return zli_refuse_outline(module, error);
    zl_status status = zli_describe_to_save(module, code, error);
    if (!status) status = add_ptx(module, *code, error);
    if (!status) return ZL_OK;
    zl_code_free(*code);
    *code = NULL;
    return status;
}

// The first target is this machine's own CPU, for which code is not shipped.
static const char *shipped_target(size_t index) { return zl_target_enumerate(index + 1); }

static zl_status lower_one_of_all(const zl_module *module, zl_lower_options options, const char *name,
                                  zl_code **code, zl_error **error) {
    options.target = name;
    processor found;
    bool is_wave_size = options.wave_size == 32 || options.wave_size == 64;
    if (is_wave_size && zli_find_processor(&options, &found, NULL)) options.wave_size = 0;
    return zli_lower_for_processor(module, &options, code, error);
}

static zl_status lower_for_all(const zl_module *module, const zl_lower_options *options, zl_code **code,
                               zl_error **error) {
    size_t count = 0;
    while (shipped_target(count)) count++;
    zl_code **parts = (zl_code **)zli_calloc(count, sizeof *parts);
    if (!parts) return zli_out_of_memory(error);
    zl_status status = ZL_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = lower_one_of_all(module, *options, shipped_target(i), &parts[i], error);
    if (!status) status = zl_code_merge((const zl_code *const *)parts, count, code, error);
    for (size_t i = 0; i < count; i++) zl_code_free(parts[i]);
    free((void *)parts);
    return status;
}

static zl_status lower_linked(const zl_module *module, const zl_lower_options *options, zl_code **code,
                              zl_error **error) {
    const char *name = options->target ? options->target : "";
    if (strcmp(name, ZLI_TARGET_PTX) == 0) return carry_ptx(module, code, error);
    if (strcmp(name, ZLI_TARGET_ALL) == 0) return lower_for_all(module, options, code, error);
    return zli_lower_for_processor(module, options, code, error);
}

zl_status zl_lower(const zl_module *module, const zl_lower_options *options, zl_code **code,
                   zl_error **error) {
    if (code) *code = NULL;
    if (!module || !code)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the module or the place for the code is NULL");
    zl_lower_options chosen;
    zl_status status =
        zli_read_options(ZLI_SIZED(zl_lower_options, memory_limit_bytes), options, &chosen, error);
    if (status) return status;
    zli_compiling stretch = zli_compiling_begin();
    zl_module *linked; // Carried PTX holds the maths library's part too, whose tables are in the state.
    status = zli_link_math(module, &linked, error);
    if (!status) status = lower_linked(linked, &chosen, code, error);
    zl_module_free(linked);
    zli_compiling_end(stretch, "lower a module", NULL);
    return status;
}
