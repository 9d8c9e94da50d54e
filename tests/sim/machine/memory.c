// Allocations, kept in the order of their addresses.
#include "memory.h"
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Linux maps nothing here unasked. Addresses are never given out twice, so a stale pointer always faults.
#define DEVICE_START 0x200000000000ULL
#define DEVICE_END 0x400000000000ULL
enum { PAGE_BYTES = 4096, GAP_BYTES = 65536 };

static allocation **blocks;
static size_t block_count, block_capacity;
static uint64_t next_address = DEVICE_START, used_bytes;

static size_t count_up_to(uint64_t address) {
    size_t low = 0, high = block_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (blocks[middle]->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

allocation *memory_before(uint64_t address) {
    size_t count = count_up_to(address);
    return count ? blocks[count - 1] : NULL;
}

allocation *memory_find(uint64_t address) {
    allocation *block = memory_before(address);
    return block && holds(block, address, 1) ? block : NULL;
}

static allocation *insert(allocation contents) {
    if (block_count == block_capacity) {
        allocation **more = (allocation **)realloc((void *)blocks, (2 * block_count + 16) * sizeof(void *));
        if (!more) return NULL;
        blocks = more;
        block_capacity = 2 * block_count + 16;
    }
    allocation *block = malloc(sizeof *block);
    if (!block) return NULL;
    *block = contents;
    size_t place = count_up_to(block->address);
    memmove((void *)&blocks[place + 1], (void *)&blocks[place], (block_count++ - place) * sizeof(void *));
    return blocks[place] = block;
}

allocation *memory_allocate(memory_kind kind, uint64_t size) {
    if (size > DEVICE_MEMORY_BYTES - used_bytes || next_address + size >= DEVICE_END) return NULL;
    bool on_host = kind == MEMORY_PINNED || kind == MEMORY_MANAGED;
    uint64_t padded = size + MEMORY_SLACK_BYTES;
    uint8_t *bytes = on_host ? aligned_alloc(PAGE_BYTES, round_up(padded, PAGE_BYTES)) : malloc(padded);
    if (!bytes) return NULL;
    fill_with_garbage(bytes, padded);
    uint64_t address = on_host ? (uintptr_t)bytes : next_address;
    allocation *block = insert((allocation){.address = address, .size = size, .bytes = bytes, .kind = kind});
    if (!block) {
        free(bytes);
        return NULL;
    }
    next_address += round_up(size, PAGE_BYTES) + GAP_BYTES;
    used_bytes += size;
    return block;
}

allocation *memory_register(void *bytes, uint64_t size) {
    return insert(
        (allocation){.address = (uintptr_t)bytes, .size = size, .bytes = bytes, .kind = MEMORY_REGISTERED});
}

uint64_t memory_reserve(uint64_t size, uint64_t alignment) {
    uint64_t address = round_up(next_address, alignment);
    if (address >= DEVICE_END || size >= DEVICE_END - address) return 0;
    next_address = address + round_up(size, PAGE_BYTES) + GAP_BYTES;
    return address;
}

static uint8_t *view_of(int descriptor, uint64_t size) {
    void *view = mmap(NULL, size + MEMORY_SLACK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return view == MAP_FAILED ? NULL : view;
}

allocation *memory_map_file(uint64_t address, uint64_t size, int descriptor, memory_backing backing) {
    uint8_t *view = address ? view_of(descriptor, size) : NULL;
    if (!view) return NULL;
    allocation *block = insert((allocation){address, size, view, MEMORY_DEVICE, .backing = backing});
    if (!block) munmap(view, size + MEMORY_SLACK_BYTES);
    return block;
}

bool memory_move_to_file(allocation *block, int descriptor) {
    uint8_t *view = view_of(descriptor, block->size);
    if (!view) return false;
    memcpy(view, block->bytes, block->size + MEMORY_SLACK_BYTES);
    free(block->bytes);
    block->bytes = view;
    block->backing = BACKING_SHARED;
    block->descriptor = descriptor;
    return true;
}

void memory_release(allocation *block) {
    if (!block) return;
    size_t after = count_up_to(block->address);
    memmove((void *)&blocks[after - 1], (void *)&blocks[after], (block_count-- - after) * sizeof(void *));
    if (block->kind != MEMORY_REGISTERED && block->backing <= BACKING_SHARED) used_bytes -= block->size;
    if (block->backing == BACKING_SHARED) close(block->descriptor);
    if (block->backing != BACKING_HEAP)
        munmap(block->bytes, block->size + MEMORY_SLACK_BYTES);
    else if (block->kind != MEMORY_REGISTERED)
        free(block->bytes);
    free(block);
}

uint64_t memory_used_bytes(void) { return used_bytes; }

bool is_device_address(uint64_t address) { return address >= DEVICE_START && address < DEVICE_END; }

size_t memory_count(void) { return block_count; }
