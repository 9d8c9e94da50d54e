// What one kernel reaches, found before any IR is made: functions, variables, and anything that is refused.
#ifndef ZLI_PLAN_H
#define ZLI_PLAN_H

#include "lower/ir/builder.h"

enum { MAX_CALL_DEPTH = 1000 };
enum { RESERVED_BYTES = 1024 };            // Of shared memory, for a kernel that reads %reserved_smem_offset.
enum { LARGE_KERNEL_INSTRUCTIONS = 5000 }; // Such a kernel takes about a second to compile.

typedef struct planned_function {
    const zli_function *ptx;
    struct planned_function **callees;
    size_t callee_count;
    bool may_exit;   // It, or a callee, can end the thread.
    uint32_t cycle;  // Functions that call each other have the same number here. 0 if it is not recursive.
    uint32_t height; // The functions in the longest chain of calls that it starts. A cycle counts as one.
    // Inlining a long chain or cycle of calls copies and simplifies all of it at every step.
    bool is_noinline;
    value function;
} planned_function;

typedef struct plan {
    planned_function *functions; // The kernel is the first.
    size_t function_count;
    size_t instruction_count; // Of them all.
    bool cooperates;          // It has an instruction for a warp or a block, or names shared memory.
    bool reads_reserved_shared;
    zli_map *positions; // From a zli_function to 1 + its index above.
    zli_map *offsets; // From a zli_variable that is reached to 1 + its offset in shared memory or the state.
    uint64_t shared_bytes;
    uint64_t local_bytes; // The variables of all functions that are not recursive.
    // What a thread's functions share, which the kernel passes down: the device runtime's last error in the
    // first word, and then the module's .local and .reg variables. 0 if it reaches none of these.
    uint64_t thread_bytes;
    uint32_t thread_alignment;
    uint32_t shared_alignment;  // The largest of all its shared variables.
    uint32_t dynamic_alignment; // 0 if the kernel has no dynamic shared memory.
    uint64_t constant_end;      // Where the constants end in the state.
    bool has_generic_shared;    // A generic address may point into shared memory. The translation finds out.
    bool tells_rows_apart;      // It reads %tid.y or %tid.z. Likewise.
    bool has_warpgroups;        // It has wgmma, whose groups have barriers of their own.
    bool swizzles;              // It has that or tensor copies, whose patterns follow the shared address.
    // It takes a variable's address in 32 bits. On NVIDIA's GPUs that loses nothing, so it may be widened
    // again.
    bool has_short_addresses[SPACE_COUNT];
    bool has_fence;           // Or an access that acquires or releases.
    uint64_t reserved_shared; // The place that %reserved_smem_offset_begin gives, once it is read.
    bool uses_clusters;       // Its results can depend on which blocks are in a cluster.
    enum { NO_CLUSTER_BARRIER, COUNTS_BLOCKS, COUNTS_THREADS } cluster_barrier; // See instructions/cluster.c.
    uint64_t cluster_counts, cluster_parities; // Its places in shared memory.
    struct matrix_helper *matrix_helpers;      // The functions made for matrix instructions so far.
    struct watches *watches;                   // translate/watch.h
} plan;

void zli_plan(builder *ir);

/// False for IR that is handed back, which has no plan.
static inline bool zli_is_large(const builder *ir) {
    return ir->plan && ir->plan->instruction_count >= LARGE_KERNEL_INSTRUCTIONS;
}
/// A large kernel whose threads work alone. Its code hardly depends on the block.
static inline bool zli_is_large_and_plain(const builder *ir) {
    return zli_is_large(ir) && !ir->plan->cooperates && !ir->plan->uses_clusters;
}

static inline planned_function *zli_planned(const builder *ir, const zli_function *function) {
    return &ir->plan->functions[zli_recall(ir->plan->positions, function) - 1];
}

/// Whether it is a fence, or an access that acquires or releases.
bool zli_orders_memory(const zli_instruction *instruction);

/// Whether a call through a pointer, with these lists of results and arguments, can reach `callee`.
bool zli_may_call(const zli_function *caller, const zli_instruction *call, const zli_function *callee);

/* A function's address is a number, and a call through it picks among the functions whose address is taken.
 * So the address means the same in every code object and variant, and the call graph is known. C++ keeps a
 * flag in the lowest bit of a pointer to a member function. */
static inline uint64_t zli_function_address(uint32_t index) { return 16 * ((uint64_t)index + 1); }

static inline bool zli_is_in_state(const zli_variable *variable) {
    return (variable->space == SPACE_GLOBAL || variable->space == SPACE_CONST) &&
           variable->linkage != LINK_EXTERN && variable->type != TYPE_SAMPLERREF;
}

static inline bool zli_is_dynamic_shared(const zli_variable *variable) {
    return variable->space == SPACE_SHARED && variable->linkage == LINK_EXTERN;
}

/// The product of a .maxntid or .reqntid, or 0.
static inline uint32_t zli_declared_threads(const uint32_t sizes[3]) {
    uint64_t area = zli_min(sizes[0] * zli_max(sizes[1], 1), UINT32_MAX);
    return (uint32_t)zli_min(area * zli_max(sizes[2], 1), UINT32_MAX);
}

#endif
