// Writing values in a stream, and waiting for them. Each call is a batch of one.
#include "driver/values.h"

#include "driver/calls.h"
#include "driver/stream.h"
#include "driver/work.h"

static CUresult read_step(const CUstreamBatchMemOpParams *given, zl_value_step *step) {
    int operation = given->operation;
    bool is_wide =
        operation == CU_STREAM_MEM_OP_WAIT_VALUE_64 || operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
    bool waits = operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 || operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    if (operation == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES ||
        (waits && given->waitValue.flags & CU_STREAM_WAIT_VALUE_FLUSH))
        return FAIL(CUDA_ERROR_NOT_SUPPORTED, "the device cannot flush remote writes");
    REQUIRE_THAT(is_wide || waits || operation == CU_STREAM_MEM_OP_WRITE_VALUE_32,
                 "the operation %d is unknown", operation);
    unsigned flags =
        given->waitValue.flags; // A write has the same layout, and zl's comparisons CUDA's numbers.
    REQUIRE_THAT(flags <= (waits ? ZL_COMPARISON_NOR : 0U), "the flags 0x%x are unknown", flags);
    CUdeviceptr address = given->waitValue.address;
    REQUIRE_THAT(zl_memory_find(as_pointer(address), NULL), "0x%llx is not in memory that the device has",
                 address);
    uint64_t value = is_wide ? given->waitValue.value64 : (uint32_t)given->waitValue.value64;
    *step = (zl_value_step){as_pointer(address), is_wide ? 8 : 4, value, waits, (zl_comparison)flags};
    return CUDA_SUCCESS;
}

// Each step is ordered with all the work around it, so a barrier needs none.
CUresult zli_values_command(const CUstreamBatchMemOpParams *batch, unsigned count, unsigned flags,
                            zl_value_step steps[MOST_BATCH_STEPS], zl_command *command) {
    REQUIRE_THAT(batch || !count, "the list of operations is NULL");
    REQUIRE_THAT(count <= MOST_BATCH_STEPS, "a batch has at most %d operations", MOST_BATCH_STEPS);
    REQUIRE_THAT(!flags, "the flags must be 0");
    *command = (zl_command){sizeof *command, ZL_COMMAND_VALUES, .steps = steps, .note = batch,
                            .note_bytes = count * sizeof *batch};
    for (unsigned i = 0; i < count; i++)
        if (batch[i].operation != CU_STREAM_MEM_OP_BARRIER)
            TRY(read_step(&batch[i], &steps[command->step_count++]));
    return CUDA_SUCCESS;
}

CUresult zli_cuStreamBatchMemOp_v2(CUstream stream, unsigned count, CUstreamBatchMemOpParams *batch,
                                   unsigned flags) {
    zl_value_step steps[MOST_BATCH_STEPS];
    zl_command command;
    TRY(zli_stream(stream, &stream));
    TRY(zli_values_command(batch, count, flags, steps, &command));
    return zli_submit(stream, &command);
}

static CUresult submit_one(CUstream stream, int operation, CUdeviceptr address, uint64_t value,
                           unsigned flags) {
    CUstreamBatchMemOpParams one = {.waitValue = {operation, address, value, .flags = flags}};
    return zli_cuStreamBatchMemOp_v2(stream, 1, &one, 0);
}

CUresult zli_cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

CUresult zli_cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}

CUresult zli_cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}

CUresult zli_cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}

// The first forms differ only in a write's flag, which allows it to come early.
#define FIRST_FORMS(bits)                                                                                    \
    CUresult zli_cuStreamWaitValue##bits(CUstream stream, CUdeviceptr address, cuuint##bits##_t value,       \
                                         unsigned flags) {                                                   \
        return zli_cuStreamWaitValue##bits##_v2(stream, address, value, flags);                              \
    }                                                                                                        \
    CUresult zli_cuStreamWriteValue##bits(CUstream stream, CUdeviceptr address, cuuint##bits##_t value,      \
                                          unsigned flags) {                                                  \
        return zli_cuStreamWriteValue##bits##_v2(stream, address, value, flags & ~1U);                       \
    }
FIRST_FORMS(32)
FIRST_FORMS(64)

CUresult zli_cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams *batch,
                                unsigned flags) {
    return zli_cuStreamBatchMemOp_v2(stream, count, batch, flags);
}
