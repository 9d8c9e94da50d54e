"""The generator of zl.random."""

from __future__ import annotations

import itertools
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import raw
from ._array import Array
from ._convert import Dimensions, sized
from ._device import Device
from ._handles import Owner, call, create
from ._makers import asarray
from ._operands import Operands, ops_of
from ._stream import Stream
from ._view import array_shape

Size = Dimensions | None

_MOST_SEQUENCES = 1 << 16


def _shape(size: Size, *parameters: Any) -> tuple[int, ...]:
    shapes = [np.shape(each) for each in parameters]
    if size is None:
        return np.broadcast_shapes(*shapes)
    if np.broadcast_shapes(shape := array_shape(size), *shapes) != shape:
        raise ValueError(f"parameters of the shapes {shapes} do not broadcast to the size {shape}")
    return shape


def _floats(dtype: DTypeLike) -> np.dtype[Any]:
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise TypeError(f"random floats are float32 or float64, not {np.dtype(dtype)}")
    return np.dtype(dtype)


def _check_scale(scale: Any) -> None:
    if np.any(np.less(scale, 0)):
        raise ValueError("scale < 0")


def _stretched(values: Any, start: Any, scale: Any) -> Array:
    if np.ndim(scale) or scale != 1:
        np.multiply(values, scale, out=values)
    if np.ndim(start) or start != 0:
        np.add(values, start, out=values)
    return values  # type: ignore[no-any-return]


def _expanded(seed: Any) -> tuple[np.random.SeedSequence, int]:
    sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return sequence, int(sequence.generate_state(1, np.uint64)[0])


class Generator:
    """A seeded source of arrays on `device`, or else on the device that is current at each draw.

    The seed is whatever `np.random.SeedSequence` takes, or one of those. With None it comes from the system.
    A draw is only queued. In a graph it gives new numbers at each replay. Threads may share a generator, and
    it pickles.
    """

    def __init__(self, seed: Any = None, *, device: Device | str | None = None) -> None:
        self._device = None if device is None else Device(device)
        self._restart(seed)

    def _restart(self, seed: Any, counter: int = 0) -> None:
        self._seeded = None if seed is None else _expanded(seed)
        self._counter = itertools.count(counter)

    @property
    def _seed(self) -> tuple[np.random.SeedSequence, int]:
        """With no seed it is made at first use, so that importing zl does not import np.random."""
        self._seeded = self._seeded or _expanded(None)
        return self._seeded

    def __getstate__(self) -> tuple[Any, ...]:
        self._counter = itertools.count(counter := next(self._counter))
        return self._device, self._seed[0], counter

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._device = state[0]
        self._restart(*state[1:])

    def spawn(self, n_children: int) -> list[Generator]:
        """Independent generators, such as one for each task of a cluster."""
        return [Generator(child, device=self._device) for child in self._seed[0].spawn(n_children)]

    def _state_in_device(self, device: Device, counter: int, size: int) -> Owner:
        """A graph would repeat a draw that its counter alone decides."""
        settings = ops_of(device), raw.ZL_ENGINE_PHILOX, min(size, _MOST_SEQUENCES)
        state = create(raw.zl_ops_generator_free, raw.zl_ops_generator_create, *settings)
        _, seed = _expanded([self._seed[1], counter])
        call(raw.zl_ops_generator_seed, state, None, seed, 0)
        Stream.default(device).wait()
        return state

    def _draw(self, distribution: int, shape: tuple[int, ...], dtype: DTypeLike, mean: float = 0) -> Array:
        work, counter = Operands(Device(self._device)), next(self._counter)
        out = work.new(Array, shape, np.dtype(dtype))
        if out.size:
            draw = sized(raw.zl_draw, out=work.view(out.ravel()), distribution=distribution, mean=mean)
            draw.deviation, draw.seed, draw.counter = 1, self._seed[1], counter
            state = self._state_in_device(out.device, counter, out.size) if work.is_captured else None
            draw.generator = state and state.address
            work.run(raw.zl_ops_draw, draw, state)
        return out

    def random(self, size: Size = None, dtype: DTypeLike = np.float64) -> Array:
        """From 0 up to, but not including, 1."""
        return self._draw(raw.ZL_DISTRIBUTION_UNIFORM, _shape(size), _floats(dtype))

    def standard_normal(self, size: Size = None, dtype: DTypeLike = np.float64) -> Array:
        return self._draw(raw.ZL_DISTRIBUTION_NORMAL, _shape(size), _floats(dtype))

    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: Size = None, dtype: DTypeLike = np.float64
    ) -> Array:
        return _stretched(self.random(_shape(size, low, high), dtype), low, np.subtract(high, low))

    def normal(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None, dtype: DTypeLike = np.float64
    ) -> Array:
        _check_scale(scale)
        return _stretched(self.standard_normal(_shape(size, loc, scale), dtype), loc, scale)

    def lognormal(
        self, mean: Any = 0.0, sigma: Any = 1.0, size: Size = None, dtype: DTypeLike = np.float64
    ) -> Array:
        values: Any = self.normal(mean, sigma, size, dtype)
        return np.exp(values, out=values)  # type: ignore[no-any-return]

    def exponential(self, scale: Any = 1.0, size: Size = None, dtype: DTypeLike = np.float64) -> Array:
        _check_scale(scale)
        values: Any = self._draw(raw.ZL_DISTRIBUTION_UNIFORM_POSITIVE, _shape(size, scale), _floats(dtype))
        return _stretched(np.abs(np.log(values, out=values), out=values), 0, scale)

    def poisson(self, lam: float = 1.0, size: Size = None) -> Array:
        """Of one mean, up to 2^30."""
        if np.ndim(lam):
            raise TypeError("poisson takes one mean: make a draw for each")
        if not lam >= 0:
            raise ValueError("lam < 0 or lam is NaN")
        return self._draw(raw.ZL_DISTRIBUTION_POISSON, _shape(size), np.int32, float(lam)).astype(np.int64)

    def _bits(self, shape: tuple[int, ...]) -> Array:
        return self._draw(raw.ZL_DISTRIBUTION_BITS, (*shape, 2), np.int32).view(np.uint64).reshape(shape)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Array:
        """From `low` up to `high`, which is included only with `endpoint`. One bound is the high one."""
        low, high = map(operator.index, (0, low) if high is None else (low, high))
        span, shape = high - low + bool(endpoint), _shape(size)
        kind: Any = np.dtype(dtype)
        if kind.kind not in "biu":
            raise TypeError(f"integers cannot be of {kind}")
        least, most = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)
        if span < 1 or low < least or low + span - 1 > most:
            raise ValueError(f"the range from {low} to {high} is empty, or out of bounds for {kind}")
        bits: Any = self._bits(shape)
        # The values past the last whole span would favour the low results. They are drawn again, until fewer
        # than one in 2^32 is left.
        if excess := 2**64 % span:
            for _ in range(math.ceil(32 / (64 - math.log2(excess))) - 1):
                np.copyto(bits, self._bits(shape), where=bits >= np.uint64(2**64 - excess))
        if span < 2**64:
            bits %= np.uint64(span)
        return _stretched(bits, np.uint64(low % 2**64), 1).astype(kind)

    def choice(self, a: Any, size: Size = None) -> Array:
        """With replacement and equal chances, from an array's rows or the integers below a number."""
        if not np.ndim(a):
            return self.integers(a, size=size)
        positions = self.integers(len(a), size=size)
        return asarray(a, device=positions.device)[positions]


def default_rng(seed: Any = None, *, device: Device | str | None = None) -> Generator:
    return seed if isinstance(seed, Generator) else Generator(seed, device=device)


shared = Generator()


def seed(seed: Any = None) -> None:
    """Restarts the generator that this module's functions share."""
    shared._restart(seed)


def rand(*shape: int, dtype: DTypeLike = np.float64) -> Array:
    return shared.random(shape, dtype)


def randn(*shape: int, dtype: DTypeLike = np.float64) -> Array:
    return shared.standard_normal(shape, dtype)


def randint(low: int, high: int | None = None, size: Size = None, dtype: DTypeLike = np.int64) -> Array:
    return shared.integers(low, high, size, dtype)
