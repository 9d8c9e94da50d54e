/* PyCUDA's names for doubles and complex numbers in textures and surfaces, which hold their bits as integers. It is
 * zl's own, for kernels that were written for PyCUDA. */
#pragma once
#include "pycuda-complex.hpp"
#if defined(__clang__) && !defined(__CUDACC_RTC__)
extern "C++" {
#include "zl-textures.cuh"
}
#endif
#if __CUDACC_VER_MAJOR__ >= 12
#include "zl-references.cuh"
#endif

extern "C++" {
typedef float fp_tex_float;
typedef int2 fp_tex_double;
typedef uint2 fp_tex_cfloat;
typedef int4 fp_tex_cdouble;

namespace zl_cuda {
ZL_DEVICE float from_texel(float x) { return x; }
ZL_DEVICE double from_texel(int2 bits) { return __hiloint2double(bits.y, bits.x); }
ZL_DEVICE pycuda::complex<float> from_texel(uint2 bits) { return {__uint_as_float(bits.x), __uint_as_float(bits.y)}; }
ZL_DEVICE pycuda::complex<double> from_texel(int4 bits) { return {from_texel(int2{bits.x, bits.y}), from_texel(int2{bits.z, bits.w})}; }
ZL_DEVICE float to_texel(float x) { return x; }
ZL_DEVICE int2 to_texel(double x) { return {__double2loint(x), __double2hiint(x)}; }
ZL_DEVICE uint2 to_texel(pycuda::complex<float> z) { return {__float_as_uint(z.real()), __float_as_uint(z.imag())}; }
ZL_DEVICE int4 to_texel(pycuda::complex<double> z) {
    const int2 re = to_texel(z.real()), im = to_texel(z.imag());
    return {re.x, re.y, im.x, im.y};
}
} // namespace zl_cuda

#define ZL_FP_TEXTURE(name)                                                                                  \
    template <class Texel, int geometry, cudaTextureReadMode mode, class... Place>                           \
    ZL_DEVICE decltype(zl_cuda::from_texel(Texel())) fp_##name(texture<Texel, geometry, mode> reference, Place... place) { \
        return zl_cuda::from_texel(name(reference, place...));                                               \
    }
ZL_FP_TEXTURE(tex1Dfetch) ZL_FP_TEXTURE(tex2D) ZL_FP_TEXTURE(tex2DLayered) ZL_FP_TEXTURE(tex3D)

// Here x counts elements, not bytes.
#define ZL_FP_SURFACE(name)                                                                                  \
    template <class Type, int geometry, class... Place>                                                      \
    ZL_DEVICE void fp_##name##write(Type value, surface<void, geometry> reference, int x, Place... place) {  \
        name##write(zl_cuda::to_texel(value), reference, int(x * sizeof value), place...);                   \
    }                                                                                                        \
    template <class Type, int geometry, class... Place>                                                      \
    ZL_DEVICE void fp_##name##read(Type *value, surface<void, geometry> reference, int x, Place... place) {  \
        decltype(zl_cuda::to_texel(*value)) texel;                                                           \
        name##read(&texel, reference, int(x * sizeof texel), place...);                                      \
        *value = zl_cuda::from_texel(texel);                                                                 \
    }
ZL_FP_SURFACE(surf2DLayered) ZL_FP_SURFACE(surf3D)
}
