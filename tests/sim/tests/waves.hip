// Kernels for what ordinary C++ cannot say: lanes, atomics, modes, clocks and matrices. See test_waves.py.
typedef unsigned u32;
typedef unsigned long u64;
#define KERNEL extern "C" __global__ void
#define AMD(name) __builtin_amdgcn_##name
#define VECTOR(T, n) T __attribute__((ext_vector_type(n)))
#define RELAXED __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE
#if defined(__GFX9__)
#define LANES 64
#else
#define LANES 32
#endif

// Each thread offers its own number, and 99 stands for "nothing came".
#define LANE(name, ...)                                                                                      \
    KERNEL name(u32 *out) {                                                                                  \
        u32 t = threadIdx.x, result = 99;                                                                    \
        __VA_ARGS__;                                                                                         \
        out[t] = result;                                                                                     \
    }
#define DPP(name, control, rows, banks, zero) LANE(name, result = AMD(update_dpp)(99u, t, control, rows, banks, zero))
DPP(quad_perm, 0x1b, 15, 15, false)
DPP(row_shl, 0x102, 15, 15, false)
DPP(row_shr_zero, 0x113, 15, 15, true)
DPP(row_ror_masked, 0x125, 5, 6, false)
DPP(row_mirror, 0x140, 15, 15, false)
DPP(row_half_mirror, 0x141, 15, 15, false)
LANE(dpp_from_inactive, if (t % 4) result = AMD(update_dpp)(77u, t, 0x111, 15, 15, false))
LANE(dpp_folded, result = t + AMD(update_dpp)(0u, t * t, 0x111, 15, 15, true))
LANE(swizzle_xor, result = AMD(ds_swizzle)(t, 0x1f | 20 << 10))
LANE(swizzle_quad, result = AMD(ds_swizzle)(t, 0x8000 | 0x1b))
LANE(bpermute, if (t != 5) result = AMD(ds_bpermute)(4 * (t + 3), t))
LANE(permute, result = AMD(ds_permute)(4 * (t + 3), t))
LANE(first_lane, if (t % 32 > 6) result = AMD(readfirstlane)(t))
LANE(read_lane, result = AMD(readlane)(t * 2, 9))
LANE(ballot, result = __builtin_popcountl(AMD(ballot_w64)(t % 3 == 0)))
LANE(lane_id, result = AMD(mbcnt_hi)(~0u, AMD(mbcnt_lo)(~0u, 0)))
#if LANES == 64
DPP(wave_shr, 0x138, 15, 15, false)
DPP(row_bcast15, 0x142, 10, 15, false)
DPP(row_bcast31, 0x143, 12, 15, false)
#else
DPP(row_share, 0x155, 15, 15, false)
DPP(row_xmask, 0x169, 15, 15, false)
LANE(dpp8, result = AMD(mov_dpp8)(t, 001234567))
LANE(permlane, result = AMD(permlane16)(99u, t, 0x89abcdef, 0x01234567, false, false))
LANE(permlanex, result = AMD(permlanex16)(99u, t, 0x76543210, 0xfedcba98, false, false))
#endif

// Every operation on a slot of its own, in global memory, in LDS and through a flat pointer.
template <typename T, typename S, typename F> __device__ __forceinline__ void atomics(T *slot, T value) {
    T expected = 5;
    __scoped_atomic_fetch_add(slot + 0, value, RELAXED);
    __scoped_atomic_fetch_sub(slot + 1, value, RELAXED);
    __scoped_atomic_fetch_and(slot + 2, value | 6, RELAXED);
    __scoped_atomic_fetch_or(slot + 3, value, RELAXED);
    __scoped_atomic_fetch_xor(slot + 4, value, RELAXED);
    __scoped_atomic_fetch_min(slot + 5, value, RELAXED);
    __scoped_atomic_fetch_max(slot + 6, value, RELAXED);
    __scoped_atomic_fetch_min((S *)slot + 7, (S)value, RELAXED);
    __scoped_atomic_fetch_max((S *)slot + 8, (S)value, RELAXED);
    __scoped_atomic_fetch_add((F *)slot + 9, (F)(value & 255), RELAXED);
    __scoped_atomic_fetch_max((F *)slot + 10, (F)(value & 255), RELAXED);
    T old = __scoped_atomic_exchange_n(slot + 11, value, RELAXED);
    __scoped_atomic_fetch_add(slot + 12, old, RELAXED);
    if (__scoped_atomic_compare_exchange_n(slot + 13, &expected, 1000 + threadIdx.x, false, __ATOMIC_RELAXED, RELAXED))
        __scoped_atomic_fetch_add(slot + 14, 1, RELAXED);
}

#define ATOMICS(bits, T, S, F)                                                                               \
    KERNEL atomics_global##bits(T *out, const T *in) { atomics<T, S, F>(out, in[threadIdx.x]); }             \
    KERNEL atomics_lds##bits(T *out, const T *in) {                                                          \
        __shared__ T slots[16];                                                                              \
        if (threadIdx.x < 16) slots[threadIdx.x] = out[threadIdx.x];                                         \
        __syncthreads();                                                                                     \
        atomics<T, S, F>(slots, in[threadIdx.x]);                                                            \
        __syncthreads();                                                                                     \
        if (threadIdx.x < 16) out[threadIdx.x] = slots[threadIdx.x];                                         \
    }                                                                                                        \
    KERNEL atomics_flat##bits(T *out, const T *in) {                                                         \
        T *volatile anywhere = out;                                                                          \
        atomics<T, S, F>(anywhere, in[threadIdx.x]);                                                         \
    }
ATOMICS(32, u32, int, float)
ATOMICS(64, u64, long, double)

#define IN_MODE(name, T, first_bit, mode, restored, instruction)                                             \
    KERNEL name(T *out, const T *in) {                                                                       \
        asm("s_setreg_imm32_b32 hwreg(HW_REG_MODE, " #first_bit ", 2), " #mode "\n" instruction              \
            " %0, %1, %2\ns_setreg_imm32_b32 hwreg(HW_REG_MODE, " #first_bit ", 2), " #restored              \
            : "=v"(out[threadIdx.x]) : "v"(out[threadIdx.x]), "v"(in[threadIdx.x]));                         \
    }
#define ROUNDED(mode)                                                                                        \
    IN_MODE(round_f32_##mode, float, 0, mode, 0, "v_mul_f32")                                                \
    IN_MODE(round_f64_##mode, double, 2, mode, 0, "v_mul_f64")
ROUNDED(1) ROUNDED(2) ROUNDED(3)
IN_MODE(flushed, float, 4, 0, 3, "v_mul_f32")

KERNEL reciprocal(float *out) { out[threadIdx.x] = AMD(rcpf)(out[threadIdx.x]); }

KERNEL clocks(u64 *out) {
    u64 time = __builtin_readsteadycounter(), cycles = __builtin_readcyclecounter();
    AMD(s_sleep)(100);
    out[0] = __builtin_readsteadycounter() - time;
    out[1] = (__builtin_readcyclecounter() - cycles) & 0xfffff;
}

KERNEL ids(u32 *out) {
    u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    u32 index = block * blockDim.x * blockDim.y * blockDim.z + thread;
    out[index] = index;
}

// No block may go on until all have come, and each stores to scratch while it waits.
KERNEL grid_barrier(u32 *out) {
    volatile u32 rounds = 0;
    if (threadIdx.x == 0) __scoped_atomic_fetch_add(out, 1, RELAXED);
    while (__scoped_atomic_load_n(out, RELAXED) < gridDim.x) rounds = rounds + 1;
}

// D = A B + C, with A, the transpose of B, C and D as rows of 16.
#if defined(__GFX11__) || defined(__GFX12__) || defined(__gfx942__)
#if defined(__GFX11__)
#define TILE(name, T, count, S, call) TILE_OF(name, T, 16, 0, 8, 2 * i + group, S, call)
#elif defined(__GFX12__)
#define TILE(name, T, count, S, call) TILE_OF(name, T, 8, 8 * group, 8, 8 * group + i, S, call)
#else
#define TILE(name, T, count, S, call) TILE_OF(name, T, count, count * group, 4, 4 * group + i, S, call)
#endif
#define TILE_OF(name, T, count, first, sums, row, S, call)                                                   \
    KERNEL name(S *out, const T *left, const T *right) {                                                     \
        u32 line = threadIdx.x % 16, group = threadIdx.x / 16;                                               \
        VECTOR(T, count) a, b;                                                                               \
        VECTOR(S, sums) c;                                                                                   \
        for (u32 i = 0; i < count; i++) a[i] = first + i < 16 ? left[16 * line + first + i] : 0;             \
        for (u32 i = 0; i < count; i++) b[i] = first + i < 16 ? right[16 * line + first + i] : 0;            \
        for (u32 i = 0; i < sums; i++) c[i] = out[16 * (row) + line];                                        \
        c = call;                                                                                            \
        for (u32 i = 0; i < sums; i++) out[16 * (row) + line] = c[i];                                        \
    }
#define AS(T, value) __builtin_bit_cast(T, value)
#if defined(__GFX11__)
TILE(tile_f16, _Float16, , float, AMD(wmma_f32_16x16x16_f16_w32)(a, b, c))
TILE(tile_bf16, short, , float, AMD(wmma_f32_16x16x16_bf16_w32)(a, b, c))
TILE(tile_s8, char, , int, AMD(wmma_i32_16x16x16_iu8_w32)(true, AS(VECTOR(int, 4), a), true, AS(VECTOR(int, 4), b), c, false))
#elif defined(__GFX12__)
TILE(tile_f16, _Float16, , float, AMD(wmma_f32_16x16x16_f16_w32_gfx12)(a, b, c))
TILE(tile_bf16, short, , float, AMD(wmma_f32_16x16x16_bf16_w32_gfx12)(a, b, c))
TILE(tile_s8, char, , int, AMD(wmma_i32_16x16x16_iu8_w32_gfx12)(true, AS(VECTOR(int, 2), a), true, AS(VECTOR(int, 2), b), c, false))
#else
TILE(tile_f16, _Float16, 4, float, AMD(mfma_f32_16x16x16f16)(a, b, c, 0, 0, 0))
TILE(tile_bf16, short, 4, float, AMD(mfma_f32_16x16x16bf16_1k)(a, b, c, 0, 0, 0))
TILE(tile_s8, char, 8, int, AMD(mfma_i32_16x16x32_i8)(AS(long, a), AS(long, b), c, 0, 0, 0))
#endif
#endif

#if defined(__gfx942__)
// Sixteen products of 4 x 4. Each four of them take the A of their second.
KERNEL blocks(VECTOR(float, 4) * out, const VECTOR(_Float16, 4) * a, const VECTOR(_Float16, 4) * b) {
    u32 t = threadIdx.x;
    out[t] = AMD(mfma_f32_4x4x4f16)(a[t], b[t], out[t], 2, 1, 0);
}
#endif

#if !defined(__gfx902__)
KERNEL dot(float *out, const VECTOR(_Float16, 2) * in) {
    u32 t = threadIdx.x;
    out[t] = AMD(fdot2)(-in[t], in[t + 64].yx, -out[t], false);
}

// Both halves get out * 1.0 + in, where the 1.0 is an f16.
KERNEL mixed(u32 *out, const float *in) {
    u32 t = threadIdx.x, pair = 0;
    asm("v_fma_mixlo_f16 %0, %1, %2, %3 op_sel_hi:[0,1,0]\n"
        "s_nop 1\n"
        "v_fma_mixhi_f16 %0, -%1, %2, -%3 op_sel_hi:[0,1,0]"
        : "+&v"(pair) : "v"(out[t]), "v"(0x3c00), "v"(in[t]));
    out[t] = pair;
}
#endif
