/* The instructions of clusters. ir/placement.h describes how their blocks share memory.
 *
 * Where nothing can hold a thread up between barrier.cluster's arrive and its wait, the wait is a barrier of
 * the block, after which the blocks meet. Otherwise each thread is counted, and polls, which takes a
 * scheduler. */
#include "lower/translate/instructions/cluster.h"

#include "lower/ir/loop.h"
#include "lower/ir/placement.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/instructions/memory.h"
#include "lower/translate/plan.h"

static bool reads_cluster(const zli_operand *operand) {
    return operand->kind == OPERAND_SPECIAL && operand->index >= SPECIAL_IS_EXPLICIT_CLUSTER &&
           operand->index <= SPECIAL_CLUSTER_NCTARANK;
}

// Without one of these, a .shared::cluster address can only be the block's own.
static bool uses_cluster(const zli_instruction *instruction) {
    lowering *lower = zli_lowering_of(instruction);
    bool uses = lower == zli_lower_mapa || lower == zli_lower_getctarank ||
                zli_has(instruction->mnemonic, MOD_CLUSTER) ||
                strstr(instruction->mnemonic->text, ".multicast::");
    for (unsigned i = 0; i < instruction->operand_count; i++)
        uses |= reads_cluster(&instruction->operands[i]);
    return uses;
}

static bool may_hold_up(const zli_instruction *instruction) {
    lowering *lower = zli_lowering_of(instruction);
    bool has_members = instruction->operand_count &&
                       instruction->operands[instruction->operand_count - 1].role == ROLE_MEMBERS;
    return lower == zli_lower_call || lower == zli_lower_brx || lower == zli_lower_bar ||
           lower == zli_lower_barrier || lower == zli_lower_cluster_arrive || has_members;
}

static bool leads_to_wait(const zli_function *function, uint32_t arrive) {
    uint32_t furthest = 0;
    for (uint32_t i = arrive + 1; i < function->instruction_count; i++) {
        const zli_instruction *each = &function->instructions[i];
        if (zli_lowering_of(each) == zli_lower_cluster_wait) return !each->guard && furthest <= i;
        if (may_hold_up(each)) return false;
        if (zli_lowering_of(each) != zli_lower_bra) continue;
        uint32_t target = function->labels[each->operands[0].index].instruction;
        if (target <= i) return false;
        furthest = (uint32_t)zli_max(furthest, target);
    }
    return false;
}

// Some threads may be at such a barrier while others wait for the cluster, so no barrier's number is free.
static bool is_partial_barrier(const zli_instruction *instruction) {
    lowering *lower = zli_lowering_of(instruction);
    for (unsigned i = 0;
         (lower == zli_lower_bar || lower == zli_lower_barrier) && i < instruction->operand_count; i++)
        if (instruction->operands[i].role == ROLE_B) return true;
    return false;
}

void zli_plan_clusters(builder *ir) {
    plan *whole = ir->plan;
    bool has_barrier = false, counts_threads = false;
    whole->uses_clusters = ir->kernel->needs_cluster;
    for (size_t f = 0; f < whole->function_count; f++) {
        const zli_function *function = whole->functions[f].ptx;
        for (uint32_t i = 0; i < function->instruction_count; i++) {
            const zli_instruction *each = &function->instructions[i];
            bool arrives = zli_lowering_of(each) == zli_lower_cluster_arrive;
            whole->uses_clusters |= uses_cluster(each);
            has_barrier |= arrives || zli_lowering_of(each) == zli_lower_cluster_wait;
            counts_threads |= is_partial_barrier(each) || (arrives && !leads_to_wait(function, i));
        }
    }
    whole->cluster_barrier = !has_barrier     ? NO_CLUSTER_BARRIER
                             : counts_threads ? COUNTS_THREADS
                                              : COUNTS_BLOCKS;
    whole->has_fence |= has_barrier && zli_is_clustered(ir);
}

static value counts(builder *ir) {
    if (zli_is_clustered(ir)) return zli_ir_cluster_barrier(ir);
    return zli_ir_address_to_pointer(ir, SPACE_SHARED,
                                     zli_ir_reserve_shared(ir, &ir->plan->cluster_counts, 8, 8));
}

// A byte with the parity of the phase that this thread arrives in next.
static value own_parity(builder *ir) {
    value first = zli_ir_reserve_shared(ir, &ir->plan->cluster_parities, zli_max_block_threads(ir), 1);
    return zli_ir_address_to_pointer(ir, SPACE_SHARED, ir_add(ir, first, zli_ir_thread_in_block(ir)));
}

// Gives the parity of the phase that the thread was counted in.
static value count_thread(builder *ir, bool exits) {
    value parity = ir_load(ir, ir->i8, own_parity(ir)), word = ir_cast_pointer(ir, counts(ir), ir->pointer);
    zli_ir_call(ir, "zli_cluster_count", ir->none,
                VALUES(ir->thread, word, ir_zext(ir, parity, ir->i32), ir_i32(ir, exits)));
    return parity;
}

void zli_ir_start_cluster_barrier(builder *ir) {
    if (ir->plan->cluster_barrier != COUNTS_THREADS) return;
    ir_store(ir, zli_ir_int(ir->i8, 0), own_parity(ir));
    if (zli_is_clustered(ir)) return;
    ir_store(ir, ir_i64(ir, 0), counts(ir));
    zli_ir_barrier(ir, BARRIER_ALIGNED, ir_i32(ir, 0), NULL, NULL);
}

void zli_ir_end_cluster_barrier(builder *ir) {
    if (ir->plan->cluster_barrier == COUNTS_THREADS) count_thread(ir, true);
}

// Even a .relaxed one releases: what follows fence.mbarrier_init must reach the other blocks' caches.
void zli_lower_cluster_arrive(builder *ir, operands *op) {
    (void)op;
    zli_ir_watch_ordering(ir, LLVMAtomicOrderingRelease, zli_shared_scope(ir));
    zli_ir_watch(ir, ZLI_EVENT_CLUSTER_ARRIVE, NULL);
    if (ir->plan->cluster_barrier != COUNTS_THREADS) return;
    value parity = count_thread(ir, false), next = ir_xor(ir, parity, ir_int_as(parity, 1));
    ir_store(ir, next, own_parity(ir));
}

static void poll_phase(builder *ir) {
    value wanted = ir_is_nonzero(ir, ir_load(ir, ir->i8, own_parity(ir))), word = counts(ir);
    ir_loop loop = ir_begin_loop(ir, NULL, 0);
    value seen = ir_load(ir, ir->i64, word);
    zli_ir_make_atomic(ir, seen, LLVMAtomicOrderingMonotonic, zli_shared_scope(ir));
    ir_repeat_while(ir, &loop, ir_ne(ir, ir_slt(ir, seen, ir_i64(ir, 0)), wanted), NULL);
    zli_ir_fence(ir, LLVMAtomicOrderingAcquire, zli_shared_scope(ir));
}

static void wait_for_cluster(builder *ir, const operands *op) {
    if (ir->plan->cluster_barrier == COUNTS_THREADS) {
        poll_phase(ir);
        return;
    }
    value phase =
        zli_is_clustered(ir) ? zli_ir_call(ir, "zli_cluster_next_phase", ir->i32, VALUES(ir->thread)) : NULL;
    zli_ir_barrier(ir, op_has(op, MOD_ALIGNED) ? BARRIER_ALIGNED : 0, ir_i32(ir, 0), NULL, NULL);
    if (phase) zli_ir_call(ir, "zli_cluster_meet", ir->none, VALUES(ir->thread, phase));
}

void zli_lower_cluster_wait(builder *ir, operands *op) {
    wait_for_cluster(ir, op);
    zli_ir_watch(ir, ZLI_EVENT_CLUSTER_DEPART, NULL);
}

// A variable stands for its shared address, even where a register would hold a generic one.
static value shared_address(builder *ir, const operands *op) {
    value address = ir_zext(ir, op->a, ir->i64);
    bool is_generic = op->space == SPACE_GENERIC && op->written[ROLE_A]->kind == OPERAND_REGISTER;
    if (op->space == SPACE_GENERIC && op->type != TYPE_U64)
        zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "a generic address does not fit 32 bits");
    return ir_trunc(ir, is_generic ? zli_ir_from_generic(ir, SPACE_SHARED, address) : address, ir->i32);
}

void zli_lower_mapa(builder *ir, operands *op) {
    value mapped = zli_ir_map_shared(ir, shared_address(ir, op), op->b);
    op->d = op->space == SPACE_GENERIC ? zli_ir_to_generic(ir, SPACE_SHARED, mapped)
                                       : ir_zext(ir, mapped, LLVMTypeOf(op->a));
}

void zli_lower_getctarank(builder *ir, operands *op) { op->d = zli_ir_rank_of(ir, shared_address(ir, op)); }

// The operation is done when the instruction returns.
static void complete(builder *ir, operands *op, lowering *operation) {
    value mbarrier = zli_ir_as_shared(ir, op->space, op->c);
    op->a = zli_ir_shared_pointer(ir, op);
    op->space = SPACE_SHARED;
    operation(ir, op);
    zli_ir_complete_transactions(ir, mbarrier, ir_i32(ir, zli_ir_width(LLVMTypeOf(op->b)) / 8));
}

void zli_lower_st_async(builder *ir, operands *op) { complete(ir, op, zli_lower_st); }

void zli_lower_red_async(builder *ir, operands *op) { complete(ir, op, zli_lower_atom); }

// PTX lets any request fail, and each cluster then does its own work. A response of zeros says so.
void zli_lower_try_cancel(builder *ir, operands *op) {
    enum { RESPONSE_BYTES = 16 };
    value response = zli_ir_shared_pointer(ir, op), mbarrier = zli_ir_as_shared(ir, op->space, op->c);
    bool is_for_all = op_has(op, MOD_MULTICAST_CLUSTER_ALL);
    value rank = is_for_all ? ir_i32(ir, 0) : zli_ir_id(ir, ID_CLUSTER_RANK);
    ir_loop loop = ir_begin_loop(ir, &rank, 1);
    zli_ir_write(ir, SPACE_SHARED, zli_ir_map_pointer(ir, response, loop.carried[0]),
                 LLVMConstNull(LLVMVectorType(ir->i32, RESPONSE_BYTES / 4)), RESPONSE_BYTES);
    zli_ir_complete_transactions(ir, zli_ir_map_pointer(ir, mbarrier, loop.carried[0]),
                                 ir_i32(ir, RESPONSE_BYTES));
    rank = ir_add(ir, loop.carried[0], ir_i32(ir, 1));
    value blocks = is_for_all ? zli_ir_id(ir, ID_CLUSTER_BLOCKS) : ir_i32(ir, 0);
    ir_repeat_while(ir, &loop, ir_ult(ir, rank, blocks), &rank);
}

// No request succeeds, and a failed one has no block.
void zli_lower_query_cancel(builder *ir, operands *op) {
    op->d = LLVMConstNull(op->type == TYPE_PRED ? ir->i1 : ir_int_type(ir, 32 * op->mnemonic->vector));
}
