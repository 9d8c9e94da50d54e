// What the steps from LLVM IR to PTX share. They run in the worker, in the order of import.c.
#ifndef ZLI_IMPORTER_H
#define ZLI_IMPORTER_H

#include "lower/import/import.h"
#include "lower/import/scan.h"
#include "lower/ir/ir.h"

// For IR that states none. It is NVVM's, and LLVM's before release 22, which aligns i256 further.
#define IMPORT_USUAL_LAYOUT "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
// How the name starts of an instruction that was a constant expression in the text.
#define IMPORT_CONSTANT "zl.constant."

/// Where a variable, a function or an instruction stands. Places are numbered from 1, and 0 is none.
typedef struct import_place {
    const char *at; // In the text. NULL for bitcode.
    uint32_t line;
    const char *symbol;      // The function or variable that it is, or is part of.
    const char *source_file; // From the IR's own debug information, or NULL.
    uint32_t source_line, source_column;
} import_place;

typedef struct importer {
    builder *ir;
    zli_import_head head;
    const char *name, *architecture, *reason;
    const char *data; // Text has a NUL after it.
    size_t size;
    bool is_bitcode;
    void (*give_up)(const char *reason);

    ir_text text;
    import_place *places;
    size_t place_count, assembly_place;
    zli_map *value_places;  // Until the module is first changed.
    zli_map *symbol_places; // By their names in the PTX.
    LLVMMetadataRef unit;   // Of the debug information that carries the places through LLVM.
    LLVMDIBuilderRef debug;
    const char *stated_features; // The version of PTX that the IR asks for, if it is a late one.
    LLVMTargetDataRef layout;    // The back end's.
    zli_text ptx;
} importer;

#define EACH_VARIABLE(each, module)                                                                          \
    for (value each = LLVMGetFirstGlobal(module); (each); (each) = LLVMGetNextGlobal(each))
#define EACH_ALIAS(each, module)                                                                             \
    for (value each = LLVMGetFirstGlobalAlias(module); (each); (each) = LLVMGetNextGlobalAlias(each))
/// The body may remove `each`.
#define EACH_IN_MODULE(each, module)                                                                         \
    EACH_FUNCTION(each##_function, module)                                                                   \
        EACH_BLOCK(each##_block, each##_function)                                                            \
            EACH_REMOVABLE(each, each##_block)

static inline bool import_is_kernel(value function) {
    return LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv;
}
static inline bool import_has_attribute(value function, const char *name) {
    return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, ir_attribute_kind(name));
}
static inline bool import_is_llvms(value symbol) { return zli_starts_with(ir_name(symbol), "llvm."); }

// ---- read.c

/// Gives the builder a valid module for nvptx64, with its places found and marked.
void zli_import_read(importer *from);

// ---- upgrade.c

/// Appends the text, which has been scanned, as today's LLVM can read it.
void zli_import_upgrade_text(importer *from, zli_text *text);

// ---- places.c

/// Notes the place of everything in the module, and drops its debug information.
void zli_import_find_places(importer *from);
/// Gives each instruction a debug location whose line is the number of its place.
void zli_import_mark_places(importer *from);
/// The same for a function that zl adds, all of which has one place.
void zli_import_mark_function(importer *from, value function, size_t place);
/// Of a symbol or an instruction, or 0.
size_t zli_import_place_of(importer *from, value x);
/// Notes the place of a symbol under the name that it has now.
void zli_import_name_place(importer *from, value symbol, size_t place);
/// As messages give it. In bitcode the line that is quoted names the function.
zli_place zli_import_describe(importer *from, size_t place);
/// As zli_refuse, with the builder's hint.
_Noreturn ZLI_PRINTF(4, 5) void zli_import_refuse(importer *from, size_t place, zl_status status,
                                                  const char *format, ...);
/// Moves the builder before an instruction, so that what it builds has that one's place.
void zli_import_move_before(importer *from, value instruction);
/// Leaves each inlined instruction only its own place.
void zli_import_flatten_places(importer *from);

// ---- The steps that change the module

/// Refuses a call that does not fit its callee, or asks for a rounding mode.
void zli_import_check_calls(importer *from);
/// Gives the module the back end's data layout, with every offset and size as its own layout had them.
void zli_import_convert_layout(importer *from);
/// Gives symbols names that PTX can spell.
void zli_import_spell_names(importer *from);
/// Makes explicit what a GPU's IR takes for granted, and what the back end would lose.
void zli_import_prepare(importer *from);
/// Answers the calls of __nvvm_reflect whose question is a constant by now. False if there were none.
bool zli_import_reflect(importer *from, unsigned architecture);
/// Defines the undefined functions of C's library that a GPU can have.
void zli_import_supply_functions(importer *from);
/// Turns the intrinsics that have no instruction, and frem, into calls of the maths library.
void zli_import_call_maths(importer *from);
/// Runs as much of LLVM's optimiser as the module still needs.
void zli_import_optimize(importer *from, unsigned architecture);
/// Replaces the intrinsics that only NVIDIA's compiler has by LLVM's.
void zli_import_translate_dialect(importer *from);
/// Refuses what the back end is known to fail on, or to get wrong.
void zli_import_check(importer *from);

// ---- architecture.c

typedef struct import_target {
    const char *name, *features;
    unsigned number; // 90 for sm_90a.
} import_target;

/// Takes "target-cpu" and its kin off the functions, and gives the architecture to start from.
import_target zli_import_first_target(importer *from);
/// The same, or a later one that the module's intrinsics need.
import_target zli_import_final_target(importer *from, import_target first);

// ---- annotate.c

/// Copies the back end's PTX into `ptx`, with the numbers of places turned into files and lines.
void zli_import_annotate(importer *from, const char *text, size_t size);

#endif
