"""Prepared operations, and the shortcut that repeats one when its operands have the forms that they had."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from . import raw
from ._blocks import pool_of
from ._handles import Owner, call, create
from ._library import ops_function
from ._operands import Operands, number_of, ops_of
from ._stream import entered_streams, kept_by_captures, stream_for_operation, uses_are_noted
from ._view import View

Input = Any  #: A View, or a NumPy array of no axes that is passed by value.

_SLOT_BYTES = ctypes.sizeof(raw.zl_slot)
_ADDRESS = f"Q{_SLOT_BYTES - 8}x"
_CODES = {"b1": "?", "f2": "e", "f4": "f", "f8": "d", "c8": "f", "c16": "d"}  # The imaginary part is padding.
_CODES |= {"i1": "b", "i2": "h", "i4": "i", "i8": "q", "u1": "B", "u2": "H", "u4": "I", "u8": "Q"}
_MOST_SHORTCUTS = 4096

_shortcuts: dict[tuple[object, ...], Shortcut] = {}


def operands_of(work: Operands, inputs: Sequence[Input]) -> tuple[raw.zl_operand, ...]:
    return tuple(
        raw.zl_operand(work.view(each))
        if isinstance(each, View)
        else raw.zl_operand(raw.zl_view(each.ctypes.data, number_of(each.dtype)), True)
        for each in inputs
    )


class Plan:
    """An operation that was prepared for these operands, and queued once."""

    def __init__(
        self,
        work: Operands,
        prepare: Callable[..., int],
        description: Any,
        out: View,
        inputs: Sequence[Input],
    ) -> None:
        self.handle = create(raw.zl_ops_plan_free, prepare, ops_of(work.device), description)
        self.scalar_types = [None if isinstance(each, View) else each.dtype for each in inputs]
        slots = b"".join(
            struct.pack(_ADDRESS, each._address)
            if isinstance(each, View)
            else each.tobytes().ljust(_SLOT_BYTES, b"\0")
            for each in (out, *inputs)
        )
        packed = (raw.zl_slot * (1 + len(inputs))).from_buffer_copy(slots)
        call(raw.zl_ops_plan_run, self.handle, work.stream and work.stream._handle, packed)
        work.used(out, *inputs)


def _slot_code(given: object, scalar_type: np.dtype[Any] | None) -> str:
    """How the struct module packs such an operand as NumPy would convert it. It is empty if it cannot."""
    if scalar_type is None:
        return _ADDRESS if isinstance(given, View) else ""
    code = _CODES.get(f"{scalar_type.kind}{scalar_type.itemsize}")
    is_real = type(given) in (int, float) or isinstance(given, np.integer | np.floating)
    return f"{code}{_SLOT_BYTES - struct.calcsize(code)}x" if code and is_real else ""


class Shortcut:
    """`function(handle, stream, pack(result, *operands), error)` queues an operation."""

    def __init__(self, function: str, handle: Owner, pack: Callable[..., bytes], result: View) -> None:
        self.run = ops_function(function, ctypes.c_int)  # Converting its arguments would double its cost.
        self.owner, self.handle, self.pack = handle, handle._as_parameter_, pack
        self.form, self.make, self.pool = result._form, result._in_block, pool_of(result.device)

    def keep(self, name: Hashable, operands: Sequence[Any], out: View | None) -> None:
        if len(_shortcuts) >= _MOST_SHORTCUTS:
            _shortcuts.clear()
        forms = (each._form if isinstance(each, View) else type(each) for each in operands)
        _shortcuts[(name, None if out is None else out._form, *forms)] = self


def remember(
    name: Hashable, operands: Sequence[Any], out: View | None, plan: Plan | None, result: View
) -> None:
    """The plan has made all of `result` from the first elements of these operands, or their values. The name
    holds all else that decided what it does."""
    if plan and all(codes := list(map(_slot_code, operands, plan.scalar_types))):
        pack = struct.Struct(f"<{_ADDRESS}{''.join(codes)}").pack
        Shortcut("zl_ops_plan_run", plan.handle, pack, result).keep(name, operands, out)


def remember_call(
    name: Hashable, operands: dict[str, View], function: str, description: ctypes.Structure, result: View
) -> None:
    """The same for an operation that has no plans. The operands are by their fields in its description."""
    offsets = [getattr(type(description), field).offset for field in ("out", *operands)]
    template, put = bytes(description), struct.Struct("Q").pack_into

    def pack(*addresses: int) -> bytes:
        packed = bytearray(template)
        for offset, address in zip(offsets, addresses, strict=True):
            put(packed, offset, address)
        return bytes(packed)

    Shortcut(function, ops_of(result.device), pack, result).keep(name, list(operands.values()), None)


def repeat(name: Hashable, operands: Sequence[Any], out: View | None = None) -> Any:
    """Does what was remembered. It gives None for anything new or wrong, which is for the general path."""
    key: list[object] = [name, None]
    values: list[object] = []
    owners: list[Any] = []
    for each in operands:
        if isinstance(each, View):
            key.append(each._form)
            values.append(each._address)
            owners.append(each._owner)  # Another thread may close the array.
        else:
            key.append(type(each))
            values.append(each)
    if out is not None:
        key[1] = out._form
        owners.append(out._owner)
        for each in operands:
            if each is not out and isinstance(each, View) and out._overlaps(each) and not out._is_same(each):
                return None
    shortcut = _shortcuts.get(tuple(key))
    if shortcut is None or None in owners:
        return None
    form, pool = shortcut.form, shortcut.pool
    stream = stream_for_operation(form.device) if entered_streams.get() else None
    if out is None:
        out = shortcut.make(pool.take(form.nbytes, stream) if stream else pool.own.take(form.nbytes), form)
    try:
        packed = shortcut.pack(out._address, *values)
    except (OverflowError, struct.error):
        return None
    if shortcut.run(shortcut.handle, stream and stream._handle, packed, None):
        return None
    if stream and kept_by_captures:
        stream._keep_in_capture(out, *operands)
    elif uses_are_noted:
        for owner in owners:
            owner.note_use(stream and stream._lane)
    return out
