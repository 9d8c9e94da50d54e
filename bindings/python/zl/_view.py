"""An array as memory and a layout, and the views of it that need no work of the device."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from ._blocks import Block
from ._convert import Dimensions, byte_count, expect
from ._device import Device
from ._handles import Owner, Resource
from ._layout import Layout, Rows, Shape, axes_of, axis_of, dense_strides, stand_in

if TYPE_CHECKING:
    from typing_extensions import Self

MemoryKind = Literal["device", "pinned", "managed", "registered", "variables", "mapped", "opened", "foreign"]

WIDEST_ACCESS_BYTES = 16
NO_ARGUMENT = None, None, None


def device_dtype(dtype: DTypeLike | None) -> np.dtype[Any]:
    dtype = np.dtype(dtype)
    if dtype.hasobject or not dtype.isnative or not dtype.itemsize or dtype.shape:
        raise TypeError(f"a kernel cannot read the dtype {dtype}: use plain numbers or records of them")
    return dtype


def array_shape(shape: Dimensions) -> Shape:
    sizes: Any = shape if isinstance(shape, Iterable) and getattr(shape, "ndim", None) != 0 else [shape]
    return tuple(byte_count("a shape", size) for size in sizes)


class Form:
    """All about an array that decides how an operation treats it. Equal arrays share one, which is compared
    by identity, so that it is a quick key."""

    def __init__(
        self,
        device: Device,
        dtype: np.dtype[Any],
        layout: Layout,
        remainder: int,
        writeable: bool,
        *_: object,
    ) -> None:
        self.device, self.dtype, self.layout, self.writeable = device, dtype, layout, writeable
        self.shape, self.strides, self.remainder = layout.shape, layout.strides, remainder
        self.size = math.prod(self.shape)
        self.nbytes = byte_count("an array's size in bytes", self.size * dtype.itemsize)
        self.is_dense = layout.is_dense(dtype.itemsize)
        self.low, self.high = layout.span(dtype.itemsize)
        steps = (stride for size, stride in zip(self.shape, self.strides, strict=True) if size > 1)
        #: A power of two that divides the address of each element.
        self.alignment = (
            math.gcd(WIDEST_ACCESS_BYTES, remainder, *steps) if self.size else WIDEST_ACCESS_BYTES
        )

    @functools.cached_property
    def rows(self) -> Rows | None:
        return self.layout.rows(self.dtype.itemsize)

    @functools.cached_property
    def transposed(self) -> Form:
        return self.viewed(Layout(self.shape[::-1], self.strides[::-1]))

    def viewed(self, layout: Layout, dtype: np.dtype[Any] | None = None, writeable: bool = True) -> Form:
        return form_of(
            self.device,
            self.dtype if dtype is None else dtype,
            Layout(layout.shape, layout.strides),
            self.remainder + layout.offset,
            writeable and self.writeable,
        )


_form = functools.lru_cache(maxsize=4096)(Form)


def form_of(
    device: Device, dtype: np.dtype[Any], layout: Layout, address: int, writeable: bool = True
) -> Form:
    # Two records that compare equal may differ in their alignment.
    return _form(device, dtype, layout, address % WIDEST_ACCESS_BYTES, writeable, dtype.alignment, dtype.char)


@functools.lru_cache(maxsize=4096)
def _dense_layout(shape: Shape, item_bytes: int) -> Layout:
    return Layout(shape, dense_strides(shape, item_bytes))


def dense_form(device: Device, dtype: np.dtype[Any], shape: Shape) -> Form:
    return form_of(device, dtype, _dense_layout(shape, dtype.itemsize), 0)


class Flags(NamedTuple):
    c_contiguous: bool
    f_contiguous: bool
    writeable: bool

    def __getitem__(self, name: Any) -> Any:
        """As NumPy's, by a name such as "C_CONTIGUOUS"."""
        return getattr(self, name.lower()) if isinstance(name, str) else tuple.__getitem__(self, name)


class View(Resource):
    """The part of `Array` that its operations are built on."""

    memory: MemoryKind = "device"
    _host_offset: int | None = None  # From the kernels' address to the host's, where a GPU's host has one.
    _as_scalar: bool | None = None  # Decides `_is_scalar` where its memory's origin does not.

    def __init__(
        self,
        owner: Owner,
        device: Device,
        memory: MemoryKind,
        address: int,
        shape: Shape,
        dtype: np.dtype[Any],
        host_offset: int | None,
        /,
        strides: Shape | None = None,
    ) -> None:
        self._take(owner, "zl.to_device or zl.empty")
        layout = Layout(shape, dense_strides(shape, dtype.itemsize) if strides is None else strides)
        self._form = form = form_of(device, dtype, layout, address)
        self._address = address  # Of the first element.
        # All that a repeated launch reads. An array that has none takes the path that refuses it.
        self._as_argument: tuple[object, ...] = (device, dtype, address) if form.is_dense else NO_ARGUMENT
        self.memory, self._host_offset = memory, host_offset

    @classmethod
    def _in_block(cls, block: Block, form: Form) -> Self:
        """The form is dense."""
        made = cls.__new__(cls)
        made._owner, made._form = block, form
        made._address = address = block.address
        made._as_argument = form.device, form.dtype, address
        return made

    def _viewed(self, layout: Layout, dtype: np.dtype[Any] | None = None, writeable: bool = True) -> Self:
        """The layout's offset counts from this array's first element."""
        return self._with_form(self._form.viewed(layout, dtype, writeable), layout.offset)

    def _with_form(self, form: Form, offset: int) -> Self:
        made = object.__new__(type(self))
        made._owner, made._form = self._handle, form
        made._address = address = self._address + offset
        made._as_argument = (form.device, form.dtype, address) if form.is_dense else NO_ARGUMENT
        made.memory, made._host_offset = self.memory, self._host_offset
        return made

    def close(self) -> None:
        self._as_argument = NO_ARGUMENT
        super().close()

    @property
    def device(self) -> Device:
        return self._form.device

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._form.dtype

    @property
    def shape(self) -> Shape:
        return self._form.shape

    @property
    def strides(self) -> Shape:
        """In bytes."""
        return self._form.strides

    @property
    def ndim(self) -> int:
        return len(self._form.shape)

    @property
    def size(self) -> int:
        return self._form.size

    @property
    def itemsize(self) -> int:
        return self._form.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._form.nbytes

    @property
    def flags(self) -> Flags:
        return Flags(self._form.is_dense, self._form.transposed.is_dense, self._form.writeable)

    @property
    def handle(self) -> int:
        return self.data_ptr()

    def data_ptr(self) -> int:
        """The address that kernels use, of a C-contiguous array. Freeing its memory will then wait for the
        device, since zl cannot tell what uses it."""
        address = self._dense_address()
        self._handle.expose()
        return address

    def _dense_address(self) -> int:
        _ = self._handle
        if not self._form.is_dense:
            raise ValueError(
                f"{self!r} has the strides {self.strides}, and is not C-contiguous: pass its copy(), and"
                " assign that back if it is written"
            )
        return self._address

    @property
    def _is_scalar(self) -> bool:
        """Whether NumPy would have given a scalar in its place: an element, or a result of no axes."""
        if self._form.shape or not (owner := self._owner):
            return False
        return owner.is_computed if self._as_scalar is None else self._as_scalar

    def _check_writeable(self) -> None:
        if not self._form.writeable:
            raise ValueError(f"{self!r} is a read-only view: write to its copy()")

    def _overlaps(self, other: View) -> bool:
        """By their bounds alone."""
        own, theirs, distance = self._form, other._form, other._address - self._address
        return bool(own.size and theirs.size) and own.low - theirs.high < distance < own.high - theirs.low

    def _is_same(self, other: View) -> bool:
        """Whether the two have their elements at the same places."""
        own, theirs = self._form, other._form
        return (
            self._address == other._address
            and own.layout[:2] == theirs.layout[:2]
            and self.itemsize == other.itemsize
        )

    @property
    def _offset_to_host(self) -> int | None:
        return 0 if self._form.device.info.kind == "cpu" else self._host_offset

    def _order(self, order: str | None, allowed: str = "CFAK") -> str:
        """Gives "C", "F" or "K" for one of NumPy's letters."""
        letter = "C" if order is None else expect("order", order, str).upper()
        if len(letter) != 1 or letter not in allowed:
            raise ValueError(f"order must be one of {list(allowed)}, not {order!r}")
        if letter == "A":
            return "F" if self._form.transposed.is_dense and not self._form.is_dense else "C"
        return letter

    def _in_order(self, order: str | None) -> Self:
        """A transpose whose C order is that order of this array."""
        if (letter := self._order(order)) == "K":
            return self.transpose(self._form.layout.axes_in_memory())
        return self.T if letter == "F" else self

    def _broadcast(self, shape: Shape) -> Self:
        return self if shape == self.shape else self._viewed(self._form.layout.broadcast(shape), None, False)

    def _reshaped(self, shape: Shape) -> Self | None:
        layout = self._form.layout.reshaped(shape, self.itemsize)
        return None if layout is None else self._viewed(layout)

    def _relabelled(self, shape: Shape) -> Self:
        """With axes of size 1 added or removed."""
        reshaped = self._reshaped(shape)
        assert reshaped is not None
        return reshaped

    def _field(self, dtype: np.dtype[Any], offset: int) -> Self:
        strides = (*self.strides, *dense_strides(dtype.shape, dtype.base.itemsize))
        return self._viewed(Layout((*self.shape, *dtype.shape), strides, offset), dtype.base)

    def _as_words(self, word_bytes: int) -> Self:
        """Each element as unsigned integers, along a new last axis."""
        return self._field(np.dtype((f"u{word_bytes}", (self.itemsize // word_bytes,))), 0)

    def view(self, dtype: DTypeLike | None = None) -> Self:
        """Reads the same bytes as another type. The last dimension changes to suit its size."""
        dtype = self.dtype if dtype is None else device_dtype(dtype)
        if dtype.itemsize == self.itemsize:
            return self._viewed(self._form.layout, dtype)
        count = math.prod(self.shape[-1:])
        if count > 1 and self.size and self.strides[-1] != self.itemsize:
            raise ValueError("to change to a dtype of a different size, the last axis must be contiguous")
        length, rest = divmod(count * self.itemsize, dtype.itemsize)
        if rest:
            raise ValueError(f"the rows of {self!r} do not divide into elements of {dtype}")
        return self._viewed(Layout((*self.shape[:-1], length), (*self.strides[:-1], dtype.itemsize)), dtype)

    def transpose(self, *axes: Any) -> Self:
        given = axes[0] if len(axes) == 1 and not isinstance(axes[0], int) else axes or None
        order = range(self.ndim)[::-1] if given is None else axes_of(np.ravel(given).tolist(), self.ndim)
        if len(order) != self.ndim:
            raise ValueError("axes don't match array")
        return self._viewed(self._form.layout.permuted(order))

    def swapaxes(self, axis1: SupportsIndex, axis2: SupportsIndex) -> Self:
        order, first, second = list(range(self.ndim)), axis_of(axis1, self.ndim), axis_of(axis2, self.ndim)
        order[first], order[second] = second, first
        return self._viewed(self._form.layout.permuted(order))

    @property
    def T(self) -> Self:
        return self._with_form(self._form.transposed, 0)

    @property
    def mT(self) -> Self:
        """Each matrix of the last two axes, transposed."""
        if self.ndim < 2:
            raise ValueError("matrix transpose with ndim < 2 is undefined")
        return self.swapaxes(-1, -2)

    def squeeze(self, axis: Any = None) -> Self:
        return self._relabelled(stand_in(self.shape).squeeze(axis).shape)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """A read-only view, as NumPy's is."""
        shape = stand_in(self.shape).diagonal(offset, axis1, axis2).shape
        rows, columns = axes_of((axis1, axis2), self.ndim)
        others = (stride for axis, stride in enumerate(self.strides) if axis not in (rows, columns))
        start = abs(offset) * self.strides[columns if offset > 0 else rows] if shape[-1] else 0
        strides = (*others, self.strides[rows] + self.strides[columns])
        return self._viewed(Layout(shape, strides, start), None, False)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<zl.Array of {self.dtype}, shape {self.shape}, on {self.device.name}>"
