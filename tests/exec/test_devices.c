// Devices, memory, streams and events, with no kernel.
#include "exec/harness.h"

#include <pthread.h>
#include <semaphore.h>

static void is_shared_and_listed(void **state) {
    (void)state;
    const zl_device_info *info = zl_device_describe(device);
    zl_device *again = NULL;
    OK(zl_device_open(info->name, &again, &error));
    assert_ptr_equal(again, device);
    zl_device_free(again);
    size_t count = 0, times_listed = 0;
    for (; zl_device_enumerate(count); count++)
        times_listed += strcmp(zl_device_enumerate(count), info->name) == 0;
    assert_int_equal(times_listed, 1);
    assert_string_equal(zl_device_enumerate(count - 1), "cpu");
    assert_int_equal(info->max_threads, 1024);
    assert_true(info->max_shared_bytes >= 64 << 10 && info->multiprocessors && *info->product);
    if (on(ZL_DEVICE_HIP) && getenv("ZL_SIM_ARCH")) assert_string_equal(info->target, getenv("ZL_SIM_ARCH"));
    uint64_t free_bytes = 0, total_bytes = 0;
    OK(zl_device_memory(device, &free_bytes, &total_bytes, &error));
    assert_true(free_bytes && free_bytes <= total_bytes && total_bytes == info->memory_bytes);
}

static void refuses_wrong_names(void **state) {
    (void)state;
    static const char *const names[] = {"gpu", "hip:", "hip:-1", "hip:1x", "cpus", "HIP", "cuda:99999999999"};
    zl_device *other = device;
    for (size_t i = 0; i < COUNT(names); i++)
        REFUSED(zl_device_open(names[i], &other, &error), ZL_ERROR_ARGUMENT, "use cpu, hip, hip:N");
    assert_null(other);
    REFUSED(zl_device_open("cpu:1", &other, &error), ZL_ERROR_NO_DEVICE, "the last is cpu:0");
}

static void copies_through_each_kind(void **state) {
    (void)state;
    enum { BYTES = 300001 };
    static uint8_t sent[BYTES], got[BYTES];
    for (size_t i = 0; i < BYTES; i++) sent[i] = (uint8_t)(i * 7 + i / 256);
    char *stops[] = {allocate(ZL_MEMORY_DEVICE, BYTES), allocate(ZL_MEMORY_PINNED, BYTES),
                     allocate(ZL_MEMORY_MANAGED, BYTES)};
    zl_stream *stream = zl_device_stream(device);
    OK(zl_stream_copy(stream, stops[0], sent, BYTES, &error));
    OK(zl_stream_copy(stream, stops[1], stops[0], BYTES, &error));
    OK(zl_stream_copy(stream, stops[2], stops[1], BYTES, &error));
    OK(zl_memory_copy(device, got, stops[2], BYTES, &error));
    assert_memory_equal(got, sent, BYTES);
    assert_memory_equal(stops[1], sent, BYTES);
    for (zl_memory_kind kind = 0; kind < COUNT(stops); kind++) {
        zl_memory_info info = {.size = sizeof info};
        assert_int_equal((uintptr_t)stops[kind] % 256, 0);
        assert_true(zl_memory_find(stops[kind] + BYTES - 1, &info));
        assert_true(info.start == stops[kind] && info.bytes == BYTES && info.kind == kind &&
                    info.device == device);
        assert_false(zl_memory_find(stops[kind] + BYTES, &info));
        OK(zl_memory_free(stops[kind], &error));
    }
}

static void fills_and_copies_rectangles(void **state) {
    (void)state;
    uint8_t *memory = allocate(ZL_MEMORY_DEVICE, 24), got[24];
    OK(zl_memory_fill_2d(device, memory + 2, 8, 0x0201, 2, 4, 3, &error));
    OK(zl_memory_fill(device, memory + 20, 0x06050403, 4, 4, &error));
    OK(zl_memory_copy(device, got, memory, 24, &error));
    assert_memory_equal(got, "\0\0\1\2\1\2\0\0\0\0\1\2\1\2\0\0\0\0\1\2\3\4\5\6", 24);
    memset(got, 9, sizeof got);
    OK(zl_memory_copy_2d(device, got, 3, memory + 3, 8, 2, 3, &error));
    assert_memory_equal(got, "\2\1\11\2\1\11\2\3\11", 9);
    OK(zl_memory_free(memory, &error));
}

static void refuses_wrong_memory(void **state) {
    (void)state;
    char *memory = allocate(ZL_MEMORY_DEVICE, 100), host[200] = "";
    void *huge = host;
    REFUSED(zl_memory_copy(device, memory + 1, host, 100, &error), ZL_ERROR_ARGUMENT,
            "the destination is 100 bytes at offset 1 of an allocation of 100 bytes");
    REFUSED(zl_memory_copy_2d(device, host, 10, memory, 50, 10, 3, &error), ZL_ERROR_ARGUMENT,
            "the source is 110 bytes");
    REFUSED(zl_memory_copy_2d(device, host, 4, memory, 8, 8, 2, &error), ZL_ERROR_ARGUMENT,
            "pitch of 4 bytes");
    REFUSED(zl_memory_copy_2d(device, host, SIZE_MAX, memory, 8, 8, 3, &error), ZL_ERROR_ARGUMENT,
            "past the end");
    REFUSED(zl_memory_copy(device, memory, NULL, 1, &error), ZL_ERROR_ARGUMENT, "the source is NULL");
    REFUSED(zl_memory_fill(device, memory + 2, 0, 4, 8, &error), ZL_ERROR_ARGUMENT, "multiples of");
    REFUSED(zl_memory_fill(device, memory, 0, 3, 9, &error), ZL_ERROR_ARGUMENT, "1, 2 or 4 bytes");
    REFUSED(zl_memory_allocate(device, ZL_MEMORY_DEVICE, 1ULL << 50, &huge, &error), ZL_ERROR_MEMORY,
            "1125899906842624 bytes");
    assert_null(huge);
    REFUSED(zl_memory_free(memory + 1, &error), ZL_ERROR_ARGUMENT, "not an address from zl_memory_allocate");
    OK(zl_memory_free(memory, &error));
    REFUSED(zl_memory_free(memory, &error), ZL_ERROR_ARGUMENT, "freed already");
}

static void registers_host_memory(void **state) {
    (void)state;
    _Alignas(4096) static char host[8192];
    void *address = NULL;
    OK(zl_memory_register(device, host, 4096, &address, &error));
    OK(zl_memory_fill(device, address, 7, 1, 4096, &error));
    assert_true(host[4095] == 7 && host[4096] == 0);
    REFUSED(zl_memory_register(device, host + 4000, 100, NULL, &error), ZL_ERROR_ARGUMENT, "overlap");
    REFUSED(zl_memory_free(host, &error), ZL_ERROR_ARGUMENT, "not an address from");
    OK(zl_memory_unregister(device, host, &error));
    REFUSED(zl_memory_unregister(device, host, &error), ZL_ERROR_ARGUMENT, "no registered memory");
}

static char trail[8];
static sem_t gate;

static void note(void *letter) { strncat(trail, letter, 1); }
static void hold(void *unused) { (void)unused, sem_wait(&gate); }

static zl_stream *make_stream(bool independent) {
    zl_stream *stream = NULL;
    OK(zl_stream_create(device, &(zl_stream_options){sizeof(zl_stream_options), .independent = independent},
                        &stream, &error));
    return stream;
}

static void orders_streams_as_cuda_does(void **state) {
    (void)state;
    SKIP_UNLESS(on(ZL_DEVICE_CPU), "a GPU may run all callbacks on one thread");
    zl_stream *held = make_stream(false), *free_running = make_stream(true), *own = zl_device_stream(device);
    zl_event *event = NULL;
    bool done = true;
    *trail = 0;
    sem_init(&gate, 0, 0);
    OK(zl_event_create(device, NULL, &event, &error));
    OK(zl_stream_call(held, hold, NULL, &error) || zl_stream_call(held, note, "b", &error));
    OK(zl_stream_call(own, note, "c", &error) || zl_event_record(event, NULL, &error));
    OK(zl_stream_call(free_running, note, "a", &error) || zl_stream_wait(free_running, &error));
    OK(zl_stream_after(free_running, event, &error) || zl_stream_call(free_running, note, "d", &error));
    OK(zl_event_is_done(event, &done, &error));
    assert_false(done);
    OK(zl_stream_is_done(free_running, &done, &error));
    assert_false(done);
    assert_string_equal(trail, "a");
    zl_stream_free(held);
    zl_event_free(event);
    sem_post(&gate);
    OK(zl_stream_wait(free_running, &error));
    assert_string_equal(trail, "abcd");
    zl_stream_free(free_running);
}

static void nap(void *unused) { (void)unused, usleep(2000); }

static void times_events(void **state) {
    (void)state;
    zl_stream *stream = make_stream(false), *wrapped = NULL;
    zl_event *start = NULL, *end = NULL;
    double milliseconds = 0;
    bool done = false;
    OK(zl_stream_wrap(device, zl_stream_native(stream), &wrapped, &error));
    OK(zl_event_create(device, NULL, &start, &error) || zl_event_create(device, NULL, &end, &error));
    OK(zl_event_is_done(start, &done, &error));
    assert_true(done);
    REFUSED(zl_event_elapsed(start, end, &milliseconds, &error), ZL_ERROR_ARGUMENT, "never recorded");
    OK(zl_event_record(start, wrapped, &error) || zl_stream_call(wrapped, nap, NULL, &error));
    zl_stream_free(wrapped);
    OK(zl_event_record(end, stream, &error) || zl_event_elapsed(start, end, &milliseconds, &error));
    assert_true(milliseconds >= (on(ZL_DEVICE_HIP) ? 0 : 1.9)); // The simulator has a clock of its own.
    zl_event_free(start);
    zl_event_free(end);
    zl_stream_free(stream);
}

static void outlives_its_handle(void **state) {
    (void)state;
    char *memory = allocate(ZL_MEMORY_PINNED, 1 << 20);
    zl_stream *stream = make_stream(true);
    free_device(NULL);
    OK(zl_stream_fill(stream, memory, 5, 1, 1 << 20, &error) || zl_stream_wait(stream, &error));
    assert_int_equal(memory[(1 << 20) - 1], 5);
    OK(zl_stream_fill(stream, memory, 6, 1, 1 << 20, &error));
    zl_stream_free(stream);
    OK(zl_memory_free(memory, &error));
    assert_false(zl_memory_find(memory, NULL));
}

static bool child_of_cpu(void) {
    *trail = 0;
    return !zl_stream_call(zl_device_stream(device), note, "c", NULL) && !zl_device_wait(device, NULL) &&
           strcmp(trail, "c") == 0;
}

static bool child_of_gpu(void) {
    void *memory;
    return zl_memory_allocate(device, ZL_MEMORY_DEVICE, 4, &memory, &error) == ZL_ERROR_NO_DEVICE &&
           strstr(zl_error_text(error), "spawn");
}

static void survives_fork(void **state) {
    (void)state;
    if (!on(ZL_DEVICE_CPU)) {
        assert_in_child(child_of_gpu);
        return;
    }
    sem_init(&gate, 0, 0);
    OK(zl_stream_call(zl_device_stream(device), hold, NULL, &error) ||
       zl_stream_call(zl_device_stream(device), note, "p", &error));
    assert_in_child(child_of_cpu);
    *trail = 0;
    sem_post(&gate);
    OK(zl_device_wait(device, &error));
    assert_string_equal(trail, "p");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, open_device, free_device)
static const struct CMUnitTest tests[] = {
    TEST(is_shared_and_listed),        TEST(refuses_wrong_names),
    TEST(copies_through_each_kind),    TEST(fills_and_copies_rectangles),
    TEST(refuses_wrong_memory),        TEST(registers_host_memory),
    TEST(orders_streams_as_cuda_does), TEST(times_events),
    TEST(outlives_its_handle),         TEST(survives_fork),
};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
