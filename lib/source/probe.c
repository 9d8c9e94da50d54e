/* Asks the compiler for the types of a kernel's parameters. A probe instantiates a variable template with
 * them, so the answer is that variable's mangled name in the PTX. NVRTC, nvcc and clang all give it alike. */
#include "source/parameters.h"

#include "os/text.h"
#include "support/symbol.h"

// The answer is a list for one function, and void for a template, for overloads and for anything else.
// The source's macros are in force here, so every name has the prefix.
static const char templates[] =
    "#line 1 \"" ZLI_PROBE "\"\n"
    "template <class, unsigned long, unsigned long, class> struct zl_probe_parameter;\n"
    "template <class...> struct zl_probe_list;\n"
    "template <class zl_T> struct zl_probe_element { typedef zl_T zl_type; };\n"
    "template <class zl_T> struct zl_probe_element<zl_T *> { typedef zl_T zl_type; };\n"
    "template <class zl_T, unsigned long zl_length>\n"
    "struct zl_probe_element<zl_T (*)[zl_length]> : zl_probe_element<zl_T *> {};\n"
    "template <class zl_T, class zl_E, bool = __is_class(zl_E) || __is_union(zl_E), bool = __is_enum(zl_E),\n"
    "          class = void>\n"
    "struct zl_probe_facts { typedef zl_probe_parameter<zl_T, 0, 0, void> zl_type; };\n"
    "template <class zl_T, class zl_E>\n"
    "struct zl_probe_facts<zl_T, zl_E, true, false, decltype(void(sizeof(zl_E)))> {\n"
    "    typedef zl_probe_parameter<zl_T, sizeof(zl_E), alignof(zl_E), void> zl_type;\n"
    "};\n"
    "template <class zl_T, class zl_E> struct zl_probe_facts<zl_T, zl_E, false, true, void> {\n"
    "    typedef zl_probe_parameter<zl_T, 0, 0, __underlying_type(zl_E)> zl_type;\n"
    "};\n"
    "template <class... zl_T> __device__\n"
    "zl_probe_list<typename zl_probe_facts<zl_T, typename zl_probe_element<zl_T>::zl_type>::zl_type...> *\n"
    "zl_probe_kernel(int, void (*)(zl_T...));\n"
    "template <class zl_T> __device__\n"
    "decltype(zl_probe_kernel(0, (void (*)(zl_T *))0)) zl_probe_variable(int, zl_T *);\n"
    "template <int, class> __device__ char zl_probe_answer;\n"
    "#define zl_probe_ask(zl_index, zl_unique, zl_read, zl_name) extern \"C++\" { \\\n"
    "    template <class zl_T> __device__ auto zl_probe_type##zl_unique(zl_T zl_zero) \\\n"
    "        -> decltype(zl_read(zl_zero, &zl_name)); \\\n"
    "    __device__ void zl_probe_type##zl_unique(...); \\\n"
    "    __device__ void *zl_probe_use##zl_unique = \\\n"
    "        &zl_probe_answer<zl_index, decltype(zl_probe_type##zl_unique(0))>; }\n";

// The kernel is only declared, and its body goes to a function that nothing calls. The line tells a
// prototype from the definition, since NVRTC has no __COUNTER__.
static const char interception[] =
    "#undef __grid_constant__\n"
    "#define __grid_constant__\n"
    "#define zl_probe_split(zl_index, zl_unique, zl_kernel, ...) zl_kernel(__VA_ARGS__); \\\n"
    "    zl_probe_ask(zl_index, zl_unique, zl_probe_kernel, zl_kernel) \\\n"
    "    inline __device__ void zl_probe_body##zl_unique(__VA_ARGS__)\n"
    "#define zl_probe_join(zl_index, zl_line, ...) zl_probe_split(zl_index, zl_index##_##zl_line, "
    "__VA_ARGS__)\n"
    "#define zl_probe_expand(...) zl_probe_join(__VA_ARGS__)\n";

static const char *keep(zli_request *request, zli_text *text) {
    const char *kept = zli_request_format(request, "%s", zli_text_string(text));
    request->out_of_memory |= text->failed;
    zli_text_free(text);
    return kept;
}

static bool is_in_name_expression(const zli_request *request, const char *name) {
    for (size_t i = 0; i < request->options.name_expression_count; i++)
        if (strstr(request->options.name_expressions[i], name)) return true;
    return false;
}

// An #if may have left the candidate out. A qualified name follows a using-directive only if it finds nothing
// without, so it then finds this function, and there is no error.
static void add_stand_in(zli_text *text, const zli_candidate *asked) {
    size_t depth = 0;
    for (const char *at = asked->scope; *at; at += strcspn(at, ":") + strlen("::"), depth++)
        zli_text_format(text, "namespace %.*s { ", (int)strcspn(at, ":"), at);
    zli_text_format(text,
                    "namespace zl_probe_absent { __device__ int %s(); } using namespace zl_probe_absent;",
                    asked->name);
    for (; depth; depth--) zli_text_add(text, " }");
    zli_text_add(text, "\n");
}

const char *zli_probe_by_lookup(zli_request *request, const zli_candidates *candidates) {
    zli_text text = {0};
    zli_text_format(&text, "%s%s", request->text, templates);
    for (size_t i = 0; i < candidates->list.count; i++) {
        const zli_candidate *asked = &candidates->list.items[i];
        zli_text_format(&text, "#ifndef %s\n", asked->name);
        // In these two cases the stand-in would make the name ambiguous.
        if (!asked->is_in_unnamed_namespace && !is_in_name_expression(request, asked->name))
            add_stand_in(&text, asked);
        zli_text_format(&text, "zl_probe_ask(%zu, %zu, zl_probe_%s, ::%s%s)\n#endif\n", i, i,
                        asked->is_variable ? "variable" : "kernel", asked->scope, asked->name);
    }
    return keep(request, &text);
}

const char *zli_probe_by_macro(zli_request *request, const zli_candidates *candidates) {
    zli_text text = {0};
    zli_text_format(&text, "%s%s", templates, interception);
    for (size_t i = 0; i < candidates->list.count; i++) {
        const char *name = candidates->list.items[i].name;
        zli_text_format(&text, "#define %s(...) zl_probe_expand(%zu, __LINE__, %s, __VA_ARGS__)\n", name, i,
                        name);
    }
    zli_text_add(&text, request->text);
    return keep(request, &text);
}

static void take_answer(zli_request *request, const char *line, zli_candidates *candidates) {
    static const char start[] = ZLI_PROBE "answer<";
    const char *symbol = strstr(line, "_Z15" ZLI_PROBE "answer");
    if (!symbol || strchr(line, '=')) return;
    symbol = zli_request_format(request, "%.*s", (int)strcspn(symbol, " ;["), symbol);
    const char *spelled = zli_symbol_source_name(&request->arena, symbol);
    request->out_of_memory |= !spelled;
    if (!spelled || !zli_starts_with(spelled, start)) return;
    size_t index = strtoul(spelled + strlen(start), NULL, 10);
    if (index >= candidates->list.count) return;
    zli_candidate *asked = &candidates->list.items[index];
    const char *answer = strstr(spelled, ZLI_PROBE "list<");
    asked->is_ambiguous |= !answer || (asked->answer && strcmp(asked->answer, answer));
    asked->answer = asked->is_ambiguous ? NULL : answer;
}

void zli_probe_take_answers(zli_request *request, zli_text *ptx, zli_candidates *candidates) {
    if (!ptx->data) return;
    char *kept = ptx->data;
    for (const char *line = ptx->data, *end; *line; line = end) {
        end = line + strcspn(line, "\n");
        end += *end == '\n';
        size_t length = (size_t)(end - line);
        if (*line == '.' && zli_find_bytes(line, length, ZLI_PROBE, strlen(ZLI_PROBE)) &&
            zli_find_bytes(line, length, ".global ", strlen(".global "))) {
            take_answer(request, zli_request_format(request, "%.*s", (int)length, line), candidates);
        } else {
            memmove(kept, line, length);
            kept += length;
        }
    }
    *kept = '\0';
    ptx->size = (size_t)(kept - ptx->data);
}

bool zli_probe_next_parameter(zli_request *request, const char **answer, const char **type,
                              const char **layout) {
    static const char start[] = ZLI_PROBE "parameter<";
    const char *at = strstr(*answer, start);
    if (!at) return false;
    at += strlen(start);
    const char *items[4];
    for (size_t i = 0; i < 4; i++) {
        items[i] = zli_symbol_next_item(&request->arena, &at);
        request->out_of_memory |= !items[i];
        if (!items[i]) return false;
    }
    unsigned long bytes = strtoul(items[1], NULL, 10), alignment = strtoul(items[2], NULL, 10);
    *answer = at;
    *type = items[0];
    *layout = bytes                      ? zli_request_format(request, "@%lu/%lu", bytes, alignment)
              : strcmp(items[3], "void") ? zli_request_format(request, "@%s", items[3])
                                         : "";
    return true;
}
