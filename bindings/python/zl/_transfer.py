"""Moves values between the host and a view of any strides."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import raw
from ._elementwise import assign, copied, evaluate, queue, rows_of
from ._operands import AnyView, Operands, is_number
from ._plans import remember, repeat
from ._view import View, device_dtype

ComplexWarning: Any = getattr(np, "exceptions", np).ComplexWarning

_LARGEST_UPLOADED_FILL_BYTES = 64 << 10  # Such a fill is not worth compiling a kernel for.


def download(work: Operands, source: View, out: NDArray[Any]) -> None:
    """`out` is dense, and has the source's shape and dtype."""
    _ = source._handle
    if not (rows := rows_of(source)):
        return download(work, copied(work, source), out)
    queue(work, "copy_2d", out.ctypes.data, rows.row_bytes, source._address, rows.pitch, *rows[:2])
    return work.used(source, out)


def upload(work: Operands, target: View, host: NDArray[Any]) -> None:
    """The values have the target's dtype, and broadcast to it."""
    _ = target._handle
    if not host.ndim and _fill(work, target, host):
        return
    if not (rows := rows_of(target)) or (
        host.size < target.size and target.nbytes > _LARGEST_UPLOADED_FILL_BYTES
    ):
        staged = work.new(type(target), host.shape, host.dtype)
        upload(work, staged, host)
        assign(work, target, staged)
        return
    host = np.ascontiguousarray(np.broadcast_to(host, target.shape))
    if (offset := target._offset_to_host) is not None:
        start = host.ctypes.data - offset - target._address
        host = host.copy() if -host.nbytes < start < target._form.high else host
    queue(work, "copy_2d", target._address, rows.pitch, host.ctypes.data, rows.row_bytes, *rows[:2])
    work.used(target, host)


def _fill(work: Operands, target: View, value: NDArray[Any]) -> bool:
    """The device's own fill repeats a pattern of 1, 2 or 4 bytes."""
    item, rows = value.tobytes(), rows_of(target)
    for width in (1, 2, 4):
        if rows and item == item[:width] * (len(item) // width) and target._form.alignment % width == 0:
            pattern = int.from_bytes(item[:width], "little"), width
            queue(work, "fill_2d", target._address, rows.pitch, *pattern, *rows[:2])
            work.used(target)
            return True
    if not is_number(target.dtype) or (work.waits and rows and target.nbytes <= _LARGEST_UPLOADED_FILL_BYTES):
        return False
    evaluate(work, raw.ZL_FUNCTION_COPY, [value], target)
    return True


def as_operand(like: AnyView, value: Any) -> AnyView:
    """On the device of `like`. The caller may change the host's values once this returns."""
    if isinstance(value, View):
        if value.device is not like.device:
            Operands(like.device).check_device(value)
        return value  # type: ignore[return-value]
    host = np.asarray(value)
    host = host.astype(device_dtype(host.dtype.newbyteorder("=")), copy=False)
    if not host.ndim and is_number(host.dtype):
        work = Operands(like.device)
        result = work.new(type(like), (), host.dtype)
    else:
        work = Operands.immediate(like.device)
        result = work.make(type(like), host.shape, host.dtype)
    if host.size:
        upload(work, result, host)
        work.finish()
    return result


def fitted(values: Any, shape: tuple[int, ...]) -> Any:
    """As an assignment has it: without extra first axes of size 1. They must then broadcast to the shape."""
    extra = values.ndim - len(shape)
    if extra > 0 and set(values.shape[:extra]) == {1}:
        values = values.reshape(values.shape[extra:])
    sizes = zip(reversed(values.shape), reversed(shape), strict=False)
    if values.ndim > len(shape) or any(own not in (1, wanted) for own, wanted in sizes):
        raise ValueError(f"could not broadcast input array from shape {values.shape} into shape {shape}")
    return values


def warn_of_lost_parts(given: np.dtype[Any], wanted: np.dtype[Any]) -> None:
    if given.kind == "c" and wanted.kind in "iuf":
        warnings.warn(
            "Casting complex values to real discards the imaginary part", ComplexWarning, stacklevel=3
        )


def copy_to(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    """np.copyto. A destination on the host is a request to copy there."""
    if not isinstance(dst, View):
        return np.copyto(dst, np.asarray(src), casting, np.asarray(where))
    name = "copyto", casting
    if where is True and isinstance(src, View) and repeat(name, (src,), dst) is not None:
        return None
    dst._check_writeable()
    if isinstance(src, View):
        np.copyto(np.empty(0, dst.dtype), np.empty(0, src.dtype), casting)
        if where is True and src.dtype == dst.dtype and is_number(src.dtype) and src.shape == dst.shape:
            plan = (
                None
                if dst._is_same(src)
                else evaluate(Operands(dst.device), raw.ZL_FUNCTION_COPY, [src], dst)
            )
            return remember(name, (src,), dst, plan, dst)
    else:
        np.copyto(host := np.empty(np.shape(src), dst.dtype), src, casting)
        src = host
    src, work = fitted(src, dst.shape), Operands(dst.device)
    if src.ndim or isinstance(src, View) or not is_number(dst.dtype):
        src = as_operand(dst, src)
    if where is not True:
        mask = fitted(as_operand(dst, where), dst.shape)
        np.empty(0, mask.dtype).astype(bool, casting="safe")
        src = src if src.dtype == dst.dtype else src.astype(dst.dtype)
        evaluate(work, raw.ZL_FUNCTION_WHERE, [mask, src, dst], dst)
    elif isinstance(src, View):
        assign(work, dst, src)
    else:
        upload(work, dst, src)
    return None
