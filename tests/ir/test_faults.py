"""A fault in IR is an error that names its line, and LLVM prints nothing."""

import numpy as np
import pytest
import zl
from common import THREAD, bitcode, kernel, run

# Old intrinsics ahead of the fault, which LLVM's reader turns into more or fewer instructions.
BEFORE = f"""%t = {THREAD}
  %abs = call i32 @llvm.nvvm.abs.i(i32 %t) ; store, call and @x = in a comment
  switch i32 %abs, label %"b:" [
    i32 77, label %"b:"
  ]
"b:":
  %max = tail call i32 @llvm.nvvm.max.i(i32 %abs, i32 0)  store volatile i32 %max, ptr %x
"""
DECLARED = "declare i32 @llvm.nvvm.abs.i(i32)\ndeclare i32 @llvm.nvvm.max.i(i32, i32)\n"
DEBUG = """!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "model.x", directory: "")
!3 = distinct !DISubprogram(name: "k", file: !2, line: 40, type: !DISubroutineType(types: !{}), unit: !0,
                            spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 44, column: 2, scope: !3)
"""
TAKES_FLOAT = "define void @f(float %a) { ret void }"
INVALID, UNSUPPORTED = zl.CompileError, zl.UnsupportedError


def faulty(body, after=""):
    return kernel(f"{BEFORE}{body}\nstore volatile i32 1, ptr %x", after=DECLARED + after)


def with_debug(body, after=""):
    return faulty(f"{body}, !dbg !4", after + DEBUG).replace(") {", ") !dbg !3 {", 1)


def failure(ir, kind, **options):
    with pytest.raises(kind) as raised:
        run(ir, np.zeros(8, "i8"), name="k.ll", **options)
    return raised.value


# The line at fault ends in ";!".
FAULTS = {
    "syntax": (faulty("%a = fadd i32 %t, 1 ;!"), INVALID, "invalid operand type"),
    "an undefined value": (faulty("store i32 %none, ptr %x ;!"), INVALID, "undefined value '%none'"),
    "dominance": (faulty("%a = add i32 %b, 1 ;!\n%b = add i32 %t, 1"), INVALID, "does not dominate"),
    "dominance with debug information": (
        with_debug("%a = add i32 %b, 1 ;!\n%b = add i32 %t, 1"),
        INVALID,
        "does not dominate",
    ),
    "a late phi": (faulty("%a = phi i32 [1, %0], [1, %0] ;!"), INVALID, "PHI nodes not grouped"),
    "an invalid variable": (faulty("", "@v = common global i32 1 ;!"), INVALID, "zero initializer"),
    "another triple": (
        '\ntarget triple = "x86_64-pc-linux-gnu" ;!\n' + faulty(""),
        UNSUPPORTED,
        "for x86_64",
    ),
    "32 bits": ('target triple = "nvptx-nvidia-cuda" ;!\n' + faulty(""), UNSUPPORTED, "not for nvptx64"),
    "an unknown intrinsic": (
        faulty("call void @llvm.nvvm.nothing() ;!", "declare void @llvm.nvvm.nothing()"),
        UNSUPPORTED,
        "has no intrinsic llvm.nvvm.nothing",
    ),
    "AMD's intrinsic": (faulty("call void @llvm.amdgcn.s.barrier() ;!"), UNSUPPORTED, "another target"),
    "fp128": (faulty("%a = sitofp i32 %t to fp128 ;!\nstore fp128 %a, ptr %x"), UNSUPPORTED, "with fp128"),
    "thread_local": (faulty("", "@v = thread_local global i32 0 ;!"), UNSUPPORTED, "thread_local"),
    "shared memory": (faulty("", "@v = addrspace(3) global i32 1 ;!"), UNSUPPORTED, "initial value"),
    "a kernel's result": ("\ndefine ptx_kernel i32 @k() { ;!\nret i32 0 }", UNSUPPORTED, "must return void"),
    "a call of a kernel": (faulty("call void @k(ptr %x) ;!"), UNSUPPORTED, "cannot be called"),
    "a constructor": (
        "declare void @f()\n@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] ;!\n"
        "[{i32, ptr, ptr} {i32 1, ptr @f, ptr null}]",
        UNSUPPORTED,
        "global constructor",
    ),
    "a scope that ends LLVM": (faulty('fence syncscope("agent") acquire ;!'), UNSUPPORTED, "agent"),
    "a parameter that ends LLVM": (
        faulty("", "define void @f({} %a) { ;!\nret void }"),
        UNSUPPORTED,
        "Empty",
    ),
    "bad assembly in the module": ('\nmodule asm "nonsense;" ;!\n' + faulty(""), zl.PTXError, "nonsense"),
    "a constraint": (faulty('call void asm sideeffect "", "w"(i32 %t) ;!'), UNSUPPORTED, "constraint 'w'"),
    "bad assembly": (
        faulty('call void asm sideeffect "\\0Amove.u32 $0, 1;", "r"(i32 %t) ;!'),
        zl.PTXError,
        "move",
    ),
    "an undefined function": (
        faulty("call void @f() ;!", "declare void @f()"),
        zl.NotFoundError,
        "f is declared",
    ),
    "maths with the wrong type": (
        faulty("call void @__nv_sin(i32 %t)", "declare void @__nv_sin(i32) ;!"),
        zl.PTXError,
        "different parameters",
    ),
    "maths with an integer for a real": (
        faulty(
            "%a = call double @__nv_pow(double 3.0, i64 2)\nstore volatile double %a, ptr %x",
            "declare double @__nv_pow(double, i64) ;!",
        ),
        INVALID,
        "parameter 2 of __nv_pow must be a double",
    ),
    "a missing argument": (faulty("call void @f() ;!", TAKES_FLOAT), INVALID, "whose type is void (float)"),
    "an argument of another type": (
        faulty("call void @f(i32 1) ;!", TAKES_FLOAT),
        INVALID,
        "does not fit @f",
    ),
    "a result of another type": (
        faulty("%a = call i32 @f(float 1.0) ;!\nstore i32 %a, ptr %x", TAKES_FLOAT),
        INVALID,
        "does not fit @f",
    ),
    "a rounding mode": (
        faulty(
            "call float @llvm.experimental.constrained.sqrt.f32(float 2.0, "
            'metadata !"round.upward", metadata !"fpexcept.ignore") ;!'
        ),
        UNSUPPORTED,
        "round.upward",
    ),
    "a refused instruction": (
        faulty("call void @llvm.nvvm.tcgen05.fence.before.thread.sync() ;!"),
        UNSUPPORTED,
        "zl does not support tcgen05",
    ),
}


@pytest.mark.parametrize(("ir", "kind", "words"), FAULTS.values(), ids=list(FAULTS))
def test_a_fault_names_its_line(ir, kind, words, capfd):
    error = failure(ir, kind)
    (line,) = [number for number, text in enumerate(ir.splitlines(), 1) if text.endswith(";!")]
    assert (error.file, error.line, error.source_line) == ("k.ll", line, ir.splitlines()[line - 1])
    assert words in error.message
    assert capfd.readouterr() == ("", "")


def test_a_call_through_another_type_runs_if_its_values_fit():
    body = """call void (...) @keep(ptr %x, i32 0)
    %root = call float @__nv_sqrtf(float 4.0)
    store float %root, ptr %x"""
    after = "define void @keep(ptr %a, i32 %b) { ret void }\ndeclare i32 @__nv_sqrtf(i32)"
    x = np.zeros(1, "f4")
    zl.jit(kernel(body, after=after)).get_function("k")(zl.InOut(x), block=1)
    assert x[0] == 2


def test_another_encoding_is_named():
    with pytest.raises(INVALID, match="UTF-16 text, not LLVM IR"):
        zl.parse_ir(faulty("").encode("utf-16"))


def test_a_worker_that_lowers_names_the_line_too():
    with pytest.raises(zl.NotFoundError) as raised:
        zl.lower(faulty("call void @f()", "declare void @f()"), "gfx1100", isolated=True)
    assert raised.value.line == 9


def test_bitcode_names_the_function_and_the_source():
    plain = failure(bitcode(faulty("call void @f()", "declare void @f()")), zl.NotFoundError)
    assert (plain.file, plain.line, plain.source_line) == ("k.ll", 0, "in @k")
    debug = failure(bitcode(with_debug("call void @llvm.amdgcn.s.barrier()")), UNSUPPORTED)
    assert (debug.file, debug.line, debug.source_line) == ("model.x", 44, "in @k of k.ll")


def test_a_running_kernel_names_its_line():
    wild = "%far = getelementptr i64, ptr %x, i64 8\nstore i64 0, ptr %far"
    errors = [
        failure(faulty(wild), zl.KernelAddressError, checked=True),
        failure(with_debug(wild), zl.KernelAddressError, checked=True),
        failure(faulty("call void @abort()", "declare void @abort() noreturn"), zl.KernelTrapError),
    ]
    assert [(each.file, each.line) for each in errors] == [("k.ll", 10), ("model.x", 44), ("k.ll", 9)]


def test_ir_that_zl_made_for_a_target():
    emitted = zl.emit(faulty(""), "gfx1100", "llvm_text")
    assert "zl_lower_llvm" in failure(emitted, zl.TargetError).hint


def test_ir_that_crashes_the_reader():
    assert "may be damaged" in failure("@v = global " + "{" * 1_000_000, INVALID).message
    assert "cannot read the bitcode" in failure(bitcode(faulty(""))[:-800], INVALID).message


def test_the_limits():
    slow = kernel("%a = load i100000, ptr %x\n%b = mul i100000 %a, %a\nstore i100000 %b, ptr %x")
    assert "time limit of 50 ms" in failure(slow, zl.LimitError, time_limit_milliseconds=50).message
    assert failure(slow, zl.LimitError, memory_limit_bytes=8 << 20).file == "k.ll"
