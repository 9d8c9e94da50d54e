// Elementwise functions: a thread reads its inputs, and writes one element or a few neighbours.
#include "ops/elements/places.h"
#include "ops/elements/plan.h"
#include "support/sized.h"

// ---- The kernel

// The view that GATHER or SCATTER reaches through offsets, or VIEWS.
static unsigned indexed_view(const form *f) {
    return f->call.function == ZL_FUNCTION_GATHER    ? FIRST_INPUT
           : f->call.function == ZL_FUNCTION_SCATTER ? OUT
                                                     : VIEWS;
}

static void add_offset(const kernel *k, place *at, unsigned view) {
    number offset;
    zli_write_load(k, *at, FIRST_INPUT + 1, k->form->steps, 1, &offset);
    offset = zli_ptx_convert(k->w, offset, ZL_NUMBER_I64);
    at->offsets[view] = zli_ptx_value(k->w, 64, "mad.lo.s64 %s, %u, %s", offset.parts[0],
                                      bytes_of(k->form->types[view]), at->offsets[view]);
}

static number place_of(const kernel *k, place at, unsigned neighbour) {
    reg first = zli_ptx_value(k->w, 64, "add.s64 %s, %s", at.offsets[PLACES], ARGUMENT(k, slots[PLACES]));
    return (number){ZL_NUMBER_I64, {zli_ptx_value(k->w, 64, "add.s64 %s, %u", first, neighbour)}};
}

static void write_elements(const kernel *k, place at) {
    const form *f = k->form;
    if (indexed_view(f) < VIEWS) add_offset(k, &at, indexed_view(f));
    number inputs[MOST_WIDTH][MOST_INPUTS], results[MOST_WIDTH];
    zli_write_inputs(k, at, f->steps, f->width, inputs);
    for (unsigned each = 0; each < f->width; each++) {
        if (f->call.function == ZL_FUNCTION_RANGE) inputs[each][PLACES - FIRST_INPUT] = place_of(k, at, each);
        number result = zli_write_function(k->w, &f->call, inputs[each]);
        results[each] = (f->call.function == WEIGHTED_SUM ? zli_ptx_convert_nearest
                                                          : zli_ptx_convert)(k->w, result, f->types[OUT]);
    }
    zli_write_store(k, at, OUT, f->width, results);
}

// The test is the same for 16 neighbouring threads, so the vectoriser makes it a plain branch.
static void write_unmasked_copy(const kernel *k, const located *found) {
    writer *w = k->w;
    const char *masked = zli_ptx_new_label(w);
    reg vector = zli_ptx_value(w, 64, "shr.u64 %s, 4", found->index);
    reg whole_vectors = zli_ptx_value(w, 64, "shr.u64 %s, 4", ARGUMENT(k, count));
    zli_ptx_line(w, "@%s bra %s", zli_ptx_value(w, PREDICATE, "setp.ge.u64 %s, %s", vector, whole_vectors),
                 masked);
    write_elements(k, found->at);
    zli_ptx_line(w, "bra %s", k->end);
    zli_ptx_place_label(w, masked);
}

static void write_kernel(const void *of, zli_text *ptx) {
    const form *f = of;
    writer w = {0};
    kernel k = {&w, f};
    reg block = zli_write_start(&k);
    located found = zli_write_locate(&k, block, zli_write_thread(&k, 'x'), f->block[0], f->width);
    if (f->has_unmasked_copy) write_unmasked_copy(&k, &found);
    zli_ptx_line(k.w, "@%s bra %s", found.is_outside, k.end);
    write_elements(&k, found.at);
    zli_write_end(&k, "", f->call.function, f->call.inputs[f->call.function == ZL_FUNCTION_WHERE], ptx);
}

// ---- Its launches

static zl_status add_pass(zl_plan *plan, pass work, unsigned width, zl_error **error) {
    form *f = &work.form;
    int64_t row = work.arguments.axes->size;
    unsigned threads = 256;
    if (is_on_cpu(plan)) { // A block costs the CPU as much as some dozens of elements.
        f->has_unmasked_copy = zli_pass_is_large(&work);
        f->by_rows = f->rank > 1 && row >= 24;
        threads = f->by_rows && row < 96 ? 32 : f->by_rows && row < 768 ? 128 : 1024;
    }
    f->block[0] = (uint16_t)threads;
    f->block[1] = 1;
    f->width = (uint8_t)width;
    zli_pass_spread(&work, threads, width);
    return zli_plan_add(plan, work, 1, error);
}

zl_status zli_plan_elementwise(zl_plan *plan, zl_error **error) {
    if (!zli_axes_count(plan->problem.axes, plan->problem.rank)) return ZL_OK;
    pass work = zli_pass_start(&plan->problem, false);
    form *f = &work.form;
    walk_axis *row = work.arguments.axes;
    f->write = write_kernel;
    f->joined_rank = 0;
    if (f->call.function == ZL_FUNCTION_RANGE) work.sources[PLACES] = NO_SOURCE;
    if (row->size == 1) // One element shares the kernel of dense views.
        for (unsigned view = 0; view < VIEWS; view++) row->strides[view] = bytes_of(f->types[view]);
    unsigned width = indexed_view(f) < VIEWS ? 1 : zli_pass_width(plan, &work, 0, OUT);
    if (f->rank > 1 && row->size % width) width = 1;
    int64_t rest = row->size % width;
    row->size -= rest;
    OPS_TRY(add_pass(plan, work, width, error));
    if (!rest) return ZL_OK;
    for (unsigned view = 0; view < VIEWS; view++)
        work.arguments.slots[view].words[0] = (uint64_t)(row->size * row->strides[view]);
    row->size = rest;
    return add_pass(plan, work, 1, error);
}

// ---- The calls

// A view of bytes from the address 0, so that an element's offset is its place.
static zl_status add_places(problem *to, const zl_view *out, zl_error **error) {
    zl_operand places = {zl_view_dense(NULL, ZL_NUMBER_U8, out->rank, out->shape)};
    return zli_problem_add(to, PLACES, &places, false, error);
}

static zl_status describe(const zl_elementwise *given, problem *made, zl_error **error) {
    zl_elementwise own;
    *made = (problem){zli_plan_elementwise};
    OPS_TRY(zli_read_options(ZLI_SIZED(zl_elementwise, type), given, &own, error));
    OPS_TRY(zli_function_resolve(own.function, own.inputs, own.convert ? &own.type : NULL, &made->form.call,
                                 error));
    OPS_TRY(zli_any_view_check(&own.out, "out", own.function != ZL_FUNCTION_SCATTER, error));
    if (own.function == ZL_FUNCTION_GATHER && own.inputs->by_value)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the first input of gather cannot be passed by value");
    OPS_TRY(zli_problem_add(made, OUT, &(zl_operand){own.out}, true, error));
    for (unsigned input = 0; input < made->form.call.input_count; input++)
        OPS_TRY(zli_problem_add(made, FIRST_INPUT + input, &own.inputs[input], false, error));
    return own.function == ZL_FUNCTION_RANGE ? add_places(made, &own.out, error) : ZL_OK;
}

zl_status zl_ops_apply(zl_ops *ops, zl_stream *stream, const zl_elementwise *elementwise, zl_error **error) {
    problem work;
    OPS_TRY(describe(elementwise, &work, error));
    return zli_problem_run(ops, stream, &work, error);
}

zl_status zl_ops_plan_apply(zl_ops *ops, const zl_elementwise *elementwise, zl_plan **plan,
                            zl_error **error) {
    problem work;
    if (plan) *plan = NULL;
    OPS_TRY(describe(elementwise, &work, error));
    return zli_problem_plan(ops, &work, plan, error);
}
