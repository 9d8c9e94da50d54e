// Makes each allocation fail in turn, and on the simulator each call of HIP, in a session that touches every
// part.
#include "exec/harness.h"

#include "exec/device/device.h"

#include <dlfcn.h>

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

static bool call_fails_now(void) { return !in_allocations && fails_now(); }

static void *from_simulator(const char *name) {
    void *library = dlopen(getenv("ZL_HIP_LIBRARY"), RTLD_NOW | RTLD_NOLOAD), *address = dlsym(library, name);
    dlclose(library);
    assert_non_null(address);
    return address;
}

static size_t count_handles(void) { return ((size_t (*)(void))from_simulator("zl_sim_count_handles"))(); }

static void count_line(void *user, const char *text, size_t size) {
    (void)user, (void)text, (void)size, line_count++;
}
static void do_nothing(void *user) { (void)user; }

typedef struct session {
    zl_code *code, *merged;
    zl_program *program;
    zl_stream *stream;
    zl_event *event;
    zl_graph *graph, *outer;
    zl_instance *instance;
    uint32_t sum, seen;
    void *block, *memory[3], *registered;
    uint32_t host[8];
} session;

static zl_status run(session *in, const char *name, const zl_arg *args, size_t arg_count) {
    const zl_kernel *kernel = NULL;
    zl_launch_options options = *SHAPE(1, 1);
    options.stream = in->stream;
    options.cooperative = strcmp(name, "meet") == 0;
    zl_status status = zl_program_kernel(in->program, name, &kernel, &error);
    return status ? status : zl_run(kernel, &options, args, arg_count, &error);
}

static bool use_memory(session *in) {
    for (zl_memory_kind kind = ZL_MEMORY_DEVICE; kind <= ZL_MEMORY_MANAGED; kind++)
        if (zl_memory_allocate(device, kind, sizeof in->host, &in->memory[kind], &error) ||
            zl_memory_fill(device, in->memory[kind], 0x07070707, 1 << kind, sizeof in->host, &error))
            return false;
    return !(zl_memory_copy_2d(device, in->memory[0], 16, in->host, 8, 4, 2, &error) ||
             zl_memory_register(device, in->host, sizeof in->host, &in->registered, &error) ||
             zl_memory_copy(device, in->host, in->memory[0], sizeof in->host, &error) ||
             zl_device_memory(device, NULL, NULL, &error));
}

static bool use_events(session *in) {
    bool done;
    double milliseconds;
    return !(zl_event_record(in->event, in->stream, &error) || zl_event_is_done(in->event, &done, &error) ||
             zl_stream_after(zl_device_stream(device), in->event, &error) ||
             zl_event_elapsed(in->event, in->event, &milliseconds, &error) ||
             zl_stream_is_done(in->stream, &done, &error) || zl_device_wait(device, &error));
}

// The call gives the graph's two branches a stream each.
static bool use_graphs(session *in) {
    const zl_kernel *kernel = NULL;
    zl_command call = {sizeof call, ZL_COMMAND_CALL, .function = do_nothing};
    if (zl_graph_create(&in->graph, &error) || zl_graph_create(&in->outer, &error) ||
        zl_program_kernel(in->program, "print_indexes", &kernel, &error) ||
        zl_capture_begin(in->stream, in->graph, NULL, 0, &error))
        return false;
    zl_command launch = {sizeof launch, ZL_COMMAND_KERNEL, kernel, .grid = {1}, .block = {1}};
    zl_command child = {sizeof child, ZL_COMMAND_GRAPH, .graph = in->graph};
    return !(zl_stream_fill(in->stream, in->memory[0], 0, 1, 4, &error) ||
             zl_event_record(in->event, in->stream, &error) ||
             zl_stream_submit(in->stream, &launch, &error) || zl_capture_end(in->stream, &error) ||
             zl_graph_add(in->outer, &child, NULL, 0, NULL, &error) ||
             zl_graph_add(in->outer, &call, NULL, 0, NULL, &error) ||
             zl_graph_instantiate(in->outer, NULL, &in->instance, &error) ||
             zl_instance_update(in->instance, in->outer, NULL, &error) ||
             zl_instance_launch(in->instance, in->stream, &error) || zl_stream_wait(in->stream, &error));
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
             zl_stream_call(in->stream, do_nothing, NULL, &error)) &&
           use_memory(in) && use_events(in) && use_graphs(in);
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
    if (is_hip) *(bool (**)(void))from_simulator("zl_sim_fails_now") = call_fails_now;
    in_allocations = row->in_allocations;
    fails_for_good = row->for_good;
    long fault = 0;
    do {
        session in = {0};
        calls_left = fault++;
        has_failed = false;
        line_count = 0;
        bool done = use_everything(&in);
        if (done) assert_true(line_count == 2 && in.block && in.sum == 10 && in.seen == 1);
        if (done) assert_true(in.host[0] == 0 && in.host[1] == 0x07070707);
        if (!done)
            REFUSED(zl_error_status(error), in_allocations ? ZL_ERROR_MEMORY : ZL_ERROR_DEVICE, "error: ");
        zl_instance_free(in.instance), zl_graph_free(in.outer), zl_graph_free(in.graph);
        zl_code_free(in.code), zl_code_free(in.merged), zl_program_free(in.program);
        zl_stream_free(in.stream), zl_event_free(in.event);
        for (size_t i = 0; i < COUNT(in.memory); i++) OK(zl_memory_free(in.memory[i], &error));
        if (in.registered) OK(zl_memory_unregister(device, in.host, &error));
        if (device) assert_int_equal(device->references, 1);
        free_device(NULL);
        if (is_hip) assert_int_equal(count_handles(), 0);
    } while (has_failed);
    calls_left = -1;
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
