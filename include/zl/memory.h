// More ways to get memory and to share it. The rules of launch.h hold here too.
#ifndef ZL_MEMORY_H
#define ZL_MEMORY_H

#include "zl/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- The address table

/// Keeps two words of the host's with the allocation that holds `address`. zl_memory_find gives them back.
ZL_API zl_status zl_memory_set_user(const void *address, void *user, uint64_t user_flags, zl_error **error);
/// Describes the device's first allocation that starts above `address`. False if there is none.
ZL_API bool zl_memory_next(zl_device *device, const void *address, zl_memory_info *info);

/* ---- Pools. zl_memory_free waits for the whole device. Memory that is released to a pool waits for nothing:
 * its stream may use it again at once, and other streams can when the work before the release is done. */

typedef struct zl_memory_pool_options {
    size_t size;           ///< Set to sizeof(zl_memory_pool_options).
    uint64_t limit_bytes;  ///< The most that may be in use at once. Default: no limit.
    uint64_t keep_bytes;   ///< Above this, a wait for the device frees released memory. Default: 0.
    bool same_stream_only; ///< Released memory never goes to another stream.
} zl_memory_pool_options;

ZL_API zl_status zl_memory_pool_create(zl_device *device, const zl_memory_pool_options *options,
                                       zl_memory_pool **pool, zl_error **error);
/// Replaces all the options.
ZL_API zl_status zl_memory_pool_configure(zl_memory_pool *pool, const zl_memory_pool_options *options,
                                          zl_error **error);
/// Memory that is in use stays valid. If the pool holds released memory, the device's work finishes first.
ZL_API void zl_memory_pool_free(zl_memory_pool *pool);

/// Device memory for the work that is queued in `stream` from now on. With NULL it is new memory, which any
/// stream may use at any time. 0 bytes give NULL. zl_memory_free takes it too.
ZL_API zl_status zl_memory_pool_allocate(zl_memory_pool *pool, zl_stream *stream, size_t bytes, void **memory,
                                         zl_error **error);
/// Gives memory back to its pool, after the work that is in `stream` now.
ZL_API zl_status zl_memory_pool_release(void *memory, zl_stream *stream, zl_error **error);
/// Frees released memory that no work uses, until the pool holds no more than `keep_bytes`.
ZL_API zl_status zl_memory_pool_trim(zl_memory_pool *pool, uint64_t keep_bytes, zl_error **error);

typedef struct zl_memory_pool_usage {
    size_t size;             ///< Set to sizeof(zl_memory_pool_usage).
    uint64_t used_bytes;     ///< Allocated, and not yet released.
    uint64_t reserved_bytes; ///< Those, and the released ones that the pool still holds.
    uint64_t peak_used_bytes, peak_reserved_bytes;
} zl_memory_pool_usage;

ZL_API zl_status zl_memory_pool_measure(zl_memory_pool *pool, zl_memory_pool_usage *usage, zl_error **error);
/// Lowers the chosen peaks to the present figures.
ZL_API void zl_memory_pool_reset_peaks(zl_memory_pool *pool, bool used, bool reserved);

#ifdef __cplusplus
}
#endif
#endif
