#include "exec/device/findings.h"

#include "code/chips.h"
#include "support/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void zli_finding_add(zl_diagnosis *made, const char *topic, zl_verdict verdict, const char *advice,
                     const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = zli_arena_format_list(&made->arena, format, arguments);
    va_end(arguments);
    zl_finding_info finding = {sizeof finding, topic, verdict, text,
                               zli_arena_copy(&made->arena, advice, strlen(advice))};
    made->failed |= !text || !finding.advice || !ZLI_PUSH(&made->findings, finding);
}

const zli_machine_gpu *zli_first_gpu(const zli_machine *machine, unsigned vendor) {
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (machine->gpus[i].vendor == vendor) return &machine->gpus[i];
    return NULL;
}

static void examine_wsl(zl_diagnosis *made, const zli_machine *machine) {
    const zli_machine_gpu *gpu = zli_first_gpu(machine, ZLI_VENDOR_AMD);
    zli_finding_add(made, "system", ZL_VERDICT_NOTE, "",
                    "this is WSL, where Linux reaches a GPU only through Windows, by /dev/dxg");
    const zli_chip *chip = gpu ? zli_chip_named(gpu->target) : NULL;
    bool too_old = gpu && *gpu->target && !(chip && zli_chip_has(chip, CHIP_RUNS_UNDER_WSL));
    if (too_old)
        zli_finding_add(
            made, "gpu", ZL_VERDICT_PROBLEM,
            "start this machine in native Linux, where the amdgpu driver gives this GPU /dev/kfd and zl "
            "makes code for "
            "it; or stay in WSL and set ZL_DEVICE=cpu",
            "the GPU in the %s is a %s, which cannot compute under WSL: there is no /dev/kfd here, and AMD's "
            "runtime "
            "drives only RDNA 3 and later (gfx11, gfx12) through /dev/dxg",
            gpu->place, gpu->target);
    else if (gpu)
        zli_finding_add(made, "gpu", ZL_VERDICT_GOOD, "", "the %s has an AMD GPU%s%s", gpu->place,
                        *gpu->target ? ", a " : "", gpu->target);
    if (!machine->has_dxg)
        zli_finding_add(
            made, "driver", ZL_VERDICT_PROBLEM,
            "in Windows, install the GPU maker's driver, run `wsl --update`, and use WSL 2" OR_THE_CPU,
            "/dev/dxg is missing");
    else if (!too_old)
        zli_finding_add(made, "driver", ZL_VERDICT_NOTE,
                        "an AMD GPU must be RDNA 3 or later, and needs ROCm 7.1 or later with librocdxg and "
                        "HSA_ENABLE_DXG_DETECTION=1",
                        "/dev/dxg is there");
}

static void examine_gpu(zl_diagnosis *made, const zli_machine_gpu *gpu) {
    const zli_chip *chip = zli_chip_named(gpu->target);
    bool is_amd = gpu->vendor == ZLI_VENDOR_AMD, is_old = chip && zli_chip_has(chip, CHIP_NEEDS_HIP_5);
    zli_finding_add(made, "gpu", is_old ? ZL_VERDICT_NOTE : ZL_VERDICT_GOOD,
                    is_old ? "newer releases of ROCm refuse this generation: use HIP 5" : "",
                    "%s GPU %04x:%04x at %s%s%s", is_amd ? "AMD" : "NVIDIA", gpu->vendor, gpu->id, gpu->place,
                    *gpu->target ? ", a " : "", gpu->target);
    const char *wanted = is_amd ? "amdgpu" : "nvidia";
    if (strcmp(gpu->driver, wanted) != 0)
        zli_finding_add(
            made, "driver", ZL_VERDICT_PROBLEM,
            is_amd ? "install the firmware (firmware-amd-graphics on Debian), load the driver with `sudo "
                     "modprobe "
                     "amdgpu`, and read `sudo dmesg` if that fails" OR_THE_CPU
                   : "install NVIDIA's driver" OR_THE_CPU,
            "the kernel's driver for %s is %s, and must be %s", gpu->place,
            *gpu->driver ? gpu->driver : "none", wanted);
    else if (is_amd && !gpu->has_compute)
        zli_finding_add(
            made, "driver", ZL_VERDICT_PROBLEM,
            "`sudo dmesg | grep kfd` gives the reason: the GPU may be newer than the kernel, older than "
            "gfx803, or in "
            "a slot without PCIe atomics" OR_THE_CPU,
            "amdgpu drives %s, but does not offer it for compute", gpu->place);
    else
        zli_finding_add(made, "driver", ZL_VERDICT_GOOD, "", "the kernel's driver for %s is %s", gpu->place,
                        wanted);
}

static void examine_node(zl_diagnosis *made, const zli_machine_node *node) {
    char advice[256];
    snprintf(advice, sizeof advice,
             "add your user to the group \"%s\" (`sudo usermod -aG %s $USER`) and log in again" OR_THE_CPU,
             node->group, node->group);
    if (!node->denial)
        zli_finding_add(made, "access", ZL_VERDICT_GOOD, "", "%s can be read and written", node->path);
    else if (node->denial == EACCES)
        zli_finding_add(made, "access", ZL_VERDICT_PROBLEM, advice, "%s: permission denied", node->path);
    else
        zli_finding_add(made, "access", ZL_VERDICT_PROBLEM,
                        "in a container, pass --device /dev/kfd --device /dev/dri; otherwise load the amdgpu "
                        "driver" OR_THE_CPU,
                        "%s is %s", node->path,
                        node->denial == ENOENT ? "missing" : "closed to this process");
}

static void examine_machine(zl_diagnosis *made, const zli_machine *machine) {
    if (machine->is_wsl) {
        examine_wsl(made, machine);
        return;
    }
    if (!machine->gpu_count)
        zli_finding_add(made, "gpu", ZL_VERDICT_NOTE, "kernels run on the cpu device",
                        "there is no AMD or NVIDIA GPU");
    for (size_t i = 0; i < machine->gpu_count; i++) examine_gpu(made, &machine->gpus[i]);
    if (zli_first_gpu(machine, ZLI_VENDOR_AMD)) examine_node(made, &machine->kfd);
    if (*machine->render.path) examine_node(made, &machine->render);
}

zl_diagnosis *zli_diagnose_machine(const char *root, zli_machine *machine) {
    zl_diagnosis *made = zli_calloc(1, sizeof *made);
    zli_machine_read(root, machine);
    if (made) examine_machine(made, machine);
    return made;
}

const zl_finding_info *zl_diagnosis_finding(const zl_diagnosis *diagnosis, size_t index) {
    return diagnosis && index < diagnosis->findings.count ? &diagnosis->findings.items[index] : NULL;
}

void zl_diagnosis_free(zl_diagnosis *diagnosis) {
    if (!diagnosis) return;
    ZLI_VECTOR_FREE(&diagnosis->findings);
    zli_arena_free(&diagnosis->arena);
    free(diagnosis);
}

zl_status zli_refuse_unusable_gpu(const zl_error *hip_error, zl_error **error) {
    zli_machine machine;
    zl_diagnosis *made = zli_diagnose_machine("", &machine);
    const zli_machine_gpu *gpu = zli_first_gpu(&machine, ZLI_VENDOR_AMD);
    zl_finding_info cause = {.text = zl_error_message(hip_error), .advice = zl_error_hint(hip_error)};
    for (size_t i = made ? made->findings.count : 0; i-- > 0;)
        if (made->findings.items[i].verdict == ZL_VERDICT_PROBLEM) cause = made->findings.items[i];
    zl_status status = ZL_OK;
    if (gpu) {
        status = zli_fail(error, ZL_ERROR_NO_DEVICE, "cannot use the AMD GPU (%s): %s",
                          *gpu->target ? gpu->target : gpu->place, cause.text);
        status = zli_hint(error, status, "%s%s", cause.advice,
                          zli_first_gpu(&machine, ZLI_VENDOR_NVIDIA) ? "; ZL_DEVICE=cuda takes the NVIDIA GPU"
                                                                     : "");
    }
    zl_diagnosis_free(made);
    return status;
}
