// The environment variables that more than one stage reads.
#ifndef ZLI_ENVIRONMENT_H
#define ZLI_ENVIRONMENT_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool zli_wants_checks(void) {
    const char *check = getenv("ZL_CHECK");
    static const char *const off[] = {"", "0", "off", "no", "false"};
    for (size_t i = 0; check && i < sizeof off / sizeof *off; i++)
        if (strcmp(check, off[i]) == 0) return false;
    return check;
}

#endif
