// A host may dlclose libzl, with a device open and its threads alive, and open it again.
#include "embed/count.h"

#include <dlfcn.h>

#define CALL(name) ((__typeof__(&name))dlsym(library, #name))

static void is_safe_to_unload(void **state) {
    (void)state;
    zl_device *kept = NULL;
    for (int round = 0; round < 3; round++) {
        void *library = dlopen(BUILD_DIR "/libzl.so", RTLD_NOW | RTLD_LOCAL);
        if (!library) fail_msg("%s", dlerror());
        zl_program *program = NULL;
        const zl_kernel *kernel = NULL;
        uint32_t out[4] = {0};
        if (!kept) assert_int_equal(CALL(zl_device_open)(NULL, &kept, NULL), ZL_OK);
        assert_false(CALL(zl_jit)(kept, count_ptx, strlen(count_ptx), NULL, &program, NULL) ||
                     CALL(zl_program_kernel)(program, "count", &kernel, NULL) ||
                     CALL(zl_run)(kernel, SHAPE(64, 4), ARGS(ZL_OUT(out, sizeof out)), NULL));
        assert_int_equal(out[3], 18);
        CALL(zl_program_free)(program);
        if (round == 2) CALL(zl_device_free)(kept);
        assert_int_equal(dlclose(library), 0);
        pid_t child = fork(); // This runs the handlers that zl gave to pthread_atfork.
        if (!child) _exit(0);
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
}

static const struct CMUnitTest tests[] = {cmocka_unit_test(is_safe_to_unload)};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
