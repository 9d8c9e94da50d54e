"""What IR computes, on the device that the environment names."""

import math

import numpy as np
import pytest
import zl
from common import THREAD, kernel, run, words

NVVM_LAYOUT = (
    'target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-'
    'f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"\n'
)


def stores(of, *expressions):
    """Stores each result in turn. %a and %b are the first two elements."""
    lines = [
        f"%a = load {of}, ptr %x",
        f"%pb = getelementptr {of}, ptr %x, i64 1",
        f"%b = load {of}, ptr %pb",
    ]
    for i, expression in enumerate(expressions):
        *before, last = expression.split("\n")
        lines += [*before, f"%r{i} = {last}", f"%p{i} = getelementptr {of}, ptr %x, i64 {i}"]
        lines.append(f"store {of} %r{i}, ptr %p{i}")
    return "\n".join(lines)


@pytest.mark.parametrize(("of", "dtype", "tolerance"), [("float", "f4", 1e-6), ("double", "f8", 1e-15)])
def test_maths(of, dtype, tolerance):
    a, b, f = 0.625, 2.5, "f" if of == "float" else ""
    unary = [
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "tanh",
        "exp",
        "log",
        "log2",
        "log10",
    ]
    cases = {f"call {of} @llvm.{name}({of} %a)": getattr(math, name)(a) for name in unary} | {
        f"call {of} @llvm.exp2({of} %a)": 2**a,
        f"call {of} @llvm.exp10({of} %a)": 10**a,
        f"call {of} @llvm.pow({of} %a, {of} %b)": a**b,
        f"call {of} @llvm.atan2({of} %a, {of} %b)": math.atan2(a, b),
        f"call {of} @llvm.powi({of} %a, i32 7)": a**7,
        f"%k = fptosi {of} %b to i32\ncall {of} @llvm.powi({of} %a, i32 %k)": a**2,
        f"call {of} @llvm.ldexp({of} %a, i64 5)": a * 32,
        f"%big = fmul {of} %b, 0x4430000000000000\nfrem {of} %big, 7.0": math.fmod(b * 2**68, 7),
        f"%s = call {{{of}, {of}}} @llvm.sincos({of} %b)\nextractvalue {{{of}, {of}}} %s, 1": math.cos(b),
        f"%t = call {{{of}, {of}}} @llvm.sincospi({of} %b)\nextractvalue {{{of}, {of}}} %t, 0": 1,
        f"%m = call {{{of}, {of}}} @llvm.modf({of} %b)\nextractvalue {{{of}, {of}}} %m, 1": 2,
        f"%e = call {{{of}, i32}} @llvm.frexp({of} %b)\nextractvalue {{{of}, i32}} %e, 0": 0.625,
        f"%l = call i32 @llvm.lround({of} %b)\nsitofp i32 %l to {of}": 3,
        f"%n = call i64 @lrint{f}({of} %b)\nsitofp i64 %n to {of}": 2,
        f"call {of} @hypot{f}({of} %a, {of} %b)": math.hypot(a, b),
        f"call {of} @__nv_erf{f}({of} %a)": math.erf(a),
    }
    declared = (
        f"declare {of} @hypot{f}({of}, {of})\ndeclare {of} @__nv_erf{f}({of})\ndeclare i64 @lrint{f}({of})"
    )
    x = run(kernel(stores(of, *cases), after=declared), np.resize(np.array([a, b], dtype), len(cases)))
    np.testing.assert_allclose(x, list(cases.values()), rtol=tolerance)


def test_maths_on_vectors_of_half():
    x = np.arange(1, 7, dtype="f2")
    body = stores("<2 x half>", "call <2 x half> @llvm.log(<2 x half> %a)", "frem <2 x half> %b, %a")
    np.testing.assert_allclose(run(kernel(body), x)[:4], [0, math.log(2), 0, 0], rtol=1e-3)


def test_only_contract_fuses():
    cases = [
        "%m = fmul float %a, %a\nfsub float %m, %b",
        "%c = fneg float %a\n%n = fmul contract float %c, %a\nfadd contract float %n, %b",
    ]
    ir = [kernel(stores("float", each)) for each in cases]
    assert [run(each, np.array([1 + 2**-13, 1 + 2**-12], "f4"))[0] for each in ir] == [0, -(2**-26)]


def test_wide_integers():
    a, b = 2**126 + 12345678901234567890, -(2**70) - 3
    cases = {
        "udiv i128 %a, 1000000007": a // 1000000007,
        "sdiv i128 %a, %b": -(a // -b),
        "call i128 @__modti3(i128 %a, i128 %b)": a % -b,
        "%d = sitofp i128 %b to double\nfptosi double %d to i128": -(2**70),
        "%f = uitofp i128 %a to float\nfptoui float %f to i128": 2**126,
        "%g = fmul float %f, 3.0\ncall i128 @llvm.fptosi.sat(float %g)": 2**127 - 1,
        "call i128 @llvm.fptoui.sat(float %g)": 3 * 2**126,
        "call i128 @llvm.fptoui.sat(double %d)": 0,
        "%h = fmul double %d, %d\n%i = fneg double %h\ncall i128 @llvm.fptosi.sat(double %i)": -(2**127),
    }
    ir = kernel(stores("i128", *cases), after="declare i128 @__modti3(i128, i128)")
    assert run(ir, words([a, b] + [0] * 7, 128)).tolist() == words(cases.values(), 128).tolist()


@pytest.mark.parametrize(
    "layout", ["", 'target datalayout = ""\n', NVVM_LAYOUT], ids=["none", "empty", "NVVM"]
)
def test_the_layout_of_i384_is_kept(layout):
    a, b, c = 3**240, 7**130, 5**160
    body = """
      %pair = load [2 x i384], ptr %x
      %a = extractvalue [2 x i384] %pair, 0
      %b = extractvalue [2 x i384] %pair, 1
      %pc = getelementptr [2 x i384], ptr addrspace(4) @table, i32 0, i32 %one
      %c = load i384, ptr addrspace(4) %pc
      %d = load i384, ptr addrspace(4) getelementptr (i384, ptr addrspace(4) @table, i32 1)
      %product = mul i384 %a, %b
      %sum = add i384 %product, %c
      %to = getelementptr {i8, i384}, ptr %x, i32 %one, i32 1
      store i384 %sum, ptr %to
      %last = insertvalue {i8, i384} zeroinitializer, i384 %d, 1
      store {i8, i384} %last, ptr %x
    """
    table = f"@table = addrspace(4) global [2 x i384] [i384 1, i384 {c}]"
    x = run(layout + kernel(body, "ptr %x, i32 %one", table), words([a, b, 0], 384), 1)
    assert x[2:8].tolist() == words([c], 384).tolist()
    assert x[10:16].tolist() == words([a * b + c], 384).tolist()


def test_a_carry_chain_in_inline_ptx():
    """As Constantine builds it: a statement for each instruction, in a function of the fast convention."""
    opcodes = ["add.cc", "addc.cc", "addc.cc", "addc"]
    steps = "".join(
        f"%a{i} = extractvalue [4 x i64] %a, {i}\n%b{i} = extractvalue [4 x i64] %b, {i}\n"
        f'%s{i} = tail call i64 asm sideeffect "{opcode}.u64 $0, $1, $2;", "=l,l,l"(i64 %a{i}, i64 %b{i})\n'
        f"%r{i + 1} = insertvalue [4 x i64] {f'%r{i}' if i else 'poison'}, i64 %s{i}, {i}\n"
        for i, opcode in enumerate(opcodes)
    )
    ir = f"""{NVVM_LAYOUT}target triple = "nvptx64-nvidia-cuda"
    define internal fastcc [4 x i64] @_add.u64x4([4 x i64] %a, [4 x i64] %b) section "ctt.fields" {{
    {steps} ret [4 x i64] %r4 }}
    define void @k(ptr %x) section "ctt.fields" {{
    {stores("[4 x i64]", "call [4 x i64] @_add.u64x4([4 x i64] %a, [4 x i64] %b)")}
    ret void }}
    !nvvm.annotations = !{{!0}}
    !0 = !{{ptr @k, !"kernel", i32 1}}"""
    a, b = 2**200 - 1, 2**255 + 5
    assert run(ir, words([a, b], 256))[:4].tolist() == words([a + b], 256).tolist()


def test_ir_as_llvm_7_wrote_it():
    ir = f"""{NVVM_LAYOUT}
    %Pair = type {{ i32, float }}
    @tile = internal addrspace(3) global [32 x float] undef
    define internal void @make(%Pair* noalias sret %to, %Pair* byval %from) {{
      %t = bitcast %Pair* %to to i8*
      %f = bitcast %Pair* %from to i8*
      call void @llvm.memcpy.p0i8.p0i8.i64(i8* %t, i8* %f, i64 8, i32 4, i1 false)
      ret void
    }}
    define void @k(float* nocapture %x, %Pair* byval align 4 %pair) {{
      %copy = alloca %Pair
      call void @make(%Pair* sret %copy, %Pair* byval %pair)
      %field = getelementptr %Pair, %Pair* %copy, i32 0, i32 1
      %v = load float, float* %field
      %i = {THREAD}
      %at = getelementptr [32 x float], [32 x float] addrspace(3)* @tile, i32 0, i32 %i
      %mine = call float* @llvm.nvvm.ptr.shared.to.gen.p0f32.p3f32(float addrspace(3)* %at)
      store float %v, float* %mine
      call void @llvm.nvvm.barrier0()
      %w = load float, float addrspace(3)* %at
      %s = call float @llvm.nvvm.shfl.down.f32(float %w, i32 1, i32 31)
      %old = call float @llvm.nvvm.atomic.load.add.f32.p0f32(float* %x, float %s)
      ret void
    }}
    declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i32, i1) argmemonly nounwind
    declare float* @llvm.nvvm.ptr.shared.to.gen.p0f32.p3f32(float addrspace(3)*)
    declare float @llvm.nvvm.atomic.load.add.f32.p0f32(float*, float)
    declare void @llvm.nvvm.barrier0()
    !nvvm.annotations = !{{!0}}
    !nvvmir.version = !{{!1}}
    !0 = !{{void (float*, %Pair*)* @k, !"kernel", i32 1, !"maxntidx", i32 64}}
    !1 = !{{i32 2, i32 0}}"""
    pair = np.array((7, 1.5), "i4,f4")[()]
    assert run(ir, np.zeros(1, "f4"), pair, threads=32)[0] == 48
    assert zl.parse(ir).find_function("k").max_block[0] == 64


def test_constant_expressions_that_llvm_has_dropped():
    size = "i32 ptrtoint ([5 x i8]* getelementptr ([5 x i8], [5 x i8]* null, i32 1) to i32)"
    is_null = "i1 icmp eq (i32 addrspace(1)* @v, i32 addrspace(1)* null)"
    body = f"""br label %next
    next:
      %p = phi i64 [zext (i32 mul nuw ({size}, i32 3) to i64), %0]
      store i64 %p, i64* %x
      %y = getelementptr i64, i64* %x, i64 add (i64 zext ({is_null} to i64), i64 1)
      store i64 select ({is_null}, i64 1,
                        i64 sext (i32 shl ({size}, {size}) to i64)), i64* %y"""
    ir = kernel(body, "i64* %x", "@v = addrspace(1) global i32 0")
    assert run(ir, np.zeros(2, "i8")).tolist() == [15, 160]
    assert zl.parse(ir).kernels[0].instructions[-1].line == 9


def test_the_intrinsics_of_libnvvm():
    calls = {
        "shfl.sync.i32(i32 -1, i32 2, i32 %t, i32 4, i32 31)": lambda t: (t + 4, 1) if t < 28 else (t, 0),
        "shfl.sync.i32(i32 -1, i32 1, i32 %t, i32 1, i32 0)": lambda t: (max(t - 1, 0), t > 0),
        "vote.sync(i32 -1, i32 3, i1 %low)": lambda t: (7, 0),
        "vote.sync(i32 -1, i32 1, i1 %low)": lambda t: (0, 1),
        "vote.sync(i32 -1, i32 0, i1 %low)": lambda t: (0, 0),
        "match.all.sync.i64(i32 -1, i64 5)": lambda t: (-1, 1),
    }
    body = f"%t = {THREAD}\n%low = icmp ult i32 %t, 3\ncall void @llvm.nvvm.membar(i32 1)\n" + "".join(
        f"%r{i} = call {{i32, i1}} @llvm.nvvm.{call}\n"
        f"%p{i} = getelementptr [6 x {{i32, i1}}], ptr %x, i32 %t, i32 {i}\n"
        f"store {{i32, i1}} %r{i}, ptr %p{i}\n"
        for i, call in enumerate(calls)
    )
    declared = """declare {i32, i1} @llvm.nvvm.shfl.sync.i32(i32, i32, i32, i32, i32)
      declare {i32, i1} @llvm.nvvm.vote.sync(i32, i32, i1) declare void @llvm.nvvm.membar(i32)
      declare {i32, i1} @llvm.nvvm.match.all.sync.i64(i32, i64)"""
    x = run(kernel(body, after=declared), np.zeros((32, 6, 2), "i4"), threads=32)
    assert x.tolist() == [[list(each(t)) for each in calls.values()] for t in range(32)]


def test_the_c_library(capfd):
    body = """
      %to = getelementptr i8, ptr %x, i64 8
      %n = call i64 @strlen(ptr %x)
      call ptr @memset(ptr %to, i32 0, i64 8)
      call ptr @memcpy(ptr %to, ptr %x, i64 %n)
      %second = getelementptr i8, ptr %x, i64 1
      call void @llvm.memmove.p0.p0.i64(ptr %second, ptr %x, i64 %n, i1 false)
      %order = call i32 @memcmp(ptr %x, ptr %to, i64 %n)
      %heap = call ptr @malloc(i64 8)
      store volatile double 2.5, ptr %heap
      %real = load volatile double, ptr %heap
      call void @free(ptr %heap)
      call i32 (ptr, ...) @printf(ptr @format, i32 %order, double %real, ptr %to)
    """
    declared = """@format = private constant [10 x i8] c"%d %g %s\\0A\\00"
      declare i64 @strlen(ptr) declare ptr @memset(ptr, i32, i64) declare ptr @memcpy(ptr, ptr, i64)
      declare i32 @memcmp(ptr, ptr, i64) declare i32 @printf(ptr, ...) declare ptr @malloc(i64)
      declare void @free(ptr)"""
    x = run(kernel(body, after=declared), np.frombuffer(b"abc\0\0\0\0\0........", "u1").copy())
    zl.Device().wait()
    assert (x.tobytes(), capfd.readouterr().out) == (b"aabc\0\0\0\0abc\0\0\0\0\0", "-1 2.5 abc\n")


def test_atomics_and_scopes():
    body = """
      %a = atomicrmw add ptr %x, i32 1 syncscope("block") acq_rel
      %y = getelementptr i32, ptr %x, i64 1
      %b = atomicrmw umax ptr %y, i32 %a syncscope("device") monotonic
      %z = getelementptr i32, ptr %x, i64 2
      %c = cmpxchg ptr %z, i32 0, i32 9 seq_cst seq_cst
      %d = load atomic i32, ptr %z acquire, align 4
      %w = getelementptr i8, ptr %x, i64 12
      %e = atomicrmw add ptr %w, i8 2 release
    """
    ir = kernel(body).replace(") {", ') "target-cpu"="sm_35" {', 1)  # Which has no such orderings.
    assert run(ir, np.zeros(4, "i4"), threads=64).tolist() == [64, 63, 9, 128]


def test_a_constructor_is_worked_out_ahead():
    after = """@value = addrspace(1) global i32 0
      @other = alias i32, ptr addrspace(1) @value
      @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}]
        [{i32, ptr, ptr} {i32 1, ptr @set, ptr null}]
      define internal void @set() { store i32 42, ptr addrspace(1) @value  ret void }"""
    ir = kernel("%v = load i32, ptr addrspace(1) @other\nstore i32 %v, ptr %x", after=after)
    assert run(ir, np.zeros(1, "i4"))[0] == 42


@pytest.mark.parametrize("name", ["a.b", "2 f<float, λ>", "param0", "$"])
def test_names_that_ptx_cannot_spell(name):
    ir = f"""@"{name}.v" = addrspace(1) global i32 5
      declare i32 @"{name}-f"(i32)
      define internal ptx_kernel void @"{name}"() {{
        %a = load i32, ptr addrspace(1) @"{name}.v"
        %b = call i32 @"{name}-f"(i32 %a)
        store i32 %b, ptr addrspace(1) @"{name}.v"
        ret void }}"""
    library = f'define linkonce_odr i32 @"{name}-f"(i32 %a) {{ %b = mul i32 %a, 3  ret i32 %b }}'
    program = zl.jit(zl.link(ir, library))
    program.get_function(name)(grid=1, block=1)
    assert program.get_variable(f"{name}.v", "i4").get()[0] == 15


def test_a_linked_definition_beats_the_supplied_one():
    ir = kernel(stores("float", "call float @sinf(float %a)"), after="declare float @sinf(float)")
    ptx = """.version 8.0 .target sm_80 .address_size 64
      .visible .func (.param .b32 y) sinf(.param .b32 x) { st.param.f32 [y], 7.0; ret; }"""
    assert run(zl.link(ir, ptx), np.zeros(2, "f4"))[0] == 7
