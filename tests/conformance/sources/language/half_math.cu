// cuda_fp16.h: packed and scalar arithmetic, comparisons, conversions and functions.

#include <cuda_fp16.h>

extern "C" __global__ void half_math(const half2* as, const half2* bs, half2* out, half2* near,
                                     int* ints) {
  int i = threadIdx.x;
  half2 a = as[i], b = bs[i];
  half lo = a.x, hi = b.y;
  float2 f = __half22float2(a);
  half2 r[] = {__hadd2_rn(a, b),
               __hsub2_rn(a, b),
               __hmul2_rn(a, b),
               __hfma2(a, b, a),
               __hfma2_sat(a, b, b),
               __hmax2(a, __hneg2(b)),
               __hmin2(__habs2(a), b),
               __hgt2(a, b),
               __lowhigh2highlow(a),
               __highs2half2(a, b),
               h2floor(a),
               __floats2half2_rn(f.x * 1e-5f, f.y * 3e4f),
               {__hfma(lo, hi, hi), __float2half_rd(f.x * 1.1f)},
               {__int2half_rn(i * 37), __double2half(f.y * 0.3)}};
  half2 n[] = {__h2div(a, b), h2exp(a), h2log(b), h2sqrt(b),
               h2rsqrt(b),    h2rcp(b), h2sin(a), {hexp2(lo), hcos(hi)}};
  for (int k = 0; k < 14; ++k) out[k * 128 + i] = r[k];
  for (int k = 0; k < 8; ++k) near[k * 128 + i] = n[k];
  ints[i] = __half2int_rn(lo) * 64 + __half2short_rz(hi) * 8 + __hblt2(a, b) * 2 + (lo >= hi);
}
