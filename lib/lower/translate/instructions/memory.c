// Loads, stores, fences, cache hints and cp.async.
#include "lower/translate/instructions/memory.h"

#include "lower/analysis/accesses.h"
#include "lower/ir/loop.h"
#include "lower/ir/placement.h"
#include "lower/ir/primitives.h"
#include "lower/translate/address.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/plan.h"

memory_scope zli_shared_scope(const builder *ir) { return zli_is_clustered(ir) ? SCOPE_DEVICE : SCOPE_BLOCK; }

// NVIDIA's shared memory has no cache, so programs trust .cta to reach the other blocks of a cluster.
memory_scope zli_scope_of(const builder *ir, const operands *op, memory_scope otherwise) {
    if (op_has(op, MOD_CTA) || op_has(op, MOD_CLUSTER)) return zli_shared_scope(ir);
    if (op_has(op, MOD_GPU) || op_has(op, MOD_GL)) return SCOPE_DEVICE;
    return op_has(op, MOD_SYS) ? SCOPE_SYSTEM : otherwise;
}

LLVMAtomicOrdering zli_ordering_of(const operands *op, LLVMAtomicOrdering otherwise) {
    if (op_has(op, MOD_RELAXED)) return LLVMAtomicOrderingMonotonic;
    if (op_has(op, MOD_ACQUIRE)) return LLVMAtomicOrderingAcquire;
    if (op_has(op, MOD_RELEASE)) return LLVMAtomicOrderingRelease;
    if (op_has(op, MOD_ACQ_REL)) return LLVMAtomicOrderingAcquireRelease;
    return op_has(op, MOD_SC) ? LLVMAtomicOrderingSequentiallyConsistent : otherwise;
}

value zli_ir_as_shared(builder *ir, zli_space space, value pointer) {
    if (space == SPACE_SHARED) return pointer;
    value generic = zli_ir_pointer_to_address(ir, SPACE_GENERIC, pointer);
    return zli_ir_address_to_pointer(ir, SPACE_SHARED, zli_ir_from_generic(ir, SPACE_SHARED, generic));
}

value zli_ir_shared_pointer(builder *ir, const operands *op) {
    return zli_ir_as_shared(ir, op->space, op->a);
}

value zli_ir_map_pointer(builder *ir, value pointer, value rank) {
    if (!zli_is_clustered(ir)) return pointer;
    value address = ir_trunc(ir, zli_ir_pointer_to_address(ir, SPACE_SHARED, pointer), ir->i32);
    return zli_ir_address_to_pointer(ir, SPACE_SHARED, zli_ir_map_shared(ir, address, rank));
}

static value aligned(builder *ir, value access, unsigned alignment) {
    LLVMSetAlignment(access, (unsigned)zli_min(alignment, ir->target->max_access_alignment));
    return access;
}

value zli_ir_note_space(builder *ir, zli_space space, value access) {
    if (space == SPACE_GENERIC && ir->target->has_shared_window) ir_mark(ir, access, ZLI_GENERIC);
    return access;
}

value zli_ir_read(builder *ir, zli_space space, value pointer, type of, unsigned alignment) {
    value bytes = ir_i32(ir, zli_ir_width(of) / 8);
    zli_ir_watch_access(
        ir, &(watched_access){ZLI_EVENT_READ, space, pointer, bytes, alignment, .is_direct = true});
    return zli_ir_note_space(ir, space, aligned(ir, ir_load(ir, of, pointer), alignment));
}

static value write_with(builder *ir, zli_space space, value pointer, value x, unsigned alignment,
                        unsigned flags) {
    value bytes = ir_i32(ir, zli_ir_width(LLVMTypeOf(x)) / 8);
    zli_ir_watch_access(ir, &(watched_access){ZLI_EVENT_WRITE, space, pointer, bytes, alignment, flags, x,
                                              .is_direct = true});
    return zli_ir_note_space(ir, space, aligned(ir, ir_store(ir, x, pointer), alignment));
}

value zli_ir_write(builder *ir, zli_space space, value pointer, value x, unsigned alignment) {
    return write_with(ir, space, pointer, x, alignment, 0);
}

value zli_ir_make_atomic(builder *ir, value access, LLVMAtomicOrdering ordering, memory_scope scope) {
    LLVMSetOrdering(access, ordering);
    LLVMSetAtomicSyncScopeID(access, zli_ir_scope(ir, scope));
    return access;
}

static unsigned access_bytes(const operands *op) {
    return zli_types[op->type].bits * op->mnemonic->vector / 8;
}

// Code from before the memory model publishes and polls with the operators that pass the first cache.
static bool reaches_l2(const operands *op) {
    bool may_be_global = op->space == SPACE_GLOBAL || op->space == SPACE_GENERIC;
    return may_be_global && !op_has(op, MOD_NC) && (op_has(op, MOD_CG) || op_has(op, MOD_WT));
}

static LLVMAtomicOrdering access_ordering(const operands *op) {
    return zli_ordering_of(op, reaches_l2(op) ? LLVMAtomicOrderingMonotonic : LLVMAtomicOrderingNotAtomic);
}

static bool is_strong(const operands *op) { return access_ordering(op); }

/* A strong access stays one instruction, even a vector: decoupled look-back reads its flag and its value that
 * way. LLVM has no atomic that wide on every target, so past 64 bits it is a volatile vector and a fence. */
static type moved_type(builder *ir, const operands *op) {
    unsigned bits = 8 * access_bytes(op);
    if (is_strong(op) || op->type == TYPE_B128)
        return bits > 64 ? LLVMVectorType(ir->i32, bits / 32) : ir_int_type(ir, bits);
    type element = zli_ir_type(ir, op->type);
    return op->mnemonic->vector > 1 ? LLVMVectorType(element, op->mnemonic->vector) : element;
}

static void set_strength(builder *ir, const operands *op, value access) {
    if (is_strong(op) && access_bytes(op) <= 8)
        zli_ir_make_atomic(ir, access, access_ordering(op),
                           zli_scope_of(ir, op, op_has(op, MOD_CG) ? SCOPE_DEVICE : SCOPE_SYSTEM));
    else if (is_strong(op))
        LLVMSetVolatile(access, true);
    // Code from before the memory model polls with .cv, which never takes a cached value.
    bool is_polled = LLVMIsALoadInst(access) && op_has(op, MOD_CV);
    if (op_has(op, MOD_VOLATILE) || op_has(op, MOD_MMIO) || is_polled) LLVMSetVolatile(access, true);
}

static value load(builder *ir, operands *op) {
    value loaded = zli_ir_read(ir, op->space, op->a, moved_type(ir, op), access_bytes(op));
    set_strength(ir, op, loaded);
    if (op_has(op, MOD_ACQUIRE) && access_bytes(op) > 8)
        zli_ir_fence(ir, LLVMAtomicOrderingAcquire, zli_scope_of(ir, op, SCOPE_SYSTEM));
    unsigned count = op->mnemonic->vector;
    op->d = count > 1 ? ir_bitcast(ir, loaded, LLVMVectorType(zli_ir_type(ir, op->type), count)) : loaded;
    return loaded;
}

void zli_lower_ld(builder *ir, operands *op) {
    value loaded = load(ir, op);
    if (op->space == SPACE_CONST || op->space == SPACE_PARAM) ir_mark(ir, loaded, "invariant.load");
}

// NVIDIA's assembler moves such a load past stores and barriers, but never past a fence. LLVM would.
void zli_lower_ld_invariant(builder *ir, operands *op) {
    value loaded = load(ir, op);
    if (!ir->plan->has_fence) ir_mark(ir, loaded, "invariant.load");
}

static bool has_sink(const zli_operand *list) {
    for (uint32_t i = 0; list->kind == OPERAND_LIST && i < list->index; i++)
        if (list->elements[i].kind == OPERAND_SINK) return true;
    return false;
}

static void store_all_but_sinks(builder *ir, const operands *op) {
    zli_mnemonic scalar = *op->mnemonic;
    scalar.vector = 1;
    for (unsigned i = 0; i < op->mnemonic->vector; i++) {
        operands one = *op;
        one.mnemonic = &scalar;
        one.written[ROLE_B] = &op->written[ROLE_B]->elements[i];
        if (one.written[ROLE_B]->kind == OPERAND_SINK) continue;
        one.a = ir_offset(ir, op->a, ir_i32(ir, (int64_t)i * access_bytes(&one)));
        one.b = ir_extract(ir, op->b, i);
        zli_lower_st(ir, &one);
    }
}

void zli_lower_st(builder *ir, operands *op) {
    if (has_sink(op->written[ROLE_B])) {
        store_all_but_sinks(ir, op);
        return;
    }
    if (op->space == SPACE_PARAM) zli_refuse(ir, ZL_ERROR_PTX, "a kernel's parameters cannot be written");
    if (zli_needs_wide_lock(ir, op) && zli_scope_of(ir, op, SCOPE_SYSTEM) != SCOPE_SYSTEM &&
        !ir->standalone) {
        zli_ir_wide_swap(ir, op, NULL, op->b);
        return;
    }
    if (op_has(op, MOD_RELEASE) && access_bytes(op) > 8)
        zli_ir_fence(ir, LLVMAtomicOrderingRelease, zli_scope_of(ir, op, SCOPE_SYSTEM));
    zli_ir_watch_ordering(ir, access_ordering(op), zli_scope_of(ir, op, SCOPE_SYSTEM));
    value x = ir_bitcast(ir, op->b, moved_type(ir, op));
    set_strength(ir, op, zli_ir_write(ir, op->space, op->a, x, access_bytes(op)));
}

static void fence(builder *ir, const operands *op, LLVMAtomicOrdering ordering) {
    zli_ir_watch_ordering(ir, ordering, zli_scope_of(ir, op, SCOPE_DEVICE));
    zli_ir_fence(ir, ordering, zli_scope_of(ir, op, SCOPE_DEVICE));
}

void zli_lower_fence(builder *ir, operands *op) {
    fence(ir, op, zli_ordering_of(op, LLVMAtomicOrderingAcquireRelease));
}

void zli_lower_membar(builder *ir, operands *op) { fence(ir, op, LLVMAtomicOrderingSequentiallyConsistent); }

// Hints for NVIDIA's caches, profiler and scheduler change no result.
void zli_lower_no_effect(builder *ir, operands *op) {
    (void)ir;
    (void)op;
}

void zli_lower_createpolicy(builder *ir, operands *op) { op->d = ir_i64(ir, 0); }

value zli_ir_sixteen_zeros(builder *ir) {
    value zeros = LLVMGetNamedGlobal(ir->module, "zl.zeros");
    if (zeros) return zeros;
    type of = LLVMVectorType(ir->i32, 4);
    zeros = LLVMAddGlobalInAddressSpace(ir->module, of, "zl.zeros", ir->target->address_space[SPACE_GLOBAL]);
    LLVMSetInitializer(zeros, LLVMConstNull(of));
    LLVMSetGlobalConstant(zeros, true);
    LLVMSetLinkage(zeros, LLVMInternalLinkage);
    LLVMSetAlignment(zeros, 16);
    return zeros;
}

static void copy_bytes(builder *ir, value to, value from, value count) {
    value first = ir_i32(ir, 0);
    ir_loop loop = ir_begin_loop(ir, &first, 1);
    value byte = ir_load(ir, ir->i8, ir_offset(ir, from, loop.carried[0]));
    ir_mark(ir, ir_store(ir, byte, ir_offset(ir, to, loop.carried[0])), ZLI_COVERED);
    value next = ir_add(ir, loop.carried[0], ir_i32(ir, 1));
    ir_repeat_while(ir, &loop, ir_ult(ir, next, count), &next);
}

/* Nearly every copy takes all of its source or none. Reading zeros from elsewhere for none needs no branch,
 * so that a row of copies has all its loads in flight at once. */
void zli_lower_cp_async(builder *ir, operands *op) {
    unsigned bytes = (unsigned)op->written[ROLE_C]->value;
    value all = ir_i32(ir, bytes);
    value taken = op->e ? op->e : all;
    if (LLVMTypeOf(taken) == ir->i1) taken = ir_select(ir, taken, ir_i32(ir, 0), all);
    if (ir->options.checked) {
        block after = zli_ir_if(ir, ir_is_nonzero(ir, taken));
        zli_ir_check_access(ir, SPACE_GLOBAL, op->b, op->e && LLVMTypeOf(op->e) != ir->i1 ? taken : all,
                            bytes, false);
        zli_ir_end_if(ir, after);
    }
    value source = op->e ? ir_select(ir, ir_uge(ir, taken, all), op->b, zli_ir_sixteen_zeros(ir)) : op->b;
    value loaded = aligned(ir, ir_load(ir, LLVMVectorType(ir->i32, bytes / 4), source), bytes);
    ir_mark(ir, loaded, ZLI_ASYNCHRONOUS);
    ir_mark(ir, write_with(ir, SPACE_SHARED, op->a, loaded, bytes, ZLI_SITE_ASYNCHRONOUS), ZLI_ASYNCHRONOUS);
    if (!op->e || LLVMTypeOf(op->e) == ir->i1) return;

    value last = ir_sub(ir, taken, ir_i32(ir, 1));
    block after = zli_ir_if(ir, ir_ult(ir, last, ir_i32(ir, bytes - 1)));
    copy_bytes(ir, op->a, op->b, taken);
    zli_ir_end_if(ir, after);
}

// A copy is done when cp.async returns, unless a pass for waves delays it. These only tell that pass how far.
void zli_lower_cp_async_wait(builder *ir, operands *op) {
    zli_ir_watch(ir, op->a ? ZLI_EVENT_AWAIT_COPIES : ZLI_EVENT_AWAIT_ALL_COPIES, op->a);
    if (ir->options.checked) zli_ir_lockstep(ir); // A lane may go on to read what another has copied.
    if (!ir->target->has_waves) return;
    value marker = ir_call_plain(ir, "llvm.sideeffect", NO_VALUES);
    if (op->a) zli_ir_annotate(ir, marker, ZLI_AWAITS_COPIES, VALUES(op->a));
}

void zli_lower_cp_async_commit(builder *ir, operands *op) {
    (void)op;
    zli_ir_watch(ir, ZLI_EVENT_COMMIT_COPIES, NULL);
    if (ir->target->has_waves)
        ir_mark(ir, ir_call_plain(ir, "llvm.sideeffect", NO_VALUES), ZLI_COMMITS_COPIES);
}
