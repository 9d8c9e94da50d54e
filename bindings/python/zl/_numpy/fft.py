"""The functions of np.fft."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import raw
from .._convert import sized
from .._elementwise import aligned
from .._layout import axes_of, axis_of
from .._operands import Operands
from .._plans import remember_call, repeat
from .._ufuncs import delivered
from .table import implements, new

_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}  # Of the length that divides a forward one.
_OPPOSITES = {None: "forward", "backward": "forward", "forward": "backward"}


def _fitted(a: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    """Cut, or padded with zeros."""
    common = tuple(slice(min(sizes)) for sizes in zip(a.shape, shape, strict=True))
    if (kept := a[common]).shape == shape:
        return aligned(Operands(a.device), kept.astype(dtype, copy=False))
    padded = np.zeros_like(a, dtype, shape=shape)
    np.copyto(padded[common], kept, "unsafe")
    return padded


def _complex_type(a: Any) -> np.dtype[Any]:
    return np.promote_types(a.dtype if a.dtype.kind in "fc" else np.float64, np.complex64)


def _transform(kind: str, a: Any, lengths: Sequence[Any], axes: Sequence[int], norm: Any) -> Any:
    """`kind` is "fft", "ifft", "rfft" or "irfft". A length of None is the axis's own."""
    if kind != "rfft" and a.dtype.kind != "c" and axes:
        a = a.astype(_complex_type(a))
    if (done := repeat(name := (kind, tuple(lengths), tuple(axes), norm), (a,))) is not None:
        return done
    if norm not in _POWERS:
        raise ValueError(f'Invalid norm value {norm!r}; should be "backward", "ortho" or "forward".')
    if kind == "rfft" and a.dtype.kind == "c":
        raise TypeError(f"rfft takes real numbers, not {a.dtype}")
    axes, whole = [axis_of(axis, a.ndim) for axis in axes], list(a.shape)
    if len(set(axes)) < len(axes):
        raise TypeError("zl transforms an axis once in a call: make a call for each time")
    if not axes:
        return a
    if kind == "irfft":
        whole[axes[-1]] = 2 * (whole[axes[-1]] - 1)
    for axis, length in zip(axes, lengths, strict=True):
        whole[axis] = whole[axis] if length is None else operator.index(length)
        if whole[axis] < 1:
            raise ValueError(f"Invalid number of FFT data points ({whole[axis]}) specified.")
    half = [size // 2 + 1 if axis == axes[-1] else size for axis, size in enumerate(whole)]
    complex_type = _complex_type(a)
    real_type, is_inverse = np.finfo(complex_type).dtype, kind.startswith("i")
    x = _fitted(a, tuple(half if kind == "irfft" else whole), real_type if kind == "rfft" else complex_type)
    out: Any = new(
        a, tuple(half if kind == "rfft" else whole), real_type if kind == "irfft" else complex_type
    )
    if out.size:
        power = 1 - _POWERS[norm] if is_inverse else _POWERS[norm]
        scale, last = math.prod(whole[axis] for axis in axes) ** -power, range(-len(axes), 0)
        work = Operands(a.device)
        transform = sized(raw.zl_fft, axis_count=len(axes), inverse=is_inverse, scale=scale)
        setattr(transform, "in", work.view(np.moveaxis(x, axes, last)))
        transform.out = work.view(np.moveaxis(out, axes, last))
        work.run(raw.zl_ops_fft, transform)
        if x._owner is a._owner:
            remember_call(name, {"in": a}, "zl_ops_fft", transform, out)
    return out


def _along_one(kind: str) -> Callable[..., Any]:
    return lambda a, n=None, axis=-1, norm=None, out=None: delivered(
        _transform(kind, a, [n], [axis], norm), out
    )


def _along_several(kind: str, usual_axes: Any) -> Callable[..., Any]:
    def function(a: Any, s: Any = None, axes: Any = usual_axes, norm: Any = None, out: Any = None) -> Any:
        axes = list(range(-(a.ndim if s is None else len(s)), 0) if axes is None else axes)
        if s is not None and len(s) != len(axes):
            raise ValueError("Shape and axes have different lengths.")
        lengths = [None] * len(axes) if s is None else list(s)
        lengths = [a.shape[axis] if n == -1 else n for n, axis in zip(lengths, axes, strict=True)]
        return delivered(_transform(kind, a, lengths, axes, norm), out)

    return function


for _kind in "fft", "ifft", "rfft", "irfft":
    implements(f"fft.{_kind}")(_along_one(_kind))
    implements(f"fft.{_kind}2")(_along_several(_kind, (-2, -1)))
    implements(f"fft.{_kind}n")(_along_several(_kind, None))


@implements("fft.hfft")
def hfft(a: Any, n: int | None = None, axis: int = -1, norm: Any = None, out: Any = None) -> Any:
    return delivered(_transform("irfft", a.conj(), [n], [axis], _OPPOSITES.get(norm, norm)), out)


@implements("fft.ihfft")
def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: Any = None, out: Any = None) -> Any:
    return delivered(_transform("rfft", a, [n], [axis], _OPPOSITES.get(norm, norm)).conj(), out)


def _shift(sign: int) -> Callable[..., Any]:
    def function(x: Any, axes: Any = None) -> Any:
        axes = axes_of(axes, x.ndim)
        return np.roll(x, [sign * (x.shape[axis] // 2) for axis in axes], axes)

    return function


implements("fft.fftshift")(_shift(1))
implements("fft.ifftshift")(_shift(-1))
