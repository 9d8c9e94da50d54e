// Finding the names that a mistyped one was most likely meant to be.
#ifndef ZLI_SUGGEST_H
#define ZLI_SUGGEST_H

#include "support/text.h"

enum { SUGGESTION_COUNT = 3 };

typedef struct zli_suggestion { // Set `wanted` and its length, and leave the rest zero.
    const char *wanted;
    size_t wanted_length;
    const char *names[SUGGESTION_COUNT]; // The nearest first, then NULLs.
    size_t distances[SUGGESTION_COUNT];
} zli_suggestion;

/// Offers a name, which is borrowed. One that holds the wanted name, as one in a namespace does, is near.
void zli_suggest(zli_suggestion *suggestion, const char *name);
/// Appends the names as "a, b or c".
void zli_suggestion_add(const zli_suggestion *suggestion, zli_text *text);

#endif
