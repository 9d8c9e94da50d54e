#include "parser/draft.h"

#include "parser/print.h"
#include "support/origin.h"

enum { QUOTED_BYTES = 1024 }; // A whole module may be one line.

void zli_copy_header(zl_module *to, const zl_module *from) {
    to->version = from->version;
    to->architecture = from->architecture;
    to->target = from->target;
    to->address_bits = from->address_bits;
    to->has_independent_textures = from->has_independent_textures;
    to->target_options = from->target_options;
}

// `own` is its place in the printed text, which serves what a builder added.
static zli_place origin_of(const trace *each, zli_place own) {
    if (!each->source) return own;
    zli_place place = zli_source_place(each->source, each->offset);
    if (place.source_line && place.source_length <= QUOTED_BYTES) return place;
    own.file = place.file;
    own.line = place.line;
    return own;
}

// The origins go into the text, so that the cache's key and a worker process have them too.
static void add_origins(const printer *out, zli_text *text) {
    const char *printed = out->text.data, *file = NULL, *line = printed, *done = printed;
    uint32_t number = 1;
    zli_text_add(text, ZLI_ORIGIN_START);
    for (const trace *each = out->traces.items; each < out->traces.items + out->traces.count; each++) {
        const char *at = printed + each->printed_at;
        for (const char *end; (end = memchr(line, '\n', (size_t)(at - line))); line = end + 1) number++;
        zli_place place =
            origin_of(each, (zli_place){NULL, number, (uint32_t)(at - line) + 1, line, strcspn(line, "\n")});
        zli_text_append(text, done, (size_t)(line - done));
        done = line;
        zli_origin_write(text, place, &file);
    }
    zli_text_add(text, done);
}

zl_status zli_draft_finish(const zl_module *draft, const char *name, zl_module **module, zl_error **error) {
    printer out = {.module = draft, .keeps_traces = true};
    zli_print_module(&out);
    bool has_origins = false;
    for (size_t i = 0; i < out.traces.count; i++) has_origins |= out.traces.items[i].source != NULL;
    if (has_origins && !out.text.failed) {
        zli_text annotated = {0};
        add_origins(&out, &annotated);
        zli_text_free(&out.text);
        out.text = annotated;
    }
    free(out.traces.items);
    zl_parse_options options = {sizeof options, name};
    zl_status status = out.text.failed ? zli_out_of_memory(error)
                                       : zl_parse(out.text.data, out.text.size, &options, module, error);
    zli_text_free(&out.text);
    return status;
}
