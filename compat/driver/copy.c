// Copies and fills. Each is a case of the most general one, and the forms without a stream use the default
// one.
#include "driver/driver.h"

// The cpu device would take any address, and crash on a wrong one, where CUDA returns an error.
static CUresult check_on_device(CUdeviceptr address) {
    zl_memory_info info = {.size = sizeof info};
    if (zl_memory_find(as_pointer(address), &info)) return CUDA_SUCCESS;
    return REFUSE(CUDA_ERROR_INVALID_VALUE, "0x%llx is not in memory that the device has", address);
}

static bool is_device_only(CUdeviceptr address) {
    zl_memory_info info = {.size = sizeof info};
    return zl_memory_find(as_pointer(address), &info) && info.kind == ZL_MEMORY_DEVICE;
}

// As in CUDA, a call without a stream waits unless the host can see neither end.
static CUresult finish(CUresult queued, CUdeviceptr to, CUdeviceptr from) {
    TRY(queued);
    return is_device_only(to) && is_device_only(from) ? CUDA_SUCCESS : zli_cuStreamSynchronize(NULL);
}

// ---- Copies in one dimension

CUresult zli_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    TRY(zli_stream(stream, &stream));
    if (!bytes) return CUDA_SUCCESS;
    REQUIRE(to && from);
    work item = {CU_GRAPH_NODE_TYPE_MEMCPY, .copy = {as_pointer(to), as_pointer(from), .rows = {bytes, 1}}};
    return zli_submit(stream, &item);
}

CUresult zli_cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    if (bytes) TRY(check_on_device(to));
    return zli_cuMemcpyAsync(to, as_address(from), bytes, stream);
}

CUresult zli_cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    if (bytes) TRY(check_on_device(from));
    return zli_cuMemcpyAsync(as_address(to), from, bytes, stream);
}

CUresult zli_cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    if (bytes) TRY(check_on_device(to));
    return zli_cuMemcpyDtoHAsync_v2(as_pointer(to), from, bytes, stream);
}

CUresult zli_cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                               size_t bytes, CUstream stream) {
    TRY(zli_usable(to_context));
    TRY(zli_usable(from_context));
    return zli_cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}

CUresult zli_cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return finish(zli_cuMemcpyAsync(to, from, bytes, NULL), to, from);
}

CUresult zli_cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    return finish(zli_cuMemcpyHtoDAsync_v2(to, from, bytes, NULL), 0, 0);
}

CUresult zli_cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
    return finish(zli_cuMemcpyDtoHAsync_v2(to, from, bytes, NULL), 0, 0);
}

CUresult zli_cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return finish(zli_cuMemcpyDtoDAsync_v2(to, from, bytes, NULL), to, from);
}

CUresult zli_cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                          size_t bytes) {
    TRY(zli_cuCtxSynchronize_v2(to_context));
    TRY(zli_cuCtxSynchronize_v2(from_context));
    return finish(zli_cuMemcpyPeerAsync(to, to_context, from, from_context, bytes, NULL), 0, 0);
}

// ---- Copies in two and three dimensions

typedef struct side {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, z, pitch, height;
} side;

// Gives the address of the box's first byte.
static CUresult locate(const side *end, const CUDA_MEMCPY3D *box, char **first) {
    if (end->type == CU_MEMORYTYPE_ARRAY)
        return LOSE(zli_current(), CUDA_ERROR_NOT_SUPPORTED, "zl has no texture arrays");
    REQUIRE_THAT(end->type >= CU_MEMORYTYPE_HOST && end->type <= CU_MEMORYTYPE_UNIFIED,
                 "there is no memory type %d", end->type);
    REQUIRE_THAT((box->Height == 1 && box->Depth == 1) || end->pitch >= end->x + box->WidthInBytes,
                 "a row ends past its pitch");
    REQUIRE_THAT(box->Depth == 1 || end->height >= end->y + box->Height,
                 "the rows end past the height of a slice");
    CUdeviceptr base = end->type == CU_MEMORYTYPE_HOST ? as_address(end->host) : end->device;
    REQUIRE(base);
    if (end->type == CU_MEMORYTYPE_DEVICE) TRY(check_on_device(base));
    *first = as_pointer(base + (end->z * end->height + end->y) * end->pitch + end->x);
    return CUDA_SUCCESS;
}

#define SIDE(box, end)                                                                                       \
    {(box)->end##MemoryType, (box)->end##Host, (box)->end##Device, (box)->end##XInBytes,                     \
     (box)->end##Y,          (box)->end##Z,    (box)->end##Pitch,  (box)->end##Height}

// Where a piece of the box starts, counted from the box's first byte. Pieces are whole slices, or single
// rows.
static size_t piece_offset(const side *end, const CUDA_MEMCPY3D *box, rows piece, size_t index) {
    size_t row = index * piece.count;
    return (row / box->Height * end->height + row % box->Height) * end->pitch;
}

static size_t extent(const side *end, const CUDA_MEMCPY3D *box) {
    return ((box->Depth - 1) * end->height + box->Height - 1) * end->pitch + box->WidthInBytes;
}

/* The box may overlap itself. Provided that each piece has the same layout on both sides, none overwrites the
 * source of a later one if those that move down go first to last, and those that move up last to first. */
static CUresult copy_pieces(CUstream stream, const CUDA_MEMCPY3D *box, char *to_first,
                            const char *from_first) {
    side to = SIDE(box, dst), from = SIDE(box, src);
    bool may_overlap = as_address(to_first) < as_address(from_first) + extent(&from, box) &&
                       as_address(from_first) < as_address(to_first) + extent(&to, box);
    rows piece = {box->WidthInBytes, may_overlap && to.pitch != from.pitch ? 1 : box->Height};
    size_t count = box->Height * box->Depth / piece.count;
    for (size_t step = 0; step < 2 * count; step++) {
        bool is_backward = step >= count;
        size_t index = is_backward ? 2 * count - 1 - step : step;
        char *piece_to = to_first + piece_offset(&to, box, piece, index);
        const char *piece_from = from_first + piece_offset(&from, box, piece, index);
        bool moves_up = may_overlap && as_address(piece_to) > as_address(piece_from);
        work item = {CU_GRAPH_NODE_TYPE_MEMCPY, .copy = {piece_to, piece_from, to.pitch, from.pitch, piece}};
        if (moves_up == is_backward) TRY(zli_submit(stream, &item));
    }
    return CUDA_SUCCESS;
}

CUresult zli_cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *box, CUstream stream) {
    REQUIRE(box);
    TRY(zli_stream(stream, &stream));
    if (!box->WidthInBytes || !box->Height || !box->Depth) return CUDA_SUCCESS;
    side to = SIDE(box, dst), from = SIDE(box, src);
    char *to_first = NULL, *from_first = NULL;
    TRY(locate(&to, box, &to_first));
    TRY(locate(&from, box, &from_first));
    bool has_gaps = box->Depth > 1 && (to.height != box->Height || from.height != box->Height);
    if (has_gaps) return copy_pieces(stream, box, to_first, from_first);
    rows size = {box->WidthInBytes, box->Height * box->Depth};
    return zli_submit(stream, &(work){CU_GRAPH_NODE_TYPE_MEMCPY,
                                      .copy = {to_first, from_first, to.pitch, from.pitch, size}});
}

CUresult zli_cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *area, CUstream stream) {
    REQUIRE(area);
#define SAME(field) .field = area->field
#define SAME_SIDE(end)                                                                                       \
    SAME(end##XInBytes), SAME(end##Y), SAME(end##MemoryType), SAME(end##Host), SAME(end##Device),            \
        SAME(end##Pitch)
    CUDA_MEMCPY3D box = {SAME_SIDE(src), SAME_SIDE(dst), SAME(WidthInBytes), SAME(Height), .Depth = 1};
    return zli_cuMemcpy3DAsync_v2(&box, stream);
}

CUresult zli_cuMemcpy3D_v2(const CUDA_MEMCPY3D *box) {
    return finish(zli_cuMemcpy3DAsync_v2(box, NULL), 0, 0);
}
CUresult zli_cuMemcpy2D_v2(const CUDA_MEMCPY2D *area) {
    return finish(zli_cuMemcpy2DAsync_v2(area, NULL), 0, 0);
}
CUresult zli_cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *area) { return zli_cuMemcpy2D_v2(area); }

// ---- Fills

static CUresult fill(CUdeviceptr to, size_t pitch, uint32_t pattern, size_t pattern_bytes, size_t width,
                     size_t height, CUstream stream) {
    TRY(zli_stream(stream, &stream));
    if (!width || !height) return CUDA_SUCCESS;
    TRY(check_on_device(to));
    REQUIRE_THAT(width <= SIZE_MAX / pattern_bytes, "the width is too large");
    work item = {CU_GRAPH_NODE_TYPE_MEMSET,
                 .fill = {as_pointer(to), pitch, pattern_bytes, pattern, {width * pattern_bytes, height}}};
    return zli_submit(stream, &item);
}

#define FILLS(bits, type)                                                                                    \
    CUresult zli_cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, type value, size_t width,            \
                                          size_t height, CUstream stream) {                                  \
        return fill(to, pitch, value, sizeof value, width, height, stream);                                  \
    }                                                                                                        \
    CUresult zli_cuMemsetD##bits##Async(CUdeviceptr to, type value, size_t count, CUstream stream) {         \
        return fill(to, 0, value, sizeof value, count, 1, stream);                                           \
    }                                                                                                        \
    CUresult zli_cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, type value, size_t width,              \
                                        size_t height) {                                                     \
        return finish(fill(to, pitch, value, sizeof value, width, height, NULL), to, to);                    \
    }                                                                                                        \
    CUresult zli_cuMemsetD##bits##_v2(CUdeviceptr to, type value, size_t count) {                            \
        return finish(fill(to, 0, value, sizeof value, count, 1, NULL), to, to);                             \
    }
FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)
