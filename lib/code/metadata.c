// One table for each struct of code.h drives both the writing and the reading of its JSON.
#include "code/metadata.h"

#include "support/memory.h"

#include <cJSON.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum field_kind {
    FIELD_BOOL,
    FIELD_U8,
    FIELD_U32,
    FIELD_U64,
    FIELD_I64, // As a string, because a JSON number has only 53 bits.
    FIELD_TRIPLE,
    FIELD_EXTENTS,
    FIELD_STRING,
    FIELD_STRING_OR_NULL,
    FIELD_NEEDS,       // As a list of names.
    FIELD_KERNEL_NAME, // Beside an index, for people. It is not read back.
    FIELD_BLOB,        // Its length is a uint64_t.
    FIELD_LIST,        // Its length is a uint32_t.
} field_kind;

typedef struct field {
    const char *key; // NULL ends a table.
    field_kind kind;
    size_t offset, length_offset;
    const struct field *item_fields;
    size_t item_size;
    size_t optional_bytes; // The size of a field that has no key while it is zero, or 0.
    bool is_recent;        // It always has a key, except in the code of earlier releases.
} field;

// clang-format off
#define PLAIN(name, how, member) {name, FIELD_##how, .offset = offsetof(RECORD, member)}
#define OPTIONAL(name, how, member) {name, FIELD_##how, .offset = offsetof(RECORD, member), .optional_bytes = sizeof((RECORD){0}.member)}
#define RECENT(name, how, member) {name, FIELD_##how, .offset = offsetof(RECORD, member), .is_recent = true}
#define BLOB(name, member, length) \
    {name, FIELD_BLOB, offsetof(RECORD, member), .length_offset = offsetof(RECORD, length)}
#define LIST(name, member, length, type) \
    {name, FIELD_LIST, offsetof(RECORD, member), offsetof(RECORD, length), type##_fields, .item_size = sizeof(zli_##type)}

#define RECORD zli_parameter
static const field parameter_fields[] = {
    PLAIN("name", STRING, name),
    PLAIN("type", STRING, type),
    PLAIN("offset", U32, offset),
    PLAIN("bytes", U32, size),
    PLAIN("alignment", U32, alignment),
    PLAIN("is_array", BOOL, is_array),
    {0}};
#undef RECORD
#define RECORD zli_signature
static const field signature_fields[] = {
    PLAIN("name", STRING, name),
    LIST("parameters", parameters, parameter_count, parameter),
    PLAIN("parameter_bytes", U32, parameter_bytes),
    PLAIN("required_block", TRIPLE, required_block),
    PLAIN("max_threads", U32, max_threads),
    OPTIONAL("address", U32, address),
    OPTIONAL("source_types", STRING, note),
    OPTIONAL("required_cluster", TRIPLE, required_cluster),
    OPTIONAL("max_cluster_blocks", U32, max_cluster_blocks),
    OPTIONAL("needs_cluster", BOOL, needs_cluster),
    OPTIONAL("grid_counts_clusters", BOOL, grid_counts_clusters),
    {0}};
#undef RECORD
#define RECORD zli_global
static const field global_fields[] = {
    PLAIN("name", STRING, name),
    PLAIN("type", STRING, type),
    PLAIN("offset", U64, offset),
    PLAIN("bytes", U64, size),
    PLAIN("is_constant", BOOL, is_constant),
    PLAIN("is_managed", BOOL, is_managed),
    BLOB("initial", initial, initial_size),
    OPTIONAL("source_types", STRING, note),
    {0}};
#undef RECORD
#define RECORD zli_fixup
static const field fixup_fields[] = {
    PLAIN("offset", U64, offset),
    PLAIN("addend", I64, addend),
    PLAIN("bytes", U8, size),
    PLAIN("shift", U8, shift),
    OPTIONAL("is_managed", BOOL, is_managed),
    {0}};
#undef RECORD
#define RECORD zli_entry
static const field entry_fields[] = {
    PLAIN("name", KERNEL_NAME, kernel),
    PLAIN("kernel", U32, kernel),
    PLAIN("block", TRIPLE, block),
    PLAIN("needs", NEEDS, needs),
    PLAIN("shared_bytes", U32, shared_bytes),
    PLAIN("local_bytes", U32, local_bytes),
    PLAIN("frame_bytes", U32, frame_bytes),
    PLAIN("vector_registers", U32, vector_registers),
    PLAIN("scalar_registers", U32, scalar_registers),
    RECENT("vector_spills", U32, vector_spills),
    RECENT("scalar_spills", U32, scalar_spills),
    RECENT("occupancy", U32, occupancy),
    RECENT("max_occupancy", U32, max_occupancy),
    OPTIONAL("never_spins", BOOL, never_spins),
    PLAIN("slow_path", STRING_OR_NULL, slow_path),
    OPTIONAL("kind", U8, kind),
    OPTIONAL("ignores_clusters", BOOL, ignores_clusters),
    OPTIONAL("tells_explicit", BOOL, tells_explicit),
    OPTIONAL("backed_bytes", U32, backed_bytes),
    OPTIONAL("extents", EXTENTS, extents),
    {0}};
#undef RECORD
#define RECORD zli_object
static const field object_fields[] = {
    PLAIN("target", STRING, target),
    PLAIN("features", STRING, features),
    PLAIN("wave_size", U32, wave_size),
    LIST("entries", entries, entry_count, entry),
    BLOB("data", data, size),
    {0}};
#undef RECORD
#define RECORD zl_code
static const field code_fields[] = {
    PLAIN("module", STRING, module),
    PLAIN("ptx_version", U32, ptx_version),
    PLAIN("ptx_architecture", U32, ptx_architecture),
    LIST("kernels", kernels, kernel_count, signature),
    LIST("variables", globals, global_count, global),
    LIST("fixups", fixups, fixup_count, fixup),
    PLAIN("state_bytes", U64, state_bytes),
    PLAIN("state_alignment", U32, state_alignment),
    OPTIONAL("managed_offset", U64, managed_offset),
    LIST("objects", objects, object_count, object),
    {0}};
// clang-format on

static const char *const need_names[] = {"state",       "failure",   "print",   "heap",         "stack",
                                         "allocations", "grid_sync", "managed", "facts",        "textures",
                                         "placement",   "children",  "extents", "wave_per_warp"};

static const uint64_t LARGEST_EXACT_NUMBER = (1ULL << 53) - 1;

typedef struct writer {
    const zl_code *code;
    zli_text *blob;
    uint64_t blob_bytes;
    bool failed;
} writer;

// Adds to an array if `key` is NULL.
static void add(writer *out, cJSON *to, const char *key, cJSON *item) {
    if (item && to && (key ? cJSON_AddItemToObjectCS(to, key, item) : cJSON_AddItemToArray(to, item))) return;
    cJSON_Delete(item);
    out->failed = true;
}

static cJSON *write_number(uint64_t number) { // cJSON's own numbers get an exponent when they are large.
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    return cJSON_CreateRaw(digits);
}

static cJSON *write_signed(int64_t number) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    return cJSON_CreateString(digits);
}

static cJSON *write_blob(writer *out, const void *data, uint64_t bytes) {
    cJSON *place = cJSON_CreateObject();
    add(out, place, "offset", write_number(out->blob_bytes));
    add(out, place, "bytes", write_number(bytes));
    if (out->blob) zli_text_append(out->blob, data, bytes);
    out->blob_bytes += bytes;
    return place;
}

static cJSON *write_record(writer *out, const field *fields, const char *record);

// Of a field that is an array of uint32_t, and otherwise 0.
static int word_count(const field *each) {
    return each->kind == FIELD_TRIPLE ? 3 : each->kind == FIELD_EXTENTS ? ZLI_EXTENTS : 0;
}

static cJSON *write_array(writer *out, const field *each, const char *record) {
    const void *at = record + each->offset;
    cJSON *array = cJSON_CreateArray();
    if (word_count(each)) {
        for (int i = 0; i < word_count(each); i++)
            add(out, array, NULL, write_number(((const uint32_t *)at)[i]));
    } else if (each->kind == FIELD_NEEDS) {
        for (size_t i = 0; i < ZLI_COUNT(need_names); i++)
            if (*(const uint32_t *)at >> i & 1) add(out, array, NULL, cJSON_CreateString(need_names[i]));
    } else {
        const char *items;
        memcpy((void *)&items, at, sizeof items);
        for (size_t i = 0; i < *(const uint32_t *)(record + each->length_offset); i++)
            add(out, array, NULL, write_record(out, each->item_fields, items + i * each->item_size));
    }
    return array;
}

static cJSON *write_field(writer *out, const field *each, const char *record) {
    const void *at = record + each->offset;
    const char *const *string = (const char *const *)at;
    switch (each->kind) {
    case FIELD_BOOL: return cJSON_CreateBool(*(const bool *)at);
    case FIELD_U8: return write_number(*(const uint8_t *)at);
    case FIELD_U32: return write_number(*(const uint32_t *)at);
    case FIELD_U64: return write_number(*(const uint64_t *)at);
    case FIELD_I64: return write_signed(*(const int64_t *)at);
    case FIELD_STRING: return cJSON_CreateString(*string ? *string : "");
    case FIELD_STRING_OR_NULL: return *string ? cJSON_CreateString(*string) : cJSON_CreateNull();
    case FIELD_KERNEL_NAME: return cJSON_CreateString(out->code->kernels[*(const uint32_t *)at].name);
    case FIELD_BLOB:
        return write_blob(out, *(const uint8_t *const *)at,
                          *(const uint64_t *)(record + each->length_offset));
    case FIELD_TRIPLE:
    case FIELD_EXTENTS:
    case FIELD_NEEDS:
    case FIELD_LIST: break;
    }
    return write_array(out, each, record);
}

static bool is_left_out(const field *each, const char *record) {
    return each->optional_bytes &&
           memcmp(record + each->offset, &(zli_extents){0}, each->optional_bytes) == 0;
}

static cJSON *write_record(writer *out, const field *fields, const char *record) {
    cJSON *object = cJSON_CreateObject();
    for (const field *each = fields; each->key; each++)
        if (!is_left_out(each, record)) add(out, object, each->key, write_field(out, each, record));
    return object;
}

zl_status zli_metadata_write(const zl_code *code, zli_text *json, zli_text *blob, zl_error **error) {
    writer out = {.code = code, .blob = blob};
    cJSON *root = write_record(&out, code_fields, (const char *)code);
    add(&out, root, "abi", write_number(ZLI_ABI_VERSION));
    char *text = NULL;
    if (!out.failed) text = blob ? cJSON_PrintUnformatted(root) : cJSON_Print(root);
    cJSON_Delete(root);
    if (!text) return zli_out_of_memory(error);
    zli_text_add(json, text);
    cJSON_free(text);
    return json->failed || (blob && blob->failed) ? zli_out_of_memory(error) : ZL_OK;
}

typedef struct reader {
    zli_arena *arena;
    const uint8_t *blob;
    size_t blob_bytes, blob_taken;
    const char *key; // Being read.
    const char *unknown_need;
    bool out_of_memory;
} reader;

static bool read_number(const cJSON *item, void *to, size_t bytes) {
    uint64_t largest = bytes == 8 ? LARGEST_EXACT_NUMBER : (1ULL << 8 * bytes) - 1;
    if (!cJSON_IsNumber(item) || !(item->valuedouble >= 0 && item->valuedouble <= (double)largest))
        return false;
    uint64_t number = (uint64_t)item->valuedouble;
    memcpy(to, &number, bytes);
    return (double)number == item->valuedouble;
}

static bool read_signed(const cJSON *item, int64_t *to) {
    if (!cJSON_IsString(item)) return false;
    char *end;
    errno = 0;
    *to = strtoll(item->valuestring, &end, 10);
    return !errno && end != item->valuestring && !*end;
}

static bool keep(reader *in, void *to, const void *memory) {
    memcpy(to, (const void *)&memory, sizeof memory);
    in->out_of_memory |= !memory;
    return memory;
}

static bool read_string(reader *in, const cJSON *item, void *to) {
    return cJSON_IsString(item) &&
           keep(in, to, zli_arena_copy(in->arena, item->valuestring, strlen(item->valuestring)));
}

static bool read_words(const cJSON *item, uint32_t *to, int count) {
    if (!cJSON_IsArray(item) || cJSON_GetArraySize(item) != count) return false;
    for (const cJSON *each = item->child; each; each = each->next)
        if (!read_number(each, to++, sizeof *to)) return false;
    return true;
}

// A need is how a later release says what a kernel cannot run without, so none is passed over.
static bool read_needs(reader *in, const cJSON *item, uint32_t *to) {
    if (!cJSON_IsArray(item)) return false;
    for (const cJSON *each = item->child; each; each = each->next) {
        if (!cJSON_IsString(each)) return false;
        size_t i = 0;
        while (i < ZLI_COUNT(need_names) && strcmp(need_names[i], each->valuestring) != 0) i++;
        if (i == ZLI_COUNT(need_names)) {
            in->unknown_need = each->valuestring;
            return false;
        }
        *to |= 1U << i;
    }
    return true;
}

// Parts do not overlap, so a small file cannot ask for much memory.
static bool read_blob(reader *in, const cJSON *item, void *to, uint64_t *bytes) {
    uint64_t offset = 0;
    if (!read_number(cJSON_GetObjectItemCaseSensitive(item, "offset"), &offset, sizeof offset) ||
        !read_number(cJSON_GetObjectItemCaseSensitive(item, "bytes"), bytes, sizeof *bytes))
        return false;
    in->blob_taken += *bytes;
    if (offset + *bytes > in->blob_bytes || in->blob_taken > in->blob_bytes) return false;
    return !*bytes || keep(in, to, zli_arena_copy(in->arena, in->blob + offset, *bytes));
}

static bool read_record(reader *in, const cJSON *object, const field *fields, char *record);

static bool read_list(reader *in, const cJSON *item, const field *each, char *record) {
    if (!cJSON_IsArray(item)) return false;
    uint32_t count = (uint32_t)cJSON_GetArraySize(item);
    char *items = zli_arena_allocate(in->arena, count, each->item_size);
    if (!keep(in, record + each->offset, items)) return false;
    *(uint32_t *)(record + each->length_offset) = count;
    for (const cJSON *child = item->child; child; child = child->next, items += each->item_size)
        if (!read_record(in, child, each->item_fields, items)) return false;
    return true;
}

static bool read_field(reader *in, const cJSON *item, const field *each, char *record) {
    void *to = record + each->offset;
    switch (each->kind) {
    case FIELD_BOOL: *(bool *)to = cJSON_IsTrue(item); return cJSON_IsBool(item);
    case FIELD_U8: return read_number(item, to, sizeof(uint8_t));
    case FIELD_U32: return read_number(item, to, sizeof(uint32_t));
    case FIELD_U64: return read_number(item, to, sizeof(uint64_t));
    case FIELD_I64: return read_signed(item, to);
    case FIELD_TRIPLE:
    case FIELD_EXTENTS: return read_words(item, to, word_count(each));
    case FIELD_STRING: return read_string(in, item, to);
    case FIELD_STRING_OR_NULL: return cJSON_IsNull(item) || read_string(in, item, to);
    case FIELD_NEEDS: return read_needs(in, item, to);
    case FIELD_KERNEL_NAME: return true;
    case FIELD_BLOB: return read_blob(in, item, to, (uint64_t *)(record + each->length_offset));
    case FIELD_LIST: return read_list(in, item, each, record);
    }
    return false;
}

// Keys that this release does not know are passed over, so that a later one may add facts.
static bool read_record(reader *in, const cJSON *object, const field *fields, char *record) {
    if (!cJSON_IsObject(object)) return false;
    for (const field *each = fields; each->key; each++) {
        in->key = each->key;
        const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, each->key);
        bool may_be_absent = each->optional_bytes || each->is_recent;
        if ((item || !may_be_absent) && !read_field(in, item, each, record)) return false;
    }
    return true;
}

static zl_status explain(const reader *in, zl_error **error) {
    if (in->out_of_memory) return zli_out_of_memory(error);
    if (!in->unknown_need)
        return zli_code_damaged(error, "\"%s\" is missing or wrong in its metadata", in->key);
    zl_status status =
        zli_fail(error, ZL_ERROR_CODE, "the saved code needs \"%.100s\", which zl %s does not know",
                 in->unknown_need, zl_version());
    return zli_hint(error, status, ZLI_UPDATE_ADVICE);
}

zl_status zli_metadata_read(zl_code *code, const char *json, size_t json_bytes, const uint8_t *blob,
                            size_t blob_bytes, zl_error **error) {
    errno = 0;
    cJSON *root = cJSON_ParseWithLength(json, json_bytes);
    if (!root)
        return errno == ENOMEM ? zli_out_of_memory(error)
                               : zli_code_damaged(error, "its metadata is not JSON");
    reader in = {.arena = &code->arena, .blob = blob, .blob_bytes = blob_bytes, .key = "kernels"};
    zl_status status = read_record(&in, root, code_fields, (char *)code) ? ZL_OK : explain(&in, error);
    cJSON_Delete(root);
    return status;
}
