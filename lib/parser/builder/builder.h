/* The state of a zl_builder, and what its files call in each other.
 *
 * A builder holds a parser that reads no text. Instructions go through that parser's checker, and a
 * declaration is tried by printing it alone and parsing that. A fault ends the call with the parser's
 * longjmp, so a call changes the builder only once nothing more can fail. */
#ifndef ZLI_PARSER_BUILDER_H
#define ZLI_PARSER_BUILDER_H

#include "parser/parser.h"
#include "support/sized.h"
#include "zl/build.h"

typedef struct statement { // Something that was added to a body.
    enum { STATEMENT_INSTRUCTION, STATEMENT_LABEL, STATEMENT_DIRECTIVE } kind;
    uint32_t slot;
    union {
        zli_instruction instruction;
        uint32_t label;
        const zli_directive *directive;
    };
} statement;

// Statements go into slots. The first is the start, each instruction of the original has three, and the last
// is the end.
enum { SLOT_START, SLOT_BEFORE, SLOT_INSTEAD, SLOT_AFTER, SLOTS_FOR_EACH = 3 };
static inline uint32_t slot_of(uint32_t instruction, uint32_t which) {
    return SLOTS_FOR_EACH * instruction + which;
}

// What a new label has for its instruction.
#define LABEL_UNPLACED UINT32_MAX
#define LABEL_PLACED (UINT32_MAX - 1)

typedef struct body { // The changes to one function. Its original instructions stay in its zli_function.
    bool is_open;     // The vectors below have been filled from the original.
    ZLI_VECTOR(zli_variable) variables; // In the order of their indices.
    ZLI_VECTOR(zli_variable) formals;   // The results and then the parameters, for checking calls.
    ZLI_VECTOR(zli_register) registers;
    ZLI_VECTOR(zli_label) labels;
    ZLI_VECTOR(statement) statements;
    bool *is_removed; // For each instruction of the original.
    uint32_t slot;    // Where the next statement goes.
} body;

typedef ZLI_VECTOR(zli_reference) reference_list;

enum { FRAGMENT_BYTES = 64 };

struct zl_builder {
    parser p; // It has the functions, the variables and the module's directives.
    zl_module *original;
    zl_module *trial; // What the last declaration became.
    ZLI_VECTOR(body) bodies;
    ZLI_VECTOR(reference_list) references; // For each variable: its addresses, once one has been added.
    zli_map names;                         // To 1, or to 0 once a function has given the name up.
    zli_map file_names;                    // One copy of each.
    uint64_t register_types;               // A bit for each zli_type that a register is known to take.

    // The call in progress.
    const char *call, *subject;
    zl_error *fault, **error;
    zli_arena scratch;
};

/// Starts a public call, and returns from it if anything fails.
#define BEGIN_CALL(builder, error)                                                                           \
    if (!zli_builder_begin(builder, __func__, error)) return ZL_ERROR_ARGUMENT;                              \
    if (setjmp((builder)->p.escape)) return zli_builder_failure(builder)
#define REFUSE_CALL(builder, ...)                                                                            \
    zli_parser_stop(&(builder)->p, ZL_ERROR_ARGUMENT, nowhere(builder), NULL, __VA_ARGS__)

/// The parser's text is "!-" and then room for a fragment, so that an operand can point at how it is negated.
static inline const char *negation(const zl_builder *builder, bool is_predicate) {
    return builder->p.module->source->text + !is_predicate;
}
static inline const char *nowhere(const zl_builder *builder) { return builder->p.module->source->text + 2; }
static inline bool is_given(const char *text) { return text && *text; }

// state.c
bool zli_builder_begin(zl_builder *builder, const char *call, zl_error **error);
/// Hands the fault to the caller, with the call's name.
zl_status zli_builder_failure(zl_builder *builder);
/// Ends the call if `status`, whose error went to the builder's `fault`, is one.
void zli_builder_require(zl_builder *builder, zl_status status);
/// Copies a description that the caller gave.
void zli_builder_read(zl_builder *builder, zli_sized type, const void *info, void *to);
void zli_builder_take_name(zl_builder *builder, const char *name);
void zli_builder_check_index(zl_builder *builder, uint32_t index, size_t count, const char *what);
/// The changes to a function, which later faults of this call then name.
body *zli_builder_open(zl_builder *builder, uint32_t function);
/// The same, for a function that must have a body.
body *zli_builder_open_body(zl_builder *builder, uint32_t function);
/// Prints and parses a module of only these parts, any of which may be NULL. It lives until the next trial.
const zl_module *zli_builder_try(zl_builder *builder, const zli_function *function,
                                 const zli_variable *variable, const zli_directive *directive);
/// A copy that lives as long as the builder, or NULL for NULL and "".
const char *zli_builder_keep(zl_builder *builder, const char *text);

// declare.c
/// A type that a register can have.
zli_type zli_builder_register_type(zl_builder *builder, const char *type);
/// Makes room for one more register, and gives it without counting it. `name` may be NULL.
zli_register *zli_builder_next_register(zl_builder *builder, body *changes, zli_type type, const char *name);

#endif
