// cuda_fp8.h: quantising with saturation and decoding every code, in hardware and in software.

#include <cuda_fp8.h>

extern "C" __global__ void fp8_convert(const float4* x, __nv_fp8x4_e4m3* e4, __nv_fp8x2_e5m2* e5,
                                       float2* decoded) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 v = x[i];
  e4[i] = __nv_fp8x4_e4m3(float4{v.x, v.y * 300, v.z * 0.01f, v.w * 16});
  e5[i] = __nv_fp8x2_e5m2(float2{v.x * 40000, v.y * 1e-4f});
  __nv_fp8_e4m3 a;
  __nv_fp8_e5m2 b;
  a.__x = b.__x = i;
  decoded[i] = {float(a), float(b)};
}
