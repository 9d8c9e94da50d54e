// Stream compaction with one atomic a warp, a packed bitmap, and the other votes.

extern "C" __global__ void compact(int n, const int* x, int* kept, unsigned* count,
                                   unsigned* bitmap, unsigned char* votes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x & 31, v = i < n ? x[i] : -1;
  unsigned mask = __ballot_sync(0xffffffffu, v > 0);
  votes[i] = (__any_sync(0xffffffffu, v > 1940) != 0) +
             2 * (__all_sync(0xffffffffu, v > -940) != 0) +
             4 * (__uni_sync(0xffffffffu, v < 1940) != 0);
  if (lane == 0) bitmap[i / 32] = mask;
  if (v > 0) {
    int leader = __ffs(mask) - 1;
    unsigned base = 0;
    if (lane == leader) base = atomicAdd(count, __popc(mask));
    kept[__shfl_sync(mask, base, leader) + __popc(mask & ((1u << lane) - 1))] = v;
  }
}
