"""Functions that make an array of copies of others' parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._array import Array
from .._layout import axis_of, stand_in
from .._ufuncs import delivered
from .table import implements, new, on_device


@implements("concatenate")
def concatenate(
    arrays: Any, axis: int | None = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    if out is not None and dtype is not None:
        raise TypeError("concatenate() only takes `out` or `dtype` as an argument, but both were provided")
    parts = on_device(*arrays, out if isinstance(out, Array) else None)[:-1]
    if axis is None:
        parts, axis = [part.ravel() for part in parts], 0
    if not parts or not parts[0].ndim:
        raise ValueError("concatenate needs at least one array, of at least one dimension")
    first = parts[0]
    axis = axis_of(axis, first.ndim)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for part in parts:
        if (part.ndim, part.shape[:axis], part.shape[axis + 1 :]) != (first.ndim, before, after):
            raise ValueError(f"the shapes {first.shape} and {part.shape} cannot be joined along axis {axis}")
    if dtype is None:
        dtype = np.result_type(*{part.dtype for part in parts}) if out is None else out.dtype
    result = new(first, (*before, sum(part.shape[axis] for part in parts), *after), dtype)
    start = 0
    for part in parts:
        end = start + part.shape[axis]
        np.copyto(result[(slice(None),) * axis + (slice(start, end),)], part, casting)  # type: ignore[arg-type]
        start = end
    return delivered(result, out)


@implements("stack")
def stack(arrays: Any, axis: int = 0, out: Any = None, **options: Any) -> Any:
    parts = on_device(*arrays)
    if len({part.shape for part in parts}) != 1:
        raise ValueError("all input arrays must have the same shape")
    return concatenate([np.expand_dims(part, axis) for part in parts], axis, out, **options)


@implements("vstack")
def vstack(tup: Any, **options: Any) -> Any:
    return concatenate([np.atleast_2d(part) for part in tup], 0, **options)


@implements("hstack")
def hstack(tup: Any, **options: Any) -> Any:
    parts = [np.atleast_1d(part) for part in tup]
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1, **options)


@implements("dstack")
def dstack(tup: Any) -> Any:
    return concatenate([np.atleast_3d(part) for part in tup], 2)


@implements("column_stack")
def column_stack(tup: Any) -> Any:
    return concatenate([part if part.ndim > 1 else part.reshape(-1, 1) for part in on_device(*tup)], 1)


@implements("append")
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate([arr, values], axis)


def _repeated(a: Array, spread: Sequence[int], grown: Sequence[int], shape: Sequence[int]) -> Array:
    """Gives `a` the shape `spread`, broadcasts that to `grown`, and copies it to a new array of `shape`."""
    result = new(a, tuple(shape))
    np.copyto(result.reshape(grown), a._relabelled(tuple(spread)))  # type: ignore[arg-type]
    return result


@implements("tile")
def tile(A: Array, reps: Any) -> Array:
    counts = np.atleast_1d(reps).tolist()
    counts, sizes = [1] * (A.ndim - len(counts)) + counts, (1,) * (len(counts) - A.ndim) + A.shape
    pairs = list(zip(counts, sizes, strict=True))
    spread, grown = [n for size in sizes for n in (1, size)], [n for pair in pairs for n in pair]
    return _repeated(A, spread, grown, stand_in([count * size for count, size in pairs]).shape)


@implements("repeat")
def repeat(a: Array, repeats: Any, axis: int | None = None) -> Any:
    if axis is None or not a.ndim:
        a, axis = a.ravel(), axis or 0
    axis = axis_of(axis, a.ndim)
    if np.ndim(repeats):  # The host needs the counts for the result's size.
        return np.take(a, np.repeat(np.arange(a.shape[axis]), np.asarray(repeats)), axis)
    before, size, after, count = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :], int(repeats)
    grown = stand_in((*before, size, count, *after)).shape
    return _repeated(a, (*before, size, 1, *after), grown, (*before, size * count, *after))


@implements("roll")
def roll(a: Array, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return roll(a.ravel(), shift, 0).reshape(a.shape)
    result = a
    for distance, each in np.broadcast(shift, axis):
        along = axis_of(each, a.ndim)
        head, tail = np.split(result, [-int(distance) % (a.shape[along] or 1)], along)
        result = concatenate([tail, head], along)
    return np.copy(a) if result is a else result


@implements("pad")
def pad(array: Array, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Any:
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        raise TypeError(
            f"zl pads with a constant, or by edge, wrap, reflect or symmetric, and not by {mode!r}"
        )
    result: Any = array if array.ndim else np.copy(array)
    for axis, (width, values) in enumerate(
        zip(widths, np.broadcast_to(constant_values, (array.ndim, 2)), strict=True)
    ):
        if mode == "constant":
            ends = [
                np.full_like(result, value, shape=(*result.shape[:axis], size, *result.shape[axis + 1 :]))
                for size, value in zip(width, values, strict=True)
            ]
            result = concatenate([ends[0], result, ends[1]], axis)
        else:
            result = np.take(result, np.pad(np.arange(array.shape[axis]), width, mode), axis)  # type: ignore[call-overload]
    return result


@implements("meshgrid")
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Any, ...]:
    lines = [line.ravel() for line in on_device(*xi)]
    how: dict[str, Any] = {"copy": False, "sparse": True, "indexing": indexing}
    shapes = np.meshgrid(*(stand_in(line.shape) for line in lines), **how)
    grids = [line.reshape(like.shape) for line, like in zip(lines, shapes, strict=True)]
    return tuple(
        np.copy(grid) if copy else grid for grid in (grids if sparse else np.broadcast_arrays(*grids))
    )
