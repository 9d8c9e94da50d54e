"""The loader takes what AMD's takes, and refuses the rest with a reason."""

from __future__ import annotations

import ctypes as c
import struct
import tempfile
import unittest

import hip
import numpy as np

SOURCE = """
__device__ int table[3] = {5, 6, 7}, zeroed[100];
__device__ int *pointer = &table[1];
extern "C" __global__ void follow(int *out) { *out = *pointer + zeroed[99]; }
"""
IMAGE = hip.compile_hip(SOURCE)
INVALID, OTHER_GPU, INIT = "hipErrorInvalidImage", "hipErrorNoBinaryForGpu", "hipErrorSharedObjectInitFailed"
SYMTAB, RELA, NOTE = 2, 4, 7
FIRST_LOAD = 64 + 56  # ld.lld's first program header describes the program headers.


def patched(offset: int, layout: str, value: int) -> bytes:
    image = bytearray(IMAGE)
    struct.pack_into(layout, image, offset, value)
    return bytes(image)


def section(kind: int) -> tuple[int, int]:
    """Where the first section of a kind has its header and its contents."""
    start, count = struct.unpack_from("<Q12xH", IMAGE, 40)
    header = next(at for at in range(start, start + 64 * count, 64) if IMAGE[at + 4] == kind)
    return header, struct.unpack_from("<Q", IMAGE, header + 24)[0]


UNDEFINED = ".data\n.quad elsewhere"
REFUSALS = {
    "text": (b".version 8.0\0", INVALID, "not an ELF file"),
    "host code": (patched(18, "<H", 62), INVALID, "not code for an AMD GPU"),
    "graphics ABI": (patched(7, "B", 65), INVALID, "OS ABI"),
    "future version": (patched(8, "B", 9), INVALID, "version"),
    "not linked": (hip.assemble("s_endpgm"), INVALID, "not linked"),
    "no sections": (patched(60, "<H", 0), INVALID, "no section headers"),
    "stripped": (patched(section(SYMTAB)[0] + 4, "<I", 0), INVALID, "no .symtab"),
    "other chip": (patched(48, "B", 0x4E), OTHER_GPU, "do not suit gfx1100"),
    "needs xnack": (patched(49, "B", 3), OTHER_GPU, "do not suit"),
    "segments not at 0": (patched(FIRST_LOAD + 16, "<Q", 4096), INIT, "address 0"),
    "segment past the end": (patched(FIRST_LOAD + 8, "<Q", 1 << 20), INIT, "outside the file"),
    "static relocation": (patched(section(RELA)[1] + 8, "<I", 10), INIT, "kind of relocation"),
    "wild relocation": (patched(section(RELA)[1], "<Q", 1 << 40), INIT, "outside the image"),
    "undefined symbol": (hip.link(hip.assemble(UNDEFINED)), INIT, "does not define"),
    "no note": (patched(section(NOTE)[0] + 4, "<I", 1), INIT, "no metadata note"),
    "damaged note": (patched(section(NOTE)[1] + 20, "B", 0xC1), INIT, "not MessagePack"),
    "no descriptor": (IMAGE.replace(b"follow.kd", b"fellow.kd", 1), INIT, "no descriptor symbol"),
    "wave64": (hip.compile_hip(SOURCE, "-mwavefrontsize64"), INIT, "wave64"),
}


class Loader(unittest.TestCase):
    def test_refusals(self) -> None:
        for name, (image, code, reason) in REFUSALS.items():
            with self.subTest(name):
                with hip.messages() as printed:
                    self.assertEqual(hip.status("hipModuleLoadData", c.byref(c.c_void_p()), image), code)
                self.assertIn(reason, printed[0])

    def test_variables_and_relocations(self) -> None:
        first, second, size = hip.load(IMAGE), hip.load(IMAGE), c.c_size_t()
        table = hip.create("hipModuleGetGlobal", c.byref(size), first, b"table")
        self.assertEqual(size.value, 12)
        hip.call("hipMemsetD32", table, 40, c.c_size_t(3))
        results = [hip.run(module, "follow", np.zeros(1, "i4"))[0] for module in (first, second)]
        self.assertEqual(results, [40, 6])

    def test_files(self) -> None:
        for contents, code in (IMAGE, "hipSuccess"), (IMAGE[:-9], INVALID), (b"", INVALID):
            with self.subTest(size=len(contents)), tempfile.NamedTemporaryFile(buffering=0) as file:
                file.write(contents)
                self.assertEqual(hip.status("hipModuleLoad", c.byref(c.c_void_p()), file.name.encode()), code)


if __name__ == "__main__":
    unittest.main()
