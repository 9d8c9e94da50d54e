// All three stages in one call: PTX in, a program out. See common.h for the rules.
#ifndef ZL_JIT_H
#define ZL_JIT_H

#include "zl/image.h"
#include "zl/launch.h"
#include "zl/lower.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct zl_jit_options {
    size_t size;      ///< Set to sizeof(zl_jit_options).
    const char *name; ///< What errors call the text. A parsed module keeps its own name.
    bool checked;     ///< Only for the CPU: a bad address or a race is an error. ZL_CHECK=1 does that too.
    bool unoptimized; ///< Skip the optimiser, to find a fault in it.
    bool general;     ///< Compile each kernel once for any block, not once for each of its first few blocks.
    bool uncached;    ///< Neither read nor write the disk cache.
    /// On NVIDIA: run the PTX that zl lowers, not the original. ZL_CUDA_PTX=lowered turns it on too.
    bool lowered_ptx;
    uint32_t wave_size; ///< 32 or 64, on an AMD processor that has both. Default: its own.
    /// As in zl_lower_options. Each compilation of a kernel has the limits to itself.
    bool isolated;
    uint32_t time_limit_milliseconds;
    uint64_t memory_limit_bytes;
    const char *lines; ///< As in zl_lower_options.
} zl_jit_options;

/// Parses the text and sets up its variables. zl_program_kernel then refuses a kernel that zl cannot
/// translate, and a kernel is compiled, or read from the disk cache, when it is first launched or prepared.
/// It takes LLVM's text and bitcode too, as zl_parse_ir does.
ZL_API zl_status zl_jit(zl_device *device, const char *ptx, size_t size, const zl_jit_options *options,
                        zl_program **program, zl_error **error);
/// The same for a module that is parsed already, or linked from several.
ZL_API zl_status zl_jit_module(zl_device *device, const zl_module *module, const zl_jit_options *options,
                               zl_program **program, zl_error **error);

/// Shows the variant of a kernel that launches with `block` run, and compiles it if need be. NULL takes the
/// variant that was made last, or else the one for any block. ZL_FORMAT_OBJECT is the object that the device
/// loaded, ZL_FORMAT_ASSEMBLY its disassembly, and the other formats are what zl_emit gives for that variant.
/// A kernel of saved code has only the first two.
ZL_API zl_status zl_kernel_emit(const zl_kernel *kernel, const uint32_t block[3], zl_format format,
                                zl_bytes **output, zl_error **error);

/* An outline is a module that leaves its kernels' bodies compressed, so that memory follows the kernels that
 * are used. zl_jit makes one by itself. All of the text is checked once, and the disk cache then spares the
 * parsing. zl_jit_module, zl_cache_fill and zl_link take an outline, and printing and lowering refuse it. A
 * walk sees empty kernels, and lines that do not count their bodies. A text of under 256 KiB, or of which
 * kernels are less than half, gives a whole module. */

/// As zl_parse.
ZL_API zl_status zl_outline(const char *text, size_t size, const zl_parse_options *options,
                            zl_module **module, zl_error **error);
ZL_API zl_status zl_outline_file(const char *path, const zl_parse_options *options, zl_module **module,
                                 zl_error **error);
/// As zl_image_link. With `borrow`, the module keeps no copy of the data from which the image was opened, so
/// that must outlive the module and its programs. A file's is always copied.
ZL_API zl_status zl_outline_image(const zl_image *image, bool borrow, zl_module **module, zl_error **error);

/* The disk cache lies in ZL_CACHE_DIR, or else in zl/ under XDG_CACHE_HOME or ~/.cache. ZL_CACHE_DIR=off
 * turns it off, and ZL_CACHE_SIZE (such as 500M or 2G; default 1G) limits it. One user's processes may
 * share it. It holds native code, so zl uses no folder or entry that others can write, or that another user
 * than root owns. It logs that once as an error, and the calls below fail for such a folder. */

typedef struct zl_cache_info {
    size_t size; ///< Set to sizeof(zl_cache_info).
    uint64_t entry_count, bytes, limit_bytes;
} zl_cache_info;

/// Gives the cache's folder, which is empty text if the cache is off, and its use. Either may be NULL.
ZL_API zl_status zl_cache_measure(zl_bytes **folder, zl_cache_info *info, zl_error **error);

/// Removes zl's entries, and nothing else in the folder.
ZL_API zl_status zl_cache_clear(zl_error **error);

/// Called as each kernel is finished, from any thread, one call at a time. `error` is NULL, or is borrowed
/// and says why the kernel was not compiled. Return false to start no more kernels, which is no failure.
typedef bool (*zl_progress_function)(void *user, size_t done, size_t total, const char *kernel,
                                     const zl_error *error);

/// Compiles the module's kernels into the cache, in parallel, so that zl_jit finds them. It needs no device:
/// the options name the target. It goes on past a kernel that fails, and then returns the first failure.
ZL_API zl_status zl_cache_fill(const zl_module *module, const zl_lower_options *options,
                               zl_progress_function progress, void *user, zl_error **error);

#ifdef __cplusplus
}
#endif
#endif
