"""Streams and events."""

from __future__ import annotations

import ctypes
import functools
import itertools
import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import raw
from ._convert import expect, integer, sized
from ._device import Device
from ._handles import Owner, Resource, call, callback, create, fetch, keep_for_good

if TYPE_CHECKING:
    from typing_extensions import Self

_queued_calls: dict[int, Callable[[], object]] = {}
_tickets = itertools.count(1)

#: For each graph that is being captured, by its address, what each node keeps alive, by the node's id.
kept_by_captures: dict[int, dict[int, list[object]]] = {}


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


class Stream(Resource):
    """A queue of work that runs in order. Leaving its `with` block waits for the work.

    A lower `priority` is more urgent. Its work and that of the device's own stream run in the order queued,
    unless it is `independent`.
    """

    def __init__(self, device: Device | str | None = None, *, priority: int = 0, independent: bool = False):
        self.device = Device(device)
        priority = integer("priority", priority, -(2**31), 2**31 - 1)
        options = sized(raw.zl_stream_options, priority=priority, independent=independent)
        self._owner = create(raw.zl_stream_free, raw.zl_stream_create, self.device.handle, options)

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
        """Uses another library's hipStream_t or CUstream, which must outlive the result."""
        device, native = Device(device), integer("native", native or 0, high=2**64 - 1)
        return cls._adopt(device, create(raw.zl_stream_free, raw.zl_stream_wrap, device.handle, native))

    @property
    def native(self) -> int:
        """The hipStream_t or CUstream. 0 for the device's own stream, and on the CPU."""
        return raw.zl_stream_native(self._handle) or 0

    @property
    def is_capturing(self) -> bool:
        return bool(raw.zl_capture_describe(self._handle))

    def _keep_in_capture(self, *things: object) -> bool:
        """If a Graph is capturing the stream, has the node that was just added keep these alive.
        Gives False if none is."""
        capture = raw.zl_capture_describe(self._handle) if kept_by_captures else None
        kept = kept_by_captures.get(capture.contents.graph) if capture else None
        if not capture or kept is None or not capture.contents.last_count:
            return kept is not None
        node = raw.zl_node_describe(capture.contents.last_nodes[0]).contents.id
        kept.setdefault(node, []).extend(
            thing._owner if isinstance(thing, Resource) else thing
            for thing in things
            if not isinstance(thing, numbers.Number | None)
        )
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

    def __exit__(self, failure: object = None, *_: object) -> None:
        try:
            if failure is None and self._owner:
                self.wait()
        finally:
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
        """Marks the present end of the stream, or of the device's own."""
        queue = None if stream is None else expect("record", stream, Stream)._handle
        call(raw.zl_event_record, self._handle, queue)
        return self

    def wait(self) -> None:
        call(raw.zl_event_wait, self._handle)

    def is_done(self) -> bool:
        return bool(fetch(ctypes.c_bool, raw.zl_event_is_done, self._handle))

    def milliseconds_until(self, end: Event) -> float:
        """Waits for both events, and gives the device's time between them."""
        later = expect("milliseconds_until", end, Event)._handle
        return float(fetch(ctypes.c_double, raw.zl_event_elapsed, self._handle, later))
