// The instructions that become LLVM's own.
#include "lower/lift/lifter.h"
#include "lower/translate/instructions/floats.h"

value zli_lift_address(lifter *l, const zli_operand *operand) {
    zli_space space = zli_variable_of(l->ir, operand)->space;
    value pointer = zli_lift_symbol(l, operand);
    return ir_cast_pointer(l->ir, pointer,
                           lift_pointer_type(l->ir, space == SPACE_PARAM ? SPACE_LOCAL : space));
}

// zl tells that a kernel widens short addresses again by an instruction that takes one.
static void declare_short_addresses(builder *ir) {
    zli_ir_assembly(ir, "{ .local .b8 $$any; .reg .b32 $$short; mov.u32 $$short, $$any; }", "", false,
                    ir->none, NO_VALUES);
}

value zli_lift_read(lifter *l, const zli_operand *operand) {
    builder *ir = l->ir;
    if (operand->kind != OPERAND_FUNCTION && !lift_is_symbol(operand)) return zli_read_operand(ir, operand);
    value pointer = lift_is_symbol(operand) ? zli_lift_address(l, operand)
                                            : zli_lift_function(l, &ir->ptx->functions[operand->index]);
    unsigned bits = zli_types[operand->type].bits;
    if (bits < 64 && LLVMTypeOf(pointer) == lift_pointer_type(ir, SPACE_LOCAL)) declare_short_addresses(ir);
    value address = ir_resize(ir, ir_from_pointer(ir, pointer, ir->i64), ir_int_type(ir, bits), false);
    return ir_bitcast(ir, address, zli_ir_type(ir, operand->type));
}

void zli_lift_write(builder *ir, const zli_operand *operand, value x) {
    if (operand->kind == OPERAND_REGISTER && LLVMIsAInstruction(x) && !*ir_name(x))
        lift_name(x, ir->function->registers[operand->index].name);
    zli_write_operand(ir, operand, x);
}

// Whether zli_lift_read can read it. A kernel's parameter has an address only in PTX.
static bool is_readable(builder *ir, const zli_operand *operand) {
    for (uint32_t i = 0; i < zli_list_length(operand); i++) {
        unsigned kind = operand->elements[i].kind;
        if (kind != OPERAND_REGISTER && kind != OPERAND_IMMEDIATE && kind != OPERAND_SINK) return false;
    }
    if (!lift_is_symbol(operand)) return operand->kind != OPERAND_SPECIAL;
    return !lift_is_named_in_ptx(ir, operand);
}

static bool has_any_of(const zli_mnemonic *mnemonic, const zli_modifier *modifiers) {
    while (*modifiers && !zli_has(mnemonic, *modifiers)) modifiers++;
    return *modifiers;
}
#define HAS_ANY(mnemonic, ...) has_any_of(mnemonic, (const zli_modifier[]){__VA_ARGS__, MOD_NONE})

// ---- Memory

/* Programs trust the lanes of a warp to see each other's stores in the order of the PTX, and LLVM orders only
 * the accesses that overlap within one thread. */
static void keep_order(lifter *l) {
    if (l->last_ordered != ir_here(l->ir))
        zli_ir_assembly(l->ir, "", "~{memory}", false, l->ir->none, NO_VALUES);
    l->last_ordered = ir_here(l->ir);
}

// NULL if it has no form in LLVM.
static value pointer_of(lifter *l, const zli_operand *address, zli_space *space) {
    builder *ir = l->ir;
    *space = address->type;
    if (lift_is_symbol(address)) {
        *space = zli_variable_of(ir, address)->space;
        return zli_lift_symbol(l, address);
    }
    if (*space == SPACE_PARAM) {
        if (ir->function->is_kernel || zli_has(ir->instruction->mnemonic, MOD_PARAM_ENTRY)) return NULL;
        *space = SPACE_LOCAL;
    }
    if (address->kind != OPERAND_REGISTER) return NULL;
    zli_operand base = {.kind = OPERAND_REGISTER,
                        .type = ir->function->registers[address->index].type,
                        .index = address->index};
    if (zli_types[base.type].bits != 64 && *space != SPACE_SHARED) return NULL;
    value pointer =
        ir_to_pointer(ir, ir_as_int(ir, zli_read_operand(ir, &base)), lift_pointer_type(ir, *space));
    return address->value ? ir_offset(ir, pointer, ir_i64(ir, address->value)) : pointer;
}

static bool has_sink(const zli_operand *list) {
    for (uint32_t i = 0; i < zli_list_length(list); i++)
        if (list->elements[i].kind == OPERAND_SINK) return true;
    return false;
}

static bool lift_access(lifter *l, bool stores) {
    builder *ir = l->ir;
    const zli_mnemonic *mnemonic = ir->instruction->mnemonic;
    const zli_operand *address = &ir->instruction->operands[!stores],
                      *data = &ir->instruction->operands[stores];
    unsigned bits = zli_types[mnemonic->types[0]].bits, bytes = bits / 8 * mnemonic->vector;
    bool is_special =
        HAS_ANY(mnemonic, MOD_RELAXED, MOD_ACQUIRE, MOD_RELEASE, MOD_CG, MOD_CV, MOD_WT, MOD_SHARED_CLUSTER);
    if (mnemonic->space != SPACE_PARAM && (is_special || bytes > 16 || bits > 64)) return false;
    if (stores && (has_sink(data) || !is_readable(ir, data))) return false;
    zli_space space;
    value pointer = pointer_of(l, address, &space);
    if (!pointer) return false;
    bool is_shared = space == SPACE_GENERIC || space == SPACE_GLOBAL || space == SPACE_SHARED;
    type element =
        zli_types[mnemonic->types[0]].lanes > 1 ? ir_int_type(ir, bits) : zli_ir_type(ir, mnemonic->types[0]);
    value x = stores ? zli_lift_read(l, data) : NULL;
    if (stores && is_shared) keep_order(l);
    value access =
        stores ? ir_store(ir, x, pointer)
               : ir_load(ir, mnemonic->vector > 1 ? LLVMVectorType(element, mnemonic->vector) : element,
                         pointer);
    LLVMSetAlignment(access, bytes);
    LLVMSetVolatile(access, zli_has(mnemonic, MOD_VOLATILE));
    if (zli_has(mnemonic, MOD_NC) && !l->has_fence) ir_mark(ir, access, "invariant.load");
    if (is_shared) l->last_ordered = NULL;
    if (stores && is_shared) keep_order(l);
    if (!stores) zli_lift_write(ir, data, access);
    return true;
}

static void convert_address(builder *ir, operands *op) {
    type own = lift_pointer_type(ir, op->space);
    value from = ir_to_pointer(ir, op->a, op_has(op, MOD_TO) ? ir->pointer : own);
    op->d = ir_from_pointer(ir, ir_cast_pointer(ir, from, op_has(op, MOD_TO) ? own : ir->pointer), ir->i64);
}

// Outside a kernel, a parameter's address is a local one.
static void convert_own_parameter(builder *ir, operands *op) {
    op->space = SPACE_LOCAL;
    convert_address(ir, op);
}

// ---- Arithmetic

static bool is_real(zli_type of) { return of == TYPE_F32 || of == TYPE_F64; }

static bool is_integer(zli_type of) {
    return zli_types[of].lanes == 1 && zli_types[of].kind >= CLASS_PREDICATE &&
           zli_types[of].kind <= CLASS_SIGNED;
}

static bool is_ieee(const zli_mnemonic *mnemonic) {
    return is_real(mnemonic->types[0]) && !HAS_ANY(mnemonic, MOD_FTZ, MOD_SAT) &&
           zli_rounding_of(mnemonic) == ROUND_NEAREST;
}

static void real_add(builder *ir, operands *op) { op->d = ir_fadd(ir, op->a, op->b); }
static void real_sub(builder *ir, operands *op) { op->d = ir_fsub(ir, op->a, op->b); }
static void real_mul(builder *ir, operands *op) { op->d = ir_fmul(ir, op->a, op->b); }
static void real_div(builder *ir, operands *op) { op->d = ir_fdiv(ir, op->a, op->b); }
static void real_fma(builder *ir, operands *op) { op->d = ir_fma(ir, op->a, op->b, op->c); }
static void real_sqrt(builder *ir, operands *op) { op->d = ir_call(ir, "llvm.sqrt", VALUES(op->a)); }

static void to_real(builder *ir, operands *op) {
    zli_type from = op->mnemonic->types[1];
    type to = zli_ir_type(ir, op->type);
    op->d = is_real(from)
                ? ir_fcast(ir, op->a, to)
                : LLVMBuildCast(ir->at, type_is_signed(from) ? LLVMSIToFP : LLVMUIToFP, op->a, to, "");
}

// The lowering that gives an instruction's form in LLVM, or NULL. zl's own serve where they need no target.
static lowering *native_form(const zli_instruction *instruction) {
    static lowering *const on_integers[] = {zli_lower_add, zli_lower_sub, zli_lower_mul, zli_lower_neg,
                                            zli_lower_abs, zli_lower_min, zli_lower_max, zli_lower_and,
                                            zli_lower_or,  zli_lower_xor, zli_lower_not, zli_lower_shl,
                                            zli_lower_shr, zli_lower_setp};
    static lowering *const on_reals[][2] = {{zli_lower_float_add, real_add}, {zli_lower_float_sub, real_sub},
                                            {zli_lower_float_mul, real_mul}, {zli_lower_float_div, real_div},
                                            {zli_lower_fma, real_fma},       {zli_lower_sqrt, real_sqrt},
                                            {zli_lower_setp, zli_lower_setp}};
    const zli_mnemonic *mnemonic = instruction->mnemonic;
    lowering *lower = zli_lowering_of(instruction);
    zli_type to = mnemonic->types[0], from = mnemonic->types[1];
    bool is_whole = is_integer(to) && !HAS_ANY(mnemonic, MOD_SAT, MOD_RELU);
    for (size_t i = 0; is_whole && i < ZLI_COUNT(on_integers); i++)
        if (lower == on_integers[i]) return lower;
    for (size_t i = 0; is_ieee(mnemonic) && i < ZLI_COUNT(on_reals); i++)
        if (lower == on_reals[i][0]) return on_reals[i][1];
    if (lower == zli_lower_mov || lower == zli_lower_selp) return lower;
    if (lower == zli_lower_cvt && is_whole && is_integer(from)) return lower;
    if (lower == zli_lower_cvt && is_ieee(mnemonic) && from != to && (is_real(from) || is_integer(from)))
        return to_real;
    if (lower != zli_lower_cvta || to != TYPE_U64 || zli_has(mnemonic, MOD_SHARED_CLUSTER)) return NULL;
    if (mnemonic->space != SPACE_PARAM) return convert_address;
    return instruction->operands[1].kind == OPERAND_LOCAL ? convert_own_parameter : NULL;
}

static bool read_sources(lifter *l, operands *op) {
    const zli_instruction *instruction = l->ir->instruction;
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (!is_readable(l->ir, &instruction->operands[i])) return false;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const zli_operand *each = &instruction->operands[i];
        op->written[each->role] = each;
        if (each->role >= ROLE_A) op->values[each->role] = zli_lift_read(l, each);
    }
    return true;
}

static void write_results(builder *ir, const operands *op) {
    for (zli_role role = ROLE_D; role < ROLE_A; role++)
        if (op->written[role]) zli_lift_write(ir, op->written[role], op->values[role]);
}

/* Which products are fused is settled here, as for any target, and each operation then names its rounding. So
 * nothing is left to the order in which the back end writes them. */
static bool lift_contractible(lifter *l, operands *op, lowering *lower, lowering *native) {
    builder *ir = l->ir;
    const char *modifiers = op->mnemonic->text + strlen(op->mnemonic->opcode);
    if (op_has(op, MOD_RN) || zli_rounding_of(op->mnemonic) != ROUND_NEAREST || !read_sources(l, op))
        return false;
    if (lower == zli_lower_float_mul) zli_note_factors(ir, op);
    bool is_fused = lower != zli_lower_float_mul && zli_contract(ir, op, lower == zli_lower_float_sub);
    if (native) {
        (is_fused ? real_fma : native)(ir, op);
    } else if (is_fused) {
        op->d = zli_lift_operation(ir, zli_format(ir, "fma.rn%s", modifiers), VALUES(op->a, op->b, op->c));
    } else {
        op->d = zli_lift_operation(ir, zli_format(ir, "%s.rn%s", op->mnemonic->opcode, modifiers),
                                   VALUES(op->a, op->b));
    }
    write_results(ir, op);
    return true;
}

static bool lift_id(builder *ir) {
    static const char *const names[SPECIAL_COUNT] = {[SPECIAL_TID] = "tid",
                                                     [SPECIAL_NTID] = "ntid",
                                                     [SPECIAL_CTAID] = "ctaid",
                                                     [SPECIAL_NCTAID] = "nctaid"};
    const zli_operand *to = ir->instruction->operands, *from = to + 1;
    if (to->kind != OPERAND_REGISTER || from->kind != OPERAND_SPECIAL || zli_types[to->type].bits != 32 ||
        !names[from->index] || from->selector > 2)
        return false;
    const char *name =
        zli_format(ir, "llvm.nvvm.read.ptx.sreg.%s.%c", names[from->index], "xyz"[from->selector]);
    zli_lift_write(ir, to, ir_call_plain(ir, name, NO_VALUES));
    return true;
}

static bool lift_natively(lifter *l, const zli_instruction *instruction, lowering *lower) {
    builder *ir = l->ir;
    const zli_mnemonic *mnemonic = instruction->mnemonic;
    operands op = {.mnemonic = mnemonic, .type = mnemonic->types[0], .space = mnemonic->space};
    if (lower == zli_lower_ld || lower == zli_lower_ld_invariant || lower == zli_lower_st)
        return lift_access(l, lower == zli_lower_st);
    if (lower == zli_lower_mov && lift_id(ir)) return true;
    lowering *native = native_form(instruction);
    bool may_contract =
        lower == zli_lower_float_add || lower == zli_lower_float_sub || lower == zli_lower_float_mul;
    if (may_contract && lift_contractible(l, &op, lower, native)) return true;
    if (!native || !read_sources(l, &op)) return false;
    native(ir, &op);
    write_results(ir, &op);
    return true;
}

void zli_lift_instruction(builder *ir, const zli_instruction *instruction, void *user) {
    lifter *l = user;
    lowering *lower = zli_lowering_of(instruction);
    if (!lower) zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "zl does not support %s", instruction->mnemonic->text);
    if (lower == zli_lower_exit && ir->function->is_kernel) lower = zli_lower_ret;
    if (lower == zli_lower_bra || lower == zli_lower_brx || lower == zli_lower_ret) {
        lower(ir, NULL);
    } else if (lower == zli_lower_call) {
        zli_lift_call(l);
        l->last_ordered = NULL;
    } else if (!lift_natively(l, instruction, lower)) {
        zli_lift_assembly(l);
        if (lower == zli_lower_exit || lower == zli_lower_trap) LLVMBuildUnreachable(ir->at);
        // What it takes of the stack is given back only when its own function returns.
        if (lower == zli_lower_alloca)
            zli_ir_attribute(ir, LLVMGetBasicBlockParent(ir_here(ir)), "noinline", NULL);
    }
}
