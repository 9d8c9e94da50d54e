// Runs a compiler as a child process.
#include "source/source.h"

#include "os/process.h"
#include "os/text.h"

#include <errno.h>

enum { LARGEST_OUTPUT_BYTES = 1 << 20 };

// If the host reaps its children itself, this gives true and the output has to tell.
static bool collect(zli_process *child, zli_file from, zli_text *output) {
    char piece[4096];
    for (size_t size; zli_file_read_some(from, piece, sizeof piece, &size) == 0 && size;)
        if (output->size < LARGEST_OUTPUT_BYTES) zli_text_append(output, piece, size);
    zli_process_end end;
    zli_process_wait(child, ZLI_NO_DEADLINE, &end);
    if (end.signal) zli_text_format(output, "\nerror: the compiler was ended by signal %d\n", end.signal);
    return !end.signal && !end.status;
}

zl_status zli_process_run(const char *const *arguments, const char *temporary_folder, zli_text *output,
                          bool *succeeded, zl_error **error) {
    zli_text setting = {0};
    if (temporary_folder) zli_text_format(&setting, "TMPDIR=%s", temporary_folder);
    const char *const settings[] = {"LC_ALL=C", setting.data, NULL}; // The messages are parsed as English.
    zli_file from, to;
    int number = setting.failed ? ENOMEM : zli_pipe_open(&from, &to);
    if (!number) {
        zli_process child;
        number = zli_process_start(&(zli_process_options){arguments, settings, ZLI_NO_FILE, to, to}, &child);
        zli_file_close(to);
        *succeeded = !number && collect(&child, from, output);
        zli_file_close(from);
    }
    zli_text_free(&setting);
    if (number == ENOMEM || output->failed) return zli_out_of_memory(error);
    if (!number) return ZL_OK;
    return zli_fail(error, ZL_ERROR_IO, "cannot run %s: %s", arguments[0], zli_reason_of(number).text);
}
