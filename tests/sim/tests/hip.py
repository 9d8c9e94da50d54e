"""Compiles native HIP for the simulated chip, and calls the simulator through ctypes."""

from __future__ import annotations

import contextlib
import ctypes as c
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

CHIP = os.environ["ZL_SIM_ARCH"]
CLANG, LLD = os.environ["ZL_CLANG"], os.environ["ZL_LLD"]
LANES = 64 if CHIP.startswith("gfx9") else 32
HERE = Path(__file__).parent
CONFORMANCE = HERE.parent.parent / "conformance"
PORTABLE = CONFORMANCE / "sources/portable"
library = c.CDLL(os.environ["ZL_HIP_LIBRARY"])
library.hipGetErrorName.restype = c.c_char_p


class HipError(Exception):
    pass


def status(name: str, *args: Any) -> str:
    """The name of the code that a call returns."""
    return str(library.hipGetErrorName(getattr(library, name)(*args)).decode())


def call(name: str, *args: Any) -> None:
    if (code := status(name, *args)) != "hipSuccess":
        raise HipError(f"{name}: {code}")


def create(name: str, *args: Any) -> c.c_void_p:
    """Makes a call whose first parameter receives a handle or pointer."""
    made = c.c_void_p()
    call(name, c.byref(made), *args)
    return made


def run_tool(program: str, *args: str, given: bytes) -> bytes:
    command = [program, *args, "-o", "-"]
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True, env=environment).stdout


def link(relocatable: bytes, *flags: str) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        file.write(relocatable)
        file.flush()
        return run_tool(LLD, "-shared", *flags, file.name, given=b"")


def assemble(text: str) -> bytes:
    target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={CHIP}", "-mcode-object-version=5"]
    return run_tool(CLANG, *target, "-c", "-x", "assembler", "-", given=text.encode())


def compile_hip(source: str, *flags: str) -> bytes:
    """A code object. clang links it with ld.lld."""
    hip = ["-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib"]
    target = [f"--offload-arch={CHIP}", "-mcode-object-version=5", "-include", f"{PORTABLE}/hip_prelude.h"]
    return run_tool(CLANG, *hip, *target, f"-I{HERE}", "-O3", *flags, "-c", "-", given=source.encode())


def load(image: bytes) -> c.c_void_p:
    return create("hipModuleLoadData", image)


def upload(data: np.ndarray) -> c.c_void_p:
    address = create("hipMalloc", c.c_size_t(data.nbytes))
    call("hipMemcpyHtoD", address, data.tobytes(), c.c_size_t(data.nbytes))
    return address


def download(address: c.c_void_p, like: np.ndarray) -> np.ndarray:
    data = np.empty_like(like)
    call("hipMemcpyDtoH", c.c_void_p(data.ctypes.data), address, c.c_size_t(data.nbytes))
    return data


def pointers_to(args: Sequence[Any]) -> c.Array[c.c_void_p]:
    return (c.c_void_p * len(args))(*map(c.addressof, args))


def launch(
    module: c.c_void_p,
    name: str,
    *args: Any,
    grid: int = 1,
    block: int = 64,
    lds: int = 0,
    stream: Any = None,
) -> None:
    kernel = create("hipModuleGetFunction", module, name.encode())
    call("hipModuleLaunchKernel", kernel, grid, 1, 1, block, 1, 1, lds, stream, pointers_to(args), None)


def run(module: c.c_void_p, name: str, *arrays: np.ndarray, grid: int = 1, block: int = 64) -> np.ndarray:
    """Launches a kernel on copies of the arrays, and returns what became of the first."""
    addresses = [upload(array) for array in arrays]
    try:
        launch(module, name, *addresses, grid=grid, block=block)
        return download(addresses[0], arrays[0])
    finally:
        for address in addresses:
            call("hipFree", address)


@contextlib.contextmanager
def messages() -> Iterator[list[str]]:
    """Collects what the simulator prints, and clears a fault afterwards."""
    printed: list[str] = []
    saved = os.dup(2)
    with tempfile.TemporaryFile("w+") as file:
        os.dup2(file.fileno(), 2)
        try:
            yield printed
        finally:
            call("hipDeviceReset")
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            printed.append(file.read())
