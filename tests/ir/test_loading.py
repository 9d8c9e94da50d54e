"""The ways in for IR, the choice of an architecture, the optimiser and the cache."""

import pickle
from pathlib import Path

import numpy as np
import programs
import pytest
import zl
from common import THREAD, bitcode, kernel, run

ANSWER = kernel("store i32 42, ptr %x")
REFLECT = """@question = private constant [%d x i8] c"%s\\00"\ndeclare i32 @__nvvm_reflect(ptr)\n"""


def mnemonics(ir, **options):
    return [each.mnemonic for each in zl.parse_ir(ir, **options).find_function("k").instructions]


def test_every_way_in(scratch):
    Path("no-suffix").write_bytes(bitcode(ANSWER))
    for source in ANSWER, memoryview(bitcode(ANSWER)), Path("no-suffix"):
        modules = zl.parse(source), zl.outline(source), zl.link(source), zl.parse_ir(source)
        assert {each.kernels[0].name for each in modules} == {"k"}
        assert run(source, np.zeros(1, "i4"))[0] == 42
    assert run(pickle.loads(pickle.dumps(zl.parse(ANSWER))), np.zeros(1, "i4"))[0] == 42
    assert zl.load(zl.lower(ANSWER, "cpu")).kernel_names == ("k",)
    assert (zl.is_ir(ANSWER), zl.is_ir(str(zl.parse(ANSWER)))) == (True, False)
    with pytest.raises(ValueError, match="pass Path"):
        zl.jit("kernel.ll")


def test_the_command(scratch):
    Path("answer").write_bytes(bitcode(ANSWER))
    assert "= 42" in programs.zl("run", "answer", "-n1", "s32:1").stdout
    assert "kernel k" in programs.zl("inspect", "-", stdin=ANSWER).stdout
    assert ".target sm_90a" in programs.zl("link", "answer", "--arch", "sm_90a").stdout
    assert "bad.ll:1:1: error: " in programs.refusal("check", programs.write("bad.ll", "nonsense"))


def test_line_ends_and_a_byte_order_mark():
    saved = ["\ufeff" + ANSWER.replace("\n", "\r\n"), "; a\r" + ANSWER.replace("\n", "\r")]
    assert str(zl.parse(saved[0])) == str(zl.parse(ANSWER))
    assert str(zl.parse(saved[1])) == str(zl.parse("\n" + ANSWER))


def test_the_cache_spares_the_conversion(scratch):
    def log(text):
        settings = {"ZL_CACHE_DIR": "cache", "ZL_LOG": "info"}
        return programs.zl("check", programs.write("k.ll", text), **settings).stderr

    texts = ANSWER, ANSWER, ANSWER.replace("42", "43")
    assert ["from the cache" in log(text) for text in texts] == [False, True, False]


@pytest.mark.parametrize(
    ("body", "target"),
    [
        ("store i32 1, ptr %x", "sm_80"),
        ("call void @llvm.nvvm.barrier.cluster.arrive()", "sm_90"),
        ("call void @llvm.nvvm.wgmma.fence.sync.aligned()", "sm_90a"),
        ('fence syncscope("cluster") acq_rel', "sm_90"),  # Only a failure of the back end shows this one.
    ],
)
def test_the_architecture_suits_the_intrinsics(body, target):
    assert zl.parse(kernel(body)).target == target


@pytest.mark.parametrize(
    ("question", "more", "options", "answer"),
    [
        ("__CUDA_ARCH", "", {}, 800),
        ("__CUDA_ARCH", "", {"architecture": "compute_75", "unoptimized": True}, 750),
        ("__CUDA_ARCH", 'define void @f() "target-cpu"="sm_61" { ret void }', {}, 610),
        ("__CUDA_FTZ", "", {}, 0),
        ("__CUDA_FTZ", '!llvm.module.flags = !{!0}\n!0 = !{i32 4, !"nvvm-reflect-ftz", i32 1}', {}, 1),
    ],
)
def test_reflection(question, more, options, answer):
    body = """%v = call i32 @__nvvm_reflect(ptr @question)
      store i32 %v, ptr %x
      %new = icmp sge i32 %v, 900
      br i1 %new, label %hopper, label %done
    hopper:
      call void @llvm.nvvm.barrier.cluster.arrive()
      br label %done
    done:"""
    module = zl.parse_ir(kernel(body, after=REFLECT % (len(question) + 1, question) + more), **options)
    assert (run(module, np.zeros(1, "i4"))[0], module.ptx_architecture < 90) == (answer, True)


def test_unoptimised_ir_is_optimised():
    body = """%sum = alloca [4 x i32]
      br label %loop
    loop:
      %i = phi i32 [0, %0], [%next, %loop]
      %at = getelementptr i32, ptr %sum, i32 %i
      call void @put(ptr %at, i32 %i)
      %next = add i32 %i, 1
      %more = icmp slt i32 %next, 4
      br i1 %more, label %loop, label %done
    done:
      %last = getelementptr i32, ptr %sum, i32 3
      %v = load i32, ptr %last
      store i32 %v, ptr %x"""
    helper = "define void @put(ptr %to, i32 %v) noinline optnone { store i32 %v, ptr %to  ret void }"
    ir = kernel(body, after=helper)
    assert [each.split(".")[0] for each in mnemonics(ir)] == ["ld", "cvta", "st", "ret"]
    assert any(each.startswith("call") for each in mnemonics(ir, unoptimized=True))


def test_an_atomic_keeps_its_ordering():
    ir = kernel(f'%t = {THREAD}\n%a = atomicrmw xchg ptr %x, i32 %t syncscope("device") acq_rel')
    found = [each for each in mnemonics(ir) if each.startswith(("fence", "atom"))]
    assert found == ["fence.acq_rel.gpu", "atom.global.exch.b32", "fence.acq_rel.gpu"]
