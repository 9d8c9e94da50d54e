// On the cpu device, work that waits for other work gets through, however few the workers are.
#include "exec/cpu.h"

#include <semaphore.h>

static void passes_a_barrier_over_the_grid(void **state) {
    (void)state;
    enum { BLOCKS = 132 * 32 };
    uint32_t *words = allocate(ZL_MEMORY_MANAGED, 12);
    OK(zl_run(kernel("meet"), SHAPE(BLOCKS, 1), ARGS(ZL_VALUE(words), ZL_VALUE(words), U32(BLOCKS)), &error));
    assert_int_equal(words[1], BLOCKS * (BLOCKS - 1) / 2);
    assert_int_equal(words[2], 0);
    OK(zl_memory_free(words, &error));
}

typedef struct {
    uint32_t period;
    int32_t distance;
} relay;

static void keeps_a_chain_small(void **state) {
    enum { BLOCKS = 20000 };
    const relay *row = *state;
    uint32_t *words = allocate(ZL_MEMORY_MANAGED, 4 * (2 + BLOCKS)), *flags = words + 2;
    OK(zl_run(kernel("relay"), SHAPE(BLOCKS, 1),
              ARGS(ZL_VALUE(flags), U32(row->period), ZL_VALUE(row->distance)), &error));
    for (size_t i = 0; i < BLOCKS; i++) assert_int_equal(flags[i], 1);
    assert_in_range(words[0], 0, 200);
    OK(zl_memory_free(words, &error));
}

static void runs_kernels_that_wait_for_each_other(void **state) {
    (void)state;
    zl_stream *streams[32];
    uint32_t *words = allocate(ZL_MEMORY_MANAGED, 12), blocks = 3 * COUNT(streams);
    for (size_t i = 0; i < COUNT(streams); i++) {
        streams[i] = independent_stream();
        OK(zl_launch(kernel("meet"), IN_STREAM(streams[i], 3),
                     ARGS(ZL_VALUE(words), ZL_VALUE(words), U32(blocks)), &error));
    }
    OK(zl_device_wait(device, &error));
    assert_int_equal(words[1], blocks);
    for (size_t i = 0; i < COUNT(streams); i++) zl_stream_free(streams[i]);
    OK(zl_memory_free(words, &error));
}

static void add_one(void *word) { __atomic_fetch_add((uint32_t *)word, 1, __ATOMIC_RELEASE); }

static void runs_the_fill_and_the_call_that_a_kernel_waits_for(void **state) {
    (void)state;
    enum { BYTES = 1 << 20 }; // So many are not filled by the calling thread.
    zl_stream *waiting = independent_stream(), *other = independent_stream();
    uint32_t *words = allocate(ZL_MEMORY_MANAGED, 12), *flag = allocate(ZL_MEMORY_MANAGED, BYTES);
    OK(zl_launch(kernel("meet"), IN_STREAM(waiting, 8), ARGS(ZL_VALUE(words), ZL_VALUE(flag), U32(2)),
                 &error) ||
       zl_stream_fill(other, flag, 1, 4, BYTES, &error) || zl_stream_call(other, add_one, flag, &error) ||
       zl_stream_wait(waiting, &error));
    assert_int_equal(words[1], 28);
    zl_stream_free(waiting), zl_stream_free(other);
    OK(zl_memory_free(words, &error) || zl_memory_free(flag, &error));
}

static void hold(void *gate) { sem_wait(gate); }

static void runs_beside_work_that_never_yields(void **state) {
    (void)state;
    zl_stream *held[4], *other = independent_stream();
    uint32_t x = 0;
    sem_t gate;
    sem_init(&gate, 0, 0);
    for (size_t i = 0; i < COUNT(held); i++)
        OK(zl_stream_call(held[i] = independent_stream(), hold, &gate, &error));
    OK(zl_run(kernel("set_all"), IN_STREAM(other, 1), ARGS(ZL_OUT(&x, 4)), &error));
    assert_int_equal(x, 1);
    for (size_t i = 0; i < COUNT(held); i++) sem_post(&gate), zl_stream_free(held[i]);
    zl_stream_free(other);
    OK(zl_device_wait(device, &error));
}

enum { TIMES = 5000000 };
static uint32_t *counted;

static bool sees_the_whole_result(void) { return !zl_device_wait(device, NULL) && *counted == 2 * TIMES; }

static bool gets_only_errors(void) {
    uint32_t seen;
    for (int round = 0; round < 2; round++)
        if (zl_memory_copy(device, &seen, counted, 4, NULL) != ZL_ERROR_NO_DEVICE) return false;
    return zl_device_wait(device, &error) == ZL_ERROR_NO_DEVICE &&
           strstr(zl_error_text(error), "half a result");
}

static bool hears_of_the_fault(void) { return zl_device_wait(device, NULL) == ZL_ERROR_ADDRESS; }

static void forks_no_half_result(void **state) {
    (void)state;
    counted = allocate(ZL_MEMORY_MANAGED, 16);
    for (int i = 0; i < 2; i++)
        OK(zl_launch(kernel("count"), SHAPE(1, 1), ARGS(ZL_VALUE(counted), U32(TIMES)), &error));
    assert_in_child(sees_the_whole_result);
    OK(zl_launch(kernel("set_all"), SHAPE(1, 1), ARGS(POINTER(NULL)), &error));
    assert_in_child(hears_of_the_fault);
    assert_true(hears_of_the_fault());
    OK(zl_launch(kernel("meet"), SHAPE(4, 1), ARGS(ZL_VALUE(counted), POINTER(counted + 3), U32(1)), &error));
    assert_in_child(gets_only_errors);
    add_one(counted + 3);
    OK(zl_device_wait(device, &error) || zl_memory_free(counted, &error));
}

static const struct CMUnitTest tests[] = {
    TEST(passes_a_barrier_over_the_grid),
    ROW("each block waits for the one before", keeps_a_chain_small, relay, 1, -1),
    ROW("a block waits for a later one of its run", keeps_a_chain_small, relay, 1000, 1),
    TEST(runs_kernels_that_wait_for_each_other),
    TEST(runs_the_fill_and_the_call_that_a_kernel_waits_for),
    TEST(runs_beside_work_that_never_yields),
    TEST(forks_no_half_result),
};
int main(int argc, char **argv) {
    if (argc > 1) cmocka_set_skip_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
