/* Scans. A thread walks along one part of one line. If there are too few lines to fill the device, they are
 * cut into parts: one pass finds each part's total, the totals are scanned, and a last pass starts each part
 * from the total of those before it. */
#include "ops/elements/places.h"
#include "ops/elements/plan.h"
#include "support/sized.h"

// ---- The kernel

// Gives a predicate: whether the total has elements. The first is not joined with the identity, which would
// change a negative zero or a complex infinity.
static reg start_total(const kernel *k, place at, reg part, number total) {
    writer *w = k->w;
    if (!is_in_memory(k->form, EARLIER)) return zli_ptx_value(w, PREDICATE, "mov.pred 0");
    reg has_earlier = zli_ptx_value(w, PREDICATE, "setp.ne.s64 %s, 0", part);
    const char *skip = zli_ptx_new_label(w);
    zli_ptx_line(w, "@!%s bra %s", has_earlier, skip);
    number earlier;
    zli_write_load(k, at, EARLIER, k->form->steps, 1, &earlier);
    zli_ptx_assign(w, total, earlier);
    zli_ptx_place_label(w, skip);
    return has_earlier;
}

static void write_iteration(const kernel *k, place at, reg has_elements, number total) {
    writer *w = k->w;
    const form *f = k->form;
    number values[MOST_WIDTH];
    zli_write_load(k, at, FIRST_INPUT, f->joined_steps, f->width, values);
    for (unsigned each = 0; each < f->width; each++) {
        number element = zli_write_element(w, f->join, f->join_type, f->skip_nans, values[each]);
        number joined = zli_write_join(w, f->join, total, element);
        if (!each) joined = zli_ptx_select(w, has_elements, joined, element);
        zli_ptx_assign(w, total, joined);
        values[each] = zli_ptx_convert(w, joined, f->types[OUT]);
    }
    zli_ptx_line(w, "mov.pred %s, 1", has_elements);
    if (!f->only_totals) zli_write_store(k, at, OUT, f->width, values);
}

static void write_kernel(const void *of, zli_text *ptx) {
    const form *f = of;
    writer *w = &(writer){0};
    kernel k = {w, f};
    reg block = zli_write_start(&k);
    located found = zli_write_locate(&k, block, zli_write_thread(&k, 'x'), f->block[0], 1);
    zli_ptx_line(w, "@%s bra %s", found.is_outside, k.end);
    reg part = f->parts_axis < f->rank ? found.positions[f->parts_axis] : zli_ptx_value(w, 64, "mov.b64 0");
    reg span = ARGUMENT(&k, span), begin = zli_ptx_value(w, 64, "mul.lo.s64 %s, %s", part, span);
    reg left = zli_ptx_value(w, 64, "sub.s64 %s, %s", ARGUMENT(&k, length), begin);
    reg size = zli_ptx_value(w, 64, "min.s64 %s, %s", left, span), done = zli_ptx_value(w, 64, "mov.b64 0");
    number total = zli_write_identity(w, f->join, f->join_type);
    reg has_elements = start_total(&k, found.at, part, total);
    const char *again = zli_ptx_new_label(w);
    zli_ptx_place_label(w, again);
    write_iteration(&k, zli_write_move_joined(&k, found.at, done), has_elements, total);
    zli_ptx_line(w, "add.s64 %s, %s, %u", done, done, f->width);
    zli_ptx_line(w, "@%s bra %s", zli_ptx_value(w, PREDICATE, "setp.lt.s64 %s, %s", done, size), again);
    if (f->only_totals) zli_write_store(&k, found.at, OUT, 1, &total);
    zli_write_end(&k, f->only_totals ? "scan_totals_" : "scan_", f->join, f->join_type, ptx);
}

// ---- Passes

static zl_status add_pass(zl_plan *plan, pass work, zl_error **error) {
    form *f = &work.form;
    int64_t threads = zli_axes_count(work.arguments.axes, f->rank);
    f->block[0] = !is_on_cpu(plan) ? 128 : threads >= 64 * (int64_t)plan->ops->info->multiprocessors ? 16 : 1;
    f->block[1] = 1;
    f->width = (uint8_t)zli_pass_width(plan, &work, f->rank, OUT);
    while (work.arguments.length % f->width) f->width /= 2;
    zli_pass_spread(&work, f->block[0], 1);
    return zli_plan_add(plan, work, 1, error);
}

// Adds a kept axis that counts parts: first if the lines are the innermost axis, and otherwise last.
static void cut_lines(pass *work, int64_t span, bool is_inner) {
    form *f = &work->form;
    walk_axis *axes = work->arguments.axes, line = axes[f->rank], parts = {zli_divide_up(line.size, span)};
    for (unsigned view = 0; view < VIEWS; view++) parts.strides[view] = line.strides[view] * span;
    if (axes->size == 1) f->rank = 0;
    f->parts_axis = is_inner ? 0 : f->rank;
    if (is_inner) memmove(axes + 1, axes, f->rank * sizeof *axes);
    axes[f->parts_axis] = parts;
    line.size = work->arguments.span = span;
    axes[++f->rank] = line;
}

// The pass that scans in place what `totals` writes.
static pass scan_of_totals(const pass *totals) {
    pass scan = *totals;
    form *f = &scan.form;
    walk_axis *axes = scan.arguments.axes, parts = axes[f->parts_axis];
    memmove(axes + f->parts_axis, axes + f->parts_axis + 1, (f->rank - f->parts_axis - 1U) * sizeof *axes);
    if (f->rank > 1)
        f->rank--;
    else
        *axes = (walk_axis){1};
    axes[f->rank] = parts;
    for (unsigned axis = 0; axis <= f->rank; axis++)
        axes[axis].strides[FIRST_INPUT] = axes[axis].strides[OUT];
    f->join_type = f->types[FIRST_INPUT] = f->types[OUT];
    f->only_totals = f->skip_nans = false;
    scan.sources[FIRST_INPUT] = SCRATCH;
    scan.arguments.slots[FIRST_INPUT] = scan.arguments.slots[OUT];
    return scan;
}

// Gives the length of a part, or 0 if lines stay whole. Along the innermost axis, a GPU's neighbouring
// threads share their accesses only if parts are very short.
static int64_t choose_span(const zl_plan *plan, int64_t lines, int64_t length, bool is_inner) {
    int64_t cores = plan->ops->info->multiprocessors;
    if (is_on_cpu(plan)) return length > 1 << 18 && 2 * lines < cores ? 1 << 16 : 0;
    if (length <= 128) return 0;
    if (is_inner && lines * length > 1 << 18) return 8;
    return lines < cores * 512 ? 32 : 0;
}

static zl_status add_passes(zl_plan *plan, pass work, zl_error **error) {
    form *f = &work.form;
    walk_axis *axes = work.arguments.axes, *line = axes + f->rank;
    int64_t lines = zli_axes_count(axes, f->rank);
    bool is_inner = lines == 1 || zli_walk_reach(line, WALK_VIEWS) < zli_walk_reach(axes, WALK_VIEWS);
    int64_t span = choose_span(plan, lines, line->size, is_inner);
    work.arguments.length = work.arguments.span = line->size;
    f->parts_axis = UINT8_MAX;
    if (!span) return add_pass(plan, work, error);

    cut_lines(&work, span, is_inner);
    pass totals = work;
    zl_number carrier = carrier_of(f->join_type);
    totals.form.only_totals = true;
    zli_plan_scratch(plan, &totals, OUT, carrier, zli_axes_count(axes, f->rank));
    int64_t stride = bytes_of(carrier);
    for (unsigned axis = 0; axis < f->rank; axis++) {
        totals.arguments.axes[axis].strides[OUT] = axes[axis].strides[EARLIER] = stride;
        stride *= axes[axis].size;
    }
    totals.arguments.axes[f->rank].strides[OUT] = 0;
    f->types[EARLIER] = (uint8_t)carrier;
    f->steps[EARLIER] = STEP_ANY;
    work.sources[EARLIER] = SCRATCH;
    work.arguments.slots[EARLIER].words[0] = // A part reads the total of the one before it.
        totals.arguments.slots[OUT].words[0] - (uint64_t)axes[f->parts_axis].strides[EARLIER];
    OPS_TRY(add_pass(plan, totals, error));
    OPS_TRY(add_passes(plan, scan_of_totals(&totals), error));
    return add_pass(plan, work, error);
}

static zl_status plan_scan(zl_plan *plan, zl_error **error) {
    if (!zli_axes_count(plan->problem.axes, plan->problem.rank)) return ZL_OK;
    pass work = zli_pass_start(&plan->problem, true);
    work.form.write = write_kernel;
    return add_passes(plan, work, error);
}

// ---- The calls

static zl_status describe(const zl_scan *given, problem *made, zl_error **error) {
    zl_scan own;
    OPS_TRY(zli_read_options(ZLI_SIZED(zl_scan, skip_nans), given, &own, error));
    OPS_TRY(zli_any_view_check(&own.x, "x", false, error));
    OPS_TRY(zli_any_view_check(&own.out, "out", true, error));
    OPS_TRY(zli_shape_check(&own.out, "out", &own.x, false, error));
    if (own.axis >= own.x.rank)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "`x` has %u axes, and so no axis %u", own.x.rank, own.axis);
    zl_number type = own.out.type;
    OPS_TRY(zli_join_resolve(&own.join, &type, error));
    *made = (problem){plan_scan,
                      {.call.input_count = 1,
                       .join = (uint8_t)own.join,
                       .join_type = (uint8_t)type,
                       .skip_nans = own.skip_nans},
                      .joined = 1U << own.axis};
    OPS_TRY(zli_problem_add(made, OUT, &(zl_operand){own.out}, true, error));
    return zli_problem_add(made, FIRST_INPUT, &(zl_operand){own.x}, false, error);
}

zl_status zl_ops_scan(zl_ops *ops, zl_stream *stream, const zl_scan *scan, zl_error **error) {
    problem work;
    OPS_TRY(describe(scan, &work, error));
    return zli_problem_run(ops, stream, &work, error);
}

zl_status zl_ops_plan_scan(zl_ops *ops, const zl_scan *scan, zl_plan **plan, zl_error **error) {
    problem work;
    if (plan) *plan = NULL;
    OPS_TRY(describe(scan, &work, error));
    return zli_problem_plan(ops, &work, plan, error);
}
