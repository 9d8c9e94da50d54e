"""zl chooses, and zl doctor approves, only a compiler that works."""

import os
import re
import shutil

import pytest
from programs import refusal, setting, write, zl

pytestmark = pytest.mark.usefixtures("scratch")
SOURCE = "__global__ void k(int *x) { *x = 1111; }\n"


def fake(name, behaviour):
    os.makedirs("bin", exist_ok=True)
    version = '[ "$1" != --version ] || { echo clang version 29.0.0; exit; }'
    os.chmod(write(f"bin/{name}", f"#!/bin/sh\n{version}\n{behaviour}\n"), 0o755)


def only_bin():
    return {"PATH": os.path.abspath("bin"), "CUDA_HOME": "/nonexistent"}


def verdict(**variables):
    return re.search(r"^(\w+) +source +(.*)", zl("doctor", **variables).stdout, re.M).groups()


def test_a_broken_compiler_is_passed_over():
    fake("clang-29", "echo 'error: unknown target triple' >&2; exit 1")
    said = refusal("link", write("k.cu", SOURCE), **only_bin())
    assert "cannot compile an empty kernel: error: unknown target triple" in said and "install clang" in said
    assert verdict(**only_bin())[0] == "note"
    os.symlink(shutil.which(setting("ZL_CLANG")), "bin/clang")
    assert "1111;" in zl("link", "k.cu", **only_bin()).stdout
    word, text = verdict(**only_bin())
    assert word == "ok" and text.endswith("bin/clang)")
    assert "cannot compile an empty kernel" in refusal("link", "k.cu", "--compiler", "clang-29", **only_bin())


def test_ptx_that_zl_cannot_read_is_not_approved():
    fake("clang", 'for last; do :; done; echo ".version 99.0 .entry f() {}" >"$last"')
    word, text = verdict(**only_bin())
    assert word == "note" and "does not work with zl" in text


@pytest.mark.skipif(not shutil.which("clang-14"), reason="clang 14 is not installed")
def test_the_oldest_clang_works():
    options = ["--compiler", "clang-14", "-n", "1", "--quiet", "-p", "0", "--", "s32:1"]
    assert zl("run", write("k.cu", SOURCE), *options).stdout == "arg0 (s32:1) = 1111\n"


def test_whatever_nvrtc_rejects_goes_on_to_the_next_compiler():
    if "NVRTC" not in verdict()[1]:
        pytest.skip("NVRTC is not installed")
    write("k.cu", "#ifdef __CUDACC_RTC__\n#error needs another\n#endif\n" + SOURCE)
    assert "1111;" in zl("link", "k.cu").stdout
    assert "needs another" in refusal("link", "k.cu", "--compiler", "nvrtc")
