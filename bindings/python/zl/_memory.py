"""The ways to make a device array: in new memory, or over memory that another library owns."""

from __future__ import annotations

import copyreg
import ctypes
import functools
import weakref
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _dlpack, raw
from ._array import Array
from ._blocks import pool_of
from ._convert import Dimensions, Names, expect, sized
from ._device import Device, finish_with, portable_name
from ._elementwise import queue
from ._errors import ArgumentError
from ._handles import Owner, fetch
from ._layout import Layout
from ._operands import Operands
from ._stream import Stream
from ._transfer import upload
from ._values import converted
from ._view import array_shape, dense_form, device_dtype

Memory = Literal["device", "pinned", "managed"]

_KINDS = Names("memory", "ZL_MEMORY_")
_registrations: weakref.WeakValueDictionary[int, Owner] = weakref.WeakValueDictionary()


def empty(
    shape: Dimensions,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    memory: Memory = "device",
) -> Array:
    """Allocates an array and does not clear it. The host can touch pinned and managed memory too."""
    device, shape, dtype = Device(device), array_shape(shape), device_dtype(dtype)
    form = dense_form(device, dtype, shape)
    if memory == "device":
        return Array._in_block(pool_of(device).take_idle(form.nbytes).as_made(), form)
    address = fetch(ctypes.c_void_p, raw.zl_memory_allocate, device.handle, _KINDS.value(memory), form.nbytes)
    owner = Owner(address or 0, raw.zl_memory_free, address, None)
    return Array(owner, device, memory, owner.address, shape, dtype, 0)


def _to_fill(work: Operands, shape: Dimensions, dtype: DTypeLike | None, memory: Memory) -> Array:
    if memory != "device":
        return empty(shape, dtype, device=work.device, memory=memory)
    return work.make(Array, array_shape(shape), device_dtype(dtype))


def zeros(
    shape: Dimensions,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    memory: Memory = "device",
) -> Array:
    work = Operands.for_copy(Device(device))
    array = _to_fill(work, shape, dtype, memory)
    if array.size:
        queue(work, "fill", array._address, 0, 1, array.nbytes)
        work.used(array)
        work.finish()
    return array


def to_device(
    values: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    memory: Memory = "device",
    stream: Stream | None = None,
) -> Array:
    """Copies whatever `np.asarray` takes to a new device array. The values must fit `dtype`."""
    host = np.asarray(values) if dtype is None else converted(values, np.dtype(dtype))
    device = expect("stream", stream, Stream).device if stream and device is None else device
    work = Operands.for_copy(Device(device), stream) if stream else Operands.immediate(Device(device))
    array = _to_fill(work, host.shape, host.dtype.newbyteorder("="), memory)
    upload(work, array, host.astype(array.dtype, copy=False))
    work.finish()
    return array


def _pickled(array: Array) -> tuple[Any, tuple[NDArray[Any]]]:
    return functools.partial(to_device, device=portable_name(array.device)), (array.get(),)


copyreg.pickle(Array, _pickled)


def find(address: int) -> raw.zl_memory_info | None:
    """Describes the allocation that holds an address, if zl made or registered it."""
    info = sized(raw.zl_memory_info)
    return info if raw.zl_memory_find(address, info) else None


def _borrow(device: Device, address: int, kept: object) -> Owner:
    """Holds what keeps another's memory alive, until the kernels that may use it have run."""
    return Owner(address, finish_with, raw.zl_device_try_drain, (device.handle, None), kept)


def _register(device: Device, host: object, address: int, size: int) -> Owner:
    """zl registers a range only once, so a later array over it shares the first's registration."""
    info = find(address)
    if info and info.device == device.handle and address + size <= info.start + info.bytes:
        return _borrow(device, address - info.start + info.device_start, (host, _registrations.get(info.id)))
    try:
        at = fetch(ctypes.c_void_p, raw.zl_memory_register, device.handle, address, size)
    except ArgumentError:
        if device.info.kind != "cpu":
            raise
        return _borrow(device, address, host)  # It overlaps a known range. Only checked mode will mind.
    owner = Owner(at, finish_with, raw.zl_memory_unregister, (device.handle, address, None), host)
    if info := find(address):
        _registrations[info.id] = owner
    return owner


def _share_host_memory(device: Device, host: Any, address: int) -> Array:
    """`host` describes the memory, and keeps it alive."""
    low, high = Layout(host.shape, host.strides).span(host.dtype.itemsize)
    owner = _register(device, host, address + low, high - low) if high else _borrow(device, address, host)
    first = owner.address - low
    return Array(owner, device, "registered", first, host.shape, host.dtype, address - first, host.strides)


def register(host: NDArray[Any], device: Device | str | None = None) -> Array:
    """Lets kernels work on a NumPy array's own memory, with no copy, for as long as the result lives."""
    device_dtype(expect("register", host, np.ndarray).dtype)
    if not (host.flags.c_contiguous and host.flags.writeable):
        raise ValueError("only a C-contiguous, writable array can be registered")
    return _share_host_memory(Device(device), host, host.ctypes.data)


def from_dlpack(source: Any) -> Array:
    """Shares the memory of an array from NumPy, PyTorch, CuPy, JAX or their kin, on its device."""
    if isinstance(source, Array):
        return source[...]
    if not hasattr(source, "__dlpack_device__"):
        raise TypeError(f"from_dlpack takes an array that has DLPack's methods, not {type(source).__name__}")
    kind, index = source.__dlpack_device__()
    if kind in (_dlpack.CPU, _dlpack.CUDA_HOST, _dlpack.ROCM_HOST):
        device, capsule = Device("cpu"), source.__dlpack__()
    elif kind == _dlpack.ROCM:  # The two platforms number their default streams differently.
        device, capsule = Device(f"hip:{index}"), source.__dlpack__(stream=0)
    elif kind in (_dlpack.CUDA, _dlpack.CUDA_MANAGED):
        device, capsule = Device(f"cuda:{index}"), source.__dlpack__(stream=1)
    else:
        raise BufferError(f"zl has no device for DLPack's device type {kind}")
    tensor = _dlpack.Tensor(capsule)
    if device.info.kind == "cpu":
        return _share_host_memory(device, tensor, tensor.address)
    owner = _borrow(device, tensor.address, tensor)
    return Array(owner, device, "foreign", tensor.address, tensor.shape, tensor.dtype, None, tensor.strides)
