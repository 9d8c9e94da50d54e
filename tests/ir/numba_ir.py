"""Prints, as JSON, the modules of IR that Numba gives libnvvm for each case of its conformance suite.

It runs in the environment that conformance/compilers.txt lists.
"""

import json
import os
import sys
from pathlib import Path

CONFORMANCE = Path(__file__).resolve().parents[1] / "conformance"
sys.path += [str(CONFORMANCE), str(CONFORMANCE / "sources")]


def main():
    from make_ptx import TOOLKIT

    os.environ |= dict.fromkeys(("CUDA_HOME", "CUDA_PATH"), str(TOOLKIT))
    from numba.cuda.cudadrv.nvvm import CompilationUnit
    from numba_kernels import CASES

    found, add_module = {}, CompilationUnit.add_module

    def note(unit, text):
        found[next(reversed(found))].append(text.decode())
        return add_module(unit, text)

    CompilationUnit.add_module = note
    for name, compile_case in CASES.items():
        found[name] = []
        compile_case()
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
