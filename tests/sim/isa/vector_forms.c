// Decodes the many forms of a vector ALU instruction into one row, and operands that say which bits they
// mean.
#include "syntax.h"
#include "vector.h"
#include <stdlib.h>

typedef struct form {
    bool packed, mixed, mixed_high, accumulates, swaps;
} form;

// Reduces the name to that of a row, and notes what was taken away.
static const vector_row *find_row(char name[MAX_NAME], instruction *in, form *shape) {
    in->class = *name == 's' ? CLASS_SALU : CLASS_VALU;
    in->alu.once = *name == 's' || replace(name, "v_s_", "v_");
    *name = 'v';
    int condition = take_condition(name);
    in->alu.condition = condition < 0 ? 0 : condition;
    in->alu.writes_exec = replace(name, "v_cmpx_", "v_cmp_");
    in->alu.flushes = !strstr(name, "_class_");
    shape->packed = replace(name, "v_pk_", "v_");
    shape->mixed_high = replace(name, "_mixhi_", "_mix_") || replace(name, "cvt_hi_", "cvt_");
    replace(name, "_mixlo_", "_mix_");
    shape->mixed = strstr(name, "_mix_");
    shape->swaps = replace(name, "v_swap_", "v_mov_");
    shape->accumulates = replace(name, "_fmac_", "_fma_") || replace(name, "_mac_", "_mad_") ||
                         (after(name, "v_dot") && (replace(name, "acc_", "_") || replace(name, "c_", "_")));
    if (replace(name, "v_movrelsd_", "v_mov_")) in->immediate[0] = INDEX_SOURCE0 | INDEX_RESULT;
    if (replace(name, "v_movrels_", "v_mov_")) in->immediate[0] = INDEX_SOURCE0;
    if (replace(name, "v_movreld_", "v_mov_")) in->immediate[0] = INDEX_RESULT;
    return find_vector_row(name);
}

static unsigned source_count(const vector_row *row) { return row->source[2] ? 3 : row->source[1] ? 2 : 1; }

static bool assign_operands(const syntax *s, instruction *in, const form *shape) {
    const vector_row *row = in->alu.row;
    unsigned next = 0, count = source_count(row);
    bool compares_into_nothing = row->result == TYPE_BIT && s->operand_count == 2;
    in->result = compares_into_nothing ? (operand){0} : typed_operand(s, next++, row->result);
    if (compares_into_nothing && in->alu.once) in->result = scalar_register(SGPR_SCC, 1);
    in->result.type = row->result;
    if (row->has_carry) in->carry = typed_operand(s, next++, TYPE_BIT);
    for (unsigned n = 0; n < count; n++) {
        if (next < s->operand_count)
            in->source[n] = typed_operand(s, next++, row->source[n]);
        else if (shape->accumulates)
            in->source[n] = typed_operand(s, 0, row->source[n]);
        else if (row->source[n] == TYPE_BIT)
            in->source[n] = scalar_register(SGPR_VCC, gpu.chip->lanes / 32);
        else
            return false;
        in->source[n].type = row->source[n];
    }
    return next == s->operand_count;
}

static void select_half(operand *of, bool high) {
    of->bits = 16;
    of->shift = high ? 16 : 0;
}

// From gfx10 on, a 16-bit result leaves the other half alone. On gfx9 only the newer instructions do.
static bool keeps_other_half(const syntax *s, const vector_row *row) {
    if (gpu.chip->generation > 9) return true;
    if (strstr(s->mnemonic, "legacy")) return false;
    return source_count(row) == 3 || equal(s->name, "v_add_i16") || equal(s->name, "v_sub_i16");
}

static void select_halves(syntax *s, instruction *in, const form *shape) {
    const vector_row *row = in->alu.row;
    unsigned selected = take_bits(s, "op_sel:", 0), count = source_count(row);
    unsigned halves = shape->mixed ? take_bits(s, "op_sel_hi:", 0) : 0;
    if (in->alu.once && shape->mixed_high) selected = 1;
    for (unsigned n = 0; n < count; n++) {
        operand *from = &in->source[n];
        if (halves >> n & 1) {
            *from = typed_operand(s, n + 1, TYPE_F16);
            from->type = TYPE_F32;
            from->widen = true;
        }
        if (selected >> n & 1 || from->widen || type_bits(from->type) == 16)
            select_half(from, from->shift || selected >> n & 1);
    }
    if (type_bits(row->result) != 16 || in->alu.once) return;
    select_half(&in->result, in->result.shift || shape->mixed_high || selected >> count & 1);
    in->result.preserve = in->result.shift || keeps_other_half(s, row);
}

static void select_field(operand *of, const char *name) {
    const char *byte = name ? after(name, "BYTE_") : NULL, *word = name ? after(name, "WORD_") : NULL;
    if (!byte && !word) return;
    of->bits = byte ? 8 : 16;
    of->shift = of->bits * (*(byte ? byte : word) - '0');
}

static void apply_sdwa(syntax *s, instruction *in) {
    select_field(&in->source[0], take(s, "src0_sel:"));
    select_field(&in->source[1], take(s, "src1_sel:"));
    const char *unused = take(s, "dst_unused:UNUSED_");
    if (!unused) return;
    in->result.bits = 0;
    select_field(&in->result, take(s, "dst_sel:"));
    in->result.preserve = equal(unused, "PRESERVE");
    in->result.sign_extend = equal(unused, "SEXT");
}

static void select_element(operand *of, bool high) {
    if (type_bits(of->type) == 16) {
        select_half(of, high);
    } else if (of->kind == OPERAND_CONSTANT) {
        of->value = high ? of->value >> 32 : (uint32_t)of->value;
    } else {
        of->index += high;
        of->count = 1;
    }
}

// A packed instruction is two plain ones, one for each element of the result.
static bool split_packed(syntax *s, instruction *in) {
    if (in->second || !(in->second = malloc(sizeof *in))) return false;
    instruction *parts[] = {in, in->second};
    *parts[1] = *in;
    parts[1]->second = NULL;
    unsigned selected[] = {take_bits(s, "op_sel:", 0), take_bits(s, "op_sel_hi:", 7)};
    unsigned negated[] = {take_bits(s, "neg_lo:", 0), take_bits(s, "neg_hi:", 0)};
    if (equal(s->mnemonic, "v_pk_mov_b32")) {
        parts[1]->source[0] = typed_operand(s, 2, TYPE_U32);
        selected[1] = selected[0] >> 1;
    }
    for (unsigned part = 0; part < 2; part++) {
        select_element(&parts[part]->result, part);
        parts[part]->result.preserve = true;
        for (unsigned n = 0; n < source_count(in->alu.row); n++) {
            select_element(&parts[part]->source[n], selected[part] >> n & 1);
            parts[part]->source[n].negate = negated[part] >> n & 1;
        }
    }
    return true;
}

static void select_pairs(syntax *s, instruction *in) {
    unsigned low = take_bits(s, "op_sel:", 0), high = take_bits(s, "op_sel_hi:", 7);
    unsigned negated_low = take_bits(s, "neg_lo:", 0), negated_high = take_bits(s, "neg_hi:", 0);
    for (unsigned n = 0; n < 2; n++) {
        in->source[n].pair.given = true;
        in->source[n].pair.high_from = (low >> n & 1) | (high >> n & 1) << 1;
        in->source[n].pair.negated = (negated_low >> n & 1) | (negated_high >> n & 1) << 1;
    }
    in->source[2].negate = negated_low & 4;
}

static bool split_swap(instruction *in) {
    if (in->second || !(in->second = malloc(sizeof *in))) return false;
    *in->second = *in;
    in->second->second = NULL;
    in->second->result = in->source[0];
    in->second->result.preserve = true;
    in->second->source[0] = in->result;
    return true;
}

static void note_alterations(instruction *in) {
    for (operand *from = in->source; from < in->source + 3; from++) {
        bool only_truncated = from->bits == 16 && !from->shift && type_bits(from->type) == 16;
        from->altered = (from->bits && !only_truncated) || from->negate || from->absolute || from->widen ||
                        from->pair.given;
    }
}

static void take_output_modifiers(syntax *s, instruction *in) {
    type result = in->alu.row->result;
    bool saturates =
        result == TYPE_SAT_U16 || result == TYPE_SAT_I16 || result == TYPE_SAT_U32 || result == TYPE_SAT_I32;
    if (saturates || is_float(result) || result == TYPE_BIT) in->alu.clamp = take(s, "clamp");
    if (is_float(result)) in->alu.scale = (int8_t)(take(s, "div:2") ? -1 : take_number(s, "mul:", 0) / 2);
    if (strstr(s->name, "_iu")) in->alu.signed_sources = take_bits(s, "neg_lo:", 0);
}

bool decode_vector(syntax *s, instruction *in) {
    char name[MAX_NAME];
    form shape;
    memcpy(name, s->name, sizeof name);
    if (!after(name, "v_") && !(after(name, "s_") && (strstr(name, "_f32") || strstr(name, "_f16"))))
        return false;
    in->alu.row = find_row(name, in, &shape);
    if (!in->alu.row) return false;
    if (!assign_operands(s, in, &shape) && !equal(s->mnemonic, "v_pk_mov_b32")) return false;
    in->run = in->immediate[0] ? run_relative_move : run_vector;
    take_output_modifiers(s, in);
    if (shape.packed) {
        if (!split_packed(s, in)) return false;
    } else {
        if (after(name, "v_dot2_") && type_bits(in->result.type) == 32)
            select_pairs(s, in);
        else
            select_halves(s, in, &shape);
        if (strstr(s->mnemonic, "_sdwa")) apply_sdwa(s, in);
        if (strstr(s->mnemonic, "_dpp") && !decode_dpp(s, in)) return false;
        if (shape.swaps && !split_swap(in)) return false;
    }
    note_alterations(in);
    if (in->second) note_alterations(in->second);
    return true;
}
