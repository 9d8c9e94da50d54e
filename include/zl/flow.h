// The control-flow graph of a function. It needs no LLVM and no GPU. The rules in common.h hold for every
// call.
#ifndef ZL_FLOW_H
#define ZL_FLOW_H

#include "zl/parse.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct zl_flow zl_flow; ///< The basic blocks of one function. Threads may share it.

/// A block starts at the function's first instruction, at the target of a branch, and after bra, brx.idx,
/// ret, exit, trap and brkpt. A call does not end one, and no block is empty.
typedef struct zl_block_info {
    size_t size;
    /// Blocks, each once: the branch's targets in the order written, and then the next if control can fall
    /// through.
    const uint32_t *successors;
    const uint32_t *predecessors; ///< In rising order.
    uint32_t successor_count, predecessor_count;
    uint32_t first_instruction, instruction_count;
    bool leaves; ///< Control can leave the function here: by ret, exit or trap, or by reaching its end.
} zl_block_info;

/// Blocks are in the order of their instructions, so block 0 is the entry. Unreachable ones are included.
ZL_API zl_status zl_function_flow(const zl_module *module, uint32_t function, zl_flow **flow,
                                  zl_error **error);
/// It lives as long as `flow`. NULL past the end.
ZL_API const zl_block_info *zl_flow_block(const zl_flow *flow, size_t index);
ZL_API void zl_flow_free(zl_flow *flow);

#ifdef __cplusplus
}
#endif
#endif
