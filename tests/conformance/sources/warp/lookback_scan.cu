// A single-pass scan with decoupled look-back. Tiles are handed out by a counter, so a block waits
// only for blocks that are already running, whatever order they start in.

#include <cuda/atomic>
using Status = cuda::atomic_ref<unsigned long long, cuda::thread_scope_device>;
constexpr unsigned long long AGGREGATE = 1ull << 32, PREFIX = 2ull << 32;

extern "C" __global__ void scan(const uint4* x, uint4* y, unsigned long long* status,
                                unsigned* ticket) {
  int lane = threadIdx.x, tile = __shfl_sync(0xffffffffu, lane == 0 ? atomicAdd(ticket, 1) : 0, 0);
  uint4 v = x[tile * 32 + lane];
  v.y += v.x, v.z += v.y, v.w += v.z;
  unsigned running = v.w, before = 0;
  for (int d = 1; d < 32; d *= 2) {
    unsigned left = __shfl_up_sync(0xffffffffu, running, d);
    if (lane >= d) running += left;
  }
  if (lane == 31) Status(status[tile]).store(AGGREGATE | running, cuda::memory_order_release);
  for (int look = tile - 1 - lane;; look -= 32) {
    unsigned long long seen;
    do {
      seen = look < 0 ? PREFIX : Status(status[look]).load(cuda::memory_order_acquire);
    } while (__any_sync(0xffffffffu, seen == 0));
    unsigned complete = __ballot_sync(0xffffffffu, seen >= PREFIX);
    before +=
        __reduce_add_sync(0xffffffffu, !complete || lane < __ffs(complete) ? unsigned(seen) : 0);
    if (complete) break;
  }
  if (lane == 31)
    Status(status[tile]).store(PREFIX | (before + running), cuda::memory_order_release);
  before += running - v.w;
  y[tile * 32 + lane] = {v.x + before, v.y + before, v.z + before, v.w + before};
}
