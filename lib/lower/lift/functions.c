/* Lifts signatures, calls and the frames of functions. A .param variable is a variable on the stack, which
 * SROA dissolves. What a device function takes has a type by its size alone, so a call through a pointer
 * agrees. */
#include "lower/ir/lines.h"
#include "lower/lift/lifter.h"

enum { LARGEST_VALUE_BYTES = 64 };

static type type_by_size(builder *ir, uint64_t size) {
    if (!size) zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "NVVM IR has no parameter of unknown size");
    if (size <= 8 && !(size & (size - 1))) return ir_int_type(ir, 8 * (unsigned)size);
    unsigned step = size % 4 ? 1 : size % 8 ? 4 : 8;
    return LLVMArrayType2(ir_int_type(ir, 8 * step), size / step);
}

static type type_of(builder *ir, const zli_variable *variable) {
    if (variable->type == TYPE_PRED) return ir->i1;
    return variable->type == TYPE_B128 && variable->size == 16 ? ir_int_type(ir, 128)
                                                               : type_by_size(ir, variable->size);
}

static bool is_by_pointer(const zli_variable *parameter, bool of_kernel) {
    if (!of_kernel) return parameter->size > LARGEST_VALUE_BYTES;
    return parameter->is_array || parameter->size > 8 || parameter->alignment != parameter->size;
}

typedef struct formals { // The results, and then the parameters.
    const zli_variable *variables;
    uint32_t result_count, parameter_count;
    bool of_kernel;
    const builtin *known; // Its pointers are declared as such, so that a pass can add calls of its own.
} formals;

static formals formals_of(const zli_function *function) {
    return (formals){function->variables, function->result_count, function->parameter_count,
                     function->is_kernel, function->is_defined ? NULL : zli_find_builtin(function)};
}

static type signature_of(builder *ir, formals of) {
    uint32_t count = of.result_count + of.parameter_count;
    type *types = zli_allocate(ir, count + 1, sizeof(type));
    for (uint32_t i = 0; i < count; i++) {
        const zli_variable *each = &of.variables[i];
        bool is_pointer = (i >= of.result_count && is_by_pointer(each, of.of_kernel)) ||
                          (of.known && of.known->shape[i + !of.result_count] == 'p');
        bool is_real = of.of_kernel && (each->type == TYPE_F32 || each->type == TYPE_F64);
        types[i] = is_pointer ? ir->pointer : is_real ? zli_ir_type(ir, each->type) : type_of(ir, each);
    }
    type result = of.result_count > 1 ? LLVMStructTypeInContext(ir->context, types, of.result_count, false)
                  : of.result_count   ? types[0]
                                      : ir->none;
    return LLVMFunctionType(result, types + of.result_count, of.parameter_count, false);
}

// `user` is a function or a call.
static void pass_by_value(builder *ir, formals of, value user) {
    __typeof__(LLVMAddAttributeAtIndex) *add =
        LLVMIsAFunction(user) ? LLVMAddAttributeAtIndex : LLVMAddCallSiteAttribute;
    for (uint32_t i = 0; i < of.parameter_count; i++) {
        const zli_variable *each = &of.variables[of.result_count + i];
        if (!is_by_pointer(each, of.of_kernel)) continue;
        add(user, 1 + i,
            LLVMCreateTypeAttribute(ir->context, ir_attribute_kind("byval"),
                                    LLVMArrayType2(ir->i8, each->size)));
        add(user, 1 + i, zli_ir_known_attribute(ir, "align", each->alignment));
    }
}

static void add_sizes(builder *ir, value kernel, const char *name, const uint32_t sizes[3]) {
    if (sizes[0])
        zli_ir_attribute(ir, kernel, name,
                         zli_format(ir, "%u,%u,%u", sizes[0], sizes[1] + !sizes[1], sizes[2] + !sizes[2]));
}

static void describe_kernel(builder *ir, const zli_function *kernel, value made) {
    LLVMSetFunctionCallConv(made, LLVMPTXKernelCallConv);
    LLVMSetUnnamedAddress(made, LLVMLocalUnnamedAddr); // To lower/import: it is optimised already.
    if (kernel->linkage == LINK_INTERNAL) LLVMSetLinkage(made, LLVMExternalLinkage);
    add_sizes(ir, made, "nvvm.reqntid", kernel->required_block);
    add_sizes(ir, made, "nvvm.maxntid", kernel->max_block);
    if (kernel->needs_cluster) zli_ir_attribute(ir, made, "nvvm.cluster_dim", "0,0,0");
    add_sizes(ir, made, "nvvm.cluster_dim", kernel->required_cluster);
    if (kernel->max_cluster_blocks)
        zli_ir_attribute(ir, made, "nvvm.maxclusterrank", zli_format(ir, "%u", kernel->max_cluster_blocks));
    if (kernel->grid_counts_clusters) zli_ir_attribute(ir, made, "nvvm.blocksareclusters", "");
}

value zli_lift_declare(lifter *l, const zli_function *function) {
    builder *ir = l->ir;
    value made = LLVMAddFunction(ir->module, function->name, signature_of(ir, formals_of(function)));
    pass_by_value(ir, formals_of(function), made);
    zli_ir_attribute(ir, made, "convergent", NULL);
    zli_ir_attribute(ir, made, "nounwind", NULL);
    if (function->is_defined) LLVMSetLinkage(made, zli_lift_linkage(function->linkage));
    if (function->is_kernel) describe_kernel(ir, function, made);
    if (!function->is_defined) return made;
    zli_ir_attribute(ir, made, "target-cpu", ir->ptx->target);
    enum { FIRST_VERSION = 85, LAST_VERSION = 90 }; // That LLVM is asked for.
    unsigned version = (unsigned)zli_min(zli_max(ir->ptx->version, FIRST_VERSION), LAST_VERSION);
    zli_ir_attribute(ir, made, "target-features", zli_format(ir, "+ptx%u", version));
    return made;
}

static value storage_of(builder *ir, uint32_t index) {
    value *storage = &ir->translation->variables[index];
    if (*storage) return *storage;
    zli_local_variable(ir, index);
    lift_name(*storage, ir->function->variables[index].name);
    return *storage;
}

value zli_lift_symbol(lifter *l, const zli_operand *operand) {
    builder *ir = l->ir;
    const zli_variable *variable = zli_variable_of(ir, operand);
    bool is_own = operand->kind == OPERAND_LOCAL && variable->space != SPACE_SHARED;
    value start = is_own ? storage_of(ir, operand->index) : zli_lift_variable(l, variable);
    return operand->value ? ir_offset(ir, start, ir_i64(ir, operand->value)) : start;
}

static bool is_in_memory(builder *ir, const zli_operand *passed) {
    return passed->kind == OPERAND_LOCAL && zli_variable_of(ir, passed)->space == SPACE_PARAM;
}

static value fetch(lifter *l, const zli_operand *passed, type as) {
    builder *ir = l->ir;
    if (is_in_memory(ir, passed)) {
        value loaded = ir_load(ir, as, zli_lift_symbol(l, passed));
        LLVMSetAlignment(loaded, zli_variable_of(ir, passed)->alignment);
        return loaded;
    }
    if (LLVMGetTypeKind(as) == LLVMArrayTypeKind)
        zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "a parameter of this size must be passed in a .param variable");
    value bits = ir_as_int(ir, zli_lift_read(l, passed));
    return ir_resize(ir, bits, as, false);
}

static void deliver(lifter *l, const zli_operand *place, value x) {
    builder *ir = l->ir;
    if (LLVMTypeOf(x) == ir->pointer) x = ir_from_pointer(ir, x, ir->i64);
    if (is_in_memory(ir, place))
        LLVMSetAlignment(ir_store(ir, x, zli_lift_symbol(l, place)), zli_variable_of(ir, place)->alignment);
    else if (LLVMGetTypeKind(LLVMTypeOf(x)) != LLVMArrayTypeKind)
        zli_lift_write(ir, place, x);
    else if (place->kind != OPERAND_SINK)
        zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "a result of this size must be passed in a .param variable");
}

// A call through a pointer says what it passes.
static formals formals_of_call(builder *ir, const zli_operand *results, const zli_operand *given) {
    uint32_t result_count = zli_list_length(results), count = result_count + zli_list_length(given);
    zli_variable *variables = zli_allocate(ir, count + 1, sizeof *variables);
    for (uint32_t i = 0; i < count; i++) {
        const zli_operand *each =
            i < result_count ? &results->elements[i] : &given->elements[i - result_count];
        variables[i] = is_in_memory(ir, each)
                           ? *zli_variable_of(ir, each)
                           : (zli_variable){.type = each->type, .size = (zli_types[each->type].bits + 7) / 8};
    }
    return (formals){variables, result_count, count - result_count};
}

static value argument_of(lifter *l, const zli_operand *given, const zli_variable *formal, type as) {
    builder *ir = l->ir;
    if (is_by_pointer(formal, false) && is_in_memory(ir, given)) return zli_lift_symbol(l, given);
    return as == ir->pointer ? ir_to_pointer(ir, fetch(l, given, ir->i64), as) : fetch(l, given, as);
}

void zli_lift_call(lifter *l) {
    builder *ir = l->ir;
    const zli_operand *results = ir->instruction->operands, *callee = results + 1, *given = results + 2;
    const zli_function *named = callee->kind == OPERAND_FUNCTION ? &ir->ptx->functions[callee->index] : NULL;
    formals of = named ? formals_of(named) : formals_of_call(ir, results, given);
    if (of.of_kernel) zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "a kernel cannot be called");
    zli_operand address = {.kind = OPERAND_REGISTER, .type = TYPE_B64, .index = callee->index};
    value function =
        named ? zli_lift_function(l, named) : ir_to_pointer(ir, zli_read_operand(ir, &address), ir->pointer);
    type signature = signature_of(ir, of), *types = zli_allocate(ir, of.parameter_count + 1, sizeof(type));
    LLVMGetParamTypes(signature, types);
    value *arguments = zli_allocate(ir, of.parameter_count + 1, sizeof(value));
    for (uint32_t i = 0; i < of.parameter_count; i++)
        arguments[i] = i < zli_list_length(given)
                           ? argument_of(l, &given->elements[i], &of.variables[of.result_count + i], types[i])
                           : LLVMConstNull(types[i]);
    value call = LLVMBuildCall2(ir->at, signature, function, arguments, of.parameter_count, "");
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, zli_ir_known_attribute(ir, "convergent", 0));
    pass_by_value(ir, of, call);
    for (uint32_t i = 0; i < zli_min(zli_list_length(results), of.result_count); i++)
        deliver(l, &results->elements[i],
                of.result_count > 1 ? LLVMBuildExtractValue(ir->at, call, i, "") : call);
}

static zli_operand formal_at(const zli_function *function, uint32_t index) {
    const zli_variable *variable = &function->variables[index];
    if (variable->space != SPACE_REG) return (zli_operand){.kind = OPERAND_LOCAL, .index = index};
    return (zli_operand){
        .kind = OPERAND_REGISTER, .type = function->registers[variable->reg].type, .index = variable->reg};
}

static void receive(lifter *l, value made) {
    const zli_function *function = l->ir->function;
    for (uint32_t i = 0, at = function->result_count; i < function->parameter_count; i++, at++) {
        value given = LLVMGetParam(made, i);
        zli_operand formal = formal_at(function, at);
        lift_name(given, function->variables[at].name);
        if (is_by_pointer(&function->variables[at], function->is_kernel))
            l->ir->translation->variables[at] = given;
        else
            deliver(l, &formal, given);
    }
}

static void give_back(lifter *l, value made) {
    builder *ir = l->ir;
    uint32_t count = ir->function->result_count;
    value whole = count ? LLVMGetPoison(LLVMGetReturnType(LLVMGlobalGetValueType(made))) : NULL;
    ir->translation->segment++;
    for (uint32_t i = 0; i < count; i++) {
        zli_operand formal = formal_at(ir->function, i);
        value one = fetch(l, &formal, type_of(ir, &ir->function->variables[i]));
        whole = count > 1 ? LLVMBuildInsertValue(ir->at, whole, one, i, "") : one;
    }
    if (count)
        LLVMBuildRet(ir->at, whole);
    else
        LLVMBuildRetVoid(ir->at);
}

void zli_lift_define(lifter *l, const zli_function *function) {
    builder *ir = l->ir;
    value made = zli_lift_function(l, function);
    planned_function planned = {.ptx = function, .function = made};
    zli_begin_function(ir, &planned);
    l->last_ordered = function->is_kernel ? ir_here(ir) : NULL;
    receive(l, made);
    zli_walk_body(ir, zli_lift_instruction, l);
    for (uint32_t i = 0; i < function->label_count; i++)
        lift_name(LLVMBasicBlockAsValue(ir->translation->labels[i]), function->labels[i].name);
    give_back(l, made);
    ir->function = NULL;
    ir->translation = NULL;
    zli_tag_lines(ir);
}
