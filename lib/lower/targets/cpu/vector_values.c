// Vectorises the instructions that only compute.
#include "lower/ir/primitives.h"
#include "lower/targets/cpu/vectorizer.h"

#include <string.h>

enum { MAX_OPERANDS = 4 };

value zli_choose(builder *ir, value low, value high, const unsigned *choices, unsigned count) {
    value constants[MAX_ELEMENTS];
    for (unsigned i = 0; i < count; i++) constants[i] = ir_i32(ir, choices[i]);
    return LLVMBuildShuffleVector(ir->at, low, high ? high : LLVMGetPoison(LLVMTypeOf(low)),
                                  LLVMConstVector(constants, count), "");
}

value zli_repeat_each(builder *ir, value vector, unsigned times) {
    unsigned choices[MAX_ELEMENTS], count = ir_lanes(LLVMTypeOf(vector)) * times;
    for (unsigned i = 0; i < count; i++) choices[i] = i / times;
    return times == 1 ? vector : zli_choose(ir, vector, NULL, choices, count);
}

value zli_take_every(builder *ir, value vector, unsigned first, unsigned spacing, unsigned count) {
    unsigned choices[MAX_ELEMENTS];
    for (unsigned i = 0; i < count; i++) choices[i] = first + i * spacing;
    return zli_choose(ir, vector, NULL, choices, count);
}

value zli_put_every(builder *ir, value into, value vector, unsigned first, unsigned spacing) {
    unsigned choices[MAX_ELEMENTS], count = ir_lanes(LLVMTypeOf(into));
    for (unsigned i = 0; i < count; i++) choices[i] = i % spacing == first ? count + i : i;
    return zli_choose(ir, into, zli_repeat_each(ir, vector, spacing), choices, count);
}

value zli_concatenate(builder *ir, value low, value high) {
    unsigned choices[MAX_ELEMENTS], count = 2 * ir_lanes(LLVMTypeOf(low));
    for (unsigned i = 0; i < count; i++) choices[i] = i;
    return zli_choose(ir, low, high, choices, count);
}

static value broadcast(const vectorizer *w, value x) {
    unsigned choices[MAX_ELEMENTS], each = ir_lanes(LLVMTypeOf(x));
    for (unsigned i = 0; i < each * w->lanes; i++) choices[i] = i % each;
    value vector = ir_is_vector(LLVMTypeOf(x)) ? x : ir_vector(w->ir, &x, 1);
    return zli_choose(w->ir, vector, NULL, choices, each * w->lanes);
}

value zli_ramp(vectorizer *w, value first, int64_t step) {
    if (!step) return broadcast(w, first);
    builder *ir = w->ir;
    bool is_pointer = LLVMTypeOf(first) == ir->pointer;
    value steps[MAX_LANES];
    for (unsigned i = 0; i < w->lanes; i++)
        steps[i] = zli_ir_int(is_pointer ? ir->i32 : LLVMTypeOf(first), i * step);
    value offsets = LLVMConstVector(steps, w->lanes);
    return is_pointer ? ir_offset(ir, first, offsets) : ir_add(ir, broadcast(w, first), offsets);
}

value zli_vector_of(vectorizer *w, value x) {
    return is_exact(w, x) ? zli_ramp(w, made_of(w, x), zli_lane_shape(w, x).step) : made_of(w, x);
}

value zli_any_lane_of(vectorizer *w, value x) {
    builder *ir = w->ir;
    if (is_exact(w, x)) return made_of(w, x);
    return LLVMBuildExtractElement(ir->at, made_of(w, x), ir_lowest_bit(ir, ir_mask_bits(ir, w->mask)), "");
}

bool zli_has_constant_index(value instruction) {
    uint64_t index;
    value last = LLVMGetOperand(instruction, (unsigned)LLVMGetNumOperands(instruction) - 1);
    return ir_is_constant(last, &index) && index < ir_lanes(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
}

static bool takes_element(value user) {
    return LLVMIsAExtractElementInst(user) && zli_has_constant_index(user);
}

bool zli_is_only_taken_apart(value instruction) {
    EACH_USE(use, instruction)
        if (!takes_element(LLVMGetUser(use))) return false;
    return true;
}

value zli_hand_out(vectorizer *w, value instruction, const value *elements) {
    EACH_USE(use, instruction) {
        value user = LLVMGetUser(use);
        if (!takes_element(user)) continue;
        zli_remember(w->ir, w->made, user,
                     (uintptr_t)elements[LLVMConstIntGetZExtValue(LLVMGetOperand(user, 1))]);
    }
    if (zli_is_only_taken_apart(instruction)) return NULL;
    value whole = LLVMGetPoison(vector_type_for(w, LLVMTypeOf(instruction)));
    for (unsigned i = 0, count = ir_lanes(LLVMTypeOf(instruction)); i < count; i++)
        whole = zli_put_every(w->ir, whole, elements[i], i, count);
    return whole;
}

value zli_rebuild(builder *ir, value instruction, value *operands, type result) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    value a = operands[0], b = operands[1];
    switch (opcode) {
    case LLVMICmp: return LLVMBuildICmp(ir->at, LLVMGetICmpPredicate(instruction), a, b, "");
    case LLVMFCmp: return LLVMBuildFCmp(ir->at, LLVMGetFCmpPredicate(instruction), a, b, "");
    case LLVMFNeg: return LLVMBuildFNeg(ir->at, a, "");
    case LLVMFreeze: return LLVMBuildFreeze(ir->at, a, "");
    case LLVMSelect:
        return ir_select(ir, zli_repeat_each(ir, a, ir_lanes(result) / ir_lanes(LLVMTypeOf(a))), b,
                         operands[2]);
    case LLVMGetElementPtr:
        return LLVMBuildGEP2(ir->at, LLVMGetGEPSourceElementType(instruction), a, operands + 1,
                             (unsigned)LLVMGetNumOperands(instruction) - 1, "");
    default:
        return LLVMIsACastInst(instruction) ? LLVMBuildCast(ir->at, opcode, a, result, "")
                                            : LLVMBuildBinOp(ir->at, opcode, a, b, "");
    }
}

// How many of the arguments of an intrinsic that works element by element become vectors. 0 for all others.
static unsigned vector_arguments(value call) {
    static const struct {
        const char *name;
        unsigned count;
    } known[] = {
        {"abs", 1},        {"bitreverse", 1}, {"bswap", 1},      {"canonicalize", 1}, {"ceil", 1},
        {"copysign", 2},   {"ctlz", 1},       {"ctpop", 1},      {"cttz", 1},         {"fabs", 1},
        {"floor", 1},      {"fma", 3},        {"fmuladd", 3},    {"fshl", 3},         {"fshr", 3},
        {"is.fpclass", 1}, {"maximumnum", 2}, {"minimumnum", 2}, {"roundeven", 1},    {"sadd.sat", 2},
        {"smax", 2},       {"smin", 2},       {"sqrt", 1},       {"ssub.sat", 2},     {"trunc", 1},
        {"uadd.sat", 2},   {"umax", 2},       {"umin", 2},       {"usub.sat", 2},
    };
    if (!LLVMGetIntrinsicID(ir_callee(call))) return 0;
    const char *name = ir_name(ir_callee(call)) + strlen("llvm.");
    for (size_t i = 0; i < ZLI_COUNT(known); i++) {
        size_t length = strlen(known[i].name);
        if (strncmp(name, known[i].name, length) == 0 && name[length] == '.') return known[i].count;
    }
    return 0;
}

static value vectorize_call(vectorizer *w, value call) {
    value arguments[MAX_OPERANDS] = {0};
    unsigned count = LLVMGetNumArgOperands(call), vectors = vector_arguments(call);
    for (unsigned i = 0; i < count; i++)
        arguments[i] = i < vectors ? zli_vector_of(w, LLVMGetOperand(call, i)) : LLVMGetOperand(call, i);
    value function = LLVMGetIntrinsicDeclaration(w->ir->module, LLVMGetIntrinsicID(ir_callee(call)),
                                                 (type[]){LLVMTypeOf(arguments[0])}, 1);
    return ir_call_function(w->ir, function, arguments, count);
}

static bool is_division(LLVMOpcode opcode) {
    return opcode == LLVMUDiv || opcode == LLVMSDiv || opcode == LLVMURem || opcode == LLVMSRem;
}

static bool divides_each_lane(value instruction) {
    return is_division(LLVMGetInstructionOpcode(instruction)) &&
           zli_ir_width(ir_element_type(LLVMTypeOf(instruction))) > 32;
}

// x86 has no vector division of integers. In f64 it is exact for 32 bits, and lanes that are off cannot trap.
static value divide(builder *ir, LLVMOpcode opcode, value a, value b) {
    bool is_signed = opcode == LLVMSDiv || opcode == LLVMSRem;
    type real = ir_like(LLVMTypeOf(a), ir->f64);
    value dividend = LLVMBuildCast(ir->at, is_signed ? LLVMSIToFP : LLVMUIToFP, a, real, "");
    value divisor = LLVMBuildCast(ir->at, is_signed ? LLVMSIToFP : LLVMUIToFP, b, real, "");
    value quotient = LLVMBuildCast(ir->at, is_signed ? LLVMFPToSI : LLVMFPToUI,
                                   ir_fdiv(ir, dividend, divisor), LLVMTypeOf(a), "");
    return opcode == LLVMUDiv || opcode == LLVMSDiv ? quotient : ir_sub(ir, a, ir_mul(ir, quotient, b));
}

static value vectorize_shuffle(vectorizer *w, value instruction) {
    unsigned choices[MAX_ELEMENTS], made = ir_lanes(LLVMTypeOf(instruction));
    unsigned given = ir_lanes(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
    for (unsigned i = 0; i < made * w->lanes; i++) {
        int own = LLVMGetMaskValue(instruction, i % made);
        unsigned choice = own < 0 ? 0 : (unsigned)own;
        choices[i] = (choice / given * w->lanes + i / made) * given + choice % given;
    }
    value low = zli_vector_of(w, LLVMGetOperand(instruction, 0));
    return zli_choose(w->ir, low, zli_vector_of(w, LLVMGetOperand(instruction, 1)), choices, made * w->lanes);
}

static bool adds(value call) { return ir_calls(call, "llvm.uadd.with.overflow."); }
static bool carries(value call) { return adds(call) || ir_calls(call, "llvm.usub.with.overflow."); }

// These give a number and a flag. Their vector is the number's, from which the flag follows.
static bool gives_pair(value x) { return LLVMIsAAtomicCmpXchgInst(x) || carries(x); }

static value field_of_pair(vectorizer *w, value extraction) {
    value pair = LLVMGetOperand(extraction, 0), number = made_of(w, pair);
    if (!LLVMGetIndices(extraction)[0]) return number;
    value operand = zli_vector_of(w, LLVMGetOperand(pair, !carries(pair)));
    return (adds(pair) ? ir_ult : carries(pair) ? ir_ugt : ir_eq)(w->ir, number, operand);
}

static value vectorize_carry(vectorizer *w, value call) {
    value a = zli_vector_of(w, LLVMGetOperand(call, 0)), b = zli_vector_of(w, LLVMGetOperand(call, 1));
    return (adds(call) ? ir_add : ir_sub)(w->ir, a, b);
}

static value vectorize_operation(vectorizer *w, value instruction) {
    builder *ir = w->ir;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    unsigned count = (unsigned)LLVMGetNumOperands(instruction);
    value operands[MAX_OPERANDS] = {0}, last = LLVMGetOperand(instruction, count - 1);
    for (unsigned i = 0; i < count; i++) {
        value x = LLVMGetOperand(instruction, i);
        bool stays_scalar = opcode == LLVMGetElementPtr && is_uniform(w, x);
        operands[i] = stays_scalar ? made_of(w, x) : zli_vector_of(w, x);
    }
    unsigned elements = ir_lanes(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
    if (opcode == LLVMExtractElement)
        return zli_take_every(ir, operands[0], (unsigned)LLVMConstIntGetZExtValue(last), elements, w->lanes);
    if (opcode == LLVMInsertElement)
        return zli_put_every(ir, operands[0], operands[1], (unsigned)LLVMConstIntGetZExtValue(last),
                             elements);
    if (is_division(opcode) && !ir_is_positive_constant(last))
        return divide(ir, opcode, operands[0], operands[1]);
    if (opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr) {
        // LLVM 22 miscompiles a shift for AVX2 if a lane's count is a constant out of range, even if unused.
        unsigned bits = zli_ir_width(ir_element_type(LLVMTypeOf(last)));
        operands[1] = ir_urem(ir, operands[1], ir_int_as(operands[1], bits));
    }
    value made = zli_rebuild(ir, instruction, operands, vector_type_for(w, LLVMTypeOf(instruction)));
    return ir_is_vector(LLVMTypeOf(made)) ? made : broadcast(w, made);
}

// An operand may differ among the lanes in bits that do not reach the result. Then any lane that runs will
// do.
static value copy_for_all(vectorizer *w, value instruction) {
    builder *ir = w->ir;
    value copy = LLVMInstructionClone(instruction);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(instruction); i++)
        LLVMSetOperand(copy, i, zli_any_lane_of(w, LLVMGetOperand(instruction, i)));
    LLVMInsertIntoBuilder(ir->at, copy);
    return copy;
}

static value vectorize_variable(vectorizer *w, value variable) {
    uint64_t bytes = (uint64_t)zli_lane_shape(w, variable).step * w->lanes;
    value made = zli_ir_alloca(w->ir, LLVMArrayType2(w->ir->i8, bytes));
    LLVMSetAlignment(made, LLVMGetAlignment(variable));
    return made;
}

static value compute_first_lane(vectorizer *w, value instruction) {
    value operands[MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(instruction); i++)
        operands[i] = made_of(w, LLVMGetOperand(instruction, i));
    return zli_rebuild(w->ir, instruction, operands, LLVMTypeOf(instruction));
}

// It brings the votes of all its lanes.
static value vectorize_barrier(vectorizer *w, value call) {
    builder *ir = w->ir;
    zli_forget_slots(w);
    value votes = ir_is_nonzero(ir, zli_vector_of(w, ir_argument(call, 3)));
    votes = ir_mask_bits(ir, ir_masked(ir, w->mask, votes));
    votes = ir_call(ir, "llvm.ctpop", VALUES(votes));
    value copy = copy_for_all(w, call);
    LLVMSetOperand(copy, 1 + 3, votes);
    return copy;
}

static bool is_hint(value instruction) {
    return ir_calls(instruction, "llvm.lifetime.") || ir_calls(instruction, "llvm.assume") ||
           ir_calls(instruction, "llvm.experimental.noalias.");
}

bool zli_has_no_vector_form(value instruction) {
    if (LLVMIsACallInst(instruction)) return !vector_arguments(instruction);
    if (LLVMIsAExtractElementInst(instruction) || LLVMIsAInsertElementInst(instruction))
        return !zli_has_constant_index(instruction);
    return ir_is_update(instruction) || divides_each_lane(instruction);
}

// Then all that is computed from it alone is a constant.
static bool is_lane(const vectorizer *w, value instruction) {
    if (zli_primitive_of(instruction) != PRIMITIVE_ID) return false;
    zli_id_kind which = ir_constant_argument(instruction, 0);
    return which == ID_LANE || (which == ID_THREAD && w->ir->options.block[0] == w->lanes);
}

value zli_vectorize_instruction(vectorizer *w, value instruction) {
    if (LLVMIsAAllocaInst(instruction)) return vectorize_variable(w, instruction);
    if (zli_is_lockstep(instruction) && w->lanes == WARP_LANES) return NULL;
    if (is_hint(instruction)) return NULL;
    if (zli_primitive_of(instruction) == PRIMITIVE_BARRIER) return vectorize_barrier(w, instruction);
    if (zli_primitive_of(instruction) == PRIMITIVE_WATCH) return zli_vectorize_mark(w, instruction);
    if (LLVMIsAFenceInst(instruction)) return copy_for_all(w, instruction);
    if (is_warp_primitive(instruction)) return zli_vectorize_warp_primitive(w, instruction);
    if (is_lane(w, instruction)) return ir_i32(w->ir, 0);
    if (zli_primitive_of(instruction) == PRIMITIVE_ID &&
        !is_uniform(w, instruction)) // So that lane ids fold.
        return ir_and(w->ir, copy_for_all(w, instruction), ir_i32(w->ir, -(int64_t)w->lanes));
    if (is_uniform(w, instruction) || zli_primitive_of(instruction)) return copy_for_all(w, instruction);
    if (is_exact(w, instruction)) return compute_first_lane(w, instruction);
    if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
        return zli_vectorize_access(w, instruction);
    if (carries(instruction)) return vectorize_carry(w, instruction);
    if (zli_has_no_vector_form(instruction)) return zli_run_each_lane(w, instruction);
    if (LLVMIsAShuffleVectorInst(instruction)) return vectorize_shuffle(w, instruction);
    if (LLVMIsAExtractValueInst(instruction)) return field_of_pair(w, instruction);
    value made =
        LLVMIsACallInst(instruction) ? vectorize_call(w, instruction) : vectorize_operation(w, instruction);
    if (LLVMIsAInstruction(made) && LLVMCanValueUseFastMathFlags(made) &&
        LLVMCanValueUseFastMathFlags(instruction))
        LLVMSetFastMathFlags(made, LLVMGetFastMathFlags(instruction));
    return made;
}

static bool fits_in_a_lane(const vectorizer *w, type of) {
    builder *ir = w->ir;
    type element = ir_element_type(of);
    unsigned count = ir_lanes(of);
    bool is_plain = element == ir->i1 || element == ir->i8 || element == ir->i16 || element == ir->i32 ||
                    element == ir->i64 || element == ir->f16 || element == ir->f32 || element == ir->f64;
    is_plain |= w->replaces_scheduler && element == ir_int_type(ir, 128);
    return of == ir->pointer || of == ir->none ||
           (is_plain && !(count & (count - 1)) && ir_bytes_of(ir, of) <= MAX_VALUE_BYTES);
}

unsigned zli_vector_cost(const vectorizer *w, value instruction) {
    if (is_exact(w, instruction) || zli_primitive_of(instruction) || is_hint(instruction)) return 1;
    if (LLVMIsAFenceInst(instruction) || zli_has_warp_routine(w->ir, instruction)) return 1;
    if (LLVMIsAPHINode(instruction)) return fits_in_a_lane(w, LLVMTypeOf(instruction));
    if (LLVMIsAExtractValueInst(instruction))
        return gives_pair(LLVMGetOperand(instruction, 0)) &&
               LLVMGetInstructionParent(LLVMGetOperand(instruction, 0)) ==
                   LLVMGetInstructionParent(instruction);
    unsigned count = (unsigned)LLVMGetNumOperands(instruction);
    bool fits = gives_pair(instruction) || fits_in_a_lane(w, LLVMTypeOf(instruction));
    for (unsigned i = 0; i < count; i++)
        fits &= fits_in_a_lane(w, LLVMTypeOf(LLVMGetOperand(instruction, i)));
    if (!fits) return 0;
    if (ir_is_update(instruction)) return 2 * w->lanes;
    if (carries(instruction)) return 4;
    if (zli_has_no_vector_form(instruction))
        return w->replaces_scheduler || divides_each_lane(instruction) ? EACH_LANE_COST * w->lanes : 0;
    if (count > MAX_OPERANDS) return 0;
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMLoad:
    case LLVMStore: return zli_access_cost(w, instruction);
    case LLVMExtractElement:
    case LLVMInsertElement:
    case LLVMShuffleVector: return 4;
    case LLVMCall:
    case LLVMICmp:
    case LLVMFCmp:
    case LLVMFNeg:
    case LLVMFreeze:
    case LLVMSelect:
    case LLVMGetElementPtr: return 2;
    default: return LLVMIsACastInst(instruction) || LLVMIsABinaryOperator(instruction) ? 2 : 0;
    }
}
