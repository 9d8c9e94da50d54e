// A module with a variable, a barrier, a call and a failure to report, and its use from start to end.
#ifndef COUNT_H
#define COUNT_H

#include "exec/harness.h"
#include "zl/zl.h"

static const char count_ptx[] =
    ".version 8.0\n.target sm_80\n.address_size 64\n"
    ".global .u32 step = 3;\n"
    ".func (.reg .b32 r) twice(.reg .b32 x) { add.u32 r, x, x; }\n"
    ".entry count(.param .u64 out) { .reg .b32 %t, %x; .reg .b64 %a; .reg .pred %p; .shared .u32 common;\n"
    "mov.u32 %t, %tid.x; ld.global.u32 %x, [step]; st.shared.u32 [common], %x; bar.sync 0;\n"
    "ld.shared.u32 %x, [common]; call (%x), twice, (%x); setp.eq.u32 %p, %x, 0; @%p trap;\n"
    "ld.param.u64 %a, [out]; mad.wide.u32 %a, %t, 4, %a; mul.lo.u32 %x, %x, %t; st.global.u32 [%a], %x; }\n";

/// Gives ZL_ERROR_ASSERT, with no error, for a wrong result. Any thread may call it.
static inline zl_status run_count(zl_program *program, zl_error **failure) {
    const zl_kernel *kernel = NULL;
    uint32_t out[4] = {0};
    zl_status status = zl_program_kernel(program, "count", &kernel, failure);
    if (!status) status = zl_run(kernel, SHAPE(1, 4), ARGS(ZL_OUT(out, sizeof out)), failure);
    return status || (out[1] == 6 && out[3] == 18) ? status : ZL_ERROR_ASSERT;
}

static inline zl_status jit_count(const zl_jit_options *options, zl_error **failure) {
    zl_program *program = NULL;
    zl_status status = zl_jit(device, count_ptx, strlen(count_ptx), options, &program, failure);
    if (!status) status = run_count(program, failure);
    zl_program_free(program);
    return status;
}

static inline zl_status load_count(const zl_code *code, zl_error **failure) {
    zl_program *program = NULL;
    zl_status status = zl_program_load(device, code, &program, failure);
    if (!status) status = run_count(program, failure);
    zl_program_free(program);
    return status;
}

static inline zl_module *parse(const char *ptx) {
    zl_module *module = NULL;
    OK(zl_parse(ptx, strlen(ptx), NULL, &module, &error));
    return module;
}

#define LOWERING(...) (&(zl_lower_options){sizeof(zl_lower_options), __VA_ARGS__})
#define JIT(...) (&(zl_jit_options){sizeof(zl_jit_options), __VA_ARGS__})

#endif
