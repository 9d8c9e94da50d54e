// The public descriptions of a module's parts.
#include "testing.h"

static const char ptx[] =
    ".version 8.5\n"
    ".target sm_90a, debug\n"
    ".address_size 64\n"
    ".visible .const .align 8 .u16 table[4] = {1, 2};\n"
    ".extern .func helper();\n"
    ".visible .entry _Z5scalePf(.param .u8 n, .param .align 16 .b8 s[20]) .maxntid 64 {\n"
    "  .reg .pred %p; .reg .b32 %r<9>; .shared .f32 tile[32];\n"
    "  .loc 1 12 3\n"
    "  @!%p ld.const.v2.u16 {%r1, _}, [table+4];\n"
    "END: mov.u32 %r2, %tid.y;\n"
    "  add.s32 %r2, %r2, -2;\n"
    "}\n"
    ".file 1 \"scale.cu\"\n";

static int parse_sample(void **state) {
    *state = parse_named(ptx, "scale.ptx");
    return 0;
}

static int free_sample(void **state) {
    zl_module_free(*state);
    return 0;
}

#define DESCRIBE(type, name, call, ...)                                                                      \
    type name = {.size = sizeof name};                                                                       \
    assert_int_equal(call(*state, __VA_ARGS__ &name, NULL), ZL_OK)

static void the_module_and_its_variables(void **state) {
    zl_module_info module = *zl_module_describe(*state);
    assert_string_equal(module.name, "scale.ptx");
    assert_string_equal(module.target, "sm_90a");
    assert_true(module.ptx_version == 85 && module.ptx_architecture == 90 && module.address_bits == 64);
    assert_true(module.function_count == 2 && module.variable_count == 1);
    DESCRIBE(zl_declaration_info, table, zl_module_variable, 0, );
    assert_string_equal(table.space, "const");
    assert_string_equal(table.type, "u16");
    assert_true(table.bytes == 8 && table.alignment == 8 && table.is_array &&
                table.linkage == ZL_LINKAGE_VISIBLE);
    assert_int_equal(table.initial_bytes, 4);
    assert_memory_equal(table.initial, "\1\0\2\0", 4);
}

static void functions_and_their_parts(void **state) {
    DESCRIBE(zl_function_info, helper, zl_module_function, 0, );
    assert_true(!helper.is_kernel && !helper.is_defined && helper.linkage == ZL_LINKAGE_EXTERN);
    DESCRIBE(zl_function_info, kernel, zl_module_function, 1, );
    assert_true(kernel.is_kernel && kernel.is_defined && kernel.line == 6 && kernel.column == 17);
    assert_true(kernel.parameter_count == 2 && kernel.variable_count == 3 && kernel.parameter_bytes == 36);
    assert_true(kernel.register_count == 3 && kernel.label_count == 1 && kernel.instruction_count == 3);
    assert_true(kernel.max_block[0] == 64 && kernel.max_block[2] == 1 && kernel.required_block[0] == 0);
    DESCRIBE(zl_declaration_info, parameter, zl_function_variable, 1, 1, );
    assert_true(parameter.offset == 16 && parameter.bytes == 20);
    DESCRIBE(zl_register_info, last, zl_function_register, 1, 2, );
    assert_string_equal(last.name, "%r2");
    assert_string_equal(last.type, "b32");
    DESCRIBE(zl_label_info, label, zl_function_label, 1, 0, );
    assert_string_equal(label.name, "END");
    assert_int_equal(label.instruction, 1);
}

static void instructions_and_operands(void **state) {
    DESCRIBE(zl_instruction_info, load, zl_function_instruction, 1, 0, );
    assert_string_equal(load.opcode, "ld");
    assert_string_equal(load.mnemonic, "ld.const.v2.u16");
    assert_string_equal(load.guard, "%p");
    assert_string_equal(load.source_file, "scale.cu");
    assert_true(load.guard_is_negated && load.line == 9 && load.column == 8 && load.source_line == 12);
    DESCRIBE(zl_operand_info, list, zl_instruction_operand, 1, 0, 0, );
    assert_true(list.kind == ZL_OPERAND_LIST && list.element_count == 2 && list.is_written);
    DESCRIBE(zl_operand_info, first, zl_operand_element, 1, 0, 0, 0, );
    assert_string_equal(first.name, "%r1");
    assert_string_equal(first.type, "u16");
    DESCRIBE(zl_operand_info, address, zl_instruction_operand, 1, 0, 1, );
    assert_true(address.kind == ZL_OPERAND_VARIABLE && address.is_address && address.value == 4 &&
                !address.is_written);
    assert_string_equal(address.space, "const");
    DESCRIBE(zl_operand_info, special, zl_instruction_operand, 1, 1, 1, );
    assert_string_equal(special.name, "%tid");
    assert_string_equal(special.selector, ".y");
    DESCRIBE(zl_operand_info, constant, zl_instruction_operand, 1, 2, 2, );
    assert_true(constant.kind == ZL_OPERAND_IMMEDIATE && constant.value == 0xfffffffe);
}

static void a_wide_constant_is_zero_extended(void **state) {
    (void)state;
    zl_module *module = parse(HEADER ".global .b128 x = -1;");
    zl_declaration_info info = {.size = sizeof info};
    assert_int_equal(zl_module_variable(module, 0, &info, NULL), ZL_OK);
    assert_int_equal(info.initial_bytes, 16);
    assert_memory_equal(info.initial, ((const uint64_t[]){UINT64_MAX, 0}), 16);
    zl_module_free(module);
}

static void a_name_is_found_or_the_nearest_is_offered(void **state) {
    uint32_t index = 0;
    zl_error *error = NULL;
    assert_int_equal(zl_module_find_function(*state, "_Z5scalePf", &index, NULL), ZL_OK);
    assert_int_equal(index, 1);
    index = 0;
    assert_int_equal(zl_module_find_function(*state, "scale", &index, NULL), ZL_OK);
    assert_int_equal(index, 1);
    assert_int_equal(zl_module_find_function(*state, "Scale", &index, &error), ZL_ERROR_NOT_FOUND);
    assert_string_equal(zl_error_hint(error), "did you mean scale or helper?");
    zl_error_free(error);
}

static void an_index_past_the_end_is_refused(void **state) {
    zl_operand_info info = {.size = sizeof info};
    assert_int_equal(zl_instruction_operand(NULL, 0, 0, 0, &info, NULL), ZL_ERROR_ARGUMENT);
    assert_int_equal(zl_instruction_operand(*state, 2, 0, 0, &info, NULL), ZL_ERROR_ARGUMENT);
    assert_int_equal(zl_instruction_operand(*state, 1, 3, 0, &info, NULL), ZL_ERROR_ARGUMENT);
    assert_int_equal(zl_instruction_operand(*state, 1, 0, 2, &info, NULL), ZL_ERROR_ARGUMENT);
    assert_int_equal(zl_operand_element(*state, 1, 0, 0, 2, &info, NULL), ZL_ERROR_ARGUMENT);
    assert_int_equal(zl_operand_element(*state, 1, 0, 1, 0, &info, NULL), ZL_ERROR_ARGUMENT);
}

static void a_description_needs_its_size(void **state) {
    zl_function_info info = {.size = sizeof(zl_function_info *)};
    zl_error *error = NULL;
    assert_int_equal(zl_module_function(*state, 1, &info, &error), ZL_ERROR_ARGUMENT);
    assert_string_equal(zl_error_hint(error), "set the first field: .size = sizeof(zl_function_info)");
    zl_error_free(error);
}

// Lines are found from marks, so the text must be long enough to have many.
static void every_line_of_a_long_text_is_right(void **state) {
    (void)state;
    enum { LINES = 700 };
    char *text = test_malloc(LINES * (LINES + 8) + 100), *end = stpcpy(text, HEADER ".entry k() {\n");
    for (int i = 0; i < LINES; i++) end += sprintf(end, "%*sret;\n", i, "");
    stpcpy(end, "}");
    zl_module *module = parse(text);
    for (uint32_t i = 0; i < LINES; i++) {
        zl_instruction_info info = {.size = sizeof info};
        assert_int_equal(zl_function_instruction(module, 0, i, &info, NULL), ZL_OK);
        assert_true(info.line == i + 2 && info.column == i + 1);
    }
    zl_module_free(module);
    test_free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_module_and_its_variables),
        cmocka_unit_test(functions_and_their_parts),
        cmocka_unit_test(instructions_and_operands),
        cmocka_unit_test(a_name_is_found_or_the_nearest_is_offered),
        cmocka_unit_test(a_wide_constant_is_zero_extended),
        cmocka_unit_test(an_index_past_the_end_is_refused),
        cmocka_unit_test(a_description_needs_its_size),
        cmocka_unit_test(every_line_of_a_long_text_is_right),
    };
    return cmocka_run_group_tests(tests, parse_sample, free_sample);
}
