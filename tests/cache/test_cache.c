// The disk cache's store: its limit, damage, other processes, and folders that cannot be used.
#include "exec/harness.h"

#include "cache/cache.h"
#include "zl/jit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#define FOLDER "cache store/a'b"
enum { ENTRY_BYTES = 1024, SEAL_BYTES = 16 };

static int empty_cache(void **state) {
    (void)state;
    setenv("ZL_CACHE_DIR", FOLDER, 1);
    setenv("ZL_CACHE_SIZE", "16k", 1);
    return (int)zl_cache_clear(NULL);
}

static const char *path_of(uint8_t number) {
    static char path[128];
    snprintf(path, sizeof path, FOLDER "/%032x.zl-cache", number);
    return path;
}

static void put(uint8_t number) {
    char contents[ENTRY_BYTES - SEAL_BYTES];
    zli_cache_put((zli_hash){number, 0}, memset(contents, number, sizeof contents), sizeof contents);
}

static bool has(uint8_t number) {
    zli_text contents = {0};
    bool found = zli_cache_get((zli_hash){number, 0}, &contents);
    if (found)
        assert_true(contents.size == ENTRY_BYTES - SEAL_BYTES &&
                    (uint8_t)contents.data[contents.size - 1] == number);
    zli_text_free(&contents);
    return found;
}

static uint64_t bytes_in_use(void) {
    zl_cache_info info = {.size = sizeof info};
    OK(zl_cache_measure(NULL, &info, &error));
    return info.bytes;
}

static void drops_what_was_used_longest_ago(void **state) {
    (void)state;
    for (uint8_t i = 0; i < 60; i++) {
        put(i);
        utimensat(AT_FDCWD, path_of(i), (struct timespec[]){{i, 0}, {i, 0}}, 0);
        assert_true(has(0));
        assert_in_range(bytes_in_use(), ENTRY_BYTES, 16 << 10);
    }
    assert_true(has(59) && has(50) && !has(1) && !has(40));
}

static void misses_a_damaged_or_misplaced_entry(void **state) {
    (void)state;
    put(1), put(2);
    assert_int_equal(truncate(path_of(1), 500), 0);
    assert_int_equal(rename(path_of(2), FOLDER "/00000000000000000000000000000003.zl-cache"), 0);
    assert_true(!has(1) && !has(3));
    put(1);
    assert_true(has(1));
}

static void clears_only_its_own_files(void **state) {
    (void)state;
    put(1);
    close(creat(FOLDER "/notes.txt", 0600));
    OK(zl_cache_clear(&error));
    assert_int_equal(bytes_in_use(), 0);
    assert_int_equal(remove(FOLDER "/notes.txt"), 0);
}

static void is_whole_after_writers_are_killed(void **state) {
    (void)state;
    pid_t writers[4];
    for (size_t i = 0; i < COUNT(writers); i++) {
        writers[i] = fork();
        assert_true(writers[i] >= 0);
        if (!writers[i]) alarm(60);
        for (uint8_t number = 0; !writers[i]; number++) put(number % 40);
    }
    for (int hits = 0, round = 0; hits < 300; round++) hits += has((uint8_t)(round % 40));
    for (size_t i = 0; i < COUNT(writers); i++) kill(writers[i], SIGKILL), waitpid(writers[i], NULL, 0);
    put(99);
    assert_true(has(99));
    assert_in_range(bytes_in_use(), ENTRY_BYTES, 16 << 10);
}

static void only_misses_when_off_or_unwritable(void **state) {
    (void)state;
    setenv("ZL_CACHE_DIR", SOURCE_DIR "/LICENSE/cache", 1);
    put(1);
    assert_false(has(1));
    REFUSED(zli_cache_check_writable(&error), ZL_ERROR_IO, "Not a directory");
    setenv("ZL_CACHE_DIR", "off", 1);
    put(1);
    assert_true(!has(1) && access("off", F_OK) != 0);
}

#define TEST(function) cmocka_unit_test_setup(function, empty_cache)
static const struct CMUnitTest tests[] = {
    TEST(drops_what_was_used_longest_ago),    TEST(misses_a_damaged_or_misplaced_entry),
    TEST(clears_only_its_own_files),          TEST(is_whole_after_writers_are_killed),
    TEST(only_misses_when_off_or_unwritable),
};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
