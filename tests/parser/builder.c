// Making a module from nothing, and what a builder refuses.
#include "building.h"

#include <fenv.h>

enum { P, R, F, RD }; // The registers of the kernel that each test starts with.

static int set_up(void **state) {
    zl_builder *builder = NULL;
    DO(zl_builder_create, NULL, &builder);
    DO(zl_builder_function, builder, FUNCTION(.name = "k", .is_kernel = true, .linkage = ZL_LINKAGE_VISIBLE),
       NULL);
    DO(zl_builder_parameter, builder, 0, DECLARATION(.name = "x", .type = "u64", .source_type = "float*"),
       NULL);
    static const char *const registers[][2] = {{"pred", "%p"}, {"s32", "%r"}, {"f32", "%f"}, {"u64", "%rd"}};
    for (int i = 0; i < 4; i++) DO(zl_builder_register, builder, 0, registers[i][0], registers[i][1], NULL);
    *state = builder;
    return 0;
}

static int tear_down(void **state) {
    zl_builder_free(*state);
    return 0;
}

#define ADD(mnemonic, ...) DO(zl_builder_instruction, *state, 0, NULL, mnemonic, ZL_OPERANDS(__VA_ARGS__))
#define REFUSES(words, mnemonic, ...)                                                                        \
    REFUSED(words, zl_builder_instruction, *state, 0, NULL, mnemonic, ZL_OPERANDS(__VA_ARGS__))

static void a_kernel_is_built(void **state) {
    uint32_t done, thread;
    DO(zl_builder_label, *state, 0, "done", &done);
    DO(zl_builder_compute, *state, 0, "mov.u32", ZL_OPERANDS(ZL_SPECIAL("%tid.x")), &thread);
    ADD("setp.ge.u32", ZL_REGISTER(P), ZL_SINK, ZL_REGISTER(thread), ZL_INTEGER(8));
    DO(zl_builder_instruction, *state, 0, &ZL_NOT(P), "bra", ZL_OPERANDS(ZL_LABEL(done)));
    ADD("ld.param.u64", ZL_REGISTER(RD), ZL_AT(LOCAL, 0, 0));
    DO(zl_builder_directive, *state, 0, DIRECTIVE(.file = "k.nim", .line = 7));
    ADD("st.v2.f32", ZL_AT(REGISTER, RD, -8), ZL_LIST(ZL_REAL(1.5), ZL_REAL(-2)));
    DO(zl_builder_place, *state, 0, done);
    assert_finishes_with(
        *state, ".file 1 \"k.nim\"\n\n.visible .entry k(\n\t.param .u64 x)\n{\n\t.reg .pred %p;\n"
                "\t.reg .u32 %r4;\n\t.reg .u64 %rd;\n\tmov.u32 %r4, %tid.x;\n\tsetp.ge.u32 %p|_, %r4, 8;\n"
                "\t@!%p bra done;\n\tld.param.u64 %rd, [x];\n\t.loc 1 7 0\n"
                "\tst.v2.f32 [%rd+-8], {0f3FC00000, 0fC0000000};\ndone:\n}\n\n// zl.types k: =float*\n");
}

static void a_refusal_says_why_and_changes_nothing(void **state) {
    REFUSES("zl_builder_instruction: in k: operand 3 of add.s32 must be .s32, but %f is .f32", "add.s32",
            ZL_REGISTER(R), ZL_REGISTER(R), ZL_REGISTER(F));
    REFUSES("shl does not take the type .f32\nhint: use .b16", "shl.f32", ZL_REGISTER(F));
    REFUSES("add takes 3 operands, found 1", "add.s32", ZL_REGISTER(R));
    REFUSES("operand 2 of mov.s32 names register 4, and the count is 4", "mov.s32", ZL_REGISTER(R),
            ZL_REGISTER(4));
    REFUSES("operand 2 of mov.s32 is \"%tod.x\", which is no special", "mov.s32", ZL_REGISTER(R),
            ZL_SPECIAL("%tod.x"));
    REFUSES("a parameter cannot be written", "st.param.u64", ZL_AT(LOCAL, 0, 0), ZL_REGISTER(RD));
    REFUSES("operand 1 of bra must be a label", "bra", ZL_REGISTER(R));
    REFUSES("\"ret; trap\" is no mnemonic", "ret; trap", ZL_SINK);
    REFUSES("k is a kernel, and only a .func can be called", "call", ZL_NONE, ZL_FUNCTION(0), ZL_NONE);
    REFUSED("the guard of ret must be a predicate", zl_builder_instruction, *state, 0, &ZL_REGISTER(R), "ret",
            NULL, 0);
    REFUSED("not one register that it writes", zl_builder_compute, *state, 0, "st.u32",
            ZL_OPERANDS(ZL_INTEGER(1)), NULL);
    REFUSED("zl_builder_compute: in k: operand 2 of neg.f32", zl_builder_compute, *state, 0, "neg.f32",
            ZL_OPERANDS(ZL_REGISTER(RD)), NULL);
    REFUSED("only instructions have the type .bf16", zl_builder_register, *state, 0, "bf16", NULL, NULL);
    REFUSED("\"a b\" cannot be a name", zl_builder_label, *state, 0, "a b", NULL);
    REFUSED("already has the name k", zl_builder_variable, *state, DECLARATION(.name = "k", .type = "u32"),
            NULL);
    REFUSED("power of two", zl_builder_local, *state, 0, DECLARATION(.type = "u32", .alignment = 12), NULL);
    REFUSED("a kernel has no results", zl_builder_result, *state, 0, DECLARATION(.type = "u32"), NULL);
    REFUSED("there is no function 1", zl_builder_label, *state, 1, NULL, NULL);
    REFUSED("one .pragma", zl_builder_directive, *state, 0, DIRECTIVE(.text = "trap;"));
    REFUSED("the builder is NULL", zl_builder_place, NULL, 0, 0);
    uint32_t result;
    DO(zl_builder_compute, *state, 0, "ld.s8", ZL_OPERANDS(ZL_AT(REGISTER, RD, 0)), &result);
    assert_int_equal(result, 4);
    assert_finishes_with(
        *state, "(\n\t.param .u64 x)\n{\n\t.reg .u64 %rd;\n\t.reg .s32 %r4;\n\tld.s8 %r4, [%rd];\n}");
}

static void a_label_must_be_placed_once(void **state) {
    zl_module *module = NULL;
    DO(zl_builder_label, *state, 0, "unused", NULL);
    DO(zl_builder_label, *state, 0, "again", NULL);
    ADD("brx.idx", ZL_REGISTER(R), ZL_LIST(ZL_LABEL(1), ZL_LABEL(1)));
    REFUSED("in k: the label again is used, and was never placed", zl_builder_finish, *state, &module);
    DO(zl_builder_place, *state, 0, 1);
    REFUSED("has a place already", zl_builder_place, *state, 0, 1);
    assert_finishes_with(*state,
                         "$targets: .branchtargets again, again;\n\tbrx.idx %r, $targets;\nagain:\n}");
}

static void functions_are_called_and_their_addresses_kept(void **state) {
    uint32_t f, result, table;
    DO(zl_builder_function, *state, FUNCTION(.name = "x"), &f); // The kernel's parameter gives way.
    DO(zl_builder_parameter, *state, f, DECLARATION(.name = "a", .type = "f64", .space = "reg"), NULL);
    DO(zl_builder_result, *state, f, DECLARATION(.name = "r", .type = "s32", .space = "reg"), &result);
    DO(zl_builder_instruction, *state, f, NULL, "mov.s32", ZL_OPERANDS(ZL_LOCAL(result), ZL_INTEGER(-1)));
    ADD("call", ZL_LIST(ZL_REGISTER(R)), ZL_FUNCTION(f),
        ZL_LIST({ZL_OPERAND_IMMEDIATE, .value = 0x3f800000, .type = "f32"}));
    ADD("call", ZL_NONE, ZL_REGISTER(RD), ZL_LIST(ZL_REGISTER(F)));
    REFUSES("has 1 result, and the call gives 0", "call", ZL_NONE, ZL_FUNCTION(f), ZL_LIST(ZL_REAL(1)));
    DO(zl_builder_variable, *state,
       DECLARATION(.name = "t", .type = "u64", .bytes = 32, .initial = (const uint8_t *)"\7",
                   .initial_bytes = 1),
       &table);
    zl_address_info address = {sizeof address, 16, .index = f, .is_function = true};
    DO(zl_builder_address, *state, table, &address);
    REFUSED("in the order of their offsets", zl_builder_address, *state, table, &address);
    assert_finishes_with(*state, ".global .u64 t[4] = {7, 0, x};\n\n.visible .entry k(\n\t.param .u64 x_1)");
    assert_finishes_with(
        *state, "call (%r), x, (0d3FF0000000000000);\n\t$prototype: .callprototype () _ (.param .f32 _);");
    assert_finishes_with(*state, ".func (.reg .s32 r) x(.reg .f64 a)\n{\n\tmov.s32 r, -1;");
}

static void an_instruction_is_placed_in_the_printed_text(void **state) {
    ADD("mov.s32", ZL_REGISTER(R), ZL_INTEGER(0));
    DO(zl_builder_instruction, *state, 0, NULL, "trap", NULL, 0);
    zl_module *module = NULL;
    zl_bytes *text = NULL;
    zl_instruction_info info = {.size = sizeof info};
    DO(zl_builder_finish, *state, &module);
    DO(zl_module_print, module, &text);
    DO(zl_function_instruction, module, 0, 1, &info);
    const char *line = zl_bytes_data(text);
    for (uint32_t i = 1; i < info.line; i++) line = strchr(line, '\n') + 1;
    assert_memory_equal(line, "\ttrap;", 6);
    assert_string_equal(zl_module_describe(module)->name, "<built>");
    zl_bytes_free(text);
    zl_module_free(module);
}

static void the_hosts_rounding_changes_no_constant(void **state) {
    fesetround(FE_TOWARDZERO);
    ADD("mov.f32", ZL_REGISTER(F), ZL_REAL(0.1));
    assert_int_equal(fegetround(), FE_TOWARDZERO);
    fesetround(FE_TONEAREST);
    assert_finishes_with(*state, "0f3DCCCCCD");
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_kernel_is_built),
        TEST(a_refusal_says_why_and_changes_nothing),
        TEST(a_label_must_be_placed_once),
        TEST(functions_are_called_and_their_addresses_kept),
        TEST(an_instruction_is_placed_in_the_printed_text),
        TEST(the_hosts_rounding_changes_no_constant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
