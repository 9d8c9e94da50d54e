"""zl check, compile, link and inspect."""

import json
import os
import shutil
import struct
from pathlib import Path

import pytest
from programs import HEADER, KERNELS, SAXPY, SOURCE, device, refusal, setting, write, zl

pytestmark = pytest.mark.usefixtures("scratch")
ARGUMENTS = ["--threads", "4", "--", "4", "2", "f32:4:iota", "y=f32:4:1"]
RESULT = "y (f32:4) = 1 3 5 7\n"

CALLER = (
    HEADER
    + """.extern .func (.param .b32 result) answer();
.visible .entry ask(.param .u64 out) {
  .reg .b32 %value; .reg .b64 %out; .param .b32 got;
  call (got), answer, ();
  ld.param.b32 %value, [got]; ld.param.u64 %out, [out]; st.u32 [%out], %value; ret;
}
"""
)
CALLEE = HEADER + ".visible .func (.param .b32 result) answer() { st.param.b32 [result], 42; ret; }\n"
SPIN_LOCK = (
    HEADER
    + """.global .u32 lock;
.visible .entry locked() {
  .reg .b32 %old; .reg .pred %taken;
again:
  atom.global.cas.b32 %old, [lock], 0, 1; setp.ne.u32 %taken, %old, 0; @%taken bra again;
  atom.global.exch.b32 %old, [lock], 0; ret;
}
"""
)


def inspect(*arguments):
    return json.loads(zl("inspect", "--json", *arguments).stdout.encode(errors="surrogateescape").decode())


def test_check_is_silent_on_valid_text():
    done = zl("check", SAXPY, "-", stdin="\ufeff" + SAXPY.read_text().replace("\n", "\r\n"))
    assert done.stdout + done.stderr == ""


def test_check_reports_each_file():
    write("a.ptx", HEADER + ".entry a() {\n  frobnicate;\n}\n")
    write("b.ptx", HEADER + ".entry b() {\n")
    message = refusal("check", "a.ptx", SAXPY, "b.ptx", "absent.ptx")
    assert message.startswith("a.ptx:5:3: error: ")
    assert "\nb.ptx:" in message
    assert "cannot read absent.ptx: No such file" in message


def test_check_with_a_target_finds_what_cannot_be_lowered():
    write("caller.ptx", CALLER)
    zl("check", "caller.ptx")
    assert "answer" in refusal("check", "caller.ptx", "--target", "gfx1100")


def test_check_does_not_pass_saved_code_for_a_target():
    zl("compile", SAXPY, "-t", "gfx1100", "-o", "saved.zlc")
    assert "saved.zlc is lowered already" in refusal("check", "saved.zlc", "-t", "gfx942", status=2)


def test_only_hips_settings_may_follow_a_target():
    zl("check", SAXPY, "-t", "gfx90a:sramecc+:xnack-")
    for name in ["gfx90a:", "gfx90a:xnack", "gfx90a:+", "gfx90a:xnack-:", "gfx90a:gfx942"]:
        assert "unknown target" in refusal("check", SAXPY, "-t", name)


@pytest.mark.parametrize("command", ["check", "compile", "inspect", "run"])
def test_a_cubin_is_named(command):
    cuda_machine = 190
    header = struct.pack("<HHIQQQIHHHHHH", 2, cuda_machine, 1, 0, 0, 0, 80, 64, 0, 0, 64, 0, 0)
    Path("kernel.ptx").write_bytes(b"\x7fELF\2\1\1".ljust(16, b"\0") + header)
    message = refusal(command, "kernel.ptx")
    assert "PTX" in message
    assert "cubin" in message or "machine code" in message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "gfx9999"], "gfx9999"),
        (["--target", "gfx1100", "--kernel", "saxpi"], "saxpy"),
        (["--target", "gfx1100", "--block", "2048"], "1024"),
        (["--target", "gfx902", "--wave-size", "32"], "gfx902"),
        (["--target", "cpu", "--emit", "hsaco"], "CPU"),
        (["--target", "cpu", "-o", "absent/out.zlc"], "cannot write absent/out.zlc"),
    ],
)
def test_compile_refuses(arguments, message):
    assert message.lower() in refusal("compile", SAXPY, *arguments).lower()
    assert os.listdir() == []


def test_compile_keeps_its_input():
    shutil.copy(SAXPY, "saxpy.ptx")
    assert "is an input" in refusal("compile", "saxpy.ptx", "-o", "./saxpy.ptx", status=2)
    assert Path("saxpy.ptx").read_text() == SAXPY.read_text()


@pytest.mark.parametrize(
    ("target", "emit", "part"),
    [
        ("gfx1100", "hsaco", b"saxpy.kd"),
        ("gfx1100", "asm", b"s_endpgm"),
        ("gfx1100", "llvm", b"amdgpu_kernel"),
        ("gfx1100", "bitcode", b"BC\xc0\xde"),
        ("sm_80", "asm", b".entry saxpy"),
    ],
)
def test_formats(target, emit, part):
    zl("compile", SAXPY, "--target", target, "--emit", emit, "-o", "out")
    assert part in Path("out").read_bytes()


@pytest.mark.parametrize(
    ("name", "target", "part"),
    [("k.hsaco", "gfx1100", b"saxpy.kd"), ("k.ll", "cpu", b"\ndefine "), ("k.ptx", "sm_80", b".entry saxpy")],
)
def test_the_ending_of_the_output_chooses_the_format(name, target, part):
    zl("compile", SAXPY, "--target", target, "-o", name)
    zl("compile", SAXPY, "--target", target, "-o", "saved")
    assert part in Path(name).read_bytes()
    assert Path(name).read_bytes()[:4] != Path("saved").read_bytes()[:4]


def test_defaults_are_this_machine_and_the_file_name():
    assert "wrote saxpy.zlc" in zl("compile", SAXPY, **device("gfx1030")).stderr
    assert [each["target"] for each in inspect("saxpy.zlc")["objects"]] == ["gfx1030"]


@pytest.mark.parametrize("chip", ["cpu", "gfx1100", "gfx902"])
def test_one_file_serves_several_processors(chip):
    zl("compile", SAXPY, "-t", "gfx1100", "-t", "sm_80", "-o", "first.zlc")
    zl("compile", SAXPY, "-t", "gfx902", "-t", "cpu", "-o", "second.zlc")
    zl("compile", "first.zlc", "second.zlc", "-o", "all.zlc")
    assert zl("run", "all.zlc", *ARGUMENTS, **device(chip)).stdout == RESULT


@pytest.mark.parametrize("chip", ["cpu", "gfx1201"])
def test_code_for_another_processor_is_refused(chip):
    zl("compile", SAXPY, "--target", "gfx942")
    message = refusal("run", "saxpy.zlc", *ARGUMENTS, **device(chip))
    assert "gfx942" in message
    assert chip in message


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-1],
        lambda data: data[:10],
        lambda data: b"",
        lambda data: data[:-40] + b"?" + data[-39:],
    ],
    ids=["one byte short", "cut in the header", "empty", "one byte changed"],
)
@pytest.mark.parametrize("command", ["check", "inspect", "run"])
def test_damaged_code_is_refused(command, damage):
    zl("compile", SAXPY, "--target", "cpu")
    Path("saxpy.zlc").write_bytes(damage(Path("saxpy.zlc").read_bytes()))
    assert "saxpy.zlc" in refusal(command, "saxpy.zlc")


def test_changed_ir_is_taken_back():
    write("answer.ptx", zl("link", write("a.ptx", CALLER), write("b.ptx", CALLEE)).stdout)
    ir = zl("compile", "answer.ptx", "--target", "gfx1100", "--emit", "llvm").stdout
    assert "i32 42" in ir
    write("changed.ll", ir.replace("i32 42", "i32 43"))
    zl("compile", "changed.ll")
    assert zl("run", "changed.zlc", "-n1", "u32:1", **device("gfx1100")).stdout == "arg0 (u32:1) = 43\n"
    assert "lowered already" in refusal("run", "changed.ll", "--checked", "-n1", "u32:1")
    assert "broken.ll" in refusal("compile", write("broken.ll", "define nonsense"))


def test_files_are_linked():
    files = [write("a.ptx", CALLER), write("b.ptx", CALLEE)]
    assert zl("run", *files, "-n1", "u32:1").stdout == "arg0 (u32:1) = 42\n"
    assert "answer" in refusal("link", *files, write("c.ptx", CALLEE))


def test_source_files_are_linked():
    write("a.cu", "__device__ int answer(); __global__ void ask(int *out) { *out = answer() + EXTRA; }")
    write("b.cu", "#include <answer.h>\n__device__ int answer() { return ANSWER; }")
    os.mkdir("headers")
    write("headers/answer.h", "#define ANSWER 40")
    line = ["a.cu", "b.cu", "-k", "ask", "-Iheaders", "-DEXTRA=2", "--compiler", setting("ZL_CLANG")]
    assert zl("run", *line, "-n1", "u32:1").stdout == "arg0 (u32:1) = 42\n"


def test_source_errors_have_their_line():
    assert refusal("check", write("bad.cu", "\n__global__ void f() { missing(); }")).startswith("bad.cu:2:")


def test_source_with_host_code_finds_a_compiler():
    write("whole.cu", "#include <cstdint>\n__global__ void f(std::uint32_t *x) { *x = 5; }\nint main() {}\n")
    assert zl("run", "whole.cu", "-n1", "u32:1").stdout == "arg0 (u32:1) = 5\n"


def test_no_compiler_says_what_to_install(scratch):
    message = refusal("check", KERNELS / "saxpy.cu", PATH=scratch, CUDA_HOME=scratch)
    assert "no CUDA C++ compiler" in message
    assert "apt install clang" in message


def test_inspect_gives_parameters_and_resources():
    report = inspect(SAXPY, "--target", "gfx1100", "--wave-size", "64", "--block", "64,2")
    parameters = report["kernels"][0]["parameters"]
    assert [(each["type"], each["offset"]) for each in parameters] == [
        ("u32", 0),
        ("f32", 4),
        ("u64", 8),
        ("u64", 16),
    ]
    (lowered,) = report["objects"]
    assert (lowered["wave_size"], lowered["entries"][0]["block"]) == (64, [64, 2, 1])
    assert lowered["entries"][0]["vector_registers"] > 0


def test_inspect_gives_the_path_and_its_reason():
    zl("compile", SAXPY, write("lock.ptx", SPIN_LOCK), "--target", "cpu", "-o", "both.zlc")
    reasons = {
        each["name"]: each["slow_path"] for one in inspect("both.zlc")["objects"] for each in one["entries"]
    }
    assert reasons["saxpy"] is None
    assert "cpu: fast path" in zl("inspect", "both.zlc", "-k", "saxpy").stdout
    text = zl("inspect", "both.zlc", "-k", "locked").stdout
    assert "slow path" in text
    assert reasons["locked"] in text
    assert "global variable lock: u32, 4 bytes" in text


@pytest.mark.parametrize(
    ("name", "shown"),
    [('a"b\\c\n\x01.ptx', None), ("ядро 🙂.ptx", None), ("caf\udce9.ptx", "caf\ufffd.ptx")],
    ids=["quotes and controls", "not ASCII", "not UTF-8"],
)
def test_odd_names_stay_text_in_json(name, shown):
    report = inspect(write(name, HEADER + ".entry %odd$name() { ret; }"))
    assert report["name"] == (shown or name)
    assert report["kernels"][0]["name"] == "%odd$name"


@pytest.mark.parametrize("compiler", ["", setting("ZL_CLANG")], ids=["any", "clang"])
@pytest.mark.parametrize("name", ["-dash", "\udcff\udcfe", "??=%s\n$(x)"], ids=ascii)
def test_odd_source_paths_and_line_ends(name, compiler):
    Path(name).mkdir()
    write(f"{name}/seven.h", "#define SEVEN 7\n")
    source = write(
        f"{name}/{name}.cu", '// CR\r#include "seven.h"\r__global__ void k(int *x) { *x = SEVEN; }\n'
    )
    assert zl("run", "-n1", "--", source, "s32:1", ZL_CUDA_COMPILER=compiler).stdout.endswith("= 7\n")


def test_the_name_of_the_output_never_misleads():
    assert "hint: " in refusal("compile", SAXPY, "-t", "cpu", "-o", "x.o")
    assert not Path("x.o").exists()
    zl("compile", SAXPY, "-t", "gfx1100", "-o", "x.o")
    zl("compile", SAXPY, "-t", "gfx1100", "--emit", "object")
    zl("compile", SAXPY, "-t", "gfx1100", "--emit", "hsaco")
    assert Path("x.o").read_bytes() == Path("saxpy.o").read_bytes() == Path("saxpy.hsaco").read_bytes()
    assert "x.so holds saved code" in zl("compile", SAXPY, "-t", "cpu", "-o", "x.so").stderr
    assert zl("compile", SAXPY, "-t", "cpu", "-o", "x.zlc").stderr == ""


def test_inspect_calls_the_stack_of_the_cpu_reserved():
    cpu, amd = zl("inspect", SAXPY, "-t", "cpu", "-t", "gfx1100").stdout.splitlines()[-3:-1]
    assert cpu.endswith(" bytes of stack reserved")
    assert amd.endswith(" 0 bytes local")


def keys_in(value):
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


@pytest.mark.parametrize(
    "command",
    [["inspect", "caller.ptx"], ["inspect", "lock.ptx"], ["targets"], ["doctor"], ["cache"]],
    ids=" ".join,
)
def test_the_manual_lists_every_json_key(command):
    write("caller.ptx", CALLER)
    write("lock.ptx", SPIN_LOCK)
    manual = (SOURCE / "docs/command.md").read_text().split("## JSON")[1]
    keys = keys_in(json.loads(zl(*command, "--json").stdout))
    assert keys
    assert sorted(key for key in keys if f"`{key}`" not in manual) == []
