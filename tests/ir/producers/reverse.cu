// Each block reverses its tile of x, through shared memory, and adds a polynomial of the thread's number.
#define DEVICE __attribute__((device))
extern "C" DEVICE float __nv_cosf(float);

struct Polynomial {
    float terms[3];
    DEVICE float at(float x) const {
        float sum = 0;
        for (float term : terms) sum = sum * x + term;
        return sum;
    }
};

__attribute__((constant)) int step = 2;

extern "C" __attribute__((global)) void k(float *x, Polynomial p, int *count) {
    __attribute__((shared)) float tile[32];
    int i = __nvvm_read_ptx_sreg_tid_x();
    tile[31 - i] = x[i];
    __syncthreads();
    x[i] = tile[i] + p.at(i) + __builtin_sinf(i) * __nv_cosf(i);
    __nvvm_atom_add_gen_i(count, step);
}
