"""The headers keep the recorded ABI, and the check sees each kind of break."""

import re
import shutil
from pathlib import Path

import pytest
from programs import SOURCE, run

pytestmark = pytest.mark.skipif(not shutil.which("abidiff"), reason="abigail-tools is not installed")
BROKEN, GROWN = 1, 3


def test_the_abi_is_kept():
    run(SOURCE / "scripts/abi")


def test_the_reference_is_current_and_has_every_public_name():
    run(SOURCE / "scripts/reference", "--check")
    names = set(
        re.findall(r" name='((?:zl|ZL)_\w+)", (SOURCE / "lib/zl.abi").read_text().replace("abi_", ""))
    )
    code = "".join(re.findall(r"```h(.*?)```", (SOURCE / "docs/api.md").read_text(), re.DOTALL))
    assert {"zl_launch", "zl_arg", "ZL_OK"} <= names <= set(re.findall(r"\w+", code))


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("zl_llvm_version(void)", "zl_llvm_release(void)", BROKEN),
        ("zl_target_enumerate(size_t", "zl_target_enumerate(int", BROKEN),
        ("uint32_t wave_size;", "uint64_t wave_size;", BROKEN),
        ("bool untimed;", "bool renamed;", BROKEN),
        ("ZL_FORMAT_LLVM_BITCODE = 3", "ZL_FORMAT_LLVM_BITCODE = 4", BROKEN),
        ("} zl_event_options;", "bool in_the_old_padding; } zl_event_options;", BROKEN),
        ("} zl_arg;", "size_t with_no_size_to_tell; } zl_arg;", BROKEN),
        ("} zl_launch_options;", "size_t past_the_old_end; } zl_launch_options;", GROWN),
        ("} zl_format;", "ZL_FORMAT_NEW = 100 } zl_format;", GROWN),
        ("zl_llvm_version(void);", "zl_llvm_version(void); ZL_API int zl_new(void);", GROWN),
    ],
)
def test_a_change(scratch, old, new, status):
    shutil.copytree(SOURCE / "include", "include")
    header = next(path for path in Path("include/zl").glob("*.h") if old in path.read_text())
    header.write_text(header.read_text().replace(old, new))
    verdict = run(SOURCE / "scripts/abi", "include", status=status).stderr
    assert ("break the ABI" if status == BROKEN else "has grown") in verdict
