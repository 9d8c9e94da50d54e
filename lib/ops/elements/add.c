// The weighted sum of two views, as an elementwise function of five inputs.
#include "ops/elements/plan.h"
#include "support/sized.h"
#include "zl/ops/elements.h"

static zl_status add_number(problem *to, unsigned view, double real, double imaginary, zl_error **error) {
    double parts[] = {real, imaginary};
    return zli_problem_add(to, view, &(zl_operand){{parts, ZL_NUMBER_COMPLEX_F64}, true}, false, error);
}

// Adds the view, and then its factor. A view that is never read becomes a 0.
static zl_status add_term(problem *to, unsigned view, const zl_view *term, const zl_factor *factor,
                          bool is_read, const zl_view *out, zl_error **error) {
    const char *name = view == FIRST_INPUT ? "a" : "b";
    OPS_TRY(zli_factor_check(factor, name, error));
    if (is_read) {
        OPS_TRY(zli_any_view_check(term, name, false, error));
        if (term->rank != out->rank || memcmp(term->shape, out->shape, out->rank * sizeof *out->shape) != 0)
            return zli_fail(error, ZL_ERROR_ARGUMENT, "`%s` and `out` differ in shape", name);
    }
    OPS_TRY(is_read ? zli_problem_add(to, view, &(zl_operand){*term}, false, error)
                    : add_number(to, view, 0, 0, error));
    if (!factor->address) return add_number(to, view + 1, factor->real, factor->imaginary, error);
    return zli_problem_add(to, view + 1, &(zl_operand){{(void *)factor->address, factor->type}}, false,
                           error);
}

static zl_number working_type(const form *f) {
    static const unsigned views[] = {OUT, FIRST_INPUT, FIRST_INPUT + 2};
    bool is_complex = false, is_wide = false;
    for (unsigned at = 0; at < sizeof views / sizeof *views; at++) {
        zl_number type = f->types[views[at]];
        if (!is_in_memory(f, views[at])) continue;
        is_complex |= is_kind(type, KIND_COMPLEX);
        is_wide |=
            zli_type(type)->part == ZL_NUMBER_F64 || (is_kind(type, KIND_INTEGER) && bytes_of(type) >= 4);
    }
    if (is_complex) return is_wide ? ZL_NUMBER_COMPLEX_F64 : ZL_NUMBER_COMPLEX_F32;
    return is_wide ? ZL_NUMBER_F64 : ZL_NUMBER_F32;
}

zl_status zl_ops_add(zl_ops *ops, zl_stream *stream, const zl_sum *sum, zl_error **error) {
    zl_sum own;
    problem work = {zli_plan_elementwise};
    OPS_TRY(zli_read_options(ZLI_SIZED(zl_sum, constant), sum, &own, error));
    OPS_TRY(zli_any_view_check(&own.out, "out", true, error));
    OPS_TRY(zli_problem_add(&work, OUT, &(zl_operand){own.out}, true, error));
    bool reads_a = own.always_read_a || !zli_factor_is_zero(&own.alpha),
         reads_b = !zli_factor_is_zero(&own.beta);
    OPS_TRY(add_term(&work, FIRST_INPUT, &own.a, &own.alpha, reads_a, &own.out, error));
    OPS_TRY(add_term(&work, FIRST_INPUT + 2, &own.b, &own.beta, reads_b, &own.out, error));
    OPS_TRY(add_number(&work, FIRST_INPUT + 4, own.constant, 0, error));
    signature *call = &work.form.call;
    *call = (signature){WEIGHTED_SUM, MOST_INPUTS, .result = (uint8_t)working_type(&work.form)};
    memset(call->inputs, call->result, sizeof call->inputs);
    if (own.conjugate_a) call->options |= CONJUGATE_A;
    if (own.conjugate_b) call->options |= CONJUGATE_B;
    if (own.always_read_a) call->options |= ALWAYS_READ_A;
    return zli_problem_run(ops, stream, &work, error);
}
