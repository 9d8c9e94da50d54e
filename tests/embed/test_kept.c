// The code that each release saved must open and run in all later ones. Mend zl, never the files.
#include "exec/harness.h"

static const char *path;
static zl_program *program;
static char printed[64];

static void keep_text(void *user, const char *text, size_t size) {
    (void)user;
    snprintf(printed, sizeof printed, "%.*s", (int)size, text);
}

static int load(void **state) {
    zl_code *code = NULL;
    if (open_device(state)) return -1;
    zl_device_set_print(device, keep_text, NULL);
    OK(zl_code_open_file(path, &code, &error) || zl_program_load(device, code, &program, &error));
    zl_code_free(code);
    return 0;
}

static int unload(void **state) {
    zl_program_free(program);
    return free_device(state);
}

#define RUN(name, ...) zl_run(kernel_of(program, name), __VA_ARGS__, &error)
#define RUN_ONCE(name, ...) RUN(name, SHAPE(1, 1), __VA_ARGS__)

static uint64_t variable(const char *name) {
    void *address = NULL;
    size_t bytes = 0;
    uint64_t value = 0;
    OK(zl_program_variable(program, name, &address, &bytes, &error) ||
       zl_memory_copy(device, &value, address, bytes, &error));
    return value;
}

static void takes_the_variant_for_its_block(void **state) {
    (void)state;
    for (uint32_t threads = 40; threads <= 64; threads += 24) {
        uint32_t out[3 * 64] = {0};
        OK(RUN("index", SHAPE(3, threads), ARGS(ZL_OUT(out, sizeof out))));
        for (uint32_t i = 0; i < COUNT(out); i++) assert_int_equal(out[i], i < 3 * threads ? 3 + i : 0);
        zl_resources used = {.size = sizeof used};
        OK(zl_kernel_prepare(kernel_of(program, "index"), (uint32_t[]){threads, 1, 1}, &used, &error));
        assert_int_equal(used.specialized, threads == 64);
    }
}

static void uses_variables_shared_memory_and_the_heap(void **state) {
    (void)state;
    zl_launch_options options = *SHAPE(1, 4);
    options.shared_bytes = 16;
    OK(RUN("use", &options, ARGS(U32(5))));
    assert_int_equal(variable("total"), 310);
    assert_string_equal(printed, "sum 210\n");
}

static void prints_every_kind_of_argument(void **state) {
    (void)state;
    OK(RUN_ONCE("print", NULL, 0));
    assert_string_equal(printed, "  ke -5000000000 2.5 x%");
}

static void finds_its_arguments(void **state) {
    (void)state;
    uint8_t a = 200;
    uint32_t pair[] = {0, 0, 70000};
    float b = 2.5F;
    uint16_t c = 3000;
    OK(RUN_ONCE("pack", ARGS(ZL_VALUE(a), ZL_VALUE(pair), ZL_VALUE(b), ZL_VALUE(c))));
    assert_int_equal(variable("sum"), 200 + 70000 + 2 + 8 + 3000);
}

static void recurses_within_the_limit(void **state) {
    (void)state;
    OK(RUN_ONCE("recurse", ARGS(U32(4))));
    assert_int_equal(variable("sum"), 58);
    REFUSED(RUN_ONCE("recurse", ARGS(U32(1 << 24))), ZL_ERROR_ADDRESS, "stack overflow");
}

static void runs_under_a_scheduler(void **state) {
    (void)state;
    OK(RUN("take_turns", SHAPE(1, 40), NULL, 0));
    assert_int_equal(variable("sum"), 39 * 40 / 2);
}

static void gets_a_fresh_workspace_for_the_grid(void **state) {
    (void)state;
    zl_launch_options options = *SHAPE(1, 1);
    options.cooperative = true;
    for (int i = 0; i < 2; i++) OK(RUN("meet", &options, NULL, 0));
    assert_int_equal(variable("sum"), 1000);
    REFUSED(RUN_ONCE("meet", NULL, 0), ZL_ERROR_TRAP, "unless the launch is cooperative");
}

static void reports_failures(void **state) {
    (void)state;
    uint64_t wild = 0x1230;
    REFUSED(RUN_ONCE("fail", NULL, 0), ZL_ERROR_TRAP, "kept.ptx:74: error: trap, in kernel fail");
    REFUSED(RUN_ONCE("insist", NULL, 0), ZL_ERROR_ASSERT, "kept:12: error: assertion failed: `kept` in kept");
    REFUSED(RUN_ONCE("release", ARGS(ZL_VALUE(wild))), ZL_ERROR_ADDRESS, "free of 0x1230");
}

static void checks_its_addresses(void **state) {
    (void)state;
    SKIP_UNLESS(on(ZL_DEVICE_CPU), "checked mode needs the CPU");
    uint32_t out[13];
    OK(RUN("index", SHAPE(1, 7), ARGS(ZL_OUT(out, sizeof out))));
    REFUSED(RUN("index", SHAPE(2, 7), ARGS(ZL_OUT(out, sizeof out))), ZL_ERROR_ADDRESS,
            "write of 4 bytes at offset 52 of the array for out");
    REFUSED(RUN("index", SHAPE(2, 7), ARGS(ZL_OUT(out, sizeof out))), ZL_ERROR_ADDRESS,
            "block (1, 0, 0), thread (6, 0, 0)");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, load, unload)
static const struct CMUnitTest tests[] = {
    TEST(takes_the_variant_for_its_block),
    TEST(uses_variables_shared_memory_and_the_heap),
    TEST(prints_every_kind_of_argument),
    TEST(finds_its_arguments),
    TEST(recurses_within_the_limit),
    TEST(runs_under_a_scheduler),
    TEST(gets_a_fresh_workspace_for_the_grid),
    TEST(reports_failures),
    TEST(checks_its_addresses),
};

int main(void) {
    static const char *const releases[] = {SOURCE_DIR "/tests/embed/kept/0.1.0.zlc"};
    int failed = 0;
    for (size_t i = 0; i < COUNT(releases); i++)
        failed += cmocka_run_group_tests_name(path = releases[i], tests, NULL, NULL);
    return failed;
}
