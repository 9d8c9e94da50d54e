"""Arrays as the views that libzl-ops takes, and the stream in which work on them goes."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from . import raw
from ._blocks import pool_of
from ._convert import expect
from ._device import Device
from ._handles import Owner, call, create, keep_for_good
from ._stream import Stream, current_stream, kept_by_captures, note_uses, stream_for_operation, uses_are_noted
from ._view import View, dense_form

AnyView = TypeVar("AnyView", bound=View)

_NUMBERS = {
    "bool": raw.ZL_NUMBER_BOOL,
    "bfloat16": raw.ZL_NUMBER_BF16,
    "complex64": raw.ZL_NUMBER_COMPLEX_F32,
    "complex128": raw.ZL_NUMBER_COMPLEX_F64,
    **{f"float{bits}": getattr(raw, f"ZL_NUMBER_F{bits}") for bits in (16, 32, 64)},
    **{f"int{bits}": getattr(raw, f"ZL_NUMBER_I{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": getattr(raw, f"ZL_NUMBER_U{bits}") for bits in (8, 16, 32, 64)},
}
MOST_AXES = len(raw.zl_view().shape)


def unsupported(what: str) -> TypeError:
    return TypeError(
        f"zl.Array does not support {what}: copy the array to NumPy with get(), or use CuPy under `zl exec`"
    )


@functools.cache
def is_number(dtype: np.dtype[Any]) -> bool:
    return dtype.name in _NUMBERS


@functools.cache
def number_of(dtype: np.dtype[Any]) -> int:
    if not is_number(dtype):
        raise unsupported(f"computing with {dtype}")
    return int(_NUMBERS[dtype.name])


def is_aligned(array: View) -> bool:
    return array._form.alignment % array.itemsize == 0


@functools.cache
def ops_of(device: Device) -> Owner:
    ops = create(raw.zl_ops_free, raw.zl_ops_open, device.handle)
    keep_for_good(ops)  # As the device is.
    return ops


def first_array(values: Iterable[Any]) -> Any:
    for value in values:
        if isinstance(value, View):
            return value
    raise TypeError("no operand is a zl.Array: make one with zl.asarray")


class Operands:
    """The arrays of one operation, which all lie on one device. With no stream it takes the current one."""

    waits = False  #: It is a copy that its caller did not give a stream.

    def __init__(self, device: Device, stream: Stream | None = None) -> None:
        if stream is None:
            stream = stream_for_operation(device)
        elif expect("stream", stream, Stream).device is not device:
            raise ValueError(f"the stream is on {stream.device.name}, and the arrays are on {device.name}")
        self.device, self.stream = device, stream
        self._arrays: list[View] = []

    @classmethod
    def beside(cls, array: View, stream: Stream | None) -> Operands:
        return cls(expect("an operation", array, View).device, stream)

    @classmethod
    def for_copy(cls, device: Device, stream: Stream | None = None, *, reads: bool = False) -> Operands:
        """With no stream, a copy follows the operations so far, runs in the device's own stream and is waited
        for. But in a capture's block, one that writes to the device is captured."""
        work = cls.immediate(device)
        if stream is not None:
            work.stream, work.waits = expect("stream", stream, Stream), False
        elif current := current_stream(device):
            is_capturing = current.is_capturing
            if is_capturing and not reads:
                return cls(device)
            if current._has_operations and (is_capturing or not (current._lane and current._lane.is_ordered)):
                current.wait()  # It refuses in a capture, whose operations have not run.
        return work

    @classmethod
    def immediate(cls, device: Device) -> Operands:
        """For filling a new array, which no queued work concerns."""
        work = cls.__new__(cls)
        work.device, work.stream, work.waits, work._arrays = device, None, True, []
        return work

    @property
    def is_captured(self) -> bool:
        return self.stream is not None and bool(kept_by_captures) and self.stream.is_capturing

    def finish(self) -> None:
        if self.waits:
            call(raw.zl_stream_wait, raw.zl_device_stream(self.device.handle))

    @contextlib.contextmanager
    def as_current(self) -> Iterator[Operands]:
        """Operators in the `with` block belong to this work, and its end finishes it."""
        with (self.stream or Stream.default(self.device))._entered():
            yield self
        self.finish()

    def new(self, kind: type[AnyView], shape: tuple[int, ...], dtype: np.dtype[Any]) -> AnyView:
        """A dense temporary."""
        form = dense_form(self.device, dtype, shape)
        return kind._in_block(pool_of(self.device).take(form.nbytes, self.stream), form)

    def make(self, kind: type[AnyView], shape: tuple[int, ...], dtype: np.dtype[Any]) -> AnyView:
        """A dense array for this copy to fill, which any stream may use once it is finished."""
        form, pool = dense_form(self.device, dtype, shape), pool_of(self.device)
        block = pool.own.take(form.nbytes) if self.waits else pool.take_idle(form.nbytes)
        return kind._in_block(block.as_made(), form)

    def view(self, array: View | None, shape: Sequence[int] | None = None) -> raw.zl_view:
        """Broadcast to `shape`. None gives an absent view."""
        if array is None:
            return raw.zl_view()
        self.check_device(expect("an operation", array, View))
        layout = array._form.layout if shape is None else array._form.layout.broadcast(tuple(shape))
        number, item_bytes = number_of(array.dtype), array.itemsize
        if len(layout.shape) > MOST_AXES:
            raise ValueError(f"this operation takes up to {MOST_AXES} axes, not {len(layout.shape)}")
        if not is_aligned(array):
            raise ValueError(f"the elements of {array!r} are not aligned: pass its copy()")
        self._arrays.append(array)
        _ = array._handle
        strides = tuple(stride // item_bytes for stride in layout.strides)
        return raw.zl_view(array._address, number, len(strides), layout.shape, strides)

    def check_device(self, array: View) -> None:
        if array.device is not self.device:
            raise ValueError(
                f"{array!r} is not on {self.device.name}, as the others are: move it with zl.asarray"
            )

    def result(
        self,
        out: AnyView | None,
        like: AnyView,
        shape: Sequence[int],
        dtype: DTypeLike,
        may_be: View | None = None,
    ) -> AnyView:
        """A new array, or `out`. That must overlap no array that has a view, unless it is `may_be`."""
        if out is None:
            return self.new(type(like), tuple(shape), np.dtype(dtype))
        if expect("out", out, View).shape != tuple(shape):
            raise ValueError(f"out must have the shape {tuple(shape)}, not {out.shape}")
        if np.dtype(dtype).kind == "c" and out.dtype.kind != "c":
            raise TypeError(f"the result is complex, and out has {out.dtype}")
        out._check_writeable()
        for array in self._arrays:
            if out._overlaps(array) and not (array is may_be and out._is_same(array)):
                raise ValueError("out overlaps an input")
        return out

    def used(self, *things: object) -> None:
        """Follows a command in the stream that uses these."""
        if self.stream:
            self.stream._keep_in_capture(*things)
        elif uses_are_noted:
            note_uses(None, things)

    def run(self, operation: Callable[..., int], description: Any, *kept: object) -> None:
        call(operation, ops_of(self.device), self.stream and self.stream._handle, description)
        self.used(*self._arrays, *kept)
