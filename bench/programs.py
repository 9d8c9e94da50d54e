"""The 15 portable programs: their sources, their conformance cases, and their full problem sizes.

A full problem runs for at least a millisecond on an H100. `full(name, shrink)` gives one with about
1/`shrink` of the work, for a slower device; `shrink` is a power of 4.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import check
import numpy as np
from harness import ROOT
from numpy.typing import NDArray

SOURCES, SUITES = ROOT / "tests/conformance/sources/portable", ROOT / "tests/conformance/suites"
NAMES = sorted(source.stem for source in SOURCES.glob("*.cu"))
PERIOD = 1_000_003  # Random contents repeat after a prime, which is quicker than drawing gigabytes.
Values = NDArray[Any]
f32, i32, u32 = np.float32, np.int32, np.uint32


def source(name: str) -> Path:
    return SOURCES / f"{name}.cu"


def ptx_file(name: str) -> Path:
    return SUITES / f"ptx/basic/{name}.ptx"


def ptx(name: str) -> bytes:
    return ptx_file(name).read_bytes()


def case(name: str) -> dict[str, Any]:
    """The small problem whose results were recorded on an NVIDIA GPU."""
    return next(each for each in check.read_suite(SUITES / "basic.jsonl") if each["name"] == f"basic/{name}")


def block(name: str) -> tuple[int, ...]:
    return tuple(case(name)["launches"][0]["block"])


@dataclass(frozen=True)
class Problem:
    """One launch. An argument is a NumPy scalar, or an array that stands for a pointer to its copy."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: list[np.generic | Values]
    outputs: list[int]  # The arguments that the kernel writes.
    shared_bytes: int = 0


def uniform(count: int, low: float = -1, high: float = 1, seed: int = 0) -> Values:
    return np.resize(np.random.default_rng(seed).uniform(low, high, min(count, PERIOD)).astype(f32), count)


def integers(count: int, limit: int = 1 << 32) -> Values:
    return np.resize(np.random.default_rng(0).integers(0, limit, min(count, PERIOD), u32), count)


def _bitonic_sort(shrink: int) -> Problem:
    n = (1 << 26) // shrink
    return Problem((n // 512,), (256,), [i32(n), integers(n), np.zeros(n, u32)], [2])


def _black_scholes(shrink: int) -> Problem:
    n = (3 << 26) // shrink
    inputs = [uniform(n, 10, 50), uniform(n, 10, 50, seed=1), uniform(n, 0.25, 5, seed=2)]
    outputs = [np.zeros(n, f32), np.zeros(n, f32)]
    return Problem((n // 128,), (128,), [i32(n), f32(0.03), f32(0.35), *inputs, *outputs], [6, 7])


def _block_scan(shrink: int) -> Problem:
    n = (3 << 26) // shrink
    outputs = [np.zeros(n, u32), np.zeros(n // 512, u32)]
    return Problem((n // 512,), (256,), [i32(n), integers(n, 1000), *outputs], [2, 3])


def _copy_vector(shrink: int) -> Problem:
    n = (7 << 26) // shrink + 3
    return Problem((n // 8192,), (128,), [np.uint64(n), integers(n), np.zeros(n, u32)], [2])


def _histogram(shrink: int) -> Problem:
    n = (3 << 28) // shrink
    return Problem((max(n >> 17, 1),), (192,), [i32(n), integers(n), np.zeros(256, u32)], [2])


def _mandelbrot(shrink: int) -> Problem:
    side = 8192 // math.isqrt(shrink)
    counts = np.zeros(side * side, np.uint16)
    return Problem((side // 16, side // 8), (16, 8), [i32(side), i32(side), i32(256), counts], [3])


def _nbody(shrink: int) -> Problem:
    n = max(65536 // math.isqrt(shrink), 128)
    return Problem(
        (n // 128,), (128,), [i32(n), f32(0.05), uniform(4 * n, 0.1, 2), np.zeros(4 * n, f32)], [3]
    )


def _reduce_tree(shrink: int) -> Problem:
    n = (7 << 27) // shrink
    blocks = max(n >> 14, 1)
    return Problem((blocks,), (256,), [i32(n), uniform(n, 0, 1), np.zeros(blocks, f32)], [2], 1024)


def _saxpy(shrink: int) -> Problem:
    n = (5 << 26) // shrink
    return Problem((n // 256,), (256,), [i32(n), f32(2.5), uniform(n), uniform(n, seed=1)], [3])


def _sgemm_blocked(shrink: int) -> Problem:
    n, k = max(4096 // math.isqrt(shrink), 128), 2048
    a, b, c = uniform(n * k), uniform(k * n, seed=1), uniform(n * n, seed=2)
    return Problem((n // 128, n // 64), (128,), [i32(n), i32(k), f32(1.25), a, b, f32(-0.5), c], [6])


def _sgemm_tiled(shrink: int) -> Problem:
    n, k = max(2048 // math.isqrt(shrink), 16), 2048
    a, b, c = uniform(n * k), uniform(k * n, seed=1), np.zeros(n * n, f32)
    return Problem((n // 16, n // 16), (16, 16), [i32(n), i32(n), i32(k), a, b, c], [5])


def _sha256(shrink: int) -> Problem:
    n, blocks = max((1 << 22) // shrink, 64), 4
    return Problem(
        (n // 64,), (64,), [i32(n), i32(blocks), integers(n * blocks * 16), np.zeros(n * 8, u32)], [3]
    )


def _spmv_csr(shrink: int) -> Problem:
    rows = (3 << 23) // shrink
    starts = np.concatenate([[0], np.cumsum(np.arange(rows) ** 2 % 19)]).astype(i32)
    count = int(starts[-1])
    inputs = [starts, integers(count, min(rows, 1 << 20)), uniform(count), uniform(rows, seed=1)]
    return Problem((-(-rows // 128),), (128,), [i32(rows), *inputs, np.zeros(rows, f32)], [5])


def _stencil3d(shrink: int) -> Problem:
    side, depth = max(2048 // math.isqrt(shrink), 32), 96
    arrays = [uniform(side * side * depth, 0, 1), np.zeros(side * side * depth, f32)]
    return Problem(
        (side // 32, side // 4), (32, 4), [i32(side), i32(side), i32(depth), f32(0.1), *arrays], [5]
    )


def _transpose(shrink: int) -> Problem:
    side = 20480 // math.isqrt(shrink)
    arrays = [uniform(side * side), np.zeros(side * side, f32)]
    return Problem((-(-side // 32),) * 2, (32, 8), [i32(side), i32(side), *arrays], [3])


def full(name: str, shrink: int = 1) -> Problem:
    make: Callable[[int], Problem] = globals()[f"_{name}"]
    return make(shrink)


def check_agreement(name: str, got: Values, expected: Values) -> None:
    """Integers must be equal, and floats close on the scale of the largest."""
    if got.dtype.kind == "f":
        agree = float(np.abs(got - expected).max()) <= 1e-4 * float(np.abs(expected).max())
    else:
        agree = np.array_equal(got, expected)
    if not agree:
        raise RuntimeError(f"zl and its peer disagree on the results of {name}")
