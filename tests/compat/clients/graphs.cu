// Graphs through the runtime: the calls that take a kernel's stub or a variable's symbol.
#include "check.cuh"

__device__ int factor;

__global__ void scale(int *x, int addend) { x[threadIdx.x] = x[threadIdx.x] * factor + addend; }

int main() {
    int *x, in = 3, out = 0, host[2] = {};
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&x, sizeof host, stream));
    OK(cudaMemcpyAsync(x, host, sizeof host, cudaMemcpyHostToDevice, stream));
    scale<<<1, 2, 0, stream>>>(x, 1);
    OK(cudaMemcpyAsync(host, x, sizeof host, cudaMemcpyDeviceToHost, stream));
    OK(cudaFreeAsync(x, stream));
    OK(cudaStreamEndCapture(stream, &graph));

    cudaGraphNode_t nodes[5], setting, reading;
    size_t count = 5;
    OK(cudaGraphGetNodes(graph, nodes, &count));
    OK(cudaGraphAddMemcpyNodeToSymbol(&setting, graph, nullptr, 0, factor, &in, 4, 0, cudaMemcpyHostToDevice));
    OK(cudaGraphAddMemcpyNodeFromSymbol(&reading, graph, &setting, 1, &out, factor, 4, 0, cudaMemcpyDefault));
    OK(cudaGraphAddDependencies(graph, &setting, &nodes[2], nullptr, 1));
    OK(cudaGraphInstantiate(&instance, graph));
    OK(cudaGraphLaunch(instance, stream));
    OK(cudaGraphLaunch(instance, stream));
    OK(cudaStreamSynchronize(stream));
    CHECK(host[1] == 4 && out == 3);

    cudaKernelNodeParams kernel;
    OK(cudaGraphKernelNodeGetParams(nodes[2], &kernel));
    CHECK(kernel.func == (void *)scale && *(int *)kernel.kernelParams[1] == 1);
    int addend = 100;
    void *args[] = {&x, &addend};
    kernel.kernelParams = args;
    in = 10;
    OK(cudaGraphExecKernelNodeSetParams(instance, nodes[2], &kernel));
    OK(cudaGraphLaunch(instance, stream));
    OK(cudaStreamSynchronize(stream));
    CHECK(host[0] == 140 && out == 10);
    OK(cudaGraphExecDestroy(instance));
    OK(cudaGraphDestroy(graph));
    puts("passed");
}
