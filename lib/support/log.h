// The log. By default it shows only errors, so use that level only for a loss that no call can return.
#ifndef ZLI_LOG_H
#define ZLI_LOG_H

#include "support/text.h"

ZLI_PRINTF(2, 3) void zli_log(zl_log_level level, const char *format, ...);

#endif
