"""A kernel's parameter, and the dtypes that it takes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from . import raw
from ._convert import Names, from_struct, sized

ElementKind = Literal["unknown", "bool", "signed", "unsigned", "float", "bfloat", "complex", "struct"]

_KINDS = Names("element_kind", "ZL_ELEMENT_")
_LETTERS = {"bool": "b", "signed": "imM", "unsigned": "uSU", "float": "f", "complex": "c"}  # NumPy's kinds.
_KIND_OF_LETTER = {letter: kind for kind, letters in _LETTERS.items() for letter in letters}


@dataclass(frozen=True)
class Parameter:
    """The fields from `source_name` on are "", 0 or "unknown" where zl does not know what C++ has."""

    name: str
    type: str  #: PTX's name for one element, such as "u64" or "f32". A struct is an array of "b8".
    offset: int
    bytes: int
    alignment: int
    is_array: bool
    source_name: str = ""
    source_type: str = ""  #: Such as "float4 const*".
    is_pointer: bool = False
    element_kind: ElementKind = "unknown"  #: Of what a pointer points to, or else of the parameter itself.
    scalar_bytes: int = 0  #: Of one number in the element. For a struct, its alignment.
    element_bytes: int = 0

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """Of the element's numbers, if NumPy has one for them: float32 for a `float4 *`."""
        if self.element_kind not in _LETTERS:
            return None
        size = self.element_bytes if self.element_kind == "complex" else self.scalar_bytes
        return np.dtype(f"{_LETTERS[self.element_kind][0]}{size}")


def read_parameter(info: raw.zl_parameter_info) -> Parameter:
    return from_struct(Parameter, info, element_kind=_KINDS.name(info.element_kind))


def _leaves(dtype: np.dtype[Any]) -> Iterator[tuple[np.dtype[Any], int]]:
    """The dtype and the count of each field's numbers."""
    base, count = dtype.base, math.prod(dtype.shape)
    if base.names is None:
        yield base, count
    for name in base.names or ():
        yield from ((leaf, count * inner) for leaf, inner in _leaves(base[name]))


def _scalar(dtype: np.dtype[Any]) -> tuple[str, int]:
    """The kind and the size of one number."""
    if dtype.names is not None:
        leaves = list(_leaves(dtype))
        is_dense = sum(leaf.itemsize * count for leaf, count in leaves) == dtype.itemsize
        scalars = {_scalar(leaf) for leaf, _ in leaves}
        return scalars.pop() if is_dense and len(scalars) == 1 else ("struct", dtype.alignment)
    if dtype.name == "bfloat16":  # From ml_dtypes.
        return "bfloat", 2
    if dtype.kind == "V":
        return "unknown" if issubclass(dtype.type, np.void) else "struct", dtype.itemsize
    sizes = {"c": dtype.itemsize // 2, "S": 1, "U": 4}
    return _KIND_OF_LETTER.get(dtype.kind, "unknown"), sizes.get(dtype.kind, dtype.itemsize)


def _cure(parameter: Parameter, given: np.dtype[Any], on_device: bool) -> str:
    if parameter.element_kind == "struct":
        size = parameter.element_bytes
        return (
            f"takes records of {size} bytes, not {given}: give the dtype the struct's fields and align=True,"
            f' or reinterpret the bytes with .view("V{size}")'
        )
    wanted = parameter.dtype
    if wanted is None:
        return f"takes bfloat16, not {given}: pass ml_dtypes.bfloat16, or the bits as np.uint16"
    name = f"np.{wanted.type.__name__}"
    convert = f"make the array with dtype={name}" if on_device else f"convert it with .astype({name})"
    return f"takes {wanted}, not {given}: {convert}, or reinterpret its bytes with .view({name})"


def takes(parameter: Parameter, dtype: np.dtype[Any]) -> bool:
    """The rule is the library's."""
    info = sized(
        raw.zl_parameter_info,
        element_kind=_KINDS.value(parameter.element_kind),
        scalar_bytes=parameter.scalar_bytes,
        element_bytes=parameter.element_bytes,
    )
    kind, scalar_bytes = _scalar(dtype)
    return bool(raw.zl_parameter_takes(info, _KINDS.value(kind), scalar_bytes, dtype.itemsize))


def check_dtype(parameter: Parameter, dtype: np.dtype[Any], on_device: bool) -> None:
    if not takes(parameter, dtype):
        raise TypeError(_cure(parameter, dtype, on_device))
