// Activations and elementary functions as --use_fast_math compiles them: .approx and .ftz.

extern "C" __global__ void fast(const float* xs, const float* ps, float* out, float* rough) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = xs[i], p = ps[i];
  float r[] = {sinf(x),          cosf(x),  tanf(x / 3), expf(x), logf(p),
               powf(p, x),       sqrtf(p), rsqrtf(p),   x / p,   x / (1 + expf(-x)),
               logf(1 + expf(x))};
  for (int k = 0; k < 11; ++k) out[k * 200 + i] = r[k];
  rough[i] = tanhf(x);
  rough[200 + i] = 0.5f * x * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x)));
}
