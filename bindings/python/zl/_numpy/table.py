"""Entering a function in the table, and what the functions share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .._array import Array
from .._dispatch import FUNCTIONS
from .._operands import Operands, first_array
from .._transfer import as_operand

Function = TypeVar("Function", bound=Callable[..., Any])


def numpy_function(name: str) -> Any:
    """By a name such as "fft.rfft". None if this release of NumPy lacks it."""
    module, _, last = name.rpartition(".")
    return getattr(getattr(np, module) if module else np, last, None)


def implements(*names: str) -> Callable[[Function], Function]:
    def enter(function: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(filter(None, map(numpy_function, names)), function))
        return function

    return enter


def on_device(*values: Any) -> list[Any]:
    """Copies those that are the host's to the device of the others. None stays."""
    like = first_array(values)
    return [None if value is None else as_operand(like, value) for value in values]


def new(like: Array, shape: tuple[int, ...], dtype: Any = None) -> Array:
    """A temporary on the same device."""
    return Operands(like.device).new(Array, shape, like.dtype if dtype is None else np.dtype(dtype))
