// Every behaviour of zl/source.h, under the one compiler that ZL_CUDA_COMPILER names.
#include "zl/source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

enum { SKIPPED = 77 };

#define STORES(value) "extern \"C\" __global__ void store(int *to) { *to = " value "; }\n"
#define LIST(field, count, ...)                                                                              \
    .field = (const char *[]){__VA_ARGS__}, .count = sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)
#define OPTIONS(...) (&(zl_source_options){.size = sizeof(zl_source_options), __VA_ARGS__})

static const char odd_folder[] = "a b,'$(touch planted)`x`";

static void put_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void assert_has(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("\"%s\" is not in:\n%s", part, text);
}

static zl_compilation *compile(const char *source, const zl_source_options *options) {
    zl_compilation *compilation = NULL;
    zl_error *error = NULL;
    if (zl_source_compile(source, strlen(source), options, &compilation, &error))
        fail_msg("%s", zl_error_text(error));
    return compilation;
}

// Gives whether it came from the cache.
static bool check_ptx(const char *source, const zl_source_options *options, const char *part) {
    zl_compilation *compilation = compile(source, options);
    assert_has(zl_compilation_ptx(compilation), part);
    bool was_cached = zl_compilation_was_cached(compilation);
    zl_compilation_free(compilation);
    return was_cached;
}

typedef struct {
    const char *source;
    const zl_source_options *options;
    const char *part; // Of the PTX, or of the error's text.
    zl_status status;
    uint32_t line, column;
} row;

static void compiles(void **state) {
    const row *each = *state;
    check_ptx(each->source, each->options, each->part);
}

static void is_refused(void **state) {
    const row *each = *state;
    zl_compilation *compilation = NULL;
    zl_error *error = NULL;
    assert_int_equal(
        zl_source_compile(each->source, strlen(each->source), each->options, &compilation, &error),
        each->status);
    assert_null(compilation);
    assert_has(zl_error_text(error), each->part);
    assert_null(strstr(zl_error_text(error), "/tmp/zl-"));
    if (each->line) assert_int_equal(zl_error_line(error), each->line);
    if (each->column) assert_int_equal(zl_error_column(error), each->column);
    zl_error_free(error);
}

static void lowers_names(void **state) {
    (void)state;
    static const char *const symbols[] = {"_ZN2ns4fillIfLi7EEEvPT_", "_ZN2ns4fillIiLi1EEEvPT_", "_Z5plainPi",
                                          "_ZN2ns5totalE"};
    const zl_source_options *options =
        OPTIONS(LIST(name_expressions, name_expression_count, "ns::fill<float, 7>", "&ns::fill<int, 1>",
                     "plain", "&ns::total"));
    for (int round = 0; round < 2; round++) {
        zl_compilation *compilation =
            compile("namespace ns { __device__ int total;\n"
                    "template <class T, int N> __global__ void fill(T *to) { *to = N; } }\n"
                    "__global__ void plain(int *to) { *to = ns::total; }\n",
                    options);
        assert_int_equal(zl_compilation_was_cached(compilation), round);
        for (size_t i = 0; i < 4; i++) {
            assert_string_equal(zl_compilation_lowered_name(compilation, i), symbols[i]);
            assert_has(zl_compilation_ptx(compilation), symbols[i]);
        }
        assert_null(zl_compilation_lowered_name(compilation, 4));
        assert_null(strstr(zl_compilation_ptx(compilation), "zl_name_expression"));
        zl_compilation_free(compilation);
    }
}

static void keeps_warnings(void **state) {
    (void)state;
    for (int round = 0; round < 2; round++) {
        zl_compilation *compilation =
            compile("__global__ void f(int *x) { *x == 1; }", OPTIONS(.name = "warned.cu"));
        assert_has(zl_compilation_warnings(compilation), "warned.cu");
        assert_has(zl_compilation_warnings(compilation), "warning");
        zl_compilation_free(compilation);
    }
}

static void cache_follows_headers(void **state) {
    (void)state;
    const char *source = "#include <outer.h>\n" STORES("VALUE");
    const zl_source_options *options = OPTIONS(LIST(include_paths, include_path_count, "first", "second"));
    mkdir("first", 0777);
    mkdir("second", 0777);
    put_file("second/outer.h", "#include \"inner.h\"\n");
    put_file("second/inner.h", "#define VALUE 1111\n");
    assert_false(check_ptx(source, options, "1111"));
    assert_true(check_ptx(source, options, "1111"));
    put_file("second/inner.h", "#define VALUE 2222\n");
    assert_false(check_ptx(source, options, "2222"));
    put_file("first/outer.h", "#define VALUE 3333\n");
    assert_false(check_ptx(source, options, "3333"));
}

static void header_named_by_macro_is_not_cached(void **state) {
    (void)state;
    const char *source = "#define HEADER \"named.h\"\n#include HEADER\n" STORES("VALUE");
    put_file("named.h", "#define VALUE 4444\n");
    check_ptx(source, NULL, "4444");
    put_file("named.h", "#define VALUE 5555\n");
    check_ptx(source, NULL, "5555");
}

static void odd_paths_stay_text(void **state) {
    (void)state;
    char source[128], header[128];
    snprintf(source, sizeof source, "%s/a \"b\".cu", odd_folder);
    snprintf(header, sizeof header, "%s/beside.h", odd_folder);
    mkdir(odd_folder, 0777);
    put_file(source, "#include \"beside.h\"\n" STORES("VALUE"));
    put_file(header, "#define VALUE 6666\n");
    check_ptx("#include <beside.h>\n" STORES("VALUE"),
              OPTIONS(LIST(include_paths, include_path_count, odd_folder)), "6666");

    put_file(header, "\nint broken = missing;\n");
    zl_compilation *compilation = NULL;
    zl_error *error = NULL;
    assert_int_equal(zl_source_compile_file(source, NULL, &compilation, &error), ZL_ERROR_COMPILE);
    assert_string_equal(zl_error_file(error), header);
    assert_int_equal(zl_error_line(error), 2);
    assert_string_equal(zl_error_source_line(error), "int broken = missing;");
    assert_int_not_equal(access("planted", F_OK), 0);
    zl_error_free(error);
}

static void refuses_utf16(void **state) {
    (void)state;
    zl_compilation *compilation = NULL;
    zl_error *error = NULL;
    assert_int_equal(zl_source_compile("\xff\xfei\0n\0t\0", 8, NULL, &compilation, &error), ZL_ERROR_COMPILE);
    assert_has(zl_error_message(error), "UTF-16");
    zl_error_free(error);
}

#define COMPILES(name, ...)                                                                                  \
    {                                                                                                        \
        name, compiles, .initial_state = &(row) { __VA_ARGS__, .status = ZL_OK }                             \
    }
#define REFUSED(name, ...)                                                                                   \
    {                                                                                                        \
        name, is_refused, .initial_state = &(row) { __VA_ARGS__ }                                            \
    }
static const struct CMUnitTest tests[] = {
    COMPILES("the default architecture", STORES("1"), NULL, ".target sm_80"),
    COMPILES("another architecture", STORES("1"), OPTIONS(.architecture = "compute_86"), ".target sm_86"),
    COMPILES("BOM and CRLF", "\xef\xbb\xbf// caf\xc3\xa9\r\n" STORES("\r\n7777"), NULL, "7777"),
    COMPILES("macros", STORES("N + T + SUM(20, 300)"),
             OPTIONS(LIST(defines, define_count, "N", "SUM(a,b)=a + b + sizeof \"$x`\""),
                     LIST(flags, flag_count, "-D", "T=8000")),
             "8325"),
    COMPILES("nvcc's flags", "__global__ void f(float *x) { *x *= 3; }",
             OPTIONS(LIST(flags, flag_count, "--use_fast_math", "-O3", "--expt-relaxed-constexpr",
                          "-lineinfo", "-std=c++17")),
             "mul.ftz.f32"),
    COMPILES("relocatable", "extern __device__ int far(int);\n" STORES("far(1)"),
             OPTIONS(.relocatable = true), ".extern .func"),
    REFUSED("an error has its place", "\n\n" STORES("missing"),
            OPTIONS(.name = "my (1).cu", LIST(defines, define_count, "A")),
            "my (1).cu:3:51: error: ", ZL_ERROR_COMPILE, 3, .column = 51),
    REFUSED("later errors are in the hint", "int a = first;\nint b = second;\n", NULL, "second",
            ZL_ERROR_COMPILE, .line = 1),
    REFUSED("a missing header", "\n#include \"absent.h\"\n", NULL, "absent.h", ZL_ERROR_COMPILE, .line = 2),
    REFUSED("an unknown name expression", STORES("1"),
            OPTIONS(LIST(name_expressions, name_expression_count, "other")), "other",
            .status = ZL_ERROR_COMPILE),
    REFUSED("an unknown flag", STORES("1"), OPTIONS(LIST(flags, flag_count, "--no-such-flag")),
            "no-such-flag", .status = ZL_ERROR_COMPILE),
    REFUSED("an AMD architecture", STORES("1"), OPTIONS(.architecture = "gfx1100"), "sm_80",
            .status = ZL_ERROR_ARGUMENT),
    REFUSED("a macro of two lines", STORES("1"), OPTIONS(LIST(defines, define_count, "A=\n1")), "line break",
            .status = ZL_ERROR_ARGUMENT),
    REFUSED("a program that is no compiler", STORES("1"), OPTIONS(.compiler = "/bin/true"),
            "neither nvcc nor clang", .status = ZL_ERROR_UNSUPPORTED),
    cmocka_unit_test(lowers_names),
    cmocka_unit_test(keeps_warnings),
    cmocka_unit_test(cache_follows_headers),
    cmocka_unit_test(header_named_by_macro_is_not_cached),
    cmocka_unit_test(odd_paths_stay_text),
    cmocka_unit_test(refuses_utf16),
};

// It runs in a new, empty folder, which in-scratch makes and removes.
int main(void) {
    zl_bytes *compiler = NULL;
    zl_error *error = NULL;
    bool missing = zl_source_compiler(NULL, &compiler, &error);
    printf("%s%s\n", missing ? "skipped: " : "", missing ? zl_error_message(error) : zl_bytes_data(compiler));
    zl_error_free(error);
    zl_bytes_free(compiler);
    setenv("ZL_CACHE_DIR", "cache", 1);
    return missing ? SKIPPED : cmocka_run_group_tests(tests, NULL, NULL);
}
