/* Checked mode's part of the translation. It marks each event of abi/watch.h with a primitive, which no
 * analysis minds, and which targets/cpu/watch.c completes. All of these do nothing in other modes. */
#ifndef ZLI_TRANSLATE_WATCH_H
#define ZLI_TRANSLATE_WATCH_H

#include "abi/watch.h"
#include "lower/targets/target.h"

typedef struct watched_site {
    zli_site facts;
    bool is_direct; // The load, store or update is the next instruction of that kind.
    bool is_blind;  // An update that tells its thread nothing about the others.
    value constant; // The zli_site in the module, once there is one.
} watched_site;

typedef struct watches {
    watched_site *sites;
    size_t site_count;
    const zli_variable **arrays; // In shared memory. One stands for all the dynamic ones.
    size_t array_count;
    const zli_function *surveyed;
    uint32_t *origins; // Of that function's registers: see arrays.c.
    uint32_t *targets; // The rest is for zli_watched_kernel.
    size_t target_count;
    bool writes_anywhere;
    uint32_t access_count, barrier_count;
} watches;

enum { WATCH_SITE, WATCH_ADDRESS, WATCH_OPERAND, WATCH_TAINT, WATCH_VALUE }; // The primitive's arguments.
/// The metadata of a barrier of the PTX: the index of a site that has its place.
#define ZLI_BARRIER_SITE "zl.site"

watches *zli_watches(builder *ir);
/// Gives the index of a copy of it.
uint32_t zli_add_site(builder *ir, watched_site site);
/// Adds the primitive, with a copy of the site. The address and the operand may be NULL.
value zli_ir_mark_event(builder *ir, watched_site site, value address, value operand);

typedef struct watched_access {
    zli_watched_event event;
    zli_space space;
    value pointer, bytes;
    unsigned alignment, flags;
    value stored; // Optional.
    bool is_direct, is_blind;
} watched_access;

/// Goes before every access. If it is not allowed, the block ends there with an error.
void zli_ir_watch_access(builder *ir, const watched_access *access);
/// The same for a plain one of which no more is known.
void zli_ir_check_access(builder *ir, zli_space space, value pointer, value size, unsigned alignment,
                         bool writes);
/// The same for an atomic update.
void zli_ir_check_update(builder *ir, zli_space space, value pointer, unsigned bytes, memory_scope scope,
                         bool is_blind);
/// Goes before a fence, or an access with that ordering.
void zli_ir_watch_ordering(builder *ir, LLVMAtomicOrdering ordering, memory_scope scope);
/// An event with no address. The operand may be NULL.
void zli_ir_watch(builder *ir, zli_watched_event event, value operand);
void zli_ir_watch_allocation(builder *ir, value pointer, value bytes);
/// Notes where a barrier comes from, and gives it back.
value zli_ir_watch_barrier(builder *ir, value barrier);

// arrays.c
/// 0, or 1 + the index of the shared array from which the current instruction's address counts.
uint32_t zli_array_of_instruction(builder *ir, watches *all);
void zli_list_arrays(builder *ir, watches *all);

#endif
