// Messages, files and JSON, as every command writes them.
#include "cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FIRST_READ_BYTES = 1 << 16, LARGEST_PIPE_BYTES = 1 << 30 };

zl_error *pending_error;
static bool usage_failed;

// Both streams often go to one place, so results are flushed first to keep the order.
#define SAY(prefix, format)                                                                                  \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        fflush(stdout);                                                                                      \
        fputs(prefix, stderr);                                                                               \
        vfprintf(stderr, format, arguments);                                                                 \
        fputc('\n', stderr);                                                                                 \
        va_end(arguments);                                                                                   \
    } while (0)

bool fail(const char *format, ...) {
    SAY("error: ", format);
    return false;
}

bool fail_usage(const char *format, ...) {
    SAY("error: ", format);
    usage_failed = true;
    return false;
}

bool hint(const char *format, ...) {
    SAY("hint: ", format);
    return false;
}

bool usage_has_failed(void) { return usage_failed; }

bool succeeds(zl_status status) {
    if (!status) return true;
    fflush(stdout);
    fprintf(stderr, "%s\n", zl_error_text(pending_error));
    zl_error_free(pending_error);
    pending_error = NULL;
    return false;
}

static void *or_exit(void *memory) {
    if (memory) return memory;
    fail("out of memory");
    exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size) { return or_exit(calloc(count ? count : 1, size)); }

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_exit(length < 0 ? NULL : text);
}

uint64_t file_bytes(const char *path) {
    struct stat facts;
    return strcmp(path, "-") && stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? (uint64_t)facts.st_size
                                                                                  : 0;
}

// Gives how many bytes there are, up to one past the limit. `*data` is NULL if they did not fit in memory.
static size_t read_stream(FILE *file, size_t capacity, size_t limit_bytes, char **data) {
    size_t size = 0;
    for (char *grown; (grown = realloc(*data, capacity + 1));) {
        *data = grown;
        size += fread(grown + size, 1, capacity - size, file);
        grown[size] = '\0';
        if (size < capacity || size > limit_bytes) return size;
        capacity = capacity > limit_bytes / 2 ? limit_bytes + 1 : 2 * capacity;
    }
    free(*data);
    *data = NULL;
    static char skipped[FIRST_READ_BYTES];
    while (size && size <= limit_bytes && !feof(file) && !ferror(file))
        size += fread(skipped, 1, sizeof skipped, file);
    return size;
}

bool read_file(const char *path, size_t limit_bytes, char **data, size_t *size) {
    *data = NULL;
    *size = file_bytes(path);
    FILE *file = strcmp(path, "-") ? fopen(path, "rb") : stdin;
    if (!file) return fail("cannot read %s: %s", path, strerror(errno));
    if (!*size && limit_bytes > LARGEST_PIPE_BYTES) limit_bytes = LARGEST_PIPE_BYTES;
    if (*size <= limit_bytes)
        *size = read_stream(file, *size ? *size + 1 : FIRST_READ_BYTES, limit_bytes, data);
    bool ok = *size > limit_bytes
                  ? fail("%s is larger than the limit of %zu bytes", path, limit_bytes)
                  : (*data && feof(file)) || fail("cannot read %s: %s", path, strerror(errno));
    if (file != stdin) fclose(file);
    return ok;
}

bool write_file(const char *path, const void *head, size_t head_size, const void *data, size_t size) {
    bool standard = !path || !strcmp(path, "-");
    FILE *file = standard ? stdout : fopen(path, "wb");
    bool ok = file && (!head || fwrite(head, 1, head_size, file) == head_size) &&
              fwrite(data, 1, size, file) == size;
    if (file && (standard ? fflush(file) : fclose(file)) != 0) ok = false;
    return ok || fail("cannot write %s: %s", standard ? "the standard output" : path, strerror(errno));
}

// The length of the UTF-8 character at `text`, or 0 if there is none (Unicode, table 3-7).
static size_t character_bytes(const unsigned char *text) {
    unsigned char first = text[0];
    if (first < 0x80) return 1;
    if (first < 0xc2 || first > 0xf4) return 0;
    unsigned char low = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
    unsigned char high = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
    if (text[1] < low || text[1] > high) return 0;
    size_t bytes = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    for (size_t i = 2; i < bytes; i++)
        if ((text[i] & 0xc0) != 0x80) return 0;
    return bytes;
}

void json_add_text(cJSON *object, const char *key, const char *text) {
    static const char replacement[] = "\xef\xbf\xbd";
    char *valid = allocate(strlen(text) + 1, strlen(replacement)), *end = valid;
    while (*text) {
        size_t bytes = character_bytes((const unsigned char *)text);
        end = bytes ? mempcpy(end, text, bytes) : stpcpy(end, replacement);
        text += bytes ? bytes : 1;
    }
    cJSON_AddStringToObject(object, key, valid);
    free(valid);
}

cJSON *json_append_object(cJSON *array) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

const char *json_text(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return text ? text : "";
}

uint64_t json_number(const cJSON *object, const char *key) {
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNumber(item) ? (uint64_t)item->valuedouble : 0;
}

void json_print(const cJSON *document) {
    char *text = or_exit(cJSON_Print(document));
    puts(text);
    cJSON_free(text);
}

static void *allocate_for_json(size_t size) { return allocate(size, 1); }

// cJSON leaves out what it cannot allocate, and a document with a part missing must never be printed.
void json_start(void) { cJSON_InitHooks(&(cJSON_Hooks){allocate_for_json, free}); }
