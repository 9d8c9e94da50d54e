// CUB's BlockLoad, BlockScan with a running prefix, and BlockStore, over several tiles.

#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

struct Running {
  unsigned total;

  __device__ unsigned operator()(unsigned tile) {
    unsigned before = total;
    total += tile;
    return before;
  }
};

extern "C" __global__ void scan(int n, const unsigned* x, unsigned* y, unsigned long long* peaks) {
  using Load = cub::BlockLoad<unsigned, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<unsigned, 128, 4, cub::BLOCK_STORE_TRANSPOSE>;
  using Scan = cub::BlockScan<unsigned, 128>;
  using Wide = cub::BlockScan<unsigned long long, 128, cub::BLOCK_SCAN_WARP_SCANS>;

  __shared__ union {
    Load::TempStorage load;
    Store::TempStorage store;
    Scan::TempStorage scan;
    Wide::TempStorage wide;
  } temp;

  Running running{0};
  for (int base = 0; base < n; base += 512) {
    unsigned items[4];
    Load(temp.load).Load(x + base, items, n - base, 0);
    __syncthreads();
    Scan(temp.scan).ExclusiveSum(items, items, running);
    __syncthreads();
    Store(temp.store).Store(y + base, items, n - base);
    __syncthreads();
  }
  Wide(temp.wide).InclusiveScan(
      (x[threadIdx.x] + threadIdx.x * 100ull) << 28, peaks[threadIdx.x],
      [](unsigned long long a, unsigned long long b) { return a > b ? a : b; });
}
