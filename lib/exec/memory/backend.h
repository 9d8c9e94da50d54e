// What a backend fills in for virtual memory, sharing and peers. The common code has checked the sizes.
#ifndef ZLI_MEMORY_BACKEND_H
#define ZLI_MEMORY_BACKEND_H

#include "zl/memory.h"

#include <stdatomic.h>

struct zl_physical {
    zl_physical_info info;
    atomic_size_t references; // The handles and the mappings. Each also holds the device.
    void *native;
    int descriptor; // On the CPU, if it is exportable.
};

typedef struct zli_mapping_backend {
    zl_status (*reserve)(zl_device *device, size_t bytes, size_t alignment, void *wanted, void **address,
                         zl_error **error);
    void (*unreserve)(zl_device *device, void *address, size_t bytes);
    zl_status (*create)(zl_physical *physical, zl_error **error);
    zl_status (*import)(zl_physical *physical, int descriptor, zl_error **error);
    zl_status (*export)(zl_physical *physical, int *descriptor, zl_error **error);
    void (*destroy)(zl_physical *physical);
    zl_status (*map)(zl_physical *physical, void *address, size_t bytes, zl_error **error);
    // These take one whole mapping.
    void (*unmap)(zl_device *owner, void *address, size_t bytes);
    zl_status (*set_access)(zl_device *user, void *address, size_t bytes, zl_access access, zl_error **error);
} zli_mapping_backend;

typedef struct zli_sharing_backend {
    zl_status (*share_memory)(zl_device *device, void *start, size_t bytes, zl_ticket *ticket,
                              zl_error **error);
    zl_status (*open_memory)(zl_device *device, const zl_ticket *ticket, void **start, size_t *bytes,
                             zl_error **error);
    void (*close_memory)(zl_device *device, void *start, size_t bytes);
    /// With a ticket it opens that event. The backend's calls for events take the result.
    zl_status (*create_event)(zl_event *event, const zl_ticket *ticket, zl_error **error);
    zl_status (*share_event)(zl_event *event, zl_ticket *ticket, zl_error **error);
    /// Optional. Makes an allocation's tickets invalid, when its pool takes it back.
    void (*revoke_memory)(zl_device *device, void *start);
} zli_sharing_backend;

typedef struct zli_peer_backend { // For two different devices of the backend.
    zl_status (*query)(zl_device *device, zl_device *peer, zl_peer_info *info, zl_error **error);
    /// Access that is enabled already is no error, and leaves `is_new` false.
    zl_status (*enable)(zl_device *device, zl_device *peer, bool *is_new, zl_error **error);
    void (*disable)(zl_device *device, zl_device *peer);
} zli_peer_backend;

#endif
