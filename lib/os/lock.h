// Locks, and the ways for one thread to wait for another. None of these objects may move while it is in use.
#ifndef ZLI_OS_LOCK_H
#define ZLI_OS_LOCK_H

#include "os/clock.h"

#include <stdbool.h>

/// All zeros is a plain lock that nobody holds.
typedef struct zli_lock {
    uint64_t opaque[6];
} zli_lock;

typedef enum zli_lock_kind {
    ZLI_LOCK_PLAIN,
    ZLI_LOCK_RECURSIVE, ///< Its holder may acquire it again. No condition can use it.
    ZLI_LOCK_BRIEF,     ///< It is never held for long, so a thread spins before it sleeps.
} zli_lock_kind;

/// The child of a fork may also call it, to renew a lock that a thread of the parent held.
void zli_lock_init(zli_lock *lock, zli_lock_kind kind);
void zli_lock_destroy(zli_lock *lock);
void zli_lock_acquire(zli_lock *lock);
void zli_lock_release(zli_lock *lock);

/// All zeros is a condition with no waiters.
typedef struct zli_condition {
    uint64_t opaque[6];
} zli_condition;

void zli_condition_destroy(zli_condition *condition);
/// Releases the lock while it sleeps, and may wake for no reason. False if the deadline has passed.
bool zli_condition_wait(zli_condition *condition, zli_lock *lock, uint64_t deadline);
void zli_condition_wake_one(zli_condition *condition);
void zli_condition_wake_all(zli_condition *condition);

typedef struct zli_semaphore {
    uint64_t opaque[4];
} zli_semaphore;

/// Its count starts at 0, and it owns nothing that must be freed.
void zli_semaphore_init(zli_semaphore *semaphore);
void zli_semaphore_post(zli_semaphore *semaphore);
/// False if the deadline passes first. A deadline of 0 never sleeps, and a signal may end a timed wait early.
bool zli_semaphore_take(zli_semaphore *semaphore, uint64_t deadline);

/// All zeros means that the function has not run.
typedef struct zli_once {
    uint64_t opaque;
} zli_once;

/// The first caller runs the function, and the others wait for it.
void zli_run_once(zli_once *once, void (*function)(void));

#endif
