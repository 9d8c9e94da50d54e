"""NumPy's ufuncs, called on device arrays. NumPy itself says which types they compute in and give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import raw
from ._elementwise import evaluate
from ._operands import Operands, first_array, number_of, unsupported
from ._plans import remember, repeat
from ._transfer import as_operand, copy_to, warn_of_lost_parts
from ._view import View

_WEAK = int, float, complex  # NumPy 2 gives these the precision of the arrays beside them.
_COMPARISONS = np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal

# By a ufunc's name, the function of each output, where that is not the name itself.
_OUTPUTS = {
    "positive": ["copy"],
    "fabs": ["absolute"],
    "float_power": ["power"],
    "deg2rad": ["radians"],
    "rad2deg": ["degrees"],
    "divmod": ["floor_divide", "remainder"],
    "modf": ["fraction", "trunc"],
    "frexp": ["mantissa", "exponent"],
}
_OF_SCIPY = {"erf": "erf", "erfc": "erfc", "gamma": "gamma", "gammaln": "log_gamma"}


class Promoting:
    """Stands in for a ufunc, for a function that computes in the common type of its inputs."""

    nin, nout = 3, 1

    def __init__(self, name: str, mask_count: int) -> None:
        self.__name__, self._mask_count = name, mask_count

    def resolve_dtypes(self, dtypes: Sequence[Any], *, signature: Sequence[Any], casting: Any) -> list[Any]:
        samples = [each() if isinstance(each, type) else each for each in dtypes[self._mask_count : -1]]
        common = np.result_type(*samples) if signature[-1] is None else signature[-1]
        if dtypes[-1] is not None and not np.can_cast(common, dtypes[-1], casting):
            raise TypeError(f"cannot cast the output of {self.__name__} from {common} to {dtypes[-1]}")
        return [np.dtype(bool)] * self._mask_count + [common] * (len(dtypes) - self._mask_count)


WHERE, CLIP = Promoting("where", 1), Promoting("clip", 0)


def functions_of(ufunc: Any) -> list[int]:
    name = ufunc.__name__
    if ufunc in (WHERE, CLIP) or name == "clip" or getattr(np, name, None) is ufunc:
        names = _OUTPUTS.get(name, [name])
    else:
        names = [_OF_SCIPY.get(name, "")]
    functions = [getattr(raw, f"ZL_FUNCTION_{each.upper()}", None) for each in names]
    if None in functions:
        raise unsupported(f"the ufunc {name}")
    return functions  # type: ignore[return-value]


def delivered(result: Any, out: Any) -> Any:
    """Gives the result, or else `out` with the result copied in."""
    if out is None:
        return result
    if not isinstance(out, View | np.ndarray):
        raise TypeError(f"out takes an array, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(f"out must have the shape {result.shape}, not {out.shape}")
    copy_to(out, result, "unsafe")
    return out


def _comparable(inputs: list[Any]) -> list[Any]:
    """Any Python integer compares with integers. One past their range does so as an infinity."""
    for number, other in (inputs, inputs[::-1]):
        if type(number) is int and type(other) not in _WEAK and other.dtype.kind in "iu":
            limits = np.iinfo(other.dtype)
            is_within = limits.min <= number <= limits.max
            value = (
                np.asarray(number, other.dtype)
                if is_within
                else np.asarray(np.inf if number > 0 else -np.inf)
            )
            return [value if each is number else each for each in inputs]
    return inputs


def _result_shape(inputs: Sequence[Any], outs: Sequence[Any]) -> tuple[int, ...]:
    shapes = {each.shape for each in (*inputs, *outs) if each is not None}
    shape: tuple[int, ...] = next(iter(shapes)) if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    for out in outs:
        if out is not None and out.shape != shape:
            raise ValueError(f"an output of shape {out.shape} does not match the broadcast shape {shape}")
        if isinstance(out, View):
            out._check_writeable()
    return shape


def _check_exponents(work: Operands, exponents: Any) -> None:
    """A graph cannot raise, and rounds such a power towards 0."""
    is_known = not (work.is_captured and isinstance(exponents, View))
    if exponents.dtype.kind == "i" and is_known and (exponents < 0).any():
        raise ValueError("Integers to negative integer powers are not allowed.")


def _on_device(like: View, value: Any, dtype: np.dtype[Any]) -> Any:
    """A scalar stays on the host, in the type of the loop."""
    if type(value) in _WEAK:
        return np.asarray(value, dtype)
    return (
        value.astype(dtype) if isinstance(value, np.ndarray) and not value.ndim else as_operand(like, value)
    )


def apply(ufunc: Any, given: Sequence[Any], out: Any = None, **options: Any) -> Any:
    """`out` is an array or a tuple of them, and the options are those of a ufunc's call."""
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if (
        not options
        and (out is None or isinstance(out, View))
        and (done := repeat(ufunc, given, out)) is not None
    ):
        return done
    return compute(ufunc, given, out, **options)


def compute(
    ufunc: Any,
    given: Sequence[Any],
    out: Any = None,
    *,
    where: Any = True,
    dtype: Any = None,
    casting: Any = "same_kind",
    order: Any = "K",
    subok: bool = True,
) -> Any:
    functions, outs = functions_of(ufunc), out if isinstance(out, tuple) else (out,) * ufunc.nout
    if not all(isinstance(each, View | np.ndarray | None) for each in outs):
        raise TypeError("return arrays must be of ArrayType")
    like = first_array((*given, *outs, where))
    work = Operands(like.device)
    inputs = [each if type(each) in _WEAK or isinstance(each, View) else np.asarray(each) for each in given]
    inputs = _comparable(inputs) if ufunc in _COMPARISONS else inputs
    kinds = tuple(
        type(each) if type(each) in _WEAK else getattr(each, "dtype", None) for each in (*inputs, *outs)
    )
    signature = (None,) * ufunc.nin + (None if dtype is None else np.dtype(dtype),) * ufunc.nout
    loop = ufunc.resolve_dtypes(kinds, signature=signature, casting=casting)
    for each in loop:
        number_of(each)
    inputs = [_on_device(like, each, kind) for each, kind in zip(inputs, loop, strict=False)]
    shape = _result_shape(inputs if where is True else [*inputs, where := as_operand(like, where)], outs)
    # It depends on the values whether these calls are right, or which loop they take.
    is_unique = ufunc in _COMPARISONS and not all(isinstance(a, View) or np.isfinite(a) for a in inputs)
    if ufunc is np.power and loop[1].kind == "i":
        _check_exponents(work, inputs[1])
        is_unique = True
    common = loop[ufunc.nin - 1 if ufunc is WHERE else 0]
    if ufunc in _COMPARISONS and loop[0] != loop[1]:  # int64 with uint64.
        inputs = [each.astype(kind, copy=False) for each, kind in zip(inputs, loop, strict=False)]
        common, is_unique = None, True
    is_direct = where is True and ufunc.nout == 1 and isinstance(out, View)
    results, plan = [], None
    for function, kind in zip(functions, loop[ufunc.nin :], strict=True):
        results.append(out if is_direct else work.new(type(like), shape, kind))
        warn_of_lost_parts(kind, results[-1].dtype)
        plan = evaluate(work, function, inputs, results[-1], common)
    is_plain = where is True and dtype is None and casting == "same_kind" and ufunc.nout == 1
    if is_plain and not is_unique and (is_direct or out is None):
        remember(ufunc, given, out, plan, results[0])
    for index, target in enumerate(outs):
        if target is not None and not is_direct:
            copy_to(target, results[index], "unsafe", where)
            results[index] = target
        elif order == "F" and target is None:
            results[index] = results[index].astype(results[index].dtype, "F", copy=False)
    return results[0] if ufunc.nout == 1 else tuple(results)
