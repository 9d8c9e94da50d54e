// Tells debuggers, and perf if ZL_PERF asks for that, of an object that has been loaded.
#ifndef ZLI_CPU_ANNOUNCE_H
#define ZLI_CPU_ANNOUNCE_H

#include "os/debugger.h"
#include "support/elf.h"

typedef struct zli_announcement {
    zli_debug_object debug;
    bool is_profiled; // Then its addresses must never hold other code, since a profile has only those.
} zli_announcement;

/// `addresses` are those of the sections, with 0 for one that is not loaded. False if memory runs out.
bool zli_announce(const elf_view *elf, const uint64_t *addresses, zli_announcement *made);
/// All zero does nothing.
void zli_retract(zli_announcement *made);

#endif
