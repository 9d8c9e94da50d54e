/* ggml_operation NAME runs one small graph on ggml's CUDA back end. Those of the first group race in this
 * release, and the others do not. */
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cuda.h>
#include <ggml.h>

#include <stdlib.h>
#include <string.h>

typedef struct ggml_tensor tensor;

// A gated feed-forward layer for one token. The allocator puts the fused product's output on its input.
static tensor *feed_forward(struct ggml_context *in, struct ggml_context *weights) {
    tensor *x = ggml_scale(in, ggml_new_tensor_1d(weights, GGML_TYPE_F32, 64), 2);
    tensor *gate = ggml_mul_mat(in, ggml_new_tensor_2d(weights, GGML_TYPE_F16, 64, 64), x);
    tensor *up = ggml_mul_mat(in, ggml_new_tensor_2d(weights, GGML_TYPE_F16, 64, 64), x);
    return ggml_swiglu_split(in, gate, up);
}

static tensor *build(const char *name, struct ggml_context *in, struct ggml_context *weights) {
    if (!strcmp(name, "feed_forward")) return feed_forward(in, weights);
    tensor *x = ggml_new_tensor_3d(weights, GGML_TYPE_F32, 256, 8, 2);
    if (!strcmp(name, "soft_max")) return ggml_soft_max(in, x);
    if (!strcmp(name, "group_norm")) return ggml_group_norm(in, x, 1, 1e-5F);
    if (!strcmp(name, "transposed_copy")) return ggml_cont(in, ggml_transpose(in, x));

    if (!strcmp(name, "rms_norm")) return ggml_rms_norm(in, x, 1e-5F);
    if (!strcmp(name, "argsort")) return ggml_argsort(in, x, GGML_SORT_ORDER_ASC);
    if (!strcmp(name, "quantized_product"))
        return ggml_mul_mat(in, ggml_new_tensor_2d(weights, GGML_TYPE_Q8_0, 256, 32), x);
    return NULL;
}

static void fill(tensor *each) {
    int64_t count = ggml_nelements(each);
    float *values = malloc((size_t)count * sizeof *values);
    void *converted = malloc(ggml_nbytes(each));
    for (int64_t i = 0; i < count; i++) values[i] = (float)rand() / (float)RAND_MAX - 0.5F;
    ggml_quantize_chunk(each->type, values, converted, 0, ggml_nrows(each), each->ne[0], NULL);
    ggml_backend_tensor_set(each, converted, 0, ggml_nbytes(each));
    free(converted);
    free(values);
}

int main(int argc, char **argv) {
    struct ggml_init_params sizes = {.mem_size = 1 << 20, .no_alloc = true};
    struct ggml_context *in = ggml_init(sizes), *weights = ggml_init(sizes);
    ggml_backend_t backend = ggml_backend_cuda_init(0);
    tensor *result = argc == 2 ? build(argv[1], in, weights) : NULL;
    if (!backend || !result) return 2;
    ggml_backend_alloc_ctx_tensors(weights, backend);
    for (tensor *each = ggml_get_first_tensor(weights); each; each = ggml_get_next_tensor(weights, each))
        fill(each);
    struct ggml_cgraph *graph = ggml_new_graph(in);
    ggml_build_forward_expand(graph, result);
    ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    return !ggml_gallocr_alloc_graph(allocator, graph) || ggml_backend_graph_compute(backend, graph);
}
