// Switches in the environment, and the variables that more than one stage reads.
#ifndef ZLI_ENVIRONMENT_H
#define ZLI_ENVIRONMENT_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/// `otherwise` if the variable is unset or empty.
static inline bool zli_switch_is_on(const char *name, bool otherwise) {
    const char *setting = getenv(name);
    static const char *const off[] = {"0", "off", "no", "false"};
    if (!setting || !*setting) return otherwise;
    for (size_t i = 0; i < sizeof off / sizeof *off; i++)
        if (strcmp(setting, off[i]) == 0) return false;
    return true;
}

static inline bool zli_wants_checks(void) { return zli_switch_is_on("ZL_CHECK", false); }

static inline bool zli_wants_jitdump(void) {
    const char *setting = getenv("ZL_PERF");
    return setting && strcmp(setting, "jitdump") == 0;
}

#endif
