// The GNU C library's functions for errors, searches and locales.
#include "os/text.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>

zli_reason zli_reason_of(int number) {
    zli_reason reason;
    char buffer[sizeof reason.text];
    snprintf(reason.text, sizeof reason.text, "%s", strerror_r(number, buffer, sizeof buffer));
    return reason;
}

char *zli_find_bytes(const void *data, size_t size, const void *part, size_t part_size) {
    return memmem(data, size, part, part_size);
}

bool zli_locale_enter_plain(zli_locale *locale) {
    locale->plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (locale->plain) locale->hosts = uselocale(locale->plain);
    return locale->plain;
}

void zli_locale_leave(const zli_locale *locale) {
    uselocale(locale->hosts);
    freelocale(locale->plain);
}
