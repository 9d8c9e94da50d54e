/* The maths library, which clang compiles to PTX together with libclc. But for rsqrt and the fast_ forms, it
 * uses only instructions that are exact to the bit, so every device gives the same results. */
#include "bessel.hpp"
#include "borrowed.hpp"
#include "erf.hpp"
#include "exponential.hpp"
#include "gamma.hpp"
#include "instructions.hpp"
#include "logarithm.hpp"
#include "power.hpp"
#include "remainder.hpp"
#include "roots.hpp"
#include "trigonometric.hpp"
#include "video.hpp"
