// A graph's commands: checked and packed once, and holding on to what they name.
#include "exec/queue/graph.h"

#include "exec/device/observer.h"
#include "exec/program/program.h"
#include "support/memory.h"

#include <string.h>

static zl_status check_layers(zli_action *action, zl_error **error) {
    const zl_command *command = &action->command;
    zli_rows last = action->rows = zli_command_rows(command);
    last.to = (char *)last.to + (command->layer_count - 1) * command->to_layer_pitch;
    if (command->kind == ZL_COMMAND_COPY)
        last.from = (const char *)last.from + (command->layer_count - 1) * command->from_layer_pitch;
    zl_status status = zli_rows_check(action->device, &action->rows, &action->overlaps, error);
    if (!status && command->layer_count > 1)
        status = zli_rows_check(action->device, &last, &action->overlaps, error);
    if (action->device->info.kind == ZL_DEVICE_CPU)
        action->rows.unknown_memory = false; // It is read in turn.
    action->is_direct = command->layer_count == 1 && !action->overlaps;
    return status;
}

static zl_status check_rows(zli_action *action, zl_error **error) {
    const zl_command *command = &action->command;
    bool is_copy = command->kind == ZL_COMMAND_COPY;
    zl_status status = is_copy ? ZL_OK
                               : zli_fill_check(command->to, command->to_pitch, command->pattern_bytes,
                                                command->bytes, command->row_count, error);
    if (status || !command->bytes) return status;
    zl_memory_info to = {.size = sizeof to}, from = to;
    zl_memory_find(command->to, &to);
    if (is_copy) zl_memory_find(command->from, &from);
    bool follows_source = !to.device || (from.device && to.device->info.kind == ZL_DEVICE_CPU) ||
                          (from.device && to.kind != ZL_MEMORY_DEVICE && from.kind == ZL_MEMORY_DEVICE);
    action->device = follows_source ? from.device : to.device;
    if (action->device) return check_layers(action, error);
    action->rows.unknown_memory = true; // Both ends are the host's own, so the stream that runs it checks it.
    return command->to && (command->from || !is_copy) ? ZL_OK : zli_null("an end of the copy", error);
}

static size_t address_count(const zl_command *command) {
    if (command->kind == ZL_COMMAND_VALUES) return command->step_count;
    if (command->kind == ZL_COMMAND_COPY && command->bytes) return 2;
    return command->kind == ZL_COMMAND_FILL && command->bytes;
}

static const void *address_at(const zl_command *command, size_t index) {
    if (command->kind == ZL_COMMAND_VALUES) return command->steps[index].address;
    return index ? command->from : command->to;
}

// Registered memory does not count, since it is still the host's when it is unregistered.
static bool is_allocated(const void *address) {
    zli_allocation found;
    return zli_memory_owner(address, &found) && found.kind != ZL_MEMORY_REGISTERED;
}

// A freed address would pass the other checks, as the host's own memory.
zl_status zli_action_check_memory(zli_action *action, zl_device *device, zl_error **error) {
    const zl_command *command = &action->command;
    size_t count = address_count(command);
    for (size_t i = 0; i < count; i++)
        if (action->was_allocated[i] && !zl_memory_find(address_at(command, i), NULL))
            return zli_fail(error, ZL_ERROR_ARGUMENT, "the memory at %p was freed or unmapped",
                            address_at(command, i));
    if (command->kind == ZL_COMMAND_VALUES) return zli_values_check(device, command->steps, count, error);
    zl_status status = count && action->device ? check_layers(action, error) : ZL_OK;
    if (status || !action->overlaps || action->buffer) return status;
    size_t bytes = command->bytes * command->row_count * command->layer_count;
    return zli_memory_allocate(action->device, ZL_MEMORY_DEVICE, bytes, NULL, &action->buffer, error);
}

static zl_status check_kernel(zli_action *action, char *arguments, zl_error **error) {
    zli_launch *launch = &action->launch;
    zl_status status = zli_launch_prepare(&action->command, launch, arguments, error);
    if (status) return status;
    action->device = action->command.kernel->info.program->device;
    uint32_t per_launch = ZLI_NEEDS_ALLOCATIONS | ZLI_NEEDS_GRID_SYNC | ZLI_NEEDS_STACK |
                          ZLI_NEEDS_PLACEMENT | ZLI_NEEDS_CHILDREN;
    action->is_direct =
        !launch->cooperative && !launch->cluster[0] && !(launch->variant->entry.needs & per_launch);
    for (int i = 1; i < 3; i++) action->command.grid[i] += !action->command.grid[i];
    memcpy(action->command.block, launch->block, sizeof launch->block);
    return ZL_OK;
}

static zl_status allocate(zli_action *action, zli_graph_memory *spare, zl_error **error) {
    zl_command *command = &action->command;
    zl_status status = zli_graph_memory_take(command->device, command->bytes, spare, &action->memory, error);
    if (!status) command->to = action->memory->start;
    return status;
}

zl_status zli_condition_check(const zl_command *command, zl_error **error) {
    if (!zl_memory_find(command->to, NULL) || (uintptr_t)command->to % sizeof(uint32_t))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the condition at %p is misaligned, or in no allocation",
                        command->to);
    if (!command->pattern_bytes || command->pattern_bytes == sizeof(uint32_t)) return ZL_OK;
    return zli_fail(error, ZL_ERROR_ARGUMENT, "a condition's first value has 4 bytes");
}

static zl_status check(zli_action *action, zli_graph_memory *spare, char *arguments, zl_error **error) {
    zl_command *command = &action->command;
    switch (command->kind) {
    case ZL_COMMAND_EMPTY: return ZL_OK;
    case ZL_COMMAND_KERNEL: return check_kernel(action, arguments, error);
    case ZL_COMMAND_COPY:
    case ZL_COMMAND_FILL: return check_rows(action, error);
    case ZL_COMMAND_CALL: return command->function ? ZL_OK : zli_null("the function", error);
    case ZL_COMMAND_RECORD:
    case ZL_COMMAND_AFTER:
        if (!command->event) return zli_null("the event", error);
        if (command->kind == ZL_COMMAND_RECORD) action->device = command->event->device;
        return ZL_OK;
    case ZL_COMMAND_GRAPH: return command->graph ? ZL_OK : zli_null("the graph", error);
    case ZL_COMMAND_IF:
    case ZL_COMMAND_WHILE:
    case ZL_COMMAND_SWITCH:
        return command->graph ? zli_condition_check(command, error) : zli_null("the graph", error);
    case ZL_COMMAND_VALUES: return zli_values_check(NULL, command->steps, command->step_count, error);
    case ZL_COMMAND_ALLOCATE: return allocate(action, spare, error);
    case ZL_COMMAND_FREE: return zli_graph_memory_find(command->to, &action->memory, error);
    default: return zli_fail(error, ZL_ERROR_ARGUMENT, "no command has the kind %u", (unsigned)command->kind);
    }
}

// Gives the action its own copy of the note, the steps and the arguments, and references to the handles.
static zl_status take_ownership(zli_action *action, zl_error **error) {
    zl_command *command = &action->command;
    const zl_kernel *kernel = command->kernel;
    size_t count = kernel ? kernel->info.parameter_count : 0;
    size_t step_bytes = command->kind == ZL_COMMAND_VALUES ? command->step_count * sizeof *command->steps : 0;
    size_t steps_at = zli_align(command->note_bytes, 16), pointers_at = steps_at + step_bytes;
    size_t arguments_at = zli_align(pointers_at + count * sizeof(void *), 16);
    size_t flags_at = arguments_at + action->launch.argument_bytes, flag_count = address_count(command);
    char *storage = action->storage = zli_malloc(flags_at + flag_count + 1);
    if (!storage) return zli_out_of_memory(error);
    bool *flags = (bool *)(storage + flags_at);
    for (size_t i = 0; i < flag_count; i++)
        flags[i] = action->was_allocated ? action->was_allocated[i] : is_allocated(address_at(command, i));
    action->was_allocated = flags;
    command->note = command->note_bytes ? memcpy(storage, command->note, command->note_bytes) : NULL;
    command->steps = step_bytes ? memcpy(storage + steps_at, command->steps, step_bytes) : NULL;
    if (kernel) {
        void **pointers = (void **)(storage + pointers_at);
        for (size_t i = 0; i < count; i++)
            pointers[i] = storage + arguments_at + kernel->parameters[i].offset;
        memcpy(storage + arguments_at, action->launch.arguments, action->launch.argument_bytes);
        command->args = action->launch.arguments = storage + arguments_at;
        command->arg_bytes = kernel->info.parameter_bytes;
        command->arg_pointers = pointers;
        kernel->info.program->holders++;
    } else if (action->device) {
        zli_device_retain(action->device);
    }
    if (command->event) command->event->holders++;
    return ZL_OK;
}

zl_status zli_action_create(const zl_command *command, zli_graph_memory *spare, zli_action *action,
                            zl_error **error) {
    char arguments[ZLI_LARGEST_ARGUMENT_BYTES];
    zl_command_kind kind = command->kind;
    *action = (zli_action){*command};
    if (kind != ZL_COMMAND_KERNEL) action->command.kernel = NULL;
    if (kind != ZL_COMMAND_RECORD && kind != ZL_COMMAND_AFTER) action->command.event = NULL;
    zl_status status = check(action, spare, arguments, error);
    action->command.graph = NULL;
    if (!status) status = take_ownership(action, error);
    if (!status) return ZL_OK;
    zli_graph_memory_release(action->memory);
    *action = (zli_action){0};
    return status;
}

zl_status zli_action_copy(const zli_action *from, zli_action *action, zl_error **error) {
    *action = *from;
    action->buffer = NULL;
    action->command.graph = NULL;
    zl_status status = take_ownership(action, error);
    if (status) *action = (zli_action){0};
    if (action->memory) action->memory->references++;
    return status;
}

void zli_action_free(zli_action *action) {
    const zl_kernel *kernel = action->command.kernel;
    zli_graph_memory_release(action->memory);
    zli_memory_free_later(action->device, action->buffer);
    zl_event_free(action->command.event);
    if (kernel)
        zl_program_free(kernel->info.program);
    else
        zl_device_free(action->device);
    free(action->storage);
}

bool zli_action_may_wait(const zli_action *action) {
    switch (action->command.kind) {
    case ZL_COMMAND_KERNEL:
        return !action->launch.variant->entry.never_spins ||
               action->launch.variant->entry.needs & ZLI_NEEDS_CHILDREN;
    case ZL_COMMAND_EMPTY:
    case ZL_COMMAND_COPY:
    case ZL_COMMAND_FILL:
    case ZL_COMMAND_RECORD:
    case ZL_COMMAND_GRAPH:
    case ZL_COMMAND_ALLOCATE:
    case ZL_COMMAND_FREE: return false;
    default: return true;
    }
}

bool zli_action_blocks(const zli_action *action, const zl_stream *stream) {
    return zli_is_conditional(&action->command) ||
           (action->rows.unknown_memory && stream->device->info.kind != ZL_DEVICE_CPU);
}

// A stream would make a buffer of its own, and freeing that waits for every branch of the graph.
static zl_status copy_through_buffer(zl_stream *stream, const zli_action *action, zl_error **error) {
    zl_command in = action->command, out = in;
    out.from = in.to = action->buffer;
    out.from_pitch = in.to_pitch = in.bytes;
    out.from_layer_pitch = in.to_layer_pitch = in.bytes * in.row_count;
    zl_status status = zli_command_queue(stream, &in, error);
    return status ? status : zli_command_queue(stream, &out, error);
}

// A GPU's runtime may read the host's own memory at the call, so the commands before it must have ended.
static zl_status queue_rows(zl_stream *stream, const zli_action *action, zl_error **error) {
    zl_device *device = stream->device;
    bool blocks = zli_action_blocks(action, stream);
    zl_status status = zli_await(&(zli_goal){device, stream, .room = !blocks}, error);
    if (!status && blocks) status = device->backend->stream_wait(stream, NULL, error);
    if (status) return status;
    if (action->overlaps) return copy_through_buffer(stream, action, error);
    return action->is_direct ? zli_observe_write(device->backend->write, stream, &action->rows, error)
                             : zli_command_queue(stream, &action->command, error);
}

zl_status zli_action_queue(zl_stream *stream, const zli_action *action, zl_error **error) {
    switch (action->command.kind) {
    case ZL_COMMAND_KERNEL: return zli_launch_queue(stream, &action->launch, error);
    case ZL_COMMAND_COPY:
    case ZL_COMMAND_FILL: return queue_rows(stream, action, error);
    case ZL_COMMAND_ALLOCATE:
    case ZL_COMMAND_FREE:
        zli_graph_memory_mark(action->memory, action->command.kind == ZL_COMMAND_ALLOCATE);
        return ZL_OK;
    default: return zli_command_queue(stream, &action->command, error);
    }
}
