/* From a builder to a module: each function's changes are merged with its original in one pass, and the
 * result is printed and parsed. So a built module has a text, as the cache, the worker and NVIDIA's driver
 * need. */
#include "parser/builder/builder.h"

#include "parser/draft.h"

typedef struct merger { // Of one function. Its arrays have room for all that can be added.
    const zli_function *original;
    const body *changes;
    const uint32_t *first, *next; // For each slot and each statement: 0, or 1 + the index of a statement.
    zli_instruction *instructions;
    zli_directive *directives;
    zli_label *labels;
    uint32_t instruction_count, directive_count, label_count;
    const zli_directive *original_place; // The original's last .loc so far.
    bool is_displaced;                   // A .loc that was added has come since.
} merger;

static void *scratch(zl_builder *builder, size_t count, size_t size) {
    void *memory = zli_arena_allocate(&builder->scratch, count, size);
    need(&builder->p, memory);
    return memory;
}

static void put_directive(merger *m, zli_directive directive) {
    directive.instruction = m->instruction_count;
    m->directives[m->directive_count++] = directive;
}

static void put_slot(merger *m, uint32_t slot) {
    for (uint32_t i = m->first[slot]; i; i = m->next[i - 1]) {
        const statement *each = &m->changes->statements.items[i - 1];
        if (each->kind == STATEMENT_INSTRUCTION) {
            m->instructions[m->instruction_count++] = each->instruction;
        } else if (each->kind == STATEMENT_LABEL) {
            m->labels[each->label].instruction = m->instruction_count;
        } else {
            put_directive(m, *each->directive);
            m->is_displaced |= each->directive->kind == DIRECTIVE_LOC;
        }
    }
}

// One instruction takes over the guard. Anything more is skipped by a branch, since it may write the guard.
static void put_replacement(zl_builder *builder, merger *m, uint32_t index) {
    const zli_instruction *replaced = &m->original->instructions[index];
    uint32_t slot = slot_of(index, SLOT_INSTEAD), first = m->first[slot];
    if (!first || !replaced->guard) {
        put_slot(m, slot);
        return;
    }
    const statement *only = m->next[first - 1] ? NULL : &m->changes->statements.items[first - 1];
    if (only && only->kind == STATEMENT_INSTRUCTION &&
        (!only->instruction.guard || (only->instruction.guard == replaced->guard &&
                                      only->instruction.guard_is_negated == replaced->guard_is_negated))) {
        zli_instruction *guarded = &m->instructions[m->instruction_count++];
        *guarded = only->instruction;
        guarded->guard = replaced->guard;
        guarded->guard_is_negated = replaced->guard_is_negated;
        return;
    }
    zli_operand *past = scratch(builder, 1, sizeof *past);
    *past = (zli_operand){.kind = OPERAND_LABEL, .role = ROLE_A, .index = m->label_count++};
    m->instructions[m->instruction_count++] =
        (zli_instruction){&zli_find_form(&builder->p, zli_span_of("bra"), nowhere(builder))->mnemonic,
                          past,
                          replaced->offset,
                          replaced->guard,
                          .operand_count = 1,
                          .guard_is_negated = !replaced->guard_is_negated};
    put_slot(m, slot);
    m->labels[past->index] = (zli_label){"$skip", m->instruction_count};
}

// An instruction of the original keeps its place in the source, whatever was added before it.
static void restore_place(merger *m, const zli_instruction *instruction) {
    if (!m->is_displaced) return;
    m->is_displaced = !m->original_place;
    zli_place place = zli_source_place(m->original->source, instruction->offset);
    zli_directive in_ptx = {.location = {.file = place.file, place.line, place.column}};
    put_directive(m, m->original_place ? *m->original_place : in_ptx);
}

// Whether a directive speaks of the next instruction alone, and so stays with it or goes with it.
static bool is_bound(const zli_directive *directive) {
    return directive->kind == DIRECTIVE_PROTOTYPE ||
           (directive->kind == DIRECTIVE_PRAGMA && strstr(directive->text, "used_bytes_mask"));
}

static void put_original_directives(merger *m, uint32_t first, uint32_t end, bool bound) {
    for (uint32_t i = first; i < end; i++) {
        const zli_directive *each = &m->original->directives[i];
        if (is_bound(each) != bound) continue;
        put_directive(m, *each);
        if (each->kind != DIRECTIVE_LOC) continue;
        m->original_place = each;
        m->is_displaced = false;
    }
}

static void merge(zl_builder *builder, merger *m) {
    const zli_function *original = m->original;
    put_slot(m, SLOT_START);
    for (uint32_t i = 0, label = 0, end = 0;; i++) {
        for (; label < original->label_count && original->labels[label].instruction == i; label++)
            m->labels[label].instruction = m->instruction_count;
        uint32_t first = end;
        while (end < original->directive_count && original->directives[end].instruction == i) end++;
        put_original_directives(m, first, end, false);
        put_slot(m, slot_of(i, SLOT_BEFORE));
        if (i == original->instruction_count) return;
        if (m->changes->is_removed[i]) {
            put_replacement(builder, m, i);
        } else {
            restore_place(m, &original->instructions[i]);
            put_original_directives(m, first, end, true);
            m->instructions[m->instruction_count++] = original->instructions[i];
        }
        put_slot(m, slot_of(i, SLOT_AFTER));
    }
}

static void check_labels(zl_builder *builder, const body *changes, const zli_operand *operands,
                         uint32_t count) {
    for (const zli_operand *each = operands; count && each < operands + count; each++) {
        if (each->kind == OPERAND_LIST) check_labels(builder, changes, each->elements, each->index);
        if (each->kind == OPERAND_LABEL && changes->labels.items[each->index].instruction == LABEL_UNPLACED)
            FAIL(&builder->p, nowhere(builder), "the label %.200s is used, and was never placed",
                 changes->labels.items[each->index].name);
    }
}

static const char *note_on_parameters(zl_builder *builder, const zli_function *function) {
    zli_text *note = clear_scratch(&builder->p);
    bool says_anything = false;
    for (uint32_t i = 0; i < function->variable_count; i++) {
        const zli_variable *each = &function->variables[i];
        if (!each->is_parameter) continue;
        says_anything |= is_given(each->source_name) || is_given(each->source_type);
        zli_text_format(note, "%s%s=%s", note->size ? "; " : "", each->source_name ? each->source_name : "",
                        each->source_type ? each->source_type : "");
    }
    zli_span text = scratch_span(&builder->p);
    return says_anything ? memcpy(scratch(builder, text.length + 1, 1), text.at, text.length) : NULL;
}

static void apply_changes(zl_builder *builder, zli_function *function, const body *changes) {
    builder->subject = function->name;
    size_t added = changes->statements.count, both = function->instruction_count + added;
    uint32_t *first = scratch(builder, slot_of(function->instruction_count, SLOT_BEFORE) + 1, sizeof *first);
    uint32_t *next = scratch(builder, added, sizeof *next);
    size_t directive_room = function->directive_count, skip_room = 0;
    bool adds_directive = false;
    for (size_t i = added; i-- > 0;) {
        const statement *each = &changes->statements.items[i];
        if (each->kind == STATEMENT_INSTRUCTION)
            check_labels(builder, changes, each->instruction.operands, each->instruction.operand_count);
        adds_directive |= each->kind == STATEMENT_DIRECTIVE;
        skip_room += !first[each->slot];
        next[i] = first[each->slot];
        first[each->slot] = (uint32_t)i + 1;
    }
    if (adds_directive) directive_room += both;
    merger m = {function,
                changes,
                first,
                next,
                scratch(builder, both, sizeof(zli_instruction)),
                scratch(builder, directive_room, sizeof(zli_directive)),
                scratch(builder, changes->labels.count + skip_room, sizeof(zli_label)),
                .label_count = (uint32_t)changes->labels.count};
    if (m.label_count) memcpy(m.labels, changes->labels.items, m.label_count * sizeof *m.labels);
    merge(builder, &m);
    function->instructions = m.instructions;
    function->instruction_count = m.instruction_count;
    function->directives = m.directives;
    function->directive_count = m.directive_count;
    function->labels = m.labels;
    function->label_count = m.label_count;
    function->registers = changes->registers.items;
    function->register_count = (uint32_t)changes->registers.count;
    function->variables = changes->variables.items;
    function->variable_count = (uint32_t)changes->variables.count;
    function->note = note_on_parameters(builder, function);
}

static void make_draft(zl_builder *builder, zl_module *draft) {
    const parser *p = &builder->p;
    zli_function *functions = scratch(builder, p->functions.count, sizeof *functions);
    for (size_t i = 0; i < p->functions.count; i++) {
        functions[i] = p->functions.items[i];
        builder->subject = functions[i].name;
        if (functions[i].alias)
            zli_builder_check_index(builder, functions[i].alias - 1, p->functions.count, "function");
        if (builder->bodies.items[i].is_open)
            apply_changes(builder, &functions[i], &builder->bodies.items[i]);
    }
    zli_copy_header(draft, p->module);
    draft->functions = functions;
    draft->function_count = (uint32_t)p->functions.count;
    draft->variables = p->variables.items;
    draft->variable_count = (uint32_t)p->variables.count;
    draft->directives = p->module_directives.items;
    draft->directive_count = (uint32_t)p->module_directives.count;
}

static zl_status finish(zl_builder *builder, zl_module **module) {
    if (setjmp(builder->p.escape)) return zli_builder_failure(builder);
    if (!module) REFUSE_CALL(builder, "it needs a place for the module");
    zl_module draft = {0};
    make_draft(builder, &draft);
    return zli_draft_finish(&draft, builder->p.module->source->name, module, builder->error);
}

zl_status zl_builder_finish(zl_builder *builder, zl_module **module, zl_error **error) {
    if (module) *module = NULL;
    if (!zli_builder_begin(builder, __func__, error)) return ZL_ERROR_ARGUMENT;
    zl_status status = finish(builder, module);
    zli_arena_free(&builder->scratch);
    return status;
}
