// The names of a function: nested scopes, ranges of registers, and labels that are used before they are met.
#include "parser/parser.h"

static zli_map *map_of(parser *p, const symbol *declared) {
    return declared->kind == SYMBOL_REGISTERS && declared->count ? &p->ranges : &p->names;
}

static const symbol *find_in(const parser *p, const zli_map *map, zli_span name) {
    const uintptr_t *found = zli_map_find(map, name.at, name.length);
    return found && *found ? &p->symbols.items[*found - 1] : NULL;
}

static bool is_innermost(const parser *p, const symbol *found) {
    return found && (size_t)(found - p->symbols.items) >= LAST(p->scopes).first_symbol;
}

static void forget_recent_ranges(parser *p) { memset(p->recent_ranges, 0, sizeof p->recent_ranges); }

void zli_scope_open(parser *p) {
    if (p->scopes.count == MAX_NESTING)
        FAIL_LIMIT(p, p->token.at, "scopes nest %d deep, and the limit is %d", MAX_NESTING + 1, MAX_NESTING);
    PUSH(p, scopes, (scope){(uint32_t)p->symbols.count, (uint32_t)p->jumps.count});
}

// A label counts in all of its scope, so a jump is settled when the scope ends and otherwise moves outwards.
static void resolve_jumps(parser *p) {
    size_t kept = LAST(p->scopes).first_jump;
    for (size_t i = kept; i < p->jumps.count; i++) {
        jump each = p->jumps.items[i];
        const symbol *found = find_in(p, &p->names, each.name);
        if (!is_innermost(p, found))
            p->jumps.items[kept++] = each;
        else if (found->kind == SYMBOL_LABEL)
            each.operand->index = found->index;
        else
            FAIL(p, each.at, "%.*s is not a label", SPAN(each.name));
    }
    p->jumps.count = kept;
}

void zli_scope_close(parser *p) {
    resolve_jumps(p);
    size_t first = p->scopes.items[--p->scopes.count].first_symbol;
    if (p->scopes.count) {
        for (; p->symbols.count > first; p->symbols.count--) {
            const symbol *last = &LAST(p->symbols);
            *zli_map_find(map_of(p, last), last->name.at, last->name.length) = last->shadowed;
            if (map_of(p, last) == &p->ranges) forget_recent_ranges(p);
        }
        return;
    }
    if (p->jumps.count)
        FAIL(p, p->jumps.items[0].at, "there is no label %.*s in this scope", SPAN(p->jumps.items[0].name));
    p->symbols.count = p->slots.count = 0;
    forget_recent_ranges(p);
    zli_map_free(&p->names);
    zli_map_free(&p->ranges);
    zli_map_free(&p->sparse_slots);
}

// Nearly every operand is a register from one of a few ranges with short names, so those are kept at hand.
static const symbol *find_range(parser *p, zli_span prefix) {
    uint64_t packed = 0;
    if (prefix.length > sizeof packed) return find_in(p, &p->ranges, prefix);
    for (size_t i = 0; i < prefix.length; i++) packed = packed << 8 | (unsigned char)prefix.at[i];
    recent_range *recent = &p->recent_ranges[packed * 0x9e3779b97f4a7c15 >> (64 - RECENT_RANGE_BITS)];
    if (recent->prefix != packed) {
        const uintptr_t *found = zli_map_find(&p->ranges, prefix.at, prefix.length);
        *recent = (recent_range){packed, found ? *found : 0};
    }
    return recent->range ? &p->symbols.items[recent->range - 1] : NULL;
}

// As for NVIDIA's assembler, all the digits at the end of a name are its number: r1<3> does not declare r11.
static const symbol *find_in_ranges(parser *p, zli_span name, uint32_t *number) {
    uint64_t value = 0, scale = 1;
    for (; name.length > 1 && (unsigned)(name.at[name.length - 1] - '0') <= 9; name.length--, scale *= 10) {
        if (scale > UINT32_MAX) return NULL;
        value += (uint64_t)(name.at[name.length - 1] - '0') * scale;
    }
    const symbol *range = scale > 1 ? find_range(p, name) : NULL;
    while (range && value >= range->count)
        range = range->shadowed ? &p->symbols.items[range->shadowed - 1] : NULL;
    *number = (uint32_t)value;
    return range;
}

const symbol *zli_scope_find(parser *p, zli_span name, uint32_t *number) {
    const symbol *range = find_in_ranges(p, name, number);
    if (is_innermost(p, range)) return range;
    const symbol *single = find_in(p, &p->names, name);
    if (range && (!single || range > single)) return range;
    *number = 0;
    return single;
}

void zli_scope_declare(parser *p, symbol declared, const char *at) {
    zli_map *map = map_of(p, &declared);
    const symbol *hidden = find_in(p, map, declared.name);
    uint32_t number;
    if (is_innermost(p, hidden) ||
        (map == &p->names && is_innermost(p, find_in_ranges(p, declared.name, &number))))
        FAIL(p, at, "%.*s is already declared in this scope", SPAN(declared.name));
    declared.shadowed = hidden ? (uint32_t)(hidden - p->symbols.items) + 1 : 0;
    if (map == &p->ranges) forget_recent_ranges(p);
    PUSH(p, symbols, declared);
    need(p, zli_map_put(map, declared.name.at, declared.name.length, p->symbols.count));
}

static uint32_t add_slots(parser *p, size_t count) {
    need(p, ZLI_RESERVE(&p->slots, count));
    memset(p->slots.items + p->slots.count, 0, count * sizeof *p->slots.items);
    p->slots.count += count;
    return (uint32_t)(p->slots.count - count);
}

void zli_scope_declare_registers(parser *p, zli_span name, zli_type type, unsigned lanes, uint32_t count) {
    symbol declared = {.name = name, .kind = SYMBOL_REGISTERS, .type = type, .lanes = lanes, .count = count};
    size_t range_slots = (size_t)count * lanes;
    declared.is_sparse = range_slots > p->spare_slots;
    if (!declared.is_sparse) p->spare_slots -= range_slots;
    declared.index = add_slots(p, count && !declared.is_sparse ? range_slots : lanes);
    zli_scope_declare(p, declared, name.at);
}

// A sparse range gets slots for a register at its first use. Its own first slot only tells it from others.
static size_t sparse_slot(parser *p, const symbol *range, uint32_t number) {
    const void *key = (const void *)((uintptr_t)(range->index + 1) << 32 | number);
    const uintptr_t *found = zli_map_find_pointer(&p->sparse_slots, key);
    if (found) return *found;
    uint32_t slot = add_slots(p, range->lanes);
    need(p, zli_map_put_pointer(&p->sparse_slots, key, slot));
    return slot;
}

uint32_t zli_scope_register(parser *p, const symbol *found, zli_span name, uint32_t number, unsigned lane) {
    size_t first =
        found->is_sparse ? sparse_slot(p, found, number) : found->index + (size_t)number * found->lanes;
    uint32_t *slot = &p->slots.items[first + lane];
    if (!*slot) {
        bool is_element = found->lanes > 1;
        char *kept = memcpy(allocate(p, name.length + (is_element ? 3 : 1), 1), name.at, name.length);
        if (is_element) kept[name.length] = '.', kept[name.length + 1] = "xyzw"[lane];
        PUSH(p, registers, (zli_register){kept, found->type});
        *slot = (uint32_t)p->registers.count;
    }
    return *slot - 1;
}

void zli_scope_allow_names(parser *p, zli_span prefix, uint32_t count) {
    p->expanded_names += count * (1 + prefix.length / 64);
    if (p->expanded_names > MAX_EXPANDED_NAMES)
        FAIL_LIMIT(p, prefix.at, "ranges of variables and labels stand for more names than the limit of %d",
                   MAX_EXPANDED_NAMES);
}

zli_span zli_scope_numbered_name(parser *p, zli_span prefix, uint32_t number) {
    zli_text_append(clear_scratch(p), prefix.at, prefix.length);
    zli_text_format(&p->scratch, "%u", number);
    zli_span name = scratch_span(p);
    return (zli_span){keep_name(p, name), name.length};
}
