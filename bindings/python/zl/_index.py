"""Reads an index by NumPy's rules, as a view and the arrays that then pick from it."""

from __future__ import annotations

import functools
import operator
from typing import Any, NamedTuple

import numpy as np

from ._layout import Layout, Shape, stand_in
from ._view import Form, View

Index = Any  #: Whatever NumPy takes in brackets.

_WHOLE = slice(None)
_BOUNDS = {int, type(None)}


class Pick(NamedTuple):
    """Integers for one axis of the view, or a mask for as many as it has. They may be on the host."""

    axis: int
    array: Any


class Selection(NamedTuple):
    layout: Layout
    picks: list[Pick]
    place: int  #: Among the result's other axes, where those of the picks go.


def _classified(part: Any) -> Any:
    if part is None or part is Ellipsis or type(part) in (int, slice):
        return part
    if not isinstance(part, View | np.ndarray):
        if hasattr(part, "__index__") and not isinstance(part, bool | np.bool_):
            return operator.index(part)
        part = np.asarray(part)
        part = part if part.size else part.astype(np.intp)
    if part.dtype.kind not in "biu":
        raise IndexError(
            "an index takes integers, slices, an ellipsis, None, and arrays of integers or booleans"
        )
    return part


def _is_array(part: object) -> bool:
    return isinstance(part, View | np.ndarray)


def _axis_count(part: Any) -> int:
    if part is None or part is Ellipsis:
        return 0
    return int(part.ndim) if _is_array(part) and part.dtype.kind == "b" else 1


def select(layout: Layout, index: Index) -> Selection:
    parts = [_classified(part) for part in (index if isinstance(index, tuple) else (index,))]
    rank, given = len(layout.shape), sum(map(_axis_count, parts))
    gaps = sum(part is Ellipsis for part in parts)
    if gaps > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if given > rank:
        raise IndexError(f"too many indices for array: array is {rank}-dimensional, but {given} were indexed")
    has_arrays = any(map(_is_array, parts))
    basic: list[int | slice | None] = []
    picks: list[Pick] = []
    positions = []
    for position, part in enumerate(parts if gaps else [*parts, ...]):
        if part is Ellipsis:
            basic += [_WHOLE] * (rank - given)
        elif not has_arrays or part is None or isinstance(part, slice):
            basic.append(part)
        else:  # Beside an array, an integer counts as one too. A mask of no axes picks from a new axis.
            array, count = part if _is_array(part) else np.asarray(part), _axis_count(part)
            picks.append(Pick(len(basic), array if count else array.reshape(1)))
            positions.append(position)
            basic += [_WHOLE] * count if count else [None]
    layout = layout.indexed(basic)
    for axis, array in picks:
        sizes = layout.shape[axis : axis + array.ndim]
        if array.dtype.kind == "b" and array.shape != sizes:
            raise IndexError(f"a boolean index of shape {array.shape} does not match axes of sizes {sizes}")
    are_adjacent = picks and positions[-1] - positions[0] < len(picks)
    return Selection(layout, picks, picks[0].axis if are_adjacent else 0)


def select_plainly(form: Form, index: Index) -> tuple[Form, int] | None:
    """The view's form and offset, from a cache, if the index has only `int`, slices, None and `...`."""
    parts: list[object] = []
    for part in index if type(index) is tuple else (index,):
        if type(part) is slice:
            start, stop, step = part = part.start, part.stop, part.step  # A slice is no key.
            if type(start) not in _BOUNDS or type(stop) not in _BOUNDS or type(step) not in _BOUNDS:
                return None
        elif type(part) not in _BOUNDS and part is not Ellipsis:
            return None
        parts.append(part)
    return _plain_view(form, *parts)


@functools.lru_cache(maxsize=4096)
def _plain_view(form: Form, *parts: Any) -> tuple[Form, int]:
    layout = select(
        form.layout, tuple(slice(*part) if type(part) is tuple else part for part in parts)
    ).layout
    return form.viewed(layout), layout.offset


def reshape_plainly(form: Form, shape: tuple[Any, ...]) -> Form | None:
    """Likewise, if the shape has only `int`, and a view can have it."""
    for size in shape:
        if type(size) is not int:
            return None
    return _plain_reshape(form, shape)


@functools.lru_cache(maxsize=4096)
def _plain_reshape(form: Form, shape: Shape) -> Form | None:
    layout = form.layout.reshaped(stand_in(form.shape).reshape(shape).shape, form.dtype.itemsize)
    return None if layout is None else form.viewed(layout)
