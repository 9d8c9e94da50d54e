// Making and running plans.
#include "ops/elements/plan.h"

#include "support/memory.h"

void zli_plan_scratch(zl_plan *plan, pass *work, unsigned view, zl_number type, int64_t count) {
    work->form.types[view] = (uint8_t)type;
    work->form.steps[view] = STEP_ANY;
    work->sources[view] = SCRATCH;
    work->arguments.slots[view].words[0] = plan->scratch_bytes;
    plan->scratch_bytes += zli_align((uint64_t)count * bytes_of(type), 256);
}

static void note_alignments(zl_plan *plan, const pass *work) {
    const form *f = &work->form;
    const uint8_t *steps = f->joined_rank ? f->joined_steps : f->steps;
    for (unsigned view = 0; view < VIEWS; view++) {
        unsigned source = work->sources[view];
        if (source >= VIEWS || !is_in_memory(f, view)) continue;
        uint64_t bytes = (uint64_t)bytes_of(f->types[view]) * (steps[view] == STEP_ONE ? f->width : 1);
        plan->alignments[source] = (uint8_t)zli_max(plan->alignments[source], bytes);
    }
}

zl_status zli_plan_add(zl_plan *plan, pass work, int64_t parts, zl_error **error) {
    enum { MOST_THREADS = INT32_MAX, MOST_ROWS = 65535 };
    form *f = &work.form;
    arguments *to = &work.arguments;
    to->blocks = to->groups.size * parts;
    int64_t rows = zli_divide_up(to->blocks, MOST_THREADS / f->block[0] / f->block[1]);
    if (rows > MOST_ROWS)
        return zli_fail(error, ZL_ERROR_LIMIT, "the work needs %lld blocks, which is more than a grid has",
                        (long long)to->blocks);
    f->is_wide = rows > 1 || (f->joined_rank > 1 && to->length > INT32_MAX);
    if (!f->is_wide) {
        zli_walk_find_divisor(&to->groups);
        for (unsigned axis = 0; axis + 1 < f->rank + f->joined_rank; axis++)
            zli_walk_find_divisor(&to->axes[axis]);
    }
    work.launch = (zl_launch_options){sizeof work.launch,
                                      {(uint32_t)zli_divide_up(to->blocks, rows), (uint32_t)rows},
                                      {f->block[0], f->block[1]}};
    note_alignments(plan, &work);
    OPS_TRY(
        zli_ops_kernel_from(plan->ops, &(zli_ops_source){f, sizeof *f, f->write, f}, &work.kernel, error));
    return ZLI_PUSH(&plan->passes, work) ? ZL_OK : zli_out_of_memory(error);
}

static zl_status launch(const pass *work, zl_stream *stream, const zl_slot *slots, void *scratch,
                        zl_error **error) {
    size_t bytes = argument_bytes(&work->form);
    arguments filled;
    memcpy(&filled, &work->arguments, bytes);
    for (unsigned view = 0; view < VIEWS; view++) {
        unsigned source = work->sources[view];
        if (work->form.steps[view] == BY_VALUE)
            filled.slots[view] = slots[source];
        else if (source != NO_SOURCE)
            filled.slots[view].words[0] += source == SCRATCH ? (uintptr_t)scratch : slots[source].words[0];
    }
    zl_launch_options options = work->launch;
    options.stream = stream;
    return zl_launch_packed(work->kernel, &options, &filled, bytes, error);
}

static zl_status run(const zl_plan *plan, zl_stream *stream, const zl_slot *slots, zl_error **error) {
    void *scratch = NULL;
    OPS_TRY(zli_ops_begin(plan->ops, &stream, error));
    if (plan->scratch_bytes) OPS_TRY(zli_ops_borrow(plan->ops, stream, plan->scratch_bytes, &scratch, error));
    zl_status status = ZL_OK;
    for (size_t at = 0; !status && at < plan->passes.count; at++)
        status = launch(&plan->passes.items[at], stream, slots, scratch, error);
    zli_ops_give_back(stream, scratch);
    return status;
}

zl_status zli_problem_run(zl_ops *ops, zl_stream *stream, const problem *of, zl_error **error) {
    OPS_TRY(zli_ops_begin(ops, &stream, error));
    zl_plan plan = {ops, *of};
    zl_status status = of->plan(&plan, error);
    if (!status) status = run(&plan, stream, of->slots, error);
    ZLI_VECTOR_FREE(&plan.passes);
    return status;
}

zl_status zli_problem_plan(zl_ops *ops, const problem *of, zl_plan **plan, zl_error **error) {
    if (!ops || !plan) return zli_fail(error, ZL_ERROR_ARGUMENT, "`ops` or `plan` is NULL");
    zl_plan *made = zli_malloc(sizeof *made);
    if (!made) return zli_out_of_memory(error);
    *made = (zl_plan){ops, *of};
    zl_status status = of->plan(made, error);
    for (size_t at = 0; !status && at < made->passes.count; at++)
        status = zl_kernel_prepare(made->passes.items[at].kernel, made->passes.items[at].launch.block, NULL,
                                   error);
    if (status) zl_ops_plan_free(made);
    if (!status) *plan = made;
    return status;
}

void zl_ops_plan_free(zl_plan *plan) {
    if (plan) ZLI_VECTOR_FREE(&plan->passes);
    free(plan);
}

zl_status zl_ops_plan_run(const zl_plan *plan, zl_stream *stream, const zl_slot *slots, zl_error **error) {
    if (!plan || !slots) return zli_fail(error, ZL_ERROR_ARGUMENT, "`plan` or `slots` is NULL");
    const form *given = &plan->problem.form;
    unsigned count = FIRST_INPUT + given->call.input_count;
    bool is_aligned = true;
    for (unsigned slot = 0; slot < count; slot++) {
        if (!plan->alignments[slot]) continue;
        uint64_t address = slots[slot].words[0];
        if (!address || address % bytes_of(given->types[slot]))
            return zli_fail(error, ZL_ERROR_ARGUMENT,
                            "the address in slot %u is NULL, or is not aligned to %u bytes", slot,
                            bytes_of(given->types[slot]));
        is_aligned &= !(address & (plan->alignments[slot] - 1U));
    }
    if (is_aligned) return run(plan, stream, slots, error);
    problem moved = plan->problem;
    memcpy(moved.slots, slots, count * sizeof *slots);
    return zli_problem_run(plan->ops, stream, &moved, error);
}
