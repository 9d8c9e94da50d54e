"""CUDA C++ source, and finding kernels and variables by their names in it."""

import uuid

import numpy as np
import pytest
import zl

TEMPLATE = "template <typename T, int N> __global__ void add(T *x) { *x += N; }"


def result_of(kernel, value):
    x = np.array([value])
    kernel(zl.InOut(x), block=1)
    return x[0]


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc", "clang"])
def test_each_compiler_takes_the_options(compiler, tmp_path):
    try:
        assert zl.cuda_compiler(compiler).lower().startswith(compiler)
    except zl.UnsupportedError:
        pytest.skip(f"{compiler} is not installed")
    (tmp_path / "five.h").write_text("constexpr int five = 5;")
    module = zl.SourceModule(
        '#include "five.h"\ntemplate <class T> __global__ void k(T *x) { *x += five * TEN + HUNDRED + ON; }',
        compiler=compiler,
        include_paths=[tmp_path],
        defines={"TEN": 10, "ON": True},
        flags=["-DHUNDRED=100"],
        name_expressions=["k<long>"],
        uncached=True,
    )
    assert result_of(module.get_function("k<long>"), 1000) == 1151


def test_templates():
    module = zl.SourceModule(TEMPLATE, name_expressions=["add<long, 1>", "add<double, 2>"])
    assert result_of(module.get_function("add<long,1>"), 1) == 2
    assert result_of(module.get_function("add<double, 2>"), 0.5) == 2.5
    with pytest.raises(zl.NotFoundError, match="add names 2 kernels"):
        module.get_function("add")
    with pytest.raises(zl.NotFoundError, match=r"name_expressions=\['add<int, 3>'\]"):
        module.get_function("add<int, 3>")


def test_kernels_need_no_extern_c(kernel):
    assert result_of(kernel("shapes::square"), np.int32(7)) == 49
    assert result_of(kernel("negate"), np.int32(7)) == -7
    with pytest.raises(zl.NotFoundError):
        kernel("neg")


def test_errors_and_warnings_have_their_lines():
    with pytest.raises(zl.CompileError, match="undeclared_name") as raised:
        zl.SourceModule("\n__global__ void k(int *x) {\n    *x = undeclared_name;\n}", name="mine.cu")
    assert (raised.value.file, raised.value.line) == ("mine.cu", 3)
    with pytest.warns(zl.CompilerWarning, match="mind the gap") as caught:
        zl.SourceModule('#warning "mind the gap"\n__global__ void k() {}')
    assert caught[0].filename == __file__


def test_results_are_cached():
    source = f"__global__ void k_{uuid.uuid4().hex}() {{}}"
    assert [zl.compile_cuda(source).was_cached for _ in range(2)] == [False, True]


def test_one_string_is_not_a_list():
    with pytest.raises(TypeError, match="flags takes a list"):
        zl.compile_cuda(TEMPLATE, flags="-lineinfo")


def test_variables(compilation):
    program = zl.jit(compilation)
    assert {"weights", "counter"} <= set(program.variable_names) and "weigh" in program.kernel_names
    program.get_variable("weights", np.float32, (2, 2)).set([[1, 2], [3, 4]])
    x = np.full(4, 10, np.float32)
    program.get_function("weigh")(zl.InOut(x), block=4)
    program.get_function("count")(block=1)
    counter = program.get_variable("counter", np.int32)
    with pytest.raises(ValueError, match="has 4 bytes"):
        program.get_variable("counter", np.int64)
    del program
    assert (x.tolist(), counter.item()) == ([10, 20, 30, 40], 8)


@pytest.fixture(scope="module")
def named():
    return zl.SourceModule("""
        __global__ void put(int *x) { *x = 1; }
        __global__ void over(int *x) { *x = 2; }
        __global__ void over(float *x) { *x = 0; }
        template <int N> __global__ void fixed(int *x) { *x = N; }
        template __global__ void fixed<3>(int *);
        namespace outer { namespace inner { __global__ void deep(int *x) { *x = 4; } } }
        __global__ void stop(int *x) { __trap(); }
        __device__ __noinline__ int down(int n) {
            volatile int a[64]; a[n & 63] = n; return n ? down(n - 1) + a[n & 63] : 0;
        }
        __global__ void recurse(int *x) { *x = down(*x); }""")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("::put", 1),
        ("_Z3putPi", 1),
        ("over(int *)", 2),
        ("fixed", 3),
        ("fixed< 3 >", 3),
        ("outer::inner::deep", 4),
    ],
)
def test_a_kernel_is_found_by_enough_of_its_name(named, name, value):
    assert result_of(named.get_function(name), np.int32(0)) == value


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("PUT", "did you mean put,"),
        ("deep", "did you mean outer::inner::deep"),
        ("over", '"over(float*)"'),
        ("fixed<4>", "did you mean fixed<3>"),
        ("", "did you mean"),
    ],
)
def test_hints_give_names_as_the_source_has_them(named, name, advice):
    with pytest.raises(zl.NotFoundError) as raised:
        named.get_function(name)
    assert advice in raised.value.hint


def test_errors_give_names_as_the_source_has_them(named):
    with pytest.raises(TypeError, match=r"^fixed<3> takes 1 argument"):
        named.get_function("fixed")(block=1)
    with pytest.raises(zl.KernelTrapError, match="in kernel stop,"):
        result_of(named.get_function("stop"), np.int32(0))
    with pytest.raises(zl.KernelAddressError, match=r"device\.stack_bytes"):
        result_of(named.get_function("recurse"), np.int32(100000))


@pytest.mark.parametrize("name", ["kernels.cu", "KERNELS.CU"])
def test_a_file_name_is_not_taken_for_source(name):
    with pytest.raises(ValueError, match="pass Path"):
        zl.SourceModule(name)
