// C = A B^T in f16 with f32 sums, for NVIDIA through ldmatrix and mma, and for AMD through its own builtins.
// 128 threads make 64 x 64 of C, from tiles 32 deep in shared memory. Each 32 threads stand for 32 x 32 of it.
using half = _Float16;
template <typename T, int N> using vector = T __attribute__((ext_vector_type(N)));
enum { SIDE = 64, DEPTH = 32, PITCH = DEPTH + 8 };
using tile = half[SIDE][PITCH];
#define DEVICE __attribute__((device, always_inline)) inline
#define UNROLLED _Pragma("unroll") for

#if defined(__NVPTX__)
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BLOCK(axis) __nvvm_read_ptx_sreg_ctaid_##axis()

DEVICE void load(unsigned (&to)[4], const half *row) {
  unsigned address = (unsigned long)(const __attribute__((address_space(3))) half *)row;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(address) : "memory");
}

struct part {
  int lane = THREAD % 32, row = THREAD / 32 % 2 * 32, column = THREAD / 64 * 32;
  float sums[2][4][4] = {};

  DEVICE void add(const tile &a, const tile &b, int k) {
    unsigned x[2][4], y[2][4];
    UNROLLED(int i = 0; i < 2; i++) {
      load(x[i], &a[row + 16 * i + lane % 16][k + lane / 16 * 8]);
      load(y[i], &b[column + 16 * i + lane % 16][k + lane / 16 * 8]);
    }
    UNROLLED(int i = 0; i < 2; i++) UNROLLED(int j = 0; j < 4; j++) {
      float *d = sums[i][j];
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                   "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                   : "r"(x[i][0]), "r"(x[i][1]), "r"(x[i][2]), "r"(x[i][3]), "r"(y[j / 2][j % 2]),
                     "r"(y[j / 2][j % 2 + 2]));
    }
  }

  DEVICE void store(float *c, int n) {
    UNROLLED(int i = 0; i < 4; i++) UNROLLED(int j = 0; j < 4; j++) {
      const float *d = sums[i / 2][j] + i % 2 * 2;
      *(vector<float, 2> *)&c[(row + 8 * i + lane / 4) * n + column + 8 * j + lane % 4 * 2] = {d[0], d[1]};
    }
  }
};

#else
#define THREAD int(threadIdx.x)
#define BLOCK(axis) int(blockIdx.axis)
#if defined(__GFX11__)
enum { LANES = 32, ITEMS = 16, ROW_STEP = 2, GROUP_ROWS = 1 };
#define MULTIPLY(x, y, sums) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(x, y, sums)
#else
enum { LANES = 64, ITEMS = 4, ROW_STEP = 1, GROUP_ROWS = 4 };
#define MULTIPLY(x, y, sums) __builtin_amdgcn_mfma_f32_16x16x16f16(x, y, sums, 0, 0, 0)
#endif

struct part { // Of a wave.
  enum { ROWS = LANES / 16, SUMS = 256 / LANES };
  typedef vector<half, ITEMS> operand __attribute__((aligned(ITEMS < 8 ? 8 : 16)));
  int line = THREAD % 16, group = THREAD % LANES / 16, row = THREAD % 64 / LANES * 32, column = THREAD / 64 * 32;
  vector<float, SUMS> sums[ROWS][2] = {};

  DEVICE void add(const tile &a, const tile &b, int k) {
    k += group * ITEMS % 16;
    UNROLLED(int i = 0; i < ROWS; i++) UNROLLED(int j = 0; j < 2; j++)
      sums[i][j] = MULTIPLY(*(const operand *)&a[row + 16 * i + line][k],
                            *(const operand *)&b[column + 16 * j + line][k], sums[i][j]);
  }

  DEVICE void store(float *c, int n) {
    UNROLLED(int i = 0; i < ROWS; i++) UNROLLED(int j = 0; j < 2; j++) UNROLLED(int s = 0; s < SUMS; s++)
      c[(row + 16 * i + ROW_STEP * s + GROUP_ROWS * group) * n + column + 16 * j + line] = sums[i][j][s];
  }
};
#endif

extern "C" __attribute__((global)) void product(int n, int k, const half *__restrict__ a,
                                                const half *__restrict__ b, float *__restrict__ c) {
  __attribute__((shared, aligned(16))) tile a_tile, b_tile;
  struct alignas(16) chunk { unsigned words[4]; };
  int row = THREAD / 4, column = THREAD % 4 * 8;
  a += (BLOCK(y) * SIDE + row) * k + column;
  b += (BLOCK(x) * SIDE + row) * k + column;
  part own;
#pragma unroll 1
  for (int start = 0; start < k; start += DEPTH) {
    UNROLLED(int i = 0; i < SIDE; i += 32) {
      *(chunk *)&a_tile[row + i][column] = *(const chunk *)(a + i * k + start);
      *(chunk *)&b_tile[row + i][column] = *(const chunk *)(b + i * k + start);
    }
    __syncthreads();
    UNROLLED(int step = 0; step < DEPTH; step += 16) own.add(a_tile, b_tile, step);
    __syncthreads();
  }
  own.store(c + BLOCK(y) * SIDE * n + BLOCK(x) * SIDE, n);
}
