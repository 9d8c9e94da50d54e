// Calls that are not inlined: structures as arguments and results, narrow types, references to
// locals, and more arguments than fit in registers.

struct Small {
  signed char c;
  short s;
};

struct Mixed {
  unsigned char tag;
  double real;
  int4 quad;
  short list[3];
};

struct Large {
  int word[40];
};

__device__ __noinline__ Small flip(Small v, bool negate, signed char add) {
  return {static_cast<signed char>(v.s % 100 + add), short(negate ? -v.c : v.c)};
}

__device__ __noinline__ Mixed make(int x, float f) {
  return {static_cast<unsigned char>(x), x * 0.5 + f, {x, -x, x * x, 7}, {short(x), short(x / 3), -5}};
}

__device__ __noinline__ long long fold(Mixed m, int& calls) {
  m.list[m.tag % 3] += ++calls;
  return m.tag + (long long)(m.real * 4) + m.quad.x - m.quad.y + m.quad.z * m.quad.w +
         m.list[0] * m.list[1] + m.list[2];
}

__device__ __noinline__ Large rotate(Large in, int by) {
  Large out;
  for (int i = 0; i < 40; ++i) out.word[i] = in.word[(i + by) % 40] + i;
  return out;
}

extern "C" __global__ void struct_calls(const int* xs, long long* out) {
  int t = threadIdx.x, x = xs[t], calls = 0;
  Small s = flip({static_cast<signed char>(x % 128), short(x * 9)}, t & 1, -t % 20);
  out[t] = s.c * 100000 + s.s;
  out[80 + t] = t % 3 ? fold(make(x, t), calls) : -1;
  for (int i = 0; i < t % 4; ++i) out[80 + t] += fold(make(x + i, 0.25f), calls);
  Large big;
  for (int i = 0; i < 40; ++i) big.word[i] = x * i;
  Large turned = rotate(big, t);
  out[160 + t] = turned.word[t % 40] - turned.word[39] + big.word[t / 2];
  out[240 + t] = calls;
}
