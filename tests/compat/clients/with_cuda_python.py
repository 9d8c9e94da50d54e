"""cuda-bindings and cuda-core: both compile with NVRTC, ask it for a cubin, and launch."""

import ctypes

import numpy as np
from cuda.bindings import driver, nvrtc
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

SOURCE = """
template <class T> __device__ T scaled(T x, T a) { return a * x + threadIdx.x; }
extern "C" __global__ void scale(int *x, int a) { x[threadIdx.x] = scaled(x[threadIdx.x], a); }
"""
x = np.arange(64, dtype=np.int32)
result = np.empty_like(x)


def ok(returned):
    assert returned[0] == 0, returned[0]
    return returned[-1]


ok(driver.cuInit(0))
context = ok(driver.cuCtxCreate(None, 0, 0))
program = ok(nvrtc.nvrtcCreateProgram(SOURCE.encode(), b"scale.cu", 0, [], []))
ok(nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_80"]))
image = b" " * ok(nvrtc.nvrtcGetCUBINSize(program))
ok(nvrtc.nvrtcGetCUBIN(program, image))
function = ok(driver.cuModuleGetFunction(ok(driver.cuModuleLoadData(image)), b"scale"))
memory = ok(driver.cuMemAlloc(x.nbytes))
ok(driver.cuMemcpyHtoD(memory, x, x.nbytes))
ok(driver.cuLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, 0, ((memory, 3), (None, ctypes.c_int)), 0))
ok(driver.cuMemcpyDtoH(result, memory, x.nbytes))
np.testing.assert_array_equal(result, 4 * x)
ok(driver.cuCtxDestroy(context))

device = Device()
device.set_current()
stream = device.create_stream()
kernel = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin").get_kernel("scale")
buffer = device.allocate(x.nbytes, stream=stream)
ok(driver.cuMemcpyHtoDAsync(buffer.handle, x, x.nbytes, stream.handle))
launch(stream, LaunchConfig(grid=1, block=64), kernel, buffer, np.int32(6))
ok(driver.cuMemcpyDtoHAsync(result, buffer.handle, x.nbytes, stream.handle))
stream.sync()
buffer.close(stream)
np.testing.assert_array_equal(result, 7 * x)
print("passed")
