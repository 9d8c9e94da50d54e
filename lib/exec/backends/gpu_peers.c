// One GPU's access to another's memory, on the hip and cuda devices.
#include "exec/backends/gpu.h"

enum { RESULT_PEER_ENABLED = 704 }; // In both runtimes.

static int read_peer(const zl_device *device, const zl_device *peer, zl_peer_info *info) {
    const zli_gpu_calls *call = zli_gpu_calls_of(device);
    if (!call->can_access || !call->peer_attribute || !call->peer_enable || !call->peer_disable) return 0;
    int from = (int)device->info.index, to = (int)peer->info.index, can = 0, atomics = 0;
    int result = call->can_access(&can, from, to);
    info->can_access = can;
    if (result || !can) return result;
    // NVIDIA counts the attributes from 1, and HIP from 0. The rank is the first, and atomics the third.
    int first = device->info.kind == ZL_DEVICE_CUDA;
    zli_gpu_forget(device, call->peer_attribute(&info->rank, first, from, to));
    zli_gpu_forget(device, call->peer_attribute(&atomics, first + 2, from, to));
    info->native_atomics = atomics;
    return 0;
}

static zl_status query(zl_device *device, zl_device *peer, zl_peer_info *info, zl_error **error) {
    ZLI_GPU_RETURN(device, "ask about a peer", error, read_peer(device, peer, info));
}

// NVIDIA's driver names a peer by its context, and HIP by its number.
static intptr_t name_of(const zl_device *peer) {
    void *context = ((const zli_gpu *)peer->native)->context;
    return context ? (intptr_t)context : (intptr_t)peer->info.index;
}

static int enable_once(const zl_device *device, const zl_device *peer, bool *is_new) {
    int result = zli_gpu_calls_of(device)->peer_enable(name_of(peer), 0);
    *is_new = !result;
    if (result != RESULT_PEER_ENABLED) return result;
    zli_gpu_forget(device, result);
    return 0;
}

static zl_status enable(zl_device *device, zl_device *peer, bool *is_new, zl_error **error) {
    ZLI_GPU_RETURN(device, "enable access to a peer", error, enable_once(device, peer, is_new));
}

static zl_status try_to_disable(const zl_device *device, const zl_device *peer) {
    ZLI_GPU_RETURN(device, "disable access to a peer", NULL,
                   zli_gpu_calls_of(device)->peer_disable(name_of(peer)));
}

static void disable(zl_device *device, zl_device *peer) { try_to_disable(device, peer); }

const zli_peer_backend zli_gpu_peers = {query, enable, disable};
