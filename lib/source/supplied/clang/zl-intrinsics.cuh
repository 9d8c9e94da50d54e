// CUDA's intrinsics on one thread's numbers: integers, bits, address spaces and cache hints.
#pragma once

// ---- One instruction as a function. The types are named as in PTX.

#define ZL_TYPE_s32 int
#define ZL_TYPE_u32 unsigned
#define ZL_TYPE_s64 long long
#define ZL_TYPE_u64 unsigned long long
#define ZL_TYPE_f32 float
#define ZL_TYPE_f64 double
#define ZL_TYPE_u16 unsigned short
#define ZL_IN_s32 "r"
#define ZL_IN_u32 "r"
#define ZL_IN_s64 "l"
#define ZL_IN_u64 "l"
#define ZL_IN_f32 "f"
#define ZL_IN_f64 "d"
#define ZL_IN_u16 "h"
#define ZL_PTX(name, result, parameters, text, ...)                                                          \
    ZL_LAZY ZL_TYPE_##result name parameters {                                                               \
        ZL_TYPE_##result d;                                                                                  \
        asm(text : "=" ZL_IN_##result(d) : __VA_ARGS__);                                                     \
        return d;                                                                                            \
    }
#define ZL_PTX1(name, result, type, op) ZL_PTX(name, result, (ZL_TYPE_##type a), op " %0, %1;", ZL_IN_##type(a))
#define ZL_PTX2(name, type, op)                                                                              \
    ZL_PTX(name, type, (ZL_TYPE_##type a, ZL_TYPE_##type b), op " %0, %1, %2;", ZL_IN_##type(a), ZL_IN_##type(b))
#define ZL_PTX3(name, type, op)                                                                              \
    ZL_PTX(name, type, (ZL_TYPE_##type a, ZL_TYPE_##type b, ZL_TYPE_##type c), op " %0, %1, %2, %3;",        \
           ZL_IN_##type(a), ZL_IN_##type(b), ZL_IN_##type(c))

// ---- Integers and bits

ZL_DEVICE int __popc(unsigned x) { return __builtin_popcount(x); }
ZL_DEVICE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
ZL_DEVICE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
ZL_DEVICE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
ZL_DEVICE int __ffs(int x) { return __builtin_ffs(x); }
ZL_DEVICE int __ffsll(long long x) { return __builtin_ffsll(x); }
ZL_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
ZL_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
ZL_DEVICE unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
ZL_DEVICE unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
ZL_DEVICE unsigned long long __nv_bswap64(unsigned long long x) { return __builtin_bswap64(x); }
ZL_DEVICE unsigned __byte_perm(unsigned x, unsigned y, unsigned s) { return __nvvm_prmt(x, y, s & 0x7777); }
ZL_DEVICE int __mulhi(int a, int b) { return (long long)a * b >> 32; }
ZL_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
ZL_DEVICE long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
ZL_DEVICE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
ZL_DEVICE int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
ZL_DEVICE int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
ZL_DEVICE unsigned __uhadd(unsigned a, unsigned b) { return ((long long)a + b) >> 1; }
ZL_DEVICE unsigned __urhadd(unsigned a, unsigned b) { return ((long long)a + b + 1) >> 1; }
ZL_DEVICE unsigned __sad(int a, int b, unsigned c) { return c + (a > b ? unsigned(a) - b : unsigned(b) - a); }
ZL_DEVICE unsigned __usad(unsigned a, unsigned b, unsigned c) { return c + (a > b ? a - b : b - a); }
ZL_PTX2(__mul24, s32, "mul24.lo.s32") ZL_PTX2(__umul24, u32, "mul24.lo.u32") ZL_PTX3(__fns, u32, "fns.b32")
ZL_PTX3(__funnelshift_l, u32, "shf.l.wrap.b32") ZL_PTX3(__funnelshift_lc, u32, "shf.l.clamp.b32")
ZL_PTX3(__funnelshift_r, u32, "shf.r.wrap.b32") ZL_PTX3(__funnelshift_rc, u32, "shf.r.clamp.b32")

#define ZL_BITS(name, To, From) ZL_DEVICE To name(From x) { return __builtin_bit_cast(To, x); }
ZL_BITS(__float_as_int, int, float) ZL_BITS(__float_as_uint, unsigned, float)
ZL_BITS(__int_as_float, float, int) ZL_BITS(__uint_as_float, float, unsigned)
ZL_BITS(__double_as_longlong, long long, double) ZL_BITS(__longlong_as_double, double, long long)
ZL_DEVICE int __double2loint(double x) { return __double_as_longlong(x); }
ZL_DEVICE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
ZL_DEVICE double __hiloint2double(int high, int low) { return __longlong_as_double((unsigned long long)high << 32 | unsigned(low)); }

#define ZL_EXTREME(name, beats)                                                                              \
    ZL_BOTH unsigned u##name(unsigned a, unsigned b) { return a beats b ? a : b; }                           \
    ZL_BOTH long long ll##name(long long a, long long b) { return a beats b ? a : b; }                       \
    ZL_BOTH unsigned long long ull##name(unsigned long long a, unsigned long long b) { return a beats b ? a : b; }
ZL_EXTREME(min, <) ZL_EXTREME(max, >)

// ---- Memory

#define ZL_SPACE(Name, name, space, number)                                                                  \
    ZL_DEVICE unsigned __is##Name(const void *address) { return __nvvm_isspacep_##space(address); }          \
    ZL_DEVICE size_t __cvta_generic_to_##name(const void *address) {                                         \
        return size_t((__attribute__((address_space(number))) const void *)address);                         \
    }                                                                                                        \
    ZL_DEVICE void *__cvta_##name##_to_generic(size_t address) {                                             \
        return (void *)(__attribute__((address_space(number))) void *)address;                               \
    }
ZL_SPACE(Global, global, global, 1) ZL_SPACE(Shared, shared, shared, 3)
ZL_SPACE(Constant, constant, const, 4) ZL_SPACE(Local, local, local, 5)

namespace zl_cuda {
// The registers of an access of up to 16 bytes. A narrow one uses the low end of the first.
struct words { unsigned x, y, z, w; };
template <class Type> ZL_DEVICE words words_of(const Type &value) {
    static_assert(sizeof value <= 16 && !(sizeof value & (sizeof value - 1)), "the access takes 1, 2, 4, 8 or 16 bytes");
    words all = {};
    __builtin_memcpy(&all, &value, sizeof value);
    return all;
}
template <class Type> ZL_DEVICE Type from_words(words all) {
    Type value;
    __builtin_memcpy(&value, &all, sizeof value);
    return value;
}
} // namespace zl_cuda

// `access(type, registers, ...)` is the statement for one size. Operands 0 to 3 are the words.
#define ZL_BY_SIZE(Type, access, ...)                                                                        \
    if constexpr (sizeof(Type) == 1) access(".b8", "{%0}", __VA_ARGS__);                                     \
    else if constexpr (sizeof(Type) == 2) access(".b16", "{%0}", __VA_ARGS__);                               \
    else if constexpr (sizeof(Type) == 4) access(".b32", "{%0}", __VA_ARGS__);                               \
    else if constexpr (sizeof(Type) == 8) access(".v2.b32", "{%0, %1}", __VA_ARGS__);                        \
    else access(".v4.b32", "{%0, %1, %2, %3}", __VA_ARGS__)
#define ZL_WORDS(use) use(all.x), use(all.y), use(all.z), use(all.w)
#define ZL_LOAD(type, registers, hint)                                                                       \
    asm volatile("ld.global." #hint type " " registers ", [%4];" : ZL_WORDS("=r") : "l"(address) : "memory")
#define ZL_STORE(type, registers, hint)                                                                      \
    asm volatile("st.global." #hint type " [%4], " registers ";" ::ZL_WORDS("r"), "l"(address) : "memory")
#define ZL_HINTED_LOAD(hint)                                                                                 \
    template <class Type> ZL_DEVICE Type __ld##hint(const Type *address) {                                   \
        zl_cuda::words all = zl_cuda::words_of(Type());                                                      \
        ZL_BY_SIZE(Type, ZL_LOAD, hint);                                                                     \
        return zl_cuda::from_words<Type>(all);                                                               \
    }
#define ZL_HINTED_STORE(hint)                                                                                \
    template <class Type> ZL_DEVICE void __st##hint(Type *address, typename zl_cuda::same<Type>::type value) { \
        zl_cuda::words all = zl_cuda::words_of(value);                                                       \
        ZL_BY_SIZE(Type, ZL_STORE, hint);                                                                    \
    }
ZL_HINTED_LOAD(ca) ZL_HINTED_LOAD(cg) ZL_HINTED_LOAD(cs) ZL_HINTED_LOAD(lu) ZL_HINTED_LOAD(cv)
ZL_HINTED_STORE(wb) ZL_HINTED_STORE(cg) ZL_HINTED_STORE(cs) ZL_HINTED_STORE(wt)
template <class Type> ZL_DEVICE Type __ldg(const Type *address) { return *address; }
