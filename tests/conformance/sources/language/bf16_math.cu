// cuda_bf16.h, which compiles to different instructions for sm_80 and sm_90.

#include <cuda_bf16.h>
using Pair = __nv_bfloat162;

extern "C" __global__ void bf16_math(const Pair* as, const Pair* bs, Pair* out, Pair* near,
                                     int* ints) {
  int i = threadIdx.x;
  Pair a = as[i], b = bs[i];
  __nv_bfloat16 lo = a.x, hi = b.y;
  float2 f = __bfloat1622float2(a);
  Pair r[] = {__hadd2_rn(a, b),
              __hsub2_rn(a, b),
              __hmul2_rn(a, b),
              __hfma2(a, b, a),
              __hfma2_relu(a, b, b),
              __hmax2(a, __hneg2(b)),
              __hmin2(__habs2(a), b),
              __hle2(a, b),
              h2ceil(b),
              __floats2bfloat162_rn(f.x * 1.37f, f.y * 3e20f),
              {__hfma(lo, hi, hi), __float2bfloat16_rz(f.x * 1.1f)},
              {__int2bfloat16_rn(i * 37), __double2bfloat16(f.y * 0.3)}};
  Pair n[] = {__h2div(a, b), h2exp(a), h2log(b), h2sqrt(b), h2rsqrt(b)};
  for (int k = 0; k < 12; ++k) out[k * 128 + i] = r[k];
  for (int k = 0; k < 5; ++k) near[k * 128 + i] = n[k];
  ints[i] = __bfloat162int_rn(lo) * 8 + __hblt2(a, b) * 2 + (lo >= hi);
}
