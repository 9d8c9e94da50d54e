// Long use leaves memory flat, and many threads may use every stage at once.
#include "embed/count.h"

#include <malloc.h>
#include <pthread.h>

enum { THREAD_COUNT = 16, SLACK_BYTES = 64 << 10 };

// The heap of the C library. A sanitizer has a heap of its own, and looks for leaks itself.
static size_t heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

// Loaded code is mapped directly.
static size_t executable_bytes(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    size_t bytes = 0;
    for (char line[4096], *rest; maps && fgets(line, sizeof line, maps);) {
        size_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (rest[3] == 'x') bytes += end - start;
    }
    if (maps) fclose(maps);
    return bytes;
}

typedef struct {
    bool compiles;
    size_t rounds;
} rounds;

static void leaves_memory_flat(void **state) {
    const rounds *row = *state;
    zl_module *module = parse(count_ptx);
    zl_code *code = NULL;
    zl_bytes *saved = NULL;
    OK(zl_lower(module, NULL, &code, &error) || zl_code_save(code, &saved, &error));
    size_t heap = 0, executable = 0, warming = row->rounds / 4;
    for (size_t round = 0; round < warming + row->rounds; round++) {
        if (round == warming) heap = heap_bytes(), executable = executable_bytes();
        zl_code_free(code);
        OK(zl_code_open(zl_bytes_data(saved), zl_bytes_size(saved), &code, &error) ||
           (row->compiles ? jit_count(NULL, &error) : load_count(code, &error)));
    }
    print_message("the heap grew by %lld bytes\n", (long long)(heap_bytes() - heap));
    assert_in_range(heap_bytes(), 0, heap + SLACK_BYTES);
    assert_int_equal(executable_bytes(), executable);
    zl_code_free(code), zl_bytes_free(saved), zl_module_free(module);
}

// gcc 12's sanitizers do not take their allocator's locks around a fork, so a child could find one held.
#if defined __SANITIZE_ADDRESS__ && !defined __clang__
static const bool may_fork = false;
#else
static const bool may_fork = true;
#endif

static pthread_barrier_t start;
static zl_program *common_program;

// A quarter of the threads fork, while the others are inside LLVM.
static void *use_every_stage(void *number) {
    static const char *const targets[] = {"gfx1100", "gfx902", "sm_80"};
    size_t own = *(size_t *)number;
    zl_error *failure = NULL;
    zl_status status = ZL_OK;
    pthread_barrier_wait(&start);
    for (size_t round = 0; round < 2 && !status; round++) {
        zl_module *module = NULL;
        zl_code *code = NULL;
        status = zl_parse(count_ptx, strlen(count_ptx), NULL, &module, &failure);
        if (!status) status = zl_lower(module, LOWERING(targets[own % 3]), &code, &failure);
        if (!status) status = jit_count(JIT(.isolated = may_fork && (own + round) % 4 == 0), &failure);
        if (!status) status = run_count(common_program, &failure);
        zl_code_free(code), zl_module_free(module);
    }
    if (status) print_error("%s: %s\n", zl_status_name(status), zl_error_text(failure));
    zl_error_free(failure);
    return status ? number : NULL;
}

static void serves_sixteen_threads(void **state) {
    (void)state;
    OK(zl_jit(device, count_ptx, strlen(count_ptx), NULL, &common_program, &error));
    pthread_t threads[THREAD_COUNT];
    size_t numbers[THREAD_COUNT], failed = 0;
    pthread_barrier_init(&start, NULL, THREAD_COUNT);
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        numbers[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, use_every_stage, &numbers[i]), 0);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        void *outcome = NULL;
        pthread_join(threads[i], &outcome);
        failed += outcome != NULL;
    }
    zl_program_free(common_program);
    assert_int_equal(failed, 0);
}

// The threads come first, so that they also race for all that zl sets up only once.
static const struct CMUnitTest tests[] = {
    cmocka_unit_test_setup_teardown(serves_sixteen_threads, open_device, free_device),
    {"10,000 rounds of open, load, launch and free", leaves_memory_flat, open_device, free_device,
     &(rounds){false, 10000}},
    {"40 rounds of parse, compile, launch and free", leaves_memory_flat, open_device, free_device,
     &(rounds){true, 40}},
};
int main(int argc, char **argv) {
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
