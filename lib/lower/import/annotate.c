/* Makes the back end's PTX say where it came from. A .loc gives the source's line if the IR had one. The
 * comments of support/origin.h give the place in the IR, which errors name. */
#include "lower/import/importer.h"
#include "support/origin.h"

typedef struct annotator {
    importer *from;
    zli_map *numbers; // Of files, by their paths.
    const char **files;
    size_t file_count, place;
    const char *origin_file;
} annotator;

static size_t number_of(annotator *a, const char *file) {
    const uintptr_t *known = zli_map_find(a->numbers, file, strlen(file));
    if (known) return *known;
    APPEND(a->from->ir, a->files, a->file_count, file);
    zli_check_memory(a->from->ir, zli_map_put(a->numbers, file, strlen(file), a->file_count));
    return a->file_count;
}

static void write_origin(annotator *a, size_t place) {
    zli_place where = zli_import_describe(a->from, place);
    if (where.file == a->from->name) where.file = NULL;
    zli_origin_write(&a->from->ptx, where, &a->origin_file);
}

// LLVM gives line 0 to what it merged from several places.
static void write_location(annotator *a, const char *directive) {
    char *after;
    strtoul(directive + strlen(".loc"), &after, 10);
    size_t place = strtoul(after, NULL, 10);
    if (!place || place > a->from->place_count || place == a->place) return;
    const import_place *now = &a->from->places[place - 1];
    const import_place *before = a->place ? &a->from->places[a->place - 1] : NULL;
    a->place = place;
    if (before && !now->at && now->symbol == before->symbol &&
        (!now->source_file ||
         (now->source_file == before->source_file && now->source_line == before->source_line)))
        return;
    write_origin(a, place);
    if (now->source_file)
        zli_text_format(&a->from->ptx, "\t.loc %zu %u %u\n", number_of(a, now->source_file), now->source_line,
                        now->source_column);
}

// The first word of a declaration that is a symbol's name is the one that it declares.
static void note_declaration(annotator *a, const char *at, const char *end) {
    for (size_t length; at < end; at += length + 1) {
        length = strcspn(at, " \t([;,=\n");
        const uintptr_t *place = length ? zli_map_find(a->from->symbol_places, at, length) : NULL;
        if (!place) continue;
        write_origin(a, *place);
        a->place = 0;
        return;
    }
}

static void write_files(const annotator *a) {
    zli_text *ptx = &a->from->ptx;
    for (size_t i = 0; i < a->file_count; i++) {
        zli_text_format(ptx, ".file %zu \"", i + 1);
        for (const unsigned char *at = (const unsigned char *)a->files[i]; *at; at++)
            zli_text_format(ptx, *at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\%03o" : "%c", *at);
        zli_text_add(ptx, "\"\n");
    }
}

static bool is_directive(const char *line, const char *name) {
    return zli_starts_with(line, name) && (line[strlen(name)] == '\t' || line[strlen(name)] == ' ');
}

// Nothing refers to these, and each would end a basic block.
static bool is_debug_label(const char *line) {
    return zli_starts_with(line, "$L__tmp") || zli_starts_with(line, "$L__func_");
}

void zli_import_annotate(importer *from, const char *text, size_t size) {
    annotator a = {from, zli_new_map(from->ir)};
    zli_text_add(&from->ptx, ZLI_ORIGIN_START);
    if (from->assembly_place) // It comes first.
        write_origin(&a, from->assembly_place);
    else
        zli_text_add(&from->ptx, ZLI_ORIGIN_LINE "0:0 in module asm\n");
    for (const char *line = text, *end; line < text + size; line = end) {
        end = memchr(line, '\n', (size_t)(text + size - line));
        end = end ? end + 1 : text + size;
        const char *start = line + (*line == '\t');
        if (is_directive(start, ".loc")) {
            write_location(&a, start);
        } else if (!is_directive(start, ".file") && !is_debug_label(line)) {
            if (*line == '.') note_declaration(&a, line, end);
            zli_text_append(&from->ptx, line, (size_t)(end - line));
        }
    }
    write_files(&a);
    zli_check_memory(from->ir, !from->ptx.failed);
}
