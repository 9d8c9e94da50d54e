// Opening devices by name, sharing those that are open, and closing them.
#include "exec/device/device.h"

#include "exec/device/findings.h"
#include "exec/device/observer.h"
#include "exec/services/children.h"
#include "os/environment.h"
#include "support/hash.h"
#include "support/log.h"
#include "support/memory.h"

#include <stdio.h>
#include <string.h>

static const zli_backend *const backends[] = {[ZL_DEVICE_CPU] = &zli_cpu_backend,
                                              [ZL_DEVICE_HIP] = &zli_hip_backend,
                                              [ZL_DEVICE_CUDA] = &zli_cuda_backend};

zl_status zli_device_count(zl_device_kind kind, uint32_t *count, zl_error **error) {
    *count = 0;
    zli_devices_lock();
    zl_status status = backends[kind]->count(count, error);
    zli_devices_unlock();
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

static void close_device(zl_device *device) {
    zl_device_drain(device); // Unlike the wait that follows, this cannot be interrupted.
    zli_observe_leaving(device, NULL);
    zli_children_close(device);
    zli_services_close(device);
    destroy(device);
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

static zl_status create(zl_device_kind kind, uint32_t index, zl_device **list, zl_device **made,
                        zl_error **error) {
    zl_device *device = zli_calloc(1, sizeof *device);
    if (!device) return zli_out_of_memory(error);
    device->backend = backends[kind];
    device->close = close_device;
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
    device->info.max_backed_shared_bytes = ZLI_BACKED_SHARED_BYTES;
    device->info.max_cluster_blocks = ZLI_MOST_CLUSTER_BLOCKS;
    zli_hash identity = {0};
    zli_hash_add_string(&identity, device->product);
    zli_hash_add_string(&identity, *device->pci_bus_id ? device->pci_bus_id : device->name);
    memcpy(device->info.uuid, &identity, sizeof identity);

    device->next = *list;
    *made = *list = device;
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
    zl_device **list = zli_devices_lock();
    zl_device *found = *list;
    while (found && (found->info.kind != kind || found->info.index != index)) found = found->next;
    if (!found) status = create(kind, index, list, &found, error);
    if (found) found->references++;
    zli_devices_unlock();
    if (found) zli_log(ZL_LOG_INFO, "opened %s: %s (%s)", found->name, found->product, found->target);
    *device = found;
    return status;
}
