// What a kernel's parameters are in C++, as far as its symbol and its note (support/note.h) tell.
#ifndef ZLI_ELEMENTS_H
#define ZLI_ELEMENTS_H

#include "code/code.h"
#include "zl/launch.h"

/// Fills in `parameters`, which has room for those of the signature. False when memory is out.
bool zli_describe_parameters(zli_arena *arena, const zli_signature *signature, zl_parameter_info *parameters);
/// Describes a variable as a parameter that points to it. NULL when memory is out.
const zl_parameter_info *zli_describe_variable(zli_arena *arena, const zli_global *variable);

#endif
