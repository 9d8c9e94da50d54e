// The driver's types that kernels mention.
#pragma once
#include <stdint.h>

#define CUDA_VERSION 12000
typedef unsigned long long CUdeviceptr, CUtexObject, CUsurfObject;
typedef struct __align__(64) CUtensorMap_st { unsigned long long opaque[16]; } CUtensorMap;
