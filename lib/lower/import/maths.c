// The operations for which PTX has no instruction, or only an approximate one, call the maths library.
#include "lower/import/importer.h"

#include <math.h>

typedef enum shape {
    FLOATS,       // Its operands and its result have one type.
    WITH_INTEGER, // Its second operand is an integer.
    TO_INTEGER,
    SECOND_RESULT, // The function stores that through a pointer.
    SINE_AND_COSINE,
} shape;

typedef struct operation {
    const char *intrinsic, *function;
    shape shape;
} operation;

// clang-format off
#define SAME(name) {"llvm." #name ".", #name, FLOATS}
static const operation operations[] = {
    SAME(sin), SAME(cos), SAME(tan), SAME(asin), SAME(acos), SAME(atan), SAME(atan2), SAME(sinh), SAME(cosh),
    SAME(tanh), SAME(exp), SAME(exp2), SAME(exp10), SAME(log), SAME(log2), SAME(log10), SAME(pow),
    {"llvm.powi.", "powi", WITH_INTEGER}, {"llvm.ldexp.", "ldexp", WITH_INTEGER},
    {"llvm.lround.", "llround", TO_INTEGER}, {"llvm.llround.", "llround", TO_INTEGER},
    {"llvm.lrint.", "llrint", TO_INTEGER}, {"llvm.llrint.", "llrint", TO_INTEGER},
    {"llvm.frexp.", "frexp", SECOND_RESULT}, {"llvm.modf.", "modf", SECOND_RESULT},
    {"llvm.sincos.", "", SINE_AND_COSINE}, {"llvm.sincospi.", "pi", SINE_AND_COSINE},
};
// clang-format on
static const operation remainder_of = {NULL, "fmod", FLOATS};

// The back end makes multiplications of a constant power, unless it is told to save space.
static bool has_fast_form(builder *ir, value call) {
    if (ir_calls(call, "llvm.powi."))
        return LLVMIsAConstantInt(LLVMGetOperand(call, 1)) &&
               !import_has_attribute(ir_function_of(call), "optsize") &&
               !import_has_attribute(ir_function_of(call), "minsize");
    return (ir_calls(call, "llvm.sin.") || ir_calls(call, "llvm.cos.")) && LLVMTypeOf(call) == ir->f32 &&
           LLVMGetFastMathFlags(call) & LLVMFastMathApproxFunc;
}

static const operation *operation_of(builder *ir, value instruction) {
    if (LLVMGetInstructionOpcode(instruction) == LLVMFRem) return &remainder_of;
    if (!ir_calls(instruction, "llvm.") || has_fast_form(ir, instruction)) return NULL;
    for (size_t i = 0; i < ZLI_COUNT(operations); i++)
        if (ir_calls(instruction, operations[i].intrinsic)) return &operations[i];
    return NULL;
}

// The IR may define the function itself, as it does if libdevice was linked in.
static value call(importer *from, const char *function, type result, const value *arguments, size_t count) {
    builder *ir = from->ir;
    const char *name = zli_format(ir, "__nv_%s%s", function, LLVMTypeOf(arguments[0]) == ir->f32 ? "f" : "");
    value made = zli_ir_call(ir, name, result, arguments, count);
    if (ir_callee(made) == ir_function_of(made)) {
        ir->hint = "leave it undefined, and zl supplies it";
        zli_import_refuse(from, zli_import_place_of(from, made), ZL_ERROR_UNSUPPORTED,
                          "this operation is a call of %s, and so cannot define it", name);
    }
    return made;
}

static value widen(builder *ir, value x) {
    return LLVMTypeOf(x) == ir->f64 ? x : LLVMBuildFPCast(ir->at, x, ir->f32, "");
}

static value clamp_to_i32(builder *ir, value x) {
    if (zli_ir_width(LLVMTypeOf(x)) > 32) {
        x = ir_call(ir, "llvm.smin", VALUES(x, ir_int_as(x, INT32_MAX)));
        x = ir_call(ir, "llvm.smax", VALUES(x, ir_int_as(x, INT32_MIN)));
    }
    return ir_resize(ir, x, ir->i32, true);
}

// `b` is NULL if there is one operand. The results are still to be cast to their types.
static void compute(importer *from, const operation *which, value a, value b, value results[2]) {
    builder *ir = from->ir;
    a = widen(ir, a);
    type real = LLVMTypeOf(a);
    switch (which->shape) {
    case FLOATS:
    case WITH_INTEGER:
        if (b) b = which->shape == FLOATS ? widen(ir, b) : clamp_to_i32(ir, b);
        results[0] = call(from, which->function, real, (value[]){a, b}, b ? 2 : 1);
        break;
    case TO_INTEGER: results[0] = call(from, which->function, ir->i64, VALUES(a)); break;
    case SECOND_RESULT: {
        type second = strcmp(which->function, "frexp") == 0 ? ir->i32 : real;
        value slot = zli_ir_alloca(ir, second);
        results[0] = call(from, which->function, real, VALUES(a, slot));
        results[1] = ir_load(ir, second, slot);
        break;
    }
    case SINE_AND_COSINE:
        results[0] = call(from, zli_format(ir, "sin%s", which->function), real, VALUES(a));
        results[1] = call(from, zli_format(ir, "cos%s", which->function), real, VALUES(a));
        break;
    }
}

static value lane_of(builder *ir, value x, unsigned lane) {
    return x && ir_is_vector(LLVMTypeOf(x)) ? ir_extract(ir, x, lane) : x;
}

static value with_lane(builder *ir, value whole, value x, unsigned lane) {
    type element = ir_element_type(LLVMTypeOf(whole));
    x = LLVMGetTypeKind(element) == LLVMIntegerTypeKind ? ir_resize(ir, x, element, true)
                                                        : LLVMBuildFPCast(ir->at, x, element, "");
    return ir_is_vector(LLVMTypeOf(whole)) ? ir_insert(ir, whole, x, lane) : x;
}

static void replace(importer *from, value instruction, const operation *which) {
    builder *ir = from->ir;
    bool has_second = !LLVMIsACallInst(instruction) || LLVMGetNumArgOperands(instruction) > 1;
    value a = LLVMGetOperand(instruction, 0), b = has_second ? LLVMGetOperand(instruction, 1) : NULL;
    type result = LLVMTypeOf(instruction);
    bool is_pair = LLVMGetTypeKind(result) == LLVMStructTypeKind;
    value wholes[2] = {0}, made = LLVMGetPoison(result);
    for (unsigned i = 0; i <= is_pair; i++)
        wholes[i] = LLVMGetPoison(is_pair ? LLVMStructGetTypeAtIndex(result, i) : result);
    zli_import_move_before(from, instruction);
    for (unsigned lane = 0; lane < ir_lanes(LLVMTypeOf(a)); lane++) {
        value first = lane_of(ir, a, lane), results[2] = {0};
        compute(from, which, first, lane_of(ir, b, lane), results);
        for (unsigned i = 0; i <= is_pair; i++) wholes[i] = with_lane(ir, wholes[i], results[i], lane);
    }
    for (unsigned i = 0; is_pair && i < 2; i++) made = LLVMBuildInsertValue(ir->at, made, wholes[i], i, "");
    ir_replace(instruction, is_pair ? made : wholes[0]);
}

// LLVM expands a plain conversion to a wide integer, but wants a library for one that saturates.
static void saturate(importer *from, value call, bool is_signed) {
    builder *ir = from->ir;
    type result = LLVMTypeOf(call), real = ir_like(result, ir->f64);
    int bits = (int)LLVMGetIntTypeWidth(ir_element_type(result));
    if (bits <= 64) return;
    zli_import_move_before(from, call);
    value x = LLVMBuildFPCast(ir->at, LLVMGetOperand(call, 0), real, "");
    value most = ir_lshr(ir, LLVMConstAllOnes(result), zli_ir_int(result, is_signed));
    value made = LLVMBuildCast(ir->at, is_signed ? LLVMFPToSI : LLVMFPToUI, x, result, "");
    double bound = ldexp(1, bits - is_signed);
    value is_high = LLVMBuildFCmp(ir->at, LLVMRealOGE, x, zli_ir_real(real, bound), "");
    value is_low = LLVMBuildFCmp(ir->at, LLVMRealOLE, x, zli_ir_real(real, is_signed ? -bound : 0), "");
    value is_nan = LLVMBuildFCmp(ir->at, LLVMRealUNO, x, x, "");
    made = ir_select(ir, is_high, most, made);
    made = ir_select(ir, is_low, LLVMConstNot(most), made);
    ir_replace(call, ir_select(ir, is_nan, LLVMConstNull(result), made));
}

void zli_import_call_maths(importer *from) {
    EACH_IN_MODULE(each, from->ir->module) {
        const operation *which = operation_of(from->ir, each);
        if (which)
            replace(from, each, which);
        else if (ir_calls(each, "llvm.fptosi.sat.") || ir_calls(each, "llvm.fptoui.sat."))
            saturate(from, each, ir_calls(each, "llvm.fptosi."));
    }
}
