// How many waves of a kernel an AMD GPU keeps resident.
#ifndef ZLI_OCCUPANCY_H
#define ZLI_OCCUPANCY_H

#include "code/chips.h"
#include "code/code.h"

/// The threads of the block by which occupancy is stated: the entry's own block, or else a usual one.
uint32_t zli_usual_threads(const zli_signature *kernel, const zli_entry *entry);
/// The waves that the scalar registers of one SIMD have room for.
uint32_t zli_waves_by_scalar_registers(const zli_chip *chip, const zli_entry *entry);
/// Fills in the entry's occupancy, for blocks of so many threads with no dynamic shared memory.
void zli_find_occupancy(const zli_chip *chip, uint32_t wave_size, uint32_t threads, zli_entry *entry);

#endif
