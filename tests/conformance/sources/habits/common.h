// Each kernel gets random words, zeroed results, zeroed flags, and the number 32, which no compiler can fold.
// build_habits.py reads its launches from the arguments of KERNEL: the grid, then one block or more.
#define KERNEL(name, ...) extern "C" __global__ void name(int *in, int *out, int *flags, int n)
#define T (threadIdx.x + blockDim.x * threadIdx.y)
#define LANE (T % 32)
#define FIRST (T - LANE)
#define ROLLED _Pragma("unroll 1")

typedef volatile int *polled;
constexpr int PATIENCE = 200000; // So that a wait that cannot end gives a wrong result and does not hang.
