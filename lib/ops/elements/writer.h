/* Writing a kernel's PTX at run time: instructions, numbers of any type, and the bodies that clang compiled.
 * A template would need code for every type, rank and function, nearly all of which LLVM would have to remove
 * at each first use. A lack of memory is remembered, and shows in the finished text. */
#ifndef ZLI_OPS_WRITER_H
#define ZLI_OPS_WRITER_H

#include "ops/elements/types.h"
#include "support/arena.h"

typedef struct writer { // All zero is an empty kernel.
    zli_text code;
    zli_text externs; // The declarations of the functions that the code calls.
    zli_arena names;
    unsigned name_count;
} writer;

typedef const char *reg; ///< A register's name, which lives as long as the writer.
enum { PREDICATE = 1 };  ///< As a count of bits.

/// An integer of under 32 bits lies extended in a register of 32. A bool is 0 or 1.
typedef struct number {
    zl_number type;
    reg parts[2];
} number;

/// Adds an instruction or a declaration, and its semicolon.
ZLI_PRINTF(2, 3) void zli_ptx_line(writer *w, const char *format, ...);
/// Adds an instruction that is given without its destination, and gives the new register for that.
ZLI_PRINTF(3, 4) reg zli_ptx_value(writer *w, unsigned bits, const char *format, ...);
ZLI_PRINTF(2, 3) const char *zli_ptx_format(writer *w, const char *format, ...);
const char *zli_ptx_new_label(writer *w);
void zli_ptx_place_label(writer *w, const char *label);

/// Each part has those bits, as the type stores them.
number zli_ptx_constant(writer *w, zl_number type, uint64_t real, uint64_t imaginary);
/// Overwrites the registers of `to`, which has the type of `from`.
void zli_ptx_assign(writer *w, number to, number from);
number zli_ptx_select(writer *w, reg predicate, number if_true, number if_false);
/// A predicate.
reg zli_ptx_is_nonzero(writer *w, number value);
/// As NumPy converts. It may give the same registers.
number zli_ptx_convert(writer *w, number value, zl_number type);
/// The same, but a real becomes the nearest integer that the type has.
number zli_ptx_convert_nearest(writer *w, number value, zl_number type);

/// One access to `count` neighbours, which are aligned as a whole, and have at most 4 parts and 16 bytes.
void zli_ptx_load(writer *w, const char *space, const char *address, zl_number type, unsigned count,
                  number *values);
void zli_ptx_store(writer *w, const char *space, const char *address, unsigned count, const number *values);

/// Pastes the body NAME_TYPE, for the carrier of the first input's type. The inputs are widened to their
/// carriers, and the result has that of `result`.
number zli_ptx_paste(writer *w, const char *name, const number *inputs, unsigned count, zl_number result);

/// Appends the module to `ptx`, and frees the writer. The kernel's one parameter is called `arguments`.
void zli_ptx_finish(writer *w, const char *name, size_t argument_bytes, const uint16_t block[2],
                    zli_text *ptx);

#endif
