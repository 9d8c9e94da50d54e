/* The functions behind the exports. A row of api/driver.def, such as cuMemFree_v2, is written as
 * zli_cuMemFree_v2, and entry.c has checked the row's needs before that runs. */
#ifndef ZLI_DRIVER_CALLS_H
#define ZLI_DRIVER_CALLS_H

#include "api/driver.h"

#define CALL(name, suffix, since, needs, parameters, arguments) CUresult zli_##name##suffix parameters;
#define PTSZ CALL
#define PTDS CALL
#define OLDER(...)
#include "api/driver.inc"
#undef CALL
#undef PTSZ
#undef PTDS
#undef OLDER

#endif
