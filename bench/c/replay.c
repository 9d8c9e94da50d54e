// Prints the nanoseconds that each of a run of empty kernels takes when launched, and when replayed as a
// graph.
#include "probe.h"

#include <string.h>

enum { ROUNDS = 30, REPEATS = 20, KERNELS = 100 };

static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".entry empty(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) { ret; }";

static void launch_all(const zl_kernel *kernel, zl_stream *stream) {
    uint32_t n = 0;
    float a = 0;
    void *x = NULL, *y = NULL;
    zl_launch_options options = {sizeof options, {1}, {32}, .stream = stream};
    zl_arg args[] = {ZL_VALUE(n), ZL_VALUE(a), ZL_VALUE(x), ZL_VALUE(y)};
    for (int i = 0; i < KERNELS; i++) MUST(zl_launch, kernel, &options, args, 4);
}

// The processor time of all threads, up to the end of the work.
static double nanoseconds_each(const zl_kernel *kernel, zl_instance *instance, zl_stream *stream) {
    double start = processor_seconds();
    for (int i = 0; i < REPEATS; i++) {
        if (instance)
            MUST(zl_instance_launch, instance, stream);
        else
            launch_all(kernel, stream);
    }
    MUST(zl_stream_wait, stream);
    return (processor_seconds() - start) / (REPEATS * KERNELS) * 1e9;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
    zl_device *device;
    zl_program *program;
    const zl_kernel *kernel;
    zl_stream *stream;
    zl_graph *graph;
    zl_instance *instance;
    MUST(zl_device_open, NULL, &device);
    MUST(zl_jit, device, ptx, strlen(ptx), NULL, &program);
    MUST(zl_program_kernel, program, "empty", &kernel);
    MUST(zl_stream_create, device, NULL, &stream);
    MUST(zl_graph_create, &graph);
    MUST(zl_capture_begin, stream, graph, NULL, 0);
    launch_all(kernel, stream);
    MUST(zl_capture_end, stream);
    if (zl_graph_describe(graph)->node_count != KERNELS) stop("not every launch was captured");
    MUST(zl_graph_instantiate, graph, NULL, &instance);
    double launched[ROUNDS], replayed[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        launched[round] = nanoseconds_each(kernel, NULL, stream);
        replayed[round] = nanoseconds_each(kernel, instance, stream);
    }
    qsort(launched, ROUNDS, sizeof *launched, compare);
    qsort(replayed, ROUNDS, sizeof *replayed, compare);
    printf("%.2f %.2f\n", launched[ROUNDS / 2], replayed[ROUNDS / 2]);
    return 0;
}
