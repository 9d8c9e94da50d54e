// Every module in a folder is the same once it is rebuilt by walking, or edited with no change. The rebuilt
// ones are written to a second folder, to be run. Usage: rebuild_all FOLDER OUTPUT
#include "compare.h"
#include "rebuild.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool prints_as(const zl_module *module, const zl_bytes *expected) {
    zl_bytes *text = NULL;
    bool same =
        !zl_module_print(module, &text, NULL) && strcmp(zl_bytes_data(text), zl_bytes_data(expected)) == 0;
    zl_bytes_free(text);
    return same;
}

static bool check_file(const char *path, const char *output) {
    zl_module *module = NULL, *rebuilt = NULL, *edited = NULL;
    zl_builder *edit = NULL;
    zl_bytes *text = NULL;
    zl_error *error = NULL;
    bool ok = !zl_parse_file(path, NULL, &module, &error) && rebuild(module, &rebuilt, &error) &&
              !zl_module_print(rebuilt, &text, &error) && !zl_module_edit(module, NULL, &edit, &error);
    for (uint32_t i = 0; ok && i < zl_module_describe(module)->function_count; i++)
        zl_builder_seek(edit, i, ZL_POSITION_START, 0, NULL); // So that its body is merged, if it has one.
    ok = ok && !zl_builder_finish(edit, &edited, &error) &&
         !zl_file_write(output, (const void *[]){zl_bytes_data(text)}, (size_t[]){zl_bytes_size(text)}, 1,
                        &error);
    const char *fault = ok ? module_difference(module, rebuilt) : zl_error_text(error);
    if (!fault) fault = module_difference(module, edited);
    if (!fault && !prints_as(edited, text)) fault = "the rebuilt and the edited module print differently";
    if (fault) fprintf(stderr, "%s: %s\n", path, fault);
    zl_error_free(error);
    zl_bytes_free(text);
    zl_builder_free(edit);
    zl_module_free(module);
    zl_module_free(rebuilt);
    zl_module_free(edited);
    return !fault;
}

int main(int count, char **arguments) {
    char path[4096];
    glob_t files;
    if (count == 3) snprintf(path, sizeof path, "%s/*.ptx", arguments[1]);
    if (count != 3 || glob(path, 0, NULL, &files) != 0) {
        fputs("give a folder that holds .ptx files, and one for the output\n", stderr);
        return EXIT_FAILURE;
    }
    mkdir(arguments[2], 0777);
    size_t failures = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        snprintf(path, sizeof path, "%s/%s", arguments[2], basename(files.gl_pathv[i]));
        failures += !check_file(files.gl_pathv[i], path);
    }
    printf("%zu of %zu modules are the same\n", files.gl_pathc - failures, files.gl_pathc);
    globfree(&files);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
