// Lowering to zl's own code: an object for each kernel.
#include "lower/driver/lower.h"

#include "lower/driver/isolate.h"
#include "lower/driver/pipeline.h"
#include "lower/ir/placement.h"
#include "lower/passes/pass.h"
#include "lower/runtime/schedule.h"
#include "lower/targets/target.h"
#include "lower/translate/device_runtime.h"
#include "parser/outline.h"
#include "support/environment.h"
#include "support/sized.h"
#include "support/symbol.h"

#include <stdlib.h>
#include <string.h>

static const char *kernel_at(const void *list, size_t index) {
    const zli_function *function = &((const zli_function *)list)[index];
    return function->is_kernel && function->is_defined ? function->name : NULL;
}

static zl_status find_kernel(const zl_module *module, const char *name, const zli_function **kernel,
                             zl_error **error) {
    const uintptr_t *exact = zli_map_find(&module->function_index, name, strlen(name));
    zli_symbols symbols = {module->source->name, "kernel", module->functions, module->function_count,
                           kernel_at};
    size_t index = exact ? *exact : 0;
    zl_status status =
        exact && kernel_at(module->functions, index) ? ZL_OK : zli_symbol_find(&symbols, name, &index, error);
    *kernel = status ? NULL : &module->functions[index];
    return status;
}

static zl_status complete_block(uint32_t sizes[3], zl_error **error) {
    if (!sizes[0] && !sizes[1] && !sizes[2]) return ZL_OK;
    for (int i = 1; i < 3; i++) sizes[i] += !sizes[i];
    if (sizes[0] && zli_declared_threads(sizes) <= 1024) return ZL_OK;
    return zli_fail(error, ZL_ERROR_ARGUMENT,
                    "a block of %u,%u,%u is not possible: a block has 1 to 1024 threads", sizes[0], sizes[1],
                    sizes[2]);
}

zl_status zli_refuse_checks(const char *target, zl_error **error) {
    return zli_hint(
        error,
        zli_fail(error, ZL_ERROR_UNSUPPORTED, "checked mode needs the CPU, and the target is %s", target),
        "set ZL_DEVICE=cpu, or lower for the target cpu");
}

zl_status zli_choose_lines(const char **lines, zl_error **error) {
    static const char *const choices[] = {"source", "all", "none"};
    const char *given = *lines && **lines ? *lines : getenv("ZL_LINES");
    if (!given || !*given) given = choices[zli_wants_jitdump()];
    for (size_t i = 0; i < ZLI_COUNT(choices); i++) {
        if (strcmp(given, choices[i]) != 0) continue;
        *lines = choices[i];
        return ZL_OK;
    }
    return zli_fail(error, ZL_ERROR_ARGUMENT, "%s is \"%s\", and must be \"source\", \"all\" or \"none\"",
                    given == *lines ? "the choice of lines" : "ZL_LINES", given);
}

static zl_status read_request(const zl_module *module, const zl_lower_options *options, request *made,
                              zl_error **error) {
    *made = (request){.module = module};
    if (!module) return zli_fail(error, ZL_ERROR_ARGUMENT, "the module is NULL");
    const zli_function *kernel = NULL;
    zl_status status =
        zli_read_options(ZLI_SIZED(zl_lower_options, memory_limit_bytes), options, &made->options, error);
    if (!status) status = zli_find_processor(&made->options, &made->processor, error);
    if (!status) status = zli_check_pass_names(&made->options, &made->processor, error);
    if (!status) status = zli_choose_lines(&made->options.lines, error);
    if (!status) status = complete_block(made->options.block, error);
    if (!status && made->options.kernel) status = find_kernel(module, made->options.kernel, &kernel, error);
    if (kernel) made->options.kernel = kernel->name;
    if (status) return status;
    if (made->options.checked && !made->processor.target->has_checked_mode)
        return zli_refuse_checks(made->processor.name, error);
    if (zli_is_isolated()) return ZL_OK; // The host has read the environment, and may have changed it since.
    // Code for a level is made to be shipped, which the builder's environment must not change.
    made->options.checked |= strcmp(made->processor.name, "cpu") == 0 && zli_wants_checks();
    return ZL_OK;
}

zl_status zli_make_request(const zl_module *module, const zl_lower_options *options, request *made,
                           zl_error **error) {
    zl_status status = read_request(module, options, made, error);
    return !status && module->is_outline ? zli_refuse_outline(module, error) : status;
}

zl_status zli_complete_options(const zl_module *module, const zl_lower_options *options,
                               zl_lower_options *complete, zl_error **error) {
    request asked;
    zl_status status = read_request(module, options, &asked, error);
    *complete = asked.options;
    return status;
}

// A barrier may need a word to count in, and a scheduler its records: see zli_ir_reserve_shared.
static uint64_t most_shared_bytes(const plan *whole) {
    uint64_t bytes = whole->shared_bytes;
    if (whole->reads_reserved_shared) bytes = zli_align(bytes, 16) + RESERVED_BYTES;
    if (whole->cooperates) bytes = zli_align(bytes, 4) + zli_wave_barrier_bytes(ALL_BARRIER_IDS);
    return zli_align(bytes, zli_max(whole->dynamic_alignment, 1));
}

static bool may_overflow(const builder *ir) {
    return ir->plan->dynamic_alignment && !zli_is_backed(ir) &&
           ir->processor.max_shared_bytes < ZLI_BACKED_SHARED_BYTES;
}

static void only_plan(builder *ir, void *user) {
    zli_forecast *forecast = user;
    zli_check_status(ir, find_kernel(ir->ptx, ir->options.kernel, &ir->kernel, ir->error));
    zli_plan(ir);
    *forecast =
        (zli_forecast){.is_large = zli_is_large(ir) && !ir->plan->uses_clusters,
                       .ignores_block = zli_is_large_and_plain(ir),
                       .may_overflow = may_overflow(ir),
                       .wave_size = ir->processor.wave_size,
                       .most.shared_bytes = (uint32_t)zli_min(most_shared_bytes(ir->plan), UINT32_MAX),
                       .most.local_bytes = (uint32_t)ir->plan->local_bytes};
    if (ir->target->bound_registers) ir->target->bound_registers(ir, &forecast->most);
}

zl_status zli_check_kernel(const zl_module *module, const zl_lower_options *options, zli_forecast *forecast,
                           zl_error **error) {
    request asked = {.module = module, .options = *options};
    zl_status status = zli_find_processor(options, &asked.processor, error);
    return status ? status : zli_with_builder(&asked, only_plan, forecast, error);
}

bool zli_is_device_call(const char *name) { return zli_find_device_call(name); }

typedef struct results {
    zli_object *objects;
    zli_arena *arenas; // One for each object, as threads fill them at once.
    uint8_t *kinds;    // For each kernel, a bit for each further kind of variant that a launch may need.
} results;

static uint8_t further_kinds(const builder *ir) {
    bool may_be_clustered = ir->plan->uses_clusters && !ir->kernel->required_cluster[0];
    return (uint8_t)(may_overflow(ir) << ZLI_VARIANT_BACKED | may_be_clustered << ZLI_VARIANT_CLUSTER);
}

static void compile_kernel(builder *ir, size_t position, void *user) {
    const results *all = user;
    zli_compile_module(ir, &ir->entry, 1);
    all->objects[position] = zli_copy_object(ir, &ir->entry, 1, &all->arenas[position]);
    if (all->kinds) all->kinds[position] = further_kinds(ir);
}

// The code describes only its one kernel, so that a cache entry does not grow with the module.
static zl_status lower_alone(const request *asked, zl_code *code, zl_error **error) {
    zli_object *object = zli_arena_allocate(&code->arena, 1, sizeof *object);
    if (!object) return zli_out_of_memory(error);
    zl_status status = zli_for_each_kernel(asked, compile_kernel, &(results){object, &code->arena}, error);
    if (status) return status;
    zli_entry *entry = (zli_entry *)object->entries;
    code->kernels = &asked->description->kernels[entry->kernel];
    entry->kernel = 0;
    code->objects = object;
    code->kernel_count = code->object_count = 1;
    return ZL_OK;
}

zl_status zli_lower_kernel(const zl_module *module, const zl_code *description, zli_part_store *store,
                           const zl_lower_options *options, zli_variant_kind kind, zl_code **code,
                           zl_error **error) {
    request asked;
    zl_status status = zli_make_request(module, options, &asked, error);
    if (status) return status;
    if (zli_needs_isolation(&asked.options))
        return zli_order_code(
            &(zli_order){ORDER_KERNEL, &asked.options, module, description, .variant_kind = kind}, code,
            error);
    asked.description = description;
    asked.kind = kind;
    asked.store = store;
    zl_code *made = zli_code_create();
    status = made ? lower_alone(&asked, made, error) : zli_out_of_memory(error);
    if (status)
        zl_code_free(made);
    else
        *code = made;
    return status;
}

// Saved code cannot compile at a launch, so it gets every kind of variant that its kernels can need.
static zl_status lower_all(request *asked, zl_code *code, zl_error **error) {
    size_t count = zli_count_kernels(asked);
    zli_object *objects = zli_arena_allocate(&code->arena, ZLI_VARIANT_KINDS * count, sizeof *objects);
    results all = {.arenas = zli_arena_allocate(&code->arena, count, sizeof(zli_arena)),
                   .kinds = zli_arena_allocate(&code->arena, count, sizeof(uint8_t))};
    if (!objects || !all.arenas || !all.kinds) return zli_out_of_memory(error);
    zl_status status = ZL_OK;
    for (asked->kind = ZLI_VARIANT_PLAIN; asked->kind < ZLI_VARIANT_KINDS && !status; asked->kind++) {
        bool is_wanted = !asked->wanted_kinds;
        for (size_t i = 0; i < count && !is_wanted; i++)
            is_wanted = asked->wanted_kinds[i] >> asked->kind & 1;
        all.objects = objects + asked->kind * count;
        if (is_wanted) status = zli_for_each_kernel(asked, compile_kernel, &all, error);
        if (all.kinds) asked->wanted_kinds = all.kinds;
        all.kinds = NULL;
    }
    for (size_t i = 0; i < count; i++) zli_arena_adopt(&code->arena, &all.arenas[i]);
    code->objects = objects;
    for (size_t i = 0; i < ZLI_VARIANT_KINDS * count; i++)
        if (objects[i].entry_count) objects[code->object_count++] = objects[i];
    return status;
}

static zl_status describe_and_lower(request *asked, zl_code **code, zl_error **error) {
    zl_code *made = NULL;
    zl_status status = zli_describe_to_save(asked->module, &made, error);
    zli_part_store store = {0};
    asked->description = made;
    asked->store = &store;
    if (!status) status = lower_all(asked, made, error);
    asked->store = NULL;
    zli_part_store_free(&store);
    if (status)
        zl_code_free(made);
    else
        *code = made;
    return status;
}

zl_status zli_lower_for_processor(const zl_module *module, const zl_lower_options *options, zl_code **code,
                                  zl_error **error) {
    request asked;
    zl_status status = zli_make_request(module, options, &asked, error);
    if (status) return status;
    if (zli_needs_isolation(&asked.options))
        return zli_order_code(&(zli_order){ORDER_LOWER, &asked.options, module}, code, error);
    return describe_and_lower(&asked, code, error);
}
