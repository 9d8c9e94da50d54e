// The environment variables that more than one stage reads.
#ifndef ZLI_ENVIRONMENT_H
#define ZLI_ENVIRONMENT_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool zli_wants_checks(void) {
    const char *check = getenv("ZL_CHECK");
    return check && *check && strcmp(check, "0") != 0;
}

#endif
