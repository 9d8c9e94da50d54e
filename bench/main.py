"""Measures zl beside its peers, and prints the table. docs/performance.md has the method."""

from __future__ import annotations

import argparse
import importlib
import os
import subprocess
import sys
import time
from pathlib import Path

import report
from harness import ROOT, Result, Setup, Skip, isolated

# The name of a row, and the module and function that measure it.
ROWS = {
    "styles": "styles.measure",
    "amd-code": "amd_code.measure",
    "paths": "paths.measure",
    "tensor": "tensor.measure",
    "triton": "triton_peer.measure",
    "product": "product.on_amd",
    "product-time": "product.on_nvidia",
    "arrays-nvidia": "arrays.beside_cupy",
    "arrays-cpu": "arrays.beside_numpy",
    "sampling": "sampling.measure",
    "blender": "blender.measure",
    "amd-time": "gpu_time.on_amd",
    "nvidia-time": "gpu_time.on_nvidia",
    "hiprtc": "compiling.beside_hiprtc",
    "llvm": "compiling.beside_llvm",
    "ir": "from_ir.measure",
    "cache": "stages.second_start",
    "lazy": "stages.one_of_many",
    "parse": "stages.parsing",
    "launch": "stages.launching",
    "replay": "stages.replaying",
    "growth": "growth.measure",
    "host-growth": "host_growth.measure",
    "cpu": "cpu.measure",
    "cpu-c": "cpu_plain.measure",
    "checked": "checking.measure",
    "models-cpu": "models.on_cpu",
    "models-nvidia": "models.on_nvidia",
    "start": "starting.measure",
}


def measure(row: str, setup: Setup) -> Result:
    module, function = ROWS[row].split(".")
    result: Result = getattr(importlib.import_module(module), function)(setup)
    result.hardware = result.hardware or report.processor()
    return result


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; by default all")
    parser.add_argument(
        "--build", type=Path, help="a configured build tree; by default build/, made if need be"
    )
    parser.add_argument("--no-build", action="store_true", help="use the build tree as it is")
    parser.add_argument(
        "--hip",
        type=Path,
        default=os.environ.get("ZL_BENCH_HIP"),
        help="the folder of a HIP with hipRTC; by default ZL_BENCH_HIP, /opt/rocm, or conda-forge's",
    )
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="in the row styles, the CHIP/KERNEL that match"
    )
    parser.add_argument("--details", action="store_true", help="also print each program's figures")
    parser.add_argument("--write", action="store_true", help="put the figures into docs/performance.md")
    arguments = parser.parse_args()
    if unknown := [row for row in arguments.rows if row not in ROWS]:
        parser.error(f"there is no row {unknown[0]}: the rows are {', '.join(ROWS)}")
    if arguments.build and not (arguments.build / "CMakeCache.txt").exists():
        parser.error(f"{arguments.build} is not a configured build tree")
    if arguments.only and arguments.write:
        parser.error("--write records whole rows, so it does not go with --only")
    return arguments


def prepare(arguments: argparse.Namespace) -> Setup:
    build = (arguments.build or ROOT / "build").resolve()
    setup = Setup(build, arguments.hip, not arguments.no_build, arguments.only)
    if not (setup.build / "CMakeCache.txt").exists():
        subprocess.run([ROOT / "scripts/setup"], check=True)
        subprocess.run([ROOT / "scripts/build"], check=True)
    setup.make("zl")
    if setup.setting("CMAKE_BUILD_TYPE") != "Release":
        print(f"note: {setup.build} is not a Release build, so its times say little", file=sys.stderr)
    return setup


def main() -> int:
    arguments = parse_arguments()
    setup = prepare(arguments)
    environment = {"ZL_LIBRARY": str(setup.build / "libzl.so"), "ZL_CACHE_DIR": "off"}
    results: dict[str, Result] = {}
    failed = False
    for row in arguments.rows or ROWS:
        start = time.monotonic()
        try:
            results[row] = isolated(environment, measure, row, setup)
            outcome = f"measured in {time.monotonic() - start:.0f} s"
        except Skip as reason:
            outcome = f"skipped: {reason}"
        except Exception as error:  # The other rows are still worth having.
            outcome, failed = f"FAILED: {error.__cause__ or error}", True
        print(f"{row}: {outcome}", file=sys.stderr)
    if results:
        print(report.details(results) + "\n" if arguments.details else "", report.table(results), sep="\n")
    if arguments.write:
        report.write(results, list(ROWS))
    return failed


if __name__ == "__main__":
    sys.exit(main())
