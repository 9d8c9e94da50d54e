"""Takes the calls of Python's operators and of NumPy's protocols to the functions that do their work."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ._interchange import introduce_to_dask
from ._operands import Operands, unsupported
from ._plans import repeat
from ._reductions import accumulate, reduce
from ._transfer import as_operand
from ._ufuncs import apply, compute
from ._view import View

#: By NumPy's function, the one that does its work. The modules of _numpy fill it.
FUNCTIONS: dict[object, Callable[..., Any]] = {}
#: Those of NumPy's functions that reach an array through `like=`.
TAKE_LIKE: set[object] = set()

# NumPy's ** takes these, whose results are exact where a power's might not be.
_POWERS: dict[object, np.ufunc] = {2: np.square, -1: np.reciprocal, 0.5: np.sqrt, 1: np.positive}
_NUMPYS_OWN = np.ndarray.__array_ufunc__


def _defers(array: View, *others: object) -> bool:
    """Whether an operand is another library's, which should get its turn."""
    for other in others:
        if (
            not isinstance(other, View)
            and getattr(type(other), "__array_ufunc__", _NUMPYS_OWN) is not _NUMPYS_OWN
        ):
            introduce_to_dask(type(array))
            return True
    return False


def call_ufunc(array: View, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    if not options and method == "__call__" and (done := repeat(ufunc, inputs)) is not None:
        return done
    outs = options.pop("out", (None,))
    if _defers(array, *inputs, *outs):
        return NotImplemented
    out = outs[0] if len(outs) == 1 else outs
    if method == "__call__":
        return (
            FUNCTIONS[ufunc](*inputs, out, **options)
            if ufunc in FUNCTIONS
            else apply(ufunc, inputs, out, **options)
        )
    if method == "reduce":
        return reduce(ufunc, *inputs, **options | {"out": out})
    if method == "accumulate":
        return accumulate(ufunc, *inputs, **options | {"out": out})
    if method == "outer":
        first, second = (as_operand(array, each) for each in inputs)
        return apply(ufunc, (first._relabelled(first.shape + (1,) * second.ndim), second), out, **options)
    raise unsupported(f"{ufunc.__name__}.{method}")


def call_function(array: View, function: Any, types: Any, args: Any, options: dict[str, Any]) -> Any:
    for kind in types:
        if not issubclass(kind, (View, np.ndarray)):
            introduce_to_dask(type(array))
            return NotImplemented
    if function not in FUNCTIONS:
        raise unsupported(f"{function.__module__}.{function.__name__}")
    if function in TAKE_LIKE:
        options = {**options, "device": array.device}
    return FUNCTIONS[function](*args, **options)


def _operate(
    ufunc: np.ufunc, array: View, other: Any, operands: tuple[Any, Any], out: View | None = None
) -> Any:
    if _defers(array, other):
        return NotImplemented
    if not isinstance(other, View | int | list | tuple) and np.asarray(other).dtype.kind in "OSU":
        return NotImplemented
    return FUNCTIONS[ufunc](*operands, out) if ufunc in FUNCTIONS else compute(ufunc, operands, out)


def _is_replaced(target: View) -> bool:
    """`x += 1` makes a new scalar, and leaves alone the array that `x` came from, and its other names. But a
    graph's replay must see the last one's result."""
    return target._is_scalar and not Operands(target.device).is_captured


def operators(ufunc: np.ufunc) -> tuple[Any, Any, Any]:
    """The plain one, the reflected one and the one in place."""

    def plain(self: View, other: Any) -> Any:
        done = repeat(ufunc, (self, other))
        return _operate(ufunc, self, other, (self, other)) if done is None else done

    def reflected(self: View, other: Any) -> Any:
        done = repeat(ufunc, (other, self))
        return _operate(ufunc, self, other, (other, self)) if done is None else done

    def in_place(self: View, other: Any) -> Any:
        if not self._form.shape and _is_replaced(self):
            return plain(self, other)
        done = repeat(ufunc, (self, other), self)
        return _operate(ufunc, self, other, (self, other), self) if done is None else done

    return plain, reflected, in_place


def power_operators() -> tuple[Any, Any, Any]:
    general, reflected, general_in_place = operators(np.power)

    def exact(self: View, exponent: object) -> np.ufunc | None:
        is_square = type(exponent) is int and exponent == 2
        is_known = is_square or (type(exponent) in (int, float) and self.dtype.kind in "fc")
        return _POWERS.get(exponent) if is_known else None

    def plain(self: View, exponent: Any) -> Any:
        ufunc = exact(self, exponent)
        return apply(ufunc, (self,)) if ufunc else general(self, exponent)

    def in_place(self: View, exponent: Any) -> Any:
        if _is_replaced(self):
            return plain(self, exponent)
        ufunc = exact(self, exponent)
        return apply(ufunc, (self,), self) if ufunc else general_in_place(self, exponent)

    return plain, reflected, in_place
