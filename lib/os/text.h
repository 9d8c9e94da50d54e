// What ISO C lacks for text, or has only in a form that threads cannot share.
#ifndef ZLI_OS_TEXT_H
#define ZLI_OS_TEXT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct zli_reason {
    char text[128];
} zli_reason;

/// The system's words for an errno.
zli_reason zli_reason_of(int number);

/// The first place where `data` has the part, or NULL. It takes linear time.
char *zli_find_bytes(const void *data, size_t size, const void *part, size_t part_size);

typedef struct zli_locale {
    void *plain, *hosts;
} zli_locale;

/// Gives this thread the "C" locale until it leaves, whatever the host has set. False without memory.
bool zli_locale_enter_plain(zli_locale *locale);
void zli_locale_leave(const zli_locale *locale);

#endif
