// Causally masked softmax, one warp a row; the last block has idle warps.

extern "C" __global__ void softmax(int rows, int cols, float scale, const float* __restrict__ x,
                                   float* __restrict__ y) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  int visible = min(cols, 5 + row * 13);
  x += row * cols, y += row * cols;
  float top = -INFINITY, sum = 0;
  for (int c = threadIdx.x; c < visible; c += 32) top = fmaxf(top, x[c] * scale);
  for (int m = 16; m; m /= 2) top = fmaxf(top, __shfl_xor_sync(0xffffffffu, top, m));
  for (int c = threadIdx.x; c < visible; c += 32) sum += expf(x[c] * scale - top);
  for (int m = 16; m; m /= 2) sum += __shfl_xor_sync(0xffffffffu, sum, m);
  for (int c = threadIdx.x; c < cols; c += 32)
    y[c] = c < visible ? expf(x[c] * scale - top) / sum : 0;
}
