// Atomics on 16-bit and packed types, and the scopes and orders of cuda::atomic_ref. The sums are
// small whole numbers.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda/atomic>

extern "C" __global__ void narrow(const unsigned* x, half* halves, __nv_bfloat16* brains,
                                  unsigned short* shorts, float* floats, unsigned* words) {
  unsigned v = x[blockIdx.x * blockDim.x + threadIdx.x];
  float small = v >> 30;
  atomicAdd(halves + v % 8, half(small));
  atomicAdd(reinterpret_cast<half2*>(halves + 8) + v % 4, half2(1, -small));
  atomicAdd(brains + v % 8, __nv_bfloat16(small));
  atomicAdd(reinterpret_cast<__nv_bfloat162*>(brains + 8) + v % 4, __nv_bfloat162(-1, small));
  for (unsigned short seen = 0, old;
       (old = atomicCAS(shorts + v % 16, seen, static_cast<unsigned short>(seen + (v >> 8)))) !=
       seen;)
    seen = old;
  atomicAdd(reinterpret_cast<float4*>(floats) + (v & 1), float4{1, small, -2, float(v % 50)});
  cuda::atomic_ref<unsigned, cuda::thread_scope_device>(words[0]).fetch_add(
      v, cuda::memory_order_relaxed);
  cuda::atomic_ref<unsigned, cuda::thread_scope_system>(words[1]).fetch_max(v);
  cuda::atomic_ref<unsigned, cuda::thread_scope_block>(words[2 + blockIdx.x])
      .fetch_xor(v, cuda::memory_order_acq_rel);
}
