/* Work that zl refuses and that NVIDIA's driver would have done. Programs and libraries often ignore the
 * result of a launch, and would then read stale data behind a wait that succeeds. So such a refusal is a
 * sticky error, as a kernel's failure is. A refusal that loses no work, such as that of a query, is not. */
#ifndef ZLI_DRIVER_REFUSAL_H
#define ZLI_DRIVER_REFUSAL_H

#include "driver/log.h"

/// Makes an error stick to the context, because work was left undone that NVIDIA would have done. Returns it.
CUresult zli_lose_work(CUcontext context, CUresult result);
/// Logs the reason, and is zli_lose_work.
#define LOSE(context, result, ...) zli_lose_work(context, REFUSE(result, __VA_ARGS__))
/// Keeps a call's result if it may mean that zl withheld a module or a graph that NVIDIA would have made.
void zli_note_result(CUresult result);
void zli_forget_refusals(void);
/// For a launch whose handle is no kernel or graph. After a refusal, that is taken for lost work.
void zli_launched_nothing(CUcontext context);

#endif
