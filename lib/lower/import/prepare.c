// Makes explicit what the author of a GPU's IR takes for granted, and what the back end would lose.
#include "lower/import/importer.h"
#include "lower/passes/passes.h"

#include <llvm-c/Comdat.h>

static void add_to_call(builder *ir, value call, const char *attribute) {
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, zli_ir_known_attribute(ir, attribute, 0));
}

// Any function or assembly may hold a barrier, and few front ends but clang say so.
static void prepare_call(importer *from, value call) {
    value callee = ir_callee(call);
    for (unsigned i = 0; i <= LLVMGetNumArgOperands(call); i++)
        LLVMRemoveCallSiteEnumAttribute(call, i, ir_attribute_kind("noundef"));
    if (!callee) {
        add_to_call(from->ir, call, "convergent");
        return;
    }
    if (import_is_kernel(callee)) {
        from->ir->hint = "move its body to a device function, and call that from both kernels";
        zli_import_refuse(from, zli_import_place_of(from, call), ZL_ERROR_UNSUPPORTED,
                          "a kernel cannot be called");
    }
    // PTX has one convention, and the optimiser deletes a call that names another than its callee's.
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(callee));
}

static void add_fence(builder *ir, value update, LLVMAtomicOrdering ordering) {
    LLVMBuildFenceSyncScope(ir->at, ordering, LLVMGetAtomicSyncScopeID(update), "");
}

/* The back end makes every atomicrmw relaxed. clang relies on that: it writes CUDA's relaxed atomicAdd as
 * seq_cst. */
static void keep_ordering(importer *from, value update, bool is_clangs) {
    LLVMAtomicOrdering ordering = LLVMGetOrdering(update);
    bool is_total = ordering == LLVMAtomicOrderingSequentiallyConsistent;
    if (ordering == LLVMAtomicOrderingMonotonic || LLVMIsAtomicSingleThread(update) ||
        (is_total && is_clangs))
        return;
    zli_import_move_before(from, update);
    if (ordering != LLVMAtomicOrderingAcquire)
        add_fence(from->ir, update, is_total ? ordering : LLVMAtomicOrderingRelease);
    zli_import_move_before(from, LLVMGetNextInstruction(update));
    if (ordering != LLVMAtomicOrderingRelease) add_fence(from->ir, update, LLVMAtomicOrderingAcquire);
    LLVMSetOrdering(update, LLVMAtomicOrderingMonotonic);
}

static bool is_made_by_clang(builder *ir) {
    unsigned count = LLVMGetNamedMetadataNumOperands(ir->module, "llvm.ident"), length = 0;
    value *nodes = zli_allocate(ir, count + 1, sizeof(value)), text = NULL;
    LLVMGetNamedMetadataOperands(ir->module, "llvm.ident", nodes);
    if (count) LLVMGetMDNodeOperands(nodes[0], &text); // The verifier allows only one string.
    const char *maker = text ? LLVMGetMDString(text, &length) : NULL;
    return length && strstr(zli_format(ir, "%.*s", (int)length, maker), "clang");
}

static bool has_entries(builder *ir, const char *list) {
    value variable = LLVMGetNamedGlobal(ir->module, list);
    return variable && LLVMGetInitializer(variable) && LLVMGetNumOperands(LLVMGetInitializer(variable));
}

// Nothing runs before a kernel, so a constructor's work must be done now.
static void run_constructors(importer *from) {
    builder *ir = from->ir;
    if (has_entries(ir, "llvm.global_ctors")) zli_run_passes(ir, "globalopt");
    static const char *const lists[] = {"llvm.global_ctors", "llvm.global_dtors"};
    for (size_t i = 0; i < ZLI_COUNT(lists); i++) {
        if (!has_entries(ir, lists[i])) continue;
        ir->hint = "call the function from a kernel of its own";
        zli_import_refuse(from, zli_import_place_of(from, LLVMGetNamedGlobal(ir->module, lists[i])),
                          ZL_ERROR_UNSUPPORTED, "nothing can run a global %s",
                          i ? "destructor" : "constructor, and LLVM cannot work this one out ahead");
    }
}

// PTX has an alias only for a device function that is not weak.
static void resolve_aliases(builder *ir) {
    if (!LLVMGetFirstGlobalAlias(ir->module)) return;
    EACH_ALIAS(each, ir->module) {
        value target = LLVMAliasGetAliasee(each);
        LLVMReplaceAllUsesWith(each, target);
        if (!LLVMIsAFunction(target) || import_is_kernel(target) ||
            LLVMGetLinkage(each) != LLVMExternalLinkage)
            LLVMSetLinkage(each, LLVMInternalLinkage);
    }
    zli_run_passes(ir, "globaldce");
}

static bool is_pure_maths(value function) {
    if (!LLVMIsDeclaration(function) || !zli_starts_with(ir_name(function), "__nv_")) return false;
    bool takes_float = false;
    for (value each = LLVMGetFirstParam(function); each; each = LLVMGetNextParam(each)) {
        LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(each));
        if (kind == LLVMPointerTypeKind) return false;
        takes_float |= kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind;
    }
    return takes_float;
}

static void remove_attribute(value function, const char *name) {
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, ir_attribute_kind(name));
}

static void prepare_function(importer *from, value function) {
    builder *ir = from->ir;
    if (LLVMGetIntrinsicID(function)) return;
    LLVMSetComdat(function, NULL);
    if (LLVMGetFunctionCallConv(function) == LLVMSPIRKERNELCallConv)
        LLVMSetFunctionCallConv(function, LLVMPTXKernelCallConv);
    // A lane may hand a shuffle a value that it never set, and the optimiser would delete that path.
    for (unsigned i = 0; i <= LLVMCountParams(function); i++)
        LLVMRemoveEnumAttributeAtIndex(function, i, ir_attribute_kind("noundef"));
    zli_ir_attribute(ir, function, "nounwind", NULL);
    if (is_pure_maths(function)) {
        zli_ir_attribute(ir, function, "memory", NULL); // With no value it touches none.
        zli_ir_attribute(ir, function, "willreturn", NULL);
    } else {
        zli_ir_attribute(ir, function, "convergent", NULL);
    }
    static const char *const of_hosts[] = {"ssp", "sspstrong", "sspreq"};
    for (size_t i = 0; i < ZLI_COUNT(of_hosts); i++) remove_attribute(function, of_hosts[i]);
    if (!from->head.unoptimized && import_has_attribute(function, "optnone")) {
        remove_attribute(function, "optnone"); // clang's -O0 puts both on every function.
        remove_attribute(function, "noinline");
    }
    // The host uses a kernel, so the optimiser must not drop it.
    LLVMLinkage linkage = LLVMGetLinkage(function);
    if (import_is_kernel(function) && linkage != LLVMExternalLinkage && !LLVMIsDeclaration(function))
        LLVMSetLinkage(function, linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage
                                     ? LLVMExternalLinkage
                                     : LLVMWeakODRLinkage);
}

// Numba puts each device function in a module of its own, where nothing calls it.
static void keep_library(builder *ir) {
    EACH_FUNCTION(each, ir->module)
        if (import_is_kernel(each) && !LLVMIsDeclaration(each)) return;
    EACH_FUNCTION(each, ir->module) {
        if (LLVMGetLinkage(each) == LLVMLinkOnceODRLinkage) LLVMSetLinkage(each, LLVMWeakODRLinkage);
        if (LLVMGetLinkage(each) == LLVMLinkOnceAnyLinkage) LLVMSetLinkage(each, LLVMWeakAnyLinkage);
    }
}

void zli_import_prepare(importer *from) {
    builder *ir = from->ir;
    bool is_clangs = is_made_by_clang(ir);
    EACH_VARIABLE(each, ir->module) LLVMSetComdat(each, NULL);
    EACH_FUNCTION(each, ir->module) prepare_function(from, each);
    keep_library(ir);
    resolve_aliases(ir);
    EACH_IN_MODULE(each, ir->module) {
        if (LLVMIsACallInst(each)) prepare_call(from, each);
        if (LLVMIsAAtomicRMWInst(each)) keep_ordering(from, each, is_clangs);
    }
    run_constructors(from);
}
