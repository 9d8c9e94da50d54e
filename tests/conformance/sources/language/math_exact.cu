// Library functions and intrinsics that have exactly one right result, directed rounding included.

extern "C" __global__ void exact_math(const float* as, const float* bs, const double* cs,
                                      float* singles, double* doubles, long long* ints) {
  int i = threadIdx.x, e, de;
  float a = as[i], b = bs[i], whole, tie = (i - 32) * 0.5f;
  double c = cs[i], d = cs[63 - i];
  float f[] = {floorf(a),
               ceilf(a),
               truncf(a),
               rintf(tie),
               roundf(tie),
               fmodf(a, b),
               remainderf(a, b),
               frexpf(a, &e),
               modff(a, &whole),
               ldexpf(a, -100 - i),
               nextafterf(a, b),
               copysignf(b, a),
               fdimf(a, b),
               fmaf(a, b, tie),
               __fadd_rd(a, b),
               __fmul_ru(a, b),
               __fmaf_rz(a, b, a),
               __fdiv_rd(a, b),
               __fsqrt_ru(b),
               __frcp_rn(b),
               __saturatef(a * 0.01f),
               __double2float_ru(c),
               __ll2float_rz(__double_as_longlong(c))};
  double g[] = {floor(c),
                round(c),
                rint(c),
                fmod(c, double(b)),
                remainder(c, double(b)),
                frexp(c, &de),
                scalbn(c, -1000 - i),
                nextafter(c, d),
                fma(c, d, c),
                __dadd_ru(c, b * 1e-9),
                __dmul_rd(c, d),
                __fma_rz(c, d, d),
                __ddiv_ru(c, d),
                __dsqrt_rd(fabs(c)),
                __drcp_rz(c),
                logb(c)};
  long long n[] = {e,
                   de,
                   ilogbf(b),
                   lroundf(tie),
                   llrint(c),
                   __float2int_ru(a),
                   __float2uint_rd(b),
                   __double2ll_rd(c),
                   __double2hiint(c),
                   (long long)whole,
                   signbit(a) ? 1 : 0,
                   isfinite(ldexpf(a, 4 * i)) ? 1 : 0};
#pragma unroll
  for (int k = 0; k < 23; ++k) singles[k * 64 + i] = f[k];
#pragma unroll
  for (int k = 0; k < 16; ++k) doubles[k * 64 + i] = g[k];
#pragma unroll
  for (int k = 0; k < 12; ++k) ints[k * 64 + i] = n[k];
}
