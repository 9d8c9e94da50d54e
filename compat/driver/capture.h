// The rules that CUDA adds to zl's capture. Each call invalidates the capture whose rule it finds broken.
#ifndef ZLI_DRIVER_CAPTURE_H
#define ZLI_DRIVER_CAPTURE_H

#include "driver/object.h"

#include <zl/zl.h>

/// For any use of a stream. The legacy stream cannot be used while it would have to wait for a capture.
CUresult zli_capture_forbid_implicit(CUstream stream);
/// The same for a call that cannot be captured either.
CUresult zli_capture_forbid(CUstream stream);
/// For a call that waits for all of a context.
CUresult zli_capture_forbid_all(CUcontext context);
/// For a call, such as cuMemAlloc, that only the relaxed mode allows during a capture.
CUresult zli_capture_forbid_unsafe(void);

#endif
