#include "code/occupancy.h"

#include "support/memory.h"

enum { USUAL_THREADS = 256, BARRIERS = 16 }; // Each block of several waves takes a compute unit's barrier.

uint32_t zli_usual_threads(const zli_signature *kernel, const zli_entry *entry) {
    const uint32_t *block = entry->block[0] ? entry->block : kernel->required_block;
    if (block[0]) return block[0] * block[1] * block[2];
    return kernel->max_threads && kernel->max_threads < USUAL_THREADS ? kernel->max_threads : USUAL_THREADS;
}

// The trap handler takes 16 for each wave.
uint32_t zli_waves_by_scalar_registers(const zli_chip *chip, const zli_entry *entry) {
    enum { REGISTERS = 800, GRANULE = 16, FOR_TRAPS = 16 };
    if (!zli_chip_has(chip, CHIP_SHARED_SGPRS)) return UINT32_MAX;
    return (uint32_t)(REGISTERS / (zli_align(entry->scalar_registers, GRANULE) + FOR_TRAPS));
}

static uint32_t wave_slots(const zli_chip *chip) {
    if (zli_chip_has(chip, CHIP_WAVE32)) return zli_chip_has(chip, CHIP_TWENTY_WAVES) ? 20 : 16;
    return zli_chip_has(chip, CHIP_ACCUMULATORS) ? 8 : 10;
}

void zli_find_occupancy(const zli_chip *chip, uint32_t wave_size, uint32_t threads, zli_entry *entry) {
    uint64_t units = zli_chip_has(chip, CHIP_WAVE32) ? 2 : 1; // A pair of compute units pools its LDS.
    uint64_t block_waves = (zli_launched_threads(entry, threads) + wave_size - 1) / wave_size;
    uint64_t all = zli_chip_registers(chip, wave_size),
             step = all / (zli_chip_has(chip, CHIP_TWENTY_WAVES) ? 128 : 64);
    uint64_t waves = all / ((zli_max(entry->vector_registers, 1) + step - 1) / step * step);
    waves = zli_min(zli_min(waves, wave_slots(chip)), zli_waves_by_scalar_registers(chip, entry));
    uint64_t blocks = ZLI_SIMDS * waves / zli_max(block_waves, 1);
    if (block_waves > 1) blocks = zli_min(blocks, units * BARRIERS);
    uint64_t granules =
        ((uint64_t)entry->shared_bytes + chip->lds_granule_bytes - 1) / chip->lds_granule_bytes;
    if (granules)
        blocks = zli_min(blocks, units * chip->lds_kibibytes * 1024 / (granules * chip->lds_granule_bytes));
    entry->occupancy = (uint32_t)((zli_max(blocks, 1) * block_waves + ZLI_SIMDS - 1) / ZLI_SIMDS);
    entry->max_occupancy = wave_slots(chip);
}
