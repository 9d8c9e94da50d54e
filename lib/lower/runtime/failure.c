// Traps, failed assertions and their kin.
#include "report.h"

void zli_failure_report(zli_thread *thread, zli_failure_kind kind, const char *file, uint32_t line) {
    if (zli_report_begin(thread, file, line)) zli_report_end(thread, kind);
}

void zli_failure_assert(zli_thread *thread, const char *message, const char *file, uint32_t line,
                        const char *function) {
    zli_report *report = zli_report_begin(thread, file, line);
    if (!report) return;
    zli_report_text(report->message, sizeof report->message, message);
    zli_report_text(report->function, sizeof report->function, function);
    zli_report_end(thread, ZLI_FAILURE_ASSERT);
}
