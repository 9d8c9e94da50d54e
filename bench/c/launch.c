// Prints the nanoseconds of a bare HIP launch and of zl_launch, and how often zl_launch allocated.
#include "idle_hip.h"
#include "probe.h"

#include <string.h>

enum { ROUNDS = 50, BATCH = 20000 };

static unsigned long allocations;

// These take the place of the C library's for the whole process.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
EXPORTED void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
EXPORTED void *calloc(size_t count, size_t size) { return allocations++, __libc_calloc(count, size); }
EXPORTED void *realloc(void *memory, size_t size) { return allocations++, __libc_realloc(memory, size); }
EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    return allocations++, __libc_memalign(alignment, size);
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".entry empty(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) { ret; }";

static struct {
    uint32_t n;
    float a;
    void *x, *y;
} values;

static double bare_batch(void) {
    void *pointers[] = {&values.n, &values.a, (void *)&values.x, (void *)&values.y};
    double start = processor_seconds();
    for (int i = 0; i < BATCH; i++)
        if (hipModuleLaunchKernel(NULL, 4, 1, 1, 256, 1, 1, 0, NULL, pointers, NULL)) stop("a launch failed");
    return processor_seconds() - start;
}

static double zl_batch(const zl_kernel *kernel) {
    zl_launch_options options = {sizeof options, .grid = {4}, .block = {256}};
    zl_arg args[] = {ZL_VALUE(values.n), ZL_VALUE(values.a), ZL_VALUE(values.x), ZL_VALUE(values.y)};
    double start = processor_seconds();
    for (int i = 0; i < BATCH; i++) MUST(zl_launch, kernel, &options, args, 4);
    return processor_seconds() - start;
}

int main(void) {
    zl_device *device;
    zl_program *program;
    const zl_kernel *kernel;
    MUST(zl_device_open, "hip", &device);
    unsigned long before = allocations;
    MUST(zl_jit, device, ptx, strlen(ptx), NULL, &program);
    if (allocations == before) stop("zl's allocations are not being counted");
    MUST(zl_program_kernel, program, "empty", &kernel);
    double bare = bare_batch(), through_zl = zl_batch(kernel);
    before = allocations;
    for (int round = 1; round < ROUNDS; round++) {
        double seconds = bare_batch();
        bare = seconds < bare ? seconds : bare;
        seconds = zl_batch(kernel);
        through_zl = seconds < through_zl ? seconds : through_zl;
    }
    unsigned long made = allocations - before;
    if (idle_launch_count() != 2UL * ROUNDS * BATCH) stop("not every launch reached HIP");
    printf("%.2f %.2f %lu\n", bare / BATCH * 1e9, through_zl / BATCH * 1e9, made);
    return 0;
}
