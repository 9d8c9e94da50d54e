// Reads the kernels of a code object from its MessagePack note, and checks them against their descriptors.
#include "module.h"
#include <msgpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KERNARG_BYTES = 1 << 20 };

static msgpack_object member(msgpack_object map, const char *key) {
    for (size_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++) {
        msgpack_object name = map.via.map.ptr[i].key;
        if (name.type == MSGPACK_OBJECT_STR && name.via.str.size == strlen(key) &&
            !memcmp(name.via.str.ptr, key, strlen(key)))
            return map.via.map.ptr[i].val;
    }
    return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
}

static uint32_t number(msgpack_object value) {
    if (value.type == MSGPACK_OBJECT_BOOLEAN) return value.via.boolean;
    return value.type == MSGPACK_OBJECT_POSITIVE_INTEGER ? (uint32_t)value.via.u64 : 0;
}

static msgpack_object_array array(msgpack_object value) {
    return value.type == MSGPACK_OBJECT_ARRAY ? value.via.array : (msgpack_object_array){0};
}

static msgpack_object_str string(msgpack_object value) {
    return value.type == MSGPACK_OBJECT_STR ? value.via.str : (msgpack_object_str){0, ""};
}

static char *copy_string(msgpack_object value) { return strndup(string(value).ptr, string(value).size); }

static const char *read_arguments(kernel *entry, msgpack_object_array list) {
    entry->arguments = calloc(list.size + 1, sizeof(argument));
    if (!entry->arguments) return "memory is short";
    if (entry->kernarg_bytes > MAX_KERNARG_BYTES) return "a kernel has more than 1 MB of arguments";
    for (size_t i = 0; i < list.size; i++) {
        argument *slot = &entry->arguments[entry->argument_count++];
        msgpack_object_str kind = string(member(list.ptr[i], ".value_kind"));
        memcpy(slot->kind, kind.ptr, kind.size < sizeof slot->kind ? kind.size : sizeof slot->kind - 1);
        slot->hidden = !strncmp(slot->kind, "hidden_", strlen("hidden_"));
        slot->offset = number(member(list.ptr[i], ".offset"));
        slot->size = number(member(list.ptr[i], ".size"));
        if ((uint64_t)slot->offset + slot->size > entry->kernarg_bytes)
            return "an argument lies outside its kernel's segment";
    }
    return NULL;
}

static const char *read_descriptor(kernel *entry, msgpack_object symbol_name) {
    const module *code = entry->module;
    char *name = copy_string(symbol_name);
    const symbol *found = name ? module_variable(code, name) : NULL;
    free(name);
    if (!found) return "a kernel in the metadata has no descriptor symbol";
    if (found->offset % 64 || found->offset + sizeof(descriptor) > code->image->size)
        return "a kernel descriptor is not 64 bytes aligned to 64";
    memcpy(&entry->descriptor, code->image->bytes + found->offset, sizeof(descriptor));
    entry->descriptor_address = code->image->address + found->offset;
    uint64_t start = found->offset + entry->descriptor.entry_offset;
    if (start % 256 || start < code->code_start || start >= code->code_end)
        return "a kernel's entry is not in an executable segment, aligned to 256";
    if (gpu.chip->lanes == 32 && !(entry->descriptor.properties & PROPERTY_WAVE32))
        return "a kernel is wave64, and this chip is simulated with wave32 only";
    entry->lds_bytes = entry->descriptor.lds_bytes;
    entry->scratch_bytes = entry->descriptor.scratch_bytes;
    entry->dynamic_stack = entry->descriptor.properties & PROPERTY_DYNAMIC_STACK;
    return NULL;
}

static const char *read_kernel(kernel *entry, msgpack_object map) {
    entry->name = copy_string(member(map, ".name"));
    if (!entry->name) return "memory is short";
    entry->kernarg_bytes = number(member(map, ".kernarg_segment_size"));
    entry->max_threads = number(member(map, ".max_flat_workgroup_size"));
    entry->vgpr_count = number(member(map, ".vgpr_count"));
    msgpack_object_array block = array(member(map, ".reqd_workgroup_size"));
    for (size_t i = 0; i < block.size && i < 3; i++) entry->required_block[i] = number(block.ptr[i]);
    const char *problem = read_arguments(entry, array(member(map, ".args")));
    return problem ? problem : read_descriptor(entry, member(map, ".symbol"));
}

static const char *read_kernels(module *code, msgpack_object root) {
    if (!array(member(root, "amdhsa.version")).size) return "its metadata has no version";
    msgpack_object_array list = array(member(root, "amdhsa.kernels"));
    code->kernels = calloc(list.size + 1, sizeof(kernel));
    const char *problem = code->kernels ? NULL : "memory is short";
    for (size_t i = 0; i < list.size && !problem; i++) {
        kernel *entry = &code->kernels[code->kernel_count++];
        entry->module = code;
        problem = read_kernel(entry, list.ptr[i]);
    }
    return problem;
}

const char *read_metadata(module *code, const char *note, size_t size) {
    msgpack_unpacked root;
    msgpack_unpacked_init(&root);
    size_t offset = 0;
    bool parsed = msgpack_unpack_next(&root, note, size, &offset) == MSGPACK_UNPACK_SUCCESS;
    const char *problem = parsed ? read_kernels(code, root.data) : "its metadata is not MessagePack";
    msgpack_unpacked_destroy(&root);
    return problem;
}
