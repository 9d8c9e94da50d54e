// Programs and their kernels. Saved code brings all its variants, and the JIT makes them as they are asked
// for.
#ifndef ZLI_PROGRAM_H
#define ZLI_PROGRAM_H

#include "exec/device/device.h"
#include "support/map.h"
#include "support/memory.h"

#include <string.h>

typedef struct zli_compiler { // All zero for saved code.
    void *context;
    /// Refuses a kernel that can never be compiled.
    zl_status (*check)(void *context, const char *kernel, zli_forecast *forecast, zl_error **error);
    /// Makes code with one object of one entry, for that block or for any. A block of zeros is any.
    zl_status (*compile)(void *context, uint32_t kernel, const uint32_t block[3], zli_variant_kind kind,
                         zl_code **code, zl_error **error);
    void (*release)(void *context);
    bool general;               // Never ask for a particular block.
    const zli_object *original; // In place of the three above: PTX that the device compiles itself.
} zli_compiler;

typedef struct zli_image { // An object, which is loaded when one of its kernels is first needed.
    struct zli_image *next;
    zl_program *program;
    zl_code *owner; // Or NULL, if the program's own code holds it.
    const zli_object *object;
    unsigned rank;
    void *module;
} zli_image;

typedef struct zli_state_part { // An allocation that holds the state from one offset to another.
    uint64_t start, end;
    zl_memory_kind kind;
    void *memory;
    uintptr_t origin; // Where offset 0 would lie. It has the state's alignment.
} zli_state_part;

struct zl_kernel {
    zl_kernel_info info;
    const zli_signature *signature;
    zl_parameter_info *parameters;
    zli_forecast forecast;           // Zeros for saved code.
    atomic_bool opened;              // It passed its check, and has its parameters.
    _Atomic(zli_variant *) variants; // Only ever added to, at the front, so a launch reads it without a lock.
    atomic_bool complete;            // No variant will be made for another block.
    unsigned specialized_count;
    unsigned maker; // 0, or 1 + the fork depth of the process in which a thread is making a variant.
};

struct zl_program {
    zl_program_info info;
    zl_device *device;
    zl_code *code;
    zli_compiler compiler;
    zl_kernel *kernels;
    zli_map kernel_index, variable_index;
    atomic_uint holders; // The graphs' nodes that name its kernels. Each frees it as the host does.
    _Atomic(struct zli_child_table *) children; // Made when a kernel that launches kernels first runs.
    // The device's lock guards the rest.
    zli_arena arena;
    zli_image *images;
    const zl_parameter_info **variable_types; // Those that have been asked for.
    _Atomic(char *) state;
    zli_state_part state_parts[2];
    _Atomic(char *) *original_variables; // In place of a state: the addresses that have been asked for.
};

/// `code` describes the module. The program takes over the compiler's context, even if it fails.
zl_status zli_program_create(zl_device *device, const zl_code *code, const zli_compiler *compiler,
                             zl_program **program, zl_error **error);

/// Makes a program of the PTX that saved code carries. It is NULL unless lib/jit is linked, which sets it.
typedef zl_status zli_compile_function(zl_device *device, const zli_object *ptx, zl_program **program,
                                       zl_error **error);
extern zli_compile_function *zli_compile_carried_ptx;

/// Allocates and initialises the program's state, unless it has one.
zl_status zli_state_create(zl_program *program, zl_error **error);
void zli_state_free(zl_program *program);
zl_status zli_state_variable(zl_program *program, uint32_t index, void **address, zl_error **error);

/// Offers each kernel the variants in the program's own code that suit the device.
zl_status zli_variants_offer(zl_program *program, zl_error **error);
/// Gives a ready variant for the block, or with a block of zeros for any, and makes it if need be. It is a
/// plain one if the code has none of that kind.
zl_status zli_variant_get(const zl_kernel *kernel, const uint32_t block[3], zli_variant_kind kind,
                          const zli_variant **variant, zl_error **error);
/// The same where the host has sized a launch by zl_kernel_occupancy, so that both see one variant.
zl_status zli_variant_get_general(const zl_kernel *kernel, const uint32_t block[3], zli_variant_kind kind,
                                  const zli_variant **variant, zl_error **error);

/// Whether a question about the kernel is better answered without compiling it. If so, `*forecast` is a
/// variant with no image and no function, which takes as much as a true one can, and has room for
/// `shared_bytes` more.
bool zli_variant_forecast(const zl_kernel *kernel, size_t shared_bytes, zli_variant *forecast);

/// zli_variant_get for a block as the host states it, or NULL for any.
zl_status zli_variant_prepare(const zl_kernel *kernel, const uint32_t block[3], const zli_variant **variant,
                              zl_error **error);
/// What a variant or a forecast uses, in blocks of so many threads, or for 0 in its usual ones.
zl_status zli_variant_resources(const zl_kernel *kernel, const zli_variant *variant, uint32_t threads,
                                zl_resources *resources, zl_error **error);

// fit.c
/// Checks the cluster that a launch asks for, which may be zeros, against the kernel and the grid, and sets
/// its own.
zl_status zli_launch_set_cluster(const zl_kernel *kernel, const size_t asked[3], zli_launch *launch,
                                 zl_error **error);
/// Chooses the variant of a launch that has its sizes, and checks that the device can hold it.
zl_status zli_launch_fit(const zl_kernel *kernel, size_t shared_bytes, zli_launch *launch, zl_error **error);

/// Adds the zli_extents that follow the state's address.
void zli_launch_add_extents(zli_launch *launch, const zl_program *program);

/// The kernel gets the address of its program's state after its own arguments, which must have room for it
/// and for a zli_extents.
static inline void zli_launch_add_state(zli_launch *launch, const zl_program *program) {
    if (!launch->variant->entry.needs) return;
    char *state = program->state;
    size_t offset = zli_align(launch->argument_bytes, sizeof state);
    memcpy((char *)launch->arguments + offset, (void *)&state, sizeof state);
    launch->argument_bytes = offset + sizeof state;
    if (launch->variant->entry.needs & ZLI_NEEDS_EXTENTS) zli_launch_add_extents(launch, program);
}

static inline bool zli_same_block(const uint32_t a[3], const uint32_t b[3]) {
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

#endif
