// zl check: is each file valid, and can it be lowered?
#include "input.h"

static bool check_file(const command_line *line, const char *path) {
    input loaded;
    lowering_plan plan = {0};
    zl_code *code = NULL;
    bool ok = input_load(line, &path, 1, &loaded);
    if (ok && has_option(line, OPTION_TARGET))
        ok = loaded.module
                 ? plan_lowering(line, &loaded, &plan) && plan_lower(&plan, loaded.module, &code)
                 : fail_usage("%s is lowered already, so leave out --target; zl inspect lists its targets",
                              path);
    zl_code_free(code);
    plan_free(&plan);
    input_free(&loaded);
    return ok;
}

static bool check(const command_line *line) {
    bool ok = line->operands.count || fail_usage("no file is given");
    for (size_t i = 0; i < line->operands.count; i++) ok = check_file(line, line->operands.items[i]) && ok;
    return ok;
}

const command check_command = {
    "check",
    "parse and check PTX, NVVM IR, CUDA C++ or saved code",
    "FILE... [--target NAME]",
    "It prints nothing for a valid file, and the first fault of any other as file:line:column: error: ...\n"
    "With --target it also checks that zl can lower every kernel for that processor.\n",
    {OPTION_TARGET, OPTION_QUIET, OPTION_ISOLATED, OPTION_TIME_LIMIT, OPTION_MEMORY_LIMIT, SOURCE_OPTIONS},
    .run = check,
};
