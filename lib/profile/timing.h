// Times queued work with a pair of events, and puts the device's times on the host's clock.
#ifndef ZLI_PROFILE_TIMING_H
#define ZLI_PROFILE_TIMING_H

#include "exec/device/device.h"
#include "profile/records.h"

typedef struct zli_timing zli_timing;

/// Precedes queuing the work. NULL if it cannot be timed.
zli_timing *zli_timing_begin(zl_stream *stream);
/// Follows it, and adds the record, whose track and start it sets. Without a record, nothing was queued.
void zli_timing_end(zli_timing *timing, zl_stream *stream, zli_record *record);
/// Times what has ended by now. False while some record with a number below `end` has not.
bool zli_timings_settle(uint64_t end);
/// Waits for the work in the stream or, if that is NULL, on the device, and then keeps no event of it.
void zli_timings_leave(zl_device *device, zl_stream *stream);

#endif
