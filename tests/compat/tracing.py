"""Calls a CUDA driver or runtime through ctypes, and keeps a trace of error codes and noted values."""

from __future__ import annotations

import ctypes as c
from collections.abc import Callable
from pathlib import Path
from typing import Any

PTX = (Path(__file__).parent / "kernels.ptx").read_bytes()


class Trace:
    """`t.MemFree_v2(p)` calls cuMemFree_v2. Integers go in 64 bits, which suits narrower types too."""

    def __init__(self, library: str, prefix: str, lines: list[str]) -> None:
        self.library, self.prefix, self.lines = c.CDLL(library), prefix, lines

    def __getattr__(self, name: str) -> Callable[..., int]:
        def call(*args: Any) -> int:
            code: int = self.quietly(name, *args)
            if code:
                self.lines.append(f"{self.prefix}{name} returns {code}")
            return code

        return call

    def quietly(self, name: str, *args: Any) -> int:
        wide = (c.c_int64(a) if isinstance(a, int) else a for a in args)
        return int(getattr(self.library, self.prefix + name)(*wide))

    def get(self, name: str, *args: Any) -> int:
        """Calls with one result, which goes where `...` stands, or else first."""
        result = c.c_uint64()
        args = args if ... in args else (..., *args)
        getattr(self, name)(*(c.byref(result) if a is ... else a for a in args))
        return result.value

    def note(self, label: str, *values: object) -> None:
        self.lines.append(f"{label}: {' '.join(map(str, values))}")

    def start(self) -> int:
        self.Init(0)
        context = self.get("DevicePrimaryCtxRetain", 0)
        self.CtxSetCurrent(context)
        return context

    def kernel(self, name: str) -> int:
        return self.get("ModuleGetFunction", self.get("ModuleLoadData", PTX), name.encode())

    def zeros(self, size: int) -> int:
        address = self.get("MemAlloc_v2", size)
        self.MemsetD8_v2(address, 0, size)
        self.CtxSynchronize()
        return address

    def read(self, address: int, count: int = 1) -> list[int]:
        words = (c.c_uint32 * count)()
        self.MemcpyDtoH_v2(words, address, 4 * count)
        return list(words)

    def launch(
        self, kernel: int, *args: int, grid: int = 1, block: int = 1, shared: int = 0, stream: int = 0
    ) -> None:
        self.LaunchKernel(kernel, grid, 1, 1, block, 1, 1, shared, stream, pointers(*args), None)


def words(*values: int) -> Any:
    """An array of 64-bit words, which is how most of CUDA's structs lie in memory."""
    return (c.c_uint64 * len(values))(*values)


def pointers(*values: int) -> Any:
    held = words(*values)
    array = words(*(c.addressof(held) + 8 * i for i in range(len(values))), 0)
    array.held = held
    return array
