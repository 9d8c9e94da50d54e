// The C calls that take LLVM IR.
#include "zl/zl.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const char kernel[] = "define ptx_kernel void @set(ptr %x) {\n  store i32 42, ptr %x\n  ret void\n}\n";
static const zl_ir_options uncached = {sizeof uncached, .uncached = true};

static void tells_ir_by_its_start(void **state) {
    (void)state;
    static const char *const ir[] = {"; ModuleID", "\xef\xbb\xbf\r\n define void", "@x = global", "%T = type",
                                     "BC\xc0\xde", "/* c */ target triple"};
    static const char *const others[] = {"",        ".version 8.0", "// define x",
                                         "defined", "@%p1 bra L;",  "/* define "};
    for (size_t i = 0; i < sizeof ir / sizeof *ir; i++) {
        assert_true(zl_is_ir(ir[i], strlen(ir[i])));
        assert_false(zl_is_ir(others[i], strlen(others[i])));
    }
    assert_false(zl_is_ir(NULL, 4));
}

static void makes_a_module(void **state) {
    (void)state;
    zl_module *module = NULL;
    zl_function_info function = {sizeof function};
    assert_int_equal(zl_parse_ir(kernel, sizeof kernel, &uncached, &module, NULL), ZL_OK);
    assert_int_equal(zl_module_function(module, 0, &function, NULL), ZL_OK);
    assert_true(function.is_kernel && function.line == 1);
    assert_string_equal(function.file, "<ir>");
    zl_module_free(module);
}

static void check_refusal(const void *ir, size_t size, zl_status status, const char *words) {
    zl_module *module = (zl_module *)&module;
    zl_error *error = NULL;
    assert_int_equal(zl_parse_ir(ir, size, &uncached, &module, &error), status);
    assert_null(module);
    assert_non_null(strstr(zl_error_text(error), words));
    zl_error_free(error);
}

static void refuses(void **state) {
    (void)state;
    static const char fatal[] = "@a = global ptr @b\n@b = global ptr @a\n";
    check_refusal(NULL, 1, ZL_ERROR_ARGUMENT, "needs IR");
    check_refusal("", 0, ZL_ERROR_COMPILE, "the IR is empty");
    check_refusal(kernel, strlen(kernel) - 2, ZL_ERROR_COMPILE, "cut short");
    check_refusal(fatal, strlen(fatal), ZL_ERROR_UNSUPPORTED, "<ir>:1:1: error: LLVM cannot compile this");
    check_refusal(kernel, (256 << 20) + 1, ZL_ERROR_LIMIT, "the limit is 268435456"); // It is not read.
    zl_module *module = NULL;
    assert_int_equal(zl_parse_ir_file("absent.ll", NULL, &module, NULL), ZL_ERROR_IO);
}

static void the_ptx_parser_names_the_right_call(void **state) {
    (void)state;
    zl_module *module = NULL;
    zl_error *error = NULL;
    assert_int_equal(zl_parse(kernel, strlen(kernel), NULL, &module, &error), ZL_ERROR_PTX);
    assert_non_null(strstr(zl_error_hint(error), "zl_parse_ir"));
    zl_error_free(error);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(tells_ir_by_its_start),
                                       cmocka_unit_test(makes_a_module), cmocka_unit_test(refuses),
                                       cmocka_unit_test(the_ptx_parser_names_the_right_call)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
