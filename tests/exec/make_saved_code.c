// Writes the .zlc files of test_launch_only into the current folder.
#include "exec/kernels.h"

typedef struct {
    const char *kernel;
    uint32_t threads;
} variant;

static void save(const char *path, const char *const *targets, const variant *variants) {
    zl_module *module = parse_kernels();
    zl_code *codes[16], *merged = NULL;
    size_t count = 0;
    for (; *targets; targets++)
        for (const variant *each = variants; each->kernel; each++) {
            zl_lower_options options = {sizeof options, *targets, each->kernel, .block = {each->threads}};
            OK(zl_lower(module, &options, &codes[count++], &error));
        }
    OK(zl_code_merge((const zl_code *const *)codes, count, &merged, &error) ||
       zl_code_save_file(merged, path, &error));
    while (count) zl_code_free(codes[--count]);
    zl_code_free(merged);
    zl_module_free(module);
}

static void saves_the_files(void **state) {
    (void)state;
    static const char *const targets[] = {"cpu:x86-64-v2", "gfx902", "gfx1100", NULL};
    save("all.zlc", targets, (variant[]){{"scale", 0}, {"scale", 64}, {"gather", 0}, {0}});
    save("services.zlc", targets,
         (variant[]){{"print_indexes", 0}, {"allocate", 0}, {"recurse", 0}, {"meet", 0}, {0}});
    save("block_64.zlc", targets, (variant[]){{"scale", 64}, {0}});
    save("gfx803.zlc", (const char *[]){"gfx803", NULL}, (variant[]){{"scale", 0}, {0}});
    save("recurse.zlc", (const char *[]){"cpu", NULL}, (variant[]){{"recurse", 0}, {0}});
}

static const struct CMUnitTest tests[] = {cmocka_unit_test(saves_the_files)};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
