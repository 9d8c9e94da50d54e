/* Takes a file of PTX through some stages in a new process, and prints the processor seconds and the bytes of
 * memory that they took.
 *   parse FILE             parses it
 *   lower FILE TARGET      also lowers all of it, with LLVM started beforehand
 *   start FILE KERNEL X Y  makes one kernel ready to launch on ZL_DEVICE, with a block of X by Y
 *   again FILE KERNEL X Y  the same, after it has done so once
 * The last two take LLVM IR too, and the time of the worker that converts it counts. */
#include "probe.h"

#include <string.h>
#include <unistd.h>

static char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    long end = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    char *text = end > 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)end) : NULL;
    if (!text || fread(text, (size_t)end, 1, file) != 1) stop("cannot read the PTX");
    fclose(file);
    *size = (size_t)end;
    return text;
}

// The most memory that the process has had at once. getrusage would count that of its parent too.
static long peak_bytes(void) {
    FILE *status = fopen("/proc/self/status", "r");
    if (!status) stop("cannot read /proc/self/status");
    char line[256];
    long kibibytes = 0;
    while (!kibibytes && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0) kibibytes = strtol(line + 6, NULL, 10);
    fclose(status);
    return kibibytes * 1024;
}

static double seconds_with_workers(void) {
    char line[256];
    snprintf(line, sizeof line, "/proc/self/task/%d/children", getpid());
    FILE *children = fopen(line, "r");
    if (!children) stop("cannot list this process's children");
    if (!fgets(line, sizeof line, children)) *line = '\0';
    fclose(children);
    double seconds = processor_seconds();
    char *at = line;
    for (pid_t child; (child = (pid_t)strtol(at, &at, 10));) {
        clockid_t clock;
        struct timespec used;
        if (clock_getcpuclockid(child, &clock) || clock_gettime(clock, &used)) stop("cannot time a worker");
        seconds += (double)used.tv_sec + ((double)used.tv_nsec * 1e-9);
    }
    return seconds;
}

static zl_module *parse(const char *text, size_t size) {
    zl_module *module;
    MUST(zl_parse, text, size, NULL, &module);
    return module;
}

static void lower(const char *text, size_t size, const char *target) {
    zl_code *code;
    MUST(zl_lower, parse(text, size), &(zl_lower_options){sizeof(zl_lower_options), target}, &code);
}

static void start(zl_device *device, const char *text, size_t size, char **words) {
    zl_program *program;
    const zl_kernel *kernel;
    uint32_t block[] = {(uint32_t)strtoul(words[1], NULL, 10), (uint32_t)strtoul(words[2], NULL, 10), 1};
    MUST(zl_jit, device, text, size, NULL, &program);
    MUST(zl_program_kernel, program, words[0], &kernel);
    MUST(zl_kernel_prepare, kernel, block, NULL);
}

int main(int count, char **words) {
    bool lowers = count == 4 && strcmp(words[1], "lower") == 0,
         repeats = count == 6 && strcmp(words[1], "again") == 0,
         starts = repeats || (count == 6 && strcmp(words[1], "start") == 0);
    if (!lowers && !starts && (count != 3 || strcmp(words[1], "parse") != 0))
        stop("usage: bench_stages parse FILE | lower FILE TARGET | start|again FILE KERNEL X Y");
    size_t size;
    char *text = read_file(words[2], &size);
    zl_device *device = NULL;
    static const char empty[] = ".version 7.0\n.target sm_70\n.address_size 64\n.entry empty() { ret; }";
    if (lowers) lower(empty, strlen(empty), words[3]);
    if (starts) MUST(zl_device_open, NULL, &device);
    if (repeats) start(device, text, size, words + 3);

    long bytes = peak_bytes();
    double seconds = seconds_with_workers();
    if (starts)
        start(device, text, size, words + 3);
    else if (lowers)
        lower(text, size, words[3]);
    else
        parse(text, size);
    seconds = seconds_with_workers() - seconds;
    printf("%.9f %ld\n", seconds, peak_bytes() - bytes);
    free(text);
    return 0;
}
