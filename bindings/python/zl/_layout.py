"""Where an array's elements lie, and how views change that. This is arithmetic alone, by NumPy's rules."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
Axes = SupportsIndex | Sequence[SupportsIndex] | None

AxisError: Any = getattr(np, "exceptions", np).AxisError
_NOTHING = bytes(32)


def stand_in(shape: Sequence[int], dtype: Any = np.uint8) -> NDArray[Any]:
    """Zeros that take no memory, so that NumPy can apply its rules to a shape, and word its errors."""
    return np.ndarray(shape, dtype, _NOTHING, strides=(0,) * len(shape))


def axis_of(axis: SupportsIndex, rank: int) -> int:
    if not -rank <= (number := operator.index(axis)) < rank:
        raise AxisError(number, rank)
    return number % rank


def axes_of(axes: Axes, rank: int) -> Shape:
    """None is all of them."""
    if axes is None:
        return tuple(range(rank))
    listed: Any = axes if isinstance(axes, (tuple, list, range)) else [axes]
    found = tuple(axis_of(axis, rank) for axis in listed)
    if len(set(found)) < len(found):
        raise ValueError("duplicate value in 'axis'")
    return found


def dense_strides(shape: Shape, item_bytes: int) -> Shape:
    strides = []
    for size in reversed(shape):
        strides.append(item_bytes)
        item_bytes *= size or 1
    return tuple(reversed(strides))


def merged(shape: Shape, all_strides: Iterable[Shape]) -> tuple[Shape, list[Shape]]:
    """The fewest axes that visit the same elements in the same order, in several arrays of one shape."""
    sizes: list[int] = []
    steps: list[Shape] = []
    all_strides = list(all_strides)
    for size, step in zip(shape, zip(*all_strides, strict=True), strict=True):
        if size == 1:
            continue
        if sizes and steps[-1] == tuple(size * each for each in step):
            size *= sizes.pop()
            steps.pop()
        sizes.append(size)
        steps.append(step)
    return tuple(sizes), [tuple(step[index] for step in steps) for index in range(len(all_strides))]


class Rows(NamedTuple):
    """Runs of bytes whose starts are `pitch` apart, which is what a device's own copies can move."""

    row_bytes: int
    row_count: int
    pitch: int


class Layout(NamedTuple):
    """Strides and the offset of the first element count bytes."""

    shape: Shape
    strides: Shape
    offset: int = 0

    def is_dense(self, item_bytes: int) -> bool:
        """Whether the elements lie side by side, in C's order."""
        for size, stride in zip(reversed(self.shape), reversed(self.strides), strict=True):
            if size != 1 and stride != item_bytes:
                return 0 in self.shape
            item_bytes *= size
        return True

    def span(self, item_bytes: int) -> tuple[int, int]:
        """From the first element, the lowest byte and one past the highest."""
        if 0 in self.shape:
            return 0, 0
        reaches = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        return sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches) + item_bytes

    def rows(self, item_bytes: int) -> Rows | None:
        if self.is_dense(item_bytes):
            size = math.prod(self.shape) * item_bytes
            return Rows(size, 1, size)
        sizes, (strides,) = merged((*self.shape, item_bytes), [(*self.strides, 1)])
        if strides[-1] != 1:  # Rows of one byte.
            sizes, strides = (*sizes, 1), (*strides, 1)
        return Rows(sizes[1], sizes[0], strides[0]) if len(sizes) == 2 and strides[0] >= sizes[1] else None

    def axes_in_memory(self) -> list[int]:
        """From the longest stride to the shortest. An axis that is broadcast moves only to let another by."""
        steps = [abs(stride) * (size > 1) for size, stride in zip(self.shape, self.strides, strict=True)]
        inner_first: list[int] = []
        for axis in reversed(range(len(steps))):
            place = len(inner_first)
            for index, other in reversed(list(enumerate(inner_first))):
                if steps[axis] and steps[other]:
                    if steps[other] <= steps[axis]:
                        break
                    place = index
            inner_first.insert(place, axis)
        return inner_first[::-1]

    def permuted(self, axes: Sequence[int]) -> Layout:
        shape, strides = (tuple(each[axis] for axis in axes) for each in (self.shape, self.strides))
        return Layout(shape, strides, self.offset)

    def broadcast(self, shape: Shape) -> Layout:
        added = len(shape) - len(self.shape)
        if added < 0 or any(own not in (1, to) for own, to in zip(self.shape, shape[added:], strict=True)):
            raise ValueError(f"could not broadcast an array from shape {self.shape} into shape {shape}")
        kept = zip(self.shape, shape[added:], self.strides, strict=True)
        return Layout(shape, (0,) * added + tuple(step * (own == to) for own, to, step in kept), self.offset)

    def reshaped(self, shape: Shape, item_bytes: int) -> Layout | None:
        """To a shape of the same size. None if no strides give the elements in the same order."""
        if self.is_dense(item_bytes):
            return Layout(shape, dense_strides(shape, item_bytes), self.offset)
        sizes, (steps,) = merged(self.shape, [self.strides])
        runs, strides = list(zip(sizes, steps, strict=True)), []
        left, step = 1, item_bytes
        for size in reversed(shape):  # Each new axis must lie within one evenly spaced run.
            if left == 1 and size != 1:
                left, step = runs.pop()
            if left % size:
                return None
            strides.append(step)
            left, step = left // size, step * size
        return Layout(shape, tuple(reversed(strides)), self.offset)

    def indexed(self, parts: Sequence[int | slice | None]) -> Layout:
        """There is an integer or a slice for each axis."""
        shape, strides, offset, axis = [], [], self.offset, 0
        for part in parts:
            if part is None:
                shape.append(1)
                strides.append(0)
                continue
            size, stride = self.shape[axis], self.strides[axis]
            if isinstance(part, slice):
                chosen = range(size)[part]
                shape.append(len(chosen))
                strides.append(stride * chosen.step if len(chosen) > 1 else stride)
                offset += stride * chosen.start if chosen else 0
            elif -size <= part < size:
                offset += stride * (part % size)
            else:
                raise IndexError(f"index {part} is out of bounds for axis {axis} with size {size}")
            axis += 1
        return Layout(tuple(shape), tuple(strides), offset)
