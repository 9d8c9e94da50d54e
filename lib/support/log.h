// The log, which is silent unless the host or ZL_LOG asks for it.
#ifndef ZLI_LOG_H
#define ZLI_LOG_H

#include "support/text.h"

ZLI_PRINTF(2, 3) void zli_log(zl_log_level level, const char *format, ...);

/// For a child process, where the host's function must not run. It takes no lock.
void zli_log_silence(void);

#endif
