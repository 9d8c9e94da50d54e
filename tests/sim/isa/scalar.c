// Decodes and runs the scalar integer instructions of scalar.def.
#include "bits.h"
#include "machine/wave.h"
#include "syntax.h"
#include <stdlib.h>

static inline uint64_t carrying(uint64_t sum, uint32_t *scc) {
    *scc = sum > UINT32_MAX;
    return sum;
}

static inline int64_t overflowing(int64_t sum, uint32_t *scc) {
    *scc = sum != (int32_t)sum;
    return sum;
}

static inline uint64_t set_exec(wave *w, uint64_t mask, unsigned bits) {
    operand exec = scalar_register(SGPR_EXEC, bits / 32);
    write_scalar(w, &exec, mask);
    return mask & low_bits(bits);
}

static uint64_t read_relative(const wave *w, const operand *from) {
    uint64_t index = (uint64_t)from->index + w->sgpr[SGPR_M0];
    operand moved =
        scalar_register(index + from->count <= w->dispatch->limits.sgprs ? index : 0, from->count);
    return read_scalar(w, &moved);
}

static void write_relative(wave *w, const instruction *in) {
    uint64_t index = (uint64_t)in->result.index + w->sgpr[SGPR_M0];
    if (index + in->result.count > w->dispatch->limits.sgprs)
        fault(w, hipErrorLaunchFailure, "M0 indexes past the descriptor's %u SGPRs",
              w->dispatch->limits.sgprs);
    operand moved = scalar_register(index, in->result.count);
    write_scalar(w, &moved, read_scalar(w, &in->source[0]));
}

#define holds_between(a, b) ((RELATION(a, b) & in->immediate[0]) != 0)

#define LOAD(T, name, value) __attribute__((unused)) const T name = value;
#define LOAD_NONE(name, n)
#define LOAD_U32(name, n) LOAD(uint64_t, name, (uint32_t)read_scalar(w, &in->source[n]))
#define LOAD_I32(name, n) LOAD(int64_t, name, (int32_t)read_scalar(w, &in->source[n]))
#define LOAD_K16(name, n) LOAD(int64_t, name, (int16_t)in->source[n].value)
#define LOAD_U64(name, n) LOAD(uint64_t, name, read_scalar(w, &in->source[n]))
#define LOAD_I64(name, n) LOAD(int64_t, name, read_scalar(w, &in->source[n]))
#define LOAD_EXEC(name, n) LOAD(uint64_t, name, read_pair(w, SGPR_EXEC))
#define SCC_KEEP scc
#define SCC_NONZERO ((void)scc, (in->result.count > 1 ? result : (uint32_t)result) != 0)

// A comparison names SCC as its result, so that is written last.
#define ROW(name, A, B, rule, value)                                                                         \
    static void name(wave *w, const instruction *in) {                                                       \
        LOAD(uint64_t, d, read_scalar(w, &in->result))                                                       \
        LOAD_##A(a, 0) LOAD_##B(b, 1) uint32_t scc = w->sgpr[SGPR_SCC];                                      \
        uint64_t result = (value);                                                                           \
        w->sgpr[SGPR_SCC] = SCC_##rule;                                                                      \
        write_scalar(w, &in->result, result);                                                                \
    }
#include "scalar.def"
#undef ROW

#define TYPE_K16 TYPE_I16
#define TYPE_EXEC TYPE_NONE

static const struct scalar_row {
    const char *name;
    void (*run)(wave *w, const instruction *in);
    type source[2];
} rows[] = {
#define ROW(name, A, B, rule, value) {#name, name, {TYPE_##A, TYPE_##B}},
#include "scalar.def"
    {"s_movreld_b32", write_relative, {TYPE_U32}},
    {"s_movreld_b64", write_relative, {TYPE_U64}},
};

bool decode_scalar(syntax *s, instruction *in) {
    if (*s->name != 's') return false;
    char name[MAX_NAME];
    memcpy(name, s->name, sizeof name);
    int condition = take_condition(name);
    for (const struct scalar_row *row = rows; row < rows + COUNT(rows); row++) {
        if (row->name[2] != name[2] || !equal(row->name, name)) continue;
        unsigned next = 0;
        in->result = strstr(name, "cmp") ? scalar_register(SGPR_SCC, 1) : s->operands[next++];
        if (in->result.kind == OPERAND_CONSTANT) in->result.count = type_bits(row->source[0]) / 32; // null
        for (unsigned n = 0; n < 2 && row->source[n]; n++)
            in->source[n] = typed_operand(s, next++, row->source[n]);
        in->run = row->run;
        in->class = CLASS_SALU;
        in->immediate[0] = condition;
        return next == s->operand_count;
    }
    return false;
}
