// An instruction that stays PTX: its registers become the operands of inline assembly.
#include "lower/lift/lifter.h"
#include "parser/names.h"

#include <inttypes.h>

typedef struct statement {
    lifter *l;
    const char *text, *before, *after; // The last two move bytes, for which LLVM has no registers.
    zli_operand *outputs;
    value *inputs;
    size_t output_count, input_count, all_outputs;
    bool is_pure;
} statement;

static const char *constraint_of(builder *ir, type of) {
    if (of == ir->f32 || of == ir->f64) return of == ir->f32 ? "f" : "d";
    switch (zli_ir_width(of)) {
    case 1: return "b";
    case 16: return "h";
    case 32: return "r";
    case 64: return "l";
    default: return "q";
    }
}

static type operand_type(builder *ir, type of) {
    if (of == ir->f32 || of == ir->f64) return of;
    return zli_ir_width(of) == 8 ? ir->i16 : ir_int_type(ir, zli_ir_width(of));
}

static value as_operand(builder *ir, value x) {
    type to = operand_type(ir, LLVMTypeOf(x));
    return zli_ir_width(LLVMTypeOf(x)) == 8 ? ir_zext(ir, ir_as_int(ir, x), to) : ir_bitcast(ir, x, to);
}

value zli_lift_operation(builder *ir, const char *mnemonic, const value *sources, size_t count) {
    type of = operand_type(ir, LLVMTypeOf(sources[0]));
    const char *text = zli_format(ir, "%s $0", mnemonic),
               *constraints = zli_format(ir, "=%s", constraint_of(ir, of));
    value inputs[3];
    for (size_t i = 0; i < count; i++) {
        inputs[i] = as_operand(ir, sources[i]);
        text = zli_format(ir, "%s, $%zu", text, i + 1);
        constraints = zli_format(ir, "%s,%s", constraints, constraint_of(ir, of));
    }
    return zli_ir_assembly(ir, zli_format(ir, "%s;", text), constraints, true, of, inputs, count);
}

static void add(statement *s, const char *text) { s->text = zli_format(s->l->ir, "%s%s", s->text, text); }

static void add_name(statement *s, const char *name) {
    for (size_t length; *name; name += length) {
        length = *name == '$' ? 1 : strcspn(name, "$");
        add(s, *name == '$' ? "$$" : zli_format(s->l->ir, "%.*s", (int)length, name));
    }
}

static void add_offset(statement *s, int64_t offset) {
    if (offset) add(s, zli_format(s->l->ir, "+%" PRId64, offset));
}

static void add_input(statement *s, value x) {
    add(s, zli_format(s->l->ir, "$%zu", s->all_outputs + s->input_count));
    APPEND(s->l->ir, s->inputs, s->input_count, x);
}

// The whole register, as a float if the instruction takes it for one.
static zli_operand whole_register(builder *ir, const zli_operand *operand) {
    zli_type own = ir->function->registers[operand->index].type;
    bool is_real = !(operand->flags & OPERAND_IS_ADDRESS) &&
                   (operand->type == TYPE_F32 || operand->type == TYPE_F64) &&
                   zli_types[operand->type].bits == zli_types[own].bits;
    return (zli_operand){
        .kind = OPERAND_REGISTER, .type = is_real ? operand->type : own, .index = operand->index};
}

static void add_register(statement *s, const zli_operand *operand, bool is_written) {
    builder *ir = s->l->ir;
    zli_operand whole = whole_register(ir, operand);
    size_t number = is_written ? s->output_count : s->all_outputs + s->input_count;
    if (is_written) {
        APPEND(ir, s->outputs, s->output_count, whole);
    } else {
        value x = as_operand(ir, zli_read_operand(ir, &whole));
        if (operand->flags & OPERAND_IS_ADDRESS && LLVMTypeOf(x) == ir->i64 && operand->type != SPACE_PARAM)
            x = ir_to_pointer(ir, x, lift_pointer_type(ir, operand->type));
        APPEND(ir, s->inputs, s->input_count, x);
    }
    bool is_byte = zli_types[whole.type].bits == 8;
    add(s, zli_format(ir, is_byte ? "$$byte%zu" : "$%zu", number));
    if (!is_byte) return;
    s->before = zli_format(ir, "%s.reg .b8 $$byte%zu; ", s->before, number);
    if (is_written)
        s->after = zli_format(ir, "%s cvt.u16.u8 $%zu, $$byte%zu;", s->after, number, number);
    else
        s->before = zli_format(ir, "%scvt.u8.u16 $$byte%zu, $%zu; ", s->before, number, number);
}

static void add_symbol(statement *s, const zli_operand *operand) {
    builder *ir = s->l->ir;
    const zli_variable *variable = zli_variable_of(ir, operand);
    bool is_address = operand->flags & OPERAND_IS_ADDRESS;
    if (operand->kind == OPERAND_LOCAL && zli_types[variable->type].kind == CLASS_OPAQUE) {
        add_input(s, ir_load(ir, ir->i64, zli_lift_symbol(s->l, operand)));
    } else if (lift_is_named_in_ptx(ir, operand)) {
        add_name(s, operand->kind == OPERAND_LOCAL
                        ? zli_format(ir, "%s_param_%u", ir->function->name, operand->index)
                        : variable->name);
        add_offset(s, operand->value);
    } else if (!is_address) {
        add_input(s, as_operand(ir, zli_lift_read(s->l, operand)));
    } else if (operand->type == SPACE_PARAM) {
        zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "NVVM IR has no such access to a parameter");
    } else {
        value pointer = zli_lift_address(s->l, operand);
        add_input(s, operand->type == SPACE_GENERIC ? ir_cast_pointer(ir, pointer, ir->pointer) : pointer);
    }
}

static const char *spell_constant(builder *ir, zli_type of, uint64_t bits) {
    if (of == TYPE_F32) return zli_format(ir, "0f%08" PRIX64, bits);
    if (of == TYPE_F64) return zli_format(ir, "0d%016" PRIX64, bits);
    unsigned unused = type_is_signed(of) ? 64 - zli_types[of].bits : 0;
    return zli_format(ir, "%" PRId64, (int64_t)(bits << unused) >> unused);
}

static void add_operand(statement *s, const zli_operand *operand, bool is_written) {
    builder *ir = s->l->ir;
    char selector[8];
    if (operand->flags & OPERAND_IS_NEGATED) add(s, operand->type == TYPE_PRED ? "!" : "-");
    s->is_pure &= !(operand->flags & OPERAND_IS_ADDRESS) && operand->kind != OPERAND_SPECIAL;
    switch (operand->kind) {
    case OPERAND_LIST:
        if (!(operand->flags & OPERAND_IS_ADDRESS)) add(s, "{");
        for (uint32_t i = 0; i < operand->index; i++) {
            if (i) add(s, ", ");
            add_operand(s, &operand->elements[i], is_written);
        }
        if (!(operand->flags & OPERAND_IS_ADDRESS)) add(s, "}");
        break;
    case OPERAND_IMMEDIATE:
        add(s, spell_constant(ir, operand->flags & OPERAND_IS_ADDRESS ? TYPE_S64 : operand->type,
                              (uint64_t)operand->value));
        break;
    case OPERAND_REGISTER:
        add_register(s, operand, is_written);
        zli_spell_selector(operand, selector);
        if (!(operand->flags & OPERAND_IS_ADDRESS)) add(s, selector);
        add_offset(s, operand->value);
        break;
    case OPERAND_SPECIAL:
        zli_spell_selector(operand, selector);
        add(s, zli_format(ir, "%s%s", zli_special_registers[operand->index].prefix, selector));
        break;
    case OPERAND_VARIABLE:
    case OPERAND_LOCAL: add_symbol(s, operand); break;
    case OPERAND_FUNCTION: add_input(s, zli_lift_read(s->l, operand)); break;
    default: add(s, "_");
    }
}

static bool is_result(const zli_operand *operand) {
    return operand->role < ROLE_A && !(operand->flags & OPERAND_IS_ADDRESS);
}

static size_t count_registers(const zli_operand *operand) {
    size_t count = operand->kind == OPERAND_REGISTER;
    for (uint32_t i = 0; i < zli_list_length(operand); i++) count += count_registers(&operand->elements[i]);
    return count;
}

// Whether its results follow from its operands alone, so that LLVM may move, merge and remove it.
static bool only_computes(builder *ir, const zli_mnemonic *mnemonic) {
    static const char opcodes[] = " abs add bfe bfi bfind bmsk brev clz cnot copysign cos cvt cvta div dp2a "
                                  "dp4a ex2 fma fns isspacep lg2 lop3"
                                  " mad mad24 max min mov mul mul24 neg popc prmt rcp rem rsqrt sad set setp "
                                  "shf sin slct sqrt sub szext tanh"
                                  " testp ";
    return strstr(opcodes, zli_format(ir, " %s ", mnemonic->opcode)) && !zli_has(mnemonic, MOD_CC);
}

static void write_statement(statement *s, const zli_instruction *instruction) {
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (is_result(&instruction->operands[i]))
            s->all_outputs += count_registers(&instruction->operands[i]);
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const zli_operand *each = &instruction->operands[i];
        bool is_address = each->flags & OPERAND_IS_ADDRESS;
        add(s, i == 0 ? " " : each->role == ROLE_P || each->role == ROLE_Q ? "|" : ", ");
        if (is_address) add(s, "[");
        add_operand(s, each, is_result(each));
        if (is_address) add(s, "]");
    }
    add(s, ";");
    if (*s->before) s->text = zli_format(s->l->ir, "{ %s%s%s }", s->before, s->text, s->after);
}

void zli_lift_assembly(lifter *l) {
    builder *ir = l->ir;
    const zli_instruction *instruction = ir->instruction;
    statement s = {l, instruction->mnemonic->text, "", "",
                   .is_pure = only_computes(ir, instruction->mnemonic)};
    write_statement(&s, instruction);
    type *types = zli_allocate(ir, s.output_count + 1, sizeof(type));
    const char *constraints = "";
    for (size_t i = 0; i < s.output_count; i++) {
        types[i] = operand_type(ir, zli_ir_type(ir, s.outputs[i].type));
        constraints = zli_format(ir, "%s,=%s", constraints, constraint_of(ir, types[i]));
    }
    for (size_t i = 0; i < s.input_count; i++)
        constraints = zli_format(ir, "%s,%s", constraints, constraint_of(ir, LLVMTypeOf(s.inputs[i])));
    for (size_t i = 0; zli_lowering_of(instruction) == zli_lower_wgmma && i < s.output_count;
         i++) { // It adds to them.
        APPEND(ir, s.inputs, s.input_count, as_operand(ir, zli_read_operand(ir, &s.outputs[i])));
        constraints = zli_format(ir, "%s,%zu", constraints, i);
    }
    if (!s.is_pure) constraints = zli_format(ir, "%s,~{memory}", constraints);
    type result = s.output_count > 1
                      ? LLVMStructTypeInContext(ir->context, types, (unsigned)s.output_count, false)
                  : s.output_count ? types[0]
                                   : ir->none;
    value call =
        zli_ir_assembly(ir, s.text, constraints + !!*constraints, s.is_pure, result, s.inputs, s.input_count);
    for (unsigned i = 0; i < s.output_count; i++)
        zli_lift_write(ir, &s.outputs[i],
                       s.output_count > 1 ? LLVMBuildExtractValue(ir->at, call, i, "") : call);
    if (!s.is_pure) l->last_ordered = ir_here(ir);
}
