// Types of numbers, and checking views and factors.
#include "ops/common/ops.h"
#include "support/memory.h"

static const struct {
    const char *name;
    size_t bytes;
} numbers[] = {
    [ZL_NUMBER_F32] = {"f32", 4},
    [ZL_NUMBER_F64] = {"f64", 8},
    [ZL_NUMBER_F16] = {"f16", 2},
    [ZL_NUMBER_BF16] = {"bf16", 2},
    [ZL_NUMBER_I8] = {"i8", 1},
    [ZL_NUMBER_I32] = {"i32", 4},
    [ZL_NUMBER_COMPLEX_F32] = {"complex f32", 8},
    [ZL_NUMBER_COMPLEX_F64] = {"complex f64", 16},
    [ZL_NUMBER_COMPLEX_F16] = {"complex f16", 4},
    [ZL_NUMBER_BOOL] = {"bool", 1},
    [ZL_NUMBER_I16] = {"i16", 2},
    [ZL_NUMBER_I64] = {"i64", 8},
    [ZL_NUMBER_U8] = {"u8", 1},
    [ZL_NUMBER_U16] = {"u16", 2},
    [ZL_NUMBER_U32] = {"u32", 4},
    [ZL_NUMBER_U64] = {"u64", 8},
};

size_t zl_number_bytes(zl_number type) { return type < ZLI_COUNT(numbers) ? numbers[type].bytes : 0; }

const char *zli_number_name(zl_number type) {
    return type < ZLI_COUNT(numbers) ? numbers[type].name : "an unknown type";
}

zl_view zl_view_dense(void *data, zl_number type, uint32_t rank, const int64_t *shape) {
    zl_view view = {data, type, rank};
    uint64_t stride = 1; // It may wrap: an operation then refuses the shape.
    for (uint32_t axis = rank <= ZL_VIEW_MAX_RANK ? rank : 0; axis--;) {
        view.shape[axis] = shape[axis];
        view.strides[axis] = (int64_t)stride;
        if (shape[axis]) stride *= (uint64_t)shape[axis];
    }
    return view;
}

int64_t zli_view_count(const zl_view *view) {
    int64_t count = 1;
    for (uint32_t axis = 0; axis < view->rank; axis++) count *= view->shape[axis];
    return count;
}

// No machine addresses more, and sums of a few such figures cannot overflow.
static const double most_elements = 0x1p56;

zl_status zli_any_view_check(const zl_view *view, const char *name, bool is_output, zl_error **error) {
    size_t bytes = zl_number_bytes(view->type);
    if (!bytes) return zli_fail(error, ZL_ERROR_ARGUMENT, "`%s` has the unknown type %u", name, view->type);
    if (view->rank > ZL_VIEW_MAX_RANK)
        return zli_fail(error, ZL_ERROR_LIMIT, "`%s` has %u axes, and the limit is %d", name, view->rank,
                        ZL_VIEW_MAX_RANK);
    double count = 1, reach = 0;
    for (uint32_t axis = 0; axis < view->rank; axis++) {
        double size = (double)view->shape[axis], stride = (double)view->strides[axis];
        if (size < 0) return zli_fail(error, ZL_ERROR_ARGUMENT, "axis %u of `%s` is negative", axis, name);
        if (size <= 1) continue;
        count *= size;
        reach += (size - 1) * (stride < 0 ? -stride : stride);
    }
    if (count > most_elements || reach > most_elements)
        return zli_fail(error, ZL_ERROR_LIMIT, "`%s` spans more than 2^56 elements", name);
    if (!zli_view_count(view)) return ZL_OK;
    for (uint32_t axis = 0; axis < view->rank; axis++)
        if (is_output && view->shape[axis] > 1 && !view->strides[axis])
            return zli_fail(error, ZL_ERROR_ARGUMENT, "axis %u of the output `%s` has a stride of 0", axis,
                            name);
    if (!view->data) return zli_fail(error, ZL_ERROR_ARGUMENT, "the data of `%s` is NULL", name);
    if ((uintptr_t)view->data % bytes)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the data of `%s` is not aligned to %zu bytes", name,
                        bytes);
    return ZL_OK;
}

// The kernels that use numbers.cuh have code for each of these, so each more would slow their compilation.
static bool is_in_every_kernel(zl_number type) { return type < ZL_NUMBER_BOOL; }

zl_status zli_view_check(const zl_view *view, const char *name, bool is_output, zl_error **error) {
    OPS_TRY(zli_any_view_check(view, name, is_output, error));
    if (is_in_every_kernel(view->type)) return ZL_OK;
    return zli_fail(error, ZL_ERROR_UNSUPPORTED,
                    "`%s` has %s, and this operation takes no integers but i8 and i32", name,
                    zli_number_name(view->type));
}

zl_status zli_factor_check(const zl_factor *factor, const char *name, zl_error **error) {
    size_t bytes = is_in_every_kernel(factor->type) ? zl_number_bytes(factor->type) : 0;
    if (!factor->address || (bytes && (uintptr_t)factor->address % bytes == 0)) return ZL_OK;
    return zli_fail(error, ZL_ERROR_ARGUMENT,
                    "the factor of `%s` has a type that no factor can have, or is misaligned", name);
}
