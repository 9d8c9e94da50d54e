// The module's variables as symbols of the code itself, for code that runs without zl.
#ifndef ZLI_STANDALONE_H
#define ZLI_STANDALONE_H

#include "lower/ir/builder.h"

value zli_declare_variable(builder *ir, const zli_variable *variable);
/// Defines every variable, once all kernels are in one module.
void zli_define_variables(builder *ir);

#endif
