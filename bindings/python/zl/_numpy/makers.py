"""The functions that make an array like another, and those that take `like=`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _makers, _memory
from .._array import Array
from .._dispatch import TAKE_LIKE
from .._view import array_shape, device_dtype
from .table import implements, new, numpy_function


def _in_order(make: Callable[[tuple[int, ...]], Array], shape: Any, order: str | None) -> Array:
    return make(array_shape(shape)[::-1]).T if order == "F" else make(array_shape(shape))


@implements("empty_like")
def empty_like(
    prototype: Array, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None
) -> Array:
    dtype = prototype.dtype if dtype is None else dtype
    shape = prototype.shape if shape is None else shape
    return _in_order(lambda sizes: _memory.empty(sizes, dtype, device=prototype.device), shape, order)


@implements("full_like")
def full_like(
    a: Array, fill_value: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None
) -> Any:
    dtype = a.dtype if dtype is None else device_dtype(dtype)
    result: Any = _in_order(lambda sizes: new(a, sizes, dtype), a.shape if shape is None else shape, order)
    np.copyto(result, fill_value, "unsafe")
    result._as_scalar = False
    return result


@implements("zeros_like")
def zeros_like(a: Array, dtype: Any = None, *args: Any, **options: Any) -> Any:
    return full_like(a, np.zeros((), a.dtype if dtype is None else dtype), dtype, *args, **options)


@implements("ones_like")
def ones_like(a: Array, dtype: Any = None, *args: Any, **options: Any) -> Any:
    return full_like(a, np.ones((), a.dtype if dtype is None else dtype), dtype, *args, **options)


def _array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: Any = None,
    ndmin: int = 0,
    device: Any,
) -> Array:
    result = _makers.asarray(object, dtype, device=device)
    if copy is False and result is not object:
        raise ValueError("the array cannot be made without a copy")
    result = result.astype(result.dtype, order or "K", copy=bool(copy) and result is object)
    return result if result.ndim >= ndmin else result._relabelled((1,) * (ndmin - result.ndim) + result.shape)


def _asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: bool | None = None, device: Any) -> Array:
    return _array(a, dtype, copy=copy, order=order, device=device)


def _with_order(make: Callable[..., Array]) -> Callable[..., Array]:
    return lambda shape, *args, order="C", **options: _in_order(
        lambda sizes: make(sizes, *args, **options), shape, order
    )


def _eye(*args: Any, order: str = "C", **options: Any) -> Array:
    result = _makers.eye(*args, **options)
    return result.astype(result.dtype, order, copy=False)


_WITH_LIKE: dict[str, Callable[..., Array]] = {
    "array": _array,
    "asarray": _asarray,
    "asanyarray": _asarray,
    "ascontiguousarray": _makers.ascontiguousarray,
    "empty": _with_order(_memory.empty),
    "zeros": _with_order(_memory.zeros),
    "ones": _with_order(_makers.ones),
    "full": _with_order(_makers.full),
    "arange": _makers.arange,
    "eye": _eye,
    "identity": _makers.identity,
}
for _name, _function in _WITH_LIKE.items():
    implements(_name)(_function)
    TAKE_LIKE.add(numpy_function(_name))
