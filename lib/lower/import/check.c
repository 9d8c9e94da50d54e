/* Valid IR on which the back end ends the process, or writes wrong PTX. The host would find the line of the
 * former anyway, but slowly, and with LLVM's words for the reason. */
#include "lower/import/importer.h"

enum { SPACE_NUMBER_SHARED = 3, SPACE_NUMBER_CONST = 4, SPACE_NUMBER_LOCAL = 5 };

#define REFUSE(from, x, ...)                                                                                 \
    zli_import_refuse(from, zli_import_place_of(from, x), ZL_ERROR_UNSUPPORTED, __VA_ARGS__)

static const char *foreign_type(type of) {
    switch (LLVMGetTypeKind(ir_element_type(of))) {
    case LLVMFP128TypeKind: return "fp128";
    case LLVMX86_FP80TypeKind: return "x86_fp80";
    case LLVMPPC_FP128TypeKind: return "ppc_fp128";
    case LLVMScalableVectorTypeKind: return "scalable vectors";
    default: return NULL;
    }
}

// The back end can move an fp128, and no more.
static void check_type(importer *from, value instruction, type of) {
    const char *name = foreign_type(of);
    bool only_moves = LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction) ||
                      LLVMIsAPHINode(instruction) || LLVMIsABitCastInst(instruction) ||
                      LLVMIsAReturnInst(instruction) ||
                      (ir_callee(instruction) && !import_is_llvms(ir_callee(instruction)));
    if (name && !(only_moves && LLVMGetTypeKind(of) == LLVMFP128TypeKind))
        REFUSE(from, instruction, "nvptx64 cannot compute with %s", name);
}

static void check_call(importer *from, value call, value callee) {
    static const char *const others[] = {"llvm.amdgcn.", "llvm.r600.",  "llvm.x86.",  "llvm.aarch64.",
                                         "llvm.arm.",    "llvm.riscv.", "llvm.wasm.", "llvm.spv."};
    const char *name = ir_name(callee);
    if (zli_starts_with(name, "__nvvm_reflect") || strcmp(name, "llvm.nvvm.reflect") == 0)
        REFUSE(from, call, "%s takes a constant string, and gives an integer", name);
    if (!import_is_llvms(callee)) return;
    if (!LLVMGetIntrinsicID(callee))
        REFUSE(from, call, "LLVM " LLVM_VERSION_STRING " has no intrinsic %.200s", name);
    for (size_t i = 0; i < ZLI_COUNT(others); i++)
        if (zli_starts_with(name, others[i]))
            REFUSE(from, call, "%.200s is an intrinsic of another target", name);
}

static void check_instruction(importer *from, value each) {
    if (LLVMIsAIndirectBrInst(each) || LLVMIsACallBrInst(each)) {
        from->ir->hint = "use a switch";
        REFUSE(from, each, "nvptx64 cannot branch to the address of a block");
    }
    check_type(from, each, LLVMTypeOf(each));
    if (LLVMGetNumOperands(each)) check_type(from, each, LLVMTypeOf(LLVMGetOperand(each, 0)));
    if (ir_callee(each)) check_call(from, each, ir_callee(each));
}

static void check_variable(importer *from, value each) {
    unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(each));
    value initial = LLVMGetInitializer(each);
    if (LLVMIsThreadLocal(each)) REFUSE(from, each, "nvptx64 has no thread_local variables");
    if (space == 2 || space > SPACE_NUMBER_LOCAL) {
        from->ir->hint = "global memory is 1, shared memory 3 and constant memory 4";
        REFUSE(from, each, "a variable cannot lie in address space %u", space);
    }
    if (space >= SPACE_NUMBER_SHARED && space != SPACE_NUMBER_CONST && initial && !LLVMIsUndef(initial) &&
        !LLVMIsNull(initial)) {
        from->ir->hint = "make it undef, and have the kernel store the value";
        REFUSE(from, each, "a variable in %s memory cannot have an initial value",
               space == SPACE_NUMBER_SHARED ? "shared" : "local");
    }
}

static void check_kernel(importer *from, value kernel) {
    type signature = LLVMGlobalGetValueType(kernel);
    if (LLVMGetReturnType(signature) != from->ir->none) REFUSE(from, kernel, "a kernel must return void");
    if (LLVMIsFunctionVarArg(signature)) REFUSE(from, kernel, "a kernel cannot be variadic");
}

void zli_import_check(importer *from) {
    LLVMModuleRef module = from->ir->module;
    if (LLVMGetFirstGlobalIFunc(module))
        REFUSE(from, LLVMGetFirstGlobalIFunc(module), "nvptx64 has no ifunc");
    EACH_VARIABLE(each, module) check_variable(from, each);
    EACH_FUNCTION(each, module)
        if (import_is_kernel(each)) check_kernel(from, each);
    EACH_IN_MODULE(each, module) check_instruction(from, each);
}
