/* Stream-ordered allocation. Freeing device memory waits for the whole device, so a block that is freed in a
 * stream becomes a spare. That stream may take it again at once, and others when its last use is over. */
#include "driver/driver.h"

#include <search.h>

enum { MAX_SPARE_BYTES = 256 << 20 }; // Above the threshold, in a program that never waits for its context.

struct CUmemPoolHandle_st {
    object head;
    gpu *gpu;
    void *spares; // A tsearch tree by size. Each is the newest of a list of that size.
    uint64_t limit_bytes;
    uint64_t values[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1]; // By attribute.
};

enum {
    THRESHOLD = CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
    RESERVED = CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT,
    USED = CU_MEMPOOL_ATTR_USED_MEM_CURRENT,
};

// Each count is followed by its highest value.
static void count(CUmemoryPool pool, int which, size_t bytes) {
    pool->values[which] += bytes;
    if (pool->values[which] > pool->values[which + 1]) pool->values[which + 1] = pool->values[which];
}

void zli_pool_forget(allocation *memory) {
    zl_event_free(memory->last_use);
    zli_lock();
    if (memory->pool) memory->pool->values[RESERVED] -= memory->bytes;
    if (memory->pool && !memory->is_spare) memory->pool->values[USED] -= memory->bytes;
    zli_unlock();
}

static int compare_sizes(const void *a, const void *b) {
    size_t left = ((const allocation *)a)->bytes, right = ((const allocation *)b)->bytes;
    return (left > right) - (left < right);
}

static bool add_spare(CUmemoryPool pool, allocation *memory) {
    allocation **newest = tsearch(memory, &pool->spares, compare_sizes);
    if (!newest) return false;
    memory->next_spare = *newest == memory ? NULL : *newest;
    *newest = memory;
    return true;
}

// `link` lies in the list that starts at `newest`.
static allocation *remove_spare(CUmemoryPool pool, allocation **newest, allocation **link) {
    allocation *spare = *link;
    if (link == newest && !spare->next_spare)
        tdelete(spare, &pool->spares, compare_sizes);
    else
        *link = spare->next_spare;
    return spare;
}

static void trim(CUmemoryPool pool, uint64_t keep_bytes) {
    for (;;) {
        zli_lock();
        allocation **root = pool->values[RESERVED] > keep_bytes ? pool->spares : NULL;
        allocation *spare = root ? remove_spare(pool, root, root) : NULL;
        zli_unlock();
        if (!spare) return;
        zli_object_free(spare);
    }
}

static CUmemoryPool find_overfull(const gpu *on) {
    zli_lock();
    CUmemoryPool pool = (CUmemoryPool)zli_objects(KIND_POOL);
    while (pool && (pool->gpu != on || !pool->spares || pool->values[RESERVED] <= pool->values[THRESHOLD]))
        pool = (CUmemoryPool)pool->head.next;
    zli_unlock();
    return pool;
}

void zli_pools_trim(const gpu *on) {
    for (CUmemoryPool pool; (pool = find_overfull(on));) trim(pool, pool->values[THRESHOLD]);
}

// Memory that is still in use outlives its pool.
static void destroy_pool(void *self) {
    CUmemoryPool pool = self;
    trim(pool, 0);
    zli_lock();
    for (object *at = zli_objects(KIND_ALLOCATION); at && pool->values[RESERVED]; at = at->next)
        if (((allocation *)at)->pool == pool) ((allocation *)at)->pool = NULL;
    if (pool->gpu->pool == pool) pool->gpu->pool = NULL;
    zli_unlock();
}

static CUmemoryPool new_pool(gpu *on, uint64_t limit_bytes) {
    CUmemoryPool pool = zli_object_new(KIND_POOL, sizeof *pool, NULL, destroy_pool);
    if (!pool) return NULL;
    pool->gpu = on;
    pool->limit_bytes = limit_bytes ? limit_bytes : UINT64_MAX;
    for (int policy = 1; policy < THRESHOLD; policy++) pool->values[policy] = 1;
    return pool;
}

CUresult zli_cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    gpu *on;
    REQUIRE(pool && properties);
    if (properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED || properties->handleTypes ||
        properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "zl's pools hold only a device's memory, for one process");
    TRY(zli_gpu(properties->location.id, &on));
    *pool = new_pool(on, properties->maxSize);
    return *pool ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult zli_cuMemPoolDestroy(CUmemoryPool pool) {
    REQUIRE(is_a(pool, KIND_POOL) && pool != pool->gpu->default_pool);
    zli_object_free(pool);
    return CUDA_SUCCESS;
}

CUresult zli_cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device) {
    gpu *on;
    REQUIRE(pool);
    TRY(zli_gpu(device, &on));
    zli_lock();
    if (!on->default_pool) on->default_pool = new_pool(on, 0);
    *pool = on->default_pool;
    zli_unlock();
    return *pool ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult zli_cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device) {
    TRY(zli_cuDeviceGetDefaultMemPool(pool, device));
    if ((*pool)->gpu->pool) *pool = (*pool)->gpu->pool;
    return CUDA_SUCCESS;
}

CUresult zli_cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
    REQUIRE(is_a(pool, KIND_POOL) && pool->gpu->ordinal == device);
    pool->gpu->pool = pool;
    return CUDA_SUCCESS;
}

CUresult zli_cuMemPoolTrimTo(CUmemoryPool pool, size_t keep_bytes) {
    REQUIRE(is_a(pool, KIND_POOL));
    trim(pool, keep_bytes);
    return CUDA_SUCCESS;
}

// The policies of reuse are ints, and the rest have 64 bits.
CUresult zli_cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    REQUIRE(is_a(pool, KIND_POOL) && value && attribute > 0 && (size_t)attribute < COUNT(pool->values));
    zli_lock();
    if (attribute < THRESHOLD)
        *(int *)value = (int)pool->values[attribute];
    else
        *(uint64_t *)value = pool->values[attribute];
    zli_unlock();
    return CUDA_SUCCESS;
}

CUresult zli_cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    REQUIRE(is_a(pool, KIND_POOL) && value && attribute > 0 && (size_t)attribute < COUNT(pool->values));
    uint64_t given = attribute < THRESHOLD ? *(int *)value != 0 : *(uint64_t *)value;
    REQUIRE(attribute <= THRESHOLD || (attribute != RESERVED && attribute != USED && !given));
    zli_lock();
    pool->values[attribute] = attribute <= THRESHOLD ? given : pool->values[attribute - 1];
    zli_unlock();
    return CUDA_SUCCESS;
}

// ---- Allocating and freeing

static bool is_ready(const allocation *spare, CUstream stream) {
    if (spare->last_stream_id == stream->head.id) return true;
    bool done = false;
    return spare->pool->values[CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC] &&
           !zli_check(stream->head.context, zl_event_is_done(spare->last_use, &done, &zli_error)) && done;
}

// Only a block of the very size will do, so that zl's checks of bounds stay exact.
static allocation *take_spare(CUmemoryPool pool, size_t bytes, CUstream stream) {
    enum { MOST_TRIED = 16 }; // Of those that other streams still use.
    zli_lock();
    allocation **newest = tfind(&(allocation){.bytes = bytes}, &pool->spares, compare_sizes), *taken = NULL;
    allocation **link = newest;
    for (int i = 0; link && *link && !taken && i < MOST_TRIED; i++) {
        if (is_ready(*link, stream))
            taken = remove_spare(pool, newest, link);
        else
            link = &(*link)->next_spare;
    }
    if (taken) {
        taken->is_spare = false;
        count(pool, USED, bytes);
    }
    zli_unlock();
    return taken;
}

static CUresult grow(CUmemoryPool pool, size_t bytes, allocation **made) {
    uint64_t room = pool->limit_bytes - pool->values[USED],
             spare_bytes = pool->values[RESERVED] - pool->values[USED];
    if (bytes > room) return CUDA_ERROR_OUT_OF_MEMORY;
    if (spare_bytes > room - bytes) trim(pool, 0);
    if (spare_bytes > MAX_SPARE_BYTES) trim(pool, pool->values[THRESHOLD]);
    if (zli_allocate(pool->gpu, NULL, ZL_MEMORY_DEVICE, bytes, made)) {
        trim(pool, 0);
        TRY(zli_allocate(pool->gpu, NULL, ZL_MEMORY_DEVICE, bytes, made));
    }
    zli_lock();
    (*made)->pool = pool;
    count(pool, RESERVED, bytes);
    count(pool, USED, bytes);
    zli_unlock();
    return CUDA_SUCCESS;
}

CUresult zli_cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream) {
    REQUIRE(address && is_a(pool, KIND_POOL));
    TRY(zli_stream(stream, &stream));
    *address = 0;
    if (!bytes) return CUDA_SUCCESS;
    // A graph may run in any stream, so it cannot take a block that is safe only in this one.
    allocation *memory = stream->capture.graph ? NULL : take_spare(pool, bytes, stream);
    if (!memory) TRY(grow(pool, bytes, &memory));
    *address = as_address(memory->start);
    return CUDA_SUCCESS;
}

CUresult zli_cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
    CUmemoryPool pool;
    TRY(zli_stream(stream, &stream));
    TRY(zli_cuDeviceGetMemPool(&pool, stream->head.context->gpu->ordinal));
    return zli_cuMemAllocFromPoolAsync(address, bytes, pool, stream);
}

static CUresult mark_last_use(allocation *memory, CUstream stream) {
    CUcontext context = stream->head.context;
    zl_event_options options = {sizeof options, .untimed = true};
    if (!memory->last_use)
        TRY(zli_check(context, zl_event_create(memory->gpu->zl, &options, &memory->last_use, &zli_error)));
    memory->last_stream_id = stream->head.id;
    return zli_check(context, zl_event_record(memory->last_use, stream->zl, &zli_error));
}

CUresult zli_cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    TRY(zli_stream(stream, &stream));
    if (!address) return CUDA_SUCCESS;
    allocation *memory = zli_allocation(as_pointer(address));
    REQUIRE(memory && !memory->is_spare);
    // A graph uses the memory each time that it runs, so it must keep it.
    CUgraph graph = stream->capture.graph;
    REQUIRE(memory->pool || !graph);
    if (!memory->pool) return zli_cuMemFree_v2(address);
    if (!graph) TRY(mark_last_use(memory, stream));
    zli_lock();
    if (graph) {
        memory->next_spare = graph->recording->temporaries;
        graph->recording->temporaries = memory;
    }
    bool is_kept = graph || add_spare(memory->pool, memory);
    memory->is_spare = true;
    memory->pool->values[USED] -= memory->bytes;
    zli_unlock();
    if (!is_kept) zli_object_free(memory);
    return CUDA_SUCCESS;
}
