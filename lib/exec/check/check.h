// Checked mode, as the cpu device sees it. abi/watch.h has the kernel's side, and docs/checking.md the rules.
#ifndef ZLI_CHECK_H
#define ZLI_CHECK_H

#include "abi/watch.h"
#include "exec/device/device.h"

typedef struct zli_check zli_check; // Of one launch.

/// It reads the environment. The launch must outlive it. NULL if there is no memory.
zli_check *zli_check_create(zl_device *device, const zli_launch *launch);
void zli_check_free(zli_check *check);

/// Gives the block its watcher. False if there is no memory.
bool zli_check_begin_block(zli_check *check, zli_cpu_block *block);
/// For a block that did not fault.
void zli_check_end_block(const zli_cpu_block *block);

/// Frees the blocks that wait for the shadow memory that a block held when it faulted.
void zli_check_stop(zli_check *check);
bool zli_check_has_stopped(const zli_check *check);

#endif
