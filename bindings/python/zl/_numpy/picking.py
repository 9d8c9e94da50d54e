"""Functions that pick elements by their positions, or find positions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._array import Array
from .._elementwise import counted
from .._layout import axis_of, dense_strides
from .._selection import nonzero, true_places
from .._ufuncs import delivered
from .table import implements, new, on_device

implements("nonzero")(nonzero)
implements("flatnonzero")(true_places)


@implements("argwhere")
def argwhere(a: Array) -> Any:
    return np.stack(nonzero(a), 1) if a.ndim else new(a, (int(bool(a)), 0), np.intp)


@implements("take")
def take(a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> Any:
    a = on_device(a, indices if isinstance(indices, Array) else None)[0]
    if axis is None or not a.ndim:
        a, axis = a.ravel(), axis or 0
    axis = axis_of(axis, a.ndim)
    if not isinstance(indices, Array | np.ndarray):
        indices = np.asarray(indices, np.intp)
    indices = indices.astype(np.intp, casting="same_kind", copy=False)
    if mode == "wrap":
        indices = indices % a.shape[axis]
    elif mode == "clip":
        indices = indices.clip(0, a.shape[axis] - 1)
    elif mode != "raise":
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    return delivered(
        a[(slice(None),) * axis + (indices if np.ndim(indices) else np.asanyarray(indices),)], out
    )


@implements("take_along_axis")
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    arr, indices = on_device(arr, indices)
    if axis is None:
        arr, axis = arr.ravel(), 0
    if arr.ndim != indices.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    index = list(np.indices(arr.shape, sparse=True))
    index[axis_of(axis, arr.ndim)] = indices
    return arr[tuple(index)]


@implements("compress")
def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    if np.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    return take(a, np.flatnonzero(condition), axis, out)


@implements("unravel_index")
def unravel_index(indices: Any, shape: Any) -> tuple[Any, ...]:
    sizes = tuple(np.atleast_1d(shape).tolist())
    indices = indices.astype(np.intp, casting="same_kind", copy=False)
    if ((indices < 0) | (indices >= math.prod(sizes))).any():
        raise ValueError(f"an index is out of bounds for an array of size {math.prod(sizes)}")
    return tuple(indices // step % size for size, step in zip(sizes, dense_strides(sizes, 1), strict=True))


@implements("ravel_multi_index")
def ravel_multi_index(multi_index: Any, dims: Any) -> Any:
    sizes, total = tuple(np.atleast_1d(dims).tolist()), 0
    for index, size, step in zip(on_device(*multi_index), sizes, dense_strides(sizes, 1), strict=True):
        if ((index < 0) | (index >= size)).any():
            raise ValueError("invalid entry in coordinates array")
        total = total + index.astype(np.intp, casting="same_kind", copy=False) * step
    return total


def _on_or_below(m: Array, diagonal: int) -> Any:
    rows, columns = m.shape[-2:] if m.ndim > 1 else m.shape * 2
    return counted(new(m, (rows, 1), np.intp)) + diagonal >= counted(new(m, (columns,), np.intp))


@implements("tril")
def tril(m: Any, k: int = 0) -> Any:
    return np.where(_on_or_below(m, k), m, m.dtype.type(0))


@implements("triu")
def triu(m: Any, k: int = 0) -> Any:
    return np.where(_on_or_below(m, k - 1), m.dtype.type(0), m)


@implements("diag")
def diag(v: Any, k: int = 0) -> Any:
    if v.ndim == 2:
        return v.diagonal(k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    size = len(v) + abs(k)
    result = np.zeros_like(v, shape=(size, size))
    np.copyto(result.ravel()[(k if k >= 0 else -k * size) :: size + 1][: len(v)], v)
    return result
