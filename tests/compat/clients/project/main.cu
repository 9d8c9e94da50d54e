#include "../check.cuh"

extern __device__ int calls;
__device__ int collatz_steps(int n);

__global__ void count_steps(int *steps) { steps[threadIdx.x] = collatz_steps(threadIdx.x + 1); }

int main() {
    int *steps, call_count = 0;
    OK(cudaMallocManaged(&steps, 100 * sizeof(int)));
    count_steps<<<1, 100>>>(steps);
    OK(cudaMemcpyFromSymbol(&call_count, calls, sizeof call_count));
    CHECK(call_count == 100 && steps[0] == 0 && steps[26] == 111 && steps[96] == 118);
    puts("passed");
}
