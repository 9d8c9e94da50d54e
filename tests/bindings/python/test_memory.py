"""Pools, virtual memory, sharing, peers and values."""

import os
import pickle

import numpy as np
import pytest
import zl


def test_a_pool_reuses_memory_in_its_stream():
    pool, stream = zl.Pool(limit_bytes=4096), zl.Stream()
    first = pool.empty(256, np.int32, stream=stream)
    address, view = first.data_ptr(), first[1:]
    del first
    assert pool.usage.used_bytes == 1024
    del view
    second = pool.empty(256, np.int32, stream=stream)
    second.fill(3, stream=stream)
    assert second.data_ptr() == address and (second.get() == 3).all()
    with pytest.raises(zl.OutOfMemoryError):
        pool.empty(1000, np.int32)
    del second
    zl.Device().wait()
    assert pool.usage == zl.PoolUsage(0, 0, 1024, 1024)


def test_a_range_grows_in_place():
    page = zl.Device().info.mapping_granularity
    addresses, memory = zl.AddressRange(4 * page), zl.Physical(page, exportable=True)
    addresses.map(0, memory)
    both = addresses.array(2 * page // 4, np.int32)
    with pytest.raises(zl.ArgumentError, match="past the last mapping"):
        both.fill(0)
    addresses.map(page, zl.Physical(page))
    both.set(np.arange(both.size))
    descriptor = memory.export()
    addresses.map(3 * page, zl.Physical.from_descriptor(descriptor, page), "read")
    os.close(descriptor)
    assert addresses.array(3, np.int32, 3 * page).get().tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="outside a range"):
        addresses.unmap(page, 4 * page)
    addresses.close()
    assert (both.get() == np.arange(both.size)).all()


def test_another_process_uses_an_array_and_an_event(run_script):
    values, event = zl.to_device([1, 2, 3, 4], np.int32), zl.Event(shared=True).record()
    message = pickle.dumps((zl.share(values[1:]), event.share()))
    done = run_script(f"""
        import pickle
        named, ticket = pickle.loads({message!r})
        event, array = zl.Event.open(ticket), named.open()
        event.wait()
        print(array.get())
        array[1:].fill(9)
    """)
    assert done.stdout == "[2 3 4]\n"
    assert values.get().tolist() == [1, 2, 9, 9]
    with pytest.raises(zl.UnsupportedError, match="its own"):
        zl.share(values).open()


def test_a_kernel_uses_a_peers_memory(gpu, run_script, monkeypatch):
    monkeypatch.setenv("ZL_SIM_GPUS", "2")
    done = run_script("""
        kernel = zl.SourceModule("__global__ void answer(int *x) { *x = 42; }").get_function("answer")
        far = zl.zeros(1, np.int32, device="hip:1")
        kernel(zl.Peering("hip:0", "hip:1").view(far), block=1)
        print(zl.peer_info("hip:0", "hip:1").can_access, far.get())
    """)
    assert done.stdout == "True [42]\n"


def test_a_stream_waits_for_a_value():
    values, waiter, writer = zl.zeros(2, np.int64), zl.Stream(independent=True), zl.Stream(independent=True)
    zl.after_value(values[:1], "equal", -1, stream=waiter)
    zl.write_value(values[1:], 1 << 40, stream=waiter)
    assert not waiter.is_done()
    zl.write_value(values[:1], -1, stream=writer)
    waiter.wait()
    assert values.get().tolist() == [-1, 1 << 40]
    with pytest.raises(TypeError, match="one integer"):
        zl.write_value(values, 1)
