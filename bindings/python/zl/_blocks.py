"""The pool of each device from which arrays get their memory, and which streams may still use a block.

A block goes back to libzl's pool in the order of the stream that it was made for, so its end waits for
nothing. That is right only while zl knows every use. So work in another stream is noted, and a block whose
address has left zl's sight is freed as plain memory is, after all the device's work.
"""

from __future__ import annotations

import ctypes
import functools
import gc
import weakref
from collections.abc import Collection, Iterable
from typing import Any

from . import raw
from ._convert import sized
from ._device import Device
from ._handles import Owner, call, create, fetch, keep_for_good, when_memory_is_out
from ._stream import Event, Lane, Stream, kept_by_captures, uses_are_noted

_LARGEST_SHELVED_BYTES = 4 << 20
_SHELF_LENGTH = 4
_MOST_SHELVED_BYTES = 64 << 20
_MOST_SHELVES = 256
_MANY_VISITORS = 8


class _Shelf(list[int]):
    """Free blocks of one size."""

    stream: Owner | int
    capacity = _SHELF_LENGTH

    def __del__(self, release: Any = raw.zl_memory_pool_release) -> None:
        self.capacity = 0  # In a cycle, its blocks may be finalized after it.
        for address in self:
            release(address, self.stream, None)


class Store:
    """Small blocks that one stream may use again at once. Passing one through libzl's pool records an event,
    which costs about as much as a launch."""

    def __init__(self, pool: DevicePool, stream: Owner | int) -> None:
        self.pool, self.stream = pool, stream
        self.shelves: dict[int, _Shelf] = {}

    def take(self, size: int) -> Block:
        """For the work that is queued in the stream from now on."""
        try:
            return Block(self, self.shelves[size].pop(), size)
        except KeyError:
            self._add_shelf(size)
        except IndexError:
            pass
        return Block(self, self.pool.allocate(size, self.stream), size)

    def _add_shelf(self, size: int) -> None:
        if not 0 < size <= _LARGEST_SHELVED_BYTES:
            return
        sizes = [size, *self.shelves]
        if len(sizes) > _MOST_SHELVES or sum(sizes) * _SHELF_LENGTH > _MOST_SHELVED_BYTES:
            self.shelves = {}
        shelf = _Shelf()
        shelf.stream = self.stream
        self.shelves.setdefault(size, shelf)


class DevicePool:
    def __init__(self, device: Device) -> None:
        self.device, self.own_stream = device, raw.zl_device_stream(device.handle)
        info = device.info
        self.keep_bytes = info.memory_bytes // (16 if info.kind == "cpu" or info.integrated else 4)
        options = sized(raw.zl_memory_pool_options, keep_bytes=self.keep_bytes)
        self.handle = create(raw.zl_memory_pool_free, raw.zl_memory_pool_create, device.handle, options)
        self.own = Store(self, self.own_stream)
        self._stores = weakref.WeakValueDictionary({0: self.own})  # Lanes hold the others.
        # Nothing is released in this stream, so the pool gives it only blocks that no work uses.
        self._stranger = create(raw.zl_stream_free, raw.zl_stream_wrap, device.handle, None)

    @functools.cached_property
    def collector(self) -> Owner:
        """A stream that only waits, for the several that used a block, and so holds none of them up."""
        options = sized(raw.zl_stream_options, independent=True)
        return create(raw.zl_stream_free, raw.zl_stream_create, self.device.handle, options)

    def allocate(self, size: int, stream: object) -> int:
        return fetch(ctypes.c_void_p, raw.zl_memory_pool_allocate, self.handle, stream, size) or 0

    def take(self, size: int, stream: Stream | None) -> Block:
        """For the work that is queued in the stream from now on."""
        if stream is None or (lane := stream._lane) is None:
            return self.own.take(size)
        if kept_by_captures and stream.is_capturing:
            return self.take_idle(size)
        if lane.is_foreign:  # It may be destroyed at any time, so nothing is shelved for it.
            block = Block(self.own, self.allocate(size, stream._handle), size)
            block.is_plain = False
        else:
            block = (lane.store or self._add_store(lane, stream._handle)).take(size)
        block.home = lane
        return block

    def _add_store(self, lane: Lane, stream: Owner) -> Store:
        uses_are_noted.add(True)
        lane.store = self._stores[stream.address] = store = Store(self, stream)
        return store

    def take_idle(self, size: int) -> Block:
        """For any stream, another library or the host."""
        return Block(self.own, self.allocate(size, self._stranger), size)

    def clear_shelves(self) -> None:
        for reference in self._stores.valuerefs():
            if store := reference():
                store.shelves = {}

    def give_back(self) -> None:
        """Frees all that no array uses."""
        self.clear_shelves()
        usage = sized(raw.zl_memory_pool_usage)
        raw.zl_memory_pool_measure(self.handle, usage, None)
        if usage.reserved_bytes > usage.used_bytes:
            raw.zl_device_try_drain(self.device.handle, None)
            raw.zl_memory_pool_trim(self.handle, 0, None)


class Block(Owner):
    """An array's memory, from a DevicePool. A lane of None is the device's own stream."""

    # The interpreter may clear this module's names before it destroys the last blocks.
    _free, _put_back = raw.zl_memory_free, raw.zl_memory_pool_release

    waits = False
    is_plain = True  #: Its store's stream follows all the work that has used it.
    is_computed = True
    home: Lane | None = None
    visitors: Collection[Lane | None] = ()  #: The streams that used it, and that its home does not follow.

    def __init__(self, store: Store, address: int, size: int) -> None:
        self.store, self.address, self.size = store, address, size

    def as_made(self) -> Block:
        """For an array that a maker or a copy gives."""
        self.is_computed = False
        # A program that frees so much may want it for another library.
        if self.size > self.store.pool.keep_bytes // 4:
            self.expose()
        return self

    def expose(self) -> None:
        self.waits, self.is_plain = True, False

    def note_use(self, lane: Any) -> None:
        home = self.home
        if lane is home or lane in self.visitors:
            return
        if (home is None and lane.is_ordered) or (lane is None and home and home.is_ordered):
            return
        self.is_plain = False
        visitors = vars(self).setdefault("visitors", set())  # Threads share it, so each change is one step.
        visitors.add(lane)
        if len(visitors) >= _MANY_VISITORS:
            self._forget_dropped_streams(visitors)

    def _forget_dropped_streams(self, visitors: set[Lane | None]) -> None:
        """Otherwise an array that lives long would keep every stream that ever used it. The block goes back
        in the collector's order, so it is enough that the collector follows them."""
        if dropped := [lane for lane in visitors.copy() if lane and not lane.user()]:
            if not self._join(self.store.pool, dropped):
                self.expose()
            visitors.difference_update(dropped)

    def __del__(self) -> None:
        if self.is_plain:
            shelf = self.store.shelves.get(self.size)
            if shelf is not None and len(shelf) < shelf.capacity:
                shelf.append(self.address)
                return
        if self.waits:
            self._release = self._free, (self.address, None)
        else:
            self._release = self._return, (self.store.pool, self.address, self.home, self.visitors)
        super().__del__()

    @classmethod
    def _return(cls, pool: DevicePool, address: int, home: Lane | None, visitors: Collection[Lane]) -> None:
        stream = pool.own_stream if home is None else home.stream()
        if visitors:
            stream = cls._join(pool, (home, *visitors))
        if stream is None or cls._put_back(address, stream, None):
            cls._free(address, None)

    @staticmethod
    def _join(pool: DevicePool, lanes: Iterable[Lane | None]) -> Owner | None:
        """Gives a stream that follows all these, or None if one is gone or an event would be captured."""
        try:
            event = Event(pool.device, untimed=True)
            for lane in lanes:
                stream = pool.own_stream if lane is None else lane.stream()
                if stream is None or raw.zl_capture_describe(stream):
                    return None
                call(raw.zl_event_record, event._handle, stream)
                call(raw.zl_stream_after, pool.collector, event._handle)
            return pool.collector
        except Exception:  # The device has failed, or the interpreter has cleared this module's names.
            return None


_pools: dict[Device, DevicePool] = {}
keep_for_good(_pools)  # As the devices are.


def pool_of(device: Device) -> DevicePool:
    return _pools.get(device) or _pools.setdefault(device, DevicePool(device))


@when_memory_is_out
def _give_back() -> None:
    gc.collect()  # Arrays may be caught in cycles.
    for pool in list(_pools.values()):
        pool.give_back()
