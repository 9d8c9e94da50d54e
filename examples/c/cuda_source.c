// Compiles a CUDA C++ template at run time, and launches it: cuda_source examples/kernels/sum.cu
#include <stdio.h>
#include <string.h>
#include <zl/zl.h>

int main(int argc, char **argv) {
    if (argc != 2) return fputs("usage: cuda_source sum.cu\n", stderr), 2;
    int n = 1000, values[1000], total = 0;
    for (int i = 0; i < n; i++) values[i] = i + 1;
    zl_arg args[] = {ZL_VALUE(n), ZL_IN(values, sizeof values), ZL_OUT(&total, sizeof total)};
    zl_launch_options launch = {.size = sizeof launch, .grid = {4}, .block = {256}};
    const char *names[] = {"sum<int>"};
    zl_source_options source = {.size = sizeof source, .name_expressions = names, .name_expression_count = 1};

    zl_error *error = NULL;
    zl_compilation *compiled = NULL;
    zl_device *device = NULL;
    zl_program *program = NULL;
    const zl_kernel *kernel = NULL;
    bool failed = zl_source_compile_file(argv[1], &source, &compiled, &error);
    const char *ptx = zl_compilation_ptx(compiled);
    failed = failed || zl_device_open(NULL, &device, &error) ||
             zl_jit(device, ptx, strlen(ptx), NULL, &program, &error) ||
             zl_program_kernel(program, zl_compilation_lowered_name(compiled, 0), &kernel, &error) ||
             zl_run(kernel, &launch, args, 3, &error);
    if (failed)
        fprintf(stderr, "%s\n", zl_error_text(error));
    else
        printf("1 + 2 + ... + %d = %d\n", n, total);
    zl_error_free(error);
    zl_compilation_free(compiled);
    zl_program_free(program);
    zl_device_free(device);
    return failed;
}
