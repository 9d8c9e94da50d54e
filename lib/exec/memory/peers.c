// Access from one GPU to another's memory. The runtimes do not count those who ask for it, so zl does.
#include "exec/device/device.h"

#include "support/memory.h"
#include "support/sized.h"

struct zl_peering { // One for two devices, in the first's list.
    zl_peering *next;
    zl_device *device, *peer;
    size_t count; // Each holds both devices.
    bool was_enabled_here;
};

// Guards the lists, and is held during the runtime's calls. A child of fork cannot use a GPU, and so never
// gets as far as taking it in zl_peering_create.
static zli_lock lock;

zl_status zl_peer_query(zl_device *device, zl_device *peer, zl_peer_info *info, zl_error **error) {
    if (!device || !peer || !info) return zli_null("a device or the output", error);
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    zl_peer_info found = {.size = sizeof found};
    const zli_peer_backend *backend = device->backend->peers;
    bool may_be_peers = backend && device != peer && device->backend == peer->backend;
    zl_status status = may_be_peers ? backend->query(device, peer, &found, error) : ZL_OK;
    return status ? status : zli_write_facts(ZLI_SIZED(zl_peer_info, rank), info, &found, error);
}

static zl_peering **link_to(zl_device *device, const zl_device *peer) {
    zl_peering **link = &device->peerings;
    while (*link && (*link)->peer != peer) link = &(*link)->next;
    return link;
}

static zl_status enable(zl_device *device, zl_device *peer, zl_peering **link, zl_error **error) {
    zl_peering *made = zli_malloc(sizeof *made);
    if (!made) return zli_out_of_memory(error);
    *made = (zl_peering){.device = device, .peer = peer};
    zl_status status = device->backend->peers->enable(device, peer, &made->was_enabled_here, error);
    if (status)
        free(made);
    else
        *link = made;
    return status;
}

zl_status zl_peering_create(zl_device *device, zl_device *peer, zl_peering **peering, zl_error **error) {
    if (!peering) return zli_null("the output", error);
    *peering = NULL;
    zl_peer_info info = {.size = sizeof info};
    zl_status status = zl_peer_query(device, peer, &info, error);
    if (status) return status;
    if (!info.can_access)
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_UNSUPPORTED, "%s is not a peer that %s can reach",
                                 peer->name, device->name),
                        "copy the memory instead");
    zli_lock_acquire(&lock);
    zl_peering **link = link_to(device, peer);
    if (!*link) status = enable(device, peer, link, error);
    *peering = *link;
    if (*link) (*link)->count++;
    zli_lock_release(&lock);
    if (status) return status;
    zli_device_retain(device);
    zli_device_retain(peer);
    return ZL_OK;
}

static void free_peering(void *peering) { zl_peering_free(peering); }

void zl_peering_free(zl_peering *peering) {
    if (!peering) return;
    zl_device *device = peering->device, *peer = peering->peer;
    if (zli_must_defer_free(device)) {
        zli_defer(device, free_peering, peering);
        return;
    }
    zl_device_drain(device);
    zli_lock_acquire(&lock);
    if (--peering->count == 0) {
        if (peering->was_enabled_here) device->backend->peers->disable(device, peer);
        *link_to(device, peer) = peering->next;
        free(peering);
    }
    zli_lock_release(&lock);
    zl_device_free(peer);
    zl_device_free(device);
}
