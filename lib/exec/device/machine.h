// What the system says of this machine's GPUs, read from /sys, /proc and /dev with no runtime loaded.
#ifndef ZLI_MACHINE_H
#define ZLI_MACHINE_H

#include "support/error.h"

enum { ZLI_MOST_GPUS = 32, ZLI_VENDOR_AMD = 0x1002, ZLI_VENDOR_NVIDIA = 0x10de };

typedef struct zli_machine_gpu {
    unsigned vendor, id; // PCI's. The id is 0 for a GPU that is known only from the processor's name.
    char place[64];      // Its PCI address, or the processor's name.
    char driver[32];     // The kernel's, or "".
    char target[16];     // Such as "gfx1100", or "" if unknown.
    bool has_compute;    // The kernel's driver lists it for compute.
} zli_machine_gpu;

typedef struct zli_machine_node { // A file in /dev.
    char path[64];
    int denial; // 0, or the errno that opening it for reading and writing would give.
    char group[32];
} zli_machine_node;

typedef struct zli_machine {
    bool is_wsl, has_dxg;
    zli_machine_gpu gpus[ZLI_MOST_GPUS];
    size_t gpu_count;
    zli_machine_node kfd, render; // `render` is that of the first AMD GPU which is denied, if any is.
} zli_machine;

/// `root` is "" for this machine.
void zli_machine_read(const char *root, zli_machine *machine);

/// Whether the GPU at that PCI address is known to have 1,536 vector registers a SIMD. The kernel's word
/// counts, which HSA_OVERRIDE_GFX_VERSION does not change.
bool zli_machine_has_large_registers(const char *root, const char *pci_bus_id);

/// Differs between processors for which lowering may make different code.
void zli_cpu_identity(uint64_t identity[2]);

#endif
