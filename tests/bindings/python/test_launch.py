"""Arguments and launch sizes. Most launches are made twice, because only the second takes the fast path."""

import ctypes
import sys
import weakref

import numpy as np
import pytest
import zl

HEADER = ".version 7.0\n.target sm_70\n.address_size 64\n"
PARTICLE = np.dtype([("tag", "i1"), ("mass", "f8"), ("charge", "i4")], align=True)
GOOD = (True, 1, 1, 1, 1, 1, 1.0, 1.0)


class Particle(ctypes.Structure):
    _fields_ = (("tag", ctypes.c_int8), ("mass", ctypes.c_double), ("charge", ctypes.c_int32))


def twice(launch, out):
    launch()
    first = out.get()
    out.fill(0)
    launch()
    np.testing.assert_array_equal(out.get(), first)
    return first.tolist()


def test_host_arrays_are_copied_in_and_out(kernel):
    a, b, total = np.arange(8, dtype=np.float32), np.full(8, 10, np.float32), np.full(10, -1, np.float32)
    kernel("add")(zl.In(a), zl.to_device(b), zl.Out(total), block=8)
    assert total.tolist() == [*range(10, 18), 0, 0]
    kernel("scale")(zl.InOut(a), 4, 2, block=8)
    kernel("scale")(zl.In(a), 8, 100, block=8)
    assert a.tolist() == [0, 2, 4, 6, 4, 5, 6, 7]


@pytest.mark.parametrize(
    "values",
    [
        (False, 0, 0, 0, 0, 0, 0.0, 0.0),
        (True, 127, 32767, 2**31 - 1, 2**32 - 1, 2**62, 0.5, 1e300),
        (True, -128, -32768, -(2**31), 7, -(2**63), -np.inf, -1e-300),
        (1, 2, 3, 4, 5, 6, 7, 8),
        (
            np.True_,
            np.int64(-2),
            np.uint8(3),
            np.int32(-4),
            np.uint64(5),
            np.int8(-6),
            np.float64(7),
            np.float16(8),
        ),
    ],
    ids=["zeros", "largest", "smallest", "integers for floats", "numpy scalars"],
)
def test_numbers_take_their_parameters_types(kernel, values):
    out = zl.zeros(8, np.float64)
    assert twice(lambda: kernel("numbers")(out, *values, block=1), out) == [float(value) for value in values]


@pytest.mark.parametrize(
    ("index", "value", "kind", "words"),
    [
        (2, 256, OverflowError, "256 is outside the range from -128 to 127"),
        (1, 2, OverflowError, "from 0 to 1"),
        (4, 3_000_000_000, OverflowError, "outside the range"),
        (5, -1, OverflowError, "from 0 to 4294967295"),
        (6, 2**63, OverflowError, "outside the range"),
        (0, -1, OverflowError, "outside the range"),
        (0, 1.0, TypeError, "takes a device array or an integer, not float"),
        (6, zl.In(np.zeros(1)), TypeError, "takes an integer, not an array"),
        (3, -32769, OverflowError, "outside the range"),
        (3, 32768, OverflowError, "outside the range"),
        (4, 2**31, OverflowError, "outside the range"),
        (4, 2**32, OverflowError, "outside the range"),
        (4, np.int64(-(2**31) - 1), OverflowError, "outside the range"),
        (6, 2**64, OverflowError, "outside the range"),
        (7, 1e39, OverflowError, "too large"),
        (4, 1.0, TypeError, "takes an integer, not float"),
        (4, None, TypeError, "takes an integer, not NoneType"),
        (4, np.zeros(1, np.int32), TypeError, "takes an integer, not an array"),
        (4, zl.In(np.zeros(1)), TypeError, "takes an integer, not an array"),
        (7, "1", TypeError, "takes a number, not str"),
        (8, 1j, TypeError, "takes a number, not complex"),
        (0, [1.0], TypeError, "takes a device array or an integer, not list"),
        (0, np.zeros(8), TypeError, "zl.In, zl.Out or zl.InOut"),
        (0, zl.Out(np.zeros(16)[::2]), ValueError, "not C-contiguous"),
        (0, zl.In(np.zeros((4, 2)).T), ValueError, "not C-contiguous"),
        (0, zl.Out(np.frombuffer(bytes(64))), ValueError, "writable"),
        (0, zl.In([1.0]), TypeError, "takes a NumPy array"),
        (0, zl.In(np.zeros(8, object)), TypeError, "cannot read the dtype"),
        (0, zl.In(np.zeros(8, ">f8")), TypeError, "cannot read the dtype"),
    ],
)
def test_a_bad_argument_names_its_parameter(kernel, index, value, kind, words):
    args = [zl.zeros(8, np.float64), *GOOD]
    kernel("numbers")(*args, block=1)
    args[index] = value
    with pytest.raises(kind, match=rf"numbers: parameter {index} \([\w *]+ \w+\): .*{words}"):
        kernel("numbers")(*args, block=1)


def test_a_wrong_count_is_refused(kernel):
    x = zl.zeros(1, np.float32)
    kernel("scale")(x, 1, 1.0, block=1)
    with pytest.raises(TypeError, match=r"takes 3 arguments, not 2: parameter 2 \(float factor\) is missing"):
        kernel("scale")(x, 1, block=1)
    with pytest.raises(TypeError, match=r"takes 3 arguments, not 4: .*scale\(float\*, int, float\)"):
        kernel("scale")(x, 1, 1.0, 1, block=1)


@pytest.mark.parametrize(
    "record",
    [
        np.array((3, 1.5, -2), PARTICLE),
        np.array([(3, 1.5, -2)], PARTICLE)[0],
        np.rec.array([(3, 1.5, -2)], PARTICLE)[0],
        Particle(3, 1.5, -2),
    ],
    ids=["array", "void", "record", "ctypes"],
)
def test_structs_go_by_value(kernel, record):
    out = zl.zeros(4, np.float64)
    assert twice(lambda: kernel("particle")(9, record, out, block=1), out) == [9, 3, 1.5, -2]


def test_a_packed_record_is_refused(kernel):
    with pytest.raises(ValueError, match=r"parameter 1 .*takes 24 bytes, not 13.*align=True"):
        kernel("particle")(9, np.zeros((), "i1,f8,i4"), None, block=1)


def test_untyped_and_signed_parameters():
    body = "ld.param.u64 %p, [out]; ld.param.b32 %r, [bits]; st.b32 [%p], %r; ret;"
    entry = (
        f".entry k(.param .u64 out, .param .b32 bits, .param .s8 s) {{ .reg .b64 %p; .reg .b32 %r; {body} }}"
    )
    store, out = zl.jit(HEADER + entry).get_function("k"), zl.zeros(1, np.int32)
    assert twice(lambda: store(out, -5, 0, block=1), out) == [-5]
    assert twice(lambda: store(out, 1.0, 0, block=1), out) == [0x3F800000]
    with pytest.raises(OverflowError, match="from -128 to 127"):
        store(out, 0, 128, block=1)


def test_pointers_may_be_none_or_addresses(kernel):
    out = zl.zeros(1, np.int32)
    assert twice(lambda: kernel("is_null")(None, out.data_ptr(), block=1), out) == [1]
    assert twice(lambda: kernel("is_null")(out, out, block=1), out) == [0]


@pytest.mark.parametrize(
    ("block", "grid", "expected"),
    [
        (5, 2, [5, 1, 1, 2, 1, 1]),
        ((2, 3), [4, 5, 6], [2, 3, 1, 4, 5, 6]),
        (np.int64(3), np.array([2, 2]), [3, 1, 1, 2, 2, 1]),
    ],
)
def test_sizes_take_several_forms(kernel, block, grid, expected):
    out = zl.zeros(6, np.uint32)
    assert twice(lambda: kernel("sizes")(out, block=block, grid=grid), out) == expected


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({}, TypeError, "needs block="),
        ({"block": 1, "grid": (4, 0)}, ValueError, "grid must be from 1"),
        ({"block": 1, "grid": 2**32 + 1}, ValueError, "grid must be from 1"),
        ({"block": 1, "grid": 2.5}, TypeError, "grid takes an integer"),
        ({"block": (1, 1, 1, 1)}, ValueError, "one to three sizes"),
        ({"block": 1, "shared_bytes": -1}, ValueError, "shared_bytes"),
        ({"block": 1, "stream": 0}, TypeError, "takes a zl.Stream"),
        ({"block": 2048}, zl.Error, "2048"),
    ],
)
def test_bad_sizes_are_refused(kernel, options, kind, words):
    for _ in range(2):
        with pytest.raises(kind, match=words):
            kernel("count")(**options)


def test_a_required_block_is_the_default():
    required = zl.jit(HEADER + ".entry k() .reqntid 64, 2 { ret; }").get_function("k")
    assert required.required_block == (64, 2, 1)
    required()
    with pytest.raises(zl.Error, match="64"):
        required(block=32)


def test_dynamic_shared_memory(kernel):
    x = zl.to_device(range(64), np.int32)
    kernel("reverse")(x, block=64, shared_bytes=x.nbytes)
    assert x.get().tolist() == list(range(63, -1, -1))


def test_a_repeated_launch_takes_the_fast_path(kernel, monkeypatch):
    scale, x = kernel("scale"), zl.to_device([1, 1], np.float32)
    with zl.Stream() as stream:
        scale(x, 2, 3.0, block=2, stream=stream)
        monkeypatch.setattr(scale, "_launch", None)
        scale(x, np.int32(1), 5, block=2, stream=stream)
    assert x.get().tolist() == [15, 3]


def test_the_fast_path_keeps_no_reference(kernel):
    x, count, factor = zl.zeros(1, np.float32), np.int32(1), float("1.5")
    watched = x, x._as_argument, count, factor, zl.Array
    kernel("scale")(x, count, factor, block=1)
    before = [sys.getrefcount(each) for each in watched]
    for _ in range(100):
        kernel("scale")(x, count, factor, block=1)
    assert [sys.getrefcount(each) for each in watched] == before


def test_closed_objects_are_refused(kernel):
    x, stream = zl.zeros(1, np.float32), zl.Stream()
    kernel("scale")(x, 1, 1.0, block=1, stream=stream)
    kernel("scale")(x, 1, 1.0, block=1)
    stream.close()
    with pytest.raises(ValueError, match="this Stream is closed"):
        kernel("scale")(x, 1, 1.0, block=1, stream=stream)
    x.close()
    with pytest.raises(ValueError, match=r"parameter 0 .*this Array is closed"):
        kernel("scale")(x, 1, 1.0, block=1)


def test_an_array_of_another_device_is_refused(kernel, gpu):
    kernel("scale")(None, 0, 1.0, block=1)
    with pytest.raises(ValueError, match=f"the array is on cpu, and the kernel on {gpu.name}"):
        kernel("scale")(zl.zeros(1, np.float32, device="cpu"), 0, 1.0, block=1)


def test_a_kernel_describes_itself(kernel):
    particle = kernel("particle")
    layout = [(each.type, each.offset, each.bytes, each.is_array) for each in particle.parameters]
    assert layout == [("u8", 0, 1, False), ("b8", 8, 24, True), ("u64", 32, 8, False)]
    assert particle.prepare(32).shared_bytes == 0
    assert particle.occupancy(32) > 0 == particle.occupancy(particle.max_threads + 1)


def test_a_kernel_is_an_ordinary_object(compilation):
    class Holder:
        negate = zl.jit(compilation).get_function("negate")

    x = zl.to_device([3], np.int32)
    for _ in range(3):
        Holder().negate(x, block=1)
    Holder.negate.__call__(x, block=1)
    assert x.item() == 3
    assert isinstance(Holder.negate, zl.Kernel)
    assert repr(Holder.negate) == "<zl.Kernel negate(int*)>"
    reference = weakref.ref(Holder.negate)
    del Holder.negate
    assert reference() is None


@pytest.fixture(scope="module")
def shapes():
    source = """__global__ void shapes(unsigned *out) {
        unsigned sizes[] = {blockDim.x, blockDim.y, blockDim.z, gridDim.x, gridDim.y, gridDim.z};
        for (int k = 0; k < 6 && !(threadIdx.x | threadIdx.y | threadIdx.z); k++)
            atomicMax(out + k, sizes[k]);
    }"""
    return zl.SourceModule(source, general=True).get_function("shapes")


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"count": 5}, [5, 1, 1, 1, 1, 1]),
        ({"count": np.int64(257)}, [256, 1, 1, 2, 1, 1]),
        ({"count": [33, 17]}, [16, 16, 1, 3, 2, 1]),
        ({"count": (2, 3, 40)}, [2, 3, 16, 1, 1, 3]),
        ({"count": 65, "block": 32}, [32, 1, 1, 3, 1, 1]),
        ({"count": (7, 0)}, [0] * 6),
    ],
)
def test_a_count_chooses_the_block_and_the_grid(shapes, options, wanted):
    for _ in range(2):
        out = zl.zeros(6, np.uint32)
        shapes(out, **options)
        assert out.get().tolist() == wanted


def test_bad_counts(shapes):
    with pytest.raises(TypeError, match="not both"):
        shapes(None, count=5, grid=2)
    with pytest.raises(ValueError, match="count"):
        shapes(None, count=-1)
    with pytest.raises(zl.LimitError, match="along y"):
        shapes(None, count=(1, 2**50))
