// __nvvm_reflect, by which IR asks how it is being compiled.
#include "lower/import/importer.h"

static const char *question_of(importer *from, value call) {
    if (LLVMGetNumArgOperands(call) != 1) return NULL;
    value x = LLVMGetOperand(call, 0);
    while (LLVMIsAAddrSpaceCastInst(x) || LLVMIsABitCastInst(x) || LLVMIsAGetElementPtrInst(x) ||
           LLVMIsAConstantExpr(x))
        x = LLVMGetOperand(x, 0);
    value text = LLVMIsAGlobalVariable(x) ? LLVMGetInitializer(x) : NULL;
    if (!text || !LLVMIsAConstantDataArray(text) || !LLVMIsConstantString(text)) return NULL;
    size_t length;
    const char *bytes = LLVMGetAsString(text, &length);
    return zli_format(from->ir, "%.*s", (int)zli_min(length, 100), bytes);
}

static uint64_t flag_or(builder *ir, const char *name, uint64_t number) {
    LLVMMetadataRef flag = LLVMGetModuleFlag(ir->module, name, strlen(name));
    value wrapped = flag ? LLVMMetadataAsValue(ir->context, flag) : NULL, content = NULL;
    if (wrapped && LLVMIsAValueAsMetadata(wrapped)) LLVMGetMDNodeOperands(wrapped, &content);
    if (content) ir_is_constant(content, &number);
    return number;
}

// The defaults are those of NVIDIA's compiler.
static uint64_t answer(builder *ir, const char *question, unsigned architecture) {
    if (strcmp(question, "__CUDA_ARCH") == 0) return 10 * (uint64_t)architecture;
    if (strcmp(question, "__CUDA_FTZ") == 0) return flag_or(ir, "nvvm-reflect-ftz", 0);
    if (strcmp(question, "__CUDA_PREC_SQRT") == 0) return flag_or(ir, "nvvm-reflect-prec-sqrt", 1);
    return strcmp(question, "__CUDA_PREC_DIV") == 0;
}

bool zli_import_reflect(importer *from, unsigned architecture) {
    static const char *const names[] = {"__nvvm_reflect", "__nvvm_reflect_ocl", "llvm.nvvm.reflect"};
    builder *ir = from->ir;
    bool has_answered = false;
    for (size_t i = 0; i < ZLI_COUNT(names); i++) {
        value function = LLVMGetNamedFunction(ir->module, names[i]);
        for (LLVMUseRef use = function ? LLVMGetFirstUse(function) : NULL, next; use; use = next) {
            next = LLVMGetNextUse(use);
            value call = LLVMGetUser(use);
            const char *question = ir_callee(call) == function ? question_of(from, call) : NULL;
            if (!question || LLVMGetTypeKind(LLVMTypeOf(call)) != LLVMIntegerTypeKind) continue;
            ir_replace(call, ir_int_as(call, (int64_t)answer(ir, question, architecture)));
            has_answered = true;
        }
    }
    return has_answered;
}
