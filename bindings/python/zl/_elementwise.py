"""Queues a function of each element, for views of any rank and alignment that may overlap, and copies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import raw
from ._convert import sized
from ._handles import call
from ._layout import Layout, Rows, merged
from ._operands import MOST_AXES, AnyView, Operands, is_aligned, is_number, number_of
from ._plans import Input, Plan, operands_of
from ._view import View

# A device's own copy of many short rows is far slower than a kernel.
_SHORT_ROW_BYTES, _MANY_ROWS = 256, 1024


def evaluate(
    work: Operands, function: int, inputs: Sequence[Input], out: View, dtype: np.dtype[Any] | None = None
) -> Plan | None:
    """The inputs broadcast to `out`, and are first converted to `dtype`. Gives the plan if that was all."""
    for each in (out, *inputs):
        number_of(each.dtype)
        if isinstance(each, View):
            work.check_device(each)
    if not out.size:
        return None
    if not is_aligned(out):
        staged = work.new(type(out), out.shape, out.dtype)
        evaluate(work, function, inputs, staged, dtype)
        assign(work, out, staged)
        return None
    usable = [_apart_from(work, out, each) if isinstance(each, View) else each for each in inputs]
    plan = launch(work, function, usable, out, dtype)
    return plan if all(each is given for each, given in zip(usable, inputs, strict=True)) else None


def _apart_from(work: Operands, out: View, array: View) -> View:
    return copied(work, array) if out._overlaps(array) and not out._is_same(array) else aligned(work, array)


def aligned(work: Operands, array: AnyView) -> AnyView:
    return array if is_aligned(array) else copied(work, array)


def launch(
    work: Operands, function: int, inputs: Sequence[Input], out: View, dtype: np.dtype[Any] | None = None
) -> Plan | None:
    """As `evaluate`, for views that are aligned, not empty and apart."""
    operands = [out, *inputs]
    if out.ndim > MOST_AXES:
        views = [each._broadcast(out.shape) for each in operands if isinstance(each, View)]
        shape, all_strides = merged(out.shape, (view.strides for view in views))
        looped = max(len(shape) - MOST_AXES, 0)
        for place in np.ndindex(shape[:looped]):
            index = [*place, *[slice(None)] * (len(shape) - looped)]
            parts = (
                view._viewed(Layout(shape, strides).indexed(index))
                for view, strides in zip(views, all_strides, strict=True)
            )
            part, *rest = (next(parts) if isinstance(each, View) else each for each in operands)
            launch(work, function, rest, part, dtype)
        return None
    description = sized(
        raw.zl_elementwise, function=function, inputs=operands_of(work, inputs), out=work.view(out)
    )
    if dtype is not None:
        description.convert, description.type = True, number_of(dtype)
    return Plan(work, raw.zl_ops_plan_apply, description, out, inputs)


def counted(out: AnyView, start: Any = 0, step: Any = 1) -> AnyView:
    """Fills it with start, start + step and so on."""
    numbers = [np.asarray(each, out.dtype) for each in (start, step)]
    evaluate(Operands(out.device), raw.ZL_FUNCTION_RANGE, numbers, out)
    return out


def movable(*arrays: AnyView) -> list[AnyView]:
    """Arrays of one dtype, as a type that a kernel can move. That may add a last axis to each."""
    if is_number(arrays[0].dtype) and all(map(is_aligned, arrays)):
        return list(arrays)
    word_bytes = math.gcd(8, arrays[0].itemsize, *(array._form.alignment for array in arrays))
    return [array._as_words(word_bytes) for array in arrays]


def rows_of(array: View) -> Rows | None:
    """If the device's own copies suit the array."""
    rows = array._form.rows
    return None if rows and rows.row_bytes < _SHORT_ROW_BYTES and rows.row_count > _MANY_ROWS else rows


def queue(work: Operands, command: str, *arguments: int) -> None:
    """A copy or a fill of the device's own."""
    stream = work.stream._handle if work.stream else raw.zl_device_stream(work.device.handle)
    call(getattr(raw, f"zl_stream_{command}"), stream, *arguments)


def _copy_rows(work: Operands, target: View, source: View) -> bool:
    to, of = rows_of(target), rows_of(source)
    if not to or not of:
        return False
    rows = to if to.row_count > 1 else of
    if of.row_count not in (1, rows.row_count):
        return False
    to_pitch, from_pitch = (each.pitch if each.row_count > 1 else rows.row_bytes for each in (to, of))
    queue(work, "copy_2d", target._address, to_pitch, source._address, from_pitch, *rows[:2])
    work.used(target, source)
    return True


def assign(work: Operands, target: View, source: View) -> None:
    """The source broadcasts to the target, and is converted as by `astype`."""
    _ = target._handle, source._handle
    if source.dtype != target.dtype:
        evaluate(work, raw.ZL_FUNCTION_COPY, [source], target)
        return
    if not target.size or target._is_same(source):
        return
    if work.is_captured and _copy_rows(work, target, source._broadcast(target.shape)):
        return  # It is one node, even where the two overlap.
    source = (copied(work, source) if target._overlaps(source) else source)._broadcast(target.shape)
    if not _copy_rows(work, target, source):
        target, source = movable(target, source)
        launch(work, raw.ZL_FUNCTION_COPY, [source], target)


def copied(work: Operands, array: AnyView) -> AnyView:
    result = work.new(type(array), array.shape, array.dtype)
    assign(work, result, array)
    return result
