#include "ops/common/walk.h"

#include "ops/common/ops.h"

int64_t zli_walk_reach(const walk_axis *axis, int view) {
    if (view != WALK_VIEWS) return llabs(axis->strides[view]);
    int64_t sum = 0;
    for (int each = 0; each < WALK_VIEWS; each++) sum += llabs(axis->strides[each]);
    return sum;
}

void zli_walk_sort(walk_axis *axes, uint32_t count, int view) {
    for (uint32_t next = 1; next < count; next++) {
        walk_axis moved = axes[next];
        uint32_t to = next;
        for (; to && zli_walk_reach(&axes[to - 1], view) >= zli_walk_reach(&moved, view); to--)
            axes[to] = axes[to - 1];
        axes[to] = moved;
    }
}

static bool continues(const walk_axis *inner, const walk_axis *outer) {
    for (int view = 0; view < WALK_VIEWS; view++)
        if ((uint64_t)outer->strides[view] != (uint64_t)inner->strides[view] * (uint64_t)inner->size)
            return false;
    return true;
}

uint32_t zli_walk_merge(walk_axis *axes, uint32_t count) {
    uint32_t merged = 0;
    for (uint32_t axis = 0; axis < count; axis++) {
        if (axes[axis].size == 1) continue;
        if (merged && continues(&axes[merged - 1], &axes[axis]))
            axes[merged - 1].size *= axes[axis].size;
        else
            axes[merged++] = axes[axis];
    }
    return merged;
}

void zli_walk_find_divisor(walk_axis *axis) {
    uint64_t size = (uint64_t)axis->size;
    for (axis->shift = 0; 1ULL << axis->shift < size;) axis->shift++;
    axis->multiplier = (uint32_t)((((1ULL << axis->shift) - size) << 32) / size + 1);
}

zl_status zli_walk_make(walk_axis *axes, uint32_t count, zli_walk *walk, zl_error **error) {
    *walk = (zli_walk){.rank = 1, .axes = {{.size = 1}}};
    double elements = 1;
    for (uint32_t axis = 0; axis < count; axis++) elements *= (double)axes[axis].size;
    if (elements > WALK_MOST_ELEMENTS)
        return zli_fail(error, ZL_ERROR_LIMIT, "%.0f elements share one index, and the limit is %d", elements,
                        WALK_MOST_ELEMENTS);
    walk->count = (uint32_t)elements;
    uint32_t rank = walk->count ? zli_walk_merge(axes, count) : 0;
    if (rank > WALK_AXES)
        return zli_fail(error, ZL_ERROR_LIMIT, "more than %d axes cannot be merged", WALK_AXES);
    if (rank) walk->rank = rank;
    memcpy(walk->axes, axes, rank * sizeof *axes);
    for (uint32_t axis = 0; axis < walk->rank; axis++) zli_walk_find_divisor(&walk->axes[axis]);
    return ZL_OK;
}

zl_status zli_walk_views(const zl_view *const *views, int count, zli_walk *walk, zl_error **error) {
    walk_axis axes[ZL_VIEW_MAX_RANK] = {0};
    for (uint32_t axis = 0; axis < views[0]->rank; axis++) {
        axes[axis].size = views[0]->shape[axis];
        for (int view = 0; view < count; view++)
            axes[axis].strides[view] = zli_view_stride(views[view], axis);
    }
    zli_walk_sort(axes, views[0]->rank, 0);
    return zli_walk_make(axes, views[0]->rank, walk, error);
}
