// Parses each line of its input as the body of a kernel, and answers with a line: "ok", or the error.
// Usage: judge PROLOGUE < LINES. agreement.py holds the answers against ptxas.
#include "zl/parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments) {
    if (count != 2) return EXIT_FAILURE;
    for (char line[4096], *text; fgets(line, sizeof line, stdin); free(text)) {
        if (asprintf(&text, "%s%s}\n", arguments[1], line) < 0) return EXIT_FAILURE;
        zl_module *module = NULL;
        zl_error *error = NULL;
        puts(zl_parse(text, strlen(text), NULL, &module, &error) ? zl_error_message(error) : "ok");
        zl_module_free(module);
        zl_error_free(error);
    }
    return EXIT_SUCCESS;
}
