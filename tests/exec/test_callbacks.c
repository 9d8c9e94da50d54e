// The host's functions that zl calls: a stream's callback, the print function, and the one that interrupts.
#include "exec/kernels.h"

#include <semaphore.h>

typedef struct handles {
    zl_device *device;
    zl_program *program;
    zl_stream *stream;
    zl_event *event;
    void *memory;
    const zl_kernel *kernel;
    size_t refused_count, call_count;
} handles;

static void do_nothing(void *user) { (void)user; }

static void call_zl(void *user) {
    handles *in = user;
    void *memory;
    bool done;
    char byte;
    zl_status statuses[] = {
        zl_device_wait(device, NULL),
        zl_device_try_drain(device, NULL),
        zl_device_set_limit(device, ZL_LIMIT_STACK, 4096, NULL),
        zl_memory_allocate(device, ZL_MEMORY_DEVICE, 4, &memory, NULL),
        zl_memory_copy(device, &byte, in->memory, 1, NULL),
        zl_stream_wait(in->stream, NULL),
        zl_stream_is_done(in->stream, &done, NULL),
        zl_stream_call(in->stream, do_nothing, NULL, NULL),
        zl_event_record(in->event, NULL, NULL),
        zl_event_wait(in->event, NULL),
        zl_run(in->kernel, SHAPE(1, 1), NULL, 0, NULL),
        zl_kernel_prepare(in->kernel, NULL, NULL, NULL),
    };
    in->call_count = COUNT(statuses);
    for (size_t i = 0; i < COUNT(statuses); i++) in->refused_count += statuses[i] == ZL_ERROR_ARGUMENT;
    zl_device_drain(device);
    zl_device_set_print(device, NULL, NULL);
    in->refused_count += zl_memory_free(in->memory, NULL) != ZL_OK;
    zl_program_free(in->program), zl_stream_free(in->stream), zl_event_free(in->event);
    zl_device_free(in->device);
}

static void print_and_call_zl(void *user, const char *text, size_t size) {
    (void)text, (void)size, call_zl(user);
}

typedef struct {
    bool prints;
} caller;

static void may_only_free(void **state) {
    const caller *row = *state;
    handles in = {.program = program, .memory = allocate(ZL_MEMORY_DEVICE, 4), .kernel = kernel("nothing")};
    alarm(60);
    OK(zl_device_open(NULL, &in.device, &error) || zl_stream_create(device, NULL, &in.stream, &error) ||
       zl_event_create(device, NULL, &in.event, &error));
    zl_device_set_print(device, print_and_call_zl, &in);
    OK(zl_launch(kernel(row->prints ? "print_indexes" : "nothing"), SHAPE(1, 1), NULL, 0, &error));
    program = NULL;
    if (!row->prints) OK(zl_stream_call(zl_device_stream(device), call_zl, &in, &error));
    OK(zl_device_wait(device, &error));
    assert_true(in.call_count && in.refused_count == in.call_count);
    assert_false(zl_memory_find(in.memory, NULL));
}

static sem_t gate;
static void hold(void *unused) { (void)unused, sem_wait(&gate); }
static bool give_up(void *count) { return ++*(int *)count % 2 == 0; }

static void interrupts_waits(void **state) {
    (void)state;
    zl_stream *stream = NULL;
    zl_event *event = NULL;
    char *memory = allocate(ZL_MEMORY_DEVICE, 4), byte = 7;
    int count = 0;
    alarm(60);
    sem_init(&gate, 0, 0);
    OK(zl_stream_create(device, NULL, &stream, &error) || zl_event_create(device, NULL, &event, &error) ||
       zl_stream_call(stream, hold, NULL, &error) || zl_event_record(event, stream, &error));
    zl_interrupt_set(give_up, &count);
    REFUSED(zl_stream_wait(stream, &error), ZL_ERROR_INTERRUPTED, "goes on");
    REFUSED(zl_event_wait(event, &error), ZL_ERROR_INTERRUPTED, "goes on");
    REFUSED(zl_device_wait(device, &error), ZL_ERROR_INTERRUPTED, "goes on");
    REFUSED(zl_memory_copy(device, &byte, memory, 1, &error), ZL_ERROR_INTERRUPTED, "goes on");
    zl_stream_free(stream), zl_event_free(event);
    OK(zl_memory_free(memory, &error));
    assert_int_equal(count, 10);
    assert_true(zl_memory_find(memory, NULL));
    zl_interrupt_set(NULL, NULL);
    sem_post(&gate);
    OK(zl_device_wait(device, &error));
    assert_false(zl_memory_find(memory, NULL));
    assert_int_equal(byte, 7);
}

static const struct CMUnitTest tests[] = {
    ROW("a stream's callback", may_only_free, caller, false),
    ROW("a print function", may_only_free, caller, true),
    TEST(interrupts_waits),
};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
