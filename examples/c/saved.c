/* An application that ships its kernels compiled, for several GPUs in one file. It links no LLVM and no
 * parser. zl compile examples/kernels/saxpy.ptx -t gfx1100 -t gfx942 -t gfx902 -t cpu:x86-64-v2 -o saxpy.zlc
 *   saved saxpy.zlc */
#include <stdio.h>
#include <zl/launch.h>

int main(int argc, char **argv) {
    if (argc != 2) return fputs("usage: saved saxpy.zlc\n", stderr), 2;
    int n = 4;
    float a = 10, x[] = {1, 2, 3, 4}, y[] = {5, 6, 7, 8};
    zl_arg args[] = {ZL_VALUE(n), ZL_VALUE(a), ZL_IN(x, sizeof x), ZL_INOUT(y, sizeof y)};
    zl_launch_options launch = {.size = sizeof launch, .grid = {1}, .block = {64}};

    zl_error *error = NULL;
    zl_code *code = NULL;
    zl_device *device = NULL;
    zl_program *program = NULL;
    const zl_kernel *kernel = NULL;
    bool failed =
        zl_code_open_file(argv[1], &code, &error) || zl_device_open(NULL, &device, &error) ||
        zl_program_load(device, code, &program, &error) || // It takes the code that suits the device.
        zl_program_kernel(program, "saxpy", &kernel, &error) || zl_run(kernel, &launch, args, 4, &error);
    if (failed)
        fprintf(stderr, "%s\n", zl_error_text(error));
    else
        printf("%s: %g %g %g %g\n", zl_device_describe(device)->target, y[0], y[1], y[2], y[3]);
    zl_error_free(error);
    zl_code_free(code);
    zl_program_free(program);
    zl_device_free(device);
    return failed;
}
