"""Reductions and scans as functions, and the statistics that are made of them."""

from __future__ import annotations

import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import raw
from .._layout import axes_of, axis_of
from .._operands import number_of
from .._plans import repeat
from .._reductions import accumulate, find_extreme, fold, reduce
from .._transfer import as_operand
from .._ufuncs import delivered
from .table import implements, on_device


def _with_dtype(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda a, axis=None, *args, **options: reduce(ufunc, a, axis, *args, **options)


def _without_dtype(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda a, axis=None, *args, **options: reduce(ufunc, a, axis, None, *args, **options)


def _scan(ufunc: np.ufunc) -> Callable[..., Any]:
    def function(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
        a, axis = (
            (np.ravel(a), 0) if axis is None else (a if np.ndim(a) else np.ravel(a), operator.index(axis))
        )
        return accumulate(ufunc, a, axis, dtype, out)

    return function


def _position(name: str) -> Callable[..., Any]:
    return lambda a, axis=None, out=None, *, keepdims=False: delivered(
        find_extreme(name, a, axis, keepdims), out
    )


def _skipping_nan(function: Callable[..., Any], neutral: int) -> Callable[..., Any]:
    return lambda a, *args, **options: function(
        np.where(np.isnan(a), neutral, a) if a.dtype.kind in "fc" else a, *args, **options
    )


for _name, _ufunc, _neutral in ("sum", np.add, 0), ("prod", np.multiply, 1):
    implements(f"nan{_name}")(_skipping_nan(implements(_name)(_with_dtype(_ufunc)), _neutral))
    implements(f"nancum{_name}")(_skipping_nan(implements(f"cum{_name}")(_scan(_ufunc)), _neutral))
implements("min", "amin")(_without_dtype(np.minimum))
implements("max", "amax")(_without_dtype(np.maximum))
implements("nanmin")(_without_dtype(np.fmin))
implements("nanmax")(_without_dtype(np.fmax))
implements("any")(_without_dtype(np.logical_or))
implements("all")(_without_dtype(np.logical_and))
implements("argmin")(_position("argmin"))
implements("argmax")(_position("argmax"))


@implements("ptp")
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    return np.subtract(a.max(axis, keepdims=keepdims), a.min(axis, keepdims=keepdims), out=out)


@implements("count_nonzero")
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return a.astype(bool, copy=False).sum(axis, np.intp, keepdims=keepdims)


@implements("trace")
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None) -> Any:
    return a.diagonal(offset, axis1, axis2).sum(-1, dtype, out)


def _count(a: Any, axis: Any, keepdims: bool, where: Any) -> Any:
    """How many elements go into each result."""
    if where is True:
        return math.prod(a.shape[each] for each in axes_of(axis, a.ndim))
    return np.broadcast_to(on_device(a, where)[1], a.shape).sum(axis, np.intp, keepdims=keepdims)


def _divided(total: Any, count: Any) -> Any:
    return np.true_divide(total, count, out=total, casting="unsafe")


def _types_of_mean(a: Any, dtype: Any) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """That of its sum, and its own."""
    result = np.dtype(dtype if dtype is not None else np.float64 if a.dtype.kind in "biu" else a.dtype)
    return np.dtype(np.float32) if result == np.float16 else result, result


@implements("mean")
def _mean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Any:
    name = "mean", axis, keepdims, dtype is None, dtype
    if where is True and (done := repeat(name, (a,))) is not None:
        return delivered(done, out)
    count, (wide, dtype) = _count(a, axis, keepdims, where), _types_of_mean(a, dtype)
    if where is True and count and wide.kind in "fc":
        result = fold(
            [a], axes_of(axis, a.ndim), keepdims, dtype, name, join=raw.ZL_FUNCTION_ADD, divisor=count
        )
        return delivered(result, out)
    if where is True and not count:
        warnings.warn("Mean of empty slice", RuntimeWarning, stacklevel=3)
    result = _divided(reduce(np.add, a, axis, wide, None, keepdims, where=where), count)
    return delivered(result.astype(dtype, copy=False), out)


def _squared(x: Any) -> Any:
    """The squares of the magnitudes."""
    return x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x


@implements("var")
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Any:
    if correction is not None and ddof:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    count = _count(a, axis, keepdims, where) - (ddof if correction is None else correction)
    if where is True and count <= 0:
        warnings.warn("Degrees of freedom <= 0 for slice", RuntimeWarning, stacklevel=3)
    wide, result_type = _types_of_mean(a, dtype)
    if mean is None:  # A real dtype is that of the result alone.
        wide = np.result_type(wide, 1j) if a.dtype.kind == "c" else wide
        mean = _mean(a, axis, wide, None, True, where=where)
    if dtype is None and result_type.kind == "c":
        result_type = np.finfo(result_type).dtype
    if where is True and count > 0 and a.size and result_type.kind == "f":
        name, terms = ("var", axis, keepdims, result_type, count), (a, as_operand(a, mean))
        if (result := repeat(name, terms)) is None:
            how = {
                "join": raw.ZL_FUNCTION_ADD,
                "function": raw.ZL_FUNCTION_SQUARED_DISTANCE,
                "divisor": count,
            }
            how |= {"convert": True, "type": number_of(np.result_type(*terms))}
            result = fold(terms, axes_of(axis, a.ndim), keepdims, result_type, name, **how)
        return delivered(result, out)
    total = reduce(np.add, _squared(a - mean), axis, dtype, None, keepdims, where=where)
    result = _divided(total, max(count, 0) if where is True else np.maximum(count, 0))
    return delivered(result.astype(result_type, copy=False), out)


@implements("std")
def std(*args: Any, **options: Any) -> Any:
    variance = var(*args, **options)
    how: dict[str, Any] = {} if variance.dtype.kind in "fc" else {"casting": "unsafe"}
    return np.sqrt(variance, out=variance, **how)


def _of_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, *args, where=True, **options: function(a, *args, where=~np.isnan(a) & where, **options)


for _name, _function in ("nanmean", _mean), ("nanvar", var), ("nanstd", std):
    implements(_name)(_of_numbers(_function))


@implements("average")
def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return _mean(a, axis, keepdims=keepdims)
    a, weights = on_device(a, weights)
    if weights.shape != a.shape:
        if axis is None:
            raise TypeError("Axis must be specified when shapes of a and weights differ.")
        axes = axes_of(axis, a.ndim)
        if weights.shape != tuple(a.shape[each] for each in axes):
            raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
        spread = [size if each in axes else 1 for each, size in enumerate(a.shape)]
        weights = weights.transpose(np.argsort(axes)).reshape(spread)
    dtype = np.result_type(a, weights, *([np.float64] if a.dtype.kind in "biu" else []))
    scale = weights.sum(axis, dtype, keepdims=keepdims)
    if (scale == 0).any():
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return np.multiply(a, weights, dtype=dtype).sum(axis, keepdims=keepdims) / scale


@implements("linalg.norm")
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = x if x.dtype.kind in "fc" else x.astype(np.float64)
    count = len(axes_of(axis, x.ndim))
    if ord is None or (ord, count) in (("fro", 2), (2, 1)):
        return np.sqrt(_squared(x).sum(axis, keepdims=keepdims))
    if count != 1 or isinstance(ord, str):
        raise TypeError(f"zl has the norms of vectors and Frobenius's, and not {ord!r} of {count} axes")
    sizes = abs(x)
    if math.isinf(ord):
        return (
            sizes.max(axis, keepdims=keepdims, initial=0) if ord > 0 else sizes.min(axis, keepdims=keepdims)
        )
    if ord == 0:
        return (sizes != 0).sum(axis, sizes.dtype, keepdims=keepdims)
    return (sizes**ord).sum(axis, keepdims=keepdims) ** (1 / ord)


@implements("diff")
def diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    if n < 0 or not a.ndim:
        raise ValueError("diff needs an order of at least 0, and an array of at least one dimension")
    before = (slice(None),) * axis_of(axis, a.ndim)
    for _ in range(n):
        later, earlier = a[(*before, slice(1, None))], a[(*before, slice(-1))]
        a = later != earlier if a.dtype == bool else later - earlier
    return a
