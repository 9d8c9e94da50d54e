"""Turns Python's values into a kernel's arguments."""

from __future__ import annotations

import functools
import math
import numbers
import operator
import struct
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from . import raw
from ._array import Array
from ._device import Device
from ._parameter import Parameter, check_dtype
from ._texture import Sampled
from ._view import device_dtype

_UNSIGNED = {1: "B", 2: "H", 4: "I", 8: "Q"}
_FLOATS = {2: "e", 4: "f", 8: "d"}


class HostArray:
    """A NumPy array that is copied for one launch, which therefore waits."""

    _kind: ClassVar[int]

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    def _argument(self, slot: Slot) -> raw.zl_arg:
        name, array = type(self).__name__, self._array
        if not isinstance(array, np.ndarray):
            raise TypeError(f"{name} takes a NumPy array, not {type(array).__name__}")
        slot.check(device_dtype(array.dtype))
        if not array.flags.c_contiguous:
            cure = "" if self._kind == raw.ZL_ARG_IN else ", and keep the copy, which gets the results"
            raise ValueError(f"the array is not C-contiguous: copy it with np.ascontiguousarray{cure}")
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

    parameter: Parameter
    dtypes: set[np.dtype[Any]] = field(default_factory=set, compare=False)  # Those that have passed `check`.

    @property
    def size(self) -> int:
        return self.parameter.bytes

    @property
    def code(self) -> str:
        """The format character of the struct module."""
        return f"{self.size}s"

    @property
    def usual_type(self) -> type | None:
        """The type whose values libzl can pack with no `convert`."""
        return None

    @functools.cached_property
    def _format(self) -> struct.Struct:
        return struct.Struct(f"<{self.code}")

    def pack(self, value: Any, device: Device) -> bytes:
        return self._format.pack(self.convert(value, device))

    def check(self, dtype: np.dtype[Any], on_device: bool = False) -> None:
        if dtype not in self.dtypes:
            check_dtype(self.parameter, dtype, on_device)
            self.dtypes.add(dtype)

    def convert(self, value: Any, device: Device) -> Any:
        dtype = None
        if isinstance(value, np.ndarray | np.generic):
            dtype, data = device_dtype(value.dtype), value.tobytes()
        else:
            try:
                data = memoryview(value).tobytes()
            except TypeError:
                raise TypeError(f"takes a NumPy record of {self.size} bytes, not {_kind(value)}") from None
        if len(data) != self.size:
            self._refuse_size(len(data), dtype)
        if dtype is not None:
            self.check(dtype)
        return data

    def _refuse_size(self, size: int, dtype: np.dtype[Any] | None) -> None:
        wanted = self.parameter.dtype
        cure = "a struct's dtype needs align=True"
        if wanted is not None and dtype is not None and dtype.names is None:
            cure = f"pass {self.size // wanted.itemsize} of np.{wanted.type.__name__}"
        raise ValueError(f"takes {self.size} bytes, not {size}: {cure}")


class FloatSlot(Slot):
    @property
    def code(self) -> str:
        return _FLOATS[self.size]

    @property
    def usual_type(self) -> type:
        return float

    def convert(self, value: Any, device: Device) -> float:
        if not isinstance(value, float | int | np.floating | numbers.Real):
            raise TypeError(f"takes a number, not {_kind(value)}")
        number = float(value)
        if math.isinf(number) and number != value:  # A long double. Packing checks the narrower formats.
            raise OverflowError(f"{value!s} is too large for a double")
        return number


class IntegerSlot(Slot):
    """PTX gives int and unsigned the same type, so both ranges fit unless the type in C++ is known."""

    @functools.cached_property
    def is_signed(self) -> bool:
        kind = self.parameter.element_kind
        return kind == "signed" or (kind == "unknown" and self.parameter.type[0] == "s")

    @functools.cached_property
    def limits(self) -> tuple[int, int]:
        span, kind = 1 << 8 * self.size, self.parameter.element_kind
        if self.is_signed:
            return -span // 2, span // 2 - 1
        return (-span // 2 if kind == "unknown" else 0), (1 if kind == "bool" else span - 1)

    @property
    def code(self) -> str:
        return _UNSIGNED[self.size].lower() if self.is_signed else _UNSIGNED[self.size]

    @property
    def usual_type(self) -> type | None:
        return None if self.parameter.element_kind == "bool" else int

    def convert(self, value: Any, device: Device) -> int:
        if isinstance(value, int | np.integer | np.bool_):
            return self._bits(int(value))
        is_untyped = self.parameter.type[0] == "b" and not self.parameter.source_type
        if isinstance(value, float | np.floating) and is_untyped and self.size in _FLOATS:
            return int.from_bytes(struct.pack(f"<{_FLOATS[self.size]}", value), "little")
        if isinstance(value, Sampled) and self.size == 8 and not self.parameter.is_pointer:
            return value._handle_on(device)
        return self._convert_other(value, device)

    def _convert_other(self, value: Any, device: Device) -> int:
        if isinstance(value, np.ndarray | Array) or not hasattr(value, "__index__"):
            cure = ": for its address, pass data_ptr()" if isinstance(value, Array) and self.size == 8 else ""
            raise TypeError(f"takes an integer, not {_kind(value)}{cure}")
        return self._bits(operator.index(value))

    def _bits(self, number: int) -> int:
        low, high = self.limits
        if not low <= number <= high:
            raise OverflowError(f"{number} is outside the range from {low} to {high}")
        return number if self.is_signed else number % (high + 1)


class AddressSlot(IntegerSlot):
    """A pointer, or 64 bits that may be one for all that PTX tells."""

    @functools.cached_property
    def is_signed(self) -> bool:
        return not self.parameter.is_pointer and super().is_signed

    @functools.cached_property
    def limits(self) -> tuple[int, int]:
        return (0, 2**64 - 1) if self.parameter.is_pointer else super().limits

    def _convert_other(self, value: Any, device: Device) -> int:
        if value is None:
            return 0
        if isinstance(value, Array):
            if value.device is not device:
                raise ValueError(f"the array is on {value.device.name}, and the kernel on {device.name}")
            self.check(value.dtype, on_device=True)
            return value._dense_address()
        if isinstance(value, np.ndarray):
            raise TypeError("wrap a NumPy array in zl.In, zl.Out or zl.InOut, or copy it with zl.to_device")
        if hasattr(value, "__dlpack__"):
            raise TypeError(f"share a {_kind(value)} with zl.from_dlpack first")
        raise TypeError(f"takes a device array or an integer, not {_kind(value)}")


def _kind(value: object) -> str:
    if isinstance(value, Array) and not value.ndim:
        return "an array of no axes, whose number item() gives"
    return "an array" if isinstance(value, Array | HostArray | np.ndarray) else type(value).__name__


def slot_for(parameter: Parameter) -> Slot:
    name, size, kind = parameter.type, parameter.bytes, parameter.element_kind
    if parameter.is_pointer:
        return AddressSlot(parameter)
    if parameter.is_array:
        return Slot(parameter)
    if name in ("f16", "f32", "f64") or (kind == "float" and size == parameter.scalar_bytes):
        return FloatSlot(parameter)
    if name in ("texref", "surfref"):
        return IntegerSlot(parameter)
    if name[0] in "bsu" and name[1:] == str(8 * size) and size in _UNSIGNED:
        return (AddressSlot if size == 8 and kind == "unknown" else IntegerSlot)(parameter)
    return Slot(parameter)
