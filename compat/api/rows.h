// Turns a row of driver.def or runtime.def into parameters and arguments. Each macro takes the row's last
// column before the types, and then the types, so that a call without parameters is no special case.
#ifndef ZLI_ROWS_H
#define ZLI_ROWS_H

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))

// clang-format off
#define FIRST(...) FIRST_OF(__VA_ARGS__, _)
#define FIRST_OF(first, ...) first
#define PICK(_, a, b, c, d, e, f, g, h, i, j, k, picked, ...) picked
#define PARAMETERS(...) PICK(__VA_ARGS__, P11, P10, P9, P8, P7, P6, P5, P4, P3, P2, P1, P0, _)(__VA_ARGS__)
#define ARGUMENTS(...) PICK(__VA_ARGS__, A11, A10, A9, A8, A7, A6, A5, A4, A3, A2, A1, A0, _)()
#define P0(_) void
#define P1(_, type) type a1
#define P2(_, type, ...) type a2, P1(_, __VA_ARGS__)
#define P3(_, type, ...) type a3, P2(_, __VA_ARGS__)
#define P4(_, type, ...) type a4, P3(_, __VA_ARGS__)
#define P5(_, type, ...) type a5, P4(_, __VA_ARGS__)
#define P6(_, type, ...) type a6, P5(_, __VA_ARGS__)
#define P7(_, type, ...) type a7, P6(_, __VA_ARGS__)
#define P8(_, type, ...) type a8, P7(_, __VA_ARGS__)
#define P9(_, type, ...) type a9, P8(_, __VA_ARGS__)
#define P10(_, type, ...) type a10, P9(_, __VA_ARGS__)
#define P11(_, type, ...) type a11, P10(_, __VA_ARGS__)
#define A0()
#define A1() a1
#define A2() a2, A1()
#define A3() a3, A2()
#define A4() a4, A3()
#define A5() a5, A4()
#define A6() a6, A5()
#define A7() a7, A6()
#define A8() a8, A7()
#define A9() a9, A8()
#define A10() a10, A9()
#define A11() a11, A10()
// clang-format on

#endif
