"""Converts values to a dtype as NumPy does, but refuses those that NumPy would silently change."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def converted(values: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any]:
    """A float may be rounded. Nothing else about a value may be lost."""
    if dtype.names is not None:
        return _records(values, dtype)
    given = np.asarray(values)
    if np.can_cast(given.dtype, dtype) or dtype.kind not in "biufc":
        return np.asarray(given if given.dtype.kind == dtype.kind else values, dtype)
    if given.dtype.kind not in "biufcO":
        raise TypeError(f"cannot convert {given.dtype} to {dtype}")
    if given.dtype.kind == "f" and dtype.kind in "iu" and not isinstance(values, np.ndarray | np.generic):
        given = np.asarray(values, object)  # Large integers in a list of mixed types would be rounded.
    if given.dtype.kind == "c" and dtype.kind != "c":
        _refuse_any(given.imag != 0, given, dtype, ValueError)
        given = given.real
    if given.dtype.kind == "O" and any(item is None for item in given.flat):
        raise TypeError(f"cannot convert None to {dtype}")
    with np.errstate(all="ignore"):
        result = given.astype(dtype)
        if dtype.kind in "fc":
            overflowed = np.isinf(result)
            if overflowed.any():
                _refuse_any(overflowed & (result != given), given, dtype, OverflowError)
        elif np.any(changed := result != given):
            _refuse_any(changed & (given % 1 != 0), given, dtype, ValueError)
            _refuse_any(changed, given, dtype, OverflowError)
    return result


def _refuse_any(wrong: Any, given: NDArray[Any], dtype: np.dtype[Any], error: type[Exception]) -> None:
    if np.any(wrong):
        value = given.flat[int(np.argmax(wrong))]
        raise error(f"{value} does not fit {dtype}: to convert it all the same, use NumPy's astype first")


def _with_object_fields(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.shape:
        return np.dtype((_with_object_fields(dtype.base), dtype.shape))
    if dtype.names is None:
        return np.dtype(object)
    return np.dtype([(name, _with_object_fields(dtype[name])) for name in dtype.names])


def _records(values: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any]:
    if isinstance(values, np.ndarray | np.generic) and values.dtype == dtype:
        return np.asarray(values)
    given = np.asarray(values, _with_object_fields(dtype))
    result = np.zeros(given.shape, dtype)
    for name in dtype.names or ():
        result[name] = converted(given[name], dtype[name].base)
    return result
