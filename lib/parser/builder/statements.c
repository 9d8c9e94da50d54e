// Where a builder's statements go, and those that are no instructions: labels and directives.
#include "parser/builder/builder.h"

zl_status zl_builder_seek(zl_builder *builder, uint32_t function, zl_position position, uint32_t instruction,
                          zl_error **error) {
    static const uint32_t slots[] = {[ZL_POSITION_BEFORE] = SLOT_BEFORE,
                                     [ZL_POSITION_AFTER] = SLOT_AFTER,
                                     [ZL_POSITION_INSTEAD] = SLOT_INSTEAD};
    BEGIN_CALL(builder, error);
    body *changes = zli_builder_open_body(builder, function);
    uint32_t count = builder->p.functions.items[function].instruction_count;
    if ((unsigned)position >= ZLI_COUNT(slots))
        REFUSE_CALL(builder, "there is no position %u", (unsigned)position);
    if (!slots[position]) {
        changes->slot = position == ZL_POSITION_START ? SLOT_START : slot_of(count, SLOT_BEFORE);
        return ZL_OK;
    }
    zli_builder_check_index(builder, instruction, count, "original instruction");
    changes->slot = slot_of(instruction, slots[position]);
    changes->is_removed[instruction] |= position == ZL_POSITION_INSTEAD;
    return ZL_OK;
}

zl_status zl_builder_remove(zl_builder *builder, uint32_t function, uint32_t instruction, zl_error **error) {
    BEGIN_CALL(builder, error);
    body *changes = zli_builder_open_body(builder, function);
    zli_builder_check_index(builder, instruction, builder->p.functions.items[function].instruction_count,
                            "original instruction");
    changes->is_removed[instruction] = true;
    return ZL_OK;
}

zl_status zl_builder_place(zl_builder *builder, uint32_t function, uint32_t label, zl_error **error) {
    BEGIN_CALL(builder, error);
    body *changes = zli_builder_open_body(builder, function);
    zli_builder_check_index(builder, label, changes->labels.count, "label");
    zli_label *placed = &changes->labels.items[label];
    if (placed->instruction != LABEL_UNPLACED)
        REFUSE_CALL(builder, "the label %.200s has a place already", placed->name);
    need(&builder->p,
         ZLI_PUSH(&changes->statements, ((statement){STATEMENT_LABEL, changes->slot, .label = label})));
    placed->instruction = LABEL_PLACED;
    return ZL_OK;
}

// ---- Directives

static const char *keep_file_name(zl_builder *builder, const char *name) {
    if (!is_given(name)) return NULL;
    const uintptr_t *kept = zli_map_find(&builder->file_names, name, strlen(name));
    if (kept) return (const char *)*kept;
    name = keep_name(&builder->p, zli_span_of(name));
    need(&builder->p, zli_map_put(&builder->file_names, name, strlen(name), (uintptr_t)name));
    return name;
}

// Gives what the parser makes of one directive in a body.
static zli_directive try_in_body(zl_builder *builder, zli_directive asked) {
    bool ends_prototype = asked.kind == DIRECTIVE_PROTOTYPE;
    zli_function holder = {.name = "$holder",
                           .is_defined = true,
                           .tuning = ends_prototype ? asked.text : NULL,
                           .directives = &asked,
                           .directive_count = !ends_prototype};
    const zli_function *parsed = zli_builder_try(builder, &holder, NULL, NULL)->functions;
    if (parsed->directive_count != holder.directive_count || parsed->instruction_count ||
        parsed->label_count || parsed->variable_count ||
        (!ends_prototype && !parsed->directives->kind != !asked.kind))
        FAIL_HINT(&builder->p, nowhere(builder),
                  "give a .loc by its file and line, and what tunes a function with the function",
                  "the text must be one .pragma, or what ends the prototype of a call");
    return (zli_directive){
        zli_builder_keep(builder, ends_prototype ? parsed->tuning : parsed->directives->text),
        .kind = ends_prototype ? asked.kind : parsed->directives->kind};
}

static zli_directive read_body_directive(zl_builder *builder, const zl_directive_info *info) {
    if (is_given(info->text)) {
        bool ends_prototype =
            zli_starts_with(info->text, ".noreturn") || zli_starts_with(info->text, ".abi_preserve");
        return try_in_body(builder, (zli_directive){info->text, .kind = ends_prototype ? DIRECTIVE_PROTOTYPE
                                                                                       : DIRECTIVE_PRAGMA});
    }
    zli_directive place = {.kind = DIRECTIVE_LOC};
    if (is_given(info->function_name)) place = try_in_body(builder, (zli_directive){info->function_name});
    place.location = (zli_location){.file = keep_file_name(builder, info->file), info->line, info->column};
    place.is_inlined = info->is_inlined;
    if (info->is_inlined)
        place.inlined_at = (zli_location){
            .file = keep_file_name(builder, info->inlined_file), info->inlined_line, info->inlined_column};
    return place;
}

zl_status zl_builder_directive(zl_builder *builder, uint32_t function, const zl_directive_info *info,
                               zl_error **error) {
    BEGIN_CALL(builder, error);
    zl_directive_info chosen;
    zli_builder_read(builder, ZLI_SIZED(zl_directive_info, is_inlined), info, &chosen);
    body *changes = zli_builder_open_body(builder, function);
    zli_directive directive = read_body_directive(builder, &chosen);
    statement added = {STATEMENT_DIRECTIVE, changes->slot,
                       .directive = keep_items(&builder->p, &directive, 1, sizeof directive)};
    need(&builder->p, ZLI_PUSH(&changes->statements, added));
    return ZL_OK;
}

static void add_to_module(zl_builder *builder, const char *text) {
    parser *p = &builder->p;
    const zl_module *parsed =
        zli_builder_try(builder, NULL, NULL, &(zli_directive){text, .kind = DIRECTIVE_PRAGMA});
    if (parsed->directive_count != 1) REFUSE_CALL(builder, "the text must be one .file, .pragma or .section");
    zli_directive made = *parsed->directives;
    made.text = zli_builder_keep(builder, made.text);
    need(p, ZLI_RESERVE(&p->module_directives, 1));
    if (made.kind == DIRECTIVE_FILE) {
        made.location.file = keep_name(p, zli_span_of(made.location.file));
        if (zli_map_find_pointer(&p->files, file_key(made.location.line)))
            REFUSE_CALL(builder, "the module already has a .file %u", made.location.line);
        need(p, zli_map_put_pointer(&p->files, file_key(made.location.line), p->module_directives.count));
    }
    p->module_directives.items[p->module_directives.count++] = made;
}

zl_status zl_builder_module_directive(zl_builder *builder, const zl_directive_info *info, zl_error **error) {
    BEGIN_CALL(builder, error);
    zl_directive_info chosen;
    zli_builder_read(builder, ZLI_SIZED(zl_directive_info, is_inlined), info, &chosen);
    add_to_module(builder, chosen.text ? chosen.text : "");
    return ZL_OK;
}
