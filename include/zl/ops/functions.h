// NumPy's functions of each element. See common.h in this folder for the rules.
#ifndef ZL_OPS_FUNCTIONS_H
#define ZL_OPS_FUNCTIONS_H

#include "zl/ops/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A function of up to three inputs: a, b and c. It has the results of NumPy's function of that name, and
/// gives the type of its inputs unless it says otherwise. Integers wrap. f16 and bf16 are computed in f32 and
/// rounded.
typedef enum zl_function ZL_OPEN_ENUM {
    // Moving elements, of any type.
    ZL_FUNCTION_COPY = 0,  ///< a. It converts, broadcasts and fills.
    ZL_FUNCTION_WHERE = 1, ///< b where a, which may have any type, is not 0. Elsewhere c.
    ZL_FUNCTION_RANGE = 2, ///< a + b * the element's place in C's order. Not for bool.
    ZL_FUNCTION_GATHER =
        3, ///< The element that lies b elements past a's. b has any integers, and is not checked.
    ZL_FUNCTION_SCATTER = 4, ///< Writes a, b elements past its place in `out`, whose strides may be 0.
    // Arithmetic, for integers, reals and complex numbers. Those up to CLIP take bool too.
    ZL_FUNCTION_ADD = 5,
    ZL_FUNCTION_MULTIPLY = 6,
    ZL_FUNCTION_ABSOLUTE = 7, ///< Real, for a complex number.
    ZL_FUNCTION_MINIMUM = 8,  ///< A NaN wins. Complex numbers are ordered by their real parts first.
    ZL_FUNCTION_MAXIMUM = 9,
    ZL_FUNCTION_FMIN = 10, ///< A NaN loses.
    ZL_FUNCTION_FMAX = 11,
    ZL_FUNCTION_CLIP = 12, ///< minimum(maximum(a, b), c).
    ZL_FUNCTION_SUBTRACT = 13,
    ZL_FUNCTION_NEGATIVE = 14,
    ZL_FUNCTION_SIGN = 15,
    ZL_FUNCTION_CONJUGATE = 16,
    ZL_FUNCTION_SQUARE = 17,
    ZL_FUNCTION_RECIPROCAL = 18,
    ZL_FUNCTION_POWER = 19,            ///< An integer to a negative power is rounded towards 0.
    ZL_FUNCTION_SQUARED_DISTANCE = 20, ///< |a - b|^2, which is real.
    // For integers and reals. An integer that is divided by 0 gives 0.
    ZL_FUNCTION_FLOOR_DIVIDE = 21,
    ZL_FUNCTION_REMAINDER = 22, ///< It has the sign of b.
    ZL_FUNCTION_FMOD = 23,      ///< It has the sign of a.
    ZL_FUNCTION_FLOOR = 24,
    ZL_FUNCTION_CEIL = 25,
    ZL_FUNCTION_TRUNC = 26,
    // These give bool, and take any type. Without `convert`, a comparison also takes an i64 with a u64.
    ZL_FUNCTION_EQUAL = 27,
    ZL_FUNCTION_NOT_EQUAL = 28,
    ZL_FUNCTION_LESS = 29,
    ZL_FUNCTION_LESS_EQUAL = 30,
    ZL_FUNCTION_GREATER = 31,
    ZL_FUNCTION_GREATER_EQUAL = 32,
    ZL_FUNCTION_ISNAN = 33,
    ZL_FUNCTION_ISINF = 34,
    ZL_FUNCTION_ISFINITE = 35,
    ZL_FUNCTION_LOGICAL_AND = 36, ///< The inputs of these four may differ in type.
    ZL_FUNCTION_LOGICAL_OR = 37,
    ZL_FUNCTION_LOGICAL_XOR = 38,
    ZL_FUNCTION_LOGICAL_NOT = 39,
    // For integers. The first four take bool too.
    ZL_FUNCTION_BITWISE_AND = 40,
    ZL_FUNCTION_BITWISE_OR = 41,
    ZL_FUNCTION_BITWISE_XOR = 42,
    ZL_FUNCTION_INVERT = 43,
    ZL_FUNCTION_LEFT_SHIFT = 44, ///< A count that is negative or past the width shifts every bit out.
    ZL_FUNCTION_RIGHT_SHIFT = 45,
    ZL_FUNCTION_BITWISE_COUNT = 46, ///< Of the absolute value. It gives u8.
    ZL_FUNCTION_GCD = 47,
    ZL_FUNCTION_LCM = 48,
    // For reals and complex numbers.
    ZL_FUNCTION_DIVIDE = 49,
    ZL_FUNCTION_RINT = 50,
    ZL_FUNCTION_SQRT = 51,
    ZL_FUNCTION_EXP = 52,
    ZL_FUNCTION_EXP2 = 53,
    ZL_FUNCTION_EXPM1 = 54,
    ZL_FUNCTION_LOG = 55,
    ZL_FUNCTION_LOG2 = 56,
    ZL_FUNCTION_LOG10 = 57,
    ZL_FUNCTION_LOG1P = 58,
    ZL_FUNCTION_SIN = 59,
    ZL_FUNCTION_COS = 60,
    ZL_FUNCTION_TAN = 61,
    ZL_FUNCTION_ARCSIN = 62,
    ZL_FUNCTION_ARCCOS = 63,
    ZL_FUNCTION_ARCTAN = 64,
    ZL_FUNCTION_SINH = 65,
    ZL_FUNCTION_COSH = 66,
    ZL_FUNCTION_TANH = 67,
    ZL_FUNCTION_ARCSINH = 68,
    ZL_FUNCTION_ARCCOSH = 69,
    ZL_FUNCTION_ARCTANH = 70,
    // For reals.
    ZL_FUNCTION_CBRT = 71,
    ZL_FUNCTION_ARCTAN2 = 72,
    ZL_FUNCTION_HYPOT = 73,
    ZL_FUNCTION_LOGADDEXP = 74,
    ZL_FUNCTION_LOGADDEXP2 = 75,
    ZL_FUNCTION_DEGREES = 76,
    ZL_FUNCTION_RADIANS = 77,
    ZL_FUNCTION_HEAVISIDE = 78,
    ZL_FUNCTION_COPYSIGN = 79,
    ZL_FUNCTION_SIGNBIT = 80, ///< It gives bool.
    ZL_FUNCTION_NEXTAFTER = 81,
    ZL_FUNCTION_SPACING = 82,
    ZL_FUNCTION_LDEXP = 83,    ///< b has any integers.
    ZL_FUNCTION_MANTISSA = 84, ///< The first result of frexp.
    ZL_FUNCTION_EXPONENT = 85, ///< The second, an i32.
    ZL_FUNCTION_FRACTION = 86, ///< The first result of modf, whose second is TRUNC.
    ZL_FUNCTION_ERF = 87,
    ZL_FUNCTION_ERFC = 88,
    ZL_FUNCTION_GAMMA = 89,
    ZL_FUNCTION_LOG_GAMMA = 90, ///< Of the absolute value.
} zl_function;

/// An input. It broadcasts as in NumPy: last axes are matched, and one of size 1 is repeated.
typedef struct zl_operand {
    zl_view view;
    /// The view has a rank of 0, and its data is one number in the host's memory, which is read in the call.
    bool by_value;
} zl_operand;

/// out = function(inputs), for views of any types and strides.
///
/// Conversions are NumPy's. An integer wraps, a real becomes an integer by rounding towards 0, a complex
/// number loses its imaginary part, and any number but 0 is true. A real that does not fit an integer gives
/// what it does on x86-64.
typedef struct zl_elementwise {
    size_t size; ///< Set to sizeof(zl_elementwise).
    zl_function function;
    zl_operand inputs[3]; ///< Those that the function does not take are ignored.
    /// The result is converted to its type. It may be the very elements of an input, but for GATHER and
    /// SCATTER. Where SCATTER writes an element twice, either value may stay.
    zl_view out;
    bool convert; ///< The inputs are first converted to `type`. Otherwise they must agree in theirs.
    zl_number type;
} zl_elementwise;

ZL_API zl_status zl_ops_apply(zl_ops *ops, zl_stream *stream, const zl_elementwise *elementwise,
                              zl_error **error);

#ifdef __cplusplus
}
#endif
#endif
