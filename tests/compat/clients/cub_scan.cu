// CUB's device-wide scan, whose blocks wait for the sums of earlier ones.
#include "check.cuh"

#include <cub/device/device_scan.cuh>

int main() {
    const int count = 50000;
    int *numbers, *sums;
    OK(cudaMallocManaged(&numbers, count * sizeof(int)));
    OK(cudaMallocManaged(&sums, count * sizeof(int)));
    for (int i = 0; i < count; i++) numbers[i] = rand() % 1000;
    void *scratch = nullptr;
    size_t scratch_bytes = 0;
    OK(cub::DeviceScan::ExclusiveSum(scratch, scratch_bytes, numbers, sums, count));
    OK(cudaMalloc(&scratch, scratch_bytes));
    OK(cub::DeviceScan::ExclusiveSum(scratch, scratch_bytes, numbers, sums, count));
    OK(cudaDeviceSynchronize());
    for (int i = 0, sum = 0; i < count; sum += numbers[i++]) CHECK(sums[i] == sum);
    puts("passed");
}
