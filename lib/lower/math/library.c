#include "lower/math/library.h"

#include "lower/runtime/bitcode.h"
#include "os/text.h"
#include "support/memory.h"
#include "support/text.h"

#include <stdlib.h>

bool zli_is_from_math_library(const zli_function *function) {
    return function->linkage == LINK_WEAK && zli_starts_with(function->name, zli_math_library.prefix);
}

static bool may_be_supplied(const zli_function *function) {
    return !function->is_defined && !function->is_kernel && !function->alias &&
           zli_starts_with(function->name, zli_math_library.prefix);
}

static bool declares_any(const zl_module *module) {
    for (uint32_t i = 0; i < module->function_count; i++)
        if (may_be_supplied(&module->functions[i])) return true;
    return false;
}

// An outline lacks the bodies that would tell, so all that it declares counts.
static void find_uses(const zl_module *module, bool *is_used) {
    for (uint32_t i = 0; i < module->function_count; i++) {
        const zli_function *function = &module->functions[i];
        is_used[i] |= function->is_address_taken || module->is_outline;
        for (uint32_t j = 0; j < function->instruction_count; j++) {
            const zli_instruction *each = &function->instructions[j];
            if (each->operand_count > 1 && each->operands[1].kind == OPERAND_FUNCTION)
                is_used[each->operands[1].index] = true;
        }
    }
}

static const char *find(const char *from, const char *part) {
    return zli_find_bytes(from, (size_t)(zli_math_library.end - from), part, strlen(part));
}

// A function starts a line with .weak, calls no other, and ends at the first brace that starts a line.
static void add_function(const char *name, zli_text *functions) {
    zli_text heading = {0};
    zli_text_format(&heading, " %s(", name);
    functions->failed |= heading.failed;
    const char *start = heading.failed ? NULL : find(zli_math_library.start, heading.data);
    zli_text_free(&heading);
    if (!start) return;
    while (start[-1] != '\n') start--;
    zli_text_append(functions, start, (size_t)(find(start, "\n}\n") + strlen("\n}\n") - start));
}

// The tables open the library, one on each line, as in `.global .align 4 .b8 NAME[16] = {...};`.
static void add_tables(const zli_text *functions, zli_text *text) {
    for (const char *line = zli_math_library.start, *next; zli_starts_with(line, ".global"); line = next) {
        next = find(line, "\n") + 1;
        const char *name = find(line, zli_math_library.prefix);
        if (zli_find_bytes(functions->data, functions->size, name, strcspn(name, "[")))
            zli_text_append(text, line, (size_t)(next - line));
    }
}

// The library's instructions exist in every version, so it takes the module's header and changes none of it.
static zl_status link_text(const zl_module *module, const zli_text *functions, zl_module **linked,
                           zl_error **error) {
    zli_text text = {0};
    zli_text_format(&text, ".version %u.%u\n.target %s\n.address_size 64\n", module->version / 10,
                    module->version % 10, module->target);
    add_tables(functions, &text);
    zli_text_append(&text, functions->data, functions->size);
    zl_module *part = NULL;
    zl_parse_options options = {sizeof options, "<maths library>"};
    zl_status status =
        text.failed ? zli_out_of_memory(error) : zl_parse(text.data, text.size, &options, &part, error);
    if (!status) status = zl_link((const zl_module *[]){module, part}, 2, linked, error);
    zl_module_free(part);
    zli_text_free(&text);
    return status;
}

static void gather_functions(const zl_module *module, zli_text *functions) {
    bool *is_used = zli_calloc(module->function_count, sizeof *is_used);
    functions->failed = !is_used;
    if (is_used) find_uses(module, is_used);
    for (uint32_t i = 0; !functions->failed && i < module->function_count; i++)
        if (is_used[i] && may_be_supplied(&module->functions[i]))
            add_function(module->functions[i].name, functions);
    free(is_used);
}

zl_status zli_link_math(const zl_module *module, zl_module **linked, zl_error **error) {
    *linked = NULL;
    zli_text functions = {0};
    if (module->address_bits == 64 && declares_any(module)) gather_functions(module, &functions);
    zl_status status = ZL_OK;
    if (functions.failed)
        status = zli_out_of_memory(error);
    else if (functions.size)
        status = link_text(module, &functions, linked, error);
    else
        *linked = zli_module_retain(module);
    zli_text_free(&functions);
    return status;
}
