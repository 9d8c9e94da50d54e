/* A kernel on the CPU runs one block. Its body becomes a step function, which runs one region of one thread.
 * Where the threads go from barrier to barrier together, each region gets a loop over the threads with the
 * step inlined. If they can be in different regions, after an exit or at a lockstep, each records the region
 * that it waits at, and the earliest of those runs next. Otherwise runtime/block.c calls the step.
 *
 * What a thread keeps between regions lies in the frames: an array over the threads for each value.
 *
 * If the body was vectorised, a group of threads stands for a thread in all this, and has a frame of its own:
 * then the stride is that frame's size. */
#include "lower/analysis/waiting.h"
#include "lower/ir/loop.h"
#include "lower/ir/placement.h"
#include "lower/passes/pass.h"
#include "lower/passes/passes.h"
#include "lower/passes/regions.h"
#include "lower/targets/cpu/cpu.h"
#include "lower/targets/cpu/watch.h"
#include "lower/translate/failures.h"

enum { STEP_THREAD, STEP_REGION, STEP_FRAMES, STEP_STRIDE, STEP_NUMBER };
enum { MOST_KEPT_VALUES = 1000 }; // For the full optimiser.
enum { MAX_LOOPED_REGIONS = 256, MAX_COPIES = 3, FEW_INSTRUCTIONS = 2000, AT_BARRIER = 1 << 30 };

typedef struct cutter {
    value step;
    value stride, number; // Extended only once: LLVM takes quadratic time over many extensions of one value.
    zli_map *offsets;
    uint64_t frame_bytes, frame_alignment;
    size_t region_count;
    bool has_own_loops; // Each region has its own loop, with the step inlined.
} cutter;

static uint64_t add_to_frame(builder *ir, cutter *c, uint64_t bytes, uint64_t alignment) {
    if (!ir->pipeline->vector_lanes) alignment = (alignment + 31) / 32; // The stride is a multiple of 32.
    c->frame_alignment = zli_max(c->frame_alignment, alignment);
    uint64_t offset = zli_align(c->frame_bytes, alignment);
    c->frame_bytes = offset + bytes;
    return offset;
}

static value element(builder *ir, const cutter *c, value frames, uint64_t offset, uint64_t bytes) {
    value stride = c->stride, number = c->number;
    if (ir->pipeline->vector_lanes) {
        value own = ir_offset(ir, frames, ir_mul(ir, stride, number));
        return ir_offset(ir, own, ir_i64(ir, (int64_t)offset));
    }
    value array = ir_offset(ir, frames, ir_mul(ir, stride, ir_i64(ir, (int64_t)offset)));
    return LLVMBuildInBoundsGEP2(ir->at, LLVMArrayType2(ir->i8, bytes), array, &number, 1, "");
}

static value record_word(builder *ir, zli_record_word which, void *user) {
    const cutter *c = user;
    return element(ir, c, LLVMGetParam(c->step, STEP_FRAMES), 4 * (uint64_t)which, 4);
}

static value keep(builder *ir, value x, void *user) {
    cutter *c = user;
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(ir->module);
    uint64_t bytes = ir_bytes_of(ir, LLVMTypeOf(x));
    if (!zli_recall(c->offsets, x))
        zli_remember(ir, c->offsets, x,
                     1 + add_to_frame(ir, c, bytes, LLVMABIAlignmentOfType(layout, LLVMTypeOf(x))));
    return element(ir, c, LLVMGetParam(c->step, STEP_FRAMES), zli_recall(c->offsets, x) - 1, bytes);
}

static void publish_words(builder *ir, cutter *c) {
    value function = LLVMGetNamedFunction(ir->module, "zli_publish");
    for (LLVMUseRef use; function && (use = LLVMGetFirstUse(function));) {
        value call = LLVMGetUser(use);
        unsigned word = RECORD_WORDS + ir_constant_argument(call, 1);
        c->frame_bytes = zli_max(c->frame_bytes, 4 * ((uint64_t)word + 1));
        ir_move_before(ir, call);
        ir_store(ir, ir_argument(call, 0), record_word(ir, word, c));
        ir_replace(call, NULL);
    }
}

// Pointers to these outlive a step, so they must not come from its noalias parameter.
static void move_to_frame(builder *ir, cutter *c, value variable) {
    uint64_t alignment = zli_min(LLVMGetAlignment(variable), 1024);
    uint64_t bytes = zli_align(ir_bytes_of(ir, LLVMGetAllocatedType(variable)), alignment);
    ir_move_before(ir, LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(c->step)));
    value frames = ir_load_constant(ir, ir->pointer, zli_ir_pointer(ir, POINTER_CPU_BLOCK),
                                    offsetof(zli_cpu_block, frames));
    ir_replace(variable, element(ir, c, frames, add_to_frame(ir, c, bytes, alignment), bytes));
}

static size_t count_instructions(block of) {
    size_t count = 0;
    EACH_INSTRUCTION(each, of) count++;
    return count;
}

// Code that several regions reach is copied into the loop of each. After a row of branches that each hold a
// lockstep, that would be quadratic.
static bool can_copy_regions(builder *ir, value step, const regions *cut) {
    if (cut->count > MAX_LOOPED_REGIONS) return false;
    size_t whole = 0, copied = 0;
    EACH_BLOCK(each, step) whole += count_instructions(each);
    zli_map *last_region = zli_new_map(ir);
    block *work = zli_allocate(ir, LLVMCountBasicBlocks(step) + 1, sizeof(block));
    for (size_t i = 0; i < cut->count; i++) {
        size_t pending = 0;
        work[pending++] = cut->starts[i];
        while (pending) {
            block at = work[--pending];
            copied += count_instructions(at);
            if (copied > MAX_COPIES * whole + FEW_INSTRUCTIONS) return false;
            value end = LLVMGetBasicBlockTerminator(at);
            for (unsigned k = 0; k < LLVMGetNumSuccessors(end); k++) {
                block next = LLVMGetSuccessor(end, k);
                if (zli_recall(last_region, next) != i + 1) work[pending++] = next;
                zli_remember(ir, last_region, next, i + 1);
            }
        }
    }
    return true;
}

static bool has_scheduler(const waiting *waits) { return waits->reason || waits->schedules_whole_warps; }
static bool keeps_places(const waiting *waits) { return waits->leaves_early || waits->has_lockstep; }

static cutter build_step(builder *ir, value body, const waiting *waits) {
    cutter c = {.offsets = zli_new_map(ir),
                .frame_bytes = has_scheduler(waits)  ? 4 * RECORD_WORDS
                               : keeps_places(waits) ? 4
                                                     : 0};
    c.frame_alignment = c.frame_bytes ? 4 : 0;
    c.step = zli_ir_function(ir, zli_format(ir, "%s.step", ir->kernel->name), ir->i32,
                             TYPES(ir->pointer, ir->i32, ir->pointer, ir->i32, ir->i32));
    LLVMAddAttributeAtIndex(c.step, 1 + STEP_FRAMES, zli_ir_known_attribute(ir, "noalias", 0));
    zli_move_blocks(body, c.step);
    ir->thread = LLVMGetParam(c.step, STEP_THREAD);
    LLVMReplaceAllUsesWith(LLVMGetFirstParam(body), ir->thread);
    LLVMDeleteFunction(body);
    zli_isolate_entry(ir, c.step);
    ir_move_to_start(ir, c.step);
    c.stride = ir_zext(ir, LLVMGetParam(c.step, STEP_STRIDE), ir->i64);
    c.number = ir_zext(ir, LLVMGetParam(c.step, STEP_NUMBER), ir->i64);
    publish_words(ir, &c);
    bool stops = has_scheduler(waits) || waits->has_barriers || waits->has_lockstep;
    if (stops) zli_fix_stack(ir, c.step);
    value *variables = NULL;
    size_t variable_count = 0;
    EACH_IN_FUNCTION(each, c.step)
        if (LLVMIsAAllocaInst(each)) APPEND(ir, variables, variable_count, each);
    regions cut = zli_cut_regions(ir, c.step, &(frame){record_word, keep, &c, has_scheduler(waits)});
    LLVMBuildRet(ir->at, cut.state);
    for (size_t i = 0; stops && i < variable_count; i++) move_to_frame(ir, &c, variables[i]);
    block entry = LLVMGetEntryBasicBlock(c.step);
    ir_reopen(ir, entry);
    value choice =
        LLVMBuildSwitch(ir->at, LLVMGetParam(c.step, STEP_REGION), cut.starts[0], (unsigned)cut.count);
    for (size_t i = 1; i < cut.count; i++) LLVMAddCase(choice, ir_i32(ir, (int64_t)i), cut.starts[i]);
    zli_shorten_blocks(ir, c.step);
    zli_run_function_passes(ir, c.step, "sroa");
    c.frame_bytes = zli_align(c.frame_bytes, zli_max(c.frame_alignment, 1));
    c.region_count = cut.count;
    c.has_own_loops = !has_scheduler(waits) && can_copy_regions(ir, c.step, &cut);
    return c;
}

typedef struct driver {
    const cutter *c;
    value frames, stride;
    value next;    // The variable that gathers the threads' new state, or the least of their places.
    value current; // The place whose turn it is, or NULL in the first region.
    bool keeps_places;
} driver;

// A place is the state less one, so that an exit comes last. Before that come those at a barrier.
static value place_of(builder *ir, value state) {
    value is_at_barrier = ir_eq(ir, ir_and(ir, state, ir_i32(ir, WAIT_MASK)), ir_i32(ir, WAIT_BARRIER));
    value delayed = ir_select(ir, is_at_barrier, ir_or(ir, state, ir_i32(ir, AT_BARRIER)), state);
    return ir_sub(ir, delayed, ir_i32(ir, 1));
}

static value run_step(builder *ir, const driver *d, value region, value number) {
    return ir_call_function(ir, d->c->step, VALUES(ir->thread, region, d->frames, d->stride, number));
}

static void run_thread(builder *ir, const driver *d, value region, value number) {
    if (!d->keeps_places) { // All have the same state.
        value state = run_step(ir, d, region, number);
        ir_store(ir, ir_or(ir, ir_load(ir, ir->i32, d->next), state), d->next);
        return;
    }
    value distance = ir_mul(ir, number, ir->pipeline->vector_lanes ? d->stride : ir_i32(ir, 4));
    value own = ir_offset(ir, d->frames, ir_zext(ir, distance, ir->i64));
    block after = d->current ? zli_ir_if(ir, ir_eq(ir, ir_load(ir, ir->i32, own), d->current)) : NULL;
    ir_store(ir, place_of(ir, run_step(ir, d, region, number)), own);
    if (after) zli_ir_end_if(ir, after);
    value least = ir_load(ir, ir->i32, d->next);
    ir_store(ir, ir_call(ir, "llvm.umin", VALUES(least, ir_load(ir, ir->i32, own))), d->next);
}

static int64_t threads_in_step(const builder *ir, int axis) {
    return axis || !ir->pipeline->vector_lanes ? 1 : ir->pipeline->vector_lanes;
}

static value steps_along(builder *ir, int axis) {
    int64_t threads = threads_in_step(ir, axis);
    value padded = ir_add(ir, zli_ir_id(ir, ID_BLOCK_SIZE + axis), ir_i32(ir, threads - 1));
    return ir_udiv(ir, padded, ir_i32(ir, threads));
}

static void run_threads(builder *ir, const driver *d, value region) {
    ir_store(ir, ir_i32(ir, d->keeps_places ? -1 : WAIT_EXITED), d->next);
    ir_loop loops[3];
    value number = ir_i32(ir, 0);
    for (int axis = 2; axis >= 0; axis--) {
        value size = steps_along(ir, axis);
        loops[axis] = ir_begin_loop(ir, (value[]){ir_i32(ir, 0)}, 1);
        value id = ir_offset(ir, THREAD_FIELD(ir, id), ir_i32(ir, 4 * (int64_t)axis));
        ir_store(ir,
                 LLVMBuildNSWMul(ir->at, loops[axis].carried[0], ir_i32(ir, threads_in_step(ir, axis)), ""),
                 id);
        number =
            LLVMBuildNSWAdd(ir->at, LLVMBuildNSWMul(ir->at, number, size, ""), loops[axis].carried[0], "");
    }
    ir_store(ir, number, THREAD_FIELD(ir, number));
    run_thread(ir, d, region, number);
    for (int axis = 0; axis < 3; axis++) {
        value following = LLVMBuildNSWAdd(ir->at, loops[axis].carried[0], ir_i32(ir, 1), "");
        ir_repeat_while(ir, &loops[axis], ir_slt(ir, following, steps_along(ir, axis)), &following);
    }
}

static value read_failure(builder *ir) {
    if (!(ir->entry.needs & ZLI_NEEDS_FAILURE)) return ir_i32(ir, ZLI_FAILURE_NONE);
    value failure = ir_load(ir, ir->i32, zli_ir_pointer(ir, POINTER_RUNTIME));
    LLVMSetOrdering(failure, LLVMAtomicOrderingMonotonic);
    return failure;
}

// Once one thread has failed, the others' data cannot be trusted, and they may loop forever.
static void stop_after_failure(builder *ir, value earlier_failure) {
    block after = zli_ir_if(ir, ir_ugt(ir, read_failure(ir), earlier_failure));
    LLVMBuildRetVoid(ir->at);
    ir_move_to(ir, after);
}

// The block as a whole may be waiting for another.
static void sleep_at_times(builder *ir, value count) {
    value next = ir_add(ir, ir_load(ir, ir->i32, count), ir_i32(ir, 1));
    ir_store(ir, next, count);
    block after = zli_ir_if(ir, ir_is_zero(ir, ir_urem(ir, next, ir_i32(ir, SPINS_BETWEEN_SLEEPS))));
    zli_ir_sleep(ir, ir_i32(ir, 0));
    zli_ir_end_if(ir, after);
}

static value next_region(builder *ir, driver *d) {
    value state = d->current = ir_load(ir, ir->i32, d->next);
    if (d->keeps_places) state = ir_and(ir, ir_add(ir, state, ir_i32(ir, 1)), ir_i32(ir, AT_BARRIER - 1));
    return ir_lshr(ir, state, ir_i32(ir, WAIT_BITS));
}

static void run_regions(builder *ir, const cutter *c, value frames, const waiting *waits) {
    value padded = ir_add(ir, zli_ir_threads_in_block(ir), ir_i32(ir, 31));
    value stride = ir->pipeline->vector_lanes ? ir_i32(ir, (int64_t)c->frame_bytes)
                                              : ir_and(ir, padded, ir_i32(ir, -32));
    driver d = {c, frames, stride, zli_ir_alloca(ir, ir->i32), .keeps_places = keeps_places(waits)};
    value spins = zli_ir_alloca(ir, ir->i32);
    ir_store(ir, ir_i32(ir, 0), spins);
    bool has_own_loops = c->has_own_loops;
    zli_ir_attribute(ir, c->step, has_own_loops ? "alwaysinline" : "noinline", NULL);
    block dispatch = zli_ir_block(ir), other = zli_ir_block(ir), done = zli_ir_block(ir);
    value earlier_failure = read_failure(ir);
    run_threads(ir, &d, ir_i32(ir, 0));
    ir_jump(ir, c->region_count > 1 ? dispatch : done);
    ir_move_to(ir, dispatch);
    stop_after_failure(ir, earlier_failure);
    if (waits->spins) sleep_at_times(ir, spins);
    value region = next_region(ir, &d);
    value choice = LLVMBuildSwitch(ir->at, region, other, (unsigned)c->region_count);
    LLVMAddCase(choice, ir_i32(ir, 0), done);
    for (size_t i = 1; has_own_loops && i < c->region_count; i++) {
        ir_move_to(ir, zli_ir_block(ir));
        LLVMAddCase(choice, ir_i32(ir, (int64_t)i), ir_here(ir));
        run_threads(ir, &d, ir_i32(ir, (int64_t)i));
        ir_jump(ir, dispatch);
    }
    ir_move_to(ir, other);
    if (!has_own_loops) run_threads(ir, &d, region);
    ir_jump(ir, has_own_loops ? done : dispatch);
    ir_move_to(ir, done);
}

static void run_scheduler(builder *ir, const cutter *c) {
    ir->entry.needs |= ZLI_NEEDS_STATE | ZLI_NEEDS_FAILURE;
    value arguments[] = {ir->thread, c->step, zli_ir_pointer(ir, POINTER_RUNTIME),
                         ir_i32(ir, (int64_t)c->frame_bytes)};
    value finished = ir->pipeline->vector_lanes
                         ? zli_ir_call(ir, "zli_block_run_warps", ir->i32, arguments, 4)
                         : zli_ir_call(ir, "zli_block_run", ir->i32, arguments, 3);
    block after = zli_ir_if(ir, ir_is_zero(ir, finished));
    zli_ir_fail(ir, ZLI_FAILURE_DEADLOCK);
    ir_move_to(ir, after);
}

// The promises let loads of arguments and sizes move out of the loops, past the kernel's own branches.
static void start_thread(builder *ir, value entry) {
    value given = LLVMGetFirstParam(entry);
    LLVMAddAttributeAtIndex(entry, 1, zli_ir_known_attribute(ir, "dereferenceable", sizeof(zli_cpu_block)));
    LLVMAddAttributeAtIndex(entry, 1, zli_ir_known_attribute(ir, "align", 8));
    ir->thread = zli_ir_alloca(ir, LLVMArrayType2(ir->i64, sizeof(zli_cpu_thread) / 8));
    ir_store(ir, given, THREAD_FIELD(ir, block));
    value arguments = ir_load_constant(ir, ir->pointer, given, offsetof(zli_cpu_block, arguments));
    if (ir->kernel->parameter_bytes)
        zli_ir_annotate(ir, arguments, "dereferenceable", VALUES(ir_i64(ir, ir->kernel->parameter_bytes)));
    zli_ir_annotate(ir, arguments, "align", VALUES(ir_i64(ir, 64)));
    ir_store(ir, arguments, THREAD_FIELD(ir, arguments));
    value last = ir_offset(ir, arguments, ir_i64(ir, (int64_t)zli_state_argument_offset(ir)));
    ir_store(ir, last, THREAD_FIELD(ir, state_argument));
    value shared = ir_load_constant(ir, ir->pointer, given, offsetof(zli_cpu_block, shared));
    ir_store(ir, shared, THREAD_FIELD(ir, shared));
    if (!zli_checks_stack(ir)) return;
    value start = zli_ir_intrinsic(ir, "llvm.stacksave", TYPES(ir->pointer), NO_VALUES);
    ir_store(ir, start, THREAD_FIELD(ir, stack_start));
}

// The device reserves that much for each thread. In a block of unknown size a group may be a single one.
static uint64_t frame_bytes_per_thread(const builder *ir, const cutter *c) {
    uint64_t row = ir->options.block[0];
    if (!ir->pipeline->vector_lanes || !row) return c->frame_bytes;
    return (c->frame_bytes * ((row + ir->pipeline->vector_lanes - 1) / ir->pipeline->vector_lanes) + row -
            1) /
           row;
}

void zli_cpu_cut_regions(builder *ir) {
    waiting waits = ir->pipeline->waits;
    cutter c = build_step(ir, ir->pipeline->body, &waits);
    ir->entry.frame_bytes = (uint32_t)zli_min(frame_bytes_per_thread(ir, &c), UINT32_MAX);
    value entry =
        zli_add_entry(ir, zli_format(ir, ZLI_CPU_SYMBOL_PREFIX "%s", ir->kernel->name), TYPES(ir->pointer));
    if (c.offsets->count > MOST_KEPT_VALUES) zli_ir_attribute(ir, entry, CPU_CROWDED, "");
    if (waits.schedules_whole_warps) zli_ir_attribute(ir, entry, CPU_WIDE, "");
    ir_begin(ir, entry);
    start_thread(ir, entry);
    zli_begin_watching(ir);
    value frames =
        ir_load_constant(ir, ir->pointer, LLVMGetFirstParam(entry), offsetof(zli_cpu_block, frames));
    if (has_scheduler(&waits))
        run_scheduler(ir, &c);
    else
        run_regions(ir, &c, frames, &waits);
    zli_ir_leave_cluster(ir, NULL);
    LLVMBuildRetVoid(ir->at);
}
