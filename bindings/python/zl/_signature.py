"""What the kernels that are made from C expressions share: their parameters, their text and their launch."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ._array import Array
from ._convert import expect
from ._device import Device
from ._elementwise import assign, copied
from ._kernel import Kernel
from ._layout import merged
from ._operands import Operands
from ._parameter import Parameter
from ._program import jit
from ._source import Compilation, compile_and_warn
from ._stream import Stream
from ._view import device_dtype

BLOCK_THREADS = 256

_C_TYPES = {
    np.dtype(name): spelling
    for name, spelling in {
        "?": "bool",
        "i1": "signed char",
        "i2": "short",
        "i4": "int",
        "i8": "long long",
        "u1": "unsigned char",
        "u2": "unsigned short",
        "u4": "unsigned int",
        "u8": "unsigned long long",
        "f2": "__half",
        "f4": "float",
        "f8": "double",
        "c8": "pycuda::complex<float>",
        "c16": "pycuda::complex<double>",
    }.items()
}
# A header is included if the text has such a word.
_HEADERS = {
    "stdint.h": r"u?int\d+_t",
    "float.h": r"(FLT|DBL)_\w+",
    "pycuda-complex.hpp": "pycuda",
    "cuComplex.h": r"cu\w*Complex",
    "cuda_fp16.h": "(__)?half2?",
    "cuda_bf16.h": "(__)?nv_bfloat162?",
}
_DECLARATION = re.compile(r"\s*(?P<type>\S.*?[\s*&>])(?P<name>[A-Za-z_]\w*)\s*(?P<array>\[\s*\])?\s*", re.S)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_BRANCH = re.compile(r"\b(if|for|while|switch|return|break|continue|goto|sizeof|decltype)\b|\?|&&|\|\||#")

_STRIDED = """
template <int zl_rank> struct zl_layout { long long zl_shape[zl_rank], zl_strides[zl_rank]; };
template <class zl_T, int zl_rank> struct zl_strided {
    zl_T *zl_first;
    zl_layout<zl_rank> zl_axes;
    __device__ zl_T &operator[](long long zl_index) const {
        long long zl_bytes = 0;
        for (int zl_axis = zl_rank - 1; zl_axis > 0; zl_index /= zl_axes.zl_shape[zl_axis--])
            zl_bytes += zl_index % zl_axes.zl_shape[zl_axis] * zl_axes.zl_strides[zl_axis];
        return *(zl_T *)((char *)zl_first + zl_bytes + zl_index * zl_axes.zl_strides[0]);
    }
};
template <class zl_T, int zl_rank>
__device__ zl_strided<zl_T, zl_rank> zl_view(zl_T *zl_first, zl_layout<zl_rank> zl_axes) {
    return {zl_first, zl_axes};
}
"""


def register_dtype(dtype: DTypeLike, name: str) -> None:
    """Says which C type of a preamble has this dtype, for ReductionKernel and the scans."""
    _C_TYPES[device_dtype(dtype)] = expect("name", name, str)


def c_type(dtype: np.dtype[Any]) -> str:
    if dtype.name == "bfloat16":  # From ml_dtypes.
        return "__nv_bfloat16"
    if dtype not in _C_TYPES:
        raise TypeError(f"{dtype} has no C type: define one in the preamble, and call zl.register_dtype")
    return _C_TYPES[dtype]


def quoted(what: str, text: str, end: str = "") -> str:
    """The user's text on lines of its own, which the compiler's messages call <what>.

    `end` goes on its last line, so that text which stops short is reported there.
    """
    gap = "\n" if re.search("//|#", expect(what, text, str).rpartition("\n")[2]) else ""
    return f'\n#line 1 "<{what}>"\n{text}{gap}{end}\n#line 1 "<generated>"\n'


class Declaration(NamedTuple):
    type: str
    name: str
    is_vector: bool


def declarations(arguments: str) -> list[Declaration]:
    parts, depth = [""], 0
    for letter in _COMMENT.sub(" ", expect("arguments", arguments, str)):
        depth += (letter in "<([") - (letter in ">)]")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    found = []
    for part in filter(str.strip, parts):
        if not (match := _DECLARATION.fullmatch(part)):
            raise ValueError(
                f"arguments has {part.strip()!r}, and takes a type and a name, such as 'float *x'"
            )
        spelling = match["type"] + "*" * bool(match["array"])
        found.append(Declaration(spelling, match["name"], "*" in spelling))
    if any(each.name == "i" for each in found):
        raise ValueError("arguments cannot have the name i, which is the index")
    if not any(each.is_vector for each in found):
        raise ValueError("arguments needs a pointer, whose array gives the number of elements")
    return found


class Generated:
    """A kernel whose body sees the arguments by their names. Each choice of strided ones has a variant.

    `code` is all of the user's text that uses the arguments. `extra` are the body's other parameters.
    """

    def __init__(
        self,
        name: str,
        arguments: str,
        code: str,
        options: Sequence[str] | None,
        *,
        head: str,
        extra: dict[str, str],
        body: str,
    ) -> None:
        if not expect("name", name, str).isidentifier():
            raise ValueError(f"a kernel's name is an identifier, and {name!r} is none")
        self.name, self.declarations = name, declarations(arguments)
        self._arguments, self._head, self._extra, self._body = arguments, head, extra, body
        self._flags = options or ()
        code = _COMMENT.sub(" ", code)
        # What is only subscripted can be a view with strides. Any other use needs a true pointer.
        self._needs_pointer = [
            bool(re.search(rf"(^|[^]&\w\s])\s*&[\s(]*{each.name}\b|\b{each.name}\b(?!\s*\[)", code))
            for each in self.declarations
        ]
        always_run = _BRANCH.split(code, maxsplit=1)[0]
        self._is_always_at_i = [
            bool(re.search(rf"(?<![\w.>]){each.name}\s*\[\s*i\s*\]", always_run))
            for each in self.declarations
        ]
        self._is_assigned = [
            bool(
                re.search(
                    rf"(?<![\w.>]){each.name}\s*\[[^][;]*(\[\][^][;]*)*\]\s*(([-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)",
                    re.sub(r"\[[^][;]*\]", "[]", code),
                )
            )
            for each in self.declarations
        ]
        self._compilations: dict[tuple[str, tuple[int, ...]], Compilation] = {}
        self._kernels: dict[tuple[Device, str, tuple[int, ...]], Kernel] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_kernels": {}}

    def compile(self, switches: str = "", ranks: tuple[int, ...] = ()) -> Compilation:
        """`switches` are directives that choose a variant too. With no ranks it is that for dense arrays."""
        key = switches, ranks or (0,) * len(self.declarations)
        if key not in self._compilations:
            self._compilations[key] = compile_and_warn(
                f"{switches}\n{self._text(key[1])}", {"flags": self._flags}
            )
        return self._compilations[key]

    def _text(self, ranks: tuple[int, ...]) -> str:
        """The rank of a strided argument is that of its layout, and 0 for any other."""
        names = [each.name for each in self.declarations]
        strided = {name: rank for name, rank in zip(names, ranks, strict=True) if rank}
        extra = {**self._extra, **{f"zl_axes_{name}": f"zl_layout<{rank}>" for name, rank in strided.items()}}
        listed = quoted("arguments", self._arguments.rstrip().rstrip(","))
        others = "".join(f", {spelling} {name}" for name, spelling in extra.items())
        views = "".join(
            f"auto zl_view_{name} = zl_view({name}, zl_axes_{name}); {{ auto {name} = zl_view_{name};\n"
            for name in strided
        )
        # In a namespace of its own, the kernel's name hides nothing that the body uses. The body's first
        # parameter keeps NVRTC from taking an unknown type for the start of an initialiser.
        text = f"""{_STRIDED if strided else ""}{self._head}
            static __device__ __forceinline__ void zl_body(int, {listed}{others}) {{
                {views}{self._body}{"}" * len(strided)}
            }}
            namespace generated {{
            __global__ void {quoted("name", self.name)}({listed}{others}) {{
                ::zl_body(0, {", ".join([*names, *extra])});
            }}
            }}"""
        needed = [header for header, word in _HEADERS.items() if re.search(rf"\b({word})\b", text)]
        return "".join(f"#include <{header}>\n" for header in needed) + text

    def start(self, args: Sequence[object], stream: Stream | None) -> tuple[Operands, int]:
        """Checks the kinds of the arguments. Gives their work, and the first array's size."""
        if len(args) != len(self.declarations):
            raise TypeError(f"{self.name} takes {len(self.declarations)} arguments, not {len(args)}")
        arrays = []
        for each, arg, is_assigned in zip(self.declarations, args, self._is_assigned, strict=True):
            if each.is_vector and not isinstance(arg, Array):
                cure = ": copy it with zl.to_device" if isinstance(arg, np.ndarray) else ""
                raise TypeError(f"{self.name}: {each.name} takes a zl.Array, not {type(arg).__name__}{cure}")
            if each.is_vector and isinstance(arg, Array):
                arrays.append(arg)
                if is_assigned:
                    arg._check_writeable()
        work = Operands(arrays[0].device, stream)
        for array in arrays:
            work.check_device(array)
        return work, arrays[0].size

    def check_reach(self, args: Sequence[Any], indices: range) -> None:
        """Refuses an array that the code is sure to overrun."""
        if not indices:
            return
        low, high = sorted((indices[0], indices[-1]))
        for each, arg, is_at_i in zip(self.declarations, args, self._is_always_at_i, strict=True):
            if each.is_vector and is_at_i and (low < 0 or high >= arg.size):
                raise ValueError(
                    f"{self.name}: {each.name} has {arg.size} elements, and i goes from {low} to {high}"
                )

    def launch(
        self, work: Operands, args: Sequence[Any], extra: Sequence[object], blocks: int, switches: str = ""
    ) -> None:
        values, ranks, layouts = list(args), [0] * len(args), []
        copies: list[tuple[Array, Array]] = []
        for index, (each, arg) in enumerate(zip(self.declarations, args, strict=True)):
            if not each.is_vector or (arg._form.is_dense and arg._form.alignment % arg.dtype.alignment == 0):
                continue
            if self._needs_pointer[index] or arg._form.alignment % arg.dtype.alignment:
                values[index] = self._dense_copy(work, args, index, copies)
                continue
            shape, (strides,) = merged(arg.shape, [arg.strides])
            values[index], ranks[index] = arg[(slice(1),) * arg.ndim], len(shape)
            layouts.append(np.array(shape + strides, np.int64))
        kernel = self._kernel(work.device, switches, tuple(ranks))
        for index, (each, parameter) in enumerate(zip(self.declarations, kernel.parameters, strict=False)):
            values[index] = self._checked(each, parameter, values[index])
        kernel(*values, *extra, *layouts, block=BLOCK_THREADS, grid=blocks, stream=work.stream)
        for view, copy in copies:
            assign(work, view, copy)

    def _dense_copy(
        self, work: Operands, args: Sequence[Any], index: int, copies: list[tuple[Array, Array]]
    ) -> Array:
        """Adds to `copies` what must be written back."""
        each, view = self.declarations[index], args[index]
        may_write = view.flags.writeable and not re.search(r"\bconst\b", each.type.partition("*")[0])
        others = [arg for arg in [*args[:index], *args[index + 1 :]] if isinstance(arg, Array)]
        if may_write and any(map(view._overlaps, others)):
            raise ValueError(
                f"{self.name}: {each.name} is a strided view that is used as a pointer, and may overlap "
                "another argument: declare it const, or pass its copy()"
            )
        copy: Array = copied(work, view)
        if may_write:
            copies.append((view, copy))
        return copy

    def _kernel(self, device: Device, switches: str, ranks: tuple[int, ...]) -> Kernel:
        key = device, switches, ranks
        if key not in self._kernels:
            program = jit(self.compile(switches, ranks), device)
            self._kernels[key] = program.get_function(f"generated::{self.name}")
        return self._kernels[key]

    def _checked(self, each: Declaration, parameter: Parameter, value: Any) -> Any:
        """A launch checks the rest. It lets an array hold parts of elements, which would spoil the count."""
        if each.is_vector:
            wanted = parameter.element_bytes or (1 if "char" in parameter.source_type else value.itemsize)
            if value.itemsize != wanted:
                is_number = parameter.dtype is not None and parameter.dtype.itemsize == wanted
                kind = parameter.dtype if is_number else f"elements of {wanted} bytes"
                raise TypeError(
                    f"{self.name}: {each.type.strip()} {each.name} takes {kind}, "
                    f"not {value.dtype}: convert it with astype, or reinterpret it with view"
                )
        elif parameter.element_kind == "complex" and isinstance(value, complex | float | int | np.number):
            return np.array(value, parameter.dtype)
        elif parameter.element_kind == "float" and parameter.bytes == 2 and isinstance(value, float | int):
            return np.float16(value)
        return value
