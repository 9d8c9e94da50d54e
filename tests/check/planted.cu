// Kernels with one mistake each, which -DMENDED=1 mends. test_planted.py reads the comment before each: the
// launch, and words of the report. The lines that the report must name end in `// !`.
#define KERNEL(name) extern "C" __global__ void name(int *out, int *in, unsigned *flags)
#define T int(threadIdx.x)
#define ID int(blockIdx.x * blockDim.x + threadIdx.x)
#define IF_MENDED(...) if (MENDED) { __VA_ARGS__; }

__device__ unsigned in_shared(const void *p) {
    unsigned long long address;
    asm("cvta.to.shared.u64 %0, %1;" : "=l"(address) : "l"(p));
    return unsigned(address);
}

// ---- Within a block

// 1 x 128: data race, the shared array tile, __syncthreads
KERNEL(read_before_write) {
    __shared__ int tile[128];
    tile[T] = in[T]; // !
    IF_MENDED(__syncthreads());
    out[T] = tile[127 - T]; // !
}

// 1 x 64: data race, the shared array tile
KERNEL(write_before_read) { // The CPU runs the threads in an order that gives the right result.
    __shared__ int tile[64];
    tile[T] = in[T]; // !
    IF_MENDED(__syncthreads());
    out[T] = tile[T % 32]; // !
}

// 1 x 64: data race, the shared array tile
KERNEL(reused_tile) {
    __shared__ int tile[64];
    int sum = 0;
#pragma unroll 1
    for (int i = 0; i < 3; i++) {
        tile[T] = in[64 * i + T]; // !
        __syncthreads();
        sum += tile[63 - T]; // !
        IF_MENDED(__syncthreads());
    }
    out[T] = sum;
}

// 1 x 16,16: data race, the shared array tile
KERNEL(transposed) {
    __shared__ int tile[16][17];
    tile[threadIdx.y][T] = in[16 * threadIdx.y + T]; // !
    IF_MENDED(__syncthreads());
    out[16 * threadIdx.y + T] = tile[T][threadIdx.y]; // !
}

// 1 x 32: data race, offset 0 of the shared array last, __syncwarp
KERNEL(lanes_write_one_word) {
    __shared__ int last;
    last = MENDED ? in[0] : in[T]; // !
    __syncthreads();
    out[T] = last;
}

// 1 x 32: data race, the shared array bins
KERNEL(lost_update) {
    __shared__ int bins[32];
    bins[T] = 0;
    __syncthreads();
    if (MENDED) atomicAdd(&bins[in[T] % 4], 1); else bins[in[T] % 4] += 1; // !
    __syncthreads();
    out[T] = bins[T];
}

// 1 x 64: data race, offset 33 of the shared array bytes, of 1 byte
KERNEL(one_byte) {
    __shared__ char bytes[65];
    bytes[MENDED || T != 2 ? T : 33] = char(in[T]); // !
    __syncthreads();
    out[T] = bytes[T | 4];
}

// 1 x 64: data race, of 16 bytes, of 4 bytes
KERNEL(vector_and_word) {
    __shared__ int4 tile[64];
    tile[T] = ((int4 *)in)[T]; // !
    IF_MENDED(__syncthreads());
    out[T] = ((int *)tile)[T + 2]; // !
}

__device__ __noinline__ void put(int *to, int x) {
    *to = x; // ! generic_pointer
}

// 1 x 64: data race, the shared array tile
KERNEL(generic_pointer) {
    __shared__ int tile[64];
    put(in[1] ? tile + T : out + T, T);
    IF_MENDED(__syncthreads());
    out[T] = tile[T % 32]; // !
}

// 1 x 64: data race, atomic update, the shared array sum
KERNEL(atomic_after_plain) {
    __shared__ int sum;
    if (T == 0) sum = 0; // !
    IF_MENDED(__syncthreads());
    atomicAdd(&sum, in[T]); // !
    __syncthreads();
    out[T] = sum;
}

// 1 x 64: data race, atomic update
KERNEL(plain_after_atomics) {
    atomicAdd(flags, 1U); // !
    IF_MENDED(__syncthreads());
    if (T == 63) *out = *flags; // !
}

// 1 x 128: data race, the shared array sums
KERNEL(volatile_reduction) { // The last warp needs no barrier.
    __shared__ volatile int sums[128];
    sums[T] = in[T];
    __syncthreads();
    if (T < 64) sums[T] += sums[T + 64]; // !
    IF_MENDED(__syncthreads());
    if (T < 32) for (int d = 32; d; d /= 2) sums[T] += sums[T + d]; // !
    if (T == 0) *out = sums[0];
}

// 1 x 64: data race, the shared array tile
KERNEL(warp_sync_for_block) {
    __shared__ int tile[64];
    tile[T] = in[T]; // !
    __syncwarp();
    out[T] = tile[T ^ (MENDED ? 1 : 32)]; // !
}

// 1 x 96: data race, the shared array tile
KERNEL(named_barrier) {
    __shared__ int tile[96];
    tile[T] = in[T]; // !
    if (T < 32) asm volatile("bar.arrive 1, 64;" ::: "memory");
    else if (T < 64) asm volatile("bar.sync 1, 64;" ::: "memory");
    if (T >= 32 && T < (MENDED ? 64 : 96)) out[T] = tile[T % 32]; // !
}

// 1 x 64: data race, through parameter 0, __syncthreads
KERNEL(global_in_block) {
    out[T] = in[T]; // !
    IF_MENDED(__syncthreads());
    flags[T] = out[63 - T]; // !
}

// 1 x 64: data race, the shared array size
KERNEL(same_value) { // A thread may read what it has stored too.
    __shared__ int size;
    if (MENDED || T < 32) size = in[7]; // !
    asm volatile("" ::: "memory");
    out[T] = size; // !
}

// ---- Between blocks

// 4 x 32: data race, offset 0 of the array for, blocks run in no order
KERNEL(blocks_write_one_word) {
    if (T == 0) out[MENDED ? blockIdx.x : 0] = in[blockIdx.x]; // !
}

// 2 x 32: data race, through parameter 1
KERNEL(shifted_in_place) {
    int next = in[(ID + 32) % 64]; // !
    __syncthreads();
    (MENDED ? out : in)[ID] = next; // !
}

__device__ int total;

// 4 x 1: data race, the variable total
KERNEL(variable) {
    if (MENDED) atomicAdd(&total, in[ID]); else total += in[ID]; // !
}

// 8 x 64: data race, blocks run in no order
KERNEL(last_block) {
    __shared__ bool is_last;
    out[ID] = in[ID]; // !
    if (MENDED) __threadfence(); else __threadfence_block();
    __syncthreads();
    if (T == 0) is_last = atomicAdd(flags, 1U) == gridDim.x - 1;
    __syncthreads();
    if (!is_last) return;
    int sum = 0;
#pragma unroll 1
    for (int i = T; i < 512; i += 64) sum += out[i]; // !
    flags[1 + T] = sum;
    if (T == 0) *flags = 0;
}

// 4 x 32: data race
KERNEL(lock) {
    if (T) return;
    while (atomicCAS(flags, 0U, 1U)) continue;
    __threadfence();
    *out += in[blockIdx.x]; // !
    IF_MENDED(__threadfence());
    atomicExch(flags, 0U);
}

// 6 x 32: data race
KERNEL(chain_of_blocks) {
    volatile unsigned *ready = flags;
    while (blockIdx.x && !ready[blockIdx.x - 1]) continue;
    int sum = in[ID] + (blockIdx.x ? out[T] : 0); // !
    if (!MENDED) { __threadfence(); if (T == 0) ready[blockIdx.x] = 1; }
    out[ID] = sum; // !
    if (MENDED) { __threadfence(); if (T == 0) ready[blockIdx.x] = 1; }
}

// 2 x 32: data race
KERNEL(release_and_acquire) {
    if (T) return;
    unsigned seen = 0;
    if (blockIdx.x == 0) {
        *out = 7; // !
        if (MENDED) asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(flags) : "memory");
        else asm volatile("st.relaxed.gpu.u32 [%0], 1;" ::"l"(flags) : "memory");
        return;
    }
    while (!seen) asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(flags) : "memory");
    *in = *out; // !
}

// 4 x 64: data race
KERNEL(grid_barrier) {
    out[ID] = in[ID]; // !
    IF_MENDED(__syncthreads());
    if (T == 0) {
        __threadfence();
        atomicAdd(flags, 1U);
        while (*(volatile unsigned *)flags < gridDim.x) continue;
    }
    __syncthreads();
    in[ID] = out[255 - ID]; // !
}

// 2 x 32: data race, atomic update
KERNEL(atomic_for_block) {
    if (MENDED) atomicAdd(flags, 1U); else asm volatile("red.cta.add.u32 [%0], 1;" ::"l"(flags) : "memory"); // !
}

// 2 x 32: data race, atomic update
KERNEL(guess_and_swap) { // Only the first load is harmless.
    for (unsigned guess = *flags, seen;; guess = seen)
        if ((seen = atomicCAS(flags, guess, guess * 3 + 1)) == guess) break; // !
    if (!MENDED) out[ID] = *flags; // !
}

// 8 x 64: data race, a block from malloc
KERNEL(heap) { // The blocks get each other's memory in turn.
    __shared__ int *own;
    if (T == 0) own = (int *)malloc(256);
    __syncthreads();
    own[MENDED ? T : T % 32] = in[T]; // !
    __syncthreads();
    out[ID] = own[T % 32];
    __syncthreads();
    if (T == 0) free(own);
}

// ---- Copies, matrices, mbarriers and clusters

// 1 x 32: data race, asynchronous write, cp.async.wait_group
KERNEL(copy_in_flight) {
    __shared__ int4 tile[2][32];
#pragma unroll
    for (int i = 0; i < 2; i++)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.commit_group;" ::"r"(in_shared(&tile[i][T])), "l"(in + 4 * T) : "memory"); // !
    asm volatile("cp.async.wait_group 1;" ::: "memory");
    __syncthreads();
    out[T] = tile[MENDED ? 0 : 1][31 - T].y; // !
}

// 1 x 64: data race, read of 16 bytes
KERNEL(matrix_load) {
    __shared__ int4 rows[64];
    rows[T] = ((int4 *)in)[T]; // !
    IF_MENDED(__syncthreads());
    int x;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(x) : "r"(in_shared(&rows[T % 8])) : "memory"); // !
    out[T] = x;
}

// 1 x 64: data race, the shared array tile
KERNEL(mbarrier) {
    __shared__ unsigned long long full;
    __shared__ int tile[32];
    if (T == 0) asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(in_shared(&full)) : "memory");
    __syncthreads();
    if (T < 32) {
        if (!MENDED) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(in_shared(&full)) : "memory");
        tile[T] = in[T]; // !
        if (MENDED) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(in_shared(&full)) : "memory");
        return;
    }
    for (int done = 0; !done;)
        asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p;}" : "=r"(done) : "r"(in_shared(&full)) : "memory");
    out[T] = tile[63 - T]; // !
}

// 4 x 32 in 2: data race, the shared array tile of the cluster's block
KERNEL(cluster) {
    __shared__ int tile[32];
    tile[T] = in[ID]; // !
    if (MENDED) asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); else __syncthreads();
    asm volatile("{.reg .b32 a; mapa.shared::cluster.u32 a, %1, %2; ld.shared::cluster.u32 %0, [a];}" : "=r"(out[ID]) : "r"(in_shared(&tile[T])), "r"(~blockIdx.x & 1) : "memory"); // !
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// ---- Shared memory that was never written

// 1 x 64: uninitialized read, offset 160 of the shared array tile, thread (40, 0, 0)
KERNEL(unwritten) { // It may be read, as long as it is not used.
    __shared__ int tile[64];
    if (T < 40) tile[T] = in[T];
    __syncthreads();
    int x = *(volatile int *)&tile[T]; // !
    out[T] = MENDED && T >= 40 ? 0 : x + 1; // !
}

// 1 x 64: uninitialized read, the shared array sums
KERNEL(unwritten_through_shared) {
    extern __shared__ int sums[];
    if (MENDED || T < 50) sums[T] = in[T];
#pragma unroll 1
    for (int d = 32; d; d /= 2) {
        __syncthreads();
        if (T < d) sums[T] += sums[T + d]; // !
    }
    if (T == 0) *out = sums[0]; // !
}

// 1 x 32: uninitialized read, the shared array sums
KERNEL(unwritten_through_shuffles) {
    __shared__ int sums[32];
    if (T < 4) sums[T] = in[T];
    __syncthreads();
    int x = sums[T]; // !
    for (int d = MENDED ? 2 : 16; d; d /= 2) x += __shfl_down_sync(~0U, x, d);
    if (T == 0) *out = x; // !
}

// 1 x 32: uninitialized atomic update, the shared array bins
KERNEL(unwritten_bins) {
    __shared__ int bins[32];
    IF_MENDED(bins[T] = 0);
    __syncthreads();
    atomicAdd(&bins[in[T] % 32], 1); // !
    __syncthreads();
    out[T] = bins[T]; // !
}

// 1 x 32: uninitialized read, the shared array found
KERNEL(unwritten_flag) {
    __shared__ int found[2];
    if (T < 2 && (MENDED || in[T] < 0)) found[T] = 1;
    __syncthreads();
    if (found[T % 2]) out[T] = 1; // !
}

// 1 x 32: uninitialized read, of 16 bytes
KERNEL(padding) {
    __shared__ int4 items[32];
    items[T].x = items[T].y = items[T].z = in[T];
    __syncthreads();
    int4 item;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(item.x), "=r"(item.y), "=r"(item.z), "=r"(item.w) : "r"(in_shared(&items[31 - T])) : "memory"); // !
    ((int4 *)out)[T] = item;
    flags[T] = item.x + (MENDED ? item.z : item.w); // !
}

// ---- Arrays and barriers

// 1 x 32: out-of-bounds write, offset 128 of the shared array first (128 bytes), runs into the shared array second
KERNEL(into_the_next_array) {
    __shared__ int first[32], second[32];
    first[T + !MENDED] = in[T]; // !
    __syncthreads();
    second[T] = first[31 - T];
    __syncthreads();
    out[T] = second[31 - T];
}

// 1 x 32: out-of-bounds read, offset -4 of the shared array sums, runs into the shared array fixed
KERNEL(before_the_dynamic_array) {
    __shared__ int fixed[32];
    extern __shared__ int sums[];
    fixed[T] = sums[T] = in[T];
    __syncthreads();
    out[T] = fixed[31 - T] + sums[T - !MENDED]; // !
}

// 1 x 64: divergent barrier, goes past it
KERNEL(barrier_in_branch) { // Threads that have exited do not count.
    if (MENDED && T >= 40) return;
    if (T < 40) __syncthreads(); // !
    out[T] = in[T];
}

// 1 x 64: divergent barrier
KERNEL(barrier_in_loop) {
    int sum = 0;
#pragma unroll 1
    for (int i = MENDED ? 0 : T; i < 100; i += 64) {
        sum += in[i];
        __syncthreads(); // !
    }
    out[T] = sum;
}

// 1 x 64: divergent barrier
KERNEL(barrier_for_another) { // Whole warps may come to one barrier by different instructions.
    if (T < 32) __syncthreads(); // !
    out[T] = in[T];
    if (MENDED && T >= 32) __syncthreads();
    __syncthreads();
    flags[T] = 1;
}

// 1 x 64: divergent barrier, of the warp
KERNEL(barriers_part_a_warp) {
    if (T & (MENDED ? 32 : 1)) asm volatile("bar.sync 0; // one" ::: "memory"); // !
    else asm volatile("bar.sync 0; // other" ::: "memory"); // !
}
