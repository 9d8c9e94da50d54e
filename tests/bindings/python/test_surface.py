"""The names that the package offers, and what it says to an argument of the wrong type."""

import numpy as np
import pytest
import zl

SOURCE = "__global__ void answer(int *x) { *x = 42; }"


def offered(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_only_intended_names_are_offered(ptx_path):
    assert offered(zl) == set(zl.__all__)
    assert offered(zl.cache) == set(zl.cache.__all__)
    assert offered(zl.ops) == set(zl.ops.__all__)
    assert offered(zl.random) == set(zl.random.__all__)
    assert offered(zl.In(np.zeros(1))) == set()
    assert offered(zl.jit(ptx_path).get_function("scale_pairs")).isdisjoint({"args", "func", "keywords"})


MISTAKES = {
    "zl.merge([code])": r"write merge\(\*items\)",
    "zl.merge(module)": "merge takes an object of type Code, not Module",
    "zl.link([module])": r"write link\(\*items\)",
    "zl.link(code)": "expected text or bytes, not Code",
    "zl.load(module)": "expected text or bytes, not Module",
    "zl.load(code).get_function(0)": "type str, not int",
    "zl.Code(bytes(code))": "no public constructor: use zl.lower or zl.open_code",
    "zl.Module(str(module))": "no public constructor: use zl.parse",
    "zl.Stream().after(zl.Stream())": "type Event, not Stream",
    "zl.Stream().call(None)": "takes a function",
    "zl.Event().record(0)": "type Stream, not int",
    "zl.Event().milliseconds_until(None)": "type Event, not NoneType",
    "zl.Timer(zl.Device())": "type Stream, not Device",
    "zl.to_device([1], stream=1)": "type Stream, not int",
    "zl.to_device([1]).get(stream=1)": "type Stream, not int",
    "zl.to_device([1]).get([0])": "type ndarray, not list",
    "zl.register([1])": "type ndarray, not list",
    "zl.from_dlpack([1])": "DLPack's methods, not list",
    "zl.compile_cuda('', defines=['A'])": "takes a dict, not list",
    "zl.compile_cuda('', fast=True)": r"^compile_cuda\(\) .* 'fast'",
    "zl.SourceModule('', fast=True)": r"^SourceModule\(\) .* 'fast'",
    "zl.jit(module, fast=True)": r"^jit\(\) .* 'fast'",
    "zl.lower(module, 'cpu', fast=True)": r"^lower\(\) .* 'fast'",
    "zl.emit(module, 'cpu', 'object', fast=True)": r"^emit\(\) .* 'fast'",
    "zl.lower_llvm('', fast=True)": r"^lower_llvm\(\) .* 'fast'",
    "zl.cache.fill(module, 'cpu', fast=True)": r"^fill\(\) .* 'fast'",
}


@pytest.mark.parametrize(("call", "message"), MISTAKES.items(), ids=list(MISTAKES))
def test_a_mistake_is_a_type_error(ptx_path, call, message):
    module = zl.parse(ptx_path)
    code = zl.lower(module, zl.Device().target) if "code" in call else None
    with pytest.raises(TypeError, match=message):
        eval(call, {"zl": zl, "module": module, "code": code})


def test_a_source_module_takes_the_options_of_jit():
    x = np.zeros(1, np.int32)
    kernel = zl.SourceModule(SOURCE, name="answer.cu", isolated=True, general=True).get_function("answer")
    kernel(zl.Out(x), block=1)
    assert x[0] == 42
    assert not kernel.prepare(1).specialized


def test_hsaco_is_another_name_for_object(ptx_path):
    assert zl.emit(ptx_path, "gfx1100", "hsaco") == zl.emit(ptx_path, "gfx1100", "object")
