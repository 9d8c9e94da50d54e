"""Finds libzl, so that a process has only one, and binds its functions."""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections.abc import Callable
from typing import Any

from _zl_native import bundled

SONAME = "libzl.so.0"


def loaded(name: str) -> ctypes.CDLL | None:
    """Gives a library only if the process has it already."""
    with contextlib.suppress(OSError):
        return ctypes.CDLL(name, mode=os.RTLD_NOLOAD)
    return None


def _open() -> ctypes.CDLL:
    path = os.environ.get("ZL_LIBRARY") or bundled(f"lib/{SONAME}") or SONAME
    try:
        return loaded(SONAME) or ctypes.CDLL(os.fspath(path))
    except OSError as error:
        raise ImportError(
            f"cannot load zl's library: {error}\n"
            "hint: install the package with `pip install .`, or set ZL_LIBRARY to the path of libzl.so"
        ) from None


library = _open()


def bind(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    """A launch-only or older libzl lacks some functions. That is an error only when one is called."""

    def missing(*_: object) -> None:
        raise NotImplementedError(f"the library {library._name} has no {name}: load a full, newer libzl")

    try:
        function = library[name]
    except AttributeError:
        return missing
    function.restype = result
    function.argtypes = parameters
    return function
