// The intrinsics that only NVIDIA's libnvvm has, which Numba uses. Most take a mode where LLVM has several
// names.
#include "lower/import/importer.h"

typedef struct mode {
    uint64_t number;
    const char *intrinsic; // LLVM's, after "llvm.nvvm."
} mode;

typedef struct dialect {
    const char *name;
    unsigned operand_count;
    int dropped; // The operand that LLVM's intrinsic lacks, or -1. If there are several modes, it chooses.
    mode modes[5];
} dialect;

// clang-format off
static const dialect dialects[] = {
    {"shfl.sync.i32", 5, 1, {{0, "shfl.sync.idx.i32p"}, {1, "shfl.sync.up.i32p"}, {2, "shfl.sync.down.i32p"}, {3, "shfl.sync.bfly.i32p"}}},
    {"vote.sync", 3, 1, {{0, "vote.all.sync"}, {1, "vote.any.sync"}, {2, "vote.uni.sync"}, {3, "vote.ballot.sync"}}},
    {"membar", 1, 0, {{0, "membar.gl"}, {1, "membar.cta"}, {2, "membar.sys"}, {4, "fence.sc.cluster"}}},
    {"cluster.barrier", 1, 0, {{0, "barrier.cluster.arrive"}, {1, "barrier.cluster.wait"}, {16, "barrier.cluster.arrive.relaxed"}}},
    {"match.all.sync.i32", 2, -1, {{0, "match.all.sync.i32p"}}},
    {"match.all.sync.i64", 2, -1, {{0, "match.all.sync.i64p"}}},
    {"texsurf.handle.p1", 2, 0, {{0, "texsurf.handle.internal"}}},
};
// clang-format on

static _Noreturn void refuse_misuse(importer *from, value call, const char *fault) {
    const char *name = ir_name(ir_callee(call));
    zli_import_refuse(from, zli_import_place_of(from, call), ZL_ERROR_COMPILE, "%s %s", name, fault);
}

static const char *choose_mode(importer *from, value call, const dialect *which) {
    uint64_t number = 0;
    if (LLVMGetNumArgOperands(call) != which->operand_count) refuse_misuse(from, call, "has another type");
    if (which->modes[1].intrinsic && !ir_is_constant(LLVMGetOperand(call, (unsigned)which->dropped), &number))
        refuse_misuse(from, call, "takes a constant mode");
    for (const mode *each = which->modes; each->intrinsic; each++)
        if (each->number == number) return each->intrinsic;
    refuse_misuse(from, call, "has no such mode");
}

// A result is a number and a truth value, of which a vote gives only one.
static value reshape(importer *from, value call, value made) {
    builder *ir = from->ir;
    type wanted = LLVMTypeOf(call), given = LLVMTypeOf(made);
    if (wanted == given) return made;
    bool is_pair =
        LLVMGetTypeKind(wanted) == LLVMStructTypeKind && LLVMCountStructElementTypes(wanted) == 2 &&
        LLVMStructGetTypeAtIndex(wanted, 0) == ir->i32 && LLVMStructGetTypeAtIndex(wanted, 1) == ir->i1;
    if (!is_pair || given == ir->none || given == ir->i64) refuse_misuse(from, call, "has another type");
    value pair = LLVMConstNull(wanted);
    if (given == ir->i32 || given == ir->i1)
        return LLVMBuildInsertValue(ir->at, pair, made, given == ir->i1, "");
    for (unsigned i = 0; i < 2; i++)
        pair = LLVMBuildInsertValue(ir->at, pair, LLVMBuildExtractValue(ir->at, made, i, ""), i, "");
    return pair;
}

static void translate_call(importer *from, value call, const dialect *which) {
    builder *ir = from->ir;
    const char *name = zli_format(ir, "llvm.nvvm.%s", choose_mode(from, call, which));
    value operands[5] = {0};
    unsigned count = 0, id = LLVMLookupIntrinsicID(name, strlen(name));
    for (unsigned i = 0; i < which->operand_count; i++)
        if ((int)i != which->dropped) operands[count++] = LLVMGetOperand(call, i);
    type pointer = LLVMPointerTypeInContext(ir->context, 1);
    value callee = LLVMGetIntrinsicDeclaration(ir->module, id, &pointer, LLVMIntrinsicIsOverloaded(id));
    for (unsigned i = 0; i < count; i++)
        if (LLVMTypeOf(operands[i]) != LLVMTypeOf(LLVMGetParam(callee, i)))
            refuse_misuse(from, call, "has another type");
    zli_import_move_before(from, call);
    value made = reshape(from, call, ir_call_function(ir, callee, operands, count));
    ir_replace(call, LLVMTypeOf(made) == ir->none ? NULL : made);
}

void zli_import_translate_dialect(importer *from) {
    builder *ir = from->ir;
    for (size_t i = 0; i < ZLI_COUNT(dialects); i++) {
        value function = LLVMGetNamedFunction(ir->module, zli_format(ir, "llvm.nvvm.%s", dialects[i].name));
        for (LLVMUseRef use = function ? LLVMGetFirstUse(function) : NULL, next; use; use = next) {
            next = LLVMGetNextUse(use);
            if (ir_callee(LLVMGetUser(use)) == function) translate_call(from, LLVMGetUser(use), &dialects[i]);
        }
    }
}
