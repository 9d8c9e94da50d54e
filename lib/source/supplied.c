#include "source/supplied.h"

#include "support/memory.h"

#define EMPTY(name, compilers) {name, "", compilers}
#define C_HEADER(name) EMPTY(name ".h", ZLI_FOR_NVRTC), EMPTY("c" name, ZLI_FOR_NVRTC)
#define FOR_HOST(name) EMPTY(name, ZLI_FOR_NVRTC)
#define IN_CORE(name) EMPTY(name ".h", ZLI_FOR_CLANG)
#define SAME_AS(name, other) {name ".h", "#include <" other ".h>\n", ZLI_FOR_CLANG}

// clang-format off
static const zli_supplied aliases[] = {
    // Under NVRTC, the implicit header has all of these that a kernel can use.
    C_HEADER("assert"), C_HEADER("ctype"), C_HEADER("errno"), C_HEADER("limits"),
    C_HEADER("math"), C_HEADER("stdarg"), C_HEADER("stdbool"), C_HEADER("stddef"), C_HEADER("stdint"),
    C_HEADER("stdio"), C_HEADER("stdlib"), C_HEADER("string"), C_HEADER("time"),
    EMPTY("alloca.h", ZLI_FOR_NVRTC), EMPTY("initializer_list", ZLI_FOR_NVRTC), EMPTY("memory.h", ZLI_FOR_NVRTC),
    EMPTY("new", ZLI_FOR_NVRTC), EMPTY("sys/types.h", ZLI_FOR_NVRTC),
    {"cfloat", "#include <float.h>\n", ZLI_FOR_NVRTC}, {"cinttypes", "#include <inttypes.h>\n", ZLI_FOR_NVRTC},
    // Only host code uses these, and zl leaves that out.
    FOR_HOST("chrono"), FOR_HOST("exception"), FOR_HOST("fstream"), FOR_HOST("iomanip"), FOR_HOST("iostream"),
    FOR_HOST("iterator"), FOR_HOST("list"), FOR_HOST("map"), FOR_HOST("memory"), FOR_HOST("mutex"),
    FOR_HOST("numeric"), FOR_HOST("queue"), FOR_HOST("random"), FOR_HOST("set"), FOR_HOST("sstream"),
    FOR_HOST("stdexcept"), FOR_HOST("string"), FOR_HOST("sys/time.h"), FOR_HOST("thread"), FOR_HOST("unistd.h"),
    FOR_HOST("unordered_map"), FOR_HOST("vector"),
    FOR_HOST("bitset"), FOR_HOST("deque"), FOR_HOST("iosfwd"), FOR_HOST("istream"), FOR_HOST("omp.h"),
    FOR_HOST("ostream"), FOR_HOST("stack"), FOR_HOST("unordered_set"),
    EMPTY("cuda_profiler_api.h", ZLI_FOR_NVRTC | ZLI_FOR_CLANG),
    IN_CORE("builtin_types"), IN_CORE("host_defines"), IN_CORE("sm_20_atomic_functions"),
    IN_CORE("sm_30_intrinsics"), IN_CORE("sm_32_intrinsics"), IN_CORE("sm_60_atomic_functions"),
    IN_CORE("sm_61_intrinsics"), IN_CORE("texture_fetch_functions"), IN_CORE("texture_types"),
    IN_CORE("curand"), IN_CORE("device_atomic_functions"), IN_CORE("device_functions"),
    IN_CORE("device_launch_parameters"), IN_CORE("math_functions"), IN_CORE("vector_functions"),
    IN_CORE("vector_types"),
    SAME_AS("cuda_runtime_api", "cuda_runtime"), SAME_AS("cuda_device_runtime_api", "cuda_runtime"),
    SAME_AS("driver_types", "cuda_runtime"), SAME_AS("cooperative_groups/memcpy_async", "cooperative_groups"),
    SAME_AS("cooperative_groups/reduce", "cooperative_groups"), SAME_AS("cooperative_groups/scan", "cooperative_groups"),
};
// clang-format on

const zli_supplied *zli_supplied_next(zli_compiler_kind kind, size_t *cursor) {
    for (;; ++*cursor) {
        const zli_supplied *each = *cursor < ZLI_COUNT(aliases)
                                       ? &aliases[*cursor]
                                       : &zli_supplied_files[*cursor - ZLI_COUNT(aliases)];
        if (!each->name) return NULL;
        if (!(each->compilers & 1U << kind)) continue;
        ++*cursor;
        return each;
    }
}

// A kernel that mentions none of a part's words need not wait for it, and the implicit header has every part.
const char *zli_supplied_prelude(zli_request *request) {
    static const struct {
        const char *header, *words[8];
    } parts[] = {
        {"zl-textures.cuh",
         {"cudaTexture", "cudaSurface", "tex1D", "tex2D", "tex3D", "surf1D", "surf2D", "surf3D"}},
        {"zl-rounding.cuh", {"_rn", "_rz", "_rd", "_ru"}},
        {"zl-scopes.cuh", {"_block", "_system"}},
        {"zl-simd.cuh", {"__v", "__dp"}},
        {"cuda_runtime.h", {"<<<"}},
    };
    bool has_own_headers = request->include_paths.count || strstr(request->source, "include \"");
    const char *text = "#include <zl-core.cuh>\n";
    if (request->has_implicit_header)
        return zli_request_format(request, "%s#include <" ZLI_IMPLICIT_HEADER ">\n%s", text,
                                  request->has_references ? "#include <" ZLI_REFERENCES_HEADER ">\n" : "");
    for (size_t i = 0; i < ZLI_COUNT(parts); i++) {
        bool is_mentioned = has_own_headers;
        for (size_t w = 0; w < ZLI_COUNT(parts[i].words) && parts[i].words[w]; w++)
            is_mentioned = is_mentioned || strstr(request->source, parts[i].words[w]);
        if (is_mentioned) text = zli_request_format(request, "%s#include <%s>\n", text, parts[i].header);
    }
    return text;
}

static bool has_any(const char *log, const char *const *phrases) {
    while (*phrases && !strstr(log, *phrases)) phrases++;
    return *phrases;
}

// Source may have its own `texture` or `surface`, as a ray tracer does, so those come only when they are
// missed.
bool zli_supplied_add(zli_request *request, zli_compiler_kind kind, const char *log) {
    static const char *const names[] = {
        "undeclared identifier", "unknown type name",  " named '", "no matching function",
        "__device__ function",   "undefined template", NULL};
    static const char *const references[] = {"texture is not a template", "surface is not a template",
                                             "no template named 'texture'", "no template named 'surface'",
                                             NULL};
    if (kind == ZLI_NVCC) return false;
    if (!request->has_references && has_any(log, references))
        request->has_references = true;
    else if (request->has_implicit_header || (kind == ZLI_CLANG && !has_any(log, names)))
        return false;
    request->has_implicit_header = true;
    return true;
}
