// CUDA's intrinsics that involve other threads: barriers, fences, atomics and warp functions.
#pragma once

ZL_DEVICE int __syncthreads_count(int p) { return __nvvm_bar0_popc(p); }
ZL_DEVICE int __syncthreads_and(int p) { return __nvvm_bar0_and(p); }
ZL_DEVICE int __syncthreads_or(int p) { return __nvvm_bar0_or(p); }
ZL_DEVICE void __syncwarp(unsigned mask = ~0U) { __nvvm_bar_warp_sync(mask); }
ZL_DEVICE void __barrier_sync(unsigned barrier) { __nvvm_barrier_sync(barrier); }
ZL_DEVICE void __barrier_sync_count(unsigned barrier, unsigned count) { __nvvm_barrier_sync_cnt(barrier, count); }
ZL_DEVICE void __threadfence_block() { __nvvm_membar_cta(); }
ZL_DEVICE void __threadfence() { __nvvm_membar_gl(); }
ZL_DEVICE void __threadfence_system() { __nvvm_membar_sys(); }
ZL_DEVICE void __trap() { asm volatile("trap;"); }
ZL_DEVICE void __brkpt() { asm volatile("brkpt;"); }
ZL_DEVICE void __nanosleep(unsigned time) { asm volatile("nanosleep.u32 %0;" ::"r"(time)); }
#define __prof_trigger(counter) asm volatile("pmevent %0;" ::"n"(counter))

// ---- Atomics. The second argument takes its type from the first.

#define ZL_OPERAND typename zl_cuda::same<Type>::type
#define ZL_ATOMIC(name, builtin)                                                                             \
    template <class Type> ZL_DEVICE Type name(Type *address, ZL_OPERAND value) {                             \
        return builtin(address, value, __ATOMIC_RELAXED);                                                    \
    }
ZL_ATOMIC(atomicAdd, __atomic_fetch_add) ZL_ATOMIC(atomicSub, __atomic_fetch_sub)
ZL_ATOMIC(atomicMin, __atomic_fetch_min) ZL_ATOMIC(atomicMax, __atomic_fetch_max)
ZL_ATOMIC(atomicAnd, __atomic_fetch_and) ZL_ATOMIC(atomicOr, __atomic_fetch_or) ZL_ATOMIC(atomicXor, __atomic_fetch_xor)
template <class Type> ZL_DEVICE Type atomicExch(Type *address, ZL_OPERAND value) {
    Type old;
    __atomic_exchange(address, &value, &old, __ATOMIC_RELAXED);
    return old;
}
template <class Type> ZL_DEVICE Type atomicCAS(Type *address, ZL_OPERAND expected, ZL_OPERAND value) {
    __atomic_compare_exchange(address, &expected, &value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
}
ZL_DEVICE unsigned atomicInc(unsigned *address, unsigned top) { return __nvvm_atom_inc_gen_ui(address, top); }
ZL_DEVICE unsigned atomicDec(unsigned *address, unsigned top) { return __nvvm_atom_dec_gen_ui(address, top); }

// Each number of a vector is added atomically, but not the vector as a whole.
#define ZL_ATOM_VECTORS(name)                                                                                \
    ZL_DEVICE float2 name(float2 *to, float2 value) { return {name(&to->x, value.x), name(&to->y, value.y)}; } \
    ZL_DEVICE float4 name(float4 *to, float4 value) {                                                        \
        return {name(&to->x, value.x), name(&to->y, value.y), name(&to->z, value.z), name(&to->w, value.w)}; \
    }
ZL_ATOM_VECTORS(atomicAdd)

// ---- Warps. A value of any size is shuffled a word at a time.

#define ZL_SHUFFLE(name, mode, clamp)                                                                        \
    template <class Type> ZL_DEVICE Type name(unsigned mask, Type value, int lane, int width = 32) {         \
        int words[(sizeof(Type) + 3) / 4] = {};                                                              \
        __builtin_memcpy(words, &value, sizeof(Type));                                                       \
        for (int &word : words) word = __nvvm_shfl_sync_##mode##_i32(mask, word, lane, (32 - width) << 8 | clamp); \
        __builtin_memcpy(&value, words, sizeof(Type));                                                       \
        return value;                                                                                        \
    }
ZL_SHUFFLE(__shfl_sync, idx, 31) ZL_SHUFFLE(__shfl_up_sync, up, 0)
ZL_SHUFFLE(__shfl_down_sync, down, 31) ZL_SHUFFLE(__shfl_xor_sync, bfly, 31)
ZL_DEVICE unsigned __ballot_sync(unsigned mask, int p) { return __nvvm_vote_ballot_sync(mask, p); }
ZL_DEVICE int __all_sync(unsigned mask, int p) { return __nvvm_vote_all_sync(mask, p); }
ZL_DEVICE int __any_sync(unsigned mask, int p) { return __nvvm_vote_any_sync(mask, p); }
ZL_DEVICE int __uni_sync(unsigned mask, int p) { return __nvvm_vote_uni_sync(mask, p); }
ZL_DEVICE unsigned __activemask() {
    unsigned mask;
    asm volatile("activemask.b32 %0;" : "=r"(mask));
    return mask;
}
template <class Type> ZL_DEVICE unsigned __match_any_sync(unsigned mask, Type value) {
    zl_cuda::words all = zl_cuda::words_of(value);
    unsigned peers = __nvvm_match_any_sync_i32(mask, all.x);
    return sizeof value > 4 ? peers & __nvvm_match_any_sync_i32(mask, all.y) : peers;
}
template <class Type> ZL_DEVICE unsigned __match_all_sync(unsigned mask, Type value, int *all_match) {
    *all_match = __match_any_sync(mask, value) == (mask & __ballot_sync(mask, 1));
    return *all_match ? mask : 0;
}
#define ZL_REDUCE(op, type, as)                                                                              \
    ZL_LAZY ZL_TYPE_##type __reduce_##op##_sync(unsigned mask, ZL_TYPE_##type value) {                       \
        asm volatile("redux.sync." #op "." #as " %0, %0, %1;" : "+r"(value) : "r"(mask));                    \
        return value;                                                                                        \
    }
ZL_REDUCE(add, s32, s32) ZL_REDUCE(min, s32, s32) ZL_REDUCE(max, s32, s32) ZL_REDUCE(add, u32, u32)
ZL_REDUCE(min, u32, u32) ZL_REDUCE(max, u32, u32) ZL_REDUCE(and, u32, b32) ZL_REDUCE(or, u32, b32) ZL_REDUCE(xor, u32, b32)
