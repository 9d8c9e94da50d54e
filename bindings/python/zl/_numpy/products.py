"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import raw
from .._array import Array
from .._convert import sized
from .._elementwise import aligned
from .._layout import axes_of
from .._operands import MOST_AXES, Operands, number_of
from .._plans import remember_call
from .._reductions import fold
from .._ufuncs import delivered
from .table import implements, on_device


def _multiply(first: Any, second: Any, dtype: np.dtype[Any], shape: tuple[int, ...], name: object) -> Any:
    """Neither operand is empty. A product that takes one call is remembered under the name, if any."""
    a, b = first if first.ndim > 1 else first[None], second if second.ndim > 1 else second[:, None]
    batch, (m, k), n = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2:], b.shape[-1]
    if dtype.kind in "biu" or len(batch) + 2 > MOST_AXES:
        terms = [a[..., None]._broadcast((*batch, m, k, n)), b[..., None, :, :]]
        how = {"join": raw.ZL_FUNCTION_ADD, "function": raw.ZL_FUNCTION_MULTIPLY}
        sums = fold(terms, (len(batch) + 1,), False, dtype, convert=True, type=number_of(dtype), **how)
        return sums.reshape(shape)
    work = Operands(a.device)
    left, right = (aligned(work, each.astype(dtype, copy=False)) for each in (a, b))
    result = work.new(Array, shape, dtype)
    product = sized(raw.zl_product, alpha=raw.zl_factor(1), out=work.view(result.reshape(*batch, m, n)))
    product.a, product.b = work.view(left, (*batch, m, k)), work.view(right, (*batch, k, n))
    work.run(raw.zl_ops_multiply, product)
    if name and left is a and right is b:
        remember_call(name, {"a": first, "b": second}, "zl_ops_multiply", product, result)
    return result


@implements("matmul", "linalg.matmul")
def matmul(x1: Any, x2: Any, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    first, second = on_device(x1, x2, out if isinstance(out, Array) else None)[:2]
    if not first.ndim or not second.ndim:
        raise ValueError("matmul: an operand has no dimensions: multiply by a number with *")
    given = first.dtype, second.dtype, None if out is None else out.dtype
    wanted = None, None, None if dtype is None else np.dtype(dtype)
    name = np.matmul if dtype is None and casting == "same_kind" else None
    dtype = np.matmul.resolve_dtypes(given, signature=wanted, casting=casting)[-1]
    if first.shape[-1] != second.shape[-2 if second.ndim > 1 else 0]:
        raise ValueError(
            f"matmul: the shapes {first.shape} and {second.shape} differ in their core dimension"
        )
    batch = np.broadcast_shapes(first.shape[:-2], second.shape[:-2])
    shape = (*batch, *first.shape[-2:-1], *(second.shape[-1:] if second.ndim > 1 else ()))
    if not first.size or not second.size:
        return delivered(np.zeros_like(first, dtype, shape=shape), out)
    return delivered(_multiply(first, second, dtype, shape, name), out)


@implements("tensordot", "linalg.tensordot")
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = on_device(a, b)
    ours, theirs = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    ours, theirs = axes_of(ours, a.ndim), axes_of(theirs, b.ndim)
    summed = [a.shape[axis] for axis in ours]
    if summed != [b.shape[axis] for axis in theirs]:
        raise ValueError(f"the shapes {a.shape} and {b.shape} do not match in the axes that are summed")
    a, b = np.moveaxis(a, ours, range(-len(ours), 0)), np.moveaxis(b, theirs, range(len(theirs)))
    rows, depth, columns = a.shape[: a.ndim - len(ours)], math.prod(summed), b.shape[len(theirs) :]
    product = matmul(a.reshape(math.prod(rows), depth), b.reshape(depth, math.prod(columns)))
    return product.reshape(rows + columns)


@implements("dot")
def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = on_device(a, b)
    if not a.ndim or not b.ndim:
        return delivered(a * b, out)
    if b.ndim <= 2:
        return delivered(a @ b, out)
    return delivered(tensordot(a, b, (-1, -2)), out)


@implements("inner")
def inner(a: Any, b: Any) -> Any:
    a, b = on_device(a, b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@implements("vdot")
def vdot(a: Any, b: Any) -> Any:
    a, b = on_device(a, b)
    return matmul(a.conj().ravel(), b.ravel())


@implements("vecdot", "linalg.vecdot")
def vecdot(x1: Any, x2: Any, out: Any = None, *, axis: int = -1) -> Any:
    a, b = (np.moveaxis(each, axis, -1) for each in on_device(x1, x2))
    return delivered(matmul(a.conj()[..., None, :], b[..., None])[..., 0, 0], out)


@implements("outer")
def outer(a: Any, b: Any, out: Any = None) -> Any:
    a, b = on_device(a, b)
    return np.multiply(a.ravel()[:, None], b.ravel(), out=out)
