"""Builds C and C++ programs outside the checkout, against each form in which zl is installed."""

import shlex
import shutil
from pathlib import Path

import pytest
from programs import BUILD, SAXPY, SOURCE, run, setting, write

pytestmark = pytest.mark.usefixtures("scratch")
QUICKSTART = SOURCE / "examples/c/quickstart.c"
RESULT = "2.5 5 7.5 10\n"
RUN = ["run", SAXPY, "-n2", "2", "2", "f32:2:1,2", "y=f32:2"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree that has been moved since."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved")
    shutil.rmtree(folder)


def flags(package, folder):
    return shlex.split(run("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=folder).stdout)


def test_the_command_uses_the_installed_library(prefix):
    assert run(prefix / "bin/zl", *RUN).stdout == "y (f32:2) = 2 4\n"
    assert str(prefix) in run("ldd", prefix / "bin/zl").stdout


def test_nothing_shadows_a_real_driver(prefix):
    library_folder = prefix / setting("CMAKE_INSTALL_LIBDIR")
    assert [path.parent for path in prefix.rglob("libcuda.so.1")] == [library_folder / "zl/compat"]
    assert list(prefix.rglob("libamdhip64*")) == []


@pytest.mark.parametrize("package", ["zl", "zl-static"])
def test_pkg_config(prefix, package):
    run(
        "cc",
        QUICKSTART,
        "-o",
        "program",
        *flags(package, prefix / setting("CMAKE_INSTALL_LIBDIR") / "pkgconfig"),
    )
    assert run("./program").stdout == RESULT
    assert ("libzl.so" in run("ldd", "program").stdout) == (package == "zl")


def test_pkg_config_from_the_build_folder():
    run("c++", "-std=c++20", "-x", "c++", QUICKSTART, "-x", "none", "-o", "program", *flags("zl", BUILD))
    assert run("./program").stdout == RESULT


def test_find_package(prefix):
    shutil.copy(QUICKSTART, "quickstart.cpp")
    write(
        "lint.c",
        "#include <zl/parse.h>\n"
        "int main(int n, char **v) { zl_module *m; return zl_parse_file(v[1], 0, &m, 0); }",
    )
    write(
        "CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 3.22)
project(application C CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(zl 0.1 REQUIRED)
function(add name source library)
  add_executable(${{name}} "${{source}}")
  target_link_libraries(${{name}} PRIVATE ${{library}})
endfunction()
add(shared "{QUICKSTART}" zl::zl)
add(static quickstart.cpp zl::static)
add(lint lint.c zl::parser)
add(saved "{SOURCE}/examples/c/saved.c" zl::exec)
""",
    )
    run("cmake", "-S", ".", "-B", "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "build")
    assert run("build/shared").stdout == run("build/static").stdout == RESULT
    run("build/lint", SAXPY)
    run(prefix / "bin/zl", "compile", SAXPY)
    assert run("build/saved", "saxpy.zlc").stdout == "cpu: 15 26 37 48\n"
    assert max(Path("build", name).stat().st_size for name in ["lint", "saved"]) < 2_000_000
    shutil.rmtree("build")


def test_debian_package(scratch):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", scratch)
    (package,) = scratch.glob("zl_*.deb")
    assert "libcjson1" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, "root")
    assert run("root/usr/bin/zl", *RUN).stdout == "y (f32:2) = 2 4\n"
    run("cc", QUICKSTART, "-o", "program", *flags("zl", next(scratch.glob("root/**/pkgconfig"))))
    assert run("./program").stdout == RESULT
