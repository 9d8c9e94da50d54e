// What the instructions that touch memory have in common.
#ifndef ZLI_INSTRUCTIONS_MEMORY_H
#define ZLI_INSTRUCTIONS_MEMORY_H

#include "lower/targets/target.h"
#include "lower/translate/watch.h"

/// The scope that covers all who can reach this block's shared memory.
memory_scope zli_shared_scope(const builder *ir);
/// The scope that an instruction names, or `otherwise`.
memory_scope zli_scope_of(const builder *ir, const operands *op, memory_scope otherwise);
/// The ordering that an instruction names, or `otherwise`.
LLVMAtomicOrdering zli_ordering_of(const operands *op, LLVMAtomicOrdering otherwise);

/// The address `a` of an instruction that only works on shared memory, even if it is given a generic one.
value zli_ir_shared_pointer(builder *ir, const operands *op);
/// The same for any pointer in that space.
value zli_ir_as_shared(builder *ir, zli_space space, value pointer);
/// The same place as a shared pointer's, in the block of the cluster with that i32 rank.
value zli_ir_map_pointer(builder *ir, value pointer, value rank);
/// Releases what the thread has written, and reports an i32 of bytes to an mbarrier in any block of the
/// cluster.
void zli_ir_complete_transactions(builder *ir, value mbarrier, value bytes);

/// Keeps for the analysis what the pointer's type does not tell, and gives the access back.
value zli_ir_note_space(builder *ir, zli_space space, value access);
/// A checked, plain access at an address that is a multiple of `alignment`. Both give the instruction.
value zli_ir_read(builder *ir, zli_space space, value pointer, type of, unsigned alignment);
value zli_ir_write(builder *ir, zli_space space, value pointer, value x, unsigned alignment);
/// A global pointer to them, for a load that must not be skipped by a branch.
value zli_ir_sixteen_zeros(builder *ir);
/// Makes a load or a store of at most 64 bits atomic, and gives it back.
value zli_ir_make_atomic(builder *ir, value access, LLVMAtomicOrdering ordering, memory_scope scope);

typedef struct atomic_access {
    zli_space space;
    value pointer;
    LLVMAtomicOrdering ordering;
    memory_scope scope;
} atomic_access;

/// Updates memory in one step, and gives what it held. The caller checks the address.
value zli_ir_atomic(builder *ir, const atomic_access *access, LLVMAtomicRMWBinOp operation, value operand);
/// The same for an addition of f32, which flushes subnormal numbers outside shared memory.
value zli_ir_atomic_add_f32(builder *ir, const atomic_access *access, value addend);
/// Whether an addend is so small that the flushing can change the sum.
value zli_ir_can_show_flushing(builder *ir, value addend);
/// The marks of such an addition: one whose addend is yet to be tested, and one that must take a loop. The
/// addend of the second has been flushed.
#define ZLI_MAY_FLUSH "zl.may.flush"
#define ZLI_FLUSHES "zl.flushes"
/// A target marks so an addition of f32 whose instruction would flush subnormal numbers, and must not.
#define ZLI_KEEPS_SUBNORMALS "zl.keeps"
/// Completes those additions, once the target has built the kernel.
void zli_expand_flushing_atomics(builder *ir);
/// Whether a strong write of this type must take the device's lock for 128-bit atomics.
bool zli_needs_wide_lock(builder *ir, const operands *op);
/// Swaps under that lock, if the memory holds `expected` or that is NULL, and gives the old value.
value zli_ir_wide_swap(builder *ir, const operands *op, value expected, value wanted);

#endif
