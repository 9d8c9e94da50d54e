// The parts of the CPU target.
#ifndef ZLI_CPU_TARGET_H
#define ZLI_CPU_TARGET_H

#include "lower/ir/ir.h"
#include "lower/runtime/schedule.h"
#include "lower/targets/target.h"

/// Those of the processor's x86-64 level, as in "+avx2,+fma".
const char *zli_cpu_features(const builder *ir);
static inline bool has_avx2(const builder *ir) { return ir->processor.model >= 3; }
static inline bool has_avx512(const builder *ir) { return ir->processor.model >= 4; }

extern const struct target_math zli_cpu_math;

/// Replaces the body with one that runs several threads of a row at once, if that is possible and faster.
void zli_cpu_vectorize(builder *ir);
void zli_cpu_fence_extrema(builder *ir, value function);
void zli_cpu_cut_regions(builder *ir);
void zli_cpu_unlock_atomics(builder *ir, value function);

/// The attribute of a kernel that keeps so many values between regions that the full optimiser takes seconds
/// over their loads and stores, and gains nothing by it.
#define CPU_CROWDED "zl-crowded"

/// The attribute of a kernel whose warps are scheduled whole. Its values are 32 wide, and so are its spills.
#define CPU_WIDE "zl-wide"

/// A pointer to a field of the current zli_cpu_thread.
#define THREAD_FIELD(ir, name) ir_offset(ir, (ir)->thread, ir_i32(ir, offsetof(zli_cpu_thread, name)))

#endif
