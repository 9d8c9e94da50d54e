"""Lets CuPy compile kernels with no GPU. Import this before CuPy.

CuPy compiles a kernel only on the way to launching it. Here it sees a device whose memory is never touched,
and an operation ends as soon as NVRTC has made its PTX.
"""

import ctypes
import os
from collections.abc import Callable
from typing import Any

from cupy_backends.cuda.api import runtime

ATTRIBUTES = {
    1: 1024,
    10: 32,
    16: 108,
    39: 2048,
    75: 8,
    76: 0,
}  # By cudaDeviceAttr: an A100's sizes, and sm_80.
Int = ctypes.c_int
ANSWERS = {
    "getDevice": ctypes.CFUNCTYPE(Int)(lambda: 0),
    "setDevice": ctypes.CFUNCTYPE(ctypes.py_object, Int)(lambda _device: None),
    "getDeviceProperties": ctypes.CFUNCTYPE(ctypes.py_object, Int)(lambda _device: {"warpSize": 32}),
    "deviceGetAttribute": ctypes.CFUNCTYPE(Int, Int, Int)(lambda attribute, _device: ATTRIBUTES[attribute]),
}
# CuPy's other compiled modules take these functions from Cython's table of exports as they are imported.
for name, answer in ANSWERS.items():
    ctypes.pythonapi.PyCapsule_SetPointer(ctypes.py_object(runtime.__pyx_capi__[name]), answer)
    setattr(runtime, name, answer)

os.environ |= {"CUPY_COMPILE_WITH_PTX": "1", "CUPY_CACHE_IN_MEMORY": "1"}
import cupy  # noqa: E402


class Compiled(BaseException):
    """Carries the PTX out through CuPy."""


def compile_and_stop(
    *args: Any, compile_source: Any = cupy.cuda.compiler._compile_using_nvrtc_no_warning
) -> None:
    raise Compiled(compile_source(*args)[0].decode())


def allocate(size: int) -> cupy.cuda.MemoryPointer:
    return cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(1 << 32, size, None, device_id=0), 0)


cupy.cuda.compiler._compile_using_nvrtc_no_warning = compile_and_stop
cupy.cuda.set_allocator(allocate)
cupy._core.set_routine_accelerators([])  # Device-wide CUB is compiled ahead of time.


def first_ptx(operation: Callable[[], object]) -> str:
    try:
        operation()
    except Compiled as compiled:
        return compiled.args[0]
    raise RuntimeError("CuPy compiled nothing")
