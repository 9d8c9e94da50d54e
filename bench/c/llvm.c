// The peer of zl's own pipeline: LLVM's O3 and code generation, on bitcode that clang has not optimised.
#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))

/// As in zl, one machine serves every compilation.
EXPORTED LLVMTargetMachineRef bench_machine(const char *chip) {
    LLVMInitializeAMDGPUTargetInfo(), LLVMInitializeAMDGPUTarget(), LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    return LLVMCreateTargetMachine(LLVMGetTargetFromName("amdgcn"), "amdgcn-amd-amdhsa", chip, "",
                                   LLVMCodeGenLevelAggressive, LLVMRelocPIC, LLVMCodeModelDefault);
}

static size_t compile(LLVMTargetMachineRef machine, LLVMModuleRef module) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(module, "default<O3>", machine, options);
    LLVMDisposePassBuilderOptions(options);
    LLVMMemoryBufferRef object;
    char *message;
    if (failure || LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &object))
        return 0;
    size_t bytes = LLVMGetBufferSize(object);
    LLVMDisposeMemoryBuffer(object);
    return bytes;
}

/// The bytes of the object, which is not linked. 0 for a failure.
EXPORTED size_t bench_compile(LLVMTargetMachineRef machine, const char *bitcode, size_t size) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(bitcode, size, "", false);
    LLVMModuleRef module;
    size_t bytes = LLVMParseBitcodeInContext2(context, buffer, &module) ? 0 : compile(machine, module);
    LLVMDisposeMemoryBuffer(buffer);
    LLVMContextDispose(context);
    return bytes;
}
