#include "lower/translate/plan.h"

#include "lower/translate/device_runtime.h"
#include "lower/translate/function.h"
#include "lower/translate/instructions/cluster.h"
#include "lower/translate/instructions/lowerings.h"

enum { MAX_THREADS = 1024, MAX_LOCAL_BYTES = 512 << 10, MAX_ALL_LOCAL_BYTES = 64 << 20 };
enum { MAX_INSTRUCTIONS = 1000000, LONGEST_INLINED_CHAIN = 64 };

typedef struct planner {
    builder *ir;
    plan *plan;
    struct call {
        size_t caller, callee;
    } *calls;
    const zli_variable **variables; // Reached, in that order.
    size_t call_count, variable_count, checked_variables;
} planner;

// Each place that a branch or a call may lead to counts, since it becomes an instruction of its own.
static void count_instructions(planner *p, size_t count) {
    if ((p->plan->instruction_count += count) <= MAX_INSTRUCTIONS) return;
    p->ir->hint = "split the kernel; each target of a brx.idx, or of a call through a pointer, counts as one";
    zli_refuse(p->ir, ZL_ERROR_LIMIT, "the kernel %s and its functions pass the limit of %d instructions",
               p->ir->kernel->name, MAX_INSTRUCTIONS);
}

uint32_t zli_max_block_threads(const builder *ir) {
    if (zli_block_threads(ir)) return zli_block_threads(ir);
    uint32_t declared = ir->kernel ? zli_declared_threads(ir->kernel->max_block) : 0;
    return declared && declared < MAX_THREADS ? declared : MAX_THREADS;
}

static bool has_size(const zli_function *caller, const zli_operand *passed, const zli_variable *wanted) {
    if (wanted->size == 0) return true; // An array of unknown length.
    if (passed->kind == OPERAND_LOCAL) return caller->variables[passed->index].size == wanted->size;
    return (zli_types[passed->type].bits + 7) / 8 == wanted->size;
}

bool zli_may_call(const zli_function *caller, const zli_instruction *call, const zli_function *callee) {
    const zli_operand *results = &call->operands[0], *arguments = &call->operands[2];
    if (!callee->is_address_taken || callee->is_kernel || !(callee->is_defined || zli_find_builtin(callee)))
        return false;
    if (zli_list_length(results) != callee->result_count ||
        zli_list_length(arguments) != callee->parameter_count)
        return false;
    for (uint32_t i = 0; i < callee->result_count; i++)
        if (!has_size(caller, &results->elements[i], &callee->variables[i])) return false;
    for (uint32_t i = 0; i < callee->parameter_count; i++)
        if (!has_size(caller, &arguments->elements[i], &callee->variables[callee->result_count + i]))
            return false;
    return true;
}

static size_t reach_function(planner *p, const zli_function *function) {
    size_t position = zli_recall(p->plan->positions, function);
    if (position) return position - 1;
    APPEND(p->ir, p->plan->functions, p->plan->function_count, (planned_function){.ptx = function});
    zli_remember(p->ir, p->plan->positions, function, p->plan->function_count);
    return p->plan->function_count - 1;
}

static _Noreturn void refuse_undefined(builder *ir, const char *name) {
    zli_refuse_device_call(ir, name);
    ir->hint =
        zli_starts_with(name, "__nv_")
            ? "libdevice has no function of this name; check its spelling, or link the module that defines it"
            : "link the module that defines it, with `zl link` or zl_link";
    zli_refuse(ir, ZL_ERROR_NOT_FOUND, "%s is declared but not defined", name);
}

static void note_variable(planner *p, const zli_variable *variable) {
    builder *ir = p->ir;
    if (zli_recall(p->plan->offsets, variable)) return;
    if (variable->linkage == LINK_EXTERN && variable->space != SPACE_SHARED)
        refuse_undefined(ir, variable->name);
    if (variable->space == SPACE_LOCAL || variable->space == SPACE_PARAM) {
        if (variable->size <= MAX_LOCAL_BYTES) return;
        zli_refuse(ir, ZL_ERROR_LIMIT, "%s takes %llu bytes of local memory, and the limit is %d",
                   variable->name, (unsigned long long)variable->size, MAX_LOCAL_BYTES);
    }
    p->plan->cooperates |= variable->space == SPACE_SHARED;
    zli_remember(ir, p->plan->offsets, variable, 1);
    APPEND(ir, p->variables, p->variable_count, variable);
}

static void reach_variable(planner *p, const zli_variable *variable) {
    note_variable(p, variable);
    while (p->checked_variables < p->variable_count) {
        const zli_variable *next = p->variables[p->checked_variables++];
        for (uint32_t i = 0; i < next->reference_count; i++) {
            if (next->references[i].is_function) continue;
            const zli_variable *to = &p->ir->ptx->variables[next->references[i].index];
            note_variable(p, to);
            if (!zli_is_in_state(to))
                zli_refuse(p->ir, ZL_ERROR_UNSUPPORTED,
                           "%s is initialised with the address of %s, which is neither .global nor .const",
                           next->name, to->name);
        }
    }
}

static void use_thread_storage(plan *whole) {
    whole->thread_bytes = zli_max(whole->thread_bytes, sizeof(uint32_t));
    whole->thread_alignment = (uint32_t)zli_max(whole->thread_alignment, sizeof(uint32_t));
}

static void reach_thread_variable(planner *p, const zli_variable *variable) {
    plan *whole = p->plan;
    if (zli_recall(whole->offsets, variable)) return;
    use_thread_storage(whole);
    uint64_t offset = zli_align(whole->thread_bytes, variable->alignment);
    zli_remember(p->ir, whole->offsets, variable, 1 + offset);
    whole->thread_bytes = offset + variable->size;
    whole->thread_alignment = (uint32_t)zli_max(whole->thread_alignment, variable->alignment);
}

// Outside a kernel, the address of a parameter is that of a local copy.
static void note_short_address(planner *p, const zli_function *function, const zli_operand *operand) {
    if (operand->kind != OPERAND_VARIABLE && operand->kind != OPERAND_LOCAL) return;
    if (operand->flags & OPERAND_IS_ADDRESS || zli_types[operand->type].bits != 32) return;
    if (zli_lowering_of(p->ir->instruction) == zli_lower_call) return;
    const zli_variable *all = operand->kind == OPERAND_LOCAL ? function->variables : p->ir->ptx->variables;
    zli_space space = all[operand->index].space;
    p->plan->has_short_addresses[space == SPACE_PARAM && !function->is_kernel ? SPACE_LOCAL : space] = true;
}

static void reach_operand(planner *p, const zli_function *function, const zli_operand *operand) {
    note_short_address(p, function, operand);
    if (operand->kind == OPERAND_VARIABLE) {
        const zli_variable *variable = &p->ir->ptx->variables[operand->index];
        reach_variable(p, variable);
        if (variable->space == SPACE_LOCAL) reach_thread_variable(p, variable);
    }
    if (operand->kind == OPERAND_LOCAL) reach_variable(p, &function->variables[operand->index]);
    if (operand->kind == OPERAND_SPECIAL)
        p->plan->reads_reserved_shared |= operand->index >= SPECIAL_RESERVED_SMEM_OFFSET_BEGIN &&
                                          operand->index <= SPECIAL_RESERVED_SMEM_OFFSET;
    for (uint32_t i = 0; i < zli_list_length(operand); i++) reach_operand(p, function, &operand->elements[i]);
}

static void reach_callee(planner *p, size_t caller, const zli_function *callee) {
    if (callee->is_kernel)
        zli_refuse(p->ir, ZL_ERROR_UNSUPPORTED, "%s is a kernel, and cannot be called", callee->name);
    if (callee->is_defined) {
        size_t position = reach_function(p, callee);
        APPEND(p->ir, p->calls, p->call_count, (struct call){caller, position});
        return;
    }
    const builtin *known = zli_find_builtin(callee);
    if (!known) refuse_undefined(p->ir, callee->name);
    p->plan->functions[caller].may_exit |= known->ends_thread;
    if (known->has_last_error) use_thread_storage(p->plan);
}

static void reach_call(planner *p, size_t caller, const zli_instruction *call) {
    const zl_module *module = p->ir->ptx;
    if (call->operands[1].kind == OPERAND_FUNCTION) {
        reach_callee(p, caller, &module->functions[call->operands[1].index]);
        return;
    }
    p->plan->functions[caller].may_exit = true; // An invalid pointer ends the thread.
    for (uint32_t i = 0; i < module->function_count; i++) {
        if (!zli_may_call(p->ir->function, call, &module->functions[i])) continue;
        count_instructions(p, 1);
        reach_callee(p, caller, &module->functions[i]);
    }
}

bool zli_orders_memory(const zli_instruction *instruction) {
    const zli_mnemonic *mnemonic = instruction->mnemonic;
    lowering *lower = zli_lowering_of(instruction);
    return zli_has(mnemonic, MOD_ACQUIRE) || zli_has(mnemonic, MOD_RELEASE) ||
           zli_has(mnemonic, MOD_ACQ_REL) || lower == zli_lower_fence || lower == zli_lower_membar;
}

static void note_memory_use(plan *whole, const zli_instruction *instruction, lowering *lower) {
    const zli_mnemonic *mnemonic = instruction->mnemonic;
    whole->has_fence |= zli_orders_memory(instruction);
    whole->cooperates |= zli_has(mnemonic, MOD_SYNC) || zli_starts_with(mnemonic->opcode, "bar") ||
                         zli_starts_with(mnemonic->opcode, "shfl") ||
                         zli_starts_with(mnemonic->opcode, "vote");
    whole->has_warpgroups |= lower == zli_lower_wgmma_wait;
    whole->swizzles |= lower == zli_lower_wgmma || lower == zli_lower_tensor_copy;
}

static bool accesses_surface(lowering *lower) {
    return lower == zli_lower_suld || lower == zli_lower_sust || lower == zli_lower_sust_formatted ||
           lower == zli_lower_sured;
}

static void scan_function(planner *p, size_t position) {
    builder *ir = p->ir;
    const zli_function *function = ir->function = p->plan->functions[position].ptx;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const zli_instruction *instruction = ir->instruction = &function->instructions[i];
        lowering *lower = zli_lowering_of(instruction);
        if (!lower) {
            ir->hint = "the module's other kernels work as they are";
            zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "zl does not support %s, which the kernel %s uses",
                       instruction->mnemonic->text, ir->kernel->name);
        }
        count_instructions(p, lower == zli_lower_brx ? zli_list_length(&instruction->operands[1]) : 1);
        for (unsigned k = 0; k < instruction->operand_count; k++)
            reach_operand(p, function, &instruction->operands[k]);
        note_memory_use(p->plan, instruction, lower);
        if (lower == zli_lower_call) reach_call(p, position, instruction);
        if (lower == zli_lower_exit || lower == zli_lower_trap || lower == zli_lower_alloca ||
            accesses_surface(lower))
            p->plan->functions[position].may_exit = true;
    }
    ir->function = NULL;
    ir->instruction = NULL;
}

// Tarjan's algorithm, without recursion. It closes callees before their callers, so may_exit propagates
// in the same pass.
typedef struct visit {
    size_t number, lowest, next_callee, caller;
    bool is_open;
} visit;

static void close_component(plan *whole, visit *visits, const size_t *members, size_t count) {
    bool is_recursive = count > 1, may_exit = false;
    uint32_t height = 0;
    for (size_t i = 0; i < count; i++) {
        planned_function *member = &whole->functions[members[i]];
        may_exit |= member->may_exit;
        for (size_t k = 0; k < member->callee_count; k++) {
            is_recursive |= member->callees[k] == member;
            may_exit |= member->callees[k]->may_exit;
            height = (uint32_t)zli_max(height, member->callees[k]->height);
        }
    }
    for (size_t i = 0; i < count; i++) {
        visits[members[i]].is_open = false;
        whole->functions[members[i]].height = height + 1;
        whole->functions[members[i]].is_noinline =
            (height + 1) % LONGEST_INLINED_CHAIN == 0 || count > LONGEST_INLINED_CHAIN;
        whole->functions[members[i]].cycle = is_recursive ? (uint32_t)members[0] + 1 : 0;
        whole->functions[members[i]].may_exit = may_exit || is_recursive; // The stack can overflow.
    }
}

static void find_cycles(builder *ir, plan *whole) {
    visit *visits = zli_allocate(ir, whole->function_count, sizeof *visits);
    size_t *open = zli_allocate(ir, whole->function_count, sizeof *open), open_count = 1, numbered = 1;
    visits[0] = (visit){.number = 1, .lowest = 1, .caller = SIZE_MAX, .is_open = true};
    for (size_t at = 0; at != SIZE_MAX;) {
        visit *here = &visits[at];
        if (here->next_callee < whole->functions[at].callee_count) {
            size_t callee = (size_t)(whole->functions[at].callees[here->next_callee++] - whole->functions);
            if (visits[callee].is_open) here->lowest = zli_min(here->lowest, visits[callee].number);
            if (visits[callee].number) continue;
            numbered++;
            visits[callee] = (visit){.number = numbered, .lowest = numbered, .caller = at, .is_open = true};
            open[open_count++] = at = callee;
            continue;
        }
        if (here->lowest == here->number) {
            size_t first = open_count - 1;
            while (open[first] != at) first--;
            close_component(whole, visits, open + first, open_count - first);
            open_count = first;
        }
        at = here->caller;
        if (at != SIZE_MAX) visits[at].lowest = zli_min(visits[at].lowest, here->lowest);
    }
}

static void place_in_state(builder *ir) {
    const zli_global *global = ir->description->globals;
    for (uint32_t i = 0; i < ir->ptx->variable_count; i++) {
        const zli_variable *variable = &ir->ptx->variables[i];
        if (!zli_is_in_state(variable)) continue;
        uintptr_t *offset = zli_map_find_pointer(ir->plan->offsets, variable);
        if (offset) *offset = 1 + global->offset;
        if (global->is_constant) ir->plan->constant_end = global->offset + global->size;
        global++;
    }
}

// The most aligned come first, so that nothing is lost to padding.
static void place_in_shared(planner *p) {
    plan *whole = p->plan;
    // Triton asks for 16 and needs a whole swizzle pattern, which NVIDIA's GPUs happen to give it.
    uint32_t least_dynamic_alignment = whole->swizzles ? 1024 : 16;
    for (uint32_t alignment = 1U << 31; alignment; alignment /= 2) {
        for (size_t i = 0; i < p->variable_count; i++) {
            const zli_variable *variable = p->variables[i];
            if (variable->space != SPACE_SHARED || variable->alignment != alignment) continue;
            whole->shared_alignment = (uint32_t)zli_max(whole->shared_alignment, alignment);
            if (zli_is_dynamic_shared(variable)) {
                whole->dynamic_alignment =
                    (uint32_t)zli_max(whole->dynamic_alignment, zli_max(alignment, least_dynamic_alignment));
                continue;
            }
            uint64_t offset =
                zli_align(whole->shared_bytes, variable->size % 16 ? alignment : zli_max(alignment, 16));
            zli_remember(p->ir, whole->offsets, variable, 1 + offset);
            whole->shared_bytes = zli_min(offset + variable->size, 1ULL << 60); // The sum must not wrap.
        }
    }
}

// A large argument lies in its caller's frame, and padding can take twice its alignment.
static uint64_t frame_bytes(const zli_function *function) {
    enum { SMALL_BYTES = 64 };
    uint64_t bytes = 0;
    for (uint32_t i = function->result_count + function->parameter_count; i < function->variable_count; i++) {
        const zli_variable *each = &function->variables[i];
        if (each->space != SPACE_LOCAL && each->space != SPACE_PARAM) continue;
        if (each->space == SPACE_LOCAL || each->size > SMALL_BYTES)
            bytes += zli_min(each->size, MAX_LOCAL_BYTES);
        if (each->alignment > SMALL_BYTES) bytes += 2 * (uint64_t)each->alignment;
    }
    return bytes;
}

// An overflow of the stack is seen only after the frame that causes it, so a recursive frame must be modest.
static void count_local_bytes(builder *ir) {
    ir->plan->local_bytes = ir->plan->thread_bytes;
    for (size_t i = 0; i < ir->plan->function_count; i++) {
        const planned_function *each = &ir->plan->functions[i];
        uint64_t bytes = frame_bytes(each->ptx);
        if (!each->cycle) ir->plan->local_bytes += bytes;
        if (each->cycle && bytes > MAX_LOCAL_BYTES)
            zli_refuse(ir, ZL_ERROR_LIMIT,
                       "the recursive function %s takes %llu bytes of local memory, and the limit is %d",
                       each->ptx->name, (unsigned long long)bytes, MAX_LOCAL_BYTES);
    }
}

void zli_plan(builder *ir) {
    plan *whole = ir->plan = zli_allocate(ir, 1, sizeof *whole);
    whole->positions = zli_new_map(ir);
    whole->offsets = zli_new_map(ir);
    if (ir->ptx->address_bits != 64) {
        ir->hint = "compile for 64 bits, or add `.address_size 64` after .target";
        zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "zl does not support modules with 32-bit addresses");
    }
    planner p = {.ir = ir, .plan = whole};
    reach_function(&p, ir->kernel);
    for (size_t i = 0; i < whole->function_count; i++) scan_function(&p, i);
    for (size_t i = 0; i < p.call_count; i++) {
        planned_function *caller = &whole->functions[p.calls[i].caller];
        APPEND(ir, caller->callees, caller->callee_count, &whole->functions[p.calls[i].callee]);
    }
    find_cycles(ir, whole);
    if (whole->functions[0].height - 1 > MAX_CALL_DEPTH)
        zli_refuse(ir, ZL_ERROR_LIMIT, "the calls of the kernel %s nest %u deep, and the limit is %d",
                   ir->kernel->name, whole->functions[0].height - 1, MAX_CALL_DEPTH);
    count_local_bytes(ir);
    if (ir->plan->local_bytes > MAX_ALL_LOCAL_BYTES)
        zli_refuse(ir, ZL_ERROR_LIMIT,
                   "the kernel %s and its functions take %llu bytes of local memory, and the limit is %d",
                   ir->kernel->name, (unsigned long long)ir->plan->local_bytes, MAX_ALL_LOCAL_BYTES);
    zli_plan_clusters(ir);
    place_in_shared(&p);
    if (ir->description) place_in_state(ir);
}
