"""What a new process pays to parse, to start a kernel, and to start it again from the disk cache."""

from __future__ import annotations

import re
import shutil
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import median

import programs
from harness import Figure, Result, Setup, best_of, run

CHIP = "gfx1100"
HEADER = ".version 9.0\n.target sm_86\n.address_size 64\n"
LARGE_BYTES = 20_000_000


def probe(
    setup: Setup, *words: str | Path, environment: Mapping[str, str] | None = None
) -> tuple[float, int]:
    """The seconds and the bytes that c/stages.c reports."""
    seconds, size = run(setup.build / "bench/bench_stages", *words, environment=environment).split()
    return float(seconds), int(size)


def start(setup: Setup, module: Path, kernel: str, block: tuple[int, ...], times: int = 1) -> list[float]:
    """The seconds of each of some starts that share a cache, which is empty at first."""
    with tempfile.TemporaryDirectory(dir=setup.work) as cache:
        environment = setup.simulator(CHIP) | {"ZL_CACHE_DIR": cache}
        words = ["start", str(module), kernel, *map(str, (*block, 1)[:2])]
        return [probe(setup, *words, environment=environment)[0] for _ in range(times)]


def copy_of(name: str, number: int) -> str:
    """A program's kernel under the name NAME_NUMBER, fit to share a module."""
    body = programs.ptx(name).decode().partition(".address_size 64")[2]
    return re.sub(r"(?m)^\s*\.(file|loc)\b.*|(?s:\.section.*)", "", body).replace(name, f"{name}_{number}")


def module_of(setup: Setup, least_bytes: int) -> Path:
    """All the programs, as many times over as it takes."""
    copies = -(-least_bytes // sum(len(copy_of(name, 0)) for name in programs.NAMES))
    kernels = "".join(copy_of(name, 0) for name in programs.NAMES)
    named = re.compile(f"({'|'.join(programs.NAMES)})_0")
    path = setup.work / f"copies-{copies}.ptx"
    path.write_text(HEADER + "".join(named.sub(rf"\1_{number}", kernels) for number in range(copies)))
    return path


def second_start(setup: Setup) -> Result:
    setup.make("bench_stages", "zl_sim")

    def both(name: str) -> tuple[float, float]:
        rounds = [start(setup, programs.ptx_file(name), name, programs.block(name), 2) for _ in range(3)]
        return min(first for first, _ in rounds), min(second for _, second in rounds)

    times = {name: both(name) for name in programs.NAMES}
    first, second = (1e3 * median(column) for column in zip(*times.values(), strict=True))
    speedup, note = (
        median(one / two for one, two in times.values()),
        f"medians {second:.2f} and {first:.1f} ms",
    )
    rows = [[name, *(f"{1e3 * seconds:.2f}" for seconds in pair)] for name, pair in times.items()]
    figure = Figure("Second start, median", "the first", speedup, "times faster", at_least=20, note=note)
    return Result([figure], [["Program", "First, ms", "Second, ms"], *rows])


def one_of_many(setup: Setup) -> Result:
    setup.make("bench_stages", "zl_sim")
    large, name = module_of(setup, LARGE_BYTES), "sgemm_tiled"
    among, alone, parse = best_of(
        9,
        lambda: start(setup, large, f"{name}_7", programs.block(name))[0],
        lambda: start(setup, programs.ptx_file(name), name, programs.block(name))[0],
        lambda: probe(setup, "parse", large)[0],
    )
    note = f"{1e3 * among:.0f} ms, and {1e3 * alone:.0f} + {1e3 * parse:.0f} ms"
    ratio = among / (alone + parse)
    return Result(
        [Figure("One kernel out of 20 MB", "it alone, plus parsing", ratio, at_most=1.2, note=note)]
    )


def ptxas_context(setup: Setup) -> str:
    if not shutil.which("ptxas"):
        return "no ptxas on the PATH to compare"
    module, began = module_of(setup, 1), time.monotonic()
    try:
        run("ptxas", "-arch=sm_86", "-O0", module, "-o", setup.work / "copies.cubin")
    except RuntimeError:
        return "the ptxas on the PATH refuses this PTX"
    return (
        f"ptxas -O0, which also compiles: {module.stat().st_size / (time.monotonic() - began) / 1e6:.2f} MB/s"
    )


def parsing(setup: Setup) -> Result:
    setup.make("bench_stages")
    large = module_of(setup, LARGE_BYTES)
    size = large.stat().st_size
    seconds, peak = min(probe(setup, "parse", large) for _ in range(7))
    speed = Figure("Parsing 20 MB", "", size / seconds / 1e6, "MB/s", at_least=100, note=ptxas_context(setup))
    return Result([speed, Figure("Memory for parsing", "the text", peak / size, "times its size", at_most=5)])


def launching(setup: Setup) -> Result:
    setup.make("bench_launch")
    environment = setup.simulator(CHIP) | {"ZL_HIP_LIBRARY": str(setup.build / "bench/libbench_idle_hip.so")}
    bare, through_zl, allocations = run(setup.build / "bench/bench_launch", environment=environment).split()
    extra, peer = float(through_zl) - float(bare), "bare `hipModuleLaunchKernel`"
    return Result(
        [
            Figure("One launch of 4 arguments", peer, extra, "ns more", at_most=100),
            Figure("Allocations in a million launches", "", int(allocations), "", at_most=0),
        ]
    )


def replaying(setup: Setup) -> Result:
    setup.make("bench_replay")
    idle_hip = setup.simulator(CHIP) | {"ZL_HIP_LIBRARY": str(setup.build / "bench/libbench_idle_hip.so")}
    figures = []
    for where, environment in ("the CPU", {"ZL_DEVICE": "cpu"}), ("a HIP that does nothing", idle_hip):
        launched, replayed = map(
            float, run(setup.build / "bench/bench_replay", environment=environment).split()
        )
        what, note = (
            f"Replaying 100 empty kernels on {where}",
            f"{replayed:.0f} and {launched:.0f} ns a kernel",
        )
        figures.append(Figure(what, "launching them", replayed / launched, "times", at_most=1, note=note))
    return Result(figures)
