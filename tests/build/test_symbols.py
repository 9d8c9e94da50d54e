"""What the libraries export and need, and that the headers stand alone."""

import json
import re
import sys
from pathlib import Path

import pytest
from programs import BUILD, SAXPY, SOURCE, run, setting

HEADERS = sorted((SOURCE / "include/zl").glob("*.h"))
OPS_HEADERS = sorted((SOURCE / "include/zl/ops").glob("*.h"))


ROWS = re.findall(r"^\| `lib/(\w+)/` \|.*\| (.*) \|$", (SOURCE / "docs/architecture.md").read_text(), re.M)
USES = {folder: uses.split(", ") for folder, uses in ROWS}
PARTS = sorted(path.parent.name for path in SOURCE.glob("lib/*/CMakeLists.txt"))
PARTS.remove("ops")  # It is a shared library of its own.

ISO_NAMES = (
    "assert ctype errno fenv float inttypes limits locale math setjmp stdalign stdarg stdatomic stdbool "
    "stddef stdint stdio stdlib string"
)
ISO_HEADERS = [f"{name}.h" for name in ISO_NAMES.split()]
OUTSIDE_HEADERS = r"llvm-c/.*|(cJSON|lz4|zstd|xxhash|cpuid)\.h"
# What compilers call in the code that they generate: arithmetic, checks, and C++'s runtime.
COMPILERS_OWN = (
    r"__[a-z]+[dhst][fi][23]|(sincos|roundeven)f?|bcmp|stpcpy|__\w+_chk(_fail)?|__tls_get_addr|"
    r"_GLOBAL_OFFSET_TABLE_|__dso_handle|__(real___)?cxa_\w+"
)


def declared(headers):
    return {name for path in headers for name in re.findall(r"ZL_API[^;(#]*\b(zli?_\w+)\(", path.read_text())}


FOR_DEBUGGERS = {"__jit_debug_descriptor", "__jit_debug_register_code"}
PRIVATE = {
    "libzl.so": {"zli_serve", *FOR_DEBUGGERS},
    "libzl-ops.so": declared(SOURCE.glob("lib/ops/private/*.h")),
}


def symbols(*arguments):
    return set(run("nm", "--just-symbols", *arguments).stdout.split())


def defined(part):
    return symbols("--defined-only", "--extern-only", BUILD / f"libzl-{part}.a")


@pytest.fixture(scope="module")
def c_library():
    names = {"_GLOBAL_OFFSET_TABLE_", "__dso_handle", "__real___cxa_atexit"}
    for library in ["libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2", "libc_nonshared.a", "libgcc.a"]:
        path = run("cc", f"-print-file-name={library}").stdout.strip()
        found = symbols("--defined-only", *([] if library.endswith(".a") else ["--dynamic"]), path)
        names |= {name.split("@")[0] for name in found}
    return names


@pytest.fixture(scope="module")
def iso_c():
    """The words of the ISO headers, which declare nothing else when the compiler is strict."""
    text = "".join(f"#include <{name}>\n" for name in ISO_HEADERS)
    return set(re.findall(r"\w+", run("cc", "-std=c11", "-E", "-P", "-x", "c", "-", stdin=text).stdout))


def beyond_iso_c(names, iso_c):
    return sorted(name for name in names - iso_c if not re.fullmatch(COMPILERS_OWN, name))


def system_headers(text):
    included = re.findall(r"^\s*#\s*include\s*<(.*)>", text, re.M)
    return [name for name in included if name not in ISO_HEADERS and not re.fullmatch(OUTSIDE_HEADERS, name)]


@pytest.mark.parametrize(("library", "headers"), [("libzl.so", HEADERS), ("libzl-ops.so", OPS_HEADERS)])
def test_exactly_the_declared_functions_are_exported_with_a_version(library, headers):
    exported = symbols("--dynamic", "--defined-only", BUILD / library)
    functions = {name for name in exported if not name.startswith("ZL_")}
    private = {name for name in functions if name.endswith("@@ZL_PRIVATE")}
    assert {name.split("@")[0] for name in private} == PRIVATE[library]
    functions -= private
    assert [name for name in functions if not re.fullmatch(r"zl_\w+@@ZL_(OPS_)?[\d.]+", name)] == []
    assert {name.split("@")[0] for name in functions} == declared(headers)


@pytest.mark.skipif(setting("CMAKE_BUILD_TYPE") != "Release", reason="other builds keep it")
def test_a_release_has_no_debug_information():
    assert ".debug_" not in run("objdump", "--section-headers", BUILD / "libzl.so").stdout


def test_every_folder_has_a_row():
    assert {path.name for path in (SOURCE / "lib").iterdir() if path.is_dir()} == set(USES)


@pytest.mark.parametrize("folder", [f"lib/{name}" for name in USES] + ["cli", "compat", "include"])
def test_a_folder_includes_only_what_it_may(folder):
    name = folder.removeprefix("lib/")
    forbidden = (set(USES) | {"..", "lib"}) - {name, *USES.get(name, [])}
    included = {
        (path.name, header)
        for path in (SOURCE / folder).rglob("*.[ch]")
        for header in re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.M)
    }
    assert included
    included -= {
        ("symbols.c", "support/elf.h")
    }  # The audit library cannot link libzl, and this is all inline.
    if name == "compat":  # CUDA's numbers, which the device runtime gives too, and the stand-ins' operations.
        included = {each for each in included if not each[1].startswith(("abi/cuda", "ops/private/"))}
    assert sorted(each for each in included if each[1].split("/")[0] in forbidden) == []


@pytest.mark.parametrize("part", PARTS)
def test_a_part_needs_only_what_it_may(part, c_library):
    """An outside library's name in the table is the prefix of its symbols."""
    needed = symbols("--undefined-only", BUILD / f"libzl-{part}.a") - c_library
    needed = needed.difference(*(defined(each) for each in [part, *USES[part]] if each in PARTS))
    prefixes = ("__gcclibcxx_demangle", "__cxa_demangle", *(each for each in USES[part] if each not in USES))
    prefixes += ("_ZN4llvm",) if "LLVM" in USES[part] else ()
    assert sorted(name for name in needed if not name.startswith(prefixes)) == []


@pytest.mark.parametrize("part", [part for part in PARTS if part != "os"])
def test_only_lib_os_calls_the_system(part, c_library, iso_c):
    assert beyond_iso_c(symbols("--undefined-only", BUILD / f"libzl-{part}.a") & c_library, iso_c) == []


def test_only_lib_os_posix_includes_the_systems_headers():
    portable = [path for path in (SOURCE / "lib").rglob("*.[ch]") if path.parent != SOURCE / "lib/os/posix"]
    texts = {str(path.relative_to(SOURCE)): path.read_text() for path in portable}
    assert {name: found for name, text in texts.items() if (found := system_headers(text))} == {}
    reaching = r"_(GNU|POSIX_C|XOPEN|DEFAULT)_SOURCE|os/posix/"
    assert [name for name, text in texts.items() if re.search(reaching, text)] == []


def test_only_lib_os_is_compiled_with_the_systems_extensions():
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    ours = [each for each in commands if Path(each["file"]).is_relative_to(SOURCE / "lib")]
    ours = [each for each in ours if " -o lib/" in each["command"]]  # Some tests compile a file of it too.
    folders = {Path(each["file"]).parent for each in ours if "-D_GNU_SOURCE" in each["command"]}
    assert folders == {SOURCE / "lib/os/posix"}


def test_the_checks_notice_the_system(iso_c):
    found = beyond_iso_c(symbols("--undefined-only", BUILD / "libzl-os.a"), iso_c)
    assert {"pthread_create", "clock_gettime", "memmem", "realpath"} <= set(found)
    assert "snprintf" not in found
    assert system_headers("#include <stdio.h>\n#  include <sys/mman.h>\n") == ["sys/mman.h"]


@pytest.mark.parametrize("part", PARTS)
def test_a_static_link_cannot_clash(part):
    # Those for debuggers are weak, and the linker chooses the other name: see lib/lower/driver/exit.c.
    names = defined(part) - FOR_DEBUGGERS - {"__wrap___cxa_atexit"}
    assert sorted(name for name in names if not name.startswith(("zl_", "zli_"))) == []


@pytest.mark.parametrize("header", HEADERS + OPS_HEADERS, ids=lambda path: path.name)
@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c++", "c++11")])
def test_a_header_stands_alone(header, language, standard):
    flags = [f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]
    for compiler in ["cc", setting("ZL_CLANG")]:
        run(
            compiler,
            *flags,
            "-I",
            SOURCE / "include",
            "-x",
            language,
            "-",
            stdin=f"#include <{header.relative_to(SOURCE / 'include')}>\n",
        )


LOWER_BESIDE_LLVM = """
import ctypes, sys
other = ctypes.CDLL("libLLVM-14.so.1", ctypes.RTLD_GLOBAL)
other.LLVMInitializeAMDGPUTargetInfo()
zl = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
module, code = ctypes.c_void_p(), ctypes.c_void_p()
assert zl.zl_parse_file(sys.argv[2].encode(), None, ctypes.byref(module), None) == 0
class Options(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t), ("target", ctypes.c_char_p), ("rest", ctypes.c_char * 40)]
# LLVM 14 knows no gfx1201.
assert zl.zl_lower(module, ctypes.byref(Options(56, b"gfx1201")), ctypes.byref(code), None) == 0
other.LLVMContextCreate()
zl.zl_code_object_target.restype = ctypes.c_char_p
print(zl.zl_code_object_target(code, ctypes.c_size_t(0)).decode())
"""


@pytest.mark.skipif(setting("ZL_LLVM_SHARED") == "ON", reason="this build links the system's LLVM")
def test_it_lowers_beside_another_llvm():
    needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", BUILD / "libzl.so").stdout)
    assert [name for name in needed if "LLVM" in name or "stdc++" in name] == []
    assert run(sys.executable, "-c", LOWER_BESIDE_LLVM, BUILD / "libzl.so", SAXPY).stdout == "gfx1201\n"
