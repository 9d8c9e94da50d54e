// A checked operation, the launches that it is cut into, and running those.
#ifndef ZLI_OPS_PLAN_H
#define ZLI_OPS_PLAN_H

#include "ops/common/ops.h"
#include "ops/elements/form.h"

typedef struct problem {
    zl_status (*plan)(zl_plan *plan, zl_error **error); ///< Adds its launches.
    form form;                                          ///< Its functions and types, and which views it has.
    zl_slot slots[VIEWS];
    uint32_t rank;
    walk_axis axes[ZL_VIEW_MAX_RANK]; ///< In C's order, with strides in bytes.
    uint32_t joined;                  ///< A bit for each axis that is joined or scanned.
    double divisor;
} problem;

/// One kernel's work. A slot of `arguments` has an offset from its source.
typedef struct pass {
    form form;
    arguments arguments;
    uint8_t sources[VIEWS]; ///< For each view, one of the caller's slots, or these:
    const zl_kernel *kernel;
    zl_launch_options launch;
} pass;
enum { SCRATCH = VIEWS, NO_SOURCE };

struct zl_plan {
    zl_ops *ops;
    problem problem;
    ZLI_VECTOR(pass) passes;
    size_t scratch_bytes;
    uint8_t alignments[VIEWS]; ///< What the passes need of each slot's address. 0 if none reads it.
};

// ---- problem.c

/// Gives a view its type and its slot, and broadcasts it against the others. It may grow to their shape,
/// and if `may_grow` is set they may grow to its own.
zl_status zli_problem_add(problem *to, unsigned view, const zl_operand *operand, bool may_grow,
                          zl_error **error);
/// Starts a pass over the problem's views. The kept axes are in order of their strides, and so are the joined
/// ones, unless `in_order` keeps C's. Both kinds are merged, and have at least one axis.
pass zli_pass_start(const problem *of, bool in_order);
/// The product of the sizes.
int64_t zli_axes_count(const walk_axis *axes, unsigned rank);
/// Whether it has enough elements to gain from a kernel with more code.
bool zli_pass_is_large(const pass *work);
/// How many neighbours along an axis one access can take, for the views from `first_view` on.
unsigned zli_pass_width(const zl_plan *plan, const pass *work, unsigned axis, unsigned first_view);
/// Gives groups of `threads` threads their places along the kept axes, each thread with `width` elements.
void zli_pass_spread(pass *work, unsigned threads, unsigned width);

// ---- plan.c

static inline bool is_on_cpu(const zl_plan *plan) { return plan->ops->info->kind == ZL_DEVICE_CPU; }
/// Makes a view of the pass lie in new working memory.
void zli_plan_scratch(zl_plan *plan, pass *work, unsigned view, zl_number type, int64_t count);
/// Finds the kernel of a pass that was spread, and adds it with a block for each group and part.
zl_status zli_plan_add(zl_plan *plan, pass work, int64_t parts, zl_error **error);
zl_status zli_problem_plan(zl_ops *ops, const problem *of, zl_plan **plan, zl_error **error);
zl_status zli_problem_run(zl_ops *ops, zl_stream *stream, const problem *of, zl_error **error);

// ---- apply.c

/// The planner of an elementwise problem.
zl_status zli_plan_elementwise(zl_plan *plan, zl_error **error);

#endif
