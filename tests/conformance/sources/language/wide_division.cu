// Division and remainder of 16, 32, 64 and 128 bits, by variables and by constants.

using u64 = unsigned long long;
using s64 = long long;
using u128 = unsigned __int128;

extern "C" __global__ void divide(const u64* as, const u64* bs, u64* out) {
  int i = threadIdx.x;
  u64 a = as[i] >> (i % 4 == 3 ? 35 : 0), b = bs[i] >> i | 2;
  s64 sa = s64(a) >> 1, sb = s64(bs[i]) >> i | 1;
  u128 big = u128(as[63 - i]) << 64 | a, divisor = u128(b) << (i % 3 * 20), q = big / divisor,
       m = big % divisor;
  __int128 signed_q = (__int128(big) >> 1) / sb, product = __int128(sa) * sb;
  u64 r[] = {a / b,
             a % b,
             u64(sa / sb),
             u64(sa % sb),
             a / 1000000007,
             u64(sa % -86400),
             unsigned(a) / unsigned(b),
             u64(int(sa >> 33) % int(sb)),
             u64(short(a) / short(b)),
             u64(q),
             u64(q >> 64),
             u64(m),
             u64(m >> 64),
             u64(signed_q),
             u64(signed_q >> 64),
             u64(product >> (i + 40)),
             u64(u128(a) * as[0] % b),
             __umul64hi(a, b),
             u64(__double_as_longlong(double(big))),
             u64(u128(double(a) * 4096) >> 20)};
#pragma unroll
  for (int k = 0; k < 20; ++k) out[k * 64 + i] = r[k];
}
