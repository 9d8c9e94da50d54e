// Runs a list of passes. It can skip any of them, and verify or dump the IR after each.
#include "lower/driver/pipeline.h"
#include "lower/ir/ir.h"
#include "lower/passes/pass.h"
#include "lower/passes/passes.h"
#include "lower/targets/target.h"
#include "support/hash.h"
#include "support/sized.h"

#include <stdio.h>

static bool is_named(const char *name, const char *word, size_t length) {
    return strlen(name) == length && strncmp(name, word, length) == 0;
}

// Moves past the next word of a list with commas, and gives it. NULL at the end.
static const char *next_word(const char **list, size_t *length) {
    if (!*list) return NULL;
    const char *word = *list + strspn(*list, ", ");
    *length = strcspn(word, ", ");
    *list = word + *length;
    return *length ? word : NULL;
}

static bool is_listed(const char *list, const char *name) {
    size_t length;
    for (const char *word; (word = next_word(&list, &length));)
        if (is_named(name, word, length)) return true;
    return false;
}

// One write for each dump, so that those of two threads do not mix.
static void dump(builder *ir, const pass *after) {
    char *text = LLVMPrintModuleToString(ir->module);
    zli_hash hash = {0};
    zli_hash_add_string(&hash, text);
    bool is_same = hash.low == ir->pipeline->dumped_hash && is_listed(ir->options.dump_after, "all");
    ir->pipeline->dumped_hash = hash.low;
    fprintf(stderr, "; IR after %s, in %s for %s%s\n%s\n", after->name,
            ir->kernel ? ir->kernel->name : "the module", ir->processor.name, is_same ? " (no change)" : "",
            text);
    LLVMDisposeMessage(text);
}

static void run_pass(builder *ir, const pass *each) {
    if (each->llvm) zli_run_passes(ir, each->llvm);
    if (each->on_module) each->on_module(ir);
    if (!each->on_function) return;
    EACH_FUNCTION(function, ir->module)
        if (!LLVMIsDeclaration(function)) each->on_function(ir, function);
}

void zli_run_pass_list(builder *ir, const pass *list) {
    const zl_lower_options *options = &ir->options;
    for (const pass *each = list; each && each->name; each++) {
        bool is_skipped = (each->kind == PASS_OPTIMIZES && options->unoptimized) ||
                          is_listed(options->skip_passes, each->name);
        if (!is_skipped) run_pass(ir, each);
        if (is_listed(options->dump_after, each->name) || is_listed(options->dump_after, "all"))
            dump(ir, each);
        if (options->verify_each)
            zli_verify_module(
                ir, zli_format(ir, "the pass %s made invalid LLVM IR, which is a fault in zl", each->name));
    }
}

static const pass *find_pass(const target *of, const char *word, size_t length) {
    const pass *each;
    for (size_t i = 0; (each = zli_pass_at(of, i)); i++)
        if (is_named(each->name, word, length)) break;
    return each;
}

static zl_status check_list(const char *list, bool skips, const processor *chosen, zl_error **error) {
    size_t length;
    for (const char *word; (word = next_word(&list, &length));) {
        const pass *found = find_pass(chosen->target, word, length);
        if (found ? !skips || found->kind != PASS_REQUIRED : !skips && is_named("all", word, length))
            continue;
        zl_status status = found ? zli_fail(error, ZL_ERROR_ARGUMENT,
                                            "the pass %s cannot be skipped: later ones need it", found->name)
                                 : zli_fail(error, ZL_ERROR_NOT_FOUND, "%s has no pass \"%.*s\"",
                                            chosen->name, (int)length, word);
        return zli_hint(error, status, "`zl passes --target %s` lists them", chosen->name);
    }
    return ZL_OK;
}

zl_status zli_check_pass_names(const zl_lower_options *options, const processor *chosen, zl_error **error) {
    zl_status status = check_list(options->dump_after, false, chosen, error);
    return status ? status : check_list(options->skip_passes, true, chosen, error);
}

zl_status zl_target_pass(const char *target_name, size_t index, zl_pass_info *info, zl_error **error) {
    processor chosen;
    zl_status status = zli_find_processor(&(zl_lower_options){.target = target_name}, &chosen, error);
    if (status) return status;
    const pass *found = zli_pass_at(chosen.target, index);
    zl_pass_info made = {sizeof made};
    if (found)
        made = (zl_pass_info){sizeof made, found->name, found->summary, found->kind == PASS_REQUIRED,
                              found->kind == PASS_OPTIMIZES};
    return zli_write_facts(ZLI_SIZED(zl_pass_info, optimizes), info, &made, error);
}
