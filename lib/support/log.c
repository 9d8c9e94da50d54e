#include "support/log.h"

#include "support/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static const char *const level_names[] = {"off", "error", "warning", "info", "debug"};

static pthread_once_t environment_read = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; // The host's function may call zl.
static atomic_int most_detailed = ZL_LOG_ERROR;
static zl_log_function receiver;
static void *receiver_user;

// A fork does not wait for the lock, because the host's function may need what the forking thread holds.
static void renew_lock(void) { lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; }

static void watch_forks(void) { pthread_atfork(NULL, NULL, renew_lock); }

static void read_environment(void) {
    watch_forks();
    const char *name = getenv("ZL_LOG");
    if (!name || !*name) return;
    size_t level = 0;
    while (level < ZLI_COUNT(level_names) && strcasecmp(name, level_names[level]) != 0) level++;
    if (level < ZLI_COUNT(level_names))
        most_detailed = (int)level;
    else
        fprintf(stderr,
                "zl: ZL_LOG=%s is not off, error, warning, info or debug, so only errors are logged\n", name);
}

void zl_log_set(zl_log_level level, zl_log_function function, void *user) {
    pthread_once(&environment_read, read_environment);
    pthread_mutex_lock(&lock);
    most_detailed = level;
    receiver = function;
    receiver_user = user;
    pthread_mutex_unlock(&lock);
}

void zli_log_silence(void) {
    pthread_once(&environment_read, watch_forks);
    most_detailed = ZL_LOG_OFF;
}

void zli_log(zl_log_level level, const char *format, ...) {
    pthread_once(&environment_read, read_environment);
    if ((int)level > most_detailed) return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&lock);
    if (receiver)
        receiver(receiver_user, level, message);
    else
        fprintf(stderr, "zl: %s: %s\n", level_names[level], message);
    pthread_mutex_unlock(&lock);
}

void zl_log_write(zl_log_level level, const char *message) {
    if (message && level > ZL_LOG_OFF && level <= ZL_LOG_DEBUG) zli_log(level, "%s", message);
}
