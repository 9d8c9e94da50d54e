// What traces cannot show: many threads at once, handles that have died, and the compiler's log.
#include "api/driver.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define OK(call) assert_int_equal(call, CUDA_SUCCESS)
#define KERNELS SOURCE_DIR "/tests/compat/kernels.ptx"

enum { THREADS = 8, ROUNDS = 200 };

static int enter_context(void **state) {
    setenv("ZL_DEVICE", "cpu", 1);
    setenv("ZL_CACHE_DIR", "off", 1);
    return cuInit(0) || cuCtxCreate_v2((CUcontext *)state, 0, 0);
}

static int leave_context(void **state) { return (int)cuCtxDestroy_v2(*state); }

typedef struct shared_work {
    CUcontext context;
    CUlibrary library;
} shared_work;

// The value travels through a block of the pool, so a block that is handed out twice spoils the sum.
static CUresult add_one(const shared_work *work) {
    CUkernel kernel;
    CUdeviceptr counter, scratch;
    uint32_t one = 1, read = 0;
    TRY(cuLibraryGetKernel(&kernel, work->library, "add"));
    TRY(cuLibraryGetGlobal(&counter, NULL, work->library, "counter"));
    TRY(cuMemAllocAsync(&scratch, 4, CU_STREAM_PER_THREAD));
    TRY(cuMemsetD32Async(scratch, 0, 1, CU_STREAM_PER_THREAD));
    TRY(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, CU_STREAM_PER_THREAD,
                       (void *[]){&scratch, &one}, NULL));
    TRY(cuMemcpyDtoHAsync_v2(&read, scratch, 4, CU_STREAM_PER_THREAD));
    TRY(cuMemFreeAsync(scratch, CU_STREAM_PER_THREAD));
    return cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, CU_STREAM_PER_THREAD,
                          (void *[]){&counter, &read}, NULL);
}

static void *add_many(void *work) {
    CUresult result = cuCtxSetCurrent(((shared_work *)work)->context);
    for (int i = 0; !result && i < ROUNDS; i++) result = add_one(work);
    return as_pointer(result);
}

static void threads_share_a_library_and_a_pool(void **state) {
    shared_work work = {.context = *state};
    pthread_t threads[THREADS];
    OK(cuLibraryLoadFromFile(&work.library, KERNELS, NULL, NULL, 0, NULL, NULL, 0));
    for (int i = 0; i < THREADS; i++) OK(pthread_create(&threads[i], NULL, add_many, &work));
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        OK(pthread_join(threads[i], &result));
        OK(as_address(result));
    }
    CUdeviceptr counter;
    uint32_t total = 0;
    OK(cuLibraryGetGlobal(&counter, NULL, work.library, "counter"));
    OK(cuMemcpyDtoH_v2(&total, counter, 4));
    assert_int_equal(total, 7 + THREADS * ROUNDS);
    OK(cuLibraryUnload(work.library));
}

static void a_dead_handle_gives_an_error(void **state) {
    (void)state;
    CUcontext context;
    CUmodule module;
    CUfunction function;
    CUstream stream;
    CUgraph graph;
    CUgraphExec instance;
    OK(cuCtxCreate_v2(&context, 0, 0));
    OK(cuModuleLoad(&module, KERNELS));
    OK(cuModuleGetFunction(&function, module, "narrow"));
    OK(cuStreamCreate(&stream, 0));
    OK(cuStreamBeginCapture_v2(stream, 0));
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiateWithFlags(&instance, graph, 0));
    OK(cuCtxDestroy_v2(context));
    assert_int_equal(cuModuleUnload(module), CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(cuStreamQuery(stream), CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL),
                     CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(cuGraphLaunch(instance, NULL), CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(cuCtxSetCurrent(context), CUDA_ERROR_INVALID_CONTEXT);
    OK(cuGraphDestroy(graph));
    OK(cuGraphExecDestroy(instance));
}

static void dead_objects_are_used_again_in_time(void **state) {
    (void)state;
    CUevent first, later = NULL;
    OK(cuEventCreate(&first, 0));
    OK(cuEventDestroy_v2(first));
    int made = 0;
    for (; later != first && made < 5000; made++) {
        OK(cuEventCreate(&later, 0));
        OK(cuEventDestroy_v2(later));
    }
    assert_in_range(made, 1000, 2000);
}

static void the_error_log_is_cut_to_its_buffer(void **state) {
    (void)state;
    CUmodule module;
    char log[32];
    memset(log, '-', sizeof log);
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_ERROR_LOG_BUFFER};
    void *values[] = {as_pointer(17), log};
    assert_int_equal(cuModuleLoadDataEx(&module, ".version 7.0\nwhat", 2, options, values),
                     CUDA_ERROR_INVALID_PTX);
    assert_string_equal(log, "<ptx>:2:1: error");
    assert_true(log[17] == '-' && as_address(values[0]) == 16);
}

static void names_are_symbols_only(void **state) {
    (void)state;
    static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                              ".visible .global .u32 _ZN1a1vE;\n.visible .entry _Z1fv() { ret; }";
    CUmodule module;
    CUlibrary library;
    CUfunction function;
    CUkernel kernel;
    size_t bytes;
    OK(cuModuleLoadData(&module, ptx));
    OK(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuModuleGetFunction(&function, module, "_Z1fv"));
    OK(cuModuleGetGlobal_v2(NULL, &bytes, module, "_ZN1a1vE"));
    assert_int_equal(cuModuleGetFunction(&function, module, "f"), CUDA_ERROR_NOT_FOUND);
    assert_int_equal(cuModuleGetGlobal_v2(NULL, &bytes, module, "a::v"), CUDA_ERROR_NOT_FOUND);
    assert_int_equal(cuLibraryGetKernel(&kernel, library, "f"), CUDA_ERROR_NOT_FOUND);
    OK(cuLibraryUnload(library));
    OK(cuModuleUnload(module));
}

static void a_link_does_not_miss_what_zl_supplies(void **state) {
    (void)state;
    char ptx[] = ".version 8.0\n.target sm_80\n.address_size 64\n"
                 ".extern .func (.param .b64 p) _Znwm(.param .b64 n);\n"
                 ".visible .entry f() { .param .b64 n, p; st.param.b64 [n], 8; call (p), _Znwm, (n); }\n";
    CUlinkState link;
    void *image;
    size_t size;
    OK(cuLinkCreate_v2(0, NULL, NULL, &link));
    OK(cuLinkAddData_v2(link, 1 /* CU_JIT_INPUT_PTX */, ptx, sizeof ptx, "new.ptx", 0, NULL, NULL));
    OK(cuLinkComplete(link, &image, &size));
    OK(cuLinkDestroy(link));
}

static void free_and_wait(void *memory) {
    CUdeviceptr *slots = memory;
    slots[1] = cuMemFree_v2(slots[0]);
    slots[2] = cuCtxSynchronize();
}

static void a_host_function_may_not_call(void **state) {
    (void)state;
    CUdeviceptr slots[3] = {0};
    OK(cuMemAlloc_v2(&slots[0], 4));
    OK(cuLaunchHostFunc(NULL, free_and_wait, slots));
    OK(cuCtxSynchronize());
    assert_int_equal(slots[1], CUDA_ERROR_NOT_PERMITTED);
    assert_int_equal(slots[2], CUDA_ERROR_NOT_PERMITTED);
    OK(cuMemFree_v2(slots[0]));
}

static void a_pool_gives_back_the_spare_of_each_size(void **state) {
    (void)state;
    CUdeviceptr first[60], again;
    for (size_t i = 0; i < 60; i++) OK(cuMemAllocAsync(&first[i], 8 + i % 20, NULL));
    for (size_t i = 0; i < 60; i++) OK(cuMemFreeAsync(first[i], NULL));
    for (size_t i = 60; i--;) {
        OK(cuMemAllocAsync(&again, 8 + i % 20, NULL));
        assert_int_equal(again, first[i]);
    }
    for (size_t i = 0; i < 60; i++) OK(cuMemFreeAsync(first[i], NULL));
    OK(cuCtxSynchronize());
}

static void a_bad_pointer_is_an_illegal_address(void **state) {
    (void)state;
    CUmodule module;
    CUfunction add;
    CUdeviceptr null = 0;
    OK(cuModuleLoad(&module, KERNELS));
    OK(cuModuleGetFunction(&add, module, "add"));
    OK(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&null, &(uint32_t){1}}, NULL));
    for (int i = 0; i < 2; i++) assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

#define INVALID(call) assert_int_equal(call, CUDA_ERROR_INVALID_VALUE)

static void every_call_refuses(CUgraphNode dead, CUgraph graph, CUgraphNode live, CUgraphExec instance) {
    CUgraphNode out;
    CUstream stream;
    CUDA_HOST_NODE_PARAMS host = {.fn = free};
    INVALID(cuGraphDestroyNode(dead));
    INVALID(cuGraphNodeGetType(dead, &(CUgraphNodeType){0}));
    INVALID(cuGraphNodeGetDependencies(dead, NULL, &(size_t){0}));
    INVALID(cuGraphNodeFindInClone(&out, dead, graph));
    INVALID(cuGraphHostNodeGetParams(dead, &host));
    INVALID(cuGraphHostNodeSetParams(dead, &host));
    INVALID(cuGraphExecHostNodeSetParams(instance, dead, &host));
    INVALID(cuGraphNodeSetEnabled(instance, dead, 0));
    INVALID(cuGraphNodeGetEnabled(instance, dead, &(unsigned){0}));
    INVALID(cuGraphAddEmptyNode(&out, graph, (CUgraphNode[]){live, dead}, 2));
    INVALID(cuGraphAddDependencies(graph, &live, &dead, 1));
    INVALID(cuGraphRemoveDependencies(graph, &dead, &live, 1));
    OK(cuStreamCreate(&stream, 0));
    INVALID(cuStreamBeginCaptureToGraph(stream, graph, &dead, NULL, 1, CU_STREAM_CAPTURE_MODE_RELAXED));
    OK(cuStreamBeginCaptureToGraph(stream, graph, &live, NULL, 1, CU_STREAM_CAPTURE_MODE_RELAXED));
    INVALID(cuStreamUpdateCaptureDependencies(stream, &dead, 1, 0));
    OK(cuStreamEndCapture(stream, &graph));
}

// Each new node is likely to get the memory of the one that has just died.
static void a_dead_node_gives_an_error(void **state) {
    (void)state;
    CUgraph gone, graph, child;
    CUgraphNode of_gone, removed, holder, of_child, live;
    CUgraphExec instance;
    CUDA_HOST_NODE_PARAMS host = {.fn = free};
    OK(cuGraphCreate(&gone, 0));
    OK(cuGraphAddHostNode(&of_gone, gone, NULL, 0, &host));
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddHostNode(&removed, graph, NULL, 0, &host));
    OK(cuGraphAddChildGraphNode(&holder, graph, NULL, 0, gone));
    OK(cuGraphChildGraphNodeGetGraph(holder, &child));
    OK(cuGraphGetNodes(child, &of_child, &(size_t){1}));
    OK(cuGraphInstantiateWithFlags(&instance, graph, 0));
    OK(cuGraphDestroyNode(holder));
    OK(cuGraphDestroy(gone));
    OK(cuGraphCreate(&gone, 0));
    OK(cuGraphDestroyNode(removed));
    OK(cuGraphAddHostNode(&live, graph, NULL, 0, &host));
    every_call_refuses(of_gone, graph, live, instance);
    every_call_refuses(removed, graph, live, instance);
    every_call_refuses(of_child, graph, live, instance);
    OK(cuGraphDestroyNode(live));
    OK(cuGraphExecDestroy(instance));
    OK(cuGraphDestroy(gone));
    OK(cuGraphDestroy(graph));
}

static void a_failed_update_names_a_node_of_a_child(void **state) {
    (void)state;
    CUgraph inner[2], outer[2];
    CUgraphNode node;
    CUgraphNodeType type;
    CUgraphExec instance;
    CUgraphExecUpdateResultInfo outcome;
    for (int i = 0; i < 2; i++) OK(cuGraphCreate(&inner[i], 0) || cuGraphCreate(&outer[i], 0));
    OK(cuGraphAddEmptyNode(&node, inner[0], NULL, 0));
    OK(cuGraphAddHostNode(&node, inner[1], NULL, 0, &(CUDA_HOST_NODE_PARAMS){.fn = free}));
    for (int i = 0; i < 2; i++) OK(cuGraphAddChildGraphNode(&node, outer[i], NULL, 0, inner[i]));
    OK(cuGraphInstantiateWithFlags(&instance, outer[0], 0));
    assert_int_equal(cuGraphExecUpdate_v2(instance, outer[1], &outcome),
                     CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    OK(cuGraphNodeGetType(outcome.errorNode, &type));
    assert_int_equal(type, CU_GRAPH_NODE_TYPE_HOST);
    OK(cuGraphExecDestroy(instance));
    for (int i = 0; i < 2; i++) OK(cuGraphDestroy(inner[i]) || cuGraphDestroy(outer[i]));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_context, leave_context)
static const struct CMUnitTest tests[] = {
    TEST(threads_share_a_library_and_a_pool),
    TEST(a_dead_handle_gives_an_error),
    TEST(a_dead_node_gives_an_error),
    TEST(a_failed_update_names_a_node_of_a_child),
    TEST(dead_objects_are_used_again_in_time),
    TEST(the_error_log_is_cut_to_its_buffer),
    TEST(names_are_symbols_only),
    TEST(a_host_function_may_not_call),
    TEST(a_pool_gives_back_the_spare_of_each_size),
    TEST(a_bad_pointer_is_an_illegal_address),
    TEST(a_link_does_not_miss_what_zl_supplies),
};

int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
