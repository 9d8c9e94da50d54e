// Stage two: a parsed module becomes code for a target. It needs LLVM, and no GPU. See common.h for the
// rules.
#ifndef ZL_LOWER_H
#define ZL_LOWER_H

#include "zl/code.h"
#include "zl/parse.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The targets that zl can lower for, by index: "cpu", the AMD processors, then NVIDIA's. NULL past the end.
ZL_API const char *zl_target_enumerate(size_t index);

/// The version of the LLVM inside zl, such as "22.1.8".
ZL_API const char *zl_llvm_version(void);

typedef struct zl_lower_options {
    size_t size; ///< Set to sizeof(zl_lower_options).
    /// "gfx1100" and its kin (HIP's "gfx90a:sramecc+:xnack-" too), "sm_80", or the default, "cpu", which is
    /// this machine. "cpu:x86-64-v2" to "cpu:x86-64-v4" make code for every machine of that level.
    /// "gfx11-generic" and its kin serve a family of chips, under HIP 6.4 or later. Two more are for zl_lower
    /// alone: "all" is every other target but "cpu", one after the other, each with its own time limit; "ptx"
    /// is the whole module as text, for zl_program_load to compile if nothing else suits.
    const char *target;
    const char *kernel; ///< Lower only this kernel. Default: all of them.
    /// Makes faster code that may only be launched with this block. A zero y or z means 1. Default: any
    /// block.
    uint32_t block[3];
    uint32_t wave_size; ///< 32 or 64, on an AMD processor that has both. Default: its own.
    bool unoptimized;   ///< Skip the optimiser, to find a fault in it.
    /// Only for the CPU: a bad address or a race is an error. ZL_CHECK=1 turns it on for the target "cpu".
    bool checked;
    /// Run LLVM in a worker process, so that whatever it does with untrusted input is only an error. Setting
    /// either limit turns it on too. Passing one is ZL_ERROR_LIMIT. See docs/stability.md.
    bool isolated;
    uint32_t time_limit_milliseconds; ///< For the call, by the clock. Default: a minute.
    uint64_t memory_limit_bytes;      ///< What the worker may use besides the module. Default: 2 GiB.
    /// Passes, with commas between, or "all". After each, the kernel's IR is written to the standard error.
    const char *dump_after;
    /// Passes to leave out, with commas between. Without one that does not only optimise, results can be
    /// wrong.
    const char *skip_passes;
    bool verify_each; ///< Check the IR after every pass, and name the first that breaks it.
    /// What the code's line table holds: "source" is what the PTX's .loc directives say, "all" adds the PTX's
    /// own lines where it has none, and "none" leaves the table out. The instructions are the same. Default:
    /// ZL_LINES, or else "source".
    const char *lines;
} zl_lower_options;

typedef struct zl_pass_info {
    size_t size;         ///< Set to sizeof(zl_pass_info).
    const char *name;    ///< NULL past the end.
    const char *summary; ///< What it does, in a line.
    bool required;       ///< It cannot be skipped.
    bool optimizes;      ///< It changes no result, and `unoptimized` leaves it out.
} zl_pass_info;

/// The passes of a target by index, in the order that they run. They are for finding faults, and any release
/// may change them. The strings are static.
ZL_API zl_status zl_target_pass(const char *target, size_t index, zl_pass_info *info, zl_error **error);

/// Makes code that can be saved, or loaded on a device. Kernels are lowered in parallel.
ZL_API zl_status zl_lower(const zl_module *module, const zl_lower_options *options, zl_code **code,
                          zl_error **error);

typedef enum zl_format ZL_OPEN_ENUM {
    /// One self-contained code object that plain HIP can load; for an NVIDIA target, PTX. Kernels that need
    /// zl at run time (printf, assert, malloc) are refused, and so is the CPU.
    ZL_FORMAT_OBJECT = 0,
    ZL_FORMAT_ASSEMBLY = 1,     ///< The target's assembly text.
    ZL_FORMAT_LLVM_TEXT = 2,    ///< Optimised LLVM IR, which zl_lower_llvm takes back.
    ZL_FORMAT_LLVM_BITCODE = 3, ///< The same as bitcode.
    /// NVVM IR, which is for no target yet: change it once, and read it as a module again. Of the options
    /// only
    /// `kernel`, `lines` and those for isolation count. See docs/ir.md.
    ZL_FORMAT_NVVM_TEXT = 4,
    ZL_FORMAT_NVVM_BITCODE = 5,
} zl_format;

/// Lowers to a format that other tools read.
ZL_API zl_status zl_emit(const zl_module *module, const zl_lower_options *options, zl_format format,
                         zl_bytes **output, zl_error **error);

/// Optimises and compiles LLVM IR that zl_emit made, as text or bitcode, and that you may have changed or
/// linked with more. Its `!zl.code` metadata names the target and the kernels, and must stay. The IR is
/// verified, but LLVM ends the process on some valid IR that a chip cannot run, so isolate IR that you
/// do not trust. The IR has settled the other options: only those for isolation and passes may be set.
ZL_API zl_status zl_lower_llvm(const void *ir, size_t size, const zl_lower_options *options, zl_code **code,
                               zl_error **error);
/// The same, to a format that other tools read, but for NVVM IR. A kernel that takes anything from zl, such
/// as the module's variables, cannot become a ZL_FORMAT_OBJECT this way: change its NVVM IR instead.
ZL_API zl_status zl_emit_llvm(const void *ir, size_t size, const zl_lower_options *options, zl_format format,
                              zl_bytes **output, zl_error **error);

/// The instructions of one of the code's objects, with the lines of its line table. For NVIDIA, its PTX.
ZL_API zl_status zl_code_disassemble(const zl_code *code, size_t index, zl_bytes **text, zl_error **error);

#ifdef __cplusplus
}
#endif
#endif
