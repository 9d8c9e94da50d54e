/* A length whose prime factors are at most 7 takes one step if it fits in shared memory, and otherwise a step
 * for each of a few factors. Any other length becomes a convolution of such a length (Bluestein's algorithm).
 */
#include "ops/fft/axis.h"

#include "support/memory.h"

#include <math.h>

extern const char zli_fft_step_ptx[];

enum {
    USUAL_TILE_BYTES = 16 << 10, // So that several blocks share a multiprocessor.
    LEAST_LINES_ACROSS =
        4, // With fewer, a block would use only a part of each piece of memory that it fetches.
    MOST_BLOCKS = 1 << 22,
};

static const uint32_t radices[] = {8, 7, 5, 4, 3, 2};

static bool is_wide(const fft_work *work) { return work->type == ZL_NUMBER_COMPLEX_F64; }
static uint32_t capacity(const fft_work *work) {
    return FFT_TILE_BYTES / (uint32_t)zl_number_bytes(work->type);
}
static fft_divisor divisor(uint32_t value) {
    return (fft_divisor){value, (uint32_t)zli_divide_up(1U << 31, value)};
}

static fft_roots roots(uint32_t order) {
    double radians = acos(0) / order;
    return (fft_roots){radians, (float)(4.0 / order), (float)radians, order};
}

static bool is_smooth(uint32_t length) {
    for (size_t i = 0; i < ZLI_COUNT(radices); i++)
        while (length % radices[i] == 0) length /= radices[i];
    return length == 1;
}

bool zli_fft_is_buffered(const fft_work *work, uint32_t length) {
    return length > capacity(work) || !is_smooth(length);
}

zl_status zli_fft_borrow(const fft_work *work, zl_number type, zl_view *view) {
    zl_view like = *view;
    for (uint32_t axis = 0; axis < like.rank; axis++) {
        view->strides[axis] = 1;
        for (uint32_t other = 0; other < like.rank; other++) {
            long long own = llabs(like.strides[axis]), others = llabs(like.strides[other]);
            if (others < own || (others == own && other > axis)) view->strides[axis] *= like.shape[other];
        }
    }
    view->type = type;
    view->data = NULL;
    size_t bytes = (size_t)zli_view_count(view) * zl_number_bytes(type);
    return zli_ops_borrow(work->ops, work->stream, bytes, &view->data, work->error);
}

// ---- One step

static void choose_passes(fft_step *step, uint32_t length) {
    step->length = divisor(length);
    for (size_t i = 0; i < ZLI_COUNT(radices); i++)
        for (uint32_t radix = radices[i]; length % radix == 0; length /= radix)
            step->passes[step->pass_count++] =
                (fft_pass){divisor(radix), divisor(length / radix), roots(length)};
}

static void add_axis(fft_step *step, int64_t size, fft_place stride) {
    if (size > 1) step->axes[step->axis_count++] = (fft_axis){size, stride};
    step->line_count *= size;
}

static uint64_t distance(const fft_step *step, const fft_axis *axis, int side) {
    int64_t stride = side == FFT_IN ? step->in.stride : step->out.stride;
    return (uint64_t)llabs(axis->stride.offset[side] + axis->stride.index[side] * stride);
}

static uint64_t least_distance(const fft_step *step, const fft_axis *axis) {
    return zli_min(distance(step, axis, FFT_IN), distance(step, axis, FFT_OUT));
}

// A block gets lines that are neighbours in memory, and its threads walk each side the way that it lies.
static void arrange(const fft_work *work, fft_step *step) {
    fft_axis *axes = step->axes;
    for (uint32_t i = 1; i < step->axis_count; i++)
        for (uint32_t at = i; at && least_distance(step, &axes[at]) < least_distance(step, &axes[at - 1]);
             at--) {
            fft_axis moved = axes[at];
            axes[at] = axes[at - 1];
            axes[at - 1] = moved;
        }
    for (int i = 0; i < FFT_SIDES && step->axis_count; i++) {
        fft_side *side = i == FFT_IN ? &step->in : &step->out;
        side->is_across = distance(step, axes, i) < (uint64_t)llabs(side->stride * side->index_step);
    }
    uint32_t fitting = capacity(work) / step->length.value;
    uint64_t wanted = zli_max(fitting / (FFT_TILE_BYTES / USUAL_TILE_BYTES),
                              step->in.is_across || step->out.is_across ? 2 * LEAST_LINES_ACROSS : 1);
    uint64_t most = zli_min(zli_min(fitting, FFT_THREADS), (uint64_t)step->line_count);
    step->block_lines = divisor((uint32_t)zli_min(wanted, most));
}

static zl_status launch_step(const fft_work *work, fft_step *step) {
    arrange(work, step);
    size_t lines = step->block_lines.value, elements = zli_align(lines * step->length.value, FFT_TILE_GRAIN);
    zli_ops_recipe recipe = {zli_fft_step_ptx, is_wide(work) ? "fft_step_f64" : "fft_step_f32"};
    zl_launch_options launch = {.block = {FFT_THREADS},
                                .stream = work->stream,
                                .shared_bytes =
                                    lines * sizeof(fft_place) + elements * zl_number_bytes(work->type)};
    for (; step->first_line < step->line_count; step->first_line += MOST_BLOCKS * (int64_t)lines) {
        int64_t blocks = zli_divide_up(step->line_count - step->first_line, (int64_t)lines);
        launch.grid[0] = (uint32_t)zli_min((uint64_t)blocks, MOST_BLOCKS);
        OPS_TRY(zli_ops_launch(work->ops, &recipe, launch, step, sizeof *step, work->error));
    }
    return ZL_OK;
}

// ---- A smooth length

typedef struct factoring {
    uint32_t length, count, factors[FFT_MOST_STEPS];
} factoring;

// As few factors as will fit, and about equal: each prime, from the largest down, joins the least so far.
static factoring split(const fft_work *work, uint32_t length) {
    static const uint32_t primes[] = {7, 5, 3, 2};
    if (length <= capacity(work)) return (factoring){length, 1, {length}};
    for (factoring found = {length, 2};; found.count++) {
        uint32_t rest = length, largest = 1;
        for (uint32_t i = 0; i < found.count; i++) found.factors[i] = 1;
        for (size_t p = 0; p < ZLI_COUNT(primes); p++)
            for (; rest % primes[p] == 0; rest /= primes[p]) {
                uint32_t *least = found.factors;
                for (uint32_t i = 1; i < found.count; i++)
                    if (found.factors[i] < *least) least = &found.factors[i];
                *least *= primes[p];
                largest = (uint32_t)zli_max(largest, *least);
            }
        if (largest <= capacity(work) / LEAST_LINES_ACROSS) return found;
    }
}

static fft_side side_of(const fft_signal *signal, uint32_t axis, uint32_t index_step) {
    const zl_view *view = &signal->view;
    return (fft_side){view->data,
                      view->type,
                      view->shape[axis] > 1 ? view->strides[axis] : 0,
                      signal->length,
                      index_step,
                      signal->is_half,
                      .treatment = signal->treatment};
}

// An index has a digit for each factor, the first being the highest. Step `number` transforms along its digit
// and leaves it in its place, but for the last, which reverses the digits' order.
static zl_status run_step(const fft_work *work, uint32_t axis, const factoring *parts, uint32_t number,
                          const fft_signal *in, const fft_signal *out) {
    fft_step step = {.line_count = 1};
    for (uint32_t other = 0; other < in->view.rank; other++)
        if (other != axis)
            add_axis(&step, in->view.shape[other],
                     (fft_place){{in->view.strides[other], out->view.strides[other]}});
    bool is_last = number + 1 == parts->count;
    uint32_t weight = parts->length, reversed_weight = 1;
    for (uint32_t i = 0; i < number; i++) {
        weight /= parts->factors[i];
        add_axis(&step, parts->factors[i],
                 (fft_place){.index = {weight, is_last ? reversed_weight : weight}});
        reversed_weight *= parts->factors[i];
    }
    if (!is_last) step.twist = roots(weight);
    weight /= parts->factors[number];
    add_axis(&step, weight, (fft_place){.index = {1, 1}, .twist = 1});
    step.in = side_of(in, axis, weight);
    step.out = side_of(out, axis, is_last ? reversed_weight : weight);
    choose_passes(&step, parts->factors[number]);
    return launch_step(work, &step);
}

static zl_status borrow_signal(const fft_work *work, uint32_t axis, uint32_t length, zl_view like,
                               fft_signal *signal) {
    like.shape[axis] = length;
    *signal = zli_fft_plain(like, axis);
    return zli_fft_borrow(work, work->type, &signal->view);
}

static zl_status transform_smooth(const fft_work *work, uint32_t axis, uint32_t length, const fft_signal *in,
                                  const fft_signal *out) {
    factoring parts = split(work, length);
    fft_signal middle = {0};
    zl_status status = parts.count > 1 ? borrow_signal(work, axis, length, in->view, &middle) : ZL_OK;
    for (uint32_t i = 0; i < parts.count && !status; i++)
        status = run_step(work, axis, &parts, i, i ? &middle : in, i + 1 < parts.count ? &middle : out);
    zli_ops_give_back(work->stream, middle.view.data);
    return status;
}

// ---- Any other length

// A smooth length, at most a quarter more than is needed, in which the convolution does not wrap.
static uint32_t padded_length(uint32_t length) {
    uint32_t least = 2 * length - 1, unit = 1;
    while (zli_divide_up(least, unit) > 8) unit *= 2;
    return (uint32_t)zli_divide_up(least, unit) * unit;
}

// Fills in the chirp, and the spectrum of its filter.
static zl_status make_tables(const fft_work *work, const fft_chirp *job) {
    zli_ops_recipe recipe = {zli_fft_step_ptx, is_wide(work) ? "chirp_f64" : "chirp_f32"};
    zl_launch_options launch = {.grid = {(uint32_t)zli_divide_up(job->padded, FFT_THREADS)},
                                .block = {FFT_THREADS},
                                .stream = work->stream};
    OPS_TRY(zli_ops_launch(work->ops, &recipe, launch, job, sizeof *job, work->error));
    fft_signal filter = zli_fft_plain((zl_view){job->filter, work->type, 1, {job->padded}, {1}}, 0),
               spectrum = filter;
    spectrum.treatment.scale = 1.0 / job->padded;
    return transform_smooth(work, 0, job->padded, &filter, &spectrum);
}

// out = chirp * convolution(chirp * in, filter). An inverse transform is a forward one between conjugates.
static zl_status convolve(const fft_work *work, uint32_t axis, const fft_chirp *job, fft_signal in,
                          fft_signal out) {
    fft_signal middle;
    OPS_TRY(borrow_signal(work, axis, job->padded, in.view, &middle));
    fft_signal filtered = middle, conjugated = middle;
    in.treatment.factors = out.treatment.factors = job->chirp;
    filtered.treatment.factors = job->filter;
    conjugated.treatment.conjugates = out.treatment.conjugates = true;
    zl_status status = transform_smooth(work, axis, job->padded, &in, &filtered);
    if (!status) status = transform_smooth(work, axis, job->padded, &conjugated, &out);
    zli_ops_give_back(work->stream, middle.view.data);
    return status;
}

zl_status zli_fft_axis(const fft_work *work, uint32_t axis, bool is_inverse, fft_signal in, fft_signal out) {
    if (is_smooth(in.length)) {
        in.treatment.conjugates = out.treatment.conjugates = is_inverse;
        return transform_smooth(work, axis, in.length, &in, &out);
    }
    fft_chirp job = {.length = in.length, padded_length(in.length), roots(2 * in.length), is_inverse};
    size_t bytes = zl_number_bytes(work->type);
    OPS_TRY(zli_ops_borrow(work->ops, work->stream, ((size_t)job.padded + job.length) * bytes, &job.filter,
                           work->error));
    job.chirp = (char *)job.filter + job.padded * bytes;
    zl_status status = make_tables(work, &job);
    if (!status) status = convolve(work, axis, &job, in, out);
    zli_ops_give_back(work->stream, job.filter);
    return status;
}
