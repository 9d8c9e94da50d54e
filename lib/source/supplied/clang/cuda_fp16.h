// __half and __half2.
#pragma once
#include "zl-rounding.cuh"

#define ZL_HALF __half
#define ZL_PAIR __half2
#define ZL_HALF_RAW __half_raw
#define ZL_PAIR_RAW __half2_raw
#define ZL_NAMED(before, after) before##half##after
#define ZL_FORMAT "f16"
#define ZL_IS_BRAIN 0
#include "zl-half.cuh"

typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;
#define CUDART_INF_FP16 __ushort_as_half(0x7C00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7FFF)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7BFF)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_ONE_FP16 __ushort_as_half(0x3C00)
