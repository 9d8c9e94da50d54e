"""Writes the fast call for kernels of one signature.

A loop over the parameters would cost several times as much as the launch. So each signature gets
straight-line code, as dataclasses and named tuples do: one test for each argument's usual type, one
struct.pack and one ctypes call. It decides nothing by itself. Whatever it cannot do, and whatever fails, is
done again by the general method, which also words the errors.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import struct
from collections.abc import Callable
from typing import Any

from . import raw
from ._arguments import AddressSlot, FloatSlot, IntegerSlot, Slot
from ._array import Array
from ._device import Device
from ._library import library

_TEMPLATE = """
def call(known, {parameters}/, *extra, block=None, grid=1, shared_bytes=0, stream=None, cooperative=False):
    try:
        device = known.device
        if stream is None and not shared_bytes and not cooperative:
            options = known.plain_options[block][grid]
        else:
            stream_address = None if stream is None else stream._owner.address
            options = known.options[block, grid, shared_bytes, stream_address, cooperative]
        packed = pack({values})
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError, struct_error):
        pass
    else:
        if not (extra or launch(known.handle, options, packed, size, None)):
            return
    known.kernel()._launch(given({names}*extra), block, grid, shared_bytes, stream, cooperative)
"""

# With no argtypes, ctypes passes bytes, None and the results of from_param as they are.
_launch = library["zl_launch_packed"]
_ABSENT = object()
_REMEMBERED_LAUNCHES = 1024


class KnownLaunches:
    """What the fast call knows of its kernel: each zl_launch_options that has passed the checks."""

    kernel: Callable[[], object]  # A weak reference, as a cycle would put off freeing the program.

    def __init__(self, handle: int, device: Device) -> None:
        self.handle, self.device = ctypes.c_void_p.from_param(handle), device
        self.options: dict[object, bytes] = {}
        self.plain_options: dict[object, dict[object, bytes]] = {}  # By block and grid, the only options set.

    def remember(self, key: tuple[object, ...], options: raw.zl_launch_options) -> None:
        if len(self.options) >= _REMEMBERED_LAUNCHES:
            self.options, self.plain_options = {}, {}
        block, grid, *others = key
        with contextlib.suppress(TypeError):  # A list of sizes is no key.
            self.options[key] = bytes(options)
            if not any(others):
                self.plain_options.setdefault(block, {})[grid] = bytes(options)


def _given(*args: object) -> tuple[object, ...]:
    return tuple(arg for arg in args if arg is not _ABSENT)


def _expression(slot: Slot, name: str) -> str:
    general = f"convert_{name}({name}, device)"
    if isinstance(slot, FloatSlot):
        return f"{name} if type({name}) is float else {general}"
    if not isinstance(slot, IntegerSlot):
        return general
    if slot.limits[1] == 1:
        return f"{name} if type({name}) is bool else {general}"
    # Packing checks the range, but cannot take the negative numbers that a parameter of unknown sign does.
    in_range = f" and {name} >= 0" if slot.limits[0] and not slot.is_signed else ""
    general = f"{name} if type({name}) is int{in_range} else {general}"
    if not isinstance(slot, AddressSlot):
        return general
    usable = f"type({name}) is Array and {name}.device is device and {name}._owner is not None"
    if slot.parameter.element_kind != "unknown":
        usable += f" and ({name}.dtype is usual_{name} or {name}.dtype in dtypes_{name})"
    return f"{name}._address if {usable} else {general}"


@functools.lru_cache(maxsize=1024)
def make_call(slots: tuple[Slot, ...], size: int) -> Callable[..., None]:
    layout, end = "<", 0
    for slot in slots:
        layout += f"{slot.parameter.offset - end}x{slot.code}"
        end = slot.parameter.offset + slot.size
    named = {f"a{index}": slot for index, slot in enumerate(slots)}
    scope: dict[str, Any] = {
        "Array": Array,
        "absent": _ABSENT,
        "given": _given,
        "launch": _launch,
        "pack": struct.Struct(f"{layout}{size - end}x").pack,
        "size": ctypes.c_size_t.from_param(size),
        "struct_error": struct.error,
        **{f"convert_{name}": slot.convert for name, slot in named.items()},
        **{f"usual_{name}": slot.parameter.dtype for name, slot in named.items()},
        **{f"dtypes_{name}": slot.dtypes for name, slot in named.items()},
    }
    source = _TEMPLATE.format(
        parameters="".join(f"{name}=absent, " for name in named),
        names="".join(f"{name}, " for name in named),
        values=", ".join(_expression(slot, name) for name, slot in named.items()),
    )
    exec(compile(source, "<zl launcher>", "exec"), scope)  # No text of the user's is in it.
    return scope.pop("call")  # type: ignore[no-any-return]
