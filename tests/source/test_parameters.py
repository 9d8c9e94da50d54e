"""What each compiler says of kernels' parameters, as the notes in the PTX have it."""

import re

import pytest
from programs import BUILD, run, setting, write, zl

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.fixture(scope="module", params=["nvrtc", "nvcc", "clang"])
def compile_to_ptx(request, tmp_path_factory):
    compiler = setting("ZL_CLANG") if request.param == "clang" else request.param
    empty = write(tmp_path_factory.mktemp("empty") / "empty.cu", "")
    trial = run("sh", "-c", '"$@" || echo absent', "sh", BUILD / "zl", "check", empty, "--compiler", compiler)
    if "absent" in trial.stdout and request.param != "clang":
        pytest.skip(f"{request.param} is not installed")

    def compile_source(source, *options):
        line = ["compile", write("k.cu", source), "--emit", "ptx", *options]
        return zl(*line, ZL_CUDA_COMPILER=compiler, ZL_LOG="debug")

    return compile_source


def notes(done):
    assert "zl_probe" not in done.stdout + done.stderr
    assert "warning" not in done.stderr
    return dict(re.findall(r"^// zl\.types (\S+): (.*)$", done.stdout, re.M))


def test_one_run_gives_the_types_of_kernels_that_the_text_shows(compile_to_ptx):
    write("inner.cuh", 'extern "C" __global__ void included(const real *__restrict__ in, long n) {}')
    done = compile_to_ptx("""
        typedef float real;
        #define T double
        #include "inner.cuh"
        struct Particle { char tag; double mass; };
        struct Opaque;
        enum class Mode : short { fast };
        template <class U> struct Wide { typedef long long type; };
        extern "C" {
        __global__ void __launch_bounds__(64)
        plain(T *x, /* int y, */ unsigned n, Wide<int>::type *, bool b) {}
        }
        namespace outer { namespace inner {
        extern "C" __global__ void nested(Particle *p, Opaque *o, Mode mode, float4 v, float (*)[4]) {}
        __global__ void plain(int *other) {}
        } }
        #if 0
        extern "C" __global__ void absent(int *x) {}
        extern "C" __global__ void chosen(int *x) {}
        #else
        extern "C" __global__ void chosen(short *x) {}
        #endif
        __global__ void over(int *a) {}
        __global__ void over(float *b) {}
        template <class U> __global__ void generic(U *values, int count) {}
        template __global__ void generic<float>(float *, int);
        // extern "C" __global__ void comment(int *x) {}
        #define KERNEL extern "C" __global__
        KERNEL void marked(char c) {}
        __constant__ real weights[2][2] = {{1, 2}, {3, 4}}, bias;
        namespace outer { __device__ __align__(16) Particle particles[3]; }
        template <class U> __device__ U zero = 0;
        struct Pair { __device__ Pair &operator=(int) { return *this; } __device__ int get(int a, int b); };
    """)
    assert notes(done) == {
        "included": "in=float const*; n=long",
        "plain": "x=double*; n=unsigned int; =long long*; b=bool",
        "nested": "p=Particle*@16/8; o=Opaque*; mode=Mode@short; v=float4@16/16; =float (*) [4]",
        "_ZN5outer5inner5plainEPi": "other=int*",
        "chosen": "x=short*",
        "_Z4overPi": "=int*",
        "_Z4overPf": "=float*",
        "_Z7genericIfEvPT_i": "values=float*; count=int",
        "marked": "c=char",
        "weights": "=float (*) [2][2]",
        "bias": "=float*",
        "_ZN5outer9particlesE": "=Particle (*) [3]@16/8",
    }
    assert "compiling again" not in done.stderr


def test_kernels_that_macros_define_are_asked_about_afterwards(compile_to_ptx):
    done = compile_to_ptx("""
        #define FILL(T) extern "C" __global__ void fill_##T(T *x, T value) { *x = value; }
        extern "C" __global__ void fill_int(int *, int);
        FILL(float) FILL(int)
        namespace hidden { FILL(short) }
    """)
    assert notes(done) == {f"fill_{name}": f"={name}*; ={name}" for name in ("float", "int", "short")}
    assert done.stderr.count("compiling again") == 1
    assert done.stdout.count("st.global") == 3


def test_a_kernel_may_share_its_name_with_a_method(compile_to_ptx):
    done = compile_to_ptx("""
        #define KERNEL() extern "C" __global__ void
        struct Sum { float total; __device__ void add(float x) { total += x; } };
        KERNEL() add(Sum *sum, float x) { sum->add(x); }
    """)
    assert notes(done) == {"add": "=Sum*@4/4; =float"}


def test_a_kernel_never_gets_the_types_of_its_namesake(compile_to_ptx):
    done = compile_to_ptx("""
        #define KERNEL() extern "C" __global__ void
        namespace other { __global__ void k(int *y) {} }
        KERNEL() k(double *x) {}
    """)
    assert notes(done) == {"k": "=double*", "_ZN5other1kEPi": "y=int*"}


def test_an_old_standard_gives_the_types_too(compile_to_ptx):
    source = 'static_assert(__cplusplus < 201700, ""); extern "C" __global__ void k(int *x) {}'
    assert notes(compile_to_ptx(source, "-X", "-std=c++11"))["k"].endswith("=int*")


def test_source_that_breaks_the_probes_still_compiles(compile_to_ptx):
    done = compile_to_ptx('extern "C" __global__ void k(int *x) { *x = 7; }\n#define decltype }\n')
    assert notes(done) == {"k": "=int*"}
    assert "st.global" in done.stdout
