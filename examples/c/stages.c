// The three stages one by one, as a toolchain uses them: stages examples/kernels/saxpy.ptx
#include <stdio.h>
#include <zl/zl.h>

enum { COUNT = 1000, BLOCK = 256 };

// Parsing needs no LLVM and no GPU, and its result can be walked.
static zl_status parse(const char *path, zl_module **module, zl_error **error) {
    zl_status status = zl_parse_file(path, NULL, module, error);
    zl_function_info function = {.size = sizeof function};
    for (uint32_t i = 0; !status && !zl_module_function(*module, i, &function, NULL); i++)
        printf("parsed %s, with %u parameters\n", function.name, function.parameter_count);
    return status;
}

// Lowering needs only the name of a processor. Code for a known block is faster.
static zl_status lower(const zl_module *module, const char *target, zl_code **code, zl_error **error) {
    zl_lower_options options = {.size = sizeof options, .target = target, .block = {BLOCK}};
    zl_status status = zl_lower(module, &options, code, error);
    if (!status) printf("lowered for %s\n", zl_code_object_target(*code, 0));
    return status;
}

// The array stays on the device through ten launches, each of which is only queued.
static bool launch(zl_device *device, const zl_kernel *kernel, zl_error **error) {
    int n = COUNT;
    float a = 1, values[COUNT];
    for (int i = 0; i < n; i++) values[i] = (float)i;
    void *memory = NULL;
    zl_arg args[] = {ZL_VALUE(n), ZL_VALUE(a), ZL_VALUE(memory), ZL_VALUE(memory)};
    zl_launch_options options = {.size = sizeof options, .grid = {(n + BLOCK - 1) / BLOCK}, .block = {BLOCK}};
    bool failed = zl_memory_allocate(device, ZL_MEMORY_DEVICE, sizeof values, &memory, error) ||
                  zl_memory_copy(device, memory, values, sizeof values, error);
    for (int round = 0; !failed && round < 10; round++) failed = zl_launch(kernel, &options, args, 4, error);
    failed = failed || zl_memory_copy(device, values, memory, sizeof values, error);
    if (!failed) printf("%d doubled ten times is %.0f\n", n - 1, values[n - 1]);
    zl_memory_free(memory, NULL);
    return !failed;
}

int main(int argc, char **argv) {
    if (argc != 2) return fputs("usage: stages saxpy.ptx\n", stderr), 2;
    zl_error *error = NULL;
    zl_module *module = NULL;
    zl_device *device = NULL;
    zl_code *code = NULL;
    zl_program *program = NULL;
    const zl_kernel *kernel = NULL;
    bool failed = parse(argv[1], &module, &error) || zl_device_open(NULL, &device, &error) ||
                  lower(module, zl_device_describe(device)->target, &code, &error) ||
                  zl_program_load(device, code, &program, &error) ||
                  zl_program_kernel(program, "saxpy", &kernel, &error) || !launch(device, kernel, &error);
    if (failed) fprintf(stderr, "%s\n", zl_error_text(error));
    zl_error_free(error);
    zl_module_free(module);
    zl_code_free(code);
    zl_program_free(program);
    zl_device_free(device);
    return failed;
}
