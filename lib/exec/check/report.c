/* Words the checker's findings, and hands them over as a kernel's failures. In the error, the report's
 * `message` comes before the kernel, the block and the thread, and its `function` after them. */
#include "exec/check/watcher.h"

#include "support/log.h"
#include "support/memory.h"
#include "support/symbol.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct finding {
    watcher *w;
    party by;
    zli_text head, tail;
} finding;

static void find_index(uint32_t number, const uint32_t sizes[3], uint32_t index[3]) {
    for (int i = 0; i < 3; number /= sizes[i], i++) index[i] = number % sizes[i];
}

static void find_indexes(const watcher *w, party of, uint32_t block[3], uint32_t thread[3]) {
    const zli_launch *launch = w->check->launch;
    find_index(of.block, launch->grid, block);
    find_index(of.thread, launch->block, thread);
    for (int i = 0; i < 3; i++) block[i] += launch->origin[i];
}

// NULL if the device holds another failure.
static zli_report *begin_report(watcher *w, party by) {
    zli_runtime *runtime = w->check->device->services.runtime;
    w->misuse.read.site = NULL;
    if (__atomic_exchange_n(&runtime->reporter, 1, __ATOMIC_ACQUIRE)) return NULL;
    zli_report *report = &runtime->report;
    find_indexes(w, by, report->block, report->thread);
    snprintf(report->kernel, sizeof report->kernel, "%s", w->check->launch->variant->signature->name);
    if (!by.site) return report;
    snprintf(report->file, sizeof report->file, "%s", by.site->file);
    report->line = by.site->line;
    return report;
}

static bool end_report(watcher *w, const zli_report *report, zli_failure_kind kind) {
    zli_services *services = &w->check->device->services;
    if (report) __atomic_store_n(&atomic_load(&services->runtime)->failure, kind, __ATOMIC_RELEASE);
    if (report) atomic_fetch_or(atomic_load(&services->doorbell), 1);
    w->check->stopped = true;
    return false;
}

static bool hand_over(finding *f, zli_failure_kind kind) {
    zli_report *report = begin_report(f->w, f->by);
    if (report) {
        snprintf(report->message, sizeof report->message, "%s", zli_text_string(&f->head));
        snprintf(report->function, sizeof report->function, "%s", zli_text_string(&f->tail));
    }
    zli_text_free(&f->head);
    zli_text_free(&f->tail);
    return end_report(f->w, report, kind);
}

static bool has_source_line(const zli_site *site) { return site->file != site->ptx_file; }

// The error starts with the source's line, so this adds the PTX's.
static finding begin_finding(watcher *w, party by) {
    finding f = {w, by};
    if (has_source_line(by.site))
        zli_text_format(&f.tail, ", at %s:%u", by.site->ptx_file, by.site->ptx_line);
    return f;
}

static void add_thread(const watcher *w, party of, zli_text *text) {
    uint32_t block[3], thread[3];
    find_indexes(w, of, block, thread);
    zli_text_format(text, "block (%u, %u, %u), thread (%u, %u, %u)", block[0], block[1], block[2], thread[0],
                    thread[1], thread[2]);
}

static void add_lines(const zli_site *site, zli_text *text) {
    zli_text_format(text, " at %s:%u", site->file, site->line);
    if (has_source_line(site)) zli_text_format(text, " (%s:%u)", site->ptx_file, site->ptx_line);
}

static void add_access(const watcher *w, const zli_site *site, zli_text *text) {
    const char *kind = site->event == ZLI_EVENT_UPDATE       ? "atomic update"
                       : site->flags & ZLI_SITE_ASYNCHRONOUS ? "asynchronous write"
                       : site->event == ZLI_EVENT_READ       ? "read"
                                                             : "write";
    zli_text_add(text, kind);
    if (site->bytes) zli_text_format(text, " of %u byte%s", site->bytes, site->bytes > 1 ? "s" : "");
    const zli_signature *signature = w->check->launch->variant->signature;
    for (uint32_t i = 0; site->argument && i < signature->parameter_count; i++)
        if (site->argument - 1 - signature->parameters[i].offset < signature->parameters[i].size)
            zli_text_format(text, " through parameter %u", i);
}

static void add_party(const watcher *w, party of, zli_text *text) {
    add_access(w, of.site, text);
    add_lines(of.site, text);
    zli_text_add(text, " by ");
    add_thread(w, of, text);
}

// A function's own array has the function in its C++ name.
static void add_array(const zli_shared_array *array, zli_text *text) {
    zli_arena arena = {0};
    zli_spelling spelt = {array->name};
    zli_symbol_spell(&arena, array->name, &spelt);
    const char *name = spelt.text ? spelt.text : array->name, *colon = strrchr(name, ':');
    zli_text_format(text, "the shared array %s", colon ? colon + 1 : name);
    zli_arena_free(&arena);
}

// NULL between the arrays. It makes the offset one into the array.
static const zli_shared_array *array_at(const watcher *w, uint32_t *offset) {
    uint32_t dynamic_start = w->shared_bytes - w->check->launch->shared_bytes;
    for (const zli_shared_array *each = w->kernel->arrays; each < w->kernel->arrays + w->kernel->array_count;
         each++) {
        uint32_t start = each->bytes ? each->offset : dynamic_start;
        if (*offset < start || (each->bytes && *offset - start >= each->bytes)) continue;
        *offset -= start;
        return each;
    }
    return NULL;
}

static void add_address(watcher *w, uint64_t address, zli_text *text) {
    place in;
    zli_locate(w, &(zli_site){.flags = ZLI_SITE_GLOBAL | ZLI_SITE_SHARED}, address, 1, &in);
    uint64_t offset = address - in.range.start;
    if (in.region != ZLI_REGION_SHARED) {
        ptrdiff_t index = zli_find_range(w, address, 1);
        const char *name = index >= 0 ? w->check->device->services.checked.names.items[index]
                           : in.region == ZLI_REGION_HEAP ? "a block from malloc"
                                                          : "the device's own memory";
        zli_text_format(text, "offset %" PRIu64 " of %s (%" PRIu64 " bytes at 0x%" PRIx64 ")", offset, name,
                        in.range.bytes, in.range.start);
        return;
    }
    uint32_t in_array = (uint32_t)offset;
    const zli_shared_array *array = array_at(w, &in_array);
    zli_text_format(text, "offset %u of %s", in_array, array ? "" : "shared memory");
    if (array) add_array(array, text);
    if (w->cluster_blocks > 1)
        zli_text_format(text, " of the cluster's block %" PRIu64, (in.range.start - w->window) / w->stride);
}

bool zli_report_no_memory(watcher *w) {
    return end_report(w, begin_report(w, (party){.block = w->number}), ZLI_FAILURE_NO_SHADOW);
}

bool zli_report_bounds(watcher *w, const group *g, uint32_t lane, const place *near, bool is_misaligned) {
    if (w->misuse.read.site) return zli_report_misuse(w); // That came first, and may be the cause.
    zli_report *report = begin_report(w, (party){g->site, w->number, g->first + lane});
    if (report) {
        report->access = g->site->event == ZLI_EVENT_READ ? ZLI_ACCESS_READ : ZLI_ACCESS_WRITE;
        report->region = near->region;
        report->bytes = bytes_of(w, g, lane);
        report->misalignment = is_misaligned ? g->site->alignment : 0;
        report->address = address_of(w, g, lane);
        report->region_start = near->range.start;
        report->region_bytes = near->range.bytes;
    }
    return end_report(w, report, ZLI_FAILURE_ADDRESS);
}

bool zli_report_overrun(watcher *w, const group *g, uint32_t lane, uint32_t offset) {
    const zli_site *site = g->site;
    finding f = begin_finding(w, (party){site, w->number, g->first + lane});
    zli_range own = w->arrays[site->array];
    zli_text_add(&f.head, "out-of-bounds ");
    add_access(w, site, &f.head);
    zli_text_format(&f.head, " at offset %" PRId64 " of ", (int64_t)(offset - own.start));
    add_array(&w->kernel->arrays[site->array - 1], &f.head);
    zli_text_format(&f.head, " (%" PRIu64 " bytes)", own.bytes);
    if (range_holds(own, offset, 1)) offset = (uint32_t)(own.start + own.bytes);
    const zli_shared_array *next = array_at(w, &offset);
    if (next) {
        zli_text_add(&f.head, ", which runs into ");
        add_array(next, &f.head);
    }
    return hand_over(&f, ZLI_FAILURE_OVERRUN);
}

bool zli_report_race(watcher *w, uint64_t address, party later, party earlier, bool is_in_flight) {
    finding f = begin_finding(w, later);
    zli_text_add(&f.head, "data race at ");
    add_address(w, address, &f.head);
    zli_text_add(&f.head, ": ");
    add_access(w, later.site, &f.head);
    zli_text_add(&f.tail, ", against the ");
    add_party(w, earlier, &f.tail);
    return hand_over(&f, is_in_flight                   ? ZLI_FAILURE_RACE_WITH_COPY
                         : later.block != earlier.block ? ZLI_FAILURE_RACE_OF_BLOCKS
                         : later.thread / WARP_LANES != earlier.thread / WARP_LANES
                             ? ZLI_FAILURE_RACE_OF_WARPS
                             : ZLI_FAILURE_RACE_OF_LANES);
}

void zli_warn_of_lockstep(watcher *w) {
    static _Atomic uintptr_t warned[251]; // By a hash of the kernel and the access.
    const char *name = w->check->launch->variant->signature->name;
    uintptr_t hash = w->trusted.later.site->ptx_line;
    for (const char *letter = name; *letter; letter++) hash = hash * 31 + (unsigned char)*letter;
    if (atomic_exchange(&warned[hash % ZLI_COUNT(warned)], hash) == hash) return;
    zli_arena arena = {0};
    zli_text text = {0};
    add_address(w, w->trusted.address, &text);
    zli_text_add(&text, ": the ");
    add_party(w, w->trusted.later, &text);
    zli_text_add(&text, ", against the ");
    add_party(w, w->trusted.earlier, &text);
    const char *spelt = zli_symbol_source_name(&arena, name);
    zli_log_finding(
        "data race within a warp, in kernel %s, at %s\nhint: only lockstep orders the two, which zl "
        "keeps and compilers need not: put __syncthreads() or __syncwarp() between them; "
        "ZL_CHECK_SKIP=lanes turns this warning off",
        spelt ? spelt : name, zli_text_string(&text));
    zli_text_free(&text);
    zli_arena_free(&arena);
}

bool zli_report_misuse(watcher *w) {
    unwritten_read read = w->misuse.read, use = w->misuse.use;
    finding f = begin_finding(w, (party){read.site, w->number, read.thread});
    zli_text_add(&f.head, "uninitialized ");
    add_access(w, read.site, &f.head);
    zli_text_add(&f.head, " at ");
    add_address(w, w->window + read.offset, &f.head);
    zli_text_add(&f.head, ", which was never written");
    zli_text_format(&f.tail, "; the value %s",
                    use.site->event == ZLI_EVENT_USE ? "decides a branch" : "reaches global memory");
    if (use.site->line) add_lines(use.site, &f.tail);
    zli_text_add(&f.tail, use.site->event == ZLI_EVENT_USE ? " in " : " by ");
    add_thread(w, (party){.block = w->number, .thread = use.thread}, &f.tail);
    return hand_over(&f, ZLI_FAILURE_UNWRITTEN);
}

bool zli_report_missed_barrier(watcher *w) {
    finding f = begin_finding(w, w->missed.waiter);
    zli_text_add(&f.head, "divergent barrier: some threads miss it");
    zli_text_add(&f.tail, ", which waits there while ");
    add_thread(w, w->missed.passer, &f.tail);
    zli_text_add(&f.tail, " goes past it");
    return hand_over(&f, ZLI_FAILURE_MISSED_BARRIER);
}

bool zli_report_parted_warp(watcher *w, party one, party other) {
    finding f = begin_finding(w, one);
    zli_text_add(&f.head, "divergent barrier: some threads of the warp miss it");
    zli_text_add(&f.tail, ", which waits there while ");
    add_thread(w, other, &f.tail);
    zli_text_add(&f.tail, " waits");
    add_lines(other.site, &f.tail);
    return hand_over(&f, ZLI_FAILURE_MISSED_BARRIER);
}
