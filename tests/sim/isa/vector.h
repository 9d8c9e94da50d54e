// The rows of the vector ALU's table, and what the code around them needs.
#pragma once
#include "instruction.h"
#include "numbers.h"

// A row computes 32 lanes at a time, whatever EXEC says, so that its loop vectorises.
enum { ROW_LANES = 32 };

typedef struct row_inputs {
    const uint32_t *low[3], *high[3];
    unsigned first_lane, condition, signed_sources;
    uint32_t vcc;
    rounding half_rounding;
    bool clamp, ieee;
} row_inputs;

typedef struct row_outputs {
    uint32_t low[ROW_LANES], high[ROW_LANES], carry[ROW_LANES];
} row_outputs;

typedef struct vector_row {
    const char *name;
    void (*compute)(const row_inputs *restrict in, row_outputs *restrict out);
    type result, source[3];
    bool has_carry;
} vector_row;

const vector_row *find_vector_row(const char *name);
void run_vector(struct wave *w, const instruction *in);
/// v_movrel: `immediate[0]` says which of the source and the result M0 is added to.
void run_relative_move(struct wave *w, const instruction *in);

enum { INDEX_SOURCE0 = 1, INDEX_RESULT = 8 };
