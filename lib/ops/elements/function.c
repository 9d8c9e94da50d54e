#include "ops/elements/function.h"

#include "ops/common/ops.h"
#include "support/memory.h"

enum {
    INTEGERS = KIND_INTEGER,
    REALS = KIND_REAL,
    BITS = KIND_BOOL | KIND_INTEGER,
    ORDERED = KIND_INTEGER | KIND_REAL,
    NOT_COMPLEX = KIND_BOOL | ORDERED,
    INEXACT = KIND_REAL | KIND_COMPLEX,
    NUMBERS = KIND_INTEGER | INEXACT,
    ANY = KIND_BOOL | NUMBERS,
};

typedef struct function_facts {
    const char *name;
    uint8_t input_count, kinds;
    enum { GIVES_SAME, GIVES_PART, GIVES_BOOL, GIVES_U8, GIVES_I32 } result;
    enum {
        NO_IDENTITY,
        ZERO_IDENTITY,
        ONE_IDENTITY,
        ALL_BITS_IDENTITY,
        LARGEST_IDENTITY,
        SMALLEST_IDENTITY,
        NAN_OR_LARGEST_IDENTITY,
        NAN_OR_SMALLEST_IDENTITY,
    } identity;
} function_facts;

static const function_facts functions[] = {
#define FUNCTION(function, name, inputs, kinds, result, identity)                                            \
    [ZL_FUNCTION_##function] = {name, inputs, kinds, GIVES_##result, identity##_IDENTITY},
#include "ops/elements/functions.def"
#undef FUNCTION
};

const char *zli_function_name(unsigned function) {
    return function == WEIGHTED_SUM ? "weighted_sum" : functions[function].name;
}

// ---- Types

static bool is_logical(zl_function function) {
    return function >= ZL_FUNCTION_LOGICAL_AND && function <= ZL_FUNCTION_LOGICAL_NOT;
}

static bool is_comparison(unsigned function) {
    return function >= ZL_FUNCTION_EQUAL && function <= ZL_FUNCTION_GREATER_EQUAL;
}

// The one that gives the same for 0 and 1, and gives nothing else.
static zl_function for_bool(zl_function function) {
    switch (function) {
    case ZL_FUNCTION_LOGICAL_AND: return ZL_FUNCTION_BITWISE_AND;
    case ZL_FUNCTION_ADD:
    case ZL_FUNCTION_LOGICAL_OR: return ZL_FUNCTION_BITWISE_OR;
    case ZL_FUNCTION_LOGICAL_XOR: return ZL_FUNCTION_BITWISE_XOR;
    case ZL_FUNCTION_INVERT: return ZL_FUNCTION_LOGICAL_NOT;
    default: return function;
    }
}

static zl_status check_known(zl_function function, zl_error **error) {
    if (function < ZLI_COUNT(functions)) return ZL_OK;
    return zli_fail(error, ZL_ERROR_ARGUMENT, "the function %u is unknown", function);
}

static zl_status check_kind(zl_function function, zl_number type, zl_error **error) {
    if (!zl_number_bytes(type)) return zli_fail(error, ZL_ERROR_ARGUMENT, "the type %u is unknown", type);
    if (is_kind(type, functions[function].kinds)) return ZL_OK;
    return zli_fail(error, ZL_ERROR_ARGUMENT, "%s does not take %s", functions[function].name,
                    zli_number_name(type));
}

static zl_status check_input(const zl_operand *input, const char *name, zl_error **error) {
    if (input->by_value && input->view.rank)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "`%s` is passed by value, and so needs a rank of 0", name);
    zl_view view = input->view;
    if (input->by_value && view.data) view.data = (void *)(uintptr_t)16; // The host may have it anywhere.
    return zli_any_view_check(&view, name, false, error);
}

static zl_number result_type(zl_function function, zl_number type) {
    switch (functions[function].result) {
    case GIVES_PART: return zli_type(type)->part;
    case GIVES_BOOL: return ZL_NUMBER_BOOL;
    case GIVES_U8: return ZL_NUMBER_U8;
    case GIVES_I32: return ZL_NUMBER_I32;
    default: return type;
    }
}

static bool is_wide_integer(zl_number type) { return type == ZL_NUMBER_I64 || type == ZL_NUMBER_U64; }

zl_status zli_function_resolve(zl_function function, const zl_operand *inputs, const zl_number *type,
                               signature *found, zl_error **error) {
    static const char *const names[] = {"inputs[0]", "inputs[1]", "inputs[2]"};
    OPS_TRY(check_known(function, error));
    const function_facts *facts = &functions[function];
    bool has_count =
        function == ZL_FUNCTION_GATHER || function == ZL_FUNCTION_SCATTER || function == ZL_FUNCTION_LDEXP;
    zl_number common = is_logical(function) ? ZL_NUMBER_BOOL
                       : type               ? *type
                                            : inputs[function == ZL_FUNCTION_WHERE].view.type;
    *found =
        (signature){(uint8_t)(common == ZL_NUMBER_BOOL ? for_bool(function) : function), facts->input_count};
    for (unsigned at = 0; at < facts->input_count && at < ZLI_COUNT(names); at++) {
        OPS_TRY(check_input(&inputs[at], names[at], error));
        zl_number given = inputs[at].view.type, wanted = common;
        if (function == ZL_FUNCTION_WHERE && at == 0) {
            wanted = ZL_NUMBER_BOOL;
        } else if (has_count && at == 1) {
            wanted = ZL_NUMBER_I64;
            if (!is_kind(given, BITS))
                return zli_fail(error, ZL_ERROR_ARGUMENT, "the second input of %s needs integers, and has %s",
                                facts->name, zli_number_name(given));
        } else if (!type && is_comparison(function) && is_wide_integer(given) && is_wide_integer(common)) {
            wanted = given;
        } else if (!type && !is_logical(function) && given != common) {
            return zli_hint(error,
                            zli_fail(error, ZL_ERROR_ARGUMENT, "the inputs of %s have both %s and %s",
                                     facts->name, zli_number_name(common), zli_number_name(given)),
                            "set `convert` and `type`");
        }
        found->inputs[at] = (uint8_t)wanted;
    }
    OPS_TRY(check_kind(function, common, error));
    found->result = (uint8_t)result_type(function, common);
    return ZL_OK;
}

zl_status zli_join_resolve(zl_function *join, zl_number *type, zl_error **error) {
    OPS_TRY(check_known(*join, error));
    if (functions[*join].identity == NO_IDENTITY)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "%s cannot join elements", functions[*join].name);
    OPS_TRY(check_kind(*join, *type, error));
    if (is_logical(*join)) *type = ZL_NUMBER_BOOL;
    if (*type == ZL_NUMBER_BOOL) *join = for_bool(*join);
    return ZL_OK;
}

bool zli_join_selects(zl_function join) { return join >= ZL_FUNCTION_MINIMUM && join <= ZL_FUNCTION_FMAX; }

// ---- Code

// An i64 and a u64 are compared through their order.
static void compare_with_zero(writer *w, number *pair) {
    unsigned signed_one = pair[1].type == ZL_NUMBER_I64;
    number both[] = {{ZL_NUMBER_U64, {pair[signed_one].parts[0]}}, pair[!signed_one]};
    pair[signed_one] = zli_ptx_paste(w, "order", both, 2, ZL_NUMBER_I32);
    pair[!signed_one] = zli_ptx_constant(w, ZL_NUMBER_I32, 0, 0);
}

number zli_write_function(writer *w, const signature *call, const number *inputs) {
    number values[MOST_INPUTS] = {0};
    unsigned count = call->input_count;
    for (unsigned at = 0; at < count; at++) values[at] = zli_ptx_convert(w, inputs[at], call->inputs[at]);
    const char *name = zli_function_name(call->function);
    switch (call->function) {
    case ZL_FUNCTION_COPY:
    case ZL_FUNCTION_GATHER:
    case ZL_FUNCTION_SCATTER: return values[0];
    case ZL_FUNCTION_WHERE: return zli_ptx_select(w, zli_ptx_is_nonzero(w, values[0]), values[1], values[2]);
    case ZL_FUNCTION_RANGE: values[count++] = zli_ptx_convert(w, inputs[2], carrier_of(call->result)); break;
    case ZL_FUNCTION_NEXTAFTER:
    case ZL_FUNCTION_SPACING:
        if (bytes_of(call->result) == 2)
            name = zli_ptx_format(w, "%s_%s", name, zli_type(call->result)->name);
        break;
    case WEIGHTED_SUM:
        if (call->options & CONJUGATE_A)
            values[0] = zli_ptx_paste(w, "conjugate", &values[0], 1, call->result);
        if (call->options & CONJUGATE_B)
            values[2] = zli_ptx_paste(w, "conjugate", &values[2], 1, call->result);
        break;
    default:
        if (is_comparison(call->function) && values[0].type != values[1].type) compare_with_zero(w, values);
    }
    number result = zli_ptx_paste(w, name, values, count, call->result);
    if (call->result == ZL_NUMBER_BOOL) result.type = ZL_NUMBER_BOOL; // It is 0 or 1 already.
    return zli_ptx_convert(w, result, call->result);
}

static number integer_identity(writer *w, zl_function join, zl_number type) {
    zl_number carrier = carrier_of(type);
    uint64_t all = UINT64_MAX >> (64 - 8 * bytes_of(carrier));
    uint64_t largest = carrier == ZL_NUMBER_I32 || carrier == ZL_NUMBER_I64 ? all / 2 : all, bits = 0;
    switch (functions[join].identity) {
    case ONE_IDENTITY: bits = 1; break;
    case ALL_BITS_IDENTITY: bits = type == ZL_NUMBER_BOOL ? 1 : all; break;
    case LARGEST_IDENTITY:
    case NAN_OR_LARGEST_IDENTITY: bits = largest; break;
    case SMALLEST_IDENTITY:
    case NAN_OR_SMALLEST_IDENTITY: bits = ~largest; break;
    default: break;
    }
    return zli_ptx_constant(w, carrier, bits, 0);
}

number zli_write_identity(writer *w, zl_function join, zl_number type) {
    if (is_kind(type, BITS)) return integer_identity(w, join, type);
    static const uint64_t bits[][2] = {
        [ONE_IDENTITY] = {0x3f800000, 0x3ff0000000000000},
        [LARGEST_IDENTITY] = {0x7f800000, 0x7ff0000000000000},
        [SMALLEST_IDENTITY] = {0xff800000, 0xfff0000000000000},
        [NAN_OR_LARGEST_IDENTITY] = {0x7fc00000, 0x7ff8000000000000},
        [NAN_OR_SMALLEST_IDENTITY] = {0x7fc00000, 0x7ff8000000000000},
    };
    uint64_t part = bits[functions[join].identity][zli_type(type)->part == ZL_NUMBER_F64];
    return zli_ptx_constant(w, carrier_of(type), part, zli_join_selects(join) ? part : 0);
}

number zli_write_join(writer *w, zl_function join, number a, number b) {
    return zli_ptx_paste(w, functions[join].name, (number[]){a, b}, 2, a.type);
}

number zli_write_element(writer *w, zl_function join, zl_number type, bool skip_nans, number value) {
    number element = zli_ptx_convert(w, zli_ptx_convert(w, value, type), carrier_of(type));
    if (!skip_nans || !is_kind(value.type, INEXACT)) return element;
    reg is_nan = zli_ptx_is_nonzero(w, zli_ptx_paste(w, "isnan", &value, 1, ZL_NUMBER_BOOL));
    return zli_ptx_select(w, is_nan, zli_write_identity(w, join, type), element);
}
