// Graphs through the C API. The drop-in's traces, in tests/compat, compare most of their rules with NVIDIA's.
#include "exec/kernels.h"

static const char ptx[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    // *to = (*a + *b) * 3 + 1
    ".entry mix(.param .u64 to, .param .u64 a, .param .u64 b) { .reg .u64 %p; .reg .u32 %a, %b;\n"
    " ld.param.u64 %p, [a]; ld.global.u32 %a, [%p]; ld.param.u64 %p, [b]; ld.global.u32 %b, [%p];\n"
    " add.u32 %a, %a, %b; mad.lo.u32 %a, %a, 3, 1; ld.param.u64 %p, [to]; st.global.u32 [%p], %a; ret; }\n"
    // Sets its own flag, and waits for the other.
    ".entry greet(.param .u64 own, .param .u64 other) { .reg .u64 %p; .reg .u32 %seen; .reg .pred %unset;\n"
    " ld.param.u64 %p, [own]; st.volatile.global.u32 [%p], 1; ld.param.u64 %p, [other];\n"
    "AGAIN: ld.volatile.global.u32 %seen, [%p]; setp.eq.u32 %unset, %seen, 0; @%unset bra AGAIN; ret; }\n"
    ".entry traps() { trap; }\n";

static zl_graph *graph;

static int set_up_graph(void **state) {
    open_device(state);
    load_text(ptx, NULL);
    OK(zl_graph_create(&graph, &error));
    return 0;
}

static int tear_down_graph(void **state) {
    zl_graph_free(graph);
    return tear_down(state);
}

#define COMMAND(kind_, ...)                                                                                  \
    (&(zl_command){.size = sizeof(zl_command), .kind = ZL_COMMAND_##kind_, __VA_ARGS__})
#define LAUNCH(name, ...)                                                                                    \
    COMMAND(KERNEL, .kernel = kernel(name), .grid = {1}, .block = {1}, .args = (void *[]){__VA_ARGS__},      \
            .arg_bytes = sizeof((void *[]){__VA_ARGS__}))

static zl_node *add(const zl_command *command, zl_node *after) {
    zl_node *node = NULL;
    OK(zl_graph_add(graph, command, &after, after != NULL, &node, &error));
    return node;
}

static zl_instance *instantiate(void) {
    zl_instance *instance = NULL;
    OK(zl_graph_instantiate(graph, NULL, &instance, &error));
    return instance;
}

static void replay(int times) {
    zl_instance *instance = instantiate();
    for (int i = 0; i < times; i++) OK(zl_instance_launch(instance, zl_device_stream(device), &error));
    zl_instance_free(instance);
    OK(zl_device_wait(device, &error));
}

static zl_stream *independent_stream(void) {
    zl_stream *stream = NULL;
    zl_stream_options options = {sizeof options, .independent = true};
    OK(zl_stream_create(device, &options, &stream, &error));
    return stream;
}

static void count_call(void *calls) { ++*(int *)calls; }

// Each node mixes the words of two others. They are added in a random order, and a call makes branches
// overlap.
static void random_graphs_keep_every_edge(void **state) {
    enum { NODES = 120 };
    uint64_t seed = 1;
    uint32_t *words = allocate(ZL_MEMORY_PINNED, (NODES + 1) * sizeof *words), expected[NODES + 1] = {0};
    size_t sources[NODES + 1][2], order[NODES];
    zl_node *nodes[NODES + 1] = {0};
    for (size_t i = 1; i <= NODES; i++) {
        for (size_t k = 0; k < 2; k++) sources[i][k] = next_random(&seed) % 3 ? next_random(&seed) % i : 0;
        expected[i] = (expected[sources[i][0]] + expected[sources[i][1]]) * 3 + 1;
        size_t place = next_random(&seed) % i;
        order[i - 1] = place < i - 1 ? order[place] : i;
        order[place] = i;
    }
    for (size_t k = 0; k < NODES; k++) {
        size_t i = order[k];
        nodes[i] = add(LAUNCH("mix", words + i, words + sources[i][0], words + sources[i][1]), NULL);
    }
    for (size_t i = 1; i <= NODES; i++)
        for (size_t k = 0; k < (sources[i][0] == sources[i][1] ? 1U : 2U); k++)
            if (sources[i][k]) OK(zl_graph_connect(graph, nodes[sources[i][k]], nodes[i], &error));
    int calls = 0;
    if (*state) add(COMMAND(CALL, .function = count_call, .user = &calls), NULL);
    replay(1);
    assert_memory_equal(words, expected, sizeof expected);
    assert_int_equal(calls, *state != NULL);
    OK(zl_memory_free(words, &error));
}

static void branches_may_wait_for_each_other(void **state) {
    (void)state;
    SKIP_UNLESS(on(ZL_DEVICE_CPU), "the simulator runs one kernel at a time");
    uint32_t *flags = allocate(ZL_MEMORY_PINNED, 8);
    zl_node *root = add(COMMAND(FILL, .to = flags, .bytes = 8, .pattern_bytes = 4), NULL);
    add(LAUNCH("greet", flags, flags + 1), root);
    add(LAUNCH("greet", flags + 1, flags), root);
    alarm(60);
    replay(3);
    alarm(0);
    assert_true(flags[0] && flags[1]);
    OK(zl_memory_free(flags, &error));
}

// It has more kernels than a queue of the CPU's has room for, and outlives its program.
static void a_long_capture_is_replayed_in_order(void **state) {
    (void)state;
    int count = on(ZL_DEVICE_CPU) ? 5000 : 300;
    uint32_t *word = allocate(ZL_MEMORY_PINNED, 8), *zero = word + 1, expected = 0;
    zl_stream *stream = NULL;
    OK(zl_stream_create(device, NULL, &stream, &error));
    zl_launch_options options = {sizeof options, {1}, {1}, .stream = stream};
    OK(zl_capture_begin(stream, graph, NULL, 0, &error));
    for (int i = 0; i < count; i++)
        OK(zl_launch(kernel("mix"), &options, ARGS(ZL_VALUE(word), ZL_VALUE(word), ZL_VALUE(zero)), &error));
    OK(zl_capture_end(stream, &error));
    zl_stream_free(stream);
    zl_program_free(program);
    program = NULL;
    assert_int_equal(*word, 0);
    replay(2);
    for (int i = 0; i < 2 * count; i++) expected = expected * 3 + 1;
    assert_int_equal(*word, expected);
    OK(zl_memory_free(word, &error));
}

static void set_to_seven(void *word) { *(uint32_t *)word = 7; }

static void a_copy_reads_the_hosts_memory_in_its_turn(void **state) {
    (void)state;
    uint32_t in = 0, out = 0, *word = allocate(ZL_MEMORY_DEVICE, 4);
    zl_node *last = add(COMMAND(CALL, .function = set_to_seven, .user = &in), NULL);
    last = add(COMMAND(COPY, .to = word, .from = &in, .bytes = 4), last);
    add(COMMAND(COPY, .to = &out, .from = word, .bytes = 4), last);
    replay(1);
    assert_int_equal(out, 7);
    OK(zl_memory_free(word, &error));
}

static void a_failure_reaches_the_stream(void **state) {
    (void)state;
    int calls = 0;
    add(COMMAND(CALL, .function = count_call, .user = &calls), NULL); // It takes the caller's stream.
    add(COMMAND(KERNEL, .kernel = kernel("traps"), .grid = {1}, .block = {1}), NULL);
    zl_stream *stream = independent_stream();
    zl_instance *instance = instantiate();
    OK(zl_instance_launch(instance, stream, &error));
    REFUSED(zl_stream_wait(stream, &error), ZL_ERROR_TRAP, "traps");
    zl_instance_free(instance);
    zl_stream_free(stream);
}

static void freed_memory_is_used_again_and_given_back(void **state) {
    (void)state;
    zl_node *last = NULL;
    for (int i = 0; i < 10; i++) {
        last = add(COMMAND(ALLOCATE, .device = device, .bytes = 4096), last);
        last = add(COMMAND(FREE, .to = zl_node_describe(last)->command->to), last);
    }
    add(COMMAND(ALLOCATE, .device = device, .bytes = 4096), NULL); // This branch cannot share it.
    void *left = zl_node_describe(zl_graph_node(graph, 20))->command->to;
    replay(1);
    zl_graph_free(graph);
    graph = NULL;
    OK(zl_memory_fill(device, left, 0, 1, 4096, &error));
    OK(zl_stream_submit(zl_device_stream(device), COMMAND(FREE, .to = left), &error));
    zl_graph_memory_info info = {.size = sizeof info};
    OK(zl_graph_memory(device, false, &info, &error));
    assert_int_equal(info.greatest_bytes, 2 * 4096);
    assert_int_equal(info.bytes, 0);
}

static uint64_t graph_bytes(void) {
    zl_graph_memory_info info = {.size = sizeof info};
    OK(zl_graph_memory(device, false, &info, &error));
    return info.bytes;
}

// Each block's last word is filled and copied out.
static uint64_t bytes_held_for(size_t first_bytes, ptrdiff_t step) {
    enum { PAIRS = 20 };
    uint32_t *words = allocate(ZL_MEMORY_PINNED, PAIRS * sizeof *words);
    zl_node *last = NULL;
    for (int i = 0; i < PAIRS; i++) {
        size_t bytes = first_bytes + i * step;
        last = add(COMMAND(ALLOCATE, .device = device, .bytes = bytes), last);
        char *block = zl_node_describe(last)->command->to, *end = block + bytes - 4;
        last = add(COMMAND(FILL, .to = end, .bytes = 4, .pattern = i + 1, .pattern_bytes = 4), last);
        last = add(COMMAND(COPY, .to = words + i, .from = end, .bytes = 4), last);
        last = add(COMMAND(FREE, .to = block), last);
    }
    replay(2);
    for (int i = 0; i < PAIRS; i++) assert_int_equal(words[i], i + 1);
    uint64_t held = graph_bytes();
    zl_graph_free(graph);
    OK(zl_graph_create(&graph, &error));
    OK(zl_memory_free(words, &error));
    return held;
}

static void allocations_of_other_sizes_share_memory(void **state) {
    (void)state;
    const size_t size = 4 << 20;
    assert_in_range(bytes_held_for(size, 4096), size, size + size / 16);
    assert_in_range(bytes_held_for(size, -65536), size, size + size / 16);
    assert_in_range(bytes_held_for(4096, 4096), 20 * 4096, 4 * 20 * 4096);
    char *block =
        zl_node_describe(add(COMMAND(ALLOCATE, .device = device, .bytes = size), NULL))->command->to;
    REFUSED(zl_memory_fill(device, block, 0, 1, size + 1, &error), ZL_ERROR_ARGUMENT, "of 4194304 bytes");
}

static void only_a_command_frees_a_nodes_memory(void **state) {
    (void)state;
    void *block = zl_node_describe(add(COMMAND(ALLOCATE, .device = device, .bytes = 64), NULL))->command->to;
    REFUSED(zl_memory_free(block, &error), ZL_ERROR_ARGUMENT, "ZL_COMMAND_FREE");
    replay(1);
    REFUSED(zl_memory_free(block, &error), ZL_ERROR_ARGUMENT, "ZL_COMMAND_FREE");
    OK(zl_stream_submit(zl_device_stream(device), COMMAND(FREE, .to = block), &error));
}

#define AWAIT(word)                                                                                          \
    COMMAND(VALUES, .steps = &(zl_value_step){word, 4, 1, true, ZL_COMPARISON_EQUAL}, .step_count = 1)
#define WRITE(word) COMMAND(VALUES, .steps = &(zl_value_step){word, 4, 1}, .step_count = 1)
#define FILL(word, value) COMMAND(FILL, .to = (word), .bytes = 4, .pattern = (value), .pattern_bytes = 4)

static void freeing_an_instance_waits_for_no_work(void **state) {
    (void)state;
    uint32_t *words = allocate(ZL_MEMORY_PINNED, 8);
    zl_stream *stream = independent_stream();
    zl_node *last = add(COMMAND(ALLOCATE, .device = device, .bytes = 4), NULL);
    void *block = zl_node_describe(last)->command->to;
    last = add(FILL(block, 9), add(AWAIT(words), last));
    add(COMMAND(FREE, .to = block), add(COMMAND(COPY, .to = words + 1, .from = block, .bytes = 4), last));
    zl_instance *instance = instantiate();
    alarm(60);
    OK(zl_instance_launch(instance, stream, &error));
    zl_instance_free(instance);
    zl_graph_free(graph);
    graph = NULL;
    REFUSED(zl_memory_free(block, &error), ZL_ERROR_ARGUMENT, "a node of a graph");
    __atomic_store_n(words, 1, __ATOMIC_SEQ_CST);
    OK(zl_device_wait(device, &error));
    alarm(0);
    assert_int_equal(words[1], 9);
    assert_false(zl_memory_find(block, NULL));
    zl_stream_free(stream);
    OK(zl_memory_free(words, &error));
}

// Three branches, each of which is let go by the next. So their copies must be queued last to first.
static void a_copy_that_blocks_holds_up_no_other_branch(void **state) {
    (void)state;
    uint32_t *words = allocate(ZL_MEMORY_DEVICE, 32), *flags = words + 4, out[2] = {0};
    add(COMMAND(COPY, .to = out, .from = words + 1, .bytes = 4), add(AWAIT(flags), NULL));
    zl_node *last = add(COMMAND(COPY, .to = out + 1, .from = words, .bytes = 4), add(AWAIT(flags + 1), NULL));
    last = add(COMMAND(COPY, .to = words + 1, .from = words, .bytes = 8), last); // It overlaps itself.
    add(WRITE(flags), last);
    add(WRITE(flags + 1), add(FILL(words, 6), NULL));
    alarm(60);
    replay(1);
    alarm(0);
    assert_memory_equal(out, ((uint32_t[]){6, 6}), sizeof out);
    OK(zl_memory_free(words, &error));
}

static void freed_memory_stops_a_replay_before_it_starts(void **state) {
    (void)state;
    uint32_t *runs = allocate(ZL_MEMORY_PINNED, 12);
    zl_stream *stream = zl_device_stream(device);
    for (int i = 0; i < 5; i++) {
        uint32_t *lost = allocate(ZL_MEMORY_DEVICE, 4);
        zl_graph *child = NULL;
        OK(zl_graph_create(&child, &error));
        OK(zl_graph_add(child, FILL(lost, 1), NULL, 0, NULL, &error));
        const zl_command *uses[] = {FILL(lost, 1), COMMAND(COPY, .to = runs + 2, .from = lost, .bytes = 4),
                                    COMMAND(COPY, .to = lost, .from = runs, .bytes = 4), WRITE(lost),
                                    COMMAND(GRAPH, .graph = child)};
        zl_node *first = add(FILL(runs, 7), NULL), *user = add(uses[i], first);
        zl_instance *instance = instantiate();
        OK(zl_instance_launch(instance, stream, &error));
        OK(zl_memory_free(lost, &error));
        *runs = 0;
        for (int again = 0; again < 2; again++)
            REFUSED(zl_instance_launch(instance, stream, &error), ZL_ERROR_ADDRESS, "was freed");
        OK(zl_stream_wait(stream, &error));
        assert_int_equal(*runs, 0);
        if (i == 0) {
            OK(zl_instance_enable(instance, user, false, &error));
            OK(zl_instance_launch(instance, stream, &error));
            OK(zl_instance_enable(instance, user, true, &error));
            REFUSED(zl_instance_launch(instance, stream, &error), ZL_ERROR_ADDRESS, "was freed");
            OK(zl_instance_set(instance, user, FILL(runs + 1, 8), &error));
            OK(zl_instance_launch(instance, stream, &error));
            OK(zl_stream_wait(stream, &error));
            assert_memory_equal(runs, ((uint32_t[]){7, 8}), 8);
        }
        zl_instance_free(instance);
        zl_graph_free(child);
        OK(zl_node_remove(user, &error));
        OK(zl_node_remove(first, &error));
    }
    OK(zl_memory_free(runs, &error));
}

static void a_replay_follows_its_mapping(void **state) {
    (void)state;
    size_t bytes = zl_device_describe(device)->mapping_granularity;
    zl_stream *stream = zl_device_stream(device);
    zl_physical *physical = NULL;
    void *word = NULL;
    uint32_t out = 0;
    OK(zl_address_reserve(device, bytes, 0, NULL, &word, &error));
    OK(zl_physical_create(device, bytes, NULL, &physical, &error));
    OK(zl_memory_map(word, bytes, physical, &error));
    OK(zl_memory_set_access(word, bytes, device, ZL_ACCESS_WRITE, &error));
    add(FILL(word, 5), NULL);
    zl_instance *instance = instantiate();
    OK(zl_instance_launch(instance, stream, &error));
    OK(zl_memory_fill(device, word, 0, 4, 4, &error));
    OK(zl_memory_set_access(word, bytes, device, ZL_ACCESS_READ, &error));
    REFUSED(zl_instance_launch(instance, stream, &error), ZL_ERROR_ADDRESS, "access to write");
    OK(zl_memory_unmap(word, bytes, &error));
    REFUSED(zl_instance_launch(instance, stream, &error), ZL_ERROR_ADDRESS, "unmapped");
    OK(zl_memory_map(word, bytes, physical, &error));
    OK(zl_memory_set_access(word, bytes, device, ZL_ACCESS_WRITE, &error));
    OK(zl_instance_launch(instance, stream, &error));
    OK(zl_memory_copy(device, &out, word, 4, &error));
    assert_int_equal(out, 5);
    zl_instance_free(instance);
    OK(zl_memory_unmap(word, bytes, &error));
    zl_physical_free(physical);
    OK(zl_address_free(word, bytes, &error));
}

static void an_object_is_released_once_by_its_last_holder(void **state) {
    (void)state;
    int releases = 0;
    OK(zl_graph_keep(graph, &releases, count_call, &error));
    zl_instance *instance = instantiate();
    zl_graph_drop(graph, &releases);
    assert_int_equal(releases, 0);
    zl_instance_free(instance);
    assert_int_equal(releases, 1);
}

static void mistakes_are_refused(void **state) {
    (void)state;
    zl_instance *instance = NULL;
    zl_node *first = add(COMMAND(EMPTY, .note = NULL), NULL),
            *second = add(COMMAND(EMPTY, .note = NULL), first);
    REFUSED(zl_graph_add(graph, LAUNCH("mix", NULL), NULL, 0, NULL, &error), ZL_ERROR_ARGUMENT,
            "takes 24 bytes");
    REFUSED(zl_graph_add(graph, COMMAND(GRAPH, .graph = graph), NULL, 0, NULL, &error), ZL_ERROR_ARGUMENT,
            "itself");
    REFUSED(zl_graph_add(graph, &(zl_command){.size = 8}, NULL, 0, NULL, &error), ZL_ERROR_ARGUMENT, "size");
    REFUSED(zl_node_set(first, COMMAND(CALL, .function = count_call), &error), ZL_ERROR_ARGUMENT,
            "keeps its kind");
    assert_int_equal(zl_graph_describe(graph)->node_count, 2);
    OK(zl_graph_connect(graph, second, first, &error));
    REFUSED(zl_graph_instantiate(graph, NULL, &instance, &error), ZL_ERROR_ARGUMENT, "cycle");
    zl_status status = zl_capture_begin(zl_device_stream(device), graph, NULL, 0, &error);
    assert_int_equal(zl_error_capture_fault(error), ZL_CAPTURE_OWN_STREAM);
    REFUSED(status, ZL_ERROR_ARGUMENT, "own stream");
}

#define GRAPH_TEST(function) cmocka_unit_test_setup_teardown(function, set_up_graph, tear_down_graph)

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(random_graphs_keep_every_edge),
        {"and so on several streams", random_graphs_keep_every_edge, set_up_graph, tear_down_graph, &graph},
        GRAPH_TEST(branches_may_wait_for_each_other),
        GRAPH_TEST(a_long_capture_is_replayed_in_order),
        GRAPH_TEST(a_copy_reads_the_hosts_memory_in_its_turn),
        GRAPH_TEST(a_failure_reaches_the_stream),
        GRAPH_TEST(freed_memory_is_used_again_and_given_back),
        GRAPH_TEST(allocations_of_other_sizes_share_memory),
        GRAPH_TEST(only_a_command_frees_a_nodes_memory),
        GRAPH_TEST(freeing_an_instance_waits_for_no_work),
        GRAPH_TEST(a_copy_that_blocks_holds_up_no_other_branch),
        GRAPH_TEST(freed_memory_stops_a_replay_before_it_starts),
        GRAPH_TEST(a_replay_follows_its_mapping),
        GRAPH_TEST(an_object_is_released_once_by_its_last_holder),
        GRAPH_TEST(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
