// What the tests of the builder share.
#ifndef BUILDING_H
#define BUILDING_H

#include "testing.h"
#include "zl/build.h"

static zl_error *fault;

/// Calls a function whose last parameter is the error, which must not fail.
#define DO(function, ...)                                                                                    \
    do {                                                                                                     \
        if (function(__VA_ARGS__, &fault)) fail_msg("%s", zl_error_text(fault));                             \
    } while (0)

/// The same for one that must fail with these words.
#define REFUSED(words, function, ...) assert_refused(function(__VA_ARGS__, &fault), words)

#define DECLARATION(...) (&(zl_declaration_info){.size = sizeof(zl_declaration_info), __VA_ARGS__})
#define FUNCTION(...) (&(zl_function_info){.size = sizeof(zl_function_info), __VA_ARGS__})
#define DIRECTIVE(...) (&(zl_directive_info){.size = sizeof(zl_directive_info), __VA_ARGS__})

static inline void assert_refused(zl_status status, const char *words) {
    assert_int_not_equal(status, ZL_OK);
    assert_holds(zl_error_text(fault), words);
    zl_error_free(fault);
    fault = NULL;
}

static inline void assert_finishes_with(zl_builder *builder, const char *part) {
    zl_module *module = NULL;
    DO(zl_builder_finish, builder, &module);
    assert_prints(module, part);
    zl_module_free(module);
}

static inline void assert_never_prints(const zl_module *module, const char *part) {
    zl_bytes *text = NULL;
    DO(zl_module_print, module, &text);
    if (strstr(zl_bytes_data(text), part))
        fail_msg("did not expect \"%s\" in:\n%s", part, zl_bytes_data(text));
    zl_bytes_free(text);
}

#endif
