#include "os/environment.h"

#include <stdlib.h>

const char *zli_trusted_setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}
