// printf's host half: it empties the device's ring, and formats each record as C does in the "C" locale.
#include "exec/device/device.h"

#include "abi/conversion.h"
#include "os/text.h"
#include "support/log.h"
#include "support/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct cursor { // A kernel may have overwritten the record, so every read is bounded.
    const char *at, *end;
} cursor;

static uint64_t take_word(cursor *in) {
    uint64_t word = 0;
    if (in->end - in->at < (ptrdiff_t)sizeof word) return 0;
    memcpy(&word, in->at, sizeof word);
    in->at += sizeof word;
    return word;
}

static const char *take_string(cursor *in) {
    const char *string = in->at;
    size_t left = (size_t)(in->end - in->at), length = zli_length_within(string, left);
    in->at += zli_min(zli_align(length + 1, 8), left);
    return length < left ? string : "";
}

static int take_field(cursor *in, int32_t field, int absent) {
    if (field != ZLI_STAR) return field == ZLI_ABSENT ? absent : field;
    int32_t value = (int32_t)take_word(in);
    if (value < -ZLI_WIDEST_FIELD) return -ZLI_WIDEST_FIELD;
    return value > ZLI_WIDEST_FIELD ? ZLI_WIDEST_FIELD : value;
}

// Rebuilds the conversion with each flag once, the width and precision as arguments, and the host's sizes.
static void respell(char spelling[16], const char *flags, const zli_conversion *each) {
    *spelling++ = '%';
    for (const char *flag = "#0- +"; *flag; flag++)
        if (memchr(flags, *flag, (size_t)(each->flags_end - flags))) *spelling++ = *flag;
    const char *size = "";
    if (each->argument == ZLI_ARGUMENT_LONG) size = "ll";
    if (each->argument == ZLI_ARGUMENT_INT && each->letter != 'c' && each->halvings)
        size = each->halvings == 1 ? "h" : "hh";
    snprintf(spelling, 10, "*.*%s%c", size, each->letter);
}

static void render_conversion(const char *flags, const zli_conversion *each, cursor *in, zli_text *text) {
    char spelling[16];
    respell(spelling, flags, each);
    int width = take_field(in, each->width, 0), precision = take_field(in, each->precision, -1);
    if (each->argument == ZLI_ARGUMENT_STRING) {
        zli_text_format(text, spelling, width, precision, take_string(in));
        return;
    }
    union {
        uint64_t bits;
        double real;
        void *pointer;
    } value = {take_word(in)};
    if (each->letter == 'n') return; // It would write to the host's memory.
    switch (each->argument) {
    case ZLI_ARGUMENT_INT: zli_text_format(text, spelling, width, precision, (int)value.bits); break;
    case ZLI_ARGUMENT_LONG: zli_text_format(text, spelling, width, precision, (long long)value.bits); break;
    case ZLI_ARGUMENT_DOUBLE: zli_text_format(text, spelling, width, precision, value.real); break;
    case ZLI_ARGUMENT_POINTER: zli_text_format(text, spelling, width, precision, value.pointer); break;
    case ZLI_ARGUMENT_NONE:
    case ZLI_ARGUMENT_STRING: break; // These take no word.
    }
}

static void render_record(const char *body, size_t bytes, zli_text *text) {
    cursor in = {body, body + bytes};
    for (const char *format = take_string(&in); *format;) {
        size_t plain = strcspn(format, "%");
        zli_text_append(text, format, plain);
        format += plain;
        if (!*format) break;
        zli_conversion each = zli_read_conversion(format + 1);
        if (each.argument != ZLI_ARGUMENT_NONE)
            render_conversion(format + 1, &each, &in, text);
        else
            zli_text_append(text, format, each.letter == '%' ? 1 : (size_t)(each.end - format));
        format = each.end;
    }
}

// Reads part of the ring into `copy`, or zeroes it if that is NULL.
static zl_status visit_ring(zl_device *device, uint64_t from, uint64_t bytes, char *copy, zl_error **error) {
    const zli_services *services = &device->services;
    zl_status status = ZL_OK;
    for (uint64_t done = 0, piece; done < bytes && !status; done += piece) {
        uint64_t offset = (from + done) & (services->print_bytes - 1);
        char *ring = services->print_ring + offset;
        piece = zli_min(bytes - done, services->print_bytes - offset);
        status = copy ? zli_transfer(device, copy + done, ring, piece, error)
                      : zli_transfer(device, ring, NULL, piece, error);
    }
    return status;
}

// 0 if the record is still being written, by a kernel in another stream.
static uint64_t record_bytes(const char *records, uint64_t at, uint64_t end) {
    uint64_t bytes = take_word(&(cursor){records + at, records + end});
    return bytes % 8 == 0 && bytes <= end - at ? bytes : 0;
}

static zl_status hand_on(const zli_services *services, const char *records, uint64_t end, zl_error **error) {
    zli_text text = {0};
    for (uint64_t at = 0, bytes; !text.failed && (bytes = record_bytes(records, at, end)); at += bytes) {
        zli_locale locale;
        text.failed = !zli_locale_enter_plain(&locale);
        if (text.failed) break;
        text.size = 0;
        render_record(records + at + 8, bytes - 8, &text);
        zli_locale_leave(&locale);
        if (text.failed || !text.size) continue;
        zli_callback_enter();
        if (services->print)
            services->print(services->print_user, text.data, text.size);
        else
            fwrite(text.data, 1, text.size, stdout);
        zli_callback_leave();
    }
    if (!services->print) fflush(stdout);
    bool failed = text.failed;
    zli_text_free(&text);
    return failed ? zli_out_of_memory(error) : ZL_OK;
}

static zl_status take_records(zl_device *device, uint64_t tail, uint64_t bytes, char *records,
                              zl_error **error) {
    zl_status status = visit_ring(device, tail, bytes, records, error);
    uint64_t whole = 0;
    for (uint64_t each; !status && (each = record_bytes(records, whole, bytes));) whole += each;
    // A copy has no order, so it may have read a record's body before that was written, and its size after.
    if (!status) status = visit_ring(device, tail, whole, records, error);
    if (!status) status = visit_ring(device, tail, whole, NULL, error);
    tail += whole;
    if (!status)
        status = zli_transfer(device, &device->services.runtime->print.tail, &tail, sizeof tail, error);
    return status ? status : hand_on(&device->services, records, whole, error);
}

zl_status zli_print_collect(zl_device *device, zl_error **error) {
    zli_services *services = &device->services;
    zli_print_ring ring;
    zli_lock_acquire(&services->lock);
    bool exists = services->print_ring; // It then never changes.
    zli_lock_release(&services->lock);
    if (!exists) return ZL_OK;
    zl_status status = zli_transfer(device, &ring, &services->runtime->print, sizeof ring, error);
    if (status) return status;
    if (ring.dropped != services->print_dropped)
        zli_log(ZL_LOG_ERROR,
                "%" PRIu64 " calls of printf did not fit in its buffer of %" PRIu64
                " bytes, and were dropped: wait "
                "more often, or raise the limit (ZL_LIMIT_PRINTF, cudaLimitPrintfFifoSize)",
                ring.dropped - services->print_dropped, services->print_bytes);
    services->print_dropped = ring.dropped;
    uint64_t bytes = zli_min(ring.head - ring.tail, services->print_bytes);
    if (!bytes) return ZL_OK;
    char *records = zli_malloc(bytes);
    if (!records) return zli_out_of_memory(error);
    status = take_records(device, ring.tail, bytes, records, error);
    free(records);
    return status;
}
