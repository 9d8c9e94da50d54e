// mma.sync with 8-bit, bfloat16 and TF32 operands gathered straight from memory in the documented
// layout. Each warp makes 16 x 8 of A B^T; a row of either operand is `words` 32-bit words.

#define GEMM(name, Out, constraint, instruction)                                                  \
  extern "C" __global__ void name(int words, const unsigned* a, const unsigned* b, Out* c) {      \
    int group = threadIdx.x % 32 / 4, part = threadIdx.x % 4, row = blockIdx.x * 16 + group,      \
        col = threadIdx.x / 32 * 8, n = blockDim.x / 4;                                           \
    Out d[4] = {};                                                                                \
    for (int w = part; w < words; w += 8) {                                                       \
      const unsigned *pa = a + row * words + w, *pb = b + (col + group) * words + w;              \
      asm volatile(instruction " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                   : constraint(d[0]), constraint(d[1]), constraint(d[2]), constraint(d[3])       \
                   : "r"(pa[0]), "r"(pa[8 * words]), "r"(pa[4]), "r"(pa[8 * words + 4]),          \
                     "r"(pb[0]), "r"(pb[4]));                                                     \
    }                                                                                             \
    for (int i = 0; i < 4; ++i) c[(row + i / 2 * 8) * n + col + part * 2 + i % 2] = d[i];         \
  }

GEMM(gemm_s8, int, "+r", "mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32")
GEMM(gemm_bf16, float, "+f", "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32")
GEMM(gemm_tf32, float, "+f", "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32")
