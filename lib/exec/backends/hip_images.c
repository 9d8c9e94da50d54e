// Descriptors for the image instructions of AMD's GPUs. HIP makes them, for a texture object over zl's
// memory.
#include "exec/backends/hip_images.h"

#include "code/chips.h"
#include "support/environment.h"
#include "support/memory.h"

#include <string.h>

enum { HIP_ALIGNMENT = 256, SIDE_LIMIT = 16384, RESOURCE_PITCH_2D = 3, NORMALIZED_COORDINATES = 2 };
enum { SELECTOR_OF_W = 7 << 9 }; // In word 3 of an image's descriptor, on every chip.

typedef struct resource { // HIP_RESOURCE_DESC
    int type;
    uint64_t start;
    int format;
    unsigned channels;
    size_t width, height, pitch;
    int reserved[24];
} resource;

typedef struct sampling { // HIP_TEXTURE_DESC
    unsigned addressing[3], is_linear, flags;
    int zeros[21];
} sampling;

typedef struct texture_object { // How one starts. It lies in host memory.
    uint32_t image[8], unused[4], sampler[4];
} texture_object;

zli_hip_image_calls zli_hip_images;

// A hipArray_Format, or 0. HIP reads integers as normalised values unless it is told otherwise.
static int format_of(zli_encoding encoding) {
    switch (encoding) {
    case ZLI_ENCODING_UNORM8: return 0x01;
    case ZLI_ENCODING_UNORM16: return 0x02;
    case ZLI_ENCODING_SNORM8: return 0x08;
    case ZLI_ENCODING_SNORM16: return 0x09;
    case ZLI_ENCODING_FLOAT16: return 0x10;
    case ZLI_ENCODING_FLOAT32: return 0x20;
    default: return 0;
    }
}

static zli_addressing addressing_of(const zli_texture *texture, unsigned axis) {
    return texture->mode >> 2 * axis & 3;
}

/* Point sampling must be exact, and the hardware rounds coordinates and flushes subnormals. HIP gives every
 * axis the first one's addressing, and the border no colour. */
static bool suits_sampler(const zli_texture *texture) {
    bool has_colour = texture->border[0] | texture->border[1] | texture->border[2] | texture->border[3];
    return texture->mode & ZLI_MODE_LINEAR && addressing_of(texture, 0) == addressing_of(texture, 1) &&
           !(addressing_of(texture, 0) == ZLI_ADDRESS_BORDER && has_colour);
}

/* Only a 2D image can lie in memory that HIP did not lay out. RDNA 1 knows no pitch but the least aligned
 * one, and under HSA_OVERRIDE_GFX_VERSION it passes for a later chip. */
static bool suits_image(const zli_texture *texture) {
    return texture->axes == 2 && texture->levels == 1 && format_of(texture->encoding) &&
           !(texture->mode & (ZLI_MODE_SRGB | ZLI_MODE_CUBE | ZLI_MODE_LAYERED | ZLI_MODE_SURFACE)) &&
           texture->size[0] < SIDE_LIMIT && texture->size[1] < SIDE_LIMIT &&
           texture->start % HIP_ALIGNMENT == 0 &&
           texture->pitch == zli_align((uint64_t)texture->size[0] << texture->shift, HIP_ALIGNMENT);
}

static zl_status create(const zl_device *device, const zli_texture *texture, void **object) {
    resource texels = {RESOURCE_PITCH_2D, texture->start,   format_of(texture->encoding),
                       texture->channels, texture->size[0], texture->size[1],
                       texture->pitch};
    zli_addressing addressing = addressing_of(texture, 0);
    sampling rules = {{addressing, addressing, addressing},
                      true,
                      texture->mode & ZLI_MODE_NORMALIZED ? NORMALIZED_COORDINATES : 0};
    ZLI_GPU_RETURN(device, "make a texture object", NULL,
                   zli_hip_images.create(object, &texels, &rules, NULL));
}

// On every chip an image's descriptor starts with 40 bits of its address over 256.
static uint64_t address_in(const texture_object *object) {
    return ((uint64_t)(object->image[1] & 0xff) << 32 | object->image[0]) * HIP_ALIGNMENT;
}

void *zli_hip_image_create(zl_device *device, zli_texture *texture) {
    const zli_chip *chip = zli_nearest_chip(device->target);
    if (!chip || !zli_chip_has(chip, CHIP_IMAGES) || !zli_hip_images.create || !zli_hip_images.free)
        return NULL;
    if (!suits_sampler(texture) || !suits_image(texture) || !zli_switch_is_on("ZL_HIP_IMAGES", true))
        return NULL;
    void *made = NULL;
    if (create(device, texture, &made)) return NULL;
    const texture_object *object = made;
    // Given memory that it does not know, HIP makes the image elsewhere and reports success.
    if (address_in(object) != texture->start) {
        zli_hip_image_free(device, made);
        return NULL;
    }
    memcpy(texture->image, object->image, sizeof texture->image);
    memcpy(texture->sampler, object->sampler, sizeof texture->sampler);
    if (texture->channels < 4)
        texture->image[3] &= ~(uint32_t)SELECTOR_OF_W; // HIP's reads 1, and NVIDIA's 0.
    return made;
}

void zli_hip_image_free(zl_device *device, void *object) {
    zli_gpu_dispose(device, zli_hip_images.free, object);
}
