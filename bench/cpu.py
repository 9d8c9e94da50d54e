"""The CPU device beside PoCL, which runs the same sources as OpenCL C."""

from __future__ import annotations

import os
import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import programs
import zl
from harness import Figure, Result, Setup, fastest
from opencl import Pocl
from programs import Problem, Values

# With 1, the full sizes, the row takes minutes and over 10 GB.
SHRINK = int(os.environ.get("ZL_BENCH_SHRINK", "16"))
ROUNDS = 3
PRELUDE = Path(__file__).with_name("opencl_prelude.h")

# What a macro cannot do: C++ syntax, and the address space that OpenCL wants on every pointer.
REWRITES = [
    (r'extern "C" ', ""),
    (r"\) \{\n  extern __shared__ (\w+) (\w+)\[\];", r", __local \1* \2) {"),
    (r"(?<=[(,])(\s*)((?:const )?\w+(?: short)?\* \w+)", r"\1__global \2"),
    (r"float\* (\w+) = reinterpret_cast<float\*>", r"__local float* \1 = (__local float*)"),
    (r"(\w+\* \w+ = reinterpret_cast)", r"__global \1"),
    (r"reinterpret_cast<([^>]*)>\((\w+)\)", r"((__global \1)\2)"),
    (r"reinterpret_cast<([^>]*)>", r"(__global \1)"),
    (r"\b(float4|int)(?=[{(])", r"(\1)"),
    (r"\blong long\b", "long"),
]

# Launches and waits; and fetches the outputs.
Contender = tuple[Callable[[], object], Callable[[], list[Values]]]


def as_opencl(source: str) -> str:
    for pattern, replacement in REWRITES:
        source = re.sub(pattern, replacement, source)
    return PRELUDE.read_text() + source


@contextmanager
def on_pocl(pocl: Pocl, name: str, problem: Problem) -> Iterator[Contender]:
    source = programs.source(name).read_text()
    options = "-cl-fast-relaxed-math" if "--use_fast_math" in source else ""
    kernel = pocl.kernel(as_opencl(source), options, name)
    buffers = {}
    for index, each in enumerate(problem.arguments):
        if isinstance(each, np.ndarray):
            buffers[index] = pocl.buffer(each)
        data = bytes(buffers[index]) if index in buffers else each.tobytes()
        pocl.set_argument(kernel, index, len(data), data)
    if problem.shared_bytes:
        pocl.set_argument(kernel, len(problem.arguments), problem.shared_bytes, None)
    yield (
        lambda: pocl.run(kernel, problem.grid, problem.block),
        lambda: [pocl.read(buffers[i], np.empty_like(problem.arguments[i])) for i in problem.outputs],
    )
    for buffer in buffers.values():
        pocl.call("clReleaseMemObject", buffer)


def on_zl(name: str, problem: Problem) -> Contender:
    device = zl.Device("cpu")
    kernel = zl.jit(programs.ptx(name), device=device).get_function(name)
    arguments: list[Any] = [
        zl.to_device(each, device=device) if each.ndim else each for each in problem.arguments
    ]

    def launch() -> None:
        kernel(*arguments, grid=problem.grid, block=problem.block, shared_bytes=problem.shared_bytes)
        device.wait()

    return launch, lambda: [arguments[index].get() for index in problem.outputs]


def compare(pocl: Pocl, name: str) -> list[float]:
    """Processor seconds of zl and of PoCL. The first launch of each compiles, and is the one checked."""
    problem = programs.full(name, SHRINK)
    with on_pocl(pocl, name, problem) as peer:
        launches, fetches = zip(on_zl(name, problem), peer, strict=True)
        for launch in launches:
            launch()
        for got, expected in zip(*(fetch() for fetch in fetches), strict=True):
            programs.check_agreement(name, got, expected)
        return fastest(ROUNDS, *launches)


def measure(setup: Setup) -> Result:
    os.environ["POCL_CACHE_DIR"] = str(setup.work / "pocl")
    pocl = Pocl()
    seconds = {name: compare(pocl, name) for name in programs.NAMES}
    ratios = {name: ours / theirs for name, (ours, theirs) in seconds.items()}
    worst = max(ratios, key=ratios.__getitem__)
    figure = Figure(
        f"CPU device: processor time of the {len(ratios)} programs, geometric mean",
        f"{pocl.name}, the same sources as OpenCL C",
        statistics.geometric_mean(ratios.values()),
        at_most=1.5,
        note=f"{f'1/{SHRINK} of the ' if SHRINK > 1 else ''}full sizes; worst {ratios[worst]:.2f} ({worst})",
    )
    details = [
        [name, f"{1000 * ours:.1f}", f"{1000 * theirs:.1f}", f"{ratios[name]:.2f}"]
        for name, (ours, theirs) in seconds.items()
    ]
    return Result([figure], [["Program", "zl, ms", "PoCL, ms", "Ratio"], *details])
