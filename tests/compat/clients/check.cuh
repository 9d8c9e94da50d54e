#pragma once
#include <cstdio>
#include <cstdlib>

#define CHECK(condition)                                                                                     \
    if (!(condition)) {                                                                                      \
        printf("line %d: %s (%s)\n", __LINE__, #condition, cudaGetErrorName(cudaGetLastError()));            \
        exit(1);                                                                                             \
    }
#define OK(call) CHECK((call) == cudaSuccess)
