// A module that is being compiled for one target, a kernel at a time, through the disk cache.
#ifndef ZLI_UNIT_H
#define ZLI_UNIT_H

#include "lower/driver/lower.h"
#include "support/hash.h"

typedef struct zli_unit {
    zl_module *module;
    zl_code *description;
    zl_lower_options options; // With no kernel and no block. It borrows the target.
    bool cached;
    zli_hash key; // Of all that the code depends on, but the kernel and the block.
    zli_part_store *parts;
    zli_text verdicts; // Of an outline: what zli_check_kernel says of each function.
} zli_unit;

/// Free it after a failure too.
zl_status zli_unit_init(zli_unit *unit, const zl_module *module, const zl_lower_options *options, bool cached,
                        zl_error **error);
void zli_unit_free(zli_unit *unit);

/// See zli_check_kernel.
zl_status zli_unit_check(const zli_unit *unit, const char *kernel, zli_forecast *forecast, zl_error **error);
/// Code with one object of one entry, which lives no longer than the unit. It is made for `block`, unless the
/// cache was filled ahead for any block and has nothing better. Threads may call it at once.
zl_status zli_unit_compile(const zli_unit *unit, uint32_t kernel, const uint32_t block[3],
                           zli_variant_kind kind, zl_code **code, zl_error **error);
/// Gives what zl_emit does for the variant that `entry` describes.
zl_status zli_unit_emit(const zli_unit *unit, const char *kernel, const zli_entry *entry, zl_format format,
                        zl_bytes **output, zl_error **error);
/// Puts the kernel in the cache, unless it is there.
zl_status zli_unit_fill(const zli_unit *unit, uint32_t kernel, const uint32_t block[3], zl_error **error);

/// False if this build of zl cannot be told from others, and so must not use the cache.
bool zli_unit_key(const zl_module *module, const zl_lower_options *options, zli_hash *key);
/// The part of that key which tells the build.
bool zli_build_key(zli_hash *key);

#endif
