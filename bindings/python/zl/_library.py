"""Finds libzl, so that a process has only one, and binds its functions."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from collections.abc import Callable
from typing import Any

from _zl_native import bundled

SONAME, OPS_SONAME = "libzl.so.0", "libzl-ops.so.0"


def loaded(name: str) -> ctypes.CDLL | None:
    """Gives a library only if the process has it already."""
    with contextlib.suppress(OSError):
        return ctypes.CDLL(name, mode=os.RTLD_NOLOAD)
    return None


_PATH = os.fspath(os.environ.get("ZL_LIBRARY") or bundled(f"lib/{SONAME}") or SONAME)


def _open() -> ctypes.CDLL:
    try:
        return loaded(SONAME) or ctypes.CDLL(_PATH)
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


@functools.cache
def _open_ops() -> ctypes.CDLL:
    """It lies beside libzl."""
    try:
        return loaded(OPS_SONAME) or ctypes.CDLL(os.path.join(os.path.dirname(_PATH), OPS_SONAME))
    except OSError as error:
        raise NotImplementedError(f"cannot load zl's operations: {error}") from None


def ops_function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    """With no types of parameters, the caller gives ctypes' own objects, and the call costs less."""
    function = _open_ops()[name]
    function.restype, function.argtypes = result, parameters or None  # type: ignore[assignment]
    return function


def bind_ops(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    """libzl-ops is loaded when one of its functions is first called."""
    find = functools.cache(lambda: ops_function(name, result, *parameters))
    return lambda *arguments: find()(*arguments)
