// Finds the values that grow by a fixed step from lane to lane: an address that does is one vector access.
#include "lower/ir/primitives.h"
#include "lower/targets/cpu/vectorizer.h"

#include <string.h>

enum { MAX_STEP = 1 << 20 };

static const lane_shape uniform = {SHAPE_EXACT, 0}, any = {SHAPE_ANY, 0};

lane_shape zli_lane_shape(const vectorizer *w, value x) {
    if (!LLVMIsAInstruction(x)) return uniform;
    uintptr_t packed = zli_recall(w->shapes, x);
    return (lane_shape){(enum certainty)(packed >> 32), (int32_t)(uint32_t)packed};
}

static unsigned bits_of(value x) {
    type of = LLVMTypeOf(x);
    LLVMTypeKind kind = LLVMGetTypeKind(of);
    return kind == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(of) : kind == LLVMPointerTypeKind ? 64 : 0;
}

// A whole group spans less than half of the type's range, so that its two ends tell whether it wraps.
static lane_shape stepping(value x, unsigned certainty, int64_t step) {
    int64_t size = step < 0 ? -step : step;
    unsigned bits = bits_of(x);
    bool fits = bits > 1 && bits <= 64 && size <= MAX_STEP && !((size * MAX_LANES) >> (bits - 1));
    return fits && certainty != SHAPE_ANY ? (lane_shape){(enum certainty)certainty, (int32_t)step} : any;
}

static lane_shape likely(value x, lane_shape of, int64_t step) {
    return stepping(x, (unsigned)zli_max(of.certainty, SHAPE_LIKELY), step);
}

static bool small_constant(value x, int64_t *number) {
    if (!LLVMIsAConstantInt(x) || bits_of(x) > 64) return false;
    *number = LLVMConstIntGetSExtValue(x);
    return *number >= -MAX_STEP && *number <= MAX_STEP;
}

bool zli_is_linear(value instruction) {
    int64_t number;
    if (!bits_of(instruction)) return false;
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMSExt:
    case LLVMIntToPtr:
    case LLVMPtrToInt: return true;
    case LLVMGetElementPtr:
        return LLVMGetNumOperands(instruction) == 2 &&
               LLVMGetGEPSourceElementType(instruction) ==
                   LLVMInt8TypeInContext(LLVMGetTypeContext(LLVMTypeOf(instruction)));
    case LLVMMul:
        return small_constant(LLVMGetOperand(instruction, 1), &number) ||
               small_constant(LLVMGetOperand(instruction, 0), &number);
    case LLVMShl:
        return small_constant(LLVMGetOperand(instruction, 1), &number) && number >= 0 && number <= 20;
    default: return false;
    }
}

// Above these, all lanes have the same bits.
static unsigned varying_bits(const vectorizer *w, value x) {
    return (unsigned)zli_min(zli_recall(w->divergence.varying, x), bits_of(x));
}

// An offset into shared memory that is anywhere near wrapping is far outside it.
static bool may_wrap(const vectorizer *w, value instruction, value operand) {
    if (bits_of(operand) >= bits_of(instruction) || is_uniform(w, operand)) return false;
    value base = LLVMGetOperand(instruction, 0);
    if (zli_primitive_of(base) == PRIMITIVE_POINTER && ir_constant_argument(base, 0) == POINTER_SHARED &&
        bits_of(operand) == 32)
        return false;
    return varying_bits(w, operand) == bits_of(operand);
}

static lane_shape of_linear(const vectorizer *w, value instruction) {
    value last = LLVMGetOperand(instruction, (unsigned)LLVMGetNumOperands(instruction) - 1);
    lane_shape left = zli_lane_shape(w, LLVMGetOperand(instruction, 0)), right = zli_lane_shape(w, last);
    unsigned certainty = (unsigned)zli_max(left.certainty, right.certainty);
    if (certainty == SHAPE_EXACT && may_wrap(w, instruction, last)) certainty = SHAPE_LIKELY;
    int64_t step = left.step, number = 0;
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMAdd:
    case LLVMGetElementPtr: step += right.step; break;
    case LLVMSub: step -= right.step; break;
    case LLVMMul:
        if (!small_constant(last, &number)) small_constant(LLVMGetOperand(instruction, 0), &number);
        step = (step + right.step) * number;
        break;
    case LLVMShl: step *= 1LL << LLVMConstIntGetZExtValue(last); break;
    default: break;
    }
    return stepping(instruction, certainty, step);
}

// Only the bits from the step's lowest up to the highest that varies differ among the lanes.
static lane_shape of_logic(const vectorizer *w, value instruction) {
    value x = LLVMGetOperand(instruction, 0), other = LLVMGetOperand(instruction, 1);
    if (is_uniform(w, x)) x = other, other = LLVMGetOperand(instruction, 0);
    lane_shape of = zli_lane_shape(w, x), second = zli_lane_shape(w, other);
    if (second.certainty == SHAPE_ANY) return any;
    uint64_t changed;
    unsigned bits = varying_bits(w, x);
    if (!of.step || !ir_is_constant(other, &changed)) return likely(instruction, of, of.step + second.step);
    if (LLVMGetInstructionOpcode(instruction) == LLVMAnd) changed = ~changed;
    uint64_t differing = (bits < 64 ? (1ULL << bits) - 1 : ~0ULL) & ~0ULL << __builtin_ctz((unsigned)of.step);
    if (!(changed & differing)) return stepping(instruction, of.certainty, of.step);
    uint64_t lowest = differing & -differing;
    if (!(changed & differing & (lowest * w->lanes - 1))) return likely(instruction, of, of.step);
    return any;
}

// As at the edge of an array, where a few lanes are clamped.
static lane_shape of_choice(value instruction, lane_shape one, lane_shape other) {
    if (other.certainty == SHAPE_ANY || (one.step && other.step && one.step != other.step)) return any;
    return likely(instruction, one, one.step ? one.step : other.step);
}

static lane_shape meet(lane_shape one, lane_shape other) {
    if (!one.certainty || !other.certainty) return one.certainty ? one : other;
    if (one.step != other.step) return any;
    return one.certainty > other.certainty ? one : other;
}

static lane_shape of_phi(const vectorizer *w, value phi, const node *home) {
    bool is_join = w->divergence.joins[home->index];
    lane_shape found = {0};
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        lane_shape incoming = zli_lane_shape(w, LLVMGetIncomingValue(phi, i));
        found = is_join ? of_choice(phi, incoming, found) : meet(found, incoming);
    }
    return found;
}

static lane_shape of_other(const vectorizer *w, value instruction) {
    unsigned count = (unsigned)LLVMGetNumOperands(instruction);
    lane_shape operands[3] = {uniform, uniform, uniform};
    for (unsigned i = 0; i < count && i < 3; i++)
        operands[i] = zli_lane_shape(w, LLVMGetOperand(instruction, i));
    int64_t number;
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor: return of_logic(w, instruction);
    case LLVMSelect: return of_choice(instruction, operands[1], operands[2]);
    case LLVMLShr:
    case LLVMAShr:
        if (!small_constant(LLVMGetOperand(instruction, 1), &number) || number < 0 || number > 31) return any;
        return likely(instruction, operands[0], operands[0].step / (1LL << number));
    case LLVMUDiv:
    case LLVMSDiv:
        return is_uniform(w, LLVMGetOperand(instruction, 1)) ? likely(instruction, operands[0], 0) : any;
    case LLVMURem:
    case LLVMSRem:
    case LLVMFreeze: return likely(instruction, operands[0], operands[0].step);
    case LLVMMul:
    case LLVMShl:
        return operands[0].step || operands[1].step ? any : of_choice(instruction, operands[0], operands[1]);
    case LLVMCall: {
        const char *name = ir_name(ir_callee(instruction));
        bool clamps = strstr(name, "min.i") || strstr(name, "max.i");
        return clamps ? of_choice(instruction, operands[0], operands[1]) : any;
    }
    default: return any;
    }
}

static lane_shape evaluate(const vectorizer *w, value instruction, const node *home) {
    if (LLVMTypeOf(instruction) == w->ir->none || ir_is_update(instruction) || calls_function(instruction))
        return any;
    if (zli_primitive_of(instruction) == PRIMITIVE_WATCH) return any;
    if (!zli_recall(w->divergence.varying, instruction)) return uniform;
    if (LLVMIsAPHINode(instruction)) return of_phi(w, instruction, home);
    if (LLVMIsAAllocaInst(instruction)) {
        uint64_t bytes = ir_bytes_of(w->ir, LLVMGetAllocatedType(instruction));
        return stepping(instruction, SHAPE_EXACT, (int64_t)zli_align(bytes, LLVMGetAlignment(instruction)));
    }
    if (zli_primitive_of(instruction) == PRIMITIVE_ID && (ir_constant_argument(instruction, 0) == ID_THREAD ||
                                                          ir_constant_argument(instruction, 0) == ID_LANE))
        return (lane_shape){SHAPE_EXACT, 1};
    bool all_uniform = true;
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        all_uniform &= is_uniform(w, LLVMGetOperand(instruction, (unsigned)i));
    if (all_uniform) return uniform;
    return zli_is_linear(instruction) ? of_linear(w, instruction) : of_other(w, instruction);
}

// It starts from the best case for loops. A shape only ever gets less certain, so this ends.
void zli_find_shapes(vectorizer *w) {
    w->shapes = zli_new_map(w->ir);
    for (bool changed = true; changed;) {
        changed = false;
        for (const node *home = w->g.nodes; home < w->g.nodes + w->g.count; home++) {
            EACH_INSTRUCTION(each, home->block) {
                lane_shape before = zli_lane_shape(w, each), now = meet(before, evaluate(w, each, home));
                if (now.certainty == before.certainty) continue;
                zli_remember(w->ir, w->shapes, each, (uintptr_t)now.certainty << 32 | (uint32_t)now.step);
                changed = true;
            }
        }
    }
}
