// Joins code from one module. The result is drafted from borrowed parts, and saving and opening it copies
// them.
#include "code/metadata.h"
#include "support/hash.h"
#include "support/map.h"

#include <string.h>

static zl_status differ(const char *what, const char *name, zl_error **error) {
    return zli_hint(error, zli_fail(error, ZL_ERROR_ARGUMENT, "the codes differ in %s%s", what, name),
                    "only code from one module can be merged: compile all the parts again, and link the PTX "
                    "of several files first");
}

// Hashes what the code says of itself, without its objects.
static zl_status fingerprint(const zl_code *code, zli_hash *hash, zl_error **error) {
    zli_text json = {0}, blob = {0};
    zl_status status = zli_metadata_write(code, &json, &blob, error);
    zli_hash_add(hash, json.data, json.size);
    zli_hash_add(hash, blob.data, blob.size);
    zli_text_free(&json);
    zli_text_free(&blob);
    return status;
}

static zl_status compare(const zl_code *a, const zl_code *b, const char *what, const char *name,
                         zl_error **error) {
    zli_hash first = {0}, second = {0};
    zl_status status = fingerprint(a, &first, error);
    if (!status) status = fingerprint(b, &second, error);
    if (status) return status;
    return memcmp(&first, &second, sizeof first) == 0 ? ZL_OK : differ(what, name, error);
}

static void borrow_module(zl_code *to, const zl_code *from) {
    to->module = from->module;
    to->ptx_version = from->ptx_version;
    to->ptx_architecture = from->ptx_architecture;
    to->globals = from->globals;
    to->global_count = from->global_count;
    to->fixups = from->fixups;
    to->fixup_count = from->fixup_count;
    to->state_bytes = from->state_bytes;
    to->managed_offset = from->managed_offset;
    to->state_alignment = from->state_alignment;
}

typedef struct draft {
    zl_code code;
    zli_signature *kernels;
    zli_object *objects;
    zli_map kernel_index;
    zli_map slots; // For each slot that the earlier codes fill, the index of an object.
} draft;

static zl_status add_kernel(draft *into, const zli_signature *kernel, zl_error **error) {
    size_t length = strlen(kernel->name);
    const uintptr_t *known = zli_map_find(&into->kernel_index, kernel->name, length);
    if (known)
        return compare(&(zl_code){.kernels = kernel, .kernel_count = 1},
                       &(zl_code){.kernels = &into->kernels[*known], .kernel_count = 1}, "the signature of ",
                       kernel->name, error);
    if (!zli_map_put(&into->kernel_index, kernel->name, length, into->code.kernel_count))
        return zli_out_of_memory(error);
    into->kernels[into->code.kernel_count++] = *kernel;
    return ZL_OK;
}

// A slot is all that a device and a launch choose by. The CPU goes by features, whatever the target's name,
// so the slot `by_name` differs there.
static zli_hash slot_of(const zli_object *object, const zli_entry *entry, bool by_name) {
    zli_hash slot = {0};
    uint32_t facts[] = {object->wave_size, entry->kernel,   entry->kind,
                        entry->block[0],   entry->block[1], entry->block[2]};
    zli_hash_add_string(&slot, zli_is_for_cpu(object) && !by_name ? "" : object->target);
    zli_hash_add_string(&slot, object->features);
    zli_hash_add(&slot, facts, sizeof facts);
    return slot;
}

static zl_status refuse_rival(const draft *into, const zli_object *object, const zli_entry *entry,
                              zl_error **error) {
    return zli_hint(
        error,
        zli_fail(error, ZL_ERROR_ARGUMENT,
                 "two of the codes have different programs for the kernel %s on %s, for the same block",
                 into->kernels[entry->kernel].name, object->target),
        "a launch could run only one of them: leave the other out, or save them apart");
}

// An object is new unless it repeats one that is there under the same name.
static zl_status check_slots(const draft *into, const zli_object *object, bool *is_new, zl_error **error) {
    *is_new = !object->entry_count &&
              !(strcmp(object->target, ZLI_TARGET_PTX) == 0 && zli_carried_ptx(&into->code));
    for (uint32_t i = 0; i < object->entry_count; i++) {
        zli_hash slot = slot_of(object, &object->entries[i], false),
                 named = slot_of(object, &object->entries[i], true);
        const uintptr_t *taken = zli_map_find(&into->slots, (const char *)&slot, sizeof slot);
        const zli_object *rival = taken ? &into->objects[*taken] : NULL;
        if (rival && (rival->size != object->size || memcmp(rival->data, object->data, object->size) != 0))
            return refuse_rival(into, object, &object->entries[i], error);
        *is_new |= !zli_map_find(&into->slots, (const char *)&named, sizeof named);
    }
    return ZL_OK;
}

static zl_status fill_slots(draft *into, uint32_t index, zl_error **error) {
    const zli_object *object = &into->objects[index];
    size_t count = 2 * (size_t)object->entry_count;
    zli_hash *slots = zli_arena_allocate(&into->code.arena, count, sizeof *slots);
    if (!slots) return zli_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        slots[i] = slot_of(object, &object->entries[i / 2], i % 2);
        if (!zli_map_put(&into->slots, (const char *)&slots[i], sizeof *slots, index))
            return zli_out_of_memory(error);
    }
    return ZL_OK;
}

static zl_status add_object(draft *into, const zl_code *code, const zli_object *object, zl_error **error) {
    zli_entry *entries = zli_arena_allocate(&into->code.arena, object->entry_count, sizeof *entries);
    if (!entries) return zli_out_of_memory(error);
    for (uint32_t i = 0; i < object->entry_count; i++) {
        const char *name = code->kernels[object->entries[i].kernel].name;
        entries[i] = object->entries[i];
        entries[i].kernel = (uint32_t)*zli_map_find(&into->kernel_index, name, strlen(name));
    }
    zli_object added = *object;
    added.entries = entries;
    bool is_new;
    zl_status status = check_slots(into, &added, &is_new, error);
    if (!status && is_new) into->objects[into->code.object_count++] = added;
    return status;
}

static zl_status add_code(draft *into, const zl_code *code, zl_error **error) {
    zl_code ours = {0}, theirs = {0};
    borrow_module(&ours, &into->code);
    borrow_module(&theirs, code);
    zl_status status = compare(&ours, &theirs, "the PTX that they were lowered from", "", error);
    for (uint32_t i = 0; i < code->kernel_count && !status; i++)
        status = add_kernel(into, &code->kernels[i], error);
    uint32_t first = into->code.object_count;
    for (uint32_t i = 0; i < code->object_count && !status; i++)
        status = add_object(into, code, &code->objects[i], error);
    for (uint32_t i = first; i < into->code.object_count && !status; i++) status = fill_slots(into, i, error);
    return status;
}

zl_status zl_code_merge(const zl_code *const *codes, size_t code_count, zl_code **merged, zl_error **error) {
    if (merged) *merged = NULL;
    if (!codes || !code_count || !merged)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "there is no code to merge, or the output is NULL");
    size_t kernel_count = 0, object_count = 0;
    for (size_t i = 0; i < code_count; i++) {
        if (!codes[i]) return zli_fail(error, ZL_ERROR_ARGUMENT, "code %zu is NULL", i);
        kernel_count += codes[i]->kernel_count;
        object_count += codes[i]->object_count;
    }
    draft into = {0};
    borrow_module(&into.code, codes[0]);
    into.code.kernels = into.kernels =
        zli_arena_allocate(&into.code.arena, kernel_count, sizeof *into.kernels);
    into.code.objects = into.objects =
        zli_arena_allocate(&into.code.arena, object_count, sizeof *into.objects);
    zl_status status = into.kernels && into.objects ? ZL_OK : zli_out_of_memory(error);
    for (size_t i = 0; i < code_count && !status; i++) status = add_code(&into, codes[i], error);
    zl_bytes *saved = NULL;
    if (!status) status = zl_code_save(&into.code, &saved, error);
    if (!status) status = zl_code_open(zl_bytes_data(saved), zl_bytes_size(saved), merged, error);
    zl_bytes_free(saved);
    zli_map_free(&into.kernel_index);
    zli_map_free(&into.slots);
    zli_arena_free(&into.code.arena);
    return status;
}
