/* Calls that LLVM's verifier takes and that would give a wrong result. They are refused before the optimiser
 * can make anything of them. */
#include "lower/import/importer.h"

static bool is_address(builder *ir, type of) {
    return LLVMGetTypeKind(of) == LLVMPointerTypeKind || of == ir->i64;
}

// PTX has only bits, so the IR that zl writes declares the maths library with integers. A pass may add calls.
static bool agrees(builder *ir, value callee, type declared, type given) {
    bool is_bits = (declared == ir->i32 && given == ir->f32) || (declared == ir->i64 && given == ir->f64);
    return declared == given || (is_address(ir, declared) && is_address(ir, given)) ||
           (is_bits && LLVMIsDeclaration(callee) && zli_starts_with(ir_name(callee), "__nv_"));
}

// C without prototypes calls through another type, so it is the values that count.
static bool fits(builder *ir, value call, value callee) {
    type signature = LLVMGlobalGetValueType(callee);
    unsigned wanted = LLVMCountParams(callee), given = LLVMGetNumArgOperands(call);
    if (given < wanted || (given > wanted && !LLVMIsFunctionVarArg(signature))) return false;
    for (unsigned i = 0; i < wanted; i++)
        if (!agrees(ir, callee, LLVMTypeOf(LLVMGetParam(callee, i)), LLVMTypeOf(LLVMGetOperand(call, i))))
            return false;
    return !LLVMGetFirstUse(call) || agrees(ir, callee, LLVMGetReturnType(signature), LLVMTypeOf(call));
}

static void check_types(importer *from, value call, value callee) {
    if (fits(from->ir, call, callee)) return;
    char *printed = LLVMPrintTypeToString(LLVMGlobalGetValueType(callee));
    const char *signature = zli_format(from->ir, "%s", printed);
    LLVMDisposeMessage(printed);
    size_t place = zli_import_place_of(from, call);
    zli_import_refuse(from, place, ZL_ERROR_COMPILE, "the call does not fit @%.200s, whose type is %.400s",
                      ir_name(callee), signature);
}

// The mode of a constrained operation only says what the hardware is set to, and a GPU has no such setting.
static void check_rounding(importer *from, value call) {
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        unsigned length = 0;
        const char *text = LLVMGetMDString(LLVMGetOperand(call, i), &length);
        const char *mode = zli_format(from->ir, "%.*s", (int)length, length ? text : "");
        if (!zli_starts_with(mode, "round.") || !strcmp(mode, "round.dynamic") ||
            !strcmp(mode, "round.tonearest"))
            continue;
        from->ir->hint = "use an intrinsic with a rounding of its own, such as llvm.nvvm.add.rp.d";
        zli_import_refuse(from, zli_import_place_of(from, call), ZL_ERROR_UNSUPPORTED,
                          "a GPU has no rounding mode that could be set to %s", mode);
    }
}

void zli_import_check_calls(importer *from) {
    EACH_IN_MODULE(each, from->ir->module) {
        value callee = ir_callee(each);
        if (callee && LLVMGetCalledFunctionType(each) != LLVMGlobalGetValueType(callee))
            check_types(from, each, callee);
        if (ir_calls(each, "llvm.experimental.constrained.")) check_rounding(from, each);
    }
}
