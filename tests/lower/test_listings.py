"""A kernel's own IR and assembly, and what a target's IR can become."""

import os
import re
import subprocess

import pytest
import zl
from kernels import WITH_SOURCE_LINES, llvm, module, run

TARGET = os.environ.get("ZL_SIM_ARCH", "cpu")
ON_AMD = pytest.mark.skipif(TARGET == "cpu", reason="only a GPU's code stands alone")
ADDS = module("add.u32 %x, %x, 4321;")


def mnemonics(text):
    return re.findall(r"(?m)^\s+([a-z]\w+)", text)


def test_the_assembly_is_that_of_the_loaded_object(tmp_path):
    kernel = zl.jit(WITH_SOURCE_LINES).get_function("stir")
    assembly = kernel.emit("assembly", 64)
    (tmp_path / "object").write_bytes(kernel.emit("object", 64))
    listed = mnemonics(
        llvm("llvm-objdump", "-d", "--no-show-raw-insn", "--no-leading-addr", tmp_path / "object")
    )
    assert assembly.startswith("_Z4stirPj:\n") and len(mnemonics(assembly)) > 10
    assert mnemonics(assembly) == listed[: len(mnemonics(assembly))]
    assert re.search(r"// /project/helper.h:3\n(\t[a-z].*\n)*?\t\w*(mul|mad)", assembly)
    targets = set(re.findall(r"(?m)\s(\.L\w+)$", assembly))
    assert targets and targets == set(re.findall(r"(?m)^(\.L\w+):", assembly))


def test_it_is_for_the_block_that_the_kernel_ran_with():
    program = zl.jit(module("mov.u32 %r0, %ntid.x; mul.lo.u32 %x, %r0, 1001;"))
    kernel = program.get_function("k")
    assert "96096" not in kernel.emit("llvm_text")
    assert run(program, range(96))[0] == 96096
    assert "96096" in kernel.emit("llvm_text") and "64064" in kernel.emit("llvm_text", 64)
    assert kernel.emit("assembly") == kernel.emit("assembly", 64) != kernel.emit("assembly", 96)
    assert run(zl.load(zl.lower_llvm(kernel.emit("llvm_bitcode", 96))), range(96))[0] == 96096
    with pytest.raises(zl.Error):
        kernel.emit("assembly", 2048)


def test_saved_code_has_assembly_and_no_ir():
    code = zl.lower(WITH_SOURCE_LINES, TARGET, block=32)
    kernel = zl.load(bytes(code)).get_function("stir")
    assert kernel.emit("assembly") == code.disassemble()
    with pytest.raises(zl.Error, match="holds no IR"):
        kernel.emit("llvm_text")
    with pytest.raises(zl.Error, match="no object 1"):
        code.disassemble(1)


@pytest.mark.parametrize("isolated", [False, True])
def test_ir_that_is_handed_back_becomes_assembly(isolated):
    ir = zl.emit(ADDS, TARGET, "llvm_text", lines="all").replace("4321", "1234567")
    assert re.search("1234567|0x12d687", zl.emit_llvm(ir, "assembly", isolated=isolated))
    assert run(zl.load(zl.lower_llvm(zl.emit_llvm(ir, "llvm_bitcode"))), [1]) == [1234568]


@ON_AMD
def test_and_a_plain_code_object():
    ir = zl.emit(ADDS, TARGET, "llvm_text").replace("4321", "7")
    assert zl.emit_llvm(ir, "hsaco") == zl.lower_llvm(ir).objects[0].data
    counts = module("atom.global.add.u32 %x, [count], 1;", ".global .u32 count;")
    with pytest.raises(zl.Error, match="hidden arguments"):
        zl.emit_llvm(zl.emit(counts, TARGET, "llvm_text"), "hsaco")


def test_damaged_ir_with_lines_is_an_error():
    ir = zl.emit(WITH_SOURCE_LINES, TARGET, "llvm_text")
    uses_itself = ir.replace("  ret void", "  %loop = add i32 %loop, 1\n  ret void", 1)
    for damaged in uses_itself, ir[: len(ir) // 2], re.sub(r"scope: !\d+\)", "scope: !0)", ir):
        with pytest.raises(zl.Error):
            zl.emit_llvm(damaged, "assembly")


@ON_AMD
def test_the_command(scratch):
    def command(*arguments):
        return subprocess.run(
            [os.environ["ZL_COMMAND"], "compile", *arguments], capture_output=True, text=True
        )

    (scratch / "k.ptx").write_text(ADDS)
    command("k.ptx", "--target", TARGET, "--lines", "all", "-o", "k.ll")
    (scratch / "k.ll").write_text((scratch / "k.ll").read_text().replace("4321", "1234567"))
    assert "0x12d687" in command("k.ll", "--emit", "asm").stdout
    command("k.ll", "-o", "k.hsaco")
    assert "0x12d687" in llvm("llvm-objdump", "-d", "k.hsaco")
    command("k.ll", "-o", "k.zlc")
    assert re.search(r"// k.ptx:8\n[^/]*0x12d687", command("k.zlc", "--emit", "asm").stdout)
    assert "their target" in command("k.ll", "--emit", "asm", "--target", "gfx902").stderr


def pressed(count):
    """So many words are live at once."""
    loads = "".join(f"ld.volatile.global.u32 %v{i}, [%own+{4 * i}];" for i in range(count))
    stores = "".join(f"st.volatile.global.u32 [%own+{4 * i}], %v{i};" for i in reversed(range(count)))
    return module(f".reg .b32 %v<{count}>; {loads} {stores}")


def test_a_kernel_has_the_resources_of_its_saved_code():
    ptx = pressed(110)
    found = zl.jit(ptx).get_function("k").prepare(128)
    (entry,) = zl.lower(ptx, TARGET, block=128).metadata["objects"][0]["entries"]
    assert [found.occupancy, found.max_occupancy] == ([0, 0] if TARGET == "cpu" else [12, 16])
    assert all(getattr(found, key) == entry[key] for key in ("occupancy", "vector_spills", "scalar_spills"))
