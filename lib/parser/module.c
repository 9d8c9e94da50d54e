// The life of a module, and the facts about types and state spaces that all its readers share.
#include "parser/names.h"
#include "parser/outline.h"
#include "support/memory.h"
#include "zl/parse.h"

#include <stdlib.h>

const zli_type_facts zli_types[TYPE_COUNT] = {
    [TYPE_NONE] = {"", CLASS_NONE, 0, 0},
#define TYPE(name, spelling, class, bits, lanes) [TYPE_##name] = {spelling, CLASS_##class, bits, lanes},
#include "parser/types.def"
#undef TYPE
};

zl_module *zli_module_create(void) {
    zl_module *module = zli_calloc(1, sizeof *module);
    if (module) atomic_init(&module->references, 1);
    return module;
}

zl_module *zli_module_finish(zl_module *module) {
    zli_spell_target_options(module, module->target_options_text);
    module->info = (zl_module_info){.size = sizeof module->info,
                                    .name = module->source->name,
                                    .target = module->target,
                                    .ptx_version = module->version,
                                    .ptx_architecture = module->architecture,
                                    .address_bits = module->address_bits,
                                    .function_count = module->function_count,
                                    .variable_count = module->variable_count,
                                    .target_options = module->target_options_text,
                                    .directive_count = module->directive_count};
    return module;
}

const zl_module_info *zl_module_describe(const zl_module *module) { return module ? &module->info : NULL; }

zl_module *zli_module_retain(const zl_module *module) {
    zl_module *owned = (zl_module *)module;
    atomic_fetch_add_explicit(&owned->references, 1, memory_order_relaxed);
    return owned;
}

static bool is_last_owner(zl_module *module) {
    return module && atomic_fetch_sub_explicit(&module->references, 1, memory_order_acq_rel) == 1;
}

// Links can nest to any depth, so the modules to free wait in a list and not on the stack.
void zl_module_free(zl_module *module) {
    zl_module *waiting = is_last_owner(module) ? module : NULL;
    while (waiting) {
        module = waiting;
        waiting = module->next_to_free;
        for (size_t i = 0; i < module->part_count; i++) {
            if (!is_last_owner(module->parts[i])) continue;
            module->parts[i]->next_to_free = waiting;
            waiting = module->parts[i];
        }
        for (size_t i = 0; i < module->long_arrays.count; i++) free(module->long_arrays.items[i]);
        ZLI_VECTOR_FREE(&module->long_arrays);
        if (module->outline) module->outline->release(module->outline);
        zli_map_free(&module->function_index);
        zli_arena_free(&module->arena);
        free(module);
    }
}
