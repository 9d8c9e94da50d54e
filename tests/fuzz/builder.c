/* libFuzzer's entry for the builder. The bytes choose calls and their arguments, right and wrong, on a new
 * module or on a copy of one. A refusal must name its call, and what was accepted must finish, and then
 * survive printing, rebuilding, extracting and the search for its blocks. */
#include "compare.h"
#include "rebuild.h"
#include "zl/flow.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PICK(in, ...) ((const char *[]){__VA_ARGS__})[below(in, COUNT(((const char *[]){__VA_ARGS__})))]

static const char original[] =
    ".version 8.5 .target sm_90, debug .address_size 64 .file 1 \"k.cu\" .global .u32 g[8] = {1, 2};\n"
    ".global .texref t; .func (.reg .b32 r) f(.param .b32 x); .global .u64 table[2] = {f};\n"
    ".visible .entry _Z1kPfi(.param .u64 .ptr .align 4 in, .param .u32 n) .maxnreg 32 {\n"
    ".reg .pred %p; .reg .b32 %r<2>; .reg .b64 %rd; .reg .f32 %f; .param .b32 a; .local .b8 l[16];\n"
    "ld.param.u64 %rd, [in]; setp.eq.u32 %p, %r0, %r1;\n L: .pragma \"nounroll\"; .loc 1 2 3\n"
    ".pragma \"used_bytes_mask 3\"; @%p ld.f32 %f, [%rd]; C: .calltargets f; @!%p call (%r0), %rd, (a), C;\n"
    "T: .branchtargets L, E; @%p brx.idx %r0, T;\n @%p bra L; E: }\n"
    ".func (.reg .b32 r) f(.param .b32 x) { ld.param.b32 r, [x]; ret; } .section .debug_info { .b64 L }";

// Each operand is a letter: a register's type, [ for an address, { for a list, L for a label, or * for
// anything.
static const char *const forms[][2] = {{"add.s32", "rrr"},
                                       {"mov.u32", "r*"},
                                       {"mov.b64", "d*"},
                                       {"mov.b64", "{d"},
                                       {"fma.rn.f32", "ffff"},
                                       {"setp.lt.s32", "prr"},
                                       {"setp.lt.and.s32", "pprrp"},
                                       {"selp.f32", "fffp"},
                                       {"ld.u32", "r["},
                                       {"ld.param.b32", "r["},
                                       {"st.param.b32", "[r"},
                                       {"st.global.v2.b32", "[{"},
                                       {"atom.add.u32", "r[r"},
                                       {"bra", "L"},
                                       {"brx.idx", "r{"},
                                       {"call", "{*{"},
                                       {"call.uni", "***"},
                                       {"ret", ""},
                                       {"trap", ""},
                                       {"shfl.sync.up.b32", "rprrrr"},
                                       {"vadd.s32.s32.s32", "r**"},
                                       {"vmad.s32.s32.s32", "r***"},
                                       {"cvta.global.u64", "d*"},
                                       {"cvt.rn.f16x2.f32", "rff"},
                                       {"min.f32", "ffff"},
                                       {"tex.1d.v4.f32.s32", "{["},
                                       {"txq.width.b32", "r["},
                                       {"tex.2dms.v4.f32.s32", "{p["},
                                       {"tcgen05.x", "***"},
                                       {"multimem.ld", "*["},
                                       {"bar.sync", "*"},
                                       {"and.pred", "pp*"},
                                       {"add.f64", "d**"},
                                       {"shl.f32", "fff"},
                                       {"add s32", ""},
                                       {"", ""},
                                       {NULL, ""}};

typedef struct input {
    const uint8_t *next, *end;
    zl_builder *builder;
    zl_operand_spec pool[256];
    size_t used;
    bool may_not_finish; // It has changed something that only finishing checks.
} input;

static void require(const char *fault) {
    if (!fault) return;
    fprintf(stderr, "%s\n", fault);
    abort();
}

static uint32_t below(input *in, size_t bound) {
    return in->next < in->end ? (uint32_t)(*in->next++ % bound) : 0;
}
static bool seldom(input *in) { return below(in, 16) == 15; }
static uint32_t draw_index(input *in, size_t bound) {
    return seldom(in) ? UINT32_MAX - below(in, 2) : below(in, bound);
}

static int64_t draw_number(input *in) {
    static const int64_t numbers[] = {0, 1, 4, 8, -1, 255, 0x7fc00001, INT32_MIN, INT64_MIN, INT64_MAX};
    return numbers[below(in, COUNT(numbers))];
}

static const char *draw_name(input *in) {
    return PICK(in, NULL, "a", "b", "c", "d", "g", "f", "a_1", "%r0", "%v.x", "%tid", "$skip", "_", "1",
                "a b", "", "generic", "_Z1qf", "$trial", "$holder");
}

static const char *draw_type(input *in) {
    return seldom(in) ? PICK(in, NULL, "", "bf16", "b1", "texref", "samplerref", "b128", "f16", "f16x2", "u8",
                             ".u32")
                      : PICK(in, "b32", "u64", "pred", "f32", "s32", "f64");
}

static zl_operand_spec draw_operand(input *in, char hint, int depth) {
    zl_operand_spec made = {below(in, 11), draw_index(in, 6)};
    const char *type = strchr("dprrf", hint); // In the original, these are the first registers.
    if (type && !seldom(in)) return ZL_REGISTER((uint32_t)(hint == 'f' ? 4 : hint == 'r' ? 2 : hint == 'p'));
    if (hint == 'L' && !seldom(in)) made.kind = ZL_OPERAND_LABEL;
    if (hint == '{' && !seldom(in)) made.kind = ZL_OPERAND_LIST;
    made.is_address = (hint == '[') != seldom(in);
    made.is_negated = seldom(in);
    made.is_real = seldom(in);
    if (seldom(in) || made.kind == ZL_OPERAND_IMMEDIATE) made.value = draw_number(in);
    memcpy(&made.real, &made.value, sizeof made.real);
    if (made.kind == ZL_OPERAND_SPECIAL)
        made.name = PICK(in, "%tid.x", "%tid.w", "%laneid", "%tid", "%envreg3", "g", NULL);
    if (seldom(in)) made.selector = PICK(in, ".x", ".b0", ".h10", ".unified", "3", ";", ".");
    if (below(in, 2)) made.type = draw_type(in);
    uint32_t count = below(in, 5);
    if ((made.kind != ZL_OPERAND_LIST && !seldom(in)) || depth == 3 || in->used + count > COUNT(in->pool))
        return made;
    zl_operand_spec *elements = &in->pool[in->used];
    in->used += count;
    char inner = "rfL**{"[below(in, 6)];
    for (uint32_t i = 0; i < count; i++)
        elements[i] = draw_operand(in, (char)(inner == '{' && !i ? '*' : inner), depth + 1);
    made.elements = elements;
    made.element_count = count;
    return made;
}

static zl_status add_instruction(input *in, uint32_t function, zl_error **error) {
    const char *const *form = forms[below(in, COUNT(forms))];
    zl_operand_spec operands[8] = {0};
    size_t count = seldom(in) ? below(in, COUNT(operands)) : strlen(form[1]);
    in->used = 0;
    for (size_t i = 0; i < count; i++)
        operands[i] = draw_operand(in, (char)(i < strlen(form[1]) ? form[1][i] : '*'), 0);
    if (count && !below(in, 4))
        return zl_builder_compute(in->builder, function, form[0], operands + 1, count - 1, NULL, error);
    zl_operand_spec guard = draw_operand(in, 'p', 0);
    guard.is_negated = below(in, 2);
    return zl_builder_instruction(in->builder, function, below(in, 3) ? NULL : &guard, form[0], operands,
                                  count, error);
}

static zl_declaration_info draw_declaration(input *in) {
    static const uint8_t initial[32] = {1, 2, 3, 4, 0, 0, 0, 0, 9};
    zl_declaration_info info = {.size = sizeof info, .name = draw_name(in)};
    info.type = draw_type(in);
    if (below(in, 2)) info.space = PICK(in, "global", "const", "shared", "local", "param", "reg", "generic");
    if (below(in, 2)) info.bytes = seldom(in) ? (uint64_t)draw_number(in) : 8 * below(in, 5);
    if (seldom(in)) info.alignment = (uint32_t)draw_number(in);
    if (seldom(in)) info.linkage = below(in, 6);
    if (seldom(in)) info.lanes = below(in, 6);
    if (!below(in, 4)) info.initial = initial, info.initial_bytes = below(in, sizeof initial);
    if (seldom(in))
        info.attributes = PICK(in, ".ptr .align 8", ".attribute(.unified(1, 2))", "{width = 1}", ".ptr x,",
                               "{} ; .global .b8 z", "x", ".ptr /*");
    if (seldom(in)) info.source_type = PICK(in, "float*", "a;b", "\n", " ");
    if (seldom(in)) info.source_name = PICK(in, "x", "x=", " x");
    info.is_array = seldom(in);
    info.is_managed = seldom(in);
    return info;
}

static zl_status add_function(input *in, zl_error **error) {
    zl_function_info info = {.size = sizeof info, .name = draw_name(in)};
    info.linkage = below(in, 6);
    info.is_kernel = below(in, 2);
    info.is_alias = seldom(in);
    info.alias_of = draw_index(in, 3);
    if (seldom(in)) info.required_block[0] = (uint32_t)draw_number(in);
    if (seldom(in))
        info.tuning =
            PICK(in, ".maxnreg 8", ".noreturn", ".maxntid 4", "{ ret; }", ".pragma \"a\"; // b", "; //");
    if (seldom(in)) info.attributes = PICK(in, ".attribute(.unified(1, 2))", "x;.func", "(.param .b8 x)");
    in->may_not_finish |= info.is_alias;
    return zl_builder_function(in->builder, &info, NULL, error);
}

static zl_status add_address(input *in, zl_error **error) {
    zl_address_info info = {sizeof info, 4 * below(in, 4)};
    info.addend = draw_number(in);
    info.index = draw_index(in, 4);
    info.is_function = below(in, 2);
    info.is_generic = below(in, 2);
    info.is_byte = seldom(in);
    info.shift = seldom(in) ? 4 * below(in, 18) : 0;
    return zl_builder_address(in->builder, draw_index(in, 5), &info, error);
}

static zl_directive_info draw_directive(input *in) {
    zl_directive_info info = {.size = sizeof info, .line = below(in, 3)};
    if (below(in, 2))
        info.text = PICK(in, ".pragma \"nounroll\";", ".noreturn", ".file 1 \"a\"", ".file 2 \"\"",
                         ".section .s { .b8 1 }", ".loc 1 2 3", "ret;", ".pragma \"a\"; }",
                         ".loc_intermediate 1 2 3", "@@DWARF .byte 1");
    info.file = PICK(in, NULL, "k.cu", "a\n\"b\\", "\xff");
    if (seldom(in)) info.function_name = PICK(in, "$s", ".debug_str+4", "a b");
    info.is_inlined = seldom(in);
    return info;
}

static zl_status add_formal(input *in, uint32_t function, zl_error **error) {
    zl_declaration_info info = draw_declaration(in);
    zl_status status =
        (below(in, 3) ? zl_builder_parameter : zl_builder_result)(in->builder, function, &info, NULL, error);
    in->may_not_finish |= !status && function > 1; // It may have callers.
    return status;
}

static zl_status call(input *in, zl_error **error) {
    zl_builder *builder = in->builder;
    uint32_t function = below(in, 2) ? 1 : draw_index(in, 4), kind = below(in, 24), index = draw_index(in, 8);
    zl_declaration_info declaration = kind < 2 ? draw_declaration(in) : (zl_declaration_info){0};
    zl_directive_info directive = kind == 2 || kind == 3 ? draw_directive(in) : (zl_directive_info){0};
    const char *name = draw_name(in);
    switch (kind) {
    case 0: return zl_builder_variable(builder, &declaration, NULL, error);
    case 1: return zl_builder_local(builder, function, &declaration, NULL, error);
    case 2: return zl_builder_directive(builder, function, &directive, error);
    case 3: return zl_builder_module_directive(builder, &directive, error);
    case 4: return add_function(in, error);
    case 5: return add_formal(in, function, error);
    case 6: return add_address(in, error);
    case 7: return zl_builder_register(builder, function, draw_type(in), name, NULL, error);
    case 8: return zl_builder_label(builder, function, name, NULL, error);
    case 9: return zl_builder_place(builder, function, index, error);
    case 10: return zl_builder_rename(builder, function, name, error);
    case 11: return zl_builder_remove(builder, function, index, error);
    case 12:
    case 13: return zl_builder_seek(builder, function, below(in, 6), index, error);
    default: return add_instruction(in, function, error);
    }
}

static void check_function(const zl_module *module, uint32_t index, const zl_function_info *function) {
    zl_flow *flow = NULL;
    zl_module *extracted = NULL;
    zl_error *error = NULL;
    if (zl_function_flow(module, index, &flow, &error) ||
        zl_module_extract(module, &function->name, 1, &extracted, &error))
        require(zl_error_text(error));
    size_t instructions = 0, edges = 0;
    for (size_t i = 0; zl_flow_block(flow, i); i++) {
        const zl_block_info *block = zl_flow_block(flow, i);
        instructions += block->instruction_count;
        edges += (size_t)block->successor_count - block->predecessor_count;
        require(block->successor_count || block->leaves ? NULL : "a block leads nowhere");
    }
    require(instructions == function->instruction_count && !edges ? NULL : "the blocks do not add up");
    zl_flow_free(flow);
    zl_module_free(extracted);
}

static void check_finished(const input *in) {
    zl_module *module = NULL, *rebuilt = NULL;
    zl_error *error = NULL;
    if (zl_builder_finish(in->builder, &module, &error)) {
        const char *message = zl_error_message(error);
        bool is_expected = in->may_not_finish || strstr(message, "never placed") ||
                           strstr(message, "and the call gives") ||
                           strstr(message, "parameters take at least");
        require(is_expected ? NULL : zl_error_text(error));
    } else {
        require(round_trip_fault(module));
        require(rebuild(module, &rebuilt, &error) ? module_difference(module, rebuilt)
                                                  : zl_error_text(error));
    }
    zl_function_info function = {.size = sizeof function};
    for (uint32_t i = 0; !zl_module_function(module, i, &function, NULL); i++)
        check_function(module, i, &function);
    zl_error_free(error);
    zl_module_free(rebuilt);
    zl_module_free(module);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = {data, data + size};
    zl_module *module = NULL;
    require(zl_parse(original, strlen(original), NULL, &module, NULL) ? "the original does not parse" : NULL);
    zl_builder_options options = {sizeof options, .ptx_version = seldom(&in) ? 10 + below(&in, 90) : 0};
    bool is_new = !below(&in, 4);
    if (is_new && seldom(&in))
        options.target = PICK(&in, "sm_13", "sm_100a, texmode_independent", "gfx1100", "sm_80 .entry k(){}");
    if (!is_new) options.ptx_version = 0;
    if (is_new) zl_builder_create(&options, &in.builder, NULL);
    if (!is_new) zl_module_edit(module, &options, &in.builder, NULL);
    zl_module_free(module);
    if (!in.builder) return 0;
    while (in.next < in.end) {
        zl_error *error = NULL;
        zl_status status = call(&in, &error);
        require(status == zl_error_status(error) ? NULL : "the status is not the error's");
        require(!status || strncmp(zl_error_message(error), "zl_builder_", 11) == 0
                    ? NULL
                    : "the error names no call");
        zl_error_free(error);
        if (below(&in, 64) == 63) check_finished(&in);
    }
    check_finished(&in);
    zl_builder_free(in.builder);
    return 0;
}
