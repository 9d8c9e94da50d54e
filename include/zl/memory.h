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
/// stream may use at any time. 0 bytes give NULL. zl_memory_free takes it too. A capturing stream is
/// refused: use ZL_COMMAND_ALLOCATE there.
ZL_API zl_status zl_memory_pool_allocate(zl_memory_pool *pool, zl_stream *stream, size_t bytes, void **memory,
                                         zl_error **error);
/// Gives memory back to its pool, after the work that is in `stream` now. This is never captured: it takes
/// effect at once, so a graph must not use the memory.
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

/* ---- Virtual memory. Addresses and the memory behind them are had apart, so that a range can grow in place,
 * and memory can appear at two addresses. Sizes and addresses are multiples of the device's
 * `mapping_granularity`. Copies and kernels may run from one mapping into the next. On the cpu device, a
 * child of fork shares mapped memory with its parent. */

typedef struct zl_physical zl_physical; ///< Device memory that has no address of its own.

/// Reserves addresses for the memory of any device of this kind. `alignment` is 0 or a power of two. The
/// range starts at `wanted` if that is not NULL and the place is free.
ZL_API zl_status zl_address_reserve(zl_device *device, size_t bytes, size_t alignment, void *wanted,
                                    void **address, zl_error **error);
/// Takes a whole reservation, in which nothing is mapped.
ZL_API zl_status zl_address_free(void *address, size_t bytes, zl_error **error);
/// Whether the address is in a reservation. If so it gives that one's extent. Either output may be NULL.
ZL_API bool zl_address_find(const void *address, void **start, size_t *bytes);

typedef struct zl_physical_options {
    size_t size;     ///< Set to sizeof(zl_physical_options).
    bool exportable; ///< For zl_physical_export. On the cpu device it keeps a file descriptor open.
} zl_physical_options;

/// The memory is not cleared.
ZL_API zl_status zl_physical_create(zl_device *device, size_t bytes, const zl_physical_options *options,
                                    zl_physical **physical, zl_error **error);
/// Gives the handle of the memory that is mapped at `address`. Free it once more for each such call.
ZL_API zl_status zl_physical_retain(const void *address, zl_physical **physical, zl_error **error);
/// The memory lives on for as long as it is mapped.
ZL_API void zl_physical_free(zl_physical *physical);

typedef struct zl_physical_info {
    size_t size;
    zl_device *device;
    size_t bytes; ///< 0 for memory that a GPU imported, whose runtime does not say.
    bool exportable;
} zl_physical_info;

ZL_API const zl_physical_info *zl_physical_describe(const zl_physical *physical);
/// Gives a new file descriptor, which keeps the memory alive and is yours to close.
ZL_API zl_status zl_physical_export(zl_physical *physical, int *descriptor, zl_error **error);
/// Takes such a descriptor from any process, and leaves it open.
ZL_API zl_status zl_physical_import(zl_device *device, int descriptor, zl_physical **physical,
                                    zl_error **error);

/// Maps the memory, all `bytes` of it, at reserved addresses. No device may use it until it is given access.
ZL_API zl_status zl_memory_map(void *address, size_t bytes, zl_physical *physical, zl_error **error);
/// Removes every mapping in a reserved range, which must not cut one. Devices of its kind finish first.
ZL_API zl_status zl_memory_unmap(void *address, size_t bytes, zl_error **error);

typedef enum zl_access ZL_OPEN_ENUM {
    ZL_ACCESS_NONE = 0,
    ZL_ACCESS_READ = 1,
    ZL_ACCESS_WRITE = 2, ///< Reading too.
} zl_access;

/// For a range of whole mappings with no gap. `device` is the memory's own or a peer. If it loses any access,
/// its work finishes first.
ZL_API zl_status zl_memory_set_access(void *address, size_t bytes, zl_device *device, zl_access access,
                                      zl_error **error);
/// ZL_ACCESS_NONE if nothing is mapped there.
ZL_API zl_access zl_memory_access(const void *address, const zl_device *device);

/* ---- Sharing with other processes, of the same user and with the same device. A ticket is plain bytes, to
 * send in any way. It is valid while its maker lives and keeps what it names. The process that made it cannot
 * open it: that gives ZL_ERROR_UNSUPPORTED. */

typedef struct zl_ticket {
    uint8_t bytes[64];
} zl_ticket;

/// For the whole of the ZL_MEMORY_DEVICE allocation that holds `address`. On the cpu device, the first call
/// moves the allocation's pages, and those of its small neighbours, so the host must not be writing to device
/// memory meanwhile. Kernels and copies may be. A child of fork still gets a copy of its own.
ZL_API zl_status zl_memory_share(const void *address, zl_ticket *ticket, zl_error **error);
/// Gives the allocation's start. A ticket that is open already gives the same address, to be closed once
/// more.
ZL_API zl_status zl_memory_open(zl_device *device, const zl_ticket *ticket, void **memory, zl_error **error);
/// The work of all the devices of its kind finishes first.
ZL_API zl_status zl_memory_close(void *memory, zl_error **error);

/// An untimed event that other processes can open. Each may record it, and waits see the latest record of
/// any.
ZL_API zl_status zl_event_create_shared(zl_device *device, zl_event **event, zl_error **error);
ZL_API zl_status zl_event_share(zl_event *event, zl_ticket *ticket, zl_error **error);
ZL_API zl_status zl_event_open(zl_device *device, const zl_ticket *ticket, zl_event **event,
                               zl_error **error);

// ---- Peers. Copies between GPUs of one kind always work. A kernel needs access to use another GPU's memory.

typedef struct zl_peering zl_peering; ///< While one lives, a device's kernels may use a peer's memory.

typedef struct zl_peer_info {
    size_t size;     ///< Set to sizeof(zl_peer_info).
    bool can_access; ///< False for the device itself, and for one of another kind.
    bool native_atomics;
    int32_t rank; ///< The runtime's own figure for the link's speed.
} zl_peer_info;

ZL_API zl_status zl_peer_query(zl_device *device, zl_device *peer, zl_peer_info *info, zl_error **error);
/// It works in one direction, and for all of the peer's memory but mappings, which have their own access.
ZL_API zl_status zl_peering_create(zl_device *device, zl_device *peer, zl_peering **peering,
                                   zl_error **error);
/// The work of `device` finishes first. The last one ends the access, unless the host had enabled it itself.
ZL_API void zl_peering_free(zl_peering *peering);

// ---- Values in streams

typedef enum zl_comparison ZL_OPEN_ENUM {
    ZL_COMPARISON_AT_LEAST =
        0, ///< `*address - value` is not negative, so a counter may wrap. On AMD it may not.
    ZL_COMPARISON_EQUAL = 1,
    ZL_COMPARISON_AND = 2, ///< `*address & value` is not 0.
    ZL_COMPARISON_NOR = 3, ///< `~(*address | value)` is not 0.
} zl_comparison;

/// A write of a value, or a wait for one.
typedef struct zl_value_step {
    void *address; ///< A multiple of `bytes`.
    size_t bytes;  ///< 4 or 8.
    uint64_t value;
    bool waits;
    zl_comparison comparison; ///< Of a wait.
} zl_value_step;

/// Checks all the steps, and queues them in order. A write comes after the stream's earlier work, whose
/// results are visible by then. A wait holds back the later work until its comparison holds, which another
/// stream, a process or the host may bring about. Meanwhile a call that waits for the device, such as a free,
/// waits too.
ZL_API zl_status zl_stream_values(zl_stream *stream, const zl_value_step *steps, size_t count,
                                  zl_error **error);

#ifdef __cplusplus
}
#endif
#endif
