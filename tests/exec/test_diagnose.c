// The diagnosis of machines that are made up as folders, and the errors for a missing runtime.
#include "exec/device/machine.h"
#include "exec/harness.h"
#include "zl/diagnose.h"

#include <ftw.h>
#include <sys/stat.h>

typedef struct {
    const char *files[10];        // "path=contents". Contents of "!" make a file that nobody may open.
    const char *problem, *advice; // Of the first problem, or NULL if there must be none.
    const char *mention;
} machine;

static void make_file(const char *root, const char *description) {
    char path[512];
    const char *contents = strchr(description, '=') + 1;
    snprintf(path, sizeof path, "%s/%.*s", root, (int)(contents - 1 - description), description);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(contents, file);
    fclose(file);
    if (*contents == '!') chmod(path, 0);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

static void is_diagnosed(void **state) {
    const machine *row = *state;
    char root[] = BUILD_DIR "/machine-XXXXXX";
    assert_non_null(mkdtemp(root));
    for (size_t i = 0; row->files[i]; i++) make_file(root, row->files[i]);
    zl_diagnosis *diagnosis = NULL;
    OK(zl_diagnose(&(zl_diagnose_options){sizeof(zl_diagnose_options), root}, &diagnosis, &error));
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    const zl_finding_info *problem = NULL, *each;
    bool mentioned = false;
    for (size_t i = 0; (each = zl_diagnosis_finding(diagnosis, i)); i++) {
        if (!problem && each->verdict == ZL_VERDICT_PROBLEM) problem = each;
        mentioned |= strstr(each->text, row->mention) != NULL;
    }
    assert_true(mentioned);
    assert_int_equal(problem != NULL, row->problem != NULL);
    if (problem && !(strstr(problem->text, row->problem) && strstr(problem->advice, row->advice)))
        fail_msg("%s: %s", problem->text, problem->advice);
    zl_diagnosis_free(diagnosis);
}

static void lacks_a_runtime(void **state) {
    const char *const *row = *state;
    setenv("ZL_HIP_LIBRARY", row[0], 1);
    unsetenv("ZL_DEVICE");
    REFUSED(zl_device_open("hip", &device, &error), ZL_ERROR_NO_DEVICE, row[1]);
    REFUSED(zl_device_open(NULL, &device, &error), ZL_ERROR_NO_DEVICE, "ZL_DEVICE=cpu");
}

#define PCI "sys/bus/pci/devices/0000:03:00.0/"
#define CARD(vendor, id, driver)                                                                             \
    PCI "class=0x030000\n", PCI "vendor=" vendor "\n", PCI "device=" id "\n",                                \
        PCI "uevent=" driver "PCI_CLASS=30000\n"
#define RADEON CARD("0x1002", "0x744c", "DRIVER=amdgpu\n")
#define COMPUTE                                                                                              \
    "sys/class/kfd/kfd/topology/nodes/1/properties=simd_count 192\ngfx_target_version 110000\ndevice_id "    \
    "29772\ndrm_render_minor 128\n"
#define WSL "proc/sys/kernel/osrelease=5.15.167.4-microsoft-standard-WSL2\n"
#define PROCESSOR(family, model, name)                                                                       \
    "proc/cpuinfo=processor\t: 0\ncpu family\t: " family "\nmodel\t\t: " model "\nmodel name\t: " name "\n"
#define MACHINE(name, ...)                                                                                   \
    {                                                                                                        \
        name, is_diagnosed, .initial_state = &(machine) { __VA_ARGS__ }                                      \
    }
#define LIBRARY(path, words)                                                                                 \
    {                                                                                                        \
        path, lacks_a_runtime, .initial_state = (const char *[]) { path, words }                             \
    }

static void knows_the_true_chip(void **state) {
    (void)state;
    char root[] = BUILD_DIR "/machine-XXXXXX";
    assert_non_null(mkdtemp(root));
    const char *const files[] = {RADEON, COMPUTE};
    for (size_t i = 0; i < COUNT(files); i++) make_file(root, files[i]);
    assert_true(zli_machine_has_large_registers(root, "0000:03:00.0"));
    assert_false(zli_machine_has_large_registers(root, "0000:04:00.0"));
    make_file(root, "sys/class/kfd/kfd/topology/nodes/1/properties=simd_count 24\n"
                    "gfx_target_version 110003\ndevice_id 29772\n");
    assert_false(zli_machine_has_large_registers(root, "0000:03:00.0"));
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(knows_the_true_chip),
    MACHINE("no GPU", {CARD("0x8086", "0x1234", "")}, NULL, NULL, "no AMD or NVIDIA GPU"),
    MACHINE("a working card", {RADEON, COMPUTE, "dev/kfd=", "dev/dri/renderD128="}, NULL, NULL,
            "1002:744c at 0000:03:00.0, a gfx1100"),
    MACHINE("no driver", {CARD("0x1002", "0x15dd", "")}, "is none, and must be amdgpu", "modprobe amdgpu",
            "gfx902"),
    MACHINE("no compute", {RADEON, "dev/kfd="}, "does not offer it for compute", "dmesg", "gfx1100"),
    MACHINE("a container", {RADEON, COMPUTE}, "/dev/kfd is missing", "--device /dev/kfd", "amdgpu"),
    MACHINE("no access", {RADEON, COMPUTE, "dev/kfd=!"}, "/dev/kfd: permission denied", "group \"render\"",
            "gfx1100"),
    MACHINE("no access to the render node", {RADEON, COMPUTE, "dev/kfd=", "dev/dri/renderD128=!"},
            "renderD128: permission denied", "log in again", "/dev/kfd can be"),
    MACHINE("nouveau", {CARD("0x10de", "0x2330", "DRIVER=nouveau\n")}, "is nouveau", "NVIDIA's driver",
            "NVIDIA GPU"),
    MACHINE("a 2400GE under WSL",
            {WSL, "dev/dxg=", PROCESSOR("23", "17", "AMD Ryzen 5 PRO 2400GE w/ Radeon Vega Graphics  ")},
            "Radeon Vega Graphics is a gfx902, which cannot compute under WSL", "native Linux",
            "only RDNA 3 and later"),
    MACHINE("RDNA 3.5 under WSL",
            {WSL, "dev/dxg=", PROCESSOR("26", "112", "AMD RYZEN AI MAX+ 395 w/ Radeon 8060S")}, NULL, NULL,
            "gfx1151"),
    MACHINE("WSL with no GPU driver", {WSL}, "/dev/dxg is missing", "wsl --update", "this is WSL"),
    LIBRARY("/nowhere/libamdhip64.so", "no HIP runtime was found (tried /nowhere/libamdhip64.so)"),
    LIBRARY("libm.so.6", "libm.so.6 lacks hipInit"),
    LIBRARY(SOURCE_DIR "/LICENSE", "cannot load the HIP runtime"),
};
int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
