/* The runtime's calls that a kernel can make, and enough of the others for the host code beside it to parse.
 * No code is made for the host, so those take any arguments. */
#pragma once

extern "C++" {
#define CUDARTAPI
#define CUDART_CB
typedef enum cudaError {
    cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation, cudaErrorInitializationError,
    cudaErrorInvalidConfiguration = 9, cudaErrorInsufficientDriver = 35, cudaErrorLaunchMaxDepthExceeded = 65,
    cudaErrorLaunchPendingCountExceeded = 69, cudaErrorNoDevice = 100, cudaErrorInvalidDevice, cudaErrorNotReady = 600,
    cudaErrorIllegalAddress = 700, cudaErrorLaunchOutOfResources, cudaErrorAssert = 710, cudaErrorLaunchFailure = 719,
    cudaErrorNotSupported = 801, cudaErrorUnknown = 999,
} cudaError_t;
enum cudaMemcpyKind { cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault };
enum cudaLimit { cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize, cudaLimitDevRuntimeSyncDepth,
                 cudaLimitDevRuntimePendingLaunchCount };
enum cudaDeviceAttr {
    cudaDevAttrMaxThreadsPerBlock = 1, cudaDevAttrMaxBlockDimX, cudaDevAttrMaxBlockDimY, cudaDevAttrMaxBlockDimZ,
    cudaDevAttrMaxGridDimX, cudaDevAttrMaxGridDimY, cudaDevAttrMaxGridDimZ, cudaDevAttrMaxSharedMemoryPerBlock,
    cudaDevAttrTotalConstantMemory, cudaDevAttrWarpSize, cudaDevAttrClockRate = 13, cudaDevAttrMultiProcessorCount = 16,
    cudaDevAttrMaxThreadsPerMultiProcessor = 39, cudaDevAttrComputeCapabilityMajor = 75, cudaDevAttrComputeCapabilityMinor,
    cudaDevAttrCooperativeLaunch = 95, cudaDevAttrMaxSharedMemoryPerBlockOptin = 97,
};
enum cudaFuncCache { cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1, cudaFuncCachePreferEqual };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout };
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed };
enum cudaChannelFormatKind { cudaChannelFormatKindSigned, cudaChannelFormatKindUnsigned, cudaChannelFormatKindFloat };
enum cudaResourceType { cudaResourceTypeArray, cudaResourceTypeMipmappedArray, cudaResourceTypeLinear, cudaResourceTypePitch2D };
enum cudaTextureAddressMode { cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror, cudaAddressModeBorder };
enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear };
enum {
    cudaStreamDefault = 0, cudaStreamNonBlocking, cudaEventDefault = 0, cudaEventBlockingSync, cudaEventDisableTiming,
    cudaHostAllocDefault = 0, cudaHostAllocPortable, cudaHostAllocMapped, cudaHostAllocWriteCombined = 4,
    cudaHostRegisterDefault = 0, cudaMemAttachGlobal, cudaMemAttachHost, cudaArraySurfaceLoadStore = 2, cudaCpuDeviceId = -1,
};
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUgraphExec_st *cudaGraphExec_t;
typedef struct cudaArray *cudaArray_t;
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaStreamTailLaunch ((cudaStream_t)3)
#define cudaStreamFireAndForget ((cudaStream_t)4)

struct cudaExtent { size_t width, height, depth; };
struct cudaPitchedPtr { void *ptr; size_t pitch, xsize, ysize; };
ZL_BOTH cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) { return {width, height, depth}; }
ZL_BOTH cudaPitchedPtr make_cudaPitchedPtr(void *start, size_t pitch, size_t width, size_t height) { return {start, pitch, width, height}; }
struct cudaChannelFormatDesc { int x, y, z, w; cudaChannelFormatKind f; };
struct cudaResourceDesc {
    cudaResourceType resType;
    union { struct { cudaArray_t array; void *devPtr; cudaChannelFormatDesc desc; size_t sizeInBytes, width, height, pitchInBytes; }
            array, linear, pitch2D; } res;
};
struct cudaTextureDesc { cudaTextureAddressMode addressMode[3]; cudaTextureFilterMode filterMode; int readMode, sRGB, normalizedCoords; float borderColor[4]; };
struct cudaFuncAttributes { size_t sharedSizeBytes, constSizeBytes, localSizeBytes; int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion; };
struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, totalConstMem, sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor, memPitch, textureAlignment;
    int major, minor, warpSize, regsPerBlock, regsPerMultiprocessor, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], clockRate,
        multiProcessorCount, maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor, memoryClockRate, memoryBusWidth, l2CacheSize,
        concurrentKernels, asyncEngineCount, unifiedAddressing, managedMemory, canMapHostMemory, cooperativeLaunch, integrated,
        computeMode, ECCEnabled, pciBusID, pciDeviceID;
};

#define ZL_ON_HOST(name) template <class... Any> __host__ cudaError_t cuda##name(Any...);
ZL_ON_HOST(CreateSurfaceObject) ZL_ON_HOST(CreateTextureObject) ZL_ON_HOST(DestroySurfaceObject) ZL_ON_HOST(DestroyTextureObject)
ZL_ON_HOST(DeviceGetAttribute) ZL_ON_HOST(DeviceGetLimit) ZL_ON_HOST(DeviceReset) ZL_ON_HOST(DeviceSetCacheConfig)
ZL_ON_HOST(DeviceSetLimit) ZL_ON_HOST(DeviceSynchronize) ZL_ON_HOST(DriverGetVersion) ZL_ON_HOST(EventCreate)
ZL_ON_HOST(EventCreateWithFlags) ZL_ON_HOST(EventDestroy) ZL_ON_HOST(EventElapsedTime) ZL_ON_HOST(EventQuery)
ZL_ON_HOST(EventRecord) ZL_ON_HOST(EventSynchronize) ZL_ON_HOST(Free) ZL_ON_HOST(FreeArray) ZL_ON_HOST(FreeAsync)
ZL_ON_HOST(FreeHost) ZL_ON_HOST(FuncGetAttributes) ZL_ON_HOST(FuncSetAttribute) ZL_ON_HOST(FuncSetCacheConfig)
ZL_ON_HOST(GetDevice) ZL_ON_HOST(GetDeviceCount) ZL_ON_HOST(GetDeviceProperties) ZL_ON_HOST(GetLastError)
ZL_ON_HOST(GetSymbolAddress) ZL_ON_HOST(GraphDestroy) ZL_ON_HOST(GraphExecDestroy) ZL_ON_HOST(GraphInstantiate)
ZL_ON_HOST(GraphLaunch) ZL_ON_HOST(HostAlloc) ZL_ON_HOST(HostGetDevicePointer) ZL_ON_HOST(HostRegister)
ZL_ON_HOST(HostUnregister) ZL_ON_HOST(LaunchCooperativeKernel) ZL_ON_HOST(LaunchHostFunc) ZL_ON_HOST(LaunchKernel)
ZL_ON_HOST(Malloc) ZL_ON_HOST(Malloc3D) ZL_ON_HOST(Malloc3DArray) ZL_ON_HOST(MallocArray) ZL_ON_HOST(MallocAsync)
ZL_ON_HOST(MallocHost) ZL_ON_HOST(MallocManaged) ZL_ON_HOST(MallocPitch) ZL_ON_HOST(MemGetInfo) ZL_ON_HOST(MemPrefetchAsync)
ZL_ON_HOST(Memcpy) ZL_ON_HOST(Memcpy2D) ZL_ON_HOST(Memcpy2DAsync) ZL_ON_HOST(Memcpy2DFromArray) ZL_ON_HOST(Memcpy2DToArray)
ZL_ON_HOST(MemcpyAsync) ZL_ON_HOST(MemcpyFromSymbol) ZL_ON_HOST(MemcpyToSymbol) ZL_ON_HOST(MemcpyToSymbolAsync)
ZL_ON_HOST(Memset) ZL_ON_HOST(Memset2D) ZL_ON_HOST(MemsetAsync) ZL_ON_HOST(OccupancyMaxActiveBlocksPerMultiprocessor)
ZL_ON_HOST(OccupancyMaxPotentialBlockSize) ZL_ON_HOST(PeekAtLastError) ZL_ON_HOST(RuntimeGetVersion) ZL_ON_HOST(SetDevice)
ZL_ON_HOST(SetDeviceFlags) ZL_ON_HOST(StreamBeginCapture) ZL_ON_HOST(StreamCreate) ZL_ON_HOST(StreamCreateWithFlags)
ZL_ON_HOST(StreamCreateWithPriority) ZL_ON_HOST(StreamDestroy) ZL_ON_HOST(StreamEndCapture) ZL_ON_HOST(StreamQuery)
ZL_ON_HOST(StreamSynchronize) ZL_ON_HOST(StreamWaitEvent) ZL_ON_HOST(ThreadSynchronize)
template <class Texel = void, class... Any> __host__ cudaChannelFormatDesc cudaCreateChannelDesc(Any...);

extern "C" {
__host__ cudaError_t cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0); // clang makes <<<...>>> one of these.
__host__ unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
__device__ void *cudaGetParameterBuffer(size_t, size_t);
__device__ cudaError_t cudaLaunchDevice(void *, void *, dim3, dim3, unsigned = 0, cudaStream_t = 0);
__host__ __device__ const char *cudaGetErrorName(cudaError_t), *cudaGetErrorString(cudaError_t);
__device__ cudaError_t cudaGetLastError(), cudaPeekAtLastError(), cudaGetDevice(int *), cudaGetDeviceCount(int *),
    cudaRuntimeGetVersion(int *), cudaDeviceGetAttribute(int *, cudaDeviceAttr, int), cudaDeviceGetLimit(size_t *, cudaLimit),
    cudaMalloc(void **, size_t), cudaFree(void *), cudaMemsetAsync(void *, int, size_t, cudaStream_t = 0),
    cudaMemcpyAsync(void *, const void *, size_t, cudaMemcpyKind, cudaStream_t = 0),
    cudaStreamCreateWithFlags(cudaStream_t *, unsigned), cudaStreamDestroy(cudaStream_t),
    cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned = 0), cudaEventCreateWithFlags(cudaEvent_t *, unsigned),
    cudaEventRecord(cudaEvent_t, cudaStream_t = 0), cudaEventDestroy(cudaEvent_t);
}
}
