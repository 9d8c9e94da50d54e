/* Vectorising: a kernel's body is rewritten to run a group of threads at once, one in each lane of a vector.
 * A group is a run of threads in one row of the block, and starts at a multiple of its size. */
#ifndef ZLI_VECTORIZER_H
#define ZLI_VECTORIZER_H

#include "lower/analysis/divergence.h"
#include "lower/ir/ir.h"
#include "lower/ir/primitives.h"
#include "lower/targets/cpu/cpu.h"

enum {
    WARP_LANES = 32,
    MAX_LANES = WARP_LANES,
    MAX_VALUE_BYTES = 32,
    MAX_ELEMENTS = MAX_LANES * MAX_VALUE_BYTES
};

/// How a value changes from each lane to the next.
typedef struct lane_shape {
    enum certainty {
        SHAPE_UNSET,
        SHAPE_EXACT,  // By `step`, in wrapping arithmetic. Only lane 0's value is computed.
        SHAPE_LIKELY, // By `step` as a rule. It is a vector, and an access tests it before relying on that.
        SHAPE_ANY,
    } certainty;
    int32_t step;
} lane_shape;

/// A value that is itself a vector is vectorised to all of lane 0's elements, then lane 1's, and so on.
typedef struct vectorizer {
    builder *ir;
    unsigned lanes;
    graph g;
    divergence divergence;
    zli_map *shapes;
    zli_map *made;    // From a value of the body to lane 0's if its shape is exact, and else to the vector.
    value mask;       // The lanes that run the current block. There is at least one.
    value scratch[3]; // Memory through which single lanes are reached.
} vectorizer;

// shapes.c
void zli_find_shapes(vectorizer *w);
lane_shape zli_lane_shape(const vectorizer *w, value x);
/// Whether the instruction's result has a fixed step if its operands have, and no narrow integer wraps.
bool zli_is_linear(value instruction);

static inline bool is_exact(const vectorizer *w, value x) {
    return zli_lane_shape(w, x).certainty == SHAPE_EXACT;
}
static inline bool is_uniform(const vectorizer *w, value x) {
    return is_exact(w, x) && !zli_lane_shape(w, x).step;
}
static inline type vector_type_for(const vectorizer *w, type of) {
    return LLVMVectorType(ir_element_type(of), w->lanes * ir_lanes(of));
}
static inline value made_of(const vectorizer *w, value x) {
    value made = zli_recall_pointer(w->made, x);
    return made ? made : x;
}
static inline unsigned words_in_register(const builder *ir) { return has_avx512(ir) ? 16 : 8; }
/// A bit for each lane.
static inline value ir_mask_bits(builder *ir, value mask) {
    return ir_zext(ir, ir_as_int(ir, mask), ir->i32);
}
/// Unlike `and`, it ignores the values of inactive lanes, which may be poison.
static inline value ir_masked(builder *ir, value mask, value condition) {
    return ir_select(ir, mask, condition, LLVMConstNull(LLVMTypeOf(mask)));
}

// vector_values.c
/// The vector for any value of the body.
value zli_vector_of(vectorizer *w, value x);
/// The vector that starts with `first` and grows by `step`.
value zli_ramp(vectorizer *w, value first, int64_t step);
/// Each element `times` times.
value zli_repeat_each(builder *ir, value vector, unsigned times);
/// `count` elements: `first`, and then every `spacing`th.
value zli_take_every(builder *ir, value vector, unsigned first, unsigned spacing, unsigned count);
/// The reverse: `into`, with those elements replaced.
value zli_put_every(builder *ir, value into, value vector, unsigned first, unsigned spacing);
value zli_concatenate(builder *ir, value low, value high);
/// The same operation on other operands, without the poison flags that only hold for active lanes.
value zli_rebuild(builder *ir, value instruction, value *operands, type result);
/// What vectorising costs, in scalar instructions, or 0 if it is not possible. Not for branches.
unsigned zli_vector_cost(const vectorizer *w, value instruction);
value zli_vectorize_instruction(vectorizer *w, value instruction);

// vector_memory.c
unsigned zli_access_cost(const vectorizer *w, value instruction);
value zli_vectorize_access(vectorizer *w, value instruction);
/// Runs the instruction for one lane after another.
value zli_run_each_lane(vectorizer *w, value instruction);
enum { EACH_LANE_COST = 10 }; // A gather takes no less than a loop does: some four cycles a lane.

// vector_warp.c
static inline bool is_warp_primitive(value instruction) {
    primitive called = zli_primitive_of(instruction);
    return (called >= PRIMITIVE_SHUFFLE && called <= PRIMITIVE_WARP_SYNC) || called == PRIMITIVE_ACTIVE;
}
value zli_vectorize_warp_primitive(vectorizer *w, value call);

#endif
