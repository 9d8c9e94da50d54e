/* What a host and its worker process say to each other. Both are the same build, so structs go as they are.
 *
 *   host:   a greeting, then the LLVM IR or else each module, after the modules that it was linked from
 *   worker: a reply, which says that it is ready
 *   host:   a job, then the strings of its options
 *   worker: a reply, with the output or the error
 *
 * The last two repeat for further kernels of the module. A string is its size and then its bytes.
 * A worker that imports IR gets nothing after its greeting, and a string with each job instead. */
#ifndef ZLI_PROTOCOL_H
#define ZLI_PROTOCOL_H

#include "lower/driver/isolate.h"

/// A hash of the sources that decide what lowering makes.
extern const char zli_build_stamp[];

/// The places of all the strings in zl_lower_options.
#define ZLI_OPTION_STRINGS(options)                                                                          \
    {&(options)->target, &(options)->kernel, &(options)->dump_after, &(options)->skip_passes,                \
     &(options)->lines}
_Static_assert(sizeof(zl_lower_options) == 88, "list any new string above, and then renew this size");

typedef struct zli_greeting {
    uint64_t kind;         // A zli_order_kind.
    uint64_t memory_bytes; // 0 for no limit.
} zli_greeting;

/// Followed by the place of each part among the earlier modules, or else by the module's name and text.
typedef struct zli_module_head {
    uint64_t part_count, is_last;
} zli_module_head;

typedef struct zli_job_head {
    uint64_t format, variant_kind;
    zl_lower_options options; // Of its pointers, only whether they are NULL counts.
} zli_job_head;

typedef enum zli_outcome_kind {
    OUTCOME_DONE,         // With the output.
    OUTCOME_REFUSED,      // With a packed error.
    OUTCOME_FATAL,        // With LLVM's reason. After this one and those below, the worker is gone.
    OUTCOME_PASSED_LIMIT, // The greeting's limit on memory.
    OUTCOME_NO_MEMORY,    // Under a limit that it inherited.
    OUTCOME_NONE,         // Never sent: the worker died or ran out of time.
} zli_outcome_kind;

typedef struct zli_reply_head {
    uint64_t outcome, size;
} zli_reply_head;

/// The worker's main function. It returns only if `build` is not this library's stamp.
ZL_API void zli_serve(const char *build);

#endif
