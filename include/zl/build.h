/* Making modules without writing text, and copying them with changes. It needs no LLVM and no GPU. The rules
 * in common.h hold for every call.
 *
 * A builder takes the descriptions that walking gives (parse.h), and names each part by its index. A call
 * checks what it adds as the parser would. If it fails, the builder is as it was. An output index may be
 * NULL. */
#ifndef ZL_BUILD_H
#define ZL_BUILD_H

#include "zl/parse.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct zl_builder zl_builder; ///< A module in the making. One thread may use it at a time.

typedef struct zl_builder_options { // For an edit, the defaults are the original's.
    size_t size;                    ///< Set to sizeof(zl_builder_options), so that the struct can grow.
    const char *name;               ///< What messages call it. Default: "<built>", or "NAME (edited)".
    const char *target;             ///< What follows .target. Default: "sm_80".
    uint32_t ptx_version;           ///< 85 for `.version 8.5`. Default: 80, and 90 after sm_90.
    uint32_t address_bits;          ///< Default: 64.
} zl_builder_options;

ZL_API zl_status zl_builder_create(const zl_builder_options *options, zl_builder **builder, zl_error **error);
/// A builder that starts as a copy of `module`, whose parts keep their indices in it.
ZL_API zl_status zl_module_edit(const zl_module *module, const zl_builder_options *options,
                                zl_builder **builder, zl_error **error);
/// Makes a module of what the builder holds now. It fails on a label that is used and not placed, or on a
/// call whose function has since gained a parameter. Functions and module variables keep their indices. An
/// instruction's place is its line in the original, or else in what zl_module_print gives.
ZL_API zl_status zl_builder_finish(zl_builder *builder, zl_module **module, zl_error **error);
ZL_API void zl_builder_free(zl_builder *builder);

/// A module of these kernels or functions, named as for zl_module_find_function, and of all that they reach.
/// A call through a pointer also reaches the variables that start with the address of a function.
ZL_API zl_status zl_module_extract(const zl_module *module, const char *const *names, size_t count,
                                   zl_module **extracted, zl_error **error);

// ---- Declaring

/* A declaration needs a `type`. `bytes` makes it an array, and `is_array` with no bytes an array of unknown
 * size. `offset` and `address_count` are not read. Within a function, names may be NULL and may repeat. */

/// `space` defaults to "global".
ZL_API zl_status zl_builder_variable(zl_builder *builder, const zl_declaration_info *info, uint32_t *variable,
                                     zl_error **error);
/// Puts an address in a variable's initial value, past those that it has.
ZL_API zl_status zl_builder_address(zl_builder *builder, uint32_t variable, const zl_address_info *info,
                                    zl_error **error);

/// It has a body unless it is ZL_LINKAGE_EXTERN or an alias. The place, the counts and `is_defined` are not
/// read.
ZL_API zl_status zl_builder_function(zl_builder *builder, const zl_function_info *info, uint32_t *function,
                                     zl_error **error);
/// Calls and addresses follow it. A kernel keeps the types that its C++ symbol gave its parameters.
ZL_API zl_status zl_builder_rename(zl_builder *builder, uint32_t function, const char *name,
                                   zl_error **error);

/// Adds a last parameter. `space` defaults to "param". One in "reg" also adds a register, which it stands
/// for.
ZL_API zl_status zl_builder_parameter(zl_builder *builder, uint32_t function, const zl_declaration_info *info,
                                      uint32_t *variable, zl_error **error);
ZL_API zl_status zl_builder_result(zl_builder *builder, uint32_t function, const zl_declaration_info *info,
                                   uint32_t *variable, zl_error **error);
/// A variable of the body: in "local", which is the default, in "shared", or in "param" for a call.
ZL_API zl_status zl_builder_local(zl_builder *builder, uint32_t function, const zl_declaration_info *info,
                                  uint32_t *variable, zl_error **error);
ZL_API zl_status zl_builder_register(zl_builder *builder, uint32_t function, const char *type,
                                     const char *name, uint32_t *index, zl_error **error);
/// Branches can name it at once. zl_builder_place says where it stands.
ZL_API zl_status zl_builder_label(zl_builder *builder, uint32_t function, const char *name, uint32_t *label,
                                  zl_error **error);
/// A .file, a .pragma or a .section.
ZL_API zl_status zl_builder_module_directive(zl_builder *builder, const zl_directive_info *info,
                                             zl_error **error);

// ---- Instructions

/// The fields are those of zl_operand_info. In C the macros below fill them in.
typedef struct zl_operand_spec {
    zl_operand_kind kind;
    uint32_t index;
    int64_t value;
    double real;          ///< An immediate, if `is_real`.
    const char *name;     ///< Of a special register: "%tid.x", or "%tid" with a selector.
    const char *type;     ///< Optional. "f32" and "f64" make `value` the bits of a float.
    const char *selector; ///< Optional. Of an address, its suffix.
    const struct zl_operand_spec *elements;
    uint32_t element_count;
    bool is_address, is_negated, is_real;
} zl_operand_spec;

// clang-format off
#define ZL_REGISTER(i) ((zl_operand_spec){.kind = ZL_OPERAND_REGISTER, .index = (i)})
#define ZL_NOT(i) ((zl_operand_spec){.kind = ZL_OPERAND_REGISTER, .index = (i), .is_negated = true})
#define ZL_INTEGER(n) ((zl_operand_spec){.kind = ZL_OPERAND_IMMEDIATE, .value = (int64_t)(n)})
#define ZL_REAL(x) ((zl_operand_spec){.kind = ZL_OPERAND_IMMEDIATE, .real = (x), .is_real = true})
#define ZL_SPECIAL(text) ((zl_operand_spec){.kind = ZL_OPERAND_SPECIAL, .name = (text)})
#define ZL_VARIABLE(i) ((zl_operand_spec){.kind = ZL_OPERAND_VARIABLE, .index = (i)})
#define ZL_LOCAL(i) ((zl_operand_spec){.kind = ZL_OPERAND_LOCAL, .index = (i)})
#define ZL_FUNCTION(i) ((zl_operand_spec){.kind = ZL_OPERAND_FUNCTION, .index = (i)})
#define ZL_LABEL(i) ((zl_operand_spec){.kind = ZL_OPERAND_LABEL, .index = (i)})
#define ZL_SINK ((zl_operand_spec){.kind = ZL_OPERAND_SINK})
#define ZL_NONE ((zl_operand_spec){.kind = ZL_OPERAND_NONE})
/// An address, whose `base` is REGISTER, VARIABLE or LOCAL: ZL_AT(REGISTER, pointer, 4) is [pointer+4].
#define ZL_AT(base, i, n) \
    ((zl_operand_spec){.kind = ZL_OPERAND_##base, .index = (i), .value = (n), .is_address = true})
/// An array and its length, for the two parameters or fields that take them.
#define ZL_OPERANDS(...) \
    (const zl_operand_spec[]){__VA_ARGS__}, sizeof((zl_operand_spec[]){__VA_ARGS__}) / sizeof(zl_operand_spec)
#define ZL_LIST(...) ((zl_operand_spec){.kind = ZL_OPERAND_LIST, .elements = ZL_OPERANDS(__VA_ARGS__)})
// clang-format on

/// Adds an instruction, such as "fma.rn.f32". `guard` is NULL or a predicate register, which may be negated.
/// The operands are as walking gives them: `p|q` is two, a call has three, and brx.idx takes a list of
/// labels. A call through a register gets the prototype that its operands imply.
ZL_API zl_status zl_builder_instruction(zl_builder *builder, uint32_t function, const zl_operand_spec *guard,
                                        const char *mnemonic, const zl_operand_spec *operands,
                                        size_t operand_count, zl_error **error);
/// Adds an instruction whose destination is a new register, of the type that the instruction writes.
ZL_API zl_status zl_builder_compute(zl_builder *builder, uint32_t function, const char *mnemonic,
                                    const zl_operand_spec *sources, size_t source_count, uint32_t *result,
                                    zl_error **error);
/// Puts a label before the next instruction.
ZL_API zl_status zl_builder_place(zl_builder *builder, uint32_t function, uint32_t label, zl_error **error);
/// A .pragma, or with no `text` a .loc: the source line that failures in the next instructions report.
/// `instruction` is not read.
ZL_API zl_status zl_builder_directive(zl_builder *builder, uint32_t function, const zl_directive_info *info,
                                      zl_error **error);

// ---- Editing

typedef enum zl_position ZL_OPEN_ENUM {
    ZL_POSITION_END = 0,    ///< After all of the original. Every function starts here.
    ZL_POSITION_START = 1,  ///< Before all of it and its labels, so that it runs once.
    ZL_POSITION_BEFORE = 2, ///< After the instruction's labels, so that branches to them run it too.
    ZL_POSITION_AFTER =
        3, ///< Before the labels of the next one. It runs whatever the instruction's guard is.
    ZL_POSITION_INSTEAD =
        4, ///< Removes the instruction. What takes its place runs only where its guard holds.
} zl_position;

/// Says where the function's next instructions go, after any that went there before. `instruction` is always
/// an index in the original, whatever has been changed. The first two positions do not read it.
ZL_API zl_status zl_builder_seek(zl_builder *builder, uint32_t function, zl_position position,
                                 uint32_t instruction, zl_error **error);
/// Removes an instruction of the original. Its labels pass to whatever comes next.
ZL_API zl_status zl_builder_remove(zl_builder *builder, uint32_t function, uint32_t instruction,
                                   zl_error **error);

#ifdef __cplusplus
}
#endif
#endif
