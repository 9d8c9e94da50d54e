// Widens the warp's primitives. A group is then a warp, whose lanes provably arrive at each of them together.
#include "lower/primitives.h"
#include "lower/targets/cpu/wide.h"

// LLVM makes this one permutation, which is fixed if `from` turns out to be constant.
static value permute(builder *ir, value values, value from) {
    value moved[WARP_LANES];
    for (unsigned i = 0; i < WARP_LANES; i++)
        moved[i] = LLVMBuildExtractElement(ir->at, values, ir_extract(ir, from, i), "");
    return ir_vector(ir, moved, WARP_LANES);
}

// A lane may read one that is switched off, and must then get some value rather than poison.
static value shuffle(widener *w, value call) {
    builder *ir = w->ir;
    value x = ir_argument(call, 1), from = ir_argument(call, 2);
    if (is_uniform(w, call) && is_uniform(w, x)) return made_of(w, x);
    value values = LLVMBuildFreeze(ir->at, zli_wide(w, x), "");
    if (is_uniform(w, call)) return LLVMBuildExtractElement(ir->at, values, made_of(w, from), "");
    value lanes = LLVMBuildFreeze(ir->at, zli_wide(w, from), "");
    return permute(ir, values, ir_bits(ir, lanes, 4, 0));
}

static value ballot(widener *w, value call) {
    builder *ir = w->ir;
    value members = ir_argument(call, 0), holds = ir_is_nonzero(ir, zli_wide(w, ir_argument(call, 1)));
    value votes = ir_mask_bits(ir, ir_masked(ir, w->mask, holds));
    if (is_uniform(w, call)) return ir_and(ir, votes, made_of(w, members));
    value for_each = zli_ramp(w, votes, 0);
    return ir_and(ir, for_each, zli_wide(w, members));
}

value zli_widen_warp_primitive(widener *w, value call) {
    switch (zli_primitive_of(call)) {
    case PRIMITIVE_SHUFFLE: return shuffle(w, call);
    case PRIMITIVE_BALLOT: return ballot(w, call);
    case PRIMITIVE_ACTIVE: return ir_mask_bits(w->ir, w->mask);
    default: return NULL; // The lanes are in step, and so are their accesses.
    }
}
