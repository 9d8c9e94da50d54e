// Reductions of rows.
#include "ops/common/numbers.cuh"
#include "ops/vector/arguments.h"

using number = complex<double>;

DEVICE zli_reduction_kind kind() { return constant<VECTOR_KIND, zli_reduction_kind>(); }

// Blue's method: numbers beyond these bounds are scaled before they are squared, and summed apart.
constexpr double SMALL = 0x1p-511, LARGE = 0x1p486, SCALE_UP = 0x1p537, SCALE_DOWN = 0x1p-538;

DEVICE reduce_state square(double value) {
    zl_number type = constant<VECTOR_TYPE, zl_number>();
    double size = __builtin_fabs(value), up = size * SCALE_UP, down = size * SCALE_DOWN;
    if (type != ZL_NUMBER_F64 && type != ZL_NUMBER_COMPLEX_F64) return {size * size};
    if (size < SMALL) return {0, up * up};
    return size > LARGE ? reduce_state{0, 0, down * down} : reduce_state{size * size};
}

DEVICE double norm(reduce_state sums) {
    auto [middle, small, large] = sums.at;
    if (large > 0) return __builtin_sqrt(large + middle * SCALE_DOWN * SCALE_DOWN) / SCALE_DOWN;
    if (!(middle < 0x1p-100)) return __builtin_sqrt(middle);
    return __builtin_sqrt(small + middle * SCALE_UP * SCALE_UP) / SCALE_UP;
}

// A place of 0 stands for no element.
DEVICE reduce_state join(reduce_state a, reduce_state b) {
    if (kind() < ZLI_REDUCTION_LARGEST) return {a.at[0] + b.at[0], a.at[1] + b.at[1], a.at[2] + b.at[2]};
    bool is_better = b.at[0] > a.at[0] || (b.at[0] == a.at[0] && b.at[1] < a.at[1]);
    return b.at[1] && (!a.at[1] || is_better) ? b : a;
}

DEVICE reduce_state element(const reduce_arguments &work, int64_t row, int64_t index) {
    zl_number type = constant<VECTOR_TYPE, zl_number>(), y_type = constant<VECTOR_Y_TYPE, zl_number>();
    number x = load<number>(work.x, type, row * work.x_strides[0] + index * work.x_strides[1]);
    if (work.conjugate_x && zli_number_is_complex(type)) x = conjugate(x);
    double size = __builtin_fabs(x.real) + __builtin_fabs(x.imaginary);
    switch (kind()) {
    case ZLI_REDUCTION_MAGNITUDES: return {size};
    case ZLI_REDUCTION_NORM: return join(square(x.real), square(x.imaginary));
    case ZLI_REDUCTION_DOT: {
        number y = load<number>(work.y, y_type, row * work.y_strides[0] + index * work.y_strides[1]);
        if (!zli_number_is_complex(type) && !zli_number_is_complex(y_type)) return {x.real * y.real};
        return {(x * y).real, (x * y).imaginary};
    }
    default: // A NaN loses to every number.
        return {size != size                      ? -__builtin_inf()
                : kind() == ZLI_REDUCTION_LARGEST ? size
                                                  : -size,
                double(index + 1)};
    }
}

DEVICE void finish(const reduce_arguments &work, int64_t row, reduce_state state) {
    if (kind() < ZLI_REDUCTION_LARGEST) {
        number result =
            kind() == ZLI_REDUCTION_NORM ? number{norm(state), 0} : number{state.at[0], state.at[1]};
        store(work.out, work.out_type, row * work.out_stride, result);
    } else if (work.has_wide_index) {
        ((int64_t *)work.out)[row] = state.at[1];
    } else {
        ((int32_t *)work.out)[row] = state.at[1];
    }
}

KERNEL(VECTOR_THREADS) reduce(reduce_arguments work) {
    uint32_t parts = work.is_second ? 1 : work.part_count;
    for (int64_t task = blockIdx.x; task < work.rows * parts; task += gridDim.x) {
        int64_t row = parts == 1 ? task : uint32_t(task) / parts, part = task - row * parts;
        int64_t first = part * VECTOR_THREADS + threadIdx.x;
        reduce_state state{};
        if (work.is_second) {
            ROLLED for (int64_t index = first; index < work.part_count; index += VECTOR_THREADS) state =
                join(state, work.parts[row * work.part_count + index]);
        } else {
            ROLLED for (int64_t index = first; index < work.length; index += parts * VECTOR_THREADS) state =
                join(state, element(work, row, index));
        }
        state =
            block_reduce<VECTOR_THREADS>(state, [](reduce_state a, reduce_state b) { return join(a, b); });
        if (!threadIdx.x && parts > 1) work.parts[task] = state;
        if (!threadIdx.x && parts == 1) finish(work, row, state);
    }
}
