// Gives each test cpu.ptx as a program on a fresh cpu device, and a minute to live.
#ifndef CPU_H
#define CPU_H

#include "exec/harness.h"
#include "zl/zl.h"

static zl_program *program;

static inline int set_up(void **state) {
    zl_module *module = NULL;
    alarm(60);
    open_device(state);
    OK(zl_parse_file(SOURCE_DIR "/tests/exec/cpu.ptx", NULL, &module, &error) ||
       zl_jit_module(device, module, NULL, &program, &error));
    zl_module_free(module);
    return 0;
}

static inline int tear_down(void **state) {
    zl_program_free(program);
    return free_device(state);
}

static inline const zl_kernel *kernel(const char *name) { return kernel_of(program, name); }

static inline zl_stream *independent_stream(void) {
    zl_stream *stream = NULL;
    OK(zl_stream_create(device, &(zl_stream_options){sizeof(zl_stream_options), .independent = true}, &stream,
                        &error));
    return stream;
}

#define IN_STREAM(queue, blocks)                                                                             \
    (&(zl_launch_options){sizeof(zl_launch_options), {blocks}, {1}, .stream = (queue)})
#define POINTER(value) ZL_VALUE((void *){value})
#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)
#define ROW(name, function, type, ...)                                                                       \
    {                                                                                                        \
        name, function, set_up, tear_down, &(type) { __VA_ARGS__ }                                           \
    }

#endif
