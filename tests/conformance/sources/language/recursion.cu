// Direct, tree-shaped and mutual recursion whose depth differs between threads. It fits CUDA's
// default stack of 1 KB a thread.

__device__ __noinline__ unsigned paths(int a, int b) {
  return a == 0 || b == 0 ? 1 + a : paths(a - 1, b) * 3 ^ paths(a, b - 1);
}

__device__ __noinline__ unsigned odd_step(unsigned n, int depth);

__device__ __noinline__ unsigned even_step(unsigned n, int depth) {
  return depth == 0
             ? n
             : n % 7 + 2 * (n & 2 ? odd_step(n / 2, depth - 1) : even_step(n / 2, depth - 1));
}

__device__ __noinline__ unsigned odd_step(unsigned n, int depth) {
  return depth == 0 ? ~n : n ^ even_step(3 * n + 1, depth - 1);
}

__device__ __noinline__ void merge_sort(unsigned* list, int n) {
  if (n < 2) return;
  unsigned left[4];
  int half = n / 2;
  for (int i = 0; i < half; ++i) left[i] = list[i];
  merge_sort(left, half);
  merge_sort(list + half, n - half);
  for (int i = 0, j = half, k = 0; i < half; ++k)
    list[k] = j < n && list[j] < left[i] ? list[j++] : left[i++];
}

extern "C" __global__ void recursion(const unsigned* x, unsigned* ordered, unsigned* out) {
  int t = threadIdx.x;
  for (int i = 0; i < 8; ++i) ordered[t * 8 + i] = x[t * 8 + i];
  merge_sort(ordered + t * 8, 3 + t % 6);
  out[t] = paths(t % 4, t / 4 % 4);
  out[64 + t] = even_step(x[t], t % 8);
}
