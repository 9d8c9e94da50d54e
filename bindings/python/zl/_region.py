"""Works out which bytes of a C-contiguous array an index selects."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from types import EllipsisType
from typing import SupportsIndex

Part = SupportsIndex | slice | EllipsisType | None
Index = Part | tuple[Part, ...]


@dataclass(frozen=True)
class Region:
    """`row_count` runs of `row_bytes` bytes, whose starts are `pitch` bytes apart."""

    shape: tuple[int, ...]
    offset: int
    row_bytes: int
    row_count: int
    pitch: int


def _spelled_out(index: Index, rank: int) -> list[Part]:
    """Replaces the ellipsis, which is implied at the end, by whole slices."""
    parts = list(index) if isinstance(index, tuple) else [index]
    gaps = [place for place, part in enumerate(parts) if part is Ellipsis]
    given = sum(part is not None for part in parts) - len(gaps)
    if given > rank or len(gaps) > 1:
        raise IndexError(f"too many indices for an array of {rank} dimensions")
    gap = gaps[0] if gaps else len(parts)
    return [*parts[:gap], *[slice(None)] * (rank - given), *parts[gap + 1 :]]


def _position(part: object, length: int) -> int:
    if isinstance(part, bool) or not isinstance(part, SupportsIndex) or getattr(part, "ndim", False):
        raise TypeError(f"a device array takes integers and slices as indices, not {type(part).__name__}")
    position = operator.index(part)
    if not -length <= position < length:
        raise IndexError(f"index {position} is out of bounds for a dimension of size {length}")
    return position % length


def select(shape: tuple[int, ...], item_bytes: int, index: Index) -> Region:
    lengths, stride, offset = list(shape), item_bytes, 0
    selected: list[int] = []
    runs: list[tuple[int, int]] = [(item_bytes, 1)]  # Counts and strides, from the innermost.
    for part in reversed(_spelled_out(index, len(shape))):
        if part is None:
            selected.insert(0, 1)
            continue
        length = lengths.pop()
        if isinstance(part, slice):
            chosen = range(length)[part]
            selected.insert(0, len(chosen))
            offset += chosen.start * stride
            count, step = runs[-1]
            if chosen.step * stride == count * step:
                runs[-1] = count * len(chosen), step
            elif len(chosen) > 1:
                runs.append((len(chosen), chosen.step * stride))
        else:
            offset += _position(part, length) * stride
        stride *= length
    if 0 in selected:
        return Region(tuple(selected), 0, 0, 1, 0)
    if len(runs) > 2 or runs[-1][1] < 0:
        raise IndexError(f"the index {index!r} does not select evenly spaced, ascending rows of the array")
    row_bytes = runs[0][0]
    row_count, pitch = runs[1] if len(runs) == 2 else (1, row_bytes)
    return Region(tuple(selected), offset, row_bytes, row_count, pitch)
