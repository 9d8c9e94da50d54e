#!/usr/bin/env python3
"""Measures what one launch costs from Python, beside an empty ctypes call with as many arguments.

Each figure is the best of many short batches, in the calling thread's processor time. It needs a C compiler.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import zl

BATCH = 200
HELPERS = """
#include <stddef.h>
void empty(void) {}
int repeat(int (*launch)(void *, void *, void *, size_t, void *), void *kernel, void *options, void *args,
           size_t size, int count) {
    int failed = 0;
    while (count--) failed |= launch(kernel, options, args, size, NULL);
    return failed;
}
"""
CTYPES: dict[str, Any] = {"u64": ctypes.c_void_p, "u32": ctypes.c_uint32, "f32": ctypes.c_float}


def build_helpers() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "helpers.so")
        command = [os.environ.get("CC", "cc"), "-O2", "-shared", "-fPIC", "-xc", "-", "-o", str(path)]
        subprocess.run(command, input=HELPERS, text=True, check=True)
        return ctypes.CDLL(str(path))


def empty_kernel(types: list[str]) -> zl.Kernel:
    parameters = ", ".join(f".param .{kind} p{index}" for index, kind in enumerate(types))
    ptx = f".version 7.0\n.target sm_70\n.address_size 64\n.entry empty({parameters}) {{ ret; }}"
    return zl.jit(ptx).get_function("empty")


def batch_of_calls(
    function: Callable[..., Any], values: list[Any], keywords: str = ""
) -> Callable[[], float]:
    names = {f"a{index}": value for index, value in enumerate(values)}
    statement = f"function({', '.join(names)}{keywords})"
    timer = timeit.Timer(statement, timer=time.thread_time, globals={"function": function, **names})
    return lambda: timer.timeit(BATCH)


def batch_in_c(helpers: ctypes.CDLL, kernel: zl.Kernel) -> Callable[[], float]:
    options = zl.raw.zl_launch_options(ctypes.sizeof(zl.raw.zl_launch_options), (1,), (32,))
    size = kernel.parameters[-1].offset + kernel.parameters[-1].bytes
    launch = zl.raw.zl_launch_packed, ctypes.c_void_p(kernel.handle), bytes(options), bytes(size)

    def run() -> float:
        start = time.thread_time()
        if helpers.repeat(*launch, ctypes.c_size_t(size), BATCH):
            raise RuntimeError("a launch from C failed")
        return time.thread_time() - start

    return run


def measure(helpers: ctypes.CDLL, count: int, rounds: int) -> list[float]:
    """Gives nanoseconds for: the empty call, the same with no argtypes, a launch, and a launch from C."""
    types = (["u64", "u32", "u64", "f32"] * count)[:count]
    kernel, array = empty_kernel(types), zl.zeros(32, np.float32)
    declared, undeclared = helpers["empty"], helpers["empty"]
    declared.argtypes, declared.restype = [CTYPES[kind] for kind in types], None
    numbers = {"u64": array.data_ptr(), "u32": 1000, "f32": 2.5}
    arguments = [array if kind == "u64" else numbers[kind] for kind in types]
    batches = [
        batch_of_calls(declared, [numbers[kind] for kind in types]),
        batch_of_calls(undeclared, [1000] * count),
        batch_of_calls(kernel, arguments, ", block=32, grid=1"),
        batch_in_c(helpers, kernel),
    ]
    best = [float("inf")] * len(batches)
    for _ in range(rounds):
        for index, batch in enumerate(batches):
            best[index] = min(best[index], batch())
            kernel.device.wait()
    return [seconds / BATCH * 1e9 for seconds in best]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300, help="batches for each figure")
    rounds, helpers = parser.parse_args().rounds, build_helpers()
    print(f"Nanoseconds a call, on {zl.Device().name} ({zl.Device().info.product})\n")
    print("| Arguments | Launch | Of that, in libzl | Empty ctypes call | Ratio | With no argtypes | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for count in (1, 2, 4, 8, 16):
        declared, undeclared, launch, in_c = measure(helpers, count, rounds)
        ratios = f"{declared:.0f} | {launch / declared:.1f} | {undeclared:.0f} | {launch / undeclared:.1f}"
        print(f"| {count} | {launch:.0f} | {in_c:.0f} | {ratios} |")


if __name__ == "__main__":
    main()
