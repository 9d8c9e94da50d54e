// What the exported HIP calls share: one lock, the last error, and streams of deferred work.
#pragma once
#include "machine/wave.h"

#define HIP_API __attribute__((visibility("default")))

/// For tests of a caller: if set, it is asked at each call but those that free, and true fails that call.
HIP_API extern bool (*zl_sim_fails_now)(void);
/// For tests of a caller: the allocations, modules, streams and events that exist.
HIP_API size_t zl_sim_count_handles(void);

hipError_t runtime_enter(bool frees);
void runtime_leave(const hipError_t *entered);
/// Keeps a failure for hipGetLastError, and returns it.
hipError_t noted(hipError_t status);

#define REQUIRE(condition, status)                                                                           \
    do {                                                                                                     \
        if (!(condition)) return noted(status);                                                              \
    } while (0)

// Holds the lock until the calling function returns.
#define ENTER_AS(frees)                                                                                      \
    __attribute__((cleanup(runtime_leave))) const hipError_t entered = runtime_enter(frees);                 \
    REQUIRE(!entered, entered)
#define ENTER ENTER_AS(false)
#define ENTER_TO_FREE ENTER_AS(true)

// As in HIP 7, a kernel's fault fails all later work, until hipDeviceReset.
extern hipError_t device_fault;

typedef struct stream stream;

typedef struct task {
    hipError_t (*perform)(const struct task *work);
    void *owned; // Freed with the task.
    union {
        struct {
            uint64_t to, from; // Device or host addresses.
            size_t width, height, to_pitch, from_pitch;
        } copy;
        struct {
            uint64_t to;
            size_t count, unit;
            uint32_t value;
        } fill;
        struct {
            void (*plain)(void *data);
            void (*with_status)(stream *queue, hipError_t status, void *data);
            stream *handle;
            void *data;
        } callback;
        struct {
            uint64_t stream_id, number;
        } wait;
        struct event *event;
    };
    uint64_t number; // Its place among all tasks, in the order of submission.
    struct task *next;
} task;

/// Queues `work`, which runs only once something waits for it. Frees `work.owned` on failure too.
hipError_t submit(stream *handle, task work);
hipError_t finish_stream(stream *handle);
hipError_t finish_device(void);
bool is_stream(stream *handle);
