// f16 on a CPU without F16C, and on the device that ZL_DEVICE names if that is another.
#include "zl/zl.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

typedef struct row {
    const char *ptx;
    uint32_t a, b, c, expected;
} row;

// %a, %b and %c are the inputs, %x, %y and %z their low halves, and %d or %h the result.
#define IN_KERNEL(lines)                                                                                     \
    ".version 8.5\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 words) {\n"                \
    ".reg .b64 %at; .reg .b32 %a, %b, %c, %d; .reg .b16 %x, %y, %z, %h;\n"                                   \
    "ld.param.u64 %at, [words]; ld.global.v4.b32 {%a, %b, %c, %d}, [%at];\n"                                 \
    "cvt.u16.u32 %x, %a; cvt.u16.u32 %y, %b; cvt.u16.u32 %z, %c;\n" lines                                    \
    "\nst.global.b32 [%at+12], %d; ret; }"

static void gives(void **state) {
    const row *test = *state;
    zl_error *error = NULL;
    zl_device *device = NULL;
    zl_module *module = NULL;
    zl_code *code = NULL;
    zl_program *program = NULL;
    const zl_kernel *kernel = NULL;
    uint32_t words[] = {test->a, test->b, test->c, 0};
    zl_arg arg = ZL_INOUT(words, sizeof words);
    zl_launch_options launch = {.size = sizeof launch, .grid = {1}, .block = {1}};

    assert_int_equal(zl_device_open(NULL, &device, NULL), ZL_OK);
    const char *target = zl_device_describe(device)->target;
    zl_lower_options options = {.size = sizeof options,
                                .target = strcmp(target, "cpu") == 0 ? "cpu:x86-64-v2" : target};
    if (zl_parse(test->ptx, strlen(test->ptx), NULL, &module, &error) ||
        zl_lower(module, &options, &code, &error) || zl_program_load(device, code, &program, &error) ||
        zl_program_kernel(program, "k", &kernel, &error) || zl_run(kernel, &launch, &arg, 1, &error))
        fail_msg("%s", zl_error_text(error));
    zl_program_free(program);
    zl_code_free(code);
    zl_module_free(module);
    zl_device_free(device);
    assert_int_equal(words[3], test->expected);
}

#define ROW(line, ...)                                                                                       \
    {                                                                                                        \
        line " " #__VA_ARGS__, gives, .initial_state = &(row) { IN_KERNEL(line), __VA_ARGS__ }               \
    }
#define HALF(line, ...) ROW(line " cvt.u32.u16 %d, %h;", __VA_ARGS__)

static const struct CMUnitTest tests[] = {
    ROW("cvt.f32.f16 %d, %x;", 0x8001, 0, 0, 0xb3800000),
    ROW("cvt.f32.f16 %d, %x;", 0xfc00, 0, 0, 0xff800000),
    HALF("cvt.rn.f16.f32 %h, %a;", 0x477ff000, 0, 0, 0x7c00), // 65520, the tie above the largest number.
    HALF("cvt.rz.f16.f32 %h, %a;", 0x477ff000, 0, 0, 0x7bff),
    HALF("cvt.rn.f16.f32 %h, %a;", 0x33c00000, 0, 0, 0x0002),           // 1.5 times the smallest number.
    HALF("fma.rn.f16 %h, %x, %y, %z;", 0x4e00, 0x5606, 0x0001, 0x6885), // A tie but for the addend.
    HALF("mul.f16 %h, %x, %y; add.f16 %h, %h, %z;", 0x4e00, 0x5606, 0x0001, 0x6885), // Fused.
    HALF("min.f16 %h, %x, %y;", 0x7e00, 0xbc00, 0, 0xbc00),
    HALF("neg.ftz.f16 %h, %x;", 0x0001, 0, 0, 0x8000),
};

int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
