// Events.
#ifndef ZLI_DRIVER_EVENT_H
#define ZLI_DRIVER_EVENT_H

#include "driver/object.h"

#include <zl/zl.h>

struct CUevent_st {
    object head;
    zl_event *zl;
    unsigned flags;
};

/// Gives an event a handle in the current context, or frees it.
CUresult zli_event_adopt(zl_event *adopted, unsigned flags, CUevent *event);

#endif
