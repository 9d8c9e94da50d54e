// A profile: its range of the log while it runs, and its own copy and their sums once it has stopped.
#ifndef ZLI_PROFILE_H
#define ZLI_PROFILE_H

#include "profile/records.h"
#include "support/vector.h"

struct zl_profile {
    uint64_t start;
    zli_record_range range;
    bool is_running;
    zli_record *records; // NULL unless it has stopped, whole.
    size_t record_count;
    ZLI_VECTOR(zl_profile_row) rows;
};

/// As zl_profile_stop, but it waits for nothing. Work that has not been timed yet stays so.
zl_status zli_profile_stop_now(zl_profile *profile, zl_error **error);
/// The checks of a call that writes out a profile. It clears `*output`.
zl_status zli_profile_check_stopped(const zl_profile *profile, zl_bytes **output, zl_error **error);

#endif
