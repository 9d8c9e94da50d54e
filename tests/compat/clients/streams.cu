// The runtime at large: streams, events, variables, pitched memory, a graph, a cooperative launch and a reset.
#include "check.cuh"

#include <cooperative_groups.h>

__constant__ int factors[2];
__device__ int total = 5;
__managed__ int launches;

__global__ void scale(int *x, int which) {
    x[threadIdx.x] *= factors[which];
    atomicAdd(&total, x[threadIdx.x]);
    if (threadIdx.x == 0) launches++;
}

__global__ void reverse(int *x) {
    auto grid = cooperative_groups::this_grid();
    int taken = x[grid.size() - 1 - grid.thread_rank()];
    grid.sync();
    x[grid.thread_rank()] = taken;
}

const int count = 64, bytes = count * sizeof(int);

static void two_streams(int *host, int *x) {
    const int given[] = {2, 3};
    cudaStream_t first, second;
    cudaEvent_t start, scaled;
    int sum = 0, seen = 0;
    float milliseconds = -1;
    OK(cudaMemcpyToSymbol(factors, given, sizeof given));
    OK(cudaStreamCreate(&first));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&scaled));
    OK(cudaEventRecord(start, first));
    OK(cudaMemcpyAsync(x, host, bytes, cudaMemcpyHostToDevice, first));
    scale<<<1, count, 0, first>>>(x, 0);
    OK(cudaEventRecord(scaled, first));
    OK(cudaStreamWaitEvent(second, scaled));
    scale<<<1, count, 0, second>>>(x, 1);
    OK(cudaMemcpyAsync(host, x, bytes, cudaMemcpyDeviceToHost, second));
    OK(cudaLaunchHostFunc(second, [](void *flag) { ++*(int *)flag; }, &seen));
    OK(cudaStreamSynchronize(second));
    OK(cudaEventElapsedTime(&milliseconds, start, scaled));
    OK(cudaMemcpyFromSymbol(&sum, total, sizeof sum));
    CHECK(host[9] == 54 && seen == 1 && milliseconds >= 0 && launches == 2 && sum == 5 + 8 * 2016);
    OK(cudaStreamDestroy(first));
}

static void graph_and_grid(int *host, int *x, int blocks) {
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    scale<<<1, count, 0, cudaStreamPerThread>>>(x, 0);
    OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    OK(cudaGraphInstantiate(&instance, graph));
    OK(cudaGraphLaunch(instance, 0));
    OK(cudaGraphLaunch(instance, 0));
    void *arguments[] = {&x};
    OK(cudaLaunchCooperativeKernel(reverse, blocks, count / blocks, arguments));
    OK(cudaMemcpy(host, x, bytes, cudaMemcpyDefault));
    for (int i = 0; i < count; i++) CHECK(host[count - 1 - i] == 24 * i);
}

static void pitched() {
    char from[3][4] = {"abc", "def", "ghi"}, to[2][3][4] = {};
    cudaMemcpy3DParms back = {};
    back.extent = make_cudaExtent(4, 3, 2);
    OK(cudaMalloc3D(&back.srcPtr, back.extent));
    OK(cudaMemset3D(back.srcPtr, '-', back.extent));
    OK(cudaMemcpy2D(back.srcPtr.ptr, back.srcPtr.pitch, from, 4, 2, 3, cudaMemcpyHostToDevice));
    back.dstPtr = make_cudaPitchedPtr(to, 4, 4, 3);
    back.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&back));
    CHECK(!memcmp(to, "ab--de--gh--------------", sizeof to));
}

int main() {
    cudaDeviceProp device;
    cudaFuncAttributes kernel;
    int *host, *x;
    OK(cudaGetDeviceProperties(&device, 0));
    OK(cudaFuncGetAttributes(&kernel, scale));
    CHECK(device.warpSize == 32 && device.cooperativeLaunch && kernel.constSizeBytes == sizeof factors);
    OK(cudaMallocHost(&host, bytes));
    OK(cudaMalloc(&x, bytes));
    for (int i = 0; i < count; i++) host[i] = i;
    two_streams(host, x);
    graph_and_grid(host, x, device.multiProcessorCount > 1 ? 2 : 1);
    pitched();
    scale<<<1, 5000>>>(x, 0);
    CHECK(cudaGetLastError() != cudaSuccess && cudaGetLastError() == cudaSuccess);
    OK(cudaDeviceReset());
    CHECK(cudaFree(x) == cudaErrorInvalidValue);
    puts("passed");
}
