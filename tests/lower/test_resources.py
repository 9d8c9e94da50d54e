"""Spills and occupancy, compared with what LLVM says of the same code."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import zl
from kernels import entries, module
from test_listings import pressed

SHARES = module(".shared .b32 s[5000]; st.volatile.shared.u32 [s], %x;")


def stated(assembly, key):
    return int(re.search(rf"{key}:\s+(\d+)", assembly)[1])


@pytest.mark.parametrize("target", ["gfx902", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1102"])
def test_occupancy_is_llvms(target):
    seen, block = set(), 256 if target.startswith("gfx9") else 128  # A wave for each SIMD.
    for ptx in pressed(2), pressed(100), SHARES:
        (entry,) = entries(zl.lower(ptx, target, block=block))
        assert entry["occupancy"] == stated(
            zl.emit(ptx, target, "assembly", block=block, lines="all"), "Occupancy"
        )
        assert entry["vector_spills"] == entry["scalar_spills"] == 0
        seen.add(entry["occupancy"])
    assert len(seen) > 1 and max(seen) == entry["max_occupancy"]


def test_spills_are_counted(tmp_path):
    code = zl.lower(pressed(150), "gfx902", block=1024)
    spills = stated(zl.emit(pressed(150), "gfx902", "assembly", block=1024), "vgpr_spill_count")
    assert entries(code)[0]["vector_spills"] == spills > 0
    code.save(tmp_path / "k.zlc")
    shown = subprocess.check_output([os.environ["ZL_COMMAND"], "inspect", tmp_path / "k.zlc"], text=True)
    assert f"occupancy 4 of 10 waves for each SIMD, {spills} vector and 0 scalar registers spilled" in shown


def test_code_of_an_earlier_release_does_not_know():
    kept = zl.open_code(min((Path(__file__).parents[1] / "embed/kept").glob("*.zlc")))
    assert {entry["occupancy"] for entry in entries(kept)} == {0}
