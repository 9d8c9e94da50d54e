// The warp reduction instructions, over whole warps and over subsets.

extern "C" __global__ void redux(const unsigned* x, unsigned* out) {
  unsigned t = threadIdx.x, v = x[t], half = t & 16 ? 0xffff0000 : 0xffff,
           some = __ballot_sync(0xffffffffu, v % 3 == 0);
  unsigned r[] = {__reduce_add_sync(0xffffffffu, v),
                  __reduce_min_sync(0xffffffffu, v),
                  __reduce_max_sync(0xffffffffu, v),
                  unsigned(__reduce_min_sync(0xffffffffu, int(v))),
                  unsigned(__reduce_max_sync(0xffffffffu, int(v))),
                  __reduce_and_sync(0xffffffffu, ~(1u << v % 32)),
                  __reduce_or_sync(0xffffffffu, 1u << v % 32),
                  __reduce_xor_sync(0xffffffffu, v),
                  __reduce_add_sync(half, v),
                  v % 3 == 0 ? __reduce_max_sync(some, v) : __reduce_xor_sync(~some, v)};
  for (int k = 0; k < 10; ++k) out[k * 192 + t] = r[k];
}
