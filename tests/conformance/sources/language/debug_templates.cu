// A -G build of templates and lambdas: mangled names, generic accesses, and barriers, shuffles and
// atomics inside called functions.

namespace stats {
template <class T, int N>
struct Array {
  T item[N];

  __device__ T& operator[](int i) { return item[i]; }
};

template <class T, class Op>
__device__ T block_reduce(T v, Op op) {
  __shared__ Array<T, 2> partial;
  for (int d = 16; d; d /= 2) v = op(v, __shfl_xor_sync(0xffffffffu, v, d));
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  return op(partial[0], partial[1]);
}

template <class T>
__global__ void statistics(const T* x, T* out, float* roots) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  T v = x[i], calls = 0;
  T sum = block_reduce(v,
                       [&](T a, T b) {
                         ++calls;
                         return a + b;
                       }),
    top = block_reduce(v, [](T a, T b) { return a > b ? a : b; });
  roots[i] = sqrtf(float(top - v + calls));
  if (threadIdx.x == 0) atomicAdd(out, sum), out[1 + blockIdx.x] = top;
}

template __global__ void statistics<int>(const int*, int*, float*);
}  // namespace stats
