"""What zl.cache offers, apart from it so that the imports here are not names of that module."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from . import raw
from ._code import LowerOptions, lower_options
from ._convert import decode, expect_options, from_struct, sized
from ._errors import Error, copy_error
from ._handles import call, take_bytes
from ._module import Module, Ptx, module_handle

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Info:
    folder: Path | None  #: None if the cache is off.
    entry_count: int
    bytes: int
    limit_bytes: int


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    kernel: str
    error: Error | None  #: Why this kernel was not compiled.


def describe() -> Info:
    handle, info = ctypes.c_void_p(), sized(raw.zl_cache_info)
    call(raw.zl_cache_measure, handle, info)
    folder = os.fsdecode(take_bytes(handle))
    return from_struct(Info, info, folder=Path(folder) if folder else None)


def clear() -> None:
    """Removes zl's entries, and nothing else in the folder."""
    call(raw.zl_cache_clear)


def fill(
    module: Module | Ptx,
    target: str,
    *,
    progress: Callable[[Progress], object] | None = None,
    **options: Unpack[LowerOptions],
) -> None:
    """Compiles a module's kernels ahead of their first launch. It needs no device.

    It goes on past a kernel that fails, and then raises the first failure. `progress` runs on any thread.
    If it raises, no more kernels are started, and the exception is passed on.
    """

    raised: list[BaseException] = []

    def report(_: object, done: int, total: int, kernel: bytes, error: int | None) -> bool:
        try:
            if progress:
                progress(Progress(done, total, decode(kernel), copy_error(error) if error else None))
        except BaseException as exception:
            raised.append(exception)
        return not raised

    expect_options("fill", options, LowerOptions)
    settings = lower_options(target, **options)
    try:
        call(
            raw.zl_cache_fill,
            module_handle(module, settings),
            settings,
            raw.zl_progress_function(report),
            None,
        )
    finally:
        if raised:
            raise raised[0]
