// printf's device half: it copies the format and the arguments into the ring, and the host formats them.
#include "abi/conversion.h"
#include "report.h"

typedef struct record {
    uint64_t *ring;         // NULL while the record is only measured.
    uint64_t mask, at, end; // In words.
    const char *arguments;
    uint32_t offset; // Of the next argument.
    int32_t argument_count;
} record;

static void put_word(record *out, uint64_t word) {
    if (out->at < out->end) out->ring[out->at & out->mask] = word; // Another thread may lengthen a string.
    out->at++;
}

static void put_string(record *out, const char *text, uint32_t longest) {
    uint64_t word = 0;
    for (uint32_t i = 0;; i++) {
        uint8_t byte = i < longest ? (uint8_t)text[i] : 0;
        word |= (uint64_t)byte << i % 8 * 8;
        if (byte && i % 8 < 7) continue;
        put_word(out, word);
        word = 0;
        if (!byte) return;
    }
}

// The compiler packs the arguments at their natural alignment.
static uint64_t take(record *out, uint32_t bytes) {
    uint32_t offset = (out->offset + bytes - 1) & -bytes;
    out->offset = offset + bytes;
    if (!out->arguments) return 0;
    out->argument_count++;
    const uint32_t *halves = (const uint32_t *)(out->arguments + offset);
    return bytes == 4 ? halves[0] : halves[0] | (uint64_t)halves[1] << 32;
}

static int32_t put_field(record *out, int32_t field) {
    if (field != ZLI_STAR) return field;
    uint64_t value = take(out, 4);
    put_word(out, value);
    return (int32_t)value;
}

static void put_call(record *out, const char *format) {
    const char *text = format;
    uint32_t longest = UINT32_MAX;
    while (text || *format) { // One put_string serves the format and each %s, to keep the code small.
        if (text) put_string(out, text, longest);
        text = NULL;
        if (!*format || *format++ != '%') continue;
        zli_conversion each = zli_read_conversion(format);
        format = each.end;
        if (each.argument == ZLI_ARGUMENT_NONE) continue;
        put_field(out, each.width);
        int32_t precision = put_field(out, each.precision);
        uint64_t value = take(out, each.argument == ZLI_ARGUMENT_INT ? 4 : 8);
        if (each.argument != ZLI_ARGUMENT_STRING) {
            put_word(out, value);
            continue;
        }
        text = value ? (const char *)value : "(null)";
        longest = precision < 0 ? UINT32_MAX : (uint32_t)precision;
    }
}

// Two additions, because with compare-and-swap thousands of threads would each retry thousands of times.
static bool reserve(zli_print_ring *ring, uint64_t bytes, uint64_t *at) {
    uint64_t tail = __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
    if (__atomic_add_fetch(&ring->admitted, bytes, __ATOMIC_RELAXED) - tail > ring->bytes) {
        __atomic_sub_fetch(&ring->admitted, bytes, __ATOMIC_RELAXED);
        __atomic_add_fetch(&ring->dropped, 1, __ATOMIC_RELAXED);
        return false;
    }
    *at = __atomic_fetch_add(&ring->head, bytes, __ATOMIC_RELAXED) / 8;
    return true;
}

// As on NVIDIA, the result is the count of arguments, or -1 for a null format.
int32_t zli_print_format(zli_thread *thread, const char *format, const void *arguments) {
    if (!format) return -1;
    zli_runtime *runtime = zli_pointer(thread, POINTER_RUNTIME);
    zli_print_ring *ring = &runtime->print;
    record out = {.at = 1, .arguments = arguments};
    uint64_t first = 0, words = 0;
#pragma clang loop unroll(disable)
    for (;;) { // It measures, and then writes.
        put_call(&out, format);
        if (out.ring) {
            __atomic_store_n(&out.ring[first & out.mask], words * 8, __ATOMIC_RELEASE);
            break;
        }
        words = out.at;
        if (!reserve(ring, words * 8, &first)) break;
        out = (record){(uint64_t *)ring->start, ring->bytes / 8 - 1, first + 1, first + words,
                       .arguments = arguments};
    }
    zli_ring_doorbell(runtime);
    return out.argument_count;
}
