// The log. By default it shows only errors, so use that level only for a loss that no call can return.
#ifndef ZLI_LOG_H
#define ZLI_LOG_H

#include "support/text.h"

ZLI_PRINTF(2, 3) void zli_log(zl_log_level level, const char *format, ...);
/// Whether anyone would get news of slow work: the log at the level `info`, or else a terminal on the
/// standard error, unless the log is off or goes to the host's function.
bool zli_wants_progress(void);
ZLI_PRINTF(1, 2) void zli_log_progress(const char *format, ...);
/// A warning of a check that the user has turned on. It shows unless the log is off.
ZLI_PRINTF(1, 2) void zli_log_finding(const char *format, ...);

#endif
