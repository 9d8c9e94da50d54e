__device__ int calls;

__device__ int collatz_steps(int n) {
    atomicAdd(&calls, 1);
    int steps = 0;
    for (; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}
