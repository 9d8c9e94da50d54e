// A block reads its lines into shared memory, transforms them in place by decimation in frequency, and undoes
// the reversal of their digits as it writes them.
#include "ops/fft/butterflies.cuh"

extern __shared__ __attribute__((aligned(16))) char shared_memory[];

constexpr int READS_IN_FLIGHT = 4; // For each thread.

struct division {
    uint32_t quotient, remainder;
};

DEVICE division divide(uint32_t number, fft_divisor by) {
    uint32_t quotient = __nvvm_mulhi_ui(2 * number, by.reciprocal);
    return {quotient, number - quotient * by.value};
}

template <class T> struct tile {
    fft_place *places;
    complex<T> *elements;
    uint32_t lines;

    DEVICE complex<T> &operator[](uint32_t at) const {
        return elements[at ^ (at >> 4 ^ at >> 8) % FFT_TILE_GRAIN];
    }
};

struct element {
    uint32_t line, at;
};

DEVICE element element_of(const fft_step &step, const fft_side &side, uint32_t number) {
    division parts = divide(number, side.is_across ? step.block_lines : step.length);
    return side.is_across ? element{parts.remainder, parts.quotient}
                          : element{parts.quotient, parts.remainder};
}

DEVICE fft_place place_of(const fft_step &step, uint64_t line) {
    fft_place place = {};
    ROLLED for (uint32_t i = 0; i < step.axis_count; i++) {
        const fft_axis &axis = step.axes[i];
        uint64_t outer = i + 1 < step.axis_count ? line / axis.size : 0, digit = line - outer * axis.size;
        UNROLL for (int side = 0; side < FFT_SIDES; side++) {
            place.offset[side] += int64_t(digit) * axis.stride.offset[side];
            place.index[side] += uint32_t(digit) * axis.stride.index[side];
        }
        place.twist += uint32_t(digit) * axis.stride.twist;
        line = outer;
    }
    return place;
}

// As with_type, for the types of one precision alone.
template <class T, class Use> DEVICE void with_data(const fft_side &side, Use use) {
    if constexpr (sizeof(T) == sizeof(float)) {
        if (side.type == ZL_NUMBER_F16) return use((f16 *)side.data);
        if (side.type == ZL_NUMBER_COMPLEX_F16) return use((complex<f16> *)side.data);
    }
    bool is_real = side.type == ZL_NUMBER_F32 || side.type == ZL_NUMBER_F64;
    is_real ? use((T *)side.data) : use((complex<T> *)side.data);
}

template <class T> DEVICE complex<T> treat(const fft_treatment &treatment, complex<T> value, uint32_t index) {
    if (treatment.conjugates) value = conjugate(value);
    if (treatment.factors) value = value * ((const complex<T> *)treatment.factors)[index];
    return value * T(treatment.scale);
}

DEVICE bool is_mirrored(const fft_side &side, uint32_t index) {
    return side.is_half && index > side.length / 2;
}
DEVICE bool is_own_mirror(const fft_side &side, uint32_t index) {
    return side.is_half && (!index || 2 * index == side.length);
}

template <class T> DEVICE void read(const fft_step &step, const tile<T> &tile) {
    const fft_side &in = step.in;
    uint32_t count = step.block_lines.value * step.length.value;
    ROLLED for (uint32_t first = threadIdx.x; first < count; first += READS_IN_FLIGHT * FFT_THREADS) {
        uint32_t index[READS_IN_FLIGHT], target[READS_IN_FLIGHT];
        int64_t offset[READS_IN_FLIGHT];
        complex<T> values[READS_IN_FLIGHT];
        // A thread with no element reads the signal's first, so that no branch parts the loads.
        UNROLL for (int i = 0; i < READS_IN_FLIGHT; i++) {
            auto [line, at] = element_of(step, in, first + i * FFT_THREADS);
            bool exists = line < tile.lines && at < step.length.value;
            const fft_place &place = tile.places[exists ? line : 0];
            target[i] = exists ? line * step.length.value + at : count;
            index[i] = exists ? place.index[FFT_IN] + at * in.index_step : 0;
            uint32_t stored = is_mirrored(in, index[i]) ? in.length - index[i] : index[i];
            offset[i] = place.offset[FFT_IN] + (index[i] < in.length ? stored : 0) * in.stride;
        }
        with_data<T>(in, [&](auto *data) {
            UNROLL for (int i = 0; i < READS_IN_FLIGHT; i++) values[i] = convert<complex<T>>(data[offset[i]]);
        });
        UNROLL for (int i = 0; i < READS_IN_FLIGHT; i++) {
            if (is_mirrored(in, index[i])) values[i] = conjugate(values[i]);
            if (is_own_mirror(in, index[i])) values[i].imaginary = 0;
            if (target[i] < count)
                tile[target[i]] =
                    index[i] < in.length ? treat(in.treatment, values[i], index[i]) : complex<T>{};
        }
    }
}

// Only the powers of two are computed directly. Any other is a product of at most three of those.
template <class T, int radix>
DEVICE void twiddle(complex<T> (&x)[radix], const fft_roots &roots, uint32_t power) {
    complex<T> factors[radix];
    UNROLL for (int k = 1; k < radix; k++) {
        int lowest = k & -k;
        factors[k] = k == lowest ? root<T>(roots, k * power) : factors[lowest] * factors[k - lowest];
        x[k] = x[k] * factors[k];
    }
}

template <int radix, class T>
DEVICE void run_pass(const fft_pass &pass, const tile<T> &tile, uint32_t count) {
    uint32_t span = pass.span.value;
    ROLLED for (uint32_t number = threadIdx.x; number < count / radix; number += FFT_THREADS) {
        auto [group, at] = divide(number, pass.span);
        uint32_t first = group * span * radix + at;
        complex<T> x[radix];
        UNROLL for (int j = 0; j < radix; j++) x[j] = tile[first + j * span];
        butterfly(x);
        if (span > 1) twiddle(x, pass.roots, at);
        UNROLL for (int k = 0; k < radix; k++) tile[first + k * span] = x[k];
    }
}

DEVICE uint32_t reverse_digits(const fft_step &step, uint32_t at) {
    uint32_t reversed = 0;
    UNROLL for (uint32_t i = 0; i < FFT_MOST_PASSES; i++) {
        if (i >= step.pass_count) break;
        auto [rest, digit] = divide(at, step.passes[i].radix);
        reversed += digit * step.passes[i].span.value;
        at = rest;
    }
    return reversed;
}

template <class T> DEVICE void write(const fft_step &step, const tile<T> &tile) {
    const fft_side &out = step.out;
    uint32_t count = step.block_lines.value * step.length.value;
    ROLLED for (uint32_t number = threadIdx.x; number < count; number += FFT_THREADS) {
        auto [line, at] = element_of(step, out, number);
        if (line >= tile.lines) continue;
        const fft_place &place = tile.places[line];
        uint32_t index = place.index[FFT_OUT] + at * out.index_step;
        if (index >= out.length || is_mirrored(out, index)) continue;
        complex<T> value = tile[line * step.length.value + reverse_digits(step, at)];
        if (step.twist.order) value = value * root<T>(step.twist, place.twist * at);
        value = treat(out.treatment, value, index);
        if (is_own_mirror(out, index)) value.imaginary = 0;
        int64_t offset = place.offset[FFT_OUT] + index * out.stride;
        with_data<T>(out, [&]<class Stored>(Stored *data) { data[offset] = convert<Stored>(value); });
    }
}

template <class T> DEVICE void transform(const fft_step &step) {
    uint32_t block_lines = step.block_lines.value;
    int64_t first_line = step.first_line + int64_t(blockIdx.x) * block_lines,
            left = step.line_count - first_line;
    fft_place *places = (fft_place *)shared_memory;
    tile<T> tile = {places, (complex<T> *)(places + block_lines),
                    left < block_lines ? uint32_t(left) : block_lines};
    if (threadIdx.x < tile.lines) places[threadIdx.x] = place_of(step, first_line + threadIdx.x);
    __syncthreads();
    read(step, tile);
    __syncthreads();
    uint32_t count = tile.lines * step.length.value;
    ROLLED for (uint32_t i = 0; i < step.pass_count; i++) {
        fft_pass pass = step.passes[i];
        switch (pass.radix.value) {
        case 2: run_pass<2>(pass, tile, count); break;
        case 3: run_pass<3>(pass, tile, count); break;
        case 4: run_pass<4>(pass, tile, count); break;
        case 5: run_pass<5>(pass, tile, count); break;
        case 7: run_pass<7>(pass, tile, count); break;
        default: run_pass<8>(pass, tile, count); break;
        }
        __syncthreads();
    }
    write(step, tile);
}

KERNEL(FFT_THREADS) fft_step_f32(fft_step step) { transform<float>(step); }
KERNEL(FFT_THREADS) fft_step_f64(fft_step step) { transform<double>(step); }

template <class T> DEVICE void make_chirp(const fft_chirp &job) {
    uint32_t at = uint32_t(grid_thread());
    if (at >= job.padded) return;
    uint64_t distance = at < job.length ? at : job.padded - at;
    complex<T> value = root<T>(job.roots, uint32_t(distance * distance % job.roots.order));
    if (job.is_inverse) value = conjugate(value);
    if (at < job.length) ((complex<T> *)job.chirp)[at] = value;
    ((complex<T> *)job.filter)[at] = distance < job.length ? conjugate(value) : complex<T>{};
}

KERNEL(FFT_THREADS) chirp_f32(fft_chirp job) { make_chirp<float>(job); }
KERNEL(FFT_THREADS) chirp_f64(fft_chirp job) { make_chirp<double>(job); }
