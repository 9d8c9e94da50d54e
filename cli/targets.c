// zl targets: the processors that zl can compile for.
#include "cli.h"

#include <string.h>

// Only the names that people look for. A target that is not here is listed all the same.
static const struct {
    const char *target, *products;
} known[] = {
    {"cpu", "this machine; cpu:x86-64-v2, -v3 and -v4 serve every machine of that level"},
    {"gfx803", "Radeon RX 400 and 500"},
    {"gfx900", "Radeon RX Vega"},
    {"gfx902", "Ryzen 2000G and 3000G"},
    {"gfx906", "Radeon VII, Instinct MI50 and MI60"},
    {"gfx908", "Instinct MI100"},
    {"gfx90a", "Instinct MI200"},
    {"gfx90c", "Ryzen 4000G and 5000G"},
    {"gfx942", "Instinct MI300"},
    {"gfx950", "Instinct MI350"},
    {"gfx1010", "Radeon RX 5600 and 5700"},
    {"gfx1030", "Radeon RX 6800 and 6900"},
    {"gfx1031", "Radeon RX 6700"},
    {"gfx1032", "Radeon RX 6600"},
    {"gfx1100", "Radeon RX 7900"},
    {"gfx1101", "Radeon RX 7700 and 7800"},
    {"gfx1102", "Radeon RX 7600"},
    {"gfx1103", "Radeon 780M"},
    {"gfx1150", "Radeon 890M"},
    {"gfx1151", "Ryzen AI Max"},
    {"gfx1200", "Radeon RX 9060"},
    {"gfx1201", "Radeon RX 9070"},
    {"gfx9-generic", "Vega, with its APUs; a generic target needs HIP 6.4"},
    {"gfx9-4-generic", "Instinct MI300 and MI350"},
    {"gfx10-1-generic", "RDNA 1"},
    {"gfx10-3-generic", "RDNA 2"},
    {"gfx11-generic", "RDNA 3 and 3.5"},
    {"gfx12-generic", "RDNA 4"},
    {"sm_80", "NVIDIA A100, and every later NVIDIA GPU"},
};

static const char *products_of(const char *target) {
    for (size_t i = 0; i < COUNT(known); i++)
        if (!strcmp(known[i].target, target)) return known[i].products;
    return "";
}

static bool list_targets(const command_line *line) {
    if (line->operands.count) return fail_usage("zl targets takes no operand");
    bool json = has_option(line, OPTION_JSON);
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; zl_target_enumerate(i); i++) {
        const char *name = zl_target_enumerate(i), *products = products_of(name);
        cJSON *target = json_append_object(list);
        json_add_text(target, "name", name);
        json_add_text(target, "products", products);
        if (!json) printf("%-*s%s\n", *products ? 17 : 0, name, products);
    }
    if (json) json_print(list);
    cJSON_Delete(list);
    return true;
}

const command targets_command = {
    "targets",
    "list the processors that zl compiles for",
    "[--json]",
    "zl doctor gives the target of each GPU in this machine.\n"
    "zl compile also takes the targets all and ptx.\n",
    {OPTION_JSON},
    .run = list_targets,
};
