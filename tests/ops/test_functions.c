// zl_ops_apply, and plans.
#include "ops/copies.h"

#include <math.h>
#include <stdlib.h>
#include <zl/ops/elements.h>
#include <zl/ops/fft.h>
#include <zl/ops/plan.h>

// ---- Corner cases, with NumPy's results

typedef struct list {
    const void *data;
    zl_number type;
    size_t bytes;
} list;

#define LIST(T, type, ...) {(T[]){__VA_ARGS__}, ZL_NUMBER_##type, sizeof((T[]){__VA_ARGS__})}
#define BOOL(...) LIST(uint8_t, BOOL, __VA_ARGS__)
#define I8(...) LIST(int8_t, I8, __VA_ARGS__)
#define U8(...) LIST(uint8_t, U8, __VA_ARGS__)
#define I32(...) LIST(int32_t, I32, __VA_ARGS__)
#define I64(...) LIST(int64_t, I64, __VA_ARGS__)
#define U64(...) LIST(uint64_t, U64, __VA_ARGS__)
#define F16(...) LIST(uint16_t, F16, __VA_ARGS__)
#define BF16(...) LIST(uint16_t, BF16, __VA_ARGS__)
#define F32(...) LIST(float, F32, __VA_ARGS__)
#define F64(...) LIST(double, F64, __VA_ARGS__)
#define C64(...) LIST(double, COMPLEX_F64, __VA_ARGS__)

typedef struct corner {
    zl_function function;
    list wanted, inputs[3];
} corner;

static zl_view view_of(list numbers) {
    return DENSE(on_device(numbers.data, numbers.bytes), numbers.type,
                 (int64_t)(numbers.bytes / zl_number_bytes(numbers.type)));
}

static void gives_numpys_result(void **state) {
    const corner *row = *state;
    zl_elementwise work = {sizeof work, row->function,
                           .out = view_of((list){NULL, row->wanted.type, row->wanted.bytes})};
    for (int at = 0; at < 3 && row->inputs[at].data; at++) work.inputs[at].view = view_of(row->inputs[at]);
    finish(zl_ops_apply(ops, NULL, &work, &error));
    double *found = fetched(work.out.data, row->wanted.bytes);
    bool has_doubles = row->wanted.type == ZL_NUMBER_F64 || row->wanted.type == ZL_NUMBER_COMPLEX_F64;
    for (size_t at = 0; has_doubles && at < row->wanted.bytes / sizeof *found; at++)
        if (isnan(found[at])) found[at] = NAN;
    assert_memory_equal(found, row->wanted.data, row->wanted.bytes);
}

#define CORNER(function, ...)                                                                                \
    {                                                                                                        \
        #function " " #__VA_ARGS__, gives_numpys_result, .initial_state = &(corner) {                        \
            ZL_FUNCTION_##function, __VA_ARGS__                                                              \
        }                                                                                                    \
    }
#define PI 3.14159265358979323846

// ---- Views

static void broadcasts_converts_and_takes_numbers_by_value(void **state) {
    (void)state;
    zl_view matrix = view_of((list)I8(1, 2, 3, 4, 5, -6)), out = view_of((list)F64(0, 0, 0, 0, 0, 0));
    zl_elementwise clip = {sizeof clip,
                           ZL_FUNCTION_CLIP,
                           {{{matrix.data, ZL_NUMBER_I8, 2, {2, 3}, {1, 2}}},
                            {view_of((list)F32(1.5F, 0, -1))},
                            {{&(uint64_t){4}, ZL_NUMBER_U64}, .by_value = true}},
                           DENSE(out.data, ZL_NUMBER_F64, 2, 3),
                           .convert = true,
                           ZL_NUMBER_F32};
    finish(zl_ops_apply(ops, NULL, &clip, &error));
    assert_memory_equal(fetched(out.data, 48), ((double[]){1.5, 3, 4, 2, 4, -1}), 48);
}

static void scatters_to_offsets(void **state) {
    (void)state;
    zl_view out = view_of((list)I32(0, 0, 0, 0));
    zl_elementwise put = {sizeof put,
                          ZL_FUNCTION_SCATTER,
                          {{view_of((list)I32(7, 8))}, {view_of((list)I8(2, -1))}},
                          {(int32_t *)out.data + 1, ZL_NUMBER_I32, 1, {2}, {0}}};
    finish(zl_ops_apply(ops, NULL, &put, &error));
    assert_memory_equal(fetched(out.data, 16), ((int32_t[]){8, 0, 0, 7}), 16);
}

// A GPU takes four elements at once where it can, and the CPU has unmasked code. Neither suits the last few.
static void a_plan_runs_at_any_alignment(void **state) {
    (void)state;
    enum { COUNT = 20003, BYTES = (COUNT + 2) * sizeof(int32_t) };
    int32_t *out = on_device(NULL, BYTES), start = 0;
    zl_operand number = {{&start, ZL_NUMBER_I32}, .by_value = true};
    zl_elementwise range = {
        sizeof range, ZL_FUNCTION_RANGE, {number, number}, DENSE(out, ZL_NUMBER_I32, COUNT)};
    zl_plan *plan = NULL;
    finish(zl_ops_plan_apply(ops, &range, &plan, &error));
    for (int shift = 0; shift < 2; shift++) {
        finish(zl_ops_plan_run(plan, NULL, (zl_slot[]){{{(uintptr_t)(out + shift)}}, {{5}}, {{3}}}, &error));
        const int32_t *found = (int32_t *)fetched(out, BYTES) + shift;
        for (int at = 0; at < COUNT; at++) assert_int_equal(found[at], 5 + 3 * at);
        assert_int_equal(found[COUNT], 0);
    }
    assert_refused(zl_ops_plan_run(plan, NULL, (zl_slot[3]){{{(uintptr_t)out + 1}}}, &error),
                   ZL_ERROR_ARGUMENT, "slot 0");
    zl_ops_plan_free(plan);
}

// It is compiled for each type that its row allows.
static void every_function_has_its_bodies(void **state) {
    (void)state;
    if (!getenv("EVERY_KERNEL")) {
        print_message("It compiles a thousand kernels, so only ctest -C Exhaustive runs it.\n");
        skip();
    }
    void *data = on_device(NULL, 16);
    for (zl_function function = 0; function <= ZL_FUNCTION_LOG_GAMMA; function++) {
        int taken = 0;
        for (zl_number type = 0; zl_number_bytes(type); type++) {
            zl_operand zero = {{data, ZL_NUMBER_I8}};
            zl_elementwise work = {sizeof work, function, {zero, zero, zero}, {on_device(NULL, 16), type},
                                   true,        type};
            zl_status status = zl_ops_apply(ops, NULL, &work, &error);
            if (status) assert_refused(status, ZL_ERROR_ARGUMENT, "does not take");
            taken += !status;
        }
        finish(ZL_OK);
        assert_in_range(taken, 4, 16);
    }
}

static void refuses_what_numpy_would(void **state) {
    (void)state;
    zl_view reals = view_of((list)F32(1, 2)), integers = view_of((list)U64(1, 2, 3));
    zl_elementwise work = {sizeof work, ZL_FUNCTION_GCD, {{reals}, {reals}}, reals};
    assert_refused(zl_ops_apply(ops, NULL, &work, &error), ZL_ERROR_ARGUMENT, "gcd does not take f32");
    work = (zl_elementwise){sizeof work, ZL_FUNCTION_ADD, {{reals}, {integers}}, reals};
    assert_refused(zl_ops_apply(ops, NULL, &work, &error), ZL_ERROR_ARGUMENT, "both f32 and u64");
    work.convert = true;
    assert_refused(zl_ops_apply(ops, NULL, &work, &error), ZL_ERROR_ARGUMENT, "does not broadcast to 2");
    work.inputs[1].by_value = true;
    assert_refused(zl_ops_apply(ops, NULL, &work, &error), ZL_ERROR_ARGUMENT, "needs a rank of 0");
    work.function = 1000;
    assert_refused(zl_ops_apply(ops, NULL, &work, &error), ZL_ERROR_ARGUMENT, "1000 is unknown");
    zl_fft fft = {sizeof fft, integers, reals, .axis_count = 1};
    assert_refused(zl_ops_fft(ops, NULL, &fft, &error), ZL_ERROR_UNSUPPORTED, "`in` has u64");
}

static void a_weighted_sum_rounds_and_saturates(void **state) {
    (void)state;
    zl_sum sum = {sizeof sum, view_of((list)F32(-3, 1.25F, 1.75F, 200)), .out = view_of((list)U8(9, 9, 9, 9)),
                  .alpha = {2}};
    finish(zl_ops_add(ops, NULL, &sum, &error));
    assert_memory_equal(fetched(sum.out.data, 4), ((uint8_t[]){0, 2, 4, 255}), 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CORNER(COPY, U8(255, 44, 0), {F64(-1.5, 300, 0.9)}),
        CORNER(COPY, U64(1ULL << 63, UINT64_MAX), {F32(0x1p63F, -1)}),
        CORNER(COPY, BOOL(0, 1, 1), {C64(-0.0, 0, 0, 1, NAN, 0)}),
        CORNER(COPY, I32(0, 1, 1), {BOOL(0, 1, 200)}),
        CORNER(COPY, F16(0x3c01), {F64(1 + 0x1p-11 + 0x1p-40)}), // Through f32 it would round twice.
        CORNER(WHERE, BF16(1, 4), {F32(NAN, -0.0F), BF16(1, 2), BF16(3, 4)}),
        CORNER(GATHER, I64(30, 10, 30), {I64(10, 20, 30), I8(2, -1, 0)}),
        CORNER(ADD, BOOL(0, 1, 1), {BOOL(0, 1, 1), BOOL(0, 0, 1)}),
        CORNER(MULTIPLY, C64(0.1 * 0.1 + 0.3 * 0.3, 0), {C64(0.1, 0.3), C64(0.1, -0.3)}),
        CORNER(FLOOR_DIVIDE, I32(INT32_MIN, 0, -4), {I32(INT32_MIN, 7, 7), I32(-1, 0, -2)}),
        CORNER(FLOOR_DIVIDE, F64(9, -0.0, -INFINITY, -1), {F64(1, 0, -1, -1), F64(0.1, -3, 0, INFINITY)}),
        CORNER(REMAINDER, I64(0, 0, -1), {I64(INT64_MIN, 7, 7), I64(-1, 0, -2)}),
        CORNER(REMAINDER, F64(-0.0, NAN, 1), {F64(6, 1, -5), F64(-3, 0, 3)}),
        CORNER(POWER, I8(-13, 0, -1, 1), {I8(3, 2, -1, 0), I8(5, -1, -3, 0)}),
        CORNER(LEFT_SHIFT, I64(INT64_MIN, 0, 0, 0), {I64(1), I64(63, 64, -1, 1LL << 32)}),
        CORNER(RIGHT_SHIFT, U64(1, 0, 0), {U64(UINT64_MAX), U64(63, 64, 1ULL << 32)}),
        CORNER(RIGHT_SHIFT, I8(-1, -1, 0), {I8(-128, -2, 5), I8(8, -1, 100)}),
        CORNER(LESS, BOOL(1, 1, 0), {I64(-1, INT64_MAX, 5), U64(UINT64_MAX, 1ULL << 63, 5)}),
        CORNER(LESS_EQUAL, BOOL(0, 1), {U64(0, 5), I64(-1, 5)}),
        CORNER(LCM, I32(12, 0), {I32(-4, 0), I32(6, 0)}),
        CORNER(MAXIMUM, F64(NAN, NAN, 2), {F64(NAN, 1, 1), F64(1, NAN, 2)}),
        CORNER(FMIN, F64(1, 1, NAN), {F64(NAN, 1, NAN), F64(1, NAN, NAN)}),
        CORNER(RINT, F32(2, -0.0F, 4), {F32(2.5F, -0.5F, 3.5F)}),
        CORNER(NEXTAFTER, F16(0x3c01, 0x8001, 0x7bff), {F16(0x3c00, 0, 0x7c00), F16(0x4000, 0xbc00, 0)}),
        CORNER(EXPONENT, I32(-1073, 4, 0), {F64(0x1p-1074, 8, INFINITY)}),
        CORNER(LDEXP, F64(INFINITY, 0x1p-1074), {F64(1), I64(1LL << 32, -1074)}),
        CORNER(LOGADDEXP, F64(-INFINITY, INFINITY, 1000),
               {F64(-INFINITY, INFINITY, 1000), F64(-INFINITY, INFINITY, 0)}),
        CORNER(GAMMA, F64(-INFINITY, NAN, 1), {F64(-0.0, -1, 1)}),
        CORNER(DIVIDE, C64(INFINITY, NAN, 1, 0),
               {C64(1, 0, 0x1p1000, 0x1p1000), C64(0, 0, 0x1p1000, 0x1p1000)}),
        CORNER(SQRT, C64(0, 2, 0, -2, INFINITY, INFINITY), {C64(-4, 0, -4, -0.0, NAN, INFINITY)}),
        CORNER(LOG, C64(0, -PI, -INFINITY, 0), {C64(-1, -0.0, 0, 0)}),
        cmocka_unit_test(broadcasts_converts_and_takes_numbers_by_value),
        cmocka_unit_test(scatters_to_offsets),
        cmocka_unit_test(a_plan_runs_at_any_alignment),
        cmocka_unit_test(every_function_has_its_bodies),
        cmocka_unit_test(refuses_what_numpy_would),
        cmocka_unit_test(a_weighted_sum_rounds_and_saturates),
    };
    return cmocka_run_group_tests(tests, open_chosen_device, free_copies);
}
