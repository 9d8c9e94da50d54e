#include "exec/device/observer.h"

_Atomic(const zli_observer *) zli_work_observer;
atomic_uint zli_running_profiles;
