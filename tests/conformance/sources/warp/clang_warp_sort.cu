// A bitonic sort inside each warp, with clang's builtins.

extern "C" __attribute__((global)) void warp_sort(int* keys, unsigned* signs) {
  int i = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() +
          __nvvm_read_ptx_sreg_tid_x(),
      lane = __nvvm_read_ptx_sreg_laneid(), v = keys[i];
  for (int size = 2; size <= 32; size *= 2)
    for (int gap = size / 2; gap; gap /= 2) {
      int other = __nvvm_shfl_sync_bfly_i32(~0u, v, gap, 31);
      bool want_low = !(lane & gap) == !(lane & size);
      if ((other < v) == want_low) v = other;
    }
  keys[i] = v;
  unsigned negative = __nvvm_vote_ballot_sync(~0u, v < 0);
  if (lane == 0) signs[i / 32] = negative;
}
