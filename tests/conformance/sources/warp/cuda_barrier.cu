// cuda::barrier in shared memory: split arrive and wait over several phases, and memcpy_async.

#include <cuda/barrier>
#pragma nv_diag_suppress static_var_with_dynamic_init

extern "C" __global__ void phases(int steps, const unsigned* x, unsigned* out) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ unsigned staged[96], shared[96];
  int t = threadIdx.x;
  unsigned v = t;
  if (t == 0) init(&barrier, blockDim.x);
  __syncthreads();
  for (int s = 0; s < steps; ++s) {
    cuda::memcpy_async(staged + t, x + (blockIdx.x * steps + s) * 96 + t,
                       cuda::aligned_size_t<4>(4), barrier);
    shared[t] = v;
    auto token = barrier.arrive();
    v = v * 33 + s;
    barrier.wait(std::move(token));
    v += staged[95 - t] ^ shared[(t + 40) % 96];
    barrier.arrive_and_wait();
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = v;
}
