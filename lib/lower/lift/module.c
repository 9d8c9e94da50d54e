// Lifts a module: its variables, and the functions that are asked for.
#include "lower/lift/lift.h"

#include "lower/driver/pipeline.h"
#include "lower/lift/lifter.h"
#include "lower/passes/passes.h"
#include "lower/translate/standalone.h"
#include "support/note.h"

LLVMLinkage zli_lift_linkage(zli_linkage linkage) {
    if (linkage == LINK_INTERNAL) return LLVMInternalLinkage;
    return linkage == LINK_WEAK || linkage == LINK_COMMON ? LLVMWeakODRLinkage : LLVMExternalLinkage;
}

static void add_ptx(builder *ir, const char *line) {
    LLVMAppendModuleInlineAsm(ir->module, line, strlen(line));
}

static void keep_note(builder *ir, const char *name, const char *note) {
    if (note) add_ptx(ir, zli_format(ir, ZLI_NOTE_START "%s: %s", name, note));
}

value zli_lift_function(lifter *l, const zli_function *function) {
    value known = zli_recall_pointer(l->symbols, function);
    if (known) return known;
    value made = zli_lift_declare(l, function);
    zli_remember(l->ir, l->symbols, function, (uintptr_t)made);
    if (function->is_defined) APPEND(l->ir, l->pending, l->pending_count, function);
    keep_note(l->ir, function->name, function->note);
    return made;
}

static bool is_plain_scalar(const zli_variable *variable) {
    return !variable->is_array && !variable->reference_count && variable->size <= 8 &&
           zli_types[variable->type].lanes == 1 && variable->type != TYPE_PRED;
}

static value add_variable(builder *ir, const zli_variable *variable, type content, const char *name) {
    unsigned space = LLVMGetPointerAddressSpace(lift_pointer_type(ir, variable->space));
    value made = LLVMAddGlobalInAddressSpace(ir->module, content, name, space);
    LLVMSetAlignment(made, variable->alignment);
    LLVMSetLinkage(made, zli_lift_linkage(variable->linkage));
    if (variable->linkage == LINK_EXTERN) return made;
    bool is_in_state = zli_is_in_state(variable);
    LLVMSetInitializer(made, is_in_state ? LLVMConstNull(content) : LLVMGetUndef(content));
    LLVMSetExternallyInitialized(made, is_in_state); // The host may write it.
    return made;
}

// The module's own are all declared first, so one that is new here belongs to the current function.
value zli_lift_variable(lifter *l, const zli_variable *variable) {
    builder *ir = l->ir;
    value known = zli_recall_pointer(l->symbols, variable);
    if (known) return known;
    const char *name =
        ir->function ? zli_format(ir, "%s.%s", ir->function->name, variable->name) : variable->name;
    type content =
        is_plain_scalar(variable) ? zli_ir_type(ir, variable->type) : LLVMArrayType2(ir->i8, variable->size);
    value made = add_variable(ir, variable, content, name);
    zli_remember(ir, l->symbols, variable, (uintptr_t)made);
    return made;
}

static value lift_reference(builder *ir, const zli_reference *to, void *user) {
    lifter *l = user;
    value symbol = to->is_function ? zli_lift_function(l, &ir->ptx->functions[to->index])
                                   : zli_lift_variable(l, &ir->ptx->variables[to->index]);
    return to->is_generic ? LLVMConstPointerCast(symbol, ir->pointer) : symbol;
}

static void initialize(lifter *l, const zli_variable *variable) {
    builder *ir = l->ir;
    value declared = zli_lift_variable(l, variable);
    if (is_plain_scalar(variable)) {
        int64_t bits = 0;
        memcpy(&bits, variable->initial, zli_min(variable->initial_size, sizeof bits));
        value whole = zli_ir_int(ir_int_type(ir, 8 * (unsigned)variable->size), bits);
        LLVMSetInitializer(declared, LLVMConstBitCast(whole, LLVMGlobalGetValueType(declared)));
        return;
    }
    value content =
        zli_initializer(ir, variable, variable->initial, variable->initial_size, lift_reference, l);
    LLVMSetValueName2(declared, "", 0);
    value defined = add_variable(ir, variable, LLVMTypeOf(content), variable->name);
    LLVMSetInitializer(defined, content);
    LLVMReplaceAllUsesWith(declared, defined);
    LLVMDeleteGlobal(declared);
    zli_remember(ir, l->symbols, variable, (uintptr_t)defined);
}

static void mark_managed(builder *ir, value variable) {
    value fields[] = {variable, LLVMMDStringInContext(ir->context, "managed", sizeof "managed" - 1),
                      ir_i32(ir, 1)};
    LLVMAddNamedMetadataOperand(ir->module, "nvvm.annotations", LLVMMDNodeInContext(ir->context, fields, 3));
}

// The host finds a variable by its name, even one that is internal and that no kernel uses.
static void keep_for_host(builder *ir, value *variables, size_t count) {
    if (!count) return;
    value list = LLVMConstArray2(ir->pointer, variables, count);
    value used = LLVMAddGlobal(ir->module, LLVMTypeOf(list), "llvm.compiler.used");
    LLVMSetInitializer(used, list);
    LLVMSetLinkage(used, LLVMAppendingLinkage);
    LLVMSetSection(used, "llvm.metadata");
}

static void lift_variables(lifter *l) {
    builder *ir = l->ir;
    const zli_variable *first = ir->ptx->variables, *end = first + ir->ptx->variable_count;
    value *internal = NULL;
    size_t count = 0;
    for (const zli_variable *each = first; each < end; each++) {
        if (each->space == SPACE_LOCAL)
            zli_refuse(ir, ZL_ERROR_UNSUPPORTED,
                       "%s has the thread's variable %s outside any function, which NVVM IR cannot say",
                       ir->ptx->source->name, each->name);
        keep_note(ir, each->name, each->note);
        if (zli_types[each->type].kind != CLASS_OPAQUE)
            zli_lift_variable(l, each);
        else
            add_ptx(ir, zli_format(ir, "%s .global .%s %s;",
                                   each->linkage == LINK_EXTERN ? ".extern" : ".visible",
                                   zli_types[each->type].name, each->name));
    }
    for (const zli_variable *each = first; each < end; each++) {
        if (zli_types[each->type].kind == CLASS_OPAQUE || !zli_is_in_state(each)) continue;
        if (each->initial_size || each->reference_count) initialize(l, each);
    }
    for (const zli_variable *each = first; each < end; each++) {
        value made = zli_recall_pointer(l->symbols, each);
        if (each->is_managed) mark_managed(ir, made);
        if (made && zli_is_in_state(each) && each->linkage == LINK_INTERNAL)
            APPEND(ir, internal, count, LLVMConstPointerCast(made, ir->pointer));
    }
    keep_for_host(ir, internal, count);
}

static bool has_fence(const zl_module *module) {
    for (const zli_function *each = module->functions; each < module->functions + module->function_count;
         each++)
        for (uint32_t i = 0; i < each->instruction_count; i++)
            if (zli_orders_memory(&each->instructions[i])) return true;
    return false;
}

// Every reader gives an intrinsic its attributes again, and an older one does not know this LLVM's.
static void drop_attributes(builder *ir, value function, LLVMAttributeIndex index) {
    unsigned count = LLVMGetAttributeCountAtIndex(function, index);
    LLVMAttributeRef *all = (LLVMAttributeRef *)zli_allocate(ir, count + 1, sizeof(LLVMAttributeRef));
    LLVMGetAttributesAtIndex(function, index, all);
    for (unsigned i = 0; i < count; i++)
        if (!LLVMIsStringAttribute(all[i]))
            LLVMRemoveEnumAttributeAtIndex(function, index, LLVMGetEnumAttributeKind(all[i]));
}

// Values with no name must be numbered in order, so nothing could be added to the text between them.
static void name_all(builder *ir, value function) {
    size_t count = 0;
    EACH_BLOCK(each_block, function) {
        if (!*LLVMGetBasicBlockName(each_block))
            lift_name(LLVMBasicBlockAsValue(each_block), zli_format(ir, "_%zu", count++));
        EACH_INSTRUCTION(each, each_block)
            if (!*ir_name(each) && LLVMTypeOf(each) != ir->none)
                lift_name(each, zli_format(ir, "_%zu", count++));
    }
}

static void lift_functions(lifter *l) {
    builder *ir = l->ir;
    const zli_function *all = ir->ptx->functions;
    for (const zli_function *each = all; each < all + ir->ptx->function_count; each++) {
        if (ir->options.kernel ? strcmp(each->name, ir->options.kernel) != 0
                               : !each->is_defined && !each->alias)
            continue;
        value made = zli_lift_function(l, each->alias ? &all[each->alias - 1] : each);
        if (each->alias) LLVMAddAlias2(ir->module, LLVMGlobalGetValueType(made), 0, made, each->name);
    }
    for (size_t i = 0; i < l->pending_count; i++) zli_lift_define(l, l->pending[i]);
}

void zli_lift(builder *ir) {
    if (ir->ptx->address_bits != 64 || ir->ptx->has_independent_textures)
        zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "%s has %s, which NVVM IR cannot say", ir->ptx->source->name,
                   ir->ptx->address_bits != 64 ? "32-bit addresses" : "texmode_independent");
    lifter l = {ir, zli_new_map(ir), .has_fence = has_fence(ir->ptx)};
    lift_variables(&l);
    lift_functions(&l);
    zli_verify_module(ir, "zl made invalid NVVM IR, which is a fault in zl");
    zli_run_passes(ir, "function(unreachableblockelim,sroa,instsimplify,adce)");
    EACH_FUNCTION(each, ir->module) {
        name_all(ir, each);
        if (!LLVMGetIntrinsicID(each)) continue;
        drop_attributes(ir, each, LLVMAttributeFunctionIndex);
        drop_attributes(ir, each, LLVMAttributeReturnIndex);
    }
}
