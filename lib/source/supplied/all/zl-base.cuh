// What all of zl's headers share. They may be included inside extern "C", and after the source's own macros.
#pragma once

// In a line table, the code of these functions is at the line that calls them.
#if defined(__clang__) && !defined(__CUDACC_RTC__)
#define ZL_INLINE __forceinline__ __attribute__((nodebug))
#else
#define ZL_INLINE __forceinline__
#endif
#define ZL_DEVICE static __device__ ZL_INLINE
#define ZL_BOTH static __host__ __device__ ZL_INLINE
#define ZL_MEMBER __host__ __device__ ZL_INLINE
// A template costs little until it is used, and gives way to a function of the source's own.
#define ZL_LAZY template <int = 0> ZL_DEVICE

extern "C++" {
namespace zl_cuda {
template <class Type> struct same { typedef Type type; };
template <bool, class Type = void> struct only_if {};
template <class Type> struct only_if<true, Type> : same<Type> {};

// The floating-point type in which a maths function takes a number. Other types have none.
template <class Type> struct real {};
template <> struct real<float> : same<float> {};
#define ZL_AS_DOUBLE(Type) template <> struct real<Type> : same<double> {};
#define ZL_BOTH_SIGNS(Type) ZL_AS_DOUBLE(signed Type) ZL_AS_DOUBLE(unsigned Type)
ZL_AS_DOUBLE(double) ZL_AS_DOUBLE(long double) ZL_AS_DOUBLE(bool) ZL_AS_DOUBLE(char)
ZL_BOTH_SIGNS(char) ZL_BOTH_SIGNS(short) ZL_BOTH_SIGNS(int) ZL_BOTH_SIGNS(long) ZL_BOTH_SIGNS(long long)
template <class First, class Second = float, class Third = float>
using real_of = decltype(typename real<First>::type() + typename real<Second>::type() + typename real<Third>::type());
} // namespace zl_cuda
}
