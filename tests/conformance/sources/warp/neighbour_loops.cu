// Neighbouring warps run loops of different length around shuffles, break on votes and return early.

extern "C" __global__ void loops(const unsigned* x, const int* trips, unsigned* out, int* rounds) {
  int t = threadIdx.x, warp = t / 32, n = trips[warp], count = 0;
  unsigned v = x[t];
  for (int i = 0; i < n; ++i) {
    v = v * 5 + __shfl_sync(0xffffffffu, v, t + i + 1);
    if (__popc(__ballot_sync(0xffffffffu, v >> 31)) > 18) continue;
    for (int j = 0; j < (i + warp) % 3; ++j) v ^= __shfl_xor_sync(0xffffffffu, v, 1 << j) >> 3;
  }
  out[t] = v;
  if (n == 3 || n == 2) return;
  while (!__any_sync(0xffffffffu, v % 128 == 0) && count < 30)
    v = v * 1664525 + __shfl_down_sync(0xffffffffu, v, 1) / 8, ++count;
  out[t] += v;
  if (t % 32 == 7) rounds[warp] = count + 1;
}
