"""NumPy arrays as carriers of device addresses, and DLPack through them.

A DLPack capsule needs a deleter that is safe on any thread and at interpreter exit, which a ctypes callback
is not. So NumPy makes and takes the capsules, as if the memory were the host's, and only the device that they
name is changed here. Nothing may read the elements of such an array: on a GPU they are not there.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

CPU, CUDA, CUDA_HOST, ROCM, ROCM_HOST, CUDA_MANAGED = 1, 2, 3, 10, 11, 13

_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}
_NUMPY_HAS_VERSIONS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Memory:
    def __init__(self, owner: object, address: int, size: int) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": (size,),
            "typestr": "|u1",
        }


def numpy_at(
    owner: object,
    address: int,
    span: tuple[int, int],
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    dtype: Any,
) -> NDArray[Any]:
    """Gives an array that keeps `owner` alive. `span` has its lowest and highest offsets from the address."""
    low, high = span
    if low == high:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, np.asarray(_Memory(owner, address + low, high - low)), -low, strides)


def _device_field(capsule: object) -> Any:
    name = _capsule_name(capsule)
    return (ctypes.c_int32 * 2).from_address(_capsule_pointer(capsule, name) + _DEVICE_OFFSETS[name])


def version_arguments(max_version: tuple[int, int] | None) -> dict[str, Any]:
    return {"max_version": max_version} if _NUMPY_HAS_VERSIONS else {}


def relabel(capsule: object, device: tuple[int, int]) -> object:
    _device_field(capsule)[:] = device
    return capsule


class Tensor:
    """Consumes a capsule, and holds its producer's memory for as long as this object lives."""

    def __init__(self, capsule: object) -> None:
        field = _device_field(capsule)
        device = field[:]
        self._capsule = relabel(capsule, (CPU, 0))
        try:
            self._carrier = np.from_dlpack(self)
        finally:
            field[:] = device
            del self._capsule
        self.address: int = self._carrier.ctypes.data
        self.shape, self.strides, self.dtype = self._carrier.shape, self._carrier.strides, self._carrier.dtype

    def __dlpack__(self, **_: object) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0
