// Cooperative groups: tiles of 4 to 32 threads with shuffles, votes, reductions and scans.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

extern "C" __global__ void tiles(const int* x, int* out) {
  auto block = cg::this_thread_block();
  auto warp = cg::tiled_partition<32>(block);
  auto eight = cg::tiled_partition<8>(warp);
  auto four = cg::tiled_partition<4>(eight);
  int i = blockIdx.x * blockDim.x + threadIdx.x, v = x[i];
  int r[] = {cg::reduce(warp, v, cg::plus<int>()),
             cg::reduce(eight, v, cg::greater<int>()),
             cg::reduce(four, v, [](int a, int b) { return a ^ b; }),
             cg::inclusive_scan(warp, v),
             cg::exclusive_scan(eight, v),
             eight.shfl(v, 5) + four.shfl_up(v, 1),
             int(eight.ballot(v > 0)) + 256 * (four.all(v > -500) != 0),
             int(eight.meta_group_rank() * 100 + four.thread_rank()),
             int(warp.match_any(v & 3))};
  block.sync();
  for (int k = 0; k < 9; ++k) out[k * 256 + i] = r[k];
}
