/* Texture and surface references, which CUDA 12 dropped. Each is a variable that holds an object's handle. clang has
 * attributes that put it on the device. NVRTC puts it there because zl gives it -default-device. */
#pragma once
#include "zl-base.cuh"

#if !defined(__CUDACC_RTC__) && defined(__clang__)
#define ZL_REFERENCE(kind) __attribute__((device_builtin_##kind##_type))
#define ZL_HANDLE(reference) ({ unsigned long long handle; asm("mov.b64 %0, %1;" : "=l"(handle) : "l"(reference)); handle; })
#else
#define ZL_REFERENCE(kind)
#define ZL_HANDLE(reference) reference.handle
#endif

extern "C++" {
template <class Texel, int geometry = 1, cudaTextureReadMode mode = cudaReadModeElementType>
struct ZL_REFERENCE(texture) texture { unsigned long long handle; };
template <class Texel, int geometry = 1> struct ZL_REFERENCE(surface) surface { unsigned long long handle; };

namespace zl_cuda {
template <class Texel, cudaTextureReadMode mode, class = void> struct read_as : same<Texel> {};
template <class Texel, class Void> struct read_as<Texel, cudaReadModeNormalizedFloat, Void> : same<float> {};
#define ZL_NORMALIZED(name, count)                                                                           \
    template <> struct read_as<name##count, cudaReadModeNormalizedFloat> : same<float##count> {};            \
    template <> struct read_as<u##name##count, cudaReadModeNormalizedFloat> : same<float##count> {};
ZL_NORMALIZED(char, 1) ZL_NORMALIZED(char, 2) ZL_NORMALIZED(char, 4)
ZL_NORMALIZED(short, 1) ZL_NORMALIZED(short, 2) ZL_NORMALIZED(short, 4)
} // namespace zl_cuda

#define ZL_TEXTURE_REFERENCE(name)                                                                           \
    template <class Texel, int geometry, cudaTextureReadMode mode, class... Place>                           \
    ZL_DEVICE typename zl_cuda::read_as<Texel, mode>::type name(texture<Texel, geometry, mode> reference, Place... place) { \
        return name<typename zl_cuda::read_as<Texel, mode>::type>(ZL_HANDLE(reference), place...);           \
    }
#define ZL_TEXTURE_REFERENCES(name) ZL_TEXTURE_REFERENCE(name) ZL_TEXTURE_REFERENCE(name##Lod) ZL_TEXTURE_REFERENCE(name##Grad)
ZL_TEXTURE_REFERENCE(tex1Dfetch) ZL_TEXTURE_REFERENCES(tex1D) ZL_TEXTURE_REFERENCES(tex2D) ZL_TEXTURE_REFERENCES(tex3D)
ZL_TEXTURE_REFERENCES(tex1DLayered) ZL_TEXTURE_REFERENCES(tex2DLayered)
ZL_TEXTURE_REFERENCES(texCubemap) ZL_TEXTURE_REFERENCES(texCubemapLayered)

#define ZL_WITH_SURFACE template <class Type, int geometry, class... Place> ZL_DEVICE
#define ZL_SURFACE_REFERENCE(name)                                                                           \
    ZL_WITH_SURFACE Type name##read(surface<void, geometry> reference, Place... place) {                     \
        return name##read<Type>(ZL_HANDLE(reference), place...);                                             \
    }                                                                                                        \
    ZL_WITH_SURFACE void name##read(Type *value, surface<void, geometry> reference, Place... place) {        \
        *value = name##read<Type>(ZL_HANDLE(reference), place...);                                           \
    }                                                                                                        \
    ZL_WITH_SURFACE void name##write(Type value, surface<void, geometry> reference, Place... place) {        \
        name##write(value, ZL_HANDLE(reference), place...);                                                  \
    }
ZL_SURFACE_REFERENCE(surf1D) ZL_SURFACE_REFERENCE(surf2D) ZL_SURFACE_REFERENCE(surf3D)
ZL_SURFACE_REFERENCE(surf1DLayered) ZL_SURFACE_REFERENCE(surf2DLayered)
}
