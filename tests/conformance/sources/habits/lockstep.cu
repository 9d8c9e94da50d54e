// The lanes of a warp talk through memory with no __syncwarp. They trust the warp to run each access together,
// and to reconverge where the PTX does.
#include "common.h"

KERNEL(volatile_broadcast, (1), (32), (96), (16, 4)) {
    __shared__ volatile int base[4];
    for (int r = 0; r < 4; r++) {
        if (LANE == 0) base[T / 32] = atomicAdd(flags + T / 32, 32);
        out[r * 128 + T] = base[T / 32];
    }
}

KERNEL(broadcast_from_each_lane, (1), (32), (64)) {
    __shared__ volatile int word[2];
    int sum = 0;
    ROLLED for (int r = 0; r < n; r++) {
        if (LANE == 31 - r) word[T / 32] = in[T];
        sum = sum * 3 + word[T / 32];
    }
    out[T] = sum;
}

KERNEL(broadcast_through_global, (1), (32), (64)) {
    polled word = flags + T / 32;
    for (int r = 0; r < 4; r++) {
        if (LANE == 31) *word = atomicAdd(flags + 8 + T / 32, 5) + 1;
        out[r * 128 + T] = *word;
    }
}

KERNEL(broadcast_after_nested_branches, (1), (32), (64)) {
    __shared__ volatile int word[2];
    ROLLED for (int r = 0; r < n / 4; r++) {
        if (LANE >= 16) {
            if (LANE == 16 + r) word[T / 32] = in[T];
            else atomicAdd(flags, 1);
        }
        out[r * 64 + T] = word[T / 32];
    }
}

KERNEL(exchange_after_uneven_loops, (1), (32), (64), (8, 8)) {
    __shared__ int s[64];
    s[T] = 1;
    ROLLED for (int r = 0; r < (in[T] & 7); r++) s[T] = s[T] * 5 + in[r];
    out[T] = s[T ^ (n - 1)];
}

KERNEL(transpose, (1), (32), (16, 2), (4, 8)) {
    __shared__ int tile[32][33];
    for (int row = 0; row < 32; row++) tile[row][T] = in[row * 32 + T];
    for (int row = 0; row < 32; row++) out[row * 32 + T] = tile[T][row];
}

KERNEL(transpose_in_loops, (1), (32), (16, 2)) {
    __shared__ int tile[32][33];
    ROLLED for (int row = 0; row < n; row++) tile[row][T] = in[row * 32 + T];
    ROLLED for (int row = 0; row < n; row++) out[row * 32 + T] = tile[T][row];
}

KERNEL(scan_in_place, (2), (32), (128), (16, 4)) {
    __shared__ int s[128];
    s[T] = in[T];
    ROLLED for (int d = 1; d < n; d *= 2)
        if (LANE >= d) s[T] += s[T - d];
    out[blockIdx.x * 128 + T] = s[T];
}

KERNEL(volatile_reduction, (1), (64), (16, 4)) {
    __shared__ volatile int s[64];
    s[T] = in[T];
    __syncthreads();
    if (T >= 32) return;
#pragma unroll
    for (int d = 32; d; d /= 2) s[T] += s[T + d];
    out[T] = s[T];
}

KERNEL(fenced_reduction, (1), (64)) {
    __shared__ int s[64];
    s[T] = in[T];
    __syncthreads();
    if (T < 32)
        for (int d = 32; d; d /= 2) {
            if (T < d) s[T] += s[T + d];
            __threadfence_block();
        }
    out[T] = s[0] * (T < 32);
}

KERNEL(fenced_scan_in_global, (1), (32), (64)) {
    out[T] = in[T];
    ROLLED for (int d = 1; d < n; d *= 2) {
        __threadfence_block();
        if (LANE >= d) out[T] += out[T - d];
    }
}

KERNEL(rotate_in_global, (1), (32), (64)) { in[T] = in[FIRST + (LANE + 31) % 32] + 1; }

KERNEL(reduction_in_global, (1), (128)) {
    for (int d = blockDim.x / 2; d; d /= 2) {
        if (T < d) in[T] += in[T + d];
        if (d > 32) __syncthreads();
    }
}

KERNEL(reversal_in_global, (1), (32), (8, 4)) { in[T] = in[n - 1 - T]; }

KERNEL(rows_share_a_word, (1), (8, 4)) {
    __shared__ volatile int s[8];
    if (threadIdx.y == 3) s[threadIdx.x] = in[threadIdx.x];
    out[T] = s[threadIdx.x];
}

KERNEL(atomics_in_a_row, (1), (32)) {
    __shared__ int count, most;
    count = most = 0;
    __syncthreads();
    atomicAdd(&count, 1);
    atomicAdd(out + 64, atomicSub(&count, 1) == 1);
    atomicMax(&most, in[T]);
    out[T] = atomicMin(&most, 1 << 30);
    atomicAdd(flags, 1);
    out[32 + T] = atomicAdd(flags, n - 32);
}

KERNEL(all_lanes_increment, (1), (32), (96)) {
    __shared__ int count[3];
    count[T / 32] = 0;
    __syncthreads();
    ROLLED for (int r = 0; r < n; r++) {
        count[T / 32] += r;
        out[T] += count[(T + in[T] % 2 * (n - 32)) / 32];
    }
}

KERNEL(later_store_wins, (1), (32), (64)) {
    __shared__ int s[64];
    s[T] = in[T];
    if (LANE == 0) s[T + n - 3] = -1;
    __syncthreads();
    out[T] = s[T];
}

KERNEL(later_iteration_wins, (1), (32)) {
    __shared__ int s[32];
    ROLLED for (int r = 0; r < n / 8; r++) s[(T + r) % 32] = in[T] + r;
    __syncthreads();
    out[T] = s[T];
}

KERNEL(histogram_of_a_warp, (1), (32), (64), (8, 4)) {
    __shared__ int bins[64];
    bins[T] = 0;
    ROLLED for (int r = 0; r < n / 8; r++) atomicAdd(bins + FIRST + (in[r * 64 + T] & 31), 1);
    out[T] = bins[T];
}

KERNEL(reset_then_atomics, (1), (32)) {
    __shared__ int most;
    ROLLED for (int r = 0; r < n / 8; r++) {
        if (T == 31) atomicExch(&most, 0);
        atomicMax(&most, in[r * 32 + T] & 0xffff);
        out[r * 32 + T] = atomicAdd(&most, 0);
    }
}

KERNEL(bytes_then_words, (1), (32), (64)) {
    __shared__ union { char bytes[64]; int words[16]; } s;
    ((volatile char *)s.bytes)[T] = in[T];
    out[T] = ((polled)s.words)[T / 4];
}

__device__ __noinline__ void put(int *s, int at, int x) { s[at] = x; }
__device__ __noinline__ int get(const int *s, int at) { return s[at]; }
__device__ __noinline__ int swap(int *s, int at, int other, int x) {
    s[at] = x;
    return s[other];
}

KERNEL(across_calls, (1), (32), (64)) {
    __shared__ int s[64];
    put(s, T, in[T]);
    int x = get(s, T ^ 31);
    put(s, T, x + T);
    out[T] = swap(s, T, T ^ 5, get(s, T ^ 1));
    put(flags, T, get(in, T));
}

__device__ __noinline__ int butterfly(polled s, int d) {
    if (!d) return s[T];
    s[T] += s[T ^ d] * 3;
    return butterfly(s, d / 2) ^ s[T ^ d];
}

KERNEL(in_recursion, (1), (32), (64)) {
    __shared__ int s[64];
    s[T] = in[T];
    out[T] = butterfly(s, n / 2);
}

KERNEL(after_a_shuffle_in_a_branch, (1), (32), (64)) {
    __shared__ volatile int s[64];
    s[T] = 0;
    if (LANE & 1) s[T] = __shfl_xor_sync(0xaaaaaaaa, in[T], 2);
    out[T] = s[T ^ 1];
    asm volatile("bar.sync %0, 32;" ::"r"(1 + T / 32)); // A named barrier needs a scheduler.
    ROLLED for (int r = 0; r < (LANE & 3); r++) {
        __syncwarp(__activemask());
        s[T] += r + 1;
    }
    out[64 + T] = s[T ^ 3];
}

KERNEL(active_mask_after_a_branch, (1), (32), (64), (16, 4)) {
    ROLLED for (int r = 0; r < n / 8; r++) {
        out[r * 64 + T] = __activemask();
        if (in[T] >> r & 1) out[512 + T] += __shfl_sync(__activemask(), r, LANE) + __popc(__activemask());
    }
    asm volatile("bar.sync %0, 32;" ::"r"(1 + T / 32));
}

KERNEL(uneven_loops_between_barriers, (1), (64), (16, 4)) {
    __shared__ volatile int s[64];
    s[T] = in[T];
    ROLLED for (int r = 0; r < n / 8; r++) {
        int x = s[T ^ 1];
        __syncthreads();
        if (x >> r & 1) s[T] = s[T ^ 2] + x;
    }
    out[T] = s[T ^ 7];
}

KERNEL(read_and_clear, (1), (64)) {
    int x = __ldg(in + T);
    in[T] = 0;
    __threadfence();
    if (T & 1) atomicAdd(out + T, x);
}

KERNEL(read_and_clear_in_a_loop, (1), (64)) {
    ROLLED for (int r = 0; r < n / 8; r++) {
        int x = __ldg(in + r * 64 + T);
        in[r * 64 + T] = 0;
        __threadfence_block();
        if (T & 1) atomicAdd(out + T, x);
    }
}
