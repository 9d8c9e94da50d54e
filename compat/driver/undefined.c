#include "driver/undefined.h"

#include "driver/failure.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct search {
    const zl_module *module;
    bool *is_seen;
    uint32_t *queue, count;
    const char *undefined;
} search;

// What zl supplies: the table in lib/lower/translate/instructions/call.c.
static bool is_built_in(const char *name) {
    static const char *const names[] = {"vprintf",      "malloc",       "__cuda_syscall_aligned_malloc",
                                        "free",         "_Znwm",        "_Znam",
                                        "_ZdlPv",       "_ZdaPv",       "_ZdlPvm",
                                        "_ZdaPvm",      "__assertfail", "cudaGraphSetConditional",
                                        "__assert_fail"};
    for (size_t i = 0; i < COUNT(names); i++)
        if (strcmp(name, names[i]) == 0) return true;
    // The lowering supplies the maths library and the device runtime too, or says why not. link.c has the
    // latter's cooperative groups.
    if (strncmp(name, "__nv_", strlen("__nv_")) == 0) return true;
    const char *call = name + strspn(name, "_");
    return strncmp(call, "cuda", strlen("cuda")) == 0 && isupper((unsigned char)call[strlen("cuda")]) &&
           strncmp(call, "cudaCG", strlen("cudaCG")) != 0;
}

static bool lacks_function(const zl_function_info *function) {
    return !function->is_defined && !is_built_in(function->name);
}

static bool lacks_variable(const zl_declaration_info *variable) {
    return variable->linkage == ZL_LINKAGE_EXTERN && strcmp(variable->space, "shared") != 0;
}

// Most modules declare nothing that they lack, and need no walk.
static bool declares_undefined(const zl_module *module) {
    zl_function_info function = {.size = sizeof function};
    zl_declaration_info variable = {.size = sizeof variable};
    for (uint32_t i = 0; !zl_module_function(module, i, &function, NULL); i++)
        if (lacks_function(&function)) return true;
    for (uint32_t i = 0; !zl_module_variable(module, i, &variable, NULL); i++)
        if (lacks_variable(&variable)) return true;
    return false;
}

static void reach(search *walk, uint32_t function) {
    if (!walk->is_seen[function]) walk->queue[walk->count++] = function;
    walk->is_seen[function] = true;
}

static void visit(search *walk, uint32_t index) {
    zl_function_info function = {.size = sizeof function};
    zl_declaration_info variable = {.size = sizeof variable};
    zl_operand_info operand = {.size = sizeof operand};
    if (zl_module_function(walk->module, index, &function, NULL)) return;
    if (lacks_function(&function)) walk->undefined = function.name;
    for (uint32_t i = 0; i < function.instruction_count; i++) {
        for (uint32_t j = 0; !zl_instruction_operand(walk->module, index, i, j, &operand, NULL); j++) {
            if (operand.kind == ZL_OPERAND_FUNCTION) reach(walk, operand.index);
            if (operand.kind == ZL_OPERAND_VARIABLE &&
                !zl_module_variable(walk->module, operand.index, &variable, NULL) &&
                lacks_variable(&variable))
                walk->undefined = variable.name;
        }
    }
}

CUresult zli_find_undefined(const zl_module *module, const char **name) {
    uint32_t count = zl_module_describe(module)->function_count;
    zl_function_info function = {.size = sizeof function};
    *name = NULL;
    if (!count || !declares_undefined(module)) return CUDA_SUCCESS;
    search walk = {module, calloc(count, sizeof(bool)), .queue = calloc(count, sizeof(uint32_t))};
    bool has_memory = walk.is_seen && walk.queue;
    for (uint32_t i = 0; has_memory && !zl_module_function(module, i, &function, NULL); i++)
        if (function.is_kernel && function.is_defined) reach(&walk, i);
    for (uint32_t i = 0; i < walk.count && !walk.undefined; i++) visit(&walk, walk.queue[i]);
    free(walk.is_seen);
    free(walk.queue);
    *name = walk.undefined;
    return has_memory ? CUDA_SUCCESS : NO_HOST_MEMORY();
}
