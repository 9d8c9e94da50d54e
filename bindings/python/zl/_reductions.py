"""Reductions and scans by ufuncs. NumPy checks each on at most one element, and gives its type."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from . import raw
from ._convert import sized
from ._elementwise import aligned
from ._layout import Shape, axes_of, axis_of
from ._operands import MOST_AXES, Operands, first_array, number_of, unsupported
from ._plans import Plan, operands_of, remember, repeat
from ._transfer import as_operand, copy_to
from ._ufuncs import delivered, functions_of
from ._view import View

_JOINS = {"add", "multiply", "minimum", "maximum", "fmin", "fmax", "logaddexp", "logaddexp2", "hypot", "gcd"}
_JOINS |= {f"{kind}_{name}" for kind in ("logical", "bitwise") for name in ("and", "or", "xor")}
_NO_INITIAL = object()


def _join_of(ufunc: np.ufunc, method: str) -> int:
    if ufunc.__name__ not in _JOINS:
        raise unsupported(f"{ufunc.__name__}.{method}")
    return functions_of(ufunc)[0]


def _sample(a: View) -> Any:
    number_of(a.dtype)
    return np.zeros([min(size, 1) for size in a.shape], a.dtype)


def _computing_type(natural: np.dtype[Any], dtype: Any, out: Any) -> np.dtype[Any]:
    """An output's type widens a sum."""
    return (
        natural
        if out is None or dtype is not None or natural.kind == "b"
        else np.result_type(natural, out.dtype)
    )


def reduced_shape(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    return tuple(
        1 if axis in axes else size for axis, size in enumerate(shape) if keepdims or axis not in axes
    )


def fold(
    inputs: Sequence[Any],
    axes: Shape,
    keepdims: bool,
    dtype: np.dtype[Any],
    name: Hashable = None,
    **fields: Any,
) -> Any:
    """Runs a zl_reduction with those fields. The first input has the whole shape. With a name, the call is
    remembered under it."""
    first = inputs[0]
    work = Operands(first.device)
    result = work.new(type(first), reduced_shape(first.shape, axes, keepdims), dtype)
    if not result.size:
        return result
    usable, out = (
        [aligned(work, each) for each in inputs],
        result._relabelled(reduced_shape(first.shape, axes, True)),
    )
    if first.ndim > MOST_AXES:
        order = [*(axis for axis in range(first.ndim) if axis not in axes), *sorted(axes)]
        usable = [each._broadcast(first.shape).transpose(order).reshape(result.size, -1) for each in usable]
        out = result.reshape(-1, 1)
    description = sized(raw.zl_reduction, inputs=operands_of(work, usable), out=work.view(out), **fields)
    plan = Plan(work, raw.zl_ops_plan_reduce, description, out, usable)
    if name is not None and all(each is given for each, given in zip(usable, inputs, strict=True)):
        remember(name, inputs, None, plan, result)
    return result


def joined_axes(a: View, axis: Any) -> Shape:
    """NumPy lets an array of no axes be reduced along axis 0 or -1."""
    return axes_of(axis, a.ndim) if a.ndim or axis not in (0, -1) else ()


def reduce(
    ufunc: np.ufunc,
    a: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = _NO_INITIAL,
    where: Any = True,
) -> Any:
    is_plain = out is None and initial is _NO_INITIAL and where is True
    name = (ufunc, axis, keepdims, dtype is None, dtype) if is_plain else None
    if is_plain and (done := repeat(name, (a,))) is not None:
        return done
    join, a = _join_of(ufunc, "reduce"), as_operand(first_array((a, out, where, initial)), a)
    options: dict[str, Any] = {} if where is True else {"where": np.True_}
    if initial is not _NO_INITIAL:
        options["initial"] = np.asarray(initial) if isinstance(initial, View) else initial
    sample = np.asarray(ufunc.reduce(_sample(a), axis, dtype, **options))
    axes, dtype = joined_axes(a, axis), _computing_type(sample.dtype, dtype, out)
    start = options.get("initial")
    if where is not True:
        neutral = start if ufunc.identity is None else ufunc.identity
        mask: Any = as_operand(a, where)._broadcast(a.shape)
        a = np.where(mask, a.astype(dtype, copy=False), np.asarray(neutral).astype(dtype))
    if a.size:
        result = fold([a], axes, bool(keepdims), dtype, name, join=join)
        if start is not None:
            ufunc(result, np.asarray(start).astype(dtype), out=result)
    else:
        result = Operands(a.device).new(type(a), reduced_shape(a.shape, axes, bool(keepdims)), dtype)
        copy_to(result, sample.flat[0] if sample.size else 0, "unsafe")
    return delivered(result, out)


def find_extreme(name: str, a: Any, axis: Any, keepdims: bool) -> Any:
    """`name` is "argmin" or "argmax"."""
    if (done := repeat(key := (name, axis, keepdims), (a,))) is not None:
        return done
    getattr(np, name)(_sample(a), axis)
    join = raw.ZL_FUNCTION_MINIMUM if name == "argmin" else raw.ZL_FUNCTION_MAXIMUM
    return fold([a], joined_axes(a, axis), keepdims, np.dtype(np.intp), key, join=join, position=True)


def accumulate(ufunc: np.ufunc, a: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    name = "accumulate", ufunc, axis, dtype is None, dtype
    if out is None and (done := repeat(name, (a,))) is not None:
        return done
    join, a = _join_of(ufunc, "accumulate"), as_operand(first_array((a, out)), a)
    dtype = _computing_type(ufunc.accumulate(_sample(a), axis, dtype).dtype, dtype, out)
    work, axis = Operands(a.device), axis_of(axis or 0, a.ndim)
    result = target = work.new(type(a), a.shape, dtype)
    if result.size:
        x = aligned(work, a)
        if a.ndim > MOST_AXES:
            shape, axis = (math.prod(a.shape[:axis]), a.shape[axis], -1), 1
            x, target = x.reshape(shape), result.reshape(shape)
        description = sized(raw.zl_scan, join=join, x=work.view(x), out=work.view(target), axis=axis)
        plan = Plan(work, raw.zl_ops_plan_scan, description, target, [x])
        if out is None and x is a:
            remember(name, (a,), None, plan, result)
    return delivered(result, out)
