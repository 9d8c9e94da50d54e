// Objects made by placement new in one kernel and used in the next, and objects on the stack:
// virtual calls, multiple inheritance and virtual destructors.

#include <new>

struct Shape {
  int size;

  __device__ explicit Shape(int s) : size(s) {}

  __device__ virtual ~Shape() {}

  __device__ virtual int area() const { return size * size; }

  __device__ virtual int2 extent(int scale) const { return {size * scale, area()}; }
};

struct Tagged {
  int tag = 77;

  __device__ virtual int label() const { return tag; }
};

struct Oblong : Shape {
  int other;

  __device__ Oblong(int s, int o) : Shape(s), other(o) {}

  __device__ int area() const override { return size * other; }
};

struct Ring : Tagged, Shape {
  __device__ explicit Ring(int s) : Shape(s) {}

  __device__ int area() const override { return 3 * size * size - label(); }

  __device__ int2 extent(int scale) const override { return {-scale, tag + size}; }

  __device__ int label() const override { return tag + size % 9; }
};

__device__ __noinline__ int describe(const Shape& s, int scale) {
  int2 e = s.extent(scale);
  return e.x * 7 + e.y;
}

extern "C" __global__ void create(const int* x, unsigned long long* arena, Shape** shapes) {
  int t = threadIdx.x;
  void* at = arena + 6 * t;
  if (x[t] % 3 == 0)
    shapes[t] = new (at) Shape(x[t]);
  else if (x[t] % 3 == 1)
    shapes[t] = new (at) Oblong(x[t], t);
  else
    shapes[t] = new (at) Ring(x[t]);
}

extern "C" __global__ void measure(Shape** shapes, int* out) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  Shape* s = shapes[63 - t];
  Oblong oblong(t, 3);
  Ring ring(t);
  out[t] = s->area();
  out[64 + t] = describe(*s, t);
  out[128 + t] = describe(t & 1 ? static_cast<Shape&>(oblong) : ring, 5);
  s->~Shape();
}
