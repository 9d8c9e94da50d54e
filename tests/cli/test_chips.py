"""The basic suite compiles for every generation, and a card's owner gets a report."""

import json
from pathlib import Path

import pytest
from programs import BUILD, SOURCE, device, run, zl

pytestmark = pytest.mark.usefixtures("scratch")
SUITES = SOURCE / "tests/conformance/suites"
CHIPS = ["gfx803", "gfx902", "gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1151", "gfx1201"]


@pytest.mark.parametrize("path", sorted(SUITES.glob("ptx/basic/*.ptx")), ids=lambda path: path.stem)
def test_basic_compiles_to_the_fast_path_for_every_generation(path):
    zl("compile", path, *[f"--target={chip}" for chip in CHIPS], "-o", "all.zlc")
    report = json.loads(zl("inspect", "--json", "all.zlc").stdout)
    lowered = {(one["target"], each["name"]) for one in report["objects"] for each in one["entries"]}
    assert lowered == {(chip, kernel["name"]) for chip in CHIPS for kernel in report["kernels"]}
    assert {each["slow_path"] for one in report["objects"] for each in one["entries"]} == {None}


def report(status, suite="basic.jsonl", only="saxpy", **variables):
    line = [SOURCE / "scripts/test-gpu", "hip", SUITES / suite, "--only", only]
    run(*line, status=status, ZL_BUILD_DIR=BUILD, **variables)
    return Path("zl-gpu-report.txt").read_text()


def test_report_of_a_working_card():
    text = report(0, **device("gfx1100"))
    assert "target gfx1100" in text
    assert "1 passed, 0 failed" in text


@pytest.mark.parametrize(("chip", "tolerated"), [("gfx1100", True), ("gfx1201", False)])
def test_only_rdna3_gets_a_tolerance_for_matrix_products(chip, tolerated):
    text = report(0, "isa-matrix.jsonl.gz", r"m16n8k16.*f32\.f16\.f16", **device(chip), ZL_SIM_WMMA="silicon")
    assert "1 passed, 0 failed" in text
    assert ("get a tolerance" in text) == tolerated


def test_report_without_a_runtime(scratch):
    assert "result: no kernel runs on hip" in report(1, ZL_HIP_LIBRARY=scratch / "absent.so")
