"""Each operation of operations.hip gives on the simulator the bits that it gives on the host."""

from __future__ import annotations

import ctypes as c
import re
import tempfile
import unittest

import hip
import numpy as np
import values

SOURCE = (hip.HERE / "operations.hip").read_text()
COUNT, UNIFORM_COUNT = 2048, 256
EXACT = "-ffp-contract=off", "-fwrapv", "-w"


def elements(kind: str) -> tuple[str, int]:
    """f16x2 is two of f16."""
    element, _, count = kind.partition("x")
    return element, int(count or 1)


class Operations(unittest.TestCase):
    def test_against_host(self) -> None:
        image = hip.compile_hip(SOURCE, *EXACT)
        module = hip.load(image)
        flags = ["-x", "c++", "-O0", "-fPIC", "-shared", "-nostdlib++", f"--ld-path={hip.LLD}", *EXACT]
        with tempfile.NamedTemporaryFile() as file:
            file.write(hip.run_tool(hip.CLANG, *flags, "-", "-lm", given=SOURCE.encode()))
            file.flush()
            host = c.CDLL(file.name)
        names = sorted({name.decode() for name in re.findall(rb"\0(\w+)_uniform\.kd(?=\0)", image)})
        self.assertGreater(len(names), 150)
        for name in names:
            (result, width), (source, source_width) = map(elements, name.split("_")[-2:])
            inputs = [values.fill_edge(source, f"{name}/{n}", COUNT * source_width, n) for n in range(3)]
            expected = np.zeros(COUNT * width, values.raw_dtype(result))
            getattr(host, name)(*(c.c_void_p(array.ctypes.data) for array in (expected, *inputs)), COUNT)
            for kernel, grid, block in (name, COUNT // 64, 64), (name + "_uniform", UNIFORM_COUNT, 1):
                with self.subTest(kernel):
                    hip.call("hipDeviceReset")
                    wanted = expected[: grid * block * width]
                    got = hip.run(module, kernel, ~wanted, *inputs, grid=grid, block=block)
                    if wrong := values.mismatch(got, wanted, {"type": result, "check": "exact"}):
                        operands = [hex(array[wrong[0] * source_width // width]) for array in inputs]
                        self.fail(f"{wrong[1]}, from {operands}")


if __name__ == "__main__":
    unittest.main()
