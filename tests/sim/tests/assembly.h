// What strict.hip and caches.hip share: above all, each chip's spelling of a load and a wait.
typedef unsigned u32;
#define KERNEL extern "C" __global__ void
#define RELAXED __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE
#if defined(__GFX11__) || defined(__GFX12__)
#define GLOBAL_LOAD "global_load_b32"
#define SCALAR_LOAD "s_load_b32"
#define LDS_LOAD "ds_load_b32"
#else
#define GLOBAL_LOAD "global_load_dword"
#define SCALAR_LOAD "s_load_dword"
#define LDS_LOAD "ds_read_b32"
#endif
#if defined(__GFX12__)
#define WAIT_VECTOR(n) "s_wait_loadcnt " #n
#define WAIT_SCALAR(n) "s_wait_kmcnt " #n
#else
#define WAIT_VECTOR(n) "s_waitcnt vmcnt(" #n ")"
#define WAIT_SCALAR(n) "s_waitcnt lgkmcnt(" #n ")"
#endif
