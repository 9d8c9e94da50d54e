// Lends a builder one of LLVM's target machines, which only one thread may use at a time.
#ifndef ZLI_MACHINE_H
#define ZLI_MACHINE_H

#include "lower/ir/builder.h"

/// A second call changes the machine, if the module has come to need another.
void zli_take_machine(builder *ir);
void zli_return_machine(builder *ir);

#endif
