// zl cache: shows, fills and clears the disk cache.
#include "input.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, MEBIBYTE = 1 << 20 };

static void print_cache(const char *folder, const zl_cache_info *info, bool json) {
    if (json) {
        cJSON *document = cJSON_CreateObject();
        cJSON_AddBoolToObject(document, "enabled", *folder);
        json_add_text(document, "folder", folder);
        cJSON_AddNumberToObject(document, "entries", (double)info->entry_count);
        cJSON_AddNumberToObject(document, "bytes", (double)info->bytes);
        cJSON_AddNumberToObject(document, "limit_bytes", (double)info->limit_bytes);
        json_print(document);
        cJSON_Delete(document);
    } else if (*folder) {
        printf("folder   %s\nentries  %" PRIu64 "\nsize     %.1f MiB of %.1f MiB\n", folder,
               info->entry_count, (double)info->bytes / MEBIBYTE, (double)info->limit_bytes / MEBIBYTE);
    } else {
        puts("The cache is off. Set ZL_CACHE_DIR to a folder to turn it on.");
    }
}

static bool show(const command_line *line) {
    zl_bytes *folder = NULL;
    zl_cache_info info = {.size = sizeof info};
    if (!succeeds(zl_cache_measure(&folder, &info, ERROR))) return false;
    print_cache(zl_bytes_data(folder), &info, has_option(line, OPTION_JSON));
    zl_bytes_free(folder);
    return true;
}

static bool clear(const command_line *line) {
    zl_cache_info info = {.size = sizeof info};
    if (!succeeds(zl_cache_measure(NULL, &info, ERROR)) || !succeeds(zl_cache_clear(ERROR))) return false;
    if (!has_option(line, OPTION_QUIET))
        printf("removed %" PRIu64 " %s\n", info.entry_count, info.entry_count == 1 ? "entry" : "entries");
    return true;
}

typedef struct progress {
    const char *target;
    bool has_bar;
    size_t compiled, failed;
} progress;

static bool report_progress(void *user, size_t done, size_t total, const char *kernel,
                            const zl_error *error) {
    progress *state = user;
    if (state->has_bar) fputs("\r\033[K", stderr);
    if (error) fprintf(stderr, "%s\n", zl_error_text(error));
    *(error ? &state->failed : &state->compiled) += 1;
    if (!state->has_bar || done == total) return true;
    fprintf(stderr, "%s [", state->target);
    for (size_t i = 0; i < BAR_WIDTH; i++) fputc(i * total < done * BAR_WIDTH ? '#' : '.', stderr);
    fprintf(stderr, "] %zu/%zu %.24s", done, total, kernel);
    return true;
}

static bool fill_row(const zl_module *module, const zl_lower_options *row, bool quiet) {
    progress state = {row->target, .has_bar = !quiet && isatty(STDERR_FILENO)};
    zl_status status = zl_cache_fill(module, row, report_progress, &state, ERROR);
    if (status && !state.failed) return succeeds(status);
    zl_error_free(pending_error); // It was printed with its kernel.
    pending_error = NULL;
    if (!quiet)
        printf("%s: %zu kernel%s in the cache\n", row->target, state.compiled, plural(state.compiled));
    return !status;
}

static bool fill(const command_line *line) {
    input loaded;
    lowering_plan plan = {0};
    bool ready = input_load(line, line->operands.items + 1, line->operands.count - 1, &loaded) &&
                 (loaded.module || fail("saved code is compiled already, and needs no cache")) &&
                 plan_lowering(line, &loaded, &plan);
    bool ok = ready;
    for (size_t i = 0; ready && i < plan.count; i++)
        ok = fill_row(loaded.module, &plan.rows[i], has_option(line, OPTION_QUIET)) && ok;
    plan_free(&plan);
    input_free(&loaded);
    return ok;
}

static bool cache(const command_line *line) {
    const char *action = line->operands.count ? line->operands.items[0] : "show";
    if (!strcmp(action, "fill")) return fill(line);
    if (strcmp(action, "show") && strcmp(action, "clear"))
        return fail_usage("zl cache can show, clear or fill, but not \"%s\"", action);
    if (line->operands.count > 1) return fail_usage("zl cache %s takes no file", action);
    return strcmp(action, "show") ? clear(line) : show(line);
}

const command cache_command = {
    "cache",
    "show, fill or clear the cache of compiled kernels",
    "[show [--json] | clear | fill FILE... [--target NAME]]",
    "A kernel is compiled when it is first launched, and kept for later runs. fill does that work now, for\n"
    "this machine's device unless --target names another.\n\n"
    "The folder is ZL_CACHE_DIR, or else zl/ under XDG_CACHE_HOME or ~/.cache. ZL_CACHE_DIR=off turns the "
    "cache\n"
    "off, and ZL_CACHE_SIZE (such as 500M) limits it.\n",
    {OPTION_JSON, OPTION_TARGET, OPTION_KERNEL, OPTION_BLOCK, LOWER_OPTIONS, OPTION_QUIET, SOURCE_OPTIONS},
    .run = cache,
};
