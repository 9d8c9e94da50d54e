"""zl doctor, targets and cache, and devices that are missing."""

import json
from pathlib import Path

import pytest
from programs import KERNELS, SAXPY, device, refusal, write, zl

pytestmark = pytest.mark.usefixtures("scratch")
RUN = ["run", SAXPY, "--block", "64", "1", "2", "f32:1:1", "f32:1"]


def entries():
    return json.loads(zl("cache", "--json", ZL_CACHE_DIR="cache").stdout)["entries"]


@pytest.mark.parametrize(("chip", "name"), [("cpu", "cpu"), ("gfx902", "hip:0")])
def test_doctor_runs_a_kernel_on_the_default_device(chip, name):
    report = json.loads(zl("doctor", "--json", **device(chip)).stdout)
    assert report["default_device"] == name
    assert (name, chip) in [(each["name"], each["target"]) for each in report["devices"]]
    assert [each["verdict"] for each in report["findings"] if each["topic"] == "test"] == ["good"]
    assert f"a kernel ran on {name} and gave the right results" in zl("doctor", **device(chip)).stdout


def test_doctor_explains_wsl():
    for path, text in {
        "dev/dxg": "",
        "proc/sys/kernel/osrelease": "5.15.0-microsoft-standard-WSL2\n",
    }.items():
        Path("root", path).parent.mkdir(parents=True)
        write(Path("root", path), text)
    assert "WSL" in zl("doctor", "--root", "root").stdout


def test_no_hip_runtime(scratch):
    missing = {"ZL_DEVICE": "hip", "ZL_HIP_LIBRARY": scratch / "libamdhip64.so"}
    text = refusal(*RUN, **missing)
    assert str(missing["ZL_HIP_LIBRARY"]) in text
    assert "hint: " in text
    report = json.loads(zl("doctor", "--json", **missing).stdout)
    assert [each["verdict"] for each in report["findings"] if each["topic"] == "test"] == ["problem"]


@pytest.mark.parametrize("name", ["opencl", "hip:7"])
def test_unknown_device(name):
    assert name in refusal(*RUN, "--device", name, **device("gfx1100"))


def test_targets():
    names = [each["name"] for each in json.loads(zl("targets", "--json").stdout)]
    assert {"cpu", "gfx803", "gfx1201", "sm_80"} <= set(names)
    assert [line.split()[0] for line in zl("targets").stdout.splitlines()] == names


def test_a_filled_cache_serves_a_run():
    assert entries() == 0
    done = zl("cache", "fill", SAXPY, "--target", "gfx1100", "--block", "64", ZL_CACHE_DIR="cache")
    assert done.stdout == "gfx1100: 1 kernel in the cache\n"
    filled = entries()
    assert filled > 0
    zl(*RUN, ZL_CACHE_DIR="cache", **device("gfx1100"))
    assert entries() == filled


def test_clear_removes_only_entries():
    zl("check", KERNELS / "saxpy.cu", ZL_CACHE_DIR="cache")
    write("cache/notes.txt", "mine")
    assert zl("cache", "clear", ZL_CACHE_DIR="cache").stdout == "removed 1 entry\n"
    assert entries() == 0
    assert Path("cache/notes.txt").exists()


def test_a_cache_that_is_off():
    assert "off" in zl("cache").stdout
    assert "off" in refusal("cache", "fill", SAXPY)
