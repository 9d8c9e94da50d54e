// What the tests of devices share. They run on the device that ZL_DEVICE names, opened afresh for each test.
#ifndef HARNESS_H
#define HARNESS_H

#include "zl/launch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static zl_error *error;
static zl_device *device;

#define OK(call)                                                                                             \
    do {                                                                                                     \
        if (call) fail_msg("%s", zl_error_text(error));                                                      \
    } while (0)

static inline void check_refusal(zl_status got, zl_status status, const char *words, const char *file,
                                 int line) {
    if (got != status || !strstr(zl_error_text(error), words)) {
        print_error("wanted %s with \"%s\", and got %s: %s\n", zl_status_name(status), words,
                    zl_status_name(got), zl_error_text(error));
        _fail(file, line);
    }
    zl_error_free(error);
    error = NULL;
}
/// The call gives `status`, and the error's text holds `words`.
#define REFUSED(call, status, words) check_refusal(call, status, words, __FILE__, __LINE__)

#define SKIP_UNLESS(condition, reason)                                                                       \
    do {                                                                                                     \
        if (condition) break;                                                                                \
        print_message("skipped: %s\n", reason);                                                              \
        skip();                                                                                              \
    } while (0)

static inline bool on(zl_device_kind kind) { return zl_device_describe(device)->kind == kind; }

static inline int open_device(void **state) {
    (void)state;
    error = NULL;
    OK(zl_device_open(NULL, &device, &error));
    return 0;
}

static inline int free_device(void **state) {
    (void)state;
    zl_device_free(device);
    device = NULL;
    return 0;
}

static inline void *allocate(zl_memory_kind kind, size_t bytes) {
    void *memory = NULL;
    OK(zl_memory_allocate(device, kind, bytes, &memory, &error));
    OK(zl_memory_fill(device, memory, 0, 1, bytes, &error));
    return memory;
}

static inline const zl_kernel *kernel_of(zl_program *program, const char *name) {
    const zl_kernel *kernel = NULL;
    OK(zl_program_kernel(program, name, &kernel, &error));
    return kernel;
}

#define SHAPE(blocks, threads)                                                                               \
    (&(zl_launch_options){.size = sizeof(zl_launch_options), .grid = {blocks}, .block = {threads}})
/// Both the list and the count of arguments.
#define ARGS(...) (zl_arg[]){__VA_ARGS__}, COUNT(((zl_arg[]){__VA_ARGS__}))
#define U32(value) ZL_VALUE((uint32_t){value})

/// Runs `function` in a child process, which must give true within a minute.
static inline void assert_in_child(bool (*function)(void)) {
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        alarm(60);
        _exit(!function());
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static inline uint32_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(*seed >> 33);
}

#endif
