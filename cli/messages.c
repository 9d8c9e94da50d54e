// How a command fails: with a message, or at once if memory is out.
#include "cli.h"

#include <stdarg.h>
#include <stdlib.h>

zl_error *pending_error;
static bool usage_failed;

// Both streams often go to one place, so results are flushed first to keep the order.
#define SAY(prefix, format)                                                                                  \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        fflush(stdout);                                                                                      \
        fputs(prefix, stderr);                                                                               \
        vfprintf(stderr, format, arguments);                                                                 \
        fputc('\n', stderr);                                                                                 \
        va_end(arguments);                                                                                   \
    } while (0)

bool fail(const char *format, ...) {
    SAY("error: ", format);
    return false;
}

bool fail_usage(const char *format, ...) {
    SAY("error: ", format);
    usage_failed = true;
    return false;
}

bool hint(const char *format, ...) {
    SAY("hint: ", format);
    return false;
}

bool usage_has_failed(void) { return usage_failed; }

bool succeeds(zl_status status) {
    if (!status) return true;
    fflush(stdout);
    fprintf(stderr, "%s\n", zl_error_text(pending_error));
    zl_error_free(pending_error);
    pending_error = NULL;
    return false;
}

void *or_exit(void *memory) {
    if (memory) return memory;
    fail("out of memory");
    exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size) { return or_exit(calloc(count ? count : 1, size)); }

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_exit(length < 0 ? NULL : text);
}
