"""Installs the package as users do, into new environments, and uses it from outside the checkout."""

import os
import subprocess
import sys
import zipfile

import pytest

CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("ZL_", "PYTHONPATH", "PKG_CONFIG_PATH", "LD_LIBRARY_PATH"))
} | {"ZL_DEVICE": "cpu", "ZL_CACHE_DIR": "off"}

LAUNCH = """
import numpy as np, pathlib, sys, zl
x = np.float32([1, 2])
zl.jit(pathlib.Path("scale_pairs.ptx")).get_function("scale_pairs")(zl.InOut(x), 1, 21, block=1)
assert x.tolist() == [21, 42] and zl.__file__.startswith(sys.prefix)
"""
OTHER_LLVM = """
import ctypes, llvmlite.binding as llvm
llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
machine = llvm.Target.from_default_triple().create_target_machine()
engine = llvm.create_mcjit_compiler(llvm.parse_assembly("define i32 @seven() { ret i32 7 }"), machine)
engine.finalize_object()
assert ctypes.CFUNCTYPE(ctypes.c_int)(engine.get_function_address("seven"))() == 7
"""
ONE_OF_EACH = """
import ctypes
first, second = (ctypes.CDLL(name) for name in ("libcuda.so", "libcuda.so.1"))
assert len({ctypes.cast(driver.cuInit, ctypes.c_void_p).value for driver in (first, second)}) == 1
mapped = {line.split()[-1] for line in open("/proc/self/maps")}
(library,) = (path for path in mapped if "/libzl." in path)
assert library.startswith(sys.prefix) and not any("libLLVM" in path for path in mapped)
"""


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, env=CLEAN, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def environment_with(folder, root, *packages):
    """Gives a function that runs one of the new environment's programs in a folder with a kernel."""
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    pip = sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"
    run(*pip, "install", "--no-compile", *packages, cwd=folder)
    (folder / "scale_pairs.ptx").write_text((root / "tests/bindings/scale_pairs.ptx").read_text())
    return lambda program, *arguments: run(folder / "venv/bin" / program, *arguments, cwd=folder)


@pytest.fixture(scope="module")
def wheel(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    quickly = "--config-settings=cmake.define.CMAKE_C_FLAGS_RELEASE=-O0"
    run(sys.executable, "-m", "pip", "wheel", quickly, "--no-deps", "--wheel-dir", folder, root)
    (built,) = folder.glob("zl-*-py3-none-*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel, root, tmp_path_factory):
    return environment_with(tmp_path_factory.mktemp("installed"), root, wheel, "llvmlite")


def test_the_wheel_holds_the_library_once(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert [name for name in names if "libzl." in name] == ["_zl_native/lib/libzl.so.0"]
    assert "zl/py.typed" in names


@pytest.mark.parametrize("script", [OTHER_LLVM + LAUNCH, LAUNCH + OTHER_LLVM], ids=["after", "before"])
def test_a_kernel_runs_beside_another_llvm(installed, script):
    installed("python", "-c", script)


def test_the_wheel_isolates_llvm(installed):
    installed("python", "-c", LAUNCH.replace('.ptx"))', '.ptx"), isolated=True)'))


def test_the_command(installed):
    assert "scale_pairs" in installed("zl", "inspect", "scale_pairs.ptx")
    assert "scale_pairs" in installed("python", "-m", "zl", "inspect", "scale_pairs.ptx")


def test_the_package_and_the_drop_in_driver_share_one_library(installed):
    installed("zl", "exec", "--", "venv/bin/python", "-c", LAUNCH + ONE_OF_EACH)


def test_install_from_a_git_url(root, tmp_path):
    if not (root / ".git").exists():
        pytest.skip("this is no git checkout")
    installed = environment_with(tmp_path, root, f"git+{root.as_uri()}")
    installed("python", "-c", LAUNCH)
    installed("zl", "check", "scale_pairs.ptx")
