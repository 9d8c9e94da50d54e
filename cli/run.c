// zl run: launches one kernel, and prints or saves its results.
#include "arguments.h"
#include "input.h"

#include <stdlib.h>
#include <string.h>

static bool set_limit(const command_line *line, option_id id, zl_device *device, zl_limit limit) {
    uint32_t bytes = 0;
    return !has_option(line, id) ||
           (option_number(line, id, &bytes) && succeeds(zl_device_set_limit(device, limit, bytes, ERROR)));
}

static bool load_program(const command_line *line, const input *loaded, zl_device *device,
                         zl_program **program) {
    zl_lower_options child = {0};
    if (!read_isolation(line, &child)) return false;
    zl_jit_options options = {.size = sizeof options,
                              .checked = has_option(line, OPTION_CHECKED),
                              .unoptimized = has_option(line, OPTION_UNOPTIMIZED),
                              .isolated = child.isolated,
                              .time_limit_milliseconds = child.time_limit_milliseconds,
                              .memory_limit_bytes = child.memory_limit_bytes,
                              .lines = option_value(line, OPTION_LINES)};
    if (!option_number(line, OPTION_WAVE_SIZE, &options.wave_size) ||
        !set_limit(line, OPTION_STACK, device, ZL_LIMIT_STACK) ||
        !set_limit(line, OPTION_HEAP, device, ZL_LIMIT_HEAP))
        return false;
    if (loaded->module) return succeeds(zl_jit_module(device, loaded->module, &options, program, ERROR));
    if (options.checked || options.unoptimized || options.wave_size)
        return fail(
            "the code is lowered already, so give --checked, --unoptimized and --wave-size to zl compile");
    return succeeds(zl_program_load(device, loaded->code, program, ERROR));
}

static bool choose_kernel(const input *loaded, zl_program *program, const zl_kernel **kernel) {
    uint32_t count = zl_program_describe(program)->kernel_count;
    if (loaded->kernel_count > 1) return fail_usage("zl run launches one kernel");
    if (!count) {
        fail("there is no kernel to run");
        return hint("a template needs its arguments, as in --kernel 'sum<float>'; in LLVM IR, a kernel is a "
                    "ptx_kernel");
    }
    if (loaded->kernel_count || count == 1) {
        const char *name = loaded->kernel_count ? loaded->kernels[0] : zl_program_kernel_name(program, 0);
        return succeeds(zl_program_kernel(program, name, kernel, ERROR));
    }
    fail("there are %u kernels, so choose one with --kernel:", count);
    for (uint32_t i = 0; i < count; i++) fprintf(stderr, "  %s\n", zl_program_kernel_name(program, i));
    return false;
}

static bool choose_sizes(const command_line *line, const zl_kernel *kernel, bool has_arrays,
                         zl_launch_options *launch) {
    const zl_kernel_info *info = zl_kernel_describe(kernel);
    bool has_threads = has_option(line, OPTION_THREADS), has_grid = has_option(line, OPTION_GRID);
    bool has_block = has_option(line, OPTION_BLOCK) || info->default_block[0];
    if (has_threads && has_grid) return fail_usage("give --threads or --grid, not both");
    if (!has_threads && !has_block && (has_grid || has_arrays))
        return fail_usage("say how many threads to run, with --threads N, or with --grid and --block");
    uint32_t threads[3] = {1, 1, 1}, shared_bytes = 0;
    if (!read_sizes(OPTION_THREADS, option_value(line, OPTION_THREADS), threads)) return false;
    if (!read_sizes(OPTION_BLOCK, option_value(line, OPTION_BLOCK), launch->block)) return false;
    uint32_t cluster[3] = {0};
    if (!read_sizes(OPTION_CLUSTER, option_value(line, OPTION_CLUSTER), cluster)) return false;
    for (int axis = 0; axis < 3; axis++)
        launch->cluster[axis] = cluster[axis] ? cluster[axis] : info->required_cluster[axis];
    if (!succeeds(zl_kernel_cover(kernel, (uint64_t[]){threads[0], threads[1], threads[2]}, launch, ERROR)))
        return false;
    bool ok = read_sizes(OPTION_GRID, option_value(line, OPTION_GRID), launch->grid) &&
              option_number(line, OPTION_SHARED, &shared_bytes);
    launch->shared_bytes = shared_bytes;
    return ok;
}

static bool launch_and_wait(const zl_kernel *kernel, const zl_launch_options *launch, const arguments *made) {
    size_t bytes = zl_kernel_describe(kernel)->parameter_bytes;
    return succeeds(zl_launch_packed(kernel, launch, made->packed, bytes, ERROR)) &&
           succeeds(zl_device_wait(made->device, ERROR));
}

static bool time_launches(const zl_kernel *kernel, const zl_launch_options *launch, const arguments *made,
                          uint32_t count) {
    zl_event *start = NULL, *end = NULL;
    double milliseconds = 0;
    bool ok = succeeds(zl_event_create(made->device, NULL, &start, ERROR)) &&
              succeeds(zl_event_create(made->device, NULL, &end, ERROR)) &&
              succeeds(zl_event_record(start, NULL, ERROR));
    for (uint32_t i = 0; ok && i < count; i++)
        ok = succeeds(zl_launch_packed(kernel, launch, made->packed,
                                       zl_kernel_describe(kernel)->parameter_bytes, ERROR));
    ok = ok && succeeds(zl_event_record(end, NULL, ERROR)) &&
         succeeds(zl_event_elapsed(start, end, &milliseconds, ERROR));
    if (ok) printf("%.4f ms a launch, the mean of %u\n", milliseconds / count, count);
    zl_event_free(start);
    zl_event_free(end);
    return ok;
}

// It runs before the launch too, with `act` off, so that a misspelt name costs no run.
static bool give_chosen(const command_line *line, const arguments *made, bool act) {
    const string_list *prints = &line->values[OPTION_PRINT], *saves = &line->values[OPTION_SAVE];
    for (size_t i = 0; i < prints->count; i++) {
        const buffer *found = arguments_find(made, prints->items[i], strlen(prints->items[i]));
        if (!found) return false;
        if (act) array_print(found->name, &found->values, true);
    }
    for (size_t i = 0; i < saves->count; i++) {
        const char *word = saves->items[i], *equals = strchr(word, '=');
        if (!equals) return fail_usage("--save takes NAME=FILE, as in y=result.npy, not \"%s\"", word);
        const buffer *found = arguments_find(made, word, (size_t)(equals - word));
        if (!found || (act && !npy_save(equals + 1, &found->values))) return false;
    }
    return true;
}

// An array may go back to the file that it came from, which updates it in place.
static bool spares_arrays(const arguments *made, const buffer *saved, const char *path) {
    if (saved->path && is_same_file(saved->path, path)) return true;
    for (const buffer *each = made->buffers; each < made->buffers + made->buffer_count; each++)
        if (each->path && is_same_file(each->path, path))
            return fail_usage("%s is an input, the file of %s, so save %s under another name", path,
                              each->name, saved->name);
    return true;
}

static bool saves_spare_arrays(const command_line *line, const arguments *made) {
    const string_list *saves = &line->values[OPTION_SAVE];
    for (size_t i = 0; i < saves->count; i++) {
        const char *word = saves->items[i], *equals = strchr(word, '=');
        if (!spares_arrays(made, arguments_find(made, word, (size_t)(equals - word)), equals + 1))
            return false;
    }
    return true;
}

// A word with no file is refused later, with the arrays' names.
static const char *saved_path(const char *word) { return strchr(word, '=') ? strchr(word, '=') + 1 : "-"; }

static bool may_save(const command_line *line, size_t file_count, const input *loaded) {
    const string_list *saves = &line->values[OPTION_SAVE];
    for (size_t i = 0; i < saves->count; i++) {
        const char *path = saved_path(saves->items[i]);
        if (!input_is_spared(path, line->operands.items, file_count, loaded) || !can_write(path))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (is_same_file(saved_path(saves->items[earlier]), path))
                return fail_usage("--save %s and --save %s name one file", saves->items[earlier],
                                  saves->items[i]);
    }
    return true;
}

static void print_changed(const arguments *made) {
    bool any = false;
    for (const buffer *each = made->buffers; each < made->buffers + made->buffer_count; each++) {
        if (each->changed) array_print(each->name, &each->values, false);
        any = any || each->changed;
    }
    if (!any && made->buffer_count) fputs("note: the kernel changed no array\n", stderr);
}

static void print_sizes(const char *label, const uint32_t sizes[3]) {
    fprintf(stderr, ", %s %u", label, sizes[0]);
    if (sizes[1] > 1 || sizes[2] > 1) fprintf(stderr, ",%u", sizes[1]);
    if (sizes[2] > 1) fprintf(stderr, ",%u", sizes[2]);
}

static void announce(const zl_kernel *kernel, const zl_device *device, const zl_launch_options *launch) {
    const zl_device_info *info = zl_device_describe(device);
    fflush(stdout);
    fprintf(stderr, "ran %s on %s (%s)", zl_kernel_describe(kernel)->source_name, info->name, info->product);
    print_sizes("grid", launch->grid);
    print_sizes("block", launch->block);
    fputc('\n', stderr);
}

static bool run_kernel(const command_line *line, const zl_kernel *kernel, string_list words) {
    arguments made;
    uint32_t timed = 0;
    zl_launch_options launch = {.size = sizeof launch, .cooperative = has_option(line, OPTION_COOPERATIVE)};
    bool ok = arguments_make(kernel, words, line->values[OPTION_VARIABLE], &made) &&
              choose_sizes(line, kernel, made.buffer_count > 0, &launch) &&
              option_number(line, OPTION_TIME, &timed) && give_chosen(line, &made, false) &&
              saves_spare_arrays(line, &made) && launch_and_wait(kernel, &launch, &made) &&
              arguments_fetch(&made);
    if (ok && !has_option(line, OPTION_QUIET)) {
        announce(kernel, made.device, &launch);
        if (!has_option(line, OPTION_PRINT) && !has_option(line, OPTION_SAVE)) print_changed(&made);
    }
    ok = ok && give_chosen(line, &made, true) && (!timed || time_launches(kernel, &launch, &made, timed));
    arguments_free(&made);
    return ok;
}

// The first operand is a file, and so are those that follow it and end as files do, up to any "--".
static size_t count_files(const command_line *line) {
    size_t count = line->operands.count > 0;
    while (count < line->operands.count && count != line->before_dashes &&
           input_is_file_name(line->operands.items[count]))
        count++;
    return count;
}

static bool run(const command_line *line) {
    size_t file_count = count_files(line);
    string_list words = {line->operands.items + file_count, line->operands.count - file_count};
    input loaded = {0};
    zl_device *device = NULL;
    zl_program *program = NULL;
    const zl_kernel *kernel = NULL;
    bool ok = may_save(line, file_count, NULL) &&
              input_load(line, line->operands.items, file_count, &loaded) && may_save(line, 0, &loaded) &&
              succeeds(zl_device_open(option_value(line, OPTION_DEVICE), &device, ERROR)) &&
              load_program(line, &loaded, device, &program) && choose_kernel(&loaded, program, &kernel) &&
              run_kernel(line, kernel, words);
    zl_program_free(program);
    zl_device_free(device);
    input_free(&loaded);
    return ok;
}

const command run_command = {
    "run",
    "launch a kernel, and print or save its results",
    "FILE... [--kernel NAME] (--threads N | --grid N --block N) [--] ARGUMENT...",
    "The files are PTX, NVVM IR (.ll, .bc) or CUDA C++ (.cu), which are linked; or saved code (.zlc), or "
    "LLVM\n"
    "IR that zl compile made for a target.\n"
    "Without --print or --save, the arrays that the kernel changed are printed, long ones in short.\n\n"
    "There is one argument for each parameter:\n"
    "  8  -3  0xff  2.5          a number, typed by the kernel's signature; 2.5f32 or 8u64 says the type\n"
    "  data.npy                  an array from a NumPy file, which is left as it is\n"
    "  TYPE:SHAPE[:FILL]         a new array: f32:1000, u8:480x640:random, s32:6:1,2,3\n"
    "  NAME=ARRAY                the same with a name, for the output, --print and --save\n"
    "  struct:7u32,2.5f32,f32:8  a struct, field by field\n"
    "  raw:ARGUMENT              the same bytes, with no check against the parameter's type in C++\n"
    "TYPE is u8, s8, u16, s16, u32, s32, u64, s64, f16, bf16, f32 or f64.\n"
    "FILL is zeros (the default), ones, iota (0, 1, 2...), random (the same each run), or values to "
    "repeat.\n\n"
    "Examples:\n"
    "  zl run saxpy.cu --threads 8 -- 8 2.0 x=f32:8:iota y=f32:8:1\n"
    "  zl run saxpy.ptx --grid 4 --block 256 --save y=result.npy -- 1000 2.0 x.npy y=y.npy\n",
    {OPTION_KERNEL, OPTION_DEVICE, OPTION_THREADS, OPTION_GRID, OPTION_BLOCK, OPTION_CLUSTER, OPTION_SHARED,
     OPTION_COOPERATIVE, OPTION_VARIABLE, OPTION_PRINT, OPTION_SAVE, OPTION_TIME, OPTION_STACK, OPTION_HEAP,
     LOWER_OPTIONS, OPTION_QUIET, SOURCE_OPTIONS},
    .run = run,
};
