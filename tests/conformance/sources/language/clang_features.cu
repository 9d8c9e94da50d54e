// What clang emits, optimised and not: calls, bit fields, vector types, builtins and shared memory.

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

typedef short short4 __attribute__((ext_vector_type(4)));

struct Options {
  short bias;
  float scale;
};

struct Fields {
  unsigned low : 5;
  int middle : 11;
  unsigned high : 16;
};

struct Pair {
  unsigned long long wide;
  unsigned char narrow;
};

__constant__ unsigned char steps[5] = {3, 1, 4, 1, 5};

__device__ __attribute__((noinline)) Pair stir(Pair p, int n) {
  for (int i = 0; i < n; ++i)
    p.wide = __builtin_rotateleft64(p.wide * 0x100000001b3, steps[i]) + p.narrow++;
  return p;
}

extern "C" __global__ void features(const unsigned* x, Options options, unsigned long long* ints,
                                    float* reals) {
  __shared__ unsigned s[64];
  int t = __nvvm_read_ptx_sreg_tid_x(), i = __nvvm_read_ptx_sreg_ctaid_x() * 64 + t;
  unsigned v = x[i], sum;
  s[t] = v;
  __syncthreads();
  unsigned w = s[63 - t];
  Fields f = __builtin_bit_cast(Fields, v);
  Pair p = stir({v, static_cast<unsigned char>(w)}, t % 6);
  short4 q = {short(v >> 20), short(w >> 20), short(t), options.bias};
  q = __builtin_elementwise_max(q.wzyx + q, q - short(100));
  ints[i] = p.wide + p.narrow;
  ints[128 + i] = f.middle * options.bias + (long long)f.high * f.low;
  ints[256 + i] = __builtin_bit_cast(unsigned long long, q);
  ints[384 + i] = __builtin_add_overflow(v, w, &sum)
                      ? __builtin_bswap32(sum)
                      : __builtin_popcount(v) + __builtin_ctz(w | 256) * 64 +
                            __builtin_bitreverse32(v) / (w % 99 + 1);
  reals[i] = __builtin_sqrtf(v >> 16) * options.scale + __builtin_floorf(f.middle / 8.0f) + 300;
}
