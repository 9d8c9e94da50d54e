// The code that finds a thread's elements in its views, and reads and writes them.
#ifndef ZLI_OPS_PLACES_H
#define ZLI_OPS_PLACES_H

#include "ops/elements/form.h"

/// A kernel that is being written. Indices and offsets have 64 bits.
typedef struct kernel {
    writer *w;
    const form *form;
    const char *end; ///< The label at which a thread leaves.
} kernel;

/// An offset in bytes for each view that lies in memory.
typedef struct place {
    reg offsets[VIEWS];
} place;

#define ARGUMENT(k, field) zli_write_argument(k, offsetof(arguments, field))
reg zli_write_argument(const kernel *k, size_t offset);

/// Starts the kernel, and gives the block's number. Blocks past the count leave.
reg zli_write_start(kernel *k);
/// Ends it, and appends its module to `ptx`. Its name is `prefix`, the function and the type.
void zli_write_end(const kernel *k, const char *prefix, unsigned function, zl_number type, zli_text *ptx);
/// The thread's index along x or y.
reg zli_write_thread(const kernel *k, char axis);
/// Gives the quotient of an index by the size of the axis that lies at an offset in the arguments.
reg zli_write_divide(const kernel *k, size_t axis, reg index, reg *rest);
/// Moves along that axis. `steps` tells what is known of its strides, and may be NULL.
place zli_write_move(const kernel *k, place from, size_t axis, const uint8_t *steps, reg position);
/// Moves to an index of the joined axes.
place zli_write_move_joined(const kernel *k, place from, reg index);

typedef struct located {
    place at;
    reg index;                           ///< It has an element if this is below the count.
    reg is_outside;                      ///< The thread has no element, and must not use its place.
    reg positions[ZL_VIEW_MAX_RANK + 1]; ///< Along each kept axis.
} located;

/// Finds a thread's place along the kept axes. Each group has `threads` of them, which take `width` elements.
located zli_write_locate(const kernel *k, reg group, reg thread, unsigned threads, unsigned width);

/// Reads `width` neighbours of a view, whose step along their axis is in `steps`.
void zli_write_load(const kernel *k, place at, unsigned view, const uint8_t *steps, unsigned width,
                    number *values);
void zli_write_store(const kernel *k, place at, unsigned view, unsigned width, const number *values);
/// Reads the function's inputs for each of `width` neighbours.
void zli_write_inputs(const kernel *k, place at, const uint8_t *steps, unsigned width,
                      number (*inputs)[MOST_INPUTS]);

#endif
