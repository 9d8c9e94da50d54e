/* GDB's JIT interface, which LLDB has too. The debugger finds two symbols by name, and they must be global.
 * So another JIT in the process may take zl's for its own, or zl may be given that JIT's, and no lock is
 * shared with it. zl therefore never changes the head of a list. Its objects follow a fixed first entry,
 * before which others may add theirs, and it only writes the two fields that no JIT reads back. */
#include "os/debugger.h"

#include "os/hooks.h"
#include "os/lock.h"

#include <elf.h>

enum { NO_ACTION, REGISTER, UNREGISTER };

typedef struct descriptor {
    uint32_t version, action;
    zli_debug_object *relevant, *first;
} descriptor;

static const Elf64_Ehdr no_sections = {
    {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
    ET_DYN,
    EM_X86_64,
    EV_CURRENT,
    .e_ehsize = sizeof no_sections};
static zli_debug_object first = {.elf = &no_sections, .bytes = sizeof no_sections};
static zli_lock lock;

#define FOR_DEBUGGER __attribute__((weak, visibility("default")))
FOR_DEBUGGER volatile descriptor zli_descriptor __asm__("__jit_debug_descriptor") = {1, .first = &first};
FOR_DEBUGGER void zli_breakpoint(void) __asm__("__jit_debug_register_code");
void zli_breakpoint(void) { __asm__ volatile("" ::: "memory"); }

static void acquire(void) { zli_lock_acquire(&lock); }
static void release(void) { zli_lock_release(&lock); }

// Callers hold locks that a fork takes too, so it must take this one last. It runs the first handler last.
__attribute__((constructor(101))) static void watch_forks(void) { zli_on_fork(acquire, release, release); }

static void announce(zli_debug_object *object, uint32_t action) {
    zli_descriptor.relevant = object;
    zli_descriptor.action = action;
    zli_breakpoint();
    zli_descriptor.action = NO_ACTION;
}

void zli_debugger_add(zli_debug_object *object) {
    acquire();
    object->previous = &first;
    object->next = first.next;
    if (first.next) first.next->previous = object;
    first.next = object;
    announce(object, REGISTER);
    release();
}

void zli_debugger_remove(zli_debug_object *object) {
    acquire();
    object->previous->next = object->next;
    if (object->next) object->next->previous = object->previous;
    announce(object, UNREGISTER);
    release();
}
