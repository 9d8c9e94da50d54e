// Numbers and constant expressions (PTX ISA 4.5).
#include "parser/parser.h"

#include "os/text.h"

#include <inttypes.h>
#include <math.h>

static bool is_integer(constant value) { return value.kind <= CONSTANT_UNSIGNED; }
static constant truth(bool value) { return (constant){CONSTANT_SIGNED, value}; }

static double as_double(constant value) {
    double real;
    memcpy(&real, &value.bits, sizeof real);
    return real;
}

static constant from_double(double real) {
    constant value = {.kind = CONSTANT_DOUBLE};
    memcpy(&value.bits, &real, sizeof real);
    return value;
}

_Noreturn static void fail_number(parser *p) { FAIL(p, p->token.at, "%.*s is not a number", SPAN(p->token)); }

static uint64_t read_digits(parser *p, zli_span digits, unsigned base) {
    uint64_t value = 0;
    if (!digits.length) fail_number(p);
    for (size_t i = 0; i < digits.length; i++) {
        unsigned c = (unsigned char)digits.at[i], digit = c <= '9'  ? c - '0'
                                                          : c < 'A' ? base
                                                                    : (c | 0x20) - 'a' + 10;
        if (digit >= base || (c > '9' && digit < 10)) fail_number(p);
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
            FAIL(p, p->token.at, "%.*s does not fit in 64 bits", SPAN(p->token));
    }
    return value;
}

// The host may have a locale with a decimal comma.
static constant read_decimal_fraction(parser *p) {
    zli_locale locale;
    need(p, zli_locale_enter_plain(&locale));
    char *end;
    double real = strtod(p->token.at, &end);
    zli_locale_leave(&locale);
    if (end != p->token.at + p->token.length) fail_number(p);
    if (isinf(real)) FAIL(p, p->token.at, "%.*s is too large for a double", SPAN(p->token));
    return from_double(real);
}

static bool is_fraction(zli_span text) {
    for (size_t i = 0; i < text.length; i++)
        if (text.at[i] == '.' || (text.at[i] | 0x20) == 'e') return true;
    return false;
}

static constant read_number(parser *p) {
    zli_span text = p->token;
    int prefix = text.length > 1 && text.at[0] == '0' ? text.at[1] | 0x20 : 0;
    if (prefix == 'f' || prefix == 'd') {
        if (text.length != (prefix == 'f' ? 10 : 18))
            FAIL(p, text.at, "0%c takes exactly %d hexadecimal digits", prefix, prefix == 'f' ? 8 : 16);
        return (constant){prefix == 'f' ? CONSTANT_SINGLE : CONSTANT_DOUBLE,
                          read_digits(p, zli_span_from(text, 2), 16)};
    }
    if (prefix != 'x' && is_fraction(text)) return read_decimal_fraction(p);
    bool is_unsigned = text.at[text.length - 1] == 'U';
    text.length -= is_unsigned;
    uint64_t bits = prefix == 'x' || prefix == 'b'
                        ? read_digits(p, zli_span_from(text, 2), prefix == 'x' ? 16 : 2)
                        : read_digits(p, text, prefix ? 8 : 10);
    return (constant){is_unsigned || bits > INT64_MAX ? CONSTANT_UNSIGNED : CONSTANT_SIGNED, bits};
}

static void enter(parser *p) {
    if (++p->depth > MAX_NESTING)
        FAIL_LIMIT(p, p->token.at, "the constant nests %u deep, and the limit is %d", p->depth, MAX_NESTING);
}

static constant integer(parser *p, const char *at, constant value) {
    if (!is_integer(value)) FAIL(p, at, "expected an integer, found a floating-point constant");
    return value;
}

static constant parse_unary(parser *p);

static constant parse_parenthesised(parser *p, const char *at) {
    bool is_signed = accept_word(p, ".s64");
    if (is_signed || accept_word(p, ".u64")) {
        expect(p, ')', "')' after the type");
        return (constant){is_signed ? CONSTANT_SIGNED : CONSTANT_UNSIGNED,
                          integer(p, at, parse_unary(p)).bits};
    }
    constant value = zli_parse_constant(p);
    expect(p, ')', "')' after the constant");
    return value;
}

static constant negate(constant value) {
    if (is_integer(value)) return (constant){value.kind, -value.bits};
    return (constant){value.kind, value.bits ^ UINT64_C(1) << (value.kind == CONSTANT_SINGLE ? 31 : 63)};
}

static constant parse_unary(parser *p) {
    const char *at = p->token.at;
    constant value;
    if (p->kind == TOKEN_NUMBER) {
        value = read_number(p);
        zli_lex_next(p);
        return value;
    }
    enter(p);
    if (accept_word(p, "WARP_SZ"))
        value = (constant){CONSTANT_SIGNED, 32};
    else if (accept(p, '-'))
        value = negate(parse_unary(p));
    else if (accept(p, '+'))
        value = parse_unary(p);
    else if (accept(p, '!'))
        value = truth(!integer(p, at, parse_unary(p)).bits);
    else if (accept(p, '~'))
        value = (constant){CONSTANT_UNSIGNED, ~integer(p, at, parse_unary(p)).bits};
    else if (accept(p, '('))
        value = parse_parenthesised(p, at);
    else
        zli_parser_expected(p, "a constant");
    p->depth--;
    return value;
}

enum { PRECEDENCE_SUM = 9 };

// 0 for what is not a binary operator.
static int precedence(int kind) {
    switch (kind) {
    case '*':
    case '/':
    case '%': return PRECEDENCE_SUM + 1;
    case '+':
    case '-': return PRECEDENCE_SUM;
    case TOKEN_SHIFT_LEFT:
    case TOKEN_SHIFT_RIGHT: return 8;
    case '<':
    case '>':
    case TOKEN_LESS_EQUAL:
    case TOKEN_GREATER_EQUAL: return 7;
    case TOKEN_EQUAL:
    case TOKEN_NOT_EQUAL: return 6;
    case '&': return 5;
    case '^': return 4;
    case '|': return 3;
    case TOKEN_AND: return 2;
    case TOKEN_OR: return 1;
    default: return 0;
    }
}

static constant compare(parser *p, const char *at, int kind, bool less, bool equal, bool greater) {
    switch (kind) {
    case '<': return truth(less);
    case '>': return truth(greater);
    case TOKEN_LESS_EQUAL: return truth(less || equal);
    case TOKEN_GREATER_EQUAL: return truth(greater || equal);
    case TOKEN_EQUAL: return truth(equal);
    case TOKEN_NOT_EQUAL: return truth(!equal);
    default: FAIL(p, at, "this operator takes integers");
    }
}

static constant apply_to_doubles(parser *p, const char *at, int kind, double a, double b) {
    switch (kind) {
    case '+': return from_double(a + b);
    case '-': return from_double(a - b);
    case '*': return from_double(a * b);
    case '/':
        if (b == 0) FAIL(p, at, "division by zero");
        return from_double(a / b);
    default: return compare(p, at, kind, (a < b), a == b, (a > b));
    }
}

static uint64_t divide(uint64_t a, uint64_t b, bool is_signed) {
    if (!is_signed) return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b); // The least number over -1 would trap.
}

static constant apply_to_integers(parser *p, const char *at, int kind, constant left, constant right) {
    uint64_t a = left.bits, b = right.bits;
    bool is_signed = left.kind == CONSTANT_SIGNED && right.kind == CONSTANT_SIGNED;
    constant_kind usual = is_signed ? CONSTANT_SIGNED : CONSTANT_UNSIGNED;
    if ((kind == '/' || kind == '%') && b == 0) FAIL(p, at, "division by zero");
    switch (kind) {
    case '+': return (constant){usual, a + b};
    case '-': return (constant){usual, a - b};
    case '*': return (constant){usual, a * b};
    case '/': return (constant){usual, divide(a, b, is_signed)};
    case '%': return (constant){CONSTANT_SIGNED, a % b};
    case '&': return (constant){usual, a & b};
    case '^': return (constant){usual, a ^ b};
    case '|': return (constant){usual, a | b};
    case TOKEN_AND: return truth(a && b);
    case TOKEN_OR: return truth(a || b);
    case TOKEN_SHIFT_LEFT: return (constant){left.kind, a << b % 64};
    case TOKEN_SHIFT_RIGHT:
        return (constant){left.kind,
                          left.kind == CONSTANT_SIGNED ? (uint64_t)((int64_t)a >> b % 64) : a >> b % 64};
    default: break;
    }
    bool less = is_signed ? (int64_t)a < (int64_t)b : a < b;
    return compare(p, at, kind, less, a == b, !less && a != b);
}

static void check_alike(parser *p, const char *at, constant a, constant b) {
    if (a.kind == CONSTANT_SINGLE || b.kind == CONSTANT_SINGLE)
        FAIL(p, at, "a 0f constant cannot be part of an expression");
    if (is_integer(a) != is_integer(b)) FAIL(p, at, "an expression cannot mix integers and floating point");
}

static constant parse_binary(parser *p, int least) {
    constant left = parse_unary(p);
    for (int level; (level = precedence(p->kind)) >= least;) {
        const char *at = p->token.at;
        int kind = p->kind;
        zli_lex_next(p);
        enter(p);
        constant right = parse_binary(p, level + 1);
        p->depth--;
        check_alike(p, at, left, right);
        left = is_integer(left) ? apply_to_integers(p, at, kind, left, right)
                                : apply_to_doubles(p, at, kind, as_double(left), as_double(right));
    }
    return left;
}

constant zli_parse_constant(parser *p) {
    constant condition = parse_binary(p, 1);
    const char *at = p->token.at;
    if (!accept(p, '?')) return condition;
    enter(p);
    constant yes = zli_parse_constant(p);
    expect(p, ':', "':' after the first choice");
    constant no = zli_parse_constant(p);
    p->depth--;
    check_alike(p, at, yes, no);
    return (constant){yes.kind > no.kind ? yes.kind : no.kind,
                      integer(p, at, condition).bits ? yes.bits : no.bits};
}

uint64_t zli_parse_count(parser *p, uint64_t most, const char *what) {
    const char *at = p->token.at;
    if (p->kind != TOKEN_NUMBER && !is_word(p, "WARP_SZ")) zli_parser_expected(p, what);
    uint64_t count = integer(p, at, parse_unary(p)).bits;
    if (count > most) FAIL_LIMIT(p, at, "%s is %" PRIu64 ", and the limit is %" PRIu64, what, count, most);
    return count;
}

int64_t zli_parse_offset(parser *p) {
    const char *at = p->token.at;
    if (p->kind != '-' && !accept(p, '+')) return 0;
    return (int64_t)integer(p, at, zli_parse_constant(p)).bits;
}

bool zli_constant_bits(constant value, zli_type type, bool loosely, uint64_t *bits) {
    const zli_type_facts *facts = &zli_types[type];
    *bits = value.bits;
    if (is_integer(value)) {
        if (type == TYPE_PRED)
            *bits = value.bits != 0;
        else if (facts->bits < 64)
            *bits &= (UINT64_C(1) << facts->bits) - 1;
        return facts->lanes == 1 && facts->kind <= CLASS_SIGNED;
    }
    // NVIDIA's assembler does not widen a 0f constant: as an .f64 it keeps its 32 bits.
    if (value.kind == CONSTANT_SINGLE) return type == TYPE_F32 || type == TYPE_B32 || type == TYPE_F64;
    if (type != TYPE_F32 && !(loosely && type == TYPE_B32)) return type == TYPE_F64 || type == TYPE_B64;
    float single = (float)as_double(value);
    uint32_t narrow;
    memcpy(&narrow, &single, sizeof narrow);
    *bits = narrow;
    return true;
}
