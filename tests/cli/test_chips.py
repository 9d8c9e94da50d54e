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


def report(status, **variables):
    line = [SOURCE / "scripts/test-gpu", "hip", SUITES / "basic.jsonl", "--only", "saxpy"]
    run(*line, status=status, ZL_BUILD_DIR=BUILD, **variables)
    return Path("zl-gpu-report.txt").read_text()


def test_report_of_a_working_card():
    text = report(0, **device("gfx1100"))
    assert "target gfx1100" in text
    assert "1 passed, 0 failed" in text


def test_report_without_a_runtime(scratch):
    assert "result: no kernel runs on hip" in report(1, ZL_HIP_LIBRARY=scratch / "absent.so")
