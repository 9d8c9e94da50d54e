"""The time from a portable program's PTX to loadable code, beside other compilers on its source."""

from __future__ import annotations

import ctypes as c
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import hiprtc
import native
import programs
import zl
from harness import Figure, Result, Setup, best_of, processor_seconds

CHIP = "gfx1100"


def race(rounds: int, peer: Callable[[str], float]) -> dict[str, list[float]]:
    """For each program, zl's seconds and the peer's."""

    def both(name: str) -> list[float]:
        ptx, block = programs.ptx(name), programs.block(name)
        return best_of(
            rounds, lambda: processor_seconds(lambda: zl.lower(ptx, CHIP, block=block)), lambda: peer(name)
        )

    return {name: both(name) for name in programs.NAMES}


def summary(peer: str, times: dict[str, list[float]]) -> tuple[str, list[list[str]]]:
    own, theirs = (1e3 * median(column) for column in zip(*times.values(), strict=True))
    rows = [[name, *(f"{1e3 * seconds:.1f}" for seconds in pair)] for name, pair in times.items()]
    return f"medians {own:.1f} and {theirs:.1f} ms", [["Program", "zl, ms", f"{peer}, ms"], *rows]


def beside_hiprtc(setup: Setup) -> Result:
    library = hiprtc.find(setup)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        times = race(
            2,
            lambda name: pool.submit(
                hiprtc.seconds, library, programs.source(name).read_text(), CHIP
            ).result(),
        )
    note, details = summary("hipRTC", times)
    speedup, peer = (
        median(theirs / own for own, theirs in times.values()),
        f"hipRTC {hiprtc.version(library)}",
    )
    return Result(
        [Figure("First compile, median", peer, speedup, "times faster", at_least=10, note=note)], details
    )


def beside_llvm(setup: Setup) -> Result:
    setup.make("bench_llvm")
    llvm = c.CDLL(str(setup.build / "bench/libbench_llvm.so"))
    llvm.bench_machine.restype = c.c_void_p
    machine = c.c_void_p(llvm.bench_machine(CHIP.encode()))

    def compile_bitcode(bitcode: bytes) -> None:
        if not llvm.bench_compile(machine, bitcode, c.c_size_t(len(bitcode))):
            raise RuntimeError("LLVM failed on clang's bitcode")

    def peer(name: str) -> float:
        flags = ["-emit-llvm", "-Xclang", "-disable-llvm-passes"]
        bitcode = native.compile_hip(setup, programs.source(name).read_text(), CHIP, *flags)
        return processor_seconds(lambda: compile_bitcode(bitcode))

    times = race(5, peer)
    note, details = summary("LLVM", times)
    ratio = median(own / theirs for own, theirs in times.values())
    return Result(
        [Figure("First compile, median", "LLVM's O3 on clang's IR", ratio, at_most=1, note=note)], details
    )
