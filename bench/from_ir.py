"""The time from a portable program's LLVM IR to a kernel that can be launched, beside that from its PTX."""

from __future__ import annotations

from collections.abc import Callable
from statistics import median

import programs
import zl
from harness import Figure, Result, Setup, best_of
from stages import CHIP, probe

FORMS = {"ptx": [], "ll": ["-emit-llvm"], "raw.ll": ["-emit-llvm", "-Xclang", "-disable-llvm-passes"]}
# What is measured: the mode of c/stages.c and the form of the IR.
CASES = {
    "From IR to a launchable kernel, median": ("again", "ll"),
    "the same from unoptimised IR": ("again", "raw.ll"),
    "the same for a process's first kernel": ("start", "ll"),
}


def measure(setup: Setup) -> Result:
    setup.make("bench_stages", "zl_sim")
    environment = setup.simulator(CHIP) | {"ZL_CACHE_DIR": "off"}

    def timed(name: str, mode: str, form: str) -> Callable[[], float]:
        words = [mode, str(setup.work / f"{name}.{form}"), name, *map(str, (*programs.block(name), 1)[:2])]
        return lambda: probe(setup, *words, environment=environment)[0]

    pairs: dict[str, dict[str, list[float]]] = {case: {} for case in CASES}
    for name in programs.NAMES:
        for form, flags in FORMS.items():
            made = zl.compile_cuda(programs.source(name), compiler=setup.setting("ZL_CLANG"), flags=flags)
            (setup.work / f"{name}.{form}").write_text(made.ptx)
        for case, (mode, form) in CASES.items():
            pairs[case][name] = best_of(3, timed(name, mode, form), timed(name, mode, "ptx"))

    figures = []
    for case, times in pairs.items():
        own, theirs = (1e3 * median(column) for column in zip(*times.values(), strict=True))
        ratios = [ir / ptx for ir, ptx in times.values()]
        note = f"medians {own:.1f} and {theirs:.1f} ms; worst {max(ratios):.2f}"
        figures.append(Figure(case, "from clang's PTX", median(ratios), at_most=1.5, note=note))
    rows = [
        [name, *("{:.1f} / {:.1f}".format(*(1e3 * each for each in times[name])) for times in pairs.values())]
        for name in programs.NAMES
    ]
    return Result(figures, [["Program", "IR / PTX, ms", "Unoptimised", "First"], *rows])
