/* Compiles the source, and adds a note on the types of each kernel and variable to the PTX (support/note.h).
 *
 * The symbol of an extern "C" kernel says nothing of its types, and no symbol gives the size of a struct. So
 * the kernels that the text seems to define are probed in the same run of the compiler. An extern "C" kernel
 * that this misses, such as one that a macro defines, costs another run. The PTX and the messages are always
 * those of the source as it was given: if a probe leaves a trace in either, it is compiled again without. */
#include "source/parameters.h"

#include "source/supplied.h"
#include "support/log.h"
#include "support/note.h"
#include "support/symbol.h"

typedef struct entry {
    const char *symbol;
    const char *types; // The list of parameters in a mangled symbol, or NULL.
    zli_candidate source;
} entry;

typedef struct job {
    zli_request *request;
    const zli_compiler *compiler;
    ZLI_VECTOR(entry) entries;
    zl_error **error;
} job;

void zli_outcome_free(zli_outcome *outcome) {
    zli_text_free(&outcome->ptx);
    zli_text_free(&outcome->log);
    zli_text_free(&outcome->names);
    *outcome = (zli_outcome){0};
}

static zl_status run_once(job *work, zli_outcome *outcome) {
    if (work->request->out_of_memory) return zli_out_of_memory(work->error);
    return work->compiler->kind == ZLI_NVRTC
               ? zli_nvrtc_compile(work->request, work->compiler, outcome, work->error)
               : zli_spawned_compile(work->request, work->compiler, outcome, work->error);
}

/* Source that needs no implicit header neither waits for it nor clashes with its names. Once it has needed
 * one, later runs have it from the start. */
static zl_status run_with_headers(job *work, zli_outcome *outcome) {
    zli_request *request = work->request;
    bool had_header = request->has_implicit_header;
    zl_status status = run_once(work, outcome);
    while (!status && !outcome->accepted &&
           zli_supplied_add(request, work->compiler->kind, zli_text_string(&outcome->log))) {
        zli_log(ZL_LOG_DEBUG, "%s: compiling with what nvcc includes by itself", request->name);
        zli_outcome_free(outcome);
        status = run_once(work, outcome);
    }
    if (!had_header && !outcome->accepted && strstr(zli_text_string(&outcome->log), ZLI_PROBE))
        request->has_implicit_header = false;
    return status;
}

static zl_status run(job *work, const char *text, zli_candidates *asked, zli_outcome *outcome) {
    zli_request *request = work->request;
    const char *given = request->text;
    request->text = text;
    zl_status status = run_with_headers(work, outcome);
    request->text = given;
    request->out_of_memory |= outcome->ptx.failed || outcome->log.failed || outcome->names.failed;
    if (!status && asked && outcome->accepted) zli_probe_take_answers(request, &outcome->ptx, asked);
    return status;
}

static zl_status compile_with_probes(job *work, zli_candidates *candidates, zli_outcome *outcome) {
    zli_request *request = work->request;
    if (candidates->list.count) {
        zl_status status = run(work, zli_probe_by_lookup(request, candidates), candidates, outcome);
        if (status ||
            (outcome->accepted && !strstr(zli_text_string(&outcome->ptx), ZLI_PROBE) &&
             !strstr(zli_text_string(&outcome->log), ZLI_PROBE) && !strstr(request->text, ZLI_PROBE)))
            return status;
        zli_log(ZL_LOG_DEBUG, "%s: compiling again, without probes", request->name);
        zli_outcome_free(outcome);
    }
    return run(work, request->text, NULL, outcome);
}

static void list_entries(job *work, const char *ptx) {
    static const char directive[] = ".entry ";
    for (const char *at = ptx; (at = strstr(at, directive));) {
        at += strlen(directive);
        size_t length = strcspn(at, "( \r\n");
        if (at[length] != '(' || !length) continue;
        entry found = {.symbol = zli_request_format(work->request, "%.*s", (int)length, at)};
        work->request->out_of_memory |= !ZLI_PUSH(&work->entries, found);
    }
}

// Each takes its candidate's answer away, so that no extern "C" kernel of the same name gets it.
static void match_mangled(job *work, zli_candidates *candidates) {
    for (entry *each = work->entries.items; each < work->entries.items + work->entries.count; each++) {
        zli_spelling spelling;
        work->request->out_of_memory |= !zli_symbol_spell(&work->request->arena, each->symbol, &spelling);
        if (work->request->out_of_memory || spelling.instance == spelling.whole) continue;
        each->types = spelling.text + spelling.instance + 1;
        const uintptr_t *index = zli_map_find(&candidates->index, spelling.text, spelling.bare);
        if (!index) continue;
        each->source = candidates->list.items[*index];
        candidates->list.items[*index].answer = NULL;
    }
}

static bool lacks_types(const entry *kernel) { return !kernel->types && !kernel->source.answer; }

// The symbol of an extern "C" kernel is its name with no namespace.
static void match_unmangled(job *work, const zli_candidates *candidates) {
    zli_map answered = {0}; // To the candidate, or to NULL if there are several.
    for (size_t i = 0; i < candidates->list.count; i++) {
        const zli_candidate *each = &candidates->list.items[i];
        if (!each->answer || each->is_variable) continue;
        uintptr_t value = zli_map_find(&answered, each->name, strlen(each->name)) ? 0 : (uintptr_t)each;
        work->request->out_of_memory |= !zli_map_put(&answered, each->name, strlen(each->name), value);
    }
    for (entry *each = work->entries.items; each < work->entries.items + work->entries.count; each++) {
        const uintptr_t *found = zli_map_find(&answered, each->symbol, strlen(each->symbol));
        if (lacks_types(each) && found && *found) each->source = *(const zli_candidate *)*found;
    }
    zli_map_free(&answered);
}

// A probe needs variable templates, which came with C++14.
static zli_words flags_for_probes(zli_request *request) {
    zli_words flags = {0};
    for (size_t i = 0; i < request->flags.count; i++) {
        const char *flag = request->flags.items[i], *old = strstr(flag, "c++11");
        if (old)
            flag = zli_request_format(request, "%.*sc++14%s", (int)(old - flag), flag, old + strlen("c++11"));
        zli_request_push(request, &flags, flag);
    }
    return flags;
}

// Only the answers of this run are kept. If it is rejected, the types stay unknown.
static zl_status ask_about_the_rest(job *work, const char *(*probe)(zli_request *, const zli_candidates *)) {
    zli_candidates rest = {0};
    for (const entry *each = work->entries.items; each < work->entries.items + work->entries.count; each++)
        if (lacks_types(each))
            zli_candidates_add(work->request, &rest,
                               (zli_candidate){"", each->symbol, .parameter_names = ""});
    zli_outcome outcome = {0};
    zl_status status = ZL_OK;
    if (rest.list.count) {
        zli_log(ZL_LOG_DEBUG, "%s: compiling again, for the types of %s", work->request->name,
                rest.list.items[0].name);
        zli_words given = work->request->flags;
        work->request->flags = flags_for_probes(work->request);
        status = run(work, probe(work->request, &rest), &rest, &outcome);
        ZLI_VECTOR_FREE(&work->request->flags);
        work->request->flags = given;
        match_unmangled(work, &rest);
    }
    zli_outcome_free(&outcome);
    zli_candidates_free(&rest);
    return status;
}

// Gives the next type of a mangled symbol, with the layout from the answer if that is for the same type.
static bool next_parameter(zli_request *request, entry *kernel, const char **type, const char **layout) {
    bool answered =
        kernel->source.answer && zli_probe_next_parameter(request, &kernel->source.answer, type, layout);
    if (!kernel->types) return answered;
    const char *mangled = zli_symbol_next_item(&request->arena, &kernel->types);
    request->out_of_memory |= !mangled;
    if (!mangled || !*mangled) return false;
    if (!answered || strcmp(*type, mangled)) *layout = "";
    *type = mangled;
    return true;
}

static void add_note(zli_request *request, entry kernel, zli_text *ptx) {
    const char *type, *layout, *names = kernel.source.parameter_names ? kernel.source.parameter_names : "";
    size_t count = 0, name_count = 0;
    for (entry counted = kernel; next_parameter(request, &counted, &type, &layout);) count++;
    for (const char *at = names; *at; at++) name_count += *at == ',';
    if (!count) return;
    if (name_count != count) names = ""; // A macro or a pack stands for several parameters.
    zli_text_format(ptx, ZLI_NOTE_START "%s:", kernel.symbol);
    for (size_t i = 0; next_parameter(request, &kernel, &type, &layout); i++) {
        int length = (int)strcspn(names, ",");
        zli_text_format(ptx, "%s %.*s=%s%s", i ? ";" : "", length, names, type, layout);
        names += length + (*names != '\0');
    }
    zli_text_add(ptx, "\n");
}

// The name in a line that declares a variable of the module, or "".
static const char *declared_variable(zli_request *request, const char *line) {
    if (zli_starts_with(line, ".visible ")) line += strlen(".visible ");
    if (!zli_starts_with(line, ".global ") && !zli_starts_with(line, ".const ")) return "";
    const char *end = line + strcspn(line, "[=;\n");
    while (end[-1] == ' ') end--;
    const char *start = end;
    while (start > line && start[-1] != ' ') start--;
    return zli_request_format(request, "%.*s", (int)(end - start), start);
}

static void list_variables(job *work, const char *ptx, const zli_candidates *candidates) {
    zli_request *request = work->request;
    for (const char *line = ptx; (line = strstr(line, "\n.")) && !request->out_of_memory;) {
        const char *symbol = declared_variable(request, ++line);
        const char *name = zli_symbol_source_name(&request->arena, symbol);
        request->out_of_memory |= !name;
        const uintptr_t *index = name ? zli_map_find(&candidates->index, name, strlen(name)) : NULL;
        if (!index || !candidates->list.items[*index].is_variable) continue;
        entry found = {symbol, .source = candidates->list.items[*index]};
        request->out_of_memory |= !ZLI_PUSH(&work->entries, found);
    }
}

zl_status zli_compile_with_notes(zli_request *request, const zli_compiler *compiler, zli_outcome *outcome,
                                 zl_error **error) {
    job work = {request, compiler, .error = error};
    zli_candidates candidates = {0};
    request->has_implicit_header = false;
    zli_candidates_find(request, &candidates);
    zl_status status = compile_with_probes(&work, &candidates, outcome);
    if (!status && outcome->accepted) list_entries(&work, zli_text_string(&outcome->ptx));
    if (work.entries.count) {
        match_mangled(&work, &candidates);
        match_unmangled(&work, &candidates);
        status = ask_about_the_rest(&work, zli_probe_by_macro);
        if (!status) status = ask_about_the_rest(&work, zli_probe_by_lookup);
    }
    if (!status && outcome->accepted) list_variables(&work, zli_text_string(&outcome->ptx), &candidates);
    for (size_t i = 0; !status && i < work.entries.count; i++)
        add_note(request, work.entries.items[i], &outcome->ptx);
    ZLI_VECTOR_FREE(&work.entries);
    zli_candidates_free(&candidates);
    return status;
}
