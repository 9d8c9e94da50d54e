// A program's state: the address of the device's runtime, and then the module's variables.
#include "exec/program.h"

#include "support/memory.h"

#include <string.h>

static zl_memory_kind memory_kind(const zl_code *code) {
    for (uint32_t i = 0; i < code->global_count; i++)
        if (code->globals[i].is_managed) return ZL_MEMORY_MANAGED;
    return ZL_MEMORY_DEVICE;
}

// From here on the state is all zero, and needs no copy on the host.
static uint64_t initialised_bytes(const zl_code *code) {
    uint64_t end = sizeof(zli_state);
    for (uint32_t i = 0; i < code->global_count; i++)
        if (code->globals[i].initial_size)
            end = zli_max(end, code->globals[i].offset + code->globals[i].initial_size);
    for (uint32_t i = 0; i < code->fixup_count; i++)
        end = zli_max(end, code->fixups[i].offset + code->fixups[i].size);
    return end;
}

static zl_status initialise(zl_device *device, const zl_code *code, char *state, uint64_t runtime,
                            zl_error **error) {
    uint64_t bytes = initialised_bytes(code);
    char *image = zli_calloc(1, bytes);
    if (!image) return zli_out_of_memory(error);
    memcpy(image, &(zli_state){runtime}, sizeof(zli_state));
    for (uint32_t i = 0; i < code->global_count; i++) {
        const zli_global *each = &code->globals[i];
        if (each->initial_size) memcpy(image + each->offset, each->initial, each->initial_size);
    }
    for (uint32_t i = 0; i < code->fixup_count; i++) {
        const zli_fixup *fixup = &code->fixups[i];
        uint64_t value = ((uintptr_t)state + (uint64_t)fixup->addend) >> fixup->shift;
        memcpy(image + fixup->offset, &value, fixup->size);
    }
    zl_status status = zli_transfer(device, state, image, bytes, error);
    free(image);
    return status ? status : zli_transfer(device, state + bytes, NULL, code->state_bytes - bytes, error);
}

static void forget(zl_device *device, const char *start) {
    zli_allocation removed;
    if (zli_memory_remove(device, start, 1U << ZL_MEMORY_VARIABLES, &removed)) zl_device_free(device);
}

static void release(zl_program *program, char *state, void *memory) {
    zl_device *device = program->device;
    forget(device, state);
    device->backend->release(device, memory_kind(program->code), memory);
}

zl_status zli_state_create(zl_program *program, zl_error **error) {
    if (program->state) return ZL_OK;
    zl_device *device = program->device;
    const zl_code *code = program->code;
    uint64_t runtime = 0, padding = code->state_alignment - ZLI_MEMORY_ALIGNMENT;
    void *memory = NULL;
    zl_status status = zli_services_runtime(device, &runtime, error);
    if (!status)
        status =
            device->backend->allocate(device, memory_kind(code), code->state_bytes + padding, &memory, error);
    if (status) return status;
    char *state = (char *)memory + (-(uintptr_t)memory & (code->state_alignment - 1)), *none = NULL;
    zli_allocation entry = {state, .bytes = code->state_bytes, .kind = ZL_MEMORY_VARIABLES,
                            .variables = code};
    status = initialise(device, code, state, runtime, error);
    if (!status) status = zli_memory_add(device, entry, error);
    if (!status && atomic_compare_exchange_strong(&program->state, &none, state))
        program->state_memory = memory;
    else
        release(program, state, memory); // Or another kernel's first launch was quicker.
    return status;
}

// NVIDIA's driver places the variables of the original PTX. They are entered so that zl_memory_find knows
// them.
zl_status zli_state_variable(zl_program *program, uint32_t index, void **address, zl_error **error) {
    zl_device *device = program->device;
    const zli_global *global = &program->code->globals[index];
    if (!program->compiler.original) {
        *address = program->state + global->offset;
        return ZL_OK;
    }
    void *found = NULL;
    zl_status status =
        device->backend->original_variable(device, program->images->module, global->name, &found, error);
    if (!status && global->size && !atomic_exchange(&program->original_variables[index], found)) {
        status = zli_memory_add(
            device, (zli_allocation){found, .bytes = global->size, .kind = ZL_MEMORY_VARIABLES}, error);
        if (status) program->original_variables[index] = NULL;
    }
    if (!status) *address = found;
    return status;
}

void zli_state_free(zl_program *program) {
    for (uint32_t i = 0; program->original_variables && i < program->code->global_count; i++)
        if (program->original_variables[i]) forget(program->device, program->original_variables[i]);
    if (!program->state) return;
    zl_device_drain(program->device);
    release(program, program->state, program->state_memory);
}
