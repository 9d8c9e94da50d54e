// __nv_bfloat16 and __nv_bfloat162.
#pragma once
#include "cuda_fp16.h"

#define ZL_HALF __nv_bfloat16
#define ZL_PAIR __nv_bfloat162
#define ZL_HALF_RAW __nv_bfloat16_raw
#define ZL_PAIR_RAW __nv_bfloat162_raw
#define ZL_NAMED(before, after) before##bfloat16##after
#define ZL_FORMAT "bf16"
#define ZL_IS_BRAIN 1
#include "zl-half.cuh"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7F80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7FFF)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7F7F)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3F80)
