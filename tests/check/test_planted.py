"""The checker names the mistake of each kernel in planted.cu, and is silent once it is mended."""

import re
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import zl

SOURCE = Path(__file__).with_name("planted.cu")
LINES = SOURCE.read_text().splitlines()


@dataclass
class Case:
    name: str
    launch: dict
    words: list[str]
    lines: set[int]


def read_cases():
    for start, line in enumerate(LINES):
        head = re.fullmatch(r"// (\d+) x ([\d,]+)(?: in (\d+))?: (.*)", line)
        if not head:
            continue
        name = re.match(r"KERNEL\((\w+)", LINES[start + 1])[1]
        own = range(start, LINES.index("}", start))
        marked = {
            i + 1 for i, each in enumerate(LINES) if each.endswith("// !" if i in own else f"// ! {name}")
        }
        launch = {"grid": int(head[1]), "block": tuple(map(int, head[2].split(","))), "shared_bytes": 256}
        launch["cluster"] = int(head[3]) if head[3] else None
        yield Case(name, launch, re.split(r", (?!0)", head[4]), marked)


CASES = {case.name: case for case in read_cases()}


@cache
def ptx(mended):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return zl.compile_cuda(
            SOURCE, flags=[f"-DMENDED={int(mended)}", "-lineinfo"], architecture="sm_90"
        ).ptx


@cache
def program(mended, **options):
    return zl.jit(ptx(mended), "cpu", name="planted.ptx", checked=True, uncached=True, **options)


def launch(name, mended=False, **options):
    arrays = np.zeros(1024, np.int32), np.arange(1024, dtype=np.int32), np.zeros(1024, np.uint32)
    program(mended, **options).get_function(name)(*map(zl.InOut, arrays), **CASES[name].launch)
    return arrays[0]


def report(name, **options):
    with pytest.raises(zl.KernelAddressError) as caught:
        launch(name, **options)
    return str(caught.value)


def check(name, **options):
    text, case = report(name, **options), CASES[name]
    assert [word for word in case.words if word not in text] == [], text
    assert f"in kernel {name}, block (" in text and re.search(r"planted\.ptx:\d+", text), text
    named = {int(line) for line in re.findall(r"planted\.cu:(\d+)", text)}
    assert named == case.lines, text
    launch(name, mended=True, **options)


@pytest.mark.parametrize("name", CASES)
def test_a_mistake_is_named_and_its_mending_is_silent(name):
    check(name)


@pytest.mark.parametrize(
    "name",
    ["reused_tile", "lanes_write_one_word", "volatile_reduction", "last_block", "unwritten_through_shuffles"],
)
def test_threads_that_run_one_at_a_time(name):
    check(name, general=True)


def test_a_report_has_both_threads_and_both_lines_of_the_ptx():
    text = report("write_before_read")
    found = re.search(
        r"offset 0 of the shared array tile: read of 4 bytes, "
        r"in kernel \w+, block \(0, 0, 0\), thread \(32, 0, 0\), "
        r"at planted.ptx:(\d+), against the write of 4 bytes at \S+ \(planted.ptx:(\d+)\) "
        r"by block \(0, 0, 0\), thread \(0, 0, 0\)",
        text,
    )
    assert found, text
    lines = ptx(False).splitlines()
    assert "ld.shared" in lines[int(found[1]) - 1] and "st.shared" in lines[int(found[2]) - 1]


@pytest.mark.parametrize(
    ("skipped", "name"),
    [
        ("races", "write_before_read"),
        ("unwritten", "unwritten"),
        ("arrays", "into_the_next_array"),
        ("barriers", "barrier_in_branch"),
    ],
)
def test_each_check_can_be_skipped(skipped, name, monkeypatch):
    others = {"races", "unwritten", "arrays", "barriers"} - {skipped}
    monkeypatch.setenv("ZL_CHECK_SKIP", ",".join(others))
    assert f"ZL_CHECK_SKIP={skipped}" in report(name)
    monkeypatch.setenv("ZL_CHECK_SKIP", f"{skipped},unwritten")
    launch(name)


def test_bounds_are_checked_when_all_else_is_skipped(monkeypatch):
    monkeypatch.setenv("ZL_CHECK_SKIP", "all")
    assert (launch("write_before_read")[:64] == np.arange(64) % 32).all()
    kernel = program(False).get_function("write_before_read")
    with pytest.raises(zl.KernelAddressError, match="out-of-bounds write of 4 bytes at offset 40 of"):
        kernel(
            zl.InOut(np.zeros(10, np.int32)),
            zl.In(np.zeros(64, np.int32)),
            zl.In(np.zeros(1, np.uint32)),
            block=64,
            grid=1,
        )


def test_a_signal_passes_through_thousands_of_blocks():
    """What the last one knows of the others takes a tree of several levels."""
    blocks = 3000
    arrays = np.zeros(64 * blocks, np.int32), np.ones(64 * blocks, np.int32), np.zeros(blocks, np.uint32)
    for name, threads in [("last_block", 64), ("lock", 32), ("chain_of_blocks", 32)]:
        program(True).get_function(name)(
            *(zl.InOut(each.copy()) for each in arrays), grid=blocks, block=threads
        )


SWAP = """__global__ void swap(int *x) {
    __shared__ int tile[32];
    tile[threadIdx.x] = x[threadIdx.x];
    WAIT;
    x[threadIdx.x] = tile[31 - threadIdx.x];
}"""


@pytest.mark.parametrize("general", [False, True])
def test_a_race_that_lockstep_hides_is_a_warning(general, capfd, monkeypatch):
    def warnings_of(wait):
        name = f"swap{int(general)}"
        compiled = zl.compile_cuda(SWAP, defines={"WAIT": wait, "swap": name}, flags=["-lineinfo"])
        x = np.arange(32, dtype=np.int32)
        zl.jit(compiled, "cpu", checked=True, general=general).get_function(name)(zl.InOut(x), block=32)
        assert x[0] == 31
        return capfd.readouterr().err

    assert warnings_of("__syncwarp()") == ""
    monkeypatch.setenv("ZL_CHECK_SKIP", "lanes")
    assert warnings_of(";") == ""
    monkeypatch.delenv("ZL_CHECK_SKIP")
    text = warnings_of(";")
    assert re.search(r"within a warp.* read .*cu:5 .*thread \(0, .* write .*cu:3 .*thread \(31, ", text), text
    assert warnings_of(";") == ""
