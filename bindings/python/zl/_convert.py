"""Python's values to C's and back, with the checks that ctypes leaves out."""

from __future__ import annotations

import ctypes
import dataclasses
import functools
import itertools
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsIndex, TypeVar

from . import raw

Path = str | os.PathLike[str]
Data = bytes | bytearray | memoryview
Dimensions = SupportsIndex | Sequence[SupportsIndex]

T = TypeVar("T")
Struct = TypeVar("Struct", bound=ctypes.Structure)


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def expect(what: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{what} takes an object of type {kind.__name__}, not {type(value).__name__}")
    return value


def expect_separate(function: str, values: tuple[object, ...]) -> None:
    if any(isinstance(value, list | tuple) for value in values):
        raise TypeError(f"{function} takes separate arguments, not a list: write {function}(*items)")


def expect_options(function: str, options: Mapping[str, object], known: type) -> None:
    """`known` is a TypedDict. Python's own error would name the private function that the options reach."""
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def c_string(text: Path | None) -> bytes | None:
    encoded = None if text is None else os.fsencode(text)
    if encoded and b"\0" in encoded:
        raise ValueError(f"{text!r} holds a NUL character")
    return encoded


def c_strings(what: str, texts: Iterable[Path]) -> ctypes.Array[ctypes.c_char_p]:
    if isinstance(texts, str | os.PathLike):
        raise TypeError(f"{what} takes a list: write [{texts!r}]")
    encoded = [c_string(text) for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)


def c_data(data: str | Data) -> bytes:
    if isinstance(data, str):
        return data.encode(errors="surrogateescape")
    try:
        return data if isinstance(data, bytes) else memoryview(data).tobytes()
    except TypeError:
        raise TypeError(f"expected text or bytes, not {type(data).__name__}") from None


def c_text(text: str | Data, suffixes: tuple[str, ...]) -> bytes:
    """A string is always the text itself, so that text from elsewhere can never name a file."""
    if isinstance(text, str) and "\n" not in text and text.lower().endswith(suffixes):
        raise ValueError(f"a string is taken as the text itself: to read the file, pass Path({text!r})")
    return c_data(text)


def integer(what: str, value: SupportsIndex, low: int = 0, high: int = 2**32 - 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{what} takes an integer, not {value!r}") from None
    if not low <= number <= high:
        raise ValueError(f"{what} must be from {low} to {high}, not {number}")
    return number


def byte_count(what: str, value: SupportsIndex) -> int:
    return integer(what, value, high=2**63 - 1)


def dimensions(what: str, value: Dimensions) -> ctypes.Array[ctypes.c_uint32]:
    sizes = list(value) if isinstance(value, Iterable) else [value]
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"{what} takes one to three sizes, not {len(sizes)}")
    return (ctypes.c_uint32 * 3)(*(integer(what, size, low=1) for size in [*sizes, 1, 1][:3]))


def sized(kind: type[Struct], /, **fields: object) -> Struct:
    return kind(size=ctypes.sizeof(kind), **fields)


def from_struct(kind: type[T], struct: Any, /, **given: object) -> T:
    """Fills a dataclass from the struct's fields of the same names, apart from those that are given."""
    for name in _field_names(kind):  # type: ignore[arg-type]
        if name not in given:
            value = getattr(struct, name)
            if isinstance(value, bytes):
                value = decode(value)
            given[name] = tuple(value) if isinstance(value, ctypes.Array) else value
    return kind(**given)


@functools.cache
def _field_names(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def listed(function: Callable[..., Any], *arguments: object) -> list[Any]:
    """Collects the results of a function that takes an index last, and gives NULL past the end."""
    return list(itertools.takewhile(bool, (function(*arguments, index) for index in itertools.count())))


def listed_names(function: Callable[..., Any], *arguments: object) -> tuple[str, ...]:
    return tuple(map(decode, listed(function, *arguments)))


class Names:
    """The constants of a C enum as short strings: ZL_MEMORY_PINNED is "pinned"."""

    def __init__(self, what: str, prefix: str) -> None:
        self._what = what
        self._names: dict[int, str] = {
            value: name.removeprefix(prefix).lower()
            for name, value in vars(raw).items()
            if name.startswith(prefix)
        }

    def name(self, value: int) -> Any:
        return self._names.get(value, "unknown")

    def value(self, name: str) -> int:
        for value, known in self._names.items():
            if known == name:
                return value
        raise ValueError(f"{self._what} must be one of {list(self._names.values())}, not {name!r}")
