/* LLVM's scheduler and register allocator take time for each live value in each block. Where far more values
 * are live than there are registers, most must go to scratch memory anyway, and this pass puts them there
 * first.
 *
 * As in linear scan, a value is taken to be live over one range of positions. Those with the most uses for
 * their length stay in registers. The others are stored where they are made, and loaded before each use. */
#include "lower/analysis/graph.h"
#include "lower/ir/ir.h"
#include "lower/passes/pass.h"
#include "lower/passes/passes.h"
#include "lower/targets/amdgpu/amdgpu.h"

#include <stdlib.h>

enum { STEP = 32 }; // Positions between the points at which live values are counted.
// Live words. Below these, LLVM is quick however few the registers are.
enum { LEAST_SPLIT = 128, LEAST_SPILLED = 384 };
enum { MOST_UNSPLIT = 256 }; // Most instructions cannot use the accumulators beyond these.
#define SPILLED "zl-spilled" // The attribute of a function that this pass has changed.

typedef struct range {
    value x;
    const node *home;
    size_t start, end, words;
    double uses; // A use in a loop weighs more.
    bool is_spilled;
    size_t slot; // 1 + its offset in words, or 0.
} range;

typedef struct spiller {
    builder *ir;
    graph g;
    const node **by_rank;
    size_t *block_ends; // The position of each block's terminator, by rank.
    range *ranges;      // By position.
    size_t count;
    zli_map *positions;
    size_t slot_words;
    value frame;
} spiller;

// The vector registers that a lane has, when the kernel runs with its largest block.
static unsigned vector_registers(builder *ir, value function) {
    LLVMAttributeRef sizes = ir_find_attribute(function, "amdgpu-flat-work-group-size");
    unsigned length;
    const char *comma = sizes ? strchr(LLVMGetStringAttributeValue(sizes, &length), ',') : NULL;
    size_t threads = comma ? zli_min(zli_max(strtoul(comma + 1, NULL, 10), 256), 1024) : 1024;
    size_t in_simd = (size_t)chip_of(ir)->vgpr_kibibytes * 1024 / sizeof(uint32_t);
    size_t addressable = chip_has(ir, CHIP_ACCUMULATORS) ? 512 : 256;
    return (unsigned)zli_min(4 * in_simd / threads, addressable); // A block has four SIMDs.
}

static range *range_of(const spiller *s, value x) {
    uintptr_t position = LLVMIsAInstruction(x) ? zli_recall(s->positions, x) : 0;
    return position ? &s->ranges[position - 1] : NULL;
}

static bool is_assembly(value x) { return LLVMIsACallInst(x) && LLVMIsAInlineAsm(LLVMGetCalledValue(x)); }

static void number_instructions(spiller *s, value function, size_t total) {
    builder *ir = s->ir;
    s->g = zli_build_graph(ir, function);
    s->by_rank = zli_allocate(ir, s->g.count, sizeof(node *));
    s->block_ends = zli_allocate(ir, s->g.count, sizeof(size_t));
    s->ranges = zli_allocate(ir, total, sizeof(range));
    s->positions = zli_new_map(ir);
    for (size_t i = 0; i < s->g.count; i++) s->by_rank[s->g.nodes[i].rank] = &s->g.nodes[i];
    for (size_t rank = 0; rank < s->g.count; rank++) {
        EACH_INSTRUCTION(each, s->by_rank[rank]->block) {
            size_t words = is_assembly(each) ? 0 : zli_register_words(ir, each);
            s->ranges[s->count] = (range){each, s->by_rank[rank], s->count, s->count, words};
            zli_remember(ir, s->positions, each, ++s->count);
        }
        s->block_ends[rank] = s->count - 1;
    }
}

// A value that is made before a loop and used in it lives to the loop's end.
static void note_use(const spiller *s, range *used, const node *where, size_t position) {
    double weight = 1;
    for (const node *loop = where->loop; loop; loop = loop->outer) {
        if (used->home->rank < loop->rank) position = s->block_ends[loop->rank + loop->member_count - 1];
        weight *= 8;
    }
    used->end = zli_max(used->end, position);
    used->uses += weight;
}

static spiller find_ranges(builder *ir, value function) {
    spiller s = {.ir = ir};
    number_instructions(&s, function, zli_count_instructions(function));
    for (const range *user = s.ranges; user < s.ranges + s.count; user++) {
        bool is_phi = LLVMIsAPHINode(user->x);
        for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(user->x); i++) {
            value operand = LLVMGetOperand(user->x, i);
            const node *where = is_phi ? zli_node_of(&s.g, LLVMGetIncomingBlock(user->x, i)) : user->home;
            range *used = range_of(&s, operand);
            if (!used || !where) continue;
            note_use(&s, used, where, is_phi ? s.block_ends[where->rank] : user->start);
            if (is_assembly(user->x)) used->words = 0; // It may need a scalar register.
        }
    }
    return s;
}

static size_t most_live(const spiller *s) {
    size_t *changes = zli_allocate(s->ir, s->count + 1, sizeof(size_t)), live = 0, most = 0;
    for (const range *each = s->ranges; each < s->ranges + s->count; each++) {
        changes[each->start] += each->words;
        changes[each->end] -= each->words;
    }
    for (size_t i = 0; i < s->count; i++) {
        live += changes[i];
        most = zli_max(most, live);
    }
    return most;
}

// Such an address costs less to compute again than to keep.
static void copy_offsets_to_uses(const spiller *s) {
    for (const range *user = s->ranges; user < s->ranges + s->count; user++)
        for (unsigned i = 0; !LLVMIsAPHINode(user->x) && i < (unsigned)LLVMGetNumOperands(user->x); i++) {
            value used = LLVMGetOperand(user->x, i);
            if (!ir_is_byte_offset(used) || !LLVMIsAConstantInt(LLVMGetOperand(used, 1))) continue;
            ir_move_before(s->ir, user->x);
            value copy = LLVMInstructionClone(used);
            LLVMInsertIntoBuilder(s->ir->at, copy);
            LLVMSetOperand(user->x, i, copy);
            if (!LLVMGetFirstUse(used)) LLVMInstructionEraseFromParent(used);
        }
}

static int by_worth(const void *left, const void *right) {
    const range *a = *(range *const *)left, *b = *(range *const *)right;
    double first = a->uses / (double)((a->end - a->start) * a->words),
           second = b->uses / (double)((b->end - b->start) * b->words);
    return first > second ? -1 : first < second ? 1 : (a > b) - (a < b);
}

static void choose_spills(const spiller *s, size_t registers) {
    range **sorted = zli_allocate(s->ir, s->count, sizeof(range *));
    size_t count = 0, *live = zli_allocate(s->ir, s->count / STEP + 1, sizeof(size_t));
    for (range *each = s->ranges; each < s->ranges + s->count; each++)
        if (each->words && each->end - each->start > STEP) sorted[count++] = each;
    qsort((void *)sorted, count, sizeof(range *), by_worth);
    for (size_t i = 0; i < count; i++) {
        range *each = sorted[i];
        size_t first = each->start / STEP, last = each->end / STEP;
        for (size_t at = first; at < last && !each->is_spilled; at++)
            each->is_spilled = live[at] + each->words > registers;
        for (size_t at = first; at < last && !each->is_spilled; at++) live[at] += each->words;
    }
}

static size_t new_slot(spiller *s, const range *of) {
    s->slot_words += of->words;
    return 1 + s->slot_words - of->words;
}

static value slot_address(const spiller *s, size_t slot) {
    return ir_offset(s->ir, s->frame, ir_i32(s->ir, 4 * ((int64_t)slot - 1)));
}

static void store(const spiller *s, value x, size_t slot) {
    LLVMSetAlignment(ir_store(s->ir, x, slot_address(s, slot)), 4);
}

static value load(const spiller *s, type of, size_t slot) {
    value loaded = ir_load(s->ir, of, slot_address(s, slot));
    LLVMSetAlignment(loaded, 4);
    return loaded;
}

// `x` for a use at the insertion point, reloaded if it was spilled.
static value reloaded(const spiller *s, value x) {
    const range *of = range_of(s, x);
    return of && of->is_spilled ? load(s, LLVMTypeOf(x), of->slot) : x;
}

// Whether a back edge can leave the phi's next value in its slot, since nothing reads the old one any more.
static bool is_updated_in_place(const spiller *s, const range *phi) {
    for (size_t i = 0; i < phi->home->predecessor_count; i++) {
        const node *from = phi->home->predecessors[i];
        if (from >= phi->home && phi->end >= s->block_ends[from->rank]) return false;
    }
    return true;
}

// A loop's next value shares the phi's slot if it is made after the last use of the old one.
static void give_slots(spiller *s) {
    for (range *each = s->ranges; each < s->ranges + s->count; each++) {
        if (!each->is_spilled || each->slot) continue;
        each->slot = new_slot(s, each);
        if (!LLVMIsAPHINode(each->x) || each->home->loop != each->home || each->home->predecessor_count > 2)
            continue;
        for (unsigned i = 0; i < LLVMCountIncoming(each->x) && is_updated_in_place(s, each); i++) {
            range *next = range_of(s, LLVMGetIncomingValue(each->x, i));
            if (next && next->is_spilled && !next->slot && next->start >= each->end &&
                !LLVMIsAPHINode(next->x))
                next->slot = each->slot;
        }
    }
}

static void spill_phi(spiller *s, const range *phi) {
    size_t incoming = is_updated_in_place(s, phi) ? phi->slot : new_slot(s, phi);
    for (unsigned i = 0; i < LLVMCountIncoming(phi->x); i++) {
        value x = LLVMGetIncomingValue(phi->x, i);
        if (LLVMIsUndef(x) || (range_of(s, x) && range_of(s, x)->slot == incoming)) continue;
        ir_move_before(s->ir, LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(phi->x, i)));
        store(s, reloaded(s, x), incoming);
    }
    if (incoming == phi->slot) return;
    ir_move_after(s->ir, phi->x);
    store(s, load(s, LLVMTypeOf(phi->x), incoming), phi->slot);
}

static void reload_operands(const spiller *s, value user) {
    bool is_phi = LLVMIsAPHINode(user);
    unsigned count = (unsigned)LLVMGetNumOperands(user);
    for (unsigned i = 0; i < count; i++) {
        value x = LLVMGetOperand(user, i);
        if (!range_of(s, x) || !range_of(s, x)->is_spilled) continue;
        block from = is_phi ? LLVMGetIncomingBlock(user, i) : NULL;
        ir_move_before(s->ir, from ? LLVMGetBasicBlockTerminator(from) : user);
        value loaded = reloaded(s, x);
        for (unsigned k = i; k < count; k++) // The edges of a switch must agree.
            if (LLVMGetOperand(user, k) == x && (!from || LLVMGetIncomingBlock(user, k) == from))
                LLVMSetOperand(user, k, loaded);
    }
}

static void rewrite(spiller *s, value function) {
    builder *ir = s->ir;
    ir_move_before(ir, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    s->frame = LLVMBuildArrayAlloca(ir->at, ir->i32, ir_i32(ir, 1), "");
    for (const range *each = s->ranges; each < s->ranges + s->count; each++) {
        if (each->is_spilled && LLVMIsAPHINode(each->x)) {
            spill_phi(s, each);
            continue;
        }
        reload_operands(s, each->x);
        if (!each->is_spilled) continue;
        ir_move_after(ir, each->x);
        store(s, each->x, each->slot);
    }
    for (const range *each = s->ranges; each < s->ranges + s->count; each++)
        if (each->is_spilled && LLVMIsAPHINode(each->x))
            ir_replace(each->x, LLVMGetPoison(LLVMTypeOf(each->x)));
    LLVMSetOperand(s->frame, 0, ir_i32(ir, (int64_t)s->slot_words));
}

/* An `inreg` argument is the same in all lanes, but LLVM cannot know that of a reload, and it has no way to
 * pass a vector register there. */
static void make_arguments_scalar(builder *ir, value function) {
    EACH_IN_FUNCTION(each, function) {
        value callee = ir_callee(each);
        for (unsigned i = 0; callee && i < LLVMCountParams(callee); i++) {
            if (!LLVMGetEnumAttributeAtIndex(callee, 1 + i, ir_attribute_kind("inreg"))) continue;
            value given = LLVMGetOperand(each, i);
            if (!LLVMIsAInstruction(given)) continue;
            ir_move_before(ir, each);
            LLVMSetOperand(each, i, ir_call(ir, "llvm.amdgcn.readfirstlane", VALUES(given)));
        }
    }
}

void zli_amdgpu_spill(builder *ir, value function) {
    if (zli_count_instructions(function) < LEAST_SPILLED) return;
    size_t registers = vector_registers(ir, function), crowded = zli_max(2 * registers, LEAST_SPILLED);
    // A scheduler's regions exclude each other, but a range of positions covers several, so it counts too
    // much.
    if (ir->pipeline->waits.reason) crowded *= 2;
    spiller s = find_ranges(ir, function);
    if (most_live(&s) <= crowded) return;
    copy_offsets_to_uses(&s);
    s = find_ranges(ir, function);
    if (most_live(&s) <= crowded) return;
    choose_spills(&s, registers * 5 / 8); // The rest is for short ranges and reloads.
    give_slots(&s);
    rewrite(&s, function);
    ir->entry.vector_spills += (uint32_t)s.slot_words;
    make_arguments_scalar(ir, function);
    zli_ir_attribute(ir, function, SPILLED, "");
    zli_amdgpu_keep_on_stack(ir, function);
}

// Given a long block, the scheduler would gather the reloads at its start, and crowd the registers again.
void zli_amdgpu_split_blocks(builder *ir, value function) {
    size_t crowded = zli_min(zli_max(vector_registers(ir, function), LEAST_SPLIT), MOST_UNSPLIT);
    zli_split_crowded_blocks(ir, function, ir_find_attribute(function, SPILLED) ? 0 : crowded);
}
