"""The device array."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _dlpack, raw
from ._convert import Dimensions, Names, byte_count, expect
from ._device import Device
from ._handles import Owner, Resource, call, fetch
from ._library import loaded
from ._region import Index, Region, select
from ._stream import Stream
from ._values import converted

MemoryKind = Literal["device", "pinned", "managed", "registered", "variables", "mapped", "opened", "foreign"]

_KINDS = Names("memory", "ZL_MEMORY_")


def device_dtype(dtype: DTypeLike | None) -> np.dtype[Any]:
    dtype = np.dtype(dtype)
    if dtype.hasobject or not dtype.isnative or not dtype.itemsize or dtype.shape:
        raise TypeError(f"a kernel cannot read the dtype {dtype}: use plain numbers or records of them")
    return dtype


def array_shape(shape: Dimensions) -> tuple[int, ...]:
    return tuple(byte_count("a shape", size) for size in (shape if isinstance(shape, Iterable) else [shape]))


class Array(Resource):
    """A C-contiguous array in memory that a device's kernels can use. Pass it to a kernel as a pointer.

    `to_device`, `empty`, `zeros`, `register` and `from_dlpack` make one. Indexing gives a view, which must be
    contiguous. A copy with no `stream` waits, and one with a stream is only queued.
    """

    def __init__(
        self,
        owner: Owner,
        device: Device,
        memory: MemoryKind,
        address: int,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        host_offset: int | None,
        /,
    ) -> None:
        self._take(owner, "zl.to_device or zl.empty")
        self._address = address
        self._as_argument: tuple[object, ...] = device, dtype, address  # All that a repeated launch reads.
        self._host_offset = host_offset  # From the kernels' address to the host's, if the host has one.
        self.device, self.memory, self.shape, self.dtype = device, memory, shape, dtype

    def close(self) -> None:
        self._as_argument = None, None, None
        super().close()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def handle(self) -> int:
        return self.data_ptr()

    def data_ptr(self) -> int:
        """The address that kernels use."""
        _ = self._handle
        return self._address

    def _view(self, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        address = self._address + offset
        return Array(self._handle, self.device, self.memory, address, shape, dtype, self._host_offset)

    def _stand_in(self) -> NDArray[Any]:
        """Has this array's shape and no memory, so that NumPy can apply its rules to it."""
        return np.broadcast_to(np.empty((), np.uint8), self.shape)

    def reshape(self, *shape: Any) -> Array:
        return self._view(0, self._stand_in().reshape(*shape).shape, self.dtype)

    def view(self, dtype: DTypeLike) -> Array:
        """Reads the same bytes as another type. The last dimension changes to suit its size."""
        dtype = device_dtype(dtype)
        if dtype.itemsize == self.dtype.itemsize:
            return self._view(0, self.shape, dtype)
        length, rest = divmod(math.prod(self.shape[-1:]) * self.dtype.itemsize, dtype.itemsize)
        if rest:
            raise ValueError(f"the rows of {self!r} do not divide into elements of {dtype}")
        return self._view(0, (*self.shape[:-1], length), dtype)

    def __len__(self) -> int:
        return len(self._stand_in())

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise TypeError(f"{self!r} has no truth value: use get().any(), get().all() or size")
        return bool(self.item())

    def __eq__(self, other: object) -> Any:
        """Compares the elements, on the host."""
        return self.get() == other

    def __ne__(self, other: object) -> Any:
        return self.get() != other

    __hash__ = Resource.__hash__  # By identity, so that an array can be a key.

    def __contains__(self, value: object) -> bool:
        return value in self.get()

    def __copy__(self) -> Array:
        raise TypeError(
            "copy.copy would share the array's memory: use its method copy(), or a[...] for a view"
        )

    def __getitem__(self, index: Index) -> Array:
        region = select(self.shape, self.dtype.itemsize, index)
        if region.row_count > 1:
            raise IndexError(f"a view must be contiguous, and {index!r} is not: copy it with get(index=...)")
        return self._view(region.offset, region.shape, self.dtype)

    def __setitem__(self, index: Index, value: Array | ArrayLike) -> None:
        self.set(value, index=index)

    def _transfer(self, name: str, stream: Stream | None, *arguments: int, other: object = None) -> None:
        if stream is None:
            call(getattr(raw, f"zl_memory_{name}"), self.device.handle, *arguments)
        else:
            call(getattr(raw, f"zl_stream_{name}"), expect("stream", stream, Stream)._handle, *arguments)
            stream._keep_in_capture(self, other)

    def _copy(
        self, to: tuple[int, int], source: tuple[int, int], rows: Region, stream: Stream | None, other: object
    ) -> None:
        """Each side is an address and a pitch. `other` owns the one that is not this array's."""
        if rows.row_count == 1:
            self._transfer("copy", stream, to[0], source[0], rows.row_bytes, other=other)
        else:
            self._transfer("copy_2d", stream, *to, *source, rows.row_bytes, rows.row_count, other=other)

    def get(
        self, out: NDArray[Any] | None = None, *, index: Index = ..., stream: Stream | None = None
    ) -> NDArray[Any]:
        """Copies the array to NumPy. `index` picks a part, such as the rectangle `np.s_[2:4, 8:16]`."""
        region = select(self.shape, self.dtype.itemsize, index)
        if out is None:
            out = np.empty(region.shape, self.dtype)
        elif (expect("out", out, np.ndarray).shape, out.dtype) != (region.shape, self.dtype):
            raise ValueError(
                f"out must be {self.dtype} of shape {region.shape}, not {out.dtype} of {out.shape}"
            )
        elif not (out.flags.c_contiguous and out.flags.writeable):
            raise ValueError("out must be C-contiguous and writable")
        source = self.data_ptr() + region.offset, region.pitch
        self._copy((out.ctypes.data, region.row_bytes), source, region, stream, out)
        return out

    def set(self, value: Array | ArrayLike, *, index: Index = ..., stream: Stream | None = None) -> None:
        """Copies another device array in, or values that fit the dtype. `index` picks a part."""
        region = select(self.shape, self.dtype.itemsize, index)
        to = self.data_ptr() + region.offset, region.pitch
        if isinstance(value, Array):
            value = self._copyable(value, region, stream)
            if isinstance(value, Array):
                return self._copy(to, (value.data_ptr(), region.row_bytes), region, stream, value)
        host = converted(value, self.dtype)
        if host.ndim == 0 and self._fill(to[0], region, host.tobytes(), stream):
            return None
        host = np.ascontiguousarray(np.broadcast_to(host, region.shape))
        if self._host_offset is not None and self._overlaps(
            host.ctypes.data - self._host_offset, host.nbytes
        ):
            host = host.copy()
        return self._copy(to, (host.ctypes.data, region.row_bytes), region, stream, host)

    def _overlaps(self, address: int, size: int) -> bool:
        return address < self._address + self.nbytes and self._address < address + size

    def _copyable(self, source: Array, region: Region, stream: Stream | None) -> Array | NDArray[Any]:
        if (source.shape, source.dtype) != (region.shape, self.dtype):
            raise ValueError(f"cannot copy {source!r} to {self.dtype} of shape {region.shape}")
        if isinstance(stream, Stream) and stream.is_capturing:
            return source  # Each replay must read it anew.
        if source.device is not self.device:
            return source.get()
        return source.copy() if self._overlaps(source.data_ptr(), source.nbytes) else source

    def _fill(self, to: int, region: Region, item: bytes, stream: Stream | None) -> bool:
        """Fills on the device if the item repeats a pattern of 1, 2 or 4 bytes."""
        for width in (1, 2, 4):
            if item == item[:width] * (len(item) // width) and to % width == 0:
                pattern = int.from_bytes(item[:width], "little"), width
                if region.row_count == 1:
                    self._transfer("fill", stream, to, *pattern, region.row_bytes)
                else:
                    rows = region.row_bytes, region.row_count
                    self._transfer("fill_2d", stream, to, region.pitch, *pattern, *rows)
                return True
        return False

    def fill(self, value: Any, *, stream: Stream | None = None) -> None:
        self.set(value, stream=stream)

    def copy(self, *, stream: Stream | None = None) -> Array:
        """Gives a new array in the device's memory."""
        result = allocate(self.device, "device", self.shape, self.dtype)
        result.set(self, stream=stream)
        return result

    def item(self) -> Any:
        """The value of an array that has one element, as a Python number."""
        return self.get().item()

    def numpy(self) -> NDArray[Any]:
        """Waits for the device, and gives NumPy the same memory. A GPU's must be pinned or managed."""
        if self._host_offset is None:
            raise ValueError(f"the host cannot touch {self!r}: copy it with get(), or use memory='managed'")
        self.device.wait()
        return _dlpack.numpy_at(
            self._handle, self._address + self._host_offset, self.nbytes, self.shape, self.dtype
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False and dtype is not None and np.dtype(dtype) != self.dtype:
            raise ValueError(f"{self!r} cannot become {np.dtype(dtype)} without a copy")
        return np.asarray(self.numpy() if copy is False else self.get(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        info = self.device.info
        if info.kind == "cpu":
            return _dlpack.CPU, 0
        if self.memory == "pinned":
            return (_dlpack.ROCM_HOST if info.kind == "hip" else _dlpack.CUDA_HOST), 0
        if info.kind == "hip":
            return _dlpack.ROCM, info.index
        return (_dlpack.CUDA_MANAGED if self.memory == "managed" else _dlpack.CUDA), info.index

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        version, here = _dlpack.version_arguments(max_version), self.__dlpack_device__()
        if dl_device not in (None, here):
            if dl_device != (_dlpack.CPU, 0) or copy is False:
                raise BufferError(f"{self!r} cannot be shared with the DLPack device {dl_device}")
            return self.get().__dlpack__(**version)
        if copy:
            return self.copy().__dlpack__(max_version=max_version)
        if stream != -1:
            self.device.wait()
        layout = self._handle, self._address, self.nbytes, self.shape, self.dtype
        return _dlpack.relabel(_dlpack.numpy_at(*layout).__dlpack__(**version), here)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Exists where the address is one for CUDA's driver: on NVIDIA, and under zl's drop-in driver."""
        if self.device.info.kind != "cuda" and not (
            hasattr(loaded("libcuda.so.1"), "zl_version") and self.device is Device("")
        ):
            raise AttributeError(f"{self!r} is not CUDA memory: share it through DLPack")
        self.device.wait()
        return {
            "version": 3,
            "data": (self.data_ptr() if self.size else 0, False),
            "shape": self.shape,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "strides": None,
            "stream": None,
        }

    def __repr__(self) -> str:
        return f"<zl.Array of {self.dtype}, shape {self.shape}, on {self.device.name}>"


def allocate(device: Device, memory: MemoryKind, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    size = byte_count("an array's size in bytes", math.prod(shape) * dtype.itemsize)
    address = fetch(ctypes.c_void_p, raw.zl_memory_allocate, device.handle, _KINDS.value(memory), size) or 0
    owner = Owner(address, raw.zl_memory_free, address, None)
    on_host = memory != "device" or device.info.kind == "cpu"
    return Array(owner, device, memory, address, shape, dtype, 0 if on_host else None)
