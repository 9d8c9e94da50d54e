"""Arrays of constants and of ranges, as NumPy makes them. Each waits for its values, as `zeros` does."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._array import Array
from ._convert import Dimensions
from ._device import Device
from ._elementwise import counted
from ._memory import Memory, empty, to_device, zeros
from ._operands import Operands
from ._view import device_dtype


def full(
    shape: Dimensions,
    fill_value: Array | ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    memory: Memory = "device",
) -> Array:
    if dtype is None:
        dtype = (fill_value if isinstance(fill_value, Array) else np.asarray(fill_value)).dtype
    array = empty(shape, dtype, device=device, memory=memory)
    array.set(fill_value)
    return array


def ones(
    shape: Dimensions,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    memory: Memory = "device",
) -> Array:
    return full(shape, np.ones((), dtype), device=device, memory=memory)


def arange(
    start: Any = 0,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
) -> Array:
    """The numbers from `start` up to, but not including, `stop`. One argument is the stop."""
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = (np.asarray(1 if each is None else each) for each in given)
    dtype = np.result_type(np.intp, start, stop, step) if dtype is None else device_dtype(dtype)
    start, stop, step = start.item(), stop.item(), step.item()
    is_exact = all(isinstance(each, int) for each in (start, stop, step))
    count = max(-((start - stop) // step) if is_exact else math.ceil((stop - start) / step), 0)
    if count <= 2:
        return to_device(np.arange(start, stop, step, dtype=dtype), device=device)
    if dtype.kind == "b":
        raise TypeError("arange() is only supported for booleans when the result has at most length 2.")
    # As in NumPy, the step is the distance between the first two elements once they have the dtype.
    firsts = np.array([start, start + step], dtype).astype(np.float32 if dtype == np.float16 else dtype)
    with Operands.for_copy(Device(device)).as_current() as work:
        values = counted(work.new(Array, (count,), firsts.dtype), firsts[0], np.diff(firsts)[0])
        return values.astype(dtype, copy=False)


def linspace(
    start: complex,
    stop: complex,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
) -> Any:
    """`num` evenly spaced numbers, and with `retstep` their distance too."""
    if operator.index(num) < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    if np.ndim(start) or np.ndim(stop):
        raise TypeError("linspace takes two numbers: for arrays of them, scale and shift linspace(0, 1, num)")
    first, last = np.array([start, stop], np.result_type(start, stop, 1.0))
    intervals = num - 1 if endpoint else num
    step = (last - first) / intervals if intervals > 0 else math.nan
    with Operands.for_copy(Device(device)).as_current() as work:
        values: Any = counted(work.new(Array, (num,), first.dtype))
        if intervals > 0 and not step:  # It has underflowed.
            values /= intervals
        values *= step if intervals > 0 and step else last - first
        values += first
        if endpoint and num > 1:
            np.copyto(values[-1], last)
        if dtype is not None:
            values = (np.floor(values) if np.dtype(dtype).kind in "iu" else values).astype(dtype, copy=False)
    return (values, step) if retstep else values


def logspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
) -> Array:
    exponents = linspace(start, stop, num, endpoint, device=device)
    with Operands.for_copy(exponents.device).as_current():
        values: Array = base**exponents
        return values if dtype is None else values.astype(dtype, copy=False)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
) -> Array:
    """A matrix with ones on the diagonal that lies `k` above the main one."""
    matrix = zeros((N, N if M is None else M), dtype, device=device)
    line = matrix.diagonal(k)
    matrix._viewed(line._form.layout._replace(offset=line._address - matrix._address)).fill(1)
    return matrix


def identity(n: int, dtype: DTypeLike | None = None, *, device: Device | str | None = None) -> Array:
    return eye(n, dtype=dtype, device=device)


def asarray(a: Any, dtype: DTypeLike | None = None, *, device: Device | str | None = None) -> Array:
    """A device array itself, unless it needs another dtype or device. Anything else is copied there."""
    if not isinstance(a, Array):
        return to_device(np.asarray(a, dtype), device=device)
    if device is not None and Device(device) is not a.device:
        return to_device(a.get(), dtype, device=device)
    return a if dtype is None else a.astype(dtype, copy=False)


def ascontiguousarray(a: Any, dtype: DTypeLike | None = None, *, device: Device | str | None = None) -> Array:
    """As `asarray`, but a strided view is copied, so that a kernel can take the result."""
    array = asarray(a, dtype, device=device)
    return array.astype(array.dtype, "C", copy=False)


def empty_like(a: Any, dtype: DTypeLike | None = None, *, shape: Dimensions | None = None) -> Array:
    """A C-contiguous array on the device of `a`. That may also be the host's."""
    known = a if isinstance(a, Array) else np.asarray(a)
    device = known.device if isinstance(known, Array) else None
    return empty(
        known.shape if shape is None else shape, known.dtype if dtype is None else dtype, device=device
    )


def full_like(
    a: Any, fill_value: Any, dtype: DTypeLike | None = None, *, shape: Dimensions | None = None
) -> Array:
    array = empty_like(a, dtype, shape=shape)
    array.set(fill_value)
    return array


def zeros_like(a: Any, dtype: DTypeLike | None = None, *, shape: Dimensions | None = None) -> Array:
    array = empty_like(a, dtype, shape=shape)
    array.set(np.zeros((), array.dtype))
    return array


def ones_like(a: Any, dtype: DTypeLike | None = None, *, shape: Dimensions | None = None) -> Array:
    return full_like(a, 1, dtype, shape=shape)
