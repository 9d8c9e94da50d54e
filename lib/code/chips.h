// What zl knows of each AMD GPU. The compiler and the HIP device both ask here, and never compare names.
#ifndef ZLI_CHIPS_H
#define ZLI_CHIPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// A row may leave out an instruction that the chip has, at a cost in speed. It must not claim one that the
/// chip lacks, for LLVM then ends the process.
typedef enum zli_chip_feature {
    CHIP_WAVE32 = 1 << 0, // The default, where there are both.
    CHIP_WAVE64 = 1 << 1,

    // Instructions.
    CHIP_DOT4 = 1 << 2,                // Dot products of four bytes, all signed or all unsigned.
    CHIP_DOT4_MIXED_SIGNS = 1 << 3,    // Also of signed bytes with unsigned ones.
    CHIP_PACKED_F32 = 1 << 4,          // Adds and multiplies pairs of f32.
    CHIP_ROW_SHARE = 1 << 5,           // DPP has row_share and row_xmask.
    CHIP_PERMLANEX16 = 1 << 6,         // Swaps two rows of 16 lanes without the LDS unit.
    CHIP_TWO_SCALAR_OPERANDS = 1 << 7, // A vector instruction may read two scalar registers, not one.
    CHIP_SDWA = 1 << 8,                // An operand may be a byte or a half of a register.
    CHIP_DUAL_ISSUE = 1 << 9,          // Two vector instructions may be paired (VOPD).
    CHIP_IMAGES = 1 << 10, // image_sample_lz. LLVM emits it for any chip, whether it has it or not.

    // Registers and memory.
    CHIP_ACCUMULATORS = 1 << 11,   // A lane has 256 accumulation registers in the same file as its 256 VGPRs.
    CHIP_TWO_FILE_SIZES = 1 << 12, // Its generation comes with 128 or with 192 KiB of VGPRs.
    CHIP_SHARED_SGPRS = 1 << 13,   // A SIMD's waves share 800 scalar registers, which can limit occupancy.
    CHIP_FLAT_SCRATCH = 1 << 14,   // The stack pointer counts a lane's bytes, not a wave's.
    CHIP_SMALL_SCRATCH = 1 << 15,  // AMD's runtime gives a wave less than 8 MiB of scratch.
    CHIP_SEVERAL_L2S = 1 << 16,    // A plain store can stay in one die's L2 until the kernel ends.
    CHIP_TWENTY_WAVES = 1 << 24,   // A SIMD holds 20 waves, and not 16.

    // Quirks of the hardware, of LLVM 22 and of AMD's runtime.
    CHIP_SINE_LOSES_SIGN = 1 << 17,   // Reducing the angle for v_sin may lose the sign of zero.
    CHIP_SNAN_WINS_MIN_MAX = 1 << 18, // v_min and v_max give NaN for a signalling NaN.
    CHIP_LDS_BRANCH_HAZARD = 1 << 19, // A branch between an access to LDS and one to memory needs a wait.
    CHIP_TRUE16 = 1 << 20,            // Halves of registers are registers, on which LLVM can crash.
    CHIP_PARTIAL_GRID = 1 << 21,      // A cooperative grid cannot reliably fill all the compute units.
    CHIP_NEEDS_HIP_5 = 1 << 22,       // Later releases of ROCm refuse it.
    CHIP_RUNS_UNDER_WSL = 1 << 23,

    // Atomics in global memory.
    CHIP_F32_ATOMICS = 1 << 28,  // An addition of f32 that gives the old value.
    CHIP_F64_ATOMICS = 1 << 29,  // The same of f64, and of pairs of f16.
    CHIP_HOST_ATOMICS = 1 << 30, // Within the device's scope, all of them work on the host's memory too.

    // Forms of MFMA that not all generations have.
    CHIP_MFMA_TF32 = 1 << 26,       // 16x16x8 on tf32.
    CHIP_MFMA_DEEP_BYTES = 1 << 27, // 16x16x32 on bytes, in place of 16x16x16.
} zli_chip_feature;

typedef enum zli_chip_matrix { // The matrix instructions that zl uses.
    CHIP_NO_MATRIX,
    CHIP_MFMA,       // With 4x4x4 and 16x16 forms for f16, bf16 and i8, and 16x16x4 for f32 and f64.
    CHIP_WMMA_RDNA3, // Both halves of a wave hold all of A and B.
    CHIP_WMMA_RDNA4, // Each half holds half of them.
} zli_chip_matrix;

typedef enum zli_chip_id { // The hardware registers that tell on which compute unit a wave runs.
    CHIP_HW_ID,
    CHIP_HW_XCC_ID, // HW_ID, and XCC_ID for the die.
    CHIP_HW_ID1,
} zli_chip_id;

enum { ZLI_SMALL_VGPR_KIBIBYTES = 128, ZLI_LARGE_VGPR_KIBIBYTES = 192 }; // See CHIP_TWO_FILE_SIZES.

typedef struct zli_chip { // A row of chips.def.
    char name[16];
    uint16_t lds_kibibytes;     // The most for a block.
    uint16_t lds_granule_bytes; // LDS is allocated in multiples of this.
    uint16_t vgpr_kibibytes;    // Of one SIMD.
    uint8_t getpc_opcode;       // Of s_getpc_b64. That of s_setpc_b64 is the next.
    zli_chip_matrix matrix;
    zli_chip_id hardware_id;
    uint32_t features;
    struct {
        uint16_t first, last;
    } pci_ids[4]; // For zl doctor, which names a GPU whose driver is not running. There may be none.
    // Of a generic target, which is the common part of a family: how the names of its chips start.
    const char *members;
} zli_chip;

extern const zli_chip zli_chips[];
extern const size_t zli_chip_count;

/// NULL for any other name. It may end in HIP's settings, as in "gfx90a:sramecc+:xnack-".
const zli_chip *zli_chip_named(const char *name);
/// The generic target whose code runs on the chip of that name, or NULL. The chip need not have a row.
const zli_chip *zli_generic_chip_for(const char *name);
/// A chip's own row, or else its generic target's, or NULL.
const zli_chip *zli_nearest_chip(const char *name);
/// NULL if no row has this PCI device id.
const zli_chip *zli_chip_with_pci_id(unsigned id);

enum { ZLI_SIMDS = 4 }; // In what HIP calls a multiprocessor: a compute unit, or on RDNA a pair of them.

/// The vector registers that the waves of one SIMD share.
static inline uint32_t zli_chip_registers(const zli_chip *chip, uint32_t wave_size) {
    return chip->vgpr_kibibytes * 1024U / (4 * wave_size);
}
/// At least how many waves of so many registers fit in that.
uint32_t zli_chip_resident_waves(const zli_chip *chip, uint32_t wave_size, uint32_t registers);

static inline bool zli_chip_has(const zli_chip *chip, zli_chip_feature feature) {
    return chip->features & feature;
}

#endif
