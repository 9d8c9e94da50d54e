// All four shuffles at every width, with constant and with per-lane operands.

extern "C" __global__ void widths(int widest, const unsigned* x, unsigned* out) {
  unsigned v = x[threadIdx.x];
  out += threadIdx.x;
  for (int w = 2; w <= widest; w *= 2, out += 128 * 7) {
    out[0] = __shfl_sync(0xffffffffu, v, 1, w);
    out[128] = __shfl_sync(0xffffffffu, v, v >> 26, w);
    out[256] = __shfl_up_sync(0xffffffffu, v, 3, w);
    out[384] = __shfl_down_sync(0xffffffffu, v, 1, w);
    out[512] = __shfl_xor_sync(0xffffffffu, v, 5, w);
    out[640] = __shfl_down_sync(0xffffffffu, v, v & 7, w);
    out[768] = __shfl_xor_sync(0xffffffffu, v + w, 4, 8) + __shfl_up_sync(0xffffffffu, v, 2, 16);
  }
}
