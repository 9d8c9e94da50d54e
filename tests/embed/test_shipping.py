"""What saved code says of itself, and what the machine that builds it must not change."""

import json
from pathlib import Path

import pytest
from programs import SAXPY, SOURCE, device, refusal, run, write, zl

pytestmark = pytest.mark.usefixtures("scratch")
ARGUMENTS = "-n2", "2", "2", "f32:2:1,2", "y=f32:2"
LEVEL = "cpu:x86-64-v2"


def test_only_code_from_one_module_is_merged():
    text = SAXPY.read_text()
    assert "fma.rn" in text
    zl("compile", SAXPY, "-t", "cpu", "-o", "first.zlc")
    zl("compile", write("edited.ptx", text.replace("fma.rn", "fma.rz")), "-t", "gfx1100")
    assert "one module" in refusal("compile", "first.zlc", "edited.zlc", "-o", "both.zlc")
    zl("compile", write("resaved.ptx", "// Anew.\n" + text.replace("\n", " \r\n")), "-t", "gfx1100")
    zl("compile", "resaved.ptx", "-t", "gfx902", "-o", "changed.ll")
    zl("compile", "changed.ll")
    zl("compile", "first.zlc", "resaved.zlc", "changed.zlc", "-o", "all.zlc")
    assert zl("run", "all.zlc", *ARGUMENTS, **device("gfx1100")).stdout == "y (f32:2) = 2 4\n"


def test_an_object_keeps_the_level_that_was_asked_for():
    zl("compile", SAXPY, "-t", LEVEL, "-t", "cpu")
    objects = json.loads(zl("inspect", "saxpy.zlc", "--json").stdout)["objects"]
    assert [each["target"] for each in objects] == [LEVEL, "cpu"]


@pytest.mark.parametrize(
    ("target", "value", "is_changed"),
    [
        ("cpu", "1", True),
        ("cpu", "on", True),
        ("cpu", "off", False),
        ("cpu", "0", False),
        (LEVEL, "1", False),
    ],
)
def test_what_zl_check_changes(target, value, is_changed):
    zl("compile", SAXPY, "-t", target, "-o", "plain.zlc")
    zl("compile", SAXPY, "-t", target, ZL_CHECK=value)
    assert (Path("plain.zlc").read_bytes() != Path("saxpy.zlc").read_bytes()) == is_changed


def test_a_gpu_does_not_pretend_to_check():
    assert "needs the CPU" in refusal("run", SAXPY, "--checked", *ARGUMENTS, **device("gfx1100"))


def test_a_private_file_stays_private():
    Path("saxpy.zlc").touch(0o600)
    zl("compile", SAXPY)
    assert Path("saxpy.zlc").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("compiler", [("cc", "-xc"), ("c++", "-xc++")])
def test_a_constant_array_cannot_be_an_output(compiler):
    command = *compiler, "-Werror", "-fsyntax-only", "-I", SOURCE / "include", "-"
    text = "#include <zl/zl.h>\nzl_arg f(CONST float *x) { return ZL_OUT(x, 4); }"
    run(*command, "-DCONST=", stdin=text)
    assert "const" in run(*command, "-DCONST=const", stdin=text, status=1).stderr


def test_a_later_status_fits_the_type_in_cpp():
    text = (
        "#include <zl/zl.h>\nint main() { volatile zl_status later = zl_status{1000}; return later != 1000; }"
    )
    run(
        "c++",
        "-std=c++17",
        "-fsanitize=enum",
        "-fno-sanitize-recover",
        "-I",
        SOURCE / "include",
        write("e.cpp", text),
    )
    run("./a.out")
