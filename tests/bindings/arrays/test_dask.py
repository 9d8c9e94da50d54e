"""Arrays pickle and copy, and serve as the chunks of a Dask array."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
import zl
from twins import assert_same

HOST = np.random.default_rng(1).uniform(-1, 1, (6, 8))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda array: pickle.loads(pickle.dumps(array))]
)
def test_a_duplicate_has_its_own_memory(duplicate):
    array = zl.to_device(HOST)
    twin = duplicate(array[::2])
    array.fill(0)
    assert twin.device is array.device
    assert_same(twin, HOST[::2])


def test_another_process_unpickles_an_array():
    script = "import pickle, sys; a = pickle.load(sys.stdin.buffer); print(a.device.name, a.tolist())"
    output = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(zl.to_device([1, 2])))
    assert output.decode() == f"{zl.Device().name} [1, 2]\n"


def test_tokens_and_sizes():
    from dask.base import tokenize
    from dask.sizeof import sizeof

    array = zl.to_device(HOST)
    assert tokenize(array) == tokenize(array.copy()) != tokenize(array.reshape(8, 6))
    assert tokenize(array[0]) != tokenize(array[1])
    assert 0 <= sizeof(zl.empty(1 << 20, np.uint8)) - (1 << 20) < 1000


@pytest.mark.one_in(5)
@pytest.mark.parametrize(
    "code",
    [
        "x",
        "(x * 2 + 1).sum()",
        "np.exp(x).mean(0)",
        "x.std(1), x.var()",
        "x.min(), x.max(0), (x > 0).any(), (x > -2).all(1), x.prod(0)",
        "x.argmax(), x.argmin(1)",
        "x.cumsum(1), x.cumprod(0)",
        "x @ x.T, x.T.dot(x[:, 0])",
        "x + a, a * x, x - x.mean(0), np.add(a, x)",
        "x[1:5, ::-2].T, x[[4, 0, 1]], x[:, 3], x[x > 0]",
        "x.reshape(6, 2, 4), x.rechunk((2, 8)), x.ravel(), x.astype(np.float32)",
        "da.concatenate([x, x], 1), da.stack([x, x]), da.where(x > 0, x, 0), da.clip(x, 0, 0.5), x.round(1)",
        "da.zeros_like(x), da.ones_like(x), da.full_like(x, 3), da.tril(x)",
        "x.map_overlap(lambda b: b + np.roll(b, 1, 0), depth=1, boundary='reflect')",
        "da.fft.rfft(x.rechunk((3, 8))), da.nansum(x), da.nanmean(x), da.nanmax(x, 0), da.linalg.norm(x)",
    ],
)
def test_dask_computes_on_the_device(code):
    import dask
    import dask.array as da

    def computed(array):
        return dask.compute(eval(code, {"np": np, "da": da, "a": array, "x": da.from_array(array, (4, 3))}))

    assert_same(computed(zl.to_device(HOST)), computed(HOST), ulps=100)
