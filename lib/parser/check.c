// Checking written operands against the rules of their row (PTX ISA 6.1 and 9.4).
#include "parser/parser.h"

typedef struct position { // The operand being checked.
    parser *p;
    const zli_mnemonic *mnemonic;
    unsigned number; // From 1.
} position;

#define REFUSE(place, operand, format, ...)                                                                  \
    FAIL((place)->p, (operand)->at, "operand %u of %.200s " format, (place)->number,                         \
         (place)->mnemonic->text, __VA_ARGS__)

static void take_address(parser *p, uint32_t function) {
    p->functions.items[function].is_address_taken = true;
    p->function.changes_module = true;
}

static bool is_integer(zli_type type) {
    const zli_type_facts *facts = &zli_types[type];
    return facts->kind >= CLASS_BITS && facts->kind <= CLASS_SIGNED && facts->lanes == 1;
}

static bool is_destination(zli_rule rule) { return rule.role <= ROLE_Q; }

static inline bool register_fits(zli_type own, zli_rule rule) {
    if (own == rule.type) return true;
    const zli_type_facts *has = &zli_types[own], *wanted = &zli_types[rule.type];
    if (own == TYPE_PRED || rule.type == TYPE_PRED) return false;
    bool may_be_wider = (rule.flags & RULE_WIDER) && wanted->kind != CLASS_ALTERNATE;
    if (has->bits != wanted->bits && !(may_be_wider && has->bits > wanted->bits)) return false;
    if (has->kind == CLASS_BITS || wanted->kind == CLASS_BITS) return true;
    if ((rule.flags & RULE_ELEMENT) && has->bits == wanted->bits) return true;
    return is_integer(rule.type) && (is_integer(own) || own == TYPE_F16X2);
}

// The digits of a destination's selector are a mask, so they fall. Those of a source pick from a and b.
static bool selector_fits(unsigned selector, zli_rule rule) {
    bool is_halves = selector & SELECTOR_HALVES;
    unsigned count = selector >> SELECTOR_COUNT_SHIFT & 7, width = is_halves ? 2 : 3,
             lanes = is_halves ? 2 : 4;
    if (rule.flags & RULE_PART) return count == 1 && (selector & 7) < lanes;
    if (!(rule.flags & (is_halves ? RULE_HALVES : RULE_BYTES))) return false;
    if (!is_destination(rule)) return count == lanes;
    for (unsigned i = count, above = lanes; i-- > 0;) {
        unsigned digit = selector >> i * width & ((1U << width) - 1);
        if (digit >= above) return false;
        above = digit;
    }
    return true;
}

static void check_register(const position *place, const written *read, zli_rule rule) {
    const zli_operand *operand = &read->operand;
    if (!register_fits(operand->type, rule))
        REFUSE(place, read, "must be .%s, but %.200s is .%s", zli_types[rule.type].name,
               place->p->registers.items[operand->index].name, zli_types[operand->type].name);
    if (operand->flags & OPERAND_IS_NEGATED) {
        bool is_allowed = *read->at == '!' ? rule.type == TYPE_PRED : (rule.flags & RULE_MINUS) != 0;
        if (!is_allowed || is_destination(rule)) REFUSE(place, read, "cannot be negated with %c", *read->at);
    }
    if (operand->selector && !selector_fits(operand->selector, rule))
        REFUSE(place, read, "%s", "cannot have this selector");
    if (operand->value && (is_destination(rule) || !is_integer(rule.type) || !is_integer(operand->type)))
        REFUSE(place, read, "%s", "cannot have an offset");
    if (read->is_element && !(rule.flags & RULE_SYMBOL))
        REFUSE(place, read, "%s", "cannot be an element of an array");
}

static void check_bound(const position *place, const written *read, const char *bound) {
    uint64_t value = (uint64_t)read->operand.value;
    char *end = (char *)bound;
    if (*bound == '<') {
        unsigned long limit = strtoul(bound + 1, NULL, 10);
        if (value >= limit) REFUSE(place, read, "must be below %lu", limit);
        return;
    }
    do {
        if (strtoul(end + 1, &end, 10) == value) return;
    } while (*end == '|');
    REFUSE(place, read, "must be %.*s", (int)(end - bound - 1), bound + 1);
}

static int64_t check_constant(const position *place, const written *read, zli_rule rule) {
    uint64_t bits;
    constant value = {read->constant, (uint64_t)read->operand.value};
    if (!zli_constant_bits(value, rule.type, rule.flags & RULE_ELEMENT, &bits)) {
        bool wants_real = rule.type == TYPE_F32 || rule.type == TYPE_F64;
        FAIL_HINT(place->p, read->at, wants_real ? "write it as 1.0 or as 0f3F800000" : NULL,
                  "operand %u of %.200s must be .%s, and this constant cannot be", place->number,
                  place->mnemonic->text, zli_types[rule.type].name);
    }
    if (rule.bound) check_bound(place, read, rule.bound);
    return (int64_t)bits;
}

// Old PTX reads the thread's and the block's numbers, and %gridid, into narrower registers.
static void check_special(const position *place, const written *read, zli_rule rule) {
    if (!(rule.flags & RULE_SPECIAL))
        FAIL_HINT(place->p, read->at, "copy it to a register with mov",
                  "%.200s cannot read a special register", place->mnemonic->text);
    if (read->operand.index <= SPECIAL_NCTAID || read->operand.index == SPECIAL_GRIDID)
        rule.flags |= RULE_WIDER;
    if (!register_fits(read->operand.type, rule) || (rule.type != TYPE_PRED && !is_integer(rule.type)))
        REFUSE(place, read, "must be .%s, but this special register is .%s", zli_types[rule.type].name,
               zli_types[read->operand.type].name);
}

static void check_space(const position *place, const written *read, zli_space own, zli_space wanted) {
    bool has_generic_address = own == SPACE_GLOBAL || own == SPACE_SHARED || own == SPACE_LOCAL;
    if (wanted == own || (wanted == SPACE_GENERIC && has_generic_address && !read->array_space)) return;
    REFUSE(place, read, "must be a %s address, but the variable is in .%s", zli_space_spellings[wanted],
           zli_space_spellings[own]);
}

static void check_symbol(const position *place, const written *read, zli_rule rule) {
    const zli_variable *variable = zli_operand_variable(place->p, &read->operand);
    if (variable && (!(rule.flags & RULE_SYMBOL) || (rule.flags & RULE_ELEMENT)))
        FAIL_HINT(place->p, read->at, "take its address with mov, or its value with ld",
                  "operand %u of %.200s cannot be a variable", place->number, place->mnemonic->text);
    if (!is_integer(rule.type) || zli_types[rule.type].bits > 64)
        REFUSE(place, read, "must be .%s, and an address is an integer", zli_types[rule.type].name);
    if (!variable)
        take_address(place->p, read->operand.index);
    else if (place->mnemonic->space)
        check_space(place, read, variable->space, place->mnemonic->space);
}

static zli_operand check_scalar(const position *place, const written *read, zli_rule rule) {
    zli_operand operand = read->operand;
    if (operand.flags & OPERAND_IS_ADDRESS) REFUSE(place, read, "%s", "cannot be in brackets");
    if ((rule.flags & RULE_OR_PRED) && operand.type == TYPE_PRED) rule.type = TYPE_PRED;
    if ((rule.flags & RULE_CONSTANT) && operand.kind != OPERAND_IMMEDIATE)
        REFUSE(place, read, "%s", "must be a constant");
    if (operand.kind == OPERAND_REGISTER)
        check_register(place, read, rule);
    else if (operand.kind == OPERAND_LIST)
        REFUSE(place, read, "%s", "must be a scalar");
    else if (operand.kind == OPERAND_SINK) {
        unsigned allowing = rule.flags & (RULE_SINK | RULE_ELEMENT);
        if (is_destination(rule) ? !allowing : allowing != (RULE_SINK | RULE_ELEMENT))
            REFUSE(place, read, "%s", "cannot be _");
    } else if (is_destination(rule))
        REFUSE(place, read, "%s", "must be a register");
    else if (operand.kind == OPERAND_IMMEDIATE)
        operand.value = check_constant(place, read, rule);
    else if (operand.kind == OPERAND_SPECIAL)
        check_special(place, read, rule);
    else
        check_symbol(place, read, rule);
    operand.role = rule.role;
    operand.type = rule.type;
    return operand;
}

zli_operand zli_check_scalar(parser *p, const zli_mnemonic *mnemonic, unsigned number, const written *operand,
                             zli_rule rule) {
    return check_scalar(&(position){p, mnemonic, number}, operand, rule);
}

// A module that does not state its address size has 64 bits, until it shows otherwise.
static void note_address_size(parser *p, const zli_operand *address) {
    if (p->guesses_address_size && address->kind == OPERAND_REGISTER && zli_types[address->type].bits == 32)
        p->module->address_bits = 32;
}

static zli_operand check_address(const position *place, const written *read, zli_rule rule) {
    zli_operand operand = read->operand;
    const zli_variable *variable = zli_operand_variable(place->p, &operand);
    if (!(operand.flags & OPERAND_IS_ADDRESS) && !read->is_element && place->p->module->version >= 12)
        REFUSE(place, read, "%s", "must be an address in brackets");
    bool is_register = operand.kind == OPERAND_REGISTER && is_integer(operand.type) && !operand.selector &&
                       zli_types[operand.type].bits >= 16 && zli_types[operand.type].bits <= 64;
    bool is_absolute = operand.kind == OPERAND_IMMEDIATE && read->constant <= CONSTANT_UNSIGNED;
    if ((!variable && !is_register && !is_absolute) || (operand.flags & OPERAND_IS_NEGATED))
        REFUSE(place, read, "%s", "must hold a variable, an integer register or an integer");
    if (variable || read->array_space)
        check_space(place, read, variable ? variable->space : read->array_space, rule.type);
    if (rule.type <= SPACE_GLOBAL) note_address_size(place->p, &operand);
    if (variable && variable->is_parameter && place->number == 1)
        FAIL(place->p, read->at, "a parameter cannot be written, only a result or an argument");
    if (read->is_unified) operand.selector = SELECTOR_UNIFIED;
    operand.flags |= OPERAND_IS_ADDRESS;
    operand.role = rule.role;
    operand.type = rule.type;
    return operand;
}

static bool is_list(const written *read) {
    return read->operand.kind == OPERAND_LIST && !read->is_targets &&
           !(read->operand.flags & OPERAND_IS_ADDRESS);
}

static zli_operand check_elements(const position *place, const written *first, uint32_t count,
                                  zli_rule rule) {
    zli_operand *elements = allocate(place->p, count, sizeof *elements);
    rule.flags |= RULE_ELEMENT;
    for (uint32_t i = 0; i < count; i++) elements[i] = check_scalar(place, &first[i], rule);
    return (zli_operand){
        .kind = OPERAND_LIST, .role = rule.role, .type = rule.type, .index = count, .elements = elements};
}

// A fragment of a matrix. Each element is one value of the row's type, or 32 bits that hold several.
static zli_operand check_fragment(const position *place, const written *first, uint32_t count,
                                  zli_rule rule) {
    bool is_whole =
        rule.type == TYPE_F32 || rule.type == TYPE_F64 || rule.type == TYPE_S32 || rule.type == TYPE_U16;
    if (!is_whole) rule.type = TYPE_B32;
    zli_operand list = check_elements(place, first, count, rule);
    zli_operand *elements = (zli_operand *)list.elements;
    for (uint32_t i = 0; i < count; i++)
        if (first[i].operand.kind != OPERAND_REGISTER) return list;
    list.type = first->operand.type;
    for (uint32_t i = 0; i < count; i++) elements[i].type = list.type;
    return list;
}

// The 128 threads of a warpgroup share a matrix equally. A sparse A holds half of its elements.
static void check_group_share(const position *place, const written *read, uint32_t count, zli_rule rule) {
    enum { GROUP_THREADS = 128, REGISTER_BITS = 32 };
    zli_matrix_shape shape = place->mnemonic->shape;
    unsigned columns = rule.flags & RULE_GROUP_D ? shape.n : shape.k >> zli_has(place->mnemonic, MOD_SP);
    unsigned wanted = shape.m * columns * zli_types[rule.type].bits / (GROUP_THREADS * REGISTER_BITS);
    if (count != wanted) REFUSE(place, read, "must be a list of %u registers, found %u", wanted, count);
}

static zli_operand check_vector(const position *place, const written *read, zli_rule rule) {
    unsigned lanes = place->mnemonic->vector, bits = zli_types[rule.type].bits;
    bool may_be_long = (rule.flags & RULE_WIDER) && place->p->module->architecture >= 100 && bits < 128 &&
                       place->mnemonic->space <= SPACE_GLOBAL;
    if (lanes * bits > (may_be_long ? 256 : 128))
        REFUSE(place, read, "has %u bits, too many for a vector", lanes * bits);
    const zli_mnemonic *mnemonic = place->mnemonic;
    bool has_priority = zli_has(mnemonic, MOD_L2_EVICT_FIRST) || zli_has(mnemonic, MOD_L2_EVICT_NORMAL) ||
                        zli_has(mnemonic, MOD_L2_EVICT_LAST);
    if (has_priority && lanes * bits != 256) REFUSE(place, read, "%s", "must have 256 bits, for .L2::evict");
    if (read->operand.kind == OPERAND_SINK) return check_scalar(place, read, rule);
    if (lanes * bits == 256) rule.flags |= RULE_SINK; // Even a store may leave elements out.
    if (!is_list(read) || read->operand.index != lanes) REFUSE(place, read, "must be a vector of %u", lanes);
    return check_elements(place, &place->p->elements.items[read->first], lanes, rule);
}

static zli_operand check_parts(const position *place, const written *read, zli_rule rule) {
    uint32_t count = read->operand.index;
    const written *other = &place->p->operands[2 - place->number];
    if (is_list(other) && other->operand.index > 1)
        REFUSE(place, read, "%s", "cannot be a list if the other is one");
    rule.type =
        count == 2 || count == 4 ? zli_type_sized(CLASS_BITS, zli_types[rule.type].bits / count) : TYPE_NONE;
    if (!rule.type) REFUSE(place, read, "cannot have %u parts", count);
    return check_elements(place, &place->p->elements.items[read->first], count, rule);
}

// A register that holds a handle, or a .texref, .samplerref or .surfref.
static zli_operand check_handle(const position *place, written read, zli_rule rule) {
    const zli_variable *variable = zli_operand_variable(place->p, &read.operand);
    read.operand.flags &= ~OPERAND_IS_ADDRESS;
    if (variable ? zli_types[variable->type].kind != CLASS_OPAQUE : read.operand.kind != OPERAND_REGISTER)
        REFUSE(place, &read, "%s", "must name a texture, sampler or surface, or a register that holds one");
    bool is_surface = place->mnemonic->opcode[0] == 's';
    if (variable && is_surface != (variable->type == TYPE_SURFREF))
        REFUSE(place, &read, "cannot be a .%s", zli_types[variable->type].name);
    return check_scalar(place, &read, (zli_rule){RULE_SYMBOL, rule.role, TYPE_U64});
}

// The list may be longer than it needs to be. With a layer, that comes first and is an integer.
static zli_operand check_tuple(const position *place, const written *read, zli_rule rule, bool has_layer) {
    const written *first = is_list(read) ? &place->p->elements.items[read->first] : read;
    uint32_t count = is_list(read) ? read->operand.index : 1;
    uint32_t needed = zli_texture_axes(place->mnemonic) + has_layer;
    if (count < needed || count == 3 || count > 4)
        REFUSE(place, read, "must have a vector of %u", needed == 3 ? 4 : needed);
    zli_operand *elements = allocate(place->p, count, sizeof *elements);
    for (uint32_t i = 0; i < count; i++) {
        zli_rule each = {RULE_ELEMENT, rule.role, has_layer && !i ? TYPE_U32 : rule.type};
        elements[i] = check_scalar(place, &first[i], each);
    }
    return (zli_operand){
        .kind = OPERAND_LIST, .role = rule.role, .type = rule.type, .index = count, .elements = elements};
}

// [texture, sampler, coordinates] stays a list in brackets. A query has only the first.
static zli_operand check_texel(const position *place, const written *read, zli_rule rule) {
    if (!(read->operand.flags & OPERAND_IS_ADDRESS)) REFUSE(place, read, "%s", "must be in brackets");
    const written *first = read->operand.kind == OPERAND_LIST ? &place->p->elements.items[read->first] : read;
    uint32_t count = first == read ? 1 : read->operand.index;
    bool is_query = rule.type == TYPE_B64;
    if (is_query != (count == 1))
        REFUSE(place, read, "%s", is_query ? "takes no coordinates" : "needs coordinates");
    if (count == 3 && place->mnemonic->opcode[0] != 't') REFUSE(place, read, "%s", "takes no sampler");
    zli_operand *parts = allocate(place->p, count, sizeof *parts);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = i && i == count - 1 ? check_tuple(place, &first[i], rule, zli_has_layer(place->mnemonic))
                                       : check_handle(place, first[i], rule);
    return (zli_operand){.kind = OPERAND_LIST,
                         .role = rule.role,
                         .flags = OPERAND_IS_ADDRESS,
                         .index = count,
                         .elements = parts};
}

static zli_operand check_counted(const position *place, const written *read, uint32_t count, zli_rule rule) {
    if (!is_list(read) || read->operand.index != count)
        REFUSE(place, read, "must have a vector of %u", count);
    return check_elements(place, &place->p->elements.items[read->first], count, rule);
}

// [map, coordinates] stays a list in brackets. The map's address is generic.
static zli_operand check_tensor(const position *place, const written *read, zli_role role) {
    if (!(read->operand.flags & OPERAND_IS_ADDRESS) || read->operand.kind != OPERAND_LIST ||
        read->operand.index != 2)
        REFUSE(place, read, "%s", "must be a tensor map and its coordinates, in brackets");
    const written *first = &place->p->elements.items[read->first];
    written map = *first;
    map.operand.flags |= OPERAND_IS_ADDRESS;
    const zli_variable *variable = zli_operand_variable(place->p, &map.operand);
    bool is_named = variable && (variable->space == SPACE_CONST || variable->space == SPACE_PARAM);
    position inner = {place->p, place->mnemonic, is_named ? 0 : place->number}; // It is never written.
    zli_operand *parts = allocate(place->p, 2, sizeof *parts);
    parts[0] = check_address(&inner, &map,
                             (zli_rule){.role = role, .type = is_named ? variable->space : SPACE_GENERIC});
    unsigned count = zli_has_four_rows(place->mnemonic) ? 5 : zli_tensor_rank(place->mnemonic);
    parts[1] = check_counted(place, &first[1], count, (zli_rule){.role = role, .type = TYPE_S32});
    return (zli_operand){
        .kind = OPERAND_LIST, .role = role, .flags = OPERAND_IS_ADDRESS, .index = 2, .elements = parts};
}

static zli_operand check_operand(const position *place, const written *read, zli_rule rule) {
    if (rule.flags & RULE_TENSOR) return check_tensor(place, read, rule.role);
    if (rule.flags & RULE_OFFSETS)
        return check_counted(place, read,
                             zli_has(place->mnemonic, MOD_IM2COL) ? zli_tensor_rank(place->mnemonic) - 2 : 2,
                             rule);
    if (rule.flags & RULE_TEXEL) return check_texel(place, read, rule);
    if (rule.flags & RULE_TUPLE) return check_tuple(place, read, rule, false);
    if (rule.flags & RULE_ADDRESS) return check_address(place, read, rule);
    if (rule.flags & RULE_POINTER) {
        note_address_size(place->p, &read->operand);
        rule.type = place->p->module->address_bits == 64 ? TYPE_U64 : TYPE_U32;
    }
    if (rule.flags & RULE_TARGETS) {
        if (!read->is_targets) REFUSE(place, read, "%s", "must name a .branchtargets list");
        zli_operand targets = read->operand;
        targets.role = rule.role;
        return targets;
    }
    if ((rule.flags & RULE_VECTOR) && place->mnemonic->vector > 1) return check_vector(place, read, rule);
    const written *first = is_list(read) ? &place->p->elements.items[read->first] : read;
    uint32_t count = is_list(read) ? read->operand.index : 1;
    if ((rule.flags & RULE_OR_DESCRIPTOR) && !is_list(read))
        return check_scalar(place, read, (zli_rule){.role = rule.role, .type = TYPE_U64});
    if (rule.flags & (RULE_GROUP_A | RULE_GROUP_D)) check_group_share(place, read, count, rule);
    if (rule.flags & RULE_LIST) return check_fragment(place, first, count, rule);
    if (count > 1 && (rule.flags & RULE_PARTS)) return check_parts(place, read, rule);
    return check_scalar(place, count == 1 ? first : read, rule);
}

// The operands of a refused form keep their own types, which is enough to print them.
static zli_operand keep_unchecked(parser *p, const written *read) {
    static const uint8_t constant_types[] = {TYPE_S64, TYPE_S64, TYPE_F64, TYPE_F32};
    zli_operand operand = read->operand;
    operand.role = ROLE_IGNORED;
    if (read->is_targets || read->is_element) FAIL(p, read->at, "this operand cannot be used here");
    if (operand.kind == OPERAND_IMMEDIATE) operand.type = constant_types[read->constant];
    if (operand.kind == OPERAND_FUNCTION) take_address(p, operand.index);
    if (operand.flags & OPERAND_IS_ADDRESS) operand.type = SPACE_GENERIC;
    if (operand.kind != OPERAND_LIST) return operand;
    zli_operand *elements = allocate(p, operand.index, sizeof *elements);
    for (uint32_t i = 0; i < operand.index; i++)
        elements[i] = keep_unchecked(p, &p->elements.items[read->first + i]);
    operand.elements = elements;
    return operand;
}

// Most operands are a bare register where a scalar is wanted, and this settles those at once.
static bool take_plain_register(const written *read, const zli_rule *rule, zli_operand *operand) {
    enum { NOT_PLAIN = RULE_ADDRESS | RULE_VECTOR | RULE_LIST | RULE_CONSTANT | RULE_TARGETS | RULE_POINTER };
    if (!read->is_plain || (rule->flags & (NOT_PLAIN | RULE_TUPLE | RULE_OFFSETS)) ||
        !register_fits(read->operand.type, *rule))
        return false;
    *operand = (zli_operand){
        .kind = OPERAND_REGISTER, .role = rule->role, .type = rule->type, .index = read->operand.index};
    return true;
}

// In tex, one last operand is an offset if it has braces or is an integer, and otherwise a depth.
static bool leaves_out_offset(const zli_rule *rule, unsigned optional_count, const written *read,
                              const zli_form *form) {
    if (!(rule->flags & RULE_TUPLE) || !(rule->flags & RULE_OPTIONAL) || optional_count != 1) return false;
    return !is_list(read) && read->operand.type != TYPE_S32 && rule + 1 < form->rules + form->rule_count;
}

static bool is_second(const parser *p, unsigned index) { return index == 1 && p->has_pair; }

zli_operand *zli_check_operands(parser *p, const zli_form *form) {
    if (!p->operand_count) return NULL;
    zli_operand *operands = allocate(p, p->operand_count, sizeof *operands);
    if (form->is_unchecked) {
        for (unsigned i = 0; i < p->operand_count; i++) operands[i] = keep_unchecked(p, &p->operands[i]);
        if (p->has_pair) operands[1].role = ROLE_P;
        return operands;
    }
    position place = {p, &form->mnemonic, 0};
    unsigned done = 0, optional_count = p->operand_count - is_second(p, 1) - form->fewest;
    for (const zli_rule *rule = form->rules; rule < form->rules + form->rule_count; rule++) {
        if (rule->flags & RULE_SECOND) {
            if (!is_second(p, done) && (rule->flags & RULE_OPTIONAL)) continue;
            if (!is_second(p, done))
                FAIL(p, p->operands[0].at, "%.200s has two destinations, as in d|p", form->mnemonic.text);
        } else {
            if (is_second(p, done)) break;
            if ((rule->flags & RULE_OPTIONAL) && !optional_count) continue;
            if (leaves_out_offset(rule, optional_count, &p->operands[done], form)) continue;
            optional_count -= (rule->flags & RULE_OPTIONAL) != 0;
            place.number++;
        }
        if (!take_plain_register(&p->operands[done], rule, &operands[done]))
            operands[done] = check_operand(&place, &p->operands[done], *rule);
        done++;
    }
    if (done < p->operand_count)
        FAIL(p, p->operands[done].at, "%.200s has no second destination", form->mnemonic.text);
    if ((form->rules[0].flags & RULE_PART) && operands[0].selector && done < form->most)
        FAIL(p, p->operands[0].at, "a selector on the destination needs a fourth operand to merge with");
    return operands;
}
