// A profile's rows as text.
#include "profile/profile.h"

#include "os/text.h"
#include "support/error.h"

#include <inttypes.h>

enum { MOST_NAME_BYTES = 100 }; // A template's arguments can fill pages. The trace has them all.

static void add_row(zli_text *text, const zl_profile_row *row, double all_milliseconds) {
    zli_text_format(text, "%10.3f %5.1f%% %7" PRIu64 " %10.1f  ", row->milliseconds,
                    all_milliseconds > 0 ? 100 * row->milliseconds / all_milliseconds : 0, row->calls,
                    1000 * row->milliseconds / (double)row->calls);
    if (row->registers)
        zli_text_format(text, "%9u %8.0f%% ", row->registers, 100 * row->occupancy);
    else
        zli_text_format(text, "%9s %9s ", "-", "-");
    const char *scheduled = row->activity != ZL_ACTIVITY_KERNEL ? "-" : row->is_scheduled ? "yes" : "no";
    zli_text_format(text, "%9s  %-7s %.*s%s", scheduled, row->device, MOST_NAME_BYTES, row->name,
                    strlen(row->name) > MOST_NAME_BYTES ? "..." : "");
    if (row->bytes) zli_text_format(text, " (%" PRIu64 " bytes)", row->bytes);
    zli_text_add(text, "\n");
}

static void add_table(zli_text *text, const zl_profile *profile) {
    double on_devices = 0, compiling = 0;
    uint64_t unfinished = 0;
    const zl_profile_row *rows = profile->rows.items;
    for (size_t i = 0; i < profile->rows.count; i++)
        *(rows[i].activity == ZL_ACTIVITY_COMPILE ? &compiling : &on_devices) += rows[i].milliseconds;
    zli_text_format(text, "%10s %6s %7s %10s  %9s %9s %9s  %-7s %s\n", "total ms", "share", "calls",
                    "mean us", "registers", "occupancy", "scheduled", "device", "name");
    for (size_t i = 0; i < profile->rows.count; i++)
        if (rows[i].activity != ZL_ACTIVITY_COMPILE) add_row(text, &rows[i], on_devices);
    zli_text_format(text, "%10.3f ms on devices, and %.3f ms in which the host compiled or loaded code\n",
                    on_devices, compiling);
    for (size_t i = 0; i < profile->record_count; i++) unfinished += !profile->records[i].is_timed;
    if (unfinished)
        zli_text_format(text, "Calls that did not end, and have no time: %" PRIu64 "\n", unfinished);
}

zl_status zl_profile_table(const zl_profile *profile, zl_bytes **text, zl_error **error) {
    zl_status status = zli_profile_check_stopped(profile, text, error);
    if (status) return status;
    zli_locale locale;
    if (!zli_locale_enter_plain(&locale)) return zli_out_of_memory(error);
    zli_text table = {0};
    add_table(&table, profile);
    zli_locale_leave(&locale);
    return zli_text_finish(&table, text, error);
}
