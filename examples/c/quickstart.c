// From a string of PTX to a result, on the best device that the machine has.
#include <stdio.h>
#include <string.h>
#include <zl/zl.h>

static const char ptx[] = ".version 7.0\n.target sm_80\n.address_size 64\n"
                          ".visible .entry scale(.param .u64 x, .param .f32 factor) {\n"
                          "  .reg .b32 %i; .reg .b64 %at; .reg .f32 %x, %factor;\n"
                          "  ld.param.u64 %at, [x];       ld.param.f32 %factor, [factor];\n"
                          "  mov.u32 %i, %tid.x;          mad.wide.u32 %at, %i, 4, %at;\n"
                          "  ld.f32 %x, [%at];            mul.f32 %x, %x, %factor;\n"
                          "  st.f32 [%at], %x;            ret;\n}\n";

int main(void) {
    float x[4] = {1, 2, 3, 4}, factor = 2.5F;
    zl_error *error = NULL;
    zl_device *device = NULL;
    zl_program *program = NULL;
    const zl_kernel *kernel = NULL;
    zl_arg args[] = {ZL_INOUT(x, sizeof x), ZL_VALUE(factor)};
    zl_launch_options launch = {.size = sizeof launch, .grid = {1}, .block = {4}};
    bool failed =
        zl_device_open(NULL, &device, &error) || zl_jit(device, ptx, strlen(ptx), NULL, &program, &error) ||
        zl_program_kernel(program, "scale", &kernel, &error) || zl_run(kernel, &launch, args, 2, &error);
    failed ? fprintf(stderr, "%s\n", zl_error_text(error)) : printf("%g %g %g %g\n", x[0], x[1], x[2], x[3]);
    zl_error_free(error);
    zl_program_free(program);
    zl_device_free(device);
    return failed;
}
