// What the parser's tests share.
#ifndef TESTING_H
#define TESTING_H

#include "zl/parse.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

// Each is one line, so that the text under test is on line 2.
#define HEADER ".version 9.0 .target sm_90 .address_size 64 "
#define IN_MODULE(line) HEADER "\n" line "\n"
#define IN_KERNEL(line)                                                                                      \
    HEADER ".global .u32 g[8]; .shared .u32 s[8]; .func (.param .b32 r) f(.param .b32 x); "                  \
           ".entry k(.param .u64 in) { .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<8>; .reg .u32 %u; "   \
           ".reg .b64 %rd<4>; .reg .f32 %f<4>; .reg .f64 %fd<4>; .reg .v2 .b32 %v;\n" line "\n}\n"

static inline zl_module *parse_named(const char *text, const char *name) {
    zl_module *module = NULL;
    zl_error *error = NULL;
    zl_parse_options options = {.size = sizeof options, .name = name};
    if (zl_parse(text, strlen(text), &options, &module, &error)) fail_msg("%s", zl_error_text(error));
    return module;
}

static inline zl_module *parse(const char *text) { return parse_named(text, NULL); }

static inline void assert_holds(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("expected \"%s\" in:\n%s", part, text);
}

static inline void assert_prints(const zl_module *module, const char *part) {
    zl_bytes *text = NULL;
    assert_int_equal(zl_module_print(module, &text, NULL), ZL_OK);
    assert_holds(zl_bytes_data(text), part);
    zl_bytes_free(text);
}

#endif
