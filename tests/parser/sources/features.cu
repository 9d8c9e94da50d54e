// CUDA C++ that makes nvcc write its rarer syntax: virtual calls, static and managed variables, textures,
// surfaces, and a function that another module defines.
#include <cassert>
#include <cstdio>

struct Base {
    __device__ virtual int apply(int x) = 0;
    __device__ virtual ~Base() {}
};

struct Counter : Base {
    __device__ int apply(int x) override {
        static int calls = 3;
        return x * calls++;
    }
};

struct Node {
    const Node *next;
    const char *name;
};

extern __device__ Node last;
__device__ Node first = {&last, "first"};
__device__ Node last = {nullptr, "last"};
__managed__ int managed = 4;
__constant__ double weights[3] = {1, 2, 3};
extern "C" __device__ int choose(int x);

__global__ void __launch_bounds__(128, 2) features(int *out, const __grid_constant__ Node node,
                                                   cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
    Base *counter = new Counter;
    printf("%s %d %f\n", node.next ? node.name : first.name, counter->apply(managed), weights[*out]);
    delete counter;
    assert(*out);
    out[1] = tex2D<float>(texture, 1, 2) + tex2Dgather<float4>(texture, 1, 2).y + choose(*out);
    surf2Dwrite(*out, surface, 4, 4);
}
