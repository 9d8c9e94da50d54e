#include "profile/profile.h"

#include "profile/observe.h"
#include "profile/timing.h"
#include "support/map.h"
#include "support/memory.h"

#include <string.h>

zl_status zl_profile_start(zl_profile **profile, zl_error **error) {
    if (!profile) return zli_null("the output", error);
    *profile = zli_calloc(1, sizeof **profile);
    if (!*profile) return zli_out_of_memory(error);
    zli_observe_process();
    **profile = (zl_profile){zli_clock_nanoseconds(), .is_running = true};
    (*profile)->range = zli_records_open();
    return ZL_OK;
}

// A record starts with the addresses of its two names, which are the key.
static zl_profile_row *row_for(zl_profile *profile, zli_map *index, const zli_record *record) {
    const char *key = (const char *)record;
    size_t key_bytes = offsetof(zli_record, start);
    const uintptr_t *known = zli_map_find(index, key, key_bytes);
    if (known) return &profile->rows.items[*known];
    zl_profile_row row = {sizeof row, (zl_activity)record->activity, record->name, record->device};
    if (!zli_map_put(index, key, key_bytes, profile->rows.count) || !ZLI_PUSH(&profile->rows, row))
        return NULL;
    return &profile->rows.items[profile->rows.count - 1];
}

static void add_to(zl_profile_row *row, const zli_record *record) {
    double milliseconds = (double)record->duration / (double)ZLI_MILLISECOND;
    row->calls++;
    row->milliseconds += milliseconds;
    if (record->activity == ZL_ACTIVITY_COPY) row->bytes += record->bytes;
    double weight = row->milliseconds > 0 ? milliseconds / row->milliseconds : 1;
    row->occupancy += (record->occupancy - row->occupancy) * weight;
    row->registers = (uint32_t)zli_max(row->registers, record->registers);
    row->is_scheduled |= record->is_scheduled;
}

static int compare_rows(const void *first, const void *second) {
    const zl_profile_row *a = first, *b = second;
    if (a->activity != b->activity) return a->activity < b->activity ? -1 : 1;
    if (a->milliseconds != b->milliseconds) return a->milliseconds > b->milliseconds ? -1 : 1;
    return strcmp(a->name, b->name);
}

static bool sum_rows(zl_profile *profile) {
    zli_map index = {0};
    size_t done = 0;
    for (zl_profile_row *row;
         done < profile->record_count && (row = row_for(profile, &index, &profile->records[done]));)
        add_to(row, &profile->records[done++]);
    zli_map_free(&index);
    if (profile->rows.count)
        qsort(profile->rows.items, profile->rows.count, sizeof(zl_profile_row), compare_rows);
    return done == profile->record_count;
}

static zl_status close_range(zl_profile *profile, zl_error **error) {
    profile->is_running = false;
    zl_status status = zli_records_close(&profile->range, &profile->records, error);
    if (status) return status;
    profile->record_count = profile->range.end - profile->range.first;
    if (sum_rows(profile)) return ZL_OK;
    free(profile->records);
    profile->records = NULL;
    return zli_out_of_memory(error);
}

zl_status zli_profile_stop_now(zl_profile *profile, zl_error **error) {
    profile->range.end = zli_records_end();
    return close_range(profile, error);
}

zl_status zl_profile_stop(zl_profile *profile, zl_error **error) {
    if (!profile) return zli_null("the profile", error);
    if (!profile->is_running) return ZL_OK;
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    profile->range.end = zli_records_end();
    zl_status status = ZL_OK;
    while (!status && !zli_timings_settle(profile->range.end)) status = zli_await_briefly(NULL, error);
    return status ? status : close_range(profile, error);
}

void zl_profile_free(zl_profile *profile) {
    if (!profile) return;
    if (profile->is_running) zli_records_close(&profile->range, NULL, NULL);
    free(profile->records);
    ZLI_VECTOR_FREE(&profile->rows);
    free(profile);
}

const zl_profile_row *zl_profile_row_at(const zl_profile *profile, size_t index) {
    return profile && profile->records && index < profile->rows.count ? &profile->rows.items[index] : NULL;
}

zl_status zli_profile_check_stopped(const zl_profile *profile, zl_bytes **output, zl_error **error) {
    if (output) *output = NULL;
    if (!profile || !output) return zli_null("the profile or the output", error);
    if (profile->records) return ZL_OK;
    return zli_fail(error, ZL_ERROR_ARGUMENT,
                    profile->is_running ? "the profile is still running"
                                        : "the profile could not be stopped");
}
