/* The host's side of an import. If LLVM dies on the IR, other architectures are tried. If it dies on them
 * all, a binary search over what is left out finds the instruction, the variable or the function that it dies
 * on. */
#include "code/code.h"
#include "lower/driver/isolate.h"
#include "lower/import/import.h"
#include "os/clock.h"
#include "parser/source.h"
#include "support/memory.h"

#include <stdio.h>

enum { MINUTE_MILLISECONDS = 60000, MEMORY_FACTOR = 256 };
static const uint64_t USUAL_MEMORY_BYTES = (uint64_t)2 << 30;

// Workers with the usual limit on memory stay for the next IR, under this key.
static const zl_code usual_workers;

typedef struct supervisor {
    const void *ir;
    size_t size;
    const zl_ir_options *options;
    zl_lower_options limits;
    uint64_t deadline;
    char reason[ZLI_DEATH_BYTES + 100]; // For the first death.
} supervisor;

typedef struct attempt {
    zl_status status;
    zl_error *error;
    char death[ZLI_DEATH_BYTES]; // Empty if the worker lives.
} attempt;

static attempt run(const supervisor *s, uint64_t fallback, uint64_t left_out, zl_bytes **ptx) {
    const zl_ir_options *options = s->options;
    const char *strings[] = {options->name, options->architecture ? options->architecture : "", s->reason};
    zli_text message = {0};
    zli_text_append(&message, &(zli_import_head){options->unoptimized, fallback, left_out},
                    sizeof(zli_import_head));
    for (size_t i = 0; i < ZLI_COUNT(strings); i++)
        zli_text_append(&message, strings[i], strlen(strings[i]) + 1);
    zli_text_append(&message, s->ir, s->size);
    attempt made = {0};
    zli_order order = {ORDER_IMPORT, &s->limits, .ir = message.data, .ir_size = message.size,
                       .death = made.death};
    if (s->limits.memory_limit_bytes == USUAL_MEMORY_BYTES) order.description = &usual_workers;
    made.status = message.failed ? zli_out_of_memory(&made.error) : zli_order_bytes(&order, ptx, &made.error);
    zli_text_free(&message);
    return made;
}

static void replace(attempt *best, attempt better) {
    zl_error_free(best->error);
    *best = better;
}

// Gives later attempts what is left of the time.
static bool has_time(supervisor *s) {
    uint64_t now = zli_clock_nanoseconds();
    if (now >= s->deadline) return false;
    s->limits.time_limit_milliseconds = (uint32_t)((s->deadline - now) / ZLI_MILLISECOND + 1);
    return true;
}

// LLVM's words start with a place of its own making, or go on to print its graph.
static void word_reason(supervisor *s, const char *death) {
    const char *selecting = "Cannot select: ", *function = strstr(death, " in function ");
    const char *after = function ? strstr(function, "): ") : NULL;
    if (after) death = after + strlen("): ");
    if (zli_starts_with(death, selecting))
        snprintf(s->reason, sizeof s->reason, "%s has no instruction for this",
                 s->options->architecture ? s->options->architecture : "nvptx64");
    else
        snprintf(s->reason, sizeof s->reason, "LLVM cannot compile this for nvptx64: %s", death);
}

// Whether LLVM survives with that much left out. If so, the attempt's error names the last such place.
static bool survives(const supervisor *s, uint64_t left_out, attempt *found) {
    zl_bytes *none = NULL;
    attempt probe = run(s, 0, left_out, &none);
    zl_bytes_free(none);
    bool has_survived = probe.status == ZL_ERROR_UNSUPPORTED;
    if (has_survived)
        replace(found, probe);
    else
        zl_error_free(probe.error);
    return has_survived;
}

static attempt fail_somewhere(const supervisor *s, zl_status status, const char *start, const char *reason) {
    attempt made = {0};
    made.status = zli_fail_at(&made.error, status, &(zli_place){s->options->name}, "%s%s", start, reason);
    return made;
}

static attempt investigate(supervisor *s, const char *death, zl_bytes **ptx) {
    word_reason(s, death);
    uint64_t dies = 0,
             lives = 16 * (uint64_t)s->size; // No place takes less than a bit, and each counts twice.
    attempt found = {0};
    if (!has_time(s) || !survives(s, lives, &found))
        return fail_somewhere(s, ZL_ERROR_COMPILE, "LLVM fails on this IR, which may be damaged: ", death);
    for (uint64_t i = 1; i <= ZLI_FALLBACK_ARCHITECTURES && !s->options->architecture && has_time(s); i++) {
        attempt other = run(s, i, 0, ptx);
        zl_error_free(other.error);
        if (other.status) continue;
        replace(&found, other);
        return found;
    }
    while (lives - dies > 1 && has_time(s)) {
        uint64_t middle = dies + (lives - dies) / 2;
        *(survives(s, middle, &found) ? &lives : &dies) = middle;
    }
    if (!has_time(s)) replace(&found, fail_somewhere(s, ZL_ERROR_UNSUPPORTED, "", s->reason));
    return found;
}

static attempt name_the_file(const supervisor *s, attempt failed) {
    attempt named = fail_somewhere(s, failed.status, "", zl_error_message(failed.error));
    if (*zl_error_hint(failed.error))
        named.status = zli_hint(&named.error, named.status, "%s", zl_error_hint(failed.error));
    zl_error_free(failed.error);
    return named;
}

zl_status zli_import(const void *ir, size_t size, const zl_ir_options *options, zl_bytes **ptx,
                     zl_error **error) {
    supervisor s = {ir, size, options, {sizeof s.limits}};
    size_t trusted = options->isolated ? 0 : size;
    s.limits.time_limit_milliseconds = options->time_limit_milliseconds
                                           ? options->time_limit_milliseconds
                                           : MINUTE_MILLISECONDS * (uint32_t)(1 + (trusted >> 20));
    s.limits.memory_limit_bytes = options->memory_limit_bytes
                                      ? options->memory_limit_bytes
                                      : zli_max(USUAL_MEMORY_BYTES, MEMORY_FACTOR * (uint64_t)trusted);
    s.deadline = zli_clock_nanoseconds() + s.limits.time_limit_milliseconds * ZLI_MILLISECOND;
    attempt result = run(&s, 0, 0, ptx);
    if (*result.death) replace(&result, investigate(&s, result.death, ptx));
    if (result.status == ZL_ERROR_LIMIT && !*zl_error_file(result.error)) result = name_the_file(&s, result);
    // Damaged bitcode may have made LLVM write where it should not.
    if (result.status && zli_is_bitcode(ir, size)) zli_dismiss_workers(&usual_workers);
    if (error && result.status)
        *error = result.error;
    else
        zl_error_free(result.error);
    return result.status;
}
