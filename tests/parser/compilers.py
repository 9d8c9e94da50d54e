"""What real compilers write parses, survives printing and links, and ptxas accepts what zl prints.

Usage: compilers.py REPRINT ROUND_TRIP CLANG [NVCC]
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).parent / "sources"
NVPTX = ["-march=sm_80", "-Xclang", "-target-feature", "-Xclang", "+ptx85", "-S", f"{SOURCES}/features.c"]


def run(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def check_printing(reprint: str, ptxas: Path, folder: Path, *parts: Path) -> None:
    printed = folder / "printed.txt"
    printed.write_text(run(reprint, *parts))
    run(ptxas, "-c", "-O0", "-arch=sm_90", printed, "-o", folder / "printed.cubin")


def main(reprint: str, round_trip: str, clang: str, nvcc: str = "") -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for flags in (["-O0", "-g"], ["-O3"]):
            run(clang, "--target=nvptx64-nvidia-cuda", *NVPTX, *flags, "-o", folder / f"clang{flags[0]}.ptx")
        if nvcc:
            for flag in ("-G", "-lineinfo"):
                output = folder / f"nvcc{flag}.ptx"
                run(nvcc, "-arch=sm_80", "-ptx", "-rdc=true", flag, SOURCES / "features.cu", "-o", output)
            ptxas = Path(nvcc).with_name("ptxas")
            check_printing(reprint, ptxas, folder, folder / "nvcc-G.ptx", folder / "clang-O3.ptx")
            check_printing(reprint, ptxas, folder, folder / "clang-O0.ptx", folder / "nvcc-lineinfo.ptx")
            check_printing(reprint, ptxas, folder, folder / "nvcc-G.ptx")
            check_printing(reprint, ptxas, folder, SOURCES / "directives.ptx")
        else:
            print("skipped nvcc's output and ptxas: nvcc was not found")
        print(run(round_trip, folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
