// What a module offers, whatever the target: its kernels' signatures and the layout of its variables.
#include "lower/driver/lower.h"
#include "lower/translate/plan.h"
#include "support/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const uint64_t MAX_STATE_BYTES = 1ULL << 46;

typedef struct describer {
    const zl_module *module;
    zl_code *code;
    uint64_t *offsets; // Of each of the module's variables in the state, or 0.
    bool failed;
} describer;

static void *allocate(describer *d, size_t count, size_t size) {
    void *memory = zli_arena_allocate(&d->code->arena, count, size);
    d->failed |= !memory;
    return memory;
}

static void *copy(describer *d, const void *data, size_t size) {
    char *memory = zli_arena_copy(&d->code->arena, data, size);
    d->failed |= !memory;
    return memory;
}

static const char *copy_text(describer *d, const char *text) { return copy(d, text, strlen(text)); }

static zli_signature describe_kernel(describer *d, const zli_function *kernel) {
    zli_parameter *parameters = allocate(d, kernel->parameter_count, sizeof *parameters);
    for (uint32_t i = 0; parameters && i < kernel->parameter_count; i++) {
        const zli_variable *from = &kernel->variables[kernel->result_count + i];
        parameters[i] = (zli_parameter){copy_text(d, from->name),
                                        zli_types[from->type].name,
                                        from->offset,
                                        (uint32_t)from->size,
                                        from->alignment,
                                        from->is_array};
    }
    zli_signature signature = {.name = copy_text(d, kernel->name),
                               .parameters = parameters,
                               .parameter_count = kernel->parameter_count,
                               .parameter_bytes = kernel->parameter_bytes,
                               .max_threads = zli_declared_threads(kernel->max_block),
                               .note = kernel->note ? copy_text(d, kernel->note) : NULL,
                               .max_cluster_blocks = kernel->max_cluster_blocks,
                               .needs_cluster = kernel->needs_cluster,
                               .grid_counts_clusters = kernel->grid_counts_clusters};
    memcpy(signature.required_cluster, kernel->required_cluster, sizeof signature.required_cluster);
    for (int i = 0; i < 3 && kernel->required_block[0]; i++)
        signature.required_block[i] = (uint32_t)zli_max(kernel->required_block[i], 1);
    return signature;
}

static void describe_kernels(describer *d) {
    zli_signature *kernels = allocate(d, d->module->function_count, sizeof *kernels);
    for (uint32_t i = 0; kernels && i < d->module->function_count; i++) {
        const zli_function *function = &d->module->functions[i];
        if (!function->is_kernel || !function->is_defined) continue;
        zli_signature *added = &kernels[d->code->kernel_count++];
        *added = describe_kernel(d, function);
        if (function->is_address_taken) added->address = (uint32_t)zli_function_address(i);
    }
    d->code->kernels = kernels;
}

// A function's address is a number that is known now. A variable's is the state's plus an offset.
static void initialize(describer *d, const zli_variable *variable, zli_global *global, zli_fixup *fixups) {
    uint64_t size = variable->initial_size;
    for (uint32_t i = 0; i < variable->reference_count; i++)
        size = zli_max(size, variable->references[i].offset + variable->references[i].size);
    uint8_t *initial = allocate(d, size, 1);
    if (!initial || !size) return;
    if (variable->initial_size) memcpy(initial, variable->initial, variable->initial_size);
    for (uint32_t i = 0; i < variable->reference_count; i++) {
        const zli_reference *to = &variable->references[i];
        if (to->is_function) {
            uint64_t address = (zli_function_address(to->index) + (uint64_t)to->addend) >> to->shift;
            memcpy(initial + to->offset, &address, zli_min(to->size, sizeof address));
        } else if (d->offsets[to->index]) { // A kernel that can reach any other reference is refused.
            int64_t addend = (int64_t)(d->offsets[to->index] + (uint64_t)to->addend);
            fixups[d->code->fixup_count++] =
                (zli_fixup){global->offset + to->offset, addend, to->size, to->shift,
                            d->module->variables[to->index].is_managed};
        }
    }
    global->initial = initial;
    global->initial_size = size;
}

// Constants come first, so that one comparison tells whether an address is in their space.
static void place_variables(describer *d, zli_space space, bool managed) {
    zl_code *code = d->code;
    for (uint32_t i = 0; i < d->module->variable_count && code->state_bytes <= MAX_STATE_BYTES; i++) {
        const zli_variable *variable = &d->module->variables[i];
        if (variable->space != space || variable->is_managed != managed || !zli_is_in_state(variable))
            continue;
        if (managed && !code->managed_offset)
            code->state_bytes = code->managed_offset = zli_align(code->state_bytes, ZLI_VARIABLES_OFFSET);
        uint32_t alignment = (uint32_t)zli_max(variable->alignment, variable->size >= 16 ? 16 : 4);
        d->offsets[i] = zli_align(code->state_bytes, alignment);
        code->state_bytes = d->offsets[i] + zli_min(zli_max(variable->size, 1), MAX_STATE_BYTES);
        code->state_alignment = (uint32_t)zli_max(code->state_alignment, alignment);
    }
}

static void describe_variables(describer *d) {
    size_t references = 0;
    for (uint32_t i = 0; i < d->module->variable_count; i++)
        references += d->module->variables[i].reference_count;
    zli_global *globals = allocate(d, d->module->variable_count, sizeof *globals);
    zli_fixup *fixups = allocate(d, references, sizeof *fixups);
    d->offsets = allocate(d, d->module->variable_count, sizeof *d->offsets);
    if (d->failed) return;
    place_variables(d, SPACE_CONST, false);
    place_variables(d, SPACE_GLOBAL, false);
    place_variables(d, SPACE_GLOBAL, true);
    for (uint32_t i = 0; i < d->module->variable_count; i++) {
        const zli_variable *variable = &d->module->variables[i];
        if (!d->offsets[i]) continue;
        zli_global *global = &globals[d->code->global_count++];
        *global = (zli_global){.name = copy_text(d, variable->name),
                               .type = zli_types[variable->type].name,
                               .offset = d->offsets[i],
                               .size = variable->size,
                               .is_constant = variable->space == SPACE_CONST,
                               .is_managed = variable->is_managed,
                               .note = variable->note ? copy_text(d, variable->note) : NULL};
        initialize(d, variable, global, fixups);
    }
    d->code->globals = globals;
    d->code->fixups = fixups;
}

zl_status zli_describe(const zl_module *module, zl_code **code, zl_error **error) {
    *code = NULL;
    describer d = {.module = module, .code = zli_code_create()};
    if (!d.code) return zli_out_of_memory(error);
    d.code->ptx_version = module->version;
    d.code->ptx_architecture = module->architecture;
    describe_kernels(&d);
    describe_variables(&d);
    if (!d.failed && d.code->state_bytes <= MAX_STATE_BYTES) {
        *code = d.code;
        return ZL_OK;
    }
    zl_code_free(d.code);
    if (d.failed) return zli_out_of_memory(error);
    return zli_fail(error, ZL_ERROR_LIMIT, "the variables of %s take more than the limit of %llu bytes",
                    module->source->name, (unsigned long long)MAX_STATE_BYTES);
}

// The printed text is hashed, so that line ends, spaces and comments do not count.
static zl_status identify(const zl_module *module, zl_code *code, zl_error **error) {
    zl_bytes *text = NULL;
    zl_status status = zli_module_print_bare(module, &text, error);
    if (status) return status;
    zli_hash hash = {0};
    zli_hash_add(&hash, zl_bytes_data(text), zl_bytes_size(text));
    zl_bytes_free(text);
    char digits[33];
    snprintf(digits, sizeof digits, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
    code->module = zli_arena_copy(&code->arena, digits, strlen(digits));
    return code->module ? ZL_OK : zli_out_of_memory(error);
}

zl_status zli_describe_to_save(const zl_module *module, zl_code **code, zl_error **error) {
    zl_status status = zli_describe(module, code, error);
    if (!*code) return status;
    status = identify(module, *code, error);
    if (!status) return ZL_OK;
    zl_code_free(*code);
    *code = NULL;
    return status;
}
