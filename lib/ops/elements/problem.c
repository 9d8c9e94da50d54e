// Broadcasting an operation's views, and laying its axes out over threads.
#include "ops/elements/plan.h"
#include "support/memory.h"

static void prepend_axes(problem *to, uint32_t count) {
    memmove(to->axes + count, to->axes, to->rank * sizeof *to->axes);
    for (uint32_t axis = 0; axis < count; axis++) to->axes[axis] = (walk_axis){1};
    to->rank += count;
}

zl_status zli_problem_add(problem *to, unsigned view, const zl_operand *operand, bool may_grow,
                          zl_error **error) {
    const zl_view *given = &operand->view;
    to->form.types[view] = (uint8_t)given->type;
    to->form.steps[view] = operand->by_value ? BY_VALUE : STEP_ANY;
    if (operand->by_value) memcpy(&to->slots[view], given->data, bytes_of(given->type));
    if (!operand->by_value) to->slots[view].words[0] = (uintptr_t)given->data;
    if (given->rank > to->rank) prepend_axes(to, given->rank - to->rank);
    for (uint32_t axis = 0; axis < given->rank; axis++) {
        walk_axis *common = &to->axes[to->rank - given->rank + axis];
        int64_t size = given->shape[axis];
        if (may_grow && common->size == 1) common->size = size;
        if (size != common->size && size != 1)
            return zli_fail(error, ZL_ERROR_ARGUMENT,
                            "axis %u of %s has the size %lld, which does not broadcast to %lld", axis,
                            view == OUT ? "`out`" : "an input", (long long)size, (long long)common->size);
        common->strides[view] = zli_view_stride(given, axis) * bytes_of(given->type);
    }
    zl_view whole = {(void *)to, ZL_NUMBER_U8, to->rank};
    for (uint32_t axis = 0; axis < to->rank; axis++) whole.shape[axis] = to->axes[axis].size;
    return zli_any_view_check(&whole, "inputs", false, error);
}

int64_t zli_axes_count(const walk_axis *axes, unsigned rank) {
    int64_t count = 1;
    for (unsigned axis = 0; axis < rank; axis++) count *= axes[axis].size;
    return count;
}

static uint8_t collect_axes(const problem *of, bool are_joined, bool in_order, walk_axis *axes) {
    uint32_t count = 0;
    for (uint32_t axis = of->rank; axis--;)
        if ((of->joined >> axis & 1) == are_joined) axes[count++] = of->axes[axis];
    if (!in_order) zli_walk_sort(axes, count, WALK_VIEWS);
    count = zli_walk_merge(axes, count);
    if (!count) axes[count++] = (walk_axis){1};
    return (uint8_t)count;
}

pass zli_pass_start(const problem *of, bool in_order) {
    pass work = {of->form, .arguments.divisor = of->divisor};
    form *f = &work.form;
    f->width = 1;
    f->rank = collect_axes(of, false, false, work.arguments.axes);
    f->joined_rank = collect_axes(of, true, in_order, work.arguments.axes + f->rank);
    for (unsigned view = 0; view < VIEWS; view++)
        work.sources[view] = f->steps[view] ? (uint8_t)view : NO_SOURCE;
    return work;
}

static bool allows_width(const zl_plan *plan, const pass *work, unsigned view, unsigned axis,
                         unsigned width) {
    const form *f = &work->form;
    const walk_axis *axes = work->arguments.axes;
    unsigned bytes = bytes_of(f->types[view]), source = work->sources[view];
    if (!axes[axis].strides[view]) return true;
    // A complex number fills an access well by itself, and its code is long.
    if (axes[axis].strides[view] != bytes || width * bytes > 16 || is_kind(f->types[view], KIND_COMPLEX))
        return false;
    uint64_t bits = source < VIEWS ? plan->problem.slots[source].words[0] : 0;
    for (unsigned other = 0; other < f->rank + f->joined_rank; other++)
        if (other != axis) bits |= (uint64_t)axes[other].strides[view];
    return bits % ((uint64_t)width * bytes) == 0;
}

bool zli_pass_is_large(const pass *work) {
    return zli_axes_count(work->arguments.axes, work->form.rank + work->form.joined_rank) >= 1 << 14;
}

unsigned zli_pass_width(const zl_plan *plan, const pass *work, unsigned axis, unsigned first_view) {
    const form *f = &work->form;
    if (is_on_cpu(plan) || !zli_pass_is_large(work)) return 1;
    unsigned width = MOST_WIDTH;
    for (unsigned view = first_view; view < VIEWS; view++)
        while (width > 1 && is_in_memory(f, view) && !allows_width(plan, work, view, axis, width)) width /= 2;
    return width;
}

static void find_steps(const form *f, const walk_axis *axis, uint8_t *steps) {
    for (unsigned view = 0; view < VIEWS; view++) {
        int64_t stride = axis->strides[view];
        steps[view] = !is_in_memory(f, view)               ? f->steps[view]
                      : !stride                            ? STEP_ZERO
                      : stride == bytes_of(f->types[view]) ? STEP_ONE
                                                           : STEP_ANY;
    }
}

void zli_pass_spread(pass *work, unsigned threads, unsigned width) {
    form *f = &work->form;
    arguments *to = &work->arguments;
    find_steps(f, to->axes, f->steps);
    if (f->joined_rank) find_steps(f, to->axes + f->rank, f->joined_steps);
    f->by_rows &= f->rank > 1;
    to->axes->size /= width;
    to->count = zli_axes_count(to->axes, f->by_rows ? 1 : f->rank);
    if (f->by_rows) to->axes->size = zli_divide_up(to->count, threads);
    to->groups.size = f->by_rows ? zli_axes_count(to->axes, f->rank) : zli_divide_up(to->count, threads);
}
