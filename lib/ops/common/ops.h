// What an operation needs to queue its work: kernels, working memory and calls on the host.
#ifndef ZLI_OPS_OPS_H
#define ZLI_OPS_OPS_H

#include "ops/common/arguments.h"
#include "ops/private/scratch.h"
#include "os/lock.h"
#include "support/error.h"
#include "support/map.h"
#include "support/vector.h"
#include "zl/memory.h"

/// Returns from the caller with the call's status, unless that is ZL_OK.
#define OPS_TRY(call)                                                                                        \
    do {                                                                                                     \
        zl_status tried = (call);                                                                            \
        if (tried) return tried;                                                                             \
    } while (0)

struct zl_ops {
    zl_device *device;
    const zl_device_info *info;
    zl_memory_pool *pool;
    zli_lock lock;  // For the two below.
    zli_map by_key; // To a zl_kernel.
    ZLI_VECTOR(struct zli_ops_variant *) variants;
};

// ---- kernel.c

/// One kernel, specialised. A kernel reads `constants[N]` as constant<N>(), and is compiled once for each set
/// of values, so they cost nothing when it runs. Use them for types and modes, never for a caller's sizes.
typedef struct zli_ops_recipe {
    const char *ptx; ///< A zli_FOLDER_NAME_ptx.
    const char *name;
    uint32_t constants[ZLI_OPS_CONSTANTS];
} zli_ops_recipe;

/// The kernel is borrowed for as long as `ops` lives.
zl_status zli_ops_kernel(zl_ops *ops, const zli_ops_recipe *recipe, const zl_kernel **kernel,
                         zl_error **error);

/// PTX with one kernel, which `write` appends to a text when the key is first seen.
typedef struct zli_ops_source {
    const void *key;
    size_t key_bytes;
    void (*write)(const void *user, zli_text *ptx);
    const void *user;
} zli_ops_source;

zl_status zli_ops_kernel_from(zl_ops *ops, const zli_ops_source *source, const zl_kernel **kernel,
                              zl_error **error);
/// Queues the kernel, whose one parameter is the struct at `arguments`. `launch.size` need not be set.
zl_status zli_ops_launch(zl_ops *ops, const zli_ops_recipe *recipe, zl_launch_options launch,
                         const void *arguments, size_t bytes, zl_error **error);
void zli_ops_free_kernels(zl_ops *ops);

// ---- queue.c

/// What an operation does first: checks `ops`, and replaces a NULL stream with the device's own.
zl_status zli_ops_begin(const zl_ops *ops, zl_stream **stream, zl_error **error);

/// Queues a copy to the device from memory that came from the heap. It takes that memory, even if it fails.
zl_status zli_ops_upload(zl_stream *stream, void *to, void *from, size_t bytes, zl_error **error);

/// Queues a call on the host, which gets a copy of the bytes at `arguments`. A graph can replay it.
zl_status zli_ops_call(zl_stream *stream, void (*function)(const void *arguments), const void *arguments,
                       size_t bytes, zl_error **error);

/// A grid with at least `count` threads, which is not 0.
zl_launch_options zli_thread_each(zl_stream *stream, int64_t count, uint32_t block);
/// The same up to a bound, for a kernel that loops over the work that is left.
zl_launch_options zli_looping_grid(zl_stream *stream, int64_t count, uint32_t block);

// ---- view.c

/// Refuses an unknown type, a bad rank or shape, a size that overflows, and elements at a NULL or misaligned
/// address. An output must not have a stride of 0 where it has several elements. Errors call it `name`.
zl_status zli_any_view_check(const zl_view *view, const char *name, bool is_output, zl_error **error);
/// The same, and refuses the types that numbers.cuh lacks: bool, and the integers but i8 and i32.
zl_status zli_view_check(const zl_view *view, const char *name, bool is_output, zl_error **error);
/// Of a view that was checked.
int64_t zli_view_count(const zl_view *view);
/// Refuses one whose address is misaligned or has an unknown type. `name` is the view that it multiplies.
zl_status zli_factor_check(const zl_factor *factor, const char *name, zl_error **error);
/// Whether the host can tell that it is 0.
static inline bool zli_factor_is_zero(const zl_factor *factor) {
    return !factor->address && factor->real == 0 && factor->imaginary == 0;
}
/// Such as "f16".
const char *zli_number_name(zl_number type);
/// 0 where the view has one element or lacks the axis, so that it is broadcast there.
static inline int64_t zli_view_stride(const zl_view *view, uint32_t axis) {
    return axis < view->rank && view->shape[axis] > 1 ? view->strides[axis] : 0;
}

// ---- reals.c

/// The type that sums of a real type are made in, and the one of reals.cuh's REAL_KERNELS that computes in
/// it.
static inline zl_number zli_sum_type(zl_number type) { return type == ZL_NUMBER_F64 ? type : ZL_NUMBER_F32; }
#define REAL_KERNEL(name, type) ((type) == ZL_NUMBER_F64 ? name "_f64" : name "_f32")
/// As zli_view_check, and refuses any type but f64, f32, f16 and bf16.
zl_status zli_real_view_check(const zl_view *view, const char *name, bool is_output, zl_error **error);
/// Refuses a view whose shape is not that of `like`. One that may be broadcast can have 1 for any size.
zl_status zli_shape_check(const zl_view *view, const char *name, const zl_view *like, bool may_broadcast,
                          zl_error **error);

static inline int64_t zli_divide_up(int64_t count, int64_t by) { return (count + by - 1) / by; }
/// The greatest, of numbers that are not negative.
static inline int64_t zli_common_divisor(int64_t a, int64_t b) {
    return b ? zli_common_divisor(b, a % b) : a;
}

#endif
