// Instructions that move values between lanes, and the lane patterns of DPP.
#include "bits.h"
#include "machine/wave.h"
#include "syntax.h"
#include <stdlib.h>

enum { ROW_SIZE = 16, FETCH_INACTIVE = 1, BOUND_CONTROL = 2 };

static void read_first_lane(wave *w, const instruction *in) {
    uint64_t exec = read_mask(w, SGPR_EXEC);
    write_scalar(w, &in->result, read_lane(w, &in->source[0], exec ? __builtin_ctzll(exec) : 0));
}

static void read_one_lane(wave *w, const instruction *in) {
    write_scalar(w, &in->result, read_lane(w, &in->source[0], read_scalar(w, &in->source[1]) % w->lanes));
}

static void write_one_lane(wave *w, const instruction *in) {
    w->vgpr[in->result.index][read_scalar(w, &in->source[1]) % w->lanes] =
        (uint32_t)read_scalar(w, &in->source[0]);
}

// Each active lane takes `data` from the lane that `from` names. `flags` say what an inactive one gives.
static void pull(wave *w, const instruction *in, const operand *data, const uint8_t *from, unsigned flags) {
    uint32_t before[MAX_LANES], *result = w->vgpr[in->result.index];
    uint64_t exec = read_mask(w, SGPR_EXEC);
    memcpy(before, w->vgpr[data->index], sizeof before);
    FOR_EACH_LANE(lane, exec) {
        if (flags & FETCH_INACTIVE || exec >> from[lane] & 1)
            result[lane] = before[from[lane]];
        else if (flags & BOUND_CONTROL)
            result[lane] = 0;
    }
}

static unsigned addressed_lane(const wave *w, const instruction *in, unsigned lane) {
    return (w->vgpr[in->source[0].index][lane] + in->immediate[0]) / 4 % w->lanes;
}

static void backward_permute(wave *w, const instruction *in) {
    uint8_t from[MAX_LANES] = {0};
    for (unsigned lane = 0; lane < w->lanes; lane++) from[lane] = addressed_lane(w, in, lane);
    pull(w, in, &in->source[1], from, in->immediate[1]);
}

static void forward_permute(wave *w, const instruction *in) {
    uint32_t received[MAX_LANES] = {0};
    uint64_t exec = read_mask(w, SGPR_EXEC);
    FOR_EACH_LANE(lane, exec) received[addressed_lane(w, in, lane)] = w->vgpr[in->source[1].index][lane];
    FOR_EACH_LANE(lane, exec) w->vgpr[in->result.index][lane] = received[lane];
}

static unsigned swizzled_lane(unsigned lane, unsigned pattern) {
    unsigned within = lane & 31, mask = pattern & 31, second = pattern >> 5 & 31, third = pattern >> 10 & 31;
    if (pattern < 0x8000) return (lane & 32) | (((within & mask) | second) ^ third);
    if (pattern < 0xc000) return (lane & ~3U) | (pattern >> 2 * (lane & 3) & 3);
    if (pattern >= 0xe000) return (lane & (32 | mask)) | reverse_bits(within, 5) >> __builtin_popcount(mask);
    return (lane & (32 | mask)) | ((third & 1 ? within - second : within + second) & ~mask & 31);
}

static void swizzle(wave *w, const instruction *in) {
    uint8_t from[MAX_LANES] = {0};
    // The text names the pattern in one of seven ways. The instruction's first two bytes simply hold it.
    const uint8_t *bytes = w->code->image->bytes + in->offset;
    for (unsigned lane = 0; lane < w->lanes; lane++)
        from[lane] = swizzled_lane(lane, bytes[0] | bytes[1] << 8);
    pull(w, in, &in->source[0], from, BOUND_CONTROL);
}

static void permute_row(wave *w, const instruction *in) {
    uint8_t from[MAX_LANES] = {0};
    uint64_t table = (uint32_t)read_scalar(w, &in->source[1]) | read_scalar(w, &in->source[2]) << 32;
    for (unsigned lane = 0; lane < w->lanes; lane++) {
        uint64_t choice =
            in->source[2].kind ? table >> 4 * (lane % ROW_SIZE) : read_lane(w, &in->source[1], lane);
        from[lane] = ((lane & ~15U) ^ in->immediate[2]) | (choice & 15);
    }
    pull(w, in, &in->source[0], from, in->immediate[1]);
}

bool decode_lanes(syntax *s, instruction *in) {
    static const struct lane_row {
        const char *name;
        void (*run)(wave *w, const instruction *in);
        int flags, row_flip;
    } rows[] = {
        {"v_readfirstlane_b32", read_first_lane, 0, 0},
        {"v_readlane_b32", read_one_lane, 0, 0},
        {"v_writelane_b32", write_one_lane, 0, 0},
        {"v_permlane16_b32", permute_row, 0, 0},
        {"v_permlane16_var_b32", permute_row, 0, 0},
        {"v_permlanex16_b32", permute_row, 0, ROW_SIZE},
        {"v_permlanex16_var_b32", permute_row, 0, ROW_SIZE},
        {"ds_bpermute_b32", backward_permute, BOUND_CONTROL, 0},
        {"ds_bpermute_fi_b32", backward_permute, FETCH_INACTIVE, 0},
        {"ds_permute_b32", forward_permute, 0, 0},
        {"ds_swizzle_b32", swizzle, 0, 0},
    };
    for (const struct lane_row *row = rows; row < rows + COUNT(rows); row++) {
        if (!equal(row->name, s->name)) continue;
        in->run = row->run;
        in->class = *s->name == 'd' ? CLASS_LDS : CLASS_VALU;
        in->counters = in->class == CLASS_LDS ? 1 << COUNTER_LDS : 0;
        in->result = s->operands[0];
        for (unsigned n = 0; n < 3; n++) in->source[n] = typed_operand(s, n + 1, TYPE_U32);
        in->immediate[0] = (int32_t)take_number(s, "offset:", 0);
        in->immediate[1] = row->flags | (int)take_bits(s, "op_sel:", 0);
        in->immediate[2] = row->row_flip;
        return true;
    }
    return false;
}

// The lane that `lane` reads, or -1 for none. False if the instruction has no pattern that is known here.
static bool dpp_source(syntax *s, int lane, int *from) {
    int row = lane & ~15, place = lane & 15, lanes = (int)gpu.chip->lanes, n = 0;
    long list[8] = {0};
    const char *text = NULL;
#define PATTERN(prefix, value)                                                                               \
    if ((text = take(s, prefix))) {                                                                          \
        n = (int)strtol(text, NULL, 0);                                                                      \
        read_list(text, list, COUNT(list));                                                                  \
        *from = (value);                                                                                     \
        return true;                                                                                         \
    }
    PATTERN("quad_perm:", (lane & ~3) + (int)list[lane & 3])
    PATTERN("dpp8:", (lane & ~7) + (int)list[lane & 7])
    PATTERN("row_shl:", place + n < ROW_SIZE ? lane + n : -1)
    PATTERN("row_shr:", place >= n ? lane - n : -1)
    PATTERN("row_ror:", row + ((place - n) & 15))
    PATTERN("row_mirror", lane ^ 15)
    PATTERN("row_half_mirror", lane ^ 7)
    PATTERN("row_share:", row + n)
    PATTERN("row_newbcast:", row + n)
    PATTERN("row_xmask:", lane ^ n)
    PATTERN("row_bcast:", n == 15 ? row - 1 : lane >= 32 ? 31 : -1)
    PATTERN("wave_shl:", lane + n < lanes ? lane + n : -1)
    PATTERN("wave_shr:", lane - n)
    PATTERN("wave_rol:", (lane + n) % lanes)
    PATTERN("wave_ror:", (lane + lanes - n) % lanes)
    return false;
}

bool decode_dpp(syntax *s, instruction *in) {
    dpp *control = in->dpp = calloc(1, sizeof *control);
    if (!control) return false;
    long rows = take_number(s, "row_mask:", 15), banks = take_number(s, "bank_mask:", 15);
    control->zero_if_invalid = take(s, "bound_ctrl:") || take(s, "dpp8:");
    control->fetch_inactive = take_number(s, "fi:", 0);
    for (int lane = 0, from = 0; lane < (int)gpu.chip->lanes; lane++) {
        if (!dpp_source(s, lane, &from)) return false;
        control->from[lane] = (int8_t)from;
        control->enabled |= (uint64_t)(rows >> lane / ROW_SIZE & banks >> lane / 4 % 4 & 1) << lane;
    }
    return true;
}
