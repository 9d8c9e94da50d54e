// Every module in a folder parses, survives printing and links; and seeded damage to it is survived too.
// Usage: round_trip FOLDER
#include "compare.h"
#include "support/file.h"
#include "testing.h"

#include <glob.h>
#include <unistd.h>

enum { MUTATED_BYTES = 24 << 20 }; // How much damaged text is parsed in all.

static glob_t files;

static void every_module_survives_printing_and_linking(void **state) {
    (void)state;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        zl_module *module = NULL, *linked = NULL;
        zl_error *error = NULL;
        if (zl_parse_file(files.gl_pathv[i], NULL, &module, &error) ||
            zl_link((const zl_module *[]){module}, 1, &linked, &error))
            fail_msg("%s", zl_error_text(error));
        const char *fault = round_trip_fault(module);
        if (!fault) fault = module_difference(module, linked);
        if (fault) fail_msg("%s: %s", files.gl_pathv[i], fault);
        zl_module_free(module);
        zl_module_free(linked);
    }
    print_message("%zu modules\n", files.gl_pathc);
}

static size_t below(unsigned short seed[3], size_t bound) { return (size_t)nrand48(seed) % bound; }

// Replaces a few bytes with nothing, with a separator, or with a piece from elsewhere in the text.
static void mutate(const zli_text *text, unsigned short seed[3], zli_text *damaged) {
    static const char separators[] = "{}[]()<>,;:.|!-+_@%0 \"";
    size_t at = below(seed, text->size), from = below(seed, text->size), kind = below(seed, 3);
    zli_text_append(damaged, text->data, at);
    if (kind == 1) zli_text_append(damaged, &separators[below(seed, sizeof separators - 1)], 1);
    if (kind == 2) zli_text_append(damaged, text->data + from, below(seed, 24) % (text->size - from));
    at += below(seed, 8) % (text->size - at);
    zli_text_append(damaged, text->data + at, text->size - at);
}

static void damaged_modules_are_refused_or_survive(void **state) {
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    size_t accepted = 0, refused = 0;
    for (size_t bytes = 0; bytes < MUTATED_BYTES;) {
        zli_text text = {0}, damaged = {0};
        const char *path = files.gl_pathv[below(seed, files.gl_pathc)];
        assert_int_equal(zli_file_read(path, SIZE_MAX, &text, NULL), ZL_OK);
        mutate(&text, seed, &damaged);
        zl_module *module = NULL;
        zl_error *error = NULL;
        zl_status status = zl_parse(damaged.data, damaged.size, NULL, &module, &error);
        const char *fault = status ? NULL : round_trip_fault(module);
        if (fault) fail_msg("a mutation of %s: %s", path, fault);
        if (status)
            assert_true((status == ZL_ERROR_PTX || status == ZL_ERROR_LIMIT) && zl_error_line(error) > 0);
        ++*(status ? &refused : &accepted);
        bytes += text.size;
        zl_module_free(module);
        zl_error_free(error);
        zli_text_free(&text);
        zli_text_free(&damaged);
    }
    print_message("%zu accepted, %zu refused\n", accepted, refused);
    assert_true(accepted > 0 && refused > 0);
}

int main(int count, char **arguments) {
    if (count != 2 || chdir(arguments[1]) != 0 || glob("*.ptx", 0, NULL, &files) != 0) {
        fputs("give a folder that holds .ptx files\n", stderr);
        return EXIT_FAILURE;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_module_survives_printing_and_linking),
        cmocka_unit_test(damaged_modules_are_refused_or_survive),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    globfree(&files);
    return failures;
}
