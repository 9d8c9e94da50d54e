"""Functions of each element that are no ufuncs in NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._array import Array
from .._transfer import copy_to
from .._ufuncs import CLIP, WHERE, apply, delivered
from .table import implements, on_device

implements("copyto")(copy_to)


@implements("where")
def where(condition: Any, *choices: Any) -> Any:
    if len(choices) == 1:
        raise ValueError("either both or neither of x and y should be given")
    return apply(WHERE, (condition, *choices)) if choices else np.nonzero(condition)


@implements("clip")
def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
    **more: Any,
) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = a if isinstance(a, Array) else np.asarray(a)
    if a.dtype.kind in "iu":  # A bound that the type cannot hold limits nothing.
        low = None if type(low) is int and low <= np.iinfo(a.dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(a.dtype).max else high
    if low is None:
        return np.positive(a, out=out, **more) if high is None else np.minimum(a, high, out=out, **more)
    return np.maximum(a, low, out=out, **more) if high is None else apply(CLIP, (a, low, high), out, **more)


@implements("round", "around")
def round_to(a: Any, decimals: int = 0, out: Any = None) -> Any:
    if a.dtype.kind in "iu" and decimals >= 0:
        result = np.copy(a)
    elif a.dtype.kind == "c":
        result = np.empty_like(a)
        round_to(a.real, decimals, result.real)
        round_to(a.imag, decimals, result.imag)
    elif not decimals:
        return np.rint(a, out=out)
    else:
        scale = 10.0 ** abs(decimals) if abs(decimals) < 309 else np.inf
        result = np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale
        result = result.astype(a.dtype, copy=False)
    return delivered(result, out)


@implements("fix")
def fix(x: Any, out: Any = None) -> Any:
    return np.trunc(x, out=out)


@implements("angle")
def angle(z: Any, deg: bool = False) -> Any:
    radians = np.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / np.pi) if deg else radians


@implements("isposinf")
def isposinf(x: Any) -> Any:
    return np.isinf(x) & ~np.signbit(x)


@implements("isneginf")
def isneginf(x: Any) -> Any:
    return np.isinf(x) & np.signbit(x)


@implements("nan_to_num")
def nan_to_num(x: Any, copy: bool = True, nan: float = 0, posinf: Any = None, neginf: Any = None) -> Any:
    x = np.copy(x) if copy else x
    for part in (x.real, x.imag) if x.dtype.kind == "c" else (x,) if x.dtype.kind == "f" else ():
        limits, masks = np.finfo(part.dtype), (np.isnan(part), part == np.inf, part == -np.inf)
        values = nan, limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
        for value, mask in zip(values, masks, strict=True):
            np.copyto(part, value, where=mask)
    return x


@implements("isclose")
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    like = next(each for each in (a, b, rtol, atol) if isinstance(each, Array))
    a, b = (each if type(each) in (int, float, complex) else on_device(like, each)[1] for each in (a, b))
    b = b.astype(np.result_type(b, 1.0), copy=False) if isinstance(b, Array) else b * 1.0
    close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@implements("allclose")
def allclose(*args: Any, **options: Any) -> bool:
    return bool(isclose(*args, **options).all())


@implements("array_equal")
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a, b = on_device(a1, a2)
    return a.shape == b.shape and bool(
        ((a == b) | (np.isnan(a) & np.isnan(b)) if equal_nan else a == b).all()
    )
