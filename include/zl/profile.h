// Where the time goes: a profile of the whole process, and a timer for one stream. See common.h for the
// rules.
#ifndef ZL_PROFILE_H
#define ZL_PROFILE_H

#include "zl/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The compilations, copies, fills and launches that any thread begins between its start and its stop.
/// Profiles may overlap. ZL_PROFILE=FILE takes one of a whole run, with no call.
typedef struct zl_profile zl_profile;

ZL_API zl_status zl_profile_start(zl_profile **profile, zl_error **error);
/// Waits for the work that the profile holds. A kernel's failure is left for the next wait of its stream.
/// Stopping again does nothing. The calls that read a profile refuse one that is not stopped.
ZL_API zl_status zl_profile_stop(zl_profile *profile, zl_error **error);
ZL_API void zl_profile_free(zl_profile *profile);

typedef enum zl_activity ZL_OPEN_ENUM {
    ZL_ACTIVITY_KERNEL = 0,
    ZL_ACTIVITY_COPY = 1,    ///< Or a fill.
    ZL_ACTIVITY_COMPILE = 2, ///< On the host. Reading the disk cache and loading code count too.
    ZL_ACTIVITY_CALL = 3, ///< A host function in a stream, which is also how the CPU device calls OpenBLAS.
} zl_activity;

typedef struct zl_profile_row { // The sum of all calls of one name on one device.
    size_t size;
    zl_activity activity;
    const char *name;   ///< A kernel's name in C++, or what was done, such as "copy to device".
    const char *device; ///< Such as "hip:0", or "" for the host.
    uint64_t calls;
    double milliseconds; ///< Of all calls, by the device's clock.
    uint64_t bytes;      ///< That all the copies or fills wrote.
    /// The share of a multiprocessor's threads that the kernel's blocks can fill, from 0 to 1, weighted by
    /// each call's time. 0 on the CPU.
    double occupancy;
    uint32_t registers; ///< The most vector registers of any call. 0 on the CPU.
    bool is_scheduled;  ///< A scheduler ran its threads in some call: see zl_resources.slow_path.
} zl_profile_row;

/// Rows are sorted by activity, and then from the longest. NULL past the end, and until the profile is
/// stopped.
ZL_API const zl_profile_row *zl_profile_row_at(const zl_profile *profile, size_t index);
/// The rows as text for people.
ZL_API zl_status zl_profile_table(const zl_profile *profile, zl_bytes **text, zl_error **error);
/// Each call, as JSON in Chrome's trace format, with a track for each stream and each thread that compiled.
ZL_API zl_status zl_profile_trace(const zl_profile *profile, zl_bytes **json, zl_error **error);

/// Times the work that is put in a stream between its start and its stop, by the device's clock. It leaves
/// out the time for which the stream stands idle while the thread that started it compiles or loads code.
typedef struct zl_timer zl_timer;

/// The stream must live until the timer is stopped or freed.
ZL_API zl_status zl_timer_start(zl_stream *stream, zl_timer **timer, zl_error **error);
/// It does not wait. Stopping again does nothing.
ZL_API zl_status zl_timer_stop(zl_timer *timer, zl_error **error);
/// Waits for the work. The timer must be stopped.
ZL_API zl_status zl_timer_elapsed(zl_timer *timer, double *milliseconds, zl_error **error);
ZL_API void zl_timer_free(zl_timer *timer);

#ifdef __cplusplus
}
#endif
#endif
