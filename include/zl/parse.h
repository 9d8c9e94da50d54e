/* Stage one: PTX text becomes a checked module, which can be walked, printed and linked. It needs no LLVM
 * and no GPU. The rules in common.h hold for every call. */
#ifndef ZL_PARSE_H
#define ZL_PARSE_H

#include "zl/common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct zl_module zl_module; ///< Checked PTX. It never changes, and threads may share it.

typedef struct zl_parse_options {
    size_t size;      ///< Set to sizeof(zl_parse_options), so that the struct can grow.
    const char *name; ///< What messages call the text. Default: "<ptx>", or the path of a file.
} zl_parse_options;

/// Parses and checks `size` bytes of PTX, which need no NUL after them. Invalid text gives ZL_ERROR_PTX, with
/// the place of the first fault. A valid instruction that zl cannot run is no error at this stage.
ZL_API zl_status zl_parse(const char *text, size_t size, const zl_parse_options *options, zl_module **module,
                          zl_error **error);
ZL_API zl_status zl_parse_file(const char *path, const zl_parse_options *options, zl_module **module,
                               zl_error **error);
ZL_API void zl_module_free(zl_module *module);

/// Writes PTX that parses to the same module, with all its directives. Unused registers and comments are left
/// out, but for the `// zl.types` lines that give C++ types.
ZL_API zl_status zl_module_print(const zl_module *module, zl_bytes **text, zl_error **error);

/// Joins modules into one. An .extern name takes its definition, a .visible definition beats .weak and
/// .common ones, and internal names that clash get a suffix. Two .visible definitions of one name give
/// ZL_ERROR_PTX. A name that no module defines stays .extern, and fails only the kernels that reach it.
ZL_API zl_status zl_link(const zl_module *const *modules, size_t count, zl_module **module, zl_error **error);

typedef struct zl_module_info {
    size_t size;
    const char *name;          ///< As given to zl_parse. A linked module has the name of its first part.
    const char *target;        ///< The architecture in .target, such as "sm_90a".
    uint32_t ptx_version;      ///< 85 for `.version 8.5`.
    uint32_t ptx_architecture; ///< 90 for sm_90 and sm_90a.
    uint32_t address_bits;     ///< 32 or 64.
    uint32_t function_count, variable_count; ///< Kernels count as functions.
    const char *target_options; ///< The rest of .target, such as "texmode_independent, debug", or "".
    uint32_t directive_count;   ///< Those outside its functions.
} zl_module_info;

ZL_API const zl_module_info *zl_module_describe(const zl_module *module);

// ---- Walking

/* Every part of a module is named by its index, from 0, and a call fills in a description of it. Set
 * the description's `size` to its sizeof first, so that the struct can grow. An index past the end gives
 * ZL_ERROR_ARGUMENT. Strings and data live as long as the module. Strings are never NULL: what does not apply
 * is "". Types and state spaces are spelled as in PTX, without the dot: "f32", "shared". */

typedef enum zl_linkage ZL_OPEN_ENUM {
    ZL_LINKAGE_INTERNAL = 0,
    ZL_LINKAGE_VISIBLE = 1,
    ZL_LINKAGE_WEAK = 2,
    ZL_LINKAGE_COMMON = 3,
    ZL_LINKAGE_EXTERN = 4,
} zl_linkage;

typedef struct zl_function_info {
    size_t size;
    const char *name;
    const char *file; ///< The name of the text that it came from.
    uint32_t line, column;
    zl_linkage linkage;
    /// Its variables are its results, then its parameters, then those that its body declares.
    uint32_t result_count, parameter_count, variable_count;
    uint32_t parameter_bytes; ///< The size of a kernel's packed arguments.
    uint32_t register_count;  ///< Only those that are used, whatever was declared.
    uint32_t label_count, instruction_count;
    uint32_t required_block[3];   ///< .reqntid, or zeros.
    uint32_t max_block[3];        ///< .maxntid, or zeros.
    bool is_kernel;               ///< An .entry, and otherwise a .func.
    bool is_defined;              ///< It has a body.
    const char *attributes;       ///< Its ".attribute(...)", as PTX.
    const char *tuning;           ///< What only NVIDIA's compiler reads, as PTX: ".maxnreg 64", ".noreturn".
    uint32_t required_cluster[3]; ///< .reqnctapercluster, or zeros.
    uint32_t max_cluster_blocks;  ///< .maxclusterrank, or 0.
    uint32_t directive_count;     ///< Those in its body.
    uint32_t alias_of;            ///< The function that .alias makes it another name for, if `is_alias`.
    bool is_alias;
    bool needs_cluster, grid_counts_clusters; ///< .explicitcluster and .blocksareclusters.
} zl_function_info;

ZL_API zl_status zl_module_function(const zl_module *module, uint32_t function, zl_function_info *info,
                                    zl_error **error);
/// The index of a kernel or a function, by its symbol or its C++ name, as for zl_program_kernel.
ZL_API zl_status zl_module_find_function(const zl_module *module, const char *name, uint32_t *function,
                                         zl_error **error);

typedef struct zl_declaration_info { // A variable, a parameter or a result.
    size_t size;
    const char *name;
    const char *space;      ///< "global", "const", "shared", "local", "param" or "reg".
    const char *type;       ///< Of one element.
    const uint8_t *initial; ///< The first `initial_bytes` of its value, or NULL. Addresses read as zero.
    uint64_t initial_bytes;
    uint64_t bytes; ///< 0 for an .extern array of unknown size, such as dynamic shared memory.
    uint32_t alignment;
    uint32_t offset; ///< Of a kernel's parameter, in the packed arguments.
    zl_linkage linkage;
    bool is_array; ///< Or a vector.
    bool is_managed;
    /// As PTX: ".ptr .global .align 16", ".attribute(.unified(1, 2))", or the "{width = 8}" of a .texref.
    const char *attributes;
    const char *source_name, *source_type; ///< From `// zl.types`: "x" and "float const*".
    uint32_t lanes;                        ///< 2 or 4 for a vector or an array of them, and otherwise 1.
    uint32_t address_count;                ///< In its initial value.
} zl_declaration_info;

ZL_API zl_status zl_module_variable(const zl_module *module, uint32_t variable, zl_declaration_info *info,
                                    zl_error **error);
/// A result, a parameter or a variable of the body. A kernel has no results, so its parameters come first.
ZL_API zl_status zl_function_variable(const zl_module *module, uint32_t function, uint32_t variable,
                                      zl_declaration_info *info, zl_error **error);

typedef struct zl_address_info { // An address in the initial value of a variable.
    size_t size;
    uint64_t offset; ///< Of the element that holds it, in bytes.
    int64_t addend;
    uint32_t index; ///< Among the module's functions if `is_function`, and otherwise among its variables.
    uint32_t shift; ///< If `is_byte`, the element holds the 8 bits of the address from this one up.
    bool is_function, is_generic, is_byte;
} zl_address_info;

ZL_API zl_status zl_variable_address(const zl_module *module, uint32_t variable, uint32_t address,
                                     zl_address_info *info, zl_error **error);

/// A directive that declares nothing: .file, .section and .pragma in a module, and .loc and .pragma in a
/// body. Before a call through a register there may also be what ends its prototype, such as .noreturn.
typedef struct zl_directive_info {
    size_t size;
    const char *text; ///< As PTX. It is "" for a .loc, which has the fields below.
    const char *file, *inlined_file;
    const char *function_name; ///< The label in .debug_str of the inlined function's name.
    uint32_t line, column, inlined_line, inlined_column;
    uint32_t instruction; ///< In a body: the one that follows it, or the function's instruction_count.
    bool is_inlined;      ///< It has inlined_at.
} zl_directive_info;

ZL_API zl_status zl_module_directive(const zl_module *module, uint32_t directive, zl_directive_info *info,
                                     zl_error **error);
ZL_API zl_status zl_function_directive(const zl_module *module, uint32_t function, uint32_t directive,
                                       zl_directive_info *info, zl_error **error);

typedef struct zl_register_info {
    size_t size;
    const char *name; ///< Registers of different scopes may share one. An element of a vector is "%v.x".
    const char *type;
} zl_register_info;

ZL_API zl_status zl_function_register(const zl_module *module, uint32_t function, uint32_t index,
                                      zl_register_info *info, zl_error **error);

typedef struct zl_label_info {
    size_t size;
    const char *name;     ///< Labels of different scopes may share one.
    uint32_t instruction; ///< The one that follows it, or the function's instruction_count.
} zl_label_info;

ZL_API zl_status zl_function_label(const zl_module *module, uint32_t function, uint32_t label,
                                   zl_label_info *info, zl_error **error);

typedef struct zl_instruction_info {
    size_t size;
    const char *opcode;      ///< "fma"
    const char *mnemonic;    ///< "fma.rn.ftz.f32"
    const char *guard;       ///< The name of the predicate register that guards it.
    const char *source_file; ///< From .loc: where the program that was compiled to PTX has it.
    uint32_t source_line, source_column;
    uint32_t line, column;   ///< In the PTX text.
    uint32_t guard_register; ///< The guard's index among the function's registers, if there is a guard.
    uint32_t operand_count;
    bool guard_is_negated;
} zl_instruction_info;

ZL_API zl_status zl_function_instruction(const zl_module *module, uint32_t function, uint32_t instruction,
                                         zl_instruction_info *info, zl_error **error);

/// Writes one line of PTX, with the names that walking gives: "@!%p1 add.s32 %r1, %r2, 4;". For brx.idx and a
/// call through a register, the line starts with the directive that the instruction names.
ZL_API zl_status zl_instruction_print(const zl_module *module, uint32_t function, uint32_t instruction,
                                      zl_bytes **text, zl_error **error);

/// Later releases may add kinds.
typedef enum zl_operand_kind ZL_OPEN_ENUM {
    ZL_OPERAND_NONE = 0,      ///< The absent results or arguments of a call.
    ZL_OPERAND_SINK = 1,      ///< _
    ZL_OPERAND_REGISTER = 2,  ///< `index` is among the function's registers.
    ZL_OPERAND_SPECIAL = 3,   ///< A special register, such as %tid.x.
    ZL_OPERAND_IMMEDIATE = 4, ///< `value` holds its bits as `type`. In brackets it is an absolute address.
    ZL_OPERAND_VARIABLE = 5,  ///< `index` is among the module's variables.
    ZL_OPERAND_LOCAL = 6,     ///< `index` is among the function's variables and parameters.
    ZL_OPERAND_FUNCTION = 7,  ///< `index` is among the module's functions.
    ZL_OPERAND_LABEL = 8,     ///< `index` is among the function's labels.
    ZL_OPERAND_LIST = 9,      ///< {a, b}, (a, b), a whole vector register, or the labels of brx.idx.
} zl_operand_kind;

typedef struct zl_operand_info {
    size_t size;
    const char *name;  ///< Of the register, variable, function or label.
    const char *type;  ///< As the instruction sees it. An address has none.
    const char *space; ///< Of an address: a state space, or "generic".
    int64_t value;     ///< An immediate's bits, or the offset that is added to a register or a variable.
    zl_operand_kind kind;
    uint32_t index;
    uint32_t element_count; ///< Of a list. The register of a call has the functions of its .calltargets.
    char selector[8];       ///< What follows the name: ".x", the "3" of %envreg3, or a video selector.
    bool is_address;        ///< It stands in brackets.
    bool is_negated;        ///< !p, or -a in a video instruction.
    bool is_written;        ///< It is a destination. The address of a store is only read.
    const char *suffix;     ///< What follows an address: ".unified".
} zl_operand_info;

/// Operands come in the order written, and `p|q` is two. A call always has three: the results, the callee and
/// the arguments.
ZL_API zl_status zl_instruction_operand(const zl_module *module, uint32_t function, uint32_t instruction,
                                        uint32_t operand, zl_operand_info *info, zl_error **error);
/// One element of an operand that has some.
ZL_API zl_status zl_operand_element(const zl_module *module, uint32_t function, uint32_t instruction,
                                    uint32_t operand, uint32_t element, zl_operand_info *info,
                                    zl_error **error);

/// One coordinate in `[texture, {x, y}]` or `[map, {x, y}]`, where an element is itself a list.
ZL_API zl_status zl_element_coordinate(const zl_module *module, uint32_t function, uint32_t instruction,
                                       uint32_t operand, uint32_t element, uint32_t coordinate,
                                       zl_operand_info *info, zl_error **error);

/// The opcodes that zl can parse, in alphabetical order: "abs", "activemask" and so on. NULL past the end.
ZL_API const char *zl_opcode_enumerate(size_t index);

#ifdef __cplusplus
}
#endif
#endif
