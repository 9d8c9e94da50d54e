#!/usr/bin/env python3
"""Runs random kernels in several ways, and reports each seed whose results differ.

A way is DEVICE[:unoptimized|:general]. DEVICE is cpu, cuda (NVIDIA's driver on the original PTX), hip (a real
card) or a chip of the simulator. Optimised code is made for the launch's block, unless the way says `general`.
"""

import argparse
import hashlib
import math
import multiprocessing
import os
import sys
from pathlib import Path

import generator
import habits
import numpy as np

SECONDS_A_KERNEL = 120


def run_kernel(zl, device, variant, seed):
    kernel = habits.kernel_for(seed)
    if variant:
        code = zl.lower(kernel.ptx, device.target, unoptimized=variant == "unoptimized")
        program = zl.load(code, device)
    else:
        program = zl.jit(kernel.ptx, device)
    words = np.random.default_rng(seed).integers(0, 2**32, generator.INPUT_WORDS, dtype=np.uint32)
    out = np.zeros(generator.BLOCKS * math.prod(kernel.block) * kernel.words, np.uint32)
    counters = np.zeros(generator.COUNTERS, np.uint32)
    with program:
        arguments = zl.In(words), zl.InOut(out), zl.InOut(counters), seed
        program.get_function("k")(*arguments, grid=generator.BLOCKS, block=kernel.block)
    return hashlib.sha256(out.tobytes() + counters.tobytes()).hexdigest()[:12]


def serve(way, simulator, pipe):
    """The simulator takes its chip from the environment, so each way has a process."""
    name, _, variant = way.partition(":")
    if name.startswith("gfx"):
        os.environ |= {"ZL_SIM_ARCH": name, "ZL_HIP_LIBRARY": str(simulator)}
    os.environ["ZL_CACHE_DIR"] = "off"
    import zl

    device = zl.Device("hip" if name.startswith("gfx") else name)
    while True:
        seed = pipe.recv()
        try:
            pipe.send(run_kernel(zl, device, variant, seed))
        except zl.Error as error:
            pipe.send(f"error: {error}")


class Way:
    def __init__(self, name, simulator):
        self.name, self.simulator, self.process = name, simulator, None

    def ask(self, seed):
        if not self.process:
            self.pipe, theirs = multiprocessing.Pipe()
            self.process = multiprocessing.Process(
                target=serve, args=(self.name, self.simulator, theirs), daemon=True
            )
            self.process.start()
            theirs.close()
        self.pipe.send(seed)

    def answer(self):
        try:
            result = self.pipe.recv() if self.pipe.poll(SECONDS_A_KERNEL) else "error: no answer"
        except (EOFError, ConnectionResetError):
            result = "error: the process died"
        if result.startswith("error"):
            self.process.kill()
            self.process = None
        return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", default=["cpu", "cpu:unoptimized", "gfx1100", "gfx902"])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seeds", help="these seeds, with commas between, in place of a run of them")
    parser.add_argument("--simulator", type=Path, default=Path("build/sim/libamdhip64.so").absolute())
    parser.add_argument("--print", type=int, metavar="SEED", help="print one kernel, and run nothing")
    args = parser.parse_args()
    if args.print is not None:
        kernel = habits.kernel_for(args.print)
        print(f"// block {kernel.block}\n{kernel.ptx}")
        return 0
    if len(args.ways) < 2:
        parser.error("give at least two ways")
    ways = [Way(name, args.simulator) for name in args.ways]
    failed = 0
    seeds = (
        list(map(int, args.seeds.split(","))) if args.seeds else range(args.first, args.first + args.count)
    )
    for seed in seeds:
        for way in ways:
            way.ask(seed)
        results = [way.answer() for way in ways]
        if len(set(results)) > 1 or results[0].startswith("error"):
            failed += 1
            print(
                f"FAIL seed {seed}:",
                *(f"\n  {way.name}: {r[:300]}" for way, r in zip(ways, results, strict=True)),
                flush=True,
            )
    print(f"{len(seeds) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
