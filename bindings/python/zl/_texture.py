"""Textures and surfaces, and the arrays that hold their texels."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import raw
from ._array import Array
from ._convert import Dimensions, Names, expect, sized
from ._device import Device
from ._elementwise import assign, copied, queue
from ._handles import Owner, Resource, call, create, fetch
from ._operands import Operands
from ._stream import Stream
from ._values import converted
from ._view import array_shape

Addressing = Literal["clamp", "border", "wrap", "mirror"]

_ADDRESSING = Names("addressing", "ZL_ADDRESSING_")
_FORMATS = Names("a format that is no dtype", "ZL_TEXEL_")
_PACKED = ("u10", "bc")  # How the names of formats start that NumPy has no type for.


def _count(what: str, number: int) -> int:
    if not 0 <= operator.index(number) < 1 << 32:
        raise ValueError(f"{what} cannot be {number}")
    return number


def _layout(
    shape: Sequence[int], texel: DTypeLike, channels: int | None, **more: int
) -> raw.zl_texture_layout:
    if not 1 <= len(shape) <= 3 or 0 in shape or channels == 0:
        raise ValueError(f"a texture has one to three sizes and some channels, not {shape} and {channels}")
    if isinstance(texel, str) and texel.startswith(_PACKED):
        name = texel
    else:
        dtype = np.dtype(texel)
        if dtype.kind not in "fiu" or dtype.itemsize > 4 or not dtype.isnative:
            raise TypeError(
                f"a texel cannot hold {dtype}: use float32, float16 or an integer of up to 32 bits"
            )
        name = f"{dtype.kind.replace('i', 's')}{8 * dtype.itemsize}"
    counts = dict(
        zip(("width", "height", "depth"), reversed(shape), strict=False), channels=channels or 0, **more
    )
    return sized(
        raw.zl_texture_layout, format=_FORMATS.value(name), **{k: _count(k, n) for k, n in counts.items()}
    )


class TextureArray(Resource):
    """Device memory for texels. `shape` is (width,), (height, width) or (depth, height, width).

    `dtype` may also be "u10" or a compressed format, such as "bc7". NumPy sees a level as its layers, faces,
    shape and channels, without those that the array lacks. There a packed texel or a block is a row of bytes.
    """

    def __init__(
        self,
        shape: Dimensions,
        dtype: DTypeLike,
        *,
        channels: int | None = None,
        layers: int = 0,
        cube: bool = False,
        levels: int = 1,
        device: Device | str | None = None,
    ) -> None:
        self.device, self.shape, self.levels = Device(device), array_shape(shape), levels
        if levels == 0:
            raise ValueError("an array has at least one level")
        self._layout = _layout(self.shape, dtype, channels, layers=layers, cube=cube, levels=levels)
        self._is_packed = self._layout.format >= raw.ZL_TEXEL_U10
        self.dtype: np.dtype[Any] = np.dtype(np.uint8 if self._is_packed else dtype)
        self._owner = create(
            raw.zl_texture_array_free, raw.zl_texture_array_create, self.device.handle, self._layout
        )

    def _level(self, index: int) -> raw.zl_texture_level:
        level = sized(raw.zl_texture_level)
        call(raw.zl_texture_array_level, self._handle, _count("level", index), level)
        return level

    def level_shape(self, level: int = 0) -> tuple[int, ...]:
        """The shape that `get` gives and `set` takes."""
        at, layout = self._level(level), self._layout
        last = at.element_bytes if self._is_packed else layout.channels
        rows = at.height and at.row_count
        sizes = layout.layers, 6 * layout.cube, at.depth, rows, at.row_bytes // at.element_bytes, last
        return tuple(size for size in sizes if size)

    def _copy(self, level: int, other: Array | NDArray[Any], inwards: bool, work: Operands) -> None:
        at = self._level(level)
        address = other._dense_address() if isinstance(other, Array) else other.ctypes.data
        own, theirs = (at.start, at.pitch), (address, at.row_bytes)
        arguments = *(own + theirs if inwards else theirs + own), at.row_bytes, at.row_count * at.slice_count
        queue(work, "copy_2d", *arguments)
        work.used(self, other)

    def _check(self, other: Array | NDArray[Any], level: int) -> None:
        if (other.shape, other.dtype) != (shape := self.level_shape(level), self.dtype):
            raise ValueError(
                f"the level is {self.dtype} of shape {shape}, not {other.dtype} of {other.shape}"
            )

    def set(self, values: Array | ArrayLike, *, level: int = 0, stream: Stream | None = None) -> None:
        """Copies a device array to a level, or values that fit the dtype."""
        if not isinstance(values, Array):
            values = np.ascontiguousarray(
                np.broadcast_to(converted(values, self.dtype), self.level_shape(level))
            )
        self._check(values, level)
        work = Operands.for_copy(self.device, stream)
        is_strided = isinstance(values, Array) and not values.flags.c_contiguous
        self._copy(level, copied(work, values) if is_strided else values, True, work)  # type: ignore[type-var]
        work.finish()

    def get(self, *, level: int = 0) -> NDArray[Any]:
        """Copies a level to NumPy."""
        out = np.empty(self.level_shape(level), self.dtype)
        self._copy(level, out, False, work := Operands.for_copy(self.device, reads=True))
        work.finish()
        return out

    def copy_to(self, array: Array, *, level: int = 0, stream: Stream | None = None) -> None:
        self._check(expect("array", array, Array), level)
        array._check_writeable()
        work = Operands.for_copy(self.device, stream)
        dense = array if array.flags.c_contiguous else work.new(Array, array.shape, array.dtype)
        self._copy(level, dense, False, work)
        assign(work, array, dense)
        work.finish()


def _border(colour: Sequence[float], source: TextureArray | Array, is_normalized: bool) -> bytes:
    """The channels as a kernel reads them, as integers or floats of 32 bits."""
    if np.ndim(colour) != 1 or len(colour) > 4:
        raise ValueError(f"a border is a sequence of up to four channels, not {colour!r}")
    is_packed = isinstance(source, TextureArray) and source._is_packed
    if is_normalized or is_packed or source.dtype.kind not in "iu":
        return converted(colour, np.dtype(np.float32)).tobytes()
    return converted(colour, source.dtype).astype(np.uint32).tobytes()


def _free(texture: int, _texels: Owner) -> None:
    raw.zl_texture_free(texture)


class Sampled(Resource):
    """What textures and surfaces share. A kernel takes one as it is, and int() gives the handle it gets."""

    def _create(self, source: TextureArray | Array, options: raw.zl_texture_options) -> None:
        self.device = source.device
        address = fetch(ctypes.c_void_p, raw.zl_texture_create, self.device.handle, options)
        self._owner = Owner(address, _free, address, source._handle)

    def __int__(self) -> int:
        return int(raw.zl_texture_handle(self._handle))

    def _handle_on(self, device: Device) -> int:
        if device is not self.device:
            raise ValueError(f"the texture is on {self.device.name}, and the kernel on {device.name}")
        return int(self)


class Surface(Sampled):
    """A level of an array, for kernels to load and store."""

    def __init__(self, array: TextureArray, *, level: int = 0) -> None:
        options = sized(raw.zl_texture_options, surface=True, first_level=_count("level", level))
        options.array = expect("array", array, TextureArray).handle
        self._create(array, options)


class Texture(Sampled):
    """Texels and a way to read them. It sees later changes to them, and keeps them alive.

    A zl.Array is read in place, as one row or as rows. With `channels`, its last axis holds those.
    `addressing` is one mode, or one for each axis with x first. `border` has the channels as a kernel reads
    them, be they integers or floats. Other options are zl_texture_options's.
    """

    def __init__(
        self,
        source: TextureArray | Array,
        *,
        channels: int | None = None,
        linear: bool = False,
        addressing: Addressing | Sequence[Addressing] = "clamp",
        border: Sequence[float] = (),
        normalized_coordinates: bool = False,
        normalized_values: bool = False,
        srgb: bool = False,
        seamless: bool = False,
        linear_levels: bool = False,
        level_bias: float = 0,
        level_range: tuple[float, float] | None = None,
        max_anisotropy: int = 1,
    ) -> None:
        modes = [addressing] * 3 if isinstance(addressing, str) else list(addressing)
        if not isinstance(source, TextureArray | Array):
            raise TypeError(f"source takes a zl.TextureArray or a zl.Array, not {type(source).__name__}")
        if len(modes) > 3:
            raise ValueError("there are at most three addressing modes")
        if level_range is not None and not level_range[0] <= level_range[1]:
            raise ValueError(f"level_range is the least level and then the greatest, not {level_range}")
        options = sized(
            raw.zl_texture_options,
            linear=linear,
            addressing=tuple(map(_ADDRESSING.value, modes)),
            normalized_coordinates=normalized_coordinates,
            normalized_values=normalized_values,
            srgb=srgb,
            seamless=seamless,
            linear_levels=linear_levels,
            level_bias=level_bias,
            clamps_level=level_range is not None,
            max_anisotropy=_count("max_anisotropy", max_anisotropy),
        )
        options.least_level, options.greatest_level = level_range or (0, 0)
        colour = _border(border, source, normalized_values)
        ctypes.memmove(options.border, colour, len(colour))
        if isinstance(source, Array):
            if channels is not None and source.shape[-1:] != (channels,):
                raise ValueError(f"the last axis of {source!r} does not hold {channels} channels")
            options.memory = source.data_ptr()
            options.layout = ctypes.pointer(
                _layout(source.shape[: -1 if channels else None], source.dtype, channels)
            )
        else:
            options.array = source.handle
            if channels is not None:
                raise ValueError("a TextureArray has its own channels")
        self._create(source, options)
