// Holds what the generated code uses against what the chip has. Only the back end knows how much it spills.
#include "lower/ir/ir.h"
#include "lower/targets/amdgpu/amdgpu.h"
#include "lower/targets/amdgpu/link.h"

#include <stdlib.h>
#include <string.h>

enum {
    SMALL_WAVE_SCRATCH_BYTES = 8191 * 1024, // For CHIP_SMALL_SCRATCH. LLVM allows a bit more.
    LARGE_WAVE_SCRATCH_BYTES = 262143 * 256,
};

static uint32_t read_directive(const char *descriptor, const char *directive) {
    const char *found = strstr(descriptor, directive);
    return found ? (uint32_t)zli_min(strtoull(found + strlen(directive), NULL, 10), UINT32_MAX) : 0;
}

static bool read_assembly(builder *ir, const char *assembly, const char *kernel, zli_amdgpu_resources *used) {
    const char *descriptor = strstr(assembly, zli_format(ir, ".amdhsa_kernel %s\n", kernel));
    if (!descriptor) return false;
    used->shared_bytes = read_directive(descriptor, ".amdhsa_group_segment_fixed_size");
    used->local_bytes = read_directive(descriptor, ".amdhsa_private_segment_fixed_size");
    return true;
}

void zli_amdgpu_check_resources(builder *ir, const char *kernel, const zli_amdgpu_resources *used) {
    unsigned wave_bytes =
        chip_has(ir, CHIP_SMALL_SCRATCH) ? SMALL_WAVE_SCRATCH_BYTES : LARGE_WAVE_SCRATCH_BYTES;
    unsigned most = wave_bytes / ir->processor.wave_size;
    if (used->local_bytes > most)
        zli_refuse(ir, ZL_ERROR_LIMIT, "%s needs %u bytes of local memory, and %s has %u", kernel,
                   used->local_bytes, ir->processor.name, most);
    if (used->shared_bytes > ir->processor.max_shared_bytes)
        zli_refuse(ir, ZL_ERROR_LIMIT, "%s needs %u bytes of shared memory, and %s has %u", kernel,
                   used->shared_bytes, ir->processor.name, ir->processor.max_shared_bytes);
}

void zli_amdgpu_check_limits(builder *ir, machine_code code, LLVMCodeGenFileType kind) {
    EACH_FUNCTION(each, ir->module) {
        if (!zli_amdgpu_is_kernel(each)) continue;
        const char *name = LLVMGetValueName2(each, &(size_t){0});
        zli_amdgpu_resources used = {0};
        bool is_read = kind == LLVMAssemblyFile
                           ? read_assembly(ir, code.data, name, &used)
                           : zli_amdgpu_read_resources((const uint8_t *)code.data, code.size, name, &used);
        if (is_read) zli_amdgpu_check_resources(ir, name, &used);
    }
}
