"""Views and indexing, against NumPy."""

import numpy as np
import pytest
import zl
from twins import DTYPES, agree, strided, values


def basic_index(rng, rank):
    def part():
        bounds = (rng.choice([None, None, rng.integers(-6, 7)]) for _ in "ab")
        return (
            int(rng.integers(-4, 4)) if rng.random() < 0.25 else slice(*bounds, rng.choice([1, 1, 2, -1, -3]))
        )

    parts = [part() for _ in range(rng.integers(rank + 1))]
    for extra in rng.choice([None, None, ...], rng.integers(3)):
        parts.insert(rng.integers(len(parts) + 1), extra)
    return tuple(parts)


def random_view(rng, shape):
    rank = len(shape)
    factors = rng.permutation([int(np.prod(shape[: rank // 2])), int(np.prod(shape[rank // 2 :])), 1])
    axis = rng.integers(-rank - 1, rank + 1)
    return rng.choice(
        [
            f"a[{basic_index(rng, rank)}]".replace("np.int64", ""),
            f"a.transpose({rng.permutation(rank).tolist()})",
            f"a.reshape({factors.tolist()}, copy=False)",
            f"a.reshape(-1, {rng.integers(1, 5)}, copy=False)",
            f"np.moveaxis(a, {axis}, 0)",
            f"np.expand_dims(a, {axis})",
            f"np.flip(a, {axis})",
            f"a.swapaxes(0, {axis})",
            f"a.diagonal({axis})",
            f"np.broadcast_to(a, {(2, *(3 if size == 1 else size for size in shape))})",
            "a.squeeze()",
            "a.T",
            "a.mT",
        ]
    )


def test_chains_of_views_have_numpys_layout(rng):
    """It reads no element, and so needs no kernel."""
    first_host, first = np.empty((4, 6, 5), np.int16), zl.empty((4, 6, 5), np.int16)
    refusals = 0
    for _ in range(300):
        host, array = first_host, first
        for _ in range(4):
            code = random_view(rng, host.shape)
            try:
                viewed = eval(code, {"np": np, "a": host})
            except (IndexError, ValueError) as error:
                refusals += 1
                with pytest.raises(type(error)):
                    eval(code, {"np": np, "a": array})
                continue
            if not isinstance(viewed, np.ndarray):
                break
            host, array = viewed, eval(code, {"np": np, "a": array})
            flags = host.flags.c_contiguous, host.flags.f_contiguous, host.flags.writeable
            assert (array.shape, tuple(array.flags)) == (host.shape, flags), code
            if host.size:
                assert array._address - first._address == host.ctypes.data - first_host.ctypes.data, code
                steps = zip(host.shape, host.strides, array.strides, strict=True)
                assert all(size == 1 or theirs == ours for size, theirs, ours in steps), code
    assert 50 < refusals < 600


@pytest.mark.one_in(7)
@pytest.mark.parametrize("dtype", [*DTYPES, "i1,f8", "S3"])
def test_slices_are_read_and_written(rng, dtype):
    host = np.frombuffer(rng.bytes(120 * np.dtype(dtype).itemsize), np.uint8) % 2
    host = host.view(dtype).reshape(4, 6, 5)
    for _ in range(12):
        index = basic_index(rng, 3)
        agree("a[i]", {"a": host}, i=index)
        agree("a[i] = a[::-1, ::-1][i]; a", {"a": host}, i=index)
        agree("a[i] = b; a", {"a": host}, i=index, b=host[1, 2, 3])


@pytest.mark.one_in(12)
@pytest.mark.parametrize("case", range(60))
def test_arrays_and_masks_as_indices(rng, case):
    host = strided(rng, values(rng, (4, 3, 5, 2), rng.choice(["int32", "int32", "complex128", "uint8"])))
    indices, parts, axis = {}, [], 0
    while axis < 4 and (not indices or rng.random() < 0.7):
        kind, name, size = rng.integers(7), f"i{len(parts)}", host.shape[axis]
        if kind < 3:
            shape = [(3,), (2, 1), (), (2, 3)][rng.integers(4)]
            indices[name] = np.asarray(rng.integers(-size, size + (rng.random() < 0.1), shape))
        elif kind == 3:
            indices[name] = rng.random(host.shape[axis : axis + rng.integers(3)]) < np.array(0.5)
            indices[name] = np.asarray(indices[name])
            axis += indices[name].ndim - 1
        parts.append(name if kind < 4 else ["::-1", "1", "None"][kind - 4])
        axis += kind != 6
    index = f"[{', '.join(parts)},]"
    on_device = {name: each for name, each in indices.items() if rng.random() < 0.6}
    arrays, shared = (
        {"a": host, **on_device},
        {name: indices[name] for name in indices if name not in on_device},
    )
    picked = agree(f"a{index}", arrays, **shared)
    if not isinstance(picked, Exception):
        agree(f"a{index} = b; a", arrays | {"b": values(rng, picked.shape, host.dtype)}, **shared)
        agree(f"a{index} = 3; a", arrays, **shared)


@pytest.mark.parametrize(
    "code",
    [
        "a[3]",
        "a[0, 0, 0]",
        "a[..., ...]",
        "a[1.0]",
        "a['x']",
        "a[[3]]",
        "a[[0, 1], [0, 1, 2]]",
        "a[[True, False]]",
        "a[[]]",
        "a[::0]",
        "a[0] = np.zeros(3); a",
        "a[:, 1:] = a[:, :-1]; a",
        "a[0] = np.ones((1, 1, 4), int); a",
        "a.reshape(5, -1)",
        "a.T.reshape(-1, copy=False)",
        "a.transpose(0, 0)",
        "a.transpose(0)",
        "a.swapaxes(0, 2)",
        "a.squeeze(0)",
        "a.T.view(np.int64)",
        "np.broadcast_to(a, (2, 3, 4))[0] = 1; a",
        "len(a[0, 0])",
        "bool(a)",
        "a.item()",
        "a.item(5), a.item(1, -1), int(a[1, 1]), float(a[1, 2]), [7, 8, 9, 10][a[0, 1]]",
        "f'{a[2, 2]:03}', str(a)",
    ],
)
def test_edges(code):
    agree(code, {"a": np.arange(12, dtype=np.int32).reshape(3, 4)})


@pytest.mark.parametrize(
    "code",
    [
        "x = a[0, 1]; x += 1; x",
        "x = a[0, 1, ...]; x += 1; x",
        "a[0, 1] += 1; a",
        "x = y = a.sum(); x += 1; x, y",
        "x = y = a.sum(); x **= 2; x, y",
        "x = a.sum(); x /= 8; x",
        "x = y = np.zeros_like(a, shape=()); x += 1; y",
        "len(set(a[0]) | {0, 1, 2, 3} | set(a[0])), {a.sum(): 1}[a.sum().item()]",
    ],
)
def test_what_numpy_gives_as_a_scalar_is_a_value(code):
    agree(code, {"a": np.arange(12, dtype=np.int32).reshape(3, 4)})


def test_orders_follow_the_memory(rng):
    for _ in range(6):
        host = strided(rng, values(rng, (2, 3, 2), "int32"))
        for view in "a", "a.T", "np.broadcast_to(a[:, :1], (2, 2, 3, 2))":
            agree(f"b = {view}; b.ravel('K'), b.flatten('a'), b.reshape(-1, order='A')", {"a": host})
    agree("a.tobytes('F'), a.T.copy('A').flags.f_contiguous", {"a": np.arange(6).reshape(2, 3)})
    for call in "ravel('X')", "reshape(-1, order='K')", "copy('X')", "astype(float, 'X')":
        assert isinstance(agree(f"a.{call}", {"a": host}), ValueError)


def test_fields_and_parts_are_views():
    records = np.zeros(4, [("flag", "u1"), ("point", "f4", 2)])
    agree("a['point'][1:, 1] = 7; a['flag'] = 1; a, a['point']", {"a": records})
    agree("a.real = 5; a.imag[::2] = 1; a, a.real, a.imag", {"a": np.arange(4, dtype=np.complex64)})


def test_a_strided_view_is_never_read_as_dense():
    kernel = zl.SourceModule("__global__ void clear(float *x) { *x = 0; }").get_function("clear")
    square = zl.ones((4, 4), np.float32)
    kernel(square[1], block=1)  # The next launches take the fast path.
    for view in square.T, square[::2], square[0, ::-1], np.broadcast_to(square[0], (4, 4)):
        for use in (
            lambda view: kernel(view, block=1),
            lambda view: zl.TensorMap(view, [1] * view.ndim),
            zl.Array.data_ptr,
            zl.Texture,
            zl.share,
        ):
            with pytest.raises(ValueError, match="not C-contiguous"):
                use(view)


def test_textures_copy_the_elements_of_a_view():
    if zl.Device().info.kind == "cuda":
        pytest.skip("zl makes no textures on NVIDIA's GPUs")
    host, texels = np.arange(16, dtype=np.int32).reshape(4, 4), zl.TextureArray((2, 4), np.int32)
    square = zl.to_device(host)
    texels.set(square[::2])
    texels.copy_to(square[1::2])
    assert square.tolist() == host[[0, 0, 2, 2]].tolist()
