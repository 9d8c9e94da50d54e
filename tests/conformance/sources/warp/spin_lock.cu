// Lanes of one warp contend for the same locks, which needs independent thread scheduling: the lane
// that holds a lock must make progress while its neighbours spin.

extern "C" __global__ void spin_lock(const unsigned* x, int* locks, volatile unsigned* accounts,
                                     unsigned* totals) {
  __shared__ int lock;
  __shared__ volatile unsigned total;
  unsigned v = x[blockIdx.x * blockDim.x + threadIdx.x], k = v % 4;
  if (threadIdx.x == 0) lock = 0, total = 0;
  __syncthreads();
  while (atomicCAS(locks + k, 0, 1) != 0) {
  }
  __threadfence();
  accounts[2 * k] = accounts[2 * k] + v;
  accounts[2 * k + 1] = accounts[2 * k + 1] + 1;
  __threadfence();
  atomicExch(locks + k, 0);
  if (v & 16) {
    while (atomicExch(&lock, 1)) __nanosleep(20);
    __threadfence_block();
    total = total + (v >> 8);
    __threadfence_block();
    atomicExch(&lock, 0);
  }
  __syncthreads();
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}
