"""What checked mode costs on the CPU device, against the same kernels unchecked."""

from __future__ import annotations

import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cpu_plain
import numpy as np
import programs
import zl
from harness import Figure, Result, Setup, best_of, processor_seconds

SHRINK, ROUNDS = 256, 3


@dataclass(frozen=True)
class Case:
    ptx: str | bytes
    kernel: str
    arguments: list[Any]
    launch: dict[str, Any]


def cases(setup: Setup) -> Iterator[tuple[str, Case]]:
    """The portable programs, and the matrix and polling kernels of the row cpu-c."""
    for name in programs.NAMES:
        if re.search(setup.only, name):
            problem = programs.full(name, SHRINK)
            launch = {"grid": problem.grid, "block": problem.block, "shared_bytes": problem.shared_bytes}
            yield name, Case(programs.ptx(name), name, problem.arguments, launch)
    for name, make in cpu_plain.JOBS.items():
        if re.search(setup.only, name):
            job = make(setup, np.random.default_rng(1))
            arguments = [job.arrays[each] if isinstance(each, str) else each for each in job.arguments]
            yield name, Case(job.ptx, job.kernel, arguments, job.launch)


def timed(case: Case, checked: bool) -> Callable[[], float]:
    device = zl.Device("cpu")
    kernel = zl.jit(case.ptx, device=device, checked=checked).get_function(case.kernel)

    def seconds() -> float:
        arguments = [zl.to_device(each, device=device) if np.ndim(each) else each for each in case.arguments]

        def launch() -> None:
            kernel(*arguments, **case.launch)
            device.wait()

        device.wait()
        return processor_seconds(launch)

    return seconds


def measure(setup: Setup) -> Result:
    """The first launch of each compiles, and so is never the fastest."""
    seconds = {
        name: best_of(1 + ROUNDS, timed(case, True), timed(case, False)) for name, case in cases(setup)
    }
    ratios = {name: checked / plain for name, (checked, plain) in seconds.items()}
    worst = max(ratios, key=ratios.__getitem__)
    peer = "the same launches, unchecked"
    figures = [
        Figure(
            f"Checked mode: processor time of {len(ratios)} kernels, geometric mean",
            peer,
            statistics.geometric_mean(ratios.values()),
            at_most=30,
        ),
        Figure("Checked mode: the worst of them", peer, ratios[worst], at_most=30, note=worst),
    ]
    details = [
        [name, f"{1000 * checked:.1f}", f"{1000 * plain:.2f}", f"{ratios[name]:.1f}"]
        for name, (checked, plain) in seconds.items()
    ]
    return Result(figures, [["Kernel", "Checked, ms", "Unchecked, ms", "Ratio"], *details])
