// Runs a compiler as a child process.
#include "source/source.h"

#include "os/process.h"
#include "os/text.h"

#include <errno.h>

enum { LARGEST_OUTPUT_BYTES = 1 << 20 };

static void collect(void *user, const char *text, size_t size) {
    zli_text *output = user;
    if (output->size < LARGEST_OUTPUT_BYTES) zli_text_append(output, text, size);
}

zl_status zli_compiler_run(const char *const *arguments, const char *temporary_folder, zli_text *output,
                           bool *succeeded, zl_error **error) {
    zli_text setting = {0};
    if (temporary_folder) zli_text_format(&setting, "TMPDIR=%s", temporary_folder);
    const char *const settings[] = {"LC_ALL=C", setting.data, NULL}; // The messages are parsed as English.
    zli_process compiler = {arguments, settings, collect, .user = output};
    int number = setting.failed ? ENOMEM : zli_process_run(&compiler);
    zli_text_free(&setting);
    // If the host reaps its children itself, this is true and the output has to tell.
    *succeeded = !number && !compiler.exit_status && !compiler.signal;
    if (compiler.signal)
        zli_text_format(output, "\nerror: the compiler was ended by signal %d\n", compiler.signal);
    if (number == ENOMEM || output->failed) return zli_out_of_memory(error);
    if (!number) return ZL_OK;
    return zli_fail(error, ZL_ERROR_IO, "cannot run %s: %s", arguments[0], zli_reason_of(number).text);
}
