// The device's heap, compiled for the host, under threads that really run at once.
#include "lower/runtime/heap.c" // NOLINT(bugprone-suspicious-include)

#include "exec/harness.h"

#include <pthread.h>

enum { UNITS = 4096, THREADS = 4, KEPT = 24 };
static uint64_t taken[UNITS / 64], starts[UNITS / 64];
_Alignas(16) static char memory[UNITS * ZLI_HEAP_UNIT_BYTES];
static uint32_t doorbell;
static zli_runtime runtime;

uint32_t zli_id(zli_thread *thread, zli_id_kind which) { return (void)thread, (void)which, 0; }
void *zli_pointer(zli_thread *thread, zli_pointer_kind which) {
    return (void)thread, which == POINTER_RUNTIME ? &runtime : NULL;
}

static int reset(void **state) {
    (void)state;
    memset(taken, 0, sizeof taken);
    memset(starts, 0, sizeof starts);
    runtime = (zli_runtime){
        .doorbell = (uintptr_t)&doorbell,
        .heap = {(uintptr_t)memory, UNITS, .taken = (uintptr_t)taken, .starts = (uintptr_t)starts}};
    return 0;
}

static void *churn(void *seed) {
    uint8_t *blocks[KEPT] = {0}, mark = (uint8_t)*(uint64_t *)seed;
    size_t sizes[KEPT] = {0}, faults = 0;
    for (int round = 0; round < 50000 + KEPT; round++) {
        size_t i = round < 50000 ? next_random(seed) % KEPT : (size_t)round - 50000;
        for (size_t k = 0; blocks[i] && k < sizes[i]; k++)
            faults += blocks[i][k] != (uint8_t)(mark * KEPT + i);
        zli_heap_free(NULL, blocks[i]);
        sizes[i] = next_random(seed) % (next_random(seed) % 8 ? 200 : 5000);
        blocks[i] = round < 50000 ? zli_heap_allocate(NULL, sizes[i]) : NULL;
        faults += (uintptr_t)blocks[i] % 16 != 0;
        if (blocks[i]) memset(blocks[i], mark * KEPT + (int)i, sizes[i]);
    }
    return faults ? seed : NULL;
}

static void never_gives_a_byte_twice(void **state) {
    (void)state;
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS] = {1, 2, 3, 4};
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, &seeds[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        void *faulty;
        pthread_join(threads[i], &faulty);
        assert_null(faulty);
    }
    assert_int_equal(runtime.failure, 0);
    assert_non_null(zli_heap_allocate(NULL, sizeof memory - 16)); // Nothing was lost.
}

static void fills_up_and_joins_what_is_freed(void **state) {
    (void)state;
    static void *blocks[UNITS / 2];
    for (size_t i = 0; i < COUNT(blocks); i++) assert_non_null(blocks[i] = zli_heap_allocate(NULL, 16));
    assert_null(zli_heap_allocate(NULL, 1));
    for (size_t i = 0; i < COUNT(blocks); i += 2) zli_heap_free(NULL, blocks[i]);
    assert_null(zli_heap_allocate(NULL, 17));
    zli_heap_free(NULL, blocks[31]);
    assert_ptr_equal(zli_heap_allocate(NULL, 80), blocks[30]); // Across two words of the bitmap.
    assert_null(zli_heap_allocate(NULL, UINT64_MAX));
}

static void reports_a_second_free(void **state) {
    (void)state;
    void *block = zli_heap_allocate(NULL, 100);
    zli_heap_free(NULL, block);
    assert_int_equal(runtime.failure, 0);
    zli_heap_free(NULL, block);
    assert_int_equal(runtime.failure, ZLI_FAILURE_ADDRESS);
    assert_int_equal(runtime.report.address, (uintptr_t)block);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test_setup(never_gives_a_byte_twice, reset),
    cmocka_unit_test_setup(fills_up_and_joins_what_is_freed, reset),
    cmocka_unit_test_setup(reports_a_second_free, reset),
};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
