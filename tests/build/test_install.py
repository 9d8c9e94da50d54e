"""Builds C and C++ programs outside the checkout, against each form in which zl is installed."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest
from programs import BUILD, SAXPY, SOURCE, run, setting, write, zl

pytestmark = pytest.mark.usefixtures("scratch")
QUICKSTART = SOURCE / "examples/c/quickstart.c"
LANGUAGES = ["c", "c++"]
RESULT = "2.5 5 7.5 10\n"
CALL_MAIN = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).main())"
RUN = ["run", SAXPY, "-n2", "2", "2", "f32:2:1,2", "y=f32:2"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree that has been moved since."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved")
    shutil.rmtree(folder)


def isolating(*command):
    """Under a low limit on memory, zl lowers in zl-worker."""
    return run("sh", "-c", 'ulimit -v 3000000 && exec "$@"', "sh", *command, ZL_CACHE_DIR="off").stdout


def flags(package, folder):
    return shlex.split(run("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=folder).stdout)


def build_and_run(language, link_flags):
    compiler, standard = {"c": ("cc", "c11"), "c++": ("c++", "c++20")}[language]
    run(compiler, f"-std={standard}", "-x", language, QUICKSTART, "-x", "none", "-o", "program", *link_flags)
    assert run("./program").stdout == isolating("./program") == RESULT


def assert_exports_only_main(plug_in):
    assert run("nm", "--dynamic", "--defined-only", "--just-symbols", plug_in).stdout.split() == ["main"]


def build_application(use_zl, *options):
    """Links C and C++ with the shared and the static library, programs with one stage, and plug-ins."""
    shutil.copy(QUICKSTART, "quickstart.c")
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
{use_zl}
function(add name source library)
  add_executable(${{name}} "${{source}}")
  target_link_libraries(${{name}} PRIVATE ${{library}})
endfunction()
foreach(language c cpp)
  add(shared_${{language}} quickstart.${{language}} zl::zl)
  add(static_${{language}} quickstart.${{language}} zl::static)
endforeach()
add(lint lint.c zl::parser)
add(saved "{SOURCE}/examples/c/saved.c" zl::exec)
add_library(whole MODULE quickstart.c)
target_link_libraries(whole PRIVATE zl::static)
add_library(launcher MODULE "{SOURCE}/examples/c/saved.c")
target_link_libraries(launcher PRIVATE zl::exec)
""",
    )
    run("cmake", "-S", ".", "-B", "build", "-GNinja", *options)
    run("cmake", "--build", "build")
    for name in ["shared_c", "shared_cpp", "static_c", "static_cpp"]:
        assert run(f"build/{name}").stdout == isolating(f"build/{name}") == RESULT
    assert isolating(sys.executable, "-c", CALL_MAIN, "build/libwhole.so") == RESULT
    run("build/lint", SAXPY)
    zl("compile", SAXPY, "--target", "cpu")
    assert run("build/saved", "saxpy.zlc").stdout == "cpu: 15 26 37 48\n"
    assert max(Path("build", name).stat().st_size for name in ["lint", "saved"]) < 2_000_000
    for name in ["whole", "launcher"]:
        assert_exports_only_main(f"build/lib{name}.so")
    shutil.rmtree("build")


def test_the_command_uses_the_installed_library(prefix):
    assert run(prefix / "bin/zl", *RUN).stdout == isolating(prefix / "bin/zl", *RUN) == "y (f32:2) = 2 4\n"
    assert str(prefix) in run("ldd", prefix / "bin/zl").stdout


def test_nothing_shadows_a_real_driver(prefix):
    library_folder = prefix / setting("CMAKE_INSTALL_LIBDIR")
    assert [path.parent for path in prefix.rglob("libcuda.so.1")] == [library_folder / "zl/compat"]
    assert list(prefix.rglob("libamdhip64*")) == []


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("package", ["zl", "zl-static"])
def test_pkg_config(prefix, package, language):
    build_and_run(language, flags(package, prefix / setting("CMAKE_INSTALL_LIBDIR") / "pkgconfig"))
    assert ("libzl.so" in run("ldd", "program").stdout) == (package == "zl")


def test_a_plug_in_exports_nothing_of_zl(prefix):
    static = flags("zl-static", prefix / setting("CMAKE_INSTALL_LIBDIR") / "pkgconfig")
    run("cc", "-shared", "-fPIC", QUICKSTART, "-o", "plug-in.so", *static)
    assert_exports_only_main("plug-in.so")
    assert isolating(sys.executable, "-c", CALL_MAIN, "./plug-in.so") == RESULT


def test_the_manual_is_installed(prefix):
    installed = {path.name for path in prefix.glob("share/doc/zl/*.md")}
    assert installed == {path.name for path in SOURCE.glob("docs/*.md")}


def test_pkg_config_from_the_build_folder():
    build_and_run("c", flags("zl", BUILD))


def test_find_package(prefix):
    build_application("find_package(zl 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_add_subdirectory_and_clang():
    clang = f"-DCMAKE_C_COMPILER={setting('ZL_CLANG')}"
    llvm = f"-DZL_LLVM_CONFIG={setting('ZL_LLVM_CONFIG')}"
    build_application(f'add_subdirectory("{SOURCE}" zl)', clang, llvm, "-DZL_WERROR=ON")


def test_debian_package(scratch):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", scratch)
    (package,) = scratch.glob("zl_*.deb")
    assert "libcjson1" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, "root")
    assert run("root/usr/bin/zl", *RUN).stdout == isolating("root/usr/bin/zl", *RUN) == "y (f32:2) = 2 4\n"
    for language in LANGUAGES:
        build_and_run(language, flags("zl", next(scratch.glob("root/**/pkgconfig"))))
