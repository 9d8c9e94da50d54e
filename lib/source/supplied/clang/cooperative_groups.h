// Cooperative groups: blocks, tiles of a warp, coalesced threads and the grid, with reductions, scans and copies.
#pragma once

extern "C++" {
namespace cooperative_groups {

#define ZL_METHOD __device__ ZL_INLINE
namespace details {
ZL_DEVICE unsigned lane() { return __nvvm_read_ptx_sreg_laneid(); }
ZL_DEVICE unsigned block_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
ZL_DEVICE unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
} // namespace details

// A block, or some lanes of a warp.
class thread_group {
  public:
    unsigned lanes; // 0 for the block.

    ZL_METHOD explicit thread_group(unsigned lanes) : lanes(lanes) {}
    ZL_METHOD void sync() const { lanes ? __syncwarp(lanes) : __syncthreads(); }
    ZL_METHOD unsigned thread_rank() const { return lanes ? __popc(lanes & ((1U << details::lane()) - 1)) : details::block_rank(); }
    ZL_METHOD unsigned num_threads() const { return lanes ? __popc(lanes) : details::block_size(); }
    ZL_METHOD unsigned size() const { return num_threads(); }
};

class thread_block : public thread_group {
  public:
    struct arrival_token {};
    ZL_METHOD thread_block() : thread_group(0) {}
    ZL_DEVICE void sync() { __syncthreads(); }
    ZL_METHOD arrival_token barrier_arrive() const { return {}; }
    ZL_METHOD void barrier_wait(arrival_token &&) const { sync(); }
    ZL_DEVICE unsigned thread_rank() { return details::block_rank(); }
    ZL_DEVICE unsigned num_threads() { return details::block_size(); }
    ZL_DEVICE unsigned size() { return num_threads(); }
    ZL_DEVICE dim3 group_index() { return blockIdx; }
    ZL_DEVICE dim3 thread_index() { return threadIdx; }
    ZL_DEVICE dim3 dim_threads() { return blockDim; }
    ZL_DEVICE dim3 group_dim() { return blockDim; }
};

// The votes and matches of a group give a bit for each rank, which `Group::by_rank` makes of a bit for each lane.
template <class Group> class warp_group : public thread_group {
    unsigned meta_rank, meta_size;
    ZL_METHOD unsigned by_rank(unsigned bits) const { return static_cast<const Group *>(this)->by_rank(bits); }

  public:
    ZL_METHOD warp_group(unsigned lanes, unsigned rank, unsigned count) : thread_group(lanes), meta_rank(rank), meta_size(count) {}
    ZL_METHOD void sync() const { __syncwarp(lanes); }
    ZL_METHOD unsigned meta_group_rank() const { return meta_rank; }
    ZL_METHOD unsigned meta_group_size() const { return meta_size; }
    ZL_METHOD int any(int test) const { return __any_sync(lanes, test); }
    ZL_METHOD int all(int test) const { return __all_sync(lanes, test); }
    ZL_METHOD unsigned ballot(int test) const { return by_rank(__ballot_sync(lanes, test)); }
    template <class Type> ZL_METHOD unsigned match_any(Type value) const { return by_rank(__match_any_sync(lanes, value)); }
    template <class Type> ZL_METHOD unsigned match_all(Type value, int &same) const { return by_rank(__match_all_sync(lanes, value, &same)); }
};

class coalesced_group : public warp_group<coalesced_group> {
    template <class Type> ZL_METHOD Type from(Type value, unsigned rank) const {
        return __shfl_sync(lanes, value, rank < size() ? __fns(lanes, 0, rank + 1) : details::lane());
    }

  public:
    ZL_METHOD explicit coalesced_group(unsigned lanes, unsigned rank = 0, unsigned count = 1) : warp_group(lanes, rank, count) {}
    ZL_METHOD unsigned by_rank(unsigned bits) const {
        unsigned packed = 0;
        for (unsigned rest = lanes, rank = 0; rest; rest &= rest - 1, rank++) packed |= unsigned((bits & rest & -rest) != 0) << rank;
        return packed;
    }
    template <class Type> ZL_METHOD Type shfl(Type value, int rank) const { return from(value, rank % size()); }
    template <class Type> ZL_METHOD Type shfl_up(Type value, unsigned delta) const { return from(value, thread_rank() - delta); }
    template <class Type> ZL_METHOD Type shfl_down(Type value, unsigned delta) const { return from(value, thread_rank() + delta); }
};

template <unsigned count, class Parent = void> class thread_block_tile : public warp_group<thread_block_tile<count, Parent>> {
    static_assert(count <= 32, "under clang a tile lies within a warp; NVRTC has tiles of several warps");
    static_assert(count && !(count & (count - 1)), "the size of a tile is a power of two");
    ZL_DEVICE unsigned first_lane() { return details::lane() & -count; }

  public:
    ZL_METHOD thread_block_tile(unsigned rank, unsigned tiles) : thread_block_tile::warp_group(~0U >> (32 - count) << first_lane(), rank, tiles) {}
    template <class Other> ZL_METHOD thread_block_tile(const thread_block_tile<count, Other> &tile)
        : thread_block_tile(tile.meta_group_rank(), tile.meta_group_size()) {}
    ZL_DEVICE unsigned thread_rank() { return details::lane() % count; }
    static constexpr ZL_METHOD unsigned num_threads() { return count; }
    static constexpr ZL_METHOD unsigned size() { return count; }
    ZL_METHOD unsigned by_rank(unsigned bits) const { return (bits & this->lanes) >> first_lane(); }
    template <class Type> ZL_METHOD Type shfl(Type value, int rank) const { return __shfl_sync(this->lanes, value, rank, count); }
    template <class Type> ZL_METHOD Type shfl_up(Type value, unsigned delta) const { return __shfl_up_sync(this->lanes, value, delta, count); }
    template <class Type> ZL_METHOD Type shfl_down(Type value, unsigned delta) const { return __shfl_down_sync(this->lanes, value, delta, count); }
    template <class Type> ZL_METHOD Type shfl_xor(Type value, unsigned bits) const { return __shfl_xor_sync(this->lanes, value, bits, count); }
};

class grid_group {
    // A cooperative launch gives the grid some memory, whose second word is for barriers.
    ZL_DEVICE unsigned *workspace() {
        unsigned high, low;
        asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(high), "=r"(low));
        return (unsigned *)((unsigned long long)high << 32 | low);
    }

  public:
    typedef unsigned arrival_token;
    ZL_DEVICE bool is_valid() { return workspace(); }
    ZL_DEVICE unsigned long long num_blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
    ZL_DEVICE unsigned long long block_rank() { return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    ZL_DEVICE unsigned long long thread_rank() { return block_rank() * details::block_size() + details::block_rank(); }
    ZL_DEVICE unsigned long long num_threads() { return num_blocks() * details::block_size(); }
    ZL_DEVICE unsigned long long size() { return num_threads(); }
    ZL_DEVICE dim3 block_index() { return blockIdx; }
    ZL_DEVICE dim3 dim_blocks() { return gridDim; }
    ZL_DEVICE dim3 group_dim() { return gridDim; }

    // The blocks' additions come to 2^31 together, so the last one to arrive flips the top bit.
    ZL_METHOD arrival_token barrier_arrive() const {
        if (!is_valid()) __trap();
        __syncthreads();
        if (details::block_rank()) return 0;
        __threadfence();
        return atomicAdd(workspace() + 1, block_rank() ? 1 : (1U << 31) + 1 - unsigned(num_blocks()));
    }
    ZL_METHOD void barrier_wait(arrival_token &&before) const {
        if (!details::block_rank()) {
            while (int(before ^ ((volatile unsigned *)workspace())[1]) >= 0) {}
            __threadfence();
        }
        __syncthreads();
    }
    ZL_METHOD void sync() const { barrier_wait(barrier_arrive()); }
};

ZL_DEVICE thread_block this_thread_block() { return {}; }
ZL_DEVICE grid_group this_grid() { return {}; }
ZL_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }
ZL_LAZY thread_block_tile<1> this_thread() { return {0, 1}; }
template <unsigned count, class Parent> ZL_DEVICE thread_block_tile<count, Parent> tiled_partition(const Parent &parent) {
    return {parent.thread_rank() / count, (parent.size() + count - 1) / count};
}
ZL_DEVICE coalesced_group tiled_partition(const thread_group &parent, unsigned count) {
    const unsigned tile = parent.thread_rank() / count, tiles = (parent.size() + count - 1) / count;
    if (parent.lanes) return coalesced_group(__match_any_sync(parent.lanes, tile), tile, tiles);
    const unsigned present = ::min(count, parent.size() - tile * count);
    return coalesced_group(~0U >> (32 - present) << (details::lane() & -count), tile, tiles);
}
template <class Group, class Label> ZL_DEVICE coalesced_group labeled_partition(const Group &group, Label label) {
    const unsigned peers = __match_any_sync(group.lanes, label), leader = __ffs(peers) - 1;
    const unsigned leaders = __ballot_sync(group.lanes, details::lane() == leader);
    return coalesced_group(peers, __popc(leaders & ((1U << leader) - 1)), __popc(leaders));
}
template <class Group> ZL_DEVICE coalesced_group binary_partition(const Group &group, bool test) {
    const unsigned passed = __ballot_sync(group.lanes, test);
    return coalesced_group(test ? passed : group.lanes & ~passed, test, 2);
}

template <class Group> ZL_DEVICE void sync(const Group &group) { group.sync(); }
template <class Group> ZL_DEVICE void synchronize(const Group &group) { group.sync(); }
template <class Group> ZL_DEVICE auto thread_rank(const Group &group) -> decltype(group.size()) { return group.thread_rank(); }
template <class Group> ZL_DEVICE auto group_size(const Group &group) -> decltype(group.size()) { return group.size(); }

#define ZL_COMBINER(name, result) template <class Type> struct name { ZL_METHOD Type operator()(Type a, Type b) const { return result; } };
ZL_COMBINER(plus, a + b) ZL_COMBINER(less, b < a ? b : a) ZL_COMBINER(greater, a < b ? b : a)
ZL_COMBINER(bit_and, a & b) ZL_COMBINER(bit_or, a | b) ZL_COMBINER(bit_xor, a ^ b)

template <class Group, class Type, class Combine = plus<Type>>
ZL_DEVICE Type inclusive_scan(const Group &group, Type value, Combine combine = {}) {
    for (unsigned delta = 1; delta < group.size(); delta *= 2) {
        const Type before = group.shfl_up(value, delta);
        if (group.thread_rank() >= delta) value = combine(before, value);
    }
    return value;
}
template <class Group, class Type, class Combine = plus<Type>>
ZL_DEVICE Type exclusive_scan(const Group &group, Type value, Combine combine = {}) {
    const Type before = group.shfl_up(inclusive_scan(group, value, combine), 1);
    return group.thread_rank() ? before : Type();
}
template <class Group, class Type, class Combine> ZL_DEVICE Type reduce(const Group &group, Type value, Combine combine) {
    return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}
template <unsigned count, class Parent, class Type, class Combine>
ZL_DEVICE Type reduce(const thread_block_tile<count, Parent> &tile, Type value, Combine combine) {
    for (unsigned bit = count / 2; bit; bit /= 2) value = combine(value, tile.shfl_xor(value, bit));
    return value;
}
template <class Group, class Function, class... Any> ZL_DEVICE void invoke_one(const Group &group, Function function, Any &&...all) {
    if (!group.thread_rank()) function(all...);
}
template <class Group, class Function, class... Any>
ZL_DEVICE auto invoke_one_broadcast(const Group &group, Function function, Any &&...all) -> decltype(function(all...)) {
    return group.shfl(group.thread_rank() ? decltype(function(all...))() : function(all...), 0);
}

// A copy is done at once, so a wait is only the group's barrier.
template <class Group, class Type> ZL_DEVICE void memcpy_async(const Group &group, Type *to, size_t room, const Type *from, size_t count) {
    for (size_t index = group.thread_rank(); index < ::min(room, count); index += group.size()) to[index] = from[index];
}
template <class Group, class Type> ZL_DEVICE void memcpy_async(const Group &group, Type *to, const Type *from, size_t bytes) {
    if constexpr (!__is_void(Type))
        if (bytes % sizeof(Type) == 0) return memcpy_async(group, to, bytes / sizeof(Type), from, bytes / sizeof(Type));
    memcpy_async(group, (char *)to, bytes, (const char *)from, bytes);
}
template <class Group> ZL_DEVICE void wait(const Group &group) { group.sync(); }
template <unsigned stages, class Group> ZL_DEVICE void wait_prior(const Group &group) { group.sync(); }

} // namespace cooperative_groups
}
