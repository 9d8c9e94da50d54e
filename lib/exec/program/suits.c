// The one rule for which elements a parameter takes, which the bindings and the command share.
#include "zl/launch.h"

typedef struct element {
    zl_element_kind kind;
    uint32_t scalar_bytes, bytes;
} element;

static bool is_integer(zl_element_kind kind) {
    return kind == ZL_ELEMENT_BOOL || kind == ZL_ELEMENT_SIGNED || kind == ZL_ELEMENT_UNSIGNED;
}

// Its fields are not known. But numbers that are wider than its alignment cannot be among them, unless it is
// packed.
static bool suits_struct(element wanted, element given) {
    if (given.kind == ZL_ELEMENT_STRUCT) return given.bytes == wanted.bytes;
    return wanted.bytes % given.scalar_bytes == 0 &&
           (given.scalar_bytes <= wanted.scalar_bytes || wanted.scalar_bytes == 1);
}

static bool suits_numbers(element wanted, element given) {
    if (given.kind == ZL_ELEMENT_STRUCT) return wanted.bytes == 1 && wanted.kind != ZL_ELEMENT_BOOL;
    if (given.scalar_bytes != wanted.scalar_bytes) return false;
    if (given.kind == wanted.kind) return true;
    if (given.kind == ZL_ELEMENT_COMPLEX)
        return wanted.kind == ZL_ELEMENT_FLOAT && wanted.bytes >= given.bytes;
    if (wanted.kind == ZL_ELEMENT_COMPLEX) return given.kind == ZL_ELEMENT_FLOAT;
    // Neither NumPy nor Nim has a bfloat16, so its bits travel as integers.
    return is_integer(given.kind) && (is_integer(wanted.kind) || wanted.kind == ZL_ELEMENT_BFLOAT);
}

static bool suits(element wanted, element given) {
    if (!wanted.kind || !given.kind) return true;
    if (wanted.bytes % given.bytes && given.bytes % wanted.bytes) return false;
    return (wanted.kind == ZL_ELEMENT_STRUCT ? suits_struct : suits_numbers)(wanted, given);
}

bool zl_parameter_takes(const zl_parameter_info *parameter, zl_element_kind kind, uint32_t scalar_bytes,
                        uint32_t element_bytes) {
    if (!parameter || parameter->size <= offsetof(zl_parameter_info, is_pointer)) return false;
    if (kind && (!scalar_bytes || !element_bytes)) return false;
    element wanted = {parameter->element_kind, parameter->scalar_bytes, parameter->element_bytes};
    return !wanted.bytes || suits(wanted, (element){kind, scalar_bytes, element_bytes});
}
