// Says in plain words what this machine has for GPUs, and for each thing that it lacks, the next step.
#include "zl/diagnose.h"

#include "code/chips.h"
#include "exec/backends/gpu.h"
#include "exec/device/machine.h"
#include "os/environment.h"
#include "support/memory.h"
#include "support/sized.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

struct zl_diagnosis {
    ZLI_VECTOR(zl_finding_info) findings;
    zli_arena arena;
    bool failed;
};

#define OR_THE_CPU ", or set ZL_DEVICE=cpu"

ZLI_PRINTF(5, 6)
static void add(zl_diagnosis *made, const char *topic, zl_verdict verdict, const char *advice,
                const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = zli_arena_format_list(&made->arena, format, arguments);
    va_end(arguments);
    zl_finding_info finding = {sizeof finding, topic, verdict, text,
                               zli_arena_copy(&made->arena, advice, strlen(advice))};
    made->failed |= !text || !finding.advice || !ZLI_PUSH(&made->findings, finding);
}

static const zli_machine_gpu *first_gpu(const zli_machine *machine, unsigned vendor) {
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (machine->gpus[i].vendor == vendor) return &machine->gpus[i];
    return NULL;
}

static void examine_wsl(zl_diagnosis *made, const zli_machine *machine) {
    const zli_machine_gpu *gpu = first_gpu(machine, ZLI_VENDOR_AMD);
    add(made, "system", ZL_VERDICT_NOTE, "",
        "this is WSL, where Linux reaches a GPU only through Windows, by /dev/dxg");
    const zli_chip *chip = gpu ? zli_chip_named(gpu->target) : NULL;
    bool too_old = gpu && *gpu->target && !(chip && zli_chip_has(chip, CHIP_RUNS_UNDER_WSL));
    if (too_old)
        add(made, "gpu", ZL_VERDICT_PROBLEM,
            "start this machine in native Linux, where the amdgpu driver gives this GPU /dev/kfd and zl "
            "makes code for "
            "it; or stay in WSL and set ZL_DEVICE=cpu",
            "the GPU in the %s is a %s, which cannot compute under WSL: there is no /dev/kfd here, and AMD's "
            "runtime "
            "drives only RDNA 3 and later (gfx11, gfx12) through /dev/dxg",
            gpu->place, gpu->target);
    else if (gpu)
        add(made, "gpu", ZL_VERDICT_GOOD, "", "the %s has an AMD GPU%s%s", gpu->place,
            *gpu->target ? ", a " : "", gpu->target);
    if (!machine->has_dxg)
        add(made, "driver", ZL_VERDICT_PROBLEM,
            "in Windows, install the GPU maker's driver, run `wsl --update`, and use WSL 2" OR_THE_CPU,
            "/dev/dxg is missing");
    else if (!too_old)
        add(made, "driver", ZL_VERDICT_NOTE,
            "an AMD GPU must be RDNA 3 or later, and needs ROCm 7.1 or later with librocdxg and "
            "HSA_ENABLE_DXG_DETECTION=1",
            "/dev/dxg is there");
}

static void examine_gpu(zl_diagnosis *made, const zli_machine_gpu *gpu) {
    const zli_chip *chip = zli_chip_named(gpu->target);
    bool is_amd = gpu->vendor == ZLI_VENDOR_AMD, is_old = chip && zli_chip_has(chip, CHIP_NEEDS_HIP_5);
    add(made, "gpu", is_old ? ZL_VERDICT_NOTE : ZL_VERDICT_GOOD,
        is_old ? "newer releases of ROCm refuse this generation: use HIP 5" : "",
        "%s GPU %04x:%04x at %s%s%s", is_amd ? "AMD" : "NVIDIA", gpu->vendor, gpu->id, gpu->place,
        *gpu->target ? ", a " : "", gpu->target);
    const char *wanted = is_amd ? "amdgpu" : "nvidia";
    if (strcmp(gpu->driver, wanted) != 0)
        add(made, "driver", ZL_VERDICT_PROBLEM,
            is_amd ? "install the firmware (firmware-amd-graphics on Debian), load the driver with `sudo "
                     "modprobe "
                     "amdgpu`, and read `sudo dmesg` if that fails" OR_THE_CPU
                   : "install NVIDIA's driver" OR_THE_CPU,
            "the kernel's driver for %s is %s, and must be %s", gpu->place,
            *gpu->driver ? gpu->driver : "none", wanted);
    else if (is_amd && !gpu->has_compute)
        add(made, "driver", ZL_VERDICT_PROBLEM,
            "`sudo dmesg | grep kfd` gives the reason: the GPU may be newer than the kernel, older than "
            "gfx803, or in "
            "a slot without PCIe atomics" OR_THE_CPU,
            "amdgpu drives %s, but does not offer it for compute", gpu->place);
    else
        add(made, "driver", ZL_VERDICT_GOOD, "", "the kernel's driver for %s is %s", gpu->place, wanted);
}

static void examine_node(zl_diagnosis *made, const zli_machine_node *node) {
    char advice[256];
    snprintf(advice, sizeof advice,
             "add your user to the group \"%s\" (`sudo usermod -aG %s $USER`) and log in again" OR_THE_CPU,
             node->group, node->group);
    if (!node->denial)
        add(made, "access", ZL_VERDICT_GOOD, "", "%s can be read and written", node->path);
    else if (node->denial == EACCES)
        add(made, "access", ZL_VERDICT_PROBLEM, advice, "%s: permission denied", node->path);
    else
        add(made, "access", ZL_VERDICT_PROBLEM,
            "in a container, pass --device /dev/kfd --device /dev/dri; otherwise load the amdgpu "
            "driver" OR_THE_CPU,
            "%s is %s", node->path, node->denial == ENOENT ? "missing" : "closed to this process");
}

static void examine_machine(zl_diagnosis *made, const zli_machine *machine) {
    if (machine->is_wsl) {
        examine_wsl(made, machine);
        return;
    }
    if (!machine->gpu_count)
        add(made, "gpu", ZL_VERDICT_NOTE, "kernels run on the cpu device", "there is no AMD or NVIDIA GPU");
    for (size_t i = 0; i < machine->gpu_count; i++) examine_gpu(made, &machine->gpus[i]);
    if (first_gpu(machine, ZLI_VENDOR_AMD)) examine_node(made, &machine->kfd);
    if (*machine->render.path) examine_node(made, &machine->render);
}

static void examine_device(zl_diagnosis *made, const char *topic, uint32_t index) {
    char name[24];
    snprintf(name, sizeof name, "%s:%u", topic, index);
    zl_device *device = NULL;
    zl_error *error = NULL;
    if (zl_device_open(name, &device, &error))
        add(made, topic, ZL_VERDICT_PROBLEM, zl_error_hint(error), "%s", zl_error_message(error));
    else if (device->info.kind == ZL_DEVICE_CPU)
        add(made, topic, ZL_VERDICT_GOOD, "", "cpu is %s, with %u threads", device->product,
            device->info.multiprocessors);
    else
        add(made, topic, ZL_VERDICT_GOOD, "", "%s is %s (%s), with %zu MiB", name, device->product,
            device->target, (size_t)(device->info.memory_bytes >> 20));
    zl_error_free(error);
    zl_device_free(device);
}

static void examine_runtime(zl_diagnosis *made, zl_device_kind kind, bool is_needed) {
    bool is_hip = kind == ZL_DEVICE_HIP;
    const char *topic = is_hip ? "hip" : "cuda";
    uint32_t count;
    zl_error *error = NULL;
    zl_status status = zli_device_count(kind, &count, &error);
    const zli_vendor *vendor = is_hip ? zli_hip_vendor() : zli_cuda_vendor();
    int major_unit = is_hip ? 10000000 : 1000;
    if (vendor->path)
        add(made, topic, ZL_VERDICT_GOOD, "", "%s %d.%d is in %s", vendor->title,
            vendor->version / major_unit, vendor->version % major_unit / (major_unit / 100), vendor->path);
    const char *advice = zl_error_hint(error);
    if (vendor->path)
        advice = "mend any problem above; if there is none, this release of the runtime does not know the "
                 "GPU" OR_THE_CPU;
    if (status && is_needed) add(made, topic, ZL_VERDICT_PROBLEM, advice, "%s", zl_error_message(error));
    if (status && !is_needed)
        add(made, topic, ZL_VERDICT_NOTE, "", "%s is not in use, and is needed only for an %s GPU",
            vendor->title, is_hip ? "AMD" : "NVIDIA");
    zl_error_free(error);
    for (uint32_t i = 0; i < count; i++) examine_device(made, topic, i);
}

static zl_diagnosis *diagnose(const char *root, zli_machine *machine) {
    zl_diagnosis *made = zli_calloc(1, sizeof *made);
    zli_machine_read(root, machine);
    if (made) examine_machine(made, machine);
    return made;
}

zl_status zl_diagnose(const zl_diagnose_options *options, zl_diagnosis **diagnosis, zl_error **error) {
    if (!diagnosis) return zli_null("the output", error);
    *diagnosis = NULL;
    zl_diagnose_options chosen;
    zl_status status = zli_read_options(ZLI_SIZED(zl_diagnose_options, root), options, &chosen, error);
    if (status) return status;
    zli_machine machine;
    zl_diagnosis *made = diagnose(chosen.root ? chosen.root : "", &machine);
    if (made && (!chosen.root || !*chosen.root)) {
        const char *library = zli_trusted_setting("ZL_HIP_LIBRARY");
        examine_runtime(made, ZL_DEVICE_HIP, first_gpu(&machine, ZLI_VENDOR_AMD) || library);
        examine_runtime(made, ZL_DEVICE_CUDA, first_gpu(&machine, ZLI_VENDOR_NVIDIA));
        examine_device(made, "cpu", 0);
    }
    if (!made || made->failed) {
        zl_diagnosis_free(made);
        return zli_out_of_memory(error);
    }
    *diagnosis = made;
    return ZL_OK;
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
    zl_diagnosis *made = diagnose("", &machine);
    const zli_machine_gpu *gpu = first_gpu(&machine, ZLI_VENDOR_AMD);
    zl_finding_info cause = {.text = zl_error_message(hip_error), .advice = zl_error_hint(hip_error)};
    for (size_t i = made ? made->findings.count : 0; i-- > 0;)
        if (made->findings.items[i].verdict == ZL_VERDICT_PROBLEM) cause = made->findings.items[i];
    zl_status status = ZL_OK;
    if (gpu) {
        status = zli_fail(error, ZL_ERROR_NO_DEVICE, "cannot use the AMD GPU (%s): %s",
                          *gpu->target ? gpu->target : gpu->place, cause.text);
        status =
            zli_hint(error, status, "%s%s", cause.advice,
                     first_gpu(&machine, ZLI_VENDOR_NVIDIA) ? "; ZL_DEVICE=cuda takes the NVIDIA GPU" : "");
    }
    zl_diagnosis_free(made);
    return status;
}
