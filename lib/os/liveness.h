// Whether another process is still running.
#ifndef ZLI_OS_LIVENESS_H
#define ZLI_OS_LIVENESS_H

#include <stdbool.h>
#include <stdint.h>

/// Names this process. A later one that gets the same process ID has another identity.
uint64_t zli_own_identity(void);
/// True even if its parent has not yet collected its status. False if the system will not tell.
bool zli_has_ended(uint64_t identity);

#endif
