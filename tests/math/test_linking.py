"""A module that calls __nv_* functions gets them on every way to a launch, and gets nothing else."""

import ctypes as c
import re

import numpy as np
import programs
import pytest
import zl
from calls import HEADER, declaration, module_of, run
from catalogue import FUNCTIONS
from programs import BUILD, SAXPY, setting, write

LIBRARY = (BUILD / "lib/lower/math.ptx").read_text()
BODIES = dict(re.findall(r" (__nv_\w+)\(\n(.*?)\n}\n", LIBRARY, re.S))
X = np.array([0.5, -3, 1e22])


def named(*names):
    return [next(each for each in FUNCTIONS if each.name == f"__nv_{name}") for name in names]


SINE = module_of(named("sin"))
OWN_SINE = """.func (.param .b64 r) __nv_sin(.param .b64 x) {
.reg .f64 %x; ld.param.f64 %x, [x]; add.f64 %x, %x, %x; st.param.f64 [r], %x; }
"""


def results(program):
    return run(program.get_function("run"), named("sin"), [[X]])[0][0]


def assert_sines(found):
    np.testing.assert_array_max_ulp(found, np.sin(X), 2)


def test_the_library_has_all_that_clang_declares_and_all_is_tested():
    headers = programs.run(setting("ZL_CLANG"), "-print-resource-dir").stdout.strip()
    with open(f"{headers}/include/__clang_cuda_libdevice_declares.h") as header:
        declared = set(re.findall(r"\b__nv_\w+", header.read()))
    assert len(declared) > 400
    assert declared <= set(BODIES) == {each.name for each in FUNCTIONS}


def test_only_the_fast_forms_have_instructions_that_devices_may_round_differently():
    loose = re.compile(r"\.approx|\.full|\.ftz|\b(add|sub|mul)\.f(32|64)")
    found = {name for name, body in BODIES.items() if loose.search(body)}
    assert found == {each.name for each in FUNCTIONS if each.is_approximate}


@pytest.mark.parametrize("option", ["isolated", "checked", "unoptimized"])
def test_the_jit_links_it(option):
    assert_sines(results(zl.jit(SINE, **{option: True})))


@pytest.mark.parametrize("isolated", [False, True])
def test_saved_code_holds_it(isolated):
    assert_sines(results(zl.load(bytes(zl.lower(SINE, "gfx1100", isolated=isolated)), "hip")))


def test_the_ptx_in_saved_code_holds_it():
    code = zl.merge(zl.lower(SINE, "gfx902"), zl.lower(SINE, "ptx"))
    assert_sines(results(zl.load(bytes(code), "hip")))


def test_ir_that_is_handed_back_holds_it():
    assert_sines(results(zl.load(zl.lower_llvm(zl.emit(SINE, "cpu", "llvm_text")))))


def test_an_outline_gets_it():
    padded = SINE.replace("mad.wide", "// " + "padding " * 40000 + "\nmad.wide")
    assert_sines(results(zl.jit(zl.outline(padded))))


def test_the_drop_in_links_it():
    cuda = c.CDLL(str(BUILD / "compat/libcuda.so.1"))
    context, module, kernel, rows = (c.c_void_p() for _ in range(4))
    table, stride = np.array([X, 0 * X]), c.c_uint64(X.nbytes)
    arguments = (c.c_void_p * 2)(c.addressof(rows), c.addressof(stride))
    statuses = [
        cuda.cuInit(0),
        cuda.cuCtxCreate_v2(c.byref(context), 0, 0),
        cuda.cuModuleLoadData(c.byref(module), SINE.encode()),
        cuda.cuModuleGetFunction(c.byref(kernel), module, b"run"),
        cuda.cuMemAlloc_v2(c.byref(rows), c.c_size_t(table.nbytes)),
        cuda.cuMemcpyHtoD_v2(rows, table.ctypes, c.c_size_t(table.nbytes)),
        cuda.cuLaunchKernel(kernel, 1, 1, 1, len(X), 1, 1, 0, None, arguments, None),
        cuda.cuMemcpyDtoH_v2(table.ctypes, rows, c.c_size_t(table.nbytes)),
        cuda.cuCtxDestroy_v2(context),
    ]
    assert not any(statuses), statuses
    assert_sines(table[1])


@pytest.mark.parametrize("linkage", ["", ".weak ", ".visible "])
def test_a_definition_of_the_modules_own_wins(linkage):
    own = SINE.replace(declaration(*named("sin")), linkage + OWN_SINE)
    assert list(results(zl.jit(own))) == list(2 * X)


def test_a_definition_in_another_module_wins():
    assert list(results(zl.jit(zl.link(SINE, f"{HEADER}.weak {OWN_SINE}")))) == list(2 * X)


def test_it_can_be_called_through_a_pointer():
    through = "mov.u64 %v64, __nv_sin; shape: .callprototype (.param .b64 _) _ (.param .b64 _);"
    indirect = SINE.replace("call (r), __nv_sin, (p0);", f"{through} call (r), %v64, (p0), shape;")
    assert indirect != SINE
    assert_sines(results(zl.jit(indirect)))


def test_only_what_is_called_is_linked():
    declaring = SAXPY.read_text() + "".join(map(declaration, FUNCTIONS))
    assert zl.jit(declaring).variable_names == ()
    assert zl.emit(declaring, "gfx1100", "assembly") == zl.emit(SAXPY.read_text(), "gfx1100", "assembly")
    assert zl.jit(SINE).variable_names == ("__nv_bits_of_two_over_pi_table",)


def test_a_name_that_libdevice_lacks_is_refused():
    with pytest.raises(zl.Error, match=r"(?s):\d+:\d+.*__nv_sine is declared but not defined.*libdevice"):
        zl.lower(SINE.replace("__nv_sin", "__nv_sine"), "cpu")


def test_a_wrong_signature_is_refused():
    with pytest.raises(zl.Error, match=r"(?s)__nv_sinf has different.*the other takes \(\.b32\)"):
        zl.jit(SINE.replace("__nv_sin", "__nv_sinf"))


def test_calls_are_inlined_with_no_scratch_memory():
    assembly = zl.emit(module_of(named("sincosf", "frexp", "powf", "sin")), "gfx1100", "assembly")
    assert "s_swappc" not in assembly
    assert ".amdhsa_private_segment_fixed_size 0\n" in assembly


def test_the_cpu_runs_them_in_vectors(scratch):
    path = write("k.ptx", module_of(named("sinf", "expf", "log")))
    ir = programs.zl("compile", path, "--target", "cpu:x86-64-v3", "--block", "64", "--emit", "llvm").stdout
    assert "@llvm.fma.v8f32" in ir
    assert "@llvm.fma.f32" not in ir


LIBM_SINE = """declare float @sinf(float)
define ptx_kernel void @k(ptr %x) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = getelementptr float, ptr %x, i32 %thread
  %old = load float, ptr %at
  %new = call float @sinf(float %old)
  store float %new, ptr %at
  ret void }"""


def test_the_cpu_runs_libms_functions_in_vectors_too():
    assert "@llvm.fma.v8f32" in zl.emit(LIBM_SINE, "cpu:x86-64-v3", "llvm_text", block=64)


def test_inlined_code_has_the_line_of_its_call():
    assembly = zl.lower(LIBM_SINE, "gfx1100", lines="all").disassemble()
    assert "<ir>:6" in assembly
    assert "<ir>:1" not in assembly
    assert "maths library" not in assembly


def test_very_many_calls_of_a_large_function_share_one_copy(scratch):
    many = module_of(named("yn") * 40).replace(declaration(*named("yn")), "", 39)
    options = ["--target", "gfx1100", "--dump-after", "inline-math", "--emit", "llvm"]
    assert programs.zl("compile", write("k.ptx", many), *options).stderr.count("@__nv_yn.func(") == 41
