// The elementary functions in single precision; row k of `out` is function k.

extern "C" __global__ void elementary(const float* xs, const float* ps, const float* us,
                                      float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = xs[i], p = ps[i], u = us[i];
  float r[] = {sinf(x),       cosf(x),          tanf(x),   sinf(x * 1e7f), asinf(u),     acosf(u),
               atanf(x),      atan2f(x, u),     sinhf(x),  coshf(x),       tanhf(x),     asinhf(x),
               acoshf(p + 1), atanhf(u),        expf(x),   exp2f(x),       exp10f(x),    expm1f(u),
               logf(p),       log2f(p),         log10f(p), log1pf(u),      powf(p, x),   powf(x, 3),
               sqrtf(p),      rsqrtf(p),        cbrtf(x),  rcbrtf(p),      hypotf(x, p), sinpif(x),
               cospif(x),     norm3df(x, p, u), x / p};
#pragma unroll
  for (int k = 0; k < 33; ++k) out[k * 128 + i] = r[k];
}
