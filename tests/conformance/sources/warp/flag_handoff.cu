// The warps of a block pass a result along by spinning on a shared flag, last warp first, so each
// waits for its neighbour to make progress.

#include <cuda/atomic>

extern "C" __global__ void handoff(const unsigned* x, unsigned* out) {
  __shared__ int turn;
  __shared__ unsigned baton[32];
  int t = threadIdx.x, warp = t / 32, lane = t % 32;
  cuda::atomic_ref<int, cuda::thread_scope_block> flag(turn);
  if (t == 0) turn = 3;
  if (t < 32) baton[t] = t;
  __syncthreads();
  while (flag.load(cuda::memory_order_acquire) != warp) {
  }
  unsigned v = baton[31 - lane] * 5 + x[t];
  __syncwarp();
  baton[lane] = v;
  __syncwarp();
  if (lane == 0) flag.store(warp - 1, cuda::memory_order_release);
  out[t] = v;
}
