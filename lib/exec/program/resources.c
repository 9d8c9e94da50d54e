// What a variant of a kernel uses on its device.
#include "code/occupancy.h"
#include "exec/program/program.h"
#include "support/sized.h"

// Without a row that describes the GPU, only its driver can tell.
static zl_status ask_occupancy(zl_device *device, const zli_variant *variant, uint32_t threads,
                               zli_entry *entry, zl_error **error) {
    uint32_t blocks = 0, lanes = device->info.wave_size;
    zl_status status = device->backend->occupancy(device, variant, threads, 0, &blocks, error);
    entry->occupancy = (blocks * ((threads + lanes - 1) / lanes) + ZLI_SIMDS - 1) / ZLI_SIMDS;
    entry->max_occupancy = device->info.max_threads_per_multiprocessor / lanes / ZLI_SIMDS;
    return status;
}

zl_status zli_variant_resources(const zl_kernel *kernel, const zli_variant *variant, uint32_t threads,
                                zl_resources *resources, zl_error **error) {
    zl_device *device = kernel->info.program->device;
    const zli_chip *chip = zli_nearest_chip(device->target);
    zli_entry entry = variant->entry;
    if (!threads) threads = zli_usual_threads(kernel->signature, &entry);
    zl_status status = ZL_OK;
    if (chip)
        zli_find_occupancy(chip,
                           variant->image ? variant->image->object->wave_size : variant->forecast_wave_size,
                           threads, &entry);
    else if (entry.vector_registers)
        status = ask_occupancy(device, variant, threads, &entry, error);
    zl_resources whole = {sizeof whole,
                          zli_static_shared_bytes(&entry),
                          entry.local_bytes,
                          entry.vector_registers,
                          entry.scalar_registers,
                          entry.block[0] != 0,
                          entry.slow_path ? entry.slow_path : "",
                          entry.vector_spills,
                          entry.scalar_spills,
                          entry.occupancy,
                          entry.max_occupancy};
    return status ? status : zli_write_facts(ZLI_SIZED(zl_resources, slow_path), resources, &whole, error);
}
