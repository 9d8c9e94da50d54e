// malloc, free, new and delete in kernels; the lists live from one launch to the next.

struct Link {
  Link* next;
  unsigned value;
};

extern "C" __global__ void grow(Link** heads, unsigned* out) {
  int t = blockIdx.x * blockDim.x + threadIdx.x, n = 5 + t * 3;
  Link* head = nullptr;
  for (int i = 0; i < t % 4; ++i) head = new Link{head, unsigned(t * 100 + i)};
  heads[t] = head;
  auto* bytes = static_cast<unsigned char*>(malloc(n));
  memset(bytes, t, n);
  for (int i = 0; i < n; i += 7) bytes[i] += i;
  unsigned sum = reinterpret_cast<size_t>(bytes) % 16;  // malloc aligns to 16 bytes
  for (int i = 0; i < n; i += 2) sum = sum * 3 + bytes[i];
  out[t] = sum;
  free(bytes);
}

extern "C" __global__ void consume(Link** heads, unsigned* out) {
  unsigned sum = 1;
  for (Link* link = heads[47 - threadIdx.x]; link;) {
    Link* next = link->next;
    sum = sum * 1009 + link->value;
    delete link;
    link = next;
  }
  out[48 + threadIdx.x] = sum;
}
