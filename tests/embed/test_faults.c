// Each allocation of the lowering and the JIT fails in turn. The sanitized build finds any leak.
#include "embed/count.h"

#include <stdatomic.h>

static atomic_long calls_left = -1;
static atomic_bool has_failed;
static bool fails_for_good;
static zl_module *module;
static zl_bytes *ir;

static bool fails_now(void) {
    bool fails = calls_left-- == 0 || (has_failed && fails_for_good);
    has_failed = has_failed || fails;
    return fails;
}

// The linker sends zl's allocations here.
void *__wrap_zli_malloc(size_t size) { return fails_now() ? NULL : malloc(size + !size); }
void *__wrap_zli_calloc(size_t count, size_t size) {
    return fails_now() ? NULL : calloc(count + !count, size + !size);
}
void *__wrap_zli_realloc(void *memory, size_t size) {
    return fails_now() ? NULL : realloc(memory, size + !size);
}

typedef struct row {
    zl_status (*work)(const struct row *asked, zl_bytes **output);
    zl_lower_options options;
    zl_format format;
} row;

static zl_status lower(const row *asked, zl_bytes **output) {
    zl_code *code = NULL;
    zl_status status = asked->options.target ? zl_lower(module, &asked->options, &code, &error)
                                             : zl_lower_llvm(zl_bytes_data(ir), zl_bytes_size(ir),
                                                             &asked->options, &code, &error);
    if (!status) status = zl_code_save(code, output, &error);
    zl_code_free(code);
    return status;
}

static zl_status emit(const row *asked, zl_bytes **output) {
    return zl_emit(module, &asked->options, asked->format, output, &error);
}

static zl_status jit(const row *asked, zl_bytes **output) {
    (void)asked, (void)output;
    return jit_count(NULL, &error);
}

static zl_status jit_through_cache(const row *asked, zl_bytes **output) {
    setenv("ZL_CACHE_DIR", BUILD_DIR "/tests/embed/cache", 1);
    zl_status status = zl_cache_clear(&error);
    if (!status) status = zl_cache_fill(module, NULL, NULL, NULL, &error);
    if (!status) status = jit(asked, output);
    setenv("ZL_CACHE_DIR", "off", 1);
    return status;
}

// Success in spite of a fault is allowed, as when the cache is passed over, but only with the right output.
static void check_outcome(const row *asked, const zl_bytes *expected) {
    zl_bytes *output = NULL;
    zl_status status = asked->work(asked, &output);
    if (status) {
        assert_true(has_failed && !output);
        REFUSED(status, ZL_ERROR_MEMORY, "error: ");
    } else if (expected) {
        assert_int_equal(zl_bytes_size(output), zl_bytes_size(expected));
        assert_memory_equal(zl_bytes_data(output), zl_bytes_data(expected), zl_bytes_size(expected));
    }
    zl_bytes_free(output);
}

static void fails_cleanly(void **state) {
    const row *asked = *state;
    zl_bytes *expected = NULL;
    calls_left = -1;
    has_failed = false;
    OK(asked->work(asked, &expected));
    long faults = 0;
    for (int for_good = 0; for_good < 2; for_good++) {
        fails_for_good = for_good;
        for (long allowed = 0; !allowed || has_failed; allowed++, faults += has_failed) {
            has_failed = false;
            calls_left = allowed;
            check_outcome(asked, expected);
        }
    }
    calls_left = -1;
    print_message("%ld faults\n", faults);
    assert_true(faults > 10);
    zl_bytes_free(expected);
}

#define ROW(name, work, format, ...)                                                                         \
    {                                                                                                        \
        name, fails_cleanly, .initial_state = &(row) {                                                       \
            work, {sizeof(zl_lower_options), __VA_ARGS__}, format                                            \
        }                                                                                                    \
    }
static const struct CMUnitTest tests[] = {
    ROW("lowering for the CPU, checked", lower, 0, "cpu", .checked = true),
    ROW("lowering for gfx902", lower, 0, "gfx902"),
    ROW("lowering for sm_80", lower, 0, "sm_80"),
    ROW("lowering LLVM IR", lower, 0, NULL),
    ROW("emitting a code object", emit, ZL_FORMAT_OBJECT, "gfx1100"),
    ROW("emitting bitcode", emit, ZL_FORMAT_LLVM_BITCODE, "gfx1100"),
    ROW("the JIT", jit, 0, NULL),
    ROW("the JIT through the cache", jit_through_cache, 0, NULL),
};

int main(void) {
    open_device(NULL);
    module = parse(count_ptx);
    OK(zl_emit(module, LOWERING("gfx1100"), ZL_FORMAT_LLVM_BITCODE, &ir, &error));
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    zl_module_free(module), zl_bytes_free(ir);
    return failed + free_device(NULL);
}
