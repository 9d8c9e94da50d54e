/* Before stage one: CUDA C++ source becomes PTX, through a compiler that is found at run time. The source is
 * trusted, as it is by any compiler: it can include every file that the process can read. See common.h for
 * the rules. */
#ifndef ZL_SOURCE_H
#define ZL_SOURCE_H

#include "zl/common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct zl_compilation zl_compilation; ///< PTX, with its compiler's messages. Threads may share it.

typedef struct zl_source_options {
    size_t size;      ///< Set to sizeof(zl_source_options).
    const char *name; ///< What messages call the text. Default: "source.cu", or the path of a file.
    /// "nvrtc", "nvcc" or "clang", or the path of libnvrtc.so, an nvcc or a clang. Default: ZL_CUDA_COMPILER,
    /// and without that the first of the three that works. Source that NVRTC rejects then goes on to the
    /// next. None needs a toolkit: zl supplies the headers that NVRTC and clang lack.
    const char *compiler;
    /// Where to look for libnvrtc.so before the usual places, such as in NVIDIA's Python wheel. It does not
    /// choose the compiler. CUDA's headers are looked for in ../include beside it. Default: ZL_NVRTC_LIBRARY.
    const char *nvrtc_library;
    const char *architecture; ///< Of the PTX: "sm_80" (the default) and its kin. "compute_80" is the same.
    const char *const *include_paths;
    size_t include_path_count;
    const char *const *defines; ///< "NAME" or "NAME=VALUE".
    size_t define_count;
    /// One argument each, as nvcc spells them, such as "--use_fast_math", "-lineinfo" or "-std=c++20". For
    /// clang the usual ones are translated, and the rest are passed on as they are.
    const char *const *flags;
    size_t flag_count;
    /// Kernels as C++ names them, such as "sum<float, 256>" or "ns::scale". Templates are instantiated, and
    /// zl_compilation_lowered_name gives the names that the PTX has for them.
    const char *const *name_expressions;
    size_t name_expression_count;
    bool relocatable; ///< Keep device functions and variables visible or extern, for zl_link.
    bool uncached;    ///< Neither read nor write the disk cache (see jit.h).
} zl_source_options;

/// Compiles `size` bytes of source, which need no NUL after them. Rejected source gives ZL_ERROR_COMPILE with
/// the place of the first error, and the rest of the compiler's output in its hint. With no compiler that
/// works it gives ZL_ERROR_UNSUPPORTED, and the hint says what to install.
ZL_API zl_status zl_source_compile(const char *text, size_t size, const zl_source_options *options,
                                   zl_compilation **compilation, zl_error **error);
/// "Quoted" headers are looked for beside the file first, as they are in the working folder for text.
ZL_API zl_status zl_source_compile_file(const char *path, const zl_source_options *options,
                                        zl_compilation **compilation, zl_error **error);

/// Names the compiler that these options would use, such as "NVRTC 13.0 (/usr/local/cuda/lib64/libnvrtc.so)".
/// The first word is "NVRTC", "nvcc" or "clang". It is tried on an empty kernel first.
ZL_API zl_status zl_source_compiler(const zl_source_options *options, zl_bytes **description,
                                    zl_error **error);

// The strings live as long as the compilation.
ZL_API const char *zl_compilation_ptx(const zl_compilation *compilation);
/// The compiler's warnings, or "". They are kept in the cache with the PTX.
ZL_API const char *zl_compilation_warnings(const zl_compilation *compilation);
/// The name in the PTX for one of `name_expressions`, by its index. NULL past the end.
ZL_API const char *zl_compilation_lowered_name(const zl_compilation *compilation, size_t index);
/// The path of each header, and of any other file but the source that the compiler read. Under NVRTC, which
/// does not say, it is each file that an #include could reach. NULL past the end.
ZL_API const char *zl_compilation_input(const zl_compilation *compilation, size_t index);
/// Whether it came from the disk cache.
ZL_API bool zl_compilation_was_cached(const zl_compilation *compilation);
ZL_API void zl_compilation_free(zl_compilation *compilation);

#ifdef __cplusplus
}
#endif
#endif
