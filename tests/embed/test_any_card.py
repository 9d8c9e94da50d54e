"""Saved code for many cards: generic targets, the target all, and the PTX that it carries."""

import json
from pathlib import Path

import pytest
from programs import HEADER, SAXPY, device, refusal, write, zl

pytestmark = pytest.mark.usefixtures("scratch")
ARGUMENTS = "-n2", "2", "2", "f32:2:1,2", "y=f32:2"
RESULT = "y (f32:2) = 2 4\n"
FAMILIES = {
    "gfx902": "gfx9-generic",
    "gfx942": "gfx9-4-generic",
    "gfx1030": "gfx10-3-generic",
    "gfx1100": "gfx11-generic",
    "gfx1201": "gfx12-generic",
}


def chip(name, hip="6.4"):
    return device(name) | {"ZL_SIM_HIP": hip}


def targets(path):
    return [each["target"] for each in json.loads(zl("inspect", path, "--json").stdout)["objects"]]


def compiles(path, **variables):
    """Whether running the code, which must give the right result, lowers anything."""
    done = zl("run", path, *ARGUMENTS, ZL_LOG="info", **variables)
    assert done.stdout == RESULT
    return "lowered saxpy" in done.stderr


@pytest.mark.parametrize("name", FAMILIES)
def test_a_generic_target_serves_its_family_alone(name):
    zl("compile", SAXPY, "-t", FAMILIES[name])
    assert not compiles("saxpy.zlc", **chip(name))
    assert "needs HIP 6.4" in refusal("run", "saxpy.zlc", *ARGUMENTS, **chip(name, "6.3"))
    stranger = "gfx1100" if name != "gfx1100" else "gfx1201"
    assert f"made for {FAMILIES[name]}, but" in refusal("run", "saxpy.zlc", *ARGUMENTS, **chip(stranger))


def test_a_chips_own_code_beats_the_generic():
    zl("compile", SAXPY, "-t", "gfx1100", "--unoptimized", "-o", "own.zlc")
    zl("compile", SAXPY, "-t", "gfx11-generic", "-o", "generic.zlc")
    zl("compile", "own.zlc", "generic.zlc", "-o", "first.zlc")
    zl("compile", "generic.zlc", "own.zlc", "-o", "last.zlc")
    for name in "own", "generic", "first", "last":
        zl("run", f"{name}.zlc", *ARGUMENTS, ZL_SIM_STATS="stats", **chip("gfx1100"))
    own, generic, first, last = (
        json.loads(line)["instructions"] for line in Path("stats").read_text().splitlines()
    )
    assert own == first == last != generic


def test_a_chip_that_zl_does_not_know_takes_its_familys_code():
    later = chip("gfx1100") | {"HSA_OVERRIDE_GFX_VERSION": "11.5.9"}
    assert compiles(SAXPY, **later)
    zl("compile", SAXPY, "-t", "gfx1151", "-t", "gfx11-generic")
    assert not compiles("saxpy.zlc", **later)
    assert "gfx1190" in refusal("run", SAXPY, *ARGUMENTS, **later | {"HSA_OVERRIDE_GFX_VERSION": "11.9.0"})


def test_all_serves_every_device_under_an_old_hip():
    zl("compile", SAXPY, "-t", "all", "--wave-size", 32)
    listed = [each["name"] for each in json.loads(zl("targets", "--json").stdout)]
    assert targets("saxpy.zlc") == [name for name in listed if name != "cpu"]
    for name in "cpu", *FAMILIES:
        assert not compiles("saxpy.zlc", **chip(name, "5.7"))


@pytest.mark.parametrize("target", ["all", "ptx"])
def test_only_saved_code_is_for_no_one_processor(target):
    assert "can only make saved code" in refusal("compile", SAXPY, "-t", target, "--emit", "asm")


def test_the_ptx_is_compiled_only_where_nothing_suits():
    zl("compile", SAXPY, "-t", "gfx1100", "-t", "gfx9-generic", "-t", "ptx")
    assert "carries its PTX" in zl("inspect", "saxpy.zlc").stdout
    assert not compiles("saxpy.zlc", **chip("gfx1100"))
    assert not compiles("saxpy.zlc", **chip("gfx902"))
    assert compiles("saxpy.zlc", **chip("gfx902", "5.7"))
    assert compiles("saxpy.zlc", **chip("gfx1201"))
    assert compiles("saxpy.zlc")


def test_the_ptx_is_carried_once_and_only_on_request():
    zl("compile", SAXPY, "-t", "gfx1100", "-o", "bare.zlc")
    assert "does not carry" in refusal("compile", "bare.zlc", "--emit", "ptx")
    zl("compile", SAXPY, "-t", "ptx", "-b", 32, "-b", 64, "-o", "text.zlc")
    zl("compile", "text.zlc", "bare.zlc", "text.zlc", "-o", "both.zlc")
    assert targets("both.zlc") == ["ptx", "gfx1100"]
    zl("compile", "both.zlc", "-o", "back.ptx")
    zl("compile", "back.ptx", "-t", "gfx902")
    zl("compile", "back.zlc", "both.zlc", "-o", "more.zlc")
    assert not compiles("more.zlc", **chip("gfx902"))


def test_compiled_ptx_keeps_the_variables_and_the_default_block():
    ptx = """.global .u32 seven = 7;
    .visible .entry k(.param .u64 out) { .reg .b32 %r<2>; .reg .b64 %a;
    ld.param.u64 %a, [out]; ld.global.u32 %r0, [seven]; mov.u32 %r1, %ntid.x;
    st.v2.u32 [%a], {%r0, %r1}; ret; }"""
    zl("compile", write("k.ptx", HEADER + ptx), "-t", "gfx1100", "-t", "ptx", "-b", 96, "-b", 32)
    for name in "gfx1100", "gfx942":
        assert zl("run", "k.zlc", "-g1", "out=u32:2", **chip(name)).stdout == "out (u32:2) = 7 96\n"


def test_checked_mode_compiles_the_ptx():
    zl("compile", SAXPY, "-t", "cpu:x86-64-v2", "-t", "ptx")
    message = refusal("run", "saxpy.zlc", "-n3", "3", *ARGUMENTS[2:], ZL_CHECK="1")
    assert "the saved code's PTX:" in message
