// The elementary functions in double precision; row k of `out` is function k.

extern "C" __global__ void elementary(const double* xs, const double* ps, const double* us,
                                      double* out) {
  int i = threadIdx.x;
  double x = xs[i], p = ps[i], u = us[i];
  double r[] = {sin(x),       cos(x),      tan(x),      cos(x * 1e15), asin(u),      acos(u),
                atan(x),      atan2(x, u), sinh(x),     cosh(x),       tanh(x),      asinh(x),
                acosh(p + 1), atanh(u),    exp(x),      exp2(x),       exp10(x),     expm1(u),
                log(p),       log2(p),     log10(p),    log1p(u),      pow(p, x),    sqrt(p),
                rsqrt(p),     cbrt(x),     hypot(x, p), sinpi(x),      rhypot(x, p), x / p};
#pragma unroll
  for (int k = 0; k < 30; ++k) out[k * 96 + i] = r[k];
}
