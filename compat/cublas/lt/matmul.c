// cublasLtMatmul: the product, with passes around it for vectors of factors, ReLU's mask and a bias's
// gradient.
#include "cublas/lt/problem.h"

#include "ops/private/vector.h"
#include "zl/ops/reduction.h"

enum { MOST_BORROWED = 3 };

typedef struct matmul {
    const lt_operation *operation;
    zli_queue queue;
    zl_product product;
    void *borrowed[MOST_BORROWED];
    size_t borrowed_count;
} matmul;

// Working memory with the shape of D, and a type that holds any of its sums.
static cublasStatus_t borrow(matmul *work, zl_view *view) {
    zl_number type = work->product.out.type;
    if (type == ZL_NUMBER_F16 || type == ZL_NUMBER_BF16 || type == ZL_NUMBER_I8) type = ZL_NUMBER_F32;
    BLAS_TRY(zli_lt_borrow(&work->queue, work->product.out.shape, type, view));
    work->borrowed[work->borrowed_count++] = view->data;
    return CUBLAS_STATUS_SUCCESS;
}

// Each row as a matrix of its own.
static zl_view rows_of(zl_view view) {
    if (!view.rank) return view;
    return (zl_view){view.data,
                     view.type,
                     4,
                     {view.shape[0], view.shape[1], 1, view.shape[2]},
                     {view.strides[0], view.strides[1], 0, view.strides[2]}};
}

// The product that multiplies each row of `rows` by its own factor.
static zl_product scaling(const matmul *work, const void *factors, int64_t stride, zl_view rows,
                          zl_view out) {
    zl_view each = {(void *)factors,
                    zli_blas_number(work->operation->scale_type),
                    4,
                    {out.shape[0], out.shape[1], 1, 1},
                    {stride, 1}};
    return (zl_product){sizeof(zl_product), each, rows_of(rows), .out = rows_of(out), .alpha = {1}};
}

static cublasStatus_t multiply_by_vectors(matmul *work, const void *alphas, const void *betas) {
    const zl_product *whole = &work->product;
    zl_product plain = {sizeof plain,
                        whole->a,
                        whole->b,
                        .alpha = {1},
                        .precision = whole->precision,
                        .conjugate_a = whole->conjugate_a,
                        whole->conjugate_b};
    BLAS_TRY(borrow(work, &plain.out));
    BLAS_TRY(QUEUE(&work->queue, zl_ops_multiply, &plain));
    zl_product last = scaling(work, alphas, work->operation->alpha_stride, plain.out, whole->out);
    last.c = rows_of(whole->c);
    last.beta = whole->beta;
    last.bias = rows_of(whole->bias);
    last.saved = rows_of(whole->saved);
    last.activation = whole->activation;
    if (work->operation->pointer_mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR) {
        zl_view scaled;
        BLAS_TRY(borrow(work, &scaled));
        zl_product of_c = scaling(work, betas, 0, whole->c, scaled);
        BLAS_TRY(QUEUE(&work->queue, zl_ops_multiply, &of_c));
        last.c = of_c.out;
        last.beta = (zl_factor){1};
    }
    return QUEUE(&work->queue, zl_ops_multiply, &last);
}

// `bits` is the auxiliary matrix, whose strides count bits.
static cublasStatus_t convert_mask(matmul *work, zl_view bits, bool unpack) {
    zl_view bytes = {bits.data,
                     ZL_NUMBER_I8,
                     3,
                     {bits.shape[0], bits.shape[2], (bits.shape[1] + 7) / 8},
                     {bits.strides[0] / 8, bits.strides[2] / 8, 1}};
    zli_mask mask = {sizeof mask, zli_blas_transposed(work->product.saved), bytes, unpack};
    return QUEUE(&work->queue, zli_ops_mask, &mask);
}

static zl_view part_of(zl_view batch, int64_t index) {
    char *data = (char *)batch.data + index * batch.strides[0] * (int64_t)zl_number_bytes(batch.type);
    return (zl_view){
        data, batch.type, 2, {batch.shape[1], batch.shape[2]}, {batch.strides[1], batch.strides[2]}};
}

static cublasStatus_t sum_rows(matmul *work, zl_view sums) {
    int epilogue = work->operation->epilogue;
    zl_view rows = epilogue == EPILOGUE_SUMS_OF_A   ? work->product.a
                   : epilogue == EPILOGUE_SUMS_OF_B ? zli_blas_transposed(work->product.b)
                                                    : work->product.out;
    sums.shape[1] = rows.shape[1];
    sums.shape[2] = 1;
    for (int64_t index = 0; index < rows.shape[0]; index++) {
        zl_reduction sum = {sizeof sum, ZL_FUNCTION_ADD, {{part_of(rows, index)}}, part_of(sums, index)};
        BLAS_TRY(QUEUE(&work->queue, zl_ops_reduce, &sum));
    }
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t run(matmul *work, const void *alpha, const void *beta) {
    zl_product *product = &work->product;
    int epilogue = work->operation->epilogue;
    zl_view bits = product->saved, sums = product->bias;
    bool has_mask = zli_lt_has_mask(epilogue), has_sums = sums.rank && !(epilogue & EPILOGUE_BIAS);
    if (has_sums) product->bias = (zl_view){0};
    if (has_mask) BLAS_TRY(borrow(work, &product->saved));
    if (has_mask && epilogue & EPILOGUE_RELU_GRADIENT) BLAS_TRY(convert_mask(work, bits, true));
    BLAS_TRY(work->operation->pointer_mode > CUBLASLT_POINTER_MODE_DEVICE
                 ? multiply_by_vectors(work, alpha, beta)
                 : QUEUE(&work->queue, zl_ops_multiply, product));
    if (has_mask && epilogue & EPILOGUE_RELU) BLAS_TRY(convert_mask(work, bits, false));
    return has_sums ? sum_rows(work, sums) : CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t read_factors(matmul *work, const void *alpha, const void *beta) {
    int mode = work->operation->pointer_mode;
    cudaDataType type = work->operation->scale_type;
    bool has_beta = mode != CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO;
    VALID(alpha && (beta || !has_beta), "`alpha` or `beta` is NULL");
    work->product.alpha = zli_blas_factor(alpha, type, mode != CUBLASLT_POINTER_MODE_HOST);
    bool is_on_device = mode == CUBLASLT_POINTER_MODE_DEVICE || mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR;
    // C may be NULL if beta is 0, which the host cannot see in the device's memory.
    if (has_beta && (work->product.c.data || !is_on_device))
        work->product.beta = zli_blas_factor(beta, type, is_on_device);
    return CUBLAS_STATUS_SUCCESS;
}

EXPORT cublasStatus_t cublasLtMatmul(void *handle, const lt_operation *operation, const void *alpha, void *a,
                                     const lt_layout *a_layout, void *b, const lt_layout *b_layout,
                                     const void *beta, void *c, const lt_layout *c_layout, void *d,
                                     const lt_layout *d_layout, const lt_algorithm *algorithm,
                                     void *workspace, size_t workspace_bytes, CUstream stream) {
    zli_call = __func__;
    (void)algorithm, (void)workspace, (void)workspace_bytes;
    NEED_HANDLE(handle);
    matmul work = {operation};
    zl_product *product = &work.product;
    BLAS_TRY(zli_lt_translate(&(lt_problem){operation, a_layout, b_layout, c_layout, d_layout}, product));
    product->a.data = a;
    product->b.data = b;
    product->c.data = c;
    product->out.data = d;
    BLAS_TRY(read_factors(&work, alpha, beta));
    if (!product->out.shape[0] || !product->out.shape[1] || !product->out.shape[2])
        return CUBLAS_STATUS_SUCCESS;
    VALID((!product->bias.rank || product->bias.data) && (!product->saved.rank || product->saved.data),
          "the epilogue's bias or auxiliary matrix is NULL");
    BLAS_TRY(zli_blas_find_queue(stream, &work.queue));
    cublasStatus_t status = run(&work, alpha, beta);
    while (work.borrowed_count) zli_ops_give_back(work.queue.stream, work.borrowed[--work.borrowed_count]);
    return status;
}
