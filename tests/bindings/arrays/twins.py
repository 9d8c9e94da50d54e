"""Runs one piece of code on NumPy's arrays and on device arrays of the same strides, and compares them."""

import warnings

import numpy as np
import zl

DTYPES = ["bool", *(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u"))]
DTYPES += ["float16", "float32", "float64", "complex64", "complex128"]
ERRORS = np.exceptions.AxisError, IndexError, OverflowError, ZeroDivisionError, TypeError, ValueError


def values(rng, shape, dtype):
    kind = np.dtype(dtype).kind
    if kind in "biu":
        return np.asarray(rng.integers(-6 * (kind == "i"), 2 if kind == "b" else 7, shape)).astype(dtype)
    numbers = rng.uniform(-3, 3, shape)
    return np.asarray(numbers + 1j * rng.uniform(-3, 3, shape) if kind == "c" else numbers).astype(dtype)


def strided(rng, host):
    """The same values, most often with gaps, backward axes and axes in another order."""
    if rng.random() < 0.3:
        return host
    order, steps = rng.permutation(host.ndim), rng.choice([1, 1, 2, -1, -2], host.ndim)
    base = np.zeros(
        [host.shape[axis] * abs(step) + 1 for axis, step in zip(order, steps, strict=True)], host.dtype
    )
    view = base[(*(slice(None, None, step) for step in steps), ...)]
    view = view[(*(slice(host.shape[axis]) for axis in order), ...)].transpose(np.argsort(order))
    view[...] = host
    return view


def twin(host):
    copy = zl.to_device(host)
    if host.flags.c_contiguous:
        return copy
    base = zl.to_device(host.base)
    offset = host.ctypes.data - host.base.ctypes.data
    return base._viewed(zl._layout.Layout(host.shape, host.strides, offset))


def assert_same(got, wanted, ulps=0):
    if isinstance(wanted, tuple | list):
        assert type(got) is type(wanted) and len(got) == len(wanted)
        for each, other in zip(got, wanted, strict=True):
            assert_same(each, other, ulps)
    elif isinstance(wanted, np.ndarray | np.generic):
        assert isinstance(got, zl.Array) and (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        if wanted.dtype.kind in "fc" and ulps:
            tolerance = ulps * float(np.finfo(wanted.dtype).eps)
            np.testing.assert_allclose(
                got.get().astype(complex), wanted.astype(complex), tolerance, tolerance
            )
        else:
            np.testing.assert_array_equal(got.get(), wanted)
    else:
        assert (type(got), got) == (type(wanted), wanted)


def outcome(code, names):
    *statements, last = code.split("; ")
    names = {"np": np, **names}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec("\n".join(statements), names)
            return eval(last, names)
    except ERRORS as error:
        return error


def agree(code, arrays, ulps=0, **shared):
    """Statements are separated by "; ", and the last is an expression. It runs twice, since a repeated
    operation takes a shortcut. Gives NumPy's result."""
    twins = {name: twin(array) for name, array in arrays.items()}
    for _ in range(2):
        wanted, got = outcome(code, arrays | shared), outcome(code, twins | shared)
        if isinstance(wanted, Exception):
            assert isinstance(got, next(kind for kind in ERRORS if isinstance(wanted, kind))), (wanted, got)
        elif isinstance(got, Exception):
            raise got
        else:
            assert_same(got, wanted, ulps)
        for name, array in arrays.items():
            assert_same(twins[name], array, ulps)
    return wanted
