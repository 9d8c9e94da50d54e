"""Stage one from LLVM IR: text or bitcode for nvptx64 becomes a module."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import raw
from ._code import Isolation, isolation_fields
from ._convert import Data, c_data, c_string, expect_options, sized
from ._module import Module, read_ir
from ._source import Source

if TYPE_CHECKING:
    from typing_extensions import Unpack


def is_ir(data: str | Data) -> bool:
    """Whether the data starts as LLVM's text or bitcode does."""
    data = c_data(data)
    return bool(raw.zl_is_ir(data, len(data)))


def parse_ir(
    ir: Source,
    name: str | None = None,
    *,
    architecture: str | None = None,
    unoptimized: bool = False,
    uncached: bool = False,
    **isolation: Unpack[Isolation],
) -> Module:
    """Makes a module from NVVM IR: text, bitcode, or the file at a pathlib.Path.

    `parse`, `jit`, `link` and `lower` take IR too. `architecture`, such as "sm_90", is what `__nvvm_reflect`
    says; by default it is the IR's own, or else sm_80. LLVM always runs in a worker process.
    """
    expect_options("parse_ir", isolation, Isolation)
    options = sized(
        raw.zl_ir_options,
        name=c_string(name),
        architecture=c_string(architecture),
        unoptimized=unoptimized,
        uncached=uncached,
        **isolation_fields(**isolation),
    )
    return read_ir(ir, options)
