"""Operators, ufuncs, conversions, reductions and scans against NumPy, over shapes, strides and dtypes."""

import itertools

import numpy as np
import pytest
import zl
from twins import DTYPES, agree, strided, values

UFUNCS = sorted(
    {each.__name__ for each in vars(np).values() if isinstance(each, np.ufunc) and not each.signature}
    - {"isnat"}
)
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^"]
SCALARS = [
    True,
    3,
    -2,
    300,
    2**63,
    2**70,
    2.5,
    1e300,
    1j,
    np.float32(2),
    np.int8(3),
    np.uint64(2),
    np.array(2.0),
]
REDUCTIONS = ["sum", "prod", "min", "max", "any", "all", "argmin", "argmax", "mean", "var", "std"]
REDUCTIONS += ["cumsum", "cumprod"]


def random_shape(rng):
    return tuple(rng.choice([1, 2, 3, 5, 17], rng.integers(4)).tolist())


def operand(rng, shape, dtype):
    """It broadcasts to the shape."""
    own = [1 if rng.random() < 0.2 else size for size in shape[rng.integers(2) :]]
    return strided(rng, values(rng, own, dtype))


@pytest.mark.one_in(80)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", UFUNCS)
def test_every_ufunc(rng, name, dtype):
    shape, names = (*random_shape(rng), 7), "ab"[: getattr(np, name).nin]
    arrays = {each: operand(rng, shape, "int32" if name + each == "ldexpb" else dtype) for each in names}
    for array in arrays.values():
        if array.dtype.kind == "f":
            array[rng.random(array.shape) < 0.2] = rng.choice([0, 1, np.inf, -np.inf, np.nan])
    agree(f"np.{name}({', '.join(names)})", arrays, ulps=16)


@pytest.mark.one_in(60)
@pytest.mark.parametrize(("first", "second"), list(itertools.product(DTYPES, DTYPES)))
def test_two_types(rng, first, second):
    shape, symbol = random_shape(rng), rng.choice(["+", "-", "*"])
    arrays = {"a": strided(rng, values(rng, shape, first)), "b": operand(rng, shape, second)}
    agree(f"a {rng.choice([symbol, '<', '=='])} b", arrays, ulps=4)
    if rng.random() < 0.3:
        agree(f"a {symbol}= b; a", arrays, ulps=8)
    if np.dtype(second).kind == "u" and np.dtype(first).kind in "fc":  # NumPy leaves other results open.
        arrays["a"][...] = abs(arrays["a"])
    agree("a.astype(b.dtype)", arrays)


@pytest.mark.one_in(40)
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "uint64", "float16", "float32", "complex64"])
@pytest.mark.parametrize("symbol", [*OPERATORS, "<", "==", ">="])
def test_scalars_on_either_side(rng, symbol, dtype):
    array = values(rng, 6, dtype)
    for scalar in SCALARS if symbol in ("+", "<", "==") else SCALARS[1:4]:
        agree(
            rng.choice([f"a {symbol} s", f"s {symbol} a"]),
            {"a": array},
            ulps=16 + 500 * (symbol == "**"),
            s=scalar,
        )


@pytest.mark.one_in(30)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions_and_scans(rng, name, dtype):
    shape = (*random_shape(rng), 3 if "prod" in name else int(rng.choice([3, 70])))
    array = strided(rng, values(rng, shape, dtype))
    if "prod" in name and array.dtype.kind in "fc":
        array[...] = array / abs(array) * rng.uniform(0.95, 1.05, shape)
    axes = [None, int(rng.integers(-len(shape), len(shape)))]
    axes += (
        []
        if name.startswith(("arg", "cum"))
        else [tuple(rng.permutation(len(shape))[: rng.integers(3)].tolist())]
    )
    options = "" if name.startswith("cum") else f", keepdims={rng.random() < 0.5}"
    call = f"np.{name}(a, {rng.choice(np.array([*axes, ''], object)[:-1])}{options})"
    agree(call, {"a": array}, ulps=8 * array.size**0.5 * (8 if name.startswith("cum") else 2))


@pytest.mark.parametrize("axis", [None, 0, 1, 2, -3, (0, 1), (0, 0), 1.5, ()])
@pytest.mark.parametrize("name", REDUCTIONS)
def test_empty_arrays_and_bad_axes(name, axis):
    if name not in ("mean", "var", "std") or axis in (1, 2, -3, (0, 0), 1.5, ()):  # Others need a kernel.
        agree(f"a.{name}(axis)", {"a": np.zeros((0, 3), np.float32)}, axis=axis)


@pytest.mark.parametrize(
    "code",
    [
        "a + a.T",
        "a[:0] + a[0]",
        "a[0] += a; a",
        "a += 0.5; a",
        "a + 2**40",
        "a ** -1",
        "a + None",
        "a == None; 0",
        "np.sqrt(a, out=a)",
        "np.add(a, a, out=a[0])",
        "np.add(a, 1, casting='no', dtype=float)",
        "a.astype(bool, casting='safe')",
        "a + h, h + a, a + [1, 2, 3]",
        "a[1:] += a[:-1]; a[:, ::-1] += a; a",
        "[a + x for x in (1, 2, -3)], [a + a for a in (a[0], a[1], a[1, ::-1])]",
    ],
)
def test_edges(code):
    agree(code, {"a": np.arange(6, dtype=np.int32).reshape(2, 3)}, h=np.ones(3, np.int32))


def test_a_hosts_array_can_take_a_result():
    host = np.ones(3, np.int32)
    host += zl.to_device([1, 2, 3], np.int32)
    assert type(host) is np.ndarray and host.tolist() == [2, 3, 4]


def test_a_closed_array_takes_no_shortcut():
    array = zl.ones(3, np.int32)
    assert (array + array).tolist() == [2, 2, 2]
    array.close()
    with pytest.raises(ValueError, match="closed"):
        array + array


def test_devices_do_not_mix():
    if zl.Device().info.kind == "cpu":
        pytest.skip("needs a GPU or the simulator")
    with pytest.raises(ValueError, match="is not on"):
        zl.ones(3) + zl.ones(3, device="cpu")


@pytest.mark.parametrize(
    "code",
    ["np.sort(a)", "np.linalg.inv(a)", "np.add.at(a, 0, 1)", "np.subtract.reduce(a)", "a + np.longdouble(1)"],
)
def test_nothing_falls_back_to_the_host(code):
    with pytest.raises(TypeError, match=r"does not support .* get\(\), or use CuPy"):
        eval(code, {"np": np, "a": zl.ones((2, 2))})
