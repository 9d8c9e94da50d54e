// What old PTX says in other ways (PTX ISA 13). It is put in today's terms, so no later stage knows of it.
#include "parser/parser.h"

#include <stdio.h>

static bool is_one_of(zli_span word, const char *choices) {
    return zli_choices_hold(zli_span_of(choices), word);
}

static bool has_any(const zli_words *words, const char *choices) {
    for (unsigned i = 0; i < words->count; i++)
        if (is_one_of(words->words[i], choices)) return true;
    return false;
}

static const char *implied_rounding(const struct zl_module *module, const zli_words *words) {
    if (has_any(words, "ROUND approx full")) return "";
    bool is_single = has_any(words, "f32"), is_double = has_any(words, "f64");
    if (is_single && zli_span_is(words->opcode, "mad")) return ".rn";
    if (module->version >= 14) return "";
    if (is_double && is_one_of(words->opcode, "mad div rcp sqrt")) return ".rn";
    bool approximates = is_one_of(words->opcode, "div rcp sqrt rsqrt sin cos lg2 ex2");
    return approximates && (is_single || is_double) ? ".approx" : "";
}

// sm_1x has no subnormal f32, and later GPUs keep up the pretence.
static bool implies_flushing(const struct zl_module *module, const zli_words *words) {
    if (module->architecture >= 20 || !has_any(words, "f32") || has_any(words, "ftz")) return false;
    if (zli_span_is(words->opcode, "cvt")) return module->version > 14 || !has_any(words, "u64 s64 f64");
    if (is_one_of(words->opcode, "set slct"))
        return words->types[31 - __builtin_clz(words->type_words)] == TYPE_F32;
    return is_one_of(words->opcode,
                     "add sub mul mad div abs neg min max rcp sqrt rsqrt sin cos lg2 ex2 setp");
}

zli_span zli_legacy_mnemonic(parser *p, zli_span text) {
    const struct zl_module *module = p->module;
    zli_words words;
    if ((module->version >= 32 && module->architecture >= 20) || !zli_words_split(text, &words)) return text;
    const char *rounding = implied_rounding(module, &words);
    const char *flushing = implies_flushing(module, &words) ? ".ftz" : "";
    if (!*rounding && !*flushing) return text;
    zli_span rest = zli_span_from(text, words.opcode.length);
    zli_text_format(clear_scratch(p), "%.*s%s%s", SPAN(words.opcode), rounding, flushing);
    zli_text_append(&p->scratch, rest.at, rest.length);
    zli_span modern = scratch_span(p);
    return (zli_span){keep_name(p, modern), modern.length};
}

void zli_legacy_skip_bank(parser *p) {
    if (p->module->version >= 22 || !accept(p, '[')) return;
    zli_parse_count(p, 10, "the bank's number");
    expect(p, ']', "']' after the bank's number");
}

// It changes places with the first variable that is no parameter.
void zli_legacy_adopt_parameter(parser *p, const char *at) {
    uint32_t place = p->function.parameter_count++, last = (uint32_t)p->locals.count - 1;
    if (place >= MAX_PARAMETERS)
        FAIL_LIMIT(p, at, "the function has more parameters than the limit of %d", MAX_PARAMETERS);
    p->function.changes_module = true;
    p->locals.items[last].is_parameter = true;
    if (place == last) return;
    if (p->instructions.count) FAIL(p, at, "a kernel's parameters must come before its instructions");
    zli_variable displaced = p->locals.items[place];
    p->locals.items[place] = p->locals.items[last];
    p->locals.items[last] = displaced;
    for (size_t i = 0; i < p->symbols.count; i++) {
        symbol *each = &p->symbols.items[i];
        if (each->kind == SYMBOL_LOCAL && (each->index == place || each->index == last))
            each->index ^= place ^ last;
    }
}

/* A register of the module is a .local variable of the module. An instruction that names it gets a register
 * of its own, which is loaded before and stored after. A predicate is kept in 16 bits. */

void zli_legacy_declare_register(parser *p, const char *at, zli_variable *variable) {
    if (variable->lanes > 1) FAIL(p, at, "a vector register belongs inside a function");
    need(p, zli_map_put(&p->module_registers, variable->name, strlen(variable->name), variable->type));
    variable->space = SPACE_LOCAL;
    if (variable->type != TYPE_PRED) return;
    variable->type = TYPE_B16;
    variable->size = variable->alignment = 2;
}

static zli_operand register_as(uint32_t index, zli_role role, zli_type type) {
    return (zli_operand){.kind = OPERAND_REGISTER, .role = role, .type = type, .index = index};
}

static zli_operand short_as(int64_t number, zli_role role) {
    return (zli_operand){.kind = OPERAND_IMMEDIATE, .role = role, .type = TYPE_B16, .value = number};
}

static void move(parser *p, const char *at, uint32_t variable, uint32_t reg, bool stores) {
    zli_type type = zli_type_sized(CLASS_BITS, zli_types[p->variables.items[variable].type].bits);
    zli_operand operands[2];
    operands[stores] = register_as(reg, stores ? ROLE_B : ROLE_D, type);
    operands[!stores] = (zli_operand){.kind = OPERAND_VARIABLE,
                                      .role = ROLE_A,
                                      .flags = OPERAND_IS_ADDRESS,
                                      .type = SPACE_LOCAL,
                                      .index = variable};
    char mnemonic[16];
    snprintf(mnemonic, sizeof mnemonic, "%s.local.%s", stores ? "st" : "ld", zli_types[type].name);
    zli_parse_imply(p, mnemonic, at, operands, 2);
}

bool zli_legacy_borrow_register(parser *p, zli_span name, zli_operand *operand) {
    const uintptr_t *type = zli_map_find(&p->module_registers, name.at, name.length);
    if (!type) return false;
    uint32_t variable = (uint32_t)*zli_map_find(&p->variable_index, name.at, name.length);
    const char *kept = p->variables.items[variable].name;
    uint32_t reg = add_register(p, kept, (zli_type)*type);
    uint32_t bits = *type == TYPE_PRED ? add_register(p, kept, TYPE_B16) : reg;
    move(p, name.at, variable, bits, false);
    zli_operand test[] = {register_as(reg, ROLE_P, TYPE_PRED), register_as(bits, ROLE_A, TYPE_B16),
                          short_as(0, ROLE_B)};
    if (bits != reg) zli_parse_imply(p, "setp.ne.b16", name.at, test, ZLI_COUNT(test));
    PUSH(p, loans, (loan){variable, reg, bits});
    *operand = register_as(reg, ROLE_D, (zli_type)*type);
    return true;
}

static bool writes(const zli_operand *operands, uint32_t count, uint32_t reg) {
    for (const zli_operand *each = operands; each < operands + count; each++) {
        if (each->role > ROLE_Q || (each->flags & OPERAND_IS_ADDRESS)) continue;
        if (each->kind == OPERAND_REGISTER && each->index == reg) return true;
        if (each->kind == OPERAND_LIST && writes(each->elements, each->index, reg)) return true;
    }
    return false;
}

void zli_legacy_return_registers(parser *p, const zli_instruction *user, const char *at) {
    while (p->loans.count) {
        loan each = p->loans.items[--p->loans.count];
        if (!user->operand_count || !writes(user->operands, user->operand_count, each.reg)) continue;
        zli_operand choice[] = {register_as(each.bits, ROLE_D, TYPE_B16), short_as(1, ROLE_A),
                                short_as(0, ROLE_B), register_as(each.reg, ROLE_C, TYPE_PRED)};
        if (each.bits != each.reg) zli_parse_imply(p, "selp.b16", at, choice, ZLI_COUNT(choice));
        move(p, at, each.variable, each.bits, true);
    }
}
