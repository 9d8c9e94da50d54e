"""Turns Python's values into a kernel's arguments."""

from __future__ import annotations

import numbers
import operator
import struct
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from . import raw
from ._array import Array, device_dtype
from ._device import Device

_UNSIGNED = {1: "B", 2: "H", 4: "I", 8: "Q"}
_FLOATS = {2: "e", 4: "f", 8: "d"}


class HostArray:
    """A NumPy array that is copied for one launch, which therefore waits."""

    _kind: ClassVar[int]

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    def _argument(self) -> raw.zl_arg:
        name, array = type(self).__name__, self._array
        if not isinstance(array, np.ndarray):
            raise TypeError(f"{name} takes a NumPy array, not {type(array).__name__}")
        device_dtype(array.dtype)
        if not array.flags.c_contiguous:
            raise ValueError("the array is not C-contiguous: copy it with np.ascontiguousarray")
        if self._kind != raw.ZL_ARG_IN and not array.flags.writeable:
            raise ValueError(f"{name} needs an array that is writable")
        return raw.zl_arg(array.ctypes.data, array.nbytes, self._kind)


class In(HostArray):
    """The kernel gets a copy of the array."""

    _kind = raw.ZL_ARG_IN


class Out(HostArray):
    """The kernel gets zeroed memory, which is then copied to the array."""

    _kind = raw.ZL_ARG_OUT


class InOut(HostArray):
    """The array is copied to the device and back."""

    _kind = raw.ZL_ARG_INOUT


@dataclass(frozen=True)
class Slot:
    """A parameter's place among the packed arguments. `convert` gives a value that `code` can pack."""

    type: str
    offset: int
    size: int

    @property
    def code(self) -> str:
        """The format character of the struct module."""
        return f"{self.size}s"

    def convert(self, value: Any, device: Device) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            device_dtype(value.dtype)
            data = value.tobytes()
        else:
            try:
                data = memoryview(value).tobytes()
            except TypeError:
                raise TypeError(f"takes a NumPy record of {self.size} bytes, not {_kind(value)}") from None
        if len(data) != self.size:
            raise ValueError(f"takes {self.size} bytes, not {len(data)}: a struct's dtype needs align=True")
        return data


class FloatSlot(Slot):
    @property
    def code(self) -> str:
        return _FLOATS[self.size]

    def convert(self, value: Any, device: Device) -> float:
        if not isinstance(value, float | int | np.floating | numbers.Real):
            raise TypeError(f"takes a number, not {_kind(value)}")
        return float(value)


class IntegerSlot(Slot):
    """PTX gives int and unsigned the same type, so both ranges fit. One of 64 bits may be a pointer."""

    @property
    def code(self) -> str:
        return _UNSIGNED[self.size]

    def convert(self, value: Any, device: Device) -> int:
        if isinstance(value, int | np.integer):
            return self._bits(int(value))
        if isinstance(value, np.bool_):
            return int(value)
        if isinstance(value, float | np.floating) and self.type[0] == "b" and self.size in _FLOATS:
            return int.from_bytes(struct.pack(f"<{_FLOATS[self.size]}", value), "little")
        if self.size == 8:
            return _address(value, device)
        if isinstance(value, np.ndarray) or not hasattr(value, "__index__"):
            raise TypeError(f"takes an integer, not {_kind(value)}")
        return self._bits(operator.index(value))

    def _bits(self, number: int) -> int:
        span = 1 << 8 * self.size
        low, high = -span // 2, (span // 2 if self.type[0] == "s" else span) - 1
        if not low <= number <= high:
            raise OverflowError(f"{number} is outside the range from {low} to {high}")
        return number % span


def _kind(value: object) -> str:
    return "an array" if isinstance(value, Array | HostArray | np.ndarray) else type(value).__name__


def _address(value: object, device: Device) -> int:
    if value is None:
        return 0
    if isinstance(value, Array):
        if value.device is not device:
            raise ValueError(f"the array is on {value.device.name}, and the kernel on {device.name}")
        return value.data_ptr()
    if isinstance(value, np.ndarray):
        raise TypeError("wrap a NumPy array in zl.In, zl.Out or zl.InOut, or copy it with zl.to_device")
    if hasattr(value, "__dlpack__"):
        raise TypeError(f"share a {_kind(value)} with zl.from_dlpack first")
    raise TypeError(f"takes a device array or an integer, not {_kind(value)}")


def slot_for(type: str, offset: int, size: int, is_array: bool) -> Slot:
    if not is_array and type in ("f16", "f32", "f64"):
        return FloatSlot(type, offset, size)
    if not is_array and type[0] in "bsu" and type[1:] == str(8 * size) and size in _UNSIGNED:
        return IntegerSlot(type, offset, size)
    return Slot(type, offset, size)
