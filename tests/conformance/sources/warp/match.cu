// match_any and match_all on 32 and 64 bits; peers elect a leader that adds for all of them.

extern "C" __global__ void match(const unsigned* keys, unsigned* masks, unsigned* bins) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = i & 31, same;
  unsigned key = keys[i], peers = __match_any_sync(0xffffffffu, key), sum = 0;
  for (unsigned rest = peers; rest; rest &= rest - 1) sum += __shfl_sync(peers, i, __ffs(rest) - 1);
  if (lane == __ffs(peers) - 1) atomicAdd(bins + key, sum);
  masks[i] = peers;
  masks[320 + i] = __match_any_sync(0xffffffffu, (key % 3ull) << 40 | (lane & 1));
  unsigned all = __match_all_sync(0xffffffffu, i / 48, &same);
  masks[640 + i] = all / 2 + (same != 0);
}
