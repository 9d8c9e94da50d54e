#include "parser/visit.h"

static void visit_operands(const zli_operand *operands, uint32_t count, zli_visitor visitor) {
    // A jump table can be long, and many branches can share it.
    for (uint32_t i = 0; i < count && operands[i].kind != OPERAND_LABEL; i++) {
        if (operands[i].kind == OPERAND_LIST)
            visit_operands(operands[i].elements, operands[i].index, visitor);
        else
            visitor.visit(visitor.user, operands[i].kind, operands[i].index);
    }
}

void zli_visit_function(const zli_function *function, zli_visitor visitor) {
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const zli_instruction *each = &function->instructions[i];
        if (each->guard) visitor.visit(visitor.user, OPERAND_REGISTER, each->guard - 1);
        visit_operands(each->operands, each->operand_count + !!zli_callees(each), visitor);
    }
}

void zli_visit_variable(const zli_variable *variable, zli_visitor visitor) {
    for (uint32_t i = 0; i < variable->reference_count; i++)
        visitor.visit(visitor.user, variable->references[i].is_function ? OPERAND_FUNCTION : OPERAND_VARIABLE,
                      variable->references[i].index);
}
