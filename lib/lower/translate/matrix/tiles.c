// A product of any shape on a matrix unit, one tile after another.
#include "lower/ir/ir.h"
#include "lower/translate/matrix/product.h"

enum { TILE_LINES = 16 };

// Where the unit's lines are longer than the product's, the rest is zero.
static fragment operand_tile(builder *ir, const product *of, const fragment *from, const layout *to,
                             unsigned line, unsigned item) {
    fragment tile = zli_ir_rearrange(ir, from, to, line << LINE_SHIFT | item);
    bool lanes_overshoot = false;
    for (unsigned bit = 0; bit < LANE_BITS; bit++)
        lanes_overshoot |= (to->lanes[bit] & ITEM_MASK) >= of->items;
    value is_inside = lanes_overshoot ? ir_ult(ir, zli_ir_lane_item(ir, to), ir_i32(ir, of->items)) : NULL;
    for (unsigned slot = 0; slot < zli_item_count(to); slot++) {
        if ((zli_slot_place(to, slot) & ITEM_MASK) >= of->items)
            tile.items[slot] = ir_i32(ir, 0);
        else if (is_inside)
            tile.items[slot] = ir_select(ir, is_inside, tile.items[slot], ir_i32(ir, 0));
    }
    return tile;
}

static void multiply_tile(builder *ir, const matrix_unit *unit, const product *of, const layout *tile,
                          unsigned row, unsigned column, value *sums) {
    fragment c = zli_ir_rearrange(ir, &of->c, tile, row << LINE_SHIFT | column);
    unsigned count = zli_item_count(tile);
    bool saturates = zli_has(of->mnemonic, MOD_SATFINITE); // Only the last addition can overflow.
    for (unsigned i = 0; i < count; i++) sums[i] = saturates ? ir_i32(ir, 0) : c.items[i];
    for (unsigned item = 0; item < of->items; item += unit->items) {
        fragment a = operand_tile(ir, of, &of->a, &unit->a, row, item);
        fragment b = operand_tile(ir, of, &of->b, &unit->b, column, item);
        unit->multiply(ir, of, a.items, b.items, sums, 2 * count);
    }
    for (unsigned i = 0; saturates && i < count; i++)
        sums[i] = ir_call(ir, "llvm.sadd.sat", VALUES(sums[i], c.items[i]));
}

// A target with a matrix unit has waves, so a peek can read any register, not only an exchanged word.
fragment zli_multiply_on_unit(builder *ir, const matrix_unit *unit, const product *of) {
    layout tile = zli_tile_layout;
    if (of->shape.n > 8) zli_add_slot(&tile, ITEM(3));
    fragment d = {.layout = tile};
    multiply_tile(ir, unit, of, &tile, 0, 0, d.items);
    if (of->shape.m > TILE_LINES || of->shape.n > TILE_LINES) {
        bool is_tall = of->shape.m > TILE_LINES;
        zli_add_slot(&d.layout, is_tall ? LINE(4) : ITEM(4));
        multiply_tile(ir, unit, of, &tile, is_tall ? TILE_LINES : 0, is_tall ? 0 : TILE_LINES,
                      d.items + zli_item_count(&tile));
    }
    return zli_ir_rearrange(ir, &d, &of->d, 0);
}
