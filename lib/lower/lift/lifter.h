/* What the files of the lifting share. An instruction becomes LLVM's own only where LLVM means the same by it
 * for every operand, and its NVPTX back end writes it again. Any other stays PTX, as inline assembly. */
#ifndef ZLI_LIFTER_H
#define ZLI_LIFTER_H

#include "lower/translate/function.h"
#include "lower/translate/instructions/lowerings.h"

typedef struct lifter {
    builder *ir;
    zli_map *symbols;             // From a zli_function or a zli_variable to its global value.
    const zli_function **pending; // The definitions that have been declared.
    size_t pending_count;
    bool has_fence;     // Anywhere in the module.
    block last_ordered; // The current block, if it has made no access since it last ordered memory.
} lifter;

// module.c
/// Declares it on first need, and sees to it that it will be defined.
value zli_lift_function(lifter *l, const zli_function *function);
/// The LLVM variable of a module's variable, or of a function's shared one.
value zli_lift_variable(lifter *l, const zli_variable *variable);
LLVMLinkage zli_lift_linkage(zli_linkage linkage);

// functions.c
value zli_lift_declare(lifter *l, const zli_function *function);
void zli_lift_define(lifter *l, const zli_function *function);
void zli_lift_call(lifter *l);
/// A pointer to the variable that an operand names, plus its offset. That of a .local or .param one is
/// generic.
value zli_lift_symbol(lifter *l, const zli_operand *operand);

// instructions.c
void zli_lift_instruction(builder *ir, const zli_instruction *instruction, void *user);
/// The same pointer, in the variable's own space.
value zli_lift_address(lifter *l, const zli_operand *operand);
/// As zli_read_operand, for the address of a variable or a function too.
value zli_lift_read(lifter *l, const zli_operand *operand);
/// As zli_write_operand. The value gets the register's name.
void zli_lift_write(builder *ir, const zli_operand *operand, value x);

// assembly.c
/// Keeps the current instruction as inline PTX.
void zli_lift_assembly(lifter *l);
/// Inline PTX that computes a value of the type of its sources, of which there are up to three.
value zli_lift_operation(builder *ir, const char *mnemonic, const value *sources, size_t count);

/// NVVM's address space of a state space. zl's own NVIDIA target has no constant one.
static inline type lift_pointer_type(builder *ir, zli_space space) {
    return LLVMPointerTypeInContext(ir->context, space == SPACE_CONST ? 4 : ir->target->address_space[space]);
}

static inline bool lift_is_symbol(const zli_operand *operand) {
    return operand->kind == OPERAND_VARIABLE || operand->kind == OPERAND_LOCAL;
}

/// Whether only PTX can say what a variable's name stands for here: the address of a kernel's parameter, a
/// texture or its kin, or the short address of a constant.
static inline bool lift_is_named_in_ptx(builder *ir, const zli_operand *symbol) {
    const zli_variable *variable = zli_variable_of(ir, symbol);
    if (zli_types[variable->type].kind == CLASS_OPAQUE) return true;
    if (symbol->kind == OPERAND_LOCAL)
        return ir->function->is_kernel && symbol->index < ir->function->parameter_count;
    return variable->space == SPACE_CONST && !(symbol->flags & OPERAND_IS_ADDRESS) &&
           zli_types[symbol->type].bits < 64;
}

static inline void lift_name(value x, const char *name) {
    name += *name == '%';
    LLVMSetValueName2(x, name, strlen(name));
}

#endif
