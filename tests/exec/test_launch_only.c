// Saved code in a program that links neither LLVM nor the parser. make_saved_code.c made its files.
#include "exec/harness.h"

#include "code/code.h"

static zl_code *open_saved(const char *name) {
    char path[512];
    snprintf(path, sizeof path, "%s/tests/exec/%s.zlc", BUILD_DIR, name);
    zl_code *code = NULL;
    OK(zl_code_open_file(path, &code, &error));
    return code;
}

static zl_program *load_saved(const char *name) {
    zl_code *code = open_saved(name);
    zl_program *program = NULL;
    OK(zl_program_load(device, code, &program, &error));
    zl_code_free(code);
    return program;
}

static void takes_its_own_target_and_the_blocks_variant(void **state) {
    (void)state;
    zl_program *program = load_saved("all");
    const zl_kernel *scale = kernel_of(program, "scale");
    for (uint32_t threads = 32; threads <= 64; threads += 32) {
        float x[] = {1, 2, 3}, factor = 5;
        zl_resources resources = {.size = sizeof resources};
        OK(zl_run(scale, SHAPE(1, threads), ARGS(ZL_INOUT(x, sizeof x), U32(2), ZL_VALUE(factor)), &error));
        assert_memory_equal(x, ((float[]){5, 10, 3}), sizeof x);
        OK(zl_kernel_prepare(scale, SHAPE(1, threads)->block, &resources, &error));
        assert_int_equal(resources.specialized, threads == 64);
    }
    uint32_t out = 0, pair[] = {1, 2};
    OK(zl_run(kernel_of(program, "gather"), SHAPE(1, 1),
              ARGS(ZL_OUT(&out, 4), ZL_VALUE((uint8_t){4}), ZL_VALUE(pair)), &error));
    assert_int_equal(out, 77);
    zl_program_free(program);
}

static void refuses_another_block_or_kernel(void **state) {
    (void)state;
    zl_program *program = load_saved("block_64");
    const zl_kernel *other = NULL;
    REFUSED(zl_run(kernel_of(program, "scale"), SHAPE(1, 32), ARGS(ZL_IN(NULL, 0), U32(0), U32(0)), &error),
            ZL_ERROR_ARGUMENT, "compiled for a block of (64, 1, 1), and cannot run with (32, 1, 1)");
    REFUSED(zl_program_kernel(program, "gather", &other, &error), ZL_ERROR_NOT_FOUND, "gather");
    zl_program_free(program);
}

static void refuses_another_target(void **state) {
    (void)state;
    zl_code *code = open_saved("gfx803");
    zl_program *program = NULL;
    char words[64];
    snprintf(words, sizeof words, "made for gfx803, but %s is", zl_device_describe(device)->name);
    REFUSED(zl_program_load(device, code, &program, &error), ZL_ERROR_TARGET, words);
    zl_code_free(code);
}

static zli_object *cpu_object(zl_code *code) {
    code->object_count = 1;
    assert_memory_equal(code->objects->target, "cpu", 3);
    return (zli_object *)code->objects;
}

static void refuses_features_that_the_cpu_lacks(void **state) {
    (void)state;
    SKIP_UNLESS(on(ZL_DEVICE_CPU), "it is about the CPU's objects");
    zl_code *code = open_saved("block_64");
    zl_program *program = NULL;
    cpu_object(code)->features = "+sse3,-avx,+xop,+avx512f"; // No processor has both of the last two.
    REFUSED(zl_program_load(device, code, &program, &error), ZL_ERROR_TARGET,
            __builtin_cpu_supports("xop") ? " with avx512f" : " with xop");
    cpu_object(code)->features = "+sse3,+avx1024";
    REFUSED(zl_program_load(device, code, &program, &error), ZL_ERROR_TARGET, " with avx1024");
    zl_code_free(code);
}

static void refuses_damaged_cpu_objects(void **state) {
    (void)state;
    SKIP_UNLESS(on(ZL_DEVICE_CPU), "it is about the CPU's objects");
    zl_code *code = open_saved("recurse");
    zli_object *object = cpu_object(code);
    const uint8_t *whole = object->data;
    size_t size = object->size, refused_count = 0;
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        object->size = round % 10 ? size : 1 + next_random(&seed) % size;
        uint8_t *copy =
            memcpy(malloc(object->size), whole, object->size); // Exact, so that ASan sees an overrun.
        for (int i = 0; i < 4; i++) copy[next_random(&seed) % object->size] = (uint8_t)next_random(&seed);
        object->data = copy;
        zl_program *program = NULL;
        OK(zl_program_load(device, code, &program, &error));
        zl_status status = zl_kernel_prepare(kernel_of(program, "recurse"), NULL, NULL, NULL);
        assert_true(!status || status == ZL_ERROR_CODE || status == ZL_ERROR_UNSUPPORTED);
        refused_count += status != ZL_OK;
        zl_program_free(program);
        free(copy);
    }
    assert_in_range(refused_count, 300, 2999);
    zl_code_free(code);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, open_device, free_device)
static const struct CMUnitTest tests[] = {
    TEST(takes_its_own_target_and_the_blocks_variant),
    TEST(refuses_another_block_or_kernel),
    TEST(refuses_another_target),
    TEST(refuses_features_that_the_cpu_lacks),
    TEST(refuses_damaged_cpu_objects),
};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
