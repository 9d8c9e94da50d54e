// All of zl: CUDA kernels on AMD GPUs, on NVIDIA's and on the CPU. common.h has the rules of every call.
#ifndef ZL_H
#define ZL_H

#include "zl/build.h"
#include "zl/code.h"
#include "zl/common.h"
#include "zl/cover.h"
#include "zl/diagnose.h"
#include "zl/flow.h"
#include "zl/graph.h"
#include "zl/image.h"
#include "zl/ir.h"
#include "zl/jit.h"
#include "zl/launch.h"
#include "zl/lower.h"
#include "zl/memory.h"
#include "zl/parse.h"
#include "zl/profile.h"
#include "zl/source.h"
#include "zl/tensor.h"
#include "zl/texture.h"

#endif
