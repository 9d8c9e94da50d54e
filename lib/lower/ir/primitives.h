/* What an instruction may ask of the machine. Each primitive is first a call to an opaque function, so that
 * the analysis sees it and the kernel can be cut there. The target replaces the calls that remain.
 * Lanes and masks are a warp's 32, on wave64 too. Lanes that have exited, or never existed, are not waited
 * for. */
#ifndef ZLI_PRIMITIVES_H
#define ZLI_PRIMITIVES_H

#include "lower/ir/builder.h"

typedef enum primitive {
    PRIMITIVE_NONE,
    PRIMITIVE_ID,
    PRIMITIVE_POINTER,
    PRIMITIVE_CLOCK,
    PRIMITIVE_SLEEP,
    PRIMITIVE_STACK_FULL,
    PRIMITIVE_WATCH,
    PRIMITIVE_PUBLISH,
    PRIMITIVE_PEEK,
    PRIMITIVE_SHUFFLE, // From here on, a thread may wait for others.
    PRIMITIVE_BALLOT,
    PRIMITIVE_WARP_SYNC,
    PRIMITIVE_EXCHANGE,
    PRIMITIVE_BARRIER,
    PRIMITIVE_ACTIVE,
    PRIMITIVE_LOCKSTEP,
    PRIMITIVE_YIELD,
    PRIMITIVE_COUNT
} primitive;

enum { BARRIER_ALIGNED = 1, BARRIER_ARRIVE_ONLY = 2, BARRIER_COUNTS = 4 };
enum { BARRIER_WARPGROUP = 8 };       // It may also wait for the other groups, if all come and none spins.
enum { BARRIER_STATES_THREADS = 16 }; // It was given a number of threads, be that the whole block.

value zli_ir_id(builder *ir, zli_id_kind which);           ///< An i32.
value zli_ir_pointer(builder *ir, zli_pointer_kind which); ///< A generic pointer.
value zli_ir_thread_in_block(builder *ir);                 ///< The thread's number, x first.
value zli_ir_threads_in_block(builder *ir);
value zli_ir_clock(builder *ir, bool nanoseconds); ///< An i64 that never goes back.
void zli_ir_sleep(builder *ir, value nanoseconds);
/// Whether the shortest sleep of any target will do, with no look at a clock.
bool zli_is_brief_sleep(value nanoseconds);
/// Asks for zli_facts if the target reads them and zl will launch the code, and tells whether it did.
bool zli_use_device_facts(builder *ir);
/// Whether the machine's stack cannot take an i32 of `bytes` more.
value zli_ir_is_stack_full(builder *ir, value bytes);
/// For a function that no longer uses the machine's stack to recurse or allocate.
void zli_drop_stack_checks(builder *ir, value function);
bool zli_checks_stack(builder *ir);

/// Waits for `members`, and gives the i32 `x` of `from_lane`, which is below 32. Orders no memory.
value zli_ir_shuffle(builder *ir, value members, value x, value from_lane);
/// Waits for `members`, and gives those of them whose i1 `predicate` holds. Orders no memory.
value zli_ir_ballot(builder *ir, value members, value predicate);
/// Waits for `members`, and orders memory among them.
void zli_ir_warp_sync(builder *ir, value members);
/// The lanes that run with this one. It waits for nobody.
value zli_ir_active(builder *ir);

/* For .aligned instructions, which the whole warp executes at once. After an exchange, and until the next
 * primitive that waits, any lane's words can be read at the cost of one permute or load each. An exchange
 * of no words only brings the warp together. Neither orders memory on a GPU: see zli_ir_warp_fence. */
void zli_ir_exchange(builder *ir, const value *words, size_t count);
/// `own` is this lane's word number `index` of the exchange. It may be used in a function that is called.
value zli_ir_peek(builder *ir, value own, unsigned index, value from_lane);
/// Keeps the compiler from moving memory accesses across it, for lanes that are already together.
void zli_ir_warp_fence(builder *ir);

/// Barrier `id`, for `threads` threads, or for the whole block if that is 0. It orders memory. With
/// BARRIER_COUNTS it gives the number of threads whose i1 `predicate` holds; otherwise pass NULL.
value zli_ir_barrier(builder *ir, unsigned flags, value id, value threads, value predicate);
/// No lane goes on before the others of its warp have caught up, unless they wait or spin. Where hardware
/// keeps the lanes together, it only holds LLVM back.
void zli_ir_lockstep(builder *ir);
/// Lets every other thread run. The analysis puts it in the loops that poll memory. Lanes at a later
/// lockstep wait for up to `turns` iterations of the loop.
void zli_ir_yield(builder *ir, uint32_t turns);

/// For checked mode: see translate/watch.h. `stored` may be NULL. It gives an i32.
value zli_ir_watch_primitive(builder *ir, uint32_t site, value address, value operand, value stored);

/// Shared memory for zl's own use, at an i32 address. Its content is undefined when the kernel starts.
/// `place` is 0 at first, and then keeps where it is, for later calls.
value zli_ir_reserve_shared(builder *ir, uint64_t *place, uint32_t bytes, uint32_t alignment);

/// Which primitive an instruction calls, if any.
primitive zli_primitive_of(value instruction);
static inline bool zli_is_lockstep(value instruction) {
    return zli_primitive_of(instruction) == PRIMITIVE_LOCKSTEP;
}
/// A lockstep, or a read of the active mask. Both must find the lanes together wherever the PTX has them so.
static inline bool zli_needs_company(value instruction) {
    return zli_is_lockstep(instruction) || zli_primitive_of(instruction) == PRIMITIVE_ACTIVE;
}
static inline bool zli_is_barrier(value instruction) {
    return zli_primitive_of(instruction) == PRIMITIVE_BARRIER;
}
/// Its arguments, from 0, in the order of the functions above, with `flags` and `index` as constants and
/// predicates as i32. The zli_thread that comes before them is not counted.
static inline value ir_argument(value call, unsigned index) { return LLVMGetOperand(call, index + 1); }
static inline unsigned ir_constant_argument(value call, unsigned index) {
    return (unsigned)LLVMConstIntGetZExtValue(ir_argument(call, index));
}

static inline bool zli_is_pointer_to(value x, zli_pointer_kind kind) {
    return zli_primitive_of(x) == PRIMITIVE_POINTER && ir_constant_argument(x, 0) == kind;
}

/// Whether a barrier waits for the whole block.
static inline bool zli_is_block_barrier(value barrier) {
    return LLVMIsNull(ir_argument(barrier, 2)) && !(ir_constant_argument(barrier, 0) & BARRIER_ARRIVE_ONLY);
}

/// Has the target replace every call to a primitive.
void zli_resolve_primitives(builder *ir);

#endif
