// Vectorises loads and stores: one vector access where the lanes' addresses are consecutive, else one a lane.
#include "lower/passes/pass.h"
#include "lower/targets/cpu/vectorizer.h"
#include "lower/targets/cpu/watch.h"

enum { MAX_SPACING = 4, MAX_TESTED_DEPTH = 6 };

typedef struct access {
    value instruction, pointer;
    value stored; // NULL for a load.
    type of;
    bool may_be_in_row;
    unsigned spacing; // From one lane's value to the next one's, in values. 0 if they all use the same.
} access;

static bool is_ordered(value instruction) {
    return LLVMGetOrdering(instruction) > LLVMAtomicOrderingMonotonic;
}

static access describe(const vectorizer *w, value instruction) {
    bool stores = LLVMIsAStoreInst(instruction);
    access a = {instruction, LLVMGetOperand(instruction, stores),
                stores ? LLVMGetOperand(instruction, 0) : NULL};
    a.of = LLVMTypeOf(stores ? a.stored : instruction);
    lane_shape address = zli_lane_shape(w, a.pointer);
    int64_t bytes = (int64_t)ir_bytes_of(w->ir, a.of), most = ir_is_vector(a.of) ? 1 : MAX_SPACING;
    a.spacing = (unsigned)(address.step / bytes);
    a.may_be_in_row = address.certainty != SHAPE_ANY && address.step >= 0 && address.step % bytes == 0 &&
                      a.spacing <= most && (a.spacing || !stores || is_uniform(w, a.stored));
    a.may_be_in_row &= !is_ordered(instruction);
    return a;
}

static value aligned(value instruction, unsigned alignment) {
    LLVMSetAlignment(instruction, alignment);
    return instruction;
}

// `pointers` is one pointer for a consecutive access, or a vector of them for a gather or scatter.
static value masked_access(builder *ir, type of, value stored, value pointers, value mask) {
    bool is_row = !ir_is_vector(LLVMTypeOf(pointers));
    if (stored)
        return zli_ir_intrinsic(ir, is_row ? "llvm.masked.store" : "llvm.masked.scatter",
                                TYPES(of, LLVMTypeOf(pointers)), VALUES(stored, pointers, mask));
    return zli_ir_intrinsic(ir, is_row ? "llvm.masked.load" : "llvm.masked.gather",
                            TYPES(of, LLVMTypeOf(pointers)), VALUES(pointers, mask, LLVMGetPoison(of)));
}

static value access_row(vectorizer *w, const access *a, value first) {
    builder *ir = w->ir;
    if (!a->spacing) {
        value one =
            aligned(a->stored ? ir_store(ir, made_of(w, a->stored), first) : ir_load(ir, a->of, first), 1);
        LLVMSetVolatile(one, LLVMGetVolatile(a->instruction) || LLVMIsAtomic(a->instruction));
        return a->stored ? one : zli_ramp(w, one, 0);
    }
    value stored = a->stored ? zli_repeat_each(ir, zli_vector_of(w, a->stored), a->spacing) : NULL;
    unsigned each = a->spacing * ir_lanes(a->of), count = each * w->lanes;
    value mask = a->spacing == 1
                     ? zli_repeat_each(ir, w->mask, each)
                     : zli_put_every(ir, LLVMConstNull(LLVMVectorType(ir->i1, count)), w->mask, 0, each);
    value made = masked_access(ir, LLVMVectorType(ir_element_type(a->of), count), stored, first, mask);
    return stored || a->spacing == 1 ? made : zli_take_every(ir, made, 0, each, w->lanes);
}

static bool has_instruction(const vectorizer *w, const access *a) {
    bool is_present = !a->stored || has_avx512(w->ir); // AVX2 gathers, but does not scatter.
    return is_present && !ir_is_vector(a->of) && ir_bytes_of(w->ir, a->of) >= 4 &&
           !is_ordered(a->instruction);
}

static value access_scattered(vectorizer *w, const access *a) {
    if (!has_instruction(w, a)) return zli_run_each_lane(w, a->instruction);
    value stored = a->stored ? zli_vector_of(w, a->stored) : NULL;
    return masked_access(w->ir, vector_type_for(w, a->of), stored, zli_vector_of(w, a->pointer), w->mask);
}

static value keeps_step_when_extended(vectorizer *w, value first, int64_t step, bool is_signed) {
    builder *ir = w->ir;
    int64_t span = step * (w->lanes - 1);
    value last = ir_add(ir, first, ir_int_as(first, span));
    if (span < 0) return is_signed ? ir_slt(ir, last, first) : ir_ult(ir, last, first);
    return is_signed ? ir_sge(ir, last, first) : ir_uge(ir, last, first);
}

// Gives lane 0's `x`, and adds to `*holds` that the lanes which run are at its likely step from there.
static value test_shape(vectorizer *w, value x, value *holds, unsigned depth) {
    builder *ir = w->ir;
    if (is_exact(w, x)) return made_of(w, x);
    if (depth > MAX_TESTED_DEPTH || !zli_is_linear(x)) {
        value first = LLVMBuildFreeze(ir->at, ir_extract(ir, made_of(w, x), 0), "");
        value differs = ir_ne(ir, made_of(w, x), zli_ramp(w, first, zli_lane_shape(w, x).step));
        value wrong_lanes = ir_as_int(ir, ir_masked(ir, w->mask, differs));
        *holds = ir_and(ir, *holds, ir_is_zero(ir, wrong_lanes));
        return first;
    }
    value operands[2] = {0};
    unsigned count = (unsigned)LLVMGetNumOperands(x);
    for (unsigned i = 0; i < count; i++) operands[i] = test_shape(w, LLVMGetOperand(x, i), holds, depth + 1);
    value last = LLVMGetOperand(x, count - 1);
    if (LLVMTypeOf(last) != ir->pointer &&
        ir_bytes_of(ir, LLVMTypeOf(last)) < ir_bytes_of(ir, LLVMTypeOf(x))) {
        bool is_signed = LLVMIsASExtInst(x) || LLVMIsAGetElementPtrInst(x);
        value keeps =
            keeps_step_when_extended(w, operands[count - 1], zli_lane_shape(w, last).step, is_signed);
        *holds = ir_and(ir, *holds, keeps);
    }
    return zli_rebuild(ir, x, operands, LLVMTypeOf(x));
}

static value access_all(vectorizer *w, value instruction) {
    builder *ir = w->ir;
    access a = describe(w, instruction);
    if (!a.may_be_in_row) return access_scattered(w, &a);
    // A loop over the lanes may hand out the elements by themselves, which leaves nothing to merge.
    if (!is_exact(w, a.pointer) && ir_is_vector(a.of) && !a.stored && zli_is_only_taken_apart(instruction))
        return access_scattered(w, &a);
    if (is_exact(w, a.pointer)) return access_row(w, &a, made_of(w, a.pointer));
    value holds = ir_bool(ir, true), first = test_shape(w, a.pointer, &holds, 0);
    block ways[] = {zli_ir_block(ir), zli_ir_block(ir)}, after = zli_ir_block(ir);
    value branch = LLVMBuildCondBr(ir->at, holds, ways[0], ways[1]), results[2];
    value title = LLVMMDStringInContext(ir->context, "branch_weights", strlen("branch_weights"));
    zli_ir_annotate(ir, branch, "prof", VALUES(title, ir_i32(ir, 15), ir_i32(ir, 1)));
    for (int i = 0; i < 2; i++) {
        ir_move_to(ir, ways[i]);
        results[i] = i ? access_scattered(w, &a) : access_row(w, &a, first);
        ways[i] = ir_here(ir);
        ir_jump(ir, after);
    }
    ir_move_to(ir, after);
    if (!LLVMGetFirstUse(instruction)) return NULL;
    value loaded = LLVMBuildPhi(ir->at, vector_type_for(w, a.of), "");
    LLVMAddIncoming(loaded, results, ways, 2);
    return loaded;
}

// LLVM may merge, move or drop accesses to vectors, but not across a fence, which here is no instruction.
value zli_vectorize_access(vectorizer *w, value instruction) {
    bool may_signal =
        (LLVMGetVolatile(instruction) || LLVMIsAtomic(instruction)) && w->ir->pipeline->waits.spins;
    if (may_signal) zli_ir_fence(w->ir, LLVMAtomicOrderingSequentiallyConsistent, SCOPE_BLOCK);
    value made = access_all(w, instruction);
    if (may_signal) zli_ir_fence(w->ir, LLVMAtomicOrderingSequentiallyConsistent, SCOPE_BLOCK);
    return made;
}

value zli_vectorize_mark(vectorizer *w, value mark) {
    builder *ir = w->ir;
    uint32_t flags = site_of(ir, mark)->facts.flags;
    value pointer = ir_argument(mark, WATCH_ADDRESS), holds = ir_bool(ir, true);
    lane_shape shape = zli_lane_shape(w, pointer);
    watched_group group = {LLVMConstNull(ir->pointer), ir_i32(ir, ZLI_SCATTERED), .lanes = w->lanes};
    if (shape.certainty != SHAPE_ANY && shape.step >= 0) {
        group.address = test_shape(w, pointer, &holds, 0);
        group.step = ir_select(ir, holds, ir_i32(ir, shape.step), group.step);
    }
    if (shape.certainty != SHAPE_EXACT || shape.step < 0) group.addresses = zli_vector_of(w, pointer);
    if (flags & ZLI_SITE_HAS_OPERANDS) group.operands = zli_vector_of(w, ir_argument(mark, WATCH_OPERAND));
    if (flags & ZLI_SITE_HAS_TAINTS) group.taints = zli_vector_of(w, ir_argument(mark, WATCH_TAINT));
    if (flags & ZLI_SITE_HAS_VALUES) group.values = zli_vector_of(w, ir_argument(mark, WATCH_VALUE));
    group.mask = ir_mask_bits(ir, w->mask);
    return zli_call_checker(ir, mark, &group);
}

unsigned zli_access_cost(const vectorizer *w, value instruction) {
    access a = describe(w, instruction);
    if (ir_element_type(a.of) == w->ir->i1) return 0; // A vector of them is packed, in memory too.
    if (ir_bytes_of(w->ir, ir_element_type(a.of)) > 8) return 0;
    if (a.may_be_in_row) return 2 + 2 * a.spacing * ir_lanes(a.of);
    return EACH_LANE_COST * w->lanes;
}
