// What a client hands over to load, told apart by its content, and the log buffers that come with it.
#include "driver/driver.h"

#include <stdio.h>
#include <string.h>

CUresult zli_jit_log_open(jit_log *log, unsigned count, const CUjit_option *options, void **values) {
    *log = (jit_log){0};
    REQUIRE(!count || (options && values));
    for (unsigned i = 0; i < count; i++) {
        switch (options[i]) {
        case CU_JIT_ERROR_LOG_BUFFER: log->errors = values[i]; break;
        case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: log->error_size = &values[i]; break;
        case CU_JIT_INFO_LOG_BUFFER: log->notes = values[i]; break;
        case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: log->note_size = &values[i]; break;
        case CU_JIT_WALL_TIME: values[i] = NULL; break; // Kernels are compiled later, at their launch.
        case CU_JIT_GLOBAL_SYMBOL_COUNT:
            if (values[i]) return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "zl cannot bind names to host addresses");
            break;
        default: break; // The rest tune NVIDIA's compiler, and change no result.
        }
    }
    // A size is an unsigned in a pointer's place, and the bits above it may be anything.
    if (log->errors && log->error_size) log->error_capacity = (unsigned)(uintptr_t)*log->error_size;
    if (log->error_capacity) *log->errors = '\0';
    if (log->notes && log->note_size && (unsigned)(uintptr_t)*log->note_size) *log->notes = '\0';
    if (log->error_size) *log->error_size = NULL;
    if (log->note_size) *log->note_size = NULL;
    return CUDA_SUCCESS;
}

CUresult zli_jit_check(const jit_log *log, zl_status status) {
    if (status && log && log->error_capacity) {
        snprintf(log->errors, log->error_capacity, "%s", zl_error_text(zli_error));
        *log->error_size = as_pointer(strlen(log->errors));
    }
    CUresult result = zli_check(NULL, status);
    return status == ZL_ERROR_LIMIT ? CUDA_ERROR_INVALID_PTX : result;
}

CUresult zli_source_read(const void *image, const jit_log *log, source *read) {
    *read = (source){0};
    REQUIRE(image);
    return zli_jit_check(log, zl_parse(image, strlen(image), NULL, &read->module, &zli_error));
}

CUresult zli_source_read_file(const char *path, const jit_log *log, source *read) {
    *read = (source){0};
    REQUIRE(path);
    return zli_jit_check(log, zl_parse_file(path, NULL, &read->module, &zli_error));
}

void zli_source_free(source *unused) {
    zl_module_free(unused->module);
    zl_code_free(unused->code);
    *unused = (source){0};
}
