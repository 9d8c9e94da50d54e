"""Temporaries wait for nothing, and memory is never reused under work that still needs it.

A gate holds a stream up, so that whatever is not ordered behind it surely runs first.
"""

import contextlib
import gc
import os
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zl

SIZE = 60


@pytest.fixture
def ones():
    array = zl.ones(SIZE, np.int32)
    assert (array + 1 + 1).get()[0] == 3  # On a GPU, a kernel's first launch may wait for the device.
    return array


@contextlib.contextmanager
def held_up(stream):
    if os.environ.get("ZL_CHECK"):
        pytest.skip("after an allocation, a checked launch waits for all streams")
    gate, opener = zl.zeros(1, np.uint32, memory="pinned"), zl.Stream(independent=True)
    zl.after_value(gate, "equal", 1, stream=stream)
    try:
        yield
        assert not stream.is_done()
    finally:
        zl.write_value(gate, 1, stream=opener)
        zl.Device().wait()


def churn(ones, stream):
    """Overwrites whatever blocks of that size the pool would give the stream."""
    with stream.as_current():
        return [ones + 100 for _ in range(8)]


@pytest.mark.parametrize("independent", [None, False, True])
def test_temporaries_wait_for_nothing_and_are_reused(ones, independent):
    stream = zl.Stream.default() if independent is None else zl.Stream(independent=independent)
    addresses, total = set(), ones
    with stream, held_up(stream):
        for _ in range(20):
            total = total + 1 + 1
            addresses.add(total._address)
    assert total.tolist() == [41] * SIZE and len(addresses) <= 6


@pytest.mark.parametrize("use", ["operator", "kernel", "copy"])
def test_a_block_outlasts_its_use_in_another_stream(ones, use):
    source = "__global__ void move(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }"
    move, stream = zl.SourceModule(source).get_function("move"), zl.Stream(independent=True)
    seen, temporary = zl.zeros(SIZE, np.int32), ones + 1
    move(seen, ones, block=SIZE, stream=stream)
    zl.Device().wait()
    with held_up(stream):
        if use == "operator":
            with stream.as_current():
                seen = temporary + 0
        elif use == "kernel":
            move(seen, temporary, block=SIZE, stream=stream)
        else:
            seen.set(temporary, stream=stream)
        del temporary
        churn(ones, zl.Stream.default())
        zl.Stream.default().wait()
    assert seen.tolist() == [2] * SIZE


def test_an_empty_array_is_ready_for_any_stream(ones):
    other = zl.Stream(independent=True)
    with held_up(zl.Stream.default()):
        churn(ones, zl.Stream.default())
        fresh = zl.empty(SIZE, np.int32)
        fresh.fill(7, stream=other)
        other.wait()
    assert fresh.tolist() == [7] * SIZE


def test_reading_follows_the_operations_of_an_independent_stream(ones):
    with zl.Stream(independent=True) as stream:
        stream.call(lambda: time.sleep(0.05))
        assert (ones + 41).tolist() == [42] * SIZE


def test_a_graph_keeps_its_temporaries(ones):
    stream, graph, state = zl.Stream(), zl.Graph(), ones + 0
    with graph.capture(stream):
        state[...] = state + 1 + 1
    assert state.get()[0] == 1
    instance, others = graph.instantiate(), churn(ones, stream) + churn(ones, zl.Stream.default())
    del graph
    instance.launch(stream)
    instance.launch(stream)
    assert state.tolist() == [5] * SIZE and all(each.get()[0] == 101 for each in others)
    with pytest.raises(zl.ArgumentError, match="capturing"), zl.Graph().capture(stream):
        (state + 1).get()


class Foreign:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_an_exported_block_stays_with_its_importer(ones):
    shared = zl.from_dlpack(Foreign((ones + 1)[::2]))
    churn(ones, zl.Stream.default())
    assert shared.strides == (8,) and shared.tolist() == [2] * (SIZE // 2)


def test_threads_share_the_pool(ones):
    def count(step):
        with zl.Stream(independent=step % 2) if step > 1 else contextlib.nullcontext():
            total = ones
            for _ in range(30):
                total = total + step + 0
            return set(total.tolist())

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(count, range(4))) == [{1 + 30 * step} for step in range(4)]


def test_the_pool_gives_back_what_it_holds_when_memory_is_out(ones):
    pool = zl.Pool.default()
    gc.collect()
    used = pool.usage.used_bytes
    cycle = churn(ones, zl.Stream.default())
    cycle.append(cycle)
    del cycle
    assert pool.usage.reserved_bytes > used
    with pytest.raises(MemoryError):
        zl.empty(2**60, np.uint8, memory="pinned")
    assert pool.usage.reserved_bytes == pool.usage.used_bytes == used


def test_a_call_is_repeated_once_room_is_made():
    limited = zl.Pool(limit_bytes=1024)
    gc.disable()
    try:
        cycle = [limited.empty(1024, np.uint8)]
        cycle.append(cycle)
        del cycle
        assert limited.empty(1024, np.uint8).size == 1024
    finally:
        gc.enable()


def test_a_streams_blocks_go_back_when_it_and_its_arrays_are_gone(ones):
    with zl.Stream():
        result = ones + 1 + 1
    store = weakref.ref(result._owner.store)
    assert store().shelves[ones.nbytes]
    del result
    assert store() is None


def test_an_array_does_not_keep_the_streams_that_used_it(ones):
    temporary, first, owners = ones + 1, zl.Stream(independent=True), []
    with held_up(held := zl.Stream(independent=True)):
        first.after(held.record())
        with first.as_current():
            seen = temporary + 0
        del first
        for _ in range(30):
            with zl.Stream(independent=True) as stream:
                temporary + 0
            owners.append(weakref.ref(stream._owner))
        assert sum(owner() is not None for owner in owners) < 10
        del temporary
        churn(ones, zl.Stream.default())
        zl.Stream.default().wait()
    assert seen.tolist() == [2] * SIZE


def test_a_cycle_may_hold_a_stream_and_its_arrays(ones):
    pool, order = zl.Pool(), []

    class Last:
        def __del__(self):
            order.append("the cycle")

    gc.collect()
    used = zl.Pool.default().usage.used_bytes
    for make in lambda: [ones + 1 + 1, ones + 2], lambda: pool.empty(SIZE, np.int32):
        with (stream := zl.Stream()).as_current():
            cycle = [make(), Last()]
        cycle.append(cycle)
        free, arguments = stream._owner._release
        stream._owner._release = (
            lambda free=free, given=arguments: (order.append("the stream"), free(*given)),
            (),
        )
        del cycle, stream
        gc.collect()
    assert order == ["the cycle", "the stream"] * 2
    assert (pool.usage.used_bytes, zl.Pool.default().usage.used_bytes) == (0, used)
