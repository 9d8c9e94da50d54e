"""How other libraries get at an array's memory: NumPy, DLPack, CUDA's array interface and Dask."""

from __future__ import annotations

import functools
import sys
from typing import Any

from numpy.typing import NDArray

from . import _dlpack
from ._device import Device
from ._library import loaded
from ._view import View


def carrier(array: View, offset: int = 0) -> NDArray[Any]:
    """A NumPy array at this one's address plus an offset. See _dlpack on when it may be read."""
    form = array._form
    made = _dlpack.numpy_at(
        array._handle, array._address + offset, (form.low, form.high), form.shape, form.strides, form.dtype
    )
    made.flags.writeable = form.writeable
    return made


def dlpack_device(array: View) -> tuple[int, int]:
    info = array.device.info
    if info.kind == "cpu":
        return _dlpack.CPU, 0
    if array.memory == "pinned":
        return (_dlpack.ROCM_HOST if info.kind == "hip" else _dlpack.CUDA_HOST), 0
    if info.kind == "hip":
        return _dlpack.ROCM, info.index
    return (_dlpack.CUDA_MANAGED if array.memory == "managed" else _dlpack.CUDA), info.index


def dlpack_capsule(array: View, max_version: tuple[int, int] | None) -> object:
    if dlpack_device(array)[0] != _dlpack.CPU and any(stride < 0 for stride in array.strides):
        raise BufferError(f"{array!r} has a negative stride, which few libraries take: share its copy()")
    array._handle.expose()
    capsule = carrier(array).__dlpack__(**_dlpack.version_arguments(max_version))
    return _dlpack.relabel(capsule, dlpack_device(array))


def cuda_interface(array: View) -> dict[str, Any]:
    if array.device.info.kind != "cuda" and not (
        hasattr(loaded("libcuda.so.1"), "zl_version") and array.device is Device("")
    ):
        raise AttributeError(f"{array!r} is not CUDA memory: share it through DLPack")
    array._handle.expose()
    array.device.wait()
    return {
        "version": 3,
        "data": (array._address if array.size else 0, not array._form.writeable),
        "shape": array.shape,
        "typestr": array.dtype.str,
        "descr": array.dtype.descr,
        "strides": None if array._form.is_dense else array.strides,
        "stream": None,
    }


def introduce_to_dask(kind: type) -> None:
    """Dask's operators take only the types of chunk that it knows. zl never imports Dask itself."""
    if register := getattr(sys.modules.get("dask.array.chunk_types"), "register_chunk_type", None):
        _call_once(register, kind)


@functools.cache
def _call_once(function: Any, argument: type) -> None:
    function(argument)
