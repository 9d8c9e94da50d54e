"""The headers keep the recorded ABI, and the check sees each kind of break."""

import shutil
from pathlib import Path

import pytest
from programs import SOURCE, run

pytestmark = pytest.mark.skipif(not shutil.which("abidiff"), reason="abigail-tools is not installed")


def test_the_abi_is_kept():
    run(SOURCE / "scripts/abi")


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("zl_llvm_version(void)", "zl_llvm_release(void)", 1),
        ("zl_target_enumerate(size_t", "zl_target_enumerate(int", 1),
        ("uint32_t wave_size;", "uint64_t wave_size;", 1),
        ("ZL_FORMAT_LLVM_BITCODE = 3", "ZL_FORMAT_LLVM_BITCODE = 4", 1),
        ("zl_llvm_version(void);", "zl_llvm_version(void); ZL_API int zl_new(void);", 0),
    ],
)
def test_a_change(scratch, old, new, status):
    shutil.copytree(SOURCE / "include", "include")
    header = Path("include/zl/lower.h")
    assert old in header.read_text()
    header.write_text(header.read_text().replace(old, new))
    assert ("has changed" in run(SOURCE / "scripts/abi", "include", status=status).stderr) == bool(status)
