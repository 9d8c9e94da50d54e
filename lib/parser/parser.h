/* The parser's state, and what its files call in each other.
 *
 * A fault ends the parse with a longjmp, so nothing here returns a status. That is safe because all memory
 * belongs to the module's arena or to a field of the parser, and none to a stack frame. */
#ifndef ZLI_PARSER_H
#define ZLI_PARSER_H

#include "parser/table.h"
#include "support/memory.h"
#include "support/vector.h"

#include <setjmp.h>

typedef enum token_kind { // Punctuation of one character is that character.
    TOKEN_END = 0,
    TOKEN_NAME = 256,
    TOKEN_DOTTED, // A directive, a modifier or a selector, with its dot.
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_SHIFT_LEFT,
    TOKEN_SHIFT_RIGHT,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER_EQUAL,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_AND,
    TOKEN_OR,
} token_kind;

typedef enum constant_kind {
    CONSTANT_SIGNED,
    CONSTANT_UNSIGNED,
    CONSTANT_DOUBLE,
    CONSTANT_SINGLE
} constant_kind;

typedef struct constant {
    constant_kind kind;
    uint64_t bits;
} constant;

typedef enum symbol_kind {
    SYMBOL_REGISTERS, // `index` is the first slot. A range has `count` registers, and otherwise count is 0.
    SYMBOL_LOCAL,     // `index` in the function's variables.
    SYMBOL_VARIABLE,  // `index` in the module's variables.
    SYMBOL_LABEL,     // `index` in the function's labels.
    SYMBOL_TARGETS,   // `count` operands at `targets`.
    SYMBOL_PROTOTYPE, // What a call through a register may reach: `callees`.
} symbol_kind;

typedef struct signature {
    const zli_variable *formals; // The results, then the parameters.
    uint32_t result_count, parameter_count;
    zli_operand functions; // A list, if it comes from .calltargets.
    const char *tuning;    // What ends a .callprototype, or NULL.
} signature;

typedef struct actuals { // A list in parentheses, among the parser's elements.
    const char *at;
    uint32_t first, count;
} actuals;

typedef struct symbol { // A name that a function declares.
    zli_span name;
    uint8_t kind, type, lanes;
    bool is_sparse; // A range too long to have a slot for each register.
    uint32_t index, count;
    uint32_t shadowed; // 0, or 1 + the index of the symbol that it hides.
    union {
        const zli_operand *targets;
        const signature *callees;
    };
} symbol;

enum { RECENT_RANGE_BITS = 5 };

typedef struct recent_range { // What a look-up in the parser's ranges gave.
    uint64_t prefix;          // Its characters, the last lowest.
    uintptr_t range;
} recent_range;

typedef struct scope {
    uint32_t first_symbol, first_jump;
} scope;

typedef struct jump { // A use of a label that is not resolved yet.
    zli_operand *operand;
    zli_span name;
    const char *at;
} jump;

/// An operand as it is written, before the row gives it a role and a type.
typedef struct written {
    zli_operand operand; // Its type is its own: that of a register, and otherwise TYPE_NONE.
    const char *at;
    uint32_t first;      // Of a list's elements, in the parser's.
    uint8_t constant;    // The constant_kind of an immediate.
    uint8_t array_space; // Of the array, if a register holds the address of its element.
    bool is_element;     // array[index]
    bool is_targets;
    bool is_unified; // [address].unified
    bool is_plain;   // A scalar register with nothing before or after it.
} written;

typedef struct declarator { // The name of a parameter, until the function's body declares it.
    zli_span name;
    uint8_t lanes;
} declarator;

typedef struct loan { // A register that stands for one of the module's, in one instruction.
    uint32_t variable, reg;
    uint32_t bits; // The register that is loaded and stored: another only for a predicate.
} loan;

typedef struct parser {
    int kind; // Of the current token.
    zli_span token;
    struct zl_module *module;

    ZLI_VECTOR(zli_function) functions;
    ZLI_VECTOR(zli_variable) variables;
    ZLI_VECTOR(uint32_t) hoisted; // The module's variables that functions declared.
    ZLI_VECTOR(zli_directive) module_directives;
    zli_map variable_index, forms;
    zli_map files;             // From a file's number to its index in module_directives.
    const char *last_dwarf;    // The last @@DWARF line that was kept.
    zli_map module_registers;  // From the name of a .reg outside every function to its type.
    bool guesses_address_size; // The module does not state it.
    size_t spare_slots, expanded_names, gap_bytes, address_count, repeated_count;
    unsigned depth;

    // The function being read.
    zli_function function;
    ZLI_VECTOR(zli_variable) locals;
    ZLI_VECTOR(declarator) declarators;
    ZLI_VECTOR(zli_register) registers;
    ZLI_VECTOR(zli_label) labels;
    ZLI_VECTOR(zli_instruction) instructions;
    ZLI_VECTOR(zli_location) locations;
    ZLI_VECTOR(zli_directive) directives;
    zli_location location;
    bool has_new_location;
    const char *last_brace;

    // Its names.
    ZLI_VECTOR(symbol) symbols;
    ZLI_VECTOR(scope) scopes;
    ZLI_VECTOR(jump) jumps;
    ZLI_VECTOR(uint32_t) slots; // For each register declared: 0, or 1 + its index once it is used.
    zli_map names, ranges;      // To 1 + an index in symbols, or to 0 once out of scope.
    zli_map sparse_slots;
    recent_range recent_ranges[1 << RECENT_RANGE_BITS];

    // The statement being read.
    written operands[MAX_OPERANDS];
    unsigned operand_count;
    bool has_pair; // The first two operands are d|p.
    ZLI_VECTOR(written) elements;
    ZLI_VECTOR(zli_reference) references;
    ZLI_VECTOR(loan) loans;
    zli_text scratch, hint;

    zl_error **error;
    zl_status status;
    jmp_buf escape;
} parser;

// lexer.c
/// Ends the parse. `hint` may be NULL.
ZLI_PRINTF(5, 6)
_Noreturn void zli_parser_stop(parser *p, zl_status status, const char *at, const char *hint,
                               const char *format, ...);
_Noreturn void zli_parser_out_of_memory(parser *p);
/// "expected <what>, found <the current token>"
_Noreturn void zli_parser_expected(parser *p, const char *what);
void zli_lex_next(parser *p);
/// Stretches the current token, a name, over the modifiers that touch it.
void zli_lex_modifiers(parser *p);
/// Takes a string and appends it, without its quotes and escapes, to the scratch text.
void zli_lex_string(parser *p);
/// Appends the tokens from `first` up to the current one to `text`, in ASCII and without comments.
void zli_lex_copy(parser *p, const char *first, zli_text *text);
/// The same as a string in the module.
const char *zli_lex_keep(parser *p, const char *first);
/// A copy in the module of all that lies between two places, with '?' for what is not ASCII.
const char *zli_lex_keep_ascii(parser *p, const char *first, const char *end);
/// Whether all of `text` is one name, which modifiers follow if `is_mnemonic`.
bool zli_lex_is_name(const char *text, bool is_mnemonic);

#define CUDA_SOURCE_ADVICE "CUDA C++ goes to zl_source_compile, to zl.SourceModule, or in a file named .cu"
#define FAIL(p, at, ...) zli_parser_stop(p, ZL_ERROR_PTX, at, NULL, __VA_ARGS__)
#define FAIL_HINT(p, at, hint, ...) zli_parser_stop(p, ZL_ERROR_PTX, at, hint, __VA_ARGS__)
#define FAIL_LIMIT(p, at, ...) zli_parser_stop(p, ZL_ERROR_LIMIT, at, NULL, __VA_ARGS__)

static inline void need(parser *p, bool got_memory) {
    if (!got_memory) zli_parser_out_of_memory(p);
}
#define PUSH(p, vector, ...) need(p, ZLI_PUSH(&(p)->vector, __VA_ARGS__))
#define LAST(vector) ((vector).items[(vector).count - 1])

static inline void *allocate(parser *p, size_t count, size_t size) {
    void *memory = zli_arena_allocate(&p->module->arena, count, size);
    need(p, memory);
    return memory;
}
/// A copy in the module, or NULL if there are no items.
static inline void *keep_items(parser *p, const void *items, size_t count, size_t size) {
    return count ? memcpy(allocate(p, count, size), items, count * size) : NULL;
}
#define KEEP(p, vector) keep_items(p, (p)->vector.items, (p)->vector.count, sizeof *(p)->vector.items)
static inline char *keep_text(parser *p, zli_span text) {
    return memcpy(allocate(p, text.length + 1, 1), text.at, text.length);
}
// A name is copied wherever it is used: into printed text, symbols and messages.
static inline char *keep_name(parser *p, zli_span name) {
    if (name.length > MAX_NAME_BYTES)
        FAIL_LIMIT(p, p->token.at, "the name before this has %zu bytes, and the limit is %d", name.length,
                   MAX_NAME_BYTES);
    return keep_text(p, name);
}
static inline zli_text *clear_scratch(parser *p) {
    p->scratch.size = 0;
    zli_text_add(&p->scratch, "");
    return &p->scratch;
}
static inline zli_span scratch_span(parser *p) {
    need(p, !p->scratch.failed);
    return (zli_span){p->scratch.size ? p->scratch.data : "", p->scratch.size};
}
static inline uint32_t offset_of(const parser *p, const char *at) {
    return (uint32_t)(at - p->module->source->text);
}

/// A register that the text does not declare.
static inline uint32_t add_register(parser *p, const char *name, zli_type type) {
    PUSH(p, registers, (zli_register){name, type});
    return (uint32_t)p->registers.count - 1;
}

static inline bool is_word(const parser *p, const char *word) { return zli_span_is(p->token, word); }
static inline bool accept(parser *p, int kind) {
    if (p->kind != kind) return false;
    zli_lex_next(p);
    return true;
}
static inline bool accept_word(parser *p, const char *word) { return is_word(p, word) && accept(p, p->kind); }
static inline bool is_at_name(const parser *p) { return p->kind == TOKEN_NAME && !is_word(p, "WARP_SZ"); }
/// Takes a token of this kind and returns it. `what` is as in "';' after the operands".
static inline zli_span expect(parser *p, int kind, const char *what) {
    zli_span token = p->token;
    if (!accept(p, kind)) zli_parser_expected(p, what);
    return token;
}

// constant.c
constant zli_parse_constant(parser *p);
/// One number, with no operators, from 0 to `most`.
uint64_t zli_parse_count(parser *p, uint64_t most, const char *what);
/// The +4 or -4 that may follow a name, or 0.
int64_t zli_parse_offset(parser *p);
/// The bits of a constant as a `type`. False if it cannot be one. `loosely` lets a double be a .b32.
bool zli_constant_bits(constant value, zli_type type, bool loosely, uint64_t *bits);

// scope.c
void zli_scope_open(parser *p);
/// Resolves the labels of the innermost scope, and forgets its names.
void zli_scope_close(parser *p);
/// `at` is where to report a clash.
void zli_scope_declare(parser *p, symbol declared, const char *at);
/// One register if `count` is 0, and otherwise a range.
void zli_scope_declare_registers(parser *p, zli_span name, zli_type type, unsigned lanes, uint32_t count);
/// NULL if the function does not declare it. `number` gets a register's place in its range.
const symbol *zli_scope_find(parser *p, zli_span name, uint32_t *number);
/// The index of a register, which comes to exist at its first use.
uint32_t zli_scope_register(parser *p, const symbol *found, zli_span name, uint32_t number, unsigned lane);
/// Counts a range of variables or labels against the limit, since each of its names takes memory.
void zli_scope_allow_names(parser *p, zli_span prefix, uint32_t count);
/// The `number`th name of name<count>, in the module's memory.
zli_span zli_scope_numbered_name(parser *p, zli_span prefix, uint32_t number);

// declaration.c, initialiser.c
typedef struct array_shape {
    uint64_t lengths[MAX_DIMENSIONS + 1]; // A vector adds the last. The first is 0 if it is not given.
    unsigned count;
} array_shape;

/// Whether the current token can start a variable's declaration.
bool zli_parse_is_declaration(const parser *p);
void zli_parse_declaration(parser *p, zli_linkage linkage);
/// Appends to the parser's locals: one variable, or one for each element of a vector register.
void zli_parse_parameter(parser *p);
/// Takes what follows .attribute, and says whether it has .managed. `*others` gets the rest, if there is any.
bool zli_parse_attributes(parser *p, const char **others);
/// Reads what follows the =. `index` is the one that the variable will have in the module.
void zli_parse_initialiser(parser *p, zli_variable *variable, uint32_t index, array_shape *shape);

// operand.c
void zli_parse_operand(parser *p, written *operand);
/// Takes the selector of a video instruction, such as .b10, which follows the register `name`.
uint16_t zli_parse_selector(parser *p, zli_span name);
/// The variable that an operand names, or NULL.
const zli_variable *zli_operand_variable(const parser *p, const zli_operand *operand);

// check.c
/// Checks the parser's operands against a form, and returns them in the module's memory.
zli_operand *zli_check_operands(parser *p, const zli_form *form);
/// Checks one register or constant, which is the `number`th operand of `mnemonic`.
zli_operand zli_check_scalar(parser *p, const zli_mnemonic *mnemonic, unsigned number, const written *operand,
                             zli_rule rule);

// legacy.c
/// The mnemonic with the modifiers that an old version or target implies.
zli_span zli_legacy_mnemonic(parser *p, zli_span text);
/// Takes the [2] of .const[2].
void zli_legacy_skip_bank(parser *p);
/// Makes a parameter of the last local, which a kernel has declared in its body.
void zli_legacy_adopt_parameter(parser *p, const char *at);
/// Turns a .reg outside every function into the variable that keeps it.
void zli_legacy_declare_register(parser *p, const char *at, zli_variable *variable);
/// If `name` is such a register, gives one that has its value.
bool zli_legacy_borrow_register(parser *p, zli_span name, zli_operand *operand);
/// Stores those that the instruction has written.
void zli_legacy_return_registers(parser *p, const zli_instruction *user, const char *at);

// directive.c
/// Takes a directive of those that are only kept for printing, unless the current token starts none.
bool zli_parse_kept_directive(parser *p);
/// Takes the strings after .pragma, and its semicolon.
void zli_parse_pragma(parser *p);
/// Adds one to the function being read, before its next instruction, or else to the module.
void zli_keep_directive(parser *p, zli_directive directive);
/// Once the module is read: gives the places in a function the names of their files.
void zli_name_files(parser *p, zli_function *function);

// instruction.c, call.c, function.c, parse.c
/// The first row that a mnemonic fits. It is reported at `at`.
const zli_form *zli_find_form(parser *p, zli_span text, const char *at);
/// Checks the parser's operands, of which there are `count` with d|p as one, and puts them in `instruction`.
void zli_check_instruction(parser *p, const zli_form *form, const char *at, int count,
                           zli_instruction *instruction);
/// The operands of a call. `called` is what a call through a register must fit.
zli_operand *zli_check_call(parser *p, const zli_mnemonic *mnemonic, actuals results, const written *callee,
                            actuals arguments, const signature *called);
/// An instruction, or a label with what it names. The current token is a name or @.
void zli_parse_statement(parser *p);
/// Appends an instruction that the text implies, with `operands` already checked.
void zli_parse_imply(parser *p, const char *mnemonic, const char *at, const zli_operand *operands,
                     unsigned count);
zli_operand *zli_parse_call(parser *p, const zli_mnemonic *mnemonic);
void zli_parse_call_targets(parser *p, zli_span name);
void zli_parse_prototype(parser *p, zli_span name);
/// The index of the function that the next token names.
uint32_t zli_parse_function_name(parser *p);
/// The current token is .entry or .func.
void zli_parse_function(parser *p, zli_linkage linkage);
void zli_parse_alias(parser *p);
/// Takes a directive that may stand both in a module and in a function's body.
bool zli_parse_common_directive(parser *p);
/// Frees all but the module.
void zli_parser_free(parser *p);

#endif
