"""Indexing by arrays and masks. Each picked element's offset is computed, and a kernel gathers or scatters.

Integers that lie on the device are waited for, since one that is out of bounds must raise. So is a mask,
whose count is the result's size.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import raw
from ._elementwise import copied, counted, launch, movable
from ._index import Selection
from ._layout import Layout, dense_strides
from ._operands import Operands, is_number
from ._transfer import as_operand, copy_to, fitted
from ._view import View

_INDEX = np.dtype(np.intp)


def _new(like: View, shape: tuple[int, ...], dtype: np.dtype[Any] = _INDEX) -> Any:
    return Operands(like.device).new(type(like), shape, dtype)


def _first_element(line: View, shape: tuple[int, ...]) -> View:
    return line._viewed(Layout(shape, (0,) * len(shape)))


def _scatter(line: View, places: View, values: View) -> None:
    """The line is dense."""
    launch(
        Operands(line.device), raw.ZL_FUNCTION_SCATTER, [values, places], _first_element(line, places.shape)
    )


def true_places(a: Any) -> Any:
    """np.flatnonzero."""
    mask = a.astype(bool, copy=False).ravel()
    ranks = mask.cumsum()
    if not (count := int(ranks[-1]) if mask.size else 0):
        return _new(a, (0,))
    places, parted = counted(_new(a, mask.shape)), _new(a, mask.shape)
    _scatter(parted, np.where(mask, ranks - 1, places - ranks + count), places)
    return np.copy(parted[:count])


def nonzero(a: Any) -> tuple[Any, ...]:
    if not a.ndim:
        raise ValueError(
            "Calling nonzero on 0d arrays is not allowed. Use np.atleast_1d(scalar).nonzero() instead."
        )
    places = true_places(a)
    steps = zip(a.shape, dense_strides(a.shape, 1), strict=True)
    return (places,) if a.ndim == 1 else tuple(places // step % size for size, step in steps)


def _checked(indices: Any, axis: int, size: int) -> Any:
    if indices.size:
        for extreme in int(indices.min()), int(indices.max()):
            if not -size <= extreme < size:
                raise IndexError(f"index {extreme} is out of bounds for axis {axis} with size {size}")
    return indices.astype(_INDEX, copy=False) % max(size, 1)


class _Picked:
    """A view, and for some of its axes the positions that are picked. Those broadcast to `shape`."""

    def __init__(self, array: Any, selection: Selection) -> None:
        self.view, self.place = array._viewed(selection.layout), selection.place
        self.positions: dict[int, Any] = {}
        for axis, picks in selection.picks:
            if picks.dtype.kind == "b":
                self.positions.update(enumerate(picks.nonzero(), axis))
            else:
                self.positions[axis] = _checked(picks, axis, self.view.shape[axis])
        shapes = [each.shape for each in self.positions.values()]
        try:
            self.shape = np.broadcast_shapes(*shapes)
        except ValueError:
            raise IndexError(
                f"indexing arrays could not be broadcast together with shapes {shapes}"
            ) from None
        self.result_shape = self._spliced(self.view.shape, self.shape)

    def _spliced(self, of_view: Sequence[int], of_picks: Sequence[int]) -> tuple[int, ...]:
        others = [each for axis, each in enumerate(of_view) if axis not in self.positions]
        return *others[: self.place], *of_picks, *others[self.place :]

    def weighted(self, weights: Sequence[int]) -> Any:
        """The sum of each picked axis's positions times its weight."""
        terms = [positions * weights[axis] for axis, positions in self.positions.items()]
        return sum(terms[1:], terms[0])

    def move(self, function: int, other: View) -> None:
        """Gathers into `other` or scatters from it. It has the result's shape."""
        view, other = movable(self.view, other)
        offsets = as_operand(view, self.weighted([stride // view.itemsize for stride in view.strides]))
        offsets = offsets._relabelled(self._spliced([1] * view.ndim, self.shape))
        starts = view._viewed(Layout(other.shape, self._spliced(view.strides, [0] * len(self.shape))))
        source, out = (starts, other) if function == raw.ZL_FUNCTION_GATHER else (other, starts)
        launch(Operands(view.device), function, [source, offsets], out)

    def last_writers(self) -> Any:
        """For each pick, in C's order, the last one of the same element. None if they all differ."""
        sizes = tuple(size if axis in self.positions else 1 for axis, size in enumerate(self.view.shape))
        places = np.ravel(self.weighted(dense_strides(sizes, 1)))
        if not isinstance(places, View):
            _, firsts, groups = np.unique(places[::-1], return_index=True, return_inverse=True)
            return None if len(firsts) == len(places) else len(places) - 1 - firsts[groups][::-1]
        writers, own, last = (
            _new(places, (math.prod(sizes),)),
            counted(_new(places, places.shape)),
            _new(places, places.shape),
        )
        trying: Any = slice(None)
        while True:  # Any of the picks of one element may win, so the later ones try again.
            _scatter(writers, places[trying], own[trying])
            launch(Operands(last.device), raw.ZL_FUNCTION_GATHER, [_first_element(writers, ()), places], last)
            if not (last != own).any():
                return None
            if not (trying := true_places(own > last)).size:
                return last


def gather(array: Any, selection: Selection) -> Any:
    picked = _Picked(array, selection)
    result = _new(array, picked.result_shape, array.dtype)
    if result.size:
        picked.move(raw.ZL_FUNCTION_GATHER, result)
    return result


def scatter(array: Any, selection: Selection, values: Any) -> None:
    """The values have the array's dtype. Where an element is picked twice, the last value stays."""
    (axis, first), *others = selection.picks
    if first.dtype.kind == "b" and not others and not values.ndim and is_number(array.dtype):
        view = array._viewed(selection.layout)
        return copy_to(
            view, values, where=first.reshape(first.shape + (1,) * (view.ndim - axis - first.ndim))
        )
    picked = _Picked(array, selection)
    values = as_operand(array, fitted(values, picked.result_shape))
    if not math.prod(picked.result_shape):
        return None
    is_unique = values.size == 1 or math.prod(picked.shape) == 1 or (first.dtype.kind == "b" and not others)
    values = (copied(Operands(array.device), values) if array._overlaps(values) else values)._broadcast(
        picked.result_shape
    )
    if not is_unique and (last := picked.last_writers()) is not None:
        flat = values.reshape(picked._spliced(picked.view.shape, [last.size]))
        values = flat[(slice(None),) * picked.place + (last,)].reshape(picked.result_shape)
    return picked.move(raw.ZL_FUNCTION_SCATTER, values)
