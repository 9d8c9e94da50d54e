// Checks a launch against its kernel and its device, packs the arguments, and queues it.
#include "exec/program/program.h"

#include "exec/device/observer.h"
#include "exec/services/children.h"
#include "support/memory.h"
#include "support/sized.h"

#include <inttypes.h>
#include <string.h>

typedef struct request {
    const zl_kernel *kernel;
    zl_stream *stream;
    zli_launch launch;
    zl_launch_options options;                               // As they were given.
    _Alignas(16) char arguments[ZLI_LARGEST_ARGUMENT_BYTES]; // Only the start is touched.
} request;

static inline zl_status check_sizes(const char *what, const uint32_t sizes[3], const uint32_t limits[3],
                                    const zl_device *device, zl_error **error) {
    if (!sizes[0]) return zli_fail(error, ZL_ERROR_ARGUMENT, "the %s's x is 0, and must be at least 1", what);
    for (int i = 0; i < 3; i++)
        if (sizes[i] > limits[i])
            return zli_fail(error, ZL_ERROR_LIMIT, "the %s's %c is %u, and %s allows %u", what, "xyz"[i],
                            sizes[i], device->name, limits[i]);
    return ZL_OK;
}

static void fill_in_ones(uint32_t to[3], const uint32_t from[3]) {
    to[0] = from[0];
    to[1] = from[1] ? from[1] : 1;
    to[2] = from[2] ? from[2] : 1;
}

static inline zl_status check_block(const zl_kernel *kernel, const uint32_t block[3], zl_error **error) {
    const zl_kernel_info *info = &kernel->info;
    const zl_device *device = info->program->device;
    zl_status status = check_sizes("block", block, device->info.max_block, device, error);
    if (status) return status;
    const uint32_t *required = info->required_block;
    if (required[0] && !zli_same_block(required, block))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "%s requires a block of (%u, %u, %u), not (%u, %u, %u)",
                        info->source_name, required[0], required[1], required[2], block[0], block[1],
                        block[2]);
    uint64_t threads = (uint64_t)block[0] * block[1] * block[2];
    if (threads <= info->max_threads) return ZL_OK;
    return zli_fail(error, ZL_ERROR_LIMIT, "the block has %" PRIu64 " threads, and %s allows %u", threads,
                    info->max_threads < device->info.max_threads ? info->source_name : device->name,
                    info->max_threads);
}

static inline zl_status begin(request *made, const zl_kernel *kernel, const zl_launch_options *options,
                              zl_error **error) {
    if (!kernel || !options) return zli_null("the kernel or the options", error);
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    zl_launch_options resized;
    if (options->size != sizeof *options) {
        zl_status status =
            zli_read_options(ZLI_SIZED(zl_launch_options, cooperative), options, &resized, error);
        if (status) return status;
        options = &resized;
    }
    zl_device *device = kernel->info.program->device;
    made->kernel = kernel;
    made->stream = options->stream ? options->stream : &device->stream;
    made->options = *options;
    made->launch = (zli_launch){.cooperative = options->cooperative};
    fill_in_ones(made->launch.grid, options->grid);
    fill_in_ones(made->launch.block, options->block);
    if (made->stream->device != device)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the kernel belongs to %s, and the stream to %s",
                        device->name, made->stream->device->name);
    zl_status status = check_sizes("grid", made->launch.grid, device->info.max_grid, device, error);
    if (!status && (options->cluster[0] | options->cluster[1] | options->cluster[2] |
                    kernel->info.required_cluster[0] | kernel->info.needs_cluster))
        status = zli_launch_set_cluster(kernel, options->cluster, &made->launch, error);
    return status ? status : check_block(kernel, made->launch.block, error);
}

static inline zl_status choose_variant(request *made, zl_error **error) {
    return zli_launch_fit(made->kernel, made->options.shared_bytes, &made->launch, error);
}

static void add_state(request *made) {
    zli_launch *launch = &made->launch;
    launch->arguments = made->arguments;
    launch->argument_bytes = made->kernel->info.parameter_bytes;
    zli_launch_add_state(launch, made->kernel->info.program);
}

static inline zl_status dispatch(zl_stream *stream, const zli_launch *launch, zl_error **error) {
    uint32_t needs = launch->variant->entry.needs;
    zli_launch_suspect(stream, needs);
    if (needs & ZLI_NEEDS_CHILDREN) return zli_launch_parent(stream, launch, error);
    if (launch->cooperative || needs & (ZLI_NEEDS_ALLOCATIONS | ZLI_NEEDS_GRID_SYNC | ZLI_NEEDS_PLACEMENT))
        return zli_services_launch(stream, launch, error);
    return stream->device->backend->launch(stream, launch, error);
}

zl_status zli_launch_queue(zl_stream *stream, const zli_launch *launch, zl_error **error) {
    zl_status status = zli_await_room(stream, error);
    if (!status && launch->variant->entry.needs & ZLI_NEEDS_ALLOCATIONS)
        status = zli_ranges_await(stream->device, error);
    return status ? status : zli_observe_launch(dispatch, stream, launch, error);
}

static zl_status queue(request *made, zl_error **error) {
    add_state(made);
    return zli_launch_queue(made->stream, &made->launch, error);
}

static zl_status capture(const request *made, zl_error **error) {
    zl_command command = {sizeof command,
                          ZL_COMMAND_KERNEL,
                          made->kernel,
                          .shared_bytes = made->options.shared_bytes,
                          .cooperative = made->launch.cooperative,
                          .args = made->arguments,
                          .arg_bytes = made->kernel->info.parameter_bytes};
    fill_in_ones(command.grid, made->options.grid);
    memcpy(command.cluster, made->options.cluster, sizeof command.cluster);
    memcpy(command.block, made->launch.block, sizeof command.block);
    return made->stream->recorder->add(made->stream, &command, error);
}

static inline zl_status finish(request *made, zl_error **error) {
    if (made->stream->recorder) return capture(made, error);
    zl_status status = choose_variant(made, error);
    return status ? status : queue(made, error);
}

static void pack(request *made, const zl_parameter_info *parameter, const void *value) {
    char *to = made->arguments + parameter->offset;
    if (parameter->bytes == 8) // The usual sizes become single moves.
        memcpy(to, value, 8);
    else if (parameter->bytes == 4)
        memcpy(to, value, 4);
    else if (parameter->bytes)
        memcpy(to, value, parameter->bytes);
}

static zl_status wrong_argument(const zl_kernel *kernel, size_t index, const zl_arg *arg, bool takes_arrays,
                                zl_error **error) {
    const zl_parameter_info *parameter = &kernel->parameters[index];
    zli_text text = {0};
    const char *hint = NULL;
    if ((unsigned)arg->kind > ZL_ARG_INOUT) {
        zli_text_format(&text, "has the unknown kind %d", (int)arg->kind);
    } else if (!arg->data && arg->bytes) {
        zli_text_add(&text, "is NULL");
    } else if (arg->kind != ZL_ARG_VALUE && !takes_arrays) {
        zli_text_add(&text, "is a host array, which zl_launch does not copy");
        hint = "use zl_run, or pass the address of device memory with ZL_VALUE";
    } else {
        zli_text_format(&text, arg->kind ? "is an array, whose address has %zu bytes" : "has %zu bytes",
                        arg->kind ? sizeof(void *) : arg->bytes);
        zli_text_format(&text, ", and the parameter (.%s) has %u", parameter->type, parameter->bytes);
    }
    zl_status status = zli_fail(error, ZL_ERROR_ARGUMENT, "argument %zu of %s (%s) %s", index,
                                kernel->info.source_name, parameter->name, zli_text_string(&text));
    zli_text_free(&text);
    return hint ? zli_hint(error, status, "%s", hint) : status;
}

// Checks them all, and packs the values.
static inline zl_status pack_args(request *made, const zl_arg *args, size_t arg_count, bool takes_arrays,
                                  zl_error **error) {
    const zl_kernel *kernel = made->kernel;
    uint32_t wanted = kernel->info.parameter_count;
    if (arg_count != wanted)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "%s takes %u argument%s, and got %zu",
                        kernel->info.source_name, wanted, wanted == 1 ? "" : "s", arg_count);
    if (arg_count && !args) return zli_null("the list of arguments", error);
    for (size_t i = 0; i < arg_count; i++) {
        const zl_arg *arg = &args[i];
        const zl_parameter_info *parameter = &kernel->parameters[i];
        bool is_value = arg->kind == ZL_ARG_VALUE;
        bool fits = is_value ? arg->bytes == parameter->bytes
                             : takes_arrays && (unsigned)arg->kind <= ZL_ARG_INOUT &&
                                   parameter->bytes == sizeof(void *);
        if (!fits || (!arg->data && arg->bytes)) return wrong_argument(kernel, i, arg, takes_arrays, error);
        if (is_value) pack(made, parameter, arg->data);
    }
    return ZL_OK;
}

zl_status zl_launch(const zl_kernel *kernel, const zl_launch_options *options, const zl_arg *args,
                    size_t arg_count, zl_error **error) {
    request made;
    zl_status status = begin(&made, kernel, options, error);
    if (!status) status = pack_args(&made, args, arg_count, false, error);
    return status ? status : finish(&made, error);
}

static zl_status pack_buffer(request *made, const void *args, size_t size, zl_error **error) {
    uint32_t wanted = made->kernel->info.parameter_bytes;
    if (size < wanted || size > zli_align(wanted, 16))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "%s takes %u bytes of arguments, and got %zu",
                        made->kernel->info.source_name, wanted, size);
    if (wanted && !args) return zli_null("the buffer of arguments", error);
    if (wanted) memcpy(made->arguments, args, wanted);
    return ZL_OK;
}

zl_status zl_launch_packed(const zl_kernel *kernel, const zl_launch_options *options, const void *args,
                           size_t size, zl_error **error) {
    request made;
    zl_status status = begin(&made, kernel, options, error);
    if (!status) status = pack_buffer(&made, args, size, error);
    return status ? status : finish(&made, error);
}

static zl_status pack_pointers(request *made, void *const *args, zl_error **error) {
    const zl_kernel *kernel = made->kernel;
    for (uint32_t i = 0; i < kernel->info.parameter_count; i++) {
        if (!args || !args[i]) return wrong_argument(kernel, i, &(zl_arg){.bytes = 1}, false, error);
        pack(made, &kernel->parameters[i], args[i]);
    }
    return ZL_OK;
}

zl_status zl_launch_pointers(const zl_kernel *kernel, const zl_launch_options *options, void *const *args,
                             zl_error **error) {
    request made;
    zl_status status = begin(&made, kernel, options, error);
    if (!status) status = pack_pointers(&made, args, error);
    return status ? status : finish(&made, error);
}

zl_status zli_launch_prepare(const zl_command *command, zli_launch *launch, char *arguments,
                             zl_error **error) {
    zl_launch_options options = {sizeof options, .shared_bytes = command->shared_bytes,
                                 .cooperative = command->cooperative};
    memcpy(options.grid, command->grid, sizeof options.grid);
    memcpy(options.block, command->block, sizeof options.block);
    memcpy(options.cluster, command->cluster, sizeof options.cluster);
    request made;
    zl_status status = begin(&made, command->kernel, &options, error);
    if (status) return status;
    memset(made.arguments, 0,
           zli_align(command->kernel->info.parameter_bytes, sizeof(void *))); // The padding.
    status = command->arg_pointers ? pack_pointers(&made, command->arg_pointers, error)
                                   : pack_buffer(&made, command->args, command->arg_bytes, error);
    if (!status) status = choose_variant(&made, error);
    if (status) return status;
    add_state(&made);
    *launch = made.launch;
    launch->arguments = memcpy(arguments, made.arguments, launch->argument_bytes);
    zl_device *device = made.stream->device;
    return device->backend->check_launch ? device->backend->check_launch(device, launch, error) : ZL_OK;
}

static zl_status send_array(request *made, const zl_parameter_info *parameter, const zl_arg *arg, void **copy,
                            zl_error **error) {
    zl_stream *stream = made->stream;
    const char *name = *parameter->source_name ? parameter->source_name : parameter->name;
    if (zli_starts_with(name, "_Z") && strstr(name, "_param_")) name = strstr(name, "_param_") + 1;
    zl_status status = zli_memory_allocate(stream->device, ZL_MEMORY_DEVICE, arg->bytes, name, copy, error);
    if (status) return status;
    pack(made, parameter, (const void *)copy);
    return arg->kind & ZL_ARG_IN ? zl_stream_copy(stream, *copy, arg->data, arg->bytes, error)
                                 : zl_stream_fill(stream, *copy, 0, 1, arg->bytes, error);
}

// Each array has a copy of its own, so one would overwrite what the kernel wrote to the other.
static zl_status check_outputs(const zl_kernel *kernel, const zl_arg *args, size_t count, zl_error **error) {
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; args[i].kind & ZL_ARG_OUT && args[i].bytes && k < i; k++) {
            uintptr_t distance = (uintptr_t)args[i].data - (uintptr_t)args[k].data;
            if (args[k].kind & ZL_ARG_OUT && args[k].bytes &&
                (distance < args[k].bytes || -distance < args[i].bytes))
                return zli_hint(error,
                                zli_fail(error, ZL_ERROR_ARGUMENT,
                                         "arguments %zu and %zu of %s overlap, and both are written", k, i,
                                         kernel->info.source_name),
                                "copy the array to the device, and pass its address for both");
        }
    return ZL_OK;
}

// After a failure the host's arrays stay as they were.
static zl_status run(request *made, const zl_arg *args, size_t arg_count, void **copies, zl_error **error) {
    zl_status status = ZL_OK;
    for (size_t i = 0; i < arg_count && !status; i++)
        if (args[i].kind)
            status = send_array(made, &made->kernel->parameters[i], &args[i], &copies[i], error);
    if (!status) status = queue(made, error);
    if (!status) status = zl_stream_wait(made->stream, error);
    for (size_t i = 0; i < arg_count && !status; i++)
        if (args[i].kind & ZL_ARG_OUT)
            status = zl_stream_copy(made->stream, (void *)args[i].data, copies[i], args[i].bytes, error);
    return status ? status : zl_stream_wait(made->stream, error);
}

zl_status zl_run(const zl_kernel *kernel, const zl_launch_options *options, const zl_arg *args,
                 size_t arg_count, zl_error **error) {
    request made;
    zl_status status = begin(&made, kernel, options, error);
    if (!status && made.stream->recorder) status = made.stream->recorder->refuse(made.stream, NULL, error);
    if (!status) status = pack_args(&made, args, arg_count, true, error);
    if (!status) status = check_outputs(kernel, args, arg_count, error);
    if (!status) status = choose_variant(&made, error);
    if (status) return status;
    void **copies = (void **)zli_calloc(arg_count, sizeof *copies);
    if (!copies) return zli_out_of_memory(error);
    status = run(&made, args, arg_count, copies, error);
    zl_device *device = made.stream->device;
    bool goes_on = status == ZL_ERROR_INTERRUPTED;
    if (status && !goes_on)
        device->backend->stream_wait(made.stream, NULL, NULL); // A copy may still be queued.
    for (size_t i = 0; i < arg_count; i++)
        (goes_on ? zli_memory_free_later : zli_memory_free_idle)(device, copies[i]);
    free((void *)copies);
    return status;
}

zl_status zli_variant_prepare(const zl_kernel *kernel, const uint32_t block[3], const zli_variant **variant,
                              zl_error **error) {
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    uint32_t sizes[3] = {0};
    if (block) fill_in_ones(sizes, block);
    zl_status status = block ? check_block(kernel, sizes, error) : ZL_OK;
    return status ? status : zli_variant_get(kernel, sizes, ZLI_VARIANT_PLAIN, variant, error);
}

zl_status zl_kernel_prepare(const zl_kernel *kernel, const uint32_t block[3], zl_resources *resources,
                            zl_error **error) {
    if (!kernel) return zli_null("the kernel", error);
    const zli_variant *variant = NULL;
    zl_status status = zli_variant_prepare(kernel, block, &variant, error);
    if (status || !resources) return status;
    uint32_t sizes[3] = {0};
    if (block) fill_in_ones(sizes, block);
    return zli_variant_resources(kernel, variant, sizes[0] * sizes[1] * sizes[2], resources, error);
}

zl_status zl_kernel_resources(const zl_kernel *kernel, zl_resources *resources, zl_error **error) {
    if (!kernel || !resources) return zli_null("the kernel or the output", error);
    zli_variant forecast;
    if (zli_variant_forecast(kernel, 0, &forecast))
        return zli_variant_resources(kernel, &forecast, 0, resources, error);
    const uint32_t *block = kernel->info.default_block;
    return zl_kernel_prepare(kernel, block[0] ? block : NULL, resources, error);
}
