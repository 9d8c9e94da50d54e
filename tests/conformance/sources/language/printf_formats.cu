// printf with many formats, from divergent threads of two blocks. Each call prints one line.

#include <cstdio>
__device__ const char* const words[] = {"alpha", "", "a longer string"};

extern "C" __global__ void formats(const int* xs) {
  int t = blockIdx.x * blockDim.x + threadIdx.x, x = xs[t];
  if (t == 0) printf("no arguments\n");
  switch (t % 10) {
    case 0:
      printf("%02d int %d %i %u %+d % d\n", t, x, -x, x, x, x);
      break;
    case 1:
      printf("%02d width [%8d] [%-8d] [%08d] [%.7d]\n", t, x, x, x, x);
      break;
    case 2:
      printf("%02d radix %x %X %#x %o %#010x\n", t, x, x, x, x, x);
      break;
    case 3:
      printf("%02d wide %lld %d %llu %llx %ld\n", t, x * 123456789012ll, x, static_cast<unsigned long long>(x),
             static_cast<unsigned long long>(x) << 20, long(x) * 65536);
      break;
    case 4:
      printf("%02d fixed %f %.2f %12.4f %-9.0f|\n", t, x / 8.0f, x / 4.0, x / 16.0, double(x));
      break;
    case 5:
      printf("%02d exponent %e %.3E %g %G\n", t, x * 1024.0, x / 1024.0, x / 64.0,
             x * 1099511627776.0);
      break;
    case 6:
      printf("%02d string %s [%10s] [%-7s] [%.3s]\n", t, words[t % 3], "right", "left", words[2]);
      break;
    case 7:
      printf("%02d char %c%c [%3c] 100%%\n", t, 'a' + t % 26, 'A' + t % 26, '#');
      break;
    case 8:
      printf("%02d short %hd %hu\n", t, short(x), static_cast<unsigned short>(x));
      break;
    default:
      for (int i = 0; i < t % 3; ++i)
        printf("%02d loop %d %f %d %f\n", t, i, i * 0.5, x, -0.25f * t);
  }
}
