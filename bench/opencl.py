"""The few calls of OpenCL that run a kernel on PoCL, so that the benchmark needs only NumPy."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p
from typing import Any

from harness import Skip
from programs import Values

DEVICE_TYPE_CPU, MEM_COPY_HOST_PTR, PLATFORM_VERSION, PROGRAM_BUILD_LOG = 2, 32, 0x901, 0x1183


class Pocl:
    """What it creates lasts until the process ends, but for buffers that are released."""

    def __init__(self) -> None:
        missing = Skip("it needs PoCL (Debian: pocl-opencl-icd)")
        try:
            self.library = ctypes.CDLL("libOpenCL.so.1")
        except OSError:
            raise missing from None
        platforms = (c_void_p * 16)()
        self.library.clGetPlatformIDs(len(platforms), platforms, None)
        for platform in map(c_void_p, filter(None, platforms)):
            version = self.text("clGetPlatformInfo", platform, PLATFORM_VERSION)
            if "PoCL" in version:
                break
        else:
            raise missing
        self.name = "PoCL " + version.split()[3].partition("+")[0]
        self.device = c_void_p()
        self.call("clGetDeviceIDs", platform, c_uint64(DEVICE_TYPE_CPU), 1, byref(self.device), None)
        self.context = self.create("clCreateContext", None, 1, byref(self.device), None, None)
        self.queue = self.create("clCreateCommandQueue", self.context, self.device, c_uint64(0))

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} failed with {status}")

    def create(self, name: str, *arguments: object) -> c_void_p:
        function, status = getattr(self.library, name), ctypes.c_int()
        function.restype = c_void_p
        made = c_void_p(function(*arguments, byref(status)))
        if status.value:
            raise RuntimeError(f"{name} failed with {status.value}")
        return made

    def text(self, name: str, *arguments: object) -> str:
        buffer = ctypes.create_string_buffer(1 << 16)
        self.call(name, *arguments, c_size_t(len(buffer)), buffer, None)
        return buffer.value.decode()

    def kernel(self, source: str, options: str, name: str) -> c_void_p:
        text = c_char_p(source.encode())
        program = self.create("clCreateProgramWithSource", self.context, 1, byref(text), None)
        if self.library.clBuildProgram(program, 0, None, options.encode(), None, None):
            raise RuntimeError(self.text("clGetProgramBuildInfo", program, self.device, PROGRAM_BUILD_LOG))
        return self.create("clCreateKernel", program, name.encode())

    def buffer(self, values: Values) -> c_void_p:
        size, data = c_size_t(values.nbytes), c_void_p(values.ctypes.data)
        return self.create("clCreateBuffer", self.context, c_uint64(MEM_COPY_HOST_PTR), size, data)

    def read(self, buffer: c_void_p, into: Values) -> Values:
        size, data = c_size_t(into.nbytes), c_void_p(into.ctypes.data)
        self.call("clEnqueueReadBuffer", self.queue, buffer, 1, c_size_t(0), size, data, 0, None, None)
        return into

    def set_argument(self, kernel: c_void_p, index: int, size: int, data: Any) -> None:
        self.call("clSetKernelArg", kernel, index, c_size_t(size), data)

    def run(self, kernel: c_void_p, grid: Sequence[int], block: Sequence[int]) -> None:
        grid, block = (*grid, 1, 1)[:3], (*block, 1, 1)[:3]
        threads = (c_size_t * 3)(*(blocks * size for blocks, size in zip(grid, block, strict=True)))
        group = (c_size_t * 3)(*block)
        self.call("clEnqueueNDRangeKernel", self.queue, kernel, 3, None, threads, group, 0, None, None)
        self.call("clFinish", self.queue)
