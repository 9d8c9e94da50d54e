// What zl's environment variables may hold, for zl doctor. The library passes over most wrong values in
// silence.
#include "cli.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool is_among(const char *value, int (*compare)(const char *, const char *),
                     const char *const *words) {
    while (*words && compare(value, *words)) words++;
    return *words;
}
#define IS_AMONG(value, compare, ...) is_among(value, compare, (const char *const[]){__VA_ARGS__, NULL})

static bool is_level(const char *value) {
    return IS_AMONG(value, strcasecmp, "off", "error", "warning", "info", "debug");
}

static bool is_switch(const char *value) {
    return IS_AMONG(value, strcmp, "1", "on", "true", "yes", "0", "off", "false", "no");
}

static bool is_ptx_choice(const char *value) { return IS_AMONG(value, strcmp, "original", "lowered"); }

static bool is_lines_choice(const char *value) { return IS_AMONG(value, strcmp, "source", "all", "none"); }

static bool is_perf_choice(const char *value) {
    return is_switch(value) || IS_AMONG(value, strcmp, "map", "jitdump");
}

static bool is_list_of_checks(const char *value) {
    size_t length = strcspn(value, ",");
    char *name = format_text("%.*s", (int)length, value);
    bool is_known = IS_AMONG(name, strcmp, "all", "races", "lanes", "unwritten", "arrays", "barriers");
    free(name);
    return is_known && (!value[length] || is_list_of_checks(value + length + 1));
}

static bool is_count(const char *value) {
    char *end;
    return strtol(value, &end, 10) > 0 && !*end;
}

static bool is_size(const char *value) {
    static const char units[] = "KMGT";
    char *end;
    uint64_t count = strtoull(value, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    unsigned shift = unit ? 10 * (1 + (unsigned)(unit - units)) : 0;
    return isdigit((unsigned char)*value) && (!*end || unit) && count < 1ULL << (62 - shift);
}

// A name with no folder is for the loader or the PATH to find.
static bool is_file(const char *value) { return !strchr(value, '/') || access(value, F_OK) == 0; }

static const char FILE_ADVICE[] = "set it to the path of a file that exists";

static const struct {
    const char *start;
    bool (*is_understood)(
        const char *value); // NULL if any value is, or if another finding reports a wrong one.
    const char *advice;
} variables[] = {
    {"ZL_CACHE_DIR="},
    {"ZL_CACHE_SIZE=", is_size, "set it to a size such as 500M or 2G"},
    {"ZL_CHECK=", is_switch, "set it to 1 or 0"},
    {"ZL_CHECK_SKIP=", is_list_of_checks,
     "set it to all, or to some of races,lanes,unwritten,arrays,barriers"},
    {"ZL_CPU_THREADS=", is_count, "set it to a whole number from 1"},
    {"ZL_CUDA_COMPILER="},
    {"ZL_CUDA_LIBRARY=", is_file, FILE_ADVICE},
    {"ZL_CUDA_PTX=", is_ptx_choice, "set it to original or lowered"},
    {"ZL_CUDART_STATIC="},
    {"ZL_DEVICE="},
    {"ZL_HIP_IMAGES=", is_switch, "set it to 1 or 0"},
    {"ZL_HIP_LIBRARY=", is_file, FILE_ADVICE},
    {"ZL_LIBRARY=", is_file, FILE_ADVICE},
    {"ZL_LINES=", is_lines_choice, "set it to source, all or none"},
    {"ZL_LOG=", is_level, "set it to off, error, warning, info or debug"},
    {"ZL_NVCC=", is_file, FILE_ADVICE},
    {"ZL_PROFILE="},
    {"ZL_NVRTC_LIBRARY=", is_file, FILE_ADVICE},
    {"ZL_PERF=", is_perf_choice, "set it to map or jitdump"},
    {"ZL_SIM_"}, // The simulator checks its own.
};

const char *variable_advice(const char *entry) {
    if (strncmp(entry, "ZL_", 3)) return NULL;
    for (size_t i = 0; i < COUNT(variables); i++) {
        size_t length = strlen(variables[i].start);
        if (strncmp(entry, variables[i].start, length)) continue;
        const char *value = entry + length;
        return *value && variables[i].is_understood && !variables[i].is_understood(value)
                   ? variables[i].advice
                   : NULL;
    }
    return "zl reads no variable of this name; command.md lists those that it reads";
}

bool environment_wants_checks(void) {
    const char *value = getenv("ZL_CHECK");
    return value && !IS_AMONG(value, strcmp, "", "0", "off", "false", "no");
}
