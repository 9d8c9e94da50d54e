// All of libzl-ops: elementwise functions, reductions, products, layers, transforms and random numbers.
#ifndef ZL_OPS_H
#define ZL_OPS_H

#include "zl/ops/convolution.h"
#include "zl/ops/elements.h"
#include "zl/ops/fft.h"
#include "zl/ops/functions.h"
#include "zl/ops/normalization.h"
#include "zl/ops/plan.h"
#include "zl/ops/product.h"
#include "zl/ops/random.h"
#include "zl/ops/reduction.h"

#endif
