// Specialising a kernel's PTX, and keeping the program that is made of it.
#include "ops/common/ops.h"
#include "support/memory.h"
#include "zl/jit.h"

typedef struct zli_ops_variant {
    zl_program *program;
    char key[];
} variant;

// The text around the kernels, and the named one. NVIDIA's driver would compile every kernel of a module.
static void keep_one_kernel(const char *ptx, const char *name, zli_text *kept) {
    static const char entry[] = "\n.visible .entry ", last[] = "// -- End function\n}";
    size_t length = strlen(name);
    for (const char *start, *end; (start = strstr(ptx, entry)) && (end = strstr(start, last));
         ptx = end + strlen(last)) {
        const char *found = start + strlen(entry);
        bool is_wanted = strncmp(found, name, length) == 0 && found[length] == '(';
        zli_text_append(kept, ptx, (size_t)((is_wanted ? end + strlen(last) : start) - ptx));
    }
    zli_text_add(kept, ptx);
}

static void fill_in_constants(const char *ptx, const uint32_t *constants, zli_text *filled) {
    for (const char *found; (found = strstr(ptx, ZLI_OPS_PLACEHOLDER));) {
        char *end = NULL;
        unsigned long index = strtoul(found + strlen(ZLI_OPS_PLACEHOLDER), &end, 10);
        zli_text_append(filled, ptx, (size_t)(found - ptx));
        zli_text_format(filled, "%u", constants[index]);
        ptx = end;
    }
    zli_text_add(filled, ptx);
}

static void specialize(const void *recipe, zli_text *ptx) {
    const zli_ops_recipe *from = recipe;
    zli_text kept = {0};
    keep_one_kernel(from->ptx, from->name, &kept);
    fill_in_constants(zli_text_string(&kept), from->constants, ptx);
    ptx->failed |= kept.failed;
    zli_text_free(&kept);
}

static zl_status load(zl_ops *ops, const zli_ops_source *source, zl_program **program, zl_error **error) {
    zli_text ptx = {0};
    source->write(source->user, &ptx);
    zl_jit_options options = {sizeof options, .name = "libzl-ops"};
    zl_status status = ptx.failed ? zli_out_of_memory(error)
                                  : zl_jit(ops->device, ptx.data, ptx.size, &options, program, error);
    zli_text_free(&ptx);
    return status;
}

static void free_variant(variant *made) {
    zl_program_free(made->program);
    free(made);
}

static zl_status add_variant(zl_ops *ops, const zli_ops_source *source, const zl_kernel **kernel,
                             zl_error **error) {
    variant *made = ZLI_RESERVE(&ops->variants, 1) ? zli_calloc(1, sizeof *made + source->key_bytes) : NULL;
    if (!made) return zli_out_of_memory(error);
    memcpy(made->key, source->key, source->key_bytes);
    zl_status status = load(ops, source, &made->program, error);
    if (!status)
        status = zl_program_kernel(made->program, zl_program_kernel_name(made->program, 0), kernel, error);
    if (!status && !zli_map_put(&ops->by_key, made->key, source->key_bytes, (uintptr_t)*kernel))
        status = zli_out_of_memory(error);
    if (status) free_variant(made);
    if (!status) ops->variants.items[ops->variants.count++] = made;
    return status;
}

zl_status zli_ops_kernel_from(zl_ops *ops, const zli_ops_source *source, const zl_kernel **kernel,
                              zl_error **error) {
    zli_lock_acquire(&ops->lock);
    const uintptr_t *found = zli_map_find(&ops->by_key, source->key, source->key_bytes);
    if (found) *kernel = (const zl_kernel *)*found;
    zl_status status = found ? ZL_OK : add_variant(ops, source, kernel, error);
    zli_lock_release(&ops->lock);
    return status;
}

zl_status zli_ops_kernel(zl_ops *ops, const zli_ops_recipe *recipe, const zl_kernel **kernel,
                         zl_error **error) {
    zli_text key = {0};
    zli_text_append(&key, recipe->constants, sizeof recipe->constants);
    zli_text_append(&key, (const void *)&recipe->ptx, sizeof recipe->ptx);
    zli_text_add(&key, recipe->name);
    zli_ops_source source = {key.data, key.size, specialize, recipe};
    zl_status status =
        key.failed ? zli_out_of_memory(error) : zli_ops_kernel_from(ops, &source, kernel, error);
    zli_text_free(&key);
    return status;
}

zl_status zli_ops_launch(zl_ops *ops, const zli_ops_recipe *recipe, zl_launch_options launch,
                         const void *arguments, size_t bytes, zl_error **error) {
    const zl_kernel *kernel = NULL;
    OPS_TRY(zli_ops_kernel(ops, recipe, &kernel, error));
    launch.size = sizeof launch;
    return zl_launch_packed(kernel, &launch, arguments, bytes, error);
}

void zli_ops_free_kernels(zl_ops *ops) {
    for (size_t i = 0; i < ops->variants.count; i++) free_variant(ops->variants.items[i]);
    ZLI_VECTOR_FREE(&ops->variants);
    zli_map_free(&ops->by_key);
}
