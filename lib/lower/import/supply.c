/* Defines what IR expects of C's library and of the compiler's. The definitions are weak, so that one in a
 * module that is linked later wins. */
#include "lower/driver/pipeline.h"
#include "lower/import/importer.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Linker.h>

#define COPY(name)                                                                                           \
    {#name, "define weak ptr @" #name "(ptr %to, ptr %from, i64 %n) {\n"                                     \
            "  call void @llvm." #name ".p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)\n"                  \
            "  ret ptr %to }"}
#define COMPARE(name)                                                                                        \
    {#name, "define weak i32 @" #name "(ptr %a, ptr %b, i64 %n) {\n"                                         \
            "start: br label %test\n"                                                                        \
            "test:  %i = phi i64 [0, %start], [%next, %read]\n"                                              \
            "       %more = icmp ult i64 %i, %n\n"                                                           \
            "       br i1 %more, label %read, label %done\n"                                                 \
            "read:  %p = getelementptr i8, ptr %a, i64 %i\n"                                                 \
            "       %q = getelementptr i8, ptr %b, i64 %i\n"                                                 \
            "       %x = load i8, ptr %p\n"                                                                  \
            "       %y = load i8, ptr %q\n"                                                                  \
            "       %order = call i32 @llvm.ucmp.i32.i8(i8 %x, i8 %y)\n"                                     \
            "       %next = add i64 %i, 1\n"                                                                 \
            "       %same = icmp eq i8 %x, %y\n"                                                             \
            "       br i1 %same, label %test, label %done\n"                                                 \
            "done:  %result = phi i32 [0, %test], [%order, %read]\n"                                         \
            "       ret i32 %result }"}
#define WIDE(name, opcode)                                                                                   \
    {#name, "define weak i128 @" #name "(i128 %a, i128 %b) { %c = " #opcode " i128 %a, %b\n ret i128 %c }"}

static const struct {
    const char *name, *text;
} definitions[] = {
    COPY(memcpy),
    COPY(memmove),
    COMPARE(memcmp),
    COMPARE(bcmp),
    WIDE(__multi3, mul),
    WIDE(__divti3, sdiv),
    WIDE(__udivti3, udiv),
    WIDE(__modti3, srem),
    WIDE(__umodti3, urem),
    {"memset", "define weak ptr @memset(ptr %to, i32 %x, i64 %n) {\n"
               "  %byte = trunc i32 %x to i8\n"
               "  call void @llvm.memset.p0.i64(ptr %to, i8 %byte, i64 %n, i1 false)\n"
               "  ret ptr %to }"},
    {"strlen", "define weak i64 @strlen(ptr %text) {\n"
               "start: br label %read\n"
               "read:  %i = phi i64 [0, %start], [%next, %read]\n"
               "       %p = getelementptr i8, ptr %text, i64 %i\n"
               "       %x = load i8, ptr %p\n"
               "       %next = add i64 %i, 1\n"
               "       %ends = icmp eq i8 %x, 0\n"
               "       br i1 %ends, label %done, label %read\n"
               "done:  ret i64 %i }"},
    {"printf", "declare i32 @vprintf(ptr, ptr)\n"
               "define weak i32 @printf(ptr %format, ...) {\n"
               "  %list = alloca ptr\n"
               "  call void @llvm.va_start.p0(ptr %list)\n"
               "  %arguments = load ptr, ptr %list\n"
               "  %count = call i32 @vprintf(ptr %format, ptr %arguments)\n"
               "  ret i32 %count }"},
};

/* The functions of libm, by their result and their parameters: r is the real type, i and l are integers of 32
 * and 64 bits, p is a pointer and - is void. Each has a twin for float, with an f after its name. */
static const struct {
    const char *signature, *names;
} maths[] = {
    {"rr",
     " acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi erf erfc exp exp10 exp2 expm1 fabs floor "
     "j0 j1 lgamma log log10 log1p log2 logb nearbyint rint round rsqrt sin sinh sinpi sqrt tan tanh "
     "tgamma trunc y0 y1 "},
    {"rrr", " atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder "},
    {"rrrr", " fma "},
    {"rri", " ldexp scalbn "},
    {"rir", " jn yn "},
    {"rrp", " frexp modf "},
    {"rrrp", " remquo "},
    {"-rpp", " sincos "},
    {"ir", " ilogb "},
    {"lr", " llrint llround lrint lround "},
};

static char letter_of(builder *ir, type of, type real) {
    const type types[] = {real, ir->i32, ir->i64, ir->pointer, ir->none};
    for (size_t i = 0; i < ZLI_COUNT(types); i++)
        if (of == types[i]) return "rilp-"[i];
    return '?';
}

typedef struct libm_function {
    const char *signature; // NULL if libm has no function of that name.
    type real;
} libm_function;

static libm_function find_maths(builder *ir, const char *name) {
    size_t length = strlen(name);
    for (int is_float = 0; length && is_float <= (name[length - 1] == 'f'); is_float++) {
        const char *word = zli_format(ir, " %.*s ", (int)length - is_float, name);
        for (size_t i = 0; i < ZLI_COUNT(maths); i++)
            if (strstr(maths[i].names, word))
                return (libm_function){maths[i].signature, is_float ? ir->f32 : ir->f64};
    }
    return (libm_function){0};
}

static const char *letters_of(builder *ir, value function, type real) {
    char *letters = zli_allocate(ir, LLVMCountParams(function) + 2, 1);
    letters[0] = letter_of(ir, LLVMGetReturnType(LLVMGlobalGetValueType(function)), real);
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        letters[i + 1] = letter_of(ir, LLVMTypeOf(LLVMGetParam(function, i)), real);
    return letters;
}

/* The linker compares only sizes, and would take an integer exponent for a real one. A declaration with no
 * real number at all is one of bits, as zl writes it. */
static void check_libdevice(importer *from, value function) {
    const char *name = ir_name(function);
    if (!zli_starts_with(name, "__nv_")) return;
    libm_function known = find_maths(from->ir, name + strlen("__nv_"));
    const char *given = known.signature ? letters_of(from->ir, function, known.real) : "";
    if (!strchr(given, 'r') || strlen(given) != strlen(known.signature)) return;
    for (size_t i = 0; given[i]; i++) {
        bool is_real = known.signature[i] == 'r';
        if (is_real == (given[i] == 'r')) continue;
        zli_import_refuse(from, zli_import_place_of(from, function), ZL_ERROR_COMPILE,
                          "%s of %s must %sbe a %s",
                          i ? zli_format(from->ir, "parameter %zu", i) : "the result", name,
                          is_real ? "" : "not ", known.real == from->ir->f32 ? "float" : "double");
    }
}

static void start_body(importer *from, value function) {
    LLVMSetLinkage(function, LLVMWeakAnyLinkage);
    ir_move_to(from->ir, LLVMAppendBasicBlockInContext(from->ir->context, function, ""));
    LLVMSetCurrentDebugLocation2(from->ir->at, NULL);
}

static void end_body(importer *from, value function, value result) {
    LLVMTypeOf(result) == from->ir->none ? LLVMBuildRetVoid(from->ir->at)
                                         : LLVMBuildRet(from->ir->at, result);
    zli_import_mark_function(from, function, zli_import_place_of(from, function));
}

static bool supply_maths(importer *from, value function) {
    builder *ir = from->ir;
    const char *name = ir_name(function);
    libm_function known = find_maths(ir, name);
    if (!known.signature || strcmp(known.signature, letters_of(ir, function, known.real)) != 0) return false;
    value arguments[4];
    LLVMGetParams(function, arguments);
    bool is_long = zli_starts_with(name, "lr");
    start_body(from, function);
    end_body(from, function,
             zli_ir_call(ir, zli_format(ir, "__nv_%s%s", is_long ? "l" : "", name),
                         LLVMGetReturnType(LLVMGlobalGetValueType(function)), arguments,
                         LLVMCountParams(function)));
    return true;
}

// Such as abort, and Rust's panics. The trap follows each call, so that a failure names the caller's line.
static void supply_end(importer *from, value function) {
    builder *ir = from->ir;
    unsigned never_returns = ir_attribute_kind("noreturn");
    if (zli_starts_with(ir_name(function), "__assert") ||
        LLVMGetReturnType(LLVMGlobalGetValueType(function)) != ir->none ||
        !import_has_attribute(function, "noreturn"))
        return;
    EACH_USE(use, function)
        if (ir_callee(LLVMGetUser(use)) != function) return;
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, never_returns);
    EACH_USE(use, function) {
        value call = LLVMGetUser(use);
        LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, never_returns);
        ir_move_after(ir, call);
        LLVMSetCurrentDebugLocation2(ir->at, LLVMInstructionGetDebugLoc(call));
        value trap = ir_call_plain(ir, "llvm.trap", NO_VALUES);
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, zli_ir_known_attribute(ir, "nomerge", 0));
        LLVMAddCallSiteAttribute(trap, LLVMAttributeFunctionIndex, zli_ir_known_attribute(ir, "nomerge", 0));
    }
    start_body(from, function);
    LLVMBuildRetVoid(ir->at);
    zli_import_mark_function(from, function, zli_import_place_of(from, function));
}

static bool is_wanted(value function) {
    return function && LLVMIsDeclaration(function) && LLVMGetFirstUse(function) && !import_is_llvms(function);
}

// One that the IR declares with another type is not C's.
static void supply_text(importer *from, const char *name, const char *text) {
    builder *ir = from->ir;
    value declared = LLVMGetNamedFunction(ir->module, name);
    if (!is_wanted(declared)) return;
    text = zli_format(ir, "target datalayout = \"%s\"\n%s", LLVMGetDataLayoutStr(ir->module), text);
    LLVMModuleRef part = zli_read_module(ir, text, strlen(text));
    if (LLVMGlobalGetValueType(LLVMGetNamedFunction(part, name)) != LLVMGlobalGetValueType(declared)) return;
    LLVMSetTarget(part, LLVMGetTarget(ir->module));
    size_t place = zli_import_place_of(from, declared);
    if (LLVMLinkModules2(ir->module, part))
        zli_import_refuse(from, place, ZL_ERROR_COMPILE, "cannot link zl's own %s", name);
    zli_import_mark_function(from, LLVMGetNamedFunction(ir->module, name), place);
}

void zli_import_supply_functions(importer *from) {
    for (size_t i = 0; i < ZLI_COUNT(definitions); i++)
        supply_text(from, definitions[i].name, definitions[i].text);
    EACH_FUNCTION(each, from->ir->module) {
        if (!is_wanted(each)) continue;
        check_libdevice(from, each);
        if (!supply_maths(from, each)) supply_end(from, each);
    }
}
