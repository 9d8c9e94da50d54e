"""The cache gives PTX only while all that it was made from is unchanged, under each compiler."""

import os
import shutil
from pathlib import Path

import pytest
from programs import setting, write, zl

pytestmark = pytest.mark.usefixtures("scratch")
CLANG = setting("ZL_CLANG")
KERNEL = "\n__global__ void k(int *x) { *x = V; }\n"
each_compiler = pytest.mark.parametrize("compiler", ["nvrtc", "nvcc", CLANG], ids=["nvrtc", "nvcc", "clang"])


def compiles_to(value, compiler, *options, **variables):
    """Checks the value that k.cu stores, and gives whether the PTX came from the cache."""
    if compiler != CLANG and not shutil.which("nvcc") and "/" not in compiler:
        pytest.skip("NVIDIA's toolkit is not installed")
    done = zl(
        "link", "k.cu", "--compiler", compiler, *options, ZL_CACHE_DIR="cache", ZL_LOG="info", **variables
    )
    assert f"{value};" in done.stdout
    return "in the cache" in done.stderr


def define(path, value):
    Path(path).parent.mkdir(exist_ok=True)
    write(path, f"#define V {value}\n")


def script(path, text):
    os.chmod(write(path, f"#!/bin/sh\n{text}\n"), 0o755)
    return os.path.abspath(path)


@each_compiler
def test_headers_that_change_appear_and_go(compiler):
    asks = "#if __has_include(<more.h>)\n#undef V\n#define V 4444\n#endif"
    write("k.cu", f"%:/* a\n */inc\\\r\nlude /**/ <v.h>\n{asks}{KERNEL}")
    options = [compiler, "-I", "first, new", "-I", "second"]
    define("second/v.h", 1111)
    assert not compiles_to(1111, *options)
    assert compiles_to(1111, *options)
    times = os.stat("second/v.h")
    define("second/v.h", 2222)
    os.utime("second/v.h", ns=(times.st_atime_ns, times.st_mtime_ns))
    compiles_to(2222, *options)
    define("first, new/v.h", 3333)
    compiles_to(3333, *options)
    write("second/more.h", "")
    compiles_to(4444, *options)
    os.remove("second/more.h")
    compiles_to(3333, *options)


UNSURE = {
    "a macro names the header": '#define H "v.h"\n# /**/ include H',
    "a macro names what is asked for": '#define H "v.h"\n#if __has_include(H)\n#endif\n#define V 1111',
    "the time is split": "#define V 1111\n__device__ char now[] = __TI\\\nME__;",
    "the date is pasted": "#define V 1111\n#define J(a, b) a##b\n__device__ char now[] = J(__DA, TE__);",
}


@pytest.mark.parametrize("compiler", ["nvrtc", CLANG], ids=["nvrtc", "clang"])
@pytest.mark.parametrize("start", UNSURE.values(), ids=UNSURE)
def test_what_cannot_be_followed_is_not_kept(compiler, start):
    define("v.h", 1111)
    write("k.cu", start + KERNEL)
    compiles_to(1111, compiler)
    assert list(Path().glob("cache/*")) == []


ROUTES = {
    "INCLUDES": ("nvcc", [], {"INCLUDES": "-Iinc"}),
    "NVCC_APPEND_FLAGS": ("nvcc", [], {"NVCC_APPEND_FLAGS": "-isystem inc"}),
    "CPATH": (CLANG, [], {"CPATH": "inc"}),
    "CCC_OVERRIDE_OPTIONS": (CLANG, [], {"CCC_OVERRIDE_OPTIONS": "#+-Iinc"}),
    "-include": (CLANG, ["-X", "-include", "-X", "inc/v.h"], {}),
}


@pytest.mark.parametrize(("compiler", "options", "variables"), ROUTES.values(), ids=ROUTES)
def test_headers_from_the_environment_and_flags(compiler, options, variables):
    write("k.cu", "#ifndef V\n#include <v.h>\n#endif" + KERNEL)
    for value in 1111, 2222:
        define("inc/v.h", value)
        compiles_to(value, compiler, *options, **variables)
    assert compiles_to(2222, compiler, *options, **variables)


@pytest.mark.parametrize(
    ("compiler", "flag"), [("nvcc", "-optf=flags"), (CLANG, "@flags")], ids=["nvcc", "clang"]
)
def test_a_file_of_options(compiler, flag):
    write("k.cu", KERNEL)
    for value in 1111, 2222:
        write("flags", f"-DV={value}\n")
        compiles_to(value, compiler, "-X", flag)


def test_a_new_header_hides_one_that_the_compiler_includes_unasked():
    write("k.cu", "#ifndef V\n#define V 1111\n#endif" + KERNEL)
    compiles_to(1111, "nvcc", "-I", "inc")
    os.mkdir("inc")
    write("inc/limits.h", "#include_next <limits.h>\n#define V 2222\n")
    compiles_to(2222, "nvcc", "-I", "inc")


def test_a_wrapper_that_gives_other_flags():
    wrapper = script("wrapper", f'exec {CLANG} -DV="$CHOICE" "$@"')
    write("k.cu", KERNEL)
    compiles_to(1111, wrapper, CHOICE=1111)
    assert compiles_to(1111, wrapper, CHOICE=1111)
    compiles_to(2222, wrapper, CHOICE=2222)


def test_a_wrapper_in_the_place_of_gcc():
    os.mkdir("bin")
    script("bin/gcc", f'exec {shutil.which("gcc")} -DV="$CHOICE" "$@"')
    write("k.cu", KERNEL)
    for value in 1111, 2222:
        compiles_to(value, "nvcc", CHOICE=value, PATH=f"{os.path.abspath('bin')}:{os.environ['PATH']}")


def test_a_header_that_a_macro_quotes_is_an_input():
    define("v.h", 1111)
    write("k.cu", "#define QUOTE(x) #x\n#include QUOTE(v.h)" + KERNEL)
    assert "is an input" in zl("link", "k.cu", "-o", "v.h", status=2).stderr


CHANGES = {
    "it is saved": "echo '#define V 2222' >first/v.h",
    "it is removed": "rm first/v.h",
    "its folder is swapped": "mv first gone; mv second first",
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_header_that_changes_during_the_compilation(change):
    once = f'case "$*" in *--version*|*-###*) ;; *) [ -e done ] || {{ touch done; {change}; }} ;; esac'
    options = [script("wrapper", f'{CLANG} "$@" || exit\n{once}'), "-I", "first", "-I", "second"]
    write("k.cu", "#include <v.h>" + KERNEL)
    define("first/v.h", 1111)
    define("second/v.h", 2222)
    compiles_to(1111, *options)
    compiles_to(2222, *options)


def test_the_folder_for_temporary_files_gives_no_header():
    define("temporary/v.h", 1111)
    define("v.h", 2222)
    os.mkdir("source")
    write("source/k.cu", '#include "../v.h"' + KERNEL)
    assert "2222;" in zl("link", "source/k.cu", "--compiler", CLANG, TMPDIR=Path.cwd() / "temporary").stdout
    assert os.listdir("temporary") == ["v.h"]
