// The translation of one PTX function, as its own instructions see it: calls, branches, and ending the
// thread.
#ifndef ZLI_FUNCTION_H
#define ZLI_FUNCTION_H

#include "lower/translate/operands.h"
#include "lower/translate/plan.h"

typedef struct register_state {
    value slot;       // Its place on the stack, made on first need.
    value known;      // What it holds, if `segment` is the current one.
    uint32_t segment; // A run of instructions from one label to the next, from 1.
    uint32_t writes;
    bool needs_slot; // False if it is written, unguarded, before all its reads, within one segment.
    const zli_operand *constant; // If the register is only ever set to one immediate, that.
} register_state;

typedef struct translation {
    planned_function *planned;
    register_state *registers;
    value *variables; // Pointers to the function's own variables, made on first need.
    struct contraction *contractions;
    zli_map *capped;      // From the result of a min(x, 1) to x. Made on first need.
    value thread_storage; // A pointer to the plan's thread_bytes, or NULL.
    value carry;          // The address of the i1 carry flag.
    block *labels;
    block returned, exited;
    uint32_t segment;
    bool is_guarded;
} translation;

/// Makes the IR of every planned function. Each takes a zli_thread, and then what zli_passed_type says.
void zli_translate(builder *ir);

/// Makes a function the current one, and starts its IR.
void zli_begin_function(builder *ir, planned_function *planned);
typedef void instruction_visitor(builder *ir, const zli_instruction *instruction, void *user);
/// Makes the blocks of the current function's labels and guards, and has `visit` build each instruction but a
/// guarded bra. It ends where the function returns.
void zli_walk_body(builder *ir, instruction_visitor *visit, void *user);

/// Whether a function of the IR is one of the PTX, and no kernel or helper.
bool zli_is_ptx_function(value function);

/// The type in which a parameter or a result is passed. NULL if a pointer to the caller's copy is passed.
type zli_passed_type(builder *ir, const zli_variable *variable);

/// Finds which registers need no stack slot.
void zli_survey_registers(builder *ir);
/// Finds which products are fused with their additions. It follows the survey of registers.
void zli_plan_contractions(builder *ir);
/// A source operand's value.
value zli_read_operand(builder *ir, const zli_operand *operand);
void zli_write_operand(builder *ir, const zli_operand *operand, value x);
/// The pointer that an operand in brackets stands for, and the space that it turned out to be in.
value zli_read_address(builder *ir, const zli_operand *operand, zli_space *space);
/// A pointer to one of the current function's .local or .param variables.
value zli_local_variable(builder *ir, uint32_t index);

/// The handle that a .texref, .samplerref or .surfref holds.
value zli_read_reference(builder *ir, const zli_operand *operand);
value zli_read_special(builder *ir, const zli_operand *operand);

static inline uint32_t zli_list_length(const zli_operand *operand) {
    return operand->kind == OPERAND_LIST ? operand->index : 0;
}

/// A function of CUDA's that modules declare and zl supplies.
typedef struct builtin {
    const char *name;
    // The result, then the parameters: p is a pointer, 4 and 8 are integers, - is none. s, E and P are
    // structs: dim3, cudaExtent and cudaPitchedPtr.
    const char *shape;
    const char *runtime_name;
    unsigned runtime_count; // How many of the parameters it is given.
    uint32_t needs;
    bool ends_thread;
    bool has_last_error; // Its first argument is the place of the thread's last error.
} builtin;

const builtin *zli_find_builtin(const zli_function *declared);

#endif
