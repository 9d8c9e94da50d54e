/* The host's side of isolation. The host may ignore SIGCHLD or reap every child, so a worker's exit status
 * only adds detail: its reply says what happened. */
#include "lower/driver/isolate.h"

#include "lower/driver/protocol.h"
#include "os/child.h"
#include "os/hooks.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/text.h"
#include "parser/module.h"
#include "support/memory.h"

#include <stdio.h>
#include <stdlib.h>

#define WORKER_NAME "zl-worker"
#define LIBRARY_NAME "libzl.so.0"
#define CURE                                                                                                 \
    "put " WORKER_NAME " and " LIBRARY_NAME " from this build of zl beside the file that holds zl, or in "   \
    "a folder of LD_LIBRARY_PATH"

enum { DEFAULT_MILLISECONDS = 60000, MOST_IDLE_WORKERS = 8 };
static const uint64_t DEFAULT_MEMORY_BYTES = (uint64_t)2 << 30;
static const uint64_t AMPLE_ROOM_BYTES = (uint64_t)4 << 30;

typedef struct worker {
    zli_child process;
    const zl_code *description; // Of the module that it holds.
    bool is_ready, lacked_memory;
    bool is_dumping, line_has_ended;
    char last_words[256]; // The last line that it printed.
} worker;

typedef struct exchange {
    const zli_order *order;
    uint64_t milliseconds, memory_bytes; // Both are 0 if the host did not ask for isolation.
    zli_outcome_kind outcome;
    zli_text reply;
} exchange;

static bool is_worker;

bool zli_is_isolated(void) { return is_worker; }
void zli_become_isolated(void) { is_worker = true; }

// ---- Workers that wait for another kernel, the newest first

static zli_lock idle_lock;
static worker *idle[MOST_IDLE_WORKERS];

static void lock_idle(void) { zli_lock_acquire(&idle_lock); }
static void unlock_idle(void) { zli_lock_release(&idle_lock); }

static void forget_parents_workers(void) {
    for (size_t i = 0; i < MOST_IDLE_WORKERS; i++) {
        if (idle[i]) zli_child_forget(&idle[i]->process);
        free(idle[i]);
        idle[i] = NULL;
    }
    unlock_idle();
}

static void watch_forks(void) { zli_on_fork(lock_idle, unlock_idle, forget_parents_workers); }

static worker *take_idle(const zl_code *description) {
    static zli_once watched;
    zli_run_once(&watched, watch_forks);
    worker *taken = NULL;
    lock_idle();
    for (size_t i = 0; i < MOST_IDLE_WORKERS && !taken; i++) {
        if (!idle[i] || idle[i]->description != description) continue;
        taken = idle[i];
        idle[i] = NULL;
    }
    unlock_idle();
    return taken;
}

static void dismiss(worker *own) {
    if (own) zli_child_stop(&own->process);
    free(own);
}

static void keep_idle(worker *own) {
    lock_idle();
    for (size_t i = 0; i < MOST_IDLE_WORKERS && own; i++) {
        worker *older = idle[i];
        idle[i] = own;
        own = older;
    }
    unlock_idle();
    dismiss(own);
}

void zli_dismiss_workers(const zl_code *description) {
    for (worker *each; (each = take_idle(description));) dismiss(each);
}

// ---- Talking to a worker

// Only a dump reaches the host's standard error.
static void take_output(void *user, const char *text, size_t size) {
    worker *own = user;
    if (own->is_dumping) fwrite(text, 1, size, stderr);
    size_t length = strlen(own->last_words);
    for (const char *at = text; at < text + size; at++) {
        if (own->line_has_ended && *at != '\n') length = 0;
        own->line_has_ended = *at == '\n';
        if (*at != '\n' && length < sizeof own->last_words - 1) own->last_words[length++] = *at;
    }
    own->last_words[length] = '\0';
}

static bool send_string(worker *own, const void *data, uint64_t size) {
    return zli_child_send(&own->process, &size, sizeof size) && zli_child_send(&own->process, data, size);
}

static bool send_module(worker *own, const zl_module *module, const zli_map *places, bool is_last) {
    zli_module_head head = {module->part_count, is_last};
    bool ok = zli_child_send(&own->process, &head, sizeof head);
    for (size_t i = 0; ok && i < module->part_count; i++) {
        uint64_t place = *zli_map_find_pointer(places, module->parts[i]);
        ok = zli_child_send(&own->process, &place, sizeof place);
    }
    if (!ok || module->part_count) return ok;
    const zli_source *source = module->source;
    return send_string(own, source->name, strlen(source->name)) &&
           send_string(own, source->text, source->size);
}

// Links can nest to any depth and share parts, so this does not recurse, and sends each module once.
static bool send_modules(worker *own, const zl_module *whole) {
    typedef struct visit {
        const zl_module *module;
        size_t next_part;
    } visit;
    ZLI_VECTOR(visit) path = {0};
    zli_map places = {0};
    bool is_sent = true, has_memory = ZLI_PUSH(&path, ((visit){whole}));
    while (is_sent && has_memory && path.count) {
        visit *last = &path.items[path.count - 1];
        const zl_module *module = last->module;
        if (last->next_part < module->part_count) {
            const zl_module *part = module->parts[last->next_part++];
            if (!zli_map_find_pointer(&places, part)) has_memory = ZLI_PUSH(&path, ((visit){part}));
            continue;
        }
        path.count--;
        is_sent = send_module(own, module, &places, module == whole);
        has_memory = zli_map_put_pointer(&places, module, places.count);
    }
    ZLI_VECTOR_FREE(&path);
    zli_map_free(&places);
    own->lacked_memory = !has_memory;
    return is_sent && has_memory;
}

// A worker that stopped reading may have said why, so this follows a failure to send too.
static void receive_reply(worker *own, exchange *call) {
    zli_reply_head head;
    zli_text_free(&call->reply);
    call->outcome = OUTCOME_NONE;
    if (own->lacked_memory || !zli_child_receive(&own->process, &head, sizeof head)) return;
    zli_text_append(&call->reply, NULL, head.size);
    own->lacked_memory = call->reply.failed;
    if (!own->lacked_memory && zli_child_receive(&own->process, call->reply.data, head.size))
        call->outcome = (zli_outcome_kind)head.outcome;
}

static uint64_t deadline_after(uint64_t milliseconds) {
    return milliseconds ? zli_clock_nanoseconds() + milliseconds * ZLI_MILLISECOND : ZLI_NO_DEADLINE;
}

// The host has parsed the module once already, so parsing it again does not count against a short limit.
static void greet(worker *own, exchange *call) {
    const zli_order *order = call->order;
    own->process.deadline =
        deadline_after(call->milliseconds ? zli_max(call->milliseconds, DEFAULT_MILLISECONDS) : 0);
    zli_greeting greeting = {order->kind, call->memory_bytes};
    if (zli_child_send(&own->process, &greeting, sizeof greeting) && order->kind != ORDER_IMPORT)
        order->module ? send_modules(own, order->module) : send_string(own, order->ir, order->ir_size);
    receive_reply(own, call);
    own->is_ready = call->outcome == OUTCOME_DONE;
}

static void run_job(worker *own, exchange *call) {
    own->process.deadline = deadline_after(call->milliseconds);
    own->is_dumping = call->order->options->dump_after != NULL;
    own->last_words[0] = '\0';
    zli_job_head head;
    memset(&head, 0, sizeof head);
    head.format = call->order->format;
    head.variant_kind = call->order->variant_kind;
    head.options = *call->order->options;
    const char **strings[] = ZLI_OPTION_STRINGS(&head.options);
    bool ok = zli_child_send(&own->process, &head, sizeof head);
    for (size_t i = 0; ok && i < ZLI_COUNT(strings); i++)
        if (*strings[i]) ok = send_string(own, *strings[i], strlen(*strings[i]));
    if (ok && call->order->kind == ORDER_IMPORT) send_string(own, call->order->ir, call->order->ir_size);
    receive_reply(own, call);
}

static zl_status start(worker *own, zl_error **error) {
    char folder[ZLI_PATH_BYTES];
    if (!zli_child_find(WORKER_NAME, folder))
        return zli_hint(
            error, zli_fail(error, ZL_ERROR_IO, "cannot isolate LLVM: " WORKER_NAME " was not found"), CURE);
    char program[sizeof folder + sizeof WORKER_NAME], library[sizeof folder + sizeof LIBRARY_NAME];
    snprintf(program, sizeof program, "%s/" WORKER_NAME, folder);
    snprintf(library, sizeof library, "%s/" LIBRARY_NAME, folder);
    own->process = (zli_child){.on_output = take_output, .user = own};
    int number = zli_child_start(&own->process, (const char *[]){program, library, zli_build_stamp, NULL});
    if (!number) return ZL_OK;
    return zli_fail(error, ZL_ERROR_IO, "cannot start %s: %s", program, zli_reason_of(number).text);
}

// ---- The outcome

static zl_status explain_death(const worker *own, const exchange *call, int signal, zl_error **error) {
    if (own->lacked_memory) return zli_out_of_memory(error);
    if (own->process.timed_out)
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_LIMIT, "lowering passed its time limit of %llu ms",
                                 (unsigned long long)call->milliseconds),
                        "raise the time limit, or split the kernel");
    if (!own->is_ready && *own->last_words)
        return zli_hint(error, zli_fail(error, ZL_ERROR_IO, "cannot isolate LLVM: %s", own->last_words),
                        CURE);
    if (*own->last_words && !own->is_dumping)
        return zli_fail(error, ZL_ERROR_COMPILE, "the lowering process died: %s", own->last_words);
    if (signal) return zli_fail(error, ZL_ERROR_COMPILE, "the lowering process died of signal %d", signal);
    return zli_fail(error, ZL_ERROR_COMPILE, "the lowering process died");
}

static zl_status explain(const exchange *call, zl_error **error) {
    const char *reply = zli_text_string(&call->reply);
    switch (call->outcome) {
    case OUTCOME_DONE: return ZL_OK;
    case OUTCOME_REFUSED: return zli_error_unpack(reply, call->reply.size, error);
    case OUTCOME_FATAL:
        return zli_fail(error, ZL_ERROR_COMPILE, "the lowering process died: LLVM ERROR: %.*s",
                        (int)zli_min(strcspn(reply, "\n"), 256), reply);
    case OUTCOME_PASSED_LIMIT:
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_LIMIT, "lowering passed its memory limit of %llu bytes",
                                 (unsigned long long)call->memory_bytes),
                        "raise the memory limit, or split the kernel");
    default:
        return zli_hint(
            error, zli_fail(error, ZL_ERROR_MEMORY, "lowering ran out of memory under the process's limit"),
            "raise `ulimit -v` or `ulimit -d`, or split the kernel");
    }
}

static bool is_alive(const exchange *call) { return call->outcome <= OUTCOME_REFUSED; }

static void note_death(const worker *own, const exchange *call, char *death) {
    const char *reply = zli_text_string(&call->reply);
    if (call->outcome == OUTCOME_FATAL)
        snprintf(death, ZLI_DEATH_BYTES, "%.*s", (int)strcspn(reply, "\n"), reply);
    else if (call->outcome == OUTCOME_NONE && own->is_ready && !own->lacked_memory && !own->process.timed_out)
        snprintf(death, ZLI_DEATH_BYTES, "it crashes");
}

// Gives the worker up.
static zl_status conclude(worker *own, const exchange *call, zl_error **error) {
    if (own->is_ready && is_alive(call) && own->description) {
        keep_idle(own);
        return explain(call, error);
    }
    int signal = zli_child_stop(&own->process);
    if (call->order->death) note_death(own, call, call->order->death);
    zl_status status =
        call->outcome == OUTCOME_NONE ? explain_death(own, call, signal, error) : explain(call, error);
    free(own);
    return status;
}

// An idle worker may have left, or be short of memory for its earlier work, so a new one has the last word.
static zl_status place_order(exchange *call, zl_error **error) {
    worker *own = take_idle(call->order->description);
    if (own) run_job(own, call);
    if (own && (is_alive(call) || own->process.timed_out)) return conclude(own, call, error);
    dismiss(own);

    own = zli_calloc(1, sizeof *own);
    if (!own) return zli_out_of_memory(error);
    zl_status status = start(own, error);
    if (status) {
        free(own);
        return status;
    }
    own->description = call->order->description;
    greet(own, call);
    if (own->is_ready) run_job(own, call);
    return conclude(own, call, error);
}

static bool asks_for_isolation(const zl_lower_options *options) {
    return options->isolated || options->time_limit_milliseconds || options->memory_limit_bytes;
}

// Under a low limit LLVM may well find no memory, and it would then end the host's process.
bool zli_needs_isolation(const zl_lower_options *options) {
    return !is_worker && (asks_for_isolation(options) || zli_room_bytes() < AMPLE_ROOM_BYTES);
}

zl_status zli_order_bytes(const zli_order *order, zl_bytes **bytes, zl_error **error) {
    const zl_lower_options *options = order->options;
    exchange call = {order, options->time_limit_milliseconds, options->memory_limit_bytes};
    if (asks_for_isolation(options) && !call.milliseconds) call.milliseconds = DEFAULT_MILLISECONDS;
    if (asks_for_isolation(options) && !call.memory_bytes) call.memory_bytes = DEFAULT_MEMORY_BYTES;
    zl_status status = place_order(&call, error);
    if (!status) status = zli_text_finish(&call.reply, bytes, error);
    zli_text_free(&call.reply);
    return status;
}

zl_status zli_order_code(const zli_order *order, zl_code **code, zl_error **error) {
    zl_bytes *saved = NULL;
    zl_status status = zli_order_bytes(order, &saved, error);
    if (!status) status = zl_code_open(zl_bytes_data(saved), zl_bytes_size(saved), code, error);
    zl_bytes_free(saved);
    return status;
}
