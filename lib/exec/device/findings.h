// Says in plain words what this machine has for GPUs, and for each thing that it lacks, the next step.
#ifndef ZLI_FINDINGS_H
#define ZLI_FINDINGS_H

#include "exec/device/machine.h"
#include "support/arena.h"
#include "support/error.h"
#include "support/vector.h"
#include "zl/diagnose.h"

struct zl_diagnosis {
    ZLI_VECTOR(zl_finding_info) findings;
    zli_arena arena;
    bool failed;
};

#define OR_THE_CPU ", or set ZL_DEVICE=cpu"

/// Reads the machine and examines it, without opening a device. NULL when memory is out.
zl_diagnosis *zli_diagnose_machine(const char *root, zli_machine *machine);
ZLI_PRINTF(5, 6)
void zli_finding_add(zl_diagnosis *made, const char *topic, zl_verdict verdict, const char *advice,
                     const char *format, ...);
const zli_machine_gpu *zli_first_gpu(const zli_machine *machine, unsigned vendor);

/// Fails, with the cause, if this machine has an AMD GPU. `hip_error` says why HIP offers none.
zl_status zli_refuse_unusable_gpu(const zl_error *hip_error, zl_error **error);

#endif
