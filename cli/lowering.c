// Turns the options that choose targets, kernels and blocks into calls of zl_lower.
#include "input.h"

#include <stdlib.h>

static size_t at_least_one(size_t count) { return count ? count : 1; }

bool read_isolation(const command_line *line, zl_lower_options *options) {
    uint32_t mebibytes = 0;
    if (!option_number(line, OPTION_TIME_LIMIT, &options->time_limit_milliseconds) ||
        !option_number(line, OPTION_MEMORY_LIMIT, &mebibytes))
        return false;
    options->memory_limit_bytes = (uint64_t)mebibytes << 20;
    options->isolated = has_option(line, OPTION_ISOLATED) || has_option(line, OPTION_TIME_LIMIT) ||
                        has_option(line, OPTION_MEMORY_LIMIT);
    return true;
}

bool read_pass_options(const command_line *line, zl_lower_options *options) {
    options->dump_after = option_value(line, OPTION_DUMP_AFTER);
    options->skip_passes = option_value(line, OPTION_SKIP_PASS);
    options->verify_each = has_option(line, OPTION_VERIFY_EACH);
    return (line->values[OPTION_DUMP_AFTER].count < 2 && line->values[OPTION_SKIP_PASS].count < 2) ||
           fail_usage("give --dump-after and --skip-pass once each, with commas between the passes");
}

bool plan_lowering(const command_line *line, const input *loaded, lowering_plan *plan) {
    const string_list *targets = &line->values[OPTION_TARGET], *blocks = &line->values[OPTION_BLOCK];
    size_t block_count = at_least_one(blocks->count), kernel_count = at_least_one(loaded->kernel_count);
    *plan = (lowering_plan){.count = at_least_one(targets->count) * kernel_count * block_count};
    plan->rows = allocate(plan->count, sizeof *plan->rows);

    zl_lower_options common = {.size = sizeof common,
                               .unoptimized = has_option(line, OPTION_UNOPTIMIZED),
                               .checked = has_option(line, OPTION_CHECKED),
                               .lines = option_value(line, OPTION_LINES)};
    if (!read_pass_options(line, &common) || !option_number(line, OPTION_WAVE_SIZE, &common.wave_size) ||
        !read_isolation(line, &common))
        return false;
    if (!targets->count) {
        if (!succeeds(zl_device_open(NULL, &plan->device, ERROR))) return hint("or name a --target");
        common.target = zl_device_describe(plan->device)->target;
    }
    for (size_t i = 0; i < plan->count; i++) {
        zl_lower_options *row = &plan->rows[i];
        *row = common;
        if (targets->count) row->target = targets->items[i / block_count / kernel_count];
        if (loaded->kernel_count) row->kernel = loaded->kernels[i / block_count % kernel_count];
        if (blocks->count && !read_sizes(OPTION_BLOCK, blocks->items[i % block_count], row->block))
            return false;
    }
    return true;
}

void plan_free(lowering_plan *plan) {
    free(plan->rows);
    zl_device_free(plan->device);
}

bool plan_lower(const lowering_plan *plan, const zl_module *module, zl_code **code) {
    zl_code **codes = allocate(plan->count, sizeof *codes);
    bool ok = true;
    for (size_t i = 0; ok && i < plan->count; i++)
        ok = succeeds(zl_lower(module, &plan->rows[i], &codes[i], ERROR));
    ok = ok && succeeds(zl_code_merge((const zl_code *const *)codes, plan->count, code, ERROR));
    for (size_t i = 0; i < plan->count; i++) zl_code_free(codes[i]);
    free(codes);
    return ok;
}
