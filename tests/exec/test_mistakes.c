// On the cpu device a kernel's mistake is harmless or an error, and the host and the device go on.
#include "exec/cpu.h"

#include <signal.h>

static void assert_usable(void) {
    uint32_t x[64];
    OK(zl_run(kernel("shift"), SHAPE(1, 64), ARGS(ZL_OUT(x, sizeof x)), &error));
    for (uint32_t i = 0; i < 64; i++) assert_int_equal(x[i], i ? i - 1 : 0);
}

static void discards_a_read_before_shared_memory(void **state) {
    (void)state;
    assert_usable();
}

static void absorbs_a_missing_bounds_test(void **state) {
    (void)state;
    uint32_t *arrays[40];
    for (size_t i = 0; i < COUNT(arrays); i++) arrays[i] = allocate(ZL_MEMORY_MANAGED, 4 * 1025);
    for (size_t i = 0; i < COUNT(arrays); i += 2)
        OK(zl_run(kernel("set_all"), SHAPE(2, 1024), ARGS(ZL_VALUE(arrays[i])), &error));
    for (size_t i = 0; i < COUNT(arrays); i++) {
        assert_int_equal((uintptr_t)arrays[i] % 4096, 0);
        for (size_t k = 0; k < 1025; k++) assert_int_equal(arrays[i][k], i % 2 == 0);
        OK(zl_memory_free(arrays[i], &error));
    }
}

typedef struct {
    const char *kernel;
    uint64_t address;
    const char *words;
} pointer;

static void names_a_bad_pointer(void **state) {
    const pointer *row = *state;
    for (int round = 0; round < 2; round++)
        REFUSED(zl_run(kernel(row->kernel), SHAPE(1, 1), ARGS(ZL_VALUE(row->address)), &error),
                ZL_ERROR_ADDRESS, row->words);
    assert_usable();
}

static void names_a_short_array(void **state) {
    (void)state;
    uint32_t x[8] = {0};
    zl_status status = zl_run(kernel("set_all"), SHAPE(4000, 256), ARGS(ZL_INOUT(x, sizeof x)), &error);
    assert_non_null(strstr(zl_error_hint(error), "ZL_CHECK=1"));
    REFUSED(status, ZL_ERROR_ADDRESS, "of the array for x (32 bytes at");
    assert_int_equal(x[0], 0);
    assert_usable();
}

typedef struct {
    uint32_t place;
} place;

// A short overrun may land in slack. A long one must leave the mapping.
static void survives_overruns(void **state) {
    const place *row = *state;
    for (int64_t step = -4; step <= 4; step += 8) {
        for (uint32_t count = 20; count < 100000; count *= 8) {
            zl_status status = zl_run(kernel("overrun"), SHAPE(1, 1),
                                      ARGS(U32(row->place), U32(count), ZL_VALUE(step)), NULL);
            assert_true(status == ZL_OK || status == ZL_ERROR_ADDRESS);
        }
        int64_t long_step = 1024 * step;
        REFUSED(zl_run(kernel("overrun"), SHAPE(1, 1),
                       ARGS(U32(row->place), U32(UINT32_MAX), ZL_VALUE(long_step)), &error),
                ZL_ERROR_ADDRESS, "in kernel overrun, block (0, 0, 0)");
    }
    assert_usable();
}

static void ends_the_blocks_that_wait_for_it(void **state) {
    (void)state;
    void *flag = allocate(ZL_MEMORY_DEVICE, 4);
    REFUSED(zl_run(kernel("let_down"), SHAPE(50, 1), ARGS(ZL_VALUE(flag), POINTER(NULL)), &error),
            ZL_ERROR_ADDRESS, "in kernel let_down, block (49, 0, 0)");
    OK(zl_memory_free(flag, &error));
}

static void ends_a_kernel_that_waits_for_it(void **state) {
    (void)state;
    zl_stream *waiting = independent_stream(), *failing = independent_stream();
    uint32_t *words = allocate(ZL_MEMORY_DEVICE, 16);
    OK(zl_launch(kernel("meet"), IN_STREAM(waiting, 1), ARGS(POINTER(words), POINTER(words + 3), U32(1)),
                 &error));
    REFUSED(
        zl_run(kernel("let_down"), IN_STREAM(failing, 1), ARGS(POINTER(words + 3), POINTER(NULL)), &error),
        ZL_ERROR_ADDRESS, "in kernel let_down");
    REFUSED(zl_stream_wait(waiting, &error), ZL_ERROR_ADDRESS, "in kernel let_down");
    zl_stream_free(waiting), zl_stream_free(failing);
    OK(zl_memory_free(words, &error));
}

static void tells_those_who_follow_it(void **state) {
    (void)state;
    zl_stream *failing = independent_stream(), *following = independent_stream(),
              *other = independent_stream();
    zl_event *event = NULL;
    uint32_t x = 0;
    OK(zl_event_create(device, NULL, &event, &error) ||
       zl_launch(kernel("set_all"), IN_STREAM(failing, 1), ARGS(POINTER(NULL)), &error) ||
       zl_event_record(event, failing, &error) || zl_stream_after(following, event, &error));
    zl_device_drain(device);
    OK(zl_run(kernel("set_all"), IN_STREAM(other, 1), ARGS(ZL_OUT(&x, 4)), &error));
    REFUSED(zl_stream_wait(following, &error), ZL_ERROR_ADDRESS, "set_all");
    REFUSED(zl_event_wait(event, &error), ZL_ERROR_ADDRESS, "set_all");
    REFUSED(zl_stream_wait(failing, &error), ZL_ERROR_ADDRESS, "set_all");
    OK(zl_stream_wait(failing, &error) || zl_event_wait(event, &error) || zl_device_wait(device, &error));
    zl_stream_free(failing), zl_stream_free(following), zl_stream_free(other), zl_event_free(event);
}

static struct sigaction replaced;
static volatile sig_atomic_t first_calls, second_calls;

static void first_handler(int number) { (void)number, first_calls++; }
static void second_handler(int number, siginfo_t *info, void *context) {
    second_calls++;
    replaced.sa_sigaction(number, info, context);
}

static bool faults(void) {
    return zl_run(kernel("set_all"), SHAPE(1, 1), ARGS(POINTER(NULL)), NULL) == ZL_ERROR_ADDRESS;
}

static bool chains_handlers(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = first_handler}, NULL);
    if (!faults()) return false;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = second_handler, .sa_flags = SA_SIGINFO},
              &replaced);
    if (!faults() || first_calls || second_calls) return false;
    raise(SIGSEGV);
    return first_calls == 1 && second_calls == 1;
}

static void passes_other_signals_on(void **state) {
    (void)state;
    assert_in_child(chains_handlers);
    pid_t child = fork();
    if (!child) {
        signal(SIGSEGV, SIG_DFL);
        if (faults()) raise(SIGSEGV);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

// More than vm.max_map_count allows by default, freed in a random order.
static void holds_many_allocations(void **state) {
    (void)state;
    enum { MANY = 100000 };
    static uint32_t *all[MANY];
    uint64_t seed = 1;
    for (uint32_t i = 0; i < MANY; i++) {
        OK(zl_memory_allocate(device, ZL_MEMORY_MANAGED, 4 + next_random(&seed) % 300, (void **)&all[i],
                              &error));
        *all[i] = i;
    }
    for (uint32_t i = 0; i < MANY; i++) assert_int_equal(*all[i], i);
    for (uint32_t left = MANY; left; left--) {
        uint32_t chosen = next_random(&seed) % left;
        OK(zl_memory_free(all[chosen], &error));
        all[chosen] = all[left - 1];
    }
}

static const struct CMUnitTest tests[] = {
    TEST(discards_a_read_before_shared_memory),
    TEST(absorbs_a_missing_bounds_test),
    ROW("null", names_a_bad_pointer, pointer, "set_all", 0,
        "write at 0x0, which is near no allocation, in kernel set_all, block (0, 0, 0)"),
    ROW("not canonical", names_a_bad_pointer, pointer, "set_all", 1ULL << 60, "misaligned or wild address"),
    ROW("a format", names_a_bad_pointer, pointer, "print", 8, "read at 0x8"),
    TEST(names_a_short_array),
    ROW("the heap", survives_overruns, place, 0),
    ROW("shared memory", survives_overruns, place, 1),
    ROW("local memory", survives_overruns, place, 2),
    ROW("a variable", survives_overruns, place, 3),
    ROW("the parameters", survives_overruns, place, 4),
    TEST(ends_the_blocks_that_wait_for_it),
    TEST(ends_a_kernel_that_waits_for_it),
    TEST(tells_those_who_follow_it),
    TEST(passes_other_signals_on),
    TEST(holds_many_allocations),
};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
