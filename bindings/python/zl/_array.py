"""The device array: its copies, its operators, and the protocols by which NumPy hands it its calls."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _dispatch, _dlpack, _interchange, _selection, raw
from ._convert import expect
from ._elementwise import assign, evaluate
from ._index import Index, reshape_plainly, select, select_plainly
from ._layout import Layout, stand_in
from ._operands import Operands, unsupported
from ._plans import remember, repeat
from ._stream import Stream
from ._transfer import as_operand, copy_to, download, fitted, upload, warn_of_lost_parts
from ._ufuncs import apply
from ._values import converted
from ._view import View, device_dtype

Operator = Callable[[Any, Any], "Array"]
_operators: Callable[[np.ufunc], tuple[Operator, Operator, Operator]] = _dispatch.operators
_power_operators: Callable[[], tuple[Operator, Operator, Operator]] = _dispatch.power_operators


def _unary(ufunc: Any) -> Callable[[Any], Array]:
    return lambda self: apply(ufunc, (self,))


def _method(function: object) -> Callable[..., Array]:
    """NumPy's function, whose first argument is the array."""
    return lambda *args, **options: _dispatch.FUNCTIONS[function](*args, **options)


def _refused(name: str) -> Callable[..., NoReturn]:
    def method(*_: object, **__: object) -> NoReturn:
        raise unsupported(name)

    return method


class Array(View):
    """An array in memory that a device's kernels can use, which behaves as NumPy's does.

    Operators, methods and NumPy's functions queue their work and give another Array. A kernel takes one that
    is C-contiguous, as a pointer. `get`, `set`, `fill` and `copy` wait, unless they are given a `stream`.
    """

    __array_priority__ = 100.0  # Dask picks among chunks' types by it.

    # ---- Views and indexing

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        """A view if strides can express it, and otherwise a copy."""
        wanted = shape[0] if len(shape) == 1 and type(shape[0]) is tuple else shape
        if order == "C" and not copy and shape and (form := reshape_plainly(self._form, wanted)):
            return self._with_form(form, 0)
        sizes = stand_in(self.shape).reshape(*shape).shape
        if self._order(order, "CFA") == "F":
            return self.T.reshape(sizes[::-1], copy=copy).T
        view = None if copy else self._reshaped(sizes)
        if view is None and copy is False:
            raise ValueError("Unable to avoid creating a copy while reshaping.")
        return self.astype(self.dtype)._relabelled(sizes) if view is None else view

    def ravel(self, order: str = "C") -> Array:
        return self._in_order(order).astype(self.dtype, "C", copy=False)._relabelled((self.size,))

    def flatten(self, order: str = "C") -> Array:
        return self._in_order(order).astype(self.dtype)._relabelled((self.size,))

    def _part(self, index: int) -> Array:
        half = np.finfo(self.dtype).dtype
        return self._field(half, index * half.itemsize)

    @property
    def real(self) -> Array:
        return self._part(0) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: Array | ArrayLike) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        if self.dtype.kind == "c":
            return self._part(1)
        zero = as_operand(self, np.zeros((), self.dtype))
        return zero._viewed(Layout(self.shape, (0,) * self.ndim), writeable=False)

    @imag.setter
    def imag(self, value: Array | ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        self.imag[...] = value

    def _named(self, name: str) -> Array:
        if not self.dtype.fields:
            raise IndexError(f"{self!r} has no fields")
        if name not in self.dtype.fields:
            raise ValueError(f"no field of name {name}")
        return self._field(*self.dtype.fields[name][:2])

    def __getitem__(self, index: Index) -> Array:
        if plain := select_plainly(self._form, index):
            part = self._with_form(*plain)
        elif isinstance(index, str):
            return self._named(index)
        elif (selection := select(self._form.layout, index)).picks:
            return _selection.gather(self, selection)  # type: ignore[no-any-return]
        else:
            part = self._viewed(selection.layout)
        if not part._form.shape:
            part._as_scalar = not any(each is ... for each in (index if type(index) is tuple else (index,)))
        return part

    def __setitem__(self, index: Index, value: Array | ArrayLike) -> None:
        """It waits as `set` does, but is only queued if an operation made one of the two arrays."""
        is_array = isinstance(value, Array)
        is_computed = self._handle.is_computed or (isinstance(value, Array) and value._handle.is_computed)
        if not (is_computed and self.memory == "device" and (is_array or np.isscalar(value))):
            self._write(Operands.for_copy(self.device), index, value)
        elif (
            isinstance(value, Array)
            and value.device is self.device
            and (plain := select_plainly(self._form, index))
        ):
            copy_to(self._with_form(*plain), value, "unsafe")
        else:
            self._write(Operands(self.device), index, value)

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    # ---- Copies

    def get(
        self, out: NDArray[Any] | None = None, *, index: Index = ..., stream: Stream | None = None
    ) -> NDArray[Any]:
        """Copies the array to NumPy. `index` picks a part, such as the rectangle `np.s_[2:4, 8:16]`."""
        work, source = Operands.for_copy(self.device, stream, reads=True), self
        if index is not ...:
            with (work.stream or Stream.default(self.device))._entered():
                source = self[index]
        if out is None:
            out = np.empty(source.shape, source.dtype)
        elif (expect("out", out, np.ndarray).shape, out.dtype) != (source.shape, source.dtype):
            raise ValueError(
                f"out must be {source.dtype} of shape {source.shape}, not {out.dtype} of {out.shape}"
            )
        elif not (out.flags.c_contiguous and out.flags.writeable):
            raise ValueError("out must be C-contiguous and writable")
        download(work, source, out)
        work.finish()
        return out

    def set(self, value: Array | ArrayLike, *, index: Index = ..., stream: Stream | None = None) -> None:
        """Copies in a device array or the host's values, which must fit the dtype. `index` picks a part."""
        if isinstance(value, Array) and not np.can_cast(
            value.dtype, self.dtype, "same_kind" if self.dtype.kind in "fc" else "safe"
        ):
            raise ValueError(f"{value!r} may not fit {self.dtype}: convert it with astype first")
        self._write(Operands.for_copy(self.device, stream), index, value)

    def _write(self, work: Operands, index: Index, value: Any) -> None:
        if isinstance(index, str):
            return self._named(index)._write(work, ..., value)
        self._check_writeable()
        selection = select(self._form.layout, index)
        if isinstance(value, Array) and value.device is not self.device and not work.is_captured:
            value = value.get()
        if isinstance(value, Array):
            warn_of_lost_parts(value.dtype, self.dtype)
        else:
            value = converted(value, self.dtype)
        if selection.picks:
            with work.as_current():
                return _selection.scatter(self, selection, value.astype(self.dtype, copy=False))
        target = self._viewed(selection.layout)
        value = fitted(value, target.shape)
        if isinstance(value, Array):
            assign(work, target, value)
        else:
            upload(work, target, value)
        return work.finish()

    def fill(self, value: Any, *, stream: Stream | None = None) -> None:
        self.set(value, stream=stream)

    def copy(self, order: str = "C", *, stream: Stream | None = None) -> Array:
        """Gives a new array in the device's memory."""
        if self._order(order) == "F":
            return self.T.copy(stream=stream).T
        work = Operands.for_copy(self.device, stream)
        result = work.make(Array, self.shape, self.dtype)
        assign(work, result, self)
        work.finish()
        return result

    def astype(
        self,
        dtype: DTypeLike,
        order: str = "K",
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Array:
        """Converts as NumPy does. A new array is C-contiguous, unless the order is "F"."""
        if order != "K" and (order := self._order(order)) == "F":
            return self.T.astype(dtype, "C", casting, copy=copy).T
        dtype = device_dtype(dtype)
        if dtype == self.dtype and not copy and (order != "C" or self._form.is_dense):
            return self
        if casting != "unsafe":
            np.empty(0, self.dtype).astype(dtype, casting=casting)
        warn_of_lost_parts(self.dtype, dtype)
        if (done := repeat(name := ("astype", dtype), (self,))) is not None:
            return done  # type: ignore[no-any-return]
        work = Operands(self.device)
        result = work.new(Array, self.shape, dtype)
        if dtype == self.dtype:
            assign(work, result, self)
        else:
            remember(name, (self,), None, evaluate(work, raw.ZL_FUNCTION_COPY, [self], result), result)
        return result

    def __copy__(self, _: object = None) -> Array:
        return self.copy()

    __deepcopy__ = __copy__

    # ---- Values on the host

    def item(self, *position: Any) -> Any:
        """The one element, or the one at a position, as a Python number."""
        if not position:
            stand_in(self.shape).item()
            return self.get().item()
        index = position[0] if len(position) == 1 else position
        stand_in(self.shape).item(index)
        return self[
            index if isinstance(index, tuple) else np.unravel_index(index % self.size, self.shape)
        ].item()

    def tolist(self) -> Any:
        return self.get().tolist()

    def tobytes(self, order: str = "C") -> bytes:
        return (self.T if self._order(order) == "F" else self).get().tobytes()

    def _scalar(self) -> Any:
        if self.size != 1:
            raise TypeError(f"only an array of one element converts to a Python scalar, not {self!r}")
        return self.item()

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"the truth value of {self!r} is ambiguous: use any(), all() or size")
        return bool(self.item())

    def __int__(self) -> int:
        return int(self._scalar())

    def __float__(self) -> float:
        return float(self._scalar())

    def __complex__(self) -> complex:
        return complex(self._scalar())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError(f"only an integer array of no axes converts to an index, not {self!r}")
        return int(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._scalar(), digits)

    def __trunc__(self) -> int:
        return int(self)

    def __floor__(self) -> int:
        return math.floor(self._scalar())  # type: ignore[no-any-return]

    def __ceil__(self) -> int:
        return math.ceil(self._scalar())  # type: ignore[no-any-return]

    def __hash__(self) -> int:
        """A scalar's is that of its value, so that `set(a)` is right. Other arrays go by identity."""
        return hash(self.item()) if self._is_scalar else id(self)

    def __contains__(self, value: object) -> bool:
        return bool(np.any(self == value))

    def __str__(self) -> str:
        return str(self.get()) if self._owner else repr(self)

    def __format__(self, spec: str) -> str:
        return format(self.get()[()], spec) if spec else str(self)

    def numpy(self) -> NDArray[Any]:
        """Waits for the device, and gives NumPy the same memory. A GPU's must be pinned or managed."""
        if (offset := self._offset_to_host) is None:
            raise ValueError(f"the host cannot touch {self!r}: copy it with get(), or use memory='managed'")
        self._handle.expose()
        self.device.wait()
        return _interchange.carrier(self, offset)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False and dtype is not None and np.dtype(dtype) != self.dtype:
            raise ValueError(f"{self!r} cannot become {np.dtype(dtype)} without a copy")
        return np.asarray(self.numpy() if copy is False else self.get(), dtype)

    # ---- Other libraries

    def __dlpack_device__(self) -> tuple[int, int]:
        return _interchange.dlpack_device(self)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device not in (None, self.__dlpack_device__()):
            if dl_device != (_dlpack.CPU, 0) or copy is False:
                raise BufferError(f"{self!r} cannot be shared with the DLPack device {dl_device}")
            return self.get().__dlpack__(**_dlpack.version_arguments(max_version))
        if copy:
            return self.copy().__dlpack__(max_version=max_version)
        if stream != -1:
            self.device.wait()
        return _interchange.dlpack_capsule(self, max_version)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Exists where the address is one for CUDA's driver: on NVIDIA, and under zl's drop-in driver."""
        return _interchange.cuda_interface(self)

    def __dask_tokenize__(self) -> tuple[object, ...]:
        _interchange.introduce_to_dask(Array)
        return repr(self), hashlib.sha256(self.tobytes()).hexdigest()

    def __sizeof__(self) -> int:
        return super().__sizeof__() + min(self.nbytes, self._form.high - self._form.low)

    # ---- NumPy's calls

    __array_ufunc__, __array_function__ = _dispatch.call_ufunc, _dispatch.call_function

    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.true_divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(np.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __divmod__, __rdivmod__ = _operators(np.divmod)[:2]
    __pow__, __rpow__, __ipow__ = _power_operators()
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul)
    __lshift__, __rlshift__, __ilshift__ = _operators(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators(np.right_shift)
    __and__, __rand__, __iand__ = _operators(np.bitwise_and)
    __or__, __ror__, __ior__ = _operators(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(np.bitwise_xor)
    __lt__, __le__ = _operators(np.less)[0], _operators(np.less_equal)[0]
    __gt__, __ge__ = _operators(np.greater)[0], _operators(np.greater_equal)[0]
    __eq__, __ne__ = _operators(np.equal)[0], _operators(np.not_equal)[0]  # type: ignore[assignment]
    __neg__, __pos__ = _unary(np.negative), _unary(np.positive)
    __abs__, __invert__ = _unary(np.absolute), _unary(np.invert)

    def conj(self) -> Array:
        return apply(np.conjugate, (self,)) if self.dtype.kind == "c" else self

    conjugate = conj
    sum, prod, min, max = _method(np.sum), _method(np.prod), _method(np.min), _method(np.max)
    any, all, argmin, argmax = _method(np.any), _method(np.all), _method(np.argmin), _method(np.argmax)
    mean, var, std, trace = _method(np.mean), _method(np.var), _method(np.std), _method(np.trace)
    cumsum, cumprod, clip, round = (
        _method(np.cumsum),
        _method(np.cumprod),
        _method(np.clip),
        _method(np.round),
    )
    dot, take, repeat = _method(np.dot), _method(np.take), _method(np.repeat)
    sort, argsort, searchsorted = _refused("sort"), _refused("argsort"), _refused("searchsorted")
    partition, argpartition = _refused("partition"), _refused("argpartition")

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Array:
        return _method(np.compress)(condition, self, axis, out)

    def nonzero(self) -> tuple[Array, ...]:
        return _selection.nonzero(self)


_interchange.introduce_to_dask(Array)
