// zl_ops_reduce and zl_ops_scan, against plain loops.
#include "ops/copies.h"

#include <math.h>
#include <zl/graph.h>
#include <zl/ops/plan.h>

enum { MOST = 300000 };
static int32_t numbers[MOST];

static int32_t *some_numbers(int64_t count) {
    for (uint32_t at = 0; at < count; at++) numbers[at] = (int32_t)(at * 2654435761U >> 20) - 2000;
    return on_device(numbers, (size_t)count * sizeof *numbers);
}

typedef struct layout {
    int64_t shape[3];
    bool is_joined[3];
} layout;

static void sums_and_finds_the_first_maximum(void **state) {
    const layout *row = *state;
    const int64_t *shape = row->shape;
    int64_t kept[3], count = shape[0] * shape[1] * shape[2], results = 1;
    for (int axis = 0; axis < 3; axis++) results *= kept[axis] = row->is_joined[axis] ? 1 : shape[axis];
    size_t bytes = (size_t)results * sizeof(int64_t);
    zl_reduction sum = {sizeof sum,
                        ZL_FUNCTION_ADD,
                        {{zl_view_dense(some_numbers(count), ZL_NUMBER_I32, 3, shape)}},
                        zl_view_dense(on_device(NULL, bytes), ZL_NUMBER_I64, 3, kept)};
    zl_reduction find = {sizeof find, ZL_FUNCTION_MAXIMUM, {sum.inputs[0]}, sum.out, .position = true};
    find.out.data = on_device(NULL, bytes);
    finish(zl_ops_reduce(ops, NULL, &sum, &error) || zl_ops_reduce(ops, NULL, &find, &error));
    const int64_t *sums = fetched(sum.out.data, bytes), *places = fetched(find.out.data, bytes);
    struct {
        int64_t sum, best, place, seen;
    } *wanted = test_calloc((size_t)results, sizeof *wanted);
    for (int64_t at = 0; at < count; at++) {
        int64_t i = at / shape[2] / shape[1], j = at / shape[2] % shape[1], k = at % shape[2];
        int64_t result = (i % kept[0] * kept[1] + j % kept[1]) * kept[2] + k % kept[2];
        if (!wanted[result].seen || numbers[at] > wanted[result].best) {
            wanted[result].best = numbers[at];
            wanted[result].place = wanted[result].seen;
        }
        wanted[result].sum += numbers[at];
        wanted[result].seen++;
    }
    for (int64_t result = 0; result < results; result++) {
        assert_int_equal(sums[result], wanted[result].sum);
        assert_int_equal(places[result], wanted[result].place);
    }
    test_free(wanted);
}

static void scans_in_place(void **state) {
    const layout *row = *state;
    int64_t count = row->shape[0] * row->shape[1] * row->shape[2];
    zl_view x = zl_view_dense(some_numbers(count), ZL_NUMBER_I32, 3, row->shape);
    uint32_t axis = row->is_joined[0] ? 0 : row->is_joined[1] ? 1 : 2;
    finish(zl_ops_scan(ops, NULL, &(zl_scan){sizeof(zl_scan), ZL_FUNCTION_ADD, x, x, axis}, &error));
    for (int64_t at = 0; at < count; at++)
        if (at / x.strides[axis] % x.shape[axis]) numbers[at] += numbers[at - x.strides[axis]];
    assert_memory_equal(fetched(x.data, (size_t)count * sizeof *numbers), numbers,
                        (size_t)count * sizeof *numbers);
}

#define ROW(test, ...)                                                                                       \
    {                                                                                                        \
        #test " " #__VA_ARGS__, test, .initial_state = &(layout) { __VA_ARGS__ }                             \
    }

// A plain loop in f32 would be wrong by 0.3%.
static void a_captured_mean_is_accurate(void **state) {
    (void)state;
    float *out = on_device(NULL, sizeof *out);
    zl_view tenths = {on_device(&(float){0.1F}, sizeof(float)), ZL_NUMBER_F32, 1, {MOST}, {0}};
    zl_reduction mean = {sizeof mean, ZL_FUNCTION_ADD, {{tenths}}, {out, ZL_NUMBER_F32}, .divisor = MOST};
    zl_stream *stream = NULL;
    zl_graph *graph = NULL;
    zl_instance *instance = NULL;
    zl_plan *plan = NULL;
    finish(
        zl_ops_plan_reduce(ops, &mean, &plan, &error) || zl_stream_create(device, NULL, &stream, &error) ||
        zl_graph_create(&graph, &error) || zl_capture_begin(stream, graph, NULL, 0, &error) ||
        zl_ops_plan_run(plan, stream, (zl_slot[]){{{(uintptr_t)out}}, {{(uintptr_t)tenths.data}}}, &error) ||
        zl_capture_end(stream, &error) || zl_graph_instantiate(graph, NULL, &instance, &error));
    zl_ops_plan_free(plan);
    finish(zl_instance_launch(instance, stream, &error));
    assert_true(fabsf(*(float *)fetched(out, sizeof *out) - 0.1F) < 5e-8F);
    zl_instance_free(instance);
    zl_graph_free(graph);
    zl_stream_free(stream);
}

static void nans_win_unless_they_are_skipped(void **state) {
    (void)state;
    zl_view x = DENSE(on_device((float[]){1, NAN, -3, NAN}, 16), ZL_NUMBER_F32, 4);
    int32_t *place = on_device(NULL, 4);
    zl_reduction find = {sizeof find, ZL_FUNCTION_MINIMUM, {{x}}, {place, ZL_NUMBER_I32}, .position = true};
    for (int wanted = 1; wanted <= 2; wanted++, find.skip_nans = true) {
        finish(zl_ops_reduce(ops, NULL, &find, &error));
        assert_int_equal(*(int32_t *)fetched(place, 4), wanted);
    }
    finish(zl_ops_scan(ops, NULL, &(zl_scan){sizeof(zl_scan), ZL_FUNCTION_MULTIPLY, x, x, .skip_nans = true},
                       &error));
    assert_memory_equal(fetched(x.data, 16), ((float[]){1, 1, -3, -3}), 16);
}

static void multiplies_integer_matrices_exactly(void **state) {
    (void)state;
    const int64_t large = (1LL << 60) + 1;
    void *a = on_device((int64_t[]){large, 1, 2, 3}, 32), *b = on_device((int64_t[]){1, 2, 3, 4}, 32);
    zl_reduction product = {sizeof product,
                            ZL_FUNCTION_ADD,
                            {{DENSE(a, ZL_NUMBER_I64, 2, 2, 1)}, {DENSE(b, ZL_NUMBER_I64, 2, 2)}},
                            DENSE(on_device(NULL, 32), ZL_NUMBER_I64, 2, 1, 2),
                            ZL_FUNCTION_MULTIPLY};
    finish(zl_ops_reduce(ops, NULL, &product, &error));
    assert_memory_equal(fetched(product.out.data, 32), ((int64_t[]){large + 3, 2 * large + 4, 11, 16}), 32);
}

static void no_elements_give_the_identity_or_a_refusal(void **state) {
    (void)state;
    zl_reduction all = {sizeof all,
                        ZL_FUNCTION_LOGICAL_AND,
                        {{DENSE(NULL, ZL_NUMBER_F64, 0, 2)}},
                        DENSE(on_device(NULL, 2), ZL_NUMBER_I8, 2)};
    finish(zl_ops_reduce(ops, NULL, &all, &error));
    assert_memory_equal(fetched(all.out.data, 2), ((int8_t[]){1, 1}), 2);
    all.join = ZL_FUNCTION_MAXIMUM;
    assert_refused(zl_ops_reduce(ops, NULL, &all, &error), ZL_ERROR_ARGUMENT, "maximum of no elements");
    all.join = ZL_FUNCTION_SUBTRACT;
    assert_refused(zl_ops_reduce(ops, NULL, &all, &error), ZL_ERROR_ARGUMENT, "subtract cannot join");
    zl_reduction find = {sizeof find,
                         ZL_FUNCTION_MAXIMUM,
                         {{DENSE(all.out.data, ZL_NUMBER_I8, 129)}},
                         {all.out.data, ZL_NUMBER_I8},
                         .position = true};
    assert_refused(zl_ops_reduce(ops, NULL, &find, &error), ZL_ERROR_LIMIT, "positions of 129");
    zl_scan scan = {sizeof scan, ZL_FUNCTION_ADD, all.out, all.out, 1};
    assert_refused(zl_ops_scan(ops, NULL, &scan, &error), ZL_ERROR_ARGUMENT, "no axis 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ROW(sums_and_finds_the_first_maximum, {1, 1, 100001}, {true, true, true}),
        ROW(sums_and_finds_the_first_maximum, {1, 37, 500}, {false, false, true}),
        ROW(sums_and_finds_the_first_maximum, {1, 900, 5}, {false, false, true}),
        ROW(sums_and_finds_the_first_maximum, {2, 300, 45}, {false, true, false}),
        ROW(sums_and_finds_the_first_maximum, {1, 5000, 3}, {false, true, false}),
        ROW(sums_and_finds_the_first_maximum, {70, 3, 300}, {true, false, true}),
        ROW(scans_in_place, {1, 1, MOST}, {false, false, true}),
        ROW(scans_in_place, {3, 701, 5}, {false, true, false}),
        ROW(scans_in_place, {2, 3, 999}, {false, false, true}),
        cmocka_unit_test(a_captured_mean_is_accurate),
        cmocka_unit_test(nans_win_unless_they_are_skipped),
        cmocka_unit_test(multiplies_integer_matrices_exactly),
        cmocka_unit_test(no_elements_give_the_identity_or_a_refusal),
    };
    return cmocka_run_group_tests(tests, open_chosen_device, free_copies);
}
