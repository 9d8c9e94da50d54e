/* AMD's GPUs flush f32 denormals by a mode that is set once for a kernel. Flushing by hand takes three
 * instructions an operand, so the mode is chosen wherever nothing that the kernel reaches could tell. */
#include "lower/translate/instructions/floats.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/plan.h"

static bool has_f32_range(zli_type of) {
    return zli_float_format(of) && zli_float_format(of)->exponent_bits == 8;
}

static bool conversion_tells(const zli_mnemonic *mnemonic) {
    zli_type to = mnemonic->types[0], from = mnemonic->types[1];
    if (from == TYPE_F64 || to == TYPE_F64) return has_f32_range(from) || has_f32_range(to);
    if (!has_f32_range(from)) return false;
    if (has_f32_range(to) && (zli_has(mnemonic, MOD_SAT) || zli_has(mnemonic, MOD_RELU))) return true;
    return zli_rounding_of(mnemonic) == ROUND_UP || zli_rounding_of(mnemonic) == ROUND_DOWN;
}

// Whether an instruction without .ftz would give another result. PTX leaves that open for atom and mma.
static bool tells_the_mode(const zli_instruction *instruction) {
    static lowering *const computing[] = {
        zli_lower_float_add, zli_lower_float_sub,   zli_lower_float_mul, zli_lower_fma,  zli_lower_fma_oob,
        zli_lower_float_div, zli_lower_div_approx,  zli_lower_div_full,  zli_lower_rcp,  zli_lower_rcp_approx,
        zli_lower_sqrt,      zli_lower_sqrt_approx, zli_lower_rsqrt,     zli_lower_ex2,  zli_lower_lg2,
        zli_lower_sin,       zli_lower_float_min,   zli_lower_float_max, zli_lower_setp,
    };
    const zli_mnemonic *mnemonic = instruction->mnemonic;
    if (!has_f32_range(mnemonic->types[0]) && !has_f32_range(mnemonic->types[1])) return false;
    lowering *lower = zli_lowering_of(instruction);
    if (lower == zli_lower_cvt) return conversion_tells(mnemonic);
    if (lower == zli_lower_set || lower == zli_lower_slct) return has_f32_range(mnemonic->types[1]);
    for (size_t i = 0; i < ZLI_COUNT(computing); i++)
        if (lower == computing[i]) return true;
    return false;
}

static bool flushes(const zli_instruction *instruction) {
    const zli_mnemonic *mnemonic = instruction->mnemonic;
    bool ignores_ftz = zli_lowering_of(instruction) == zli_lower_cvt && mnemonic->types[0] == TYPE_F16;
    return zli_has(mnemonic, MOD_FTZ) && !ignores_ftz;
}

void zli_state_float_mode(builder *ir, value function) {
    if (ir->flushes_f32)
        zli_ir_attribute(ir, function, "denormal-fp-math-f32", "preserve-sign,preserve-sign");
}

void zli_choose_float_mode(builder *ir) {
    if (!ir->target->has_float_mode) return;
    bool is_wanted = false;
    for (size_t i = 0; i < ir->plan->function_count; i++) {
        const zli_function *function = ir->plan->functions[i].ptx;
        for (uint32_t j = 0; j < function->instruction_count; j++) {
            const zli_instruction *instruction = &function->instructions[j];
            if (flushes(instruction))
                is_wanted = true;
            else if (tells_the_mode(instruction))
                return;
        }
    }
    ir->flushes_f32 = is_wanted;
}
