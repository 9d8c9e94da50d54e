// The hip device: AMD GPUs through the HIP runtime of ROCm 5, 6 or 7, which is opened at run time.
#include "exec/backends/gpu.h"

#include "code/occupancy.h"
#include "exec/backends/hip_images.h"
#include "exec/device/machine.h"
#include "exec/program/program.h"
#include "os/environment.h"
#include "os/library.h"
#include "os/path.h"
#include "support/memory.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    COPY_BY_ADDRESS = 4, // hipMemcpyDefault
    ATTRIBUTE_CLOCK = 5,
    ATTRIBUTE_INTEGRATED = 16,
    ATTRIBUTE_L2_CACHE = 19,
    ATTRIBUTE_MANAGED_MEMORY = 24,
    ATTRIBUTE_VIRTUAL_MEMORY = 89,
    ATTRIBUTE_STREAM_VALUES = 10013,
    ATTRIBUTE_WALL_CLOCK = 10017,
    VERSION_6_1 = 60100000,
    VERSION_6_4 = 60400000,
    VERSION_6_4_1 = 60443483,
    VERSION_7 = 70000000,
    VERSION_7_1 = 70100000,
};

static struct {
    const char *(*explain)(int result);
    int (*take_last_error)(void);
    int (*get_device)(int *device);
    int (*set_device)(int device);
    int (*properties)(void *properties, int device); // Since HIP 6.
    int (*old_properties)(void *properties, int device);
    int (*copy)(void *to, const void *from, size_t bytes, int kind, void *stream);
    int (*copy_2d)(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t row_bytes,
                   size_t row_count, int kind, void *stream);
    int (*load)(void **module, const void *image);
} hip;

static const char *explain(int result) {
    const char *text = hip.explain(result);
    return text ? text : "an unknown error";
}

static int enter(const zl_device *device, intptr_t *previous) {
    if (zli_hip_vendor()->count == 1) return 0;
    int current = 0, result = hip.get_device(&current);
    if (result || current == (int)device->info.index) return result;
    *previous = current + 1;
    return hip.set_device((int)device->info.index);
}

static void leave(intptr_t previous) { hip.set_device((int)previous - 1); }

// HIP 7 does not keep "not ready", so what it holds then is still the host's.
static void forget(int result) {
    if (result != ZLI_GPU_NOT_READY || zli_hip_vendor()->version < VERSION_7) hip.take_last_error();
}

static bool is_pageable(const void *address) {
    void *start;
    size_t bytes;
    int result = zli_hip_vendor()->calls.allocation_of(&start, &bytes, address);
    if (result) forget(result);
    return result;
}

static int copy_each_row(const zli_rows *rows, void *stream) {
    int result = 0;
    for (size_t i = 0; i < rows->row_count && !result; i++)
        result =
            hip.copy((char *)rows->to + i * rows->to_pitch, (const char *)rows->from + i * rows->from_pitch,
                     rows->row_bytes, COPY_BY_ADDRESS, stream);
    return result;
}

static int copy(const zli_rows *rows, void *stream) {
    // Before 6.1, a rectangle inside pinned or managed memory has its offset added twice.
    if (rows->row_count == 1 || zli_hip_vendor()->version < VERSION_6_1) return copy_each_row(rows, stream);
    int result = hip.copy_2d(rows->to, rows->to_pitch, rows->from, rows->from_pitch, rows->row_bytes,
                             rows->row_count, COPY_BY_ADDRESS, stream);
    // HIP stages a row, but pins a rectangle where it lies and reads it after the call has returned.
    if (result || !rows->unknown_memory || !is_pageable(rows->from)) return result;
    return zli_hip_vendor()->calls.stream_wait(stream);
}

static zli_vendor vendor = {
    "HIP",        .explain = explain, .enter = enter, .leave = leave, .forget = forget,
    .copy = copy, .end_of_extra = 3};

const zli_vendor *zli_hip_vendor(void) { return &vendor; }

static const zli_import imports[] = {
#define CALL(field, hip_name, cuda_name, parameters) {hip_name, (void *)&vendor.calls.field},
#include "exec/backends/gpu_calls.def"
#undef CALL
    {"hipGetErrorString", (void *)&hip.explain},
    {"hipGetLastError", (void *)&hip.take_last_error},
    {"hipGetDevice", (void *)&hip.get_device},
    {"hipSetDevice", (void *)&hip.set_device},
    {"?hipGetDevicePropertiesR0600", (void *)&hip.properties},
    {"?hipGetDeviceProperties", (void *)&hip.old_properties},
    {"hipMemcpyAsync", (void *)&hip.copy},
    {"hipMemcpy2DAsync", (void *)&hip.copy_2d},
    {"hipModuleLoadData", (void *)&hip.load},
    {"?hipTexObjectCreate", (void *)&zli_hip_images.create},
    {"?hipTexObjectDestroy", (void *)&zli_hip_images.free},
};

typedef struct search {
    void *library;
    bool is_new;             // The process did not have it yet.
    zli_text tried, refusal; // The second says why a library that exists was of no use.
} search;

static void try_library(search *state, const char *path, zli_library_mode mode) {
    if (state->library) return;
    zli_library_failure failure;
    void *library = zli_library_open(path, mode, &failure);
    const char *lacking = library ? zli_gpu_import(library, imports, ZLI_COUNT(imports)) : NULL;
    if (library && !lacking && !hip.properties && !hip.old_properties) lacking = "hipGetDeviceProperties";
    if (library && !lacking) state->library = library;
    state->is_new = state->library && mode == ZLI_LIBRARY_LOAD;
    if (lacking) zli_library_close(library);
    if (state->library || mode == ZLI_LIBRARY_IF_LOADED) return;
    zli_text_format(&state->tried, "%s%s", state->tried.size ? ", " : "", path);
    if (state->refusal.size) return;
    if (lacking) zli_text_format(&state->refusal, "%s lacks %s", path, lacking);
    if (!library && !failure.is_absent) zli_text_add(&state->refusal, failure.reason);
}

static void try_folder(search *state, const char *prefix, zli_library_mode mode) {
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                        "libamdhip64.so"};
    for (size_t i = 0; prefix && i < ZLI_COUNT(names); i++) {
        char path[ZLI_PATH_BYTES];
        snprintf(path, sizeof path, "%s%s%s", prefix, *prefix ? "/lib/" : "", names[i]);
        try_library(state, path, mode);
    }
}

static void find_library(search *state) {
    const char *chosen = zli_trusted_setting("ZL_HIP_LIBRARY");
    if (chosen) {
        try_library(state, chosen, ZLI_LIBRARY_IF_LOADED);
        try_library(state, chosen, ZLI_LIBRARY_LOAD);
        return;
    }
    try_folder(state, "",
               ZLI_LIBRARY_IF_LOADED); // Two HIP runtimes in one process would not know each other's memory.
    try_folder(state, "", ZLI_LIBRARY_LOAD);
    try_folder(state, zli_trusted_setting("ROCM_PATH"), ZLI_LIBRARY_LOAD);
    try_folder(state, zli_trusted_setting("CONDA_PREFIX"), ZLI_LIBRARY_LOAD);
    try_folder(state, "/opt/rocm", ZLI_LIBRARY_LOAD);
}

static zl_status no_library(const search *state, zl_error **error) {
    const char *refusal = zli_text_string(&state->refusal);
    zl_status status = *refusal
                           ? zli_fail(error, ZL_ERROR_NO_DEVICE, "cannot load the HIP runtime: %s", refusal)
                           : zli_fail(error, ZL_ERROR_NO_DEVICE, "no HIP runtime was found (tried %s)",
                                      zli_text_string(&state->tried));
    if (strstr(refusal, "CXXABI") || strstr(refusal, "GLIBCXX"))
        return zli_hint(error, status,
                        "this process has loaded an older libstdc++ than HIP needs: set LD_PRELOAD to "
                        "the libstdc++.so.6 that lies beside libamdhip64.so");
    return zli_hint(error, status,
                    "install HIP (ROCm's or conda-forge's hip-runtime-amd, or Debian's libamdhip64-5), "
                    "give its path in ZL_HIP_LIBRARY, or set ZL_DEVICE=cpu");
}

/* HIP frees its devices in static destructors, and does not notice calls after that. When zl loads it, these
 * run before the exit handlers and destructors that the host had by then, which may well free zl's handles.
 */
static void note_exit(void) { zli_gpu_end(&vendor); }

static zl_status count_devices(uint32_t *count, zl_error **error) {
    search state = {0};
    if (!vendor.path) find_library(&state);
    zl_status status = vendor.path || state.library ? zli_gpu_count(&vendor, state.library, count, error)
                                                    : no_library(&state, error);
    if (state.is_new && atexit(note_exit) != 0 && !status) status = zli_out_of_memory(error);
    zli_text_free(&state.tried);
    zli_text_free(&state.refusal);
    return status;
}

// Only the properties name the processor. Their layout changed with HIP 6, which gave the call a new name.
static int read_target(zl_device *device) {
    enum { NAME_OFFSET = 1160, OLD_NAME_OFFSET = 396 };
    _Alignas(16) char properties[4096] = {0};
    int result = (hip.properties ? hip.properties : hip.old_properties)(properties, (int)device->info.index);
    const char *name = properties + (hip.properties ? NAME_OFFSET : OLD_NAME_OFFSET);
    snprintf(device->target, sizeof device->target, "%.*s", (int)zli_min(strcspn(name, ":"), 32), name);
    return result;
}

// A GPU that has no row in chips.def can still be opened, so that zl can say that it has no code for it.
static bool is_known_to_have(const zl_device *device, zli_chip_feature feature) {
    const zli_chip *chip = zli_nearest_chip(device->target);
    return chip && zli_chip_has(chip, feature);
}

// There is also a form for each GPU, with the number of its node at the end.
static bool is_overridden(void) {
    static const char name[] = "HSA_OVERRIDE_GFX_VERSION";
    for (const char *const *each = zli_environment(); *each; each++)
        if (strncmp(*each, name, strlen(name)) == 0) return true;
    return false;
}

// ROCm allows for CHIP_PARTIAL_GRID only under HSA_COOP_CU_COUNT=1.
static void count_multiprocessors(zl_device *device) {
    const char *counted = getenv("HSA_COOP_CU_COUNT");
    uint32_t *count = &device->info.multiprocessors;
    if (is_known_to_have(device, CHIP_PARTIAL_GRID) && !(counted && strcmp(counted, "1") == 0) &&
        *count >= 16)
        *count = *count / 8 * 8 - 8;
}

static void learn_facts(zl_device *device) {
    enum { USUAL_STEADY_KHZ = 100000, GIGAHERTZ_IN_KHZ = 1000000 };
    zl_device_info *info = &device->info;
    zli_gpu *gpu = device->native;
    count_multiprocessors(device);
    const zli_chip *chip = zli_nearest_chip(device->target);
    if (chip && chip->matrix != CHIP_NO_MATRIX) info->hardware |= 1 << ZL_HARDWARE_MATRIX_F16;
    if (chip && chip->matrix == CHIP_MFMA)
        info->hardware |= 1 << ZL_HARDWARE_MATRIX_TF32 | 1 << ZL_HARDWARE_MATRIX_F64;
    gpu->has_fewer_registers = is_known_to_have(device, CHIP_TWO_FILE_SIZES) && is_overridden() &&
                               !zli_machine_has_large_registers("", device->pci_bus_id);
    int clock_khz = zli_gpu_attribute(device, ATTRIBUTE_CLOCK);
    int steady_khz = zli_gpu_attribute(device, ATTRIBUTE_WALL_CLOCK);
    if (steady_khz <= 0) steady_khz = USUAL_STEADY_KHZ;
    info->clock_khz = clock_khz > 0 ? (uint32_t)clock_khz : GIGAHERTZ_IN_KHZ;
    device->services.facts = (zli_facts){
        .tick_nanoseconds = ((uint64_t)GIGAHERTZ_IN_KHZ << ZLI_RATE_FRACTION_BITS) / (uint64_t)steady_khz,
        .tick_cycles = ((uint64_t)info->clock_khz << ZLI_RATE_FRACTION_BITS) / (uint64_t)steady_khz,
        .multiprocessors = (uint32_t)zli_min(info->multiprocessors, ZLI_MOST_MULTIPROCESSORS)};
}

static zl_status name_target(zl_device *device, zl_error **error) {
    ZLI_GPU_RETURN(device, "read the properties", error, read_target(device));
}

static zl_status open_device(zl_device *device, zl_error **error) {
#define FIELD(name) offsetof(zl_device_info, name)
    static const zli_attribute attributes[] = {
        {FIELD(max_block[0]), 26},    {FIELD(max_block[1]), 27},
        {FIELD(max_block[2]), 28},    {FIELD(max_grid[0]), 29},
        {FIELD(max_threads), 56},     {FIELD(max_threads_per_multiprocessor), 57},
        {FIELD(multiprocessors), 63}, {FIELD(max_shared_bytes), 74},
        {FIELD(wave_size), 87},
    };
    zli_gpu *gpu = zli_gpu_create(device, &vendor);
    if (!gpu) return zli_out_of_memory(error);
    // Before 6.4.1, HIP cuts a larger stack to 16 KiB and says nothing. HIP 7 refuses over 131,004 bytes on
    // gfx9.
    gpu->largest_stack_bytes = vendor.version < VERSION_6_4_1 ? 16 << 10 : 131004 & -16;
    zl_status status = zli_gpu_describe(device, attributes, ZLI_COUNT(attributes), error);
    if (!status) status = name_target(device, error);
    if (status) return status;
    zl_device_info *info = &device->info;
    info->max_grid[1] = info->max_grid[2] = UINT16_MAX;
    info->l2_cache_bytes = (uint32_t)zli_gpu_attribute(device, ATTRIBUTE_L2_CACHE);
    info->integrated = zli_gpu_attribute(device, ATTRIBUTE_INTEGRATED);
    info->managed_memory = zli_gpu_attribute(device, ATTRIBUTE_MANAGED_MEMORY);
    info->cooperative_launch = true;
    info->runtime_version = (uint32_t)vendor.version;
    learn_facts(device);
    // HIP 5 lays out the properties of physical memory in another way, and 6.0 cannot import it.
    bool maps = vendor.version >= VERSION_6_1 && zli_gpu_attribute(device, ATTRIBUTE_VIRTUAL_MEMORY);
    vendor.imports_by_pointer = vendor.version < VERSION_7_1;
    zli_gpu_describe_memory(device, maps, true, zli_gpu_attribute(device, ATTRIBUTE_STREAM_VALUES));
    return ZL_OK;
}

static void close_device(zl_device *device) { free(device->native); }

static unsigned rank(const zl_device *device, const zli_object *object, zli_text *lacking) {
    unsigned by_wave_size = object->wave_size == device->info.wave_size ? 2 : 1;
    if (strcmp(object->target, device->target) == 0) return 2 + by_wave_size;
    const zli_chip *generic = zli_generic_chip_for(device->target);
    if (!generic || strcmp(object->target, generic->name) != 0) return 0;
    if (vendor.version >= VERSION_6_4) return by_wave_size;
    if (lacking) zli_text_add(lacking, " (which needs HIP 6.4 or later)");
    return 0;
}

// HIP takes no size, and trusts the offsets in the object.
static zl_status load(zl_device *device, const zli_object *object, void **module, zl_error **error) {
    if (object->size < 64 || memcmp(object->data, "\177ELF", 4) != 0)
        return zli_fail(error, ZL_ERROR_CODE, "the object for %s is not an ELF file", object->target);
    ZLI_GPU_RETURN(device, "load the code object", error, hip.load(module, object->data));
}

// Under HSA_OVERRIDE_GFX_VERSION, HIP counts the registers of the chip that it was told of.
static uint32_t blocks_by_true_registers(const zl_device *device, const zli_variant *variant,
                                         uint32_t threads) {
    enum { REGISTERS = ZLI_SMALL_VGPR_KIBIBYTES * 1024 / (32 * 4), GRANULE = 16 };
    if (!((const zli_gpu *)device->native)->has_fewer_registers) return UINT32_MAX;
    uint32_t lanes = variant->image->object->wave_size;
    uint64_t taken = zli_align(zli_max(variant->entry.vector_registers, 1) * (lanes / 32), GRANULE);
    return (uint32_t)(ZLI_SIMDS * (REGISTERS / taken) / ((threads + lanes - 1) / lanes));
}

// Where HIP counts too many registers, whether a block fits at all depends on the code.
static bool can_forecast(const zl_device *device) {
    return !((const zli_gpu *)device->native)->has_fewer_registers;
}

// HIP's own rule, for a kernel that it has not seen. The compiler sees to it that one block fits.
static uint32_t blocks_by_bounds(const zl_device *device, const zli_chip *chip, const zli_variant *most,
                                 uint32_t threads, size_t shared_bytes) {
    uint32_t lanes = most->forecast_wave_size, waves = (threads + lanes - 1) / lanes;
    uint64_t resident =
        ZLI_SIMDS * (uint64_t)zli_chip_resident_waves(chip, lanes, most->entry.vector_registers);
    uint64_t blocks = zli_min(resident, device->info.max_threads_per_multiprocessor / lanes) / waves;
    if (shared_bytes) blocks = zli_min(blocks, device->info.max_shared_bytes / shared_bytes);
    return (uint32_t)zli_max(blocks, 1);
}

/* A cooperative grid with one block too many never ends, and HIP's figure leaves two things out: LDS is given
 * in whole granules, and where waves share the scalar registers the trap handler takes 16 for each. */
static zl_status occupancy(zl_device *device, const zli_variant *variant, uint32_t threads,
                           size_t shared_bytes, uint32_t *blocks, zl_error **error) {
    const zli_entry *entry = &variant->entry;
    const zli_chip *chip = zli_nearest_chip(device->target);
    if (!chip)
        return zli_fail(error, ZL_ERROR_TARGET, "this release of zl does not know how many blocks a %s holds",
                        device->target);
    threads = zli_launched_threads(entry, threads);
    size_t granule = chip->lds_granule_bytes;
    size_t given = (entry->shared_bytes + shared_bytes + granule - 1) / granule * granule;
    zl_status status = ZL_OK;
    if (variant->function)
        status = zli_gpu_occupancy(device, variant, threads, given - entry->shared_bytes, blocks, error);
    else
        *blocks = blocks_by_bounds(device, chip, variant, threads, given);
    *blocks = (uint32_t)zli_min(*blocks, blocks_by_true_registers(device, variant, threads));
    if (status || !zli_chip_has(chip, CHIP_SHARED_SGPRS)) return status;
    uint64_t waves = zli_waves_by_scalar_registers(chip, entry);
    *blocks = (uint32_t)zli_min(*blocks, ZLI_SIMDS * waves / ((threads + 63) / 64));
    return ZL_OK;
}

static uint32_t launched_threads(const zli_launch *launch) {
    return zli_launched_threads(&launch->variant->entry,
                                launch->block[0] * launch->block[1] * launch->block[2]);
}

// AMD's dispatch counts threads, not blocks, and some releases of HIP let the count wrap.
static zl_status check_grid(const zl_device *device, const zli_launch *launch, zl_error **error) {
    bool is_one_row = launch->variant->entry.needs & ZLI_NEEDS_WAVE_PER_WARP;
    uint64_t threads = (uint64_t)launch->grid[0] * (is_one_row ? launched_threads(launch) : launch->block[0]);
    if (threads <= UINT32_MAX) return ZL_OK;
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_LIMIT,
                             "the launch has %" PRIu64 " threads along x, and %s allows %u", threads,
                             device->name, UINT32_MAX),
                    "spread the grid over y");
}

// A block that fits no multiprocessor would never start.
static zl_status check_registers(const zl_device *device, const zli_launch *launch, zl_error **error) {
    uint32_t threads = launched_threads(launch);
    if (blocks_by_true_registers(device, launch->variant, threads)) return ZL_OK;
    return zli_hint(
        error,
        zli_fail(error, ZL_ERROR_LIMIT,
                 "%u threads of %s, with %u registers each, do not fit the chip that passes for %s", threads,
                 launch->variant->signature->name, launch->variant->entry.vector_registers, device->target),
        "use a smaller block, or unset HSA_OVERRIDE_GFX_VERSION");
}

// When memory is short for every thread's stack, ROCm runs fewer blocks at once, and a cooperative grid
// hangs.
static zl_status check_resident_stacks(zl_device *device, const zli_launch *launch, uint64_t stack_bytes,
                                       zl_error **error) {
    uint64_t threads = launched_threads(launch);
    uint64_t blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    uint64_t needed = blocks * zli_align(threads, launch->variant->image->object->wave_size) * stack_bytes;
    uint64_t free_bytes = 0, total_bytes = 0;
    zl_status status = zli_gpu_memory(device, &free_bytes, &total_bytes, error);
    if (status || needed <= free_bytes) return status;
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_MEMORY,
                             "the cooperative launch needs %" PRIu64
                             " bytes of local memory at once, and %s has %" PRIu64 " free",
                             needed, device->name, free_bytes),
                    "free some memory, or launch fewer blocks");
}

static zl_status check_launch(zl_device *device, const zli_launch *launch, zl_error **error) {
    zl_status status = check_grid(device, launch, error);
    return status ? status : check_registers(device, launch, error);
}

static zl_status launch_kernel(zl_stream *stream, const zli_launch *launch, zl_error **error) {
    zl_device *device = stream->device;
    const zli_entry *entry = &launch->variant->entry;
    bool is_dynamic = entry->needs & ZLI_NEEDS_STACK;
    uint64_t stack_bytes = entry->local_bytes + (is_dynamic ? zl_device_limit(device, ZL_LIMIT_STACK) : 0);
    zl_status status = check_launch(device, launch, error);
    // HIP's limit is the whole process's, so the host may have lowered it since the kernel was loaded.
    if (!status && is_dynamic) status = zli_gpu_reserve(device, stack_bytes, 0, error);
    if (!status && launch->cooperative && stack_bytes)
        status = check_resident_stacks(device, launch, stack_bytes, error);
    return status ? status : zli_gpu_launch(stream, launch, error);
}

const zli_backend zli_hip_backend = {
    .name = "hip",
    .sizes_fixed_frames = true,
    .delays_write_back = true,
    .runs_older_targets = true,
    .default_stack_bytes = 8 << 10,
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .rank = rank,
    .load = load,
    .find = zli_gpu_find,
    .write = zli_gpu_write_by_mapping,
    .occupancy = occupancy,
    .can_forecast = can_forecast,
    .launch = launch_kernel,
    .check_launch = check_launch,
    .launch_batch = zli_gpu_launch_batch,
    .image_create = zli_hip_image_create,
    .image_free = zli_hip_image_free,
    ZLI_GPU_BACKEND,
};
