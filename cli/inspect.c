// zl inspect: the kernels and variables of a module or of saved code, and what lowering made of them. Both
// are first described as JSON, in the shape of zl_code_metadata, and the text is printed from that.
#include "input.h"

#include <inttypes.h>
#include <string.h>

static void add_block(cJSON *object, const char *key, const uint32_t block[3]) {
    cJSON_AddItemToObject(object, key, cJSON_CreateDoubleArray((double[]){block[0], block[1], block[2]}, 3));
}

static cJSON *add_declaration(cJSON *list, const zl_declaration_info *info) {
    cJSON *entry = json_append_object(list);
    json_add_text(entry, "name", info->name);
    json_add_text(entry, "type", info->type);
    cJSON_AddNumberToObject(entry, "bytes", (double)info->bytes);
    cJSON_AddNumberToObject(entry, "alignment", info->alignment);
    cJSON_AddBoolToObject(entry, "is_array", info->is_array);
    return entry;
}

static void add_function(cJSON *list, const zl_module *module, uint32_t index, const zl_function_info *info) {
    cJSON *entry = json_append_object(list);
    json_add_text(entry, "name", info->name);
    json_add_text(entry, "file", info->file);
    cJSON_AddNumberToObject(entry, "line", info->line);
    cJSON_AddBoolToObject(entry, "is_defined", info->is_defined);
    cJSON_AddNumberToObject(entry, "instruction_count", info->instruction_count);
    if (!info->is_kernel) return;
    cJSON *parameters = cJSON_AddArrayToObject(entry, "parameters");
    zl_declaration_info parameter = {.size = sizeof parameter};
    for (uint32_t i = 0;
         i < info->parameter_count && !zl_function_variable(module, index, i, &parameter, NULL); i++)
        cJSON_AddNumberToObject(add_declaration(parameters, &parameter), "offset", parameter.offset);
    cJSON_AddNumberToObject(entry, "parameter_bytes", info->parameter_bytes);
    add_block(entry, "required_block", info->required_block);
    cJSON_AddNumberToObject(entry, "max_threads",
                            (double)info->max_block[0] * info->max_block[1] * info->max_block[2]);
}

static cJSON *describe_module(const zl_module *module) {
    const zl_module_info *info = zl_module_describe(module);
    cJSON *document = cJSON_CreateObject();
    json_add_text(document, "name", info->name);
    cJSON_AddNumberToObject(document, "ptx_version", info->ptx_version);
    cJSON_AddNumberToObject(document, "ptx_architecture", info->ptx_architecture);
    cJSON *kernels = cJSON_AddArrayToObject(document, "kernels");
    cJSON *functions = cJSON_AddArrayToObject(document, "functions");
    cJSON *variables = cJSON_AddArrayToObject(document, "variables");
    zl_function_info function = {.size = sizeof function};
    for (uint32_t i = 0; !zl_module_function(module, i, &function, NULL); i++)
        add_function(function.is_kernel ? kernels : functions, module, i, &function);
    zl_declaration_info variable = {.size = sizeof variable};
    for (uint32_t i = 0; !zl_module_variable(module, i, &variable, NULL); i++) {
        cJSON *entry = add_declaration(variables, &variable);
        json_add_text(entry, "space", variable.space);
        cJSON_AddBoolToObject(entry, "is_constant", !strcmp(variable.space, "const"));
        cJSON_AddBoolToObject(entry, "is_managed", variable.is_managed);
    }
    return document;
}

static cJSON *describe_code(const zl_code *code) {
    zl_bytes *json = NULL;
    if (!succeeds(zl_code_metadata(code, &json, ERROR))) return NULL;
    cJSON *document = cJSON_Parse(zl_bytes_data(json));
    zl_bytes_free(json);
    return document;
}

static bool add_objects(cJSON *document, const command_line *line, const input *loaded) {
    lowering_plan plan;
    zl_code *code = NULL;
    cJSON *lowered = NULL;
    bool ok = plan_lowering(line, loaded, &plan) && plan_lower(&plan, loaded->module, &code) &&
              (lowered = describe_code(code));
    if (ok) cJSON_AddItemToObject(document, "objects", cJSON_DetachItemFromObject(lowered, "objects"));
    cJSON_Delete(lowered);
    zl_code_free(code);
    plan_free(&plan);
    return ok;
}

static void print_block(const char *before, const cJSON *block, const char *after) {
    if (!block || !block->child || !block->child->valueint) return;
    for (const cJSON *size = block->child; size; size = size->next)
        printf("%s%d", size == block->child ? before : ",", size->valueint);
    fputs(after, stdout);
}

static bool is_backed(const cJSON *entry) {
    return json_number(entry, "kind") || json_number(entry, "backed_bytes");
}

static void print_entry(const cJSON *object, const cJSON *entry) {
    const char *slow_path = json_text(entry, "slow_path"), *target = json_text(object, "target");
    printf("  %s", target);
    uint64_t wave_size = json_number(object, "wave_size"); // Only a GPU's machine code counts registers.
    if (wave_size != 32 || json_number(entry, "vector_registers")) printf(" wave%" PRIu64, wave_size);
    print_block(" for block ", cJSON_GetObjectItem(entry, "block"), "");
    static const char *const kinds[] = {"", " with more shared memory than the chip", " in clusters"};
    fputs(kinds[json_number(entry, "kind") % 3], stdout);
    printf(": %s path", *slow_path ? "slow" : "fast");
    if (json_number(entry, "vector_registers"))
        printf(", %" PRIu64 " vector and %" PRIu64 " scalar registers",
               json_number(entry, "vector_registers"), json_number(entry, "scalar_registers"));
    printf(", %" PRIu64 " bytes shared, %" PRIu64 " bytes %s\n",
           json_number(entry, is_backed(entry) ? "backed_bytes" : "shared_bytes"),
           json_number(entry, "local_bytes"), strncmp(target, "cpu", 3) ? "local" : "of stack reserved");
    if (json_number(entry, "occupancy"))
        printf("    occupancy %" PRIu64 " of %" PRIu64 " waves for each SIMD, %" PRIu64 " vector and %" PRIu64
               " scalar registers spilled\n",
               json_number(entry, "occupancy"), json_number(entry, "max_occupancy"),
               json_number(entry, "vector_spills"), json_number(entry, "scalar_spills"));
    if (*slow_path) printf("    a scheduler runs its threads: %s\n", slow_path);
    const cJSON *needs = cJSON_GetObjectItem(entry, "needs"), *need;
    cJSON_ArrayForEach(need, needs) printf("%s%s%s", need == needs->child ? "    needs from zl: " : ", ",
                                           need->valuestring, need->next ? "" : "\n");
}

static void print_kernel(const cJSON *document, const cJSON *kernel) {
    const cJSON *parameter, *object, *entry;
    printf("\nkernel %s\n", json_text(kernel, "name"));
    size_t position = 0;
    cJSON_ArrayForEach(parameter, cJSON_GetObjectItem(kernel, "parameters")) {
        printf("  parameter %zu: %s %s", position++, json_text(parameter, "type"),
               json_text(parameter, "name"));
        if (cJSON_IsTrue(cJSON_GetObjectItem(parameter, "is_array")))
            printf(", a struct of %" PRIu64 " bytes", json_number(parameter, "bytes"));
        putchar('\n');
    }
    print_block("  requires the block ", cJSON_GetObjectItem(kernel, "required_block"), "\n");
    print_block("  requires the cluster ", cJSON_GetObjectItem(kernel, "required_cluster"), "\n");
    if (json_number(kernel, "max_threads"))
        printf("  at most %" PRIu64 " threads in a block\n", json_number(kernel, "max_threads"));
    if (json_number(kernel, "line"))
        printf("  %" PRIu64 " instructions, from %s:%" PRIu64 "\n", json_number(kernel, "instruction_count"),
               json_text(kernel, "file"), json_number(kernel, "line"));
    cJSON_ArrayForEach(object, cJSON_GetObjectItem(document, "objects")) {
        cJSON_ArrayForEach(entry, cJSON_GetObjectItem(object, "entries")) {
            if (!strcmp(json_text(entry, "name"), json_text(kernel, "name"))) print_entry(object, entry);
        }
    }
}

static void print_variable(const cJSON *variable) {
    const char *space = json_text(variable, "space");
    if (!*space) space = cJSON_IsTrue(cJSON_GetObjectItem(variable, "is_constant")) ? "const" : "global";
    if (cJSON_IsTrue(cJSON_GetObjectItem(variable, "is_managed"))) space = "managed";
    printf("%s variable %s: %s, %" PRIu64 " bytes\n", space, json_text(variable, "name"),
           json_text(variable, "type"), json_number(variable, "bytes"));
}

static void print_document(const cJSON *document, const char *path, bool is_code) {
    const cJSON *kernels = cJSON_GetObjectItem(document, "kernels"), *item;
    const cJSON *variables = cJSON_GetObjectItem(document, "variables");
    const cJSON *functions = cJSON_GetObjectItem(document, "functions");
    uint64_t version = json_number(document, "ptx_version");
    int kernel_count = cJSON_GetArraySize(kernels);
    printf("%s: %sPTX %" PRIu64 ".%" PRIu64 " for sm_%" PRIu64 ", %d kernel%s\n", path,
           is_code ? "code from " : "", version / 10, version % 10, json_number(document, "ptx_architecture"),
           kernel_count, plural(kernel_count));
    cJSON_ArrayForEach(item, cJSON_GetObjectItem(document, "objects")) {
        if (!strcmp(json_text(item, "target"), "ptx"))
            puts("It carries its PTX, for a device that no object suits.");
    }
    cJSON_ArrayForEach(item, kernels) print_kernel(document, item);
    if (cJSON_GetArraySize(variables) || cJSON_GetArraySize(functions)) putchar('\n');
    cJSON_ArrayForEach(item, variables) print_variable(item);
    cJSON_ArrayForEach(item, functions)
        printf("function %s%s\n", json_text(item, "name"),
               cJSON_IsTrue(cJSON_GetObjectItem(item, "is_defined")) ? "" : ", defined elsewhere");
}

static bool keep_chosen_kernels(cJSON *document, const input *loaded) {
    if (!loaded->kernel_count) return true;
    cJSON *chosen = cJSON_CreateArray(), *kernels = cJSON_GetObjectItem(document, "kernels");
    bool ok = true;
    for (size_t i = 0; ok && i < loaded->kernel_count; i++) {
        const cJSON *kernel = kernels->child;
        while (kernel && strcmp(json_text(kernel, "name"), loaded->kernels[i])) kernel = kernel->next;
        ok = kernel || fail("there is no kernel \"%s\"", loaded->kernels[i]) ||
             hint("without --kernel, all are listed");
        if (ok) cJSON_AddItemToArray(chosen, cJSON_Duplicate(kernel, true));
    }
    cJSON_ReplaceItemInObject(document, "kernels", chosen);
    return ok;
}

static bool inspect(const command_line *line) {
    input loaded;
    cJSON *document = NULL;
    bool ok = input_load(line, line->operands.items, line->operands.count, &loaded) &&
              (document = loaded.code ? describe_code(loaded.code) : describe_module(loaded.module)) &&
              keep_chosen_kernels(document, &loaded);
    if (ok && has_option(line, OPTION_TARGET))
        ok = loaded.module ? add_objects(document, line, &loaded)
                           : fail_usage("the code is lowered already, so leave out --target");
    if (ok && has_option(line, OPTION_JSON))
        json_print(document);
    else if (ok)
        print_document(document, line->operands.items[0], loaded.code);
    cJSON_Delete(document);
    input_free(&loaded);
    return ok;
}

const command inspect_command = {
    "inspect",
    "list a file's kernels, their parameters and what they use",
    "FILE... [--target NAME] [--json]",
    "For saved code, and for PTX with --target, it also gives each kernel's registers and memory, and its "
    "path:\n"
    "  fast   its threads never wait for each other, or provably arrive together, so the hardware does it "
    "all\n"
    "  slow   they may not, so a scheduler runs them; the reason follows\n",
    {OPTION_JSON, OPTION_TARGET, OPTION_KERNEL, OPTION_BLOCK, LOWER_OPTIONS, OPTION_QUIET, SOURCE_OPTIONS},
    .run = inspect,
};
