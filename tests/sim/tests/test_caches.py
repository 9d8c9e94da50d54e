"""The stale-read check fires where LLVM's memory model for the chip allows a stale read, and nowhere else."""

from __future__ import annotations

import os
import subprocess
import sys
import unittest

import hip
import numpy as np

SOURCE = (hip.HERE / "caches.hip").read_text()
MODULE = hip.load(hip.compile_hip(SOURCE))
WORDS, DATA_OFFSET = np.zeros(128, "u4"), 128
INNER = "L1" if hip.LANES == 64 else "L0"
OTHER_L2 = {"gfx942": "its own L2"}.get(hip.CHIP)
# What is still stale after a fence or a load at the scope of a block.
PAST_BLOCK = {"gfx902": "L1", "gfx942": "L1", "gfx1030": "GL1", "gfx1100": "GL1"}.get(hip.CHIP)

# Kernel: the cache that is named, or None if the kernel is right on this chip.
CACHES = {
    "released_and_acquired": None,
    "coherent_both_ways": None,
    "cold_line": None,
    "other_word": None,
    "other_byte": None,
    "plain_race": None,
    "race_with_atomic": None,
    "no_acquire": INNER,
    "no_acquire_after_glance": INNER,
    "block_acquire": PAST_BLOCK,
    "block_load": None if hip.CHIP == "gfx1100" else PAST_BLOCK,
    "no_release": OTHER_L2,
    "block_release": OTHER_L2,
    "scalar_after_acquire": "scalar",
    "scalar_invalidated": None,
    "coherent_poll": None,
    "fenced_poll": None,
    "late_release": None,
    "cached_poll": INNER,
    "scalar_poll": "scalar",
    "poll_for_plain_store": OTHER_L2,
    "fenced_barrier": None,
    "bare_barrier": None if hip.LANES == 64 else "L0",
    "scalar_after_barrier": "scalar",
    "own_store": None,
    "scalar_after_own_store": "scalar",
    "relayed": None,
    "relayed_without_acquire": INNER,
}
if hip.CHIP == "gfx942":
    CACHES["only_l1_invalidated"] = "L2"


def shape(name: str) -> dict[str, int]:
    if name.endswith("barrier"):
        return {"grid": 1, "block": 128}
    return {"grid": 2, "block": 128 if name.startswith("relayed") else 1}


class Caches(unittest.TestCase):
    def test_stale_reads_are_named(self) -> None:
        for name, cache in ((name, cache) for name, cache in CACHES.items() if cache):
            with self.subTest(name):
                words = hip.upload(WORDS)
                with hip.messages() as printed:
                    hip.launch(MODULE, name, words, **shape(name))
                    self.assertEqual(hip.status("hipDeviceSynchronize"), "hipErrorLaunchFailure")
                reason = f"stale read at {words.value + DATA_OFFSET:#x}: .* {cache} cache"
                load = "s_load" if cache == "scalar" else "global_load"
                place = rf"\n  at {name}\+0x\w+: {load}.*\n  in block \(0, 0, 0\)"
                self.assertRegex(printed[0], f"kernel {name} on {hip.CHIP}: {reason}.*{place}")

    def test_right_kernels_pass(self) -> None:
        for name in (name for name, cache in CACHES.items() if not cache):
            with self.subTest(name), hip.messages():
                expected = 0 if name.startswith("other_") else 7
                self.assertEqual(hip.run(MODULE, name, WORDS, **shape(name))[0], expected)

    def test_a_launch_empties_the_caches(self) -> None:
        words = hip.upload(WORDS)
        for expected in 0, 7:
            hip.launch(MODULE, "next_launch", words, block=1)
            self.assertEqual(hip.download(words, WORDS)[0], expected)

    def test_benign_races_pass(self) -> None:
        sums = hip.run(MODULE, "benign_races", WORDS, np.zeros(1024, "u4"), WORDS, grid=3, block=96)
        self.assertEqual(sums.sum(), 3 * 8 * 3 * 96)

    @unittest.skipIf(hip.LANES == 64, "the chip has no WGP mode")
    def test_cu_mode_gives_a_block_one_cache(self) -> None:
        module = hip.load(hip.compile_hip(SOURCE, "-mcumode"))
        self.assertEqual(hip.run(module, "bare_barrier", WORDS, block=128)[0], 7)

    @unittest.skipIf(hip.CHIP != "gfx1100", "one chip is enough")
    def test_the_check_can_be_turned_off(self) -> None:
        program = "from test_caches import *; print(hip.run(MODULE, 'no_acquire', WORDS, grid=2, block=1)[0])"
        settings = os.environ | {"ZL_SIM_STALE_READS": "ignore"}
        printed = subprocess.check_output([sys.executable, "-c", program], cwd=hip.HERE, env=settings)
        self.assertEqual(printed, b"7\n")


if __name__ == "__main__":
    unittest.main()
