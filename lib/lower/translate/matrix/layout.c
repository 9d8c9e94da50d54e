#include "lower/translate/matrix/layout.h"

#include "lower/ir/ir.h"
#include "lower/ir/primitives.h"

enum { ABSENT = -1, FARTHEST_MOVE = 7 };

unsigned zli_slot_bits(const layout *of) {
    unsigned bits = 0;
    while (bits < MAX_SLOT_BITS && of->slots[bits]) bits++;
    return bits;
}

void zli_spread_over_halves(layout *of) {
    if (of->lanes[LANE_BITS - 1]) return;
    uint16_t *last = &of->slots[zli_slot_bits(of) - 1];
    of->lanes[LANE_BITS - 1] = *last;
    *last = 0;
}

unsigned zli_slot_place(const layout *of, unsigned slot) {
    unsigned place = 0;
    for (unsigned bit = 0; slot >> bit; bit++) place |= slot >> bit & 1 ? of->slots[bit] : 0;
    return place;
}

// Bit i of the result is bit sources[i] of the lane's number. Bits that move equally far move together.
static value gather_lane_bits(builder *ir, const int *sources, int count) {
    value result = NULL;
    for (int left = -FARTHEST_MOVE; left <= FARTHEST_MOVE; left++) {
        unsigned mask = 0;
        for (int bit = 0; bit < count; bit++)
            if (sources[bit] != ABSENT && bit - sources[bit] == left) mask |= 1U << bit;
        if (!mask) continue;
        value moved = zli_ir_id(ir, ID_LANE);
        if (left)
            moved = left > 0 ? ir_shl(ir, moved, ir_i32(ir, left)) : ir_lshr(ir, moved, ir_i32(ir, -left));
        moved = ir_and(ir, moved, ir_i32(ir, mask));
        result = result ? ir_or(ir, result, moved) : moved;
    }
    return result ? result : ir_i32(ir, 0);
}

static int lane_bit_of(const uint16_t lanes[LANE_BITS], unsigned place_bit) {
    for (int bit = 0; bit < LANE_BITS; bit++)
        if (lanes[bit] & place_bit) return bit;
    return ABSENT;
}

static value lane_part(builder *ir, const layout *of, unsigned shift) {
    int sources[LINE_SHIFT];
    for (unsigned bit = 0; bit < LINE_SHIFT; bit++)
        sources[bit] = lane_bit_of(of->lanes, 1U << (shift + bit));
    return gather_lane_bits(ir, sources, LINE_SHIFT);
}

value zli_ir_lane_line(builder *ir, const layout *of) { return lane_part(ir, of, LINE_SHIFT); }
value zli_ir_lane_item(builder *ir, const layout *of) { return lane_part(ir, of, 0); }

// NULL if every lane is its own source.
static value source_lane(builder *ir, const layout *from, const uint16_t *wanted, unsigned place) {
    int sources[LANE_BITS];
    unsigned fixed = 0;
    bool is_own = true;
    for (int bit = 0; bit < LANE_BITS; bit++) {
        sources[bit] = from->lanes[bit] ? lane_bit_of(wanted, from->lanes[bit]) : bit;
        if (place & from->lanes[bit]) fixed |= 1U << bit;
        is_own &= sources[bit] == bit;
    }
    return is_own ? NULL : ir_or(ir, gather_lane_bits(ir, sources, LANE_BITS), ir_i32(ir, fixed));
}

static value peek_item(builder *ir, const fragment *from, unsigned slot, value lane) {
    value own = from->items[slot];
    if (!lane) return own;
    unsigned count = zli_ir_width(LLVMTypeOf(own)) / 32;
    unsigned first = from->first_word + slot * count;
    if (count == 1) return ir_bitcast(ir, zli_ir_peek(ir, ir_as_int(ir, own), first, lane), LLVMTypeOf(own));
    value words = ir_bitcast(ir, own, LLVMVectorType(ir->i32, count));
    for (unsigned i = 0; i < count; i++)
        words = ir_insert(ir, words, zli_ir_peek(ir, ir_extract(ir, words, i), first + i, lane), i);
    return ir_bitcast(ir, words, LLVMTypeOf(own));
}

// Where lanes want different registers, all those are read, and each lane keeps one.
static value choose_slot(builder *ir, const fragment *from, const uint16_t *wanted, unsigned place,
                         value lane, unsigned slot, unsigned bits_left) {
    if (!bits_left) return peek_item(ir, from, slot, lane);
    unsigned bit = bits_left - 1;
    int deciding = lane_bit_of(wanted, from->layout.slots[bit]);
    if (deciding == ABSENT)
        return choose_slot(ir, from, wanted, place, lane,
                           place & from->layout.slots[bit] ? slot | 1U << bit : slot, bit);
    value clear = choose_slot(ir, from, wanted, place, lane, slot, bit);
    value set = choose_slot(ir, from, wanted, place, lane, slot | 1U << bit, bit);
    return ir_select(ir, ir_is_nonzero(ir, gather_lane_bits(ir, &deciding, 1)), set, clear);
}

value zli_ir_fetch(builder *ir, const fragment *from, const uint16_t wanted[LANE_BITS], unsigned place) {
    value lane = source_lane(ir, &from->layout, wanted, place);
    return choose_slot(ir, from, wanted, place, lane, 0, zli_slot_bits(&from->layout));
}

fragment zli_ir_rearrange(builder *ir, const fragment *from, const layout *to, unsigned place) {
    fragment result = {.layout = *to};
    for (unsigned slot = 0; slot < zli_item_count(to); slot++)
        result.items[slot] = zli_ir_fetch(ir, from, to->lanes, place | zli_slot_place(to, slot));
    return result;
}
