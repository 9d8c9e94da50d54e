/* Vectorising: a kernel's body is rewritten to run a group of threads at once, one in each lane of a vector.
 * A group is a run of threads in one row of the block, and starts at a multiple of its size. */
#ifndef ZLI_VECTORIZER_H
#define ZLI_VECTORIZER_H

#include "lower/analysis/divergence.h"
#include "lower/analysis/zones.h"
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
    zli_map *made;  // From a value of the body to lane 0's if its shape is exact, and else to the vector.
    value mask;     // The lanes that run the current block. There is at least one.
    value *scratch; // Memory through which single lanes are reached.
    size_t scratch_count;
    bool replaces_scheduler; // Otherwise each lane would be scheduled. Then almost anything pays.
    bool publishes;          // A matrix helper runs for each lane, and reads the words that are exchanged.
    bool shares_code; // It is so large that accesses and expressions call routines too: see routines.h.
    struct slots *slots;
    zli_map *expressions;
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

/// Neither a primitive nor an intrinsic.
static inline bool calls_function(value instruction) {
    return LLVMIsACallInst(instruction) && !LLVMIsAIntrinsicInst(instruction) &&
           !zli_primitive_of(instruction);
}

// vector_values.c
/// A constant shuffle. `high` may be NULL.
value zli_choose(builder *ir, value low, value high, const unsigned *choices, unsigned count);
/// A uniform value, or else that of the first lane that runs.
value zli_any_lane_of(vectorizer *w, value x);
/// Whether it extracts or inserts an element whose index is a constant.
bool zli_has_constant_index(value instruction);
bool zli_is_only_taken_apart(value instruction);
/// For an instruction that gives a vector, each of whose `elements` has been computed for all lanes: hands
/// them to those who extract one. Gives the instruction's own vector if it has other users.
value zli_hand_out(vectorizer *w, value instruction, const value *elements);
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
/// Whether it must run for one lane after another.
bool zli_has_no_vector_form(value instruction);
/// What vectorising costs, in scalar instructions, or 0 if it is not possible. Not for branches.
unsigned zli_vector_cost(const vectorizer *w, value instruction);
value zli_vectorize_instruction(vectorizer *w, value instruction);

// vector_memory.c
unsigned zli_access_cost(const vectorizer *w, value instruction);
value zli_vectorize_access(vectorizer *w, value instruction);
/// Checked mode's.
value zli_vectorize_mark(vectorizer *w, value mark);

// each_lane.c
/// Runs the instruction for one lane after another. A compare-and-swap gives only what it found.
value zli_run_each_lane(vectorizer *w, value instruction);
enum { EACH_LANE_COST = 10 }; // A gather takes no less than a loop does: some four cycles a lane.

// vector_warp.c
static inline bool is_warp_primitive(value instruction) {
    primitive called = zli_primitive_of(instruction);
    return (called >= PRIMITIVE_PUBLISH && called <= PRIMITIVE_EXCHANGE) || called == PRIMITIVE_ACTIVE;
}
value zli_vectorize_warp_primitive(vectorizer *w, value call);
/// A pointer to one of the PUBLISHED_REGISTERS.
static inline value published_register(builder *ir, unsigned number) {
    return ir_offset(ir, zli_ir_pointer(ir, POINTER_PUBLISHED), ir_i32(ir, (int64_t)number * 4 * WARP_LANES));
}

// vector_matrix.c
/// Whether it calls a matrix helper for which there is a routine that does the whole warp's work.
bool zli_has_warp_routine(builder *ir, value instruction);

// slots.c
/// Comes before the instructions of each block of the body.
void zli_plan_slots(vectorizer *w, block of);
/// Comes where other warps may run, since they use the same slots.
void zli_forget_slots(vectorizer *w);

// zones.c
/// Whether lanes stop there only in spins.
bool zli_can_loop_zones(const zone *zones, size_t count);
void zli_loop_zones(builder *ir, value body, const zone *zones, size_t count);

// suitability.c
/// How many threads to run at once, or 0 for a kernel that cannot be vectorised.
unsigned zli_choose_lanes(vectorizer *w, value body);
/// Once shapes are known: whether the vector code would be right, and faster.
bool zli_suits_vectors(const vectorizer *w, const zone *zones, size_t zone_count);
/// Decides whether the wide body gets the scheduler or loops over the block's groups, and whether it shares
/// code.
void zli_choose_driver(vectorizer *w, value body);

#endif
