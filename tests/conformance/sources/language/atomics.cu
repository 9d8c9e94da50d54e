// Every atomic function, on shared and on global memory, used so that order cannot matter.
// The floating-point sums are of small whole numbers.

__device__ __forceinline__ void update(unsigned* w, unsigned long long* l, float* f, double* d,
                                       unsigned v) {
  unsigned long long big = v * 0x9e3779b97f4a7c15ull;
  atomicAdd(w, v);
  atomicSub(w + 1, v);
  atomicMax(w + 2, v);
  atomicMin(reinterpret_cast<int*>(w + 3), int(v));
  atomicMax(reinterpret_cast<int*>(w + 4), int(v));
  atomicOr(w + 5, 1u << v % 29);
  atomicXor(w + 6, v);
  atomicInc(w + 7, 16);
  atomicDec(w + 8, 40);
  for (unsigned seen = 0, old; (old = atomicCAS(w + 9, seen, (seen + 1) * (v | 1) - 1)) != seen;)
    seen = old;
  atomicAdd(l, big);
  atomicMax(l + 1, big);
  atomicMin(reinterpret_cast<long long*>(l + 2), (long long)big);
  atomicXor(l + 3, big);
  atomicOr(l + 4, 1ull << v % 61);
  for (unsigned long long seen = 0, old; (old = atomicCAS(l + 5, seen, seen + (big >> 9))) != seen;)
    seen = old;
  atomicAdd(f, float(v % 100));
  atomicAdd(d, double(v));
}

extern "C" __global__ void atomics(const unsigned* x, unsigned* words, unsigned long long* wide,
                                   float* singles, double* doubles, unsigned* counter,
                                   unsigned* tickets, unsigned* swapped) {
  __shared__ unsigned w[12];
  __shared__ unsigned long long l[6];
  __shared__ float f;
  __shared__ double d;
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + threadIdx.x, slot = blockIdx.x + 1;
  unsigned v = x[i];
  if (t < 12) w[t] = t < 10 ? 0 : ~0u;
  if (t < 6) l[t] = 0;
  if (t == 0) f = 0, d = 0;
  __syncthreads();
  update(w, l, &f, &d, v);
  atomicAnd(w + 10, ~(1u << v % 23));
  atomicMin(w + 11, v);
  if (i % 4 == 0) update(words, wide, singles, doubles, v);
  atomicAdd_system(words + 10, 2);
  tickets[i] = atomicAdd(counter, 3);
  swapped[i] = atomicExch(swapped + 300, v);
  __syncthreads();
  if (t < 12) words[slot * 12 + t] = w[t];
  if (t < 6) wide[slot * 6 + t] = l[t];
  if (t == 0) singles[slot] = f, doubles[slot] = d;
}
