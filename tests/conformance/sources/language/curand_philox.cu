// cuRAND's device API with the Philox generator: state saved by one kernel and used by the next.

// Stand-ins for the megabyte of XORWOW tables, which Philox does not use.
#define CURAND_XORWOW_PRECALCULATED_H_
#define PRECALC_NUM_MATRICES 1
#define PRECALC_BLOCK_SIZE 2
#define PRECALC_BLOCK_MASK 3
#define XORWOW_SEQUENCE_SPACING 67
__device__ unsigned precalc_xorwow_matrix[1][800], precalc_xorwow_offset_matrix[1][800];
unsigned precalc_xorwow_matrix_host[1][800], precalc_xorwow_offset_matrix_host[1][800];

#include <curand_kernel.h>

static_assert(sizeof(curandStatePhilox4_32_10_t) == 64);

extern "C" __global__ void seed(unsigned long long key, curandStatePhilox4_32_10_t* states) {
  curand_init(key, threadIdx.x, threadIdx.x % 7, states + threadIdx.x);
}

extern "C" __global__ void draw(curandStatePhilox4_32_10_t* states, unsigned* words, float* reals,
                                double* doubles) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  auto state = states[i];
  uint4 four = curand4(&state);
  unsigned* w = words + i * 6;
  w[0] = four.x, w[1] = four.y, w[2] = four.z, w[3] = four.w;
  w[4] = curand(&state);
  skipahead(1000003ull * i, &state);
  w[5] = curand(&state);
  reals[i] = curand_uniform(&state);
  reals[96 + i] = curand_normal(&state);
  reals[192 + i] = curand_normal(&state);
  reals[288 + i] = curand_log_normal(&state, 0.1f, 0.5f);
  doubles[i] = curand_uniform_double(&state);
  doubles[96 + i] = curand_normal_double(&state);
}
