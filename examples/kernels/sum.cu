// Adds up an array: shuffles within each warp, shared memory within each block, and an atomic across blocks.
// A block is a whole number of warps.
template <class T> __device__ T warp_sum(T value) {
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
    return value;
}

template <class T> __global__ void sum(int n, const T *values, T *total) {
    __shared__ T of_warp[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    T value = warp_sum(i < n ? values[i] : T(0));
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    value = warp_sum(threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x] : T(0));
    if (threadIdx.x == 0) atomicAdd(total, value);
}
