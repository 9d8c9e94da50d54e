"""The fast path of a kernel's repeated launches. libzl packs the arguments, in lib/exec/program/python.c."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Callable, Sequence

from . import raw
from ._arguments import AddressSlot, Slot
from ._array import Array
from ._device import Device
from ._library import library

_REMEMBERED_OPTIONS = 1024

# Unlike zl.raw's form of it, this keeps the interpreter's lock.
_make_launcher = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object)(
    ("zl_python_launcher", library)
)


class CheckedOptions:
    """The bytes of each zl_launch_options that has passed the checks."""

    def __init__(self) -> None:
        self.any: dict[object, bytes] = {}
        self.plain: dict[object, dict[object, bytes]] = {}  # By block and grid, the only options set.

    def remember(self, key: tuple[object, ...], options: raw.zl_launch_options) -> None:
        if len(self.any) >= _REMEMBERED_OPTIONS:
            self.any, self.plain = {}, {}
        block, grid, *others = key
        with contextlib.suppress(TypeError):  # A list of sizes is no key.
            self.any[key] = bytes(options)
            if not any(others):
                self.plain.setdefault(block, {})[grid] = bytes(options)


def _convert(slots: Sequence[Slot], device: Device, index: int, arg: object) -> bytes:
    return slots[index].pack(arg, device)


def launcher(
    handle: int, slots: Sequence[Slot], device: Device
) -> Callable[[bytes, tuple[object, ...]], bool]:
    """Gives a function of the options and the arguments, which tells whether it launched the kernel."""
    parameters = tuple(
        (slot.usual_type, slot.dtypes if isinstance(slot, AddressSlot) else set()) for slot in slots
    )
    convert = functools.partial(_convert, slots, device)
    plan = handle, device, Array, float, "_as_argument", convert, parameters
    return _make_launcher(ctypes.pythonapi._handle, plan)  # type: ignore[no-any-return]
