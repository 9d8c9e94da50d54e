## Runs CUDA kernels on AMD GPUs, on NVIDIA's and on the CPU.
##
## CUDA C++ becomes PTX with `compileCuda`, a `Module` with `parsePtx`, `Code` with `lower` and a `Program`
## with `load`. `jit` goes from PTX to a program in one call, and `launch` runs a kernel.
##
## Every handle is a value that may be copied, also to another thread. The last copy frees it, in any order.
## `zl/raw` is the C API itself.

import ./zl/[buffers, builders, codes, devices, errors, graphs, images, ir, launches, machine, memory,
             modules, profiles, programs, sizes, sources, streams, tensors, textures]

export codes except isolate, spelled
export buffers, builders, devices, errors, graphs, images, ir, launches, machine, memory, modules, profiles,
       programs, sizes, sources, streams, tensors, textures
