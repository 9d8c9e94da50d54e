"""Kernels from C expressions, against NumPy."""

import pickle

import numpy as np
import pytest
import zl

VIEWS = [np.s_[:, :], np.s_[::-1, 1::2], np.s_[2:2]]


@pytest.fixture(scope="module")
def combine():
    return zl.ElementwiseKernel(
        "double a, const double *x, double *y, long long *at", "y[i] += a * x[i]; at[i] = n - i"
    )


@pytest.mark.parametrize("view", VIEWS)
def test_elementwise_on_views(combine, view):
    x, y = np.arange(600.0).reshape(20, 30), np.ones((30, 20))
    on_device, at = zl.to_device(y), zl.empty(x[view].size, np.int64)
    combine(2, zl.to_device(x)[view], on_device.T[view], at)
    y.T[view] += 2 * x[view]
    assert (on_device.get() == y).all()
    assert at.get().tolist() == list(range(at.size, 0, -1))


@pytest.mark.parametrize(
    ("options", "indices"),
    [
        ({"range": slice(2, 5)}, [2, 3, 4]),
        ({"range": slice(7, 0, -3)}, [1, 4, 7]),
        ({"slice": slice(-2, 100)}, [6, 7]),
        ({"slice": slice(5, 2)}, []),
    ],
)
def test_range_and_slice(combine, options, indices):
    y = zl.zeros(8, np.float64)
    pickle.loads(pickle.dumps(combine))(1, zl.to_device(np.ones(8)), y, zl.empty(8, np.int64), **options)
    assert np.flatnonzero(y.get()).tolist() == indices


def test_complex_numbers_a_preamble_and_a_view_as_a_pointer():
    kernel = zl.ElementwiseKernel(
        "pycuda::complex<float> w, pycuda::complex<float> *z",
        "turn(z + i, exp(w))",
        "exp",
        preamble="template <class Z> __device__ void turn(Z *z, Z by) { *z *= by; }",
    )
    z = zl.to_device([1, 2, 3j, 4], np.complex64)
    kernel(0.5j * np.pi, z[::2])
    assert z.get() == pytest.approx([1j, 2, -3, 4], abs=1e-6)
    with pytest.raises(TypeError, match="takes complex64, not float64"):
        kernel(0, zl.zeros(4, np.float64))


def test_wrong_arguments_are_refused(combine):
    x, at = zl.zeros(8, np.float64), zl.zeros(8, np.int64)
    for error, message, arguments, options in [
        (TypeError, "x takes float64, not float32", (1, zl.zeros(0, np.float32), x, at), {}),
        (TypeError, "takes int64, not float64", (1, x, x, x), {}),
        (TypeError, "zl.to_device", (1, np.zeros(8), x, at), {}),
        (TypeError, "takes 4 arguments", (x, x, at), {}),
        (TypeError, "takes a number", (x, x, x, at), {}),
        (ValueError, "y has 7 elements", (1, x, x[1:], at), {}),
        (ValueError, "i goes from 0 to 8", (1, x, x, at), {"range": slice(0, 9)}),
        (ValueError, "read-only", (1, x, np.broadcast_to(x[0], 8), at), {}),
    ]:
        with pytest.raises(error, match=message):
            combine(*arguments, **options)
    with pytest.raises(ValueError, match="needs a pointer"):
        zl.ElementwiseKernel("int a", "")


def test_pycudas_variables_and_an_overrun_before_a_branch():
    kernel = zl.ElementwiseKernel(
        "int *y, const int *x",
        "y[i] = x[i] ? 0 : me + (total_threads >= n)",
        loop_prep="int me = cta_start + tid",
    )
    y = zl.empty(300, np.int32)
    kernel(y, zl.zeros_like(y))
    assert y.get().tolist() == list(range(1, 301))
    with pytest.raises(ValueError, match="x has 3 elements"):
        kernel(y, y[:3])


@pytest.mark.parametrize(
    ("dtype", "neutral", "expression", "wanted"),
    [("c8", 1j, "a * b", 6j), ("f4", np.nan, "fmaxf(a, b)", -2), ("f4", "-FLT_MAX", "fmaxf(a, b)", -2)],
)
def test_spellings_of_the_neutral_element(dtype, neutral, expression, wanted):
    assert zl.ReductionKernel(dtype, neutral, expression)(zl.to_device([-2, -3], dtype)).item() == wanted


def test_a_compile_error_points_at_the_expression():
    with pytest.raises(zl.CompileError, match="y") as caught:
        zl.ElementwiseKernel("float *x", "x[i] = 1;\nx[i] += y")
    assert (caught.value.file, caught.value.line, caught.value.column) == ("<operation>", 2, 9)
    assert "x[i] += y" in str(caught.value)
    with pytest.raises(zl.CompileError) as caught:
        zl.ReductionKernel(np.float32, 0, "a +")
    assert (caught.value.file, caught.value.line) == ("<reduce_expr>", 1)
    with pytest.raises(zl.CompileError, match="flot") as caught:
        zl.ElementwiseKernel("flot *x", "x[i] = 1")
    assert caught.value.file == "<arguments>"


def test_halves_and_the_complex_numbers_of_c():
    z = zl.to_device([1 + 2j], np.complex64)
    zl.ElementwiseKernel("cuComplex *z, half k", "z[i] = cuConjf(z[i]); z[i].x += float(k) // A shift.")(
        z, 0.5
    )
    assert z.item() == 1.5 - 2j


# x -> p * x + q, with p and q in the halves of a word. Composing those is associative, and does not commute.
COMPOSE = "(a >> 32) * (b >> 32) << 32 | (unsigned)((b >> 32) * a + b)"
IDENTITY = 1 << 32


def maps(count):
    values = np.random.default_rng(count).integers(0, 2**64, count, np.uint64) | np.uint64(IDENTITY)
    prefixes = [IDENTITY]
    for b in values.tolist():
        a = prefixes[-1]
        prefixes.append((a >> 32) * (b >> 32) % 2**32 << 32 | ((b >> 32) * a + b) % 2**32)
    return values, prefixes


@pytest.fixture(scope="module")
def kernels():
    kinds = zl.ScanKernel, zl.ExclusiveScanKernel
    return zl.ReductionKernel(np.uint64, IDENTITY, COMPOSE), *(
        each(np.uint64, COMPOSE, IDENTITY) for each in kinds
    )


@pytest.mark.parametrize("count", [0, 1, 9, 2048, 4100])
def test_the_operator_need_not_commute(kernels, count):
    reduce, inclusive, exclusive = kernels
    values, prefixes = maps(count)
    x = zl.to_device(values)
    total = reduce(x)
    assert (total.shape, total.item()) == ((), prefixes[-1])
    assert exclusive(x, "new").get().tolist() == prefixes[:-1]
    assert inclusive(x) is x
    assert x.get().tolist() == prefixes[1:]


def test_a_scan_into_a_view_that_overlaps_its_input(kernels):
    values, prefixes = maps(2500)
    x = zl.to_device(values)
    kernels[1](x, x[::-1])
    assert x.get().tolist() == prefixes[:0:-1]
    with pytest.raises(TypeError, match="must have uint64"):
        kernels[1](x.view(np.int64))


def test_a_reduction_maps_its_arguments():
    both = "pycuda::complex<double> *a, const float *b, int shift"
    dot = zl.ReductionKernel(np.complex128, "0", "a + b", "conj(a[i]) * (b[i] + shift)", both)
    a, b, out = np.arange(2200) * (1 + 2j), np.arange(2200, dtype=np.float32), zl.zeros(2, np.complex128)
    with zl.Stream() as stream:
        dot(zl.to_device(a), zl.to_device(b)[::-1], 3, out=out[1], stream=stream)
    assert out.get().tolist() == [0, np.vdot(a, b[::-1] + 3)]
