"""Objects free themselves in any order, on any thread, and at exit."""

import copy
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zl


def is_allocated(address):
    return zl._memory.find(address) is not None


def test_memory_goes_with_its_last_user():
    with zl.zeros(8, np.int32) as array:
        address, view = array.data_ptr(), array[4:]
    assert is_allocated(address) and view.get().tolist() == [0] * 4
    del view
    assert not is_allocated(address)


def test_a_program_goes_with_its_last_kernel(compilation):
    program = zl.jit(compilation)
    address, count = program.get_variable("counter").data_ptr(), program.get_function("count")
    del program
    count(block=1)
    assert is_allocated(address)
    del count
    assert not is_allocated(address)


def test_every_order_of_release(ptx):
    code = zl.lower(ptx, zl.Device().target)
    for order in itertools.permutations(range(5)):
        program, x, stream = zl.load(code), zl.to_device([1, 2], np.float32), zl.Stream()
        result, kernel = x[:], program.get_function("scale_pairs")
        kernel(x, 1, 2, block=1, stream=stream)
        objects = dict(enumerate([program, kernel, x, stream, stream.record()]))
        del program, kernel, x, stream
        for index in order:
            del objects[index]
        assert result.get().tolist() == [2, 4]


def test_handles_do_not_copy():
    with pytest.raises(TypeError, match="only Array, Module and Code"):
        copy.deepcopy(zl.Event())


def test_a_callback_may_drop_memory_but_not_call_zl():
    arrays, errors = [zl.zeros(1, np.int8)], []
    address = arrays[0].data_ptr()

    def function():
        arrays.clear()
        try:
            zl.Device().wait()
        except RuntimeError as error:
            errors.append(str(error))

    with zl.Stream() as stream:
        stream.call(function)
    assert errors == ["a function that zl calls must not call zl"] and not is_allocated(address)


def test_threads_share_a_kernel(kernel):
    def work(factor):
        x = zl.to_device([1], np.float32)
        for _ in range(10):
            kernel("scale")(x, 1, factor, block=1)
        return x.item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(1, 5))) == [factor**10 for factor in range(1, 5)]


def test_exit_with_work_queued_and_objects_in_cycles(run_script):
    result = run_script("""
        stream, array = zl.Stream(), zl.zeros(4, np.float32)
        cycle = [program, stream, array, zl.Event(), zl.register(np.ones(4)), array.__dlpack__()]
        cycle.append(cycle)
        np.kept = zl.from_dlpack(np.ones(4)), zl.zeros(1, np.int8, memory="pinned").numpy()
        stream.call(lambda: print("called"))
        program.get_function("greet")(3, block=1, stream=stream)
    """)
    assert (result.stdout, result.stderr) == ("called\nhello 3\n", "")


def test_a_failure_that_nobody_waited_for_is_reported_at_exit(run_script):
    assert "n > 0" in run_script("program.get_function('require_positive')(0, block=1)").stderr
