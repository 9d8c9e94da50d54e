// CUB's WarpScan and WarpReduce with logical warps of 32 and 8 lanes, and segment flags.

#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

extern "C" __global__ void scan(const int* x, int* out, float* reals) {
  using Whole = cub::WarpScan<int>;
  using Eight = cub::WarpScan<int, 8>;
  using Floats = cub::WarpScan<float>;
  using Reduce = cub::WarpReduce<int>;
  __shared__ Whole::TempStorage a[5];
  __shared__ Eight::TempStorage b[20];
  __shared__ Floats::TempStorage c[5];
  __shared__ Reduce::TempStorage d[5];
  int t = threadIdx.x, v = x[t];
  bool head = t % 32 == 0 || v % 6 == 0;
  Whole(a[t / 32]).ExclusiveSum(v, out[t], out[160 + t]);
  Eight(b[t / 8]).InclusiveScan(v, out[320 + t], [](int p, int q) { return min(p, q); });
  Floats(c[t / 32]).InclusiveSum(fabsf(v * 0.1f), reals[t]);
  int run = Reduce(d[t / 32]).HeadSegmentedSum(v, head);
  out[480 + t] = head ? run : 0;
}
