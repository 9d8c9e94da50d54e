// Batches of writes and waits for values, for streams and for graphs alike.
#ifndef ZLI_DRIVER_VALUES_H
#define ZLI_DRIVER_VALUES_H

#include "driver/object.h"

#include <zl/zl.h>

enum { MOST_BATCH_STEPS = 256 };

/// The command borrows `steps`, and its note is the batch.
CUresult zli_values_command(const CUstreamBatchMemOpParams *batch, unsigned count, unsigned flags,
                            zl_value_step steps[MOST_BATCH_STEPS], zl_command *command);

#endif
