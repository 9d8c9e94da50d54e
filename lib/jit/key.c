// Hashes everything that a module's code depends on: the text, the options, the processor and zl itself.
#include "jit/unit.h"

#include "code/chips.h"
#include "exec/device/machine.h"
#include "os/library.h"
#include "os/lock.h"
#include "parser/outline.h"
#include "support/memory.h"

#include <string.h>

static zli_once build_examined;
static zli_hash build;
static bool build_is_known;

static void examine_build(void) {
    zli_build_identity identity;
    build_is_known = zli_library_identify_own(&identity);
    zli_hash_add(&build, &identity, sizeof identity);
    zli_hash_add_string(&build, zl_llvm_version());
}

// A source's name goes into the code, for the reports of failures.
static void hash_module(zli_hash *key, const zl_module *module) {
    zli_hash_add_number(key, module->part_count);
    for (size_t i = 0; i < module->part_count; i++) hash_module(key, module->parts[i]);
    if (module->part_count) return;
    zli_hash_add_string(key, module->source->name);
    zli_hash digest = zli_module_digest(module);
    zli_hash_add(key, &digest, sizeof digest);
}

bool zli_build_key(zli_hash *key) {
    zli_run_once(&build_examined, examine_build);
    *key = build;
    return build_is_known;
}

bool zli_unit_key(const zl_module *module, const zl_lower_options *options, zli_hash *key) {
    bool is_known = zli_build_key(key);
    uint64_t facts[] = {0, 0, options->wave_size, options->unoptimized, options->checked};
    if (strcmp(options->target, "cpu") == 0) zli_cpu_identity(facts);
    zli_hash_add(key, facts, sizeof facts);
    zli_hash_add_string(key, options->lines);
    const zli_chip *chip = zli_chip_named(options->target); // HIP's settings do not change the code.
    const char *target = chip ? chip->name : options->target;
    zli_hash_add(key, target, strlen(target));
    hash_module(key, module);
    return is_known;
}
