// Lends a builder one of LLVM's target machines, which only one thread may use at a time.
#ifndef ZLI_MACHINE_H
#define ZLI_MACHINE_H

#include "lower/builder.h"

void zli_take_machine(builder *ir);
void zli_return_machine(builder *ir);

#endif
