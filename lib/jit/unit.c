#include "jit/unit.h"

#include "cache/cache.h"
#include "jit/notice.h"
#include "lower/driver/isolate.h"
#include "lower/math/library.h"
#include "parser/outline.h"
#include "support/environment.h"
#include "support/log.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

static const uint32_t any_block[3];

static bool is_checked(const char *target, bool asked) {
    return asked || (strcmp(target, "cpu") == 0 && zli_wants_checks());
}

typedef struct verdict {
    bool passes;
    zli_forecast forecast;
} verdict;

// Checks all of an outline's kernels at once, so that a warm start unpacks none of them.
static zl_status find_verdicts(zli_unit *unit, zl_error **error) {
    zli_hash key = unit->key;
    zli_hash_add_string(&key, "verdicts");
    size_t bytes = unit->module->function_count * sizeof(verdict);
    if (unit->cached && zli_cache_get(key, &unit->verdicts) && unit->verdicts.size == bytes) return ZL_OK;
    zli_text_free(&unit->verdicts);
    zli_text_append(&unit->verdicts, NULL, bytes);
    if (unit->verdicts.failed) return zli_out_of_memory(error);
    zl_module *whole = NULL;
    zl_status status = zli_expand(unit->module, NULL, &whole, error);
    zl_lower_options options = unit->options;
    for (uint32_t i = 0; !status && i < whole->function_count; i++) {
        verdict *each = &((verdict *)unit->verdicts.data)[i];
        options.kernel = whole->functions[i].name;
        each->passes =
            whole->functions[i].is_kernel && !zli_check_kernel(whole, &options, &each->forecast, NULL);
    }
    zl_module_free(whole);
    if (!status && unit->cached) zli_cache_put(key, unit->verdicts.data, bytes);
    return status;
}

zl_status zli_unit_init(zli_unit *unit, const zl_module *module, const zl_lower_options *options, bool cached,
                        zl_error **error) {
    const char *target = options->target && *options->target ? options->target : "cpu";
    bool checked = is_checked(target, options->checked);
    *unit = (zli_unit){
        .options = {sizeof *options, target, .wave_size = options->wave_size,
                    .unoptimized = options->unoptimized, .checked = checked, .isolated = options->isolated,
                    .time_limit_milliseconds = options->time_limit_milliseconds,
                    .memory_limit_bytes = options->memory_limit_bytes, .lines = options->lines}};
    zl_status status = zli_link_math(module, &unit->module, error);
    if (!status) status = zli_choose_lines(&unit->options.lines, error);
    if (status) return status;
    module = unit->module;
    unit->cached = cached && zli_cache_is_on() && zli_unit_key(module, &unit->options, &unit->key);
    unit->parts = zli_calloc(1, sizeof *unit->parts);
    if (!unit->parts) return zli_out_of_memory(error);
    if (unit->cached) *unit->parts = (zli_part_store){.get = zli_cache_get, .put = zli_cache_put};
    if (unit->cached) zli_build_key(&unit->parts->seed);
    status = zli_describe(module, &unit->description, error);
    return status || !module->is_outline ? status : find_verdicts(unit, error);
}

void zli_unit_free(zli_unit *unit) {
    zli_dismiss_workers(unit->description);
    if (unit->parts) zli_part_store_free(unit->parts);
    free(unit->parts);
    zli_text_free(&unit->verdicts);
    zl_code_free(unit->description);
    zl_module_free(unit->module);
}

zl_status zli_unit_check(const zli_unit *unit, const char *kernel, zli_forecast *forecast, zl_error **error) {
    const uintptr_t *index = zli_map_find(&unit->module->function_index, kernel, strlen(kernel));
    const verdict *known =
        index && unit->verdicts.size ? &((const verdict *)unit->verdicts.data)[*index] : NULL;
    if (known && known->passes) {
        *forecast = known->forecast;
        return ZL_OK;
    }
    zl_lower_options options = unit->options;
    options.kernel = kernel;
    zl_module *expanded = NULL;
    zl_status status = zli_expand(unit->module, kernel, &expanded, error);
    if (!status) status = zli_check_kernel(expanded, &options, forecast, error);
    zl_module_free(expanded);
    return status;
}

/* What was filled ahead for any block has a key of its own. It stands in for a specialised variant, because
 * the host asked for a quick start. One that was made only to answer a question about the kernel must not. */
static zli_hash key_of(const zli_unit *unit, uint32_t kernel, const uint32_t block[3], zli_variant_kind kind,
                       bool filled) {
    zli_hash key = unit->key;
    // Lowering reads ZL_CHECK again, and the host may have set it since the unit was made.
    uint32_t facts[] = {block[0],
                        block[1],
                        block[2],
                        kind,
                        filled && !block[0],
                        is_checked(unit->options.target, unit->options.checked)};
    zli_hash_add_string(&key, unit->description->kernels[kernel].name);
    zli_hash_add(&key, facts, sizeof facts);
    return key;
}

static zl_code *recall(const zli_unit *unit, uint32_t kernel, const uint32_t block[3], zli_variant_kind kind,
                       bool filled) {
    zli_text saved = {0};
    zl_code *code = NULL;
    if (unit->cached && zli_cache_get(key_of(unit, kernel, block, kind, filled), &saved))
        zl_code_open(saved.data, saved.size, &code, NULL);
    zli_text_free(&saved);
    if (code && code->object_count == 1 && code->objects->entry_count == 1) {
        zli_log(ZL_LOG_INFO, "read %s from the cache", unit->description->kernels[kernel].name);
        return code;
    }
    zl_code_free(code);
    return NULL;
}

// Filling exists to write the entry, so there a failure to write it is an error.
static zl_status remember(const zli_unit *unit, uint32_t kernel, const uint32_t block[3],
                          zli_variant_kind kind, bool filled, const zl_code *code, zl_error **error) {
    if (!unit->cached) return ZL_OK;
    zl_bytes *saved = NULL;
    zli_hash key = key_of(unit, kernel, block, kind, filled);
    zl_status status = zl_code_save(code, &saved, filled ? error : NULL);
    if (!status && filled) status = zli_cache_store(key, zl_bytes_data(saved), zl_bytes_size(saved), error);
    if (!status && !filled) zli_cache_put(key, zl_bytes_data(saved), zl_bytes_size(saved));
    zl_bytes_free(saved);
    return filled ? status : ZL_OK;
}

// A worker that isolates LLVM keeps the module of a description, so each expansion needs its own.
static zl_status lower_expansion(const zli_unit *unit, uint32_t kernel, const zl_lower_options *options,
                                 zli_variant_kind kind, zl_code **code, zl_error **error) {
    zl_module *expanded = NULL;
    zl_code *description = NULL;
    zl_status status = zli_expand(unit->module, options->kernel, &expanded, error);
    if (!status) status = zli_describe(expanded, &description, error);
    if (!status) status = zli_lower_kernel(expanded, description, unit->parts, options, kind, code, error);
    if (!status) (*code)->kernels = &unit->description->kernels[kernel];
    if (description) zli_dismiss_workers(description);
    zl_code_free(description);
    zl_module_free(expanded);
    return status;
}

static zl_status lower(const zli_unit *unit, uint32_t kernel, const uint32_t block[3], zli_variant_kind kind,
                       bool filled, zl_code **code, zl_error **error) {
    zl_lower_options options = unit->options;
    options.kernel = unit->description->kernels[kernel].name;
    memcpy(options.block, block, sizeof options.block);
    zli_notice notice = {.kernel = options.kernel, .target = options.target};
    if (!filled) zli_notice_start(&notice); // Whoever fills the cache is told of its progress.
    zl_status status = unit->module->is_outline ? lower_expansion(unit, kernel, &options, kind, code, error)
                                                : zli_lower_kernel(unit->module, unit->description,
                                                                   unit->parts, &options, kind, code, error);
    zli_notice_end(&notice);
    return status ? status : remember(unit, kernel, block, kind, filled, *code, error);
}

zl_status zli_unit_compile(const zli_unit *unit, uint32_t kernel, const uint32_t block[3],
                           zli_variant_kind kind, zl_code **code, zl_error **error) {
    *code = recall(unit, kernel, block, kind, false);
    if (!*code) *code = recall(unit, kernel, any_block, kind, true);
    return *code ? ZL_OK : lower(unit, kernel, block, kind, false, code, error);
}

zl_status zli_unit_emit(const zli_unit *unit, const char *kernel, const zli_entry *entry, zl_format format,
                        zl_bytes **output, zl_error **error) {
    zl_lower_options options = unit->options;
    options.kernel = kernel;
    memcpy(options.block, entry->block, sizeof options.block);
    zl_module *expanded = NULL;
    zl_status status = zli_expand(unit->module, kernel, &expanded, error);
    if (!status) status = zli_emit(expanded, &options, entry->kind, format, output, error);
    zl_module_free(expanded);
    return status;
}

zl_status zli_unit_fill(const zli_unit *unit, uint32_t kernel, const uint32_t block[3], zl_error **error) {
    zli_forecast forecast = {0}; // If the check fails, so does the lowering, with the same error.
    if (block[0]) zli_unit_check(unit, unit->description->kernels[kernel].name, &forecast, NULL);
    if (forecast.ignores_block) block = any_block;
    zl_code *code = recall(unit, kernel, block, ZLI_VARIANT_PLAIN, true);
    zl_status status = code ? ZL_OK : lower(unit, kernel, block, ZLI_VARIANT_PLAIN, true, &code, error);
    zl_code_free(code);
    return status;
}
