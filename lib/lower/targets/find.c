// From a target's name to a processor.
#include "lower/targets/target.h"

#include <string.h>

static const target *const targets[] = {&zli_cpu_target, &zli_amdgpu_target, &zli_nvptx_target};

void zli_start_backends(void) {
    for (size_t i = 0; i < ZLI_COUNT(targets); i++) targets[i]->start_backend();
}

const char *zl_target_enumerate(size_t index) {
    for (size_t i = 0; i < ZLI_COUNT(targets); i++)
        for (size_t k = 0; targets[i]->list(k); k++)
            if (index-- == 0) return targets[i]->list(k);
    return NULL;
}

static zl_status refuse_name(const char *name, zl_error **error) {
    if (strcmp(name, ZLI_TARGET_ALL) == 0 || strcmp(name, ZLI_TARGET_PTX) == 0)
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_ARGUMENT, "the target %s can only make saved code", name),
                        "name one processor, such as gfx1100");
    zli_text known = {0};
    for (size_t i = 0; zl_target_enumerate(i); i++)
        zli_text_format(&known, "%s%s", i ? ", " : "", zl_target_enumerate(i));
    zl_status status = zli_fail(error, ZL_ERROR_ARGUMENT, "unknown target \"%.100s\"", name);
    status = zli_hint(error, status, "the targets are %s", zli_text_string(&known));
    zli_text_free(&known);
    return status;
}

zl_status zli_find_processor(const zl_lower_options *options, processor *found, zl_error **error) {
    const char *name = options->target && *options->target ? options->target : "cpu";
    for (size_t i = 0; i < ZLI_COUNT(targets); i++) {
        *found = (processor){.target = targets[i]};
        if (!targets[i]->find(name, found)) continue;
        if (!options->wave_size || options->wave_size == found->wave_size) return ZL_OK;
        if (options->wave_size == found->other_wave_size) {
            found->wave_size = options->wave_size;
            return ZL_OK;
        }
        if (options->wave_size == 32 && !targets[i]->has_waves) return ZL_OK; // Its warps are 32 too.
        return zli_fail(error, ZL_ERROR_ARGUMENT, "%s has no waves of %u threads", found->name,
                        options->wave_size);
    }
    return refuse_name(name, error);
}
