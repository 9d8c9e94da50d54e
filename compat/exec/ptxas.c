// Triton's ptxas under `zl exec`. The "cubin" that it writes is the PTX itself, which the driver tells by
// content.
#include "zl/common.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { EXIT_USAGE = 2 };

static bool is_either(const char *word, const char *brief, const char *full) {
    return !strcmp(word, brief) || !strcmp(word, full);
}

static int fail(int status, const char *what, const char *why) {
    fprintf(stderr, "zl: error: %s%s\n", what, why);
    return status;
}

static int copy(const char *input, const char *output) {
    struct stat from, to;
    if (stat(input, &from) == 0 && stat(output, &to) == 0 && from.st_dev == to.st_dev &&
        from.st_ino == to.st_ino)
        return fail(EXIT_USAGE, output, " is the input, so give the output another name");
    char *text = NULL;
    size_t capacity = 0;
    FILE *file = fopen(input, "re");
    ssize_t length = file ? getdelim(&text, &capacity, '\0', file) : -1;
    int status = EXIT_SUCCESS;
    zl_error *error = NULL;
    if (length < 0) {
        fprintf(stderr, "zl: error: cannot read %s: %s\n", input,
                file && feof(file) ? "it is empty" : strerror(errno));
        status = EXIT_FAILURE;
    } else if (zl_file_write(output, (const void *[]){text}, (size_t[]){(size_t)length + 1}, 1, &error)) {
        status = fail(EXIT_FAILURE, zl_error_message(error), "");
    }
    zl_error_free(error);
    free(text);
    if (file) fclose(file);
    return status;
}

int main(int argc, char **argv) {
    const char *input = NULL, *output = NULL;
    for (int i = 1; i < argc; i++) {
        const char *ending = strrchr(argv[i], '.');
        // The release picks the version of PTX, and the whole text keys Triton's cache.
        if (is_either(argv[i], "-V", "--version"))
            return puts("zl's stand-in for ptxas, release 12.8, V12.8.0") < 0;
        if (is_either(argv[i], "-o", "--output-file"))
            output = argv[++i];
        else if (ending && !strcmp(ending, ".ptx"))
            input = argv[i];
    }
    return input && output ? copy(input, output) : fail(EXIT_USAGE, "ptxas needs FILE.ptx and -o OUTPUT", "");
}
