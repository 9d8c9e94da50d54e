// The life of a zl_code, and what it tells.
#include "code/metadata.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

zl_code *zli_code_create(void) {
    zl_code *code = zli_calloc(1, sizeof *code);
    if (!code) return NULL;
    atomic_init(&code->references, 1);
    code->state_bytes = code->state_alignment = ZLI_VARIABLES_OFFSET;
    return code;
}

zl_code *zli_code_retain(const zl_code *code) {
    zl_code *owned = (zl_code *)code;
    owned->references++;
    return owned;
}

void zl_code_free(zl_code *code) {
    if (!code || --code->references) return;
    zli_arena_free(&code->arena);
    free(code);
}

zl_status zl_code_metadata(const zl_code *code, zl_bytes **json, zl_error **error) {
    if (json) *json = NULL;
    if (!code || !json) return zli_fail(error, ZL_ERROR_ARGUMENT, "the code or the output is NULL");
    zli_text text = {0};
    zl_status status = zli_metadata_write(code, &text, NULL, error);
    if (!status) status = zli_text_finish(&text, json, error);
    zli_text_free(&text);
    return status;
}

size_t zl_code_object_count(const zl_code *code) { return code ? code->object_count : 0; }

const char *zl_code_object_target(const zl_code *code, size_t index) {
    return index < zl_code_object_count(code) ? code->objects[index].target : NULL;
}

const void *zl_code_object_data(const zl_code *code, size_t index, size_t *size) {
    bool exists = index < zl_code_object_count(code);
    if (size) *size = exists ? code->objects[index].size : 0;
    return exists ? code->objects[index].data : NULL;
}

const zli_object *zli_carried_ptx(const zl_code *code) {
    for (uint32_t i = 0; i < code->object_count; i++)
        if (strcmp(code->objects[i].target, ZLI_TARGET_PTX) == 0) return &code->objects[i];
    return NULL;
}

bool zli_is_for_cpu(const zli_object *object) {
    static const char levels[] = "cpu:x86-64";
    return strcmp(object->target, "cpu") == 0 || strncmp(object->target, levels, strlen(levels)) == 0;
}
