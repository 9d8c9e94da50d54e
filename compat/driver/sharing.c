// Sharing memory and events with other processes. CUDA's handles are zl's tickets.
#include "driver/calls.h"
#include "driver/context.h"
#include "driver/event.h"
#include "driver/failure.h"
#include "driver/memory.h"

#include <string.h>

static zl_ticket as_ticket(const void *handle) {
    zl_ticket ticket;
    memcpy(&ticket, handle, sizeof ticket);
    return ticket;
}

// A device that can share refuses only a ticket of this process as unsupported.
static CUresult check_opening(zl_status status) {
    CUresult result = zli_check(NULL, status);
    bool is_own = status == ZL_ERROR_UNSUPPORTED && zli_current()->gpu->info->shares_memory;
    return is_own ? CUDA_ERROR_INVALID_CONTEXT : result;
}

CUresult zli_cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    zl_memory_info memory;
    zl_ticket ticket;
    REQUIRE(handle);
    REQUIRE_THAT(zli_find_memory(address, &memory) && !memory.pool, "0x%llx is not in memory from cuMemAlloc",
                 address);
    TRY(zli_check(NULL, zl_memory_share(memory.start, &ticket, &zli_error)));
    memcpy(handle, &ticket, sizeof *handle);
    return CUDA_SUCCESS;
}

CUresult zli_cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
    REQUIRE(address);
    REQUIRE_THAT(flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, "the flags 0x%x are unknown", flags);
    zl_ticket ticket = as_ticket(&handle);
    void *start = NULL;
    TRY(check_opening(zl_memory_open(zli_current()->gpu->zl, &ticket, &start, &zli_error)));
    *address = as_address(start);
    return zli_check(NULL, zl_memory_set_user(start, zli_current(), 0, &zli_error));
}

CUresult zli_cuIpcCloseMemHandle(CUdeviceptr address) {
    REQUIRE(address);
    return zli_check(NULL, zl_memory_close(as_pointer(address), &zli_error));
}

CUresult zli_cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent event) {
    zl_ticket ticket;
    REQUIRE(handle);
    REQUIRE_A(event, KIND_EVENT);
    if (!(event->flags & CU_EVENT_INTERPROCESS))
        return FAIL(CUDA_ERROR_INVALID_HANDLE, "the event was not created with CU_EVENT_INTERPROCESS");
    TRY(zli_check(NULL, zl_event_share(event->zl, &ticket, &zli_error)));
    memcpy(handle, &ticket, sizeof *handle);
    return CUDA_SUCCESS;
}

CUresult zli_cuIpcOpenEventHandle(CUevent *event, CUipcEventHandle handle) {
    REQUIRE(event);
    zl_ticket ticket = as_ticket(&handle);
    zl_event *opened = NULL;
    CUresult result = check_opening(zl_event_open(zli_current()->gpu->zl, &ticket, &opened, &zli_error));
    if (result) return result == CUDA_ERROR_INVALID_VALUE ? CUDA_ERROR_MAP_FAILED : result;
    return zli_event_adopt(opened, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING, event);
}
