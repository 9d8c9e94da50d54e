"""Ordinary CUDA source gives the same results under clang with zl's headers and NVRTC with NVIDIA's."""

import math
import os
from pathlib import Path

import numpy as np
import pytest
import zl

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["clang", "nvrtc"])
def build(request):
    """Makes a module, and checks that clang read no file of NVIDIA's, and NVRTC none of the system's."""
    compiler = os.environ["ZL_CLANG"] if request.param == "clang" else "nvrtc"
    try:
        zl.cuda_compiler(compiler)
    except zl.UnsupportedError:
        pytest.skip("NVRTC is not installed")

    def make(source, **options):
        module = zl.SourceModule(source, compiler=compiler, **options)
        for path in module.compilation.inputs:
            is_nvidia = b"NVIDIA Corporation" in Path(path).read_bytes()[:2000].title().replace(
                b"Nvidia", b"NVIDIA"
            )
            assert not is_nvidia if request.param == "clang" else not path.startswith("/usr/include/")
        return module

    make.route = request.param
    return make


def check(build, preamble, wanted, parameters="", *arguments, tolerance=1e-6, **options):
    """`wanted` maps an expression to its value in the last lane of a warp."""
    body = "".join(f"out[{row}][lane] = double({text});\n" for row, text in enumerate(wanted))
    source = f"""{preamble}
        __global__ void f(double (*out)[32]{parameters}) {{
            const int lane = threadIdx.x; const float one = lane / 31; (void)one;\n{body}}}"""
    out = np.zeros((len(wanted), 32))
    build(source, **options).get_function("f")(zl.InOut(out), *arguments, block=32)
    assert dict(zip(wanted, out[:, -1], strict=True)) == pytest.approx(wanted, rel=tolerance, abs=0)


def includes(names):
    return "".join(f"#include <{name}>\n" for name in names.split())


def test_what_needs_no_header(build):
    wanted = {
        "M_PI * one": math.pi,
        "uint(lane) + ushort(1) + sizeof(ulong) + sizeof(int64_t)": 48,
        "INT_MAX - lane": 2**31 - 32,
        "isinf(INFINITY) + isnan(NAN * one) + isnan(lane) + (fpclassify(1e-40f * one) == FP_SUBNORMAL)": 3,
        "erff(one) + std::erfc(1.0 * one)": 1,
        "sqrt(lane + 5) + fmin(one, 2.0) + pow(2, lane / 10) + pow(2 * one, 2) + max(lane, 1LL)": 50,
        "sizeof(sin(one)) + sizeof(sin(lane)) * 10 + sizeof(atan2(one, 1.0)) * 100": 884,
        "tgamma(5.0 * one) + normcdf(0.0 * one) + cbrtf(27 * one) + llround(2.5 * one)": 30.5,
        "Square(3 * one).area()": 9,
    }
    shapes = """struct Shape { __device__ virtual float area() const = 0; };
        struct Square : Shape {
            float *side;
            __device__ Square(float length) : side(new float(length)) {}
            __device__ ~Square() { delete side; }
            __device__ float area() const { return *side * *side; }
        };"""
    check(build, shapes, wanted)


def test_standard_headers(build):
    names = "assert float limits math stddef stdint stdio stdlib string time"
    headers = includes(
        " ".join(f"{name}.h c{name}" for name in names.split()) + " algorithm limits inttypes.h"
    )
    headers += includes("cuda.h cuda_runtime.h device_launch_parameters.h math_constants.h cuComplex.h")
    wanted = {
        "FLT_EPSILON + DBL_DIG + UINT8_MAX + std::uint8_t(300 + lane)": 2**-23 + 15 + 255 + 75,
        "std::numeric_limits<float>::max() * one": float(np.finfo("f4").max),
        "std::numeric_limits<int>::min() + std::numeric_limits<unsigned short>::digits": 16 - 2**31,
        "std::numeric_limits<double>::infinity() == CUDART_INF": 1,
        "std::min(lane, 7) + std::max({1, lane, 2}) + std::clamp(lane, 0, 9) + min(lane, 1)": 48,
        "std::sin(lane) + std::abs(-one) + std::pow(2.0 * one, 3) + exp(0 * lane)": math.sin(31) + 10,
        "(assert(lane < 32), CUDART_PI_F)": math.pi,
        "cuCabs(cuCdiv(make_cuDoubleComplex(3e200 * one, 4e200), make_cuDoubleComplex(0, 1e200)))": 5,
        "cuCimagf(cuCmulf(make_cuComplex(1, 2), cuConjf(make_cuComplex(3, 4 * one))))": 2,
    }
    check(build, headers + "using namespace std;", wanted, flags=["--expt-relaxed-constexpr"])


def test_exhaustively_templates_of_the_standard_library(build):
    wanted = {
        "std::is_same<std::make_unsigned_t<int>, unsigned>::value + std::is_floating_point_v<float>": 2,
        "std::make_pair(1, lane).second + std::get<1>(std::make_tuple(0, 2))": 33,
        "(std::array<int, 2>{{5, lane}})[1]": 31,
        "std::abs(std::complex<float>(3, 4 * one) * std::complex<float>(0, 2))": 10,
        "std::exp(std::complex<double>(0, M_PI * one)).real() + std::sqrt(4 * one)": 1,
        "(std::complex<double>(1, 2 * one) / std::complex<double>(0, one)).imag()": -1,
    }
    check(build, includes("type_traits utility complex array tuple") + "using namespace std;", wanted)


def test_exhaustively_the_complex_numbers_of_thrust(build):
    if build.route == "clang":
        pytest.skip("Thrust is NVIDIA's")
    check(build, includes("thrust/complex.h"), {"thrust::abs(thrust::complex<float>(3, 4 * one))": 5})


def test_intrinsics(build):
    wanted = {
        "__fadd_ru(one, 1e-30f) - __fadd_rd(one, 1e-30f)": 2**-23,
        "__float2int_rd(-0.5f * one) + __double2ll_ru(0.1 * one) * 10": 9,
        "__ll2float_rz(0x3ffffe0LL + lane)": 2**26 - 4,
        "__hiloint2double(__double2hiint(3.0 * one), 0)": 3,
        "__vaddus4(0x01ff7f80, 0x01010180 + lane) == 0x02ff80ff": 1,
        "__vabsdiffs2(0x8000ffff, lane) == 0x80000020": 1,
        "__vsadu4(0x01020304, lane) + __vcmpgts4(0x80, lane) + __vavgs2(0xffc0, lane) ": 33 + 0xFFEF,
        "__dp4a(0x01ff0203, 0x01010101, lane) + __vimax3_s32_relu(-1, -lane, -2)": 36,
        "__mul24(lane, -2) + __sad(lane, 40, 1) * 100 + __fns(0xf0, 0, 2)": 943,
        "__reduce_add_sync(~0U, lane) + __match_any_sync(~0U, 1.0 * (lane / 30)) / 0x40000000": 499,
        "(__stcg((double2 *)cell + 4, double2{1, 7}), __syncthreads(), __ldcg((double2 *)cell + 4).y)": 7,
        "__ldcs((signed char *)cell + 79) + __isGlobal(cell) + __isShared(cell)": 0x41,
        "(atomicAdd_block(cell, 2), atomicSub_system(cell, 1), __syncthreads(), *cell)": 32,
        "(atomicMin((long long *)cell + 1, -1LL * lane), __syncthreads(), ((long long *)cell)[1])": -31,
        "(atomicAdd_system((double *)cell + 2, 0.5), __syncthreads(), ((double *)cell)[2])": 16,
        "__syncthreads_count(atomicCAS((unsigned short *)cell + 13, 0, 7) == 0)": 1,
    }
    check(build, "", wanted, ", int *cell", zl.zeros(32, np.int32), tolerance=0)


def test_half_precision(build):
    wanted = {
        "__half2float(__float2half(0.1f * one))": float(np.float16(0.1)),
        "__half2float(__float2half_ru(one + 1e-6f)) - __half2float(__float2half_rd(one + 1e-6f))": 2**-10,
        "__half2float(__double2half(1 + 0x1p-11 + 0x1p-40 * one))": 1 + 2**-10,
        "float(__half(2048 * one) + __half(1.0f)) + float(-__half(lane) * __half(2))": 2048 - 62,
        "__high2float(__hfma2(__floats2half2_rn(1, 2), __float2half2_rn(3 * one), __float2half2_rn(1)))": 7,
        "__half2int_rn(hsqrt(__int2half_rn(lane + 5))) + __hlt(__half(one), __half(2.0f))": 7,
        "float(__shfl_xor_sync(~0U, __half(lane), 1))": 30,
        "__bfloat162float(__int2bfloat16_rz(480 + lane))": 510,
        "float(__nv_bfloat16(3 * one) * __nv_bfloat16(0.5f))": 1.5,
        "__low2float(__hsub2(__floats2bfloat162_rn(5, 6), __float2bfloat162_rn(one)))": 4,
        "(atomicAdd(cell + 1, __half(0.5f)), __syncthreads(), float(cell[1]))": 16,
        "(atomicAdd(brain, nv_bfloat16(2.0f)), __syncthreads(), float(*brain))": 64,
    }
    check(
        build,
        includes("cuda_fp16.h cuda_bf16.h"),
        wanted,
        ", half *cell, nv_bfloat16 *brain",
        zl.zeros(4, np.float16),
        zl.zeros(2, np.uint16),
        tolerance=0,
    )


def test_slow_cooperative_groups(build):
    source = """
    #include <cooperative_groups.h>
    #include <cooperative_groups/memcpy_async.h>
    #include <cooperative_groups/reduce.h>
    #include <cooperative_groups/scan.h>
    namespace cg = cooperative_groups;
    __device__ int rank_in(cg::thread_group group) { group.sync(); return group.thread_rank(); }
    __global__ void f(int (*out)[128]) {
        __shared__ int copy[64];
        cg::grid_group grid = cg::this_grid();
        cg::thread_block block = cg::this_thread_block();
        cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
        const int me = grid.thread_rank();
        out[0][me] = cg::reduce(tile, me, cg::plus<int>());
        out[1][me] = cg::exclusive_scan(tile, 2) + 100 * tile.meta_group_rank();
        out[2][me] = tile.ballot(me % 2) + 1000 * rank_in(cg::tiled_partition(block, 4));
        auto third = cg::labeled_partition(cg::tiled_partition<32>(block), me % 32 % 3);
        out[3][me] = cg::reduce(third, me, cg::greater<int>()) + 1000 * third.shfl(me, 1);
        grid.sync();
        cg::memcpy_async(block, copy, &out[0][64 - 64 * blockIdx.x], sizeof copy);
        cg::wait(block);
        out[4][me] = copy[63 - rank_in(block)];
    }"""
    out, me = np.zeros((5, 128), np.int32), np.arange(128)
    build(source).get_function("f")(zl.InOut(out), block=64, grid=2, cooperative=True)
    sums, label, warp = me // 8 * 64 + 28, me % 32 % 3, me // 32 * 32
    thirds = warp + np.array([30, 31, 29])[label] + 1000 * (warp + label + 3)
    wanted = [sums, me % 8 * 2 + me % 64 // 8 * 100, 0xAA + me % 4 * 1000, thirds, sums[::-1]]
    assert out.tolist() == np.array(wanted).tolist()


RANDOM = """
#include <curand_kernel.h>
template <class State> __device__ void draw(State state, double *out) {
    *out++ = curand(&state), *out++ = curand_uniform(&state), *out++ = curand_uniform_double(&state);
    *out++ = curand_normal(&state), *out++ = curand_normal(&state), *out++ = curand_normal_double(&state);
    *out++ = curand_log_normal(&state, 1.0f, 0.5f), *out++ = curand(&state), *out++ = sizeof state;
}
template <class State> __device__ State seeded(unsigned long long sequence) {
    State state;
    curand_init(0x123456789ULL, sequence, 1001, &state);
    return state;
}
__global__ void f(double (*out)[9], unsigned *directions) {
    draw(seeded<curandState>(12345), out[0]);
    draw(seeded<curandStatePhilox4_32_10_t>(12345), out[1]);
    draw(seeded<curandStateMRG32k3a>(12345), out[2]);
    curandStateSobol32 sobol;
    curand_init(directions, 5, &sobol);
    draw(sobol, out[3]);
}
__global__ void counts(unsigned *out, double mean) {
    curandStatePhilox4_32_10_t state = seeded<curandStatePhilox4_32_10_t>(threadIdx.x);
    for (int k = 0; k < 16; k++) out[16 * threadIdx.x + k] = curand_poisson(&state, mean);
}"""
# What NVIDIA's curand_kernel.h gives.
DRAWS = [
    [
        1883528139,
        0.8320980072021484,
        0.8922725535101548,
        1.963503,
        -1.763088,
        -0.921664,
        2.908484,
        3049430486,
        48,
    ],
    [
        2883970792,
        0.23090006411075592,
        0.30844357679598033,
        -0.470987,
        1.712378,
        0.138755,
        3.977113,
        858779154,
        64,
    ],
    [
        3738986044,
        0.8352231979370117,
        0.5863692396206714,
        1.603536,
        -0.828575,
        -0.127427,
        1.694248,
        5337604,
        48,
    ],
    [3758096384, 0.625, 0.12500000023283064, -0.887146, 0.488776, 1.534121, 2.512667, 1342177280, 140],
]


def test_slow_random_numbers(build):
    module, out = build(RANDOM), np.zeros((4, 9))
    module.get_function("f")(zl.InOut(out), zl.In((1 << np.arange(32))[::-1].astype(np.uint32)), block=1)
    assert out[:, [0, 1, 2, 7, 8]].tolist() == np.array(DRAWS)[:, [0, 1, 2, 7, 8]].tolist()
    assert out == pytest.approx(np.array(DRAWS), abs=2e-5)
    for mean in (3, 200):
        counts = np.zeros(4096, np.uint32)
        module.get_function("counts")(zl.Out(counts), mean, block=256)
        assert (counts.mean(), counts.var()) == pytest.approx((mean, mean), rel=0.08)


def test_textures_and_surfaces(build):
    def texture(values, shape, **layout):
        array = zl.TextureArray(shape, values.dtype, **layout)
        array.set(values.reshape(array.level_shape()))
        return array

    levels = texture(np.arange(16, dtype="f4"), (4, 4), levels=2)
    levels.set(100, level=1)
    layers = texture(np.arange(-24, 24, dtype="i1"), (2, 3), layers=2, channels=4)
    wanted = {
        "tex2D<float>(flat, 1.5f, 2.5f * one)": 9,
        "tex2DLod<float>(flat, 1.5f, 1.5f, one)": 100,
        "tex2DGrad<float>(flat, 1.5f, 1.5f, make_float2(2 * one, 0), make_float2(0, 2))": 100,
        "tex2Dgather<float4>(flat, 1.0f, 1.0f).y": 5,
        "tex2DLayered<char4>(layers, 1.5f, 0.5f, lane / 31).z": 6,
        "tex3D<unsigned short>(solid, 0.5f, 1.5f, 1.5f)": 6,
        "tex1Dfetch<int>(row, lane)": -31,
        "surf2DLayeredread<char4>(cells, 4, 1, 0).x": -8,
        "surf2DLayeredread<int>(cells, 400, 0, 0, cudaBoundaryModeZero)": 0,
    }
    solid, row = texture(np.arange(8, dtype="u2"), (2, 2, 2)), zl.to_device(-np.arange(32, dtype="i4"))
    names = "".join(f", cudaTextureObject_t {name}" for name in ("flat", "layers", "solid", "row"))
    textures = zl.Texture(levels, level_range=(0, 1)), *map(zl.Texture, (layers, solid, row))
    check(build, "", wanted, names + ", cudaSurfaceObject_t cells", *textures, zl.Surface(layers))


def test_what_pycuda_kernels_lean_on(build):
    module = build("""extern "C" {
    #include <stdio.h>
    #include <math.h>
    #include <pycuda-helpers.hpp>
    texture<unsigned char, 2, cudaReadModeNormalizedFloat> bytes;
    texture<fp_tex_double, 1> doubles;
    surface<void, cudaSurfaceType2D> marks;
    __global__ void f(pycuda::complex<double> *z) {
        const pycuda::complex<double> w(tex2D(bytes, 1, 0), fp_tex1Dfetch(doubles, 1));
        z[0] = w, z[1] = 2 * w / conj(w + 3) - 1.0, z[2] = sqrt(-w), z[3] = pow(w, 3), z[4] = pow(w, w);
        z[5] = sin(w), z[6] = cos(w), z[7] = tan(w), z[8] = abs(w) * exp(log(w));
        surf2Dwrite((unsigned char)7, marks, 0, 0);
    }}""")
    texels, z, w = zl.TextureArray((1, 2), np.uint8), np.zeros(9, complex), 1 - 0.3j
    texels.set([0, 255])
    module.bind("bytes", zl.Texture(texels, normalized_values=True))
    module.bind("doubles", zl.Texture(zl.to_device(np.array([0, -0.3]).view("i4").reshape(2, 2)), channels=2))
    module.bind("marks", zl.Surface(texels))
    module.get_function("f")(zl.InOut(z), block=1)
    wanted = [
        w,
        2 * w / np.conj(w + 3) - 1,
        np.sqrt(-w),
        w**3,
        w**w,
        np.sin(w),
        np.cos(w),
        np.tan(w),
        abs(w) * w,
    ]
    assert z == pytest.approx(wanted, rel=1e-14)
    assert texels.get().tolist() == [[7, 255]]


PROGRAM = """#include <iostream>
#include <vector>
#define CHECK(call) if ((call) != cudaSuccess) exit(1)
#define BOTH __host__ __device__
BOTH float twice(float x) { return 2 * x; }
static std::vector<float> numbers(100, sqrtf(2));
struct Timer { cudaEvent_t start; Timer() { cudaEventCreate(&start); } };
__global__ void scale(float *x) { x[threadIdx.x] = twice(x[threadIdx.x]) * FACTOR; }
__host__ void report(const std::vector<float> &all) { std::cout << all[0] << std::endl; }
int main() {
#define LATER 1
    float *x;
    CHECK(cudaMalloc(&x, 400));
    scale<<<1, 100>>>(x);
    CHECK(cudaMemcpy(numbers.data(), x, 400, cudaMemcpyDeviceToHost));
    report(numbers);
    printf("%s", cudaGetErrorString(cudaGetLastError()));
}
static_assert(LATER, "");
"""


def test_host_code_beside_the_kernels(build):
    x = np.ones(2, np.float32)
    build(PROGRAM, defines={"FACTOR": 3}).get_function("scale")(zl.InOut(x), block=2)
    assert x.tolist() == [6, 6]


def test_exhaustively_a_mistake_in_a_kernel_beside_host_code(build):
    with pytest.raises(zl.CompileError, match="FACTOR") as caught:
        build(PROGRAM)
    assert caught.value.line == 8


def test_what_nvcc_takes_beyond_the_standard(build):
    preamble = r"""#include <cuda_fp16.h>
        #include <cuda_profiler_api.h>
        #include <pycuda-complex.hpp>
        template <class Type> __device__ Type mirrored(Type value) {
            static __shared__ __align__(64) Type all[32], last; // They have constructors.
            all[threadIdx.x] = value;
            if (threadIdx.x == 31) last = size_t(all) % 64;
            __syncthreads();
            return all[31 - threadIdx.x] + last;
        }
        __device__ int lane_of() {
            register int lane;
            asm("mov.u32 %0, %%warpid; mov.u32 %0, %laneid;" : "=r"(lane));
            return lane;
        }
        __device__ float twice(half x) {
            __shared__ volatile half cells[32];
            cells[threadIdx.x] = x;
            const half copy = cells[threadIdx.x];
            return float(copy) + __half2float(cells[threadIdx.x]);
        }
        struct texture { cudaTextureObject_t surface; };
        #if CUDART_VERSION < 9000
        #define twice(x) 0
        #endif"""
    wanted = {
        "mirrored(pycuda::complex<float>(lane + 5, 1)).real()": 5,
        "lane_of() + float2{lane, 0.5 * lane}.y": 46.5,
        "twice(lane) + sizeof(texture) + INT8_MAX": 197,
    }
    check(build, preamble, wanted, flags=["-w"])


def test_a_kernel_launches_a_kernel(build):
    source = "__global__ void f(int *x, int depth) { atomicAdd(x, 1); if (depth) f<<<1, 2>>>(x, depth - 1); }"
    x = np.zeros(1, np.int32)
    build(source, relocatable=True).get_function("f")(zl.InOut(x), 2, block=1)
    assert x[0] == 7
    with pytest.raises(zl.CompileError, match="-rdc=true"):
        build(source)


def test_the_sources_own_definitions_come_first(build, tmp_path):
    (tmp_path / "float.h").write_text("#define FLT_DIG 99\n")
    own = """#include <float.h>
        typedef unsigned long long uint64_t;
        __device__ int __vadd4(int a, int b) { return a - b; }"""
    check(build, own, {"FLT_DIG + __vadd4(lane, 1) + uint(1)": 130}, include_paths=[tmp_path])


def test_what_cannot_compile_says_what_to_do(build):
    header, advice = (
        ("cub/absent.cuh", "install NVRTC") if build.route == "clang" else ("regex", "clang and nvcc have")
    )
    with pytest.raises(zl.CompileError, match=advice):
        build(includes(header))
    with pytest.raises(zl.CompileError, match="__shfl_sync"):
        build("__global__ void f(int *x) { *x = __shfl(*x, 1); }")
    with pytest.raises(zl.CompileError, match="wrong"):
        build('static_assert(sizeof(std::size_t) == 1, "wrong");')
