// The builder's hold on LLVM's code generator. Only the driver, the targets and LLVM's own passes use it.
#ifndef ZLI_GENERATOR_H
#define ZLI_GENERATOR_H

#include "lower/ir/builder.h"

typedef struct generator {
    LLVMTargetMachineRef machine;
    bool is_brief;        // The machine leaves out its optional passes.
    zli_text diagnostics; // LLVM's errors.
    zli_text output;      // What the target made.
} generator;

#endif
