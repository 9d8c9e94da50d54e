"""zl exec: what it sets up, what it explains, and its wrappers."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from programs import BUILD, refusal, run, write, zl

pytestmark = pytest.mark.usefixtures("scratch")
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")
KERNEL = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n"


def python(code, **options):
    return zl("exec", "--", sys.executable, "-c", f"import ctypes as c\n{code}", **options)


def library(path, code=""):
    Path(path).parent.mkdir(exist_ok=True)
    run("cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path, f"-Wl,-soname,{Path(path).name}", stdin=code)
    return Path(path).resolve()


def test_passes_on_arguments_and_status():
    assert zl("exec", "--", "sh", "-c", 'echo "$1"; exit 7', "sh", "--a b", status=7).stdout == "--a b\n"


@pytest.mark.parametrize(
    "line, status", [((), 2), (("--",), 2), (("-x", "true"), 2), (("--", "./absent"), 127)]
)
def test_refuses(line, status):
    refusal("exec", *line, status=status)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        (["--profile"], "zl-profile.json"),
        (["--profile", "a.json", "--"], "a.json"),
        (["--profile=b", "--checked"], "b"),
    ],
)
def test_profiles_a_program(options, name):
    code = """import ctypes as c
cuda, x = c.CDLL("libcudart.so.13"), c.c_void_p()
assert cuda.cudaMalloc(c.byref(x), c.c_size_t(64)) == cuda.cudaMemsetAsync(x, 0, c.c_size_t(48), None) == 0"""
    assert "fill (48 bytes)" in zl("exec", *options, sys.executable, "-c", code).stderr
    assert json.loads(Path(name).read_text())["traceEvents"][-1]["args"]["bytes"] == 48


def test_inside_itself_changes_nothing():
    once = zl("exec", "--", "env").stdout
    assert zl("exec", "--", BUILD / "zl", "exec", "--", "env").stdout == once


@pytest.mark.parametrize("variable", ["NUMBA_CACHE_DIR", "CUPY_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH"])
@pytest.mark.parametrize("own, below", [("", "caches"), ("mine", "mine"), ("zl-numba/zl-cupy/x",) * 2])
def test_keeps_a_cache_apart(scratch, variable, own, below):
    settings = {"XDG_CACHE_HOME": scratch / "caches", variable: own and scratch / own}
    found = Path(zl("exec", "--", "printenv", variable, **settings).stdout.strip())
    assert found.parent == scratch / below and found.name.startswith("zl-")
    assert found.is_dir() == ("TORCH" in variable)  # The others make their own.


def test_wins_over_an_rpath():
    other = library("other/libcuda.so.1", "int cuDriverGetVersion(int *v) { return 3; }")
    program = "int cuDriverGetVersion(int *); int main(void) { int v; return cuDriverGetVersion(&v); }"
    run("cc", write("p.c", program), other, f"-Wl,--disable-new-dtags,-rpath,{other.parent}", "-o", "p")
    run("./p", status=3, LD_LIBRARY_PATH=BUILD / "compat")
    zl("exec", "--", "./p")


def test_takes_the_place_of_a_runtime_opened_by_its_path():
    other = library("other/libcudart.so.12")
    code = f"v = c.c_int(); c.CDLL('{other}').cudaRuntimeGetVersion(c.byref(v)); print(v.value // 1000)"
    assert python(code).stdout == "12\n"


@pytest.mark.parametrize(
    "file, call",
    [("libcuda.so", "cuGraphicsGLRegisterBuffer"), ("libcudart.so.13", "cudaGraphicsGLRegisterBuffer")],
)
def test_names_a_missing_call(file, call):
    done = python(f"print(c.CDLL('{file}').{call}())")
    assert done.stdout == "801\n" and f"{call}: zl does not have this call" in done.stderr


def test_explains_bad_ptx_in_the_log():
    start = "cu = c.CDLL('libcuda.so.1'); p = c.byref(c.c_void_p()); cu.cuInit(0); cu.cuCtxCreate_v2(p, 0, 0)"
    assert "<ptx>:2:1: error" in python(f"{start}; cu.cuModuleLoadData(p, b'.version 7.0\\nwhat')").stderr


@pytest.mark.parametrize("visible, code", [("0", 0), ("0,5", 0), ("", 100), ("1", 100), ("-1", 100)])
def test_visible_devices(visible, code):
    assert (
        python("print(c.CDLL('libcuda.so.1').cuInit(0))", CUDA_VISIBLE_DEVICES=visible).stdout == f"{code}\n"
    )


def test_works_from_another_folder():
    moved = Path("a b").resolve()
    shutil.copytree(
        BUILD / "compat", moved / "zl/compat", symlinks=True, ignore=shutil.ignore_patterns("CMakeFiles")
    )
    shutil.copy(BUILD / "libzl.so.0", moved)
    code = "assert c.CDLL('libcudart.so.13').cudaSetDevice(0) == 0; print(open('/proc/self/maps').read())"
    maps = python(code, LD_LIBRARY_PATH=moved).stdout
    assert f"{moved}/zl/compat/libcuda.so.1" in maps and str(BUILD) not in maps


@pytest.mark.parametrize(
    "given, passed",
    [
        ("--cubin -arch sm_80 dir/k.cu", "-ptx -arch sm_80 dir/k.cu -o k.cubin"),
        ("-cubin k.cu -o x", "-ptx k.cu -o x"),
        ("-ptx -gencode arch=compute_80,code=sm_80",) * 2,
        ("--preprocess k.cu", "--preprocess k.cu"),
        ("-arch=native k.cu", "-arch=sm_80 k.cu"),
        (
            "-gencode arch=compute_86,code=sm_86",
            "-gencode arch=compute_86,code=sm_86 -gencode arch=compute_86,code=compute_86",
        ),
        (
            "-arch compute_75 -code sm_75",
            "-arch compute_75 -code sm_75 -gencode arch=compute_75,code=compute_75",
        ),
        ("--generate-code=arch=compute_80,code=[compute_80,sm_80]",) * 2,
    ],
)
def test_nvcc_wrapper(given, passed):
    echo = Path(write("echo", '#!/bin/sh\necho "$*$NVCC_APPEND_FLAGS"\n')).resolve()
    echo.chmod(0o755)
    assert zl("exec", "--", "nvcc", *given.split(), ZL_NVCC=echo).stdout == f"{passed} -cudart shared\n"


def test_an_nvcc_that_is_run_by_its_path_is_wrapped_once():
    Path("toolkit").mkdir()
    shutil.copy(shutil.which("echo"), "toolkit/nvcc")
    done = zl("exec", "--", "sh", "-c", "toolkit/nvcc -cubin 'a b.cu' -o x; toolkit/nvcc -V", ZL_NVCC="false")
    assert done.stdout.startswith("-ptx a b.cu -o x\n") and done.stdout.count("Run by zl exec") == 1


@needs_nvcc
def test_explains_a_program_without_ptx():
    run(
        "nvcc",
        write("p.cu", KERNEL),
        "-cudart",
        "shared",
        "-gencode",
        "arch=compute_80,code=sm_80",
        "-o",
        "p",
    )
    assert "code=compute_80" in refusal("exec", "--", "./p")
    assert "code=compute_80" in zl("exec", "--", "sh", "-c", "./p; true").stderr


@needs_nvcc
def test_says_what_to_install_for_a_package_without_ptx():
    source = write("k.cu", KERNEL.replace("int main", 'extern "C" int start'))
    flags = ["-shared", "-Xcompiler", "-fPIC", "-cudart", "shared", "-gencode", "arch=compute_80,code=sm_80"]
    run("nvcc", source, *flags, "-o", "k.so")
    for place, hint in [
        ("site-packages/torch/lib", "conda-forge 'pytorch=2.10.0=cuda129*'"),
        ("dist-packages/torchsparse", "a build of the Python package torchsparse that has PTX"),
        ("torch", "add -gencode"),
    ]:
        Path(place).mkdir(parents=True)
        copy = Path(shutil.copy("k.so", place)).resolve()
        done = python(f"assert c.CDLL('{copy}').start()")
        assert f"{copy} holds code for NVIDIA's GPUs only" in done.stderr and hint in done.stderr
        assert hint in refusal("inspect", copy)


def test_a_listener_to_the_log_is_taken_quietly():
    listen = "c.CDLL('libcuda.so.1').cuLogsRegisterCallback(c.CFUNCTYPE(None)(print), None, None)"
    done = python(f"print({listen})")
    assert (done.stdout, done.stderr) == ("0\n", "")
