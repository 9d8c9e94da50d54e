"""The device array, held against NumPy."""

import gc
import weakref

import numpy as np
import pytest
import zl

HOST = np.arange(60, dtype=np.int32).reshape(3, 4, 5)


@pytest.mark.parametrize("memory", ["device", "pinned", "managed"])
@pytest.mark.parametrize(
    "host",
    [HOST, HOST.T, HOST[:0], np.float64(2.5), HOST.astype(">i4"), np.ones(3, "i1,f8"), np.array([1j])],
    ids=["plain", "transposed", "empty", "scalar", "big-endian", "records", "complex"],
)
def test_round_trip(host, memory):
    array = zl.to_device(host, memory=memory)
    assert (array.shape, array.size, array.nbytes, array.memory) == (
        host.shape,
        host.size,
        host.nbytes,
        memory,
    )
    np.testing.assert_array_equal(np.asarray(array.copy()), host)
    np.testing.assert_array_equal(zl.zeros(host.shape, array.dtype, memory=memory), np.zeros_like(host))


def test_a_rectangle_is_read_and_written():
    array, changed, index = zl.to_device(HOST), HOST.copy(), np.s_[1, 1:3, 2:5]
    np.testing.assert_array_equal(array.get(index=index), HOST[index], strict=True)
    for value in -1, 0x01020304, -HOST[index]:
        changed[index] = value
        array.set(value, index=index)
        np.testing.assert_array_equal(array.get(), changed)


@pytest.mark.parametrize(
    ("dtype", "value"), [("u1", 7), ("f2", 1.5), ("f4", -0.0), ("f8", 0.1), ("i8", -1), ("S3", b"abc")]
)
def test_fill(dtype, value):
    array = zl.zeros(6, dtype)
    array[1:4].fill(value)
    expected = np.zeros(6, dtype)
    expected[1:4] = value
    assert array.get().tobytes() == expected.tobytes()


def test_overlapping_copies():
    array = zl.to_device(range(1000), np.int32)
    array[1:] = array[:-1]
    assert array.get().tolist() == [0, *range(999)]


def test_views_share_memory():
    array = zl.to_device(HOST)
    assert array[1, 2].data_ptr() == array.data_ptr() + 4 * 30
    array.reshape(-1, 10)[0].view(np.uint8)[:4] = 255
    assert (array[0, 0, 0].item(), len(array), array.ndim) == (-1, 3, 3)


@pytest.mark.parametrize(
    ("action", "kind"),
    [
        (lambda array: array.reshape(7, -1), ValueError),
        (lambda array: array.view(np.float64), ValueError),
        (lambda array: array.set(np.zeros(7)), ValueError),
        (lambda array: array.set(array[:2]), ValueError),
        (lambda array: array.get(np.zeros(HOST.shape, np.int64)), ValueError),
        (lambda array: array.get(np.zeros(HOST.shape[::-1], np.int32).T), ValueError),
        (lambda _: zl.empty(-1, np.int8), ValueError),
        (lambda _: zl.empty((2**40, 2**40), np.int8), ValueError),
        (lambda _: zl.empty(2**60, np.int8), MemoryError),
        (lambda _: zl.empty(1, object), TypeError),
        (lambda _: zl.empty(1, np.int8, memory="shared"), ValueError),
        (lambda _: zl.register(HOST.T), ValueError),
    ],
)
def test_refusals(action, kind):
    with pytest.raises(kind):
        action(zl.to_device(HOST))


@pytest.mark.parametrize("memory", ["pinned", "managed"])
def test_the_host_shares_pinned_and_managed_memory(kernel, memory):
    array = zl.empty(4, np.float32, memory=memory)
    array.numpy()[:] = 3
    kernel("scale")(array, 2, 2, block=4)
    view = array.numpy()
    del array
    assert view.tolist() == [6, 6, 3, 3]


def test_the_host_cannot_touch_a_gpus_memory(gpu):
    with pytest.raises(ValueError, match="cannot touch"):
        zl.zeros(1, np.int8).numpy()


def test_registered_memory(kernel):
    host = np.ones(4, np.float32)
    whole, part = zl.register(host), zl.register(host[2:])
    del whole
    kernel("scale")(part, 2, 5, block=4)
    assert part.numpy().tolist() == [5, 5] and host.tolist() == [1, 1, 5, 5]


def test_dlpack_with_numpy(compilation):
    host = np.ones(4, np.float32)
    alive, array = weakref.ref(host), zl.from_dlpack(host)
    zl.jit(compilation, "cpu").get_function("scale")(array, 4, 2, block=4)
    back = np.from_dlpack(array[1:])
    assert back.tolist() == [2, 2, 2] and np.shares_memory(back, host)
    del host, array
    assert alive() is not None
    del back
    gc.collect()
    assert alive() is None
    backwards = zl.from_dlpack(HOST[::-1].T)
    assert backwards.strides == HOST[::-1].T.strides and np.array_equal(
        np.from_dlpack(backwards), HOST[::-1].T
    )


def test_overlapping_views_can_be_imported():
    host, pinned = np.arange(8), zl.to_device([1, 2], memory="pinned").numpy()
    views = host[2:5], host[4:], host, host[:0], pinned
    arrays = [zl.from_dlpack(view) for view in views]
    assert [array.get().tolist() for array in arrays] == [view.tolist() for view in views]


class Foreign:
    """Another library's array, as far as DLPack can tell."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_dlpack_on_a_gpu(gpu, kernel):
    original = zl.to_device([1, 2, 3], np.float32)
    address = original.data_ptr()
    assert original.__dlpack_device__() == ({"hip": 10, "cuda": 2}[gpu.info.kind], gpu.info.index)
    with pytest.raises((BufferError, RuntimeError), match="device"):
        np.from_dlpack(original)
    shared = zl.from_dlpack(Foreign(original))
    del original
    assert (shared.device, shared.data_ptr(), shared.shape, shared.dtype) == (gpu, address, (3,), np.float32)
    kernel("scale")(shared, 3, 2, block=3)
    assert shared.get().tolist() == [2, 4, 6]


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs NumPy 2.1")
def test_dlpack_copies_on_request():
    array = zl.to_device(HOST)
    copy = np.from_dlpack(array, device="cpu", copy=True)
    array.fill(0)
    np.testing.assert_array_equal(copy, HOST)


def test_the_cuda_array_interface_exists_only_for_cuda_memory(run_script, build):
    assert hasattr(zl.to_device(HOST), "__cuda_array_interface__") == (zl.Device().info.kind == "cuda")
    run_script(f"""
        import ctypes
        driver = ctypes.CDLL("{build}/compat/libcuda.so.1")
        array, host = zl.to_device([5, 6]), np.zeros(2, int)
        interface, context = array.__cuda_array_interface__, ctypes.c_void_p()
        assert (interface["shape"], interface["typestr"]) == ((2,), "<i8")
        assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
        assert driver.cuCtxSetCurrent(context) == 0
        address = ctypes.c_uint64(interface["data"][0])
        assert driver.cuMemcpyDtoH_v2(host.ctypes, address, ctypes.c_size_t(16)) == 0
        assert host.tolist() == [5, 6]
    """)
