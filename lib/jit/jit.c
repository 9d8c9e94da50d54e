// Programs whose kernels are compiled when they are first needed.
#include "zl/jit.h"

#include "exec/program/program.h"
#include "jit/ir.h"
#include "jit/outline.h"
#include "jit/unit.h"
#include "parser/outline.h"
#include "support/compiling.h"
#include "support/memory.h"
#include "support/sized.h"

#include <string.h>

typedef struct compiler {
    zli_unit unit;
    zl_bytes *printed;
    zli_object original;
} compiler;

static zl_status check(void *context, const char *kernel, zli_forecast *forecast, zl_error **error) {
    return zli_unit_check(&((const compiler *)context)->unit, kernel, forecast, error);
}

static zl_status compile(void *context, uint32_t kernel, const uint32_t block[3], zli_variant_kind kind,
                         zl_code **code, zl_error **error) {
    return zli_unit_compile(&((const compiler *)context)->unit, kernel, block, kind, code, error);
}

static void release(void *context) {
    compiler *state = context;
    zli_unit_free(&state->unit);
    zl_bytes_free(state->printed);
    free(state);
}

// NVIDIA's driver would want its own device runtime linked in.
static bool calls_device_runtime(const zl_module *module) {
    for (uint32_t i = 0; i < module->function_count; i++)
        if (!module->functions[i].is_defined && zli_is_device_call(module->functions[i].name)) return true;
    return false;
}

static zl_status wants_original(const zl_device *device, const zl_jit_options *options, bool *original,
                                zl_error **error) {
    const char *chosen = getenv("ZL_CUDA_PTX");
    *original = device->backend->original_variable && !options->lowered_ptx;
    if (!*original || !chosen || !*chosen || strcmp(chosen, "original") == 0) return ZL_OK;
    *original = false;
    if (strcmp(chosen, "lowered") == 0) return ZL_OK;
    return zli_fail(error, ZL_ERROR_ARGUMENT,
                    "ZL_CUDA_PTX is \"%s\", and must be \"original\" or \"lowered\"", chosen);
}

static bool is_plain_ascii(const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (text[i] & 0x80) return false;
    return true;
}

// NVIDIA's driver takes one text, in ASCII, with a NUL at its end. Any other module is printed.
static zl_status take_original(compiler *state, zl_error **error) {
    const zl_module *module = state->unit.module;
    const char *text = module->source->text;
    size_t size = module->source->size;
    if (module->part_count || !is_plain_ascii(text, size)) {
        zl_status status = zl_module_print(module, &state->printed, error);
        if (status) return status;
        text = zl_bytes_data(state->printed);
        size = zl_bytes_size(state->printed);
    }
    state->original =
        (zli_object){state->unit.options.target, "", 32, .data = (const uint8_t *)text, .size = size + 1};
    return ZL_OK;
}

// A GPU that is later than zl runs the code of an older generation, or of a generic target.
static const char *target_of(const zl_device *device) {
    const char *best = device->target, *each;
    unsigned best_rank = 0;
    for (size_t i = 0; device->backend->runs_older_targets && (each = zl_target_enumerate(i)); i++) {
        unsigned rank = device->backend->rank(device, &(zli_object){.target = each}, NULL);
        if (rank <= best_rank) continue;
        best = each;
        best_rank = rank;
    }
    return best;
}

static zl_status create(zl_device *device, const zl_module *module, const zl_jit_options *options,
                        zl_program **program, zl_error **error) {
    if (options->checked && !device->backend->has_checked_mode)
        return zli_refuse_checks(device->target, error);
    bool original;
    zl_status status = wants_original(device, options, &original, error);
    if (status) return status;
    original = original && !calls_device_runtime(module);
    compiler *state = zli_calloc(1, sizeof *state);
    if (!state) return zli_out_of_memory(error);
    zl_lower_options lowering = {sizeof lowering,
                                 target_of(device),
                                 .wave_size = options->wave_size,
                                 .unoptimized = options->unoptimized,
                                 .checked = options->checked,
                                 .isolated = options->isolated,
                                 .time_limit_milliseconds = options->time_limit_milliseconds,
                                 .memory_limit_bytes = options->memory_limit_bytes,
                                 .lines = options->lines};
    zl_module *whole = NULL;
    if (original) status = zli_expand(module, NULL, &whole, error);
    if (!status)
        status = zli_unit_init(&state->unit, original ? whole : module, &lowering,
                               !options->uncached && !original, error);
    zl_module_free(whole);
    if (!status && original) status = take_original(state, error);
    if (status) {
        release(state);
        return status;
    }
    zli_compiler hooks = {state, check, compile, release, .general = options->general};
    if (original) hooks = (zli_compiler){state, .release = release, .original = &state->original};
    return zli_program_create(device, state->unit.description, &hooks, program, error);
}

zl_status zl_jit_module(zl_device *device, const zl_module *module, const zl_jit_options *options,
                        zl_program **program, zl_error **error) {
    if (program) *program = NULL;
    if (!device || !module || !program) return zli_null("the device, the module or the output", error);
    zl_jit_options chosen;
    zl_status status =
        zli_read_options(ZLI_SIZED(zl_jit_options, memory_limit_bytes), options, &chosen, error);
    zli_compiling stretch = zli_compiling_begin();
    if (!status) status = create(device, module, &chosen, program, error);
    zli_compiling_end(stretch, "load a module", NULL);
    return status;
}

static zl_status read_text(const char *text, size_t size, const zl_jit_options *options, zl_module **module,
                           zl_error **error) {
    if (!zl_is_ir(text, size))
        return zli_outline_text(text, size, options->name, !options->uncached, module, error);
    zl_ir_options same = {.size = sizeof same,
                          .name = options->name,
                          .unoptimized = options->unoptimized,
                          .uncached = options->uncached,
                          .isolated = options->isolated,
                          .time_limit_milliseconds = options->time_limit_milliseconds,
                          .memory_limit_bytes = options->memory_limit_bytes};
    return zli_outline_ir(text, size, same, module, error);
}

zl_status zl_jit(zl_device *device, const char *ptx, size_t size, const zl_jit_options *options,
                 zl_program **program, zl_error **error) {
    if (program) *program = NULL;
    if (!device || !program) return zli_null("the device or the output", error);
    zl_jit_options chosen;
    zl_module *module = NULL;
    zl_status status =
        zli_read_options(ZLI_SIZED(zl_jit_options, memory_limit_bytes), options, &chosen, error);
    zli_compiling stretch = zli_compiling_begin();
    if (!status) status = read_text(ptx, size, &chosen, &module, error);
    if (!status) status = create(device, module, &chosen, program, error);
    zl_module_free(module);
    zli_compiling_end(stretch, "parse and load a module", NULL);
    return status;
}

static zl_status compile_carried_ptx(zl_device *device, const zli_object *ptx, zl_program **program,
                                     zl_error **error) {
    zl_jit_options options = {sizeof options, "the saved code's PTX"};
    return zl_jit(device, (const char *)ptx->data, ptx->size - 1, &options, program, error);
}

__attribute__((constructor)) static void offer_compiler(void) {
    zli_compile_carried_ptx = compile_carried_ptx;
}

static zl_status choose_variant(const zl_kernel *kernel, const uint32_t block[3], const zli_variant **variant,
                                zl_error **error) {
    for (*variant = kernel->variants; !block && *variant; *variant = (*variant)->next)
        if ((*variant)->ready) return ZL_OK;
    if (!block && kernel->info.default_block[0]) block = kernel->info.default_block;
    return zli_variant_prepare(kernel, block, variant, error);
}

zl_status zl_kernel_emit(const zl_kernel *kernel, const uint32_t block[3], zl_format format,
                         zl_bytes **output, zl_error **error) {
    if (output) *output = NULL;
    if (!kernel || !output) return zli_null("the kernel or the output", error);
    const compiler *state = kernel->info.program->compiler.context;
    if (!state && format != ZL_FORMAT_OBJECT && format != ZL_FORMAT_ASSEMBLY)
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_UNSUPPORTED, "%s is from saved code, which holds no IR",
                                 kernel->info.source_name),
                        "give its PTX to zl_jit or zl_emit");
    const zli_variant *variant = NULL;
    zl_status status = choose_variant(kernel, block, &variant, error);
    if (status) return status;
    const zli_object *object = variant->image->object;
    if (format == ZL_FORMAT_ASSEMBLY) return zli_disassemble(object, output, error);
    if (format != ZL_FORMAT_OBJECT)
        return zli_unit_emit(&state->unit, kernel->info.name, &variant->entry, format, output, error);
    zli_text copy = {0};
    zli_text_append(&copy, object->data, object->size);
    return zli_text_finish(&copy, output, error);
}
