// A module of some functions and of all that they reach.
#include "zl/build.h"

#include "parser/draft.h"
#include "parser/outline.h"
#include "parser/renumber.h"
#include "parser/visit.h"

typedef struct extraction { // Its symbols are the module's functions, and then its variables.
    const zl_module *whole;
    uint32_t *numbers; // For each symbol: whether it is reached, and later its new index.
    uint32_t *reached; // The symbols, in the order found.
    uint32_t reached_count;
    zli_arena arena;
} extraction;

static void reach(void *user, zli_operand_kind kind, uint32_t index) {
    extraction *e = user;
    if (kind != OPERAND_FUNCTION && kind != OPERAND_VARIABLE) return;
    uint32_t symbol = kind == OPERAND_FUNCTION ? index : e->whole->function_count + index;
    if (!e->numbers[symbol]) e->reached[e->reached_count++] = symbol;
    e->numbers[symbol] = true;
}

static bool calls_through_pointer(const zli_function *function) {
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const zli_instruction *each = &function->instructions[i];
        if (strcmp(each->mnemonic->opcode, "call") == 0 && each->operands[1].kind == OPERAND_REGISTER)
            return true;
    }
    return false;
}

// The host may read a function's address from a variable, and pass it to the kernel.
static void reach_tables(extraction *e) {
    for (uint32_t i = 0; i < e->whole->variable_count; i++)
        for (uint32_t j = 0; j < e->whole->variables[i].reference_count; j++) {
            const zli_reference *each = &e->whole->variables[i].references[j];
            if (each->is_function && !e->whole->functions[each->index].is_kernel)
                reach(e, OPERAND_VARIABLE, i);
        }
}

static void follow(extraction *e) {
    const zl_module *whole = e->whole;
    bool has_tables = false;
    for (uint32_t i = 0; i < e->reached_count; i++) {
        if (e->reached[i] >= whole->function_count) {
            zli_visit_variable(&whole->variables[e->reached[i] - whole->function_count],
                               (zli_visitor){reach, e});
            continue;
        }
        const zli_function *function = &whole->functions[e->reached[i]];
        zli_visit_function(function, (zli_visitor){reach, e});
        if (function->alias) reach(e, OPERAND_FUNCTION, function->alias - 1);
        if (has_tables || !calls_through_pointer(function)) continue;
        reach_tables(e);
        has_tables = true;
    }
}

static bool make_draft(extraction *e, zl_module *draft) {
    const zl_module *whole = e->whole;
    zli_function *functions = zli_arena_allocate(&e->arena, whole->function_count, sizeof *functions);
    zli_variable *variables = zli_arena_allocate(&e->arena, whole->variable_count, sizeof *variables);
    if (!functions || !variables) return false;
    uint32_t *variable_numbers = e->numbers + whole->function_count;
    for (uint32_t i = 0; i < whole->function_count; i++)
        if (e->numbers[i]) functions[e->numbers[i] = draft->function_count++] = whole->functions[i];
    for (uint32_t i = 0; i < whole->variable_count; i++)
        if (variable_numbers[i])
            variables[variable_numbers[i] = draft->variable_count++] = whole->variables[i];
    zli_numbering numbering = {e->numbers, variable_numbers};
    for (uint32_t i = 0; i < draft->function_count; i++) {
        if (functions[i].alias) functions[i].alias = e->numbers[functions[i].alias - 1] + 1;
        if (!zli_renumber_function(&e->arena, &functions[i], numbering)) return false;
    }
    for (uint32_t i = 0; i < draft->variable_count; i++)
        if (!zli_renumber_variable(&e->arena, &variables[i], numbering)) return false;
    zli_copy_header(draft, whole);
    draft->functions = functions;
    draft->variables = variables;
    draft->directives = whole->directives;
    draft->directive_count = whole->directive_count;
    return e->reached_count == whole->function_count + whole->variable_count ||
           zli_drop_dwarf(&e->arena, draft);
}

static zl_status extract(extraction *e, const char *const *names, size_t count, zl_module **extracted,
                         zl_error **error) {
    size_t symbol_count = (size_t)e->whole->function_count + e->whole->variable_count;
    e->numbers = zli_arena_allocate(&e->arena, symbol_count, sizeof *e->numbers);
    e->reached = zli_arena_allocate(&e->arena, symbol_count, sizeof *e->reached);
    if (!e->numbers || !e->reached) return zli_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        uint32_t function;
        zl_status status = zl_module_find_function(e->whole, names[i], &function, error);
        if (status) return status;
        reach(e, OPERAND_FUNCTION, function);
    }
    follow(e);
    zl_module draft = {0};
    if (!make_draft(e, &draft)) return zli_out_of_memory(error);
    return zli_draft_finish(&draft, e->whole->source->name, extracted, error);
}

zl_status zl_module_extract(const zl_module *module, const char *const *names, size_t count,
                            zl_module **extracted, zl_error **error) {
    if (extracted) *extracted = NULL;
    if (!module || !names || !count || !extracted)
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "zl_module_extract needs a module, at least one name, and a place for the result");
    zl_module *whole = NULL;
    zl_status status = zli_expand(module, NULL, &whole, error);
    extraction e = {whole};
    if (!status) status = extract(&e, names, count, extracted, error);
    zli_arena_free(&e.arena);
    zl_module_free(whole);
    return status;
}
