"""Virtual memory: addresses, and the memory behind them. Sizes are multiples of `mapping_granularity`."""

from __future__ import annotations

import ctypes
import math
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import DTypeLike

from . import raw
from ._array import Array
from ._convert import Dimensions, Names, byte_count, expect, integer, sized
from ._device import Device
from ._handles import Owner, Resource, call, create, fetch
from ._view import array_shape, device_dtype

if TYPE_CHECKING:
    from typing_extensions import Self

Access = Literal["none", "read", "write"]

_ACCESS = Names("access", "ZL_ACCESS_")


class Physical(Resource):
    """Device memory that has no address until it is mapped. It lives on for as long as it is."""

    def __init__(self, nbytes: int, device: Device | str | None = None, *, exportable: bool = False) -> None:
        self.device, self.nbytes = Device(device), byte_count("nbytes", nbytes)
        options = sized(raw.zl_physical_options, exportable=exportable)
        self._owner = create(
            raw.zl_physical_free, raw.zl_physical_create, self.device.handle, self.nbytes, options
        )

    @classmethod
    def from_descriptor(cls, descriptor: int, nbytes: int, device: Device | str | None = None) -> Self:
        """Takes what `export` gave in any process, and leaves it open."""
        made = cls.__new__(cls)
        made.device, made.nbytes = Device(device), byte_count("nbytes", nbytes)
        descriptor = integer("descriptor", descriptor, high=2**31 - 1)
        made._owner = create(raw.zl_physical_free, raw.zl_physical_import, made.device.handle, descriptor)
        return made

    def export(self) -> int:
        """A new file descriptor, which is yours to close."""
        return int(fetch(ctypes.c_int, raw.zl_physical_export, self._handle))


# The interpreter may clear this module's names before it destroys the last ranges.
def _free_range(
    start: int, size: int, unmap: Any = raw.zl_memory_unmap, free: Any = raw.zl_address_free
) -> None:
    unmap(start, size, None)
    free(start, size, None)


class AddressRange(Resource):
    """Reserved addresses. They are unmapped and freed when the range and its arrays are gone."""

    def __init__(self, nbytes: int, device: Device | str | None = None, *, alignment: int = 0) -> None:
        self.device, self.nbytes = Device(device), byte_count("nbytes", nbytes)
        alignment = byte_count("alignment", alignment)
        start = fetch(
            ctypes.c_void_p, raw.zl_address_reserve, self.device.handle, self.nbytes, alignment, None
        )
        self._owner = Owner(start, _free_range, start, self.nbytes)

    def _locate(self, offset: int, nbytes: int) -> int:
        if byte_count("offset", offset) + byte_count("nbytes", nbytes) > self.nbytes:
            raise ValueError(f"{nbytes} bytes at offset {offset} are outside a range of {self.nbytes}")
        return self.handle + offset

    def map(self, offset: int, memory: Physical, access: Access = "write") -> None:
        """Maps all of the memory, and gives its own device that access."""
        address = self._locate(offset, expect("map", memory, Physical).nbytes)
        _ACCESS.value(access)
        call(raw.zl_memory_map, address, memory.nbytes, memory._handle)
        self.set_access(offset, memory.nbytes, access, memory.device)

    def unmap(self, offset: int, nbytes: int) -> None:
        """Removes whole mappings, after the device's work."""
        call(raw.zl_memory_unmap, self._locate(offset, nbytes), nbytes)

    def set_access(
        self, offset: int, nbytes: int, access: Access, device: Device | str | None = None
    ) -> None:
        """For whole mappings, and the range's device or a peer."""
        user = self.device if device is None else Device(device)
        call(
            raw.zl_memory_set_access, self._locate(offset, nbytes), nbytes, user.handle, _ACCESS.value(access)
        )

    def array(
        self, shape: Dimensions, dtype: DTypeLike, offset: int = 0, device: Device | str | None = None
    ) -> Array:
        """A view for the range's device or a peer. It may span mappings, and using a gap is an error."""
        shape, dtype = array_shape(shape), device_dtype(dtype)
        address = self._locate(offset, math.prod(shape) * dtype.itemsize)
        return Array(self._handle, Device(device or self.device), "mapped", address, shape, dtype, None)
