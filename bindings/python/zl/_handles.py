"""Calls the C API, and owns what it returns."""

from __future__ import annotations

import contextlib
import ctypes
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from . import raw
from ._errors import copy_error
from ._interrupt import interrupts

if TYPE_CHECKING:
    from typing_extensions import Self

_threads_in_callbacks: set[int] = set()
_postponed: list[tuple[Callable[..., object], tuple[object, ...]]] = []
_makers_of_room: list[Callable[[], None]] = []


def when_memory_is_out(make_room: Callable[[], None]) -> Callable[[], None]:
    """A call that fails for lack of memory is made once more, after this function."""
    _makers_of_room.append(make_room)
    return make_room


@contextlib.contextmanager
def callback() -> Iterator[None]:
    """Marks Python code that libzl has called, and that would deadlock if it called back."""
    thread = threading.get_ident()
    outermost = thread not in _threads_in_callbacks
    _threads_in_callbacks.add(thread)
    try:
        yield
    finally:
        if outermost:
            _threads_in_callbacks.remove(thread)


def call(function: Callable[..., int], *arguments: object) -> None:
    """Calls a function whose last parameter is the error, and raises that."""
    if _threads_in_callbacks and threading.get_ident() in _threads_in_callbacks:
        raise RuntimeError("a function that zl calls must not call zl")
    if interrupts.needs_attention:
        interrupts.attend()
    error = ctypes.c_void_p()
    try:
        status = function(*arguments, error)
        if status == raw.ZL_ERROR_MEMORY:
            status = _try_again(function, arguments)
        while _postponed:
            with contextlib.suppress(IndexError):  # Another thread took the last.
                free, free_arguments = _postponed.pop()
                free(*free_arguments)
        if interrupts.needs_attention:
            interrupts.raise_kept()
        if status:
            raise copy_error(error)
    finally:
        if error:
            raw.zl_error_free(error)


def _try_again(function: Callable[..., int], arguments: tuple[object, ...]) -> int:
    """A failure keeps the first error, since the second may only be its consequence."""
    for make_room in _makers_of_room:
        make_room()
    return raw.ZL_ERROR_MEMORY if function(*arguments, None) else raw.ZL_OK


def keep_for_good(thing: object) -> None:
    """Not even the end of the interpreter destroys it."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))


def abandon_owners() -> None:
    """At an exit with work still running: frees nothing more, since a free would wait for that work."""
    keep_for_good(_postponed)
    Owner._abandoned = True


def fetch(kind: Any, function: Callable[..., int], *arguments: object) -> Any:
    """Calls a function that has one output, of a simple ctypes type, and gives its value."""
    output = kind()
    call(function, *arguments, output)
    return output.value


def fetch_bytes(function: Callable[..., int], *arguments: object) -> bytes:
    return take_bytes(fetch(ctypes.c_void_p, function, *arguments))


def take_bytes(handle: object) -> bytes:
    try:
        return bytes_at(raw.zl_bytes_data(handle), raw.zl_bytes_size(handle))
    finally:
        raw.zl_bytes_free(handle)


def bytes_at(address: int, size: int) -> bytes:
    return (ctypes.c_char * size).from_address(address).raw  # ctypes.string_at stops at 2 GiB.


class Owner:
    """Calls `free(*arguments)` when the last reference to it goes. ctypes takes it for its address, and so
    holds it for the length of a call, whatever other threads close meanwhile."""

    # The interpreter may clear this module's names before it destroys the last objects.
    _busy, _later, _thread = _threads_in_callbacks, _postponed, staticmethod(threading.get_ident)
    _interrupts, _abandoned = interrupts, False

    waits = True  #: Of an array's owner: whether freeing it waits for all the work that may use it.
    is_computed = False  #: Of an array's owner: whether an operation made the array.
    needs: Hold | None = None  #: A handle that `free` uses, and that libzl does not keep alive for it.

    def __init__(self, address: int, free: Callable[..., object], *arguments: object) -> None:
        self.address = address
        self._as_parameter_ = ctypes.c_void_p(address)
        self._release = free, arguments

    def expose(self) -> None:
        """Says that work which zl cannot see may use this memory."""

    def note_use(self, lane: Any) -> None:
        """Says that work in the stream with this Lane uses this memory."""

    def __del__(self) -> None:
        free, arguments = self._release
        if (
            self._abandoned or self._thread() in self._busy
        ):  # The garbage collector runs inside callbacks too.
            self._later.append(self._release)
            return
        earlier = self._interrupts.exception
        try:
            free(*arguments)
        except KeyboardInterrupt as interruption:
            self._interrupts.keep(interruption)
        if self._interrupts.exception is not earlier:
            self._interrupts.resend()

    def __reduce__(self) -> str:
        raise TypeError("of zl's handles only Array, Module and Code can be pickled or copied")


class Hold:
    """Keeps a handle valid for the finalizers of whatever has this object. The collector finalizes the parts
    of a cycle in any order, so the handle must be reachable from outside it."""

    _held: ClassVar[dict[int, Owner]] = {}
    keep_for_good(_held)

    def __init__(self, owner: Owner) -> None:
        self.owner = self._held[id(self)] = owner

    def __call__(self) -> Owner:
        return self.owner

    def __del__(self) -> None:
        del self._held[id(self)]


def create(free: Callable[..., object], function: Callable[..., int], *arguments: object) -> Owner:
    """Calls a function whose one output is a new handle."""
    address = fetch(ctypes.c_void_p, function, *arguments)
    return Owner(address, free, address)


class Resource:
    """An object that frees itself, and that `close` or a `with` block can let go of sooner."""

    _owner: Owner | None = None

    def _take(self, owner: Owner, makers: str) -> None:
        """For a constructor that only zl calls."""
        if not isinstance(owner, Owner):
            raise TypeError(f"zl.{type(self).__name__} has no public constructor: use {makers}")
        self._owner = owner

    @property
    def _handle(self) -> Owner:
        if (owner := self._owner) is None:
            raise ValueError(f"this {type(self).__name__} is closed")
        return owner

    @property
    def handle(self) -> int:
        """The C handle, borrowed, for zl.raw or your own C code."""
        return self._handle.address

    def close(self) -> None:
        """Ends this object's use. What was made from it, such as a slice or a kernel, stays valid."""
        self._owner = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
