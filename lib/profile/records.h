// The process's log of what was done while any profile ran. A profile is a range of it.
#ifndef ZLI_PROFILE_RECORDS_H
#define ZLI_PROFILE_RECORDS_H

#include "zl/profile.h"

typedef struct zli_record {
    const char *name, *device; // From zli_record_name, so equal names are equal pointers.
    uint64_t start, duration;  // In nanoseconds of the host's clock.
    uint64_t bytes;            // That it wrote, or a kernel's shared memory.
    uint32_t track;            // The number of its stream, of which 0 is the device's own, or of its thread.
    uint32_t grid[3], block[3], registers;
    float occupancy;
    uint8_t activity;
    bool is_scheduled;
    bool is_timed; // It has ended. Until then `start` is when it was queued.
} zli_record;

#define ZLI_NO_RECORD UINT64_MAX

/// A copy of `verb` that lives for good, with a kernel's name in C++ after it. Either may be NULL. It is NULL
/// if memory is out.
const char *zli_record_name(const char *verb, const char *symbol);
/// Gives the record's number, or ZLI_NO_RECORD if no profile runs or memory is out.
uint64_t zli_record_add(const zli_record *record);
void zli_record_set_time(uint64_t number, uint64_t start, uint64_t duration);
/// Notes that something could not be recorded, so that no profile passes for whole.
void zli_record_lose(void);

typedef struct zli_record_range {
    uint64_t first, end, losses;
    unsigned fork_depth;
} zli_record_range;

/// Keeps the records from now on, until the range is closed.
zli_record_range zli_records_open(void);
/// The number that the next record will have.
uint64_t zli_records_end(void);
/// Ends a range. With `records`, it first gives a copy of those below `range->end`, or fails.
zl_status zli_records_close(const zli_record_range *range, zli_record **records, zl_error **error);

#endif
