// The module's variables as symbols of the code itself, for code that runs without zl.
#ifndef ZLI_STANDALONE_H
#define ZLI_STANDALONE_H

#include "lower/ir/builder.h"

value zli_declare_variable(builder *ir, const zli_variable *variable);
/// The symbol that an address in an initialiser counts from, or NULL to leave its bytes as they are.
typedef value reference_resolver(builder *ir, const zli_reference *to, void *user);
/// A variable's first value, as a packed struct of bytes and addresses.
value zli_initializer(builder *ir, const zli_variable *variable, const uint8_t *initial,
                      uint64_t initial_size, reference_resolver *resolve, void *user);
/// Defines every variable, once all kernels are in one module.
void zli_define_variables(builder *ir);

#endif
