// Queues a command of any kind.
#include "exec/queue/graph.h"

#include "support/sized.h"

#include <string.h>

zl_status zli_command_read(const zl_command *given, zl_command *command, zl_error **error) {
    if (!given) return zli_null("the command", error);
    zl_status status = zli_read_options(ZLI_SIZED(zl_command, note_bytes), given, command, error);
    if (status) return status;
    if (!command->row_count) command->row_count = 1;
    if (!command->layer_count) command->layer_count = 1;
    if (command->kind == ZL_COMMAND_FILL && command->layer_count > 1)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "a fill has one layer");
    return command->note_bytes && !command->note ? zli_null("the note", error) : ZL_OK;
}

zli_rows zli_command_rows(const zl_command *command) {
    bool is_fill = command->kind == ZL_COMMAND_FILL;
    return (zli_rows){command->to,       command->from,
                      command->to_pitch, command->from_pitch,
                      command->bytes,    command->row_count,
                      command->pattern,  .pattern_bytes = is_fill ? command->pattern_bytes : 0};
}

static zl_status queue_kernel(zl_stream *stream, const zl_command *command, zl_error **error) {
    const uint32_t *grid = command->grid, *block = command->block;
    zl_launch_options options = {
        sizeof options, {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, command->shared_bytes,
        stream,         command->cooperative};
    memcpy(options.cluster, command->cluster, sizeof options.cluster);
    if (command->arg_pointers)
        return zl_launch_pointers(command->kernel, &options, command->arg_pointers, error);
    return zl_launch_packed(command->kernel, &options, command->args, command->arg_bytes, error);
}

static size_t extent(const zl_command *box, size_t pitch, size_t layer_pitch) {
    return (box->layer_count - 1) * layer_pitch + (box->row_count - 1) * pitch + box->bytes;
}

/* The box may overlap itself, and is copied in pieces: whole layers, or single rows. Provided that each piece
 * has the same layout on both sides, none overwrites the source of a later one if those that move down go
 * first to last, and those that move up last to first. */
static zl_status copy_layers(zl_stream *stream, const zl_command *box, zl_error **error) {
    uintptr_t to = (uintptr_t)box->to, from = (uintptr_t)box->from;
    bool may_overlap = to < from + extent(box, box->from_pitch, box->from_layer_pitch) &&
                       from < to + extent(box, box->to_pitch, box->to_layer_pitch);
    size_t piece_rows = may_overlap && box->to_pitch != box->from_pitch ? 1 : box->row_count;
    size_t count = box->row_count / piece_rows * box->layer_count;
    zl_status status = ZL_OK;
    for (size_t step = 0; step < 2 * count && !status; step++) {
        bool is_backward = step >= count;
        size_t first_row = (is_backward ? 2 * count - 1 - step : step) * piece_rows;
        size_t layer = first_row / box->row_count, row = first_row % box->row_count;
        uintptr_t piece_to = to + layer * box->to_layer_pitch + row * box->to_pitch;
        uintptr_t piece_from = from + layer * box->from_layer_pitch + row * box->from_pitch;
        bool moves_up = may_overlap && piece_to > piece_from;
        if (moves_up == is_backward)
            status = zl_stream_copy_2d(stream, (void *)piece_to, box->to_pitch, (const void *)piece_from,
                                       box->from_pitch, box->bytes, piece_rows, error);
    }
    return status;
}

// The memory stays with its graph. If that is gone, it is given back after the device's work.
static zl_status free_memory(const void *start, zl_error **error) {
    zli_graph_memory *memory = NULL;
    zl_status status = zli_graph_memory_find(start, &memory, error);
    if (status) return status;
    bool was_allocated = zli_graph_memory_mark(memory, false);
    zli_graph_memory_release(memory);
    return was_allocated ? ZL_OK : zli_fail(error, ZL_ERROR_ARGUMENT, "%p is not allocated now", start);
}

zl_status zli_command_queue(zl_stream *stream, const zl_command *command, zl_error **error) {
    switch (command->kind) {
    case ZL_COMMAND_EMPTY: return ZL_OK;
    case ZL_COMMAND_KERNEL: return queue_kernel(stream, command, error);
    case ZL_COMMAND_COPY:
        if (command->layer_count > 1) return copy_layers(stream, command, error);
        return zl_stream_copy_2d(stream, command->to, command->to_pitch, command->from, command->from_pitch,
                                 command->bytes, command->row_count, error);
    case ZL_COMMAND_FILL:
        return zl_stream_fill_2d(stream, command->to, command->to_pitch, command->pattern,
                                 command->pattern_bytes, command->bytes, command->row_count, error);
    case ZL_COMMAND_CALL: return zl_stream_call(stream, command->function, command->user, error);
    case ZL_COMMAND_RECORD: return zl_event_record(command->event, stream, error);
    case ZL_COMMAND_AFTER: return zl_stream_after(stream, command->event, error);
    case ZL_COMMAND_VALUES: return zl_stream_values(stream, command->steps, command->step_count, error);
    case ZL_COMMAND_FREE: return free_memory(command->to, error);
    default:
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "a stream that is not capturing takes no command of kind %u",
                        (unsigned)command->kind);
    }
}

zl_status zl_stream_submit(zl_stream *stream, const zl_command *command, zl_error **error) {
    if (!stream) return zli_null("the stream", error);
    if (stream->recorder) return stream->recorder->add(stream, command, error);
    if (command && command->size == sizeof *command && command->kind == ZL_COMMAND_KERNEL)
        return queue_kernel(stream, command, error); // The most frequent command needs no copy.
    zl_command read;
    zl_status status = zli_command_read(command, &read, error);
    return status ? status : zli_command_queue(stream, &read, error);
}
