// What kernels learn of their device, its multiprocessors and its clocks, and where their variables lie.
#include "exec/kernels.h"

#define HEADER ".version 8.0 .target sm_80 .address_size 64\n"

static bool is_simulated(void) { return strstr(zl_device_describe(device)->product, "Simulated"); }

static void numbers_its_multiprocessors_densely(void **state) {
    (void)state;
    enum { BLOCKS = 40, THREADS = 96 };
    static uint32_t seen[BLOCKS][THREADS][2];
    load_text(HEADER ".entry k(.param .u64 out) { .reg .u32 %i, %id, %count; .reg .u64 %at;\n"
                     "mov.u32 %i, %ctaid.x; mov.u32 %id, %tid.x; mad.lo.u32 %i, %i, 96, %id;\n"
                     "ld.param.u64 %at, [out]; mad.wide.u32 %at, %i, 8, %at;\n"
                     "mov.u32 %id, %smid; mov.u32 %count, %nsmid; st.v2.u32 [%at], {%id, %count}; ret; }",
              NULL);
    OK(zl_run(kernel("k"), SHAPE(BLOCKS, THREADS), ARGS(ZL_OUT(seen, sizeof seen)), &error));
    uint32_t count = zl_device_describe(device)->multiprocessors;
    for (uint32_t block = 0; block < BLOCKS; block++) {
        uint32_t id = seen[block][0][0];
        assert_in_range(id, 0, count - 1);
        for (int thread = 0; thread < THREADS; thread++)
            assert_memory_equal(seen[block][thread], ((uint32_t[]){id, count}), 8);
        // The simulator deals blocks out in turn.
        for (uint32_t other = 0; is_simulated() && other < block; other++)
            assert_int_equal(seen[other][0][0] == id, (block - other) % count == 0);
    }
}

static const char timed_sleep[] =
    HEADER ".entry k(.param .u64 out, .param .u32 time) { .reg .u64 %t<2>, %c<2>, %at; .reg .u32 %time;\n"
           "ld.param.u32 %time, [time]; mov.u64 %t0, %globaltimer; mov.u64 %c0, %clock64;\n"
           "nanosleep.u32 %time; mov.u64 %t1, %globaltimer; mov.u64 %c1, %clock64;\n"
           "sub.u64 %t1, %t1, %t0; sub.u64 %c1, %c1, %c0;\n"
           "ld.param.u64 %at, [out]; st.v2.u64 [%at], {%t1, %c1}; ret; }";

static void reports_the_rate_of_its_cycles(void **state) {
    (void)state;
    if (on(ZL_DEVICE_CPU)) { // There, both registers count nanoseconds.
        assert_int_equal(zl_device_describe(device)->clock_khz, 1000000);
        return;
    }
    uint64_t passed[2];
    load_text(timed_sleep, NULL);
    OK(zl_run(kernel("k"), SHAPE(1, 1), ARGS(ZL_OUT(passed, sizeof passed), U32(100000)), &error));
    uint64_t cycles = passed[0] * zl_device_describe(device)->clock_khz / 1000000;
    assert_in_range(passed[1], cycles * 99 / 100, cycles * 101 / 100);
}

// Events are timed by the simulator's own cycles, whatever the rate of its steady counter.
static void keeps_time(void **state) {
    (void)state;
    SKIP_UNLESS(is_simulated(), "only the simulator's time is repeatable");
    enum { SLEEP = 100000, SLACK = 3000 };
    uint64_t *passed = allocate(ZL_MEMORY_PINNED, 16);
    zl_event *start = NULL, *end = NULL;
    double milliseconds = 0;
    load_text(timed_sleep, NULL);
    OK(zl_kernel_prepare(kernel("k"), (uint32_t[]){1, 1, 1}, NULL, &error));
    OK(zl_event_create(device, NULL, &start, &error) || zl_event_create(device, NULL, &end, &error));
    OK(zl_event_record(start, NULL, &error));
    OK(zl_launch(kernel("k"), SHAPE(1, 1), ARGS(ZL_VALUE(passed), U32(SLEEP)), &error));
    OK(zl_event_record(end, NULL, &error) || zl_event_elapsed(start, end, &milliseconds, &error));
    assert_in_range(passed[0], SLEEP, SLEEP + SLACK);
    assert_in_range((uint64_t)(milliseconds * 1e6), SLEEP, SLEEP + SLACK);
    zl_event_free(start);
    zl_event_free(end);
    OK(zl_memory_free(passed, &error));
}

static void *variable(const char *name) {
    void *address = NULL;
    OK(zl_program_variable(program, name, &address, NULL, &error));
    return address;
}

static bool is_managed_for_hip(const void *address) {
    enum { TYPE_MANAGED = 3 };
    int (*ask)(void *, const void *);
    uint64_t attributes[4];
    find_in_hip("hipPointerGetAttributes", (void *)&ask);
    assert_int_equal(ask(attributes, address), 0);
    return (uint32_t)attributes[0] == TYPE_MANAGED;
}

// It goes through saved code, which must carry where each pointer in an initialiser leads.
static void keeps_only_managed_variables_in_managed_memory(void **state) {
    (void)state;
    static const char ptx[] =
        HEADER ".global .attribute(.managed) .align 1024 .u32 shared[2] = {1, 20};\n"
               ".global .u32 plain = 300; .const .u32 fixed = 4000; .global .u64 to_shared = shared + 4;\n"
               ".global .attribute(.managed) .u64 to_plain = plain;\n"
               ".entry k() { .reg .u32 %sum, %x; .reg .u64 %at; ld.const.u32 %sum, [fixed];\n"
               "ld.global.u64 %at, [to_shared]; ld.global.u32 %x, [%at]; add.u32 %sum, %sum, %x;\n"
               "ld.global.u64 %at, [to_plain]; ld.global.u32 %x, [%at]; add.u32 %sum, %sum, %x;\n"
               "red.global.add.u32 [shared], %sum; ret; }";
    zl_module *module = NULL;
    zl_code *code = NULL, *opened = NULL;
    zl_bytes *saved = NULL;
    zl_lower_options options = {sizeof options, .target = zl_device_describe(device)->target};
    OK(zl_parse(ptx, strlen(ptx), NULL, &module, &error) || zl_lower(module, &options, &code, &error));
    OK(zl_code_save(code, &saved, &error));
    OK(zl_code_open(zl_bytes_data(saved), zl_bytes_size(saved), &opened, &error));
    zl_program_free(program);
    OK(zl_program_load(device, opened, &program, &error));
    zl_code_free(opened);
    zl_bytes_free(saved);
    zl_code_free(code);
    zl_module_free(module);

    OK(zl_run(kernel("k"), SHAPE(1, 1), NULL, 0, &error));
    assert_int_equal(*(uint32_t *)variable("shared"), 4321);
    assert_int_equal((uintptr_t)variable("shared") % 1024, 0);
    assert_true(zl_memory_find(variable("to_plain"), NULL) && zl_memory_find(variable("plain"), NULL));
    if (!is_simulated()) return;
    assert_true(is_managed_for_hip(variable("shared")) && is_managed_for_hip(variable("to_plain")));
    assert_false(is_managed_for_hip(variable("plain")) || is_managed_for_hip(variable("fixed")));
}

static const struct CMUnitTest tests[] = {
    TEST(numbers_its_multiprocessors_densely),
    TEST(reports_the_rate_of_its_cycles),
    TEST(keeps_time),
    TEST(keeps_only_managed_variables_in_managed_memory),
};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
