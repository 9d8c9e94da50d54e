// Assertions that hold, and a trap that is not reached, around a binary search.

#include <cassert>

__device__ int last_not_above(const int* table, int size, int key) {
  int low = 0, high = size;
  assert(table[0] <= key);
  while (high - low > 1) {
    int middle = (low + high) / 2;
    assert(table[low] <= table[middle] && "the table is sorted");
    (table[middle] <= key ? low : high) = middle;
  }
  return low;
}

extern "C" __global__ void search(int n, int size, const int* table, const int* keys, int* out) {
  assert(table != nullptr && size > 0);
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int at = last_not_above(table, size, keys[i]);
  if (at >= size) __trap();
  __builtin_assume(at >= 0);
  out[i] = at / 2 * 1000 + keys[i] - table[at];
}
