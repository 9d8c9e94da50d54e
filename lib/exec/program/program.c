// Loading programs, and finding their kernels and variables by name.
#include "exec/program/program.h"

#include "exec/program/elements.h"
#include "exec/services/children.h"
#include "support/compiling.h"
#include "support/environment.h"
#include "support/memory.h"
#include "support/symbol.h"

#include <string.h>

static uint32_t max_threads(const zl_device *device, const zli_signature *signature) {
    const uint32_t *required = signature->required_block;
    uint64_t most = device->info.max_threads;
    if (signature->max_threads) most = zli_min(most, signature->max_threads);
    if (required[0]) most = zli_min(most, zli_min((uint64_t)required[0] * required[1], most) * required[2]);
    return (uint32_t)most;
}

static uint32_t max_cluster_blocks(const zli_signature *signature) {
    uint32_t declared = signature->max_cluster_blocks;
    return declared && declared < ZLI_MOST_CLUSTER_BLOCKS ? declared : ZLI_MOST_CLUSTER_BLOCKS;
}

static bool index_names(zl_program *program) {
    const zl_code *code = program->code;
    program->kernels = zli_arena_allocate(&program->arena, code->kernel_count, sizeof *program->kernels);
    if (!program->kernels) return false;
    for (uint32_t i = 0; i < code->kernel_count; i++) {
        const zli_signature *signature = &code->kernels[i];
        zl_kernel *kernel = &program->kernels[i];
        kernel->signature = signature;
        kernel->info = (zl_kernel_info){sizeof kernel->info,
                                        signature->name,
                                        program,
                                        signature->parameter_count,
                                        signature->parameter_bytes,
                                        .max_threads = max_threads(program->device, signature)};
        memcpy(kernel->info.required_block, signature->required_block, sizeof signature->required_block);
        for (int k = 0; k < 3; k++) kernel->info.required_cluster[k] = signature->required_cluster[k];
        kernel->info.max_cluster_blocks = max_cluster_blocks(signature);
        kernel->info.needs_cluster = signature->needs_cluster;
        kernel->info.grid_counts_clusters = signature->grid_counts_clusters;
        kernel->complete = !program->compiler.compile || program->compiler.general;
        if (!zli_map_put(&program->kernel_index, signature->name, strlen(signature->name), i)) return false;
    }
    for (uint32_t i = 0; i < code->global_count; i++)
        if (!zli_map_put(&program->variable_index, code->globals[i].name, strlen(code->globals[i].name), i))
            return false;
    return true;
}

static zl_status set_up(zl_program *program, zl_error **error) {
    if (!index_names(program)) return zli_out_of_memory(error);
    zl_status status = program->compiler.compile ? ZL_OK : zli_variants_offer(program, error);
    uint32_t count = program->code->global_count;
    if (status || !count) return status;
    if (!program->compiler.original) return zli_state_create(program, error);
    program->original_variables =
        zli_arena_allocate(&program->arena, count, sizeof *program->original_variables);
    return program->original_variables ? ZL_OK : zli_out_of_memory(error);
}

zl_status zli_program_create(zl_device *device, const zl_code *code, const zli_compiler *compiler,
                             zl_program **program, zl_error **error) {
    zl_program *made = zli_in_callback() ? NULL : zli_calloc(1, sizeof *made);
    if (!made) {
        if (compiler->release) compiler->release(compiler->context);
        return zli_in_callback() ? zli_refuse_in_callback(error) : zli_out_of_memory(error);
    }
    made->device = zli_device_retain(device);
    made->code = zli_code_retain(code);
    made->compiler = *compiler;
    made->info = (zl_program_info){sizeof made->info,  device,
                                   code->ptx_version,  code->ptx_architecture,
                                   code->kernel_count, code->global_count};
    zl_status status = set_up(made, error);
    if (status)
        zl_program_free(made);
    else
        *program = made;
    return status;
}

static bool has_unchecked_cpu_code(const zl_code *code) {
    for (const zli_object *each = code->objects; each && each < code->objects + code->object_count; each++)
        for (uint32_t i = 0; zli_is_for_cpu(each) && i < each->entry_count; i++)
            if (!(each->entries[i].needs & ZLI_NEEDS_ALLOCATIONS)) return true;
    return false;
}

zli_compile_function *zli_compile_carried_ptx;

static bool has_object_for(const zl_device *device, const zl_code *code) {
    for (uint32_t i = 0; i < code->object_count; i++)
        if (device->backend->rank(device, &code->objects[i], NULL)) return true;
    return false;
}

// Code that was made for some blocks alone has the first of them as its default, also where it is compiled
// anew.
static void choose_default_blocks(zl_program *program, const zl_code *code, bool is_compiled) {
    const zl_device *device = program->device;
    for (int clears = 0; clears < 2; clears++)
        for (uint32_t i = code->object_count; i--;) {
            const zli_object *object = &code->objects[i];
            if (!is_compiled && !device->backend->rank(device, object, NULL)) continue;
            for (uint32_t k = object->entry_count; k--;) {
                const zli_entry *entry = &object->entries[k];
                const char *name = code->kernels[entry->kernel].name;
                const uintptr_t *index = zli_map_find(&program->kernel_index, name, strlen(name));
                if (index && clears == !entry->block[0])
                    memcpy(program->kernels[*index].info.default_block, entry->block, sizeof entry->block);
            }
        }
}

static zl_status refuse_unchecked(zl_error **error) {
    return zli_hint(
        error,
        zli_fail(error, ZL_ERROR_UNSUPPORTED, "ZL_CHECK is set, but this code was lowered without checks"),
        "lower it again in checked mode (zl compile --checked), or unset ZL_CHECK");
}

zl_status zl_program_load(zl_device *device, const zl_code *code, zl_program **program, zl_error **error) {
    if (program) *program = NULL;
    if (!device || !code || !program) return zli_null("the device, the code or the output", error);
    bool lacks_checks =
        device->backend->has_checked_mode && zli_wants_checks() && has_unchecked_cpu_code(code);
    const zli_object *ptx = zli_carried_ptx(code);
    bool compiles = ptx && zli_compile_carried_ptx && (lacks_checks || !has_object_for(device, code));
    zl_status status = compiles       ? zli_compile_carried_ptx(device, ptx, program, error)
                       : lacks_checks ? refuse_unchecked(error)
                                      : zli_program_create(device, code, &(zli_compiler){0}, program, error);
    if (*program) choose_default_blocks(*program, code, compiles);
    return status;
}

static void free_program(void *program) { zl_program_free(program); }

void zl_program_free(zl_program *program) {
    if (!program || program->holders-- != 0) return;
    program->holders = 0; // A free that is put off comes here again.
    zl_device *device = program->device;
    if (program->images || program->code->global_count ? zli_must_defer_free(device) : zli_in_callback()) {
        zli_defer(device, free_program, program);
        return;
    }
    if (program->images) zl_device_drain(device);
    zli_state_free(program);
    zli_child_table_free(program->children);
    for (zli_image *image = program->images; image; image = image->next) {
        if (image->module) device->backend->unload(device, image->module);
        zl_code_free(image->owner);
    }
    if (program->compiler.release) program->compiler.release(program->compiler.context);
    zli_map_free(&program->kernel_index);
    zli_map_free(&program->variable_index);
    zli_arena_free(&program->arena);
    zl_code_free(program->code);
    free(program);
    zl_device_free(device);
}

const zl_program_info *zl_program_describe(const zl_program *program) {
    return program ? &program->info : NULL;
}

const char *zl_program_kernel_name(const zl_program *program, size_t index) {
    return program && index < program->code->kernel_count ? program->code->kernels[index].name : NULL;
}

const char *zl_program_variable_name(const zl_program *program, size_t index) {
    return program && index < program->code->global_count ? program->code->globals[index].name : NULL;
}

static const char *kernel_at(const void *program, size_t index) {
    return zl_program_kernel_name(program, index);
}

static const char *variable_at(const void *program, size_t index) {
    return zl_program_variable_name(program, index);
}

static zl_status find(const zli_map *exact, zli_symbols symbols, const char *name, size_t *index,
                      zl_error **error) {
    const uintptr_t *found = zli_map_find(exact, name, strlen(name));
    if (!found) return zli_symbol_find(&symbols, name, index, error);
    *index = *found;
    return ZL_OK;
}

zl_status zl_program_variable(zl_program *program, const char *name, void **address, size_t *bytes,
                              zl_error **error) {
    if (address) *address = NULL;
    if (bytes) *bytes = 0;
    if (!program || !name) return zli_null("the program or the name", error);
    zli_symbols symbols = {"the program", "variable", program, program->code->global_count, variable_at};
    size_t index = 0;
    zl_status status = find(&program->variable_index, symbols, name, &index, error);
    if (!status && address) status = zli_state_variable(program, (uint32_t)index, address, error);
    if (!status && bytes) *bytes = program->code->globals[index].size;
    return status;
}

static const zl_parameter_info *variable_type(zl_program *program, size_t index) {
    if (!program->variable_types)
        program->variable_types = (const zl_parameter_info **)zli_arena_allocate(
            &program->arena, program->code->global_count, sizeof(void *));
    if (!program->variable_types) return NULL;
    if (!program->variable_types[index])
        program->variable_types[index] =
            zli_describe_variable(&program->arena, &program->code->globals[index]);
    return program->variable_types[index];
}

zl_status zl_program_variable_type(zl_program *program, const char *name, const zl_parameter_info **pointer,
                                   zl_error **error) {
    if (pointer) *pointer = NULL;
    if (!program || !name || !pointer) return zli_null("the program, the name or the output", error);
    zli_symbols symbols = {"the program", "variable", program, program->code->global_count, variable_at};
    size_t index = 0;
    zl_status status = find(&program->variable_index, symbols, name, &index, error);
    if (status) return status;
    zli_lock_acquire(&program->device->lock);
    *pointer = variable_type(program, index);
    zli_lock_release(&program->device->lock);
    return *pointer ? ZL_OK : zli_out_of_memory(error);
}

static bool complete_info(zl_program *program, zl_kernel *kernel) {
    const zli_signature *signature = kernel->signature;
    if (signature->required_block[0])
        memcpy(kernel->info.default_block, signature->required_block, sizeof signature->required_block);
    kernel->info.source_name = zli_symbol_source_name(&program->arena, signature->name);
    if (!kernel->info.source_name) return false;
    kernel->parameters =
        zli_arena_allocate(&program->arena, signature->parameter_count, sizeof *kernel->parameters);
    return kernel->parameters && zli_describe_parameters(&program->arena, signature, kernel->parameters);
}

static zl_status check_kernel(const zli_compiler *compiler, const char *name, zli_forecast *forecast,
                              zl_error **error) {
    zli_compiling stretch = zli_compiling_begin();
    zl_status status = compiler->check(compiler->context, name, forecast, error);
    zli_compiling_end(stretch, "check", name);
    return status;
}

static zl_status open_kernel(zl_program *program, zl_kernel *kernel, zl_error **error) {
    const zli_compiler *compiler = &program->compiler;
    const char *name = kernel->info.name;
    if (kernel->info.parameter_bytes > ZLI_LARGEST_PARAMETER_BYTES)
        return zli_fail(error, ZL_ERROR_LIMIT, "the parameters of %s take %u bytes, and the limit is %d",
                        name, kernel->info.parameter_bytes, ZLI_LARGEST_PARAMETER_BYTES);
    if (!compiler->compile && !kernel->variants)
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_NOT_FOUND, "the code does not have the kernel %s for %s",
                                 name, program->device->target),
                        "it was lowered for other kernels of the module: lower this one too");
    zli_forecast forecast = {0};
    zl_status status = compiler->check ? check_kernel(compiler, name, &forecast, error) : ZL_OK;
    if (status) return status;
    zli_lock_acquire(&program->device->lock);
    if (!kernel->opened) {
        kernel->forecast = forecast;
        if (forecast.ignores_block) kernel->complete = true;
        kernel->opened = complete_info(program, kernel);
    }
    zli_lock_release(&program->device->lock);
    return kernel->opened ? ZL_OK : zli_out_of_memory(error);
}

zl_status zl_program_kernel(zl_program *program, const char *name, const zl_kernel **kernel,
                            zl_error **error) {
    if (kernel) *kernel = NULL;
    if (!program || !name || !kernel) return zli_null("the program, the name or the output", error);
    zli_symbols symbols = {"the program", "kernel", program, program->code->kernel_count, kernel_at};
    size_t index = 0;
    zl_status status = find(&program->kernel_index, symbols, name, &index, error);
    if (status) return status;
    zl_kernel *found = &program->kernels[index];
    status = found->opened ? ZL_OK : open_kernel(program, found, error);
    if (!status) *kernel = found;
    return status;
}

const zl_kernel_info *zl_kernel_describe(const zl_kernel *kernel) { return kernel ? &kernel->info : NULL; }

const zl_parameter_info *zl_kernel_parameter(const zl_kernel *kernel, size_t index) {
    return kernel && index < kernel->info.parameter_count ? &kernel->parameters[index] : NULL;
}
