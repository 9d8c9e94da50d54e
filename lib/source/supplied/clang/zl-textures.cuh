// Reading textures, and reading and writing surfaces, through their objects.
#pragma once

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
enum {
    cudaTextureType1D = 1, cudaTextureType2D, cudaTextureType3D, cudaTextureTypeCubemap = 0xC,
    cudaTextureType1DLayered = 0xF1, cudaTextureType2DLayered, cudaTextureTypeCubemapLayered = 0xFC,
    cudaSurfaceType1D = 1, cudaSurfaceType2D, cudaSurfaceType3D, cudaSurfaceTypeCubemap = 0xC,
    cudaSurfaceType1DLayered = 0xF1, cudaSurfaceType2DLayered, cudaSurfaceTypeCubemapLayered = 0xFC,
};

namespace zl_cuda {
template <class Type, class = void> struct channel : same<Type> {};
template <class Type> struct channel<Type, decltype(void(Type::x))> : same<decltype(Type::x)> {};

template <class Type> ZL_DEVICE Type texel_of(words all) {
    typedef typename channel<Type>::type Channel;
    static_assert(sizeof(Channel) <= 4 && !__is_class(Channel), "a texel has 1, 2 or 4 floats, or integers of up to 32 bits");
    const Channel channels[] = {from_words<Channel>({all.x}), from_words<Channel>({all.y}),
                                from_words<Channel>({all.z}), from_words<Channel>({all.w})};
    Type texel;
    __builtin_memcpy(&texel, channels, sizeof texel);
    return texel;
}
} // namespace zl_cuda

#define ZL_LIST(...) __VA_ARGS__
// Operand 4 is the texture, and the coordinates follow it.
#define ZL_SAMPLE_AS(op, result, rest, ...)                                                                  \
    asm volatile(op ".v4." result rest ";" : ZL_WORDS("=r") : "l"(texture), __VA_ARGS__)
#define ZL_SAMPLE(op, rest, ...)                                                                             \
    if constexpr (__is_same(Channel, float)) ZL_SAMPLE_AS(op, "f32", rest, __VA_ARGS__);                     \
    else if constexpr (Channel(-1) < 0) ZL_SAMPLE_AS(op, "s32", rest, __VA_ARGS__);                          \
    else ZL_SAMPLE_AS(op, "u32", rest, __VA_ARGS__)
#define ZL_READER(name, parameters, ...)                                                                     \
    template <class Type> ZL_DEVICE Type name(cudaTextureObject_t texture, ZL_LIST parameters) {             \
        typedef typename zl_cuda::channel<Type>::type Channel;                                               \
        zl_cuda::words all;                                                                                  \
        __VA_ARGS__;                                                                                         \
        return zl_cuda::texel_of<Type>(all);                                                                 \
    }                                                                                                        \
    template <class Type, class... Place> ZL_DEVICE void name(Type *texel, cudaTextureObject_t texture, Place... place) { \
        *texel = name<Type>(texture, place...);                                                              \
    }
#define ZL_INTO " {%0, %1, %2, %3}, [%4, "
// Operand 5 is the level, and 6 to 11 are the gradients. `inputs` follow them.
#define ZL_GEOMETRY(name, geometry, parameters, place, Gradient, gradients, ...)                             \
    ZL_READER(name, parameters, const float level = 0; const float3 dx = {}, dy = {};                        \
              ZL_SAMPLE("tex." geometry, ".f32" ZL_INTO place "]", ZL_DETAIL, __VA_ARGS__))                  \
    ZL_READER(name##Lod, (ZL_LIST parameters, float level), const float3 dx = {}, dy = {};                   \
              ZL_SAMPLE("tex.level." geometry, ".f32" ZL_INTO place "], %5", ZL_DETAIL, __VA_ARGS__))        \
    ZL_READER(name##Grad, (ZL_LIST parameters, Gradient along_x, Gradient along_y), const float level = 0;   \
              const float3 dx = zl_cuda::from_words<float3>(zl_cuda::words_of(along_x));                     \
              const float3 dy = zl_cuda::from_words<float3>(zl_cuda::words_of(along_y));                     \
              ZL_SAMPLE("tex.grad." geometry, ".f32" ZL_INTO place "], " gradients, ZL_DETAIL, __VA_ARGS__))
#define ZL_DETAIL "f"(level), "f"(dx.x), "f"(dx.y), "f"(dx.z), "f"(dy.x), "f"(dy.y), "f"(dy.z)
#define ZL_GRADIENTS_1D "{%6}, {%9}"
#define ZL_GRADIENTS_2D "{%6, %7}, {%9, %10}"
#define ZL_GRADIENTS_3D "{%6, %7, %8, %8}, {%9, %10, %11, %11}"

ZL_READER(tex1Dfetch, (int x), ZL_SAMPLE("tex.1d", ".s32" ZL_INTO "{%5}]", "r"(x)))
ZL_GEOMETRY(tex1D, "1d", (float x), "{%12}", float, ZL_GRADIENTS_1D, "f"(x))
ZL_GEOMETRY(tex2D, "2d", (float x, float y), "{%12, %13}", float2, ZL_GRADIENTS_2D, "f"(x), "f"(y))
ZL_GEOMETRY(tex3D, "3d", (float x, float y, float z), "{%12, %13, %14, %14}", float4, ZL_GRADIENTS_3D, "f"(x), "f"(y), "f"(z))
ZL_GEOMETRY(tex1DLayered, "a1d", (float x, int layer), "{%12, %13}", float, ZL_GRADIENTS_1D, "r"(layer), "f"(x))
ZL_GEOMETRY(tex2DLayered, "a2d", (float x, float y, int layer), "{%12, %13, %14, %14}", float2, ZL_GRADIENTS_2D,
            "r"(layer), "f"(x), "f"(y))
ZL_GEOMETRY(texCubemap, "cube", (float x, float y, float z), "{%12, %13, %14, %14}", float4, ZL_GRADIENTS_3D,
            "f"(x), "f"(y), "f"(z))
ZL_GEOMETRY(texCubemapLayered, "acube", (float x, float y, float z, int layer), "{%12, %13, %14, %15}", float4,
            ZL_GRADIENTS_3D, "r"(layer), "f"(x), "f"(y), "f"(z))
#define ZL_GATHER(letter) { ZL_SAMPLE("tld4." #letter ".2d", ".f32" ZL_INTO "{%5, %6}]", "f"(x), "f"(y)); }
ZL_READER(tex2Dgather, (float x, float y, int which = 0),
          if (which == 0) ZL_GATHER(r) else if (which == 1) ZL_GATHER(g) else if (which == 2) ZL_GATHER(b) else ZL_GATHER(a))

#define ZL_SURFACE_LOAD(type, registers, geometry, mode, place, ...)                                         \
    asm volatile("suld.b." geometry type mode " " registers ", [%4, " place "];"                             \
                 : ZL_WORDS("=r") : "l"(surface), __VA_ARGS__ : "memory")
#define ZL_SURFACE_STORE(type, registers, geometry, mode, place, ...)                                        \
    asm volatile("sust.b." geometry type mode " [%4, " place "], " registers ";"                             \
                 :: ZL_WORDS("r"), "l"(surface), __VA_ARGS__ : "memory")
#define ZL_BY_MODE(access, geometry, ...)                                                                    \
    if (mode == cudaBoundaryModeZero) { ZL_BY_SIZE(Type, access, geometry, ".zero", __VA_ARGS__); }          \
    else if (mode == cudaBoundaryModeClamp) { ZL_BY_SIZE(Type, access, geometry, ".clamp", __VA_ARGS__); }   \
    else { ZL_BY_SIZE(Type, access, geometry, ".trap", __VA_ARGS__); }
#define ZL_SURFACE_PARAMETERS(parameters)                                                                    \
    cudaSurfaceObject_t surface, ZL_LIST parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap
#define ZL_SURFACE(name, parameters, ...)                                                                    \
    template <class Type> ZL_DEVICE Type name##read(ZL_SURFACE_PARAMETERS(parameters)) {                     \
        zl_cuda::words all = zl_cuda::words_of(Type());                                                      \
        ZL_BY_MODE(ZL_SURFACE_LOAD, __VA_ARGS__)                                                             \
        return zl_cuda::from_words<Type>(all);                                                               \
    }                                                                                                        \
    template <class Type, class... Place> ZL_DEVICE void name##read(Type *value, cudaSurfaceObject_t surface, Place... place) { \
        *value = name##read<Type>(surface, place...);                                                        \
    }                                                                                                        \
    template <class Type> ZL_DEVICE void name##write(Type value, ZL_SURFACE_PARAMETERS(parameters)) {        \
        zl_cuda::words all = zl_cuda::words_of(value);                                                       \
        ZL_BY_MODE(ZL_SURFACE_STORE, __VA_ARGS__)                                                            \
    }
ZL_SURFACE(surf1D, (int x), "1d", "{%5}", "r"(x))
ZL_SURFACE(surf2D, (int x, int y), "2d", "{%5, %6}", "r"(x), "r"(y))
ZL_SURFACE(surf3D, (int x, int y, int z), "3d", "{%5, %6, %7, %7}", "r"(x), "r"(y), "r"(z))
ZL_SURFACE(surf1DLayered, (int x, int layer), "a1d", "{%5, %6}", "r"(layer), "r"(x))
ZL_SURFACE(surf2DLayered, (int x, int y, int layer), "a2d", "{%5, %6, %7, %7}", "r"(layer), "r"(x), "r"(y))
// A face of a cube is a layer.
#define surfCubemapread surf2DLayeredread
#define surfCubemapwrite surf2DLayeredwrite
#define surfCubemapLayeredread surf2DLayeredread
#define surfCubemapLayeredwrite surf2DLayeredwrite
