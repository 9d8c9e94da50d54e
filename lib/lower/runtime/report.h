// How a thread tells the host of a failure. The first to fail writes the report, and the others just end.
#ifndef ZLI_REPORT_H
#define ZLI_REPORT_H

#include "runtime.h"

/// Follows the stores that the host is to see. A plain store, because not every bus carries atomics.
static inline void zli_ring_doorbell(const zli_runtime *runtime) {
    __atomic_store_n((uint32_t *)runtime->doorbell, 1, __ATOMIC_RELEASE);
}

static inline void zli_report_text(char *to, size_t size, const char *text) {
    size_t length = 0;
#pragma clang loop unroll(disable)
    for (; text && length < size - 1 && text[length]; length++) to[length] = text[length];
    to[length] = 0;
}

/// NULL if another thread has failed already.
static inline zli_report *zli_report_begin(zli_thread *thread, const char *file, uint32_t line) {
    zli_runtime *runtime = zli_pointer(thread, POINTER_RUNTIME);
    if (__atomic_exchange_n(&runtime->reporter, 1, __ATOMIC_ACQUIRE)) return NULL;
    zli_report *report = &runtime->report; // The host has zeroed it.
    report->block[0] = zli_id(thread, ID_BLOCK);
    report->block[1] = zli_id(thread, ID_BLOCK + 1);
    report->block[2] = zli_id(thread, ID_BLOCK + 2);
    report->thread[0] = zli_id(thread, ID_THREAD);
    report->thread[1] = zli_id(thread, ID_THREAD + 1);
    report->thread[2] = zli_id(thread, ID_THREAD + 2);
    report->line = line;
    zli_report_text(report->kernel, sizeof report->kernel, zli_pointer(thread, POINTER_KERNEL_NAME));
    zli_report_text(report->file, sizeof report->file, file);
    return report;
}

static inline void zli_report_end(zli_thread *thread, zli_failure_kind kind) {
    zli_runtime *runtime = zli_pointer(thread, POINTER_RUNTIME);
    __atomic_store_n(&runtime->failure, kind, __ATOMIC_RELEASE);
    zli_ring_doorbell(runtime);
}

#endif
