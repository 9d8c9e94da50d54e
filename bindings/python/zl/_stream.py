"""Streams and events."""

from __future__ import annotations

import contextlib
import contextvars
import ctypes
import functools
import itertools
import numbers
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from . import raw
from ._convert import expect, integer, sized
from ._device import Device
from ._handles import Hold, Owner, Resource, call, callback, create, fetch, keep_for_good

if TYPE_CHECKING:
    from typing_extensions import Self

_queued_calls: dict[int, Callable[[], object]] = {}
_tickets = itertools.count(1)

#: For each graph that is being captured, by its address, what each node keeps alive, by the node's id.
kept_by_captures: dict[int, dict[int, list[object]]] = {}

#: The streams of the enclosing `with` blocks, the innermost last.
entered_streams: contextvars.ContextVar[tuple[Stream, ...]] = contextvars.ContextVar("zl.streams", default=())

#: It is empty until the process has two streams that may use an array in any order, and the pool must know.
uses_are_noted: set[bool] = set()


def _run_queued_call(ticket: int) -> None:
    with callback():
        _queued_calls.pop(ticket)()


def _run_captured_call(address: int) -> None:
    """A table of these would keep alive a function that refers to its own graph, and a weak one would lose
    it while that cycle is collected."""
    with callback():
        ctypes.cast(address, ctypes.py_object).value()


_host_function = raw.zl_host_function(_run_queued_call)
_captured_function = raw.zl_host_function(_run_captured_call)
keep_for_good((_host_function, _captured_function))  # After Ctrl-C at exit, calls may still be queued.


class Lane:
    """What the pool remembers of a stream. It does not hold another library's, which may be destroyed."""

    def __init__(self, user: Stream, *, is_ordered: bool, is_foreign: bool = False) -> None:
        self.user = weakref.ref(user)  #: Once it is gone, the stream gets no more work.
        self.stream: Callable[[], Owner | None] = (weakref.ref if is_foreign else Hold)(user._handle)
        self.is_ordered = is_ordered  #: With the device's own stream.
        self.is_foreign = is_foreign
        self.store: Any = None  # The pool's.
        if not is_ordered:
            uses_are_noted.add(True)


def note_uses(stream: Stream | None, things: Iterable[object]) -> None:
    lane = None if stream is None else stream._lane
    for thing in things:
        if isinstance(thing, Resource) and (owner := thing._owner):
            owner.note_use(lane)


def current_stream(device: Device) -> Stream | None:
    """That of the innermost `with` block on the device, if any."""
    for stream in reversed(entered_streams.get()):
        if stream.device is device and stream._owner:
            return stream
    return None


def stream_for_operation(device: Device) -> Stream | None:
    """Where an operation on arrays goes. None is the device's own stream."""
    stream = current_stream(device)
    if stream and not stream._has_operations:
        stream._begin_operations()
    return stream


def stream_for_launch(device: Device) -> Stream | None:
    """Where other work goes that names no stream. It keeps its order with the operations on arrays. Until
    there is one, a `with` block only waits for its stream, and must not divert work to it."""
    stream = current_stream(device)
    if stream is None or stream._has_operations or stream.is_capturing:
        return stream
    stream._was_passed_over = True
    return None


def given_or_implied(what: str, stream: Stream | None, device: Device) -> Stream:
    if stream is not None:
        return expect(what, stream, Stream)
    return stream_for_launch(device) or Stream.default(device)


class Stream(Resource):
    """A queue of work that runs in order. Operations on arrays in its `with` block go into it, and leaving
    the block waits for the work. `as_current` does not wait.

    A lower `priority` is more urgent. Its work and that of the device's own stream run in the order queued,
    unless it is `independent`.
    """

    _lane: Lane | None = None  # The device's own stream has none.
    _has_operations = False
    _was_passed_over = False  # A launch in its `with` block went to the device's own stream.

    def __init__(self, device: Device | str | None = None, *, priority: int = 0, independent: bool = False):
        self.device = Device(device)
        priority = integer("priority", priority, -(2**31), 2**31 - 1)
        options = sized(raw.zl_stream_options, priority=priority, independent=independent)
        self._owner = create(raw.zl_stream_free, raw.zl_stream_create, self.device.handle, options)
        self._lane = Lane(self, is_ordered=not independent)

    def close(self) -> None:
        super().close()
        self._lane = None

    @classmethod
    def _adopt(cls, device: Device, owner: Owner) -> Self:
        stream = cls.__new__(cls)
        stream.device, stream._owner = device, owner
        return stream

    @classmethod
    def default(cls, device: Device | str | None = None) -> Self:
        """The device's own stream, where work goes that names no other."""
        device = Device(device)
        address = raw.zl_device_stream(device.handle)
        return cls._adopt(device, Owner(address, raw.zl_stream_free, address))

    @classmethod
    def wrap(cls, native: int, device: Device | str | None = None) -> Self:
        """Uses another library's hipStream_t or CUstream, which must outlive the result. The end of a
        `with` block closes the result."""
        device, native = Device(device), integer("native", native or 0, high=2**64 - 1)
        stream = cls._adopt(device, create(raw.zl_stream_free, raw.zl_stream_wrap, device.handle, native))
        if native:
            stream._lane = Lane(stream, is_ordered=False, is_foreign=True)
        return stream

    @property
    def native(self) -> int:
        """The hipStream_t or CUstream. 0 for the device's own stream, and on the CPU."""
        return raw.zl_stream_native(self._handle) or 0

    @property
    def is_capturing(self) -> bool:
        return bool(raw.zl_capture_describe(self._handle))

    def _keep_in_capture(self, *things: object) -> bool:
        """Follows each command that uses these. If a Graph is capturing the stream, the node that was just
        added keeps them alive. Gives False if none is."""
        if uses_are_noted:
            note_uses(self, things)
        capture = raw.zl_capture_describe(self._handle) if kept_by_captures else None
        kept = kept_by_captures.get(capture.contents.graph) if capture else None
        if not capture or kept is None or not capture.contents.last_count:
            return kept is not None
        node = raw.zl_node_describe(capture.contents.last_nodes[0]).contents.id
        for thing in things:
            held = thing._owner if isinstance(thing, Resource) else thing
            if isinstance(held, Owner):
                held.expose()  # A replay may be in any stream.
            if not isinstance(held, numbers.Number | None):
                kept.setdefault(node, []).append(held)
        return True

    def wait(self) -> None:
        call(raw.zl_stream_wait, self._handle)

    def is_done(self) -> bool:
        return bool(fetch(ctypes.c_bool, raw.zl_stream_is_done, self._handle))

    def record(self) -> Event:
        """Gives a new event that marks the present end of the stream."""
        return Event(self.device).record(self)

    def after(self, event: Event) -> None:
        """Holds back the stream's later work until the event has been reached."""
        call(raw.zl_stream_after, self._handle, expect("after", event, Event)._handle)

    def call(self, function: Callable[[], object]) -> None:
        """Queues a function, which runs on another thread, holds up the stream, and must not call zl."""
        if not callable(function):
            raise TypeError(f"call takes a function, not {type(function).__name__}")
        if self.is_capturing:
            held = functools.partial(function)
            try:
                call(raw.zl_stream_call, self._handle, _captured_function, id(held))
            finally:  # Ctrl-C may be raised after the node was added.
                if not self._keep_in_capture(held):
                    keep_for_good(held)  # The graph is not Python's, so its end is unknown.
            return
        ticket = next(_tickets)
        _queued_calls[ticket] = function
        try:
            call(raw.zl_stream_call, self._handle, _host_function, ticket)
        except Exception:
            _queued_calls.pop(ticket, None)
            raise

    def _begin_operations(self) -> None:
        if self._was_passed_over and self._lane and not self._lane.is_ordered and not self.is_capturing:
            self.after(Event(self.device, untimed=True).record(Stream.default(self.device)))
        self._has_operations = True

    @contextlib.contextmanager
    def as_current(self) -> Iterator[Self]:
        """Operations on arrays in the `with` block go into this stream, as do launches that name no other.
        The end of the block waits for nothing, so one thread can keep several streams busy."""
        _ = self._handle
        if not self._has_operations:
            self._begin_operations()
        with self._entered():
            yield self

    @contextlib.contextmanager
    def _entered(self) -> Iterator[None]:
        token = entered_streams.set((*entered_streams.get(), self))
        try:
            yield
        finally:
            entered_streams.reset(token)

    def __enter__(self) -> Self:
        _ = self._handle
        entered_streams.set((*entered_streams.get(), self))
        return self

    def __exit__(self, failure: object = None, *_: object) -> None:
        innermost_first = list(reversed(entered_streams.get()))
        if self in innermost_first:  # Another thread may have entered it.
            innermost_first.remove(self)
        entered_streams.set(tuple(reversed(innermost_first)))
        try:
            if failure is None and self._owner:
                self.wait()
        finally:
            if self._lane and self._lane.is_foreign:
                self.close()


class Event(Resource):
    """A point in a stream, to wait for or to time. Until it is recorded, it counts as reached.

    Other processes can open one that is `shared`, and record it too. It is also untimed.
    """

    def __init__(
        self, device: Device | str | None = None, *, untimed: bool = False, shared: bool = False
    ) -> None:
        self.device = Device(device)
        if shared:
            self._owner = create(raw.zl_event_free, raw.zl_event_create_shared, self.device.handle)
        else:
            options = sized(raw.zl_event_options, untimed=untimed)
            self._owner = create(raw.zl_event_free, raw.zl_event_create, self.device.handle, options)

    def share(self) -> bytes:
        """The ticket with which another process can `open` it, while it lives here."""
        ticket = raw.zl_ticket()
        call(raw.zl_event_share, self._handle, ticket)
        return bytes(ticket)

    @classmethod
    def open(cls, ticket: bytes, device: Device | str | None = None) -> Self:
        event, given = cls.__new__(cls), raw.zl_ticket.from_buffer_copy(ticket)
        event.device = Device(device)
        event._owner = create(raw.zl_event_free, raw.zl_event_open, event.device.handle, given)
        return event

    def record(self, stream: Stream | None = None) -> Self:
        """Marks the present end of the stream, or of the one that a launch would go into."""
        stream = stream_for_launch(self.device) if stream is None else expect("record", stream, Stream)
        call(raw.zl_event_record, self._handle, stream and stream._handle)
        return self

    def wait(self) -> None:
        call(raw.zl_event_wait, self._handle)

    def is_done(self) -> bool:
        return bool(fetch(ctypes.c_bool, raw.zl_event_is_done, self._handle))

    def milliseconds_until(self, end: Event) -> float:
        """Waits for both events, and gives the device's time between them."""
        later = expect("milliseconds_until", end, Event)._handle
        return float(fetch(ctypes.c_double, raw.zl_event_elapsed, self._handle, later))
