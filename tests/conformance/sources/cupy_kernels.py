"""The operations of the cupy suite. Each makes CuPy compile one module, for its arrays' types and layouts."""

from functools import partial

from cupy_device import cupy, first_ptx

empty = cupy.empty

FIR = r"""
template <typename T, int Taps> struct Filter { T tap[Taps]; };

template <typename In, typename Sum, int Taps>
__global__ void fir(const In* __restrict__ x, Sum* __restrict__ y,
                    Filter<Sum, Taps> filter, int count) {
    extern __shared__ __align__(16) unsigned char storage[];
    In* window = reinterpret_cast<In*>(storage);
    const int first = blockIdx.x * blockDim.x;
    for (int j = threadIdx.x; j < blockDim.x + Taps - 1; j += blockDim.x)
        window[j] = first + j < count ? x[first + j] : In(0);
    __syncthreads();
    Sum total = 0;
    for (int k = 0; k < Taps; ++k) total += filter.tap[k] * window[threadIdx.x + k];
    if (first + threadIdx.x < count) y[first + threadIdx.x] = total;
}
"""


def elementwise_broadcast():
    """Three-dimensional indexing: a transposed, a broadcast and a reversed operand."""
    huber = cupy.ElementwiseKernel(
        "T guess, T truth, T weight, T knee",
        "T loss, bool linear",
        "T gap = abs(guess - truth); linear = gap > knee;"
        "loss = weight * (linear ? knee * (gap - knee / 2) : gap * gap / 2);",
        "huber_loss",
    )
    guess, truth, weight = empty((31, 9, 6), "f4"), empty((9, 1), "f4"), empty(31, "f4")
    huber(guess.T, truth, weight[::-1], 0.5, empty((6, 9, 31), "f4"), empty((6, 9, 31), "?"))


def reduction_kernel():
    distance = cupy.ReductionKernel(
        "T p, T q", "T d", "(p - q) * (p - q)", "a + b", "d = sqrt(a)", "0", "row_distance"
    )
    distance(empty((14, 100), "f8"), empty(100, "f8"), axis=1)


def raw_templates():
    """Two instantiations in one module, with a struct passed by value."""
    names = ["fir<short, int, 5>", "fir<float, float, 7>"]
    cupy.RawModule(code=FIR, options=("--std=c++17", "-lineinfo"), name_expressions=names).compile()


@cupy.fuse
def adam_step(weight, gradient, first, second):
    first = 0.9 * first + 0.1 * gradient
    second = 0.99 * second + 0.01 * gradient**2
    return weight - 0.5 * cupy.clip(first / (cupy.sqrt(second) + 1e-3), -1, 1), first, second


@cupy.fuse
def divergence(p, q):
    return cupy.sum(p * cupy.log(p / q) - p + q, axis=0)


OPERATIONS = {
    "elementwise_broadcast": elementwise_broadcast,
    "reduction_kernel": reduction_kernel,
    "raw_templates": raw_templates,
    "fused_elementwise": lambda: adam_step(*(empty(1000, "f4") for _ in range(4))),
    "fused_reduction": lambda: divergence(empty((60, 24), "f4"), empty((60, 24), "f4")),
    "ufunc_complex_power": lambda: empty(400, "c8") ** empty(400, "c8"),
    "ufunc_mixed_types": lambda: cupy.logaddexp(empty((40, 66), "f2")[:, 1::2], empty((40, 1), "i1")),
    "argmax_columns": lambda: empty((90, 40), "f4").argmax(axis=0),
    "sum_rows_cub": lambda: empty((3, 2500), "i4").sum(axis=1),  # Long rows go to cub::BlockReduce.
    "cumsum": lambda: cupy.cumsum(empty(500, "f4")),
    "take_rows": lambda: empty((50, 19), "f8")[empty(70, "i8")],
}
CASES = {f"cupy/{name}": partial(first_ptx, operation) for name, operation in OPERATIONS.items()}
