version = "0.1.0"
author = "The zl project"
description = "Runs CUDA kernels on AMD GPUs, on NVIDIA's and on the CPU"
license = "Apache-2.0"
srcDir = "src"

requires "nim >= 1.6.0"
