// With the rewrites in cpu.py, all that the portable programs need in order to compile as OpenCL C.
#define __global__ __kernel
#define __device__ static
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(threads)
#define __shared__ __local
#define constexpr const

// OpenCL reserves these names.
#define half half_
#define local local_

#define XYZ(function) ((uint3)(function(0), function(1), function(2)))
#define threadIdx XYZ(get_local_id)
#define blockIdx XYZ(get_group_id)
#define blockDim XYZ(get_local_size)
#define gridDim XYZ(get_num_groups)

#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define atomicAdd atomic_add
#define expf exp
#define fabsf fabs
#define logf log
#define rsqrtf rsqrt
#define sqrtf sqrt
