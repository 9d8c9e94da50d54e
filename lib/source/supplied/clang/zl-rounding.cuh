// CUDA's arithmetic and conversions with a rounding mode. `mode` is CUDA's name for one, and `round` is PTX's.
#pragma once

extern "C++" {
#define ZL_CONVERSIONS_OF(name, type, mode, round)                                                           \
    ZL_PTX1(__float2##name##_##mode, type, f32, "cvt." round "i." #type ".f32")                              \
    ZL_PTX1(__double2##name##_##mode, type, f64, "cvt." round "i." #type ".f64")                             \
    ZL_PTX1(__##name##2float_##mode, f32, type, "cvt." round ".f32." #type)                                  \
    ZL_PTX1(__##name##2double_##mode, f64, type, "cvt." round ".f64." #type)
#define ZL_ARITHMETIC_OF(letter, type, mode, round)                                                          \
    ZL_PTX2(__##letter##add_##mode, type, "add." round "." #type)                                            \
    ZL_PTX2(__##letter##sub_##mode, type, "sub." round "." #type)                                            \
    ZL_PTX2(__##letter##mul_##mode, type, "mul." round "." #type)                                            \
    ZL_PTX2(__##letter##div_##mode, type, "div." round "." #type)                                            \
    ZL_PTX1(__##letter##rcp_##mode, type, type, "rcp." round "." #type)                                      \
    ZL_PTX1(__##letter##sqrt_##mode, type, type, "sqrt." round "." #type)
#define ZL_ROUNDED(mode, round)                                                                              \
    ZL_CONVERSIONS_OF(int, s32, mode, round) ZL_CONVERSIONS_OF(uint, u32, mode, round)                       \
    ZL_CONVERSIONS_OF(ll, s64, mode, round) ZL_CONVERSIONS_OF(ull, u64, mode, round)                         \
    ZL_ARITHMETIC_OF(f, f32, mode, round) ZL_ARITHMETIC_OF(d, f64, mode, round)                              \
    ZL_PTX1(__double2float_##mode, f32, f64, "cvt." round ".f32.f64")                                        \
    ZL_PTX3(__fmaf_##mode, f32, "fma." round ".f32") ZL_PTX3(__fmaf_ieee_##mode, f32, "fma." round ".f32")   \
    ZL_PTX3(__fma_##mode, f64, "fma." round ".f64")
ZL_ROUNDED(rn, "rn") ZL_ROUNDED(rz, "rz") ZL_ROUNDED(rd, "rm") ZL_ROUNDED(ru, "rp")
}
