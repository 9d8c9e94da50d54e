// clang's jump tables, function tables, recursion, variadic functions and dynamic alloca.

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __noinline__ __attribute__((noinline))

__device__ __noinline__ unsigned triple(unsigned v) { return v * 3; }

__device__ __noinline__ unsigned digits(unsigned v) {
  return v < 10 ? v : digits(v / 100) * digits(v % 10) + 1;
}

__device__ unsigned (*table[2])(unsigned) = {triple, digits};

__device__ __noinline__ unsigned total(int n, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, n);
  unsigned sum = 0;
  for (int i = 0; i < n; ++i)
    sum = sum * 5 +
          (i & 1 ? unsigned(__builtin_va_arg(list, double)) : __builtin_va_arg(list, unsigned));
  __builtin_va_end(list);
  return sum;
}

__device__ __noinline__ unsigned on_stack(int n, unsigned v) {
  auto* list = static_cast<unsigned*>(__builtin_alloca(n * 4));
  for (int i = 0; i < n; ++i) list[i] = v >> i;
  return list[v % n] + list[n / 2];
}

extern "C" __global__ void indirect(const unsigned* x, unsigned* out) {
  unsigned t = __nvvm_read_ptx_sreg_tid_x(), v = x[t], r;
  switch (v % 11) {
    case 0:
      r = v / 7;
      break;
    case 1:
      r = triple(t);
      break;
    case 2:
      r = x[v >> 26];
      break;
    case 3:
      r = v * v;
      break;
    case 4:
      r = ~v;
      break;
    case 5:
      r = v % (t + 1);
      break;
    case 6:
      r = v << 9;
      break;
    case 8:
      r = t ^ v;
      break;
    case 9:
      r = digits(t);
      break;
    default:
      r = 42;
  }
  out[t] = r;
  out[64 + t] = table[v >> 31](v);
  out[128 + t] = total(t % 5, v, t * 2.0, t, 9.0);
  out[192 + t] = on_stack(1 + t % 9, v);
}
