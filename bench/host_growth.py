"""How the host's time grows when there are ten times as many streams, events or allocations."""

from __future__ import annotations

import ctypes
import itertools
import random
import threading
from collections.abc import Callable
from typing import Any

from harness import Figure, Result, Setup, isolated, processor_seconds

LINEAR = 15  # Ten times, and a half for the depth of a search tree and for caches.
NOTHING = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry nothing() { ret; }\n"


def behind_a_gate(count: int, queue: Callable[[Any, Any], object]) -> float:
    """Calls `queue` with each of many streams and the one before it, while none of them can start."""
    import zl

    streams, gate = [zl.Stream() for _ in range(count + 1)], threading.Event()
    zl.Stream.default().call(gate.wait)

    def work() -> None:
        for before, stream in itertools.pairwise(streams):
            queue(before, stream)
        gate.set()
        zl.Device().wait()

    return processor_seconds(work)


def busy_streams(count: int) -> float:
    import zl

    kernel = zl.jit(NOTHING).get_function("nothing")
    kernel.prepare(1)
    return behind_a_gate(count, lambda _, stream: kernel(block=1, stream=stream))


def chained_events(count: int) -> float:
    return behind_a_gate(count, lambda before, stream: stream.after(before.record()))


def allocations(count: int) -> float:
    """They are freed in a random order."""
    import zl

    def work() -> None:
        arrays = [zl.empty(1 + i % 100, "i4") for i in range(count)]
        random.Random(1).shuffle(arrays)
        arrays.clear()

    return processor_seconds(work)


def pooled_allocations(count: int, driver_path: str) -> float:
    """Through the drop-in driver. Each has another size, so all stay in the pool as spares."""
    driver, context, address = ctypes.CDLL(driver_path), ctypes.c_void_p(), ctypes.c_uint64()
    if driver.cuInit(0) or driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0):
        raise RuntimeError("the drop-in driver did not start")

    def work() -> None:
        for size in range(1, count + 1):
            if driver.cuMemAllocAsync(ctypes.byref(address), ctypes.c_size_t(size), None):
                raise RuntimeError("cuMemAllocAsync failed")
            driver.cuMemFreeAsync(address, None)
        driver.cuCtxDestroy_v2(context)

    return processor_seconds(work)


def measure(setup: Setup) -> Result:
    setup.make("all")
    environment = {"ZL_DEVICE": "cpu", "ZL_LIBRARY": str(setup.build / "libzl.so")}
    jobs: list[tuple[Callable[..., float], int, tuple[str, ...]]] = [
        (busy_streams, 2000, ()),
        (chained_events, 2000, ()),
        (allocations, 10000, ()),
        (pooled_allocations, 2000, (str(setup.build / "compat/libcuda.so.1"),)),
    ]
    result = Result([], [["Grown", "From", "Milliseconds"]])
    for job, usual, more in jobs:
        name = job.__name__.replace("_", " ")
        few, many = (min(isolated(environment, job, n, *more) for _ in range(3)) for n in (usual, 10 * usual))
        result.figures.append(
            Figure(f"{10 * usual} {name}", f"{usual}", many / few, "times the time", LINEAR)
        )
        result.details.append([name, f"{usual} to {10 * usual}", f"{1e3 * few:.0f} to {1e3 * many:.0f}"])
    return result
