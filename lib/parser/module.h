// A parsed module: checked, typed and immutable. Every name is resolved to an index or a pointer.
#ifndef ZLI_MODULE_H
#define ZLI_MODULE_H

#include "support/arena.h"
#include "support/error.h"
#include "support/map.h"
#include "support/vector.h"
#include "zl/parse.h"

#include <stdatomic.h>

typedef enum zli_type {
    TYPE_NONE,
#define TYPE(name, ...) TYPE_##name,
#include "parser/types.def"
#undef TYPE
    TYPE_COUNT
} zli_type;

typedef enum zli_type_class {
    CLASS_NONE,
    CLASS_PREDICATE,
    CLASS_BITS,
    CLASS_UNSIGNED,
    CLASS_SIGNED,
    CLASS_FLOAT,     // IEEE 754 half, single and double.
    CLASS_ALTERNATE, // Floating-point formats that live in bit registers: bf16, tf32, fp8 and smaller.
    CLASS_OPAQUE,
} zli_type_class;

typedef struct zli_type_facts {
    const char *name; // Without the dot.
    zli_type_class kind;
    unsigned bits, lanes;
} zli_type_facts;
extern const zli_type_facts zli_types[TYPE_COUNT];

typedef enum zli_space {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_CONST,
    SPACE_LOCAL,
    SPACE_PARAM,
    SPACE_REG,
    SPACE_COUNT
} zli_space;

// Every modifier that is not a type or a shape. The name is the spelling in capitals with _ for ::, as in
// MOD_RN, MOD_NAN (.nan and .NaN), MOD_SHARED_CLUSTER.
typedef enum zli_modifier {
    MOD_NONE,
#define MODIFIER(name, ...) MOD_##name,
#include "parser/modifiers.def"
#undef MODIFIER
    MOD_COUNT
} zli_modifier;

// Special registers: SPECIAL_TID, SPECIAL_LANEMASK_EQ and so on, without the % and in capitals.
typedef enum zli_special {
#define SPECIAL(name, ...) SPECIAL_##name,
#include "parser/specials.def"
#undef SPECIAL
    SPECIAL_COUNT
} zli_special;

/// The numbers of .mMnNkK: A is m by k, and B is k by n. In .m8n8, k is 0.
typedef struct zli_matrix_shape {
    unsigned m, n, k;
} zli_matrix_shape;

/// One spelling of an instruction, such as "fma.rn.ftz.f32", decoded once and shared by all its uses.
typedef struct zli_mnemonic {
    const char *text, *opcode;
    uint16_t form;    // Its row of instructions.def, from 0.
    uint8_t types[5]; // zli_type, in the order written.
    uint8_t space;    // zli_space: the first that is named, and SPACE_GENERIC if none is.
    uint8_t vector;   // 2, 4 or 8 for .v2, .v4 or .v8, and otherwise 1.
    uint8_t modifier_count;
    zli_matrix_shape shape; // Zeros if it names none.
    const uint16_t *order;  // zli_modifier, in the order written: tells .row.col from .col.row.
    uint64_t modifiers[(MOD_COUNT + 63) / 64];
} zli_mnemonic;

static inline bool zli_has(const zli_mnemonic *mnemonic, zli_modifier modifier) {
    return mnemonic->modifiers[modifier / 64] >> (modifier % 64) & 1;
}

/// Whether its form came with sm_100 or later, or with ISA 9.1 or later.
bool zli_is_recent(const zli_mnemonic *mnemonic);

/// How many coordinates a texture or surface instruction takes, without the layer's. A cube has three.
static inline unsigned zli_texture_axes(const zli_mnemonic *mnemonic) {
    if (zli_has(mnemonic, MOD_1D) || zli_has(mnemonic, MOD_A1D)) return 1;
    return zli_has(mnemonic, MOD_2D) || zli_has(mnemonic, MOD_A2D) ? 2 : 3;
}
static inline bool zli_has_layer(const zli_mnemonic *mnemonic) {
    return zli_has(mnemonic, MOD_A1D) || zli_has(mnemonic, MOD_A2D) || zli_has(mnemonic, MOD_ACUBE);
}

/// The dimensions of a tensor copy.
static inline unsigned zli_tensor_rank(const zli_mnemonic *mnemonic) {
    return zli_has(mnemonic, MOD_5D) ? 5 : zli_has(mnemonic, MOD_4D) ? 4 : zli_texture_axes(mnemonic);
}
/// Whether its coordinates are a column and four rows.
static inline bool zli_has_four_rows(const zli_mnemonic *mnemonic) {
    return zli_has(mnemonic, MOD_TILE_GATHER4) || zli_has(mnemonic, MOD_TILE_SCATTER4);
}

/// The name that an operand has in its row. d, p and q are written, and the others are read.
typedef enum zli_role {
    ROLE_D,
    ROLE_P,
    ROLE_Q,
    ROLE_A,
    ROLE_B,
    ROLE_C,
    ROLE_E,
    ROLE_F,
    ROLE_SCALE_A, // These five are wgmma's. mma keeps its block scales in them.
    ROLE_SCALE_B,
    ROLE_SCALE_D,
    ROLE_TRANS_A,
    ROLE_TRANS_B,
    ROLE_MEMBERS,
    ROLE_IGNORED, // Checked, and of no use to the lowering: a cache policy, the operands of a refused form.
    ROLE_COUNT
} zli_role;

typedef enum zli_operand_kind {
    OPERAND_NONE,     // An absent part of `call`.
    OPERAND_SINK,     // _
    OPERAND_REGISTER, // `index` in the function's registers, plus `value` (%r1+4).
    OPERAND_SPECIAL, // `index` is a zli_special, `selector` 0 to 2 for .x to .z, `value` the n of %envreg<n>.
    OPERAND_IMMEDIATE, // `value` holds the bits of `type`, zero-extended. In an address: an absolute one.
    OPERAND_VARIABLE,  // `index` in the module's variables, plus `value` bytes.
    OPERAND_LOCAL,     // `index` in the function's variables, plus `value` bytes.
    OPERAND_FUNCTION,  // `index` in the module's functions.
    OPERAND_LABEL,     // `index` in the function's labels.
    OPERAND_LIST, // `index` operands at `elements`: {a, b}, (a, b), a whole vector register, a jump table.
} zli_operand_kind;

enum {
    // In brackets. `type` is then a zli_space, and kind, index and value give the sum. A generic address may
    // name a .global, .shared or .local variable. Its register may have 16, 32 or 64 bits.
    OPERAND_IS_ADDRESS = 1,
    OPERAND_IS_NEGATED = 2, // !p, or -a in a video instruction.
};

/* A video instruction's `selector` is 0 if absent. Otherwise it has the digits in two-bit fields for .h
 * and three-bit fields for .b, the last digit lowest, with their count and SELECTOR_HALVES above them. */
enum { SELECTOR_COUNT_SHIFT = 12, SELECTOR_HALVES = 1 << 15 };
enum {
    SELECTOR_UNIFIED = 1, // Of an address: .unified follows it.
    SELECTOR_CALLEES = 2, // Of a call's register: see zli_callees.
};

typedef struct zli_operand {
    uint8_t kind : 4, role : 4;
    uint8_t flags : 2;
    uint8_t type
        : 6; // zli_type as the instruction sees it, of each element in a list. A register may be wider.
    uint16_t selector;
    uint32_t index;
    union {
        int64_t value;
        const struct zli_operand *elements;
    };
} zli_operand;
_Static_assert(sizeof(zli_operand) == 16 && TYPE_COUNT <= 64 && ROLE_COUNT <= 16,
               "operands are most of a module's memory");

/* Operands come in the order written. Three forms have a fixed shape:
 *   call     the results (a list), the callee (a function or a register), the arguments (a list). A result or
 *            an argument is a register, an immediate or a .param variable, with the type of its parameter.
 *   brx.idx  the index, and a list of labels.
 *   mov      with a list on one side, has the elements' own type there: b16 for mov.b32 %r, {%h0, %h1}. */
typedef struct zli_instruction {
    const zli_mnemonic *mnemonic;
    const zli_operand *operands;
    uint32_t offset;   // Of the opcode, in the source of its function.
    uint32_t guard;    // 0, or 1 + the index of the guarding register.
    uint32_t location; // 0, or 1 + an index in the function's locations.
    uint8_t operand_count;
    bool guard_is_negated;
} zli_instruction;

/// The list of functions that .calltargets gives a call, or NULL. It is a fourth operand, and is not counted.
static inline const zli_operand *zli_callees(const zli_instruction *instruction) {
    const zli_operand *callee = instruction->operand_count == 3 ? &instruction->operands[1] : NULL;
    return callee && callee->kind == OPERAND_REGISTER && callee->selector == SELECTOR_CALLEES ? callee + 2
                                                                                              : NULL;
}

/// Only registers that are used exist, whatever was declared. Each element of a vector register is one.
typedef struct zli_register {
    const char *name;
    uint8_t type;
} zli_register;

typedef struct zli_label {
    const char *name;
    uint32_t instruction; // The one that follows it, or the function's instruction_count.
} zli_label;

typedef struct zli_location { // A .loc directive.
    union {
        const char *file;     // NULL if no .file names it.
        uint32_t file_number; // Only while parsing, since .file may come last.
    };
    uint32_t line, column;
} zli_location;

typedef enum zli_directive_kind {
    DIRECTIVE_LOC,
    DIRECTIVE_INTERMEDIATE_LOC,
    DIRECTIVE_PRAGMA,
    DIRECTIVE_PROTOTYPE, // What ends the prototype of the call that follows, such as .noreturn.
    DIRECTIVE_FILE,
    DIRECTIVE_STRINGS, // The section .debug_str, which the function_name of a .loc points into.
    DIRECTIVE_INTERMEDIATE_SOURCE,
    DIRECTIVE_DWARF, // Any other section.
} zli_directive_kind;

/// A directive that does not change the code. It is kept for printing, and checked mode reads `inlined_at`.
typedef struct zli_directive {
    const char *text;      // As PTX. Of a .loc: only its function_name, or NULL.
    zli_location location; // Of a .loc. Of a .file: the name, and the number in `line`.
    zli_location inlined_at;
    uint32_t instruction; // The one that follows it in a body.
    uint8_t kind;
    bool is_inlined;
} zli_directive;

typedef enum zli_target_option { // What .target may add to the architecture, besides texmode_independent.
    TARGET_TEXMODE_UNIFIED = 1,
    TARGET_DEBUG = 2,
    TARGET_MAP_F64_TO_F32 = 4,
} zli_target_option;

typedef enum zli_linkage { LINK_INTERNAL, LINK_VISIBLE, LINK_WEAK, LINK_COMMON, LINK_EXTERN } zli_linkage;

/// An address inside an initialiser: `size` bytes at `offset` get (address + addend) >> shift.
typedef struct zli_reference {
    uint64_t offset;
    int64_t addend;
    uint32_t index; // In the module's functions if is_function, and otherwise in its variables.
    uint8_t size, shift;
    bool is_function, is_generic;
} zli_reference;

typedef struct zli_variable {
    const char *name;
    const char *note;                      // On its type in C++ (support/note.h), or NULL.
    const char *source_name, *source_type; // The halves of its entry in a note, or NULL.
    const char
        *attributes; // NULL, or one of ".attribute(.unified(1, 2))", ".ptr .align 8" and "{width = 8}".
    uint8_t space, type, linkage; // type is that of one element.
    bool is_array;                // Or a vector. A dynamic .shared array is extern, with size 0.
    bool is_managed;
    bool is_result, is_parameter;
    uint8_t lanes;      // 2 or 4 for a vector or an array of them, and otherwise 1.
    uint32_t alignment; // As declared, or the natural one.
    uint64_t size;
    uint32_t offset;        // Of a kernel's parameter, in the packed arguments.
    uint32_t reg;           // Of a .reg parameter or result: its register.
    const uint8_t *initial; // The first initial_size bytes. The rest is zero.
    uint64_t initial_size;
    const zli_reference *references;
    uint32_t reference_count;
} zli_variable;

static inline uint64_t zli_scalar_bytes(const zli_variable *variable) {
    return (zli_types[variable->type].bits + 7) / 8;
}

/// The text that a function came from. A linked module has several.
typedef struct zli_source {
    const char *name, *text;
    size_t size;
    const struct zli_line_mark *marks; // They make finding a line cost the same anywhere.
    const struct zli_origin
        *origins; // Of text that was made from LLVM IR or by editing: see support/origin.h.
    size_t origin_count;
} zli_source;

typedef struct zli_function {
    const char *name;
    const char *note; // On a kernel's parameters (support/note.h), or NULL.
    const zli_source *source;
    uint32_t offset;               // Of its name in the source.
    uint32_t body_start, body_end; // What lies between its braces, in the source.
    uint8_t linkage;
    bool is_kernel, is_defined;
    bool is_address_taken; // By an initialiser, or by any instruction but a direct call.
    bool changes_module;   // Its body declares something of the module's, or takes a function's address.
    uint32_t alias;        // 0, or 1 + the index of the function that it names. Nothing refers to an alias.
    // The results come first, then the parameters, then the .local, .shared and .param variables of the body.
    const zli_variable *variables;
    uint32_t result_count, parameter_count, variable_count;
    uint32_t parameter_bytes; // Of a kernel's packed arguments.
    const zli_register *registers;
    const zli_label *labels;
    const zli_instruction *instructions;
    const zli_location *locations;
    const zli_directive *directives; // Those of its body, in order.
    uint32_t register_count, label_count, instruction_count, location_count, directive_count;
    const char *attributes;       // Its .attribute(...), or NULL.
    const char *tuning;           // The directives after its parameters that have no field here, or NULL.
    uint32_t required_block[3];   // .reqntid, or zeros.
    uint32_t max_block[3];        // .maxntid, or zeros.
    uint32_t required_cluster[3]; // .reqnctapercluster, or zeros.
    uint32_t max_cluster_blocks;  // .maxclusterrank, or 0.
    bool needs_cluster;           // .explicitcluster
    bool grid_counts_clusters;    // .blocksareclusters
} zli_function;

struct zl_module {
    atomic_uint references;
    zli_arena arena;
    ZLI_VECTOR(void *) long_arrays; // Too long to be worth copying into the arena.
    const zli_source *source;
    uint32_t version;      // 85 for PTX 8.5.
    uint32_t architecture; // 80 for sm_80.
    const char *target;    // "sm_90a"
    uint32_t address_bits;
    bool has_independent_textures; // texmode_independent
    uint8_t target_options;        // zli_target_option
    const zli_directive *directives;
    uint32_t directive_count;
    const zli_function *functions;
    const zli_variable *variables;
    uint32_t function_count, variable_count;
    zli_map function_index;   // From a name to an index in functions.
    struct zl_module **parts; // Of a linked module, which shares their memory.
    size_t part_count;
    bool is_outline;             // It lacks the bodies of some kernels: see outline.h.
    struct zli_outline *outline; // Where they are, unless it is linked from parts.
    struct zl_module *next_to_free;
    zl_module_info info; // Repeats some of the above, for lending.
    char target_options_text[80];
};

/// An empty module with one owner, or NULL.
struct zl_module *zli_module_create(void);
/// Fills in `info`, once all the rest is settled, and gives the module back.
struct zl_module *zli_module_finish(struct zl_module *module);
/// Adds an owner. zl_module_free takes one away.
struct zl_module *zli_module_retain(const struct zl_module *module);
/// Prints without the directives that lowering does not read, so the text changes only if the code may.
zl_status zli_module_print_bare(const struct zl_module *module, zl_bytes **text, zl_error **error);
/// The file, line, column and text at an offset.
zli_place zli_source_place(const zli_source *source, size_t offset);

#endif
