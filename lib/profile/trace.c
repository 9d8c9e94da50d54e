// A profile's records in Chrome's trace format, in which a device is a process and a stream is a thread.
#include "profile/profile.h"

#include "os/text.h"
#include "support/error.h"
#include "support/map.h"

#include <cJSON.h>
#include <inttypes.h>

typedef struct writer {
    zli_text text;
    zli_map processes, threads; // Those that have been named.
} writer;

static void add_string(zli_text *text, const char *string) {
    cJSON item = {.type = cJSON_String, .valuestring = (char *)string};
    char *quoted = cJSON_PrintUnformatted(&item);
    text->failed |= !quoted;
    if (quoted) zli_text_add(text, quoted);
    cJSON_free(quoted);
}

static void begin_event(zli_text *text, const char *name, char phase, uintptr_t process, uint32_t thread) {
    zli_text_add(text, text->size && text->data[text->size - 1] == '[' ? "\n{\"name\":" : ",\n{\"name\":");
    add_string(text, name);
    zli_text_format(text, ",\"ph\":\"%c\",\"pid\":%" PRIuPTR ",\"tid\":%u", phase, process, thread);
}

static uintptr_t name_process(writer *out, const char *device) {
    const uintptr_t *known = zli_map_find_pointer(&out->processes, device);
    if (known) return *known;
    uintptr_t process = 1 + out->processes.count;
    out->text.failed |= !zli_map_put_pointer(&out->processes, device, process);
    begin_event(&out->text, "process_name", 'M', process, 0);
    zli_text_format(&out->text, ",\"args\":{\"name\":\"%s\"}}", *device ? device : "host");
    return process;
}

static void name_thread(writer *out, uintptr_t process, const zli_record *record) {
    const void *key = (const void *)(process << 32 | record->track);
    if (zli_map_find_pointer(&out->threads, key)) return;
    out->text.failed |= !zli_map_put_pointer(&out->threads, key, 0);
    begin_event(&out->text, "thread_name", 'M', process, record->track);
    zli_text_format(&out->text, ",\"args\":{\"name\":\"%s %u\"}}", *record->device ? "stream" : "thread",
                    record->track);
}

static void add_arguments(zli_text *text, const zli_record *record) {
    const uint32_t *grid = record->grid, *block = record->block;
    zli_text_format(text, ",\"args\":{\"stream\":%u", record->track);
    if (record->activity == ZL_ACTIVITY_COPY)
        zli_text_format(text, ",\"bytes\":%" PRIu64, record->bytes);
    else if (record->activity == ZL_ACTIVITY_KERNEL)
        zli_text_format(
            text, ",\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u],\"shared_bytes\":%" PRIu64 ",\"scheduled\":%s",
            grid[0], grid[1], grid[2], block[0], block[1], block[2], record->bytes,
            record->is_scheduled ? "true" : "false");
    if (record->registers)
        zli_text_format(text, ",\"registers\":%u,\"occupancy\":%.3f", record->registers,
                        (double)record->occupancy);
    zli_text_add(text, record->is_timed ? "}" : ",\"unfinished\":true}");
}

static void add_record(writer *out, const zli_record *record, uint64_t origin) {
    static const char *const categories[] = {[ZL_ACTIVITY_KERNEL] = "kernel",
                                             [ZL_ACTIVITY_COPY] = "copy",
                                             [ZL_ACTIVITY_COMPILE] = "compile",
                                             [ZL_ACTIVITY_CALL] = "call"};
    uintptr_t process = name_process(out, record->device);
    name_thread(out, process, record);
    begin_event(&out->text, record->name, 'X', process, record->track);
    zli_text_format(&out->text, ",\"cat\":\"%s\",\"ts\":%.3f,\"dur\":%.3f", categories[record->activity],
                    (double)(record->start - origin) / 1000, (double)record->duration / 1000);
    if (record->activity != ZL_ACTIVITY_COMPILE) add_arguments(&out->text, record);
    zli_text_add(&out->text, "}");
}

zl_status zl_profile_trace(const zl_profile *profile, zl_bytes **json, zl_error **error) {
    zl_status status = zli_profile_check_stopped(profile, json, error);
    if (status) return status;
    zli_locale locale;
    if (!zli_locale_enter_plain(&locale)) return zli_out_of_memory(error);
    uint64_t origin = profile->start; // Another thread may have been compiling already.
    for (size_t i = 0; i < profile->record_count; i++)
        if (profile->records[i].start < origin) origin = profile->records[i].start;
    writer out = {0};
    zli_text_add(&out.text, "{\"traceEvents\":[");
    for (size_t i = 0; i < profile->record_count; i++) add_record(&out, &profile->records[i], origin);
    zli_text_add(&out.text, "\n]}\n");
    zli_locale_leave(&locale);
    zli_map_free(&out.processes);
    zli_map_free(&out.threads);
    return zli_text_finish(&out.text, json, error);
}
