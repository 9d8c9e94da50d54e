// Cooperative groups chosen by data, and an append through coalesced_threads whose result is the
// same however the lanes happen to be grouped.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

extern "C" __global__ void partitions(const int* x, int* out, int* queue, unsigned* length) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  int i = blockIdx.x * blockDim.x + threadIdx.x, v = x[i];
  auto labelled = cg::labeled_partition(warp, v % 5);
  out[i] = cg::reduce(labelled, v, cg::plus<int>()) * 32 + labelled.thread_rank();
  auto side = cg::binary_partition(warp, v > 400);
  out[192 + i] = cg::inclusive_scan(side, v);
  out[384 + i] = side.shfl(v, side.size() - 1);
  if (v % 3) {
    auto active = cg::coalesced_threads();
    unsigned base = 0;
    if (active.thread_rank() == 0) base = atomicAdd(length, active.size());
    queue[active.shfl(base, 0) + active.thread_rank()] = v;
  }
}
