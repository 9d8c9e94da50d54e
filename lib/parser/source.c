// Keeping a module's text, and finding the line and column of a place in it.
#include "parser/source.h"

#include "os/text.h"
#include "parser/bounds.h"
#include "support/encoding.h"
#include "support/memory.h"
#include "support/origin.h"
#include "zl/ir.h"

#include <string.h>

enum { MARK_BYTES = 512, SHOWN_BYTES = 256 };

typedef struct zli_line_mark { // The line that holds every MARK_BYTES-th byte.
    uint32_t line, start;
} line_mark;

typedef struct zli_origin { // It holds from its offset to the next one's.
    size_t offset;
    zli_place place;
} origin;

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define USE_PARSE_IR "give it to zl_parse_ir, which is parse_ir in Python and parseIr in Nim"
#define SAVE_AS_UTF8 "save it as UTF-8 or ASCII"
static const foreign_format foreign_formats[] = {
    {MAGIC("\177ELF"), "an ELF file, such as a cubin",
     "zl does not read NVIDIA's machine code: use `nvcc -ptx`"},
    {MAGIC("\x50\xed\x55\xba"), "a fat binary",
     "take the PTX out with `cuobjdump -xptx all`, or use `nvcc -ptx`"},
    {MAGIC("\x1f\x8b"), "a gzip file", "unpack it first"},
    {MAGIC("\xff\xfe\0\0"), "UTF-32 text", SAVE_AS_UTF8},
    {MAGIC("\0\0\xfe\xff"), "UTF-32 text", SAVE_AS_UTF8},
    {MAGIC("\xff\xfe"), "UTF-16 text", SAVE_AS_UTF8},
    {MAGIC("\xfe\xff"), "UTF-16 text", SAVE_AS_UTF8},
};

static bool starts_so(const char *at, const char *end, const char *start) {
    return (size_t)(end - at) >= strlen(start) && memcmp(at, start, strlen(start)) == 0;
}

bool zli_is_bitcode(const void *data, size_t size) {
    return size >= 4 && (memcmp(data, "BC\xc0\xde", 4) == 0 || memcmp(data, "\xde\xc0\x17\x0b", 4) == 0);
}

// Both languages have comments of C's kind.
static const char *skip_blanks(const char *at, const char *end) {
    while (at < end) {
        const char *closer =
            starts_so(at, end, "/*") ? zli_find_bytes(at + 2, (size_t)(end - at - 2), "*/", 2) : NULL;
        if (!closer && (!*at || !strchr(" \t\r\n", *at))) break;
        at = closer ? closer + 2 : at + 1;
    }
    return at;
}

bool zl_is_ir(const void *data, size_t size) {
    static const char *const words[] = {"source_filename", "target",     "define",
                                        "declare",         "attributes", "module"};
    if (!data || zli_is_bitcode(data, size)) return data;
    const char *at = data, *end = at + size;
    at = skip_blanks(at + (starts_so(at, end, "\xef\xbb\xbf") ? 3 : 0), end);
    if (at == end || !*at) return false;
    for (size_t i = 0; i < ZLI_COUNT(words); i++) {
        if (!starts_so(at, end, words[i])) continue;
        const char *after = at + strlen(words[i]);
        return after < end && *after && strchr(" \t\r\n=", *after);
    }
    if (!strchr("@%!$", *at)) return *at == ';' && (end - at == 1 || at[1]); // Not in UTF-16.
    while (at < end && *at && *at != '\n' && *at != '=') at++;
    return at < end && *at == '=';
}

const foreign_format *zli_foreign_format(const char *text, size_t size) {
    static const foreign_format utf16 = {.what = "UTF-16 text", .hint = SAVE_AS_UTF8},
                                utf32 = {.what = "UTF-32 text", .hint = SAVE_AS_UTF8};
    for (size_t i = 0; i < ZLI_COUNT(foreign_formats); i++) {
        const foreign_format *format = &foreign_formats[i];
        if (size >= format->length && memcmp(text, format->magic, format->length) == 0) return format;
    }
    if (size < 8) return NULL;
    unsigned filled = 0; // Without a byte-order mark, the zeros of the first characters tell.
    for (int i = 0; i < 8; i++) filled |= (unsigned)(text[i] != 0) << i;
    if (filled == 0x11 || filled == 0x88) return &utf32;
    return filled == 0x55 || filled == 0xaa ? &utf16 : NULL;
}

static const foreign_format *recognise(const char *text, size_t size) {
    static const foreign_format ir = {.what = "LLVM IR", .hint = USE_PARSE_IR},
                                bitcode = {.what = "LLVM bitcode", .hint = USE_PARSE_IR};
    if (!zl_is_ir(text, size)) return zli_foreign_format(text, size);
    return zli_is_bitcode(text, size) ? &bitcode : &ir;
}

ZLI_PRINTF(4, 5)
static zl_status refuse(zl_error **error, zl_status status, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    status = zli_fail_at_list(error, status, &(zli_place){.file = name, .line = 1, .column = 1}, format,
                              arguments);
    va_end(arguments);
    return status;
}

static line_mark pass_lines(line_mark mark, const char *text, size_t from, size_t to) {
    for (const char *at = text + from; (at = memchr(at, '\n', (size_t)(text + to - at))); mark.line++)
        mark.start = (uint32_t)(++at - text);
    return mark;
}

static const char *next_comment(const zli_source *source, const char *at) {
    static const char start[] = "\n" ZLI_ORIGIN_PREFIX;
    at = zli_find_bytes(at, source->size - (size_t)(at - source->text), start, strlen(start));
    return at ? at + 1 : NULL;
}

// Unlike strtoul, it stays on its line.
static uint32_t take_number(const char **at) {
    uint32_t number = 0;
    for (; **at >= '0' && **at <= '9'; ++*at) number = 10 * number + (uint32_t)(**at - '0');
    *at += **at == ':' || **at == ' ';
    return number;
}

static bool read_origins(zli_arena *arena, zli_source *source) {
    size_t most = 0;
    for (const char *at = source->text; (at = next_comment(source, at));) most++;
    origin *origins = zli_arena_allocate(arena, most + 1, sizeof *origins);
    const char *file = origins ? source->name : NULL;
    for (const char *at = source->text; file && (at = next_comment(source, at));) {
        if (zli_starts_with(at, ZLI_ORIGIN_FILE)) {
            at += strlen(ZLI_ORIGIN_FILE);
            size_t length = strcspn(at, "\r\n");
            file = length ? zli_arena_copy(arena, at, length) : source->name;
        } else if (zli_starts_with(at, ZLI_ORIGIN_LINE)) {
            at += strlen(ZLI_ORIGIN_LINE);
            uint32_t line = take_number(&at), column = take_number(&at);
            origins[source->origin_count++] =
                (origin){(size_t)(at - source->text), {file, line, column, at, strcspn(at, "\r\n")}};
        }
    }
    source->origins = origins;
    return file;
}

// NULL where the text gives no origin, or one with neither a line nor words.
static const zli_place *origin_at(const zli_source *source, size_t offset) {
    size_t low = 0, high = source->origin_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (source->origins[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    const zli_place *found = low ? &source->origins[low - 1].place : NULL;
    return found && (found->line || found->source_length) ? found : NULL;
}

zl_status zli_source_keep(struct zl_module *module, const char *name, const char *text, size_t size,
                          zl_error **error) {
    if (size > MAX_TEXT_BYTES)
        return refuse(error, ZL_ERROR_LIMIT, name, "the text has %zu bytes, and the limit is %d", size,
                      MAX_TEXT_BYTES);
    const foreign_format *format = recognise(text, size);
    if (format)
        return zli_hint(error, refuse(error, ZL_ERROR_PTX, name, "this is %s, not PTX", format->what), "%s",
                        format->hint);
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) text += 3, size -= 3;
    while (size > 0 && !text[size - 1]) size--;

    zli_source *source = zli_arena_allocate(&module->arena, 1, sizeof *source);
    line_mark *marks = zli_arena_allocate(&module->arena, size / MARK_BYTES + 1, sizeof *marks);
    char *copy = zli_arena_copy(&module->arena, text, size);
    name = zli_arena_copy(&module->arena, name, strlen(name));
    if (!source || !marks || !copy || !name) return zli_out_of_memory(error);
    zli_end_lines_alike(copy, size);
    marks[0].line = 1;
    for (size_t i = 1; i <= size / MARK_BYTES; i++)
        marks[i] = pass_lines(marks[i - 1], copy, (i - 1) * MARK_BYTES, i * MARK_BYTES);
    *source = (zli_source){name, copy, size, marks};
    module->source = source;
    bool has_memory = !zli_starts_with(copy, ZLI_ORIGIN_START) || read_origins(&module->arena, source);
    return has_memory ? ZL_OK : zli_out_of_memory(error);
}

zli_place zli_source_place(const zli_source *source, size_t offset) {
    const zli_place *stated = origin_at(source, offset);
    if (stated) return *stated;
    offset = zli_min(offset, source->size);
    size_t marked = offset / MARK_BYTES, rest = zli_min(source->size - offset, SHOWN_BYTES);
    line_mark mark = pass_lines(source->marks[marked], source->text, marked * MARK_BYTES, offset);
    const char *start = source->text + mark.start, *end = memchr(source->text + offset, '\n', rest);
    if (!end) end = source->text + offset + rest;
    return (zli_place){source->name, mark.line, (uint32_t)(offset - mark.start + 1), start,
                       (size_t)(end - start)};
}
