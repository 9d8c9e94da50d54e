// Writes the kernel that reduce.h describes.
#include "ops/elements/places.h"
#include "ops/elements/reduce.h"

// What is known of some elements. The position is that of the winner, if positions are wanted.
typedef struct state {
    number value, position;
} state;

static bool finds_positions(const form *f) { return is_in_memory(f, POSITIONS); }

// A predicate: whether a comes before b in the order of the minimum or the maximum.
static reg wins(const kernel *k, number a, number b) {
    const char *body = zli_ptx_format(k->w, "wins_%s", zli_function_name(k->form->join));
    return zli_ptx_is_nonzero(k->w, zli_ptx_paste(k->w, body, (number[]){a, b}, 2, ZL_NUMBER_BOOL));
}

static void take_if(const kernel *k, reg predicate, state best, state other) {
    zli_ptx_assign(k->w, best.value, zli_ptx_select(k->w, predicate, other.value, best.value));
    zli_ptx_assign(k->w, best.position, zli_ptx_select(k->w, predicate, other.position, best.position));
}

// ---- A lane's run. Offsets within a part have 32 bits.

typedef struct part {
    place results, first; // The places of the result's first element, and of the part's.
    reg begin;
    reg size;
} part;

static place place_in(const kernel *k, const part *of, reg offset) {
    reg wide = zli_ptx_value(k->w, 64, "cvt.u64.u32 %s", offset);
    if (k->form->joined_rank == 1) return zli_write_move_joined(k, of->first, wide);
    return zli_write_move_joined(k, of->results, zli_ptx_value(k->w, 64, "add.s64 %s, %s", of->begin, wide));
}

static number join_in_pairs(const kernel *k, const number *values, unsigned count) {
    if (count == 1) return *values;
    number left = join_in_pairs(k, values, count / 2),
           right = join_in_pairs(k, values + count / 2, count / 2);
    return zli_write_join(k->w, k->form->join, left, right);
}

// All loads come first and have no branch, so that they are in flight together. One past the end reads the
// last elements again, and the identity then stands in for them.
static void write_iteration(const kernel *k, const part *of, reg first_offset, state run) {
    writer *w = k->w;
    const form *f = k->form;
    number inputs[MOST_UNROLL][MOST_WIDTH][MOST_INPUTS], values[MOST_UNROLL * MOST_WIDTH] = {0};
    reg offsets[MOST_UNROLL], last = zli_ptx_value(w, 32, "sub.s32 %s, %u", of->size, f->width);
    for (unsigned access = 0; access < f->unroll; access++) {
        offsets[access] =
            zli_ptx_value(w, 32, "add.s32 %s, %u", first_offset, access * lanes_of(f) * f->width);
        reg bounded = zli_ptx_value(w, 32, "min.s32 %s, %s", offsets[access], last);
        zli_write_inputs(k, place_in(k, of, bounded), f->joined_steps, f->width, inputs[access]);
    }
    number identity = zli_write_identity(w, f->join, f->join_type), totals[MOST_UNROLL] = {0};
    for (unsigned access = 0; access < f->unroll; access++) {
        reg is_inside = zli_ptx_value(w, PREDICATE, "setp.le.s32 %s, %s", offsets[access], last);
        for (unsigned each = 0; each < f->width; each++) {
            number result = zli_write_function(w, &f->call, inputs[access][each]);
            values[each] = zli_write_element(w, f->join, f->join_type, f->skip_nans, result);
            if (!finds_positions(f)) continue;
            reg takes =
                zli_ptx_value(w, PREDICATE, "and.pred %s, %s", wins(k, values[each], run.value), is_inside);
            reg offset = zli_ptx_value(w, 32, "add.s32 %s, %u", offsets[access], each);
            take_if(k, takes, run, (state){values[each], {ZL_NUMBER_U32, {offset}}});
        }
        if (!finds_positions(f))
            totals[access] = zli_ptx_select(w, is_inside, join_in_pairs(k, values, f->width), identity);
    }
    if (!finds_positions(f))
        zli_ptx_assign(w, run.value,
                       zli_write_join(w, f->join, run.value, join_in_pairs(k, totals, f->unroll)));
}

// If no element beats the identity, all equal it, and the part's first is the winner.
static void write_run(const kernel *k, place results, reg part_number, reg lane, state total) {
    writer *w = k->w;
    const form *f = k->form;
    reg span = ARGUMENT(k, span);
    part of = {results, results, zli_ptx_value(w, 64, "mul.lo.s64 %s, %s", part_number, span)};
    reg left = zli_ptx_value(w, 64, "sub.s64 %s, %s", ARGUMENT(k, length), of.begin);
    of.size = zli_ptx_value(w, 32, "cvt.u32.u64 %s", zli_ptx_value(w, 64, "min.s64 %s, %s", left, span));
    if (f->joined_rank == 1) of.first = zli_write_move_joined(k, results, of.begin);
    state run = {total.value, zli_ptx_constant(w, ZL_NUMBER_U32, 0, 0)};
    reg narrow_lane = zli_ptx_value(w, 32, "cvt.u32.u64 %s", lane), done = zli_ptx_value(w, 32, "mov.b32 0");
    const char *again = zli_ptx_new_label(w), *after = zli_ptx_new_label(w);
    zli_ptx_line(w, "@%s bra %s", zli_ptx_value(w, PREDICATE, "setp.eq.s32 %s, 0", of.size), after);
    zli_ptx_place_label(w, again);
    zli_ptx_line(w, ".pragma \"nounroll\"");
    write_iteration(k, &of, zli_ptx_value(w, 32, "mad.lo.s32 %s, %u, %s", narrow_lane, f->width, done), run);
    zli_ptx_line(w, "add.s32 %s, %s, %u", done, done, chunk_of(f));
    zli_ptx_line(w, "@%s bra %s", zli_ptx_value(w, PREDICATE, "setp.lt.s32 %s, %s", done, of.size), again);
    zli_ptx_place_label(w, after);
    if (!finds_positions(f)) return;
    number position = zli_ptx_convert(w, run.position, ZL_NUMBER_I64);
    if (is_in_memory(f, EARLIER))
        zli_write_load(k, place_in(k, &of, run.position.parts[0]), EARLIER, f->joined_steps, 1, &position);
    else
        position.parts[0] = zli_ptx_value(w, 64, "add.s64 %s, %s", position.parts[0], of.begin);
    zli_ptx_assign(w, total.position, position);
}

// ---- The tree

static reg shared_address(const kernel *k, const char *array, zl_number type, reg thread) {
    reg base = zli_ptx_value(k->w, 64, "mov.u64 %s", array);
    return zli_ptx_value(k->w, 64, "add.s64 %s, %s", base,
                         zli_ptx_value(k->w, 64, "mul.lo.s64 %s, %u", thread, bytes_of(type)));
}

static void publish(const kernel *k, reg thread, state total) {
    zli_ptx_store(k->w, "shared", shared_address(k, "values", total.value.type, thread), 1, &total.value);
    if (finds_positions(k->form))
        zli_ptx_store(k->w, "shared", shared_address(k, "positions", ZL_NUMBER_I64, thread), 1,
                      &total.position);
}

static void join_with(const kernel *k, reg thread, state total) {
    writer *w = k->w;
    state other;
    zli_ptx_load(w, "shared", shared_address(k, "values", total.value.type, thread), total.value.type, 1,
                 &other.value);
    if (!finds_positions(k->form)) {
        zli_ptx_assign(w, total.value, zli_write_join(w, k->form->join, total.value, other.value));
        return;
    }
    zli_ptx_load(w, "shared", shared_address(k, "positions", ZL_NUMBER_I64, thread), ZL_NUMBER_I64, 1,
                 &other.position);
    reg loses = wins(k, total.value, other.value);
    reg is_earlier = zli_ptx_value(w, PREDICATE, "setp.lt.and.s64 %s, %s, !%s", other.position.parts[0],
                                   total.position.parts[0], loses);
    take_if(k, zli_ptx_value(w, PREDICATE, "or.pred %s, %s", wins(k, other.value, total.value), is_earlier),
            total, other);
}

// At each level the lower half of the lanes reads what the upper half wrote, so one barrier serves.
static void write_tree(const kernel *k, reg x, reg y, state total) {
    writer *w = k->w;
    const form *f = k->form;
    unsigned threads = (unsigned)f->block[0] * f->block[1];
    zli_ptx_line(w, ".shared .align 16 .b8 values[%u]", threads * bytes_of(total.value.type));
    if (finds_positions(f)) zli_ptx_line(w, ".shared .align 8 .b64 positions[%u]", threads);
    reg thread = zli_ptx_value(w, 64, "mad.lo.s64 %s, %u, %s", y, f->block[0], x);
    publish(k, thread, total);
    reg half = zli_ptx_value(w, 64, "mov.b64 %u", lanes_of(f) / 2);
    const char *again = zli_ptx_new_label(w), *idle = zli_ptx_new_label(w);
    zli_ptx_place_label(w, again);
    zli_ptx_line(w, "bar.sync 0");
    zli_ptx_line(w, "@%s bra %s",
                 zli_ptx_value(w, PREDICATE, "setp.ge.s64 %s, %s", f->lanes_along_x ? x : y, half), idle);
    join_with(
        k, zli_ptx_value(w, 64, "mad.lo.s64 %s, %u, %s", half, f->lanes_along_x ? 1U : f->block[0], thread),
        total);
    publish(k, thread, total);
    zli_ptx_place_label(w, idle);
    zli_ptx_line(w, "shr.u64 %s, %s, 1", half, half);
    zli_ptx_line(w, "@%s bra %s", zli_ptx_value(w, PREDICATE, "setp.ne.s64 %s, 0", half), again);
}

// ---- The results

// In f64, since a count may have more bits than f32.
static number divided(const kernel *k, number value) {
    value = zli_ptx_convert(k->w, value, part_count(value.type) == 2 ? ZL_NUMBER_COMPLEX_F64 : ZL_NUMBER_F64);
    for (unsigned each = 0; each < part_count(value.type); each++)
        value.parts[each] =
            zli_ptx_value(k->w, 64, "div.rn.f64 %s, %s", value.parts[each], ARGUMENT(k, divisor));
    return value;
}

static void store(const kernel *k, place at, unsigned view, number value) {
    if (!is_in_memory(k->form, view)) return;
    value = zli_ptx_convert(k->w, value, k->form->types[view]);
    zli_write_store(k, at, view, 1, &value);
}

void zli_write_reduction(const void *of, zli_text *ptx) {
    const form *f = of;
    writer *w = &(writer){0};
    kernel k = {w, f};
    reg group = NULL,
        part_number = zli_write_divide(&k, offsetof(arguments, groups), zli_write_start(&k), &group);
    reg x = zli_write_thread(&k, 'x'), y = zli_write_thread(&k, 'y'), lane = f->lanes_along_x ? x : y;
    located found = zli_write_locate(&k, group, f->lanes_along_x ? y : x, results_of_block(f), 1);
    state total = {zli_write_identity(w, f->join, f->join_type)};
    total.position = zli_ptx_constant(w, ZL_NUMBER_I64, 0, 0);
    const char *tree = zli_ptx_new_label(w);
    zli_ptx_line(w, "@%s bra %s", found.is_outside, tree);
    write_run(&k, found.at, part_number, lane, total);
    zli_ptx_place_label(w, tree);
    if (lanes_of(f) > 1) write_tree(&k, x, y, total);
    zli_ptx_line(w, "@%s bra %s",
                 zli_ptx_value(w, PREDICATE, "setp.ne.or.s64 %s, 0, %s", lane, found.is_outside), k.end);
    place results = zli_write_move(&k, found.at, offsetof(arguments, groups), NULL, part_number);
    store(&k, results, OUT, f->divides ? divided(&k, total.value) : total.value);
    store(&k, results, POSITIONS, total.position);
    zli_write_end(&k, finds_positions(f) ? "find_" : "reduce_", f->join, f->join_type, ptx);
}
