"""Sharing arrays with other processes and other GPUs, and values that order their streams."""

from __future__ import annotations

import ctypes
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from . import raw
from ._array import Array
from ._convert import Names, expect, from_struct, integer, sized
from ._device import Device, finish_with
from ._handles import Owner, Resource, call, create, fetch
from ._memory import find
from ._stream import Stream, given_or_implied

Comparison = Literal["at_least", "equal", "and", "nor"]

_COMPARISONS = Names("comparison", "ZL_COMPARISON_")


@dataclass(frozen=True)
class SharedArray:
    """Names an array of another process, which must keep it alive. It can be pickled."""

    ticket: bytes
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    device: str

    def open(self, device: Device | str | None = None) -> Array:
        user, ticket = Device(device or self.device), raw.zl_ticket.from_buffer_copy(self.ticket)
        start = fetch(ctypes.c_void_p, raw.zl_memory_open, user.handle, ticket)
        owner, info = Owner(start, raw.zl_memory_close, start, None), find(start)
        if not info or not 0 <= self.offset <= info.bytes - math.prod(self.shape) * self.dtype.itemsize:
            raise ValueError("the array does not fit the memory that its ticket names")
        host_offset = 0 if user.info.kind == "cpu" else None
        return Array(owner, user, "opened", start + self.offset, self.shape, self.dtype, host_offset)


def share(array: Array) -> SharedArray:
    """Lets other processes of this user open the whole allocation that holds an array in device memory."""
    address, ticket = expect("share", array, Array).data_ptr(), raw.zl_ticket()
    call(raw.zl_memory_share, address, ticket)
    offset = address - info.start if (info := find(address)) else 0
    return SharedArray(bytes(ticket), offset, array.shape, array.dtype, array.device.name)


@dataclass(frozen=True)
class PeerInfo:
    can_access: bool
    native_atomics: bool
    rank: int


def peer_info(device: Device | str, peer: Device | str) -> PeerInfo:
    info = sized(raw.zl_peer_info)
    call(raw.zl_peer_query, Device(device).handle, Device(peer).handle, info)
    return from_struct(PeerInfo, info)


class Peering(Resource):
    """While it lives, the kernels of `device` may use the memory of `peer`."""

    def __init__(self, device: Device | str, peer: Device | str) -> None:
        self.device, self.peer = Device(device), Device(peer)
        self._owner = create(raw.zl_peering_free, raw.zl_peering_create, self.device.handle, self.peer.handle)

    def view(self, array: Array) -> Array:
        """The peer's array as one for the device's kernels. It keeps the access and the memory alive."""
        if expect("view", array, Array).device is not self.peer or array.memory == "mapped":
            raise ValueError(f"a peering covers the allocations of {self.peer.name}, and not {array!r}")
        address, kept = array.data_ptr(), (array._handle, self._handle)
        owner = Owner(address, finish_with, raw.zl_device_try_drain, (self.device.handle, None), kept)
        return Array(owner, self.device, array.memory, address, array.shape, array.dtype, None)


def _queue_step(place: Array, value: int, stream: Stream | None, **fields: object) -> None:
    if expect("the place", place, Array).size != 1 or place.dtype.kind not in "iu":
        raise TypeError(f"a value's place is one integer of 4 or 8 bytes, not {place!r}")
    limits = np.iinfo(place.dtype)
    bits = integer("value", value, limits.min, limits.max) % 2**limits.bits
    step = raw.zl_value_step(address=place.data_ptr(), bytes=place.nbytes, value=bits, **fields)
    queue = given_or_implied("stream", stream, place.device)
    call(raw.zl_stream_values, queue._handle, step, 1)
    queue._keep_in_capture(place)


def write_value(place: Array, value: int, *, stream: Stream | None = None) -> None:
    """Queues a write to an array of one integer, after the stream's earlier work."""
    _queue_step(place, value, stream)


def after_value(place: Array, comparison: Comparison, value: int, *, stream: Stream | None = None) -> None:
    """Holds back the stream's later work until the array's one integer compares so with the value."""
    _queue_step(place, value, stream, waits=True, comparison=_COMPARISONS.value(comparison))
