// A helper program that its parent talks to over a two-way channel, seen from both sides.
#ifndef ZLI_OS_CHILD_H
#define ZLI_OS_CHILD_H

#include "os/clock.h"
#include "os/path.h"

#include <stdbool.h>
#include <stddef.h>

// ---- In the parent

typedef struct zli_child {
    /// Receives what the child prints, while a transfer waits or the child is being stopped.
    void (*on_output)(void *user, const char *text, size_t size);
    void *user;
    uint64_t deadline; ///< For transfers.
    bool timed_out;
    intptr_t id, channel, output;
} zli_child;

/// Looks beside the library or program that holds zl, and then in the folders that the system searches for
/// that file's libraries. It passes over a program that a stranger owns.
bool zli_child_find(const char *name, char folder[ZLI_PATH_BYTES]);

/// Gives 0 or an errno. The child has none of the parent's files, and does not get its terminal's signals.
int zli_child_start(zli_child *child, const char *const *arguments);
/// Both are false if the child has ended or the deadline has passed.
bool zli_child_send(zli_child *child, const void *data, size_t size);
bool zli_child_receive(zli_child *child, void *data, size_t size);
/// Ends the child and waits for it. Gives the signal that it had died of, or 0 if none is known.
int zli_child_stop(zli_child *child);
/// After a fork: lets go of a child that belongs to the other process.
void zli_child_forget(zli_child *child);

// ---- In the child

/// From now on this process ends when its parent does, and leaves no core file. Call it before any thread.
bool zli_parent_follow(void);
/// Both are false if the parent has gone. Neither allocates.
bool zli_parent_send(const void *data, size_t size);
bool zli_parent_receive(void *data, size_t size);
/// False if the parent sends nothing for that long.
bool zli_parent_await(uint64_t nanoseconds);
/// Allocations fail once the process's address space would pass this size.
bool zli_limit_address_space(uint64_t bytes);

#endif
