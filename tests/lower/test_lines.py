"""Line tables, as LLVM's tools read them."""

import re

import pytest
import zl
from kernels import WITH_SOURCE_LINES, llvm, module
from test_parts import FUNCTIONS, MODULE

TARGETS = ["cpu:x86-64-v3", "gfx1100", "gfx902"]
STORE = "mov|store"


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "object").write_bytes(data)
        return tmp_path / "object"

    return save


def by_line(path):
    """The instructions of each function and line, as llvm-objdump has them."""
    found, function, line = {}, None, None
    for text in llvm("llvm-objdump", "-dl", "--no-show-raw-insn", "--no-leading-addr", path).splitlines():
        if start := re.fullmatch(r"(?:\w+ )?<([^L].*)>:", text):
            function, line = start[1], None
        elif place := re.fullmatch(r"; (.*:\d+)", text):
            line = place[1]
        elif text.startswith((" ", "\t")):
            found.setdefault((function, line), []).append(text.split()[0])
    return found


def instructions(code):
    return re.sub(r"(?m)^\t// .*\n", "", code.disassemble())


@pytest.mark.parametrize("target", TARGETS)
def test_source_lines_are_there_by_default(target, saved):
    path = saved(zl.lower(WITH_SOURCE_LINES, target).objects[0].data)
    assert "No errors" in llvm("llvm-dwarfdump", "--verify", path)
    lines = {line: " ".join(names) for (_, line), names in by_line(path).items()}
    assert re.search("mul|mad", lines["/project/helper.h:3"])
    assert re.search(STORE, lines["/project/mix.cu:13"])
    assert re.search(r'DW_TAG_inlined_subroutine\n.*"_Z6helperjj"', llvm("llvm-dwarfdump", path))


def test_a_plain_code_object_has_them_for_each_kernel(saved):
    second = WITH_SOURCE_LINES[WITH_SOURCE_LINES.index(".visible") :].replace("_Z4stirPj", "other")
    path = saved(zl.emit(WITH_SOURCE_LINES + second.replace(".loc 1 1", ".loc 1 2"), "gfx942", "hsaco"))
    assert {("_Z4stirPj", "/project/mix.cu:13"), ("other", "/project/mix.cu:23")} <= by_line(path).keys()


@pytest.mark.parametrize("target", TARGETS[:2])
def test_the_ptx_has_lines_of_its_own_on_request(target, saved, monkeypatch):
    text = module("mul.lo.u32 %x, %x, %x;")
    ptx, line = zl.parse(text, "square.ptx"), text[: text.index("mul.lo")].count("\n") + 1
    assert b".debug_line" not in zl.lower(ptx, target).objects[0].data
    monkeypatch.setenv("ZL_LINES", "all")
    lines = by_line(saved(zl.lower(ptx, target).objects[0].data))
    assert any(
        "mul" in " ".join(names) for (_, at), names in lines.items() if at.endswith(f"square.ptx:{line}")
    )
    assert b".debug_line" not in zl.lower(WITH_SOURCE_LINES, target, lines="none").objects[0].data


def test_an_unknown_choice_is_refused(monkeypatch):
    with pytest.raises(zl.Error, match='must be "source", "all" or "none"'):
        zl.lower(WITH_SOURCE_LINES, "cpu", lines="some")
    monkeypatch.setenv("ZL_LINES", "some")
    with pytest.raises(zl.Error, match="ZL_LINES"):
        zl.jit(WITH_SOURCE_LINES)


@pytest.mark.parametrize("target", TARGETS)
def test_lines_change_no_instruction(target):
    waits = """.shared .b32 s[64]; mov.u32 %r0, s; mad.lo.u32 %r0, %t, 4, %r0; st.shared.u32 [%r0], %x;
bar.sync 0;
shfl.sync.bfly.b32 %r1, %x, 1, 31, -1;
SPIN: ld.volatile.global.u32 %r2, [%data];
setp.eq.u32 %p0, %r2, %r1; @%p0 bra SPIN;
ld.shared.u32 %x, [s+4];"""
    for ptx in WITH_SOURCE_LINES, module(waits):
        without, whole = (zl.lower(ptx, target, lines=each) for each in ("none", "all"))
        assert instructions(without) == without.disassemble() == instructions(whole) != whole.disassemble()


@pytest.mark.parametrize("target", TARGETS[:2])
def test_the_parts_of_a_large_kernel_share_one_table(target, saved):
    code = zl.lower(zl.parse(MODULE, "parts.ptx"), target, kernel="k", lines="all")
    path = saved(code.objects[0].data)
    assert len(re.findall("DW_TAG_compile_unit", llvm("llvm-dwarfdump", path))) >= 4
    listed = code.disassemble().split("\n\n")
    for name in "leaf", "middle", "twin":
        first = FUNCTIONS[: FUNCTIONS.index(f" {name}(")].count("\n") + 1
        (own,) = (each for each in listed if each.startswith(f"{name}.func:"))
        lines = {int(each) for each in re.findall(r"// parts.ptx:(\d+)", own)}
        assert first + 2 in lines and lines <= set(range(first, first + 8))
        if target == "gfx1100":  # The sections of the CPU's object have no addresses yet.
            assert any(f == f"{name}.func" and str(at).endswith(f":{first + 2}") for f, at in by_line(path))


def test_code_that_goes_by_way_of_assembly_keeps_them(saved):
    """A branch over 128 KiB is rewritten in the text."""
    ir = zl.emit(WITH_SOURCE_LINES, "gfx1100", "llvm_text")
    filler = 'call void asm sideeffect "' + "v_nop_e64\\0A" * 1000 + '", ""()\n'
    ir = re.sub(r".*12345.*\n", lambda found: found[0] + filler * 17, ir, count=1)
    assert ".Lhop" in zl.emit_llvm(ir, "assembly")
    path = saved(zl.emit_llvm(ir, "object"))
    assert "No errors" in llvm("llvm-dwarfdump", "--verify", path)
    assert re.search(STORE, " ".join(by_line(path)["_Z4stirPj", "/project/mix.cu:13"]))


def test_assembly_and_lowered_ptx_name_their_lines():
    assert "/project/helper.h:3:5" in zl.emit(WITH_SOURCE_LINES, "gfx1100", "assembly")
    lowered = zl.emit(WITH_SOURCE_LINES, "sm_80", "assembly")
    assert re.search(r"\.loc\s+\d 13 5\s+st\.global", lowered) and ".target sm_80\n" in lowered
    zl.parse(lowered)
