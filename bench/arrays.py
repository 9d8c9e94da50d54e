"""Operations on zl.Array: beside CuPy on an NVIDIA GPU, and beside NumPy on the CPU device."""

from __future__ import annotations

import importlib
import os
import time
from collections.abc import Callable, Mapping
from statistics import geometric_mean, median
from types import SimpleNamespace
from typing import Any

import numpy as np
import zl
from gpu_time import open_device
from harness import Figure, Result, Setup, Skip, best_of, fastest, processor_seconds

# Each is an expression of the arrays that `make_arrays` gives, and runs unchanged in all three libraries.
ELEMENTWISE = (
    "a + b",
    "a * 2",
    "a < b",
    "np.where(mask, a, b)",
    "np.exp(a)",
    "np.sin(a)",
    "np.tanh(a)",
    "a ** b",
    "a.astype(np.float64)",
    "doubles / doubles",
    "np.log(doubles)",
    "halves * halves",
    "integers // 7",
    "octets + octets",
    "complexes * complexes",
    "abs(complexes)",
    "square + square[0]",
    "square * square[:, :1]",
    "square + square.T",
    "a[::2] + b[1::2]",
    "a[1:] - a[:-1]",
)
REDUCTIONS = (
    "a.sum()",
    "a[1:].sum()",
    "a.max()",
    "a.argmax()",
    "a.mean()",
    "a.var()",
    "doubles.sum()",
    "halves.max()",
    "integers.sum()",
    "complexes.sum()",
    "mask.sum()",
    "octets.max()",
    "square.sum(0)",
    "square.sum(1)",
    "square.argmax(1)",
    "a.reshape(-1, 16).sum(1)",
    "a.reshape(-1, 128).sum(1)",
    "a.reshape(-1, 4).sum(0)",
    "a.reshape(64, -1, 256).max(1)",
    "a.reshape(64, -1, 256).sum((0, 2))",
)
SCANS = ("integers.cumsum()", "square.cumsum(0)", "square.cumsum(1)")
GROUPS = {"elementwise operations": ELEMENTWISE, "reductions": REDUCTIONS, "scans": SCANS}
SMALL = ("a + b", "a * 2", "np.exp(a)", "a.sum()")

Arrays = Mapping[str, Any]


def make_arrays(side: int) -> Arrays:
    random = np.random.default_rng(1)
    a, b = (random.random(side * side, np.float32) + np.float32(0.5) for _ in range(2))
    integers = (a * 1000).astype(np.int32)
    return {
        "a": a,
        "b": b,
        "square": a.reshape(side, side),
        "mask": a < b,
        "doubles": a.astype(np.float64),
        "halves": a.astype(np.float16),
        "integers": integers,
        "octets": integers.astype(np.uint8),
        "complexes": a + np.complex64(1j) * b,
    }


def on_device(arrays: Arrays, device: zl.Device) -> Arrays:
    return {name: zl.to_device(array, device=device) for name, array in arrays.items()}


def bind(expression: str, arrays: Arrays, library: Any = np) -> Callable[[], Any]:
    function: Callable[[], Any] = eval(f"lambda: {expression}", {"np": library, **arrays})
    return function


def check(expression: str, own: Any, theirs: Any) -> None:
    """Compares a sample. The peers add some axes in a plain loop, which loses digits."""
    own, theirs = own.reshape(-1), theirs.reshape(-1)
    step = own.size // 1000 | 1
    sample = theirs[::step] if isinstance(theirs, np.ndarray) else theirs[::step].get()
    tolerance = 2e-3 if sample.dtype.kind in "fc" else 0
    if own.dtype != sample.dtype or not np.allclose(own[::step].get(), sample, tolerance, 0):
        raise RuntimeError(f"the results of {expression} differ")


def figures(name: str, peer: str, ratios: Mapping[str, float], at_most: float | None) -> list[Figure]:
    worst = max(ratios, key=ratios.__getitem__)
    mean, note = geometric_mean(ratios.values()), f"median {median(ratios.values()):.2f}"
    return [
        Figure(f"{name}, mean of {len(ratios)}", peer, mean, at_most=at_most, note=note),
        Figure(f"{name}, worst", peer, ratios[worst], at_most=at_most, note=f"`{worst}`"),
    ]


def record(result: Result, expression: str, own: float, theirs: float) -> float:
    result.details.append(
        [f"`{expression}`", f"{own * 1e6:.1f}", f"{theirs * 1e6:.1f}", f"{own / theirs:.2f}"]
    )
    return own / theirs


def timed(
    function: Callable[[], object], wait: Callable[[], object], repeats: int, with_wait: bool
) -> Callable[[], float]:
    def seconds() -> float:
        wait()
        start = time.perf_counter()
        for _ in range(repeats):
            function()
        if with_wait:
            wait()
        return (time.perf_counter() - start) / repeats

    return seconds


def beside_cupy(setup: Setup) -> Result:
    os.environ.pop("ZL_CUDA_PTX", None)
    device = open_device("cuda", "NVIDIA")
    try:
        cupy = importlib.import_module("cupy")
    except ImportError:
        raise Skip("CuPy is not installed") from None
    setup.make("zl_ops")
    result = Result([], [["Operation", "zl, µs", "CuPy, µs", "Ratio"]], device.info.product)

    def on_both(side: int) -> SimpleNamespace:
        arrays = make_arrays(side)
        theirs = {name: cupy.asarray(array) for name, array in arrays.items()}
        return SimpleNamespace(own=on_device(arrays, device), theirs=theirs)

    def race(expression: str, arrays: SimpleNamespace, repeats: int, with_wait: bool) -> float:
        both = bind(expression, arrays.own), bind(expression, arrays.theirs, cupy)
        check(expression, both[0](), both[1]())
        wait = cupy.cuda.runtime.deviceSynchronize
        is_slow = with_wait and timed(both[1], wait, 1, True)() > 0.005
        own, theirs = best_of(5, *(timed(each, wait, 1 if is_slow else repeats, with_wait) for each in both))
        return record(result, expression, own, theirs)

    large, small = on_both(8192), on_both(32)
    for name, expressions in GROUPS.items():
        ratios = {each: race(each, large, 10, True) for each in expressions}
        at_most = None if expressions is SCANS else 1.1
        result.figures += figures(f"{device.target}: time of large {name}", "CuPy", ratios, at_most)
    ratios = {each: race(each, small, 500, False) for each in SMALL}
    result.figures += figures("the host's time for small operations", "CuPy", ratios, 1)
    return result


def beside_numpy(setup: Setup) -> Result:
    setup.make("zl_ops")
    device, arrays = zl.Device("cpu"), make_arrays(2048)
    own_arrays = on_device(arrays, device)
    result = Result([], [["Operation", "zl, µs", "NumPy, µs", "Ratio"]])
    first_uses = []

    def race(expression: str) -> float:
        own, theirs = bind(expression, own_arrays), bind(expression, arrays)

        def finished() -> None:
            own()
            device.wait()

        first = processor_seconds(finished)
        check(expression, own(), np.asarray(theirs()))
        times = fastest(5, finished, theirs)
        first_uses.append(first - times[0])
        return record(result, expression, *times)

    for name, expressions in GROUPS.items():
        ratios = {each: race(each) for each in expressions}
        result.figures += figures(f"processor time of large {name}", "NumPy", ratios, None)
    typical, note = 1000 * median(first_uses), f"at most {1000 * max(first_uses):.0f} ms"
    result.figures.append(
        Figure("compiling an operation at its first use, median", "", typical, "ms", note=note)
    )
    return result
