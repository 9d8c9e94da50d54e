// zl_diagnose: to the findings about the machine, adds whether each runtime loads and each device opens.
#include "zl/diagnose.h"

#include "exec/backends/gpu.h"
#include "exec/device/findings.h"
#include "os/environment.h"
#include "support/sized.h"

#include <stdio.h>

static void examine_device(zl_diagnosis *made, const char *topic, uint32_t index) {
    char name[24];
    snprintf(name, sizeof name, "%s:%u", topic, index);
    zl_device *device = NULL;
    zl_error *error = NULL;
    if (zl_device_open(name, &device, &error))
        zli_finding_add(made, topic, ZL_VERDICT_PROBLEM, zl_error_hint(error), "%s", zl_error_message(error));
    else if (device->info.kind == ZL_DEVICE_CPU)
        zli_finding_add(made, topic, ZL_VERDICT_GOOD, "", "cpu is %s, with %u threads", device->product,
                        device->info.multiprocessors);
    else
        zli_finding_add(made, topic, ZL_VERDICT_GOOD, "", "%s is %s (%s), with %zu MiB", name,
                        device->product, device->target, (size_t)(device->info.memory_bytes >> 20));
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
        zli_finding_add(made, topic, ZL_VERDICT_GOOD, "", "%s %d.%d is in %s", vendor->title,
                        vendor->version / major_unit, vendor->version % major_unit / (major_unit / 100),
                        vendor->path);
    const char *advice = zl_error_hint(error);
    if (vendor->path)
        advice = "mend any problem above; if there is none, this release of the runtime does not know the "
                 "GPU" OR_THE_CPU;
    if (status && is_needed)
        zli_finding_add(made, topic, ZL_VERDICT_PROBLEM, advice, "%s", zl_error_message(error));
    if (status && !is_needed)
        zli_finding_add(made, topic, ZL_VERDICT_NOTE, "",
                        "%s is not in use, and is needed only for an %s GPU", vendor->title,
                        is_hip ? "AMD" : "NVIDIA");
    zl_error_free(error);
    for (uint32_t i = 0; i < count; i++) examine_device(made, topic, i);
}

zl_status zl_diagnose(const zl_diagnose_options *options, zl_diagnosis **diagnosis, zl_error **error) {
    if (!diagnosis) return zli_null("the output", error);
    *diagnosis = NULL;
    zl_diagnose_options chosen;
    zl_status status = zli_read_options(ZLI_SIZED(zl_diagnose_options, root), options, &chosen, error);
    if (status) return status;
    zli_machine machine;
    zl_diagnosis *made = zli_diagnose_machine(chosen.root ? chosen.root : "", &machine);
    if (made && (!chosen.root || !*chosen.root)) {
        const char *library = zli_trusted_setting("ZL_HIP_LIBRARY");
        examine_runtime(made, ZL_DEVICE_HIP, zli_first_gpu(&machine, ZLI_VENDOR_AMD) || library);
        examine_runtime(made, ZL_DEVICE_CUDA, zli_first_gpu(&machine, ZLI_VENDOR_NVIDIA));
        examine_device(made, "cpu", 0);
    }
    if (!made || made->failed) {
        zl_diagnosis_free(made);
        return zli_out_of_memory(error);
    }
    *diagnosis = made;
    return ZL_OK;
}
