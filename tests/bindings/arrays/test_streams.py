"""Work that names no stream keeps its order with the operations of a `with` block."""

import threading
import time

import numpy as np
import pytest
import zl

SOURCE = "__global__ void twice(float *x) { x[threadIdx.x] *= 2; }"


@pytest.fixture(scope="module")
def twice():
    kernel = zl.SourceModule(SOURCE).get_function("twice")
    kernel(zl.ones(4, np.float32) + 1, block=4)  # On a GPU, a first launch may wait for the device.
    zl.Device().wait()
    return kernel


def delay(stream):
    stream.call(lambda: time.sleep(0.05))


@pytest.mark.parametrize("how", ["kernel", "graph"])
def test_a_launch_follows_the_operations(twice, how):
    x, graph = zl.ones(4, np.float32), zl.Graph()
    graph.add_kernel(twice, x, block=4)
    instance = graph.instantiate()
    with zl.Stream(independent=True) as stream:
        delay(stream)
        x += 1
        twice(x, block=4) if how == "kernel" else instance.launch()
    assert x.tolist() == [4] * 4


def test_the_first_operation_follows_the_launches(twice):
    x = zl.ones(4, np.float32)
    with zl.Stream(independent=True):
        delay(zl.Stream.default())
        twice(x, block=4)
        x += 1
    assert x.tolist() == [3] * 4


def test_a_block_with_no_operations_diverts_no_launch(twice):
    x, gate = zl.ones(4, np.float32), threading.Event()
    with zl.Stream(independent=True) as stream:
        stream.call(lambda: gate.wait(60))
        twice(x, block=4)
        seen = x.tolist()
        gate.set()
    assert seen == [2] * 4


def test_a_capture_takes_a_launch(twice):
    x, graph = zl.ones(4, np.float32), zl.Graph()
    with graph.capture(zl.Stream(independent=True)):
        twice(x, block=4)
        x += 1
    assert x.tolist() == [1] * 4
    graph.instantiate().launch()
    assert x.tolist() == [3] * 4


def test_a_replay_updates_a_scalar_in_place():
    total, graph = zl.ones(4, np.float32).sum(), zl.Graph()
    with graph.capture(zl.Stream()):
        total += 1
    instance = graph.instantiate()
    instance.launch()
    instance.launch()
    assert total.item() == 6


def test_a_stream_serves_many_blocks():
    x, stream, gate = zl.ones(4, np.float32), zl.Stream(independent=True), threading.Event()
    with stream:
        with stream:
            x += 1
        assert zl._stream.current_stream(x.device) is stream
    stream.call(lambda: gate.wait(60))
    with stream.as_current():
        x += 1
    was_done = stream.is_done()
    gate.set()
    stream.wait()
    assert not was_done and x.tolist() == [3] * 4
    stream.close()
    with pytest.raises(ValueError, match="closed"), stream:
        pass


def test_a_timer_takes_the_stream_of_the_operations():
    x = zl.ones(4, np.float32)
    if x.device.info.kind != "cpu":
        pytest.skip("only the CPU's clock surely counts a host function")
    with zl.Stream(independent=True) as stream, zl.Timer() as timer:
        x += 1
        delay(stream)
    assert timer.milliseconds > 40
