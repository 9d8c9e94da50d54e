// C for NVPTX that makes LLVM write its rarer syntax: aliases, variadic and indirect calls, jump tables,
// addresses in initialisers, and arguments of every shape.
typedef float four_floats __attribute__((vector_size(16)));
typedef struct record {
    char letters[7];
    double number;
} record;

int variadic(int count, ...);
extern int numbers[];
static int (*functions[2])(int, ...) = {variadic};
struct __attribute__((packed)) {
    char first;
    int *address;
} unaligned = {1, numbers + 3};

record combine(record sum, _Bool flag, four_floats vector, _Float16 half, __int128 wide) {
    sum.number += vector[1] + flag + half + (long)(wide / 3 >> 70);
    return sum;
}

int other_name(int x) __attribute__((alias("choose")));
int choose(int x) {
    switch (x) {
    case 0: return numbers[1];
    case 1: return numbers[7] * 3;
    case 2: return functions[numbers[0]](1, 2.0, x);
    case 3: return x / numbers[2];
    case 4: return __atomic_fetch_nand(numbers, 1, __ATOMIC_ACQ_REL);
    case 5: return numbers[9];
    default: functions[1] = variadic; return other_name(x - 1);
    }
}

__attribute__((nvptx_kernel)) void kernel(record in, record *out, int count) {
    int *stack = __builtin_alloca(count);
    stack[numbers[0]] = 1;
    *out = combine(in, 1, (four_floats){1}, 2, stack[1]);
}
