"""Stage three: code that is loaded on a device, and the calls that run all the stages at once."""

from __future__ import annotations

import ctypes
import math
import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import raw
from ._array import Array
from ._code import Code, Isolation, Lines, isolation_fields, open_code
from ._convert import Data, Dimensions, Path, c_string, expect, expect_options, integer, listed_names, sized
from ._device import Device
from ._errors import NotFoundError, make_error
from ._handles import Owner, Resource, call, create, fetch
from ._interrupt import interrupts
from ._kernel import Kernel
from ._module import Module, Ptx, holds_ir, ir_options_like, outline, parse, ptx_text, read_ir
from ._parameter import read_parameter, takes
from ._source import Compilation, Source, SourceOptions, compile_and_warn
from ._texture import Sampled, Surface, Texture
from ._view import array_shape, device_dtype

if TYPE_CHECKING:
    from typing_extensions import Unpack

# `jit(ptx).get_function(name)(...)` drops the program at once, and the kernel may be waiting for the host.
_free_program = interrupts.hurried(raw.zl_program_free)


class Program(Resource):
    """Code on one device, with its own copy of the variables. `jit` and `load` make one."""

    def __init__(self, owner: Owner, device: Device, lowered_names: Mapping[str, str], /) -> None:
        self._take(owner, "zl.jit or zl.load")
        self.device = device
        self._lowered_names = {"".join(name.split()): symbol for name, symbol in lowered_names.items()}
        self._kernels: dict[str, Kernel] = {}
        info = raw.zl_program_describe(owner).contents
        self.ptx_version: int = info.ptx_version  #: 85 for `.version 8.5`.
        self.ptx_architecture: int = info.ptx_architecture  #: 80 for `.target sm_80`.

    @cached_property
    def kernel_names(self) -> tuple[str, ...]:
        return listed_names(raw.zl_program_kernel_name, self._handle)

    @cached_property
    def variable_names(self) -> tuple[str, ...]:
        return listed_names(raw.zl_program_variable_name, self._handle)

    def _symbol(self, name: str) -> bytes | None:
        """The library knows C++ names, but only the compiler knows what a name expression came to."""
        return c_string(self._lowered_names.get("".join(expect("name", name, str).split()), name))

    def get_function(self, name: str) -> Kernel:
        """Finds a kernel by its name in the PTX or in C++, or by one of the name expressions."""
        owner = self._handle
        if name not in self._kernels:
            try:
                handle = fetch(ctypes.c_void_p, raw.zl_program_kernel, owner, self._symbol(name))
            except NotFoundError as error:
                if not name.endswith(">"):
                    raise
                hint = f"to instantiate it, compile with name_expressions=[{name!r}]; or else: {error.hint}"
                raise make_error(raw.ZL_ERROR_NOT_FOUND, error.message, hint) from None
            self._kernels[name] = Kernel(owner, handle, self.device)
        return self._kernels[name]

    def bind(self, name: str, texture: Texture | Surface) -> None:
        """Waits for the device, and points a .texref or .surfref variable at the texture or surface."""
        handle = expect("texture", texture, Sampled)._handle_on(self.device)
        variable = self.get_variable(name, np.uint64)
        self.device.wait()
        variable.set(handle)
        vars(self._handle).setdefault("bound", {})[name] = texture._handle  # Kernels keep that owner too.

    def get_variable(
        self, name: str, dtype: DTypeLike | None = None, shape: Dimensions | None = None
    ) -> Array:
        """Gives a __device__, __constant__ or __managed__ variable as an array, by default a flat one.

        `dtype` must suit its type, or be uint8 for its bytes. The default is its own if that is known.
        """
        owner, info = self._handle, ctypes.POINTER(raw.zl_parameter_info)()
        call(raw.zl_program_variable_type, owner, self._symbol(name), info)
        pointer = read_parameter(info.contents)
        if dtype is None:
            dtype = np.uint8 if pointer.dtype is None else pointer.dtype
        dtype = device_dtype(dtype)
        address, size = ctypes.c_void_p(), ctypes.c_size_t()
        call(raw.zl_program_variable, owner, self._symbol(name), address, size)
        shape = array_shape(size.value // dtype.itemsize if shape is None else shape)
        if math.prod(shape) * dtype.itemsize != size.value:
            raise ValueError(f"the variable {name} has {size.value} bytes, unlike {dtype} of shape {shape}")
        if dtype != np.uint8 and not takes(pointer, dtype):
            wanted = f"records of {pointer.element_bytes} bytes" if pointer.dtype is None else pointer.dtype
            cure = f"to reinterpret it, write get_variable({name!r}).view(dtype)"
            raise TypeError(f"the variable {name} holds {wanted}, not {dtype}: {cure}")
        host_offset = 0 if self.device.info.kind == "cpu" else None
        return Array(owner, self.device, "variables", address.value or 0, shape, dtype, host_offset)

    def close(self) -> None:
        self._kernels.clear()
        super().close()

    def __repr__(self) -> str:
        return f"<zl.{type(self).__name__} on {self.device.name}>"


def load(code: Code | Data | Path, device: Device | str | None = None) -> Program:
    """Loads lowered code, its saved bytes or a .zlc file. Nothing is compiled."""
    device, code = Device(device), code if isinstance(code, Code) else open_code(code)
    return Program(create(_free_program, raw.zl_program_load, device.handle, code._handle), device, {})


def jit(
    ptx: Module | Ptx,
    device: Device | str | None = None,
    *,
    name: str | None = None,
    checked: bool = False,
    wave_size: int | None = None,
    general: bool = False,
    uncached: bool = False,
    unoptimized: bool = False,
    lowered_ptx: bool = False,
    lines: Lines | None = None,
    **isolation: Unpack[Isolation],
) -> Program:
    """Makes a program from PTX, IR, a pathlib.Path or a module. A kernel is compiled at its first launch.

    `checked` makes a bad address or a race an error, on the CPU. `general` compiles a kernel once for any
    block. `lowered_ptx` runs zl's own PTX on NVIDIA, not the original. `lines="all"` gives
    debuggers the PTX's own lines where it has no .loc.
    """
    expect_options("jit", isolation, Isolation)
    device = Device(device)
    options = sized(
        raw.zl_jit_options,
        name=c_string(name),
        checked=checked,
        wave_size=integer("wave_size", wave_size or 0),
        general=general,
        uncached=uncached,
        unoptimized=unoptimized,
        lowered_ptx=lowered_ptx,
        lines=c_string(lines),
        **isolation_fields(**isolation),
    )
    if isinstance(ptx, os.PathLike) and holds_ir(ptx):
        ptx = read_ir(ptx, ir_options_like(options))
    elif isinstance(ptx, os.PathLike):
        ptx = parse(ptx, name) if uncached else outline(ptx, name)
    if isinstance(ptx, Module):
        owner = create(_free_program, raw.zl_jit_module, device.handle, ptx._handle, options)
    else:
        text = ptx_text(ptx)
        owner = create(_free_program, raw.zl_jit, device.handle, text, len(text), options)
    return Program(owner, device, ptx.lowered_names if isinstance(ptx, Compilation) else {})


class SourceModuleOptions(SourceOptions, Isolation, total=False):
    wave_size: int | None
    general: bool
    unoptimized: bool
    lowered_ptx: bool
    lines: Lines | None


class SourceModule(Program):
    """A program from CUDA C++ text or a pathlib.Path: `jit` of `compile_cuda`, with the options of both."""

    def __init__(
        self,
        source: Source,
        device: Device | str | None = None,
        *,
        checked: bool = False,
        **options: Unpack[SourceModuleOptions],
    ) -> None:
        expect_options("SourceModule", options, SourceModuleOptions)
        flags = options.get("flags", ())
        checks = checked or os.environ.get("ZL_CHECK", "") not in ("", "0", "off", "no", "false")
        if (checks or options.get("lines") in ("source", "all")) and not isinstance(flags, str):
            options["flags"] = [*flags, "-lineinfo"]  # So that a bad address is reported with its line.
        for_source: Any = {
            key: value for key, value in options.items() if key in SourceOptions.__annotations__
        }
        for_jit: Any = {
            key: value for key, value in options.items() if key not in for_source or key == "uncached"
        }
        self.compilation = compile_and_warn(source, for_source)
        program = jit(self.compilation, device, checked=checked, **for_jit)
        super().__init__(program._handle, program.device, self.compilation.lowered_names)
