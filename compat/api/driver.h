// What libcuda exports, for the runtime and the tests.
#ifndef ZLI_API_DRIVER_H
#define ZLI_API_DRIVER_H

#include "api/driver_types.h"
#include "api/rows.h"

#include <stdbool.h>

enum {
    ZLI_DRIVER_VERSION = 13020, // Clients warn when the driver is older than their NVRTC.
    ZLI_CAPABILITY = 80,        // From 9.0 on, Triton and Numba use instructions that only NVIDIA has.
};

#define CALL(name, suffix, since, ...) EXPORT CUresult name##suffix(PARAMETERS(__VA_ARGS__));
#define PTSZ CALL
#define PTDS CALL
#define OLDER(...)
#include "api/driver.def"
#undef CALL
#undef PTSZ
#undef PTDS
#undef OLDER

/// zl's own cuda device looks for this name, so that it never takes this library for NVIDIA's.
EXPORT int zlCompatDriver(void);
/// Makes the null stream mean the calling thread's own, or the legacy stream. Returns what it meant before.
EXPORT bool zlCompatUsePerThreadStream(bool per_thread);

#endif
