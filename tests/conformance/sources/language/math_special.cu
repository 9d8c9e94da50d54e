// Error, gamma and Bessel functions in both precisions.

extern "C" __global__ void special(const float* xs, const float* ps, const float* us,
                                   float* singles, double* doubles) {
  int i = threadIdx.x;
  float x = xs[i], p = ps[i], u = us[i];
  double X = x, P = p, U = u;
  float f[] = {erff(x),        erfcf(x),   erfcxf(p),  erfinvf(u), erfcinvf(u), normcdff(x),
               normcdfinvf(u), tgammaf(p), lgammaf(p), j0f(p),     j1f(p),      cyl_bessel_i0f(x)};
  double d[] = {erf(X),        erfc(X),   erfcx(P),  erfinv(U), erfcinv(U), normcdf(X),
                normcdfinv(U), tgamma(P), lgamma(P), j0(P),     y1(P),      cyl_bessel_i1(X)};
#pragma unroll
  for (int k = 0; k < 12; ++k) singles[k * 64 + i] = f[k], doubles[k * 64 + i] = d[k];
}
