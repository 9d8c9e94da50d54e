// The host's processor. A zli_thread is a zli_cpu_thread, which SROA dissolves unless a real call needs it.
#include "lower/driver/generator.h"
#include "lower/passes/pass.h"
#include "lower/passes/passes.h"
#include "lower/runtime/bitcode.h"
#include "lower/split/split.h"
#include "lower/targets/cpu/cpu.h"
#include "lower/targets/cpu/watch.h"
#include "lower/translate/plan.h"

#include <stdio.h>
#include <string.h>

enum { SPILL_BYTES = 64 << 10, WIDE_SPILL_BYTES = 1 << 20 };
enum { ASYNC_UNWIND = 2 }; // Tables that are right at every instruction.

#define LEVEL_2 "+cx16,+popcnt,+sse3,+sse4.1,+sse4.2,+ssse3"
#define LEVEL_3 LEVEL_2 ",+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe"
#define LEVEL_4 LEVEL_3 ",+avx512bw,+avx512cd,+avx512dq,+avx512f,+avx512vl"
static const char *const level_features[] = {NULL, "", LEVEL_2, LEVEL_3, LEVEL_4};

static const char *list(size_t index) {
    static const char *const names[] = {"cpu", "cpu:x86-64-v2", "cpu:x86-64-v3", "cpu:x86-64-v4"};
    return index < ZLI_COUNT(names) ? names[index] : NULL;
}

static bool has_all(const char *present, const char *wanted) {
    while (*wanted) {
        size_t length = strcspn(wanted, ",");
        const char *at = present;
        while (*at && !(strncmp(at, wanted, length) == 0 && (at[length] == ',' || !at[length]))) at++;
        if (!*at) return false;
        wanted += length + (wanted[length] == ',');
    }
    return true;
}

static unsigned level_of(const char *features) {
    unsigned level = ZLI_COUNT(level_features) - 1;
    while (!has_all(features, level_features[level])) level--;
    return level;
}

static unsigned host_level(void) {
    static atomic_uint known;
    if (known) return known;
    char *features = LLVMGetHostCPUFeatures();
    known = level_of(features);
    LLVMDisposeMessage(features);
    return known;
}

static bool find(const char *name, processor *found) {
    for (unsigned i = 0; list(i); i++) {
        if (strcmp(name, list(i)) != 0) continue;
        snprintf(found->name, sizeof found->name, "%s", name);
        found->model = i ? i + 1 : host_level();
        found->wave_size = 1;
        found->max_shared_bytes = ZLI_CPU_SHARED_BYTES;
        return true;
    }
    return false;
}

const char *zli_cpu_features(const builder *ir) { return level_features[ir->processor.model]; }

static void assume_features(processor *found, const char *features) { found->model = level_of(features); }

static void start_backend(void) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    LLVMInitializeX86Disassembler();
}

static LLVMTargetMachineRef create_machine(builder *ir) {
    return zli_create_machine(ir, "x86-64", zli_cpu_features(ir));
}

static value from_block(builder *ir, type of, size_t offset) {
    return ir_load_constant(ir, of, ir_load(ir, ir->pointer, THREAD_FIELD(ir, block)), offset);
}

static value id(builder *ir, zli_id_kind which) {
    size_t axis = 4 * (size_t)(which % 3);
    int64_t most_blocks = axis ? 1 << 16 : 1LL << 31;
    switch (which) {
    case ID_LANE: return ir_and(ir, ir_load(ir, ir->i32, THREAD_FIELD(ir, number)), ir_i32(ir, 31));
    case ID_PROCESSOR: return from_block(ir, ir->i32, offsetof(zli_cpu_block, worker));
    case ID_LAUNCH: return from_block(ir, ir->i32, offsetof(zli_cpu_block, launch_number));
    case ID_PROCESSOR_COUNT: return from_block(ir, ir->i32, offsetof(zli_cpu_block, worker_count));
    case ID_DYNAMIC_SHARED_BYTES:
        return from_block(ir, ir->i32, offsetof(zli_cpu_block, dynamic_shared_bytes));
    case ID_DYNAMIC_SHARED_ADDRESS: return ir_i32(ir, ir->entry.shared_bytes);
    default: break;
    }
    if (which >= ID_LANE) zli_missing_case(ir, "id", which);
    if (which < ID_BLOCK_SIZE)
        return ir_load(ir, ir->i32, ir_offset(ir, THREAD_FIELD(ir, id), ir_i64(ir, (int64_t)axis)));
    if (which < ID_BLOCK)
        return zli_ir_below(ir, from_block(ir, ir->i32, offsetof(zli_cpu_block, block) + axis), 1025);
    size_t field = which < ID_GRID_SIZE ? offsetof(zli_cpu_block, index) : offsetof(zli_cpu_block, grid);
    return zli_ir_below(ir, from_block(ir, ir->i32, field + axis), most_blocks);
}

static value pointer(builder *ir, zli_pointer_kind which) {
    switch (which) {
    case POINTER_ARGUMENTS: return ir_load(ir, ir->pointer, THREAD_FIELD(ir, arguments));
    case POINTER_SHARED: return ir_load(ir, ir->pointer, THREAD_FIELD(ir, shared));
    case POINTER_PUBLISHED: return ir_load(ir, ir->pointer, THREAD_FIELD(ir, published));
    case POINTER_CPU_BLOCK: return ir_load(ir, ir->pointer, THREAD_FIELD(ir, block));
    default: zli_missing_case(ir, "pointer", which);
    }
}

static value state_argument(builder *ir) {
    return ir_load(ir, ir->pointer, THREAD_FIELD(ir, state_argument));
}

static value read_clock(builder *ir) {
    value time = zli_ir_alloca(ir, LLVMArrayType2(ir->i64, 2));
    zli_ir_call(ir, "clock_gettime", ir->i32, VALUES(ir_i32(ir, ZLI_CPU_MONOTONIC_CLOCK), time));
    value seconds = ir_mul(ir, ir_load(ir, ir->i64, time), ir_i64(ir, 1000000000));
    return ir_add(ir, seconds, ir_load(ir, ir->i64, ir_offset(ir, time, ir_i32(ir, 8))));
}

static value peek(builder *ir, unsigned index, value from_lane) {
    value word = ir_add(ir, from_lane, ir_i32(ir, 32 * (int64_t)index));
    value bytes = ir_zext(ir, ir_shl(ir, word, ir_i32(ir, 2)), ir->i64);
    return ir_load(ir, ir->i32, ir_offset(ir, zli_ir_pointer(ir, POINTER_PUBLISHED), bytes));
}

static value resolve(builder *ir, primitive which, value call) {
    switch (which) {
    case PRIMITIVE_ID: return id(ir, ir_constant_argument(call, 0));
    case PRIMITIVE_POINTER: return pointer(ir, ir_constant_argument(call, 0));
    case PRIMITIVE_CLOCK: return read_clock(ir);
    case PRIMITIVE_SLEEP:
        return LLVMIsNull(ir_argument(call, 0)) ? zli_ir_call(ir, "sched_yield", ir->i32, NO_VALUES) : NULL;
    case PRIMITIVE_WATCH: return zli_resolve_mark(ir, call);
    case PRIMITIVE_PEEK: return peek(ir, ir_constant_argument(call, 1), ir_argument(call, 2));
    default:
        zli_refuse(ir, ZL_ERROR_COMPILE, "a waiting point was left in %s", ir_name(ir_function_of(call)));
    }
}

static value shared_start(builder *ir) { return ir_i32(ir, 0); }

static value stack_used(builder *ir) {
    value now =
        ir_from_pointer(ir, zli_ir_intrinsic(ir, "llvm.stacksave", TYPES(ir->pointer), NO_VALUES), ir->i64);
    value start = ir_from_pointer(ir, ir_load(ir, ir->pointer, THREAD_FIELD(ir, stack_start)), ir->i64);
    value used = ir_trunc(ir, ir_call(ir, "llvm.usub.sat", VALUES(start, now)), ir->i32);
    return ir_call(ir, "llvm.usub.sat", VALUES(used, ir_i32(ir, (int64_t)ir->plan->local_bytes)));
}

static value is_in_space(builder *ir, zli_space space, value generic) {
    value start, bytes;
    if (space == SPACE_SHARED) {
        start = ir_from_pointer(ir, zli_ir_pointer(ir, POINTER_SHARED), ir->i64);
        value fixed = zli_ir_id(ir, ID_STATIC_SHARED_BYTES);
        bytes = ir_zext(ir, ir_add(ir, fixed, zli_ir_id(ir, ID_DYNAMIC_SHARED_BYTES)), ir->i64);
    } else {
        start = from_block(ir, ir->i64, offsetof(zli_cpu_block, local_start));
        bytes = from_block(ir, ir->i64, offsetof(zli_cpu_block, local_bytes));
    }
    return ir_ult(ir, ir_sub(ir, ir_from_pointer(ir, generic, ir->i64), start), bytes);
}

static void prepare_function(builder *ir, value function) {
    zli_ir_attribute(ir, function, "target-cpu", "x86-64");
    zli_ir_attribute(ir, function, "tune-cpu", "generic");
    zli_ir_attribute(
        ir, function, "target-features",
        zli_format(ir, "%s%s", zli_cpu_features(ir), ir->pipeline->vector_lanes ? ",+fast-gather" : ""));
    zli_ir_attribute(ir, function, "no-builtins", ""); // The device links only a few of libc's functions.
    zli_ir_attribute(ir, function, "probe-stack", "inline-asm");
    // For a debugger's backtrace. With a line table LLVM would describe the frames anyway, which moves code.
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            zli_ir_known_attribute(ir, "uwtable", ASYNC_UNWIND));
}

// Each thread runs alone here, and LLVM does not unswitch around convergent calls.
static void drop_convergent(builder *ir) {
    EACH_FUNCTION(each, ir->module)
        LLVMRemoveEnumAttributeAtIndex(each, LLVMAttributeFunctionIndex, ir_attribute_kind("convergent"));
}

static bool has_function_with(builder *ir, const char *attribute) {
    EACH_FUNCTION(each, ir->module)
        if (ir_find_attribute(each, attribute)) return true;
    return false;
}

static void optimize(builder *ir) {
    bool is_crowded = has_function_with(ir, CPU_CROWDED);
    if (is_crowded &&
        !ir->pipeline->vector_lanes) { // Hoisting or merging their addresses would make those live too.
        zli_run_passes(ir, "cgscc(inline),globaldce,function(sroa,instsimplify,simplifycfg,adce)");
        return;
    }
    if (ir->pipeline->vector_lanes) {
        zli_run_passes(ir, "globaldce,function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
                           "jump-threading,simplifycfg,loop-mssa(licm),early-cse<memssa>,adce)");
        return;
    }
    // Neither of LLVM 22's vectorisers: the one for loops takes exponential time on a deep expression, and
    // SLP makes shifts with an unused lane out of range, which the AVX2 back end miscompiles.
    zli_hide_selectors(ir);
    zli_run_passes(ir, "thinlto-pre-link<O2>,function(loop-mssa(licm),instsimplify)");
    zli_reveal_selectors(ir);
}

static void split_blocks(builder *ir, value function) { zli_split_crowded_blocks(ir, function, 0); }

// clang-format off
static const pass kernel_passes[] = {
    WAITING_PASSES,
    {"watch", PASS_REQUIRED, "in checked mode, completes the marks that tell the checker of accesses and waits", zli_cpu_watch},
    {"vectorize", PASS_OPTIMIZES, "makes the body run a group of threads in the lanes of a vector", zli_cpu_vectorize},
    {"cut-regions", PASS_REQUIRED, "cuts the body where threads wait, and makes the entry point, which runs a block", zli_cpu_cut_regions},
    {"unlock-atomics", PASS_OPTIMIZES, "makes each atomic update of shared memory a load and a store", .on_function = zli_cpu_unlock_atomics},
    {0},
};

static const pass module_passes[] = {
    {"drop-convergent", PASS_OPTIMIZES, "frees the optimiser from rules that only a GPU needs", drop_convergent},
    {"optimize", PASS_OPTIMIZES, "LLVM's optimiser, without its vectorisers", optimize},
    {0},
};

static const pass backend_passes[] = {
    {"fence-extrema", PASS_CORRECTS, "keeps a NaN from winning a minimum or a maximum under AVX-512", .on_function = zli_cpu_fence_extrema},
    {"split-blocks", PASS_CORRECTS, "splits long blocks, so that the back end's time stays linear", .on_function = split_blocks},
    {0},
};
// clang-format on

static void finish(builder *ir, const uint8_t *emitted, size_t size, zli_entry *entries, size_t count) {
    uint32_t spill_bytes = has_function_with(ir, CPU_WIDE) ? WIDE_SPILL_BYTES : SPILL_BYTES;
    for (size_t i = 0; i < count; i++) entries[i].local_bytes += spill_bytes;
    zli_text_append(&ir->generator->output, emitted, size);
}

static bool read_branch(const char *mnemonic, int64_t operand, int64_t *distance) {
    *distance = operand;
    return *mnemonic == 'j' || zli_starts_with(mnemonic, "call");
}

const target zli_cpu_target = {
    .triple = "x86_64-unknown-linux-gnu",
    .runtime = zli_cpu_bitcode,
    .address_space = {0},
    .scopes = {"singlethread", "singlethread", "", ""},
    .math = &zli_cpu_math,
    .kernel_passes = kernel_passes,
    .module_passes = module_passes,
    .backend_passes = backend_passes,
    .splitter = &(const splitter){0}, // The calling convention is all that a caller needs to know.
    .has_waves = false,
    .runs_block_serially = true,
    .reads_device_facts = false,
    .has_float_mode = false,
    .alloca_address_space = 0,
    .has_warp_scope = false,
    .has_shared_window = true,
    .has_32_bit_local_addresses = false,
    .has_half_atomics = false,
    .has_128_bit_atomics = true,
    .max_access_alignment = 8, // x86 gains nothing from more, and would fault on a misaligned vector.
    .recursion_bytes = 256 << 10,
    .has_checked_mode = true,
    .can_stand_alone = false,
    .loads_assembly = false,
    .hoists_constants = false,
    .can_reuse_machines = true,
    .kernel_prefix = ZLI_CPU_SYMBOL_PREFIX,
    .variable_visibility = LLVMDefaultVisibility,
    .start_backend = start_backend,
    .list = list,
    .find = find,
    .create_machine = create_machine,
    .resolve = resolve,
    .shared_start = shared_start,
    .stack_used = stack_used,
    .is_in_space = is_in_space,
    .prepare_function = prepare_function,
    .finish = finish,
    .state_argument = state_argument,
    .required_features = zli_cpu_features,
    .assume_features = assume_features,
    .read_branch = read_branch,
};
