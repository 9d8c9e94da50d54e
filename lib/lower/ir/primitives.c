#include "lower/ir/primitives.h"

#include "lower/ir/ir.h"
#include "lower/ir/placement.h"
#include "lower/targets/target.h"
#include "lower/translate/plan.h"

#include <string.h>

static const char *const names[PRIMITIVE_COUNT] = {
    [PRIMITIVE_ID] = "zli_id",
    [PRIMITIVE_POINTER] = "zli_pointer",
    [PRIMITIVE_CLOCK] = "zli_clock",
    [PRIMITIVE_SLEEP] = "zli_sleep",
    [PRIMITIVE_STACK_FULL] = "zli_stack_full",
    [PRIMITIVE_WATCH] = "zli_watch",
    [PRIMITIVE_PUBLISH] = "zli_publish",
    [PRIMITIVE_PEEK] = "zli_peek",
    [PRIMITIVE_SHUFFLE] = "zli_shuffle",
    [PRIMITIVE_BALLOT] = "zli_ballot",
    [PRIMITIVE_WARP_SYNC] = "zli_warp_sync",
    [PRIMITIVE_EXCHANGE] = "zli_exchange",
    [PRIMITIVE_BARRIER] = "zli_barrier",
    [PRIMITIVE_ACTIVE] = "zli_active",
    [PRIMITIVE_LOCKSTEP] = "zli_lockstep",
    [PRIMITIVE_YIELD] = "zli_yield",
};

static value call(builder *ir, primitive which, type result, const value *arguments, size_t count) {
    bool is_new = !LLVMGetNamedFunction(ir->module, names[which]);
    value made = zli_ir_call(ir, names[which], result, arguments, count);
    if (!is_new) return made;
    value function = ir_callee(made);
    zli_ir_attribute(ir, function, "nounwind", NULL);
    if (which > PRIMITIVE_POINTER) {
        zli_ir_attribute(ir, function, "convergent", NULL);
    } else {
        zli_ir_attribute(ir, function, "memory", NULL); // With no value: it touches none.
        zli_ir_attribute(ir, function, "willreturn", NULL);
        zli_ir_attribute(ir, function, "speculatable", NULL);
    }
    return made;
}

primitive zli_primitive_of(value instruction) {
    value callee = ir_callee(instruction);
    if (!callee || !LLVMIsDeclaration(callee) || !zli_starts_with(ir_name(callee), "zli_"))
        return PRIMITIVE_NONE;
    for (primitive which = PRIMITIVE_ID; which < PRIMITIVE_COUNT; which++)
        if (strcmp(ir_name(callee), names[which]) == 0) return which;
    return PRIMITIVE_NONE;
}

static value known_id(builder *ir, zli_id_kind which) {
    const uint32_t *sizes = ir->options.block;
    if (which < ID_BLOCK_SIZE && sizes[which] == 1) return ir_i32(ir, 0);
    if (which >= ID_BLOCK_SIZE && which < ID_BLOCK && sizes[0])
        return ir_i32(ir, sizes[which - ID_BLOCK_SIZE]);
    if (which == ID_CLUSTER_RANK && !zli_is_clustered(ir)) return ir_i32(ir, 0);
    if (which == ID_CLUSTER_BLOCKS && !zli_is_clustered(ir)) return ir_i32(ir, 1);
    if (which == ID_SHARED_STRIDE && !zli_is_backed(ir)) return ir_i32(ir, ZLI_BACKED_SHARED_BYTES);
    return NULL;
}

value zli_ir_id(builder *ir, zli_id_kind which) {
    value known = known_id(ir, which);
    if (known) return known;
    if (which > ID_THREAD && which < ID_BLOCK_SIZE) ir->plan->tells_rows_apart = true;
    value id = call(ir, PRIMITIVE_ID, ir->i32, VALUES(ir->thread, ir_i32(ir, which)));
    return which < ID_BLOCK_SIZE ? zli_ir_below(ir, id, zli_max_block_threads(ir)) : id;
}

value zli_ir_pointer(builder *ir, zli_pointer_kind which) {
    return call(ir, PRIMITIVE_POINTER, ir->pointer, VALUES(ir->thread, ir_i32(ir, which)));
}

value zli_ir_thread_in_block(builder *ir) {
    value number = zli_ir_id(ir, ID_THREAD + 2);
    for (int i = 1; i >= 0; i--) {
        number = ir_mul(ir, number, zli_ir_id(ir, ID_BLOCK_SIZE + i));
        number = ir_add(ir, number, zli_ir_id(ir, ID_THREAD + i));
    }
    return number;
}

value zli_ir_threads_in_block(builder *ir) {
    value count = zli_ir_id(ir, ID_BLOCK_SIZE);
    for (int i = 1; i < 3; i++) count = ir_mul(ir, count, zli_ir_id(ir, ID_BLOCK_SIZE + i));
    return count;
}

bool zli_use_device_facts(builder *ir) {
    if (!ir->target->reads_device_facts || ir->standalone) return false;
    ir->entry.needs |= ZLI_NEEDS_STATE | ZLI_NEEDS_FACTS;
    return true;
}

bool zli_is_brief_sleep(value nanoseconds) {
    uint64_t number;
    return ir_is_constant(nanoseconds, &number) && number <= 64;
}

value zli_ir_clock(builder *ir, bool nanoseconds) {
    zli_use_device_facts(ir);
    return call(ir, PRIMITIVE_CLOCK, ir->i64, VALUES(ir->thread, ir_i32(ir, nanoseconds)));
}

void zli_ir_sleep(builder *ir, value nanoseconds) {
    if (!zli_is_brief_sleep(nanoseconds)) zli_use_device_facts(ir);
    call(ir, PRIMITIVE_SLEEP, ir->none, VALUES(ir->thread, nanoseconds));
}

value zli_ir_is_stack_full(builder *ir, value bytes) {
    return call(ir, PRIMITIVE_STACK_FULL, ir->i1, VALUES(ir->thread, bytes));
}

static LLVMUseRef first_stack_check(builder *ir) {
    value function = LLVMGetNamedFunction(ir->module, names[PRIMITIVE_STACK_FULL]);
    return function ? LLVMGetFirstUse(function) : NULL;
}

bool zli_checks_stack(builder *ir) { return first_stack_check(ir); }

void zli_drop_stack_checks(builder *ir, value function) {
    for (LLVMUseRef use = first_stack_check(ir), next; use; use = next) {
        next = LLVMGetNextUse(use);
        if (ir_function_of(LLVMGetUser(use)) == function) ir_replace(LLVMGetUser(use), ir_bool(ir, false));
    }
}

value zli_ir_shuffle(builder *ir, value members, value x, value from_lane) {
    return call(ir, PRIMITIVE_SHUFFLE, ir->i32, VALUES(ir->thread, members, x, from_lane));
}

value zli_ir_ballot(builder *ir, value members, value predicate) {
    return call(ir, PRIMITIVE_BALLOT, ir->i32, VALUES(ir->thread, members, ir_zext(ir, predicate, ir->i32)));
}

void zli_ir_warp_sync(builder *ir, value members) {
    call(ir, PRIMITIVE_WARP_SYNC, ir->none, VALUES(ir->thread, members));
}

value zli_ir_active(builder *ir) { return call(ir, PRIMITIVE_ACTIVE, ir->i32, VALUES(ir->thread)); }

void zli_ir_exchange(builder *ir, const value *words, size_t count) {
    if (count > MAX_EXCHANGED_WORDS)
        zli_refuse(ir, ZL_ERROR_LIMIT, "the instruction exchanges too many registers");
    for (unsigned i = 0; i < count && !ir->target->has_waves; i++)
        call(ir, PRIMITIVE_PUBLISH, ir->none, VALUES(ir->thread, words[i], ir_i32(ir, i)));
    call(ir, PRIMITIVE_EXCHANGE, ir->none, VALUES(ir->thread, ir_i32(ir, (int64_t)count)));
}

value zli_ir_peek(builder *ir, value own, unsigned index, value from_lane) {
    return call(ir, PRIMITIVE_PEEK, ir->i32, VALUES(ir->thread, own, ir_i32(ir, index), from_lane));
}

void zli_ir_warp_fence(builder *ir) {
    if (ir->target->warp_fence) ir->target->warp_fence(ir);
}

value zli_ir_barrier(builder *ir, unsigned flags, value id, value threads, value predicate) {
    uint64_t count;
    if (threads && !LLVMIsNull(threads)) flags |= BARRIER_STATES_THREADS;
    if (!threads || (ir_is_constant(threads, &count) && count == zli_align(zli_block_threads(ir), 32)))
        threads = ir_i32(ir, 0);
    predicate = predicate ? ir_zext(ir, predicate, ir->i32) : ir_i32(ir, 0);
    return call(ir, PRIMITIVE_BARRIER, ir->i32,
                VALUES(ir->thread, ir_i32(ir, flags), id, threads, predicate));
}

void zli_ir_lockstep(builder *ir) { call(ir, PRIMITIVE_LOCKSTEP, ir->none, VALUES(ir->thread)); }

void zli_ir_yield(builder *ir, uint32_t turns) {
    call(ir, PRIMITIVE_YIELD, ir->none, VALUES(ir->thread, ir_i32(ir, turns)));
}

// What is stored may have any type.
value zli_ir_watch_primitive(builder *ir, uint32_t site, value address, value operand, value stored) {
    if (!LLVMGetNamedFunction(ir->module, names[PRIMITIVE_WATCH])) {
        type signature = LLVMFunctionType(ir->i32, &ir->pointer, 1, true);
        value function = LLVMAddFunction(ir->module, names[PRIMITIVE_WATCH], signature);
        static const char *const attributes[] = {"nounwind", "convergent", "nomerge"};
        for (size_t i = 0; i < ZLI_COUNT(attributes); i++)
            zli_ir_attribute(ir, function, attributes[i], NULL);
    }
    value arguments[] = {ir->thread, ir_i32(ir, site), address, operand, ir_i32(ir, 0), stored};
    return call(ir, PRIMITIVE_WATCH, ir->i32, arguments, ZLI_COUNT(arguments) - !stored);
}

value zli_ir_reserve_shared(builder *ir, uint64_t *place, uint32_t bytes, uint32_t alignment) {
    if (!*place) *place = ir->plan->shared_bytes = zli_align(ir->plan->shared_bytes, alignment) + bytes;
    return ir_add(ir, zli_ir_shared_start(ir), ir_i32(ir, (int64_t)(*place - bytes)));
}

// The state's address is the kernel's last argument, and the runtime's is the state's first field.
static value resolve_pointer(builder *ir, value made) {
    zli_pointer_kind which = ir_constant_argument(made, 0);
    if (which == POINTER_KERNEL_NAME) return zli_ir_string(ir, ir->kernel->name);
    if (which != POINTER_STATE && which != POINTER_RUNTIME)
        return ir->target->resolve(ir, PRIMITIVE_POINTER, made);
    type global = zli_ir_pointer_type(ir, SPACE_GLOBAL);
    bool is_direct = ir->target->state_argument != NULL;
    value base = is_direct ? ir->target->state_argument(ir) : zli_ir_pointer(ir, POINTER_ARGUMENTS);
    base = ir_cast_pointer(ir, base, zli_ir_pointer_type(ir, SPACE_PARAM));
    value state = ir_load_constant(ir, global, base, is_direct ? 0 : zli_state_argument_offset(ir));
    if (which == POINTER_RUNTIME) state = ir_load_constant(ir, global, state, offsetof(zli_state, runtime));
    return ir_cast_pointer(ir, state, ir->pointer);
}

static value resolve_stack_check(builder *ir, value bytes) {
    ir->entry.needs |= ZLI_NEEDS_STACK;
    value runtime = zli_ir_pointer(ir, POINTER_RUNTIME);
    value limit = ir_load_constant(ir, ir->i32, runtime, offsetof(zli_runtime, stack_bytes));
    return ir_ugt(ir, ir_call(ir, "llvm.uadd.sat", VALUES(ir->target->stack_used(ir), bytes)), limit);
}

static value resolve(builder *ir, primitive which, value made) {
    if (which == PRIMITIVE_STACK_FULL) return resolve_stack_check(ir, ir_argument(made, 0));
    if (which > PRIMITIVE_POINTER) return ir->target->resolve(ir, which, made);
    if (!LLVMIsAConstantInt(ir_argument(made, 0)))
        zli_refuse(ir, ZL_ERROR_COMPILE, "%s was not given a constant", names[which]);
    if (which == PRIMITIVE_POINTER) return resolve_pointer(ir, made);
    zli_id_kind id = ir_constant_argument(made, 0);
    if (id == ID_STATIC_SHARED_BYTES) return ir_i32(ir, ir->entry.shared_bytes);
    value known = known_id(ir, id);
    return known ? known : ir->target->resolve(ir, which, made);
}

static void resolve_all(builder *ir, primitive which) {
    value function = LLVMGetNamedFunction(ir->module, names[which]);
    if (!function) return;
    for (LLVMUseRef use; (use = LLVMGetFirstUse(function));) {
        value made = LLVMGetUser(use);
        ir->thread = LLVMGetOperand(made, 0);
        ir_move_before(ir, made);
        value result = resolve(ir, which, made);
        ir_replace(made, LLVMTypeOf(made) == ir->none ? NULL : result);
    }
    LLVMDeleteFunction(function);
}

static void settle_shared(builder *ir) {
    uint64_t bytes = zli_align(ir->plan->shared_bytes, zli_max(ir->plan->dynamic_alignment, 1));
    if (bytes > ZLI_BACKED_SHARED_BYTES)
        zli_refuse(ir, ZL_ERROR_LIMIT, "the kernel %s needs %llu bytes of shared memory, and the limit is %d",
                   ir->kernel->name, (unsigned long long)bytes, ZLI_BACKED_SHARED_BYTES);
    if (zli_is_backed(ir)) {
        ir->entry.backed_bytes = (uint32_t)bytes;
        if (zli_backs_only_excess(ir)) ir->entry.shared_bytes = ir->processor.max_shared_bytes;
    } else if (bytes <= ir->processor.max_shared_bytes) {
        ir->entry.shared_bytes = (uint32_t)bytes;
    } else {
        *ir->overflows_chip = !ir->standalone;
        ir->hint = "save it as zl's own code (--emit code), which keeps so much in global memory";
        zli_refuse(ir, ZL_ERROR_LIMIT, "the kernel %s needs %llu bytes of shared memory, and %s has %u",
                   ir->kernel->name, (unsigned long long)bytes, ir->processor.name,
                   ir->processor.max_shared_bytes);
    }
}

// A barrier may reserve shared memory, a shuffle looks at how its lane was computed, and ids use pointers.
void zli_resolve_primitives(builder *ir) {
    for (primitive which = PRIMITIVE_COUNT - 1; which > PRIMITIVE_POINTER; which--) resolve_all(ir, which);
    settle_shared(ir);
    if (zli_is_backed(ir)) zli_resolve_placement(ir);
    resolve_all(ir, PRIMITIVE_ID);
    resolve_all(ir, PRIMITIVE_POINTER);
}
