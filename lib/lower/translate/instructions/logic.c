// Bitwise logic, on words and on predicates.
#include "lower/ir/ir.h"
#include "lower/translate/instructions/lowerings.h"

void zli_lower_and(builder *ir, operands *op) { op->d = ir_and(ir, op->a, op->b); }
void zli_lower_or(builder *ir, operands *op) { op->d = ir_or(ir, op->a, op->b); }
void zli_lower_xor(builder *ir, operands *op) { op->d = ir_xor(ir, op->a, op->b); }
void zli_lower_not(builder *ir, operands *op) { op->d = ir_not(ir, op->a); }
void zli_lower_cnot(builder *ir, operands *op) {
    op->d = ir_zext(ir, ir_is_zero(ir, op->a), LLVMTypeOf(op->a));
}

// lop3 names a function by its truth table. These are the tables of its inputs themselves.
enum { INPUT_COUNT = 3, ALWAYS = 0xff };
static const unsigned input_tables[INPUT_COUNT] = {0xf0, 0xcc, 0xaa};

// The function that is left when one input is fixed.
static unsigned with_input(unsigned table, unsigned input, bool is_set) {
    unsigned distance = 4 >> input;
    unsigned rows = (is_set ? table >> distance : table) & ~input_tables[input] & ALWAYS;
    return rows | rows << distance;
}

static value synthesize(builder *ir, const value *inputs, unsigned table);

// The function as one input and a single operation on a simpler function, or NULL if it is no such thing.
static value peel_input(builder *ir, const value *inputs, unsigned table, unsigned input) {
    unsigned clear = with_input(table, input, false), set = with_input(table, input, true);
    value x = inputs[input];
    if (clear == set) return NULL;
    if (clear == 0) return set == ALWAYS ? x : ir_and(ir, x, synthesize(ir, inputs, set));
    if (set == ALWAYS) return ir_or(ir, x, synthesize(ir, inputs, clear));
    if (set == (clear ^ ALWAYS)) return ir_xor(ir, x, synthesize(ir, inputs, clear));
    if (set != 0 && clear != ALWAYS) return NULL;
    value rest = synthesize(ir, inputs, set == 0 ? clear : set);
    return set == 0 ? ir_and(ir, ir_not(ir, x), rest) : ir_or(ir, ir_not(ir, x), rest);
}

static bool is_input(unsigned table) {
    return table == input_tables[0] || table == input_tables[1] || table == input_tables[2];
}

// A short expression for a truth table. A merge is one instruction on AMD's GPUs.
static value synthesize(builder *ir, const value *inputs, unsigned table) {
    enum { MAJORITY = 0xe8 };
    if (table == 0 || table == ALWAYS) return ir_i32(ir, table ? -1 : 0);
    if (table == MAJORITY) return ir_merge_bits(ir, ir_xor(ir, inputs[0], inputs[1]), inputs[2], inputs[1]);
    unsigned pivot = 0;
    int most_plain = 0;
    for (unsigned input = 0; input < INPUT_COUNT; input++) {
        value peeled = peel_input(ir, inputs, table, input);
        if (peeled) return peeled;
        int plain = is_input(with_input(table, input, false)) + is_input(with_input(table, input, true));
        if (plain > most_plain) most_plain = plain, pivot = input;
    }
    value set = synthesize(ir, inputs, with_input(table, pivot, true));
    value clear = synthesize(ir, inputs, with_input(table, pivot, false));
    return ir_merge_bits(ir, inputs[pivot], set, clear);
}

void zli_lower_lop3(builder *ir, operands *op) {
    uint64_t table;
    if (!ir_is_constant(op->e, &table)) zli_refuse(ir, ZL_ERROR_PTX, "the table of lop3 must be a constant");
    op->d = synthesize(ir, (const value[]){op->a, op->b, op->c}, table & ALWAYS);
    if (!op->f) return;
    value any = ir_is_nonzero(ir, op->d);
    op->p = op_has(op, MOD_AND) ? ir_and(ir, any, op->f) : ir_or(ir, any, op->f);
}
