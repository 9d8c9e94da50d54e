// Opening devices by name, sharing those that are open, and keeping them whole across fork.
#include "exec/device/device.h"

#include "exec/device/machine.h"
#include "os/environment.h"
#include "os/hooks.h"
#include "support/hash.h"
#include "support/log.h"
#include "support/memory.h"

#include <stdio.h>
#include <string.h>

static const zli_backend *const backends[] = {[ZL_DEVICE_CPU] = &zli_cpu_backend,
                                              [ZL_DEVICE_HIP] = &zli_hip_backend,
                                              [ZL_DEVICE_CUDA] = &zli_cuda_backend};

static zli_lock list_lock;
static zli_once fork_watched;
static zl_device *open_devices;
static unsigned fork_depth;

unsigned zli_fork_depth(void) { return fork_depth; }

zl_status zli_null(const char *what, zl_error **error) {
    return zli_fail(error, ZL_ERROR_ARGUMENT, "%s is NULL", what);
}

static void before_fork(void) {
    zli_lock_acquire(&list_lock);
    for (zl_device *each = open_devices; each; each = each->next) {
        zli_lock_acquire(&each->services.lock);
        zli_lock_acquire(&each->lock);
        if (each->backend->before_fork) each->backend->before_fork(each);
    }
}

static void after_fork(bool in_child) {
    for (zl_device *each = open_devices; each; each = each->next) {
        if (each->backend->after_fork) each->backend->after_fork(each, in_child);
        if (in_child) each->variant_made = (zli_condition){0};
        if (in_child) zli_services_forget(each);
        if (in_child) each->idle_waiter = NULL;
        zli_lock_release(&each->lock);
        zli_lock_release(&each->services.lock);
    }
    zli_lock_release(&list_lock);
}

static void after_fork_in_parent(void) { after_fork(false); }

static void after_fork_in_child(void) {
    fork_depth++;
    after_fork(true);
}

static void watch_fork(void) { zli_on_fork(before_fork, after_fork_in_parent, after_fork_in_child); }

static void lock_list(void) {
    zli_run_once(&fork_watched, watch_fork);
    zli_lock_acquire(&list_lock);
}

zl_device *zli_device_search(bool (*visit)(zl_device *device, void *context), void *context) {
    lock_list();
    zl_device *each = open_devices;
    while (each && !visit(each, context)) each = each->next;
    zli_lock_release(&list_lock);
    return each;
}

zl_status zli_device_count(zl_device_kind kind, uint32_t *count, zl_error **error) {
    *count = 0;
    lock_list();
    zl_status status = backends[kind]->count(count, error);
    zli_lock_release(&list_lock);
    return status;
}

static char gpu_names[ZL_DEVICE_CUDA + 1][256][12]; // Eight MI300s can be split into 64.

static void name_gpus(void) {
    for (zl_device_kind kind = ZL_DEVICE_HIP; kind <= ZL_DEVICE_CUDA; kind++)
        for (unsigned i = 0; i < ZLI_COUNT(*gpu_names); i++)
            snprintf(gpu_names[kind][i], sizeof **gpu_names, "%s:%u", backends[kind]->name, i);
}

const char *zl_device_enumerate(size_t index) {
    static zli_once named;
    zli_run_once(&named, name_gpus);
    for (zl_device_kind kind = ZL_DEVICE_HIP; kind <= ZL_DEVICE_CUDA; kind++) {
        uint32_t count;
        zli_device_count(kind, &count, NULL);
        count = (uint32_t)zli_min(count, ZLI_COUNT(*gpu_names));
        if (index < count) return gpu_names[kind][index];
        index -= count;
    }
    return index ? NULL : "cpu";
}

static zl_status read_name(const char *name, zl_device_kind *kind, uint32_t *index, zl_error **error) {
    for (*kind = 0; *kind < ZLI_COUNT(backends); ++*kind) {
        size_t length = strlen(backends[*kind]->name);
        if (strncmp(name, backends[*kind]->name, length) != 0) continue;
        const char *rest = name + length;
        size_t digits = *rest == ':' ? strspn(rest + 1, "0123456789") : 0;
        if (*rest && (!digits || digits > 6 || rest[1 + digits])) break;
        *index = digits ? (uint32_t)strtoul(rest + 1, NULL, 10) : 0;
        return ZL_OK;
    }
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_ARGUMENT, "there is no kind of device called \"%s\"", name),
                    "use cpu, hip, hip:N, cuda or cuda:N, in the call or in ZL_DEVICE");
}

static zl_status choose_kind(zl_device_kind *kind, zl_error **error) {
    uint32_t count;
    zl_error *cause = NULL;
    zl_status status = zli_device_count(*kind = ZL_DEVICE_HIP, &count, &cause);
    if (!status) return ZL_OK;
    const char *library = zli_trusted_setting("ZL_HIP_LIBRARY");
    if (status != ZL_ERROR_NO_DEVICE || library) {
        if (error) *error = cause;
        if (!error) zl_error_free(cause);
        return status;
    }
    status = zli_refuse_unusable_gpu(cause, error);
    zl_error_free(cause);
    if (!status) *kind = zli_device_count(ZL_DEVICE_CUDA, &count, NULL) ? ZL_DEVICE_CPU : ZL_DEVICE_CUDA;
    return status;
}

static void destroy(zl_device *device) {
    zli_waiter_end(device->idle_waiter);
    device->backend->close(device);
    zli_lock_destroy(&device->services.lock);
    zli_lock_destroy(&device->services.news_lock);
    zli_lock_destroy(&device->lock);
    zli_condition_destroy(&device->variant_made);
    free(device);
}

static void name_device(zl_device *device, zl_device_kind kind, uint32_t index) {
    snprintf(device->name, sizeof device->name, kind == ZL_DEVICE_CPU ? "%s" : "%s:%u", backends[kind]->name,
             index);
    device->info = (zl_device_info){sizeof device->info,
                                    kind,
                                    index,
                                    device->name,
                                    device->product,
                                    device->target,
                                    .pci_bus_id = device->pci_bus_id};
}

static zl_status create(zl_device_kind kind, uint32_t index, zl_device **made, zl_error **error) {
    zl_device *device = zli_calloc(1, sizeof *device);
    if (!device) return zli_out_of_memory(error);
    device->backend = backends[kind];
    device->stream = (zl_stream){device, .borrowed = true};
    name_device(device, kind, index);
    zli_lock_init(&device->lock, ZLI_LOCK_PLAIN);
    device->variant_made = (zli_condition){0};
    zli_services_init(device);
    zl_status status = device->backend->open(device, error);
    if (status) {
        destroy(device);
        return status;
    }
    zli_hash identity = {0};
    zli_hash_add_string(&identity, device->product);
    zli_hash_add_string(&identity, *device->pci_bus_id ? device->pci_bus_id : device->name);
    memcpy(device->info.uuid, &identity, sizeof identity);

    device->next = open_devices;
    *made = open_devices = device;
    return ZL_OK;
}

zl_status zl_device_open(const char *name, zl_device **device, zl_error **error) {
    if (!device) return zli_null("the output", error);
    *device = NULL;
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    if (!name || !*name) name = getenv("ZL_DEVICE");
    zl_device_kind kind = ZL_DEVICE_CPU;
    uint32_t index = 0, count = 0;
    zl_status status = name && *name ? read_name(name, &kind, &index, error) : choose_kind(&kind, error);
    if (!status) status = zli_device_count(kind, &count, error);
    if (status) return status;
    if (index >= count)
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_NO_DEVICE, "there is no device %s: the last is %s:%u", name,
                                 backends[kind]->name, count - 1),
                        "`zl doctor` lists the devices");
    lock_list();
    zl_device *found = open_devices;
    while (found && (found->info.kind != kind || found->info.index != index)) found = found->next;
    if (!found) status = create(kind, index, &found, error);
    if (found) found->references++;
    zli_lock_release(&list_lock);
    if (found) zli_log(ZL_LOG_INFO, "opened %s: %s (%s)", found->name, found->product, found->target);
    *device = found;
    return status;
}

zl_device *zli_device_retain(zl_device *device) {
    lock_list();
    device->references++;
    zli_lock_release(&list_lock);
    return device;
}

static void free_device(void *device) { zl_device_free(device); }

// Whether only deferred frees would be left to keep it open.
static bool is_last_use(zl_device *device) {
    lock_list();
    bool last = device->references == device->deferred_count + 1;
    zli_lock_release(&list_lock);
    return last;
}

void zl_device_free(zl_device *device) {
    if (!device) return;
    if (zli_in_callback()) {
        zli_defer(device, free_device, device);
        return;
    }
    if (device->deferred_count && is_last_use(device)) zl_device_drain(device);
    lock_list();
    bool last = --device->references == 0;
    for (zl_device **link = &open_devices; last && *link; link = &(*link)->next) {
        if (*link != device) continue;
        *link = device->next;
        break;
    }
    zli_lock_release(&list_lock);
    if (!last) return;
    zl_device_drain(device); // Unlike the wait that follows, this cannot be interrupted.
    zli_services_close(device);
    destroy(device);
}

const zl_device_info *zl_device_describe(const zl_device *device) { return device ? &device->info : NULL; }
zl_stream *zl_device_stream(zl_device *device) { return device ? &device->stream : NULL; }

zl_status zl_device_wait(zl_device *device, zl_error **error) {
    if (!device) return zli_null("the device", error);
    zl_status status = zli_await(&(zli_goal){device}, error);
    if (status) return status;
    uint64_t now = ++device->services.clock;
    zli_suspects *own = &device->stream.suspects;
    uint64_t first = atomic_exchange(&own->first, 0);
    status = device->backend->drain(device, error);
    if (status) return status;
    status = zli_failure_report(device, first, own->last, true, error);
    device->services.drained_at = now;
    if (!status) status = zli_fault_report(device, NULL, NULL, error);
    zli_deferred_run(device);
    return status;
}

// A device that cannot finish its work says so again at the next wait.
void zl_device_drain(zl_device *device) {
    if (!device) return;
    if (zli_in_callback()) {
        zli_log(ZL_LOG_ERROR, "zl_device_drain cannot wait inside a callback");
        return;
    }
    device->backend->drain(device, NULL);
    zli_deferred_run(device);
}

zl_status zl_device_try_drain(zl_device *device, zl_error **error) {
    if (!device) return zli_null("the device", error);
    zl_status status = zli_await(&(zli_goal){device}, error);
    if (!status) status = device->backend->drain(device, error);
    if (!status) zli_deferred_run(device);
    return status;
}

zl_status zl_device_memory(zl_device *device, uint64_t *free_bytes, uint64_t *total_bytes, zl_error **error) {
    if (!device) return zli_null("the device", error);
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    uint64_t unwanted;
    return device->backend->memory(device, free_bytes ? free_bytes : &unwanted,
                                   total_bytes ? total_bytes : &unwanted, error);
}
