// What the commands need beyond cJSON.
#include "cli.h"

#include <stdlib.h>
#include <string.h>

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
