/* A walk numbers the elements of a few axes, and maps each number to an offset in several views at once. The
 * host builds it here, and a kernel follows it with walk.cuh. */
#ifndef ZLI_OPS_WALK_H
#define ZLI_OPS_WALK_H

#include "ops/common/arguments.h"

enum { WALK_AXES = 5, WALK_VIEWS = 6, WALK_MOST_ELEMENTS = INT32_MAX };

typedef struct walk_axis {
    int64_t size, strides[WALK_VIEWS];
    uint32_t multiplier, shift; // They divide by the size.
} walk_axis;

typedef struct zli_walk {
    uint32_t count, rank;      // A kernel gets the rank as a constant. It is at least 1.
    walk_axis axes[WALK_AXES]; // Consecutive numbers step along the first.
} zli_walk;

/// The magnitude of the axis's stride in one view, or for WALK_VIEWS the sum of those in all.
int64_t zli_walk_reach(const walk_axis *axis, int view);
/// Sorts the axes by their reach. Of two that tie, the later comes first.
void zli_walk_sort(walk_axis *axes, uint32_t count, int view);
/// Drops the axes of size 1, and merges those that every view walks as one. Gives how many are left.
uint32_t zli_walk_merge(walk_axis *axes, uint32_t count);
/// For n and a size below 2^31, n / size is then (n + the high word of n * multiplier) >> shift.
void zli_walk_find_divisor(walk_axis *axis);
/// Merges the axes in place. It refuses what passes the limits.
zl_status zli_walk_make(walk_axis *axes, uint32_t count, zli_walk *walk, zl_error **error);
/// Over every element of views that have the first one's shape, in the first one's order in memory.
zl_status zli_walk_views(const zl_view *const *views, int count, zli_walk *walk, zl_error **error);

#endif
