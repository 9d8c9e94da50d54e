// The kernels that the tests of both bindings launch.
struct Particle {
    char tag;
    double mass;
    int charge;
};

__constant__ float weights[4];
__device__ int counter = 7;

extern "C" __global__ void scale(float *x, int n, float factor) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= factor;
}

extern "C" __global__ void add(const float *a, const float *b, float *sum) {
    sum[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}

extern "C" __global__ void numbers(double *out, bool flag, signed char c, short s, int i, unsigned u,
                                   long long l, float f, double d) {
    out[0] = flag, out[1] = c, out[2] = s, out[3] = i, out[4] = u, out[5] = l, out[6] = f, out[7] = d;
}

extern "C" __global__ void particle(char first, Particle p, double *out) {
    out[0] = first, out[1] = p.tag, out[2] = p.mass, out[3] = p.charge;
}

extern "C" __global__ void is_null(const int *pointer, int *out) { *out = pointer == nullptr; }

extern "C" __global__ void sizes(unsigned *out) {
    out[0] = blockDim.x, out[1] = blockDim.y, out[2] = blockDim.z;
    out[3] = gridDim.x, out[4] = gridDim.y, out[5] = gridDim.z;
}

extern "C" __global__ void reverse(int *x) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

extern "C" __global__ void weigh(float *x) { x[threadIdx.x] *= weights[threadIdx.x]; }
extern "C" __global__ void count() { counter++; }
extern "C" __global__ void greet(int n) { printf("hello %d\n", n); }
extern "C" __global__ void require_positive(int n) { assert(n > 0); }

namespace shapes {
__global__ void square(int *x) { *x *= *x; }
} // namespace shapes
__global__ void negate(int *x) { *x = -*x; }
