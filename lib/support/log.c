#include "support/log.h"

#include "os/environment.h"
#include "os/hooks.h"
#include "os/lock.h"
#include "support/memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const level_names[] = {"off", "error", "warning", "info", "debug"};

static zli_once environment_read;
static zli_lock lock; // Recursive, because the host's function may call zl.
static atomic_int most_detailed = ZL_LOG_ERROR;
static _Atomic(zl_log_function) receiver;
static void *receiver_user;

// A fork does not wait for the lock, because the host's function may need what the forking thread holds.
static void renew_lock(void) { zli_lock_init(&lock, ZLI_LOCK_RECURSIVE); }

static void make_lock(void) {
    renew_lock();
    zli_on_fork(NULL, NULL, renew_lock);
}

static void read_environment(void) {
    make_lock();
    const char *name = getenv("ZL_LOG");
    if (!name || !*name) return;
    size_t level = 0;
    while (level < ZLI_COUNT(level_names) && !zli_equals_ignoring_case(name, level_names[level])) level++;
    if (level < ZLI_COUNT(level_names))
        most_detailed = (int)level;
    else
        fprintf(stderr,
                "zl: ZL_LOG=%s is not off, error, warning, info or debug, so only errors are logged\n", name);
}

void zl_log_set(zl_log_level level, zl_log_function function, void *user) {
    zli_run_once(&environment_read, read_environment);
    zli_lock_acquire(&lock);
    most_detailed = level;
    receiver = function;
    receiver_user = user;
    zli_lock_release(&lock);
}

ZLI_PRINTF(2, 0) static void write_message(zl_log_level level, const char *format, va_list arguments) {
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    zli_lock_acquire(&lock);
    if (receiver)
        receiver(receiver_user, level, message);
    else
        fprintf(stderr, "zl: %s: %s\n", level_names[level], message);
    zli_lock_release(&lock);
}

void zli_log(zl_log_level level, const char *format, ...) {
    zli_run_once(&environment_read, read_environment);
    if ((int)level > most_detailed) return;
    va_list arguments;
    va_start(arguments, format);
    write_message(level, format, arguments);
    va_end(arguments);
}

bool zli_wants_progress(void) {
    zli_run_once(&environment_read, read_environment);
    if (most_detailed >= ZL_LOG_INFO) return true;
    return most_detailed != ZL_LOG_OFF && !receiver && zli_errors_reach_terminal();
}

void zli_log_progress(const char *format, ...) {
    if (!zli_wants_progress()) return;
    va_list arguments;
    va_start(arguments, format);
    write_message(ZL_LOG_INFO, format, arguments);
    va_end(arguments);
}

void zli_log_finding(const char *format, ...) {
    zli_run_once(&environment_read, read_environment);
    if (most_detailed == ZL_LOG_OFF) return;
    va_list arguments;
    va_start(arguments, format);
    write_message(ZL_LOG_WARNING, format, arguments);
    va_end(arguments);
}

void zl_log_write(zl_log_level level, const char *message) {
    if (message && level > ZL_LOG_OFF && level <= ZL_LOG_DEBUG) zli_log(level, "%s", message);
}
