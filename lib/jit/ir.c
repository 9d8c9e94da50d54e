// LLVM IR becomes PTX, through the disk cache, and then a module.
#include "jit/ir.h"

#include "cache/cache.h"
#include "jit/outline.h"
#include "jit/unit.h"
#include "lower/import/import.h"
#include "support/compiling.h"
#include "support/file.h"
#include "support/log.h"
#include "support/sized.h"

enum { MAX_IR_BYTES = 256 << 20 };

static zl_status make_ptx(const void *ir, size_t size, zl_ir_options *options, zl_bytes **ptx,
                          zl_error **error) {
    if (!options->name) options->name = "<ir>";
    if (options->architecture && !*options->architecture) options->architecture = NULL;
    zli_place place = {options->name};
    if (size > MAX_IR_BYTES)
        return zli_fail_at(error, ZL_ERROR_LIMIT, &place, "the IR has %zu bytes, and the limit is %d", size,
                           MAX_IR_BYTES);
    if (!size) return zli_fail_at(error, ZL_ERROR_COMPILE, &place, "the IR is empty");
    zli_hash key;
    bool cached = !options->uncached && zli_cache_is_on() && zli_build_key(&key);
    if (cached) {
        zli_hash_add_string(&key, "ir");
        zli_hash_add_string(&key, options->name);
        zli_hash_add_string(&key, options->architecture ? options->architecture : "");
        zli_hash_add_number(&key, options->unoptimized);
        zli_hash_add(&key, ir, size);
    }
    zli_text saved = {0};
    if (cached && zli_cache_get(key, &saved)) {
        zli_log(ZL_LOG_INFO, "read the PTX of %s from the cache", options->name);
        return zli_text_finish(&saved, ptx, error);
    }
    zli_text_free(&saved);
    zli_compiling stretch = zli_compiling_begin();
    zl_status status = zli_import(ir, size, options, ptx, error);
    zli_compiling_end(stretch, "convert LLVM IR", NULL);
    if (!status && cached) zli_cache_put(key, zl_bytes_data(*ptx), zl_bytes_size(*ptx));
    return status;
}

zl_status zli_outline_ir(const void *ir, size_t size, zl_ir_options options, zl_module **module,
                         zl_error **error) {
    zl_bytes *ptx = NULL;
    zl_status status = make_ptx(ir, size, &options, &ptx, error);
    if (!status)
        status = zli_outline_text(zl_bytes_data(ptx), zl_bytes_size(ptx), options.name, !options.uncached,
                                  module, error);
    zl_bytes_free(ptx);
    return status;
}

static zl_status parse(const void *ir, size_t size, zl_ir_options options, zl_module **module,
                       zl_error **error) {
    zl_bytes *ptx = NULL;
    zl_status status = make_ptx(ir, size, &options, &ptx, error);
    zl_parse_options named = {sizeof named, options.name};
    if (!status) status = zl_parse(zl_bytes_data(ptx), zl_bytes_size(ptx), &named, module, error);
    zl_bytes_free(ptx);
    return status;
}

zl_status zl_parse_ir(const void *ir, size_t size, const zl_ir_options *options, zl_module **module,
                      zl_error **error) {
    if (module) *module = NULL;
    if (!module || (!ir && size))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "zl_parse_ir needs IR and a place for the module");
    zl_ir_options chosen;
    zl_status status =
        zli_read_options(ZLI_SIZED(zl_ir_options, memory_limit_bytes), options, &chosen, error);
    return status ? status : parse(ir, size, chosen, module, error);
}

zl_status zl_parse_ir_file(const char *path, const zl_ir_options *options, zl_module **module,
                           zl_error **error) {
    if (module) *module = NULL;
    if (!module || !path)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "zl_parse_ir_file needs a path and a place for the module");
    zl_ir_options chosen;
    zli_text ir = {0};
    zl_status status =
        zli_read_options(ZLI_SIZED(zl_ir_options, memory_limit_bytes), options, &chosen, error);
    if (!status) status = zli_file_read(path, MAX_IR_BYTES, &ir, error);
    if (!status && !chosen.name) chosen.name = path;
    if (!status) status = parse(ir.data, ir.size, chosen, module, error);
    zli_text_free(&ir);
    return status;
}
