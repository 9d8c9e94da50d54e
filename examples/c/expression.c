/* A JIT for a small language, through LLVM IR. It evaluates an expression in x for each number:
 *
 *     expression 'sin(x)^2 + pow(x, 3) / 2' 0 0.5 1
 *
 * There are numbers, x, + - * / ^, brackets, pow(a, b), and sin, cos, exp, log and sqrt. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zl/zl.h>

enum { BLOCK_THREADS = 64, DEEPEST_NESTING = 100 };

typedef struct compiler {
    const char *at;       // What is left of the expression.
    const char *expected; // The first thing that was missing, or NULL.
    FILE *ir;
    int value_count, depth;
} compiler;

// Writes an instruction, and gives the number of its result: 3 for %v3.
__attribute__((format(printf, 2, 3))) static int emit(compiler *c, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(c->ir, "  %%v%d = ", ++c->value_count);
    vfprintf(c->ir, format, arguments);
    fputc('\n', c->ir);
    va_end(arguments);
    return c->value_count;
}

static bool accept(compiler *c, const char *word) {
    c->at += strspn(c->at, " ");
    if (c->expected || strncmp(c->at, word, strlen(word)) != 0) return false;
    c->at += strlen(word);
    return true;
}

static int fail(compiler *c, const char *expected) {
    if (!c->expected) c->expected = expected;
    return 0;
}

static int sum(compiler *c);

static int sum_before(compiler *c, const char *closer) {
    int value = sum(c);
    return accept(c, closer) ? value : fail(c, closer);
}

// LLVM's intrinsics need no declaration, and zl supplies the maths behind them.
static int power(compiler *c, int base, int exponent) {
    return emit(c, "call double @llvm.pow.f64(double %%v%d, double %%v%d)", base, exponent);
}

static int operand(compiler *c) {
    static const char *const functions[] = {"sin", "cos", "exp", "log", "sqrt"};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (!accept(c, functions[i])) continue;
        int argument = accept(c, "(") ? sum_before(c, ")") : fail(c, "(");
        return emit(c, "call double @llvm.%s.f64(double %%v%d)", functions[i], argument);
    }
    if (accept(c, "pow")) {
        int base = accept(c, "(") ? sum_before(c, ",") : fail(c, "(");
        return power(c, base, sum_before(c, ")"));
    }
    if (accept(c, "(")) return sum_before(c, ")");
    if (accept(c, "x")) return 0;
    char *end;
    double number = strtod(c->at, &end);
    if (c->expected || end == c->at) return fail(c, "a number, x or a function");
    c->at = end;
    long long bits;
    memcpy(&bits, &number, sizeof bits);
    return emit(c, "bitcast i64 %lld to double", bits);
}

static int factor(compiler *c) {
    if (++c->depth > DEEPEST_NESTING) return fail(c, "less nesting");
    int value = accept(c, "-") ? emit(c, "fneg double %%v%d", factor(c)) : operand(c);
    if (accept(c, "^")) value = power(c, value, factor(c));
    c->depth--;
    return value;
}

static int product(compiler *c) {
    int value = factor(c);
    for (bool divides; (divides = accept(c, "/")) || accept(c, "*");)
        value = emit(c, "%s double %%v%d, %%v%d", divides ? "fdiv" : "fmul", value, factor(c));
    return value;
}

static int sum(compiler *c) {
    int value = product(c);
    for (bool subtracts; (subtracts = accept(c, "-")) || accept(c, "+");)
        value = emit(c, "%s double %%v%d, %%v%d", subtracts ? "fsub" : "fadd", value, product(c));
    return value;
}

// Gives the IR of a kernel that replaces each of `count` numbers by the expression's value, or NULL.
static char *compile(const char *expression) {
    char *ir = NULL;
    size_t size;
    compiler c = {.at = expression, .ir = open_memstream(&ir, &size)};
    if (!c.ir) return NULL;
    fputs("define ptx_kernel void @evaluate(ptr %numbers, i32 %count) {\n"
          "  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()\n"
          "  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()\n"
          "  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
          "  %first = mul i32 %block, %size\n"
          "  %i = add i32 %first, %thread\n"
          "  %inside = icmp ult i32 %i, %count\n"
          "  br i1 %inside, label %work, label %done\n"
          "done:\n"
          "  ret void\n"
          "work:\n"
          "  %at = getelementptr double, ptr %numbers, i32 %i\n"
          "  %v0 = load double, ptr %at\n",
          c.ir);
    int result = sum(&c);
    fprintf(c.ir, "  store double %%v%d, ptr %%at\n  ret void\n}\n", result);
    fclose(c.ir);
    if (*c.at) fail(&c, "an operator");
    if (!c.expected) return ir;
    fprintf(stderr, "error: expected %s at column %d\n", c.expected, (int)(c.at - expression) + 1);
    free(ir);
    return NULL;
}

static bool evaluate(const char *ir, double *numbers, uint32_t count) {
    zl_error *error = NULL;
    zl_device *device = NULL;
    zl_program *program = NULL;
    const zl_kernel *kernel = NULL;
    zl_arg args[] = {ZL_INOUT(numbers, count * sizeof *numbers), ZL_VALUE(count)};
    zl_launch_options launch = {.size = sizeof launch,
                                .grid = {(count + BLOCK_THREADS - 1) / BLOCK_THREADS},
                                .block = {BLOCK_THREADS}};
    bool failed =
        zl_device_open(NULL, &device, &error) || zl_jit(device, ir, strlen(ir), NULL, &program, &error) ||
        zl_program_kernel(program, "evaluate", &kernel, &error) || zl_run(kernel, &launch, args, 2, &error);
    if (failed) fprintf(stderr, "%s\n", zl_error_text(error));
    zl_error_free(error);
    zl_program_free(program);
    zl_device_free(device);
    return !failed;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: expression EXPRESSION NUMBER...\n");
        return 2;
    }
    uint32_t count = (uint32_t)argc - 2;
    double *numbers = calloc(count, sizeof *numbers);
    for (uint32_t i = 0; numbers && i < count; i++) numbers[i] = strtod(argv[i + 2], NULL);
    char *ir = compile(argv[1]);
    bool ok = numbers && ir && evaluate(ir, numbers, count);
    for (uint32_t i = 0; ok && i < count; i++) printf("%.15g\n", numbers[i]);
    free(ir);
    free(numbers);
    return !ok;
}
