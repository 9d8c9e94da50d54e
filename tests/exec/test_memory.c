// memory.h: pools, virtual memory, sharing, peers and values. The simulator has two GPUs here.
#include "exec/kernels.h"

#include <dirent.h>
#include <signal.h>
#include <stdatomic.h>

enum { WORDS = 64 };

static size_t page(void) { return zl_device_describe(device)->mapping_granularity; }

static zl_stream *new_stream(void) {
    zl_stream *stream = NULL;
    OK(zl_stream_create(device, &(zl_stream_options){sizeof(zl_stream_options), .independent = true}, &stream,
                        &error));
    return stream;
}

static uint32_t read_word(const void *address) {
    uint32_t word = 0;
    OK(zl_memory_copy(device, &word, address, 4, &error));
    return word;
}

static void write_word(void *address, uint32_t word) {
    OK(zl_memory_fill(device, address, word, 4, 4, &error));
}

// The kernel stores 0 there.
static zl_status store_at(void *start, int64_t offset) {
    return zl_run(kernel("store"), SHAPE(1, 4), ARGS(ZL_VALUE(start), U32(0), ZL_VALUE(offset)), &error);
}

static void queue_value(zl_stream *stream, void *address, uint32_t value, bool waits) {
    OK(zl_stream_values(stream, &(zl_value_step){address, 4, value, waits, ZL_COMPARISON_AT_LEAST}, 1,
                        &error));
}

static bool is_done(zl_stream *stream) {
    bool done = false;
    for (int i = 0; i < 3; i++) OK(zl_stream_is_done(stream, &done, &error));
    return done;
}

static void forget_fault(void) {
    int (*reset)(void) = NULL;
    if (on(ZL_DEVICE_HIP)) find_in_hip("hipDeviceReset", (void *)&reset);
    if (reset) reset();
}

static size_t count_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;
    while (folder && readdir(folder)) count++;
    if (folder) closedir(folder);
    return count;
}

// ---- Pools

static zl_memory_pool_usage usage_of(zl_memory_pool *pool) {
    zl_memory_pool_usage usage = {.size = sizeof usage};
    OK(zl_memory_pool_measure(pool, &usage, &error));
    return usage;
}

static void *from_pool(zl_memory_pool *pool, zl_stream *stream) {
    void *memory = NULL;
    OK(zl_memory_pool_allocate(pool, stream, 1000, &memory, &error));
    return memory;
}

static void a_pool_gives_busy_memory_only_to_its_stream(void **state) {
    (void)state;
    zl_memory_pool *pool = NULL;
    zl_stream *first = new_stream(), *second = new_stream();
    void *gate = allocate(ZL_MEMORY_DEVICE, 4);
    OK(zl_memory_pool_create(device, NULL, &pool, &error));
    void *memory = from_pool(pool, first);
    queue_value(first, gate, 1, true);
    OK(zl_memory_pool_release(memory, first, &error));
    REFUSED(zl_memory_pool_release(memory, first, &error), ZL_ERROR_ARGUMENT, "released already");
    REFUSED(zl_memory_free(memory, &error), ZL_ERROR_ARGUMENT, "freed already");
    OK(zl_memory_pool_trim(pool, 0, &error));
    void *other = from_pool(pool, second), *fresh = from_pool(pool, NULL);
    assert_true(other != memory && fresh != memory);
    assert_ptr_equal(from_pool(pool, first), memory);
    OK(zl_memory_pool_release(memory, first, &error));
    assert_int_equal(usage_of(pool).used_bytes, 2000);
    assert_int_equal(usage_of(pool).reserved_bytes, 3000);
    queue_value(second, gate, 1, false);
    OK(zl_device_wait(device, &error));
    assert_int_equal(usage_of(pool).reserved_bytes, 2000);
    assert_false(zl_memory_find(memory, NULL));
    zl_memory_pool_free(pool);
    write_word(other, 5); // It outlives the pool.
    OK(zl_memory_pool_release(other, second, &error));
    OK(zl_memory_free(fresh, &error));
    assert_false(zl_memory_find(other, NULL));
    OK(zl_memory_free(gate, &error));
    zl_stream_free(first);
    zl_stream_free(second);
}

static void the_table_lists_allocations_with_the_hosts_words(void **state) {
    (void)state;
    char *memory = allocate(ZL_MEMORY_DEVICE, 100);
    OK(zl_memory_set_user(memory + 50, &device, 7, &error));
    size_t found = 0;
    for (zl_memory_info each = {.size = sizeof each}; zl_memory_next(device, each.start, &each);)
        found += each.start == memory && each.user == &device && each.user_flags == 7;
    assert_int_equal(found, 1);
    OK(zl_memory_free(memory, &error));
}

// ---- Virtual memory

static char *reserve(size_t pages) {
    void *start = NULL;
    OK(zl_address_reserve(device, pages * page(), 0, NULL, &start, &error));
    return start;
}

static void map_new(zl_device *owner, char *address, zl_access access) {
    zl_physical *memory = NULL;
    OK(zl_physical_create(owner, page(), NULL, &memory, &error));
    OK(zl_memory_map(address, page(), memory, &error));
    OK(zl_memory_set_access(address, page(), owner, access, &error));
    zl_physical_free(memory);
}

static void free_range(char *start, size_t pages) {
    OK(zl_memory_unmap(start, pages * page(), &error));
    OK(zl_address_free(start, pages * page(), &error));
}

static void kernels_and_copies_cross_mappings(void **state) {
    (void)state;
    if (on(ZL_DEVICE_CPU)) load_kernels(&(zl_jit_options){sizeof(zl_jit_options), .checked = true});
    size_t descriptors = count_descriptors();
    char *start = reserve(4);
    float values[WORDS], *middle = (float *)(start + page()) - WORDS / 2;
    for (int i = 0; i < WORDS; i++) values[i] = (float)i;
    map_new(device, start, ZL_ACCESS_WRITE);
    REFUSED(zl_memory_copy(device, middle, values, sizeof values, &error), ZL_ERROR_ARGUMENT,
            "past the last mapping");
    map_new(device, start + page(), ZL_ACCESS_WRITE);
    if (on(ZL_DEVICE_CPU)) assert_int_equal(count_descriptors(), descriptors);
    OK(zl_memory_copy(device, middle, values, sizeof values, &error));
    OK(zl_launch(kernel("scale"), SHAPE(1, WORDS), ARGS(ZL_VALUE(middle), U32(WORDS), ZL_VALUE((float){2})),
                 &error));
    OK(zl_memory_copy(device, middle + 1, middle, sizeof values, &error));
    OK(zl_memory_copy(device, values, middle + 1, sizeof values, &error));
    for (int i = 0; i < WORDS; i++) assert_true(values[i] == (float)(2 * i));
    REFUSED(store_at(start, 2 * (int64_t)page()), ZL_ERROR_ADDRESS, on(ZL_DEVICE_CPU) ? "mapped memory" : "");
    forget_fault();
    free_range(start, 4);
}

static void unmapping_waits_for_queued_work(void **state) {
    (void)state;
    char *start = reserve(2);
    zl_physical *memory = NULL;
    zl_stream *stream = new_stream();
    map_new(device, start, ZL_ACCESS_WRITE);
    OK(zl_physical_retain(start + 8, &memory, &error));
    OK(zl_stream_fill(stream, start, 6, 4, page(), &error));
    OK(zl_memory_unmap(start, page(), &error));
    OK(zl_memory_map(start + page(), page(), memory, &error));
    zl_physical_free(memory);
    assert_int_equal(zl_memory_access(start + page(), device), ZL_ACCESS_NONE);
    OK(zl_memory_set_access(start + page(), page(), device, ZL_ACCESS_READ, &error));
    assert_int_equal(read_word(start + 2 * page() - 4), 6);
    REFUSED(zl_memory_fill(device, start + page(), 0, 4, 4, &error), ZL_ERROR_ARGUMENT, "access to write");
    REFUSED(zl_memory_fill(device, start, 0, 4, 4, &error), ZL_ERROR_ARGUMENT, "nothing is mapped");
    REFUSED(zl_address_free(start, 2 * page(), &error), ZL_ERROR_ARGUMENT, "still mapped");
    zl_stream_free(stream);
    free_range(start, 2);
}

static void a_descriptor_keeps_memory_alive(void **state) {
    (void)state;
    char *start = reserve(1);
    zl_physical *memory = NULL;
    int descriptor = -1;
    OK(zl_physical_create(device, page(), &(zl_physical_options){sizeof(zl_physical_options), true}, &memory,
                          &error));
    OK(zl_physical_export(memory, &descriptor, &error));
    for (uint32_t turn = 0; turn < 2; turn++) {
        if (turn) OK(zl_physical_import(device, descriptor, &memory, &error));
        OK(zl_memory_map(start, page(), memory, &error));
        OK(zl_memory_set_access(start, page(), device, ZL_ACCESS_WRITE, &error));
        if (!turn) write_word(start, 77);
        assert_int_equal(read_word(start), 77);
        zl_physical_free(memory);
        OK(zl_memory_unmap(start, page(), &error));
    }
    close(descriptor);
    free_range(start, 1);
}

// ---- Sharing, on the cpu device, where a child of fork can be the other process

static uint32_t *shared_word;
static zl_ticket ticket, event_ticket;

static bool writes_to_its_own_copy(void) {
    bool had_it = *shared_word == 1;
    *shared_word = 2;
    return had_it;
}

static bool writes_through_the_ticket(void) {
    void *opened = NULL;
    zl_event *event = NULL;
    return !zl_memory_open(device, &ticket, &opened, NULL) &&
           !zl_event_open(device, &event_ticket, &event, NULL) &&
           !zl_stream_fill(zl_device_stream(device), opened, 3, 4, 4, NULL) &&
           !zl_event_record(event, NULL, NULL) && !zl_memory_close(opened, NULL) && *shared_word == 1;
}

static bool cannot_open_the_ticket(void) {
    void *opened = NULL;
    return zl_memory_open(device, &ticket, &opened, NULL) == ZL_ERROR_ARGUMENT;
}

static void a_child_has_its_own_copy_of_shared_memory(void **state) {
    (void)state;
    SKIP_UNLESS(on(ZL_DEVICE_CPU), "a child of fork cannot use a GPU");
    size_t descriptors = count_descriptors();
    zl_event *event = NULL;
    shared_word = allocate(ZL_MEMORY_DEVICE, 4);
    write_word(shared_word, 1);
    OK(zl_memory_share(shared_word, &ticket, &error));
    OK(zl_event_create_shared(device, &event, &error));
    OK(zl_event_share(event, &event_ticket, &error));
    assert_in_child(writes_to_its_own_copy);
    assert_int_equal(read_word(shared_word), 1);
    assert_in_child(writes_through_the_ticket);
    OK(zl_event_wait(event, &error));
    assert_int_equal(read_word(shared_word), 3);
    OK(zl_memory_free(shared_word, &error));
    zl_event_free(event);
    assert_in_child(cannot_open_the_ticket);
    assert_int_equal(count_descriptors(), descriptors);
}

static bool reads_42_through_the_ticket(void) {
    void *opened = NULL;
    return !zl_memory_open(device, &ticket, &opened, NULL) && *(uint32_t *)opened == 42;
}

static void check_that_only_a_new_ticket_opens(uint32_t *next) {
    assert_ptr_equal(next, shared_word);
    write_word(next, 42);
    OK(zl_device_wait(device, &error));
    zl_ticket fresh;
    OK(zl_memory_share(next, &fresh, &error));
    assert_in_child(cannot_open_the_ticket);
    ticket = fresh;
    assert_in_child(reads_42_through_the_ticket);
}

static void a_stale_ticket_does_not_open_the_next_allocation(void **state) {
    (void)state;
    SKIP_UNLESS(on(ZL_DEVICE_CPU), "a child of fork cannot use a GPU");
    void *neighbour = allocate(ZL_MEMORY_DEVICE, 4), *block = NULL;
    shared_word = allocate(ZL_MEMORY_DEVICE, 4);
    OK(zl_memory_share(shared_word, &ticket, &error));
    OK(zl_memory_free(shared_word, &error));
    check_that_only_a_new_ticket_opens(allocate(ZL_MEMORY_DEVICE, 4));
    OK(zl_memory_free(neighbour, &error));
    assert_in_child(reads_42_through_the_ticket);
    OK(zl_memory_free(shared_word, &error));

    zl_memory_pool *pool = NULL;
    zl_stream *stream = zl_device_stream(device);
    OK(zl_memory_pool_create(device, NULL, &pool, &error));
    OK(zl_memory_pool_allocate(pool, stream, 4, &block, &error));
    shared_word = block;
    OK(zl_memory_share(block, &ticket, &error));
    OK(zl_memory_pool_release(block, stream, &error));
    OK(zl_memory_pool_allocate(pool, stream, 4, &block, &error));
    check_that_only_a_new_ticket_opens(block);
    OK(zl_memory_free(block, &error));
    zl_memory_pool_free(pool);
}

// Gives a child whose record of the event is queued behind a wait that never ends.
static pid_t start_stuck_recorder(zl_event *event) {
    uint32_t *never = allocate(ZL_MEMORY_DEVICE, 4);
    write_word(never, 0);
    OK(zl_device_wait(device, &error));
    pid_t child = fork();
    if (!child) {
        alarm(60);
        zl_value_step step = {never, 4, 1, true, ZL_COMPARISON_EQUAL};
        if (!zl_stream_values(zl_device_stream(device), &step, 1, NULL) &&
            !zl_event_record(event, NULL, NULL))
            raise(SIGSTOP);
        _exit(1);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    assert_true(WIFSTOPPED(status));
    OK(zl_memory_free(never, &error));
    return child;
}

static void a_wait_fails_when_the_recording_process_ends(void **state) {
    (void)state;
    SKIP_UNLESS(on(ZL_DEVICE_CPU), "a child of fork cannot use a GPU");
    zl_event *event = NULL;
    zl_stream *stream = new_stream();
    OK(zl_event_create_shared(device, &event, &error));
    pid_t child = start_stuck_recorder(event);
    bool done = true;
    zl_status asked = zl_event_is_done(event, &done, NULL), queued = zl_stream_after(stream, event, NULL);
    kill(child, SIGKILL);
    assert_false(asked || queued || done);
    REFUSED(zl_event_wait(event, &error), ZL_ERROR_DEVICE, "ended before"); // It is a zombie.
    REFUSED(zl_stream_wait(stream, &error), ZL_ERROR_DEVICE, "ended before");
    assert_int_equal(waitpid(child, NULL, 0), child);
    REFUSED(zl_event_is_done(event, &done, &error), ZL_ERROR_DEVICE, "ended before");
    OK(zl_event_record(event, stream, &error));
    OK(zl_event_wait(event, &error));
    OK(zl_device_wait(device, &error));
    zl_event_free(event);
    zl_stream_free(stream);
}

// The counts lie in the chunk that moves, while kernels add to them.
static void sharing_loses_no_write_of_a_running_kernel(void **state) {
    (void)state;
    enum { BLOCKS = 1 << 18, LAUNCHES = 8 };
    SKIP_UNLESS(on(ZL_DEVICE_CPU), "only the cpu device moves memory to share it");
    uint32_t *counts = allocate(ZL_MEMORY_DEVICE, (size_t)BLOCKS * 4);
    for (int i = 0; i < LAUNCHES; i++)
        OK(zl_launch(kernel("count_blocks"), SHAPE(BLOCKS, 1), ARGS(ZL_VALUE(counts)), &error));
    while (!*(volatile uint32_t *)counts) continue;
    OK(zl_memory_share(counts, &ticket, &error));
    OK(zl_device_wait(device, &error));
    for (size_t i = 0; i < BLOCKS; i++) assert_int_equal(counts[i], LAUNCHES);
    OK(zl_memory_free(counts, &error));
}

static void only_device_memory_and_shared_events_have_tickets(void **state) {
    (void)state;
    void *pinned = allocate(ZL_MEMORY_PINNED, 4), *opened = NULL;
    zl_event *event = NULL;
    OK(zl_event_create(device, NULL, &event, &error));
    REFUSED(zl_memory_share(pinned, &ticket, &error), ZL_ERROR_ARGUMENT, "device memory");
    REFUSED(zl_event_share(event, &ticket, &error), ZL_ERROR_ARGUMENT, "not created as shared");
    REFUSED(zl_memory_open(device, &ticket, &opened, &error), ZL_ERROR_ARGUMENT, "ticket");
    REFUSED(zl_memory_close(pinned, &error), ZL_ERROR_ARGUMENT, "zl_memory_open");
    zl_event_free(event);
    OK(zl_memory_free(pinned, &error));
}

// ---- Peers

static zl_device *open_peer(void) {
    zl_device *peer = NULL;
    SKIP_UNLESS(on(ZL_DEVICE_HIP) && !zl_device_open("hip:1", &peer, NULL), "it needs two GPUs");
    return peer;
}

static void a_kernel_needs_a_peering(void **state) {
    (void)state;
    zl_device *peer = open_peer();
    zl_peering *first = NULL, *second = NULL;
    void *far = NULL, *near = allocate(ZL_MEMORY_DEVICE, 4);
    OK(zl_memory_allocate(peer, ZL_MEMORY_DEVICE, 4, &far, &error));
    write_word(near, 8);
    OK(zl_memory_copy(device, far, near, 4, &error));
    assert_int_equal(read_word(far), 8);
    OK(zl_peering_create(device, peer, &first, &error));
    OK(zl_peering_create(device, peer, &second, &error));
    zl_peering_free(first);
    OK(store_at(far, 0));
    assert_int_equal(read_word(far), 0);
    zl_peering_free(second);
    OK(zl_peering_create(peer, device, &first, &error)); // The other direction is of no use.
    REFUSED(store_at(far, 0), ZL_ERROR_ADDRESS, "");
    forget_fault();
    zl_peering_free(first);
    OK(zl_memory_free(far, &error));
    OK(zl_memory_free(near, &error));
    zl_device_free(peer);
}

static void a_peers_mapping_has_its_own_access(void **state) {
    (void)state;
    zl_device *peer = open_peer();
    char *start = reserve(2);
    map_new(device, start, ZL_ACCESS_WRITE);
    map_new(peer, start + page(), ZL_ACCESS_WRITE);
    OK(zl_memory_fill(device, start, 4, 4, 2 * page(), &error));
    REFUSED(store_at(start, (int64_t)page()), ZL_ERROR_ADDRESS, "");
    forget_fault();
    OK(zl_memory_set_access(start, 2 * page(), device, ZL_ACCESS_WRITE, &error));
    OK(store_at(start, (int64_t)page()));
    assert_int_equal(read_word(start + page()), 0);
    free_range(start, 2);
    zl_device_free(peer);
}

static void unmapping_waits_for_another_gpus_copy(void **state) {
    (void)state;
    zl_device *peer = open_peer();
    char *start = reserve(1);
    void *far = NULL;
    map_new(device, start, ZL_ACCESS_WRITE);
    write_word(start, 12);
    OK(zl_memory_allocate(peer, ZL_MEMORY_DEVICE, 4, &far, &error));
    OK(zl_stream_copy(zl_device_stream(peer), far, start, 4, &error));
    free_range(start, 1);
    OK(zl_device_wait(peer, &error));
    assert_int_equal(read_word(far), 12);
    OK(zl_memory_free(far, &error));
    zl_device_free(peer);
}

// ---- Values

static void the_host_and_a_kernel_end_waits(void **state) {
    (void)state;
    _Atomic uint32_t *words = allocate(ZL_MEMORY_PINNED, 12);
    void *count = (void *)&words[1];
    zl_stream *stream = new_stream();
    OK(zl_run(kernel("count_blocks"), SHAPE(1, 1), ARGS(ZL_VALUE(count)),
              &error)); // A first launch may wait.
    queue_value(stream, (void *)&words[0], 5, true);
    queue_value(stream, count, 2, true);
    queue_value(stream, (void *)&words[2], 9, false);
    words[0] = 6;
    assert_false(is_done(stream));
    OK(zl_launch(kernel("count_blocks"), SHAPE(1, 1), ARGS(ZL_VALUE(count)), &error));
    while (words[2] != 9) usleep(100); // With no call of zl's.
    zl_stream_free(stream);
    OK(zl_memory_free((void *)words, &error));
}

static void a_graph_waits_in_one_branch_for_another(void **state) {
    (void)state;
    uint32_t *words = allocate(ZL_MEMORY_DEVICE, 8);
    zl_value_step steps[] = {{words, 4, 1, true, ZL_COMPARISON_EQUAL}, {words + 1, 4, 2}, {words, 4, 1}};
    zl_graph *graph = NULL;
    zl_instance *instance = NULL;
    OK(zl_graph_create(&graph, &error));
    zl_command command = {sizeof command, ZL_COMMAND_VALUES, .steps = steps, .step_count = 2};
    OK(zl_graph_add(graph, &command, NULL, 0, NULL, &error));
    command.steps = steps + 2;
    command.step_count = 1;
    OK(zl_graph_add(graph, &command, NULL, 0, NULL, &error));
    memset(steps, 0, sizeof steps);
    OK(zl_graph_instantiate(graph, NULL, &instance, &error));
    OK(zl_instance_launch(instance, zl_device_stream(device), &error));
    assert_int_equal(read_word(words + 1), 2);
    zl_instance_free(instance);
    zl_graph_free(graph);
    OK(zl_memory_free(words, &error));
}

int main(int count, char **arguments) {
    setenv("ZL_SIM_GPUS", "2", true);
    alarm(120);
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    const struct CMUnitTest tests[] = {
        TEST(a_pool_gives_busy_memory_only_to_its_stream),
        TEST(the_table_lists_allocations_with_the_hosts_words),
        TEST(kernels_and_copies_cross_mappings),
        TEST(unmapping_waits_for_queued_work),
        TEST(a_descriptor_keeps_memory_alive),
        TEST(a_child_has_its_own_copy_of_shared_memory),
        TEST(a_stale_ticket_does_not_open_the_next_allocation),
        TEST(a_wait_fails_when_the_recording_process_ends),
        TEST(sharing_loses_no_write_of_a_running_kernel),
        TEST(only_device_memory_and_shared_events_have_tickets),
        TEST(a_kernel_needs_a_peering),
        TEST(a_peers_mapping_has_its_own_access),
        TEST(unmapping_waits_for_another_gpus_copy),
        TEST(the_host_and_a_kernel_end_waits),
        TEST(a_graph_waits_in_one_branch_for_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
