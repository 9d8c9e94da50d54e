// One pointer that is global, shared or local depending on the thread: loads, stores, vectors,
// atomics, address-space queries and a round trip through memory.

__device__ __noinline__ unsigned churn(unsigned* p, int i) {
  uint4 v = *reinterpret_cast<uint4*>(p + 4);
  p[i] += v.x ^ v.w;
  reinterpret_cast<unsigned char*>(p)[i + 9] = v.y;
  *reinterpret_cast<uint2*>(p + 6) = {v.z + 1, p[i]};
  return p[2] + p[3];
}

__device__ __noinline__ unsigned space_of(const void* p) {
  return __isGlobal(p) + 2 * __isShared(p) + 4 * __isLocal(p);
}

__device__ __noinline__ unsigned bump(unsigned* p, unsigned v) { return atomicAdd(p, v); }

extern "C" __global__ void generic_pointers(unsigned* data, unsigned* out) {
  __shared__ __align__(16) unsigned shared[96 * 8];
  __shared__ unsigned* volatile slots[96];
  __align__(16) unsigned local[8];
  int t = threadIdx.x;
  unsigned *g = data + t * 8, *s = shared + t * 8;
  for (int i = 0; i < 8; ++i) s[i] = g[i] * 3, local[i] = g[i] + i;
  unsigned* choices[3] = {g, s, local};
  unsigned* p = choices[g[0] % 3];
  slots[t] = p + 1;
  out[t] = churn(p, t % 4);
  *slots[t] ^= 0x5555;
  out[96 + t] = space_of(p) + 8 * (p == s) + 16 * (slots[t] - p);
  out[192 + t] = bump(t & 1 ? g + 5 : s + 5, t);
  unsigned sum = 0;
  for (int i = 0; i < 8; ++i) sum = sum * 31 + s[i] + local[i] * 7;
  out[288 + t] = sum;
}
