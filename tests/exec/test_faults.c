// Makes each allocation fail in turn, and on a GPU each use of its runtime, in a session that touches every
// part.
#include "exec/harness.h"

#include "exec/devices/gpu.h"

static long calls_left = -1; // Until the fault.
static bool fails_for_good, has_failed;
static size_t line_count;

static bool fails_now(void) {
    bool fails = calls_left == 0 || (has_failed && fails_for_good);
    calls_left -= calls_left >= 0;
    has_failed |= fails;
    return fails;
}

static bool in_allocations;

// The linker sends zl's allocations here.
void *__real_zli_malloc(size_t size);
void *__real_zli_calloc(size_t count, size_t size);
void *__real_zli_realloc(void *memory, size_t size);
void *__wrap_zli_malloc(size_t size) {
    return in_allocations && fails_now() ? NULL : __real_zli_malloc(size);
}
void *__wrap_zli_calloc(size_t count, size_t size) {
    return in_allocations && fails_now() ? NULL : __real_zli_calloc(count, size);
}
void *__wrap_zli_realloc(void *memory, size_t size) {
    return in_allocations && fails_now() ? NULL : __real_zli_realloc(memory, size);
}

static int (*real_enter)(const zl_device *device, intptr_t *previous);

static int enter_or_fail(const zl_device *entered, intptr_t *previous) {
    enum { UNKNOWN_ERROR = 999 };
    return !in_allocations && fails_now() ? UNKNOWN_ERROR : real_enter(entered, previous);
}

static void count_line(void *user, const char *text, size_t size) {
    (void)user, (void)text, (void)size, line_count++;
}
static void do_nothing(void *user) { (void)user; }

typedef struct session {
    zl_code *code, *merged;
    zl_program *program;
    zl_stream *stream;
    zl_event *event;
    uint32_t sum, seen;
    void *block;
} session;

static zl_status run(session *in, const char *name, const zl_arg *args, size_t arg_count) {
    const zl_kernel *kernel = NULL;
    zl_launch_options options = *SHAPE(1, 1);
    options.stream = in->stream;
    options.cooperative = strcmp(name, "meet") == 0;
    zl_status status = zl_program_kernel(in->program, name, &kernel, &error);
    return status ? status : zl_run(kernel, &options, args, arg_count, &error);
}

static bool use_everything(session *in) {
    uint32_t mark;
    if (zl_device_open(NULL, &device, &error)) return false;
    zl_device_set_print(device, count_line, NULL);
    return !(zl_code_open_file(BUILD_DIR "/tests/exec/services.zlc", &in->code, &error) ||
             zl_code_merge((const zl_code *[]){in->code}, 1, &in->merged, &error) ||
             zl_device_set_limit(device, ZL_LIMIT_PRINTF, 1024, &error) ||
             zl_program_load(device, in->merged, &in->program, &error) ||
             zl_stream_create(device, NULL, &in->stream, &error) ||
             zl_event_create(device, NULL, &in->event, &error) || run(in, "print_indexes", NULL, 0) ||
             run(in, "allocate", ARGS(ZL_OUT(&in->block, 8), ZL_VALUE((uint64_t){4}))) ||
             run(in, "recurse", ARGS(ZL_OUT(&in->sum, 4), U32(4))) ||
             run(in, "meet", ARGS(ZL_OUT(&mark, 4), ZL_OUT(&in->seen, 4))) ||
             zl_stream_call(in->stream, do_nothing, NULL, &error) ||
             zl_event_record(in->event, in->stream, &error) || zl_event_wait(in->event, &error));
}

typedef struct {
    bool in_allocations, for_good;
} faults;

static void fails_cleanly(void **state) {
    const faults *row = *state;
    open_device(NULL);
    bool is_hip = on(ZL_DEVICE_HIP);
    free_device(NULL);
    SKIP_UNLESS(row->in_allocations || is_hip, "the CPU has no runtime");
    zli_vendor *hip = (zli_vendor *)zli_hip_vendor();
    if (!real_enter) real_enter = hip->enter;
    hip->enter = enter_or_fail;
    in_allocations = row->in_allocations;
    fails_for_good = row->for_good;
    long fault = 0;
    do {
        session in = {0};
        calls_left = fault++;
        has_failed = false;
        line_count = 0;
        bool done = use_everything(&in);
        bool was_hit = has_failed;
        calls_left = -1;
        has_failed = false;
        if (done) assert_true(line_count == 1 && in.block && in.sum == 10 && in.seen == 1);
        if (!done)
            REFUSED(zl_error_status(error), in_allocations ? ZL_ERROR_MEMORY : ZL_ERROR_DEVICE, "error: ");
        zl_code_free(in.code), zl_code_free(in.merged), zl_program_free(in.program);
        zl_stream_free(in.stream), zl_event_free(in.event);
        if (device) assert_int_equal(device->references, 1);
        free_device(NULL);
        if (!was_hit) break;
    } while (true);
    print_message("%ld faults\n", fault - 1);
    assert_true(fault > 40);
}

#define FAULTS(name, ...)                                                                                    \
    {                                                                                                        \
        name, fails_cleanly, .initial_state = &(faults) { __VA_ARGS__ }                                      \
    }
static const struct CMUnitTest tests[] = {
    FAULTS("one allocation", true, false),
    FAULTS("every allocation from one on", true, true),
    FAULTS("one call of the runtime", false, false),
    FAULTS("every call of the runtime from one on", false, true),
};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
