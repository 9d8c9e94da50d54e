// Changes PTX or JSON a line or a word at a time, since nearly every change of bytes stops in their parser.
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

typedef struct span {
    const uint8_t *start;
    size_t size;
} span;

static size_t draw(unsigned *seed, size_t count) { return (size_t)rand_r(seed) % count; }

static span any_line(span text, unsigned *seed) {
    size_t start = draw(seed, text.size), end = start;
    while (start && text.start[start - 1] != '\n') start--;
    while (end < text.size && text.start[end++] != '\n') {
    }
    return (span){text.start + start, end - start};
}

static bool is_in_word(uint8_t byte) { return isalnum(byte) || byte == '_' || byte == '$'; }

// With the dot or the percent sign before it. It is empty where there is no word.
static span any_word(span text, unsigned *seed) {
    size_t start = draw(seed, text.size), end = start;
    while (end < text.size && is_in_word(text.start[end])) end++;
    while (start && is_in_word(text.start[start - 1])) start--;
    if (start && (text.start[start - 1] == '.' || text.start[start - 1] == '%')) start--;
    return (span){text.start + start, end - start};
}

static int class_of(span word) {
    return !word.size ? 0 : isdigit(*word.start) ? '0' : is_in_word(*word.start) ? 'a' : *word.start;
}

static span word_like(span word, span donor, unsigned *seed) {
    static const char *const edges[] = {
        "0",  "1",     "3",          "31",         "32",         "64",         "255",
        "-1", "65536", "2147483647", "0x80000000", "4294967296", "0f7FC00000", "0x8000000000000000"};
    if (class_of(word) == '0' && draw(seed, 2)) {
        const char *edge = edges[draw(seed, sizeof edges / sizeof *edges)];
        return (span){(const uint8_t *)edge, strlen(edge)};
    }
    for (int attempt = 0; attempt < 50; attempt++) {
        span other = any_word(donor, seed);
        if (class_of(other) == class_of(word)) return other;
    }
    return word;
}

// Writes `text` to `out`, with a line added, dropped or replaced, or a word replaced, from `donor`.
static size_t graft(span text, span donor, uint8_t *out, size_t capacity, unsigned seed) {
    size_t way = draw(&seed, 6);
    span old = way < 3 ? any_line(text, &seed) : any_word(text, &seed);
    span new = way < 3 ? any_line(donor, &seed) : word_like(old, donor, &seed);
    if (way == 0) old.size = 0;
    if (way == 1) new.size = 0;
    size_t before = (size_t)(old.start - text.start), after = text.size - before - old.size;
    size_t size = before + new.size + after;
    uint8_t *joined = size && size <= capacity ? malloc(size) : NULL;
    if (!joined) return 0;
    memcpy(joined, text.start, before);
    memcpy(joined + before, new.start, new.size);
    memcpy(joined + before + new.size, old.start + old.size, after);
    memcpy(out, joined, size);
    free(joined);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    span text = {data, size};
    size_t grafted = size && seed % 3 ? graft(text, text, data, capacity, seed) : 0;
    return grafted ? grafted : LLVMFuzzerMutate(data, size, capacity);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *donor, size_t donor_size,
                                 uint8_t *out, size_t capacity, unsigned seed) {
    return size && donor_size ? graft((span){data, size}, (span){donor, donor_size}, out, capacity, seed) : 0;
}
