// The simulated GPU as a whole: which chip it is, its clock, its source of garbage and its error codes.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    MAX_GPUS = 8,
    MAX_LANES = 64,
    MAX_BLOCK_THREADS = 1024,
    LDS_BYTES = 65536,
    MULTIPROCESSORS = 16,
    SIMDS = 4, // In a multiprocessor, which on RDNA is a work-group processor.
    THREADS_PER_MULTIPROCESSOR = 2048,
    CLOCK_KHZ = 1000000,
    CYCLES_PER_INSTRUCTION = 4, // Of the clocks that kernels read.
    CYCLES_PER_SLEEP = 64,
    HIP_6_1 = 60100000,
    HIP_6_3 = 60300000,
    HIP_6_4 = 60400000,
    HIP_6_4_1 = 60443483,
    HIP_7 = 70000000,
    HIP_7_1 = 70100000,
};

// The upper halves of the flat addresses that reach LDS and scratch.
enum { SHARED_APERTURE = 0x10000, PRIVATE_APERTURE = 0x20000 };

typedef enum hipError_t {
#define STATUS(name, number, text) name = (number),
#include "status.def"
#undef STATUS
} hipError_t;

typedef struct chip {
    const char *name, *features, *product;
    unsigned elf_machine, generic_elf_machine, generation, minor, lanes;
    unsigned vgpr_granule, vgprs_per_simd, max_scratch_bytes;
    bool integrated;
    bool images;               // It has image instructions.
    bool accumulators;         // AGPRs follow the VGPRs in one file.
    bool packed_ids;           // v0 holds all three thread ids.
    bool flushing_atomic_adds; // The f32 add of the memory system knows no denormals.
    bool host_atomics;         // All atomics work on the host's memory, and not just those of PCIe.
    unsigned line_bits;        // A vector cache's line has 2^n bytes.
    bool outer_cache;          // Behind a compute unit's cache lies another that only some blocks share.
    bool several_l2s;          // That one is an L2, which also keeps stores.
} chip;

typedef struct machine {
    const chip *chip;
    uint64_t seed, cycles;
    uint64_t changes; // Counts the stores that changed memory: while it stands still, spinning is futile.
    unsigned stack_bytes;
    int hip_version;          // As hipRuntimeGetVersion gives it.
    int count, running;       // How many GPUs there are, all alike, and which one runs the present task.
    unsigned peers[MAX_GPUS]; // For each GPU, a bit for each other whose memory it may use.
    const char *stats_path;
    bool checks_stale_reads, exact_wmma;
} machine;

extern machine gpu;

/// Reads the environment. False, after a message, if it holds a setting that is not valid.
bool machine_start(void);
uint64_t next_random(uint64_t *state);
void fill_with_garbage(void *bytes, size_t size);
/// Prints one line on stderr and returns `status`.
__attribute__((format(printf, 2, 3))) hipError_t report(hipError_t status, const char *format, ...);

// The rate of the steady counter differs from chip to chip.
static inline unsigned realtime_khz(void) { return gpu.chip->integrated ? 25000 : 100000; }

static inline uint64_t round_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }
static inline uint64_t low_bits(unsigned count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }
static inline int64_t sign_extend(uint64_t value, unsigned bits) {
    return bits ? (int64_t)(value << (64 - bits)) >> (64 - bits) : 0;
}
