// Both sides of divergent branches shuffle and vote among their own lanes, nested and in a loop that
// lanes leave one by one.

extern "C" __global__ void partial_masks(const unsigned* x, unsigned* out) {
  int t = threadIdx.x, lane = t & 31;
  unsigned v = x[t], r, odd = __ballot_sync(0xffffffffu, v & 1);
  if (v & 1) {
    r = __shfl_sync(odd, v, 31 - __clz(odd));
    unsigned inner = __ballot_sync(odd, v & 2);
    if (v & 2)
      r += __shfl_sync(inner, v, __ffs(inner) - 1);
    else
      r ^= __ballot_sync(odd & ~inner, v & 4);
  } else {
    r = 0;
    for (unsigned rest = ~odd; rest; rest &= rest - 1)
      r = r * 3 + __shfl_sync(~odd, v, __ffs(rest) - 1);
  }
  out[t] = r;
  unsigned group = 0xffu << (lane & 24);  // four disjoint masks in one instruction
  out[128 + t] = __shfl_xor_sync(group, v, 7) + __ballot_sync(group, v & 8) +
                 (__any_sync(group, v % 9 == 0) != 0);
  unsigned live = 0xffffffffu;
  for (unsigned step = 0;; ++step) {
    bool stay = step < (v >> 29);
    live = __ballot_sync(live, stay);
    if (!stay) break;
    r += live + __shfl_sync(live, r, __ffs(live) - 1);
  }
  out[256 + t] = r;
}
