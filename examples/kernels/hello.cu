// Each thread prints its place.
#include <stdio.h>

extern "C" __global__ void hello() { printf("hello from thread %u of block %u\n", threadIdx.x, blockIdx.x); }
