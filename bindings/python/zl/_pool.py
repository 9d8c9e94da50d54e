"""Memory that is reused in the order of a stream."""

from __future__ import annotations

import ctypes
import math
from dataclasses import dataclass

from numpy.typing import DTypeLike

from . import raw
from ._array import Array
from ._blocks import pool_of
from ._convert import Dimensions, byte_count, from_struct, sized
from ._device import Device
from ._handles import Hold, Owner, Resource, call, create, fetch
from ._stream import Stream, given_or_implied
from ._view import array_shape, device_dtype


@dataclass(frozen=True)
class PoolUsage:
    used_bytes: int
    reserved_bytes: int
    peak_used_bytes: int
    peak_reserved_bytes: int


class Pool(Resource):
    """Makes arrays whose end waits for nothing. Above `keep_bytes`, a wait for the device frees memory."""

    def __init__(
        self, device: Device | str | None = None, *, limit_bytes: int = 0, keep_bytes: int = 0
    ) -> None:
        self.device = Device(device)
        limit_bytes, keep_bytes = byte_count("limit_bytes", limit_bytes), byte_count("keep_bytes", keep_bytes)
        options = sized(raw.zl_memory_pool_options, limit_bytes=limit_bytes, keep_bytes=keep_bytes)
        self._owner = create(raw.zl_memory_pool_free, raw.zl_memory_pool_create, self.device.handle, options)

    @classmethod
    def default(cls, device: Device | str | None = None) -> Pool:
        """The pool from which the device's arrays get their memory."""
        pool = cls.__new__(cls)
        pool.device = Device(device)
        pool._owner = pool_of(pool.device).handle
        return pool

    def _settled(self) -> Owner:
        """The default pool has free blocks that libzl counts as used."""
        if (shared := pool_of(self.device)).handle is self._handle:
            shared.clear_shelves()
        return self._handle

    def empty(self, shape: Dimensions, dtype: DTypeLike, *, stream: Stream | None = None) -> Array:
        """An array for that stream's work. When it goes, the stream's later arrays may get its memory at
        once, so the stream must by then follow any other that used it."""
        queue = given_or_implied("stream", stream, self.device)._handle
        shape, dtype = array_shape(shape), device_dtype(dtype)
        size = byte_count("an array's size in bytes", math.prod(shape) * dtype.itemsize)
        address = fetch(ctypes.c_void_p, raw.zl_memory_pool_allocate, self._handle, queue, size) or 0
        owner = Owner(address, raw.zl_memory_pool_release, address, queue, None)
        owner.waits, owner.needs = False, Hold(queue)
        return Array(owner, self.device, "device", address, shape, dtype, None)

    def trim(self, keep_bytes: int = 0) -> None:
        """Frees memory that no array and no work uses, until the pool holds no more than `keep_bytes`."""
        call(raw.zl_memory_pool_trim, self._settled(), byte_count("keep_bytes", keep_bytes))

    @property
    def usage(self) -> PoolUsage:
        usage = sized(raw.zl_memory_pool_usage)
        call(raw.zl_memory_pool_measure, self._settled(), usage)
        return from_struct(PoolUsage, usage)

    def reset_peaks(self) -> None:
        raw.zl_memory_pool_reset_peaks(self._handle, True, True)
