"""Real time on a GPU at the full problem sizes, beside the original PTX on NVIDIA and native HIP on AMD."""

from __future__ import annotations

import ctypes as c
import os
from collections.abc import Callable, Sequence
from statistics import geometric_mean

import native
import numpy as np
import programs
import zl
from harness import Figure, Result, Setup, Skip, best_of

Argument = np.generic | zl.Array
Launcher = Callable[[programs.Problem, Sequence[Argument]], None]


def open_device(kind: str, vendor: str) -> zl.Device:
    if f"{kind}:0" not in zl.device_names():
        raise Skip(f"there is no {vendor} GPU")
    return zl.Device(kind)


def through_zl(device: zl.Device, name: str, lowered: bool = True) -> Launcher:
    kernel = zl.jit(programs.ptx(name), device, lowered_ptx=lowered).get_function(name)
    return lambda problem, arguments: kernel(
        *arguments, grid=problem.grid, block=problem.block, shared_bytes=problem.shared_bytes
    )


def through_hip(setup: Setup, device: zl.Device, name: str) -> Launcher:
    """Uses the runtime that zl has loaded, and its null stream, which is zl's own."""
    with open("/proc/self/maps") as maps:
        library = next(line.split(maxsplit=5)[5].strip() for line in maps if "libamdhip64" in line)
    hip = native.Driver(library, native.compile_hip(setup, programs.source(name).read_text(), device.target))
    function = c.c_void_p()
    hip.call("hipModuleGetFunction", c.byref(function), hip.load(b""), name.encode())

    def launch(problem: programs.Problem, arguments: Sequence[Argument]) -> None:
        scalars = [np.uint64(each.data_ptr()) if isinstance(each, zl.Array) else each for each in arguments]
        buffers = [c.create_string_buffer(each.tobytes()) for each in scalars]
        pointers = (c.c_void_p * len(buffers))(*map(c.addressof, buffers))
        grid, block = ((*sizes, 1, 1)[:3] for sizes in (problem.grid, problem.block))
        hip.call("hipModuleLaunchKernel", function, *grid, *block, problem.shared_bytes, None, pointers, None)

    return launch


def race(device: zl.Device, name: str, problem: programs.Problem, *launchers: Launcher) -> list[float]:
    """The milliseconds of each on the same memory, once their results have agreed."""
    arguments = [
        zl.to_device(a, device=device) if isinstance(a, np.ndarray) else a for a in problem.arguments
    ]

    def results(launch: Launcher) -> list[programs.Values]:
        outputs = {
            index: array for index in problem.outputs if isinstance(array := arguments[index], zl.Array)
        }
        for index, array in outputs.items():
            array.set(problem.arguments[index])
        launch(problem, arguments)
        return [array.get() for array in outputs.values()]

    for got, expected in zip(*map(results, launchers), strict=True):
        programs.check_agreement(name, got, expected)

    def timed(launch: Launcher) -> Callable[[], float]:
        def milliseconds() -> float:
            launch(problem, arguments)  # It keeps the GPU busy while the host queues the one that is timed.
            with zl.Timer(zl.Stream.default(device)) as timer:
                launch(problem, arguments)
            return timer.milliseconds

        return milliseconds

    return best_of(10, *map(timed, launchers))


def measure(device: zl.Device, beside: str, peer: Callable[[str], Launcher], at_most: float) -> Result:
    # A whole problem takes up to 4 GB. ZL_BENCH_SHRINK, a power of 4, makes it fit a small card.
    shrink = int(os.environ.get("ZL_BENCH_SHRINK", 1))
    times = {
        name: race(device, name, programs.full(name, shrink), through_zl(device, name), peer(name))
        for name in programs.NAMES
    }
    worst, name = max((own / theirs, name) for name, (own, theirs) in times.items())
    mean = geometric_mean(own / theirs for own, theirs in times.values())
    note = f"worst {worst:.2f}, {name}" + (f"; 1/{shrink} of the full sizes" if shrink > 1 else "")
    rows = [
        [name, f"{own:.3f}", f"{theirs:.3f}", f"{own / theirs:.2f}"] for name, (own, theirs) in times.items()
    ]
    figure = Figure(f"{device.target}: real time, geometric mean", beside, mean, at_most=at_most, note=note)
    return Result([figure], [["Program", "zl, ms", "Peer, ms", "Ratio"], *rows], device.info.product)


def on_nvidia(setup: Setup) -> Result:
    os.environ.pop("ZL_CUDA_PTX", None)
    device = open_device("cuda", "NVIDIA")
    return measure(device, "the original PTX", lambda name: through_zl(device, name, lowered=False), 1.03)


def on_amd(setup: Setup) -> Result:
    device = open_device("hip", "AMD")
    return measure(device, "native HIP", lambda name: through_hip(setup, device, name), 1.0)
