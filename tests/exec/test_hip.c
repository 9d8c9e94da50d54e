// Where HIP's sources or AMD's hardware differ from CUDA. It runs on the simulator, as each release of HIP.
#include "exec/kernels.h"

enum { HIP_INVALID_DEVICE = 101 };

static bool is_hip_7(void) { return zl_device_describe(device)->runtime_version >= 70000000; }

// Calls HIP as the host would, with at most one argument.
static int host_calls(const char *name, intptr_t argument) {
    int (*function)(intptr_t);
    find_in_hip(name, (void *)&function);
    return function(argument);
}

static zl_stream *make_stream(void) {
    zl_stream *stream = NULL;
    OK(zl_stream_create(device, NULL, &stream, &error));
    return stream;
}

static void free_at_exit(void) {
    bool is_refused =
        zl_device_wait(device, &error) == ZL_ERROR_NO_DEVICE && strstr(zl_error_text(error), "exiting");
    tear_down(NULL);
    _exit(!is_refused);
}

static bool exits_with_work_queued(void) {
    if (atexit(free_at_exit) != 0 || set_up(NULL)) return false;
    if (zl_launch(kernel("nothing"), SHAPE(1, 1), NULL, 0, NULL)) return false;
    exit(1);
}

// It comes first, because the handler must be older than HIP.
static void frees_handles_after_hip_has_ended(void **state) {
    (void)state;
    assert_in_child(exits_with_work_queued);
}

static void leaves_the_host_no_error(void **state) {
    (void)state;
    char *memory = allocate(ZL_MEMORY_DEVICE, 8), pageable[8] = "";
    void *huge = NULL;
    REFUSED(zl_memory_allocate(device, ZL_MEMORY_DEVICE, 1ULL << 50, &huge, &error), ZL_ERROR_MEMORY,
            "bytes");
    assert_int_equal(host_calls("hipGetLastError", 0), 0);
    REFUSED(zl_memory_fill(device, pageable, 0, 1, 8, &error), ZL_ERROR_ARGUMENT, "HIP error 1");
    assert_int_equal(host_calls("hipGetLastError", 0), 0);
    OK(zl_memory_copy_2d(device, memory, 4, pageable, 3, 2, 2, &error));
    assert_int_equal(host_calls("hipGetLastError", 0), 0);

    bool done = true;
    if (is_hip_7()) assert_int_equal(host_calls("hipSetDevice", 9), HIP_INVALID_DEVICE);
    OK(zl_stream_fill(zl_device_stream(device), memory, 0, 1, 8, &error));
    OK(zl_stream_is_done(zl_device_stream(device), &done, &error));
    assert_false(done);
    assert_int_equal(host_calls("hipGetLastError", 0), is_hip_7() ? HIP_INVALID_DEVICE : 0);
    OK(zl_memory_free(memory, &error));
}

static void is_done_with_a_pageable_rectangle(void **state) {
    (void)state;
    char *memory = allocate(ZL_MEMORY_DEVICE, 4), rows[] = "ab-cd", got[4];
    OK(zl_stream_copy_2d(zl_device_stream(device), memory, 2, rows, 3, 2, 2, &error));
    memset(rows, '!', sizeof rows);
    OK(zl_memory_copy(device, got, memory, 4, &error));
    assert_memory_equal(got, "abcd", 4);
    OK(zl_memory_free(memory, &error));
}

static void copies_a_rectangle_inside_pinned_memory(void **state) {
    (void)state;
    char *memory = allocate(ZL_MEMORY_DEVICE, 4), *pinned = allocate(ZL_MEMORY_PINNED, 32);
    snprintf(pinned, 32, "0123456789......");
    OK(zl_memory_copy_2d(device, memory, 2, pinned + 1, 4, 2, 2, &error));
    OK(zl_memory_copy_2d(device, pinned + 10, 3, memory, 2, 2, 2, &error));
    assert_string_equal(pinned, "012345678912.56.");
    OK(zl_memory_free(memory, &error) || zl_memory_free(pinned, &error));
}

static void has_events_that_outlive_their_stream(void **state) {
    (void)state;
    zl_stream *stream = make_stream();
    zl_event *event = NULL;
    OK(zl_event_create(device, NULL, &event, &error) || zl_event_record(event, stream, &error));
    void *native = zl_stream_native(stream);
    zl_stream_free(stream);
    OK(zl_stream_after(zl_device_stream(device), event, &error) || zl_event_wait(event, &error));
    zl_event_free(event);
    assert_int_not_equal(host_calls("hipStreamSynchronize", (intptr_t)native), 0);
    assert_int_not_equal(host_calls("hipGetLastError", 0), 0);
}

static void launches_cooperatively_after_streams_are_gone(void **state) {
    (void)state;
    zl_launch_options options = *SHAPE(1, 1);
    options.cooperative = true;
    for (int round = 0; round < 3; round++) {
        zl_stream *created = options.stream = make_stream();
        if (round == 1) OK(zl_stream_wrap(device, zl_stream_native(created), &options.stream, &error));
        OK(zl_launch(kernel("nothing"), &options, NULL, 0, &error));
        if (round == 1) zl_stream_free(options.stream);
        zl_stream_free(created);
    }
}

// Five blocks of this size add up to less than 64 KiB, but only four fit.
static void counts_shared_memory_in_granules(void **state) {
    (void)state;
    uint32_t each = 0, marks[80], seen[80];
    zl_launch_options options = *SHAPE(1, 1);
    options.shared_bytes = 13100;
    options.cooperative = true;
    OK(zl_kernel_occupancy(kernel("meet"), 1, options.shared_bytes, &each, &error));
    options.grid[0] = each * zl_device_describe(device)->multiprocessors;
    OK(zl_run(kernel("meet"), &options, ARGS(ZL_OUT(marks, sizeof marks), ZL_OUT(seen, sizeof seen)),
              &error));
    assert_int_equal(seen[0], 64);
}

static void counts_the_trap_handlers_registers(void **state) {
    (void)state;
    SKIP_UNLESS(zl_device_describe(device)->wave_size == 64,
                "from gfx10 on, scalar registers are not shared");
    enum { WORDS = 80 }; // Each stays in a scalar register throughout the loop.
    char ptx[8192], *at = ptx, *end = ptx + sizeof ptx;
    at += snprintf(at, (size_t)(end - at),
                   ".version 8.0 .target sm_80 .address_size 64\n"
                   ".entry k(.param .u64 out, .param .align 4 .b8 words[%d]) {\n"
                   ".reg .u32 %%w<%d>, %%x; .reg .u64 %%out; .reg .pred %%p; mov.u32 %%x, 1;\n",
                   4 * WORDS, WORDS);
    for (int i = 0; i < WORDS; i++)
        at += snprintf(at, (size_t)(end - at), "ld.param.u32 %%w%d, [words+%d];\n", i, 4 * i);
    at += snprintf(at, (size_t)(end - at), "AGAIN:\n");
    for (int i = 0; i < WORDS; i++)
        at += snprintf(at, (size_t)(end - at), "mad.lo.u32 %%x, %%x, %%x, %%w%d;\n", i);
    snprintf(
        at, (size_t)(end - at),
        "setp.gt.u32 %%p, %%x, 9; @%%p bra AGAIN; ld.param.u64 %%out, [out]; st.u32 [%%out], %%x; ret; }");
    load_text(ptx, NULL);
    zl_resources resources = {.size = sizeof resources};
    uint32_t each = 0;
    OK(zl_kernel_prepare(kernel("k"), NULL, &resources, &error));
    assert_in_range(resources.scalar_registers, 81, 112);
    OK(zl_kernel_occupancy(kernel("k"), 256, 0, &each, &error));
    assert_int_equal(each, resources.scalar_registers <= 96 ? 7 : 6); // HIP says 8 and 7.
}

// HIP would cut the frame to 16 KiB if the kernel said that its stack is dynamic.
static void keeps_a_large_frame_that_has_calls(void **state) {
    (void)state;
    load_text(".version 8.0 .target sm_80 .address_size 64\n"
              ".func (.reg .u32 %y) thread() { mov.u32 %y, %tid.x; ret; }\n"
              ".entry k(.param .u64 x) { .local .u32 big[6000]; .reg .u64 %x, %at; .reg .u32 %i, %t;\n"
              "ld.param.u64 %x, [x]; ld.u32 %i, [%x]; call (%t), thread; add.u32 %i, %i, %t;\n"
              "mov.u64 %at, big; mad.wide.u32 %at, %i, 4, %at;\n"
              "st.volatile.local.u32 [%at], %i; ld.volatile.local.u32 %i, [%at]; st.u32 [%x+4], %i; ret; }",
              &(zl_jit_options){sizeof(zl_jit_options), .unoptimized = true});
    uint32_t x[2] = {5999};
    OK(zl_run(kernel("k"), SHAPE(1, 1), ARGS(ZL_INOUT(x, sizeof x)), &error));
    assert_int_equal(x[1], 5999);
}

static void refuses_a_frame_that_only_llvm_allows(void **state) {
    (void)state;
    SKIP_UNLESS(strcmp(zl_device_describe(device)->target, "gfx1100") == 0, "elsewhere the two limits agree");
    load_text(".version 8.0 .target sm_80 .address_size 64\n"
              ".entry k() { .local .u32 big[65530]; .reg .u64 %at; .reg .u32 %t; mov.u32 %t, %tid.x;\n"
              "mov.u64 %at, big; mad.wide.u32 %at, %t, 4, %at; st.volatile.local.u32 [%at], %t; ret; }",
              NULL);
    REFUSED(zl_kernel_prepare(kernel("k"), NULL, NULL, &error), ZL_ERROR_LIMIT, "gfx1100 has 262112");
}

static void asks_for_no_more_stack_than_hip_gives(void **state) {
    (void)state;
    zl_resources resources = {.size = sizeof resources};
    OK(zl_kernel_prepare(kernel("recurse"), NULL, &resources, &error));
    size_t most =
        (zl_device_describe(device)->runtime_version >= 60443483 ? 130992 : 16384) - resources.local_bytes;
    OK(zl_device_set_limit(device, ZL_LIMIT_STACK, most, &error));
    REFUSED(zl_device_set_limit(device, ZL_LIMIT_STACK, most + 1, &error), ZL_ERROR_LIMIT, "this HIP allows");
}

static void keeps_its_stack_if_the_host_lowers_the_limit(void **state) {
    (void)state;
    uint32_t sum = 0;
    OK(zl_kernel_prepare(kernel("recurse"), (uint32_t[]){1, 1, 1}, NULL, &error));
    int (*set_limit)(int, size_t);
    find_in_hip("hipDeviceSetLimit", (void *)&set_limit);
    assert_int_equal(set_limit(0, 16), 0);
    OK(zl_run(kernel("recurse"), SHAPE(1, 1), ARGS(ZL_OUT(&sum, 4), U32(100)), &error));
    assert_int_equal(sum, 5050);
}

static void refuses_a_cooperative_grid_whose_stacks_do_not_fit(void **state) {
    (void)state;
    SKIP_UNLESS(is_hip_7(), "smaller stacks cannot fill the simulator's memory");
    uint32_t *sum = allocate(ZL_MEMORY_DEVICE, 64 << 20), each = 0;
    OK(zl_device_set_limit(device, ZL_LIMIT_STACK, 130000, &error));
    OK(zl_kernel_occupancy(kernel("recurse"), 256, 0, &each, &error));
    zl_launch_options options = *SHAPE(each * zl_device_describe(device)->multiprocessors, 256);
    options.cooperative = true;
    REFUSED(zl_launch(kernel("recurse"), &options, ARGS(ZL_VALUE(sum), U32(1)), &error), ZL_ERROR_MEMORY,
            "local memory at once");
    options.grid[0] = 1;
    OK(zl_launch(kernel("recurse"), &options, ARGS(ZL_VALUE(sum), U32(1)), &error));
    OK(zl_memory_free(sum, &error));
}

static void reopen_as(const char *version) {
    tear_down(NULL);
    setenv("HSA_OVERRIDE_GFX_VERSION", version, 1);
    set_up(NULL);
}

static int end_override(void **state) {
    unsetenv("HSA_OVERRIDE_GFX_VERSION");
    return tear_down(state);
}

static void counts_the_reliable_units_of_a_gfx90a(void **state) {
    (void)state;
    reopen_as("9.0.10");
    assert_int_equal(zl_device_describe(device)->multiprocessors, 8);
    setenv("HSA_COOP_CU_COUNT", "1", 1); // ROCm has then taken them off already.
    reopen_as("9.0.10");
    unsetenv("HSA_COOP_CU_COUNT");
    assert_int_equal(zl_device_describe(device)->multiprocessors, 16);
}

// Each thread holds many registers until all have arrived, so a block that is not resident hangs the grid.
static void load_crowd(void) {
    enum { WORDS = 140 };
    char ptx[16384], *at = ptx, *end = ptx + sizeof ptx;
    at +=
        snprintf(at, (size_t)(end - at),
                 ".version 8.0 .target sm_80 .address_size 64\n"
                 ".entry k(.param .u64 x, .param .u32 all) { .reg .u32 %%w<%d>, %%n, %%all; .reg .u64 %%x;\n"
                 ".reg .pred %%p; ld.param.u64 %%x, [x]; ld.param.u32 %%all, [all];\n",
                 WORDS);
    for (int i = 0; i < WORDS; i++)
        at += snprintf(at, (size_t)(end - at), "ld.volatile.global.u32 %%w%d, [%%x];\n", i);
    at += snprintf(
        at, (size_t)(end - at),
        "red.global.add.u32 [%%x], 1; WAIT: ld.volatile.global.u32 %%n, [%%x]; setp.lt.u32 %%p, %%n, %%all;\n"
        "vote.sync.any.pred %%p, %%p, -1; @%%p bra WAIT;\n");
    for (int i = 0; i < WORDS; i++)
        at += snprintf(at, (size_t)(end - at), "mad.lo.u32 %%n, %%n, %%n, %%w%d;\n", i);
    snprintf(at, (size_t)(end - at), "st.global.u32 [%%x+4], %%n; ret; }");
    load_text(ptx, NULL);
}

static void counts_the_registers_of_the_true_chip(void **state) {
    (void)state;
    SKIP_UNLESS(strcmp(zl_device_describe(device)->target, "gfx1100") == 0, "a gfx1103 passes for a gfx1100");
    reopen_as("11.0.0");
    load_crowd();
    uint32_t each = 0, x[2] = {0};
    OK(zl_kernel_occupancy(kernel("k"), 256, 0, &each, &error));
    zl_launch_options options = *SHAPE(each * zl_device_describe(device)->multiprocessors, 256);
    options.cooperative = true;
    OK(zl_run(kernel("k"), &options, ARGS(ZL_INOUT(x, sizeof x), U32(options.grid[0] * 256)), &error));
    assert_int_equal(x[0], options.grid[0] * 256);
    REFUSED(zl_run(kernel("k"), SHAPE(1, 1024), ARGS(ZL_INOUT(x, sizeof x), U32(0)), &error), ZL_ERROR_LIMIT,
            "do not fit the chip that passes for gfx1100");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(frees_handles_after_hip_has_ended),
    TEST(leaves_the_host_no_error),
    TEST(is_done_with_a_pageable_rectangle),
    TEST(copies_a_rectangle_inside_pinned_memory),
    TEST(has_events_that_outlive_their_stream),
    TEST(launches_cooperatively_after_streams_are_gone),
    TEST(counts_the_trap_handlers_registers),
    TEST(asks_for_no_more_stack_than_hip_gives),
    TEST(keeps_a_large_frame_that_has_calls),
    TEST(refuses_a_frame_that_only_llvm_allows),
    TEST(keeps_its_stack_if_the_host_lowers_the_limit),
    TEST(refuses_a_cooperative_grid_whose_stacks_do_not_fit),
    cmocka_unit_test_setup_teardown(counts_the_reliable_units_of_a_gfx90a, set_up, end_override),
    cmocka_unit_test_setup_teardown(counts_the_registers_of_the_true_chip, set_up, end_override),
    TEST(counts_shared_memory_in_granules), // Last, because a deadlock would fail all later work.
};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
