// The .zlc file: a header, the JSON metadata, the blob, and a checksum of all three. See docs/saved-code.md.
#include "code/metadata.h"
#include "support/file.h"
#include "support/hash.h"

#include <string.h>

enum { FORMAT_VERSION = 1 };
static const size_t LARGEST_FILE_BYTES = (size_t)4 << 30;
static const char MAGIC[8] = {'\x89', 'Z', 'L', 'C', '\r', '\n', '\x1a', '\n'}; // Shows a text-mode transfer.

typedef struct header { // Little-endian, as every host is.
    char magic[8];
    uint32_t format_version, abi_version;
    uint64_t json_bytes, blob_bytes;
} header;

bool zl_is_code(const void *data, size_t size) { return data && size >= 4 && memcmp(data, MAGIC, 4) == 0; }

static zl_status write_code(const zl_code *code, zli_text *file, zl_error **error) {
    if (!code) return zli_fail(error, ZL_ERROR_ARGUMENT, "the code is NULL");
    header start = {.format_version = FORMAT_VERSION, .abi_version = ZLI_ABI_VERSION};
    zli_text blob = {0};
    zli_text_append(file, NULL, sizeof start);
    zl_status status = zli_metadata_write(code, file, &blob, error);
    memcpy(start.magic, MAGIC, sizeof MAGIC);
    start.json_bytes = file->size - sizeof start;
    start.blob_bytes = blob.size;
    zli_text_append(file, blob.data, blob.size);
    zli_text_free(&blob);
    if (status) return status;
    if (file->failed) return zli_out_of_memory(error);
    memcpy(file->data, &start, sizeof start);
    zli_hash checksum = {0};
    zli_hash_add(&checksum, file->data, file->size);
    zli_text_append(file, &checksum, sizeof checksum);
    return file->failed ? zli_out_of_memory(error) : ZL_OK;
}

zl_status zl_code_save(const zl_code *code, zl_bytes **saved, zl_error **error) {
    if (!saved) return zli_fail(error, ZL_ERROR_ARGUMENT, "the output is NULL");
    *saved = NULL;
    zli_text file = {0};
    zl_status status = write_code(code, &file, error);
    if (!status) status = zli_text_finish(&file, saved, error);
    zli_text_free(&file);
    return status;
}

zl_status zl_code_save_file(const zl_code *code, const char *path, zl_error **error) {
    if (!path) return zli_fail(error, ZL_ERROR_ARGUMENT, "the path is NULL");
    zli_text file = {0};
    zl_status status = write_code(code, &file, error);
    if (!status) status = zli_file_write(path, file.data, file.size, error);
    zli_text_free(&file);
    return status;
}

static zl_status read_header(const uint8_t *data, size_t size, header *start, zl_error **error) {
    if (!zl_is_code(data, size))
        return zli_hint(error, zli_fail(error, ZL_ERROR_CODE, "this is not zl's saved code"),
                        "make a .zlc file from PTX with `zl compile`");
    if (size < sizeof *start + sizeof(zli_hash))
        return zli_code_damaged(error, "it has only %zu bytes", size);
    memcpy(start, data, sizeof *start);
    if (memcmp(start->magic, MAGIC, sizeof MAGIC) != 0)
        return zli_code_damaged(error, "its first bytes were changed, as by a transfer in text mode");
    if (start->format_version > FORMAT_VERSION || start->abi_version > ZLI_ABI_VERSION)
        return zli_hint(
            error,
            zli_fail(error, ZL_ERROR_CODE,
                     "the saved code has format %u and ABI %u, and zl %s knows only up to %d and %d",
                     start->format_version, start->abi_version, zl_version(), FORMAT_VERSION,
                     ZLI_ABI_VERSION),
            ZLI_UPDATE_ADVICE);
    size_t checked_bytes = size - sizeof(zli_hash), body_bytes = checked_bytes - sizeof *start;
    if (start->json_bytes > body_bytes || start->blob_bytes > body_bytes - start->json_bytes)
        return zli_code_damaged(error, "it is cut short at %zu bytes", size);
    if (start->json_bytes + start->blob_bytes < body_bytes)
        return zli_code_damaged(error, "it is longer than its header says");
    zli_hash checksum = {0};
    zli_hash_add(&checksum, data, checked_bytes);
    if (memcmp(&checksum, data + checked_bytes, sizeof checksum) != 0)
        return zli_code_damaged(error, "its checksum is wrong");
    return ZL_OK;
}

zl_status zl_code_open(const void *data, size_t size, zl_code **code, zl_error **error) {
    if (!code) return zli_fail(error, ZL_ERROR_ARGUMENT, "the output is NULL");
    *code = NULL;
    header start = {0};
    zl_status status = read_header(data, size, &start, error);
    if (status) return status;
    zl_code *opened = zli_code_create();
    if (!opened) return zli_out_of_memory(error);
    const char *json = (const char *)data + sizeof start;
    status = zli_metadata_read(opened, json, start.json_bytes, (const uint8_t *)json + start.json_bytes,
                               start.blob_bytes, error);
    if (!status) status = zli_code_validate(opened, error);
    if (status)
        zl_code_free(opened);
    else
        *code = opened;
    return status;
}

zl_status zl_code_open_file(const char *path, zl_code **code, zl_error **error) {
    if (code) *code = NULL;
    if (!path) return zli_fail(error, ZL_ERROR_ARGUMENT, "the path is NULL");
    zli_text file = {0};
    zl_status status = zli_file_read(path, LARGEST_FILE_BYTES, &file, error);
    if (!status) status = zl_code_open(file.data, file.size, code, error);
    zli_text_free(&file);
    return status;
}
