"""Gives zl the conformance programs that clang, llc and Numba build as IR, and checks them as check.py does.

The drop-in driver takes no IR, so each case gets the PTX of the module that its IR became.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import zl
from common import CLANG, CUDA, HERE, bitcode, output_of

CONFORMANCE = HERE.parent / "conformance"


def ir_of(command, folder, as_bitcode):
    compiler, *arguments = command.split()
    if compiler == "llc":
        text = (folder / arguments[-1]).read_text()
        return bitcode(text) if as_bitcode else text
    form = "-c" if as_bitcode else "-S"
    return output_of(
        CLANG, *CUDA.split(), "-std=c++17", "--cuda-feature=+ptx80", form, *arguments, cwd=folder
    )


def write_suite(source, folder, numbas, args):
    cases = [json.loads(line) for line in source.read_text().splitlines()]
    cases = [
        each
        for each in cases
        if each.get("compile", "").startswith(("clang", "llc")) or each["name"] in numbas
    ]
    cases = [each for each in cases if re.search(args.only, each["name"])]
    for case in cases:
        parts = numbas.get(case["name"]) or [
            ir_of(case["compile"], CONFORMANCE / "sources" / source.stem, args.bitcode)
        ]
        module = zl.link(*(zl.parse_ir(each, case["name"]) for each in parts))
        case["source"], names = str(module), [each.name for each in module.kernels]
        for launch in case["launches"]:
            if launch["kernel"] not in names:  # Numba's cases give a part of the name.
                (launch["kernel"],) = (name for name in names if launch["kernel"] in name)
    (folder / source.name).write_text("".join(json.dumps(case) + "\n" for case in cases))
    shutil.copy(source.with_suffix(".npz"), folder)
    return cases


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--bitcode", action="store_true")
    parser.add_argument("--numba", metavar="PYTHON", help="take Numba's cases too, from this Python")
    args = parser.parse_args()
    numbas = json.loads(output_of(args.numba, "-I", "-B", HERE / "numba_ir.py")) if args.numba else {}
    driver = Path(os.environ["ZL_BUILD_DIR"], "compat/libcuda.so.1")
    with tempfile.TemporaryDirectory() as folder:
        sources = sorted(CONFORMANCE.glob("compiled/*.jsonl"))
        suites = [
            Path(folder, each.name) for each in sources if write_suite(each, Path(folder), numbas, args)
        ]
        if not suites:
            sys.exit("no case matches")
        return subprocess.call([sys.executable, CONFORMANCE / "check.py", "--driver", driver, *suites])


if __name__ == "__main__":
    sys.exit(main())
