// <limits.h> and <stdint.h>. The types are those that libcu++ declares under NVRTC, so that both can be included.
#pragma once

#define ZL_INTEGER(name, Type)                                                                               \
    typedef signed Type int##name##_t;                                                                       \
    typedef unsigned Type uint##name##_t;                                                                    \
    namespace std { using ::int##name##_t; using ::uint##name##_t; }
#define ZL_INTEGERS(bits, Type) ZL_INTEGER(bits, Type) ZL_INTEGER(_fast##bits, Type) ZL_INTEGER(_least##bits, Type)
ZL_INTEGERS(8, char) ZL_INTEGERS(16, short) ZL_INTEGERS(32, int) ZL_INTEGERS(64, long long)
ZL_INTEGER(ptr, long long) ZL_INTEGER(max, long long)

#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL

#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT8_C(number) number
#define UINT8_C(number) number
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT16_C(number) number
#define UINT16_C(number) number
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT32_C(number) number
#define UINT32_C(number) number##U
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define INT64_C(number) number##LL
#define UINT64_C(number) number##ULL
#define INTMAX_MIN LLONG_MIN
#define INTMAX_MAX LLONG_MAX
#define UINTMAX_MAX ULLONG_MAX
#define INTMAX_C(number) number##LL
#define UINTMAX_C(number) number##ULL
#define INTPTR_MIN LLONG_MIN
#define INTPTR_MAX LLONG_MAX
#define UINTPTR_MAX ULLONG_MAX
#define PTRDIFF_MIN LONG_MIN
#define PTRDIFF_MAX LONG_MAX
#define SIZE_MAX ULONG_MAX
