#include "driver/thread.h"

_Thread_local thread_state zli_thread;

bool zlCompatUsePerThreadStream(bool per_thread) {
    bool before = zli_thread.per_thread_stream;
    zli_thread.per_thread_stream = per_thread;
    return before;
}
