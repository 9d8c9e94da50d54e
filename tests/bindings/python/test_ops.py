"""zl.ops, against NumPy."""

import numpy as np
import pytest
import zl
from numpy.testing import assert_allclose
from zl import ops


def numbers(*shapes, dtype=np.float32):
    random = np.random.default_rng(1)
    return [random.uniform(-1, 1, shape).astype(dtype) for shape in shapes]


def assert_close(array, wanted):
    assert array.shape == wanted.shape
    assert_allclose(array.get(), wanted, atol=1e-4)


def test_a_batch_of_products_with_a_bias():
    a, b, bias = numbers((2, 5, 3), (4, 5), (4,))
    got = ops.matmul(zl.to_device(a).mT, zl.to_device(b).T, bias=zl.to_device(bias), activation="relu")
    assert_close(got, np.maximum(a.swapaxes(1, 2) @ b.T + bias, 0))


def test_a_convolution_and_its_gradients():
    x, filter, bias, gradient = numbers((2, 3, 9), (4, 3, 3), (4,), (2, 4, 5))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1)]), 3, 2)[:, :, ::2]
    y, layer = np.einsum("ncpr,kcr->nkp", windows, filter), ops.Convolution(stride=2, padding=1)
    images, weights, given = map(zl.to_device, (x, filter, gradient))
    assert_close(layer(images, weights, zl.to_device(bias)), y + bias[:, None])
    assert_close(
        layer.filter_gradient(given, images, filter.shape), np.einsum("ncpr,nkp->kcr", windows, gradient)
    )
    # The input's gradient is the adjoint.
    assert_allclose(
        np.vdot(layer.input_gradient(given, weights, x.shape).get(), x), np.vdot(gradient, y), 1e-4
    )


def test_batch_norm_and_its_gradients():
    x, scale, bias, gradient = numbers((5, 3), (3,), (3,), (5, 3))
    deviation = np.sqrt(x.var(0) + 1e-5)
    normal = (x - x.mean(0)) / deviation
    images, scales, mean, variance = map(zl.to_device, (x, scale, 0 * bias, 0 * bias))
    got = ops.batch_norm(images, scales, zl.to_device(bias), mean, variance, training=True)
    assert_close(got, normal * scale + bias)
    assert_close(mean, 0.1 * x.mean(0))
    of_x, of_scale, of_bias = ops.batch_norm_gradients(zl.to_device(gradient), images, scales)
    assert_close(of_scale, (gradient * normal).sum(0))
    assert_close(of_bias, gradient.sum(0))
    assert_close(
        of_x, scale / deviation * (gradient - gradient.mean(0) - normal * (gradient * normal).mean(0))
    )


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        ("ops.matmul(a, a)", ValueError, "2 by 3 with 2 by 3"),
        ("ops.matmul(a, np.ones((3, 2)))", TypeError, "type Array, not ndarray"),
        ("ops.matmul(a, a.T, out=a.reshape(6)[:4].reshape(2, 2))", ValueError, "overlaps"),
        ("ops.matmul(a, a.T, out=a[0])", ValueError, "must have the shape"),
        ("ops.matmul(a, a.T, alpha=1j, out=a[:, :2])", TypeError, "result is complex"),
        ("ops.matmul(a, a.T, activation='silu')", ValueError, r"'gelu'\], not 'silu'"),
        ("ops.batch_norm(a, a[0, :1], a[0, :1], training=True)", ValueError, "each of 3 channels, and has 1"),
        ("ops.batch_norm_gradients(a, a, a[0, :1])", ValueError, "each of 3 channels, and has 1"),
        ("ops.batch_norm(a, a[0], a[0])", ValueError, "or training=True"),
        ("ops.batch_norm(a[0], a[0], a[0], training=True)", ValueError, "one of channels"),
        ("ops.Convolution(stride=(1, 2))(a[None], a[None])", ValueError, "stride takes one integer"),
        ("ops.Convolution()(a[None], a.reshape(1, 3, 2))", ValueError, "does not fit"),
        ("ops.Convolution().input_gradient(a[None], a.reshape(2, 1, 3), (1, 1, 9))", ValueError, "1, 2, 7"),
        ("ops.Convolution().filter_gradient(a[None], a[None], (2, 2, 2))", ValueError, "1, 2, 2"),
        ("ops.Convolution()(a[None], a[None].reshape(1, 1, 6))", ValueError, "does not fit"),
    ],
)
def test_a_mistake_is_named(call, kind, message):
    with pytest.raises(kind, match=message):
        eval(call, {"ops": ops, "np": np, "a": zl.zeros((2, 3), np.float32)})
