#!/usr/bin/env python3
"""check.py, with each case's PTX lifted to NVVM IR and read again. It needs the package zl.

`--passes PIPELINE` first gives the IR to `opt-22`. Other arguments are check.py's.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import check
import driver
import zl
from values import Spec

parser = argparse.ArgumentParser(description=__doc__, add_help=False)
parser.add_argument("--passes")
own, sys.argv[1:] = parser.parse_known_args()


def through_nvvm(case: Spec, folder: Path) -> str:
    try:
        ir = zl.emit_nvvm(check.ptx_of(case, folder))
        if own.passes:
            ir = subprocess.check_output(["opt-22", "-S", "-passes", own.passes], input=ir, text=True)
        return str(zl.parse_ir(ir))
    except zl.Error as error:
        raise driver.CaseError(str(error)) from None


driver.ptx_of = through_nvvm
sys.exit(check.main())
