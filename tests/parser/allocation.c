// Each allocation fails in turn, once and then for good. The linker sends zl's allocations here.
#include "rebuild.h"
#include "testing.h"
#include "zl/flow.h"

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

static zl_status change(const zl_module *module, zl_module **changed, zl_error **error) {
    zl_module *rebuilt = NULL, *edited = NULL;
    zl_builder *builder = NULL;
    zl_flow *flow = NULL;
    zl_declaration_info parameter = {.size = sizeof parameter, .type = "u32", .source_type = "int"};
    bool failed = !rebuild(module, &rebuilt, error) || zl_module_edit(rebuilt, NULL, &builder, error) ||
                  zl_builder_rename(builder, 2, "other", error) ||
                  zl_builder_parameter(builder, 2, &parameter, NULL, error) ||
                  zl_builder_seek(builder, 2, ZL_POSITION_INSTEAD, 1, error) ||
                  zl_builder_compute(builder, 2, "mov.u32", ZL_OPERANDS(ZL_INTEGER(1)), NULL, error) ||
                  zl_builder_finish(builder, &edited, error) || zl_function_flow(edited, 2, &flow, error) ||
                  zl_module_extract(edited, (const char *[]){"other"}, 1, changed, error);
    zl_flow_free(flow);
    zl_builder_free(builder);
    zl_module_free(rebuilt);
    zl_module_free(edited);
    return failed ? zl_error_status(*error) : ZL_OK;
}

// Gives the printed link of the text with a changed copy, or the error's text.
static zl_status run(const char *ptx, char **outcome) {
    zl_module *module = NULL, *changed = NULL, *linked = NULL;
    zl_bytes *text = NULL;
    zl_error *error = NULL;
    zl_status status = zl_parse(ptx, strlen(ptx), NULL, &module, &error);
    if (!status) status = change(module, &changed, &error);
    if (!status) status = zl_link((const zl_module *[]){module, changed}, 2, &linked, &error);
    if (!status) status = zl_module_print(linked, &text, &error);
    assert_int_equal(zl_error_status(error), status);
    *outcome = strdup(status ? zl_error_text(error) : zl_bytes_data(text));
    zl_bytes_free(text);
    zl_module_free(linked);
    zl_module_free(changed);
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
