// One producer warp feeds two consumer warps through a double buffer with bar.arrive and bar.sync.
// The fourth warp takes no part until the closing __syncthreads.

__device__ void wait_at(int id, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

__device__ void arrive_at(int id, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

extern "C" __global__ void pipeline(int steps, const unsigned* x, unsigned* out) {
  constexpr int FILLED = 1, EMPTIED = 3, CONSUMERS = 5;
  __shared__ unsigned buffer[2][64], results[64];
  int t = threadIdx.x;
  x += blockIdx.x * steps * 64;
  if (t < 32) {
    for (int s = 0; s < steps; ++s) {
      if (s >= 2) wait_at(EMPTIED + s % 2, 96);
      buffer[s % 2][t] = x[s * 64 + t] + s;
      buffer[s % 2][t + 32] = ~x[s * 64 + t + 32];
      __threadfence_block();
      arrive_at(FILLED + s % 2, 96);
    }
  } else if (t < 96) {
    unsigned sum = 0;
    for (int s = 0; s < steps; ++s) {
      wait_at(FILLED + s % 2, 96);
      sum = sum * 7 + buffer[s % 2][(t * 5 + s) % 64];
      __threadfence_block();
      if (s + 2 < steps) arrive_at(EMPTIED + s % 2, 96);
    }
    results[t - 32] = sum;
    wait_at(CONSUMERS, 64);
    sum ^= results[95 - t] >> 1;
    wait_at(CONSUMERS, 64);
    results[t - 32] = sum;
  }
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = results[t % 64] + t;
}
