#include "ops/elements/places.h"

reg zli_write_argument(const kernel *k, size_t offset) {
    return zli_ptx_value(k->w, 64, "ld.param.b64 [arguments+%zu]", offset);
}

static reg widened(const kernel *k, reg narrow) { return zli_ptx_value(k->w, 64, "cvt.u64.u32 %s", narrow); }

reg zli_write_thread(const kernel *k, char axis) {
    return widened(k, zli_ptx_value(k->w, 32, "mov.u32 %%tid.%c", axis));
}

reg zli_write_start(kernel *k) {
    writer *w = k->w;
    k->end = zli_ptx_new_label(w);
    reg block = widened(k, zli_ptx_value(w, 32, "mov.u32 %%ctaid.x"));
    if (!k->form->is_wide) return block;
    reg row = widened(k, zli_ptx_value(w, 32, "mov.u32 %%ctaid.y"));
    reg row_length = widened(k, zli_ptx_value(w, 32, "mov.u32 %%nctaid.x"));
    block = zli_ptx_value(w, 64, "mad.lo.u64 %s, %s, %s", row, row_length, block);
    reg is_past = zli_ptx_value(w, PREDICATE, "setp.ge.u64 %s, %s", block, ARGUMENT(k, blocks));
    zli_ptx_line(w, "@%s bra %s", is_past, k->end);
    return block;
}

void zli_write_end(const kernel *k, const char *prefix, unsigned function, zl_number type, zli_text *ptx) {
    zli_ptx_place_label(k->w, k->end);
    const char *name =
        zli_ptx_format(k->w, "%s%s_%s", prefix, zli_function_name(function), zli_type(type)->name);
    zli_ptx_finish(k->w, name, argument_bytes(k->form), k->form->block, ptx);
}

reg zli_write_divide(const kernel *k, size_t axis, reg index, reg *rest) {
    writer *w = k->w;
    if (k->form->is_wide) {
        reg size = zli_write_argument(k, axis + offsetof(walk_axis, size));
        reg quotient = zli_ptx_value(w, 64, "div.u64 %s, %s", index, size);
        *rest = zli_ptx_value(w, 64, "sub.u64 %s, %s", index,
                              zli_ptx_value(w, 64, "mul.lo.u64 %s, %s", quotient, size));
        return quotient;
    }
    reg size = zli_ptx_value(w, 32, "ld.param.b32 [arguments+%zu]", axis + offsetof(walk_axis, size));
    reg multiplier =
        zli_ptx_value(w, 32, "ld.param.b32 [arguments+%zu]", axis + offsetof(walk_axis, multiplier));
    reg shift = zli_ptx_value(w, 32, "ld.param.b32 [arguments+%zu]", axis + offsetof(walk_axis, shift));
    reg narrow = zli_ptx_value(w, 32, "cvt.u32.u64 %s", index);
    reg scaled = zli_ptx_value(w, 32, "mad.hi.u32 %s, %s, %s", narrow, multiplier, narrow);
    reg quotient = zli_ptx_value(w, 32, "shr.u32 %s, %s", scaled, shift);
    reg taken = zli_ptx_value(w, 32, "mul.lo.u32 %s, %s", quotient, size);
    *rest = widened(k, zli_ptx_value(w, 32, "sub.u32 %s, %s", narrow, taken));
    return widened(k, quotient);
}

place zli_write_move(const kernel *k, place from, size_t axis, const uint8_t *steps, reg position) {
    for (unsigned view = 0; view < VIEWS; view++) {
        if (!is_in_memory(k->form, view) || (steps && steps[view] == STEP_ZERO)) continue;
        const char *stride =
            steps && steps[view] == STEP_ONE
                ? zli_ptx_format(k->w, "%u", bytes_of(k->form->types[view]))
                : zli_write_argument(k, axis + offsetof(walk_axis, strides) + view * sizeof(int64_t));
        from.offsets[view] =
            zli_ptx_value(k->w, 64, "mad.lo.s64 %s, %s, %s", position, stride, from.offsets[view]);
    }
    return from;
}

static size_t axis_at(unsigned axis) { return offsetof(arguments, axes) + axis * sizeof(walk_axis); }

static void split(const kernel *k, unsigned first_axis, unsigned rank, reg index, reg *positions) {
    for (unsigned axis = 0; axis + 1 < rank; axis++)
        index = zli_write_divide(k, axis_at(first_axis + axis), index, &positions[axis]);
    positions[rank - 1] = index;
}

place zli_write_move_joined(const kernel *k, place from, reg index) {
    const form *f = k->form;
    reg positions[ZL_VIEW_MAX_RANK] = {0};
    split(k, f->rank, f->joined_rank, index, positions);
    for (unsigned axis = 0; axis < f->joined_rank; axis++)
        from =
            zli_write_move(k, from, axis_at(f->rank + axis), axis ? NULL : f->joined_steps, positions[axis]);
    return from;
}

located zli_write_locate(const kernel *k, reg group, reg thread, unsigned threads, unsigned width) {
    writer *w = k->w;
    const form *f = k->form;
    located found = {0};
    if (f->by_rows) split(k, 0, f->rank, group, found.positions);
    reg index = zli_ptx_value(w, 64, "mad.lo.s64 %s, %u, %s", f->by_rows ? found.positions[0] : group,
                              threads, thread);
    found.index = index;
    found.is_outside = zli_ptx_value(w, PREDICATE, "setp.ge.s64 %s, %s", index, ARGUMENT(k, count));
    if (f->by_rows) found.positions[0] = index;
    if (!f->by_rows) split(k, 0, f->rank, index, found.positions);
    if (width > 1) found.positions[0] = zli_ptx_value(w, 64, "mul.lo.s64 %s, %u", found.positions[0], width);
    reg zero = zli_ptx_value(w, 64, "mov.b64 0");
    for (unsigned view = 0; view < VIEWS; view++) found.at.offsets[view] = zero;
    for (unsigned axis = f->rank; axis--;)
        found.at = zli_write_move(k, found.at, axis_at(axis), axis ? NULL : f->steps, found.positions[axis]);
    return found;
}

static size_t slot_at(unsigned view) { return offsetof(arguments, slots) + view * sizeof(zl_slot); }

static reg address_of(const kernel *k, place at, unsigned view) {
    reg base = zli_ptx_value(k->w, 64, "cvta.to.global.u64 %s", zli_write_argument(k, slot_at(view)));
    return zli_ptx_value(k->w, 64, "add.s64 %s, %s", base, at.offsets[view]);
}

void zli_write_load(const kernel *k, place at, unsigned view, const uint8_t *steps, unsigned width,
                    number *values) {
    zl_number type = k->form->types[view];
    unsigned count = steps[view] == STEP_ONE ? width : 1;
    if (is_in_memory(k->form, view))
        zli_ptx_load(k->w, "global", address_of(k, at, view), type, count, values);
    else
        zli_ptx_load(k->w, "param", zli_ptx_format(k->w, "arguments+%zu", slot_at(view)), type, 1, values);
    for (; count < width; count++) values[count] = values[0];
}

void zli_write_store(const kernel *k, place at, unsigned view, unsigned width, const number *values) {
    zli_ptx_store(k->w, "global", address_of(k, at, view), width, values);
}

// A term of a weighted sum is not read if its factor, the next view, is 0.
static void load_term(const kernel *k, place at, unsigned view, const uint8_t *steps, unsigned width,
                      number *values) {
    writer *w = k->w;
    number factor, loaded[MOST_WIDTH];
    zli_write_load(k, at, view + 1, steps, 1, &factor);
    for (unsigned each = 0; each < width; each++)
        values[each] = zli_ptx_constant(w, k->form->types[view], 0, 0);
    const char *skip = zli_ptx_new_label(w);
    zli_ptx_line(w, "@!%s bra %s", zli_ptx_is_nonzero(w, factor), skip);
    zli_write_load(k, at, view, steps, width, loaded);
    for (unsigned each = 0; each < width; each++) zli_ptx_assign(w, values[each], loaded[each]);
    zli_ptx_place_label(w, skip);
}

static bool may_be_skipped(const form *f, unsigned input) {
    bool is_term = input == 2 || (input == 0 && !(f->call.options & ALWAYS_READ_A));
    return f->call.function == WEIGHTED_SUM && is_term && is_in_memory(f, FIRST_INPUT + input + 1);
}

void zli_write_inputs(const kernel *k, place at, const uint8_t *steps, unsigned width,
                      number (*inputs)[MOST_INPUTS]) {
    for (unsigned input = 0; input < k->form->call.input_count; input++) {
        number values[MOST_WIDTH];
        (may_be_skipped(k->form, input) ? load_term : zli_write_load)(k, at, FIRST_INPUT + input, steps,
                                                                      width, values);
        for (unsigned each = 0; each < width; each++) inputs[each][input] = values[each];
    }
}
