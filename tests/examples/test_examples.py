"""Runs every C and CUDA example, and the commands in the manual."""

import math
import re
import shlex

import pytest
from programs import BUILD, KERNELS, SAXPY, SOURCE, device, run, zl

pytestmark = pytest.mark.usefixtures("scratch")
on_each_device = pytest.mark.parametrize("chip", ["cpu", "gfx1100", "gfx902"])


@on_each_device
@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("quickstart", [], "2.5 5 7.5 10\n"),
        (
            "stages",
            [SAXPY],
            "parsed saxpy, with 4 parameters\nlowered for CHIP\n999 doubled ten times is 1022976\n",
        ),
        ("cuda_source", [KERNELS / "sum.cu"], "1 + 2 + ... + 1000 = 500500\n"),
    ],
    ids=["quickstart", "stages", "cuda_source"],
)
def test_c(name, arguments, expected, chip):
    assert run(BUILD / "examples" / name, *arguments, **device(chip)).stdout == expected.replace("CHIP", chip)


@on_each_device
def test_expression(chip):
    numbers = [0.25, 1.5, 40]
    line = BUILD / "examples/expression", "sin(x)^2 - pow(x, 1 / 3) * -sqrt(2 + x)", *numbers
    expected = [math.sin(x) ** 2 + x ** (1 / 3) * math.sqrt(2 + x) for x in numbers]
    assert list(map(float, run(*line, **device(chip)).stdout.split())) == pytest.approx(expected, rel=1e-14)


def test_an_expression_with_a_mistake():
    assert "expected ) at column 6" in run(BUILD / "examples/expression", "sin(x", 1, status=1).stderr


@on_each_device
def test_saved(chip):
    zl("compile", SAXPY, "-t", "gfx1100", "-t", "gfx942", "-t", "gfx902", "-t", "cpu:x86-64-v2")
    assert run(BUILD / "examples/saved", "saxpy.zlc", **device(chip)).stdout == f"{chip}: 15 26 37 48\n"


@on_each_device
@pytest.mark.parametrize("name", ["hello.cu", "hello.ptx"])
def test_hello(name, chip):
    lines = zl("run", KERNELS / name, "--grid", "2", "--block", "2", **device(chip)).stdout.splitlines()
    assert sorted(lines) == [f"hello from thread {t} of block {b}" for t in (0, 1) for b in (0, 1)]


def test_the_manual_shows_the_quickstart():
    (code,) = re.findall(
        r"```c\n(#include <stdio.h>.*?)```", (SOURCE / "docs/embedding.md").read_text(), re.DOTALL
    )
    assert code in (SOURCE / "examples/c/quickstart.c").read_text()


def test_the_sessions_in_the_manual(scratch):
    """They run in order in one folder. What the page shows must be what is printed, where ... is any text."""
    (scratch / "examples").symlink_to(SOURCE / "examples")
    blocks = re.findall(r"```console\n(.*?)```", (SOURCE / "docs/command.md").read_text(), re.DOTALL)
    steps = re.findall(r"^\$ zl (.*)\n((?:[^$].*\n|\n)*)", "".join(blocks), re.MULTILINE)
    assert len(steps) == "".join(blocks).count("$ ") > 0
    for line, shown in steps:
        done = run(
            "sh",
            "-c",
            '"$0" "$@" 2>&1',
            BUILD / "zl",
            *shlex.split(line),
            ZL_CACHE_DIR="cache",
        )
        pattern = ".*".join(re.escape(piece) for piece in shown.split("..."))
        assert re.fullmatch(pattern, done.stdout, re.DOTALL), f"zl {line}\n{done.stdout}"
