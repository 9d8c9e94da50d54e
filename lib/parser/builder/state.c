// The life of a builder, and what all its calls share.
#include "parser/builder/builder.h"

#include "parser/draft.h"
#include "parser/outline.h"
#include "parser/source.h"

bool zli_builder_begin(zl_builder *builder, const char *call, zl_error **error) {
    if (!builder) {
        zli_fail(error, ZL_ERROR_ARGUMENT, "%s: the builder is NULL", call);
        return false;
    }
    builder->call = call;
    builder->subject = NULL;
    builder->error = error;
    builder->p.token = (zli_span){nowhere(builder), 0};
    return true;
}

zl_status zli_builder_failure(zl_builder *builder) {
    parser *p = &builder->p;
    zl_status status = p->status;
    const char *subject = builder->subject, *hint = zl_error_hint(builder->fault);
    if (status == ZL_ERROR_MEMORY)
        zli_out_of_memory(builder->error);
    else
        status = zli_fail(builder->error, status, "%s: %s%.200s%s%s", builder->call, subject ? "in " : "",
                          subject ? subject : "", subject ? ": " : "", zl_error_message(builder->fault));
    if (*hint) status = zli_hint(builder->error, status, "%s", hint);
    zl_error_free(builder->fault);
    builder->fault = NULL;
    zli_text_free(&p->scratch);
    zli_text_free(&p->hint);
    return status;
}

void zli_builder_require(zl_builder *builder, zl_status status) {
    builder->p.status = status;
    if (status) longjmp(builder->p.escape, 1);
}

void zli_builder_check_index(zl_builder *builder, uint32_t index, size_t count, const char *what) {
    if (index >= count) REFUSE_CALL(builder, "there is no %s %u: the count is %zu", what, index, count);
}

// An absent description is a mistake, where absent options are not.
void zli_builder_read(zl_builder *builder, zli_sized type, const void *info, void *to) {
    if (!info) REFUSE_CALL(builder, "the %s is NULL", type.name);
    zli_builder_require(builder, zli_read_options(type, info, to, &builder->fault));
}

const char *zli_builder_keep(zl_builder *builder, const char *text) {
    return is_given(text) ? keep_text(&builder->p, zli_span_of(text)) : NULL;
}

#define FILL(p, vector, from, length)                                                                        \
    do {                                                                                                     \
        (vector).count = 0;                                                                                  \
        need(p, ZLI_RESERVE(&(vector), (size_t)(length)));                                                   \
        if (length) memcpy((vector).items, from, (size_t)(length) * sizeof *(vector).items);                 \
        (vector).count = (length);                                                                           \
    } while (0)

body *zli_builder_open(zl_builder *builder, uint32_t function) {
    parser *p = &builder->p;
    zli_builder_check_index(builder, function, p->functions.count, "function");
    const zli_function *original = &p->functions.items[function];
    body *changes = &builder->bodies.items[function];
    builder->subject = original->name;
    if (changes->is_open) return changes;
    uint32_t formal_count = original->result_count + original->parameter_count;
    FILL(p, changes->variables, original->variables, original->variable_count);
    FILL(p, changes->formals, original->variables, formal_count);
    FILL(p, changes->registers, original->registers, original->register_count);
    FILL(p, changes->labels, original->labels, original->label_count);
    changes->is_removed = allocate(p, original->instruction_count, sizeof(bool));
    changes->slot = slot_of(original->instruction_count, SLOT_BEFORE);
    changes->is_open = true;
    return changes;
}

body *zli_builder_open_body(zl_builder *builder, uint32_t function) {
    body *changes = zli_builder_open(builder, function);
    if (!builder->p.functions.items[function].is_defined)
        REFUSE_CALL(builder, "an .extern function or an alias has no body");
    return changes;
}

static const zl_module *try_draft(zl_builder *builder, const zl_module *draft) {
    zl_module_free(builder->trial);
    builder->trial = NULL;
    zli_builder_require(builder, zli_draft_finish(draft, "", &builder->trial, &builder->fault));
    const zl_module *made = builder->trial;
    if (made->function_count != draft->function_count || made->variable_count != draft->variable_count ||
        (made->directive_count && !draft->directive_count))
        REFUSE_CALL(builder, "its text declares something else");
    return made;
}

const zl_module *zli_builder_try(zl_builder *builder, const zli_function *function,
                                 const zli_variable *variable, const zli_directive *directive) {
    zl_module draft = {.functions = function,
                       .function_count = !!function,
                       .variables = variable,
                       .variable_count = !!variable,
                       .directives = directive,
                       .directive_count = !!directive};
    zli_copy_header(&draft, builder->p.module);
    return try_draft(builder, &draft);
}

static void choose_header(zl_builder *builder, const zl_builder_options *options) {
    zl_module draft = {.version = 80, .target = "sm_80", .address_bits = 64};
    if (builder->original) zli_copy_header(&draft, builder->original);
    if (options->ptx_version) draft.version = options->ptx_version;
    if (options->address_bits) draft.address_bits = options->address_bits;
    if (is_given(options->target)) draft.target = options->target;
    zl_module *module = builder->p.module;
    zli_copy_header(module, try_draft(builder, &draft));
    module->target = zli_builder_keep(builder, module->target);
    if (!options->ptx_version && module->architecture > 90 &&
        (!builder->original || is_given(options->target)))
        module->version = (uint32_t)zli_max(module->version, 90);
}

void zli_builder_take_name(zl_builder *builder, const char *name) {
    need(&builder->p, zli_map_put(&builder->names, name, strlen(name), 1));
}

static void copy_original(zl_builder *builder) {
    parser *p = &builder->p;
    const zl_module *original = builder->original;
    FILL(p, p->functions, original->functions, original->function_count);
    FILL(p, p->variables, original->variables, original->variable_count);
    FILL(p, p->module_directives, original->directives, original->directive_count);
    for (uint32_t i = 0; i < original->function_count; i++) {
        need(p, ZLI_PUSH(&builder->bodies, (body){0}));
        zli_builder_take_name(builder, original->functions[i].name);
    }
    for (uint32_t i = 0; i < original->variable_count; i++) {
        need(p, ZLI_PUSH(&builder->references, (reference_list){0}));
        zli_builder_take_name(builder, original->variables[i].name);
    }
    for (uint32_t i = 0; i < original->directive_count; i++)
        if (original->directives[i].kind == DIRECTIVE_FILE)
            need(p, zli_map_put_pointer(&p->files, file_key(original->directives[i].location.line), i));
}

static zl_status set_up(zl_builder *builder, const char *call, const zl_builder_options *options,
                        zl_error **error) {
    zli_builder_begin(builder, call, error);
    if (setjmp(builder->p.escape)) return zli_builder_failure(builder);
    choose_header(builder, options);
    if (builder->original) copy_original(builder);
    return ZL_OK;
}

// The checker's module has the name that the finished one will have.
static zl_status make_checker(zl_builder *builder, const char *name, zl_error **error) {
    char text[2 + FRAGMENT_BYTES];
    memset(text, ' ', sizeof text);
    text[0] = '!';
    text[1] = '-';
    zli_text chosen = {0};
    zli_text_add(&chosen, is_given(name)      ? name
                          : builder->original ? builder->original->source->name
                                              : "<built>");
    if (!is_given(name) && builder->original && !strstr(zli_text_string(&chosen), " (edited)"))
        zli_text_add(&chosen, " (edited)");
    builder->p.error = &builder->fault;
    builder->p.module = chosen.failed ? NULL : zli_module_create();
    zl_status status = builder->p.module
                           ? zli_source_keep(builder->p.module, chosen.data, text, sizeof text, error)
                           : zli_out_of_memory(error);
    zli_text_free(&chosen);
    return status;
}

static zl_status create(const char *call, const zl_module *original, const zl_builder_options *options,
                        zl_builder **builder, zl_error **error) {
    zl_builder_options chosen;
    zl_status status = zli_read_options(ZLI_SIZED(zl_builder_options, address_bits), options, &chosen, error);
    if (status) return status;
    zl_builder *made = zli_calloc(1, sizeof *made);
    if (!made) return zli_out_of_memory(error);
    if (original) status = zli_expand(original, NULL, &made->original, error);
    if (!status) status = make_checker(made, chosen.name, error);
    if (!status) status = set_up(made, call, &chosen, error);
    if (status)
        zl_builder_free(made);
    else
        *builder = made;
    return status;
}

zl_status zl_builder_create(const zl_builder_options *options, zl_builder **builder, zl_error **error) {
    if (!builder)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "zl_builder_create needs a place for the builder");
    *builder = NULL;
    return create(__func__, NULL, options, builder, error);
}

zl_status zl_module_edit(const zl_module *module, const zl_builder_options *options, zl_builder **builder,
                         zl_error **error) {
    if (builder) *builder = NULL;
    if (!module || !builder)
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "zl_module_edit needs a module and a place for the builder");
    return create(__func__, module, options, builder, error);
}

void zl_builder_free(zl_builder *builder) {
    if (!builder) return;
    for (size_t i = 0; i < builder->bodies.count; i++) {
        body *each = &builder->bodies.items[i];
        free(each->variables.items);
        free(each->formals.items);
        free(each->registers.items);
        free(each->labels.items);
        free(each->statements.items);
    }
    for (size_t i = 0; i < builder->references.count; i++) free(builder->references.items[i].items);
    free(builder->bodies.items);
    free(builder->references.items);
    zli_map_free(&builder->names);
    zli_map_free(&builder->file_names);
    builder->p.locals.items = NULL; // These two are some body's.
    builder->p.registers.items = NULL;
    zli_parser_free(&builder->p);
    zl_module_free(builder->p.module);
    zl_module_free(builder->trial);
    zl_module_free(builder->original);
    free(builder);
}
