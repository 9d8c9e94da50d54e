// Finding the registers, variables and functions that a function or an initialiser names.
#ifndef ZLI_VISIT_H
#define ZLI_VISIT_H

#include "parser/module.h"

typedef struct zli_visitor { // It is called for each use, guards included. Labels are left out.
    void (*visit)(void *user, zli_operand_kind kind, uint32_t index);
    void *user;
} zli_visitor;

void zli_visit_function(const zli_function *function, zli_visitor visitor);
void zli_visit_variable(const zli_variable *variable, zli_visitor visitor);

#endif
