#include "driver/object.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { QUARANTINE = 1024 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static uint64_t last_id;
static struct {
    object *live, *oldest_dead, *newest_dead;
    size_t dead_count;
} kinds[KIND_COUNT];

void zli_driver_lock(void) { pthread_mutex_lock(&lock); }
void zli_driver_unlock(void) { pthread_mutex_unlock(&lock); }

static void renew_lock(void) { lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; }
void zli_watch_fork(void) { pthread_atfork(zli_driver_lock, zli_driver_unlock, renew_lock); }

object *zli_objects(object_kind kind) { return kinds[kind].live; }

static object *take_memory(object_kind kind, size_t size) {
    if (kinds[kind].dead_count <= QUARANTINE) return calloc(1, size);
    object *oldest = kinds[kind].oldest_dead;
    kinds[kind].oldest_dead = oldest->next;
    kinds[kind].dead_count--;
    return memset(oldest, 0, size);
}

void *zli_object_new(object_kind kind, size_t size, CUcontext context, void (*destroy)(void *self)) {
    zli_driver_lock();
    object *made = take_memory(kind, size);
    if (made) {
        *made = (object){kind, ++last_id, context, .next = kinds[kind].live, .destroy = destroy};
        if (made->next) made->next->previous = made;
        kinds[kind].live = made;
    }
    zli_driver_unlock();
    return made;
}

void zli_object_free(void *handle) {
    object *dead = handle;
    zli_driver_lock();
    object_kind kind = dead ? dead->kind : KIND_DEAD;
    if (kind != KIND_DEAD) {
        dead->kind = KIND_DEAD;
        *(dead->previous ? &dead->previous->next : &kinds[kind].live) = dead->next;
        if (dead->next) dead->next->previous = dead->previous;
    }
    zli_driver_unlock();
    if (kind == KIND_DEAD) return;
    if (dead->destroy) dead->destroy(dead);
    zli_driver_lock();
    dead->next = NULL;
    *(kinds[kind].dead_count++ ? &kinds[kind].newest_dead->next : &kinds[kind].oldest_dead) = dead;
    kinds[kind].newest_dead = dead;
    zli_driver_unlock();
}

// The search goes on after `passed`, the last object of another owner, unless that has died meanwhile.
static object *next_owned(object_kind kind, CUcontext context, object **passed, uint64_t *passed_id) {
    zli_driver_lock();
    bool is_alive = *passed && (*passed)->kind == kind && (*passed)->id == *passed_id;
    object *found = is_alive ? (*passed)->next : kinds[kind].live;
    for (; found && found->context != context; found = found->next) {
        *passed = found;
        *passed_id = found->id;
    }
    zli_driver_unlock();
    return found;
}

void zli_object_free_owned(CUcontext context) {
    for (object_kind kind = KIND_STREAM; kind < KIND_CONTEXT; kind++) {
        object *passed = NULL;
        uint64_t passed_id = 0;
        for (object *owned; (owned = next_owned(kind, context, &passed, &passed_id));) zli_object_free(owned);
    }
}
