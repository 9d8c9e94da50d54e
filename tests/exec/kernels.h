// Gives each test kernels.ptx as a program on a fresh device.
#ifndef KERNELS_H
#define KERNELS_H

#include "exec/harness.h"
#include "zl/zl.h"

#include <dlfcn.h>

static zl_program *program;

static inline zl_module *parse_kernels(void) {
    const char *path = getenv("ZL_TEST_KERNELS"); // For a run on a machine that lacks the sources.
    zl_module *module = NULL;
    OK(zl_parse_file(path ? path : SOURCE_DIR "/tests/exec/kernels.ptx",
                     &(zl_parse_options){sizeof(zl_parse_options), "kernels.ptx"}, &module, &error));
    return module;
}

static inline void load_kernels(const zl_jit_options *options) {
    zl_module *module = parse_kernels();
    zl_program_free(program);
    OK(zl_jit_module(device, module, options, &program, &error));
    zl_module_free(module);
}

static inline void load_text(const char *ptx, const zl_jit_options *options) {
    zl_program_free(program);
    OK(zl_jit(device, ptx, strlen(ptx), options, &program, &error));
}

/// `function` is the address of a pointer to a function.
static inline void find_in_hip(const char *name, void *function) {
    void *library = dlopen(getenv("ZL_HIP_LIBRARY"), RTLD_NOW | RTLD_NOLOAD), *address = dlsym(library, name);
    memcpy(function, (void *)&address, sizeof address);
    dlclose(library);
}

static inline int set_up(void **state) {
    open_device(state);
    load_kernels(NULL);
    return 0;
}

static inline int tear_down(void **state) {
    zl_program_free(program);
    program = NULL;
    return free_device(state);
}

static inline const zl_kernel *kernel(const char *name) { return kernel_of(program, name); }

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)
#define ROW(name, function, type, ...)                                                                       \
    {                                                                                                        \
        name, function, set_up, tear_down, &(type) { __VA_ARGS__ }                                           \
    }

#endif
