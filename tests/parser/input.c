// Text as people really save it, files that are not PTX, hosts with odd settings, and the stated limits.
#include "compare.h"
#include "testing.h"

#include <fenv.h>
#include <locale.h>

#define CLEAN ".version 8.0\n.target sm_80\n.entry k() { // Größe\n.reg .f32 %f;\nmov.f32 %f, 0.1;\n}\n"

typedef struct input {
    const char *text;
    size_t size;
    const char *message; // NULL if it must mean the same as CLEAN.
} input;

static void assert_fails(const char *text, size_t size, zl_status status, const char *message) {
    zl_module *module = NULL;
    zl_error *error = NULL;
    assert_int_equal(zl_parse(text, size, NULL, &module, &error), status);
    assert_holds(zl_error_text(error), message);
    assert_int_equal(zl_parse(text, size, NULL, &module, NULL), status);
    zl_error_free(error);
}

static void is_read_or_named(void **state) {
    const input *row = *state;
    if (row->message) {
        assert_fails(row->text, row->size, ZL_ERROR_PTX, row->message);
        return;
    }
    char *exact = memcpy(test_malloc(row->size), row->text, row->size); // With no NUL after it.
    zl_module *module = NULL, *clean = parse(CLEAN);
    assert_int_equal(zl_parse(exact, row->size, NULL, &module, NULL), ZL_OK);
    test_free(exact);
    assert_null(module_difference(clean, module));
    zl_instruction_info info = {.size = sizeof info};
    assert_int_equal(zl_function_instruction(module, 0, 0, &info, NULL), ZL_OK);
    assert_int_equal(info.line, 5);
    zl_module_free(module);
    zl_module_free(clean);
}

static void a_decimal_comma_changes_nothing(void **state) {
    (void)state;
    if (!setlocale(LC_NUMERIC, "de_DE")) {
        print_message("no locale de_DE: install the package locales, and configure again\n");
        skip();
    }
    assert_string_equal(localeconv()->decimal_point, ",");
    zl_module *module = parse(CLEAN);
    assert_prints(module, "0f3DCCCCCD");
    zl_module_free(module);
    setlocale(LC_NUMERIC, "C");
}

static void the_hosts_rounding_changes_nothing(void **state) {
    (void)state;
    fesetround(FE_TOWARDZERO);
    zl_module *module = parse(CLEAN);
    int rounding = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(rounding, FE_TOWARDZERO);
    assert_prints(module, "0f3DCCCCCD");
    zl_module_free(module);
}

static void wrong_calls_are_refused(void **state) {
    (void)state;
    zl_module *module = NULL;
    zl_bytes *text = NULL;
    assert_int_equal(zl_parse(NULL, 1, NULL, &module, NULL), ZL_ERROR_ARGUMENT);
    assert_int_equal(zl_parse(CLEAN, 1, NULL, NULL, NULL), ZL_ERROR_ARGUMENT);
    assert_int_equal(zl_parse(CLEAN, 1, &(zl_parse_options){.name = "no size"}, &module, NULL),
                     ZL_ERROR_ARGUMENT);
    assert_int_equal(zl_parse_file(NULL, NULL, &module, NULL), ZL_ERROR_ARGUMENT);
    assert_int_equal(zl_parse_file(SOURCE_DIR "/absent.ptx", NULL, &module, NULL), ZL_ERROR_IO);
    assert_int_equal(zl_module_print(NULL, &text, NULL), ZL_ERROR_ARGUMENT);
    assert_fails(CLEAN, (size_t)1 << 31, ZL_ERROR_LIMIT, "the limit is 1073741824"); // It is never read.
}

// Memory for all that these declare would be gigabytes or terabytes.
static void huge_declarations_cost_nothing(void **state) {
    (void)state;
    zl_module *module =
        parse(IN_MODULE(".global .b8 x[1099511627776] = {7}; .global .b8 z[2][1099511627776] = {{0}, {0}};"
                        ".entry k() { .reg .b32 %r<2000000000>; .reg .v4 .b32 %v<4000000000>;"
                        "add.u32 %r1999999999, %r0, %v3999999999.w; mov.b32 %r0, %r1999999999; }"));
    zl_function_info function = {.size = sizeof function};
    zl_declaration_info array = {.size = sizeof array};
    assert_int_equal(zl_module_function(module, 0, &function, NULL), ZL_OK);
    assert_int_equal(zl_module_variable(module, 0, &array, NULL), ZL_OK);
    assert_int_equal(function.register_count, 3);
    assert_int_equal(array.bytes, UINT64_C(1) << 40);
    assert_int_equal(array.initial_bytes, 1);
    assert_null(round_trip_fault(module));
    zl_module_free(module);
}

typedef struct excess {
    const char *start, *repeated, *message;
} excess;

static void is_past_a_limit(void **state) {
    enum { REPEATS = 100000 };
    const excess *row = *state;
    char *text = test_malloc(sizeof HEADER + strlen(row->start) + strlen(row->repeated) * REPEATS);
    char *end = stpcpy(stpcpy(text, HEADER), row->start);
    for (int i = 0; i < REPEATS; i++) end = stpcpy(end, row->repeated);
    assert_fails(text, (size_t)(end - text), ZL_ERROR_LIMIT, row->message);
    test_free(text);
}

#define INPUT(name, text, message)                                                                           \
    {                                                                                                        \
        name, is_read_or_named, .initial_state = &(input) { text, sizeof(text) - 1, message }                \
    }
#define LIMIT(name, ...)                                                                                     \
    {                                                                                                        \
        name, is_past_a_limit, .initial_state = &(excess) { __VA_ARGS__ }                                    \
    }
#define WITH_ENDS(end)                                                                                       \
    ".version 8.0" end ".target sm_80" end ".entry k() { //" end ".reg .f32 %f;" end "mov.f32 %f, 0.1;" end  \
    "}"
#define KERNEL ".entry k() { .reg .b32 r; "
static const struct CMUnitTest tests[] = {
    INPUT("CRLF", WITH_ENDS("\r\n"), NULL),
    INPUT("CR alone", WITH_ENDS("\r"), NULL),
    INPUT("CR alone, and a last LF", WITH_ENDS("\r") "\n", NULL),
    INPUT("CRLF converted twice", WITH_ENDS("\r\r\n"), NULL),
    INPUT("form feeds", WITH_ENDS("\n\f\v"), NULL),
    INPUT("Latin-1 in comments", CLEAN "// Gr\xf6\xdf\n/* \xff */", NULL),
    INPUT("no last newline", WITH_ENDS("\n") " // the end", NULL),
    INPUT("a byte-order mark", "\xef\xbb\xbf" CLEAN, NULL),
    INPUT("trailing NULs", CLEAN "\0\0\0", NULL),
    INPUT("nothing", "", "the text is empty"),
    INPUT("text after a NUL", CLEAN "\0x", "unexpected byte 0x00"),
    INPUT("a no-break space", HEADER "\xc2\xa0", "a no-break space"),
    INPUT("a byte-order mark between two files", CLEAN "\xef\xbb\xbf", "a byte-order mark"),
    INPUT("a typographic dash", HEADER "\xe2\x80\x93", "PTX is ASCII"),
    INPUT("UTF-32", "\xff\xfe\0\0.\0\0\0", "this is UTF-32 text"),
    INPUT("UTF-32 with no mark", "\0\0\0.\0\0\0v", "this is UTF-32 text"),
    INPUT("UTF-16", "\xff\xfe.\0v\0", "this is UTF-16 text"),
    INPUT("UTF-16 with no mark", "\0.\0v\0e\0r", "this is UTF-16 text"),
    INPUT("a cubin", "\177ELF\2\1\1", "such as a cubin"),
    INPUT("a fat binary", "\x50\xed\x55\xba\1\0\x10\0", "this is a fat binary"),
    INPUT("LLVM IR", "; ModuleID = 'k.cu'\n", "this is LLVM IR"),
    INPUT("LLVM bitcode", "BC\xc0\xde\x35\x14", "this is LLVM bitcode"),
    cmocka_unit_test(a_decimal_comma_changes_nothing),
    cmocka_unit_test(the_hosts_rounding_changes_nothing),
    cmocka_unit_test(wrong_calls_are_refused),
    cmocka_unit_test(huge_declarations_cost_nothing),

    LIMIT("scopes", KERNEL, "{", "the limit is 256"),
    LIMIT("parentheses", KERNEL "mov.b32 r, ", "(", "the limit is 256"),
    LIMIT("signs", KERNEL "mov.b32 r, ", "-~", "the limit is 256"),
    LIMIT("choices", KERNEL "mov.b32 r, ", "0 ? 1 : ", "the limit is 256"),
    LIMIT("modifiers", KERNEL "mov", ".b32", "the limit of 24"),
    LIMIT("operands", KERNEL "mov.b32 r", ", r", "the limit of 31"),
    LIMIT("a list", KERNEL "mov.b32 r, {r", ", r", "the limit of 1024"),
    LIMIT("dimensions", ".global .b8 x", "[1]", "the limit of 16"),
    LIMIT("an array", ".global .b64 x[4294967296][4294967296];", "", "the limit of 281474976710656 bytes"),
    LIMIT("an alignment", ".global .align 4294967296 .b8 x;", "", "the limit is 268435456"),
    LIMIT("a gap", ".global .b8 x[2][1099511627776] = {{1}, {1}};", "", "the limit of 67108864"),
    LIMIT("registers", KERNEL ".reg .b32 %r<4294967296>;", "", "the limit is 4294967295"),
    LIMIT("a range of variables", ".global .b32 x<2000000000>;", "", "the limit of 262144"),
    LIMIT("a range of labels", KERNEL "T: .branchtargets L<2000000000>;", "", "the limit of 262144"),
    LIMIT("the number of parameters", ".func f(", ".reg .b8 _, ", "the limit of 8192"),
    LIMIT("a name", ".func ", "f", "the limit is 65536"),
    LIMIT("addresses", ".global .b8 y; .global .u64 x[] = {", "y, y, y, ", "the limit of 262144"),
    LIMIT("parameters", ".entry k(.param .b8 x[65537]) {}", "", "the limit is 65536"),
};

int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
