// Printing keeps every directive, and prints one instruction.
#include "building.h"
#include "compare.h"
#include "parser/module.h"
#include "rebuild.h"

#define SAMPLE SOURCE_DIR "/tests/parser/sources/directives.ptx"

static void assert_survives(const zl_module *module) {
    zl_module *rebuilt = NULL;
    assert_null(round_trip_fault(module));
    if (!rebuild(module, &rebuilt, &fault)) fail_msg("%s", zl_error_text(fault));
    assert_null(module_difference(module, rebuilt));
    zl_module_free(rebuilt);
}

static void every_directive_is_printed(void **state) {
    (void)state;
    static const char *const parts[] = {
        ".target sm_90, texmode_unified\n",
        "\n.pragma \"nounroll\";\n.file 7 \"k.cu\", 1700000000, 321\n.file 9 \"unused.h\"\n",
        ".global .attribute(.unified(19, 95)) .u32 everywhere;",
        ".texref picture = {width = 8, height = 4};",
        ".func .attribute(.unified(171, 205)) same()",
        "stop()\n.noreturn\n{",
        ".alias other_name, same;",
        "careful()\n.abi_preserve 8\n{",
        ".param .u64 .ptr .global .align 16 in)\n.maxntid 64, 1, 1\n.minnctapersm 2\n.maxnreg 40\n.pragma "
        "\"nounroll\";\n{",
        "again:\n\t.pragma \"nounroll\";\n\t.loc 7 2 3\n\t.loc 7 10 5, function_name $name+1, inlined_at 7 2 "
        "3\n",
        "[everywhere].unified;",
        ".calltargets first, second;",
        ".callprototype () _ () .noreturn;",
        "\t.loc 7 4 1\n}",
        ".section .debug_str\n{\n$name:\n.b8 95, 102, 0\n}\n",
    };
    zl_module *module = NULL;
    DO(zl_parse_file, SAMPLE, NULL, &module);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) assert_prints(module, parts[i]);
    assert_survives(module);
    zl_module_free(module);
}

static void rare_directives_are_printed_in_ascii(void **state) {
    (void)state;
    zl_module *module =
        parse(".version 9.0 .target sm_13, map_f64_to_f32, debug .entry k() .language 1, \"c\" {"
              ".loc_intermediate 1 /* \xe9 */ 2 3 .pragma \"\xe9\"; ret; }\n@@DWARF .byte 1\n"
              ".nv_intermediate_source_section { .source_begin \" } \xe9 .source_end }");
    assert_prints(module, ".target sm_13, debug, map_f64_to_f32\n");
    assert_prints(module, ".language 1, \"c\"\n{\n\t.loc_intermediate 1 2 3\n\t.pragma \"\\351\";");
    assert_prints(module,
                  "\n@@DWARF .byte 1\n.nv_intermediate_source_section { .source_begin \" } ? .source_end }");
    assert_survives(module);
    zl_module_free(module);
}

// Saved code names its module by this text, so it must stay as it is for code of two releases to merge.
static void the_bare_text_has_none_of_them(void **state) {
    (void)state;
    zl_module *module = parse(".version 9.0 .target sm_90, debug .file 4 \"a\" .file 5 \"b\" .pragma \"x\";"
                              ".entry k(.param .u64 .ptr p) .maxnreg 8 { .loc 4 1 1 .loc 5 2 2 .pragma "
                              "\"y\"; ret; } .section .s {}");
    zl_bytes *text = NULL;
    DO(zli_module_print_bare, module, &text);
    assert_string_equal(zl_bytes_data(text),
                        ".version 9.0\n.target sm_90\n.address_size 64\n\n.file 1 \"b\"\n\n"
                        ".entry k(\n\t.param .u64 p)\n{\n\t.loc 1 2 2\n\tret;\n}\n");
    zl_bytes_free(text);
    zl_module_free(module);
}

static void old_ptx_states_its_address_size_only_if_it_must(void **state) {
    (void)state;
    zl_module *plain = parse(".version 1.4 .target sm_13 .entry k { .reg .b64 %a; st.global.u8 [%a], 0; }");
    zl_module *narrow =
        parse(".version 1.4 .target sm_13 .address_size 64 .entry k { .reg .b32 %a; st.global.u8 [%a], 0; }");
    assert_never_prints(plain, ".address_size");
    assert_survives(plain);
    assert_survives(narrow);
    zl_module_free(plain);
    zl_module_free(narrow);
}

static void a_link_keeps_the_sections_of_one_part(void **state) {
    (void)state;
#define DESCRIBED(kernel)                                                                                    \
    ".version 9.0 .target sm_90, debug .file 1 \"" kernel ".cu\" .entry " kernel "() { .loc 1 1 1 "          \
    ".loc 1 2 2, function_name $s, inlined_at 1 1 1 ret; } .section .debug_str { $s: } .section "            \
    ".debug_info {}"
    zl_module *a = parse(DESCRIBED("a")), *b = parse(DESCRIBED("b")), *plain = parse(HEADER ".pragma \"p\";");
    zl_module *both = NULL, *one = NULL;
    DO(zl_link, (const zl_module *[]){a, b}, 2, &both);
    DO(zl_link, (const zl_module *[]){plain, b}, 2, &one);
    assert_prints(both, "inlined_at 1 1 1\n\tret;\n}\n\n.entry b()\n{\n\t.loc 2 1 1\n\t.loc 2 2 2\n");
    assert_never_prints(both, "debug_info");
    assert_never_prints(both, ", debug");
    assert_prints(one, ".pragma \"p\";\n.file 1 \"b.cu\"");
    assert_prints(one, ".debug_info");
    zl_module *all[] = {a, b, plain, both, one};
    for (size_t i = 0; i < 5; i++) zl_module_free(all[i]);
}

static void an_instruction_is_one_line(void **state) {
    (void)state;
    static const char *const lines[] = {
        "@!%p1 add.s32 %r1, %v.x, -4;",
        "ld.global.v2.u32 {%r1, _}, [g+8];",
        "setp.lt.f32 %p1|%p2, %f1, 0f3F800000;",
        "call (%r1), f, (%r2);",
        "$targets: .branchtargets L; brx.idx %r1, $targets;",
        "tex.2d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [%rd1, {%r1, %r2}];",
    };
    zl_module *module = parse(
        IN_KERNEL("L: @!%p1 add.s32 %r1,%v.x,-4; ld.global.v2.u32 {%r1,_},g[2]; setp.lt.f32 %p1|%p2,%f1,1.0;"
                  "call (%r1),f,(%r2); T: .branchtargets L; brx.idx %r1,T;"
                  "tex.2d.v4.f32.s32 {%f0,%f1,%f2,%f3},[%rd1,{%r1,%r2}];"));
    zl_bytes *text = NULL;
    for (uint32_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        DO(zl_instruction_print, module, 1, i, &text);
        assert_string_equal(zl_bytes_data(text), lines[i]);
        zl_bytes_free(text);
    }
    REFUSED("there is no instruction 6", zl_instruction_print, module, 1, 6, &text);
    zl_module_free(module);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_directive_is_printed),
        cmocka_unit_test(rare_directives_are_printed_in_ascii),
        cmocka_unit_test(the_bare_text_has_none_of_them),
        cmocka_unit_test(old_ptx_states_its_address_size_only_if_it_must),
        cmocka_unit_test(a_link_keeps_the_sections_of_one_part),
        cmocka_unit_test(an_instruction_is_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
