// What the host and a written kernel agree on: the form that it is compiled for, and its arguments.
#ifndef ZLI_OPS_FORM_H
#define ZLI_OPS_FORM_H

#include "ops/common/walk.h"
#include "ops/elements/function.h"
#include "zl/ops/plan.h"

/// A kernel's views. The inputs follow OUT, and those that no function of a reduction or a scan has serve
/// these.
enum {
    OUT,
    FIRST_INPUT,
    PLACES = FIRST_INPUT + 2, ///< Of RANGE: its offset is the element's place.
    EARLIER,                  ///< From another pass: positions in a reduction, and totals in a scan.
    POSITIONS,                ///< Those that a reduction finds.
    VIEWS,
};
_Static_assert((int)VIEWS == WALK_VIEWS && VIEWS == FIRST_INPUT + MOST_INPUTS,
               "an axis has a stride for each view");

/// What a kernel knows of a view's stride along the axis that neighbouring threads or iterations take.
typedef enum step { UNUSED, BY_VALUE, STEP_ANY, STEP_ZERO, STEP_ONE } step;

enum { MOST_WIDTH = 4 };

/// All that a kernel's code depends on. It has no padding, since its bytes are the kernel's key.
typedef struct form {
    void (*write)(const void *form, zli_text *ptx);
    uint16_t block[2];
    signature call;
    uint8_t types[VIEWS];
    uint8_t steps[VIEWS], joined_steps[VIEWS]; ///< Along the first kept axis, and the first joined one.
    uint8_t rank, joined_rank;
    uint8_t width; ///< Neighbours that one access takes.
    bool is_wide;  ///< A count of threads or of joined elements may pass 2^31.
    /// A block stays within a row of the first axis. The CPU then sees that addresses are consecutive.
    bool by_rows;
    /// The code is there twice, so that the CPU needs no masks where all threads of a vector have an element.
    bool has_unmasked_copy;
    // Of reductions and scans:
    uint8_t join, join_type;
    bool skip_nans, divides;
    uint8_t unroll;
    bool lanes_along_x; ///< The threads that share a result are neighbours.
    bool only_totals;   ///< A scan writes nothing but the last element of each part.
    uint8_t parts_axis; ///< The one of a scan's kept axes that counts parts.
    uint8_t spare[3];
} form;
_Static_assert(sizeof(form) == offsetof(form, spare) + sizeof((form){0}.spare), "a form has no padding");

/// Strides are in bytes. A kernel's parameter ends with the last axis that it has.
typedef struct arguments {
    zl_slot slots[VIEWS];
    int64_t blocks;
    int64_t count; ///< Of the threads that have a place along the kept axes; by rows, of those in a row.
    int64_t length, span; ///< How many elements are joined, and how many of them make a part.
    double divisor;
    walk_axis groups; ///< Its size counts the blocks of one part, and its strides step from part to part.
    walk_axis axes[ZL_VIEW_MAX_RANK + 2]; ///< The kept ones, then the joined ones.
} arguments;

static inline size_t argument_bytes(const form *of) {
    return offsetof(arguments, axes) + (size_t)(of->rank + of->joined_rank) * sizeof(walk_axis);
}

static inline bool is_in_memory(const form *of, unsigned view) { return of->steps[view] > BY_VALUE; }

#endif
