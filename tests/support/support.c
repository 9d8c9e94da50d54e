// The containers, text, errors, files and log that every stage uses.
#include "support/arena.h"
#include "support/error.h"
#include "support/file.h"
#include "support/log.h"
#include "support/map.h"
#include "support/sized.h"
#include "support/suggest.h"
#include "support/tree.h"
#include "support/vector.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

enum { MANY = 3000 };

static void arena_pieces_are_zeroed_aligned_and_apart(void **state) {
    (void)state;
    zli_arena arena = {0};
    static unsigned char *pieces[MANY];
    for (size_t i = 1; i < MANY; i++) {
        pieces[i] = zli_arena_allocate(&arena, i, 1);
        assert_true((uintptr_t)pieces[i] % 8 == 0 && !pieces[i][0] && !pieces[i][i - 1]);
        memset(pieces[i], (int)(i % 251), i);
    }
    for (size_t i = 1; i < MANY; i++) assert_true(pieces[i][0] == i % 251 && pieces[i][i - 1] == i % 251);
    assert_null(zli_arena_allocate(&arena, SIZE_MAX / 2, 4));
    assert_string_equal(zli_arena_copy(&arena, "name and more", 4), "name");
    zli_arena_free(&arena);
}

static void a_vector_keeps_its_items_as_it_grows(void **state) {
    (void)state;
    ZLI_VECTOR(int) numbers = {0};
    for (int i = 0; i < MANY; i++) assert_true(ZLI_PUSH(&numbers, i));
    assert_false(ZLI_RESERVE(&numbers, SIZE_MAX / 2));
    for (int i = 0; i < MANY; i++) assert_int_equal(numbers.items[i], i);
    ZLI_VECTOR_FREE(&numbers);
    assert_int_equal(numbers.count, 0);
}

static void a_map_tells_prefixes_and_pointers_apart(void **state) {
    (void)state;
    static char letters[MANY], same_letters[MANY];
    zli_map names = {0}, pointers = {0};
    assert_null(zli_map_find(&names, letters, 1));
    for (size_t i = 0; i < MANY; i++)
        assert_true(zli_map_put(&names, letters, i, i) && zli_map_put_pointer(&pointers, &letters[i], i));
    for (size_t i = 0; i < MANY; i++)
        assert_true(*zli_map_find(&names, same_letters, i) == i &&
                    *zli_map_find_pointer(&pointers, &letters[i]) == i);
    assert_null(zli_map_find_pointer(&pointers, same_letters));
    assert_true(zli_map_put(&names, same_letters, 5, 77));
    assert_true(names.count == MANY && *zli_map_find(&names, letters, 5) == 77);
    zli_map_free(&names);
    zli_map_free(&pointers);
}

static void text_becomes_bytes_unless_an_append_failed(void **state) {
    (void)state;
    zli_text text = {0};
    zl_bytes *bytes = NULL;
    zli_text_format(&text, "%d-%s", 4, "x");
    zli_text_append(&text, NULL, 2);
    assert_int_equal(zli_text_finish(&text, &bytes, NULL), ZL_OK);
    assert_int_equal(zl_bytes_size(bytes), 5);
    assert_memory_equal(zl_bytes_data(bytes), "4-x\0\0", 6);
    zl_bytes_free(bytes);
    zli_text_append(&text, NULL, SIZE_MAX);
    zli_text_add(&text, "later");
    assert_int_equal(zli_text_finish(&text, &bytes, NULL), ZL_ERROR_MEMORY);
}

static void the_caret_lines_up_under_tabs_and_accents(void **state) {
    (void)state;
    zl_error *error = NULL;
    zli_fail_at(&error, ZL_ERROR_PTX, &(zli_place){"a.ptx", 3, 5, "\té\033x\r", 6}, "bad %s", "x");
    zli_hint(&error, ZL_ERROR_PTX, "mend it");
    assert_string_equal(zl_error_text(error), "a.ptx:3:5: error: bad x\n\té?x\n\t  ^\nhint: mend it");
    zl_error_free(error);
}

static void a_long_line_is_cut_around_the_column(void **state) {
    (void)state;
    static char line[MANY];
    memset(line, '.', sizeof line);
    line[2000] = 'x';
    zl_error *error = NULL;
    zli_fail_at(&error, ZL_ERROR_PTX, &(zli_place){"a.ptx", 1, 2001, line, sizeof line}, "bad");
    const char *text = zl_error_text(error), *shown = zl_error_source_line(error);
    assert_int_equal(strlen(shown), 200);
    assert_int_equal(shown[strchr(text, '^') - strrchr(text, '\n') - 1], 'x');
    zl_error_free(error);
}

static void a_struct_may_be_older_or_newer(void **state) {
    (void)state;
    typedef struct grown {
        size_t size, first, added;
    } grown;
    grown known;
    zli_sized type = ZLI_SIZED(grown, first);
    size_t older[] = {16, 9, 9}, newer[] = {32, 9, 8, 0};
    assert_int_equal(zli_read_options(type, older, &known, NULL), ZL_OK);
    assert_true(known.first == 9 && known.added == 0);
    assert_int_equal(zli_read_options(type, newer, &known, NULL), ZL_OK);
    assert_int_equal(known.added, 8);
    newer[3] = 1;
    assert_int_equal(zli_read_options(type, newer, &known, NULL), ZL_ERROR_UNSUPPORTED);
    const size_t mistakes[] = {0, sizeof(void *), 20, 1 << 20};
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
        assert_int_equal(zli_read_options(type, (size_t[3]){mistakes[i]}, &known, NULL), ZL_ERROR_ARGUMENT);

    assert_int_equal(zli_write_facts(type, older, &(grown){24, 1, 2}, NULL), ZL_OK);
    assert_memory_equal(older, ((size_t[]){16, 1, 9}), sizeof older);
    assert_int_equal(zli_write_facts(type, newer, &(grown){24, 3, 4}, NULL), ZL_OK);
    assert_memory_equal(newer, ((size_t[]){32, 3, 4, 1}), sizeof newer);
}

static void a_file_is_replaced_and_read_within_a_limit(void **state) {
    (void)state;
    static const char path[] = BUILD_DIR "/tests/support/written";
    zli_text text = {0};
    assert_int_equal(zli_file_write(path, "a longer one", 12, NULL), ZL_OK);
    assert_int_equal(zli_file_write(path, "a\0b", 3, NULL), ZL_OK);
    assert_int_equal(zli_file_read(path, 3, &text, NULL), ZL_OK);
    assert_int_equal(text.size, 3);
    assert_memory_equal(text.data, "a\0b", 3);
    assert_int_equal(zli_file_read(path, 2, &text, NULL), ZL_ERROR_LIMIT);
    assert_int_equal(remove(path), 0);
    assert_int_equal(zli_file_read(path, 3, &text, NULL), ZL_ERROR_IO);
    assert_int_equal(zli_file_write(BUILD_DIR "/absent/written", "", 0, NULL), ZL_ERROR_IO);
    zli_text_free(&text);
}

static void collect(void *text, zl_log_level level, const char *message) {
    zli_text_format(text, "%d %s;", level, message);
}

static void the_log_passes_only_the_levels_asked_for(void **state) {
    (void)state;
    zli_text text = {0};
    zl_log_set(ZL_LOG_WARNING, collect, &text);
    zli_log(ZL_LOG_INFO, "quiet");
    zli_log(ZL_LOG_WARNING, "loud %d", 7);
    zl_log_set(ZL_LOG_OFF, NULL, NULL);
    zli_log(ZL_LOG_ERROR, "off");
    assert_string_equal(text.data, "2 loud 7;");
    zli_text_free(&text);
}

static void the_nearest_names_come_first(void **state) {
    (void)state;
    static const char *const names[] = {"transpose", "_Z6reducePf", "histogram", "reduse", "produce_"};
    zli_suggestion nearest = {.wanted = "reduce", .wanted_length = 6};
    zli_text text = {0};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) zli_suggest(&nearest, names[i]);
    zli_suggestion_add(&nearest, &text);
    assert_string_equal(text.data, "reduse, _Z6reducePf or produce_");
    zli_text_free(&text);
}

static unsigned depth_of(const zli_tree_node *node) {
    unsigned below = node ? depth_of(node->below) : 0, above = node ? depth_of(node->above) : 0;
    return (node != NULL) + (below > above ? below : above);
}

static void a_tree_finds_neighbours_and_stays_shallow(void **state) {
    (void)state;
    const uint64_t step = 2 << 20;
    static zli_tree_node nodes[MANY];
    zli_tree tree = {0};
    for (size_t i = 1; i < MANY; i++) zli_tree_insert(&tree, &nodes[i], i * step);
    assert_in_range(depth_of(tree.root), 12, 40);
    static zli_tree_node twins[MANY];
    for (size_t i = 0; i < MANY; i++) zli_tree_insert(&tree, &twins[i], i / 2 * step);
    for (size_t i = 0; i < MANY; i++) zli_tree_remove(&tree, &twins[i]);
    for (size_t i = 1; i < MANY; i++)
        if (i * 7 % MANY % 3) zli_tree_remove(&tree, &nodes[i * 7 % MANY]);
    for (size_t i = 0; i < MANY; i++) {
        size_t kept = i - i % 3;
        assert_ptr_equal(zli_tree_at_most(&tree, i * step), kept ? &nodes[kept] : NULL);
        assert_ptr_equal(zli_tree_after(&tree, i * step), kept + 3 < MANY ? &nodes[kept + 3] : NULL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_pieces_are_zeroed_aligned_and_apart),
        cmocka_unit_test(a_vector_keeps_its_items_as_it_grows),
        cmocka_unit_test(a_map_tells_prefixes_and_pointers_apart),
        cmocka_unit_test(a_tree_finds_neighbours_and_stays_shallow),
        cmocka_unit_test(text_becomes_bytes_unless_an_append_failed),
        cmocka_unit_test(the_caret_lines_up_under_tabs_and_accents),
        cmocka_unit_test(a_long_line_is_cut_around_the_column),
        cmocka_unit_test(a_struct_may_be_older_or_newer),
        cmocka_unit_test(a_file_is_replaced_and_read_within_a_limit),
        cmocka_unit_test(the_log_passes_only_the_levels_asked_for),
        cmocka_unit_test(the_nearest_names_come_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
