// A bytecode interpreter: a dense switch with fall-through, and a sparse one.

extern "C" __global__ void interpret(int length, const unsigned char* code, unsigned* out) {
  unsigned a = threadIdx.x * 2654435761u + 1, b = 12345, c = 7;
  code += threadIdx.x * length;
  for (int pc = 0; pc < length; ++pc) {
    switch (code[pc]) {
      case 0:
        a += b;
        break;
      case 1:
        a -= c;
        break;
      case 2:
        a *= b | 1;
        break;
      case 3:
        b = a / (c | 1);
        break;
      case 4:
        c = a % 1009;
        break;
      case 5:
        a ^= a << 13;
        [[fallthrough]];
      case 6:
        a ^= a >> 17;
        [[fallthrough]];
      case 7:
        a ^= a << 5;
        break;
      case 8:
        b += __popc(a);
        break;
      case 9:
        c += __clz(b);
        break;
      case 10:
        a = __brev(a);
        break;
      case 11: {
        unsigned t = a;
        a = b, b = c, c = t;
        break;
      }
      case 12:
        if (a & 1) ++pc;
        continue;
      case 13:
        b = min(a, b) + 1;
        break;
      case 14:
        c = max(int(a), int(c));
        break;
      case 15:
        for (unsigned i = 0; i < (a & 3); ++i) b = b * 33 + i;
        break;
      case 16:
        a = ~a;
        break;
      case 17:
        b ^= __umulhi(a, c);
        break;
      case 18:
      case 19:
        c ^= code[pc] * a;
        break;
      case 21:
        a += int(b) >> (c & 31);
        break;
      case 22:
        b = __funnelshift_l(a, b, c);
        break;
      case 23:
        if (pc > 18) goto done;
        break;
      case 24:
        a += __ffs(c);
        break;
      case 25:
        c = __byte_perm(a, b, 0x5140);
        break;
      default:
        a += pc;
    }
    switch (a & 1023) {
      case 3:
      case 100:
        b += 9;
        break;
      case 512:
        c -= 4;
        break;
      case 777:
        b ^= c;
        break;
      case 1000:
        c *= 3;
        break;
    }
  }
done:
  out[threadIdx.x] = a + 3 * b + 5 * c;
}
