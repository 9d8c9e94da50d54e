// Checks a reduction, and cuts it into passes of the kernel that reduce.h describes.
#include "ops/elements/reduce.h"

#include "ops/elements/plan.h"
#include "support/memory.h"
#include "support/sized.h"

enum {
    THREADS = 256,
    MOST_ITERATIONS = 32, // A lane adds these one after another, so they bound the error of a sum.
    LEAST_ITERATIONS = 4, // In a part that is made only to fill the device.
    BLOCKS_A_MULTIPROCESSOR = 32,
};

// ---- Passes

static void set_block(form *f, bool lanes_along_x, unsigned lanes, unsigned results) {
    f->lanes_along_x = lanes_along_x && lanes > 1;
    f->block[!f->lanes_along_x] = (uint16_t)lanes;
    f->block[f->lanes_along_x] = (uint16_t)results;
}

// Neighbouring threads read neighbouring elements. Each shape of block is a kernel, so there are few.
static void choose_block(const zl_plan *plan, pass *work, int64_t results) {
    form *f = &work->form;
    const walk_axis *kept = work->arguments.axes, *joined = kept + f->rank;
    int64_t length = work->arguments.length;
    bool is_inner = results == 1 || zli_walk_reach(joined, WALK_VIEWS) < zli_walk_reach(kept, WALK_VIEWS);
    if (is_on_cpu(plan)) {
        bool has_lanes = length >= 64 && (is_inner || results < 8);
        set_block(f, true, has_lanes ? 8 : 1, has_lanes ? (results < 16 ? 1 : 16) : results < 256 ? 8 : 256);
        f->by_rows = !is_inner && !has_lanes && kept->size >= results_of_block(f);
        return;
    }
    unsigned lanes = 1;
    int64_t words = length * zli_divide_up(bytes_of(f->types[FIRST_INPUT]), 4);
    if (is_inner && words > 24)
        lanes = words <= 64 ? 4 : words <= 256 ? 8 : words <= 2048 && results > 8 ? 32 : THREADS;
    if (!is_inner && length > 64) lanes = results > 16 ? 8 : 64;
    set_block(f, is_inner, lanes, THREADS / lanes);
}

static void choose_accesses(const zl_plan *plan, pass *work) {
    form *f = &work->form;
    int64_t row = work->arguments.axes[f->rank].size;
    if (!is_in_memory(f, EARLIER)) f->width = (uint8_t)zli_pass_width(plan, work, f->rank, FIRST_INPUT);
    while (row % f->width) f->width /= 2;
    bool is_large = f->width > 1 || is_kind(f->join_type, KIND_COMPLEX) || f->call.input_count > 1;
    int64_t accesses = zli_divide_up(work->arguments.length, (int64_t)lanes_of(f) * f->width);
    f->unroll = accesses <= 2 ? 1 : accesses <= 4 || is_large ? MOST_UNROLL / 2 : MOST_UNROLL;
}

// Sets the span too.
static int64_t choose_parts(const zl_plan *plan, pass *work, int64_t results) {
    const form *f = &work->form;
    int64_t iterations = zli_divide_up(work->arguments.length, chunk_of(f));
    int64_t wanted =
        is_on_cpu(plan) ? 1 : (int64_t)plan->ops->info->multiprocessors * BLOCKS_A_MULTIPROCESSOR;
    int64_t each =
        zli_divide_up(iterations, zli_divide_up(wanted, zli_divide_up(results, results_of_block(f))));
    // The CPU walks down a strip of columns at a time, and its caches follow only a few dozen rows.
    bool walks_columns = is_on_cpu(plan) && !f->lanes_along_x && results > 8;
    each = (int64_t)zli_min(zli_max((uint64_t)each, LEAST_ITERATIONS),
                            walks_columns ? LEAST_ITERATIONS : MOST_ITERATIONS);
    work->arguments.span = each * chunk_of(f);
    return iterations ? zli_divide_up(iterations, each) : 1;
}

// Makes a view of `first` lie in working memory, from which a view of `second` reads it.
static void hand_over(zl_plan *plan, pass *first, unsigned written, pass *second, unsigned read,
                      zl_number type, int64_t parts) {
    unsigned rank = first->form.rank;
    int64_t results = zli_axes_count(first->arguments.axes, rank), bytes = bytes_of(type);
    zli_plan_scratch(plan, first, written, type, results * parts);
    second->form.types[read] = (uint8_t)type;
    second->form.steps[read] = STEP_ANY;
    second->sources[read] = SCRATCH;
    second->arguments.slots[read] = first->arguments.slots[written];
    bool parts_are_inner = first->form.lanes_along_x;
    int64_t stride = parts_are_inner ? parts * bytes : bytes;
    for (unsigned axis = 0; axis < rank; axis++) {
        first->arguments.axes[axis].strides[written] = second->arguments.axes[axis].strides[read] = stride;
        stride *= first->arguments.axes[axis].size;
    }
    first->arguments.groups.strides[written] = second->arguments.axes[rank].strides[read] =
        parts_are_inner ? bytes : results * bytes;
}

// Gives the pass that joins the parts of `first`, and takes over its outputs.
static pass join_parts(zl_plan *plan, pass *first, int64_t parts) {
    pass second = *first;
    form *f = &second.form;
    zl_number carrier = carrier_of(f->join_type);
    f->call = (signature){ZL_FUNCTION_COPY, 1, {(uint8_t)carrier}, (uint8_t)carrier};
    if (f->join_type != ZL_NUMBER_BOOL) f->join_type = (uint8_t)carrier;
    f->skip_nans = first->form.divides = false;
    f->joined_rank = f->width = 1;
    second.arguments.axes[f->rank] = (walk_axis){parts};
    for (unsigned view = FIRST_INPUT; view < POSITIONS; view++) {
        f->steps[view] = UNUSED;
        f->types[view] = 0;
        second.sources[view] = NO_SOURCE;
        for (unsigned axis = 0; axis < f->rank; axis++) second.arguments.axes[axis].strides[view] = 0;
    }
    hand_over(plan, first, OUT, &second, FIRST_INPUT, carrier, parts);
    if (is_in_memory(f, POSITIONS)) hand_over(plan, first, POSITIONS, &second, EARLIER, ZL_NUMBER_I64, parts);
    return second;
}

static zl_status add_passes(zl_plan *plan, pass work, zl_error **error) {
    form *f = &work.form;
    int64_t results = zli_axes_count(work.arguments.axes, f->rank);
    if (!results) return ZL_OK;
    work.arguments.length = zli_axes_count(work.arguments.axes + f->rank, f->joined_rank);
    choose_block(plan, &work, results);
    choose_accesses(plan, &work);
    int64_t parts = choose_parts(plan, &work, results);
    pass next = parts > 1 ? join_parts(plan, &work, parts) : work;
    zli_pass_spread(&work, results_of_block(f), 1);
    OPS_TRY(zli_plan_add(plan, work, parts, error));
    return parts > 1 ? add_passes(plan, next, error) : ZL_OK;
}

// The caller's `out` then takes positions, and the winners are kept only between passes.
static void move_out_to_positions(pass *work) {
    form *f = &work->form;
    f->types[POSITIONS] = f->types[OUT];
    f->steps[POSITIONS] = STEP_ANY;
    f->steps[OUT] = UNUSED;
    work->sources[POSITIONS] = OUT;
    work->sources[OUT] = NO_SOURCE;
    for (walk_axis *axis = work->arguments.axes; axis < work->arguments.axes + f->rank; axis++) {
        axis->strides[POSITIONS] = axis->strides[OUT];
        axis->strides[OUT] = 0;
    }
}

static zl_status plan_passes(zl_plan *plan, bool finds_positions, zl_error **error) {
    pass work = zli_pass_start(&plan->problem, finds_positions);
    work.form.write = zli_write_reduction;
    if (finds_positions) move_out_to_positions(&work);
    if (!zli_axes_count(plan->problem.axes, plan->problem.rank)) { // Nothing is read.
        work.form.joined_rank = 1;
        work.arguments.axes[work.form.rank] = (walk_axis){0};
        for (unsigned view = FIRST_INPUT; view < EARLIER; view++)
            if (is_in_memory(&work.form, view)) work.sources[view] = NO_SOURCE;
    }
    return add_passes(plan, work, error);
}

static zl_status plan_values(zl_plan *plan, zl_error **error) { return plan_passes(plan, false, error); }
static zl_status plan_positions(zl_plan *plan, zl_error **error) { return plan_passes(plan, true, error); }

// ---- The calls

static zl_status check_options(const zl_reduction *own, int64_t length, zl_error **error) {
    zl_number type = own->out.type;
    if (own->function >= ZL_FUNCTION_RANGE && own->function <= ZL_FUNCTION_SCATTER)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "a reduction cannot have the function %s",
                        zli_function_name(own->function));
    if (!length && zli_join_selects(own->join))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the %s of no elements is not defined",
                        zli_function_name(own->join));
    if (own->divisor != 0 && !is_kind(type, KIND_REAL | KIND_COMPLEX))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "`divisor` needs an `out` of real or complex numbers");
    if (!own->position) return ZL_OK;
    if ((own->join != ZL_FUNCTION_MINIMUM && own->join != ZL_FUNCTION_MAXIMUM) ||
        !is_kind(type, KIND_INTEGER))
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "`position` needs MINIMUM or MAXIMUM, and an `out` of integers");
    unsigned value_bits = 8 * bytes_of(type) - (zli_type(type)->name[0] == 'i');
    if (value_bits < 63 && (uint64_t)length > 1ULL << value_bits)
        return zli_fail(error, ZL_ERROR_LIMIT, "%s cannot hold the positions of %lld elements",
                        zli_number_name(type), (long long)length);
    return ZL_OK;
}

static zl_status describe(const zl_reduction *given, problem *made, zl_error **error) {
    zl_reduction own;
    OPS_TRY(zli_read_options(ZLI_SIZED(zl_reduction, divisor), given, &own, error));
    *made = (problem){own.position ? plan_positions : plan_values, .divisor = own.divisor};
    form *f = &made->form;
    OPS_TRY(zli_function_resolve(own.function, own.inputs, own.convert ? &own.type : NULL, &f->call, error));
    OPS_TRY(zli_any_view_check(&own.out, "out", true, error));
    for (unsigned input = 0; input < f->call.input_count; input++)
        OPS_TRY(zli_problem_add(made, FIRST_INPUT + input, &own.inputs[input], true, error));
    OPS_TRY(zli_problem_add(made, OUT, &(zl_operand){own.out}, false, error));
    int64_t length = 1;
    for (uint32_t axis = 0, missing = made->rank - own.out.rank; axis < made->rank; axis++) {
        if (axis >= missing && own.out.shape[axis - missing] != 1) continue;
        made->joined |= 1U << axis;
        length *= made->axes[axis].size;
    }
    zl_function join = own.join;
    zl_number type = own.position ? f->call.result : own.out.type;
    OPS_TRY(zli_join_resolve(&join, &type, error));
    f->join = (uint8_t)join;
    f->join_type = (uint8_t)type;
    f->skip_nans = own.skip_nans;
    f->divides = own.divisor != 0;
    return check_options(&own, length, error);
}

zl_status zl_ops_reduce(zl_ops *ops, zl_stream *stream, const zl_reduction *reduction, zl_error **error) {
    problem work;
    OPS_TRY(describe(reduction, &work, error));
    return zli_problem_run(ops, stream, &work, error);
}

zl_status zl_ops_plan_reduce(zl_ops *ops, const zl_reduction *reduction, zl_plan **plan, zl_error **error) {
    problem work;
    if (plan) *plan = NULL;
    OPS_TRY(describe(reduction, &work, error));
    return zli_problem_plan(ops, &work, plan, error);
}
