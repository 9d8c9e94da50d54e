// The code that each release saved must open and run in all later ones. Mend zl, never the files.
#include "exec/harness.h"

static char printed[64];

static void keep_text(void *user, const char *text, size_t size) {
    (void)user;
    snprintf(printed, sizeof printed, "%.*s", (int)size, text);
}

static void still_runs(void **state) {
    zl_code *code = NULL;
    zl_program *program = NULL;
    zl_device_set_print(device, keep_text, NULL);
    OK(zl_code_open_file(*state, &code, &error) || zl_program_load(device, code, &program, &error));

    uint32_t out[3 * 40] = {0}, total = 0;
    OK(zl_run(kernel_of(program, "index"), SHAPE(3, 40), ARGS(ZL_OUT(out, sizeof out)), &error));
    for (uint32_t i = 0; i < COUNT(out); i++) assert_int_equal(out[i], 3 + i);

    zl_launch_options options = *SHAPE(1, 4);
    options.shared_bytes = 16;
    void *address = NULL;
    size_t bytes = 0;
    OK(zl_run(kernel_of(program, "use"), &options, ARGS(U32(5)), &error) ||
       zl_program_variable(program, "total", &address, &bytes, &error) ||
       zl_memory_copy(device, &total, address, sizeof total, &error));
    assert_int_equal(total, 310);
    assert_string_equal(printed, "sum 210\n");

    REFUSED(zl_run(kernel_of(program, "fail"), SHAPE(1, 1), NULL, 0, &error), ZL_ERROR_TRAP, "kept.ptx:63");
    zl_program_free(program), zl_code_free(code);
}

#define RELEASE(version)                                                                                     \
    {version, still_runs, open_device, free_device, SOURCE_DIR "/tests/embed/kept/" version ".zlc"}
static const struct CMUnitTest tests[] = {RELEASE("0.1.0")};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
