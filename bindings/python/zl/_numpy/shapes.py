"""Functions that describe an array or give another view of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._array import Array
from .._interchange import carrier
from .._layout import stand_in
from .table import implements, numpy_function, on_device

# NumPy's own code for these only reads attributes, slices and transposes.
_DESCRIBING = "shape", "ndim", "size", "iscomplexobj", "isrealobj"
_VIEWING = "real", "imag", "flip", "moveaxis", "rollaxis"
for _name in *_DESCRIBING, *_VIEWING, "split", "array_split", "hsplit", "vsplit", "dsplit":
    implements(_name)(numpy_function(_name).__wrapped__)


def _as_method(name: str) -> Callable[..., Any]:
    return lambda a, *args, **options: getattr(a, name)(*args, **options)


for _name in ["ravel", "squeeze", "swapaxes", "diagonal", "astype"]:
    implements(_name)(_as_method(_name))


def _with(name: str, replace: Callable[[Array], object]) -> Callable[..., Any]:
    """Runs NumPy's function with something else in the place of each device array."""

    def replaced(value: object) -> object:
        return replace(value) if isinstance(value, Array) else value

    return lambda *args, **options: numpy_function(name)(
        *map(replaced, args), **{key: replaced(value) for key, value in options.items()}
    )


for _name in ["result_type", "can_cast", "common_type"]:
    implements(_name)(_with(_name, lambda array: np.empty(0, array.dtype)))
for _name in ["save", "savez", "savez_compressed", "savetxt", "array2string", "array_str", "array_repr"]:
    implements(_name)(_with(_name, Array.get))  # Their purpose is to bring the values to the host.


@implements("copy")
def copy(a: Array, order: str = "K", subok: bool = False) -> Array:
    return a.astype(a.dtype, order)


@implements("reshape")
def reshape(a: Array, shape: Any = None, order: str = "C", *, newshape: Any = None, **options: Any) -> Array:
    return a.reshape(newshape if shape is None else shape, order=order, **options)


@implements("transpose")
def transpose(a: Array, axes: Any = None) -> Array:
    return a.transpose(axes)


@implements("matrix_transpose", "linalg.matrix_transpose")
def matrix_transpose(x: Array) -> Array:
    return x.mT


@implements("expand_dims")
def expand_dims(a: Array, axis: Any) -> Array:
    return a._relabelled(np.expand_dims(stand_in(a.shape), axis).shape)


def _at_least(name: str) -> Callable[..., Any]:
    def function(*arrays: Any) -> Any:
        grown = (a._relabelled(numpy_function(name)(stand_in(a.shape)).shape) for a in on_device(*arrays))
        return next(grown) if len(arrays) == 1 else tuple(grown)

    return function


for _name in ["atleast_1d", "atleast_2d", "atleast_3d"]:
    implements(_name)(_at_least(_name))


@implements("broadcast_to")
def broadcast_to(array: Array, shape: Any, subok: bool = False) -> Array:
    shape = np.broadcast_to(stand_in(array.shape), shape).shape
    return array._viewed(array._form.layout.broadcast(shape), writeable=False)


@implements("broadcast_arrays")
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Array, ...]:
    arrays = on_device(*args)
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    return tuple(array._broadcast(shape) for array in arrays)


@implements("fliplr")
def fliplr(m: Any) -> Any:
    return np.flip(m, 1)


@implements("flipud")
def flipud(m: Any) -> Any:
    return np.flip(m, 0)


@implements("may_share_memory")
def may_share_memory(a: object, b: object, max_work: object = None) -> bool:
    return isinstance(a, Array) and isinstance(b, Array) and a.device is b.device and a._overlaps(b)


@implements("shares_memory")
def shares_memory(a: Any, b: Any, **options: Any) -> bool:
    return may_share_memory(a, b) and np.shares_memory(carrier(a), carrier(b), **options)
