// atom and red.
#include "lower/analysis/accesses.h"
#include "lower/ir/loop.h"
#include "lower/ir/placement.h"
#include "lower/translate/address.h"
#include "lower/translate/instructions/floats.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/instructions/memory.h"

static value describe(builder *ir, const atomic_access *access, value instruction) {
    zli_ir_note_space(ir, access->space, instruction);
    if (ir->target->runs_block_serially && access->space == SPACE_SHARED && !zli_is_clustered(ir))
        ir_mark(ir, instruction, ZLI_UNCONTENDED);
    if (ir->target->annotate_atomic) ir->target->annotate_atomic(ir, access->space, instruction);
    return instruction;
}

value zli_ir_atomic(builder *ir, const atomic_access *access, LLVMAtomicRMWBinOp operation, value operand) {
    return describe(ir, access,
                    LLVMBuildAtomicRMWSyncScope(ir->at, operation, access->pointer, operand, access->ordering,
                                                zli_ir_scope(ir, access->scope)));
}

static value compare_and_swap(builder *ir, const atomic_access *access, value expected, value wanted) {
    bool acquires =
        access->ordering == LLVMAtomicOrderingAcquire || access->ordering == LLVMAtomicOrderingAcquireRelease;
    LLVMAtomicOrdering on_failure = acquires ? LLVMAtomicOrderingAcquire : LLVMAtomicOrderingMonotonic;
    value pair = LLVMBuildAtomicCmpXchgSyncScope(ir->at, access->pointer, expected, wanted, access->ordering,
                                                 on_failure, zli_ir_scope(ir, access->scope));
    return LLVMBuildExtractValue(ir->at, describe(ir, access, pair), 0, "");
}

static bool is_floating(const operands *op) {
    return zli_types[op->type].kind == CLASS_FLOAT || zli_types[op->type].kind == CLASS_ALTERNATE;
}

static atomic_access begin_access(builder *ir, const operands *op) {
    unsigned bytes = zli_types[op->type].bits * op->mnemonic->vector / 8;
    memory_scope scope =
        op->space == SPACE_SHARED ? zli_shared_scope(ir) : zli_scope_of(ir, op, SCOPE_DEVICE);
    LLVMAtomicOrdering ordering = zli_ordering_of(op, LLVMAtomicOrderingMonotonic);
    zli_ir_watch_ordering(ir, ordering, scope);
    zli_ir_check_update(ir, op->space, op->a, bytes, scope, !op->written[ROLE_D] || is_floating(op));
    return (atomic_access){op->space, op->a, ordering, scope};
}

static LLVMAtomicRMWBinOp integer_operation(builder *ir, const operands *op) {
    if (op_has(op, MOD_ADD)) return LLVMAtomicRMWBinOpAdd;
    if (op_has(op, MOD_AND)) return LLVMAtomicRMWBinOpAnd;
    if (op_has(op, MOD_OR)) return LLVMAtomicRMWBinOpOr;
    if (op_has(op, MOD_XOR)) return LLVMAtomicRMWBinOpXor;
    if (op_has(op, MOD_INC)) return LLVMAtomicRMWBinOpUIncWrap;
    if (op_has(op, MOD_DEC)) return LLVMAtomicRMWBinOpUDecWrap;
    if (op_has(op, MOD_MIN)) return op_is_signed(op) ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
    if (op_has(op, MOD_MAX)) return op_is_signed(op) ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
    if (op_has(op, MOD_EXCH)) return LLVMAtomicRMWBinOpXchg;
    zli_missing_modifier(ir, op);
}

// For halves, LLVM's own loop would call conversion routines that the CPU's code cannot link.
static value update_in_loop(builder *ir, const operands *op, const atomic_access *access, value operand) {
    zli_type format = zli_float_format(op->type)->lane;
    type element = zli_ir_type(ir, format), bits = ir_int_type(ir, zli_types[format].bits);
    value right = zli_ir_widen(ir, ir_bitcast(ir, operand, element), format);
    value seen = zli_ir_make_atomic(ir, ir_load(ir, bits, access->pointer), LLVMAtomicOrderingMonotonic,
                                    access->scope);
    ir_loop loop = ir_begin_loop(ir, &seen, 1);
    value left = zli_ir_widen(ir, ir_bitcast(ir, loop.carried[0], element), format);
    value result =
        op_has(op, MOD_ADD)
            ? ir_fadd(ir, left, right)
            : ir_call(ir, op_has(op, MOD_MIN) ? "llvm.minimumnum" : "llvm.maximumnum", VALUES(left, right));
    result = ir_as_int(ir, zli_ir_narrow(ir, result, format, ROUND_NEAREST));
    seen = compare_and_swap(ir, access, loop.carried[0], result);
    ir_repeat_while(ir, &loop, ir_ne(ir, seen, loop.carried[0]), &seen);
    return seen;
}

static value update_float(builder *ir, const operands *op, const atomic_access *access, value operand) {
    if (LLVMTypeOf(operand) == ir->i16 || (op->type == TYPE_F32 && op_has(op, MOD_NOFTZ)))
        return update_in_loop(ir, op, access, operand);
    if (LLVMTypeOf(operand) == ir->f32) return zli_ir_atomic_add_f32(ir, access, operand);
    return zli_ir_atomic(ir, access, LLVMAtomicRMWBinOpFAdd, operand);
}

// What one update covers. PTX makes each element atomic by itself, and halves go in pairs where they can.
static type piece_type(builder *ir, const operands *op, unsigned total_bits) {
    if (op->type == TYPE_F32 || op->type == TYPE_F64) return zli_ir_type(ir, op->type);
    // LLVM's fmin and fmax keep a signalling NaN, and NVIDIA's GPUs drop it.
    if (!ir->target->has_half_atomics || !op_has(op, MOD_ADD)) return ir->i16;
    bool is_brain = op->type == TYPE_BF16 || op->type == TYPE_BF16X2;
    type element = is_brain ? LLVMBFloatTypeInContext(ir->context) : ir->f16;
    return total_bits > 16 ? LLVMVectorType(element, 2) : element;
}

static value update_floats(builder *ir, const operands *op, atomic_access access) {
    unsigned total_bits = zli_ir_width(LLVMTypeOf(op->b));
    type piece = piece_type(ir, op, total_bits);
    unsigned bits = zli_ir_width(piece);
    if (bits == total_bits) return update_float(ir, op, &access, ir_bitcast(ir, op->b, piece));
    value pieces = ir_bitcast(ir, op->b, LLVMVectorType(ir_int_type(ir, bits), total_bits / bits));
    for (unsigned i = 0; i < total_bits / bits; i++) {
        access.pointer = ir_offset(ir, op->a, ir_i32(ir, i * bits / 8));
        value operand = ir_bitcast(ir, ir_extract(ir, pieces, i), piece);
        value old = update_float(ir, op, &access, operand);
        pieces = ir_insert(ir, pieces, ir_as_int(ir, old), i);
    }
    return pieces;
}

bool zli_needs_wide_lock(builder *ir, const operands *op) {
    return op->type == TYPE_B128 && !ir->target->has_128_bit_atomics;
}

value zli_ir_wide_swap(builder *ir, const operands *op, value expected, value wanted) {
    if (zli_scope_of(ir, op, SCOPE_DEVICE) == SCOPE_SYSTEM) {
        ir->hint = "use .gpu (cuda::thread_scope_device), for which zl has a lock";
        zli_refuse(ir, ZL_ERROR_UNSUPPORTED,
                   "%s cannot run on %s, which has no 128-bit atomics that the host can see",
                   op->mnemonic->text, ir->processor.name);
    }
    zli_need(ir, ZLI_NEEDS_STATE, "a 128-bit atomic");
    type wide = LLVMVectorType(ir->i32, 4);
    value address = ir_cast_pointer(ir, op->a, ir->pointer), number = zli_ir_thread_in_block(ir);
    value compares = ir_i32(ir, expected != NULL);
    wanted = ir_bitcast(ir, wanted, wide);
    expected = expected ? ir_bitcast(ir, expected, wide) : wanted;
    return zli_ir_call(ir, "zli_wide_swap", wide,
                       VALUES(ir->thread, address, expected, wanted, compares, number));
}

void zli_lower_atom(builder *ir, operands *op) {
    atomic_access access = begin_access(ir, op);
    if (zli_needs_wide_lock(ir, op))
        op->d = zli_ir_wide_swap(ir, op, NULL, op->b);
    else if (is_floating(op))
        op->d = ir_bitcast(ir, update_floats(ir, op, access), LLVMTypeOf(op->b));
    else
        op->d = zli_ir_atomic(ir, &access, integer_operation(ir, op), op->b);
}

void zli_lower_atom_cas(builder *ir, operands *op) {
    atomic_access access = begin_access(ir, op);
    op->d = zli_needs_wide_lock(ir, op) ? zli_ir_wide_swap(ir, op, op->b, op->c)
                                        : compare_and_swap(ir, &access, op->b, op->c);
}
