// Reads an operand that came from ldmatrix straight into the layout that the hardware wants.
#include "lower/ir/primitives.h"
#include "lower/passes/matrix/fuse.h"
#include "lower/targets/target_math.h"
#include "lower/translate/address.h"

#include <string.h>

enum { BLOCKS = 4, LONGEST_GAP = 2000 };

// An operand of 16 lines and 8 items is four of ldmatrix's blocks. Bit 0 of their index is LINE(3).
typedef struct sources {
    value calls[BLOCKS];
    unsigned matrices[BLOCKS];
    bool transposes;
} sources;

typedef struct reloaded {
    sources from;
    const layout *to;
    fragment result;
    struct reloaded *next;
} reloaded;

static bool find_sources(builder *ir, const fragment *operand, sources *found) {
    for (unsigned index = 0; index < BLOCKS; index++) {
        unsigned place = (index & 1 ? LINE(3) : 0) | (index & 2 ? ITEM(2) : 0), slot = 0;
        for (unsigned bit = 0; bit < zli_slot_bits(&operand->layout); bit++)
            slot |= place & operand->layout.slots[bit] ? 1U << bit : 0;
        value call = ir_vector_of(operand->items[slot], &found->matrices[index]);
        const matrix_helper *helper = call ? zli_matrix_helper_of(ir, call) : NULL;
        if (!helper || helper->product) return false;
        if (index && zli_has(helper->mnemonic, MOD_TRANS) != found->transposes) return false;
        found->transposes = zli_has(helper->mnemonic, MOD_TRANS);
        found->calls[index] = call;
    }
    return true;
}

static bool may_write(builder *ir, value instruction) {
    if (!LLVMIsACallInst(instruction))
        return LLVMIsAStoreInst(instruction) || LLVMIsAFenceInst(instruction) ||
               LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction);
    value callee = ir_callee(instruction);
    if (callee && LLVMGetIntrinsicID(callee)) return LLVMTypeOf(instruction) == ir->none; // Such as memcpy.
    primitive kind = zli_primitive_of(instruction);
    return kind != PRIMITIVE_ID && kind != PRIMITIVE_EXCHANGE && kind != PRIMITIVE_PEEK &&
           !zli_matrix_helper_of(ir, instruction);
}

// The last of the calls, if shared memory still holds there what the first one read.
static value last_source(builder *ir, const sources *from) {
    for (unsigned first = 0; first < BLOCKS; first++) {
        unsigned seen = 0;
        value each = from->calls[first];
        for (unsigned gap = 0; each && gap < LONGEST_GAP && !may_write(ir, each); gap++) {
            for (unsigned i = 0; i < BLOCKS; i++) seen += from->calls[i] == each;
            if (seen == BLOCKS) return each;
            each = LLVMGetNextInstruction(each);
        }
    }
    return NULL;
}

// Gives each lane the choice for the block that it wants. All lanes have all four, so none is permuted.
static value for_own_block(builder *ir, const value choices[BLOCKS], const layout *to, unsigned place) {
    fragment blocks = {.layout = {.slots = {LINE(3), ITEM(2)}}};
    for (unsigned i = 0; i < BLOCKS; i++) blocks.items[i] = choices[i];
    return zli_ir_fetch(ir, &blocks, to->lanes, place);
}

static value row_pointer(builder *ir, const sources *from, const layout *to, unsigned place, value row,
                         value bytes) {
    value choices[BLOCKS];
    for (unsigned i = 0; i < BLOCKS; i++) choices[i] = ir_i32(ir, 8 * from->matrices[i]);
    value holder = ir_or(ir, for_own_block(ir, choices, to, place), row);
    for (unsigned i = 0; i < BLOCKS; i++) {
        bool is_repeat = i && from->calls[i] == from->calls[i - 1];
        choices[i] = is_repeat ? choices[i - 1] : zli_ir_peek(ir, ir_argument(from->calls[i], 0), 0, holder);
    }
    value start = zli_ir_address_to_pointer(ir, SPACE_SHARED, for_own_block(ir, choices, to, place));
    return ir_offset(ir, start, bytes);
}

static value from_partner(builder *ir, value x, unsigned lane_bit) {
    return zli_ir_peek(ir, x, 0, ir_xor(ir, zli_ir_id(ir, ID_LANE), ir_i32(ir, 1 << lane_bit)));
}

// Each lane has a run of halves along the lines, and wants one along k. Every step trades one bit of a half's
// place in the run for one bit of the lane's number, and is a cheap move between neighbours.
static void transpose_run(builder *ir, const layout *to, value *words, unsigned count) {
    for (unsigned step = 0; 1U << step <= count; step++) {
        unsigned lane_bit = 0, distance = (1U << step) / 2;
        while (lane_bit < LANE_BITS && to->lanes[lane_bit] != LINE(step)) lane_bit++;
        if (lane_bit == LANE_BITS) zli_missing_case(ir, "bit of a line", step);
        value is_upper = ir_is_nonzero(ir, ir_bits(ir, zli_ir_id(ir, ID_LANE), lane_bit, lane_bit));
        for (unsigned i = 0; i < count; i++) {
            if (i & distance) continue;
            value low = words[i], high = words[i + distance];
            value theirs = from_partner(ir, low, lane_bit);
            if (distance) {
                words[i] = ir_select(ir, is_upper, from_partner(ir, high, lane_bit), low);
                words[i + distance] = ir_select(ir, is_upper, high, theirs);
            } else {
                value bytes = ir_select(ir, is_upper, ir_i32(ir, 0x03020706), ir_i32(ir, 0x05040100));
                words[i] = ir->target->math->permute_bytes(ir, low, theirs, bytes);
            }
        }
    }
}

static void read_items(builder *ir, const sources *from, fragment *into) {
    const layout *to = &into->layout;
    unsigned run = to->slots[0] != ITEM(0) ? 1 : to->slots[1] != ITEM(1) ? 2 : 4;
    value row = ir_bits(ir, zli_ir_lane_line(ir, to), 2, 0);
    value column = ir_shl(ir, ir_bits(ir, zli_ir_lane_item(ir, to), 1, 0), ir_i32(ir, 1));
    if (from->transposes) {
        value line = row;
        row = ir_merge_bits(ir, ir_i32(ir, 2 * run - 1), line, column);
        column = ir_and(ir, line, ir_i32(ir, 8 - 2 * run));
    }
    for (unsigned slot = 0; slot < zli_item_count(to); slot += run) {
        value pointer = row_pointer(ir, from, to, zli_slot_place(to, slot), row, ir_add(ir, column, column));
        value words = ir_load(ir, LLVMVectorType(ir->i32, run), pointer);
        for (unsigned i = 0; i < run; i++) into->items[slot + i] = ir_extract(ir, words, i);
        if (from->transposes) transpose_run(ir, to, into->items + slot, run);
    }
}

static bool are_same(const sources *a, const sources *b) {
    for (unsigned i = 0; i < BLOCKS; i++)
        if (a->calls[i] != b->calls[i] || a->matrices[i] != b->matrices[i]) return false;
    return true;
}

static bool has_place(const layout *in, unsigned bit) {
    unsigned all = zli_slot_place(in, zli_item_count(in) - 1);
    for (unsigned i = 0; i < LANE_BITS; i++) all |= in->lanes[i];
    return all & bit;
}

static bool reload(builder *ir, zli_map *loaded, fragment *operand, const layout *to) {
    sources from = {0};
    if (!find_sources(ir, operand, &from)) return false;
    reloaded *others = zli_recall_pointer(loaded, from.calls[0]);
    reloaded *known = others;
    while (known && !(known->to == to && are_same(&known->from, &from))) known = known->next;
    if (!known) {
        value last = last_source(ir, &from);
        if (!last) return false;
        known = zli_allocate(ir, 1, sizeof *known);
        *known = (reloaded){from, to, {.layout = *to}, others};
        if (!has_place(to, ITEM(2))) zli_add_slot(&known->result.layout, ITEM(2));
        if (from.transposes)
            zli_spread_over_halves(&known->result.layout); // A copy costs less than a transpose.
        ir_move_before(ir, last);
        read_items(ir, &from, &known->result);
        zli_remember(ir, loaded, from.calls[0], (uintptr_t)known);
    }
    *operand = known->result;
    return true;
}

// A pipelined loop loads each operand one iteration before it is used.
static void reload_ahead(builder *ir, zli_map *loaded, fragment *operand, const layout *to, block header) {
    fragment incoming[] = {*operand, *operand};
    block edges[2] = {0};
    for (unsigned slot = 0; slot < zli_item_count(&operand->layout); slot++) {
        value phi = LLVMIsAPHINode(ir_without_bitcasts(operand->items[slot]));
        if (!phi || LLVMGetInstructionParent(phi) != header) return;
        for (unsigned i = 0; i < 2; i++) {
            if (!slot) edges[i] = LLVMGetIncomingBlock(phi, i);
            incoming[LLVMGetIncomingBlock(phi, i) == edges[1]].items[slot] = LLVMGetIncomingValue(phi, i);
        }
    }
    if (!reload(ir, loaded, &incoming[0], to) || !reload(ir, loaded, &incoming[1], to) ||
        memcmp(&incoming[0].layout, &incoming[1].layout, sizeof(layout)) != 0)
        return;
    operand->layout = incoming[0].layout;
    ir_move_before(ir, LLVMGetFirstInstruction(header));
    for (unsigned slot = 0; slot < zli_item_count(&operand->layout); slot++) {
        operand->items[slot] = LLVMBuildPhi(ir->at, ir->i32, "");
        LLVMAddIncoming(operand->items[slot], (value[]){incoming[0].items[slot], incoming[1].items[slot]},
                        edges, 2);
    }
}

void zli_reload_operand(builder *ir, zli_map *loaded, fragment *operand, const layout *to, block header) {
    if (!reload(ir, loaded, operand, to) && header) reload_ahead(ir, loaded, operand, to, header);
}
