#include "support/suggest.h"

#include "os/text.h"
#include "support/memory.h"

#include <ctype.h>
#include <string.h>

enum { COMPARED_BYTES = 96 };

// The edits that turn the start of one into the start of the other. Case does not count.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t row[COMPARED_BYTES + 1];
    a_length = zli_min(a_length, COMPARED_BYTES);
    b_length = zli_min(b_length, COMPARED_BYTES);
    for (size_t j = 0; j <= b_length; j++) row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = zli_min(replaced, zli_min(row[j], diagonal) + 1);
        }
    }
    return row[b_length];
}

void zli_suggest(zli_suggestion *suggestion, const char *name) {
    for (size_t i = 0; i < SUGGESTION_COUNT; i++) // Overloads share a name.
        if (suggestion->names[i] && strcmp(suggestion->names[i], name) == 0) return;
    size_t length = strlen(name);
    size_t distance = edit_distance(suggestion->wanted, suggestion->wanted_length, name, length);
    if (distance > 2 && suggestion->wanted_length > 2 &&
        zli_find_bytes(name, length, suggestion->wanted, suggestion->wanted_length))
        distance = 2;
    for (size_t i = SUGGESTION_COUNT; i-- > 0;) {
        if (suggestion->names[i] && suggestion->distances[i] <= distance) break;
        if (i + 1 < SUGGESTION_COUNT) {
            suggestion->names[i + 1] = suggestion->names[i];
            suggestion->distances[i + 1] = suggestion->distances[i];
        }
        suggestion->names[i] = name;
        suggestion->distances[i] = distance;
    }
}

void zli_suggestion_add(const zli_suggestion *suggestion, zli_text *text) {
    for (size_t i = 0; i < SUGGESTION_COUNT && suggestion->names[i]; i++) {
        bool is_last = i + 1 == SUGGESTION_COUNT || !suggestion->names[i + 1];
        zli_text_format(text, "%s%.200s", i == 0 ? "" : is_last ? " or " : ", ", suggestion->names[i]);
    }
}
