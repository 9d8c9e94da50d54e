// Copying a module with changes, and extracting kernels.
#include "building.h"

enum { P, R }; // The registers of `loop`, in the order of their first use.

static const char loop[] = HEADER ".entry k(.param .u32 n) { .reg .pred %p; .reg .b32 %r; .local .b32 l;\n"
                                  "top: .pragma \"nounroll\"; setp.ne.b32 %p, %r, 0;\n"
                                  ".pragma \"used_bytes_mask 1\"; @%p ld.local.b32 %r, [l];\n"
                                  "\n"
                                  "last: @!%p bra top;\n"
                                  "end: }";

static zl_builder *edit(const char *text) {
    zl_module *module = parse_named(text, "k.ptx");
    zl_builder *builder = NULL;
    DO(zl_module_edit, module, NULL, &builder);
    zl_module_free(module);
    return builder;
}

static void mark(zl_builder *builder, zl_position position, uint32_t instruction, int number) {
    DO(zl_builder_seek, builder, 0, position, instruction);
    DO(zl_builder_instruction, builder, 0, NULL, "pmevent", ZL_OPERANDS(ZL_INTEGER(number)));
}

static void each_position_keeps_labels_and_directives_right(void **state) {
    (void)state;
    zl_builder *builder = edit(loop);
    mark(builder, ZL_POSITION_END, 0, 7);
    mark(builder, ZL_POSITION_BEFORE, 2, 6);
    mark(builder, ZL_POSITION_AFTER, 1, 4);
    mark(builder, ZL_POSITION_BEFORE, 1, 3);
    mark(builder, ZL_POSITION_BEFORE, 0, 2);
    mark(builder, ZL_POSITION_START, 0, 1);
    mark(builder, ZL_POSITION_AFTER, 1, 5);
    REFUSED("there is no original instruction 3: the count is 3", zl_builder_seek, builder, 0,
            ZL_POSITION_BEFORE, 3);
    assert_finishes_with(
        builder, "\tpmevent 1;\ntop:\n\t.pragma \"nounroll\";\n\tpmevent 2;\n\tsetp.ne.b32 %p, %r, 0;\n"
                 "\tpmevent 3;\n\t.pragma \"used_bytes_mask 1\";\n\t@%p ld.local.b32 %r, [l];\n"
                 "\tpmevent 4;\n\tpmevent 5;\nlast:\n\tpmevent 6;\n\t@!%p bra top;\nend:\n\tpmevent 7;\n}");
    zl_builder_free(builder);
}

static void a_replacement_runs_only_where_the_guard_holds(void **state) {
    (void)state;
    zl_builder *builder = edit(loop);
    mark(builder, ZL_POSITION_INSTEAD, 1, 1);
    assert_finishes_with(builder, "%r, 0;\n\t@%p pmevent 1;\nlast:");
    DO(zl_builder_seek, builder, 0, ZL_POSITION_INSTEAD, 2);
    DO(zl_builder_instruction, builder, 0, NULL, "not.pred", ZL_OPERANDS(ZL_REGISTER(P), ZL_REGISTER(P)));
    mark(builder, ZL_POSITION_INSTEAD, 2, 2);
    assert_finishes_with(builder,
                         "last:\n\t@%p bra $skip;\n\tnot.pred %p, %p;\n\tpmevent 2;\nend:\n$skip:\n}");
    DO(zl_builder_remove, builder, 0, 0);
    assert_finishes_with(builder, "top:\n\t.pragma \"nounroll\";\n\t@%p pmevent 1;");
    zl_builder_free(builder);
}

static void the_original_never_changes(void **state) {
    (void)state;
    zl_module *module = parse(loop);
    zl_builder *builder = NULL;
    zl_bytes *before = NULL;
    DO(zl_module_print, module, &before);
    DO(zl_module_edit, module, NULL, &builder);
    DO(zl_builder_rename, builder, 0, "other");
    DO(zl_builder_parameter, builder, 0, DECLARATION(.name = "l", .type = "u64"), NULL);
    DO(zl_builder_remove, builder, 0, 0);
    assert_finishes_with(builder, "other(\n\t.param .u32 n,\n\t.param .u64 l_1)");
    assert_finishes_with(builder, "ld.local.b32 %r, [l];");
    assert_prints(module, zl_bytes_data(before));
    zl_bytes_free(before);
    zl_builder_free(builder);
    zl_module_free(module);
}

static void instructions_keep_their_places_through_two_edits(void **state) {
    (void)state;
    zl_builder *first = edit(loop), *second = NULL;
    zl_module *once = NULL, *twice = NULL;
    mark(first, ZL_POSITION_START, 0, 1);
    DO(zl_builder_finish, first, &once);
    DO(zl_module_edit, once, NULL, &second);
    DO(zl_builder_seek, second, 0, ZL_POSITION_BEFORE, 3);
    DO(zl_builder_directive, second, 0, DIRECTIVE(.file = "tool.py", .line = 9));
    mark(second, ZL_POSITION_BEFORE, 3, 2);
    DO(zl_builder_finish, second, &twice);
    zl_instruction_info info[5];
    for (uint32_t i = 0; i < 5; i++) {
        info[i].size = sizeof *info;
        DO(zl_function_instruction, twice, 0, i, &info[i]);
    }
    assert_true(info[1].line == 2 && info[2].line == 3 && info[4].line == 5);
    assert_true(strcmp(info[3].source_file, "tool.py") == 0 && info[3].source_line == 9);
    assert_true(strcmp(info[4].source_file, "k.ptx") == 0 && info[4].source_line == 5);
    assert_string_equal(zl_module_describe(twice)->name, "k.ptx (edited)");
    zl_builder_free(first);
    zl_builder_free(second);
    zl_module_free(once);
    zl_module_free(twice);
}

static void what_no_origin_covers_keeps_its_own_place(void **state) {
    (void)state;
    static const char *const texts[] = {"// zl.origins\n\nwrong\n// zl.at 9:1 later\n",
                                        "// zl.origins\n// zl.at 0:0\nwrong"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        zl_module *module = NULL;
        zl_error *error = NULL;
        assert_int_equal(zl_parse(texts[i], strlen(texts[i]), NULL, &module, &error), ZL_ERROR_PTX);
        assert_int_equal(zl_error_line(error), 3);
        zl_error_free(error);
    }
}

static void parameters_keep_their_types(void **state) {
    (void)state;
    zl_builder *builder =
        edit(HEADER ".entry _Z1kPKfi(.param .u64 a, .param .u32 b) {} .entry n(.param .u32 c) {}"
                    "\n// zl.types n: count=unsigned int");
    DO(zl_builder_rename, builder, 0, "plain");
    DO(zl_builder_parameter, builder, 0, DECLARATION(.type = "u64"), NULL);
    DO(zl_builder_parameter, builder, 1,
       DECLARATION(.type = "u64", .source_name = "y", .source_type = "int*"), NULL);
    REFUSED("already has the name plain", zl_builder_rename, builder, 1, "plain");
    assert_finishes_with(
        builder, "zl.types plain: =float const*; =int; =\n\n// zl.types n: count=unsigned int; y=int*");
    zl_builder_free(builder);
}

static void a_call_that_no_longer_fits_has_its_place(void **state) {
    (void)state;
    zl_builder *builder = edit(HEADER ".func f() {} .entry k() {\n\ncall f; }");
    zl_module *module = NULL;
    DO(zl_builder_parameter, builder, 0, DECLARATION(.type = "u32"), NULL);
    REFUSED("k.ptx:3:1: error: the function has 1 parameter, and the call gives 0", zl_builder_finish,
            builder, &module);
    DO(zl_builder_seek, builder, 1, ZL_POSITION_INSTEAD, 0);
    DO(zl_builder_instruction, builder, 1, NULL, "call",
       ZL_OPERANDS(ZL_NONE, ZL_FUNCTION(0), ZL_LIST(ZL_INTEGER(3))));
    assert_finishes_with(builder, "call f, (3);");
    zl_builder_free(builder);
}

static void assert_extracts(const zl_module *module, const char *kernel, const char *expected) {
    zl_module *part = NULL;
    DO(zl_module_extract, module, &kernel, 1, &part);
    char names[200] = "";
    zl_function_info function = {.size = sizeof function};
    zl_declaration_info variable = {.size = sizeof variable};
    for (uint32_t i = 0; !zl_module_function(part, i, &function, NULL); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s ", function.name);
    for (uint32_t i = 0; !zl_module_variable(part, i, &variable, NULL); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s ", variable.name);
    assert_string_equal(names, expected);
    assert_never_prints(part, ".debug_info");
    assert_prints(part, ".debug_str");
    zl_module_free(part);
}

static void a_kernel_is_extracted_with_what_it_reaches(void **state) {
    (void)state;
    zl_module *
        part = NULL,
       *module =
           parse(HEADER
                 ".global .u32 u, v; .global .u64 to_v = v; .func leaf() { .reg .b64 %a; ld.u64 %a, [to_v]; }"
                 ".func middle() { call leaf; call middle; } .func other(); .func held() {} .global .u64 "
                 "table = held;"
                 ".entry a() { call middle; } .entry _Z1bv() { .reg .b64 %a; mov.u64 %a, a; }"
                 ".entry c() { .reg .b64 %a; P: .callprototype _ (); call %a, P; } .alias other, leaf;"
                 ".section .debug_info { .b64 u } .section .debug_str { .b8 0 }");
    assert_extracts(module, "a", "leaf middle a v to_v ");
    assert_extracts(module, "b", "leaf middle a _Z1bv v to_v ");
    assert_extracts(module, "c", "held c table ");
    assert_extracts(module, "other", "leaf other v to_v ");
    REFUSED("\"d\"", zl_module_extract, module, (const char *[]){"d"}, 1, &part);
    zl_module_free(module);
}

// Anything that takes time for each edit in proportion to the function would not end.
static void every_instruction_of_a_long_function_is_edited(void **state) {
    (void)state;
    enum { LENGTH = 100000 };
    zl_builder *first = NULL, *second = NULL;
    zl_module *module = NULL, *edited = NULL;
    DO(zl_builder_create, NULL, &first);
    DO(zl_builder_function, first, FUNCTION(.name = "k"), NULL);
    for (uint32_t i = 0; i < LENGTH; i++) mark(first, ZL_POSITION_END, 0, 0);
    DO(zl_builder_finish, first, &module);
    DO(zl_module_edit, module, NULL, &second);
    for (uint32_t i = LENGTH; i-- > 0;) {
        DO(zl_builder_label, second, 0, "same", NULL);
        mark(second, ZL_POSITION_BEFORE, i, 1);
        DO(zl_builder_place, second, 0, LENGTH - 1 - i);
    }
    DO(zl_builder_finish, second, &edited);
    zl_function_info info = {.size = sizeof info};
    DO(zl_module_function, edited, 0, &info);
    assert_true(info.instruction_count == 2 * LENGTH && info.label_count == LENGTH);
    zl_builder_free(first);
    zl_builder_free(second);
    zl_module_free(module);
    zl_module_free(edited);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_position_keeps_labels_and_directives_right),
        cmocka_unit_test(a_replacement_runs_only_where_the_guard_holds),
        cmocka_unit_test(the_original_never_changes),
        cmocka_unit_test(instructions_keep_their_places_through_two_edits),
        cmocka_unit_test(what_no_origin_covers_keeps_its_own_place),
        cmocka_unit_test(parameters_keep_their_types),
        cmocka_unit_test(a_call_that_no_longer_fits_has_its_place),
        cmocka_unit_test(a_kernel_is_extracted_with_what_it_reaches),
        cmocka_unit_test(every_instruction_of_a_long_function_is_edited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
