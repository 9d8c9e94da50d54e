"""Stage two: a module becomes code for a target, which can be saved and pickled."""

from __future__ import annotations

import ctypes
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypedDict, get_args, overload

from . import raw
from ._convert import (
    Data,
    Dimensions,
    Names,
    Path,
    byte_count,
    c_data,
    c_string,
    decode,
    dimensions,
    expect,
    expect_options,
    expect_separate,
    integer,
    listed_names,
    sized,
)
from ._handles import Owner, Resource, bytes_at, call, create, fetch_bytes
from ._module import Module, Ptx, module_handle

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FORMATS = Names("format", "ZL_FORMAT_")

Lines = Literal["source", "all", "none"]
TextFormat = Literal["assembly", "llvm_text", "nvvm_text"]
BinaryFormat = Literal["object", "hsaco", "llvm_bitcode", "nvvm_bitcode"]


def fetch_format(format: str, function: Any, *arguments: object) -> str | bytes:
    """Calls a function whose last input is a zl_format."""
    output = fetch_bytes(function, *arguments, _FORMATS.value("object" if format == "hsaco" else format))
    return decode(output) if format in get_args(TextFormat) else output


@dataclass(frozen=True)
class CodeObject:
    target: str
    data: bytes = field(repr=False)  #: An AMD code object, an x86-64 ELF object or PTX.


class Code(Resource):
    """Kernels compiled for one target or several. `bytes` gives the saved form, and it pickles."""

    def __init__(self, owner: Owner, /) -> None:
        self._take(owner, "zl.lower or zl.open_code")

    def save(self, path: Path) -> None:
        """Writes a .zlc file, in one step."""
        call(raw.zl_code_save_file, self._handle, c_string(path))

    @property
    def metadata(self) -> dict[str, Any]:
        """The kernels, their parameters, the variables, and each object's target and resources."""
        return dict(json.loads(fetch_bytes(raw.zl_code_metadata, self._handle)))

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(listed_names(raw.zl_code_object_target, self._handle)))

    @property
    def objects(self) -> tuple[CodeObject, ...]:
        handle, size, objects = self._handle, ctypes.c_size_t(), []
        for index in range(raw.zl_code_object_count(handle)):
            data = bytes_at(raw.zl_code_object_data(handle, index, size), size.value)
            objects.append(CodeObject(decode(raw.zl_code_object_target(handle, index)), data))
        return tuple(objects)

    def disassemble(self, index: int = 0) -> str:
        """The instructions of one of `objects`, with the lines of its line table."""
        return decode(fetch_bytes(raw.zl_code_disassemble, self._handle, integer("index", index)))

    def __bytes__(self) -> bytes:
        return fetch_bytes(raw.zl_code_save, self._handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return open_code, (bytes(self),)

    def __repr__(self) -> str:
        return f"<zl.Code for {', '.join(self.targets)}>" if self._owner else "<zl.Code, closed>"


def is_code(data: Data) -> bool:
    """Whether the data starts as saved code does."""
    return bool(raw.zl_is_code(saved := c_data(data), len(saved)))


def open_code(saved: Data | Path) -> Code:
    """Opens saved code: its bytes, or a .zlc file."""
    if isinstance(saved, str | os.PathLike):
        return Code(create(raw.zl_code_free, raw.zl_code_open_file, c_string(saved)))
    data = c_data(saved)
    return Code(create(raw.zl_code_free, raw.zl_code_open, data, len(data)))


def write_file(path: Path, data: str | Data) -> None:
    """Replaces a file in one step, as `Code.save` does: for what `emit` gives, say."""
    whole = c_data(data)
    start = ctypes.cast(whole, ctypes.c_void_p)  # type: ignore[arg-type]
    call(raw.zl_file_write, c_string(path), ctypes.byref(start), ctypes.byref(ctypes.c_size_t(len(whole))), 1)


def merge(*codes: Code) -> Code:
    """Joins code that was lowered from one module: for other targets, other blocks or other kernels."""
    expect_separate("merge", codes)
    owners = [expect("merge", code, Code)._handle for code in codes]
    handles = (ctypes.c_void_p * len(owners))(*(owner.address for owner in owners))
    return Code(create(raw.zl_code_free, raw.zl_code_merge, handles, len(handles)))


class Isolation(TypedDict, total=False):
    isolated: bool  #: Run LLVM in a worker process. Either limit turns it on too.
    time_limit_milliseconds: int | None  #: Default: a minute.
    memory_limit_bytes: int | None  #: Default: 2 GiB.


def isolation_fields(
    isolated: bool = False, time_limit_milliseconds: int | None = None, memory_limit_bytes: int | None = None
) -> dict[str, int]:
    return {
        "isolated": isolated,
        "time_limit_milliseconds": integer("time_limit_milliseconds", time_limit_milliseconds or 0),
        "memory_limit_bytes": byte_count("memory_limit_bytes", memory_limit_bytes or 0),
    }


class PassOptions(Isolation, total=False):
    dump_after: str | Iterable[str]  #: After these passes, or "all", write the IR to the standard error.
    skip_passes: str | Iterable[str]  #: Leave these out. Results can then be wrong.
    verify_each: bool  #: Check the IR after every pass.


def pass_fields(
    dump_after: str | Iterable[str] = (),
    skip_passes: str | Iterable[str] = (),
    verify_each: bool = False,
    **isolation: Unpack[Isolation],
) -> dict[str, object]:
    def joined(names: str | Iterable[str]) -> bytes | None:
        return c_string((names if isinstance(names, str) else ",".join(names)) or None)

    lists = {"dump_after": joined(dump_after), "skip_passes": joined(skip_passes)}
    return lists | {"verify_each": verify_each, **isolation_fields(**isolation)}


class LowerOptions(PassOptions, total=False):
    kernel: str | None  #: Lower only this kernel.
    block: Dimensions | None  #: Makes faster code that may only be launched with this block.
    wave_size: int | None  #: 32 or 64, on an AMD processor that has both.
    checked: bool  #: On the CPU: a bad address or a race is an error.
    unoptimized: bool
    lines: Lines | None  #: In the line table: what .loc says, the PTX's own lines too, or none.


def lower_options(
    target: str,
    *,
    kernel: str | None = None,
    block: Dimensions | None = None,
    wave_size: int | None = None,
    checked: bool = False,
    unoptimized: bool = False,
    lines: Lines | None = None,
    **others: Unpack[PassOptions],
) -> raw.zl_lower_options:
    return sized(
        raw.zl_lower_options,
        target=c_string(target),
        kernel=c_string(kernel),
        block=() if block is None else dimensions("block", block),
        wave_size=integer("wave_size", wave_size or 0),
        checked=checked,
        unoptimized=unoptimized,
        lines=c_string(lines),
        **pass_fields(**others),
    )


def lower(module: Module | Ptx, target: str, **options: Unpack[LowerOptions]) -> Code:
    """Compiles for a target such as "gfx1100", "cpu" or a device's `target`. It needs no device.

    "all" is every processor, and "ptx" carries the module itself, for a device that nothing else suits.
    """
    expect_options("lower", options, LowerOptions)
    settings = lower_options(target, **options)
    return Code(create(raw.zl_code_free, raw.zl_lower, module_handle(module, settings), settings))


@overload
def emit(
    module: Module | Ptx,
    target: str,
    format: TextFormat,
    **options: Unpack[LowerOptions],
) -> str: ...
@overload
def emit(
    module: Module | Ptx,
    target: str,
    format: BinaryFormat,
    **options: Unpack[LowerOptions],
) -> bytes: ...
def emit(module: Module | Ptx, target: str, format: str, **options: Unpack[LowerOptions]) -> str | bytes:
    """Lowers to a format that other tools read. "object", or "hsaco", is one that plain HIP can load."""
    expect_options("emit", options, LowerOptions)
    settings = lower_options(target, **options)
    return fetch_format(format, raw.zl_emit, module_handle(module, settings), settings)


class NvvmOptions(Isolation, total=False):
    kernel: str | None  #: Only this kernel, and what it reaches.
    lines: Lines | None


@overload
def emit_nvvm(
    module: Module | Ptx, bitcode: Literal[False] = False, **options: Unpack[NvvmOptions]
) -> str: ...
@overload
def emit_nvvm(module: Module | Ptx, bitcode: Literal[True], **options: Unpack[NvvmOptions]) -> bytes: ...
def emit_nvvm(module: Module | Ptx, bitcode: bool = False, **options: Unpack[NvvmOptions]) -> str | bytes:
    """LLVM IR that is for no target yet. Change it once, and give it to `jit`, `lower` or `emit` for any."""
    expect_options("emit_nvvm", options, NvvmOptions)
    return (
        emit(module, "", "nvvm_bitcode", **options) if bitcode else emit(module, "", "nvvm_text", **options)
    )


def lower_llvm(ir: str | Data, **options: Unpack[PassOptions]) -> Code:
    """Compiles LLVM text or bitcode that `emit` made, and that you may have changed. Isolate untrusted IR."""
    expect_options("lower_llvm", options, PassOptions)
    data = c_data(ir)
    settings = sized(raw.zl_lower_options, **pass_fields(**options))
    return Code(create(raw.zl_code_free, raw.zl_lower_llvm, data, len(data), settings))


@overload
def emit_llvm(ir: str | Data, format: TextFormat, **options: Unpack[PassOptions]) -> str: ...
@overload
def emit_llvm(ir: str | Data, format: BinaryFormat, **options: Unpack[PassOptions]) -> bytes: ...
def emit_llvm(ir: str | Data, format: str, **options: Unpack[PassOptions]) -> str | bytes:
    """As `lower_llvm`, but to one of `emit`'s formats."""
    expect_options("emit_llvm", options, PassOptions)
    data = c_data(ir)
    settings = sized(raw.zl_lower_options, **pass_fields(**options))
    return fetch_format(format, raw.zl_emit_llvm, data, len(data), settings)


def targets() -> tuple[str, ...]:
    """The targets that zl can lower for."""
    return listed_names(raw.zl_target_enumerate)


@dataclass(frozen=True)
class Pass:
    """One step of the compiler. Any release may change them."""

    name: str
    summary: str
    required: bool  #: It cannot be skipped.
    optimizes: bool  #: It changes no result, and `unoptimized=True` leaves it out.


def passes(target: str) -> tuple[Pass, ...]:
    """The passes of a target, in the order that they run."""
    found: list[Pass] = []
    while True:
        info = sized(raw.zl_pass_info)
        call(raw.zl_target_pass, c_string(target), len(found), info)
        if not info.name:
            return tuple(found)
        found.append(Pass(decode(info.name), decode(info.summary), info.required, info.optimizes))


def llvm_version() -> str:
    return decode(raw.zl_llvm_version())
