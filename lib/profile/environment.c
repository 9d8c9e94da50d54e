// ZL_PROFILE=FILE: a profile from the loading of zl to the process's exit, which writes the trace and the
// table.
#include "profile/profile.h"

#include "os/environment.h"
#include "os/hooks.h"
#include "os/path.h"
#include "os/process.h"
#include "support/error.h"
#include "support/file.h"
#include "support/log.h"

#include <stdio.h>

static zl_profile *profile;
static zli_text path;
static zli_file claim = ZLI_NO_FILE;
static bool is_taken; // Another process, such as the parent, is going to write that file.

// trace.json becomes trace.PID.json.
static void name_own_file(zli_text *own) {
    const char *whole = zli_text_string(&path), *ending = strrchr(zli_path_name(whole), '.');
    if (!ending) ending = whole + path.size;
    zli_text_format(own, "%.*s.%u%s", (int)(ending - whole), whole, zli_process_number(), ending);
}

static zl_status report(const char *file, zl_error **error) {
    zl_bytes *trace = NULL, *table = NULL;
    zl_status status = zl_profile_table(profile, &table, error);
    if (!status) fputs(zl_bytes_data(table), stderr);
    if (!status) status = zl_profile_trace(profile, &trace, error);
    if (!status) status = zli_file_write(file, zl_bytes_data(trace), zl_bytes_size(trace), error);
    if (!status) fprintf(stderr, "The trace is in %s\n", file);
    zl_bytes_free(trace);
    zl_bytes_free(table);
    return status;
}

// A process that did nothing, such as a tool that a program starts, leaves the traces of others alone.
static bool has_something_to_say(void) {
    zli_file_facts facts;
    return profile->record_count || (zli_file_examine(claim, &facts) && facts.is_regular && !facts.bytes);
}

static void finish(void) {
    if (!profile) return;
    zl_error *error = NULL;
    zli_text own = {0};
    if (is_taken) name_own_file(&own);
    zl_status status = zli_profile_stop_now(profile, &error);
    if (!status && has_something_to_say()) status = report(zli_text_string(is_taken ? &own : &path), &error);
    if (status) zli_log(ZL_LOG_ERROR, "ZL_PROFILE: %s", zl_error_message(error));
    zl_error_free(error);
    zli_text_free(&own);
    zl_profile_free(profile);
}

static void in_child(void) {
    zli_file_close(claim);
    claim = ZLI_NO_FILE;
    is_taken = true;
    zl_profile_free(profile);
    zl_profile_start(&profile, NULL);
}

void zli_profile_from_environment(void);

__attribute__((constructor)) void zli_profile_from_environment(void) {
    const char *file = zli_trusted_setting("ZL_PROFILE");
    if (!file) return;
    char absolute[ZLI_PATH_BYTES]; // The host may change its folder.
    int number = zli_file_claim(file, &claim, &is_taken);
    zli_text_add(&path, zli_path_is_file(file) && zli_path_resolve(file, absolute) ? absolute : file);
    zl_error *error = NULL;
    zl_status status =
        number ? zli_file_fail("write", file, number, &error) : zl_profile_start(&profile, &error);
    if (!status && (path.failed || atexit(finish) != 0)) status = zli_out_of_memory(&error);
    if (status)
        zli_log(ZL_LOG_ERROR, "ZL_PROFILE: %s", zl_error_message(error));
    else
        zli_on_fork(NULL, NULL, in_child);
    zl_error_free(error);
}
