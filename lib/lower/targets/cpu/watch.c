// Completes the site of each access, from what the IR shows of it and of its neighbours.
#include "lower/targets/cpu/watch.h"

#include "lower/analysis/graph.h"
#include "lower/analysis/spins.h"
#include "lower/passes/passes.h"
#include "lower/translate/plan.h"

enum { MAX_DEPTH = 8, MAX_BASES = 64 };

static value pointer_of(value access) { return LLVMGetOperand(access, LLVMIsAStoreInst(access) != NULL); }
static bool is_strong(value access) {
    return ir_is_update(access) || LLVMGetVolatile(access) || LLVMIsAtomic(access);
}

// A long block may have been split between the two.
static value following(value instruction) {
    if (!LLVMIsATerminatorInst(instruction)) return LLVMGetNextInstruction(instruction);
    if (LLVMGetNumSuccessors(instruction) != 1) return NULL;
    block next = LLVMGetSuccessor(instruction, 0);
    return LLVMGetNextUse(LLVMGetFirstUse(LLVMBasicBlockAsValue(next))) ? NULL
                                                                        : LLVMGetFirstInstruction(next);
}

value zli_access_after(builder *ir, value mark) {
    if (!site_of(ir, mark)->is_direct) return NULL;
    for (value each = following(mark); each && !is_mark(each); each = following(each)) {
        if (!LLVMIsALoadInst(each) && !LLVMIsAStoreInst(each) && !ir_is_update(each)) continue;
        bool is_same = pointer_of(each) == ir_argument(mark, WATCH_ADDRESS) || is_strong(each);
        bool stores = LLVMIsAStoreInst(each) != NULL;
        return is_same && stores == (site_of(ir, mark)->facts.event == ZLI_EVENT_WRITE) ? each : NULL;
    }
    return NULL;
}

// ---- Where an address counts from

// Takes constant offsets off a pointer.
static value without_offsets(value pointer, uint64_t *offset) {
    for (uint64_t step; ir_is_byte_offset(pointer) && ir_is_constant(LLVMGetOperand(pointer, 1), &step);
         pointer = LLVMGetOperand(pointer, 0))
        *offset += step;
    return pointer;
}

// The one value that all the ways to a pointer start from, or NULL.
static value base_of(value pointer) {
    value seen[MAX_BASES] = {pointer}, found = NULL;
    for (size_t i = 0, count = 1; i < count; i++) {
        value x = seen[i];
        bool passes = LLVMIsAGetElementPtrInst(x) || LLVMIsAIntToPtrInst(x) || LLVMIsAPtrToIntInst(x);
        bool chooses = LLVMIsAPHINode(x) || LLVMIsASelectInst(x);
        if (!passes && !chooses) {
            if (found && !LLVMIsUndef(x)) return NULL;
            if (!LLVMIsUndef(x)) found = x;
            continue;
        }
        for (int k = LLVMIsASelectInst(x) != NULL; k < (passes ? 1 : LLVMGetNumOperands(x)); k++) {
            size_t at = 0;
            while (at < count && seen[at] != LLVMGetOperand(x, (unsigned)k)) at++;
            if (at == MAX_BASES) return NULL;
            if (at == count) seen[count++] = LLVMGetOperand(x, (unsigned)k);
        }
    }
    return found;
}

static void note_base(builder *ir, zli_site *site, value pointer) {
    watches *all = zli_watches(ir);
    if (!(site->flags & ZLI_SITE_GLOBAL)) return;
    value base = base_of(pointer);
    uint64_t offset = 0;
    if (base && LLVMIsALoadInst(base) && LLVMTypeOf(base) == ir->i64 &&
        zli_is_pointer_to(without_offsets(LLVMGetOperand(base, 0), &offset), POINTER_ARGUMENTS) &&
        offset < ir->kernel->parameter_bytes && offset + sizeof(uint64_t) <= ir->kernel->parameter_bytes)
        site->argument = 1 + (uint32_t)offset;
    if (site->event == ZLI_EVENT_READ ||
        (base && (LLVMIsAAllocaInst(base) || zli_is_pointer_to(base, POINTER_SHARED))))
        return;
    all->writes_anywhere |= !site->argument;
    size_t i = 0;
    while (i < all->target_count && all->targets[i] != offset) i++;
    if (site->argument && i == all->target_count)
        APPEND(ir, all->targets, all->target_count, (uint32_t)offset);
}

static bool is_inside_variable(builder *ir, const zli_site *site, value pointer) {
    uint64_t offset = 0;
    value variable = LLVMIsAAllocaInst(without_offsets(pointer, &offset));
    if (!variable || ir_grows_stack(variable) || !site->bytes) return false;
    uint64_t bytes = ir_bytes_of(ir, LLVMGetAllocatedType(variable));
    return offset < bytes && offset + site->bytes <= bytes &&
           !((offset | LLVMGetAlignment(variable)) % site->alignment);
}

// ---- What an access is for

static bool comes_from_load(value x, value pointer, int depth) {
    if (LLVMIsALoadInst(x)) return pointer_of(x) == pointer;
    if (depth == MAX_DEPTH / 2 ||
        !(LLVMIsABinaryOperator(x) || LLVMIsACastInst(x) || LLVMIsAIntrinsicInst(x)))
        return false;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(x);
    for (int i = 0; opcode != LLVMOr && opcode != LLVMAnd && i < LLVMGetNumOperands(x); i++)
        if (comes_from_load(LLVMGetOperand(x, (unsigned)i), pointer, depth + 1)) return true;
    return false;
}

static bool is_guess(value x, int depth) {
    EACH_USE(use, x) {
        value user = LLVMGetUser(use);
        if (LLVMIsAAtomicCmpXchgInst(user) && LLVMGetOperand(user, 1) == x) return true;
        bool passes = LLVMIsAPHINode(user) || LLVMIsACastInst(user) || LLVMIsAFreezeInst(user);
        if (passes && depth < MAX_DEPTH / 2 && is_guess(user, depth + 1)) return true;
    }
    return false;
}

// Programs take the first guess of a compare-and-swap from a plain load, and look before an update that may
// be needless. A stale value does neither any harm.
static bool prepares_update(const graph *g, value load) {
    EACH_USE(use, pointer_of(load)) {
        value user = LLVMGetUser(use);
        if (!ir_is_update(user) || pointer_of(user) != pointer_of(load) ||
            ir_function_of(user) != ir_function_of(load))
            continue;
        LLVMAtomicRMWBinOp operation =
            LLVMIsAAtomicRMWInst(user) ? LLVMGetAtomicRMWBinOp(user) : LLVMAtomicRMWBinOpXchg;
        bool counts = operation == LLVMAtomicRMWBinOpAdd || operation >= LLVMAtomicRMWBinOpFAdd;
        const node *home = zli_home_of(g, load), *later = zli_home_of(g, user);
        if (!counts && home && later && home != later && zli_dominates(home, later)) return true;
    }
    return is_guess(load, 0);
}

static bool polls(builder *ir, const graph *g, const zli_site *site, value load) {
    const node *loop = zli_home_of(g, load)->loop;
    bool may_signal = site->flags & ZLI_SITE_STRONG &&
                      (site->flags & ZLI_SITE_GLOBAL || !(site->flags & ZLI_SITE_NEVER_SIGNALS));
    return zli_ir_has_mark(ir, load, ZLI_POLLS) ||
           (may_signal && loop &&
            !zli_is_defined_in(g, without_offsets(pointer_of(load), &(uint64_t){0}), loop));
}

static void note_unused_bytes(zli_site *site, value load) {
    uint32_t count = ir_lanes(LLVMTypeOf(load)), low = count, high = 0;
    EACH_USE(use, load) {
        value user = LLVMGetUser(use);
        uint64_t index;
        if (!LLVMIsAExtractElementInst(user) || !ir_is_constant(LLVMGetOperand(user, 1), &index)) return;
        if (!LLVMGetFirstUse(user)) continue;
        low = (uint32_t)zli_min(low, index);
        high = (uint32_t)zli_max(high, index + 1);
    }
    site->lead = high ? low * (site->bytes / count) : 0;
    site->unused = site->bytes - (high ? (high - low) * (site->bytes / count) : 0);
}

static void note_strength(builder *ir, zli_site *site, value access) {
    bool spins = ir->pipeline->waits.spins;
    if (is_strong(access)) site->flags |= ZLI_SITE_STRONG;
    if (LLVMIsAtomic(access)) {
        if (LLVMGetAtomicSyncScopeID(access) == zli_ir_scope(ir, SCOPE_BLOCK))
            site->flags |= ZLI_SITE_BLOCK_SCOPE;
    } else if (LLVMGetVolatile(access)) {
        if (!spins && !ir->plan->has_fence) site->flags |= ZLI_SITE_NEVER_SIGNALS;
    } else if (LLVMIsAStoreInst(access) && spins && ir->plan->has_fence && site->bytes <= sizeof(uint64_t)) {
        site->flags |= ZLI_SITE_MAY_SIGNAL;
    }
}

// An inlined function's marks share their sites, so each gets a copy here.
static void complete_access(builder *ir, const graph *g, value mark) {
    watched_site site = *site_of(ir, mark);
    zli_site *facts = &site.facts;
    value pointer = ir_argument(mark, WATCH_ADDRESS), access = zli_access_after(ir, mark);
    if (access) { // A lockstep may have come between them.
        ir_move_before(ir, access);
        ir_bring(ir, mark);
        facts->flags |= ZLI_SITE_DIRECT;
    }
    facts->number = zli_watches(ir)->access_count++;
    if (facts->number >> ZLI_SITE_BITS)
        zli_refuse(ir, ZL_ERROR_LIMIT, "the kernel %s passes checked mode's limit of %d accesses",
                   ir->kernel->name, 1 << ZLI_SITE_BITS);
    note_base(ir, facts, pointer);
    if (access && facts->event != ZLI_EVENT_UPDATE) note_strength(ir, facts, access);
    bool observes = access && facts->flags & ZLI_SITE_STRONG && LLVMGetFirstUse(access) && !site.is_blind;
    if (facts->event == ZLI_EVENT_READ && access) {
        note_unused_bytes(facts, access);
        // Whenever and however the word is written, the loop will see it.
        if (polls(ir, g, facts, access)) facts->lead = 0, facts->unused = facts->bytes;
        if (prepares_update(g, access))
            facts->flags = (facts->flags | ZLI_SITE_STRONG) & ~(uint32_t)ZLI_SITE_NEVER_SIGNALS;
    } else if (facts->event == ZLI_EVENT_READ && site.is_direct && facts->flags == ZLI_SITE_SHARED) {
        facts->unused = facts->bytes; // The load was dead.
    }
    if (facts->event == ZLI_EVENT_WRITE && access && comes_from_load(LLVMGetOperand(access, 0), pointer, 0))
        facts->flags |= ZLI_SITE_MODIFIES;
    LLVMSetOperand(mark, 1 + WATCH_SITE, ir_i32(ir, zli_add_site(ir, site)));
    if (!observes || facts->flags & ZLI_SITE_NEVER_SIGNALS) return;
    ir_move_after(ir, access);
    facts->event = ZLI_EVENT_OBSERVE;
    facts->flags &= ZLI_SITE_SPACES;
    facts->lead = facts->unused = 0;
    zli_ir_mark_event(ir, (watched_site){*facts}, pointer, NULL);
}

static void drop_needless_marks(builder *ir, value function) {
    bool drops = false;
    EACH_BLOCK(b, function) {
        EACH_REMOVABLE(each, b) {
            if (!is_mark(each) || site_of(ir, each)->facts.event > ZLI_EVENT_WRITE) continue;
            if (!is_inside_variable(ir, &site_of(ir, each)->facts, ir_argument(each, WATCH_ADDRESS)))
                continue;
            LLVMInstructionEraseFromParent(each);
            drops = true;
        }
    }
    if (drops) zli_run_function_passes(ir, function, "adce,sroa");
}

static void watch_function(builder *ir, value function) {
    if (!ir_has_any(function, is_mark)) return;
    drop_needless_marks(ir, function);
    zli_make_reducible(ir, function);
    zli_run_function_passes(ir, function, "early-cse,adce,unreachableblockelim");
    ir->thread = LLVMGetFirstParam(function);
    graph g = zli_build_graph(ir, function);
    value *marks = NULL;
    size_t count = 0;
    EACH_IN_FUNCTION(each, function)
        if (is_mark(each) && site_of(ir, each)->facts.event <= ZLI_EVENT_UPDATE)
            APPEND(ir, marks, count, each);
    for (size_t i = 0; i < count; i++) complete_access(ir, &g, marks[i]);
    zli_track_taints(ir, function);
}

void zli_cpu_watch(builder *ir) {
    if (!ir->options.checked) return;
    EACH_FUNCTION(each, ir->module) watch_function(ir, each);
    zli_mark_waits(ir, ir->pipeline->body);
}
