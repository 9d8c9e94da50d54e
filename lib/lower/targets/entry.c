// The entry point of a kernel, as the GPU targets declare it.
#include "lower/ir/ir.h"
#include "lower/ir/lines.h"
#include "lower/ir/placement.h"
#include "lower/targets/target.h"

#include <string.h>

value zli_add_entry(builder *ir, const char *name, const type *parameters, size_t count) {
    if (ir->target->check_exported_name) ir->target->check_exported_name(ir, name);
    if (LLVMGetNamedFunction(ir->module, name) || zli_starts_with(name, "zli_"))
        zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "a kernel cannot be named %s: zl uses that name itself", name);
    value entry = zli_ir_function(ir, name, ir->none, parameters, count);
    LLVMSetLinkage(entry, LLVMExternalLinkage);
    zli_tag_lines(ir); // What surrounds the body comes from no line.
    return entry;
}

static bool is_scalar(const zli_variable *parameter) {
    return !parameter->is_array && parameter->size <= 8 && parameter->alignment == parameter->size;
}

static type scalar_type(builder *ir, const zli_variable *parameter) {
    if (parameter->type == TYPE_F32 || parameter->type == TYPE_F64) return zli_ir_type(ir, parameter->type);
    return ir_int_type(ir, 8 * (unsigned)parameter->size);
}

value zli_declare_entry(builder *ir, unsigned array_space, const char *array_attribute) {
    const zli_variable *parameters = ir->kernel->variables;
    uint32_t count = ir->kernel->parameter_count;
    type *types = zli_allocate(ir, count + zli_hidden_words(ir) + 1, sizeof(type));
    for (uint32_t i = 0; i < count; i++)
        types[i] = is_scalar(&parameters[i]) ? scalar_type(ir, &parameters[i])
                                             : LLVMPointerTypeInContext(ir->context, array_space);
    for (uint32_t i = 0; i < zli_hidden_words(ir); i++) types[count + i] = ir->i64;
    value entry = zli_add_entry(ir, ir->kernel->name, types, count + zli_hidden_words(ir));
    unsigned kind = ir_attribute_kind(array_attribute);
    for (uint32_t i = 0; i < count; i++) {
        LLVMSetValueName2(LLVMGetParam(entry, i), parameters[i].name, strlen(parameters[i].name));
        if (is_scalar(&parameters[i])) continue;
        LLVMAddAttributeAtIndex(
            entry, i + 1,
            LLVMCreateTypeAttribute(ir->context, kind, LLVMArrayType2(ir->i8, parameters[i].size)));
        LLVMAddAttributeAtIndex(entry, i + 1, zli_ir_known_attribute(ir, "align", parameters[i].alignment));
    }
    return entry;
}

void zli_run_body(builder *ir, value body, value thread) {
    LLVMSetLinkage(body, LLVMInternalLinkage);
    zli_ir_attribute(ir, body, "alwaysinline", NULL);
    ir_call_function(ir, body, VALUES(thread));
    ir->thread = thread;
    zli_ir_leave_cluster(ir, ir_i32(ir, 1));
    LLVMBuildRetVoid(ir->at);
}
