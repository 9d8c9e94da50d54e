// Each allocation fails in turn, once and then for good. The linker sends zl's allocations here.
#include "testing.h"

static size_t allocations_left = SIZE_MAX;
static bool fails_for_good, has_failed;

static bool may_allocate(void) {
    if (allocations_left == 0) has_failed = true;
    if (allocations_left == 0 && fails_for_good) return false;
    return allocations_left-- != 0;
}

void *__wrap_zli_calloc(size_t count, size_t size) { return may_allocate() ? calloc(count, size) : NULL; }
void *__wrap_zli_realloc(void *memory, size_t size) { return may_allocate() ? realloc(memory, size) : NULL; }

static const char valid[] = HEADER
    ".file 1 \"k.cu\" .global .u32 g<2>; .global .u64 p[] = {g0, generic(g1)}; .func a(); .func f() {} "
    ".alias a, f;"
    ".entry k(.param .u64 in) { .reg .b32 %r<2000000000>; .reg .v2 .b32 %v; .reg .b64 %m; .const .u32 c = 1;"
    ".loc 1 2 3 T: .branchtargets L; L: mov.b64 %m, %v; min .f32 %r1, %r2, %r3, 1.5; call a; brx.idx %r1, T;"
    "P: .callprototype _ (.param .b32 _); call %m, (%r1), P; ld.global.u64 %m, p[%r1]; }";

// Gives the printed link of the text with itself, or the error's text.
static zl_status run(const char *ptx, char **outcome) {
    zl_module *module = NULL, *linked = NULL;
    zl_bytes *text = NULL;
    zl_error *error = NULL;
    zl_status status = zl_parse(ptx, strlen(ptx), NULL, &module, &error);
    if (!status) status = zl_link((const zl_module *[]){module, module}, 2, &linked, &error);
    if (!status) status = zl_module_print(linked, &text, &error);
    assert_int_equal(zl_error_status(error), status);
    *outcome = strdup(status ? zl_error_text(error) : zl_bytes_data(text));
    zl_bytes_free(text);
    zl_module_free(linked);
    zl_module_free(module);
    zl_error_free(error);
    return status;
}

static void every_failure_is_clean(void **state) {
    char *expected, *outcome;
    allocations_left = SIZE_MAX;
    assert_int_equal(run(*state, &expected), *state == valid ? ZL_OK : ZL_ERROR_PTX);
    size_t faults = 0;
    for (int for_good = 0; for_good < 2; for_good++) {
        fails_for_good = for_good;
        has_failed = true;
        for (size_t allowed = 0; has_failed; allowed++, faults += has_failed) {
            allocations_left = allowed;
            has_failed = false;
            zl_status status = run(*state, &outcome);
            assert_string_equal(outcome, has_failed ? "error: out of memory" : expected);
            assert_int_equal(status == ZL_ERROR_MEMORY, has_failed);
            free(outcome);
        }
    }
    print_message("%zu faults\n", faults);
    assert_true(faults > 0);
    free(expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        {"valid text", every_failure_is_clean, .initial_state = (void *)valid},
        {"invalid text", every_failure_is_clean, .initial_state = IN_KERNEL("shl.f32 %f1, %f2, 1;")},
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
