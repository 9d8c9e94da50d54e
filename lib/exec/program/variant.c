// Choosing, making and loading the variant of a kernel that a block needs.
#include "exec/program/program.h"

#include "support/compiling.h"
#include "support/memory.h"

#include <string.h>

enum { MOST_SPECIALIZED_VARIANTS = 4 }; // A host that varies its block would otherwise compile without end.

static const uint32_t any_block[3];

static zli_variant *find(const zl_kernel *kernel, const uint32_t block[3], zli_variant_kind kind) {
    zli_variant *each = kernel->variants;
    while (each && !(zli_same_block(each->entry.block, block) && each->entry.kind == kind)) each = each->next;
    return each;
}

static zli_variant *choose(const zl_kernel *kernel, const uint32_t block[3], zli_variant_kind kind) {
    zli_variant *exact = find(kernel, block, kind);
    return exact || !kernel->complete ? exact : find(kernel, any_block, kind);
}

static zli_image *add_image(zl_program *program, const zli_object *object, unsigned rank) {
    zli_image *image = zli_arena_allocate(&program->arena, 1, sizeof *image);
    if (!image) return NULL;
    *image = (zli_image){program->images, program, .object = object, .rank = rank};
    return program->images = image;
}

static bool add_variant(zl_kernel *kernel, zli_image *image, const zli_entry *entry) {
    zl_program *program = kernel->info.program;
    const zli_variant *rival = find(kernel, entry->block, entry->kind);
    if (rival && rival->image->rank >= image->rank) return true;
    zli_variant *variant = zli_arena_allocate(&program->arena, 1, sizeof *variant);
    if (!variant) return false;
    variant->next = kernel->variants;
    variant->signature = kernel->signature;
    variant->entry = *entry;
    variant->image = image;
    variant->original = program->compiler.original;
    kernel->variants = variant;
    return true;
}

static zl_status wrong_target(const zl_device *device, const zl_code *code, zl_error **error) {
    zli_text targets = {0}, one = {0};
    for (uint32_t i = 0; i < code->object_count && targets.size < 400; i++) {
        one.size = 0;
        zli_text_format(&one, " %s", code->objects[i].target);
        device->backend->rank(device, &code->objects[i], &one);
        zli_text_add(&one, ",");
        if (!strstr(zli_text_string(&targets), zli_text_string(&one)))
            zli_text_add(&targets, zli_text_string(&one));
    }
    zl_status status = zli_fail(error, ZL_ERROR_TARGET, "the code was made for%s but %s is %s",
                                code->object_count ? zli_text_string(&targets) : " no target,", device->name,
                                device->info.kind == ZL_DEVICE_CPU ? device->product : device->target);
    zli_text_free(&targets);
    zli_text_free(&one);
    if (zli_carried_ptx(code))
        return zli_hint(error, status,
                        "only the whole of libzl can compile its PTX, and this zl only launches");
    return zli_hint(error, status, "compile the PTX with --target %s, or give it to zl_jit", device->target);
}

static zl_status offer_original(zl_program *program, zl_error **error) {
    zli_image *image = add_image(program, program->compiler.original, 1);
    bool whole = image;
    for (uint32_t i = 0; whole && i < program->code->kernel_count; i++)
        whole = add_variant(&program->kernels[i], image, &(zli_entry){.kernel = i});
    if (!whole) return zli_out_of_memory(error);
    return program->device->backend->load(program->device, image->object, &image->module, error);
}

zl_status zli_variants_offer(zl_program *program, zl_error **error) {
    if (program->compiler.original) return offer_original(program, error);
    const zl_device *device = program->device;
    const zl_code *code = program->code;
    for (uint32_t i = 0; i < code->object_count; i++) {
        const zli_object *object = &code->objects[i];
        unsigned rank = device->backend->rank(device, object, NULL);
        if (!rank) continue;
        zli_image *image = add_image(program, object, rank);
        if (!image) return zli_out_of_memory(error);
        for (uint32_t k = 0; k < object->entry_count; k++)
            if (!add_variant(&program->kernels[object->entries[k].kernel], image, &object->entries[k]))
                return zli_out_of_memory(error);
    }
    return program->images || !code->kernel_count ? ZL_OK : wrong_target(device, code, error);
}

// The compiler may answer with the variant for any block, which it has at hand. That ends specialising.
static zl_status compile(zl_kernel *kernel, const uint32_t block[3], zli_variant_kind kind,
                         zl_error **error) {
    zl_program *program = kernel->info.program;
    if (kernel->complete) block = any_block;
    zl_code *code = NULL;
    zl_status status = program->compiler.compile(
        program->compiler.context, (uint32_t)(kernel - program->kernels), block, kind, &code, error);
    if (status) return status;
    const zli_entry *entry = &code->objects->entries[0];
    bool general = !entry->block[0] || !zli_same_block(entry->block, block);
    zli_lock_acquire(&program->device->lock);
    zli_image *image = add_image(program, code->objects, 1);
    if (image) image->owner = code;
    bool added = image && add_variant(kernel, image, entry);
    if (added && block[0] && (general || ++kernel->specialized_count == MOST_SPECIALIZED_VARIANTS))
        kernel->complete = true;
    zli_lock_release(&program->device->lock);
    if (!image) zl_code_free(code);
    return added ? ZL_OK : zli_out_of_memory(error);
}

static zl_status no_variant(const zl_kernel *kernel, const uint32_t block[3], zl_error **error) {
    const uint32_t *made = kernel->variants->entry.block;
    zl_status status =
        block[0] ? zli_fail(error, ZL_ERROR_ARGUMENT,
                            "%s was compiled for a block of (%u, %u, %u), and cannot run with (%u, %u, %u)",
                            kernel->info.source_name, made[0], made[1], made[2], block[0], block[1], block[2])
                 : zli_fail(error, ZL_ERROR_ARGUMENT,
                            "%s was compiled for a block of (%u, %u, %u), and not for any",
                            kernel->info.source_name, made[0], made[1], made[2]);
    return zli_hint(error, status, "use that block, or compile the kernel without --block");
}

static zl_status load(const zl_kernel *kernel, zli_variant *variant, zl_error **error) {
    zl_program *program = kernel->info.program;
    zl_device *device = program->device;
    const zli_entry *entry = &variant->entry;
    if (entry->shared_bytes > device->info.max_shared_bytes)
        return zli_fail(error, ZL_ERROR_LIMIT, "%s has %u bytes of shared memory, and %s allows %u",
                        kernel->info.source_name, entry->shared_bytes, device->name,
                        device->info.max_shared_bytes);
    zli_image *image = variant->image;
    zli_lock_acquire(&device->lock); // Other kernels may share the image.
    zl_status status =
        image->module ? ZL_OK : device->backend->load(device, image->object, &image->module, error);
    if (!status) status = device->backend->find(device, image->module, variant, error);
    zli_lock_release(&device->lock);
    uint32_t threads =
        entry->block[0] ? entry->block[0] * entry->block[1] * entry->block[2] : kernel->info.max_threads;
    if (!status) status = zli_services_provide(device, variant, threads, error);
    if (!status && entry->needs) status = zli_state_create(program, error);
    variant->ready = !status;
    return status;
}

static zl_status make(zl_kernel *kernel, const uint32_t block[3], zli_variant_kind kind,
                      const zli_variant **made, zl_error **error) {
    zli_variant *variant = choose(kernel, block, kind);
    if (!variant && kernel->info.program->compiler.compile) {
        zl_status status = compile(kernel, block, kind, error);
        if (status) return status;
        variant = choose(kernel, block, kind);
    }
    if (!variant) return no_variant(kernel, block, error);
    *made = variant;
    return variant->ready ? ZL_OK : load(kernel, variant, error);
}

// One thread at a time makes a kernel's variants. It holds no lock, so a fork meanwhile leaves none locked.
static zl_status make_alone(zl_kernel *kernel, const uint32_t block[3], zli_variant_kind kind,
                            const zli_variant **made, zl_error **error) {
    zl_device *device = kernel->info.program->device;
    zli_compiling stretch = zli_compiling_begin();
    unsigned this_process = 1 + zli_fork_depth();
    zli_lock_acquire(&device->lock);
    while (kernel->maker == this_process)
        zli_condition_wait(&device->variant_made, &device->lock, ZLI_NO_DEADLINE);
    kernel->maker = this_process;
    zli_lock_release(&device->lock);
    zl_status status = make(kernel, block, kind, made, error);
    zli_lock_acquire(&device->lock);
    kernel->maker = 0;
    zli_condition_wake_all(&device->variant_made);
    zli_lock_release(&device->lock);
    zli_compiling_end(stretch, kernel->info.program->compiler.compile ? "compile" : "load",
                      kernel->info.name);
    return status;
}

static zli_variant_kind kind_on_offer(const zl_kernel *kernel, const uint32_t block[3],
                                      zli_variant_kind kind) {
    const zli_compiler *compiler = &kernel->info.program->compiler;
    if (zli_requires_clusters(kernel->signature) && !compiler->original) return ZLI_VARIANT_CLUSTER;
    return kind == ZLI_VARIANT_PLAIN || compiler->compile || choose(kernel, block, kind) ? kind
                                                                                         : ZLI_VARIANT_PLAIN;
}

zl_status zli_variant_get(const zl_kernel *kernel, const uint32_t block[3], zli_variant_kind kind,
                          const zli_variant **variant, zl_error **error) {
    if (!block[0] && kernel->info.required_block[0]) block = kernel->info.required_block;
    kind = kind_on_offer(kernel, block, kind);
    *variant = choose(kernel, block, kind);
    return *variant && (*variant)->ready ? ZL_OK
                                         : make_alone((zl_kernel *)kernel, block, kind, variant, error);
}

zl_status zli_variant_get_general(const zl_kernel *kernel, const uint32_t block[3], zli_variant_kind kind,
                                  const zli_variant **variant, zl_error **error) {
    bool exists =
        kernel->info.program->compiler.compile || find(kernel, any_block, kind_on_offer(kernel, block, kind));
    return zli_variant_get(kernel, exists ? any_block : block, kind, variant, error);
}

bool zli_variant_forecast(const zl_kernel *kernel, size_t shared_bytes, zli_variant *forecast) {
    const zl_device *device = kernel->info.program->device;
    const zli_forecast *known = &kernel->forecast;
    *forecast = (zli_variant){.entry = known->most, .forecast_wave_size = known->wave_size};
    if (!known->is_large || !device->backend->can_forecast || !device->backend->can_forecast(device))
        return false;
    if (zli_requires_clusters(kernel->signature)) return false; // A forecast is of the plain variant.
    if (find(kernel, kernel->info.required_block, ZLI_VARIANT_PLAIN))
        return false; // Zeros, if it requires none.
    return known->most.shared_bytes + zli_min(shared_bytes, UINT32_MAX) <= device->info.max_shared_bytes;
}
