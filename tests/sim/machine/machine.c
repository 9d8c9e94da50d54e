// The table of chips, the settings from the environment, and garbage.
#include "machine.h"
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const chip chips[] = {
    {"gfx902", ":xnack-", "Vega APU", 0x2d, 0x51, 9, 0, 64, 4, 256, 131056, .integrated = true,
     .images = true, .line_bits = 6},
    {"gfx942", ":sramecc+:xnack-", "Instinct", 0x4c, 0x5f, 9, 4, 64, 8, 512, 131056, .accumulators = true,
     .packed_ids = true, .line_bits = 7, .outer_cache = true, .several_l2s = true, .host_atomics = true},
    {"gfx1030", "", "RDNA 2", 0x36, 0x53, 10, 3, 32, 8, 1024, 262112, .images = true, .line_bits = 7,
     .outer_cache = true},
    {"gfx1100", "", "RDNA 3", 0x41, 0x54, 11, 0, 32, 8, 1536, 262112, .images = true, .packed_ids = true,
     .flushing_atomic_adds = true, .line_bits = 7, .outer_cache = true},
    {"gfx1201", "", "RDNA 4", 0x4e, 0x59, 12, 0, 32, 8, 1536, 262112, .images = true, .packed_ids = true,
     .host_atomics = true, .line_bits = 7},
};

machine gpu;
static uint64_t garbage[4096], garbage_state;

hipError_t report(hipError_t status, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "zl-sim: %s\n", text);
    return status;
}

// SplitMix64.
uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

void fill_with_garbage(void *bytes, size_t size) {
    const size_t piece = sizeof garbage / 2;
    for (size_t done = 0; done < size; done += piece) {
        const char *from = (const char *)garbage + next_random(&garbage_state) % piece;
        memcpy((char *)bytes + done, from, size - done < piece ? size - done : piece);
    }
}

static const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

// A setting with two values, of which `usual` is the default. False, after a message, for any third.
static bool choose(const char *name, const char *usual, const char *other, bool *is_usual) {
    const char *value = setting(name, usual);
    *is_usual = !strcmp(value, usual);
    if (*is_usual || !strcmp(value, other)) return true;
    return !report(hipErrorNoDevice, "%s=%s is unknown: use %s or %s", name, value, usual, other);
}

bool machine_start(void) {
    const char *name = setting("ZL_SIM_ARCH", "gfx1100"), *seed = setting("ZL_SIM_SEED", "0");
    const char *stats_path = setting("ZL_SIM_STATS", NULL);
    char *end = NULL;
    gpu.seed = strtoull(seed, &end, 0);
    if (*end) return !report(hipErrorNoDevice, "ZL_SIM_SEED=%s is not a number", seed);
    for (size_t i = 0; i < COUNT(chips); i++)
        if (!strcmp(chips[i].name, name)) gpu.chip = &chips[i];
    if (!gpu.chip)
        return !report(hipErrorNoDevice,
                       "ZL_SIM_ARCH=%s is unknown: use gfx902, gfx942, gfx1030, gfx1100 or gfx1201", name);
    const char *release = setting("ZL_SIM_HIP", "6.3");
    if (strlen(release) != 3 || !strchr("567", release[0]) || release[1] != '.' || !isdigit(release[2]))
        return !report(hipErrorNoDevice, "ZL_SIM_HIP=%s is not a release such as 5.7, 6.3 or 7.0", release);
    gpu.hip_version = (release[0] - '0') * 10000000 + (release[2] - '0') * 100000;
    if (!strcmp(release, "6.4")) gpu.hip_version = HIP_6_4_1;
    const char *count = setting("ZL_SIM_GPUS", "1");
    gpu.count = (int)strtol(count, &end, 10);
    if (*end || gpu.count < 1 || gpu.count > MAX_GPUS)
        return !report(hipErrorNoDevice, "ZL_SIM_GPUS=%s is not a number from 1 to %d", count, MAX_GPUS);
    if (!choose("ZL_SIM_STALE_READS", "fault", "ignore", &gpu.checks_stale_reads)) return false;
    if (!choose("ZL_SIM_WMMA", "exact", "silicon", &gpu.exact_wmma)) return false;
    gpu.stack_bytes = 1024;
    gpu.stats_path = stats_path ? strdup(stats_path) : NULL;
    garbage_state = gpu.seed;
    for (size_t i = 0; i < COUNT(garbage); i++) garbage[i] = next_random(&garbage_state);
    return true;
}
