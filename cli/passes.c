// zl passes: the steps from PTX to a target's code.
#include "cli.h"

static bool list_passes(const command_line *line) {
    if (line->operands.count) return fail_usage("zl passes takes no operand");
    const char *target = option_value(line, OPTION_TARGET);
    bool json = has_option(line, OPTION_JSON), ok;
    cJSON *list = cJSON_CreateArray();
    zl_pass_info pass = {sizeof pass};
    for (size_t i = 0; (ok = succeeds(zl_target_pass(target, i, &pass, ERROR))) && pass.name; i++) {
        const char *kind = pass.required ? "required" : pass.optimizes ? "optimizes" : "corrects";
        cJSON *row = json_append_object(list);
        json_add_text(row, "name", pass.name);
        json_add_text(row, "kind", kind);
        json_add_text(row, "summary", pass.summary);
        if (!json) printf("%-21s%-11s%s\n", pass.name, kind, pass.summary);
    }
    if (ok && json) json_print(list);
    cJSON_Delete(list);
    return ok;
}

const command passes_command = {
    "passes",
    "list the compiler's passes for a target, in their order",
    "[--target NAME] [--json]",
    "Without --target, those of the CPU. zl compile can dump the IR after any of them, and skip those that "
    "are\n"
    "not required. Without one that corrects, results can be wrong or compiling slow.\n\n"
    "Example:\n"
    "  zl compile saxpy.ptx --target gfx1100 --dump-after all 2> passes.ll\n",
    {OPTION_TARGET, OPTION_JSON},
    .run = list_passes,
};
