// Indirect calls: through initialised tables, a pointer passed as an argument, and pointers that one
// kernel leaves in memory for the next. The target differs between the threads of a warp.

using Binary = unsigned (*)(unsigned, unsigned);
using Widen = double (*)(float, short);

__device__ unsigned plus(unsigned a, unsigned b) { return a + b; }

__device__ unsigned times(unsigned a, unsigned b) { return a * (b | 1); }

__device__ unsigned euclid(unsigned a, unsigned b) {
  a %= 5000, b %= 300;
  while (b) {
    unsigned r = a % b;
    a = b, b = r;
  }
  return a;
}

__device__ unsigned mix(unsigned a, unsigned b) { return __brev(a) ^ b >> 3; }

__device__ double scaled(float f, short s) { return double(f) * s + 70000; }

__device__ double shifted(float f, short s) { return double(f) - s; }

__device__ Binary table[4] = {plus, times, euclid, mix};
__constant__ Widen wideners[2] = {scaled, shifted};

__device__ __noinline__ unsigned twice(Binary f, unsigned a, unsigned b) { return f(f(a, b), a); }

extern "C" __global__ void choose(const unsigned* x, Binary* chosen) {
  chosen[threadIdx.x] = x[threadIdx.x] & 16 ? mix : table[x[threadIdx.x] % 3];
}

extern "C" __global__ void apply(int common, const unsigned* x, const Binary* chosen,
                                 unsigned* out) {
  unsigned t = threadIdx.x, a = x[t], b = x[95 - t];
  out[t] = table[a >> 30](a, b) + table[common](b, a);
  out[96 + t] = twice(chosen[95 - t], a, b);
  out[192 + t] = wideners[b & 1](t * 2.0f, -short(a & 255));
}
