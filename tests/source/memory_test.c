// Fails each of zl's allocations in turn, once and then for good, under the compiler that ZL_CUDA_COMPILER
// names.
#include "zl/source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { SKIPPED = 77 };

static size_t allocations, first_failure;
static bool fails_for_good;

static bool fails(void) {
    allocations++;
    return allocations == first_failure || (fails_for_good && first_failure && allocations > first_failure);
}

// These take the place of lib/support/memory.c.
void *zli_malloc(size_t size) { return fails() ? NULL : malloc(size); }
void *zli_calloc(size_t count, size_t size) { return fails() ? NULL : calloc(count, size); }
void *zli_realloc(void *memory, size_t size) { return fails() ? NULL : realloc(memory, size); }
char *zli_strdup(const char *text) { return fails() ? NULL : strdup(text); }

typedef struct {
    const char *source;
    zl_status status;
    bool for_good;
} row;

static void survives(void **state) {
    const row *each = *state;
    const char *words[] = {"f"};
    zl_source_options options = {.size = sizeof options,
                                 .include_paths = words,
                                 .include_path_count = 1,
                                 .name_expressions = words,
                                 .name_expression_count = 1};
    fails_for_good = each->for_good;
    for (first_failure = 1;; first_failure++) {
        zl_compilation *compilation = NULL;
        zl_error *error = NULL;
        allocations = 0;
        zl_status status =
            zl_source_compile(each->source, strlen(each->source), &options, &compilation, &error);
        bool met_fault = allocations >= first_failure;
        if (status != each->status && !(met_fault && status == ZL_ERROR_MEMORY))
            fail_msg("allocation %zu: %s", first_failure, zl_error_text(error));
        assert_int_equal(zl_error_status(error), status);
        if (!status) assert_string_equal(zl_compilation_lowered_name(compilation, 0), "_Z1fv");
        zl_compilation_free(compilation);
        zl_error_free(error);
        if (!met_fault) break;
    }
    print_message("%zu allocations failed in turn\n", first_failure - 1);
}

#define ROW(name, ...)                                                                                       \
    {                                                                                                        \
        name, survives, .initial_state = &(row) { __VA_ARGS__ }                                              \
    }
static const struct CMUnitTest tests[] = {
    ROW("accepted, once", "#include \"one.h\"\n__global__ void f() {}", ZL_OK, false),
    ROW("accepted, for good", "#include \"one.h\"\n__global__ void f() { }", ZL_OK, true),
    ROW("rejected, once", "nonsense", ZL_ERROR_COMPILE, false),
    ROW("rejected, for good", "nonsense", ZL_ERROR_COMPILE, true),
};

// It runs in a new, empty folder, which in-scratch makes and removes.
int main(void) {
    zl_bytes *compiler = NULL;
    if (zl_source_compiler(NULL, &compiler, NULL))
        return puts("skipped: the compiler is not installed"), SKIPPED;
    zl_bytes_free(compiler);
    FILE *header = fopen("one.h", "w");
    if (!header || fclose(header) != 0) return EXIT_FAILURE;
    setenv("ZL_CACHE_DIR", "off", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
