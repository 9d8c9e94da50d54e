"""Convolution and batch normalisation, and their gradients. Axes are image, channel, and then space."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from . import raw
from ._array import Array
from ._convert import expect, integer, sized
from ._operands import Operands
from ._product import precision
from ._stream import Stream
from ._view import array_shape

PerAxis = int | Sequence[int]


def _per_axis(what: str, value: PerAxis, count: int, low: int) -> tuple[int, ...]:
    values = list(value) if isinstance(value, Iterable) else [value]
    if len(values) == 1:
        values *= count
    if len(values) != count:
        raise ValueError(f"{what} takes one integer, or one for each of {count} spatial axes, not {value!r}")
    return tuple(integer(what, each, low, 2**31 - 1) for each in values)


def _by_channel(operands: Operands, what: str, values: Array | None, images: Sequence[int]) -> raw.zl_view:
    """A view of one number for each channel of images of that shape."""
    if values is None:
        return raw.zl_view()
    if len(images) < 2:
        raise ValueError(f"a layer needs an axis of images and one of channels, not the shape {images}")
    if expect(what, values, Array).size != images[1]:
        raise ValueError(f"{what} needs a number for each of {images[1]} channels, and has {values.size}")
    return operands.view(values.reshape(1, values.size, *[1] * (len(images) - 2), copy=False))


class Convolution:
    """A cross-correlation over 1 to 3 axes, as PyTorch's. A filter's axes are output channel, input channel
    and space. If it has fewer input channels than the image, the channels form groups."""

    def __init__(
        self, *, stride: PerAxis = 1, padding: PerAxis = 0, dilation: PerAxis = 1, tf32: bool = False
    ) -> None:
        self.stride, self.padding, self.dilation, self.tf32 = stride, padding, dilation, tf32

    def _describe(self, rank: int, **fields: object) -> raw.zl_convolution:
        axes = integer("the number of spatial axes", rank - 2, 1, 3)
        return sized(
            raw.zl_convolution,
            stride=_per_axis("stride", self.stride, axes, 1),
            padding=_per_axis("padding", self.padding, axes, 0),
            dilation=_per_axis("dilation", self.dilation, axes, 1),
            precision=precision(self.tf32),
            alpha=1,
            **fields,
        )

    @staticmethod
    def _output_shape(layer: raw.zl_convolution) -> tuple[int, ...]:
        x, filter = (tuple(view.shape[: view.rank]) for view in (layer.x, layer.filter))
        axes = zip(x[2:], filter[2:], layer.stride, layer.padding, layer.dilation, strict=False)
        space = [(size + 2 * pad - (taps - 1) * gap - 1) // step + 1 for size, taps, step, pad, gap in axes]
        if len(filter) != len(x) or min(space, default=0) < 1 or (filter[1] and x[1] % filter[1]):
            raise ValueError(f"the filter {filter} does not fit the images {x}")
        return x[0], filter[0], *space

    def __call__(
        self,
        x: Array,
        filter: Array,
        bias: Array | None = None,
        *,
        relu: bool = False,
        out: Array | None = None,
        stream: Stream | None = None,
    ) -> Array:
        operands = Operands.beside(x, stream)
        layer = self._describe(x.ndim, x=operands.view(x), filter=operands.view(filter), relu=relu)
        shape = self._output_shape(layer)
        layer.bias = _by_channel(operands, "bias", bias, shape)
        out = operands.result(out, x, shape, x.dtype)
        layer.y = operands.view(out)
        operands.run(raw.zl_ops_convolve, layer)
        return out

    def _gradient(
        self, of: str, shape: Sequence[int], gradient: Array, stream: Stream | None, **other: Array
    ) -> Array:
        operands = Operands.beside(gradient, stream)
        out = operands.result(None, gradient, array_shape(shape), gradient.dtype)
        views = {name: operands.view(array) for name, array in {of: out, "y": gradient, **other}.items()}
        layer = self._describe(gradient.ndim, **views)
        if gradient.shape != (shape := self._output_shape(layer)):
            raise ValueError(f"the gradient must have the output's shape {shape}, not {gradient.shape}")
        setattr(layer, "pass", raw.ZL_LAYER_INPUT_GRADIENT if of == "x" else raw.ZL_LAYER_WEIGHT_GRADIENT)
        operands.run(raw.zl_ops_convolve, layer)
        return out

    def input_gradient(
        self, gradient: Array, filter: Array, shape: Sequence[int], *, stream: Stream | None = None
    ) -> Array:
        """From the output's gradient, for images of that shape. It is also the transposed convolution."""
        return self._gradient("x", shape, gradient, stream, filter=filter)

    def filter_gradient(
        self, gradient: Array, x: Array, shape: Sequence[int], *, stream: Stream | None = None
    ) -> Array:
        return self._gradient("filter", shape, gradient, stream, x=x)


def batch_norm(
    x: Array,
    scale: Array,
    bias: Array,
    mean: Array | None = None,
    variance: Array | None = None,
    *,
    training: bool = False,
    momentum: float = 0.1,
    epsilon: float = 1e-5,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """In training the statistics are those of `x`, and `mean` and `variance`, if given, move towards them."""
    operands = Operands.beside(x, stream)
    if not training and (mean is None or variance is None):
        raise ValueError("batch_norm needs a mean and a variance, or training=True")
    channels = {"scale": scale, "bias": bias, "mean": mean, "variance": variance}
    views = {name: _by_channel(operands, name, values, x.shape) for name, values in channels.items()}
    layer = sized(raw.zl_normalization, x=operands.view(x), alpha=1, training=training, **views)
    out = operands.result(out, x, x.shape, x.dtype, x)
    layer.y, layer.momentum, layer.epsilon = operands.view(out), momentum, epsilon
    operands.run(raw.zl_ops_normalize, layer)
    return out


def batch_norm_gradients(
    gradient: Array, x: Array, scale: Array, *, epsilon: float = 1e-5, stream: Stream | None = None
) -> tuple[Array, Array, Array]:
    """Those of `x`, the scale and the bias in training, from that of the output."""
    operands = Operands.beside(x, stream)
    layer = sized(raw.zl_normalization_gradient, alpha=1, weight_alpha=1, epsilon=epsilon)
    layer.x, layer.y_gradient = operands.view(x), operands.view(gradient)
    layer.scale = _by_channel(operands, "scale", scale, x.shape)
    of_x, of_scale, of_bias = (operands.result(None, x, like.shape, like.dtype) for like in (x, scale, scale))
    layer.x_gradient = operands.view(of_x)
    layer.scale_gradient = _by_channel(operands, "scale", of_scale, x.shape)
    layer.bias_gradient = _by_channel(operands, "bias", of_bias, x.shape)
    operands.run(raw.zl_ops_normalize_backward, layer)
    return of_x, of_scale, of_bias
