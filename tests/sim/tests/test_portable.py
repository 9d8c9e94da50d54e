"""The portable programs, compiled as native HIP, give the results that were recorded on NVIDIA hardware."""

from __future__ import annotations

import ctypes as c
import unittest
from typing import Any

import check
import driver
import hip
import numpy as np

SUITES = hip.CONFORMANCE / "suites"
RENAMED = {
    "cuMemAlloc_v2": "hipMalloc",
    "cuMemFree_v2": "hipFree",
    "cuLaunchKernel": "hipModuleLaunchKernel",
    "cuCtxSynchronize": "hipDeviceSynchronize",
}


class NativeDriver(driver.Driver):
    """Runs a case as for a CUDA driver, with HIP's name for each call and a code object for its PTX."""

    def __init__(self, image: bytes) -> None:
        self.image = image

    def call(self, name: str, *args: Any) -> None:
        hip.call(RENAMED.get(name, "hip" + name.removeprefix("cu").removesuffix("_v2")), *args)

    def load(self, ptx: bytes) -> c.c_void_p:
        return hip.load(self.image)


class Portable(unittest.TestCase):
    def test_recorded_results(self) -> None:
        cases = {case["name"]: case for case in check.read_suite(SUITES / "basic.jsonl")}
        recorded = dict(np.load(SUITES / "basic.npz"))
        sources = sorted(hip.PORTABLE.glob("*.cu"))
        self.assertEqual(len(sources), 15)
        for source in sources:
            with self.subTest(source.stem):
                case = cases[f"basic/{source.stem}"]
                image = hip.compile_hip(source.read_text())
                check.judge(case, NativeDriver(image).run(case, SUITES), recorded)


if __name__ == "__main__":
    unittest.main()
