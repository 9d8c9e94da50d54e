// Hands on the output of kernels that nobody waited for when the process exits with a device still open.
#include "exec/device/device.h"

#include "os/thread.h"
#include "support/log.h"

#include <stdio.h>
#include <stdlib.h>

static void write_to_stderr(void *user, const char *text, size_t bytes) {
    (void)user;
    fwrite(text, 1, bytes, stderr);
}

// The host's print function may use what main has destroyed, and a host that set one may want stdout clean.
static void collect(void *opened) {
    zl_device *device = opened;
    zli_lock_acquire(&device->services.news_lock);
    if (device->services.print) device->services.print = write_to_stderr;
    zli_lock_release(&device->services.news_lock);
    zli_services_collect(device, NULL);
}

static void finish(void *opened) {
    zl_device *device = opened;
    zl_error *error = NULL;
    collect(device);
    zl_status status = zl_device_wait(device, &error);
    if (status && status != ZL_ERROR_NO_DEVICE) // In a forked child, a GPU's work is the parent's.
        zli_log(ZL_LOG_ERROR, "the process exits after: %s", zl_error_message(error));
    zl_error_free(error);
}

bool zli_ends_in_time(void (*job)(void *), void *context) {
    zli_os_thread thread;
    if (zli_thread_start(&thread, "zl exit", 0, job, context) != 0) return false;
    if (zli_thread_join(&thread, zli_clock_nanoseconds() + ZLI_EXIT_PATIENCE)) return true;
    zli_thread_detach(&thread);
    return false;
}

// The list of open devices is locked, and guards the references.
static bool take_printer(zl_device *device, void *context) {
    (void)context;
    bool is_taken = atomic_exchange(&device->services.prints_at_exit, false);
    device->references += is_taken;
    return is_taken;
}

static void finish_printers(void) {
    for (zl_device *device; (device = zli_device_search(take_printer, NULL));) {
        if (zli_ends_in_time(finish, device)) {
            zl_device_free(device);
            continue;
        }
        zli_ends_in_time(collect, device);
        zli_log(ZL_LOG_ERROR, "the process exits while %s is still at work, so output of printf may be lost",
                device->name);
    }
}

// Handlers run newest first, and each runtime's own must come after this one. So it is set once for each
// kind.
zl_status zli_print_at_exit(zl_device *device, zl_error **error) {
    static atomic_bool is_set[ZL_DEVICE_CUDA + 1];
    if (!is_set[device->info.kind] && atexit(finish_printers) != 0) return zli_out_of_memory(error);
    is_set[device->info.kind] = true;
    device->services.prints_at_exit = true;
    return ZL_OK;
}
