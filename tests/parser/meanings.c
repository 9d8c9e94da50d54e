// Odd but valid PTX: each row gives what it means, as the plain text that the printer must write for it.
#include "compare.h"
#include "testing.h"

typedef struct meaning {
    const char *ptx, *printed;
} meaning;

static void means(void **state) {
    const meaning *row = *state;
    zl_module *module = parse(row->ptx);
    assert_prints(module, row->printed);
    assert_null(round_trip_fault(module));
    zl_module_free(module);
}

// The round trip proves nothing unless the comparison can fail.
static void modules_that_differ_are_told_apart(void **state) {
    (void)state;
    static const char *const texts[] = {
        IN_KERNEL("add.u32 %r1, %r2, 1;"),      IN_KERNEL("add.u32 %r1, %r2, 2;"),
        IN_KERNEL("add.s32 %r1, %r2, 1;"),      IN_KERNEL("add.u32 %r2, %r1, 1;"),
        IN_KERNEL("@%p1 add.u32 %r1, %r2, 1;"), IN_KERNEL("@!%p1 add.u32 %r1, %r2, 1;"),
        IN_KERNEL("L: add.u32 %r1, %r2, 1;"),   IN_KERNEL("add.u32 %r1, %r2, 1; L:"),
        IN_MODULE(".global .u8 x = 1;"),        IN_MODULE(".global .u8 x = 2;"),
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        for (size_t j = 0; j <= i; j++) {
            zl_module *a = parse(texts[i]), *b = parse(texts[j]);
            assert_int_equal(module_difference(a, b) == NULL, i == j);
            zl_module_free(a);
            zl_module_free(b);
        }
}

#define ROW(name, ...)                                                                                       \
    {                                                                                                        \
        name, means, .initial_state = &(meaning) { __VA_ARGS__ }                                             \
    }
#define BODY(line, printed) ROW(line, IN_KERNEL(line), printed)
#define TOP(line, printed) ROW(line, IN_MODULE(line), printed)
#define OLD(text, printed) ROW(text, ".version 1.1 .target sm_10, map_f64_to_f32 " text, printed)
#define INTEGER(text, value) BODY("mov.s64 %rd1, " text ";", "%rd1, " value ";")
static const struct CMUnitTest tests[] = {
    cmocka_unit_test(modules_that_differ_are_told_apart),

    INTEGER("017 + 0b101 + 0XfFU + WARP_SZ", "307"),
    INTEGER("2 + 3 * 4 - 10 - 1", "3"),
    INTEGER("-7 / 2", "-3"),
    INTEGER("-7 / 2U", "9223372036854775804"),
    INTEGER("-7 % 4", "1"),
    INTEGER("-8 >> 1", "-4"),
    INTEGER("~7 >> 60", "15"),
    INTEGER("(.u64)-8 >> 61", "7"),
    INTEGER("(.s64)0x8000000000000000 / -1", "-9223372036854775808"),
    INTEGER("1 << 65", "2"),
    INTEGER("(-1 < 0) + (-1 < 0U) * 2 + (2 >= 2) * 4 + (1 != 1) * 8 + (1.5 > 1.0) * 16", "21"),
    INTEGER("1 | 6 & 3 ^ 8", "11"),
    INTEGER("!0 && (0 || 5) ? 0 ? 1 : 2 : 3", "2"),
    BODY("mov.u16 %h1, -1;", "%h1, 65535;"),
    BODY("mov.s32 %r1, 0xffffffff;", "%r1, -1;"),
    BODY("mov.pred %p1, 256;", "%p1, 1;"),
    BODY("mov.f32 %f1, 0.1;", "%f1, 0f3DCCCCCD;"),
    BODY("mov.f32 %f1, -.5e+1 / 2.;", "%f1, 0fC0200000;"),
    BODY("mov.f32 %f1, 0d4004000000000000;", "%f1, 0f40200000;"),
    BODY("mov.f32 %f1, 0f7FA00001;", "%f1, 0f7FA00001;"),
    BODY("mov.f64 %fd1, -0.0;", "%fd1, 0d8000000000000000;"),
    BODY("mov.b32 %r1, 0f3F800000;", "%r1, 1065353216;"),

    BODY("add .u32%r1,/* ; */%r2 , 1 // ;\n;", "add.u32 %r1, %r2, 1;"),
    BODY("add.f32.ftz.rm %f1, %f1, %f2;", "add.f32.ftz.rm %f1, %f1, %f2;"),
    BODY("ld.global.b32 { %r1 }, [ %rd1 + 0 ];", "ld.global.b32 %r1, [%rd1];"),
    BODY("ldmatrix.sync.aligned.m8n8.x1.b16 %r1, [%rd1];", "b16 {%r1}, [%rd1];"),
    BODY("ld.u32 %r1, [%rd1-4].unified;", "%r1, [%rd1+-4].unified;"),
    BODY("ld.global.u8 %r1, g[3];", "%r1, [g+12];"),
    BODY("mov.u64 %rd1, g[2];", "%rd1, g+8;"),
    BODY("ld.global.u32 %r1, g[%r2+1];", "mov.s64 %element, g;\n\tmad.wide.s32 %element, %r2, 4, %element;\n"
                                         "\tld.global.u32 %r1, [%element+4];"),
    BODY("mov.v2.b32 %v, {%v.g, 1};", "{%v_x, %v_y}, {%v_y, 1};"),
    BODY("mov.v4.u32 {%r0, _, %r2, %r3}, %tid;", "{%r0, _, %r2, %r3}, {%tid.x, %tid.y, %tid.z, 0};"),
    BODY("mov.u32 %r1, %envreg31; mov.u64 %rd1, %pm7_64;", "%envreg31;\n\tmov.u64 %rd1, %pm7_64;"),
    BODY("setp.lt.and.s32 _|%p1, %r1, 1, !%p2;", "_|%p1, %r1, 1, !%p2;"),
    BODY("vmad.s32.s32.s32 %r1, -%r2.h1, %r3.b2, %r4;", "%r1, -%r2.h1, %r3.b2, %r4;"),
    BODY("vadd4.u32.u32.u32 %r1.b310, %r2.b7045, %r3, %r4;", "%r1.b310, %r2.b7045, %r3, %r4;"),
    BODY("min.f32 %f1, %f1, %f2; min.f32 %f1, %f1, %f2, %f3;", "%f2;\n\tmin.f32 %f1, %f1, %f2, %f3;"),
    BODY("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%r0}, {%r1}, {%r2}, {%r3, 1.0};",
         "{%r3, 0f3F800000};"),
    BODY("tex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}|%p1, [%rd1, {%f0, 0.5}];",
         "}|%p1, [%rd1, {%f0, 0f3F000000}];"),

    BODY("{ .reg .b64 %r<2>; mov.b64 %r1, 1; mov.b32 %r2, 2; } mov.b32 %r1, 3;",
         "mov.b64 %r1, 1;\n\tmov.b32 %r2, 2;\n\tmov.b32 %r1_1, 3;"),
    BODY("{ .reg .b64 %r1; { .reg .b16 %r<2>; mov.b16 %r1, 1; } mov.b64 %r1, 2; }",
         "mov.b16 %r1, 1;\n\tmov.b64 %r1_1, 2;"),
    BODY("{ .reg .b32 g, %laneid; mov.b32 g, %laneid; } mov.u64 %rd1, g;",
         "g_1, %laneid_1;\n\tmov.u64 %rd1, g;"),
    BODY("L: { bra L; L: } bra L;", "L:\n\tbra L_1;\nL_1:\n\tbra L;"),
    BODY("T: .branchtargets A<2>, B; brx.idx %r1, T; A0: A1: B:",
         ".branchtargets A0, A1, B;\n\tbrx.idx %r1, $targets;"),
    BODY("T: .calltargets f; call (_), %rd1, (5), T;", ".calltargets f;\n\tcall (_), %rd1, (5),"),
    BODY("T: .branchtargets A; A: brx.idx %r1, T; brx.idx %r2, T;",
         "%r1, $targets;\n\tbrx.idx %r2, $targets;"),
    BODY(".param .f32 x; T: .callprototype (.param .b32 _) _ (.param .b32 _); call (x), %rd1, (x), T;",
         ".callprototype (.param .b32 _) _ (.param .b32 _);"),
    BODY(".extern .func h(); call h;", ".extern .func h();"),
    BODY(".const .u32 g = 3; ld.const.u32 %r1, [g];", ".const .u32 g_1 = 3;"),
    BODY(".local .b32 x<2>; st.local.b32 [x1], 1;", ".local .b32 x0;\n\t.local .b32 x1;"),
    BODY(".loc 7 1 1\n.loc 7 4 2, function_name $s+1, inlined_at 7 9 1\nret; .file 7 \"d\" "
         "\"\\303\\251\\\\.cu\"",
         ".file 7 \"d/\\303\\251\\\\.cu\""),

    TOP(".global .s16 x[3][2] = {{1}, {-3, 4}};", "x[6] = {1, 0, -3, 4};"),
    TOP(".global .f32 x[][2] = {{1.0}, {0.0}};", "x[4] = {0f3F800000};"),
    TOP(".global .v2 .u8 x[2] = {{1, 0}, {3, 0}}, y = {0, 6};",
        "x[2] = {{1, 0}, {3, 0}};\n.global .v2 .u8 y = {0, 6};"),
    TOP(".global .u8 x[2] = {0xFF00(0x1234), 300};", "x[2] = {18, 44};"),
    TOP(".global .u8 g, x[2] = {0xFF(generic(g)+1), 0xFF00(g)};", "{0xFF(generic(g)+1), 0xFF00(g)};"),
    TOP(".extern .global .u64 a; .global .u64 b = a; .visible .global .u64 a = b;",
        ".extern .global .u64 a;\n.global .u64 b = a;\n.visible .global .u64 a = b;"),
    TOP(".global .attribute(.managed, .unified(1, 2)) .align 1 .u32 x;",
        ".global .attribute(.managed, .unified(1, 2)) .u32 x;"),
    TOP(".global .samplerref t = { filter_mode = linear };", "filter_mode = linear"),
    TOP(".func a(); .global .u64 x = a; .func f() { call a; } .alias a, f;",
        "x = f;\n\n.func f()\n{\n\tcall f, ();"),
    TOP(".func f(.reg .v2 .b32 v) { call f, (v); }",
        "f(.reg .b32 v_x, .reg .b32 v_y)\n{\n\tcall f, (v_x, v_y);"),
    TOP(".entry k(.param .u64 .ptr.global.align 64 p) .maxnreg 8 .reqntid 32, 2 {}",
        ".param .u64 .ptr.global.align 64 p)\n.reqntid 32, 2, 1\n.maxnreg 8\n"),
    TOP(".entry k .reqnctapercluster 2 {}", ".entry k()\n.reqnctapercluster 2, 1, 1"),
    TOP("# 1 \"k.ptx\"\n@@DWARF .byte 1\n.section .debug_str { $s: .b8 1, 2 } .global .b8 x;",
        ".global .b8 x;"),
    TOP(".nv_intermediate_source_section { .code_block { .source_begin } \" ` .source_end } } .global .b8 x;",
        ".global .b8 x;"),
    TOP(".entry k() .language \"cuda c++\", 3 { .loc_intermediate 1 2 3 ret; }", "1 2 3\n\tret;"),

    OLD(".entry k { .local .b8 x; .param .u8 a; .param .u64 b; .reg .b16 h; ld.local.u8 h, x; }",
        "ld.local.u8 h, [x];"),
    OLD(".entry k { .reg .f32 f; sin.f32 f, f; }", "sin.approx.ftz.f32 f, f;"),
    OLD(".const[2] .u32 c[2]; .entry k { .reg .u32 r; ld.const[2].u32 r, c+4; }", "ld.const.u32 r, [c+4];"),
    OLD(".tex .u32 t;", ".global .texref t;"),
    OLD(".entry k { .reg .b32 a; ld.shared.b32 a, [a]; }", "f32\n\n"),
    OLD(".entry k { .reg .b32 a; ld.global.b32 a, [a]; }", ".address_size 32"),
};

int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
