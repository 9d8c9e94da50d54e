// Profiles and timers. Only lower bounds on time are tested, which no load on the machine can break.
#include "exec/kernels.h"

#include <pthread.h>
#include <time.h>

enum { NAP_MILLISECONDS = 30 };

static zl_profile *start(void) {
    zl_profile *profile = NULL;
    OK(zl_profile_start(&profile, &error));
    return profile;
}

// All zeros if there is none.
static zl_profile_row row_named(const zl_profile *profile, const char *name) {
    const zl_profile_row *row;
    for (size_t i = 0; (row = zl_profile_row_at(profile, i)); i++)
        if (!strcmp(row->name, name)) return *row;
    return (zl_profile_row){0};
}

static void launch_nothing(zl_stream *stream) {
    zl_launch_options options = {sizeof options, {1}, {32}, .stream = stream};
    OK(zl_launch(kernel("nothing"), &options, NULL, 0, &error));
}

static void sums_each_kind_of_work(void **state) {
    (void)state;
    float host[64] = {0};
    void *x = allocate(ZL_MEMORY_DEVICE, sizeof host);
    zl_profile *profile = start();
    OK(zl_memory_copy(device, x, host, sizeof host, &error));
    for (int i = 0; i < 3; i++)
        OK(zl_launch(kernel("scale"), SHAPE(1, 64), ARGS(ZL_VALUE(x), U32(64), ZL_VALUE((float){2})),
                     &error));
    OK(zl_memory_copy(device, host, x, 8, &error) || zl_memory_copy(device, host, x, 4, &error));
    OK(zl_memory_fill(device, x, 0, 4, 20, &error));
    zl_bytes *text = NULL;
    REFUSED(zl_profile_table(profile, &text, &error), ZL_ERROR_ARGUMENT, "still running");
    OK(zl_profile_stop(profile, &error) || zl_profile_stop(profile, &error));
    launch_nothing(NULL);

    const zl_profile_row *first = zl_profile_row_at(profile, 0);
    assert_string_equal(first->name, "scale");
    assert_string_equal(first->device, zl_device_describe(device)->name);
    assert_true(first->calls == 3 && first->milliseconds > 0 && !first->is_scheduled);
    zl_resources used = {sizeof used};
    OK(zl_kernel_prepare(kernel("scale"), (uint32_t[]){64, 1, 1}, &used, &error));
    assert_int_equal(first->registers, used.vector_registers);
    assert_true(on(ZL_DEVICE_CPU) ? first->occupancy == 0 : first->occupancy > 0.4 && first->occupancy <= 1);
    assert_int_equal(row_named(profile, "copy to device").bytes, sizeof host);
    assert_int_equal(row_named(profile, "copy to host").bytes, 12);
    assert_int_equal(row_named(profile, "fill").bytes, 20);
    assert_int_equal(row_named(profile, "compile scale").calls, 1);
    assert_int_equal(row_named(profile, "nothing").calls, 0);
    zl_profile_free(profile);
    OK(zl_memory_free(x, &error));
}

static void profiles_overlap_and_see_inside_graphs(void **state) {
    (void)state;
    zl_graph *graph = NULL;
    zl_instance *instance = NULL;
    zl_command command = {sizeof command, ZL_COMMAND_KERNEL, kernel("nothing"), {1}, {32}};
    OK(zl_graph_create(&graph, &error));
    for (int i = 0; i < 4; i++) OK(zl_graph_add(graph, &command, NULL, 0, NULL, &error));
    OK(zl_graph_instantiate(graph, NULL, &instance, &error));
    zl_profile *early = start();
    launch_nothing(NULL);
    zl_profile *late = start(), *dropped = start();
    OK(zl_instance_launch(instance, zl_device_stream(device), &error) || zl_profile_stop(early, &error));
    zl_profile_free(dropped);
    launch_nothing(NULL), launch_nothing(NULL);
    OK(zl_profile_stop(late, &error));
    assert_int_equal(row_named(early, "nothing").calls, 5);
    assert_int_equal(row_named(late, "nothing").calls, 6);
    zl_profile_free(early), zl_profile_free(late), zl_instance_free(instance), zl_graph_free(graph);
}

static void *launch_in_own_stream(void *launched) {
    zl_launch_options options = {sizeof options, {1}, {32}};
    zl_status status = zl_stream_create(device, NULL, &options.stream, NULL);
    for (int i = 0; i < 50 && !status; i++) status = zl_launch(launched, &options, NULL, 0, NULL);
    zl_stream_free(options.stream);
    return NULL;
}

static void outlives_threads_streams_and_the_device(void **state) {
    zl_profile *profile = start();
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, launch_in_own_stream, (void *)kernel("nothing")),
                         0);
    for (size_t i = 0; i < COUNT(threads); i++) pthread_join(threads[i], NULL);
    tear_down(state);
    zl_bytes *text = NULL;
    OK(zl_profile_stop(profile, &error) || zl_profile_table(profile, &text, &error));
    assert_int_equal(row_named(profile, "nothing").calls, 200);
    assert_null(strstr(zl_bytes_data(text), "did not end"));
    zl_bytes_free(text), zl_profile_free(profile);
}

static void leaves_a_failure_to_the_next_wait(void **state) {
    (void)state;
    void *begun = allocate(ZL_MEMORY_DEVICE, 4);
    zl_profile *profile = start();
    OK(zl_launch(kernel("fail"), SHAPE(1, 1), ARGS(ZL_VALUE(begun), U32(0), U32(1)), &error));
    OK(zl_profile_stop(profile, &error));
    assert_int_equal(row_named(profile, "fail").calls, 1);
    REFUSED(zl_device_wait(device, &error), ZL_ERROR_TRAP, "trap");
    zl_profile_free(profile);
    OK(zl_memory_free(begun, &error));
}

static void nap(void *unused) { (void)unused, usleep(NAP_MILLISECONDS * 1000); }

static void nap_while_compiling(void *user, zl_log_level level, const char *message) {
    (void)level;
    for (int i = 0; i < 3 && strstr(message, "lowered"); i++) nap(user);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

// The stream naps once before the compilation and once after it, and the compilation three times.
static void a_timer_leaves_out_compiling(void **state) {
    (void)state;
    SKIP_UNLESS(!on(ZL_DEVICE_HIP), "the simulator's clock counts only its own work");
    zl_stream *stream = zl_device_stream(device);
    zl_timer *timer = NULL;
    double timed = 0, started = now();
    zl_log_set(ZL_LOG_INFO, nap_while_compiling, NULL);
    OK(zl_timer_start(stream, &timer, &error) || zl_stream_call(stream, nap, NULL, &error) ||
       zl_stream_wait(stream, &error));
    launch_nothing(stream);
    OK(zl_stream_call(stream, nap, NULL, &error));
    REFUSED(zl_timer_elapsed(timer, &timed, &error), ZL_ERROR_ARGUMENT, "not been stopped");
    OK(zl_timer_stop(timer, &error) || zl_timer_elapsed(timer, &timed, &error));
    zl_log_set(ZL_LOG_ERROR, NULL, NULL);
    assert_true(timed >= 2 * NAP_MILLISECONDS - 1);
    assert_true(now() - started - timed >= 3 * NAP_MILLISECONDS - 1);
    zl_timer_free(timer);
}

static void a_timer_keeps_the_work_that_runs_during_a_compilation(void **state) {
    (void)state;
    SKIP_UNLESS(!on(ZL_DEVICE_HIP), "the simulator's clock counts only its own work");
    zl_stream *stream = zl_device_stream(device);
    zl_timer *timer = NULL;
    double timed = 0;
    zl_log_set(ZL_LOG_INFO, nap_while_compiling, NULL);
    OK(zl_timer_start(stream, &timer, &error) || zl_stream_call(stream, nap, NULL, &error));
    launch_nothing(stream);
    OK(zl_timer_stop(timer, &error) || zl_timer_elapsed(timer, &timed, &error));
    zl_log_set(ZL_LOG_ERROR, NULL, NULL);
    assert_true(timed >= NAP_MILLISECONDS - 1);
    zl_timer_free(timer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(sums_each_kind_of_work),
        TEST(profiles_overlap_and_see_inside_graphs),
        cmocka_unit_test_setup(outlives_threads_streams_and_the_device, set_up),
        TEST(leaves_a_failure_to_the_next_wait),
        TEST(a_timer_leaves_out_compiling),
        TEST(a_timer_keeps_the_work_that_runs_during_a_compilation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
