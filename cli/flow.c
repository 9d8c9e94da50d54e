// zl flow: the control-flow graph of each function.
#include "input.h"

static void add_indices(cJSON *object, const char *key, const uint32_t *indices, uint32_t count) {
    cJSON *list = cJSON_AddArrayToObject(object, key);
    for (uint32_t i = 0; i < count; i++) cJSON_AddItemToArray(list, cJSON_CreateNumber(indices[i]));
}

static bool add_block(cJSON *blocks, const zl_module *module, uint32_t function, const zl_block_info *info) {
    cJSON *block = json_append_object(blocks);
    cJSON_AddNumberToObject(block, "first_instruction", info->first_instruction);
    add_indices(block, "successors", info->successors, info->successor_count);
    add_indices(block, "predecessors", info->predecessors, info->predecessor_count);
    cJSON_AddBoolToObject(block, "leaves", info->leaves);
    cJSON *lines = cJSON_AddArrayToObject(block, "instructions");
    for (uint32_t i = 0; i < info->instruction_count; i++) {
        zl_bytes *text = NULL;
        if (!succeeds(zl_instruction_print(module, function, info->first_instruction + i, &text, ERROR)))
            return false;
        cJSON_AddItemToArray(lines, cJSON_CreateString(zl_bytes_data(text)));
        zl_bytes_free(text);
    }
    return true;
}

static bool add_function(cJSON *list, const zl_module *module, uint32_t index) {
    zl_function_info info = {.size = sizeof info};
    zl_flow *flow = NULL;
    if (!succeeds(zl_module_function(module, index, &info, ERROR))) return false;
    if (!info.is_defined) return true;
    cJSON *function = json_append_object(list);
    json_add_text(function, "name", info.name);
    cJSON *blocks = cJSON_AddArrayToObject(function, "blocks");
    bool ok = succeeds(zl_function_flow(module, index, &flow, ERROR));
    for (size_t i = 0; ok && zl_flow_block(flow, i); i++)
        ok = add_block(blocks, module, index, zl_flow_block(flow, i));
    zl_flow_free(flow);
    return ok;
}

static bool leaves(const cJSON *block) { return cJSON_IsTrue(cJSON_GetObjectItem(block, "leaves")); }

static bool print_edges(const char *arrow, const cJSON *block, const char *key) {
    const cJSON *edges = cJSON_GetObjectItem(block, key), *edge;
    cJSON_ArrayForEach(edge, edges) printf("%s%d", edge == edges->child ? arrow : ", ", edge->valueint);
    return edges->child;
}

static void print_text(const cJSON *function) {
    const cJSON *block, *line;
    int index = 0;
    printf("%s:\n", json_text(function, "name"));
    cJSON_ArrayForEach(block, cJSON_GetObjectItem(function, "blocks")) {
        printf("  block %d", index++);
        print_edges(" <- ", block, "predecessors");
        bool has_successor = print_edges(" -> ", block, "successors");
        puts(!leaves(block) ? "" : has_successor ? ", out" : " -> out");
        cJSON_ArrayForEach(line, cJSON_GetObjectItem(block, "instructions"))
            printf("    %s\n", line->valuestring);
    }
}

// Neither a name nor an instruction can hold a quote or a backslash.
static void print_dot(const cJSON *function) {
    const cJSON *block, *item;
    int index = 0;
    printf("digraph \"%s\" {\n  node [shape=box, fontname=monospace];\n", json_text(function, "name"));
    cJSON_ArrayForEach(block, cJSON_GetObjectItem(function, "blocks")) {
        printf("  %d [%slabel=\"block %d\\l", index, leaves(block) ? "peripheries=2, " : "", index);
        cJSON_ArrayForEach(item, cJSON_GetObjectItem(block, "instructions"))
            printf("%s\\l", item->valuestring);
        puts("\"];");
        cJSON_ArrayForEach(item, cJSON_GetObjectItem(block, "successors"))
            printf("  %d -> %d;\n", index, item->valueint);
        index++;
    }
    puts("}");
}

static bool describe(cJSON *list, const input *loaded) {
    if (!loaded->module) return fail("saved code is lowered already, so start from the PTX");
    size_t count =
        loaded->kernel_count ? loaded->kernel_count : zl_module_describe(loaded->module)->function_count;
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++) {
        uint32_t index = i;
        if (loaded->kernel_count)
            ok = succeeds(zl_module_find_function(loaded->module, loaded->kernels[i], &index, ERROR));
        ok = ok && add_function(list, loaded->module, index);
    }
    return ok;
}

static bool show_flow(const command_line *line) {
    if (has_option(line, OPTION_JSON) && has_option(line, OPTION_DOT))
        return fail_usage("give --json or --dot, not both");
    input loaded;
    cJSON *list = cJSON_CreateArray();
    bool ok =
        input_load(line, line->operands.items, line->operands.count, &loaded) && describe(list, &loaded);
    if (ok && has_option(line, OPTION_JSON)) json_print(list);
    for (const cJSON *each = list->child; ok && each && !has_option(line, OPTION_JSON); each = each->next)
        (has_option(line, OPTION_DOT) ? print_dot : print_text)(each);
    cJSON_Delete(list);
    input_free(&loaded);
    return ok;
}

const command flow_command = {
    "flow",
    "print each function's control-flow graph",
    "FILE... [--kernel NAME]... [--json | --dot]",
    "Each block has its predecessors after <- and its successors after ->, where \"out\" leaves the "
    "function.\n\n"
    "Example:\n"
    "  zl flow saxpy.ptx --dot | dot -Tsvg > saxpy.svg\n",
    {OPTION_KERNEL, OPTION_JSON, OPTION_DOT, OPTION_QUIET, SOURCE_OPTIONS},
    .run = show_flow,
};
