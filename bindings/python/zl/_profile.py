"""Where the time goes: profiles of the whole process, and timers for one stream."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from . import raw
from ._code import write_file
from ._convert import Names, Path, decode, expect, from_struct, listed
from ._handles import Owner, call, create, fetch, fetch_bytes
from ._stream import Stream, current_stream

if TYPE_CHECKING:
    from typing_extensions import Self

_ACTIVITIES = Names("activity", "ZL_ACTIVITY_")


@dataclass(frozen=True)
class ProfileRow:
    """The sum of all calls of one name on one device."""

    activity: Literal["kernel", "copy", "compile", "call"]
    name: str
    device: str  #: Such as "hip:0", or "" for the host.
    calls: int
    milliseconds: float
    bytes: int  #: That the copies or fills wrote.
    occupancy: float  #: From 0 to 1. It is 0 on the CPU, as `registers` is.
    registers: int
    is_scheduled: bool


class Profile:
    """What all threads compile, copy and launch during its `with` block. `print` shows the table."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._owner: Owner | None = None
        self._is_running = False

    def __enter__(self) -> Self:
        if self._is_running:
            raise ValueError("this profile is running already")
        self._owner = create(raw.zl_profile_free, raw.zl_profile_start)
        self._is_running = True
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        owner, self._owner, self._is_running = self._owner, None, False
        if failure is KeyboardInterrupt:  # Stopping would wait for the work.
            return
        call(raw.zl_profile_stop, owner)
        self._owner = owner
        if self._path is not None:
            self.save(self._path)

    @property
    def _handle(self) -> Owner:
        if self._owner is None or self._is_running:
            raise ValueError("a profile can be read after its `with` block")
        return self._owner

    @property
    def rows(self) -> tuple[ProfileRow, ...]:
        """Kernels, copies, compilations and then host functions, each from the longest."""
        return tuple(
            from_struct(ProfileRow, row.contents, activity=_ACTIVITIES.name(row.contents.activity))
            for row in listed(raw.zl_profile_row_at, self._handle)
        )

    def table(self) -> str:
        return decode(fetch_bytes(raw.zl_profile_table, self._handle))

    def trace(self) -> str:
        """Each call, as JSON in Chrome's trace format."""
        return decode(fetch_bytes(raw.zl_profile_trace, self._handle))

    def save(self, path: Path) -> None:
        """Writes the trace."""
        write_file(path, fetch_bytes(raw.zl_profile_trace, self._handle))

    def __str__(self) -> str:
        return self.table()


def profile(path: Path | None = None) -> Profile:
    """Profiles a `with` block, whose end waits for its work. With a `path`, it then writes the trace."""
    return Profile(path)


class Timer:
    """Times the work that its `with` block puts in a stream, by the device's clock, without compiling.

    With no stream, it takes the one where the block's work goes that names none.
    """

    def __init__(self, stream: Stream | None = None) -> None:
        self._stream = Stream.default() if stream is None else expect("Timer", stream, Stream)
        self._is_implied = stream is None
        self._owner: Owner | None = None

    def __enter__(self) -> Self:
        # The block itself may make the first operation, and only then is an enclosing stream used.
        self._enclosing = current_stream(self._stream.device) if self._is_implied else None
        self._held = [each._handle for each in (self._stream, self._enclosing) if each]  # It may close them.
        self._started = [create(raw.zl_timer_free, raw.zl_timer_start, each) for each in self._held]
        self._owner = None
        return self

    def __exit__(self, *_: object) -> None:
        chosen = self._started[1 if self._enclosing and self._enclosing._has_operations else 0]
        self._started = []
        call(raw.zl_timer_stop, chosen)
        self._owner = chosen

    @property
    def milliseconds(self) -> float:
        """Waits for the work."""
        if self._owner is None:
            raise ValueError("a timer can be read after its `with` block")
        return float(fetch(ctypes.c_double, raw.zl_timer_elapsed, self._owner))
