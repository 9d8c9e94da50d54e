// Mat-vec with 4-bit and 8-bit weights in blocks of 32, as language-model runtimes do it: activations
// are quantised by a warp, then each warp takes a row with dp4a. Weight blocks are 2-byte aligned.

#include <cuda_fp16.h>

struct Weights4 {
  half scale;
  unsigned short nibbles[8];
};

struct Weights8 {
  half scale;
  unsigned short bytes[16];
};

struct Activations {
  float scale;
  int bytes[8];
};

__device__ int word_at(const unsigned short* p, int i) {
  return p[2 * i] | unsigned(p[2 * i + 1]) << 16;
}

__device__ float warp_sum(float v) {
  for (int m = 16; m; m /= 2) v += __shfl_xor_sync(0xffffffffu, v, m);
  return v;
}

extern "C" __global__ void set_scales(const half* scales, Weights4* w4, Weights8* w8) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  w4[i].scale = w8[i].scale = scales[i];
}

extern "C" __global__ void quantise(const float* x, Activations* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float top = fabsf(x[i]);
  for (int m = 16; m; m /= 2) top = fmaxf(top, __shfl_xor_sync(0xffffffffu, top, m));
  reinterpret_cast<signed char*>(out[i / 32].bytes)[i % 32] = roundf(x[i] * 127 / top);
  if (i % 32 == 0) out[i / 32].scale = top / 127;
}

extern "C" __global__ void matvec_q4(int blocks, const Weights4* __restrict__ w,
                                     const Activations* __restrict__ a, float* y) {
  int row = blockIdx.x * blockDim.y + threadIdx.y, part = threadIdx.x % 4;
  float sum = 0;
  for (int b = threadIdx.x / 4; b < blocks; b += 8) {
    const Weights4& q = w[row * blocks + b];
    int packed = word_at(q.nibbles, part);
    int dot = __dp4a(int(__vsubss4(packed & 0x0f0f0f0f, 0x08080808)), a[b].bytes[part], 0);
    dot = __dp4a(int(__vsubss4(packed >> 4 & 0x0f0f0f0f, 0x08080808)), a[b].bytes[part + 4], dot);
    sum += dot * __half2float(q.scale) * a[b].scale;
  }
  sum = warp_sum(sum);
  if (threadIdx.x == 0) y[row] = sum;
}

extern "C" __global__ void matvec_q8(int blocks, const Weights8* __restrict__ w,
                                     const Activations* __restrict__ a, float* y) {
  int row = blockIdx.x * blockDim.y + threadIdx.y, part = threadIdx.x % 4 * 2;
  float sum = 0;
  for (int b = threadIdx.x / 4; b < blocks; b += 8) {
    const Weights8& q = w[row * blocks + b];
    int dot = __dp4a(word_at(q.bytes, part + 1), a[b].bytes[part + 1],
                     __dp4a(word_at(q.bytes, part), a[b].bytes[part], 0));
    sum += dot * __half2float(q.scale) * a[b].scale;
  }
  sum = warp_sum(sum);
  if (threadIdx.x == 0) y[row] = sum;
}
