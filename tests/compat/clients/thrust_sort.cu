// Thrust's sort and reduce, on enough numbers to need many blocks.
#include "check.cuh"

#include <algorithm>
#include <numeric>
#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include <vector>

int main() {
    std::vector<int> numbers(12000), sorted(numbers.size());
    for (int &number : numbers) number = rand() % 100000 - 50000;
    thrust::device_vector<int> on_device(numbers.begin(), numbers.end());
    thrust::sort(on_device.begin(), on_device.end());
    CHECK(thrust::reduce(on_device.begin(), on_device.end()) == std::accumulate(numbers.begin(), numbers.end(), 0));
    thrust::copy(on_device.begin(), on_device.end(), sorted.begin());
    std::sort(numbers.begin(), numbers.end());
    CHECK(sorted == numbers);
    puts("passed");
}
