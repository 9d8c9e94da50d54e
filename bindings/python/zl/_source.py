"""Before stage one: CUDA C++ source becomes PTX."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypedDict

from _zl_native import nvrtc_library

from . import raw
from ._convert import Data, Path, c_string, c_strings, c_text, decode, expect_options, sized
from ._errors import CompilerWarning
from ._handles import create, fetch_bytes

if TYPE_CHECKING:
    from typing_extensions import Unpack

Source = str | Data | os.PathLike[str]


class SourceOptions(TypedDict, total=False):
    name: str | None  #: What messages call the text.
    compiler: Path | None  #: "nvrtc", "nvcc", "clang" or a path. Default: the first that works.
    architecture: str | None  #: Of the PTX. Default: "sm_80".
    include_paths: Sequence[Path]
    defines: Mapping[str, object]  #: A value of None defines only the name.
    flags: Sequence[str]  #: As nvcc spells them.
    name_expressions: Sequence[str]  #: Template kernels to instantiate, such as "sum<float, 256>".
    relocatable: bool  #: Keep device functions visible, for `link`.
    uncached: bool


@dataclass(frozen=True)
class Compilation:
    """PTX that was made from CUDA C++. Whatever takes PTX takes this too."""

    ptx: str = field(repr=False)
    warnings: str
    lowered_names: Mapping[str, str]  #: For each of the name expressions, its name in the PTX.
    was_cached: bool
    inputs: tuple[str, ...] = field(default=(), repr=False)  #: The headers that it depends on.


def _define(name: str, value: object) -> str:
    if isinstance(value, bool):
        value = int(value)
    return name if value is None else f"{name}={value}"


def _source_options(
    *,
    name: str | None = None,
    compiler: Path | None = None,
    architecture: str | None = None,
    include_paths: Sequence[Path] = (),
    defines: Mapping[str, object] | None = None,
    flags: Sequence[str] = (),
    name_expressions: Sequence[str] = (),
    relocatable: bool = False,
    uncached: bool = False,
) -> raw.zl_source_options:
    if not isinstance(defines, Mapping | None):
        raise TypeError(f"defines takes a dict, not {type(defines).__name__}")
    options = sized(
        raw.zl_source_options,
        name=c_string(name),
        compiler=c_string(compiler),
        nvrtc_library=c_string(nvrtc_library()),
        architecture=c_string(architecture),
        relocatable=relocatable,
        uncached=uncached,
    )
    for item, texts in (
        ("include_path", include_paths),
        ("define", [_define(*pair) for pair in (defines or {}).items()]),
        ("flag", flags),
        ("name_expression", name_expressions),
    ):
        strings = c_strings(f"{item}s", texts)
        setattr(options, f"{item}s", strings)
        setattr(options, f"{item}_count", len(strings))
    return options


def compile_and_warn(source: Source, options: SourceOptions) -> Compilation:
    """The warning is laid at the door of the caller's caller, which is the user's code."""
    settings = _source_options(**options)
    if isinstance(source, os.PathLike):
        made = create(raw.zl_compilation_free, raw.zl_source_compile_file, c_string(source), settings)
    else:
        text = c_text(source, (".cu", ".cuh"))
        made = create(raw.zl_compilation_free, raw.zl_source_compile, text, len(text), settings)
    if messages := decode(raw.zl_compilation_warnings(made)):
        warnings.warn(messages, CompilerWarning, stacklevel=3)
    names = {
        expression: decode(raw.zl_compilation_lowered_name(made, index))
        for index, expression in enumerate(options.get("name_expressions", ()))
    }
    inputs: list[str] = []
    while path := raw.zl_compilation_input(made, len(inputs)):
        inputs.append(os.fsdecode(path))
    return Compilation(
        decode(raw.zl_compilation_ptx(made)),
        messages,
        names,
        raw.zl_compilation_was_cached(made),
        tuple(inputs),
    )


def compile_cuda(source: Source, **options: Unpack[SourceOptions]) -> Compilation:
    """Compiles CUDA C++ text, or the file at a pathlib.Path, to PTX. It needs no device."""
    expect_options("compile_cuda", options, SourceOptions)
    return compile_and_warn(source, options)


def cuda_compiler(compiler: Path | None = None) -> str:
    """Names the compiler that `compile_cuda` would use. The first word is "NVRTC", "nvcc" or "clang"."""
    return decode(fetch_bytes(raw.zl_source_compiler, _source_options(compiler=compiler)))
