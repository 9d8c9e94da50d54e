#include "parser/sampler.h"

#include "parser/parser.h"
#include "support/memory.h"

static const char *const addressings[] = {"wrap", "clamp_to_edge", "mirror", "clamp_to_border"};
static const struct field {
    const char *name;
    unsigned shift, count;
    const char *const *values;
} fields[] = {
    {"addr_mode_0", 0, 4, addressings},
    {"addr_mode_1", 2, 4, addressings},
    {"addr_mode_2", 4, 4, addressings},
    {"filter_mode", 6, 2, (const char *const[]){"nearest", "linear"}},
    {"force_unnormalized_coords", 7, 2, (const char *const[]){"0", "1"}},
};

static void parse_field(parser *p, uint8_t *sampler) {
    zli_span name = expect(p, TOKEN_NAME, "the name of a field");
    expect(p, '=', "'=' after the field's name");
    zli_span word = is_word(p, "clamp_ogl") ? zli_span_of(addressings[1]) : p->token;
    for (const struct field *each = fields; each < fields + ZLI_COUNT(fields); each++) {
        if (!zli_span_is(name, each->name)) continue;
        unsigned value = 0;
        while (value < each->count && !zli_span_is(word, each->values[value])) value++;
        if (value == each->count) FAIL(p, word.at, "%s cannot be %.*s", each->name, SPAN(word));
        *sampler = (uint8_t)((*sampler & ~((each->count - 1) << each->shift)) | value << each->shift);
    }
    while (p->kind != ',' && p->kind != '}' && p->kind != TOKEN_END) zli_lex_next(p);
}

// The host describes a texture or a surface when it binds one, so only a sampler's fields have a meaning.
void zli_parse_fields(struct parser *p, zli_variable *variable) {
    uint8_t sampler = SAMPLER_DEFAULT;
    const char *at = expect(p, '{', "'{' before the fields").at;
    if (p->kind != '}') do
            parse_field(p, &sampler);
        while (accept(p, ','));
    expect(p, '}', "'}' after the fields");
    if (variable->type != TYPE_SAMPLERREF) {
        variable->attributes = zli_lex_keep(p, at);
        return;
    }
    variable->initial = keep_items(p, &sampler, 1, 1);
    variable->initial_size = 1;
}

void zli_print_fields(zli_text *text, const zli_variable *variable) {
    for (const struct field *each = fields; each < fields + ZLI_COUNT(fields); each++)
        zli_text_format(text, "%s%s = %s", each == fields ? " = {" : ", ", each->name,
                        each->values[*variable->initial >> each->shift & (each->count - 1)]);
    zli_text_add(text, "}");
}
