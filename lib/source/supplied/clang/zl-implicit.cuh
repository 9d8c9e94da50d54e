// What nvcc includes in every file. It takes long to compile, so source gets it only if it does not compile without.
#pragma once
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <limits>
#include <new>
#include <type_traits>
#include <utility>

#include "cuda_runtime.h"
#include "zl-rounding.cuh"
#include "zl-scopes.cuh"
#include "zl-simd.cuh"
#include "zl-textures.cuh"
