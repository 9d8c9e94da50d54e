/* The host's functions, called by zl. A stream's callback holds up the very work that a wait would wait for,
 * and a GPU's runtime forbids its own calls there. So such calls are refused, and frees are put off. */
#include "exec/device/device.h"

#include "support/memory.h"

typedef struct zli_deferred {
    struct zli_deferred *next;
    void (*free)(void *handle);
    void *handle;
} zli_deferred;

static _Thread_local unsigned depth;

void zli_callback_enter(void) { depth++; }
void zli_callback_leave(void) { depth--; }
bool zli_in_callback(void) { return depth; }
bool zl_in_callback(void) { return depth; }

zl_status zli_refuse_in_callback(zl_error **error) {
    if (!depth) return ZL_OK;
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_ARGUMENT,
                             "a stream's callback or a print function cannot use a device, except to free"),
                    "let it signal another thread, which makes the call");
}

bool zli_defer(zl_device *device, void (*free_handle)(void *handle), void *handle) {
    zli_deferred *added = zli_malloc(sizeof *added);
    if (!added) return false;
    *added = (zli_deferred){NULL, free_handle, handle};
    zli_lock_acquire(&device->lock);
    *(device->deferred_count++ ? &device->last_deferred->next : &device->first_deferred) = added;
    device->last_deferred = added;
    zli_lock_release(&device->lock);
    return true;
}

void zli_deferred_run(zl_device *device) {
    if (!device->deferred_count) return;
    zli_lock_acquire(&device->lock);
    zli_deferred *each = device->first_deferred;
    device->first_deferred = NULL;
    device->deferred_count = 0;
    zli_lock_release(&device->lock);
    for (zli_deferred *next; each; each = next) {
        next = each->next;
        each->free(each->handle);
        free(each);
    }
}

void zli_deferred_run_if_idle(zl_device *device) {
    const zli_backend *backend = device->backend;
    if (device->deferred_count && backend->reach && backend->reach(&(zli_goal){device}, 0))
        zli_deferred_run(device);
}
