// The statements of a function's body that start with a name: instructions and labels.
#include "parser/parser.h"

enum { ANY_COUNT = -1 };

// Where a word of the mnemonic is in the source. A mnemonic with spaces in it was put together elsewhere.
static const char *place_of(zli_span text, const char *at, const char *word) {
    return text.at == at ? word : at;
}

static void describe(parser *p, zli_span text, const zli_words *words, zli_mnemonic *mnemonic) {
    uint16_t *order = allocate(p, words->count, sizeof *order);
    *mnemonic = (zli_mnemonic){
        .text = keep_name(p, text), .opcode = keep_name(p, words->opcode), .vector = 1, .order = order};
    for (unsigned i = 0, type_count = 0; i < words->count; i++) {
        if (words->types[i] && type_count < ZLI_COUNT(mnemonic->types))
            mnemonic->types[type_count++] = words->types[i];
        if (zli_shape_spelled(words->words[i], &mnemonic->shape)) continue;
        zli_modifier modifier = words->types[i] ? MOD_NONE : zli_modifier_spelled(words->words[i]);
        if (!modifier) continue;
        if (!mnemonic->space) mnemonic->space = words->spaces[i];
        if (modifier == MOD_V2 || modifier == MOD_V4 || modifier == MOD_V8)
            mnemonic->vector = (uint8_t)(words->words[i].at[1] - '0');
        order[mnemonic->modifier_count++] = modifier;
        mnemonic->modifiers[modifier / 64] |= UINT64_C(1) << modifier % 64;
    }
}

_Noreturn static void fail_mnemonic(parser *p, zli_span text, const char *at, const zli_words *words) {
    zli_text *message = clear_scratch(p);
    const char *word = zli_words_explain(words, message, &p->hint);
    need(p, !message->failed && !p->hint.failed);
    FAIL_HINT(p, place_of(text, at, word), p->hint.data, "%s", message->data);
}

// The first row that fits the mnemonic and takes `count` operands. NULL if only the count is wrong.
static const zli_form *decode(parser *p, zli_span text, const char *at, int count) {
    zli_words words;
    zli_fit fit;
    if (!zli_words_split(text, &words))
        FAIL_LIMIT(p, at, "more modifiers than the limit of %d", MAX_MODIFIERS);
    zli_form *form = allocate(p, 1, sizeof *form);
    describe(p, text, &words, &form->mnemonic);
    for (size_t row = zli_row_next(words.opcode, 0); row < zli_row_count;
         row = zli_row_next(words.opcode, row + 1)) {
        if (!zli_row_fits(&zli_rows[row], &words, false, &fit)) continue;
        form->mnemonic.form = (uint16_t)row;
        if (!zli_form_read_rules(form, &words, &fit))
            zli_parser_stop(p, ZL_ERROR_UNSUPPORTED, at, NULL, "zl's table has a malformed row: %s",
                            zli_rows[row].pattern);
        if (count == ANY_COUNT || (count >= form->fewest && count <= form->most)) return form;
    }
    if (count == ANY_COUNT) fail_mnemonic(p, text, at, &words);
    return NULL;
}

static const zli_form *stored_form(const uintptr_t *value) { return (const zli_form *)*value; }

const zli_form *zli_find_form(parser *p, zli_span text, const char *at) {
    const uintptr_t *found = zli_map_find(&p->forms, text.at, text.length);
    if (found) return stored_form(found);
    zli_span modern = zli_legacy_mnemonic(p, text);
    const zli_form *form = decode(p, modern, at, ANY_COUNT);
    if (zli_has(&form->mnemonic, MOD_L2_CACHE_HINT) && form->mnemonic.space > SPACE_GLOBAL &&
        !zli_has(&form->mnemonic, MOD_GLOBAL) && !form->is_unchecked)
        FAIL(p, at, ".L2::cache_hint applies only to global memory");
    const char *key = modern.at == text.at ? form->mnemonic.text : keep_name(p, text);
    need(p, zli_map_put(&p->forms, key, text.length, (uintptr_t)form));
    return form;
}

// A few mnemonics have a second row with another number of operands. It is stored under "mnemonic count".
static const zli_form *find_counted_form(parser *p, const zli_form *first, const char *at, int count) {
    zli_text_format(clear_scratch(p), "%s %d", first->mnemonic.text, count);
    zli_span key = scratch_span(p);
    const uintptr_t *found = zli_map_find(&p->forms, key.at, key.length);
    if (found) return stored_form(found);
    const zli_form *form = decode(p, zli_span_of(first->mnemonic.text), at, count);
    if (form) {
        need(p, zli_map_put(&p->forms, keep_name(p, key), key.length, (uintptr_t)form));
        return form;
    }
    at = count > first->most ? p->operands[first->most + (p->has_pair && first->most)].at : p->token.at;
    if (first->fewest != first->most)
        FAIL(p, at, "%s takes %u or %u operands, found %d", first->mnemonic.opcode, first->fewest,
             first->most, count);
    FAIL(p, at, "%s takes %u operand%s, found %d", first->mnemonic.opcode, first->most,
         first->most == 1 ? "" : "s", count);
}

void zli_check_instruction(parser *p, const zli_form *form, const char *at, int count,
                           zli_instruction *instruction) {
    if (count < form->fewest || count > form->most) form = find_counted_form(p, form, at, count);
    instruction->mnemonic = &form->mnemonic;
    instruction->operands = zli_check_operands(p, form);
    instruction->operand_count = (uint8_t)p->operand_count;
}

static void add_instruction(parser *p, zli_instruction *instruction, const char *at) {
    if (p->has_new_location) PUSH(p, locations, p->location);
    p->has_new_location = false;
    instruction->location = (uint32_t)p->locations.count;
    instruction->offset = offset_of(p, at);
    PUSH(p, instructions, *instruction);
}

void zli_parse_imply(parser *p, const char *mnemonic, const char *at, const zli_operand *operands,
                     unsigned count) {
    zli_instruction instruction = {.mnemonic = &zli_find_form(p, zli_span_of(mnemonic), at)->mnemonic,
                                   .operands = keep_items(p, operands, count, sizeof *operands),
                                   .operand_count = (uint8_t)count};
    add_instruction(p, &instruction, at);
}

static void add_jump(parser *p, zli_operand *operand, zli_role role, zli_span name, const char *at) {
    *operand = (zli_operand){.kind = OPERAND_LABEL, .role = role};
    PUSH(p, jumps, (jump){operand, name, at});
}

// Returns their number, counting d|p as one.
static int parse_operands(parser *p) {
    int count = 0;
    p->operand_count = 0;
    p->has_pair = false;
    if (p->kind == ';') return 0;
    do {
        if (p->operand_count + 1 >= MAX_OPERANDS)
            FAIL_LIMIT(p, p->token.at, "more operands than the limit of %d", MAX_OPERANDS - 1);
        zli_parse_operand(p, &p->operands[p->operand_count++]);
        if (count++ == 0 && p->operands[0].operand.kind != OPERAND_IMMEDIATE && accept(p, '|')) {
            zli_parse_operand(p, &p->operands[p->operand_count++]);
            p->has_pair = true;
        }
    } while (accept(p, ','));
    if (p->kind != ';') zli_parser_expected(p, "',' or ';' after an operand");
    return count;
}

static zli_span join_spaced_modifiers(parser *p, zli_span start) {
    zli_text_append(clear_scratch(p), start.at, start.length);
    for (; p->kind == TOKEN_DOTTED; zli_lex_next(p))
        zli_text_append(&p->scratch, p->token.at, p->token.length);
    zli_span joined = scratch_span(p);
    return (zli_span){keep_name(p, joined), joined.length};
}

static void parse_instruction(parser *p, zli_span text, zli_instruction *instruction) {
    const char *at = text.at;
    if (p->kind == '[' && zli_span_is(text, "ld.const")) zli_legacy_skip_bank(p);
    if (p->kind == TOKEN_DOTTED) text = join_spaced_modifiers(p, text);
    const zli_form *form = zli_find_form(p, text, at);
    instruction->mnemonic = &form->mnemonic;
    if (form->rules[0].flags & RULE_CALL) {
        instruction->operands = zli_parse_call(p, &form->mnemonic);
        instruction->operand_count = 3;
    } else if (form->rules[0].flags & RULE_LABEL) {
        zli_operand *target = allocate(p, 1, sizeof *target);
        zli_span name = expect(p, TOKEN_NAME, "a label");
        add_jump(p, target, form->rules[0].role, name, name.at);
        instruction->operands = target;
        instruction->operand_count = 1;
    } else {
        zli_check_instruction(p, form, at, parse_operands(p), instruction);
    }
    add_instruction(p, instruction, at);
    if (p->loans.count) zli_legacy_return_registers(p, instruction, at);
    expect(p, ';', "';' after the instruction");
}

static void parse_guard(parser *p, zli_instruction *instruction) {
    instruction->guard_is_negated = accept(p, '!');
    zli_span name = expect(p, TOKEN_NAME, "a predicate after '@'");
    uint32_t number;
    const symbol *found = zli_scope_find(p, name, &number);
    zli_operand borrowed = {0};
    if (!found && !zli_legacy_borrow_register(p, name, &borrowed))
        FAIL(p, name.at, "%.*s is not declared", SPAN(name));
    if (found ? found->kind != SYMBOL_REGISTERS || found->type != TYPE_PRED : borrowed.type != TYPE_PRED)
        FAIL(p, name.at, "a guard must be a predicate register, and %.*s is not", SPAN(name));
    instruction->guard = (found ? zli_scope_register(p, found, name, number, 0) : borrowed.index) + 1;
}

static void parse_branch_targets(parser *p, zli_span name) {
    size_t first = p->jumps.count;
    do {
        zli_span label = expect(p, TOKEN_NAME, "a label");
        if (!accept(p, '<')) {
            PUSH(p, jumps, (jump){NULL, label, label.at});
            continue;
        }
        uint32_t count = (uint32_t)zli_parse_count(p, UINT32_MAX, "the number of labels");
        expect(p, '>', "'>' after the number of labels");
        zli_scope_allow_names(p, label, count);
        for (uint32_t i = 0; i < count; i++) {
            jump numbered = {NULL, zli_scope_numbered_name(p, label, i), label.at};
            PUSH(p, jumps, numbered);
        }
    } while (accept(p, ','));
    expect(p, ';', "';' after the labels");
    uint32_t count = (uint32_t)(p->jumps.count - first);
    if (!count) FAIL(p, name.at, "the list %.*s has no labels", SPAN(name));
    zli_operand *targets = allocate(p, count, sizeof *targets);
    for (uint32_t i = 0; i < count; i++) {
        targets[i] = (zli_operand){.kind = OPERAND_LABEL, .role = ROLE_B};
        p->jumps.items[first + i].operand = &targets[i];
    }
    zli_scope_declare(p, (symbol){.name = name, .kind = SYMBOL_TARGETS, .count = count, .targets = targets},
                      name.at);
}

static void parse_labelled(parser *p, zli_span name) {
    if (accept_word(p, ".branchtargets")) {
        parse_branch_targets(p, name);
    } else if (accept_word(p, ".calltargets")) {
        zli_parse_call_targets(p, name);
    } else if (accept_word(p, ".callprototype")) {
        zli_parse_prototype(p, name);
    } else {
        zli_scope_declare(p, (symbol){.name = name, .kind = SYMBOL_LABEL, .index = (uint32_t)p->labels.count},
                          name.at);
        zli_label label = {keep_name(p, name), (uint32_t)p->instructions.count};
        PUSH(p, labels, label);
    }
}

void zli_parse_statement(parser *p) {
    zli_instruction instruction = {0};
    if (accept(p, '@')) parse_guard(p, &instruction);
    size_t name_length = p->token.length;
    if (p->kind == TOKEN_NAME) zli_lex_modifiers(p);
    zli_span text = expect(p, TOKEN_NAME, "an instruction");
    p->elements.count = 0;
    if (!instruction.guard && text.length == name_length && accept(p, ':'))
        parse_labelled(p, text);
    else
        parse_instruction(p, text, &instruction);
}
