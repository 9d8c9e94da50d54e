"""Arrays of the wrong dtype, and numbers that do not fit."""

import pickle

import numpy as np
import pytest
import zl

PARTICLE = [("tag", "i1"), ("mass", "f8")]
ALIGNED, PACKED = np.dtype(PARTICLE, align=True), np.dtype(PARTICLE)
DECLARATIONS = """
struct Particle { char tag; double mass; };
struct Point { float x, y; };
struct Opaque;
enum class Mode : short { fast };
namespace mine { template <class T> struct complex { T re, im; }; }
struct __half { unsigned short bits; };
struct __nv_bfloat16 { unsigned short bits; };
"""
POINTERS = {  # The dtypes that each takes, and those that it refuses.
    "float *": (["f4", "f4,f4", "V4"], ["f8", "i4", "f2", "u1", "c8", "f4,i4"]),
    "const double *__restrict__": (["f8"], ["f4", "i8", "c16"]),
    "int *": (["i4", "u4"], ["i8", "f4", "?"]),
    "size_t *": (["u8", "i8", "M8[s]"], ["i4", "f8"]),
    "unsigned char *": (["u1", "i1", "?", "S3", ALIGNED], ["i8", "f4"]),
    "bool *": (["?", "u1"], ["i8"]),
    "void *": (["f8", ALIGNED], []),
    "const char *": (["f8", "S5"], []),
    "__half *": (["f2"], ["f4", "u2"]),
    "__nv_bfloat16 *": (["u2"], ["f2", "f4"]),
    "float2 *": (["f4", "c8"], ["f8", "c16"]),
    "float4 *": (["f4", "f4,f4,f4,f4"], ["f8", "i4", "f4,f4,f4"]),
    "mine::complex<float> *": (["c8", "f4"], ["c16", "f8"]),
    "Particle *": ([ALIGNED, "u1"], [PACKED]),
    "Point *": (["f4,f4", "f4"], ["f8", "f8,f8"]),
    "Opaque *": (["f8", PACKED], []),
    "Mode *": (["i2"], ["i4"]),
    "float **": (["u8"], ["f4", "f8"]),
}
SOURCE = 'typedef float real; extern "C" __global__ void k(real *x, int n) { x[0] = n; }'


@pytest.fixture(scope="module")
def pointers():
    kernels = (f'extern "C" __global__ void k{i}({pointer} x) {{}}' for i, pointer in enumerate(POINTERS))
    program = zl.SourceModule(DECLARATIONS + "\n".join(kernels))
    return {pointer: program.get_function(f"k{i}") for i, pointer in enumerate(POINTERS)}


@pytest.mark.parametrize("pointer", POINTERS)
def test_a_pointer_takes_only_what_it_would_read_rightly(pointers, pointer):
    taken, refused = POINTERS[pointer]
    for dtype in taken * 2:
        pointers[pointer](zl.zeros(8, dtype), block=1)
        pointers[pointer](zl.In(np.zeros(8, dtype)), block=1)
    for dtype in refused:
        host = np.zeros(8, dtype)
        for argument in zl.In(host), zl.Out(host), zl.InOut(host), zl.to_device(host):
            with pytest.raises(TypeError, match=r"parameter 0 \(.* x\): takes .*, not "):
                pointers[pointer](argument, block=1)


def saved(ptx):
    return pickle.loads(pickle.dumps(zl.lower(ptx, zl.Device().target)))


ROUTES = {
    "source": lambda: zl.SourceModule(SOURCE),
    "text": lambda: zl.jit(zl.compile_cuda(SOURCE).ptx.replace("\n", "\r\n")),
    "printed": lambda: zl.jit(str(zl.parse(zl.compile_cuda(SOURCE)))),
    "linked": lambda: zl.jit(zl.link(zl.compile_cuda(DECLARATIONS), zl.compile_cuda(SOURCE))),
    "saved": lambda: zl.load(zl.merge(saved(zl.compile_cuda(SOURCE)), saved(zl.compile_cuda(SOURCE)))),
    "llvm": lambda: zl.load(zl.lower_llvm(zl.emit(zl.compile_cuda(SOURCE), zl.Device().target, "llvm_text"))),
}


@pytest.mark.parametrize("route", ROUTES)
def test_the_types_reach_the_launch_and_view_reinterprets(route):
    kernel, x = ROUTES[route]().get_function("k"), np.zeros(1)
    with pytest.raises(
        TypeError, match=r"k: parameter 0 \(float\* x\): takes float32, not float64: .*astype"
    ):
        kernel(zl.InOut(x), 3, block=1)
    kernel(zl.InOut(x.view(np.float32)), 3, block=1)
    assert x.view(np.float32).tolist() == [3, 0]


def entry(symbol):
    head = ".version 7.0\n.target sm_70\n.address_size 64\n"
    return zl.jit(f"{head}.entry {symbol}(.param .u64 x, .param .b32 y) {{ ret; }}").get_function(symbol)


def test_a_mangled_symbol_gives_the_types():
    x, y = entry("_Z1kPK6float4f").parameters
    assert (x.source_type, x.is_pointer, x.dtype, x.element_bytes) == ("float4 const*", True, np.float32, 16)
    assert (y.source_type, y.is_pointer, y.element_kind) == ("float", False, "float")
    with pytest.raises(TypeError, match="takes float32, not float64"):
        entry("_Z1kPK6float4f")(zl.from_dlpack(zl.zeros(4, np.float64)), 1, block=1)


@pytest.mark.parametrize("symbol", ["k", "_Z1kPf", "_Z1kPfii", "_Z1kid", "_Z1kP5OtherN5outer4KindE"])
def test_nothing_is_refused_where_the_type_is_not_known(symbol):
    entry(symbol)(zl.zeros(4, np.float64), -1, block=1)
    assert entry(symbol).parameters[0].element_kind == "unknown"


def test_a_value_of_the_right_size_needs_the_right_type():
    source = "__global__ void k(float4 v, float *out) { *out = v.w; }"
    kernel, out = zl.SourceModule(source).get_function("k"), zl.zeros(1, np.float32)
    kernel(np.float32([1, 2, 3, 4]), out, block=1)
    assert out.item() == 4
    with pytest.raises(TypeError, match="takes float32, not float64"):
        kernel(np.zeros(2), out, block=1)
    with pytest.raises(ValueError, match=r"pass 4 of np\.float32"):
        kernel(np.zeros(4), out, block=1)


@pytest.mark.parametrize(
    ("dtype", "value", "kind"),
    [
        ("i4", 3_000_000_000, OverflowError),
        ("i4", 3e9, OverflowError),
        ("i4", np.array([1, 2**31]), OverflowError),
        ("u4", np.int64(-1), OverflowError),
        ("i8", 2**63, OverflowError),
        ("u8", 2**64, OverflowError),
        ("?", 2, OverflowError),
        ("f4", 1e300, OverflowError),
        ("f4", [np.inf, 10**40], OverflowError),
        ("f2", 70000, OverflowError),
        ("c8", 1e300j, OverflowError),
        ("i4", [1, 1.5], ValueError),
        ("i4", np.float32("nan"), ValueError),
        ("f4", np.array([1, 1j]), ValueError),
        ("f4", None, TypeError),
        ("i1,f4", (1, 1e300), OverflowError),
        ("i1,f4", np.array((300, 1), "i8,f8"), OverflowError),
        ("i1,f4", [(1, 1), (1.5, 1)], ValueError),
    ],
)
def test_values_that_do_not_fit_are_not_stored(dtype, value, kind):
    array = zl.zeros(2, dtype)
    for store in array.set, array.fill, lambda value: zl.to_device(value, dtype):
        with pytest.raises(kind):
            store(value)
    with pytest.raises(kind):
        array[:] = value
    assert not array.get().view(np.uint8).any()


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("i4", [2.0, -(2**31)]),
        ("u8", [2**64 - 1, 1.0]),
        ("u1", np.arange(254, 256)),
        ("f4", [0.1, -np.inf, np.nan, 1e-300]),
        ("f4", [10**30]),
        ("?", [0, 1]),
        ("S2", ["ab"]),
        ([("a", "i1"), ("b", "f4", 2)], [(1, (2, 3)), (4, (5, 6))]),
    ],
)
def test_values_that_fit_are_stored_as_numpy_would(dtype, values):
    np.testing.assert_array_equal(zl.to_device(values, dtype).get(), np.array(values, dtype))


def test_a_variable_refuses_a_number_that_does_not_fit(compilation):
    with pytest.raises(OverflowError, match="3000000000 does not fit int32"):
        zl.jit(compilation).get_variable("counter", np.int32).set(np.int64(3e9))


def test_a_variable_has_its_own_dtype(compilation):
    program = zl.load(saved(str(zl.parse(compilation))))
    program.get_variable("counter").set(5)
    assert program.get_variable("counter", np.uint8).get().tolist() == [5, 0, 0, 0]
    with pytest.raises(TypeError, match="weights holds float32, not float64"):
        program.get_variable("weights", np.float64)


def test_python_s_protocols_see_the_elements():
    array = zl.to_device([0, 5])
    assert (array == 0).tolist() == [True, False]
    assert (array != zl.to_device([1, 5])).tolist() == [True, False]
    assert (5 in array, 6 in array) == (True, False)
    assert [bool(item) for item in array] == [False, True]
    assert {array: 1}[array] == 1
    with pytest.raises(TypeError):
        list(array[0])


def test_a_native_stream_is_not_cut_to_64_bits():
    with pytest.raises(ValueError, match="native must be from 0"):
        zl.Stream.wrap(2**64)
