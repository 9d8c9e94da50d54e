// Links PTX files and prints the result. It is built from the parser alone, with no LLVM and no runtime.
#include "zl/parse.h"

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    zl_module **parts = (zl_module **)calloc((size_t)count, sizeof *parts), *linked = NULL;
    zl_bytes *text = NULL;
    zl_error *error = NULL;
    if (!parts) return EXIT_FAILURE;
    bool failed = false;
    for (int i = 1; i < count && !failed; i++) failed = zl_parse_file(arguments[i], NULL, &parts[i], &error);
    failed = failed || zl_link((const zl_module *const *)parts + 1, (size_t)count - 1, &linked, &error) ||
             zl_module_print(linked, &text, &error);
    if (failed)
        fprintf(stderr, "%s\n", zl_error_text(error));
    else
        fputs(zl_bytes_data(text), stdout);
    zl_error_free(error);
    zl_bytes_free(text);
    zl_module_free(linked);
    for (int i = 1; i < count; i++) zl_module_free(parts[i]);
    free((void *)parts);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
