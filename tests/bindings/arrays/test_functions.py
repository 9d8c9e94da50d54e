"""NumPy's functions, the makers of arrays and random numbers."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import zl
from twins import agree, assert_same, strided, values

LINES = Path(__file__).with_name("functions.txt").read_text().splitlines()[1:]


@pytest.mark.one_in(16)
@pytest.mark.parametrize("code", LINES)
def test_functions(rng, code):
    kinds = {"x": "float32", "y": "float32", "i": "int32", "m": "bool", "z": "complex64"}
    arrays = {name: values(rng, (4, 5), dtype) for name, dtype in kinds.items()}
    arrays |= {"v": values(rng, 5, "float32"), "t": values(rng, (2, 4, 5), "float32")}
    arrays = {name: strided(rng, each) for name, each in arrays.items()}
    arrays |= {"w": values(rng, (2,) * 10, "int32"), "u": np.ones(5, [("flag", "u1"), ("x", "f4")])}
    used = set(compile(code, "", "exec").co_names)
    agree(
        code, {name: arrays[name] for name in arrays if name in used}, ulps=200, h=values(rng, 5, "float32")
    )


@pytest.mark.one_in(4)
@pytest.mark.parametrize(
    "call",
    [
        "ones((2, 3))",
        "ones(2, bool)",
        "full((2, 3), 0.1)",
        "full((2, 3), [1, 2, 3], np.uint8)",
        "full(100_000, 1 + 2j)",
        "arange(7)",
        "arange(0)",
        "arange(2**62, 2**62 + 9, 2)",
        "arange(10, -10, -3, np.int8)",
        "arange(9, 0, -2, np.uint8)",
        "arange(0.1, 7, 0.3)",
        "arange(0.1, 7, 0.3, np.float32)",
        "arange(0, 5, 0.5, int)",
        "arange(3000, dtype=np.float16)",
        "linspace(0, 1)",
        "linspace(-3, 7.7, 31, False, dtype=np.float32)",
        "linspace(0, 10, 4, dtype=int)",
        "linspace(1, 2j, 5)",
        "linspace(3, 4, 1)",
        "linspace(3, 3, 4)",
        "eye(3)",
        "eye(3, 5, 1, np.int16)",
        "eye(3, k=-4)",
        "identity(2, complex)",
        "asarray([[1, 2.5]])",
        "zeros_like([1, 2])",
        "ones_like(np.zeros(3), np.int8)",
    ],
)
def test_makers(call):
    assert_same(eval(f"zl.{call}"), eval(f"np.{call}"))


@pytest.mark.one_in(4)
@pytest.mark.parametrize(
    ("call", "mean", "deviation"),
    [
        ("random(n)", 0.5, 12**-0.5),
        ("uniform(-1, 5, n, np.float32)", 2, 3**0.5),
        ("normal(3, 2, n)", 3, 2),
        ("normal(np.full(n, 7), zl.ones(n))", 7, 1),
        ("lognormal(0, 0.5, n)", 1.1331, 0.6039),
        ("exponential(2, n)", 2, 2),
        ("poisson(9, n)", 9, 3),
        ("integers(-2, 3, n, np.int8)", 0, 2**0.5),
        ("integers(3 << 62, size=n, dtype=np.uint64)", 3 << 61, (3 << 62) * 12**-0.5),
        ("choice([1, 5], n)", 3, 2),
    ],
)
def test_distributions(call, mean, deviation):
    drawn = eval(f"zl.random.default_rng(1).{call}", {"zl": zl, "np": np, "n": 4000}).get().astype(float)
    assert drawn.shape == (4000,)
    np.testing.assert_allclose([drawn.mean(), drawn.std()], [mean, deviation], atol=0.08 * deviation)


def test_a_seed_decides_the_numbers():
    first, second = zl.random.default_rng(5), zl.random.default_rng(5)
    drawn = first.random(9).tolist()
    assert drawn == second.random((3, 3)).ravel().tolist()
    copy, children = pickle.loads(pickle.dumps(first)), first.spawn(2)
    later = [tuple(each.random(9).tolist()) for each in (first, copy, *children)]
    assert later[0] == later[1] and len({tuple(drawn), *later}) == 4
    zl.random.seed(5)
    assert zl.random.rand(9).tolist() == drawn


def test_a_graph_draws_anew_at_each_replay():
    stream, graph = zl.Stream(), zl.Graph()
    with graph.capture(stream):
        drawn = zl.random.default_rng(1).random(7)
    instance = graph.instantiate()
    replays = [instance.launch(stream) or drawn.get() for _ in range(2)]
    assert (replays[0] != replays[1]).all()


@pytest.mark.parametrize(
    "call", ["normal(0, -1)", "integers(3, 3)", "integers(300, dtype='u1')", "uniform([1, 2], 3, 3)"]
)
def test_bad_parameters_of_a_distribution(call):
    with pytest.raises(ValueError):
        eval(f"zl.random.default_rng().{call}")
