// Module variables initialised with addresses: a linked list, offsets into arrays, strings, a
// pointer to constant memory and a packed structure with a misaligned pointer.

struct Node {
  int value;
  const Node* next;
  const char* name;
};

__device__ int squares[10] = {0, 1, 4, 9, 16, 25, 36, 49, 64, 81};
__constant__ int primes[6] = {2, 3, 5, 7, 11, 13};
__device__ Node tail = {30, nullptr, "thirty"};
__device__ Node middle[2] = {{1, nullptr, "unused"}, {-20, &tail, "minus twenty"}};
__device__ Node head = {10, &middle[1], "ten"};
__device__ const int* windows[4] = {squares, squares + 7, primes + 2, nullptr};
__constant__ const int** indirect = &windows[1];

struct __attribute__((packed)) Packed {
  char tag;
  int* data;
};

__device__ Packed packed = {3, &squares[4]};

extern "C" __global__ void follow(int* out) {
  int t = threadIdx.x, sum = 0, hash = 0;
  const Node* node = &head;
  for (int i = 0; i < t % 7; ++i) sum = sum * 2 + node->value, node = node->next ? node->next : &head;
  for (const char* c = node->name; *c; ++c) hash = (hash * 31 + *c) % 100003;
  const int* window = windows[t % 4];
  out[t] = sum;
  out[64 + t] = hash;
  out[128 + t] = window ? window[t % 3] : -1;
  out[192 + t] = indirect[t & 1][t % 3] * 100 + packed.data[t % 5] + packed.tag;
}
